"""Hear a video, and compare that with a sound that was played.

An object rings at its own frequencies, each with its own sign in each part of the picture. So both
sounds keep only their phases, and the squares of the correlations are added over the parts.
"""

import tempfile
from dataclasses import dataclass
from functools import reduce

import numpy as np
import soxr
from numpy.lib.stride_tricks import sliding_window_view
lazy from scipy import fft
lazy from scipy.signal import butter, find_peaks, hilbert, oaconvolve, sosfilt

from silentbench.media.audio import Seconds, resample
from silentbench.media.video import Video, spans
from silentbench.progress import Advance
lazy from silentbench.vibration.flow import flow_blocks

RATE = 2000  # at which sounds are compared
BAND_HZ = (130, 950)  # above the lamps' flicker, and where light objects answer
GRID, COMPONENTS = 4, 4
DRIFT_HZ = 60
WINDOW = np.sqrt(np.hanning(129)[:-1]).astype(np.float32)
HOP = len(WINDOW) // 2
IN_BAND = np.digitize(np.fft.rfftfreq(len(WINDOW), 1 / RATE), BAND_HZ) == 1
AT_ONCE = 1024 * HOP
# A cell counts from this multiple of the quiet cells' magnitude, or this share of the mean one.
NOISE_SHARE, OVER_NOISE, FAINTEST = 0.25, 3, 0.1
# Within a segment, two clocks stay in step. From one to another they may slip by so much.
SEGMENT, SLIP = RATE // 2, RATE // 500
AGREES = 0.16  # docs/recording.md has what right and wrong sentences give.
LONGEST_PERIOD, FIRST_PEAK = RATE // 70, 0.7
SPEECH_DECIBELS = 25  # below the loudest frame
MOST_UNFILMED = 0.1  # seconds of speech


def listen(video: Video, rate: float, advance: Advance | None = None) -> np.ndarray:
    """The few mixtures of its optical flow that move most: (components, samples) at `rate`."""
    high_pass = butter(2, min(DRIFT_HZ, rate / 30), "highpass", fs=rate, output="sos")
    done, covariance = 0, np.zeros(())
    with tempfile.TemporaryFile() as file:  # The mixtures are known only at the end.
        for block in flow_blocks(video, GRID):
            if not done:
                stream = soxr.ResampleStream(video.fps, rate, len(block), quality="MQ")
                state = np.zeros((1, 2, len(block)))
            done += block.shape[1]
            signals = stream.resample_chunk(block.T.copy(), last=done == video.count)
            if len(signals):
                steady, state = sosfilt(high_pass, signals, 0, state)
                covariance = covariance + steady.T @ steady
                file.write(signals.tobytes())
            if advance:
                advance(block.shape[1])
        if not covariance.ndim:
            return np.zeros((1, 1), np.float32)
        mixtures = np.linalg.eigh(covariance)[1][:, ::-1][:, :COMPONENTS].astype(np.float32)
        file.seek(0)
        parts = iter(lambda: file.read(AT_ONCE * mixtures[:, 0].nbytes), b"")
        rows = (np.frombuffer(part, np.float32).reshape(-1, len(mixtures)) for part in parts)
        return np.hstack([(some @ mixtures).T for some in rows])


def at_rate(signals: np.ndarray, rate: float) -> np.ndarray:
    """(signals, samples) at `RATE`, and never empty."""
    resampled = resample(signals, rate, RATE)
    return resampled if resampled.size else signals[:, :1]


def spectra(signals: np.ndarray) -> np.ndarray:
    """(..., samples) to (..., frames, frequencies), empty outside the band. Frame n is centred on
    sample n × `HOP`."""
    padding = [(0, 0)] * (signals.ndim - 1) + [(HOP, HOP + -signals.shape[-1] % HOP)]
    frames = sliding_window_view(np.pad(signals, padding, "edge"), len(WINDOW), -1)[..., ::HOP, :]
    return fft.rfft((frames - frames.mean(-1, keepdims=True)) * WINDOW) * IN_BAND


