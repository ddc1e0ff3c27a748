"""Video files that FFmpeg reads, and the lossless ones that we write."""

from array import array
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import dropwhile, islice
from pathlib import Path
from typing import Any

import numpy as np
lazy import av
lazy from av.container import InputContainer
lazy from av.video.stream import VideoStream

from silentbench import limits
from silentbench.errors import BenchError, damaged
from silentbench.media.orientation import display_orientation, oriented
from silentbench.media.timing import Timing, find_timing, timed
from silentbench.media.video import Video, VideoReader, View, luma, spans
from silentbench.storage import atomic, file_state

CONTAINER_SUFFIXES = {
    *(".avi", ".mkv", ".mov", ".mp4", ".m4v", ".mpg", ".mpeg", ".mts", ".mxf"),
    *(".nut", ".webm", ".wmv", ".y4m"),
}
CAPTURE_TAGS = ("capture_fps", "com.android.capture.fps")
# Up to here a container's rate may be for playback, or be all that its clock can count.
HIGHEST_PLAYBACK_FPS = 1_000
# FFmpeg reports every faster Matroska file at this rate.
HIGHEST_MATROSKA_FPS = 30_000
PLAYBACK_FPS = 30
FFV1_BITS = (8, 9, 10, 12, 14, 16)
ENTRY_SPACING = 12  # frames, at least, between the places that the index keeps


def open_container(path: Path, view: View) -> Video:
    with av.open(path.absolute()) as container:
        stream = _video_stream(container, path)
        check_frame_size(stream, path)
        index = _index(path, file_state(path))
        count, entries, times = index.count, index.entries, index.times
        fps = _capture_rate(container, index.timing)
        first = next(container.decode(stream))
    bits = max(component.bits for component in first.format.components)
    if bits < 8:
        raise BenchError(
            f"{path} decodes to {bits} bits, as when FFmpeg takes 16-bit grey for colour. Export "
            "it as TIFF or raw frames."
        )

    def read(start: int, stop: int, size: int) -> Iterator[np.ndarray]:
        nearest = np.searchsorted(entries, start, "right") - 1
        entry = int(entries[nearest])
        with av.open(path.absolute()) as container:
            stream = container.streams.video[0]
            stream.codec_context.thread_type = "AUTO"
            packets: Iterator[av.Packet]
            if entry and times:
                container.seek(times[nearest], stream=stream)
                packets = dropwhile(lambda p: p.pts != times[nearest], container.demux(stream))
            else:
                packets = islice(container.demux(stream), entry, None)
            frames = islice((f for packet in packets for f in packet.decode()), start - entry, None)
            for begin, end in spans(start, stop, size):
                block = [_grey(frame) for frame in islice(frames, end - begin)]
                if len(block) < end - begin:
                    raise damaged(path, f"{begin + len(block):,} of its {count:,} frames decode")
                yield np.stack(block)

    video = Video(count, first.height, first.width, bits, fps, read)
    return oriented(timed(video, index.timing, path), display_orientation(first, path))


def _video_stream(container: av.container.InputContainer, path: Path) -> av.VideoStream:
    if not container.streams.video:
        raise BenchError(f"{path} holds no video. To use its sound, export that as WAV or FLAC.")
    return container.streams.video[0]


def playback_rate(path: Path) -> float:
    timing = _index(path, file_state(path)).timing
    return timing.fps if timing else 0


def write_lossless(path: Path, video: Video) -> None:
    """Write FFV1 in Matroska, with the capture rate in a tag."""
    bits, convert = _storage(video)
    pixel_format = "gray" if bits == 8 else f"gray{bits}le"
    with atomic(path) as scratch, av.open(scratch, "w", format="matroska") as container:
        container.metadata["CAPTURE_FPS"] = repr(video.fps)
        stream = container.add_stream("ffv1", rate=PLAYBACK_FPS)
        codec = stream.codec_context
        codec.height, codec.width, codec.pix_fmt = video.height, video.width, pixel_format
        for frame in video.frames():
            container.mux(stream.encode(av.VideoFrame.from_ndarray(convert(frame), pixel_format)))
        container.mux(stream.encode())


def _storage(video: Video) -> tuple[int, Callable[[np.ndarray], np.ndarray]]:
    """The depth in which to store a video, and how its frames get there."""
    kind = video.first_frame().dtype
    if kind.kind == "u" and video.bits in FFV1_BITS:
        return video.bits, lambda frame: np.ascontiguousarray(
            frame, "u1" if video.bits == 8 else "u2"
        )
    # Luma, linearised codes and floats are not whole numbers, so they are spread over 16 bits.
    ranges = np.array([(block.min(), block.max()) for block in video.blocks()], float)
    low, high = min(ranges.min(), 0), ranges.max()
    scale = 65_535 / ((high - low) or 1)
    return 16, lambda frame: ((frame - low) * scale).round().astype("u2", order="C")


