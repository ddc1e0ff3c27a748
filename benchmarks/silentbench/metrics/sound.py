"""The metrics of speech. Each takes the reference and the prediction, of one length."""

from functools import partial

import numpy as np
lazy from pesq import PesqError, pesq

from silentbench.media.audio import SAMPLE_RATE
from silentbench.metrics.fitting import best_gain
from silentbench.metrics.metric import Metric
lazy from silentbench.metrics.intelligibility import stoi_and_estoi
lazy from silentbench.metrics.synchrony import aligned_intelligibility

MOST_DECIBELS, LEAST_SI_SNR = 100.0, -50.0
# PESQ overruns its memory beyond 50 utterances, and an utterance with its pause takes 0.4 s.
PESQ_IS_SAFE_UP_TO = 20 * SAMPLE_RATE
PESQ_OF_A_COPY, LEAST_PESQ = 4.5, 1.0  # The first is a lower bound.


def intelligibility(reference: np.ndarray, prediction: np.ndarray) -> dict[str, float]:
    return dict(zip(("stoi", "estoi"), stoi_and_estoi(reference, prediction) or (), strict=False))


def aligned(reference: np.ndarray, prediction: np.ndarray) -> dict[str, float]:
    return aligned_intelligibility(reference, prediction)


def quality(reference: np.ndarray, prediction: np.ndarray) -> dict[str, float]:
    def is_usable(band: str) -> bool:
        return _pesq(reference, reference, band) >= PESQ_OF_A_COPY

    scores, is_long = {}, len(reference) > PESQ_IS_SAFE_UP_TO
    for band in ("nb", "wb"):
        if is_long and not is_usable(band):
            continue
        if prediction.any() and (value := _pesq(reference, prediction, band)) > 0:
            scores[f"pesq_{band}"] = value
        elif is_long or is_usable(band):
            scores[f"pesq_{band}"] = LEAST_PESQ
    return scores


def _pesq(reference: np.ndarray, prediction: np.ndarray, band: str) -> float:
    """Negative or NaN where PESQ finds nothing to compare."""
    return float(pesq(SAMPLE_RATE, reference, prediction, band, PesqError.RETURN_VALUES))


def distances(reference: np.ndarray, prediction: np.ndarray) -> dict[str, float]:
    mse = _power(reference - prediction)
    x, y = reference - reference.mean(), prediction - prediction.mean()
    target = best_gain(x, y) * x
    return {
        "snr": _decibels(_power(reference), mse),
        "si_snr": max(_decibels(_power(target), _power(y - target)), LEAST_SI_SNR),
        "mse": mse,
        "rmse": mse**0.5,
        "psnr": _decibels(1, mse),
    }


def _power(sound: np.ndarray) -> float:
    return float(sound @ sound / len(sound))


def _decibels(signal: float, noise: float) -> float:
    if not (signal and noise):
        return MOST_DECIBELS if signal else -MOST_DECIBELS
    return float(np.clip(10 * np.log10(signal / noise), -MOST_DECIBELS, MOST_DECIBELS))


_metric = partial(Metric, compares="speech", higher_is_better=True)
_stoi = partial(_metric, measure=intelligibility, lowest=-1, highest=1, silence=0)
_quality = partial(_metric, measure=quality, lowest=LEAST_PESQ, silence=LEAST_PESQ, decimals=2)
_ratio = partial(_metric, measure=distances, highest=MOST_DECIBELS, decimals=1, unit=" dB")
_error = partial(_metric, measure=distances, higher_is_better=False, lowest=0)

STOI, ESTOI = _stoi("stoi", label="STOI"), _stoi("estoi", label="ESTOI")
_aligned = partial(_stoi, measure=aligned)
STOI_ALIGNED = _aligned("stoi_aligned", label="Aligned STOI")
ESTOI_ALIGNED = _aligned("estoi_aligned", label="Aligned ESTOI")
PESQ_NB = _quality("pesq_nb", label="PESQ-NB", highest=4.55)
PESQ_WB = _quality("pesq_wb", label="PESQ-WB", highest=4.65)
SNR = _ratio("snr", label="SNR", lowest=-MOST_DECIBELS, silence=0)
SI_SNR = _ratio("si_snr", label="SI-SNR", lowest=LEAST_SI_SNR, silence=LEAST_SI_SNR)
PSNR = _ratio("psnr", label="PSNR", lowest=-6.03)
MSE = _error("mse", label="MSE", highest=4, decimals=5)
RMSE = _error("rmse", label="RMSE", highest=2, decimals=4)
