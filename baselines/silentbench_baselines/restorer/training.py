"""Train the network on plain speech, which each step films through new channels."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
import torch
from pydantic import PositiveInt
from torch import Tensor

from silentbench import BenchError, Example, atomic, duration, notify
from silentbench_baselines.restorer.channels import ChannelSettings, filmed
from silentbench_baselines.restorer.losses import Loss, LossSettings
from silentbench_baselines.restorer.network import SPEECH_RMS, Network
from silentbench_baselines.training.loop import Schedule, fast_precision, fit, readable, timed

PIECE = 76_800  # samples of one training sample
# Each also moves the pitch and the formants, and so makes another voice.
PACES = (0.8, 0.875, 0.9375, 1, 1, 1.0625, 1.125, 1.2, 1.25, 4 / 3)
# Some pieces are only a faint noise, or the network would learn that somebody always speaks.
SILENT_SHARE, SILENT_DB = 0.03, (-50, -25)
DEV_PIECES = 64  # They only show how training goes.


class Training(Schedule):
    channels: ChannelSettings
    loss: LossSettings
    takes: PositiveInt  # of each piece of speech in one epoch


class Speech:
    """Recordings in pieces of a few seconds. They wait on disk, so memory stays flat."""

    def __init__(self, examples: Sequence[Example], folder: Path, title: str) -> None:
        stored = readable(examples, partial(_store, folder), title)
        self.pieces = [(f, length) for f, length in stored for _ in range(length // PIECE or 1)]

    def batch(self, indices: Sequence[int], device: torch.device) -> Tensor:
        """(pieces, samples), each from a random place, all at one random pace."""
        size = round(PIECE * random_pace())
        rows = np.zeros((len(indices), size), np.float16)
        for row, index, place in zip(rows, indices, torch.rand(len(rows)).tolist(), strict=True):
            file, length = self.pieces[index % len(self.pieces)]
            start = round(place * (length - size))  # A short one gets silence on either side.
            part = np.fromfile(file, np.float16, min(size, length), offset=2 * max(start, 0))
            row[max(-start, 0) :][: len(part)] = part
        sounds = at_pace(torch.from_numpy(rows).to(device).float(), PIECE)
        chance, level = torch.rand(2, len(rows), 1, device=device)
        faint = 10 ** ((SILENT_DB[0] + level * (SILENT_DB[1] - SILENT_DB[0])) / 20)
        noise = faint * torch.randn_like(sounds)
        return SPEECH_RMS * torch.where(chance < SILENT_SHARE, noise, sounds)


def random_pace() -> float:
    return PACES[int(torch.randint(len(PACES), ()))]


def at_pace(sounds: Tensor, length: int) -> Tensor:
    """(rows, samples) played faster or slower to last so many samples, with an RMS of 1."""
    sounds = torch.fft.irfft(torch.fft.rfft(sounds), length)
    return sounds / sounds.std(1, keepdim=True).clamp(min=1e-6)


def _store(folder: Path, example: Example) -> tuple[Path, int]:
    if not (file := folder / f"{example.id}.f16").exists():
        sound = example.audio()
        with atomic(file) as scratch:
            (sound / (abs(sound).max() or 1)).astype(np.float16).tofile(scratch)
    return file, file.stat().st_size // 2


def train_on_speech(
    network: Network,
    train: Sequence[Example],
    dev: Sequence[Example],
    how: Training,
    seed: int,
    work: Path,
) -> None:
    """Of each example, only the sound is used."""
    if not how.epochs:
        return
    train, dev = ([each for each in part if each.has_audio] for part in (train, dev))
    if not train:
        raise BenchError(
            "This system learns from speech, and these videos come without sound. Add an audio "
            "column, or name a speech corpus with --speech PATH."
        )
    device, folder = network.out.weight.device, work / "speech"
    error = Loss(how.loss, device)
    speech = Speech(train, folder, "Reading speech")
    held_out = Speech(dev[:DEV_PIECES], folder, "Reading development speech")

    def loss(source: Speech, indices: Sequence[int]) -> Tensor:
        clean = source.batch(indices, device)
        heard = filmed(clean, how.channels)
        with fast_precision(device):
            restored = network(heard)
        return error(restored, clean)

    @torch.no_grad()
    def report(epoch: int, mean: float) -> None:
        line = f"Epoch {epoch}/{how.epochs}: loss {mean:.3f}"
        if count := min(len(held_out.pieces), DEV_PIECES):
            torch.manual_seed(seed)  # the same channels each time
            batches = np.array_split(np.arange(count), -(-count // how.batch))
            total = sum(len(some) * loss(held_out, some.tolist()).item() for some in batches)
            line += f", on development items {total / count:.3f}"
        notify(line)

    samples = len(speech.pieces) * how.takes
    step = timed(lambda: loss(speech, range(how.batch)).backward())
    notify(f"It takes about {duration(step * how.epochs * how.steps_per_epoch(samples))}.")
    fit(
        network,
        partial(loss, speech),
        [1] * samples,
        how,
        width=network.out.in_features,
        seed=seed,
        state_file=work / "restoring.pt",
        title="Training",
        after_epoch=report,
    )
