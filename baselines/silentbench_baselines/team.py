"""The processes that train one network together, under `accelerate launch` or `torchrun`."""

from collections.abc import Sequence
from datetime import timedelta

import torch
from torch import Tensor
lazy from accelerate import PartialState
lazy from accelerate.utils import broadcast_object_list, gather_object, reduce

from silentbench import BenchError

PATIENCE = timedelta(days=2)  # One may resume at once while another still extracts its features.


class Team:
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
