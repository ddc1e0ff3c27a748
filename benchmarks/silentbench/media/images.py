"""Frames as images: one multi-page TIFF, or a folder of TIFF, DNG or PNG files."""

import json
import math
import re
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
lazy import imagecodecs
lazy import tifffile

from silentbench import limits
from silentbench.errors import BenchError, damaged, decoding
from silentbench.media.orientation import AS_STORED, TIFF_ORIENTATIONS, Orientation, oriented
from silentbench.media.raw import back_to_back
from silentbench.media.video import Video, VideoReader, View, luma, spans

IMAGE_SUFFIXES = {".tif", ".tiff", ".dng", ".png"}
MOST_CHANNELS = 4


def open_tiff(path: Path, view: View) -> Video:
    with tifffile.TiffFile(path) as file:
        count, page = len(file.pages), file.pages.first
        _check_is_one_sequence(file, path)
        first, orientation = _grey_page(page), _orientation(page)
        if count == 1 and (stacked := (file.imagej_metadata or {}).get("images", 1)) > 1:
            return oriented(_open_imagej_stack(path, page, stacked, file.byteorder), orientation)
        last = file.pages[-1].aspage()
        file.filehandle.seek(file.pages.next_page_offset or 0)
        # tifffile only logs a chain of pages that breaks off, and reads what is left of it.
        is_chain_whole = file.filehandle.read(file.tiff.offsetsize) == bytes(file.tiff.offsetsize)
        data_end = max(map(sum, zip(last.dataoffsets, last.databytecounts, strict=True)))
        if not is_chain_whole or data_end > path.stat().st_size:
            raise damaged(path, f"its pages break off after number {count:,}")

    def read(start: int, stop: int, size: int) -> Iterator[np.ndarray]:
        with tifffile.TiffFile(path) as file:
            for begin, end in spans(start, stop, size):
                yield np.stack([_grey_page(file.pages[index]) for index in range(begin, end)])

    video = Video(count, first.shape[0], first.shape[1], page.bitspersample, 0, read)
    return oriented(video, orientation)


def _check_is_one_sequence(file: Any, path: Path) -> None:
    """Pages may also be channels, slices or positions, of which only the user knows the one."""
    axes = {name: size for name, size in _page_axes(file).items() if size > 1}
    # Writers that are not told what a stack is call its frames channels, or slices.
    if len(axes) > 1 or 1 < axes.get("channels", 0) <= MOST_CHANNELS:
        held = " × ".join(f"{size:,} {name}" for name, size in axes.items())
        raise BenchError(
            f"{path} holds {held}, not one sequence of frames. Save the one that shows the object "
            "by itself, as with ImageJ's Image > Duplicate."
        )


def _page_axes(file: Any) -> dict[str, int]:
    """What the pages run through, by the file's own description."""
    page = file.pages.first
    if file.is_ome:
        images = ElementTree.fromstring(file.ome_metadata).findall("{*}Image/{*}Pixels")
        channels, slices, frames = (int(images[0].get(f"Size{axis}", 1)) for axis in "CZT")
        channels //= page.samplesperpixel
        return {"series": len(images), "frames": frames, "slices": slices, "channels": channels}
    if about := file.imagej_metadata:
        return {name: int(about.get(name, 1)) for name in ("frames", "slices", "channels")}
    if (described := page.shaped_description or "").startswith("{"):  # tifffile's own
        sizes = [size for size in json.loads(described)["shape"] if size > 1]
        outer = sizes[: len(sizes) - sum(size > 1 for size in page.shape)]
        return {"stacks": math.prod(outer[:-1]), "pages": math.prod(outer[-1:])}
    return {}


def _open_imagej_stack(path: Path, page: Any, count: int, byteorder: str) -> Video:
    """Above 4 GB, ImageJ writes one page's header and then all frames back to back."""

    def decode(data: np.ndarray) -> np.ndarray:
        frames = data.view(page.dtype.newbyteorder(byteorder)).reshape(-1, *page.shape)
        return np.stack([_grey(frame) for frame in frames.astype(page.dtype)])

    read = back_to_back(path, page.dataoffsets[0], count, page.nbytes, decode)
    return Video(count, page.imagelength, page.imagewidth, page.bitspersample, 0, read)


