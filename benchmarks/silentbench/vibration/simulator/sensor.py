"""The simulated sensor: shot noise, read noise, saturation and quantisation."""

from functools import cache

import numba
import numpy as np
from scipy.special import ndtri

from silentbench.vibration.settings import Camera

# Drawing a normal number for every pixel would take ten times as long as all the rest. Each row
# of each frame reads this table from a random place instead, so noise is white in time.
TABLE_SIZE = 1 << 16
MAX_WIDTH = 1024
IMAGES_AT_ONCE = 4


def expose(
    weights: np.ndarray, images: np.ndarray, camera: Camera, seed: int, first_frame: int
) -> np.ndarray:
    """Frames whose mean light is `weights @ images`, in the camera's units.

    weights: (frames, images); images: (images, height, width). A frame's noise depends only on
    the seed and its number, so any part of a video can be rendered alone.
    """
    frames = np.empty((len(weights), *images.shape[1:]), "u1" if camera.bits == 8 else "u2")
    levels = np.array([2**camera.bits - 1, *noise_variance(camera)], np.float32)
    spare = -len(images) % IMAGES_AT_ONCE
    weights = np.pad(weights, [(0, 0), (0, spare)])
    rows = np.pad(images.swapaxes(0, 1), [(0, 0), (0, spare), (0, 0)]).copy()
    _expose(weights, rows, _normal_table(), levels, np.uint64(seed), first_frame, frames)
    return frames


def noise_variance(camera: Camera) -> tuple[float, float]:
    """Before quantisation, a pixel of level `x` has variance `slope·x + floor`."""
    per_electron = (2**camera.bits - 1) / camera.well
    return per_electron, (camera.read_noise * per_electron) ** 2


@cache
def _normal_table() -> np.ndarray:
    quantiles = ndtri((np.arange(TABLE_SIZE) + 0.5) / TABLE_SIZE)
    table = np.random.default_rng(0).permutation(quantiles).astype(np.float32)
    return np.r_[table, table[:MAX_WIDTH]]


@numba.njit(cache=True, nogil=True, fastmath=True)
def _expose(
    weights: np.ndarray,
    rows: np.ndarray,
    table: np.ndarray,
    levels: np.ndarray,
    seed: np.uint64,
    first_frame: int,
    frames: np.ndarray,
) -> None:
    white, slope, floor = levels
    count, height, width = frames.shape
    zero, half = np.float32(0), np.float32(0.5)
    means = np.empty(width, np.float32)
    for y in range(height):
        for t in range(count):
            _mix(weights[t], rows[y], means)
            place = _scramble(seed + np.uint64((first_frame + t) * height + y))
            noise, row = table[place % np.uint64(TABLE_SIZE) :], frames[t, y]
            for x in range(width):
                mean = max(means[x], zero)
                level = mean + np.sqrt(slope * mean + floor) * noise[x] + half
                row[x] = np.int32(min(max(level, zero), white))


@numba.njit(inline="always")
def _mix(weights: np.ndarray, rows: np.ndarray, out: np.ndarray) -> None:
    """`weights @ rows`. BLAS would round a frame by its place in the block that is being read."""
    out[:] = 0
    for k in range(0, len(weights), IMAGES_AT_ONCE):
        a, b, c, d = weights[k], weights[k + 1], weights[k + 2], weights[k + 3]
        first, second, third, fourth = rows[k], rows[k + 1], rows[k + 2], rows[k + 3]
        for x in range(len(out)):
            out[x] = out[x] + a * first[x] + b * second[x] + c * third[x] + d * fourth[x]


@numba.njit(inline="always")
def _scramble(counter: np.uint64) -> np.uint64:
    """SplitMix64: a counter to a random number."""
    value = counter * np.uint64(0x9E3779B97F4A7C15)
    value = (value ^ (value >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    value = (value ^ (value >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return value ^ (value >> np.uint64(31))