def whitened(signals: np.ndarray) -> np.ndarray:
    """(components, samples) in which the cells of time and frequency that stand over the noise
    all have the same power."""
    out = np.empty(signals.shape, np.float32)
    for start, stop in spans(0, signals.shape[1], AT_ONCE):
        before = min(start, HOP)
        cells = spectra(signals[:, start - before : stop + HOP])
        size = np.linalg.norm(cells, axis=0)
        noise = np.quantile(size[:, IN_BAND], NOISE_SHARE)
        floor = max(OVER_NOISE * noise, FAINTEST * size.mean()) or 1
        gains = (size / floor) ** 2 / (1 + (size / floor) ** 3) / floor
        frames = fft.irfft(cells * gains) * WINDOW
        joined = (frames[:, :-1, HOP:] + frames[:, 1:, :HOP]).reshape(len(signals), -1)
        out[:, start:stop] = joined[:, before : before + stop - start]
    return out


def likeness(signals: np.ndarray, pattern: np.ndarray) -> np.ndarray:
    """The power of the correlation at each place where `pattern` fits into (components, samples),
    whatever its phase."""
    backwards = hilbert(pattern)[::-1].conj().astype(np.complex64)
    return reduce(np.add, (abs(oaconvolve(each, backwards, "valid")) ** 2 for each in signals))


def peak(values: np.ndarray, place: int) -> float:
    """The top of the parabola through a maximum and its neighbours."""
    if not 0 < place < len(values) - 1:
        return place
    before, top, after = values[place - 1 : place + 2].tolist()
    return place + (after - before) / (2 * (2 * top - before - after) or 1)


@dataclass(frozen=True)
class Match:
    delay: Seconds  # the video's time at which the played sound starts
    agreement: float  # the median over its filmed segments, from 0 to 1
    best: float  # that of the loud segment that agrees most
    strength: float  # for comparing matches of the same two sounds


def match(heard: np.ndarray, played: np.ndarray, earliest: int, latest: int) -> Match:
    """Both are whitened. `played` starts between these two samples of `heard`."""
    count = -(-len(played) // SEGMENT)
    segments = np.pad(played, (0, -len(played) % SEGMENT)).reshape(count, SEGMENT)
    stop, lags = latest + segments.size, latest - earliest + 1
    near = np.zeros((len(heard), stop - earliest), np.float32)
    inside = heard[:, max(earliest, 0) : max(stop, 0)]
    near[:, max(-earliest, 0) :][:, : inside.shape[1]] = inside
    size = fft.next_fast_len(lags + SEGMENT - 1, real=True)
    windows = sliding_window_view(near, lags + SEGMENT - 1, 1)[:, ::SEGMENT].swapaxes(0, 1)
    powers = np.empty((count, lags), np.float32)
    for power, window, pattern in zip(powers, windows, fft.rfft(segments, size), strict=True):
        # Inverted as half of a spectrum, the correlation has any phase.
        found = fft.ifft(2 * fft.rfft(window, size) * pattern.conj(), size)[:, :lags]
        power[:] = (found.real**2 + found.imag**2).sum(0)
    total = powers.sum(0)
    lag = int(total.argmax())
    # A voice repeats itself after one period, and by then the object may ring more loudly.
    before = max(lag - LONGEST_PERIOD, 0)
    lag = before + min([lag - before, *find_peaks(total[before:lag], FIRST_PEAK * total[lag])[0]])
    there = near[:, lag : lag + segments.size].reshape(len(heard), count, SEGMENT)
    weights = (segments**2 * there.any(0)).sum(1)
    reached = powers[:, max(lag - SLIP, 0) : lag + SLIP + 1].max(1)
    energies = (there**2).sum((0, 2))
    # With the mean in its place, a segment that holds little cannot agree by chance.
    agreements = np.sqrt(reached / (weights * energies.clip(energies.mean()) + 1e-30)).clip(0, 1)
    delay = float(earliest + peak(total, lag)) / RATE
    if not weights.any():
        return Match(delay, 0, 0, 0)
    median = np.quantile(agreements, 0.5, method="inverted_cdf", weights=weights)
    best = agreements[weights >= weights.max() / 2].max()
    return Match(delay, float(median), float(best), float(total[lag]))


def speech_span(sound: np.ndarray) -> tuple[Seconds, Seconds]:
    """From its first loud frame to its last."""
    power = (abs(spectra(sound)) ** 2).sum(1)
    loud = np.flatnonzero(power >= power.max() * 10 ** (-SPEECH_DECIBELS / 10))
    return float(loud[0] * HOP / RATE), float(loud[-1] * HOP / RATE)


def unfilmed(played: np.ndarray, delay: Seconds, filmed: Seconds) -> Seconds:
    """How much of its speech lies before or after a video of that length."""
    start, end = speech_span(played)
    return max(-delay - start, 0) + max(delay + end - filmed, 0)
