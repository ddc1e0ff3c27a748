"""The one training loop: Adam with warm-up, checkpoint averaging, and resuming after a stop.

It runs in one process, or in several under `accelerate launch` or `torchrun`.
"""

import time
import zlib
from collections.abc import Callable, Sequence
from datetime import timedelta
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
import torch
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor, nn
lazy from accelerate import PartialState
lazy from accelerate.utils import broadcast_object_list, gather_object, reduce

from silentbench import (
    BenchError,
    Checked,
    Example,
    atomic,
    notify,
    plot,
    progress_bar,
    spread_past_errors,
)
from silentbench_baselines.training.weights import FORMAT, check_format

SAVE_EVERY_SECONDS = 20
BATCHES_SORTED_TOGETHER = 16
PATIENCE = timedelta(days=2)  # One process may resume while another still extracts its features.

Share = Annotated[float, Field(ge=0, le=1)]


class Schedule(Checked):
    epochs: NonNegativeInt
    batch: PositiveInt
    warmup: PositiveInt  # steps
    rate: PositiveFloat = 1  # multiplies the learning rate
    average: PositiveInt = 1  # the weights after this many last epochs are averaged
    steps: PositiveInt | None = None  # at most, in one epoch
    clip: Annotated[float, Field(gt=0)] | None = None  # the gradient's greatest norm
    # After the warm-up the rate falls with the step's root, in a straight line to 0, or not at all.
    fall: Literal["root", "linear", "none"] = "root"
    decay: NonNegativeFloat = 0  # of the weights, as in AdamW

    def steps_per_epoch(self, samples: int) -> int:
        whole = -(-samples // self.batch)
        return min(whole, self.steps or whole)

    def rate_at(self, step: int, total: int, width: int) -> float:
        if self.fall == "root" or step <= self.warmup:
            return self.rate * learning_rate(step, width, self.warmup)
        left = (total + 1 - step) / (total + 1 - self.warmup) if self.fall == "linear" else 1
        return self.rate * learning_rate(self.warmup, width, self.warmup) * left


def learning_rate(step: int, width: int, warmup: int) -> float:
    """The Transformer's warm-up schedule (the VSG paper's equation 7). Steps count from 1."""
    return width**-0.5 * min(step**-0.5, step * warmup**-1.5)


class Processes:
    """Each takes a share of every batch, so a schedule means the same for any number of them."""

    def __init__(self) -> None:
        self._state = PartialState(cpu=not torch.cuda.is_available(), timeout=PATIENCE)
        self.rank, self.size = self._state.process_index, self._state.num_processes

    def check_agreed(self, plan: object) -> None:
        if any(theirs != plan for theirs in gather_object([plan])):
            raise BenchError(
                "The launched processes are not training the same thing. Give each the same "
                "command, and the same files."
            )

    def from_first[T](self, value: T) -> T:
        first: T = broadcast_object_list([value])[0]
        return first

    def share(self, batch: Sequence[int]) -> tuple[Sequence[int], float]:
        """This process's samples, and their weight. One with none still needs a gradient."""
        own = batch[self.rank :: self.size]
        return own or batch[:1], len(own) / len(batch)

    def add_up(self, loss: Tensor, weights: Sequence[Tensor]) -> None:
        """Replace the loss and each gradient by its sum over the processes."""
        if self.size == 1:
            return
        tensors = [loss]
        for value in weights:  # One process's samples may not have reached them all.
            value.grad = torch.zeros_like(value) if value.grad is None else value.grad
            tensors.append(value.grad)
        flat = torch.cat([tensor.flatten() for tensor in tensors]).to(self._state.device)
        sums = reduce(flat, "sum").split([tensor.numel() for tensor in tensors])
        for tensor, total in zip(tensors, sums, strict=True):
            tensor.copy_(total.view(tensor.shape))


def readable[T](examples: Sequence[Example], read: Callable[[Example], T], title: str) -> list[T]:
    """Read the training examples, going on past the few that cannot be read."""
    outcomes = list(spread_past_errors(read, examples, title))
    found = [each for each in outcomes if not isinstance(each, BenchError)]
    errors = [each for each in outcomes if isinstance(each, BenchError)]
    if errors and not found:
        raise BenchError(f"None of these {len(errors):,} items can be learnt from. {errors[0]}")
    for error in errors:
        notify(f"Left out of training: {error}")
    return found


def fit(
    model: nn.Module,
    loss: Callable[[Sequence[int]], Tensor],
    lengths: Sequence[int],
    schedule: Schedule,
    *,
    width: int,
    seed: int,
    state_file: Path,
    title: str,
    after_epoch: Callable[[int, float], None],
    epochs_per_save: int = 1,
) -> None:
    """Train the parameters that require gradients, and leave their average in `model`.

    `loss` takes the indices of a batch's samples, whose `lengths` keep padding small. Each
    step's randomness depends on its number alone, so a resumed run equals an unbroken one.
    """
    processes = Processes()
    processes.check_agreed((title, seed, schedule, len(lengths)))
    weights = {name: value for name, value in model.named_parameters() if value.requires_grad}
    optimiser = torch.optim.AdamW(
        weights.values(), betas=(0.9, 0.98), eps=1e-9, weight_decay=schedule.decay, fused=True
    )
    per_epoch = schedule.steps_per_epoch(len(lengths))
    total = per_epoch * schedule.epochs
    averaged = min(schedule.average, schedule.epochs)
    mean = {name: torch.zeros_like(value, device="cpu") for name, value in weights.items()}
    step, epoch_loss = 0, 0.0
    if state := processes.from_first(_read_state(state_file) if state_file.exists() else None):
        step, epoch_loss, mean = state["step"], state["epoch_loss"], state["mean"]
        model.load_state_dict(state["weights"], strict=False)
        optimiser.load_state_dict(state["optimiser"])

    def save() -> float:
        state = {"format": FORMAT, "step": step, "epoch_loss": epoch_loss, "mean": mean}
        if not processes.rank:
            with atomic(state_file) as scratch, scratch.open("wb") as file:
                torch.save(state | {"weights": weights, "optimiser": optimiser.state_dict()}, file)
        return time.monotonic()

    saved, salt = time.monotonic(), zlib.crc32(title.encode())
    with progress_bar(title, total, step) as advance:
        while step < total:
            epoch = step // per_epoch
            batches = _batches(lengths, schedule.batch, np.random.default_rng([seed, salt, epoch]))
            model.train()
            for batch in batches[step % per_epoch : per_epoch]:
                step += 1
                rng = np.random.default_rng([seed, salt, processes.rank, step])
                torch.manual_seed(rng.integers(1 << 62))
                rate, (own, share) = schedule.rate_at(step, total, width), processes.share(batch)
                batch_loss = _update(share * loss(own), optimiser, rate, schedule.clip, processes)
                epoch_loss += batch_loss / per_epoch
                advance(1)
                if step % per_epoch and time.monotonic() - saved > SAVE_EVERY_SECONDS:
                    saved = save()
                    plot(f"{title}: loss", step, epoch_loss * per_epoch / (step % per_epoch))
            if epoch >= schedule.epochs - averaged:
                for name, value in weights.items():
                    mean[name] += value.detach().cpu() / averaged
            model.eval()
            plot(f"{title}: loss", step, epoch_loss)
            after_epoch(epoch + 1, epoch_loss)
            epoch_loss = 0.0
            if (epoch + 1) % epochs_per_save == 0 or step == total:
                saved = save()
    if total:
        model.load_state_dict(mean, strict=False)
    model.eval()


def timed(work: Callable[[], object]) -> float:
    work()  # The first call prepares kernels.
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def fast_precision(device: torch.device) -> torch.autocast:
    """bfloat16 where the hardware has it; elsewhere it is emulated, and slower than float32."""
    return torch.autocast(device.type, torch.bfloat16, enabled=has_bfloat16(device))


def has_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


def _update(
    loss: Tensor,
    optimiser: torch.optim.Optimizer,
    rate: float,
    clip: float | None,
    processes: Processes,
) -> float:
    (group,) = optimiser.param_groups
    group["lr"] = rate
    optimiser.zero_grad()
    loss.backward()
    loss = loss.detach()
    processes.add_up(loss, group["params"])
    if not loss.isfinite():
        raise BenchError("Training diverged: the loss is not a number. Lower the schedule's rate.")
    if clip:
        nn.utils.clip_grad_norm_(group["params"], clip)
    optimiser.step()
    return loss.item()


def _batches(lengths: Sequence[int], size: int, rng: np.random.Generator) -> list[list[int]]:
    order = rng.permutation(len(lengths)).tolist()
    span = size * BATCHES_SORTED_TOGETHER
    for start in range(0, len(order), span):
        order[start : start + span] = sorted(order[start : start + span], key=lengths.__getitem__)
    batches = [order[start : start + size] for start in range(0, len(order), size)]
    return [batches[index] for index in rng.permutation(len(batches))]


def _read_state(path: Path) -> dict[str, Any]:
    state: dict[str, Any] = torch.load(path, map_location="cpu", weights_only=True)
    check_format(state["format"], path)
    return state
