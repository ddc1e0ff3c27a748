"""A video of any origin, read in blocks of frames, and what a user says about it."""

import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, field_validator, model_validator
lazy import numba

from silentbench import limits
from silentbench.errors import BenchError
from silentbench.parallel import ahead
from silentbench.registry import Registry
from silentbench.settings import Checked

BLOCK_PIXELS = 1 << 23
LUMA = np.array([0.299, 0.587, 0.114], np.float32)

# (first frame, one past the last, frames per block) -> blocks of (frames, height, width)
ReadBlocks = Callable[[int, int, int], Iterator[np.ndarray]]


class View(Checked):
    fps: Annotated[float, Field(gt=0)] | None = None
    roi: tuple[int, int, int, int] | None = None  # x, y, width, height
    start: Annotated[float, Field(ge=0)] | None = None  # seconds of capture time
    end: Annotated[float, Field(gt=0)] | None = None
    raw: tuple[int, int, int] | None = None  # width, height, bits
    packing: Literal["none", "big-endian", "msb", "lsb", "chronos", "gige", "mipi"] | None = None
    mouth_only: bool | None = None  # The picture is a mouth already, with no face to find.

    @field_validator("roi", mode="before")
    @classmethod
    def _parse_roi(cls, roi: Any) -> Any:
        if roi is None:
            return None
        parts = re.split(r"[\s,;]+", roi.strip("()[] ")) if isinstance(roi, str) else list(roi)
        numbers = [int(part) for part in parts if str(part).isdecimal()]
        if len(parts) != 4 or len(numbers) != 4 or 0 in numbers[2:]:
            raise ValueError("write X,Y,W,H in whole pixels, such as 0,0,128,128")
        return numbers

    @field_validator("raw", mode="before")
    @classmethod
    def _parse_raw(cls, raw: Any) -> Any:
        if not isinstance(raw, str):
            return raw
        match = re.fullmatch(r"([1-9]\d*)[xX×]([1-9]\d*):(8|9|1[0-6])", raw.strip())
        if not match:
            raise ValueError("write WxH:BITS with 8 to 16 bits, such as 128x128:12")
        return match.groups()

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.end is not None and self.end <= (self.start or 0):
            raise ValueError(f"the end ({self.end:g} s) must come after the start")
        return self

    def over(self, other: View) -> View:
        """These values where they are given, and the other view's elsewhere."""
        if not (given := self.model_dump(exclude_none=True)):
            return other
        return View.parse(other.model_dump() | given, "The view")

    def region(self, width: int, height: int, name: object) -> tuple[int, int, int, int]:
        """X, Y, W and H in the frames of the video `name`."""
        x, y, across, down = self.roi or (0, 0, width, height)
        if x + across > width or y + down > height:
            raise BenchError(
                f"{name}: the region {x},{y},{across},{down} leaves the "
                f"{width}×{height} frame. Give X,Y,W,H inside it."
            )
        return x, y, across, down

    def frame_range(self, count: int, fps: float, name: object) -> tuple[int, int]:
        """The first frame, and one past the last."""
        first = round((self.start or 0) * fps)
        last = count if self.end is None else min(round(self.end * fps), count)
        if first >= last:
            raise BenchError(
                f"{name} lasts {count / fps:.4g} s at {fps:g} fps, so the time range holds "
                "no frame. Give start and end in seconds of capture time."
            )
        return first, last


@dataclass(frozen=True)
class Video:
    """Its blocks are grey. Nothing is read until `blocks` or `frames` is iterated."""

    count: int
    height: int
    width: int
    bits: int
    fps: float  # the capture rate; 0 from a reader that does not know it
    read: ReadBlocks
    name: str = "The video"
    read_colour: ReadBlocks | None = None  # RGB on a last axis, for a video of a face
    is_mouth: bool = False  # The picture is a mouth already, so there is no face to find.

    @property
    def seconds(self) -> float:
        return self.count / self.fps

    @property
    def format(self) -> str:
        return f"{self.width}×{self.height}, {self.bits} bits, {self.fps:g} fps"

    def blocks(self, wanted: int = 2) -> Iterator[np.ndarray]:
        """Arrays of (frames, height, width) in the camera's units. Each has a few megabytes, or
        up to eight times as many to hold the `wanted` number of frames."""
        usual = BLOCK_PIXELS // (self.height * self.width)
        size = max(usual, min(wanted, 8 * usual), 2)
        blocks = map(self._checked, self.read(0, self.count, size))
        return ahead(blocks) if self.count > size else blocks

    def frames(self, colour: bool = True) -> Iterator[np.ndarray]:
        """RGB (height, width, 3) if it has colour and that is wanted; else (height, width)."""
        read = self.read_colour if colour else None
        for block in read(0, self.count, 1) if read else self.blocks():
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

        def part(read: ReadBlocks, start: int, stop: int, size: int) -> Iterator[np.ndarray]:
            # A reader holds whole frames, however small the region.
            most = max(4 * BLOCK_PIXELS // (self.height * self.width), 2)
            size = min(size, 1 << most.bit_length() - 1)  # Kernels take 32 frames at a time.
            for block in read(first + start, first + stop, size):
                yield block[:, y : y + height, x : x + width]

        colour = self.read_colour and partial(part, self.read_colour)
        smaller = replace(self, count=last - first, height=height, width=width)
        return replace(smaller, read=partial(part, self.read), read_colour=colour)

    def _checked(self, block: np.ndarray) -> np.ndarray:
        if block.dtype.kind == "f" and not np.isfinite(block).all():
            raise BenchError(f"{self.name} has pixels that are not numbers. Export it again.")
        return block


WHOLE = View()


@dataclass(frozen=True)
class VideoReader:
    """A camera's format. `open` gives the whole file, with an `fps` of 0 if it does not say."""

    name: str
    suffixes: Collection[str]  # in lower case, such as ".cine"
    open: Callable[[Path, View], Video]
    files: Callable[[Path], list[Path]] = lambda path: [path]  # all that one recording is kept in


READERS = Registry("reader", VideoReader)


def spans(start: int, stop: int, size: int) -> Iterator[tuple[int, int]]:
    return ((first, min(first + size, stop)) for first in range(start, stop, size))


def luma(colour: np.ndarray) -> np.ndarray:
    """RGB or RGBA on the last axis to grey, left unrounded to keep its depth."""
    if colour.dtype not in (np.uint8, np.uint16):
        return colour[..., :3].astype(np.float32) @ LUMA
    is_reversed = colour.strides[-1] < 0  # as from a file that holds BGR
    pixels = np.ascontiguousarray(colour[..., ::-1] if is_reversed else colour)
    weights = np.pad(LUMA, (0, colour.shape[-1] - 3))[:: -1 if is_reversed else 1]
    return _mixer(len(weights))(pixels.ravel(), weights.copy()).reshape(colour.shape[:-1])


@cache
def _mixer(channels: int) -> Callable[[np.ndarray, np.ndarray], np.ndarray]:
    @numba.njit(cache=True, nogil=True)
    def mix(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
        grey = np.empty(len(values) // channels, np.float32)
        for pixel in range(len(grey)):
            total = np.float32(0)
            for channel in range(channels):
                total += weights[channel] * values[np.uint64(pixel * channels + channel)]
            grey[pixel] = total
        return grey

    return mix
