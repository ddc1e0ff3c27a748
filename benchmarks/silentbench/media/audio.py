"""Sound files to 16 kHz mono, and back."""

import io
import struct
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import soundfile
import soxr
lazy import av
lazy from scipy.io import wavfile

from silentbench import limits
from silentbench.errors import BenchError, damaged, decoding, existing
from silentbench.storage import atomic

SAMPLE_RATE = 16_000
SOUNDFILE_SUFFIXES = {".wav", ".flac", ".ogg", ".opus", ".mp3", ".aif", ".aiff", ".sph"}
AUDIO_SUFFIXES = SOUNDFILE_SUFFIXES | {".m4a", ".aac", ".wma"}
# A track's times are rounded, and some codecs' wander, so a gap must be this long and this lasting.
SHORTEST_GAP, STEADY_FRAMES = 0.008, 16  # seconds; frames of the codec
CLOCK_RESET = 1.0  # seconds: a longer step back is where two files were joined
LARGE_OFFSET = 0.1  # of the sound's deviation

Seconds = float


def read_audio(path: Path, start: Seconds | None = None, end: Seconds | None = None) -> np.ndarray:
    """The sound from `start` to `end`, as 16 kHz mono float32."""
    is_plain = existing(path).suffix.lower() in SOUNDFILE_SUFFIXES
    with decoding(path):
        samples, rate = (_read_plain if is_plain else _read_track)(path, start or 0.0, end)
    if not len(samples):
        raise BenchError(f"{path} holds no sound{' in the time range' if start else ''}.")
    if not np.isfinite(samples).all():
        raise damaged(path, "some samples are not numbers")
    mono = samples.mean(axis=1) if samples.shape[1] > 1 else samples[:, 0]
    if rate != SAMPLE_RATE and abs(offset := mono.mean()) > LARGE_OFFSET * mono.std():
        return resample(mono - offset, rate) + offset  # Its ends would ring.
    return resample(mono, rate)


def audio_seconds(path: Path, start: Seconds | None = None, end: Seconds | None = None) -> Seconds:
    """The length of what `read_audio` gives: from the header, where that tells it."""
    if existing(path).suffix.lower() not in SOUNDFILE_SUFFIXES:
        return len(read_audio(path, start, end)) / SAMPLE_RATE
    with decoding(path):
        whole = soundfile.info(path).duration
    return max(min(whole, end or whole) - (start or 0), 0)


def write_audio(
    path: Path, samples: np.ndarray, rate: int = SAMPLE_RATE, exact: bool = False
) -> None:
    """16 bits, turned down if they would clip; or with `exact` the floats as they are."""
    encoded = io.BytesIO()  # libsndfile would not say why a disk refuses it.
    if exact:  # libsndfile would stamp the time into it, and so change its hash.
        wavfile.write(encoded, rate, samples.astype(np.float32))
    else:
        soundfile.write(
            encoded, samples / abs(samples).max(initial=1), rate, "PCM_16", format="WAV"
        )
    with atomic(path) as scratch:
        scratch.write_bytes(encoded.getvalue())


def resample(samples: np.ndarray, rate: float, target: float = SAMPLE_RATE) -> np.ndarray:
    """Band-limited resampling of (samples) or (signals, samples)."""
    return samples if rate == target else soxr.resample(samples.T, rate, target).T


def _read_plain(path: Path, start: Seconds, end: Seconds | None) -> tuple[np.ndarray, int]:
    _check_wav_is_whole(path)
    with soundfile.SoundFile(path) as file:
        first = min(round(start * file.samplerate), file.frames)
        count = -1 if end is None else max(round(end * file.samplerate) - first, 0)
        length = min(file.frames - first, count if count >= 0 else file.frames)
        limits.SOUND.check(length / file.samplerate, path)
        file.seek(first)
        samples = file.read(count, dtype="float32", always_2d=True)
        # libsndfile closes up a gap, which shows only in the length of the whole.
        if file.format == "OGG" and length and (len(samples) < length or length < file.frames):
            return _read_track(path, start, end)
        return samples, file.samplerate


