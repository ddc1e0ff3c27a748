"""Bring a predicted sound to its reference's length, time and level, before it is scored."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
lazy from scipy.signal import correlate, correlation_lags, oaconvolve

from silentbench.errors import BenchError
from silentbench.media.audio import SAMPLE_RATE
lazy from silentbench.metrics.intelligibility import stoi_and_estoi

LONGEST_DELAY = 2 * SAMPLE_RATE
CLEARLY_HIGHER = 0.01
OVERSHOOT = 2  # Decoding and resampling can take a sound that fills [-1, 1] so far at most.
ENVELOPE_WINDOW = np.hanning(SAMPLE_RATE // 40)

Load = Callable[[], np.ndarray]


@dataclass(frozen=True)
class Pair:
    reference: Load
    prediction: Load | None  # None is scored as silence
    is_fitted: bool  # offsets are removed first, and one delay and one gain fitted

    def sounds(self) -> tuple[np.ndarray, np.ndarray, dict[str, Any]]:
        """Both sounds as they are scored, and what the item's row says of that."""
        reference, prediction = self.reference().astype(float), np.zeros(1)
        notes: dict[str, Any] = {}
        try:
            prediction = self.prediction().astype(float) if self.prediction else prediction
        except BenchError as error:
            notes = {"failure": "unreadable", "notice": str(error)}
        if self.is_fitted:
            reference -= reference.mean()
        # A file of floats may have any scale, and the reference's is then that of both sounds.
        if (peak := abs(reference).max()) > (1 if self.is_fitted else OVERSHOOT):
            reference, prediction = reference / peak, prediction / peak
        if not self.is_fitted:
            if prediction.std() > 1:  # Clipping would leave a square wave, and a plausible score.
                notes = {
                    "failure": "out of range",
                    "notice": "its samples are far outside [-1, 1].",
                }
                prediction = np.zeros(1)
            return reference.clip(-1, 1), shifted(prediction.clip(-1, 1), len(reference)), notes
        delay, gain = fit_delay_and_gain(reference, prediction)
        notes |= {"delay": delay / SAMPLE_RATE, "gain": gain}
        return reference, gain * _centred(prediction, len(reference), delay), notes


def shifted(prediction: np.ndarray, length: int, delay: int = 0) -> np.ndarray:
    """`length` samples from `delay` on, with silence where there are none."""
    kept = np.pad(prediction, (max(-delay, 0), 0))[max(delay, 0) :][:length]
    return np.pad(kept, (0, length - len(kept)))


def _centred(prediction: np.ndarray, length: int, delay: int) -> np.ndarray:
    """As `shifted`, without any constant offset. Its median is its level in silence, where
    zeros beside an offset would make a step."""
    kept = prediction[max(delay, 0) : length + delay]
    before = max(-delay, 0)
    padded = np.pad(kept, (before, length - before - len(kept)), "median")
    return padded - padded.mean()


def fit_delay_and_gain(reference: np.ndarray, prediction: np.ndarray) -> tuple[int, float]:
    """The delay at which the waveforms correlate most, in either sign, and the least-squares gain.

    A vocoder keeps no phase, so its waveform matches by chance. The delay at which the envelopes
    correlate most is taken instead where it gives a clearly higher STOI.
    """

    def stoi_at(delay: int) -> float:
        return (stoi_and_estoi(reference, _centred(prediction, len(reference), delay)) or (0,))[0]

    prediction = prediction[: len(reference) + LONGEST_DELAY]
    if not np.ptp(prediction):
        return 0, 0.0
    delay = _best_delay(reference, prediction, np.abs)
    coarse = _best_delay(_envelope(reference), _envelope(prediction), np.positive)
    if stoi_at(coarse) > stoi_at(delay) + CLEARLY_HIGHER:
        delay = coarse
    return delay, best_gain(_centred(prediction, len(reference), delay), reference)


def _best_delay(reference: np.ndarray, prediction: np.ndarray, merit: np.ufunc) -> int:
    lags = correlation_lags(len(prediction), len(reference))
    match = correlate(prediction - prediction.mean(), reference - reference.mean(), method="fft")
    return int(lags[np.where(abs(lags) <= LONGEST_DELAY, merit(match), -np.inf).argmax()])


def _envelope(sound: np.ndarray) -> np.ndarray:
    return oaconvolve(abs(sound - sound.mean()), ENVELOPE_WINDOW, "same")


def best_gain(source: np.ndarray, target: np.ndarray) -> float:
    return float(source @ target / (source @ source or 1))
