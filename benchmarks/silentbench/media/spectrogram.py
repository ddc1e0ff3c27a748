"""The log-mel spectrogram, and Griffin-Lim as the vocoder that turns it back into sound."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
lazy from scipy.fft import irfft, rfft

from silentbench.media.audio import SAMPLE_RATE

BANDS = 80
HOP = SAMPLE_RATE // 100
HOPS_PER_WINDOW = 4
WINDOW = np.hanning(HOPS_PER_WINDOW * HOP + 1)[:-1].astype(np.float32)
QUIETEST = 1e-5
ITERATIONS, MOMENTUM = 32, 0.99  # Perraudin, Balazs and Søndergaard's fast variant
UNMIXING_STEPS = 20


def log_mel(samples: np.ndarray) -> np.ndarray:
    """16 kHz sound to (80, frames) natural logarithms of magnitude. Frame n is at n × 10 ms."""
    return np.log(np.maximum(mel_filters() @ abs(_stft(samples)).T, QUIETEST))


def griffin_lim(spectrogram: np.ndarray) -> np.ndarray:
    """A `log_mel` spectrogram to (frames − 1) × 10 ms of sound."""
    magnitudes = _unmixed(np.exp(spectrogram, dtype=np.float32)).T
    turns = np.random.RandomState(0).random_sample(magnitudes.shape)
    spectra = before = np.exp(2j * np.pi * turns).astype(np.complex64)
    for _ in range(ITERATIONS):
        possible = _stft(_istft(_with_magnitudes(spectra, magnitudes)))
        spectra, before = possible + MOMENTUM * (possible - before), possible
    return _istft(_with_magnitudes(spectra, magnitudes))


def _with_magnitudes(spectra: np.ndarray, magnitudes: np.ndarray) -> np.ndarray:
    return spectra * (magnitudes / (abs(spectra) + 1e-12))


def _unmixed(mel: np.ndarray) -> np.ndarray:
    """Non-negative (bins, frames) whose bands are `mel`, by multiplicative updates."""
    filters = mel_filters()
    spread = filters.T / np.maximum(filters.sum(0), 1e-12)[:, None]
    magnitudes = spread @ mel
    for _ in range(UNMIXING_STEPS):
        magnitudes *= spread @ (mel / (filters @ magnitudes + 1e-12))
    return magnitudes


def _stft(samples: np.ndarray) -> np.ndarray:
    """(frames, bins)."""
    padded = np.pad(np.asarray(samples, np.float32), len(WINDOW) // 2)
    return rfft(sliding_window_view(padded, len(WINDOW))[::HOP] * WINDOW)


def _istft(spectra: np.ndarray) -> np.ndarray:
    count = len(spectra)
    frames = (irfft(spectra) * WINDOW).reshape(count, HOPS_PER_WINDOW, HOP)
    sums = np.zeros((2, count + HOPS_PER_WINDOW - 1, HOP), np.float32)
    for hop, weights in enumerate((WINDOW**2).reshape(-1, HOP)):
        sums[0, hop : hop + count] += frames[:, hop]
        sums[1, hop : hop + count] += weights
    sound, weight = sums[:, HOPS_PER_WINDOW // 2 :][:, : count - 1]
    return (sound / weight).ravel()


@cache
def mel_filters() -> np.ndarray:
    """(bands, bins): triangles on the mel scale, each a weighted mean."""
    mels = np.log1p(np.fft.rfftfreq(len(WINDOW), 1 / SAMPLE_RATE) / 700)
    centres, step = np.linspace(0, mels[-1], BANDS + 2, retstep=True)
    triangles = np.maximum(1 - abs(mels - centres[1:-1, None]) / step, 0)
    return (triangles / triangles.sum(1, keepdims=True)).astype(np.float32)
