"""Vision Research Phantom `.cine` files."""

import struct
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from silentbench.errors import BenchError, damaged
from silentbench.media.raw import unpack
from silentbench.media.video import Video, VideoReader, View, luma, spans

FILE_HEADER = struct.Struct("<2s2xH14xIIII")  # magic, compression, frames, three offsets
BITMAP_HEADER = struct.Struct("<4xii2xHI")  # width, height, bits per pixel, packing
SETUP = struct.Struct("<768xI124xI")  # frame rate, the sensor's bits
JPEG = 1
PACKED_BITS = {256: 10, 1024: 12}


def open_cine(path: Path, view: View) -> Video:
    with path.open("rb") as file:
        magic, compression, count, bitmap_at, setup_at, offsets_at = FILE_HEADER.unpack(
            file.read(FILE_HEADER.size)
        )
        if magic != b"CI":
            raise damaged(path, "it does not start as a Phantom file does")
        if compression == JPEG:
            raise BenchError(f"{path} is JPEG-compressed. Save it from PCC as Cine Raw.")
        file.seek(bitmap_at)
        width, height, pixel_bits, packing = BITMAP_HEADER.unpack(file.read(BITMAP_HEADER.size))
        file.seek(setup_at)
        fps, sensor_bits = SETUP.unpack(file.read(SETUP.size))
        if offsets_at + 8 * count > path.stat().st_size:
            raise damaged(path, "its list of frames is incomplete")
        file.seek(offsets_at)
        offsets = np.fromfile(file, "<u8", count)

    # A Bayer mosaic is read as grey: its pattern lies at Nyquist, outside every band of PAS.
    channels = 3 if pixel_bits in (24, 48) else 1
    stored_bits = PACKED_BITS.get(packing, pixel_bits // channels)
    if stored_bits not in (8, 10, 12, 16) or min(width, height) < 1:
        raise damaged(path, f"it claims {width}×{height} pixels of {pixel_bits} bits")
    frame_bytes = width * height * channels * stored_bits // 8
    if (present := np.sum(offsets + 8 + frame_bytes <= path.stat().st_size)) < count:
        raise damaged(path, f"{present:,} of its {count:,} frames are there")

    def decode(data: np.ndarray) -> np.ndarray:
        samples = unpack(data, stored_bits).reshape(-1, height, width, channels)
        if stored_bits == 10:
            samples = _linear_light()[samples]
        frames = luma(samples[..., ::-1]) if channels == 3 else samples[..., 0]
        return frames if packing in PACKED_BITS else frames[:, ::-1]  # bitmaps are bottom-up

    def read(start: int, stop: int, size: int) -> Iterator[np.ndarray]:
        with path.open("rb") as file:
            for first, last in spans(start, stop, size):
                data = np.empty((last - first, frame_bytes), np.uint8)
                for frame, offset in zip(data, offsets[first:last].tolist(), strict=True):
                    file.seek(offset)
                    annotation_bytes = int.from_bytes(file.read(4), "little")
                    file.seek(offset + annotation_bytes)
                    if file.readinto(frame) < frame_bytes:
                        raise damaged(path, "a frame runs past the end of the file")
                yield decode(data)

    return Video(count, height, width, min(sensor_bits or 16, stored_bits), fps, read)


def _linear_light() -> np.ndarray:
    """Packed 10-bit codes are 12-bit light through Rec. 709's curve; this table undoes it."""
    black, white_code, white = 64, 1014, 4064
    signal = (np.arange(1024) - black) / (white_code - black)
    curve = ((np.maximum(signal, 0) + 0.099) / 1.099) ** (1 / 0.45)
    light = np.where(signal < 0.081, signal / 4.5, curve)
    return np.minimum(black + (white - black) * light, 4095).astype(np.float32)


PHANTOM = VideoReader("phantom", {".cine"}, open_cine)
