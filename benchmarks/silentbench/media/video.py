"""A video of any origin, read in blocks of grey frames."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from silentbench import limits
from silentbench.errors import BenchError
from silentbench.media.view import View

BLOCK_PIXELS = 1 << 23
LUMA = np.array([0.299, 0.587, 0.114], np.float32)

# (first frame, one past the last, frames per block) -> blocks of (frames, height, width)
Reader = Callable[[int, int, int], Iterator[np.ndarray]]


@dataclass(frozen=True)
class Video:
    """Nothing is read until `blocks` or `frames` is iterated."""

    count: int
    height: int
    width: int
    bits: int
    fps: float  # the capture rate; 0 from a reader that does not know it
    read: Reader
    name: str = "The video"

    @property
    def seconds(self) -> float:
        return self.count / self.fps

    def blocks(self) -> Iterator[np.ndarray]:
        """Arrays of (frames, height, width) in the camera's units, a few megabytes each."""
        size = max(BLOCK_PIXELS // (self.height * self.width), 2)
        return map(self._checked, self.read(0, self.count, size))

    def frames(self) -> Iterator[np.ndarray]:
        for block in self.blocks():
            yield from block

    def first_frame(self) -> np.ndarray:
        return self._checked(next(self.read(0, 1, 1)))[0]

    def check_region(self) -> None:
        """Whether its frames are small enough to analyse."""
        limits.ANALYSED_FRAME.check(self.height * self.width, self.name)

    def check_length(self, signals: int) -> None:
        """Whether so many of its signals fit in memory."""
        limits.FRAMES.check(self.count, self.name)
        limits.SIGNALS.check(signals * self.count, self.name)

    @classmethod
    def from_array(cls, frames: np.ndarray, fps: float) -> Video:
        """Wrap (frames, height, width) that are already in memory."""

        def read(start: int, stop: int, size: int) -> Iterator[np.ndarray]:
            return (frames[first:last] for first, last in spans(start, stop, size))

        count, height, width = frames.shape
        return cls(count, height, width, 8 * frames.itemsize, fps, read)

    def cut(self, view: View) -> Video:
        """The view's region and time range of this video."""
        x, y, width, height = view.region(self.width, self.height, self.name)
        first, last = view.frame_range(self.count, self.fps, self.name)

        def read(start: int, stop: int, size: int) -> Iterator[np.ndarray]:
            # A reader holds whole frames, however small the region.
            size = min(size, max(4 * BLOCK_PIXELS // (self.height * self.width), 2))
            for block in self.read(first + start, first + stop, size):
                yield block[:, y : y + height, x : x + width]

        return replace(self, count=last - first, height=height, width=width, read=read)

    def _checked(self, block: np.ndarray) -> np.ndarray:
        if block.dtype.kind == "f" and not np.isfinite(block).all():
            raise BenchError(f"{self.name} has pixels that are not numbers. Export it again.")
        return block


def spans(start: int, stop: int, size: int) -> Iterator[tuple[int, int]]:
    return ((first, min(first + size, stop)) for first in range(start, stop, size))


def luma(colour: np.ndarray) -> np.ndarray:
    """RGB or RGBA on the last axis to grey, left unrounded to keep its depth."""
    return colour[..., :3].astype(np.float32) @ LUMA