def open_frame_folder(folder: Path) -> Video:
    files = _frame_files(folder)
    first, bits = _read_image(files[0])

    def read_like_first(file: Path) -> np.ndarray:
        frame, frame_bits = _read_image(file)
        if (frame.shape, frame_bits) != (first.shape, bits):
            raise BenchError(f"{file} differs from {files[0].name} in size or depth. Replace it.")
        return frame

    def read(start: int, stop: int, size: int) -> Iterator[np.ndarray]:
        for begin, end in spans(start, stop, size):
            yield np.stack([read_like_first(file) for file in files[begin:end]])

    return Video(len(files), first.shape[0], first.shape[1], bits, 0, read)


def _frame_files(folder: Path) -> list[Path]:
    """A folder's images in the order of their numbers, which must run without a gap."""
    files = sorted(f for f in folder.glob("[!.]*") if f.suffix.lower() in IMAGE_SUFFIXES)
    if not files:
        raise BenchError(
            f"{folder} holds no TIFF, DNG or PNG frames. Give a video or such a folder."
        )
    # Frames before a camera's trigger count down from zero. A dash in every name is no sign.
    is_signed = len({file.name.count("-") for file in files}) > 1
    parts = [re.split(r"(-?\d+)" if is_signed else r"(\d+)", file.name.lower()) for file in files]
    varying = [i for i, values in enumerate(zip(*parts, strict=False)) if len(set(values)) > 1]
    if len(set(map(len, parts))) > 1 or len(varying) > 1 or any(i % 2 == 0 for i in varying):
        raise BenchError(
            f"{folder} holds names that differ in more than a frame number, from {files[0].name} "
            f"to {files[-1].name}. Keep only the numbered frames of one recording in it."
        )
    numbers = np.array([int(name[varying[0]]) if varying else 0 for name in parts])
    order = numbers.argsort()
    steps = np.diff(numbers[order])
    if len(set(steps)) > 1:
        raise damaged(folder, f"frames are missing after {files[order[steps.argmax()]].name}")
    return [files[index] for index in order]


def _read_image(path: Path) -> tuple[np.ndarray, int]:
    with decoding(path):
        if path.suffix.lower() == ".png":
            data = path.read_bytes()
            if data[12:16] == b"IHDR":
                limits.STORED_FRAME.check(math.prod(struct.unpack(">II", data[16:24])), path)
            image = imagecodecs.png_decode(data)
            return _grey(image), 8 * image.itemsize
        with tifffile.TiffFile(path) as file:
            page = _raw_page(file) if file.is_dng else file.pages.first
            if len(file.pages) > 1 and not file.is_dng:
                raise BenchError(f"{path} holds many frames. Give that file, not its folder.")
            image, bits = _grey_page(page), page.bitspersample
            if table := page.tags.get("LinearizationTable"):
                light = np.asarray(table.value, np.uint16)
                image, bits = (
                    light.take(image.astype(int), mode="clip"),
                    int(light.max()).bit_length(),
                )
            return _orientation(file.pages.first).upright(image[None])[0], bits


def _raw_page(file: Any) -> Any:
    """A DNG's first page may be a preview, with the sensor's picture below it."""
    pages = [file.pages.first, *(file.pages.first.pages or ())]
    return next((page for page in pages if not page.subfiletype), pages[0])


def _orientation(page: Any) -> Orientation:
    return TIFF_ORIENTATIONS.get(page.tags.valueof("Orientation"), AS_STORED)


def _grey_page(page: Any) -> np.ndarray:
    limits.STORED_FRAME.check(page.imagelength * page.imagewidth, page.parent.filename)
    image = page.asarray()
    if page.photometric.name == "PALETTE":
        return (luma(page.colormap.T) / 257)[image]
    return _grey(np.moveaxis(image, 0, -1) if page.axes[0] == "S" else image)


def _grey(image: np.ndarray) -> np.ndarray:
    if image.ndim == 2:
        return image
    return luma(image) if image.shape[-1] >= 3 else image[..., 0]


TIFF = VideoReader("tiff", {".tif", ".tiff"}, open_tiff)
