"""Photron recordings: frames in `.mraw`, described by a `.cihx` or `.cih` of the same name."""

from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from silentbench import limits
from silentbench.errors import BenchError, damaged
from silentbench.media.raw import back_to_back, open_raw, unpack
from silentbench.media.video import Video, VideoReader, View, luma

HEADER_SUFFIXES = (".cihx", ".cih")
SUFFIXES = (*HEADER_SUFFIXES, ".mraw")
# Each field's path in a .cihx, and its key in a .cih.
FIELDS = {
    "fps": ("recordInfo/recordRate", "Record Rate(fps)"),
    "count": ("frameInfo/totalFrame", "Total Frame"),
    "step": ("frameInfo/skipFrame", "Save Step"),
    "width": ("imageDataInfo/resolution/width", "Image Width"),
    "height": ("imageDataInfo/resolution/height", "Image Height"),
    "pixel_bits": ("imageDataInfo/colorInfo/bit", "Color Bit"),
    "bits": ("imageDataInfo/effectiveBit/depth", "EffectiveBit Depth"),
    "side": ("imageDataInfo/effectiveBit/side", "EffectiveBit Side"),
}


def open_photron(path: Path, view: View) -> Video:
    header_path, frames_path = _beside(path, *HEADER_SUFFIXES), _beside(path, ".mraw")
    if header_path is None and view.raw:
        return open_raw(path, view)
    if header_path is None:
        raise BenchError(f"{path} needs its .cihx or .cih beside it, or --raw WxH:BITS and --fps.")
    if frames_path is None:
        raise BenchError(
            f"{path} has no {path.stem}.mraw beside it. Save the recording from PFV as MRAW, "
            "or give the folder of its TIFF frames with --fps."
        )
    header = _read_header(header_path)
    count, height, width, bits, pixel_bits = (
        int(header[name]) for name in ("count", "height", "width", "bits", "pixel_bits")
    )
    channels = 3 if pixel_bits >= 24 else 1
    stored_bits = pixel_bits // channels
    if stored_bits not in (8, 10, 12, 16):
        raise damaged(header_path, f"it claims {pixel_bits} bits for each pixel")
    bits = min(bits, stored_bits)
    shift = stored_bits - bits if header["side"].lower() == "higher" else 0
    fps = float(header["fps"]) / max(int(header["step"] or 1), 1)  # One frame in `step` is saved.

    def decode(data: np.ndarray) -> np.ndarray:
        samples = unpack(data, stored_bits).reshape(-1, height, width, channels)
        samples = samples >> shift if shift else samples
        return luma(samples) if channels == 3 else samples[..., 0]

    read = back_to_back(frames_path, 0, count, width * height * pixel_bits // 8, decode)
    return Video(count, height, width, bits, fps, read)


def _beside(path: Path, *suffixes: str) -> Path | None:
    names = (path.with_suffix(case) for suffix in suffixes for case in (suffix, suffix.upper()))
    return next((name for name in names if name.is_file()), None)


def _read_header(path: Path) -> dict[str, str]:
    limits.TEXT_FILE.check(path.stat().st_size, path)
    # The fields that we need are ASCII; comments and the binary preamble may be anything.
    text = path.read_text(encoding="ascii", errors="ignore")
    if path.suffix.lower() == ".cihx":
        start, end = text.find("<cih>"), text.rfind("</cih>")
        root = ElementTree.fromstring(text[start:end] + "</cih>")
        return {name: root.findtext(place, "") for name, (place, _) in FIELDS.items()}
    pairs = (line.partition(" : ") for line in text.splitlines())
    values = {key.strip(): value.strip() for key, _, value in pairs}
    return {name: values.get(key, "") for name, (_, key) in FIELDS.items()}


def _files(path: Path) -> list[Path]:
    return [file for suffix in sorted(SUFFIXES) if (file := _beside(path, suffix))]


PHOTRON = VideoReader("photron", SUFFIXES, open_photron, _files)
