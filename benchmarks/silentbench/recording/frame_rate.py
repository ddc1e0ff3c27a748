"""The rate at which a take was filmed, told from the sound that was played at it."""

import numpy as np
from scipy.signal import correlate, find_peaks

from silentbench.media.audio import resample
from silentbench.recording.matching import HOP, RATE, Match, at_rate, match, spectra, whitened

OCTAVE_STEPS = 70  # of the rough search, which so is within 1%
OCTAVES = np.arange(-3.5, 3.5, 0.5)  # on either side of the stated rate
CANDIDATES = 2
# Each search is around the best of the one before. The first must not step over the peak.
FINER_STEPS = (np.arange(-20, 21) * 0.0015, np.arange(-4, 5) * 0.0002)
SEARCHED = RATE // 4
LONGEST = 20 * RATE


def heard_rate(
    components: np.ndarray, fps: float, sound: np.ndarray, played: np.ndarray
) -> tuple[float, Match]:
    """The rate at which they agree most. `components` have one sample for each frame, and `played`
    is `sound`, whitened. The rhythm gives the rate roughly, and the waveforms exactly."""
    rhythm = _rhythm(sound)
    tried = []
    for octave in OCTAVES:
        rough = _rhythm(_filmed_at(components[:1], fps * 2 ** (octave + 0.25))[0])
        for step in np.arange(0, 0.5, 1 / OCTAVE_STEPS):
            places = np.arange(0, len(rough), 2 ** (step - 0.25))
            stretched = np.interp(places, np.arange(len(rough)), rough)
            alike = correlate(stretched, rhythm) / (np.linalg.norm(stretched) or 1)
            tried.append((alike.max(), octave + step, HOP * (alike.argmax() - len(rhythm) + 1)))
    peaks = find_peaks([alike for alike, *_ in tried], distance=3)[0]
    best = sorted((tried[place] for place in peaks), reverse=True)[:CANDIDATES] or tried[:1]
    found = (_refined(components, fps * 2**octave, played, lag) for _, octave, lag in best)
    return max(found, key=lambda pair: pair[1].agreement)


def _refined(
    components: np.ndarray, fps: float, played: np.ndarray, lag: int
) -> tuple[float, Match]:
    for steps in FINER_STEPS:
        heard = whitened(_filmed_at(components, fps))
        found = [
            match(resample(heard, RATE * (1 + step), RATE), played, lag - SEARCHED, lag + SEARCHED)
            for step in steps
        ]
        best = max(range(len(steps)), key=lambda place: found[place].strength)
        fps *= 1 + steps[best]
    return float(fps), found[best]


def _filmed_at(components: np.ndarray, fps: float) -> np.ndarray:
    return at_rate(components[:, : round(LONGEST * fps / RATE)], fps)


def _rhythm(sound: np.ndarray) -> np.ndarray:
    """Its loudness in each frame, about its mean."""
    power = (abs(spectra(sound[:LONGEST])) ** 2).sum(1)
    loudness = (power - np.quantile(power, 0.1)).clip(0) ** 0.3
    return loudness - loudness.mean()
