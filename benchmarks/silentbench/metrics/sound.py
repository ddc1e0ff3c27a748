"""Every audio metric of one item. PESQ can crash its process, so this runs in `workers`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
lazy from pesq import PesqError, pesq

from silentbench.errors import BenchError
from silentbench.media.audio import SAMPLE_RATE
from silentbench.metrics import waveform
from silentbench.metrics.catalogue import METRICS
lazy from silentbench.metrics.intelligibility import stoi_and_estoi

PESQ_BANDS = {"pesq_nb": "nb", "pesq_wb": "wb"}
# PESQ overruns its memory beyond 50 utterances, and an utterance with its pause takes 0.4 s.
PESQ_IS_SAFE_UP_TO = 20 * SAMPLE_RATE
PESQ_OF_A_COPY = 4.5  # at least

Load = Callable[[], np.ndarray]


@dataclass(frozen=True)
class Pair:
    reference: Load
    prediction: Load | None  # None is scored as silence
    is_fitted: bool  # one delay and one gain are fitted first

    def sounds(self) -> tuple[np.ndarray, np.ndarray, dict[str, Any]]:
        """Both sounds as they are scored, and what the item's row says of that."""
        reference, prediction = self.reference().astype(float).clip(-1, 1), np.zeros(1)
        notes: dict[str, Any] = {}
        try:
            prediction = self.prediction().astype(float) if self.prediction else prediction
        except BenchError as error:
            notes = {"failure": "unreadable", "notice": str(error)}
        if not self.is_fitted:
            if prediction.std() > 1:  # Clipping would leave a square wave, and a plausible score.
                notes = {
                    "failure": "out of range",
                    "notice": "its samples are far outside [-1, 1].",
                }
                prediction = np.zeros(1)
            return reference, waveform.shifted(prediction.clip(-1, 1), len(reference)), notes
        delay, gain = waveform.fit_delay_and_gain(reference, prediction)
        notes |= {"delay": delay / SAMPLE_RATE, "gain": gain}
        return reference, gain * waveform.shifted(prediction, len(reference), delay), notes


def measure(pair: Pair, pesq_in_place: dict[str, Any] | None = None) -> dict[str, Any]:
    """A metric that cannot use the reference is absent. `pesq_in_place` keeps PESQ from running."""
    try:
        reference, prediction, row = pair.sounds()
    except BenchError as error:
        return {"notice": str(error)}
    if not np.ptp(reference):
        return row | {"notice": "its reference is silent."}
    if both := stoi_and_estoi(reference, prediction):
        row["stoi"], row["estoi"] = both
    quality = _pesq_scores(reference, prediction) if pesq_in_place is None else pesq_in_place
    return waveform.distances(reference, prediction) | quality | row


def pesq_of_silence(pair: Pair) -> dict[str, float]:
    return _pesq_scores(pair.reference(), np.zeros(1))


def _pesq_scores(reference: np.ndarray, prediction: np.ndarray) -> dict[str, float]:
    def is_usable(band: str) -> bool:
        return _pesq(reference, reference, band) >= PESQ_OF_A_COPY

    scores = {}
    for name, band in PESQ_BANDS.items():
        is_long = len(reference) > PESQ_IS_SAFE_UP_TO
        if is_long and not is_usable(band):
            continue
        if prediction.any() and (value := _pesq(reference, prediction, band)) > 0:
            scores[name] = value
        elif is_long or is_usable(band):
            scores[name] = float(METRICS[name].lowest)
    return scores


def _pesq(reference: np.ndarray, prediction: np.ndarray, band: str) -> float:
    """Negative or NaN where PESQ finds nothing to compare."""
    return float(pesq(SAMPLE_RATE, reference, prediction, band, PesqError.RETURN_VALUES))
