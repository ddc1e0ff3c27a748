"""Frames stored back to back: headerless files, `.npy`, and the body of camera files."""

import math
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path

import numpy as np
lazy import numba

from silentbench.errors import BenchError, damaged
from silentbench.media.packing import PACKINGS, Packing, middle_samples, roughness
from silentbench.media.video import ReadBlocks, Video, VideoReader, View, luma, spans

# How many times smoother a reading must be to be chosen, and to overrule the one that is stated.
CLEARLY_SMOOTHER, FAR_SMOOTHER = 2, 16


def open_raw(path: Path, view: View) -> Video:
    if not view.raw:
        raise BenchError(f"{path} has no header. Describe it with --raw WxH:BITS and --fps.")
    width, height, bits = view.raw
    packing = _packing(path, width, height, bits, view.packing)
    frame_bytes = packing.byte_count(width * height)
    if width * height % packing.group or path.stat().st_size % frame_bytes:
        raise BenchError(
            f"{path} is not a whole number of {width}×{height} frames of {frame_bytes:,.0f} bytes. "
            "It is cut short or of another size: check --raw WxH:BITS."
        )

    def decode(data: np.ndarray) -> np.ndarray:
        frames = unpack(data, packing.bits) if packing.name == "none" else packing.unpack(data)
        if bits < packing.bits and frames.max() >> bits:
            raise BenchError(f"{path} holds values beyond {bits} bits. Check --raw WxH:BITS.")
        return frames.reshape(-1, height, width)

    count = path.stat().st_size // int(frame_bytes)
    read = back_to_back(path, 0, count, int(frame_bytes), decode)
    return Video(count, height, width, bits, 0, read)


def _packing(path: Path, width: int, height: int, bits: int, name: str | None) -> Packing:
    """The one that is named, or else the one that the file's own pixels bear out."""
    # Two bytes hold any depth above 8 bits.
    fitting = {
        each.name: each for each in PACKINGS if each.bits == bits or each.bits == 16 > bits > 8
    }
    if name and name not in fitting:
        raise BenchError(
            f"{bits} bits have no --packing {name}. Choose from: {', '.join(fitting)}."
        )
    plain, pixels = fitting["none"], width * height
    if name or not (rough := roughness(path, pixels)):
        return fitting[name or "none"]
    if bits in (10, 12):  # GigE's two packings differ in their lowest bits alone.
        rough = {p: value for p, value in rough.items() if p.name != "gige" or p.bits == bits}
    best, *others = sorted(rough, key=rough.__getitem__)
    is_clear = all(rough[other] >= CLEARLY_SMOOTHER * rough[best] for other in others)
    fits = plain in rough and not middle_samples(path, plain, pixels).max() >> bits
    # Packed bytes would not leave the top bits of every pixel clear.
    if fits and (bits < plain.bits or rough[plain] < FAR_SMOOTHER * rough[best]):
        return plain
    if is_clear and best is not plain and best in fitting.values():
        return best
    is_beyond = plain in rough and bits < plain.bits
    cause = f"holds values beyond {bits} bits" if is_beyond else f"is no plain {bits}-bit video"
    if is_clear and path.stat().st_size % best.byte_count(pixels) == 0:
        raise BenchError(
            f"{path} {cause}. It makes a picture with --raw {width}x{height}:{best.bits} "
            f"--packing {best.name}."
        )
    raise BenchError(
        f"{path} {cause}, and no packing makes a clear picture of whole frames. It is cut short or "
        "of another size: check --raw WxH:BITS, or name the camera's --packing."
    )


def open_npy(path: Path, view: View) -> Video:
    header = np.load(path, mmap_mode="r")
    shape, dtype = header.shape, header.dtype
    if dtype.kind not in "uif" or len(shape) < 3 or shape[3:] not in [(), (1,), (3,), (4,)]:
        raise BenchError(
            f"{path} holds {dtype} of shape {shape}. Save numbers as (frames, height, width), "
            "with a last axis of 3 for colour."
        )
    if not header.flags.c_contiguous:
        raise BenchError(f"{path} is in Fortran order. Save numpy.ascontiguousarray(frames).")

    def decode(data: np.ndarray) -> np.ndarray:
        frames = data.view(dtype).reshape(-1, *shape[1:])
        return luma(frames) if shape[3:] in [(3,), (4,)] else frames.reshape(-1, *shape[1:3])

    frame_bytes = math.prod(shape[1:]) * dtype.itemsize
    read = back_to_back(path, header.offset, shape[0], frame_bytes, decode)
    return Video(shape[0], shape[1], shape[2], 8 * dtype.itemsize, 0, read)


def back_to_back(
    path: Path,
    offset: int,
    count: int,
    frame_bytes: int,
    decode: Callable[[np.ndarray], np.ndarray],
) -> ReadBlocks:
    """A reader that hands `decode` bytes of shape (frames, frame_bytes).

    It reads rather than maps the file: mapped pages count as the process's memory.
    """
    if (present := (path.stat().st_size - offset) // frame_bytes) < count:
        raise damaged(path, f"{present:,} of its {count:,} frames are there")

    def read(start: int, stop: int, size: int) -> Iterator[np.ndarray]:
        with path.open("rb") as file:
            file.seek(offset + start * frame_bytes)
            for first, last in spans(start, stop, size):
                data = np.fromfile(file, np.uint8, (last - first) * frame_bytes)
                yield decode(data.reshape(last - first, frame_bytes))

    return read


def unpack(data: np.ndarray, bits: int) -> np.ndarray:
    """Bytes to a flat array of samples; 10 and 12 bits are packed, high bit first."""
    if bits in (8, 16):
        return data.reshape(-1).view(f"<u{bits // 8}")
    return _unpacker(bits)(data.reshape(-1))


def look_up(table: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """`table[codes]`, without NumPy's copy of the codes as 64 bits. The table covers them all."""
    return _looker()(table, codes.ravel()).reshape(codes.shape)


@cache
def _looker() -> Callable[[np.ndarray, np.ndarray], np.ndarray]:
    @numba.njit(cache=True, nogil=True)
    def look(table: np.ndarray, codes: np.ndarray) -> np.ndarray:
        values = np.empty(len(codes), table.dtype)
        for place in range(len(codes)):
            values[place] = table[codes[place]]
        return values

    return look


@cache
def _unpacker(bits: int) -> Callable[[np.ndarray], np.ndarray]:
    """From flat bytes to flat samples. Each depth is compiled alone, so its shifts are constant."""
    group_bytes, group_samples = math.lcm(bits, 8) // 8, math.lcm(bits, 8) // bits

    @numba.njit(cache=True, nogil=True)
    def unpack(data: np.ndarray) -> np.ndarray:
        samples = np.empty(len(data) // group_bytes * group_samples, np.uint16)
        for group in range(len(data) // group_bytes):
            for index in range(group_samples):
                byte = np.uint64(group * group_bytes + index * bits // 8)
                pair = np.uint16(data[byte] << 8 | data[byte + np.uint64(1)])
                sample = pair >> (16 - index * bits % 8 - bits) & (1 << bits) - 1
                samples[np.uint64(group * group_samples + index)] = sample
        return samples

    return unpack


RAW = VideoReader("raw", {".raw", ".bin", ".raww"}, open_raw)
NPY = VideoReader("npy", {".npy"}, open_npy)
