"""Fit a prediction to its reference, and compare the two sample by sample."""

import numpy as np
lazy from scipy.signal import correlate, correlation_lags, oaconvolve

from silentbench.media.audio import SAMPLE_RATE
from silentbench.metrics.catalogue import LEAST_SI_SNR, MOST_DECIBELS
lazy from silentbench.metrics.intelligibility import stoi_and_estoi

LONGEST_DELAY = 2 * SAMPLE_RATE
CLEARLY_HIGHER = 0.01
ENVELOPE_WINDOW = np.hanning(SAMPLE_RATE // 40)


def shifted(prediction: np.ndarray, length: int, delay: int = 0) -> np.ndarray:
    """`length` samples from `delay` on, with silence where there are none."""
    kept = np.pad(prediction, (max(-delay, 0), 0))[max(delay, 0) :][:length]
    return np.pad(kept, (0, length - len(kept)))


def fit_delay_and_gain(reference: np.ndarray, prediction: np.ndarray) -> tuple[int, float]:
    """The delay at which the waveforms correlate most, in either sign, and the least-squares gain.

    A vocoder keeps no phase, so its waveform matches by chance. The delay at which the envelopes
    correlate most is taken instead where it gives a clearly higher STOI.
    """

    def stoi_at(delay: int) -> float:
        return (stoi_and_estoi(reference, shifted(prediction, len(reference), delay)) or (0,))[0]

    prediction = prediction[: len(reference) + LONGEST_DELAY]
    if not prediction.any():
        return 0, 0.0
    delay = _best_delay(reference, prediction, np.abs)
    coarse = _best_delay(_envelope(reference), _envelope(prediction), np.positive)
    if stoi_at(coarse) > stoi_at(delay) + CLEARLY_HIGHER:
        delay = coarse
    return delay, _gain(shifted(prediction, len(reference), delay), reference)


def distances(reference: np.ndarray, prediction: np.ndarray) -> dict[str, float]:
    mse = _power(reference - prediction)
    x, y = reference - reference.mean(), prediction - prediction.mean()
    target = _gain(x, y) * x
    return {
        "snr": _decibels(_power(reference), mse),
        "si_snr": max(_decibels(_power(target), _power(y - target)), LEAST_SI_SNR),
        "mse": mse,
        "rmse": mse**0.5,
        "psnr": _decibels(1, mse),
    }


def _best_delay(reference: np.ndarray, prediction: np.ndarray, merit: np.ufunc) -> int:
    lags = correlation_lags(len(prediction), len(reference))
    match = correlate(prediction - prediction.mean(), reference - reference.mean(), method="fft")
    return int(lags[np.where(abs(lags) <= LONGEST_DELAY, merit(match), -np.inf).argmax()])


def _envelope(sound: np.ndarray) -> np.ndarray:
    return oaconvolve(abs(sound - sound.mean()), ENVELOPE_WINDOW, "same")


def _gain(source: np.ndarray, target: np.ndarray) -> float:
    return float(source @ target / (source @ source or 1))


def _power(sound: np.ndarray) -> float:
    return float(sound @ sound / len(sound))


def _decibels(signal: float, noise: float) -> float:
    if not (signal and noise):
        return MOST_DECIBELS if signal else -MOST_DECIBELS
    return float(np.clip(10 * np.log10(signal / noise), -MOST_DECIBELS, MOST_DECIBELS))
