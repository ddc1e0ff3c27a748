"""Optical flow in a grid of cells: each frame's change, along the picture's gradient.

For motion far below a pixel this is the matched filter. Unlike PAS, it hears every pixel.
"""

from collections.abc import Iterator

import numba
import numpy as np

from silentbench.errors import BenchError
from silentbench.media.video import Video
from silentbench.vibration.pas import normalise
from silentbench.vibration.phase import as_tensor, first_frame, room_for
from silentbench.vibration.settings import FINEST_GRID

SMALLEST_CELL = 2  # pixels
FRAMES_PER_REFERENCE = 512  # A new reference keeps the gradient true while the picture drifts.


def extract_flow(video: Video, grid: int) -> np.ndarray:
    """(2 × cells, frames): each cell's motion down, then across, centred and scaled to [-1, 1]."""
    signals, done = None, 0
    for block in flow_blocks(video, grid):
        signals = room_for(len(block), video).numpy() if signals is None else signals
        signals[:, done : done + block.shape[1]] = block
        done += block.shape[1]
    assert signals is not None  # A video has frames.
    return normalise(signals)


def flow_blocks(video: Video, grid: int) -> Iterator[np.ndarray]:
    """The same in successive (signals, frames), unscaled: all have the same noise."""
    meter = FlowMeter(first_frame(video).numpy(), grid)
    done, offset = 0, np.zeros((meter.count, 1), np.float32)
    for block in video.blocks():
        cuts = range(-done % FRAMES_PER_REFERENCE, len(block), FRAMES_PER_REFERENCE)
        for frames in filter(len, np.split(as_tensor(block).numpy(), cuts)):
            if done and done % FRAMES_PER_REFERENCE == 0:
                offset += meter(frames[:1])
                meter = FlowMeter(frames[0], grid)
            yield offset + meter(frames)
            done += len(frames)


class FlowMeter:
    def __init__(self, reference: np.ndarray, grid: int) -> None:
        if not (isinstance(grid, int) and 1 <= grid <= FINEST_GRID):
            raise BenchError(f"The grid must be a whole number from 1 to {FINEST_GRID}.")
        self.reference, picture = reference.astype(np.float32), reference.astype(float)
        self._edges = [
            np.linspace(0, side, min(max(side // SMALLEST_CELL, 1), grid) + 1).astype(np.int64)
            for side in picture.shape
        ]
        wider = np.pad(picture, 1, "edge")
        slopes = np.stack([wider[:-2, 1:-1] - wider[2:, 1:-1], wider[1:-1, :-2] - wider[1:-1, 2:]])
        # Without their part along the picture itself, they are deaf to a change of light.
        slopes -= picture * self._divided(self.sums(slopes * picture), self.sums(picture**2))
        norms = np.sqrt(self.sums(slopes**2))
        self.filters = (slopes * self._divided(np.ones_like(norms), norms)).astype(np.float32)
        self.count = norms.size

    def __call__(self, frames: np.ndarray) -> np.ndarray:
        """(frames, height, width) to (signals, frames)."""
        flow = _project(np.ascontiguousarray(frames), self.reference, self.filters, *self._edges)
        return flow.reshape(len(frames), -1).T

    def sums(self, values: np.ndarray) -> np.ndarray:
        """(..., height, width) to (..., cells down, cells across)."""
        down, across = self._edges
        return np.add.reduceat(np.add.reduceat(values, across[:-1], -1), down[:-1], -2)

    def _divided(self, tops: np.ndarray, bottoms: np.ndarray) -> np.ndarray:
        """Each cell's ratio at all of its pixels; 0 in a flat cell."""
        down, across = map(np.diff, self._edges)
        return (tops / np.where(bottoms > 0, bottoms, np.inf)).repeat(down, -2).repeat(across, -1)


@numba.njit(cache=True, nogil=True, fastmath={"reassoc", "contract"})
def _project(
    frames: np.ndarray,
    reference: np.ndarray,
    filters: np.ndarray,
    down: np.ndarray,
    across: np.ndarray,
) -> np.ndarray:
    flow = np.zeros((len(frames), 2, len(down) - 1, len(across) - 1), np.float32)
    first, second = np.empty(frames.shape[2], np.float32), np.empty(frames.shape[2], np.float32)
    for row in range(len(down) - 1):  # Its filters stay in the processor's cache.
        for t in range(len(frames)):
            first[:], second[:] = 0, 0
            for y in range(down[row], down[row + 1]):
                now, before, one, other = frames[t, y], reference[y], filters[0, y], filters[1, y]
                for x in range(len(now)):
                    change = np.float32(now[x]) - before[x]
                    first[x] += one[x] * change
                    second[x] += other[x] * change
            for column in range(len(across) - 1):
                for x in range(across[column], across[column + 1]):
                    flow[t, 0, row, column] += first[np.uint64(x)]
                    flow[t, 1, row, column] += second[np.uint64(x)]
    return flow