def _check_wav_is_whole(path: Path) -> None:
    """libsndfile reads a truncated WAV without complaint, which would pass for a shorter one."""
    with path.open("rb") as file:
        if file.read(12)[:4] != b"RIFF":
            return
        while len(header := file.read(8)) == 8:
            name, size = struct.unpack("<4sI", header)
            if name == b"data":
                present = path.stat().st_size - file.tell()
                # A writer that cannot seek leaves a huge size in place of the real one.
                if present < size < 0x7FFF_0000:
                    raise damaged(path, f"{present:,} of its {size:,} bytes of sound are there")
                return
            file.seek(size + size % 2, io.SEEK_CUR)


def _read_track(path: Path, start: Seconds, end: Seconds | None) -> tuple[np.ndarray, int]:
    with av.open(path.absolute()) as container:
        if not container.streams.audio:
            raise BenchError(f"{path} has no sound track.")
        stream, to_float, frames = container.streams.audio[0], av.AudioResampler("fltp"), []
        # Time 0 is a video's first frame, and its sound may begin before or after that.
        clock = (container.streams.video or [stream])[0]
        origin = float((clock.start_time or 0) * (clock.time_base or 0))
        stated = (container.duration or 0) / av.time_base
        limits.SOUND.check((stated if end is None else min(end, stated)) - start, path)
        if start > 1:  # A second early, for the decoder to settle.
            container.seek(round((origin + start - 1) * av.time_base))
        for frame in _decoded(container.demux(stream), has_sought=start > 1):
            frames += to_float.resample(frame)
            limits.SOUND.check((frame.time or 0) - origin - start - 1, path)
            if end is not None and (frame.time or 0) - origin > end:
                break
    samples = _joined(frames)
    rate, skipped = frames[0].sample_rate, (frames[0].time or 0) - origin
    first, last = (round((time - skipped) * rate) for time in (start, end or 0))
    kept = samples[max(first, 0) : None if end is None else max(last, 0)]
    return np.pad(kept, [(max(-first, 0) if len(kept) else 0, 0), (0, 0)]), rate


def _decoded(packets: Iterator[av.Packet], has_sought: bool) -> Iterator[Any]:
    if has_sought:
        next(packets)  # A seek in MPEG may land inside it, and spoil the next few as well.
        for packet in packets:
            with suppress(av.InvalidDataError):
                yield from packet.decode()
                break
    for packet in packets:
        yield from packet.decode()


def _joined(frames: list[av.AudioFrame]) -> np.ndarray:
    """(samples, channels), each at its time: a gap is silent, and an overlap is heard once."""
    parts, rate = [frame.to_ndarray().T for frame in frames], frames[0].sample_rate
    times = np.array([frame.time for frame in frames], float)
    late = (times - times[0]) * rate - np.cumsum([0, *map(len, parts[:-1])])
    # A packet may time only the first of its frames.
    late = late[np.maximum.accumulate(np.isfinite(late) * np.arange(len(late)))]
    if not np.ptp(late) > SHORTEST_GAP * rate:
        return np.concatenate(parts)
    placed, made_up = [], 0
    for number, part in enumerate(parts):
        ahead = late[number : number + STEADY_FRAMES] - made_up
        if ahead.min() > SHORTEST_GAP * rate:
            placed.append(np.zeros((round(ahead.min()), part.shape[1]), part.dtype))
            made_up += len(placed[-1])
        elif ahead[0] < -CLOCK_RESET * rate:
            made_up += round(ahead[0])
        elif ahead.max() < -SHORTEST_GAP * rate:
            cut = min(round(-ahead.max()), len(part))
            part, made_up = part[cut:], made_up - cut
        placed.append(part)
    return np.concatenate(placed)
