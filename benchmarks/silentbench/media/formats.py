"""Open a video file of any format that we read."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from silentbench import limits
from silentbench.errors import BenchError, decoding, existing
from silentbench.media import images, phantom, photron, raw
from silentbench.media.video import Video
from silentbench.media.view import View
lazy from silentbench.media.container import HIGHEST_PLAYBACK_FPS, open_container, playback_rate

PHOTRON_SUFFIXES = {".mraw", *photron.HEADER_SUFFIXES}
RAW_SUFFIXES = {".raw", ".bin", ".raww"}
CONTAINER_SUFFIXES = {
    *(".avi", ".mkv", ".mov", ".mp4", ".m4v", ".mpg", ".mpeg", ".mts", ".mxf"),
    *(".nut", ".webm", ".wmv", ".y4m"),
}
OTHER_VENDORS = {
    ".hsv": "an iX Cameras or Olympus i-SPEED",
    ".ixv": "an iX Cameras",
    ".seq": "a NorPix StreamPix",
    ".mcf": "a nac MEMRECAM",
    ".mcff": "a nac MEMRECAM",
    ".pcoraw": "a PCO",
    ".b16": "a PCO",
    ".dcimg": "a Hamamatsu",
    ".im7": "a LaVision",
    ".ims": "a LaVision",
    ".braw": "a Blackmagic",
    ".r3d": "a RED",
}
VIDEO_SUFFIXES = {
    *(".cine", ".npy", ".tif", ".tiff"),
    *PHOTRON_SUFFIXES,
    *RAW_SUFFIXES,
    *CONTAINER_SUFFIXES,
    *OTHER_VENDORS,
}


def open_video(path: str | Path, view: View | None = None) -> Video:
    """The view's part of a file or a folder of frames, at the rate at which it was captured."""
    path, view = existing(path), view or View()
    if path.is_file() and not path.stat().st_size:
        raise BenchError(f"{path} is empty. Copy or export it again.")
    with decoding(path):
        video = _open(path, view)
    if not (video.count and video.height and video.width):
        raise BenchError(f"{path} holds no frames. Export it again.")
    limits.STORED_FRAME.check(video.height * video.width, path)
    if not (fps := view.fps or video.fps) > 0:
        raise _rate_unknown(path)

    def read(start: int, stop: int, size: int) -> Iterator[np.ndarray]:
        with decoding(path):
            yield from video.read(start, stop, size)

    return replace(video, fps=float(fps), read=read, name=str(path)).cut(view)


def video_files(path: Path) -> list[Path]:
    """Every file or folder on which the video at `path` depends."""
    if path.suffix.lower() not in PHOTRON_SUFFIXES:
        return [path]
    return [file for suffix in sorted(PHOTRON_SUFFIXES) if (file := photron.beside(path, suffix))]


def _open(path: Path, view: View) -> Video:
    suffix = path.suffix.lower()
    if path.is_dir():
        return images.open_frame_folder(path)
    if suffix in OTHER_VENDORS:
        raise BenchError(
            f"{path} looks like {OTHER_VENDORS[suffix]} recording, which silentbench does not "
            "read. Export it from the camera's software as TIFF frames at full bit depth, or as "
            "uncompressed AVI, and give the capture rate with --fps."
        )
    if suffix == ".cine":
        return phantom.open_cine(path)
    if suffix == ".npy":
        return raw.open_npy(path)
    if suffix in (".tif", ".tiff"):
        return images.open_tiff(path)
    if suffix in PHOTRON_SUFFIXES and (
        not view.raw or photron.beside(path, *photron.HEADER_SUFFIXES)
    ):
        return photron.open_photron(path)
    if view.raw and suffix not in CONTAINER_SUFFIXES:
        return raw.open_raw(path, *view.raw)
    if suffix in RAW_SUFFIXES:
        raise BenchError(f"{path} has no header. Describe it with --raw WxH:BITS and --fps.")

    return open_container(path)


def _rate_unknown(path: Path) -> BenchError:
    reason = "does not record its capture rate"
    rate = playback_rate(path) if path.suffix.lower() in CONTAINER_SUFFIXES else 0
    if rate and rate <= HIGHEST_PLAYBACK_FPS:
        reason = f"says {rate:.4g} fps, which is likely its playback rate: too low for sound"
    return BenchError(
        f"{path} {reason}. Give the rate at which it was captured with --fps, or in the "
        "manifest's fps column."
    )
