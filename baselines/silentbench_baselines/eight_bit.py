"""Frozen linear layers in 8 bits, which are faster on a processor without bfloat16."""

import math
import platform
from functools import cache, cached_property
from typing import Any

import numba
import numpy as np
import torch
from scipy.linalg import hadamard
from torch import Tensor, nn

from silentbench_baselines.training.loop import has_bfloat16

# Without the instructions for 8-bit sums, two products of an input above this could overflow.
HIGHEST_INPUT = 127
ROTATED_TOGETHER = 64
FEW_ROWS = 4  # as in one step of a beam search, whose time goes to reading the weights


def can_use_eight_bits(device: torch.device) -> bool:
    """Where there is bfloat16, that is faster still."""
    is_x86 = platform.machine().lower() in ("x86_64", "amd64")
    has_kernels = is_x86 and torch.backends.mkldnn.is_available()
    return device.type == "cpu" and has_kernels and not has_bfloat16(device)


class Matrix:
    """Each of its rows, and each row that it multiplies, has a scale of its own."""

    def __init__(self, weight: Tensor) -> None:
        weight = _rotated(weight)
        self.scales = weight.abs().amax(1).clamp(min=1e-12) / 127
        self.codes = (weight / self.scales[:, None]).round_().to(torch.int8).contiguous()

    def times(self, rows: Tensor) -> Tensor:
        """`rows @ weight.T`."""
        rows = _rotated(rows)
        if len(rows) <= FEW_ROWS:
            four = nn.functional.pad(rows, (0, 0, 0, FEW_ROWS - len(rows))).contiguous()
            sums = _four_rows(four.numpy(), self.codes.numpy())
            return torch.from_numpy(sums[: len(rows)]) * self.scales
        low, high = rows.amin(1, keepdim=True), rows.amax(1, keepdim=True)
        step = (high - low).clamp(min=1e-30) / HIGHEST_INPUT
        codes = torch.addcdiv(0.5 - low / step, rows, step).to(torch.uint8)
        packed, zeros, row_sums = self._packed
        product: Tensor = torch.ops.onednn.qlinear_pointwise(
            codes, 1.0, 0, packed, self.scales, zeros, None, 1.0, 0, torch.float32, "none", [], ""
        )
        return product.mul_(step).addcmul_(low, row_sums)

    def transposed(self) -> Matrix:
        return Matrix(_rotated(self.codes * self.scales[:, None]).T)

    @cached_property
    def _packed(self) -> tuple[Tensor, Tensor, Tensor]:
        zeros = torch.zeros(len(self.codes), dtype=torch.int64)
        row_sums = self.codes.sum(1) * self.scales
        return torch.ops.onednn.qlinear_prepack(self.codes, None), zeros, row_sums


class EightBitLinear(nn.Module):
    """Gradients pass through it to its input, in 8 bits too."""

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        super().__init__()
        self.matrix, self.bias = Matrix(weight.detach().float()), bias
        self.in_features = weight.shape[1]

    @cached_property
    def backwards(self) -> Matrix:
        return self.matrix.transposed()

    def forward(self, x: Tensor) -> Tensor:
        rows = x.reshape(-1, x.shape[-1])
        product = _Product.apply(rows, self) if x.requires_grad else self.matrix.times(rows)
        return (product if self.bias is None else product.add_(self.bias)).view(*x.shape[:-1], -1)


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, rows: Tensor, layer: EightBitLinear) -> Tensor:
        context.layer = layer
        return layer.matrix.times(rows.detach())

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return context.layer.backwards.times(gradient), None


def to_eight_bits(model: nn.Module) -> None:
    for owner in list(model.modules()):
        for name, layer in owner.named_children():
            if isinstance(layer, nn.Linear):
                setattr(owner, name, EightBitLinear(layer.weight, layer.bias))


def round_off(model: nn.Module, device: torch.device, eight_bits: bool = True) -> None:
    """To whichever is fast here: 8 bits, or bfloat16, which then needs `fast_precision`."""
    if has_bfloat16(device):  # Autocast would convert them at every call.
        for module in model.modules():
            if isinstance(module, nn.Linear):
                module.bfloat16()
    elif eight_bits and can_use_eight_bits(device):
        to_eight_bits(model)


def count_eight_bit(model: nn.Module) -> int:
    """The weights that are no longer among its parameters."""
    layers = (each for each in model.modules() if isinstance(each, EightBitLinear))
    return sum(layer.matrix.codes.numel() for layer in layers)


def _rotated(rows: Tensor) -> Tensor:
    """A few of a Transformer's channels are far larger than the rest, and would take all the bits.
    This spreads each over its neighbours. It keeps products as they are, and is its own inverse."""
    block = math.gcd(rows.shape[1], ROTATED_TOGETHER)
    return (rows.reshape(-1, block) @ _hadamard(block)).view(rows.shape)


@cache
@torch.inference_mode(False)
def _hadamard(size: int) -> Tensor:
    return torch.from_numpy(hadamard(size) / math.sqrt(size)).float()


@numba.njit(cache=True, nogil=True, fastmath=True)
def _four_rows(rows: np.ndarray, codes: np.ndarray) -> np.ndarray:
    sums = np.empty((FEW_ROWS, len(codes)), np.float32)
    first, second, third, fourth = rows[0], rows[1], rows[2], rows[3]
    for n in range(len(codes)):
        a = b = c = d = np.float32(0)
        own = codes[n]
        for k in range(len(own)):
            weight = np.float32(own[k])
            a += weight * first[k]
            b += weight * second[k]
            c += weight * third[k]
            d += weight * fourth[k]
        sums[0, n], sums[1, n], sums[2, n], sums[3, n] = a, b, c, d
    return sums
