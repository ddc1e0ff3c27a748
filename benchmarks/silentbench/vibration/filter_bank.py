"""Many local filters, one for each chosen pixel, applied to frames as one sparse product."""

from collections.abc import Iterator
from dataclasses import dataclass

import numba
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

# These keep each step's data in the processor's cache.
FRAMES_AT_ONCE = 32
RUN = 1024  # pixels that follow each other in memory
TAPS_AT_ONCE = 1 << 17


@dataclass(frozen=True)
class Filters:
    """Pixel `p` is convolved with `weights[p] @ kernels`, wrapping around the frame's edges."""

    kernels: Tensor  # (basis, height, width)
    weights: Tensor  # (pixels, basis)
    pixels: Tensor  # (pixels, 2)
    lost_energy: float  # the weakest taps are dropped, up to about this share of a filter's energy


class FilterBank:
    """Each tap weighs one pixel in many frames at once, so frames are first turned on their side.

    All sets are for the same pixels.
    """

    def __init__(self, *sets: Filters) -> None:
        self.shape = len(sets), len(sets[0].pixels)
        # A pixel's filters read the same places, so they run one after another.
        pieces = zip(*(_sparse(filters) for filters in sets), strict=True)
        filters = [each for of_pixel in pieces for each in of_pixel]
        taps, places = (np.concatenate(parts) for parts in zip(*filters, strict=True))
        is_read = np.bincount(places // RUN, minlength=1) > 0
        is_read[0] = True  # Flat frames have no taps.
        places -= (RUN * (~is_read).cumsum(dtype=np.int32))[places // RUN]
        self.runs = RUN * np.flatnonzero(is_read)
        self.taps, self.places = torch.from_numpy(taps), torch.from_numpy(places)
        self.starts = torch.tensor([0, *(len(own) for own, _ in filters[:-1])]).cumsum(0).int()
        self._scratch = torch.empty(0)

    def __call__(self, frames: Tensor) -> Tensor:
        """(frames, height, width) of 8 or 16 bits, or float32, to float32 (filters, frames)."""
        return self._apply(self.taps, frames)

    def noise_variance(self, variance: Tensor) -> Tensor:
        """Of each output, under independent pixel noise of this (height, width) variance."""
        return self._apply(self.taps.square(), variance[None])[:, 0]

    def _apply(self, taps: Tensor, frames: Tensor) -> Tensor:
        flat = frames.contiguous().flatten(1).numpy()
        per_word, rows = 8 // flat.itemsize, len(self.runs) * RUN
        wide = min(-(-len(flat) // per_word) * per_word, FRAMES_AT_ONCE)
        if len(self._scratch) < rows * wide:  # Fresh memory for each block would cost page faults.
            self._scratch = torch.empty(rows * wide)
        table = self._scratch[: rows * wide].view(rows, wide)
        out = torch.empty(*self.shape, len(flat))
        follow_torch_threads()
        for start in range(0, len(flat), wide):
            some = flat[start : start + wide]
            _transpose(some.view(f"u{flat.itemsize}"), some, self.runs, table.numpy())
            sums = functional.embedding_bag(
                self.places, table, self.starts, mode="sum", per_sample_weights=taps
            )
            by_set = sums.view(-1, len(out), wide).transpose(0, 1)
            out[..., start : start + wide] = by_set[..., : len(some)]
        return out.flatten(0, 1)


def _sparse(filters: Filters) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each pixel: the taps worth keeping, and their places in the flattened frame."""
    _, height, width = filters.kernels.shape
    kernels, weights = filters.kernels.flatten(1), filters.weights
    # First the lags that matter to the mean filter, so that few remain to be sorted for each.
    powers = kernels.square()
    shares = (weights.square() / (weights.square() @ powers.sum(1))[:, None]).nan_to_num().mean(0)
    is_near = _worth_keeping((shares @ powers).numpy(), filters.lost_energy / 3)
    is_near[0] = True  # so that there is one
    lags = np.flatnonzero(is_near)
    down, across = np.divmod(lags.astype(np.int32), width)
    step, near = max(TAPS_AT_ONCE // len(lags), 1), kernels[:, lags]
    for some, pixels in zip(weights.split(step), filters.pixels.split(step), strict=True):
        dense = (some @ near).numpy()
        is_kept = _worth_keeping(dense**2, 2 * filters.lost_energy / 3)
        taps, places, ends = _gather(dense, is_kept, pixels.numpy(), down, across, height, width)
        for start, end in zip([0, *ends], ends, strict=False):
            yield taps[start:end], places[start:end]


def _worth_keeping(energies: np.ndarray, lost_share: float) -> np.ndarray:
    """Along the last axis, all but the weakest, which together hold at most `lost_share`."""
    ordered = np.sort(energies)
    totals = ordered.cumsum(-1)
    weak = (totals < lost_share * totals[..., -1:]).sum(-1, keepdims=True)
    return energies >= np.take_along_axis(ordered, weak, -1).clip(1e-37)


@numba.njit(cache=True)
def _gather(
    dense: np.ndarray,
    is_kept: np.ndarray,
    pixels: np.ndarray,
    down: np.ndarray,
    across: np.ndarray,
    height: int,
    width: int,
) -> tuple[np.ndarray, np.ndarray, list[int]]:
    taps, places = np.empty(is_kept.sum(), np.float32), np.empty(is_kept.sum(), np.int32)
    ends, end = [], 0
    for pixel, (row, column) in enumerate(pixels):
        start = end
        for lag in np.flatnonzero(is_kept[pixel]):
            y, x = row - down[lag], column - across[lag]
            taps[end] = dense[pixel, lag]
            places[end] = (y + height * (y < 0)) * width + x + width * (x < 0)
            end += 1
        # A cut filter must still sum to zero, or it would hear the lamp's flicker.
        taps[start:end] -= taps[start:end].sum() / max(end - start, 1)
        ends.append(end)
    return taps, places, ends


@numba.njit(cache=True, parallel=True)
def _transpose(bits: np.ndarray, frames: np.ndarray, runs: np.ndarray, table: np.ndarray) -> None:
    """Each run of (frames, pixels) to its rows of the float (pixels, frames) `table`.

    `bits` is `frames` seen as whole numbers. A pixel's values in several frames are packed into a
    64-bit word, and move as one. The last frame fills any columns that are left.
    """
    for run in numba.prange(len(runs)):
        size = np.empty(0, bits.dtype).itemsize  # Known when compiling, unlike `bits.itemsize`.
        per_word, first = 8 // size, np.uint64(runs[run])
        length, columns = min(RUN, bits.shape[1] - runs[run]), table.shape[1] // per_word
        packed, words = np.empty(length, np.uint64), np.empty(length * columns, np.uint64)
        for column in range(columns):
            for pixel in range(length):
                word = np.uint64(0)
                for k in range(per_word):
                    frame = np.uint64(min(column * per_word + k, len(bits) - 1))
                    value = np.uint64(bits[frame, first + np.uint64(pixel)])
                    word |= value << np.uint64(8 * size * k)
                packed[pixel] = word
            for pixel in range(length):
                words[np.uint64(pixel * columns + column)] = packed[pixel]
        values, out = words.view(frames.dtype), table[run * RUN :].ravel()
        for index in range(len(values)):
            out[index] = values[index]


def follow_torch_threads() -> None:
    """Call before a parallel kernel. Starting numba's pool can reset torch's count."""
    threads = torch.get_num_threads()
    numba.set_num_threads(min(threads, numba.config.NUMBA_NUM_THREADS))
    if torch.get_num_threads() != threads:
        torch.set_num_threads(threads)
