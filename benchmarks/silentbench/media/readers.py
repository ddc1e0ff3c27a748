"""Open a video file with the reader for its suffix."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from silentbench import limits
from silentbench.errors import BenchError, checked_types, decoding, existing
from silentbench.media.container import (
    FFMPEG,
    HIGHEST_PLAYBACK_FPS,
    open_container,
    playback_rate,
)
from silentbench.media.images import open_frame_folder
from silentbench.media.raw import open_raw
from silentbench.media.video import READERS, Video, VideoReader, View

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


@checked_types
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


def video_suffixes() -> set[str]:
    return {*_readers(), *OTHER_VENDORS}


def video_files(path: Path) -> list[Path]:
    """Every file or folder on which the video at `path` depends."""
    reader = _readers().get(path.suffix.lower())
    return reader.files(path) if reader else [path]


def has_ordinary_rate(path: Path) -> bool:
    """Whether it is a file that a player would show, at a rate that is too low for sound."""
    return 0 < _playback_rate(path) <= HIGHEST_PLAYBACK_FPS


def records_capture_rate(path: Path) -> bool:
    with decoding(path):
        return _open(path, View()).fps > 0


def _playback_rate(path: Path) -> float:
    if not (_readers().get(path.suffix.lower()) is FFMPEG and path.is_file()):
        return 0
    with decoding(path):
        return playback_rate(path)


def _readers() -> dict[str, VideoReader]:
    """By suffix. Another package's reader takes the place of ours."""
    return _by_suffix(*READERS.names())


@cache
def _by_suffix(*names: str) -> dict[str, VideoReader]:
    return {suffix.lower(): reader for reader in READERS.all() for suffix in reader.suffixes}


def _open(path: Path, view: View) -> Video:
    suffix = path.suffix.lower()
    if path.is_dir():
        return open_frame_folder(path)
    if reader := _readers().get(suffix):
        return reader.open(path, view)
    if suffix in OTHER_VENDORS:
        raise BenchError(
            f"{path} looks like {OTHER_VENDORS[suffix]} recording, which silentbench does not "
            "read. Export it from the camera's software as TIFF frames at full bit depth, or as "
            "uncompressed AVI, and give the capture rate with --fps."
        )
    return (open_raw if view.raw else open_container)(path, view)


def _rate_unknown(path: Path) -> BenchError:
    reason = "does not record its capture rate"
    if has_ordinary_rate(path):
        rate = _playback_rate(path)
        reason = f"says {rate:.4g} fps, which is likely its playback rate: too low for sound"
    return BenchError(
        f"{path} {reason}. Give the rate at which it was captured with --fps, or in the "
        "manifest's fps column. If only one frame in N was saved, divide it by N."
    )
