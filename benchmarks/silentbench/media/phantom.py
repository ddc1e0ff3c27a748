"""Vision Research Phantom `.cine` files."""

import struct
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

import numpy as np

from silentbench.errors import BenchError, damaged
from silentbench.media.orientation import Orientation, oriented
from silentbench.media.raw import look_up, unpack
from silentbench.media.timing import find_timing, timed
from silentbench.media.video import Video, VideoReader, View, luma, spans

FILE_HEADER = struct.Struct("<2s2xH14xIIII")  # magic, compression, frames, three offsets
BITMAP_HEADER = struct.Struct("<4xii2xHI")  # width, height, bits per pixel, packing
# Its own length, two flips, the frame rate, a turn in degrees, the sensor's bits.
SETUP = struct.Struct("<142xH612xII4xI112xi8xI")
# Later software adds these to SETUP, each at its offset.
DECIMATION, EXACT_RATE = (10_388, struct.Struct("<f")), (10_400, struct.Struct("<d"))
BLOCK_HEADER = struct.Struct("<IH2x")  # bytes, type
FRAME_TIMES = 1002
CLOCK_SECONDS = 1e-6  # Times are stored more finely than the camera counts them.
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
        length, flip_h, flip_v, fps, turn, sensor_bits = SETUP.unpack(file.read(SETUP.size))
        if offsets_at + 8 * count > path.stat().st_size:
            raise damaged(path, "its list of frames is incomplete")
        file.seek(offsets_at)
        offsets = np.fromfile(file, "<u8", count)
        file.seek(setup_at)
        setup = file.read(length)
        ticks = _frame_times(file, offsets_at, count)
    fps = (_later_field(setup, *EXACT_RATE) or fps) / (_later_field(setup, *DECIMATION) or 1)
    # The frames' own times also show an outside clock, a second trigger, or a change of rate.
    timing = find_timing(ticks, CLOCK_SECONDS, [fps], path)
    if timing and timing.shown is not None:
        timing = replace(timing, shown=np.r_[timing.shown, count - 1])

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
            samples = look_up(_linear_light(), samples)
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

    bits = min(sensor_bits or 16, stored_bits)
    video = Video(count, height, width, bits, timing.fps if timing else 0, read)
    return oriented(timed(video, timing, path), _orientation(bool(flip_h), bool(flip_v), turn))


def _later_field(setup: bytes, offset: int, field: struct.Struct) -> float:
    """0 where the file is too old to have it."""
    value = field.unpack_from(setup, offset)[0] if offset + field.size <= len(setup) else 0
    return value if 0 < value < np.inf else 0


def _frame_times(file: BinaryIO, end: int, count: int) -> np.ndarray:
    """Of all frames but the last, in ticks: from the tagged blocks between here and `end`."""
    while (start := file.tell()) + BLOCK_HEADER.size <= end:
        size, kind = BLOCK_HEADER.unpack(file.read(BLOCK_HEADER.size))
        if kind == FRAME_TIMES and size == BLOCK_HEADER.size + 8 * count:
            times = np.fromfile(file, "<i8", count)  # seconds, with 32 bits after the point
            # The camera's software may write nonsense for the last frame.
            return np.rint((times[:-1] - times[:1]) / 2**32 / CLOCK_SECONDS)
        if size < BLOCK_HEADER.size:
            break
        file.seek(start + size)
    return np.zeros(0)


def _orientation(flip_h: bool, flip_v: bool, turn: int) -> Orientation:
    """The flips, and then a turn that counts anticlockwise."""
    if turn % 360 == 90:
        return Orientation(transpose=True, flip_rows=not flip_h, flip_columns=flip_v)
    if turn % 360 == 270:
        return Orientation(transpose=True, flip_rows=flip_h, flip_columns=not flip_v)
    is_upside_down = turn % 360 == 180
    return Orientation(flip_rows=flip_v != is_upside_down, flip_columns=flip_h != is_upside_down)


def _linear_light() -> np.ndarray:
    """Packed 10-bit codes are 12-bit light through Rec. 709's curve; this table undoes it."""
    black, white_code, white = 64, 1014, 4064
    signal = (np.arange(1024) - black) / (white_code - black)
    curve = ((np.maximum(signal, 0) + 0.099) / 1.099) ** (1 / 0.45)
    light = np.where(signal < 0.081, signal / 4.5, curve)
    return np.minimum(black + (white - black) * light, 4095).astype(np.float32)


PHANTOM = VideoReader("phantom", {".cine"}, open_cine)
