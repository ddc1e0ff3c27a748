"""When somebody speaks, told from how far some measure of power rises over its own floor."""

from collections.abc import Iterable, Iterator
from itertools import pairwise

import numpy as np
from scipy.ndimage import find_objects, label, uniform_filter1d

from silentbench.media.audio import Seconds

STEP = 0.02  # seconds in each frame of power
BAND_EDGES_HZ = (80, 250, 500, 1000, 2000, 4000)
FLOOR_SHARE = 0.1  # of the frames, taken to hold no speech
DEEPEST_FLOOR = 1e-4  # of a channel's mean, since digital silence has none
# Speech passes the second level somewhere, and lasts as long as it stays above the first.
LEAST_DECIBELS, SHARES_OF_PEAK = np.array([3.0, 7.0]), np.array([0.25, 0.45])
SHORTEST, PAUSE, MARGIN, CONTEXT, LONGEST = 0.1, 0.45, 0.15, 1.5, 10.0  # seconds

Span = tuple[Seconds, Seconds]


def band_powers(parts: Iterable[np.ndarray], rate: float) -> tuple[np.ndarray, Seconds]:
    """Successive (signals, samples) to (signals × bands, frames), and a frame's length."""
    size = max(round(STEP * rate), 8)
    bands = np.digitize(np.fft.rfftfreq(size, 1 / rate), BAND_EDGES_HZ)
    members = bands[:, None] == np.arange(1, len(BAND_EDGES_HZ))
    powers, rest = [], None
    for part in parts:
        part = part if rest is None else np.concatenate([rest, part], axis=1)
        count = part.shape[1] // size
        frames, rest = (
            part[:, : count * size].reshape(len(part), count, size),
            part[:, count * size :],
        )
        frames = frames - frames.mean(axis=2, keepdims=True)  # drift
        power = abs(np.fft.rfft(frames * np.hanning(size))) ** 2 @ members
        powers.append(np.concatenate(power.transpose(0, 2, 1)))
    return np.concatenate(powers, axis=1), size / rate


def find_speech(powers: np.ndarray, step: Seconds) -> list[Span]:
    """Stretches of (channels, frames) that hold speech, none longer than a subtitle should be."""
    if not len(powers := powers[powers.any(axis=1)]):
        return []
    level = _decibels(powers, step)
    low, high = np.maximum(LEAST_DECIBELS, SHARES_OF_PEAK * np.quantile(level, 0.995))
    runs: list[list[int]] = []
    for (run,) in find_objects(label(level > low)[0]):
        if runs and (run.start - runs[-1][1]) * step < PAUSE:
            runs[-1][1] = run.stop
        elif level[run].max() > (low + high) / 2:
            runs.append([run.start, run.stop])
    spans: list[Span] = []
    for start, stop in runs:
        if (stop - start) * step >= SHORTEST and level[start:stop].max() > high:
            margin = round(MARGIN / step)
            spans += _cut(level, max(start - margin, 0), min(stop + margin, len(level)), step)
    return spans


def with_pauses(spans: list[Span], length: Seconds) -> list[Span]:
    """Each with some of the quiet around it. A system learns from clips that have it."""
    middles = [(before[1] + after[0]) / 2 for before, after in pairwise(spans)]
    return [
        (max(start - CONTEXT, earliest), min(end + CONTEXT, latest))
        for (start, end), earliest, latest in zip(
            spans, [0, *middles], [*middles, length], strict=False
        )
    ]


def in_parts(powers: np.ndarray, step: Seconds, length: Seconds) -> list[Span]:
    """The whole recording, cut at its quietest moments into parts that a system can take."""
    powers = powers[powers.any(axis=1)]
    level = _decibels(powers, step) if len(powers) else np.zeros(powers.shape[1])
    starts = [start for start, _ in _cut(level, 0, len(level), step)]
    return list(pairwise([*starts, length]))


def _decibels(powers: np.ndarray, step: Seconds) -> np.ndarray:
    """Over the floor, with each channel counting by how much sound it carries."""
    smooth = uniform_filter1d(powers, max(round(0.08 / step), 1), axis=1).clip(min=0)
    mean = smooth.mean(axis=1, keepdims=True)
    floor = np.maximum(
        np.quantile(smooth, FLOOR_SHARE, axis=1, keepdims=True), DEEPEST_FLOOR * mean
    )
    weights = np.log(np.maximum(mean / floor, 1.01))
    level = 10 * np.log10((weights * np.maximum(smooth / floor, 1)).sum(axis=0))
    return level - np.quantile(level, FLOOR_SHARE)


def _cut(level: np.ndarray, start: int, stop: int, step: Seconds) -> Iterator[Span]:
    """At the quietest moments."""
    most = round(LONGEST / step)
    while stop - start > most:
        earliest, latest = start + most // 3, min(start + most, stop - most // 5)
        cut = earliest + int(level[earliest:latest].argmin())
        yield start * step, cut * step
        start = cut
    yield start * step, stop * step
