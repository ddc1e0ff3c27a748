"""The eight ways in which a file may ask for its picture to be turned and mirrored."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from silentbench.errors import BenchError
from silentbench.media.video import Video


class Orientation(NamedTuple):
    """What sets a stored picture upright, in this order."""

    transpose: bool = False
    flip_rows: bool = False
    flip_columns: bool = False

    def upright(self, block: np.ndarray) -> np.ndarray:
        """Of (frames, height, width), and any further axis."""
        block = block.swapaxes(1, 2) if self.transpose else block
        return block[:, :: -1 if self.flip_rows else 1, :: -1 if self.flip_columns else 1]

    def size(self, width: int, height: int) -> tuple[int, int]:
        return (height, width) if self.transpose else (width, height)


AS_STORED = Orientation()
# By the value of TIFF's Orientation tag.
TIFF_ORIENTATIONS = {
    2: Orientation(flip_columns=True),
    3: Orientation(flip_rows=True, flip_columns=True),
    4: Orientation(flip_rows=True),
    5: Orientation(transpose=True),
    6: Orientation(transpose=True, flip_columns=True),
    7: Orientation(transpose=True, flip_rows=True, flip_columns=True),
    8: Orientation(transpose=True, flip_rows=True),
}


def display_orientation(frame: Any, path: Path) -> Orientation:
    """Of a frame that FFmpeg has decoded. Its `rotation` takes a mirror for half a turn."""
    if (matrix := frame.side_data.get("DISPLAYMATRIX")) is None:
        return AS_STORED
    # A stored point (x, y) is shown at (a x + c y, b x + d y).
    a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
    if min(abs(a), abs(b)) > max(abs(a), abs(b)) / 50:
        raise BenchError(
            f"{path} asks to be turned by {frame.rotation}°, and only quarter turns are read. "
            "Export it upright."
        )
    if abs(b) > abs(a):
        return Orientation(transpose=True, flip_rows=b < 0, flip_columns=c < 0)
    return Orientation(flip_rows=d < 0, flip_columns=a < 0)


def oriented(video: Video, orientation: Orientation) -> Video:
    if orientation == AS_STORED:
        return video

    def read(start: int, stop: int, size: int) -> Iterator[np.ndarray]:
        return map(orientation.upright, video.read(start, stop, size))

    width, height = orientation.size(video.width, video.height)
    return replace(video, width=width, height=height, read=read)
