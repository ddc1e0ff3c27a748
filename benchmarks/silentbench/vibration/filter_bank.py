"""Many local filters, one for each chosen pixel, applied to frames as one sparse product."""

from dataclasses import dataclass, replace
from typing import Self

import numba
import numpy as np
import torch
from torch import Tensor

from silentbench.vibration.lanes import CHAINS, LANES, WORDS, turn, weigh

RUN = 512  # pixels that follow each other in memory
LEVEL_BITS = 21  # A float without these low bits tells its size to a quarter of an octave.
LEVELS = 1 << 31 - LEVEL_BITS


@dataclass(frozen=True)
class Filters:
    """Pixel `p` is convolved with `weights[p] @ kernels`, wrapping around the frame's edges."""

    kernels: Tensor  # (basis, lags)
    lags: np.ndarray  # (2, lags): down and across
    shape: tuple[int, int]  # of a frame
    weights: Tensor  # (pixels, basis)
    pixels: Tensor  # (pixels, 2)
    lost_energy: float  # Each filter drops its weakest taps, up to this share of its energy.

    @classmethod
    def near(cls, kernels: Tensor, weights: Tensor, pixels: Tensor, lost_energy: float) -> Self:
        """From whole (basis, height, width) kernels. Only the lags that matter to the mean filter
        are kept, so that few remain to be weighed for each."""
        _, height, width = kernels.shape
        powers = kernels.flatten(1).square()
        shares = (weights.square() / (weights.square() @ powers.sum(1))[:, None]).nan_to_num()
        energies = (shares.mean(0) @ powers).numpy()
        is_near = energies >= _least_kept(energies, lost_energy / 3)
        is_near[0] = True  # so that there is one
        lags = np.flatnonzero(is_near)[::-1].copy()  # Memory is then read forwards.
        near, places = kernels.flatten(1)[:, lags], np.array(np.divmod(lags, width), np.int32)
        return cls(near, places, (height, width), weights, pixels, 2 * lost_energy / 3)

    def with_weights(self, weights: Tensor, numbers: Tensor | slice = slice(None)) -> Self:
        """Mixed anew, for the pixels of these numbers."""
        return replace(self, weights=weights, pixels=self.pixels[numbers])


