"""How cameras pack pixels into the bytes of a headerless file, and which way a file shows."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

SAMPLE_PIXELS = 1 << 14
# Below these shares of the full scale, one reading is no smoother than another.
LEAST_CHANGE, LEAST_CONTRAST = 1 / 4096, 1 / 64


@dataclass(frozen=True)
class Packing:
    name: str
    bits: int
    # A group of pixels a, b and so on, as its bytes hold them, each byte from its top bit down.
    # "b3-0" is bits 3 to 0 of the second pixel, and "x" is unused.
    layout: str

    def byte_count(self, pixels: int) -> float:
        return pixels * (self._pieces[-1][0] + 1) / self.group

    @cached_property
    def group(self) -> int:
        return max(piece[1] for piece in self._pieces) + 1

    def unpack(self, data: np.ndarray) -> np.ndarray:
        """Bytes to a flat array of samples."""
        groups = data.reshape(-1, round(self.byte_count(self.group)))
        samples = np.zeros((self.group, len(groups)), np.uint16)
        for byte, pixel, right, mask, left in self._pieces:
            samples[pixel] |= (groups[:, byte] >> right & mask).astype(np.uint16) << left
        return samples.T.ravel()

    @cached_property
    def _pieces(self) -> list[tuple[int, int, int, int, int]]:
        pieces, place = [], 0
        for pixel, high, low in re.findall(r"([a-dx])(\d+)-(\d+)", self.layout):
            length = int(high) - int(low) + 1
            byte, place = place // 8, place + length
            if pixel != "x":
                pieces.append((byte, "abcd".index(pixel), -place % 8, 2**length - 1, int(low)))
        return pieces


ONE_BYTE, TWO_BYTES = Packing("none", 8, "a7-0"), Packing("none", 16, "a7-0 a15-8")
PACKINGS = (
    ONE_BYTE,
    TWO_BYTES,
    Packing("big-endian", 16, "a15-8 a7-0"),
    Packing("msb", 12, "a11-4 a3-0 b11-8 b7-0"),
    Packing("lsb", 12, "a7-0 b3-0 a11-8 b11-4"),
    Packing("chronos", 12, "a7-0 a11-8 b3-0 b11-4"),
    Packing("gige", 12, "a11-4 b3-0 a3-0 b11-4"),
    Packing("mipi", 12, "a11-4 b11-4 b3-0 a3-0"),
    Packing("msb", 10, "a9-2 a1-0 b9-4 b3-0 c9-6 c5-0 d9-8 d7-0"),
    Packing("lsb", 10, "a7-0 b5-0 a9-8 c3-0 b9-6 d1-0 c9-4 d9-2"),
    Packing("gige", 10, "a9-2 x1-0 b1-0 x1-0 a1-0 b9-2"),
    Packing("mipi", 10, "a9-2 b9-2 c9-2 d9-2 d1-0 c1-0 b1-0 a1-0"),
)


def middle_samples(path: Path, packing: Packing, pixels: int) -> np.ndarray:
    """(frames, samples): the middle of the two frames in the file's middle, or of its only one."""
    frame_bytes = int(packing.byte_count(pixels))
    count, taken = path.stat().st_size // frame_bytes, min(pixels, SAMPLE_PIXELS)
    skipped = int(packing.byte_count((pixels - taken) // 8 * 4))
    offsets = [frame * frame_bytes + skipped for frame in range(count)[(count - 1) // 2 :][:2]]
    size = int(packing.byte_count(taken))
    return np.array([packing.unpack(np.fromfile(path, "u1", size, offset=at)) for at in offsets])


def roughness(path: Path, pixels: int) -> dict[Packing, float]:
    """For each packing that frames of so many pixels could have. A pixel is like its neighbour,
    and like itself in the next frame; a wrong reading puts noise into its top bits."""
    found = {}
    for packing in PACKINGS:
        if pixels % packing.group == 0 and packing.byte_count(pixels) <= path.stat().st_size:
            frames = middle_samples(path, packing, pixels) / 2**packing.bits
            # In a colour mosaic, the neighbour of the same colour is the next but one.
            contrast = min(abs(frames - np.roll(frames, by, axis=1)).mean() for by in (1, 2))
            change = abs(frames[1] - frames[0]).mean() if len(frames) > 1 else contrast
            found[packing] = float((change + LEAST_CHANGE) * (contrast + LEAST_CONTRAST))
    return found
