"""One pass over a recording of any length, which keeps only its power in each band."""

import math
from collections.abc import Iterator
from itertools import count, pairwise
from pathlib import Path

import numpy as np

from silentbench.media.audio import SAMPLE_RATE, Seconds, read_audio
from silentbench.media.video import Video, spans
from silentbench.media.view import View
from silentbench.progress import progress_bar
from silentbench.subtitles.activity import band_powers
from silentbench.tasks.inputs import Input
from silentbench.vibration.settings import PasSettings
lazy from silentbench.vibration.pas import PixelMeter
lazy from silentbench.vibration.phase import first_frame

SIGNALS = 32
MOUTH_SHAPE = (16, 24)
PART_SECONDS, READ_SECONDS = 10, 300


def heard_powers(path: Path, view: View) -> tuple[np.ndarray, Seconds]:
    whole, size = READ_SECONDS * SAMPLE_RATE, PART_SECONDS * SAMPLE_RATE

    def parts() -> Iterator[np.ndarray]:
        for start in count(view.start or 0, READ_SECONDS):
            # A second more tells whether anything follows.
            end = min(start + READ_SECONDS + 1, view.end or math.inf)
            sound = read_audio(path, start, end)
            is_last = len(sound) < whole + SAMPLE_RATE / 2
            for first, last in spans(0, len(sound) if is_last else whole, size):
                yield sound[None, first:last]
            if is_last:
                return

    return band_powers(parts(), SAMPLE_RATE)


def mouth_powers(item: Input) -> tuple[np.ndarray, Seconds]:
    """How much the mouth's picture changes from each frame to the next."""
    crops = item.mouths(*MOUTH_SHAPE)
    changes = [np.var(after.astype(float) - before) for before, after in pairwise(crops)]
    return np.array([[*changes[:1], *changes]]), 1 / item.fps


def seen_powers(video: Video) -> tuple[np.ndarray, Seconds]:
    meter = PixelMeter(first_frame(video), PasSettings(), SIGNALS)

    def parts() -> Iterator[np.ndarray]:
        with progress_bar("Looking for speech", video.count) as advance:
            for first, last in spans(0, video.count, round(PART_SECONDS * video.fps) or 1):
                part = video.cut(View(start=first / video.fps, end=last / video.fps))
                yield meter.measure(part, advance)

    return band_powers(parts(), video.fps)