class FilterBank:
    """Each tap weighs one pixel in many frames at once, so frames are first turned on their side.

    Their values keep 8 significant bits there, so what is small must come as a difference.
    """

    def __init__(self, *sets: Filters) -> None:
        height, width = sets[0].shape
        room = sum(len(each.pixels) * (each.lags.shape[1] + CHAINS) for each in sets)
        taps, places = np.empty(room, np.float32), np.empty(room, np.uint32)
        is_read, ends = np.zeros(-(-height * width // RUN), bool), [0]
        for each in sets:
            mixed = (each.kernels, each.weights, each.pixels)
            arrays = [np.ascontiguousarray(tensor.numpy()) for tensor in mixed]
            frame = (height, width, is_read)
            ends += _cut(*arrays, each.lags, each.lost_energy, *frame, taps, places, ends[-1])
        self._taps, self._places, self._ends = taps[: ends[-1]], places, np.array(ends)
        self._runs = RUN * np.flatnonzero(is_read)
        # A pixel's filters read the same places, so they run one after another.
        rows, columns = torch.cat([each.pixels for each in sets]).numpy().T
        self._order = np.lexsort([columns, rows // 8])

    def __call__(self, frames: Tensor, rest: Tensor | None = None) -> Tensor:
        """(frames, height, width) of 8 or 16 bits or float32, less the picture `rest`, to float32
        (filters, frames)."""
        return self._apply(self._taps, frames, rest)

    def noise_variance(self, variance: Tensor) -> Tensor:
        """Of each output, under independent pixel noise of this (height, width) variance."""
        return self._apply(self._taps**2, variance[None], None)[:, 0]

    def _apply(self, taps: np.ndarray, frames: Tensor, rest: Tensor | None) -> Tensor:
        flat = frames.contiguous().flatten(1).numpy()
        level = np.zeros(flat.shape[1] + WORDS, np.float32)
        level[:-WORDS] = 0 if rest is None else rest.flatten().numpy()
        batches = -(-len(flat) // LANES)
        out = torch.empty(len(self._order), batches * LANES)
        # Unlike NumPy's, torch's memory starts at a line of the processor's cache.
        tables = torch.empty(min(follow_torch_threads(), batches), len(level), WORDS)
        filters = taps, self._places, self._ends, self._order
        _filter(flat, level, self._runs, *filters, tables.numpy(), out.numpy())
        return out[:, : len(flat)]


@numba.njit(cache=True, fastmath=True)
def _least_kept(energies: np.ndarray, lost_share: float) -> np.float32:
    """The float32 energies below this level hold at most `lost_share` of them all."""
    totals, bits = np.zeros(LEVELS, np.float32), energies.view(np.uint32)
    for place in range(len(bits)):
        totals[bits[place] >> np.uint32(LEVEL_BITS) & np.uint32(LEVELS - 1)] += energies[place]
    level, left = max(int(np.int64(bits.min())) >> LEVEL_BITS, 1), lost_share * energies.sum()
    while level < LEVELS - 1 and totals[level] < left:
        left -= totals[level]
        level += 1
    return np.uint32(level << LEVEL_BITS).view(np.float32)


@numba.njit(cache=True)
def _cut(
    kernels: np.ndarray,
    weights: np.ndarray,
    pixels: np.ndarray,
    lags: np.ndarray,
    lost_energy: float,
    height: int,
    width: int,
    is_read: np.ndarray,
    taps: np.ndarray,
    places: np.ndarray,
    end: int,
) -> list[int]:
    """Write each pixel's taps that are worth keeping from `end` on, with their places in the
    flattened frame. Return where each pixel's end."""
    ends, dense = [], np.empty(kernels.shape[1], np.float32)
    energies, kept = np.empty_like(dense), np.empty(len(dense) + 1, np.uint32)
    for pixel in range(len(pixels)):
        dense[:], largest = 0, np.float32(1e-30)
        for basis in range(len(kernels)):
            weight, kernel = weights[pixel, basis], kernels[basis]
            largest = max(largest, abs(weight))
            for lag in range(len(dense)):
                dense[lag] += weight * kernel[lag]
        scale = np.float32(1 / largest)  # Squares of the weights could pass float32's range.
        for lag in range(len(dense)):
            energies[lag] = dense[lag] * scale * (dense[lag] * scale)
        least, count, start = _least_kept(energies, lost_energy), 0, end
        for lag in range(len(dense)):
            kept[np.uint64(count)] = lag
            count += energies[lag] >= least
        row, column = pixels[pixel]
        for lag in kept[:count]:
            y, x = row - lags[0, lag], column - lags[1, lag]
            place = np.uint32((y + height * (y < 0)) * width + x + width * (x < 0))
            taps[np.uint64(end)], places[np.uint64(end)] = dense[lag], place
            is_read[place // np.uint32(RUN)] = True
            end += 1
        # A cut filter must still sum to zero, or it would hear the lamp's flicker.
        own = taps[start:end]
        own -= own.sum() / max(count, 1)
        while (end - start) % CHAINS:
            taps[end], places[end] = 0, places[start]
            end += 1
        ends.append(end)
    return ends


@numba.njit(cache=True, parallel=True)
def _filter(
    frames: np.ndarray,
    rest: np.ndarray,
    runs: np.ndarray,
    taps: np.ndarray,
    places: np.ndarray,
    ends: np.ndarray,
    order: np.ndarray,
    tables: np.ndarray,
    out: np.ndarray,
) -> None:
    """Each thread has a table of its own. The last frame fills any lanes that are left."""
    count, pixels = frames.shape
    batches = out.shape[1] // LANES
    for thread in numba.prange(len(tables)):
        # Frames often lie a power of two apart, and would push each other out of the cache.
        table, staged = tables[thread], np.zeros((LANES, RUN + 64), frames.dtype)
        for batch in range(thread * batches // len(tables), (thread + 1) * batches // len(tables)):
            for run in runs:
                length = min(RUN, pixels - run)
                for lane in range(LANES):
                    frame, row = frames[min(batch * LANES + lane, count - 1), run:], staged[lane]
                    for pixel in range(length):
                        row[pixel] = frame[pixel]
                level, rows = rest[run:], table[run:]
                for first in range(0, length, WORDS):
                    turn(staged, RUN + 64, level, rows, first)
            for each in order:
                weigh(taps, places, ends[each], ends[each + 1], table, out[each, batch * LANES :])


def follow_torch_threads() -> int:
    """Call before a parallel kernel. Starting numba's pool can reset torch's count."""
    threads = torch.get_num_threads()
    numba.set_num_threads(usable := min(threads, numba.config.NUMBA_NUM_THREADS))
    if torch.get_num_threads() != threads:
        torch.set_num_threads(threads)
    return usable