def _capture_rate(container: InputContainer, timing: Timing | None) -> float:
    for name, value in container.metadata.items():
        if name.lower() in CAPTURE_TAGS:
            return float(value)
    return timing.fps if timing and timing.fps > HIGHEST_PLAYBACK_FPS else 0


@dataclass(frozen=True)
class _Index:
    count: int
    entries: np.ndarray  # the frames at which decoding can begin
    times: list[int]  # their timestamps, if those tell all frames apart
    timing: Timing | None


@lru_cache(maxsize=64)  # A manifest may cut many sentences from one long file.
def _index(path: Path, version: str) -> _Index:
    """Without decoding."""
    count = stored = last_time = 0
    entries, times, stamps = [0], [0], array("d")
    is_in_order = is_timed = True
    with av.open(path.absolute()) as container:
        stream = _video_stream(container, path)
        for packet in container.demux(stream):
            if not packet.size:
                is_in_order &= packet.pts is None
                continue
            if packet.is_corrupt:
                raise damaged(path, f"frame {count:,} is incomplete")
            time = packet.pts or 0
            is_in_order &= time >= last_time and not packet.is_discard
            is_timed &= time > last_time or not stored
            if packet.is_keyframe and count >= entries[-1] + ENTRY_SPACING:
                entries.append(count)
                times.append(time)
            last_time = max(last_time, time)
            stored += 1
            if not packet.is_discard:
                count += 1
                stamps.append(np.nan if packet.pts is None else packet.pts)
        if not count:
            raise damaged(path, "it holds no frame")
        if is_cut_short(stream, stored, last_time):
            raise damaged(path, f"it ends after {count:,} frames, before its header says")
        timing = stream_timing(stream, np.sort(stamps), path)
    return _Index(
        count, np.array(entries if is_in_order else [0]), times if is_timed else [], timing
    )


def stream_timing(stream: VideoStream, ticks: np.ndarray, path: Path) -> Timing | None:
    """`ticks` are its frames' timestamps, in order."""
    # MP4's average is of the frames that are left, so a gap lowers it.
    stated = [float(stream.average_rate or 0), float(stream.guessed_rate or 0)]
    if "matroska" in stream.container.format.name:  # The guess may be its clock's rate.
        stated = [rate for rate in stated[:1] if rate < HIGHEST_MATROSKA_FPS]
    return find_timing(ticks, float(stream.time_base or 0), stated, path)


def check_frame_size(stream: VideoStream, path: Path) -> None:
    limits.STORED_FRAME.check(stream.codec_context.width * stream.codec_context.height, path)


def is_cut_short(stream: VideoStream, stored: int, last_time: int) -> bool:
    seconds = float(last_time * (stream.time_base or 0))
    if stream.frames:
        promised = float(stream.duration or 0) * float(stream.time_base or 0)
        if "avi" in stream.container.format.name:
            return last_time + 1 < stream.frames and stored < stream.frames
    elif "DURATION" in stream.metadata:  # Matroska promises a time, not a count.
        hours, minutes, rest = map(float, stream.metadata["DURATION"].split(":"))
        promised = 3600 * hours + 60 * minutes + rest
    else:
        return False
    slack = max(2.5 * seconds / max(stored - 1, 1), 0.002)
    return stored != stream.frames and seconds + slack < promised


def _grey(frame: av.VideoFrame) -> np.ndarray:
    layout = frame.format
    first = layout.components[0]
    if layout.name.startswith(("gray", "yuv")) and layout.name[-2:] != "be" and first.bits <= 16:
        # The luma plane as stored: converting it would stretch its range and round again.
        return _first_plane(frame, "u1" if first.bits <= 8 else "<u2")
    if layout.name == "pal8":  # AVI's way to store grey
        palette = np.frombuffer(bytes(frame.planes[1]), "<u4")
        if np.array_equal(palette & 0xFFFFFF, 0x010101 * np.arange(256)):
            return _first_plane(frame, "u1")
    if layout.name == "bgr24":
        return luma(frame.to_ndarray()[..., ::-1])
    bits = max(component.bits for component in layout.components)
    if bits <= 8:
        return luma(frame.to_ndarray(format="rgb24"))
    return luma(frame.to_ndarray(format="rgb48le")) / (1 << max(16 - bits, 0))


def _first_plane(frame: av.VideoFrame, kind: str) -> np.ndarray:
    """AVI's rows may run upwards."""
    plane: Any = frame.planes[0]
    rows = np.frombuffer(plane, np.uint8).reshape(plane.height, abs(plane.line_size))
    return rows.view(kind)[:: np.sign(plane.line_size), : plane.width]


FFMPEG = VideoReader("ffmpeg", CONTAINER_SUFFIXES, open_container)
