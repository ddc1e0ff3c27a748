"""Intelligibility once a prediction is brought into step with its reference.

Niu and Mak (arXiv 2303.00502) show that a corpus's sound is often early or late against its
picture, by an amount that no system can see, and propose to align the two before scoring.
"""

import numpy as np

from silentbench.media.audio import SAMPLE_RATE
from silentbench.media.spectrogram import HOP, log_mel
from silentbench.metrics.intelligibility import stoi_and_estoi

LONGEST_DELAY, STEP = SAMPLE_RATE // 10, SAMPLE_RATE // 500
DEPTH = 7  # of the spectrograms below their peak, in natural logarithms: about 60 dB


def aligned_intelligibility(reference: np.ndarray, prediction: np.ndarray) -> dict[str, float]:
    """Both are of one length. What the delay leaves over of either one is not scored."""
    delay = find_delay(reference, prediction)
    early, late = max(-delay, 0), max(delay, 0)
    length = len(reference) - abs(delay)
    scores = stoi_and_estoi(reference[early:][:length], prediction[late:][:length])
    if not scores:  # Whether an item counts must not depend on its prediction.
        scores, delay = stoi_and_estoi(reference, prediction), 0
    if not scores:
        return {}
    return {"stoi_aligned": scores[0], "estoi_aligned": scores[1], "delay": delay / SAMPLE_RATE}


def find_delay(reference: np.ndarray, prediction: np.ndarray) -> int:
    """The samples by which the prediction is late: where their spectrograms correlate most."""
    reach = LONGEST_DELAY // HOP
    if not (np.ptp(prediction) and len(reference) > 2 * LONGEST_DELAY):
        return 0
    true, alike = _standardised(reference), {}
    for part in range(0, HOP, STEP):
        moved = _standardised(np.roll(prediction, -part))
        for hops in range(-reach, reach + (part == 0)):
            first, length = max(-hops, 0), len(true) - abs(hops)
            x, y = true[first:][:length], moved[first + hops :][:length]
            size = np.linalg.norm(x) * np.linalg.norm(y)
            alike[hops * HOP + part] = np.vdot(x, y) / (size or 1)
    return max(alike, key=alike.__getitem__)


def _standardised(sound: np.ndarray) -> np.ndarray:
    """(frames, bands). Neither loudness nor a band's mean level then counts."""
    mel = log_mel((sound / abs(sound).max()).astype(np.float32)).T
    mel = mel.clip(mel.max() - DEPTH)
    return (mel - mel.mean(0)) / (mel.std(0) + 0.1)
