"""Ordinary video, such as of a face: in colour, upright, at the rate at which it plays."""

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np
lazy import av

from silentbench import limits
from silentbench.errors import BenchError, damaged, decoding, existing
from silentbench.media.orientation import Orientation, display_orientation
from silentbench.media.timing import Timing
from silentbench.media.video import Video, View
from silentbench.storage import atomic, file_state
lazy from silentbench.media.container import check_frame_size, is_cut_short, stream_timing

MOUTH_TAG = "MOUTH_ONLY"


def open_footage(path: str | Path, view: View | None = None) -> Video:
    """The view's part of a video file. Frames of a variable rate are repeated or left out, so
    that each keeps its time. `view.fps` overrules the file's rate, but closes no gap."""
    path, view = existing(path), view or View()
    if path.is_dir():
        raise BenchError(f"{path} is a folder. A face must come as a video file, such as MP4.")
    with decoding(path):
        survey = _survey(path, file_state(path))
    if not (fps := view.fps or survey.fps) > 0:
        raise BenchError(f"{path} does not record its frame rate. Give it with --fps.")
    times, size, orientation = survey.times, survey.size, survey.orientation
    shown = _shown(survey, fps, bool(view.fps), path)
    shown = shown[slice(*view.frame_range(len(shown), fps, path))]
    x, y, width, height = view.region(*orientation.size(*size), path)

    def read(layout: str, start: int, stop: int, _: int) -> Iterator[np.ndarray]:
        convert = av.video.reformatter.VideoReformatter()
        with decoding(path):
            for frame in _decode(path, times, shown[start:stop]):
                picture = convert.reformat(frame, *size, layout, threads=1).to_ndarray()
                upright = orientation.upright(picture[None])
                yield np.ascontiguousarray(upright[:, y : y + height, x : x + width])

    grey, colour = partial(read, "gray"), partial(read, "rgb24")
    is_mouth = survey.is_mouth or bool(view.mouth_only)
    return Video(len(shown), height, width, 8, fps, grey, str(path), colour, is_mouth)


def write_face_video(path: Path, video: Video) -> None:
    """Write FFV1 in Matroska: lossless, and without the source's sound, name or tags."""
    with atomic(path) as scratch, av.open(scratch, "w", format="matroska") as container:
        if video.is_mouth:
            container.metadata[MOUTH_TAG] = "1"
        stream = container.add_stream("ffv1", rate=Fraction(video.fps).limit_denominator(1001))
        codec = stream.codec_context
        codec.height, codec.width, codec.pix_fmt = video.height, video.width, "bgr0"
        for frame in video.frames():
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "rgb24")))
        container.mux(stream.encode())


@dataclass(frozen=True)
class _Survey:
    times: np.ndarray  # of each frame, in seconds; NaN where the file gives none
    fps: float
    timing: Timing | None
    size: tuple[int, int]  # width and height as stored, in square pixels
    orientation: Orientation
    is_mouth: bool


@lru_cache(maxsize=64)  # A manifest may cut many sentences from one long file.
def _survey(path: Path, version: str) -> _Survey:
    with av.open(path.absolute()) as container:
        if not container.streams.video:
            raise BenchError(f"{path} holds no video, and lip reading needs a video of a face.")
        stream = container.streams.video[0]
        check_frame_size(stream, path)
        stamps, stored, first = [], 0, None
        for packet in container.demux(stream):
            first = first or next(iter(packet.decode()), None)
            stored += bool(packet.size)
            if packet.size and not packet.is_discard:
                stamps.append(np.nan if packet.pts is None else packet.pts)
        if first is None:
            raise damaged(path, "it holds no frame")
        ticks = np.sort(np.array(stamps, float))
        if np.isfinite(ticks[-1]) and is_cut_short(stream, stored, int(ticks[-1])):
            raise damaged(path, f"it ends after {stored:,} frames, before its header says")
        times = ticks * float(stream.time_base or 0)
        timing = stream_timing(stream, ticks, path)
        fps = float(stream.average_rate or stream.guessed_rate or 0)
        if timing and timing.fps:
            fps = timing.fps
        # A browser's recording may state its clock's rate, or none.
        elif _are_timed(times) and not 0.5 < fps * (gap := float(np.median(np.diff(times)))) < 1.5:
            fps = 1 / gap
        size = (round(first.width * (stream.sample_aspect_ratio or 1)), first.height)
        orientation = display_orientation(first, path)
        return _Survey(times, fps, timing, size, orientation, MOUTH_TAG in container.metadata)


def _are_timed(times: np.ndarray) -> bool:
    """A recorder may give one time to two frames, now and then."""
    is_whole = len(times) > 1 and np.isfinite(times).all()
    return bool(is_whole and np.mean(np.diff(times) > 0) > 0.75)


def _shown(survey: _Survey, fps: float, is_given: bool, path: Path) -> np.ndarray:
    """The frame that shows at each tick of `fps`."""
    times, timing = survey.times, survey.timing
    if timing and timing.shown is not None:
        return timing.shown
    if (timing and (timing.fps or is_given)) or not _are_timed(times):
        return np.arange(len(times))
    ticks = (times - times[0]) * fps
    limits.FRAMES.check(ticks[-1], path)
    return np.searchsorted(ticks, np.arange(round(ticks[-1]) + 1) + 0.5, "right") - 1


def _decode(path: Path, times: np.ndarray, shown: np.ndarray) -> Iterator[Any]:
    """The frames numbered `shown`. The next one stands in for a frame that does not decode."""
    with av.open(path.absolute()) as container:
        stream = container.streams.video[0]
        # AVI stamps frames in the order of decoding, and a seek in MPEG streams lands anywhere.
        is_timed = _are_timed(times) and container.format.name != "avi"
        if is_timed and shown[0] and not container.format.name.startswith("mpeg"):
            container.seek(round(times[shown[0]] / float(stream.time_base or 1)), stream=stream)
        done = 0
        for number, frame in enumerate(container.decode(stream)):
            if is_timed and frame.time is not None:
                number = int(np.searchsorted(times, frame.time + 1e-6, "right")) - 1
            while shown[done] <= number:
                yield frame
                if (done := done + 1) == len(shown):
                    return
    raise damaged(path, f"{done:,} of its {len(shown):,} frames decode")
