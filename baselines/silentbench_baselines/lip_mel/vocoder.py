"""A source and a filter: the pitch of speech, and speech from a pitch and a spectrogram.

A predicted spectrogram is too smooth to show its harmonics, so Griffin-Lim makes a whisper of it,
whose random swings in each band cost intelligibility. Pulses at the predicted pitch have none.
"""

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view
from scipy.fft import irfft, rfft
from scipy.ndimage import gaussian_filter1d, median_filter
from torch import Tensor

from silentbench import SAMPLE_RATE, mel_filters

HOP = SAMPLE_RATE // 100
WINDOW = 400
SHORTEST, LONGEST = SAMPLE_RATE // 400, SAMPLE_RATE // 60  # periods, in samples
DIP, VOICED = 0.1, 0.35

PASSES = 8
SMOOTHING = 1.0  # bins, over which power is compared


def pitch(samples: np.ndarray) -> np.ndarray:
    """De Cheveigné and Kawahara's YIN: hertz at each frame of `log_mel`, or 0 if not voiced."""
    span = WINDOW + LONGEST
    padded = np.pad(samples.astype(np.float32), (span // 2, span - span // 2))
    frames = sliding_window_view(padded, span)[::HOP]
    products = irfft(rfft(frames, 1024) * rfft(frames[:, :WINDOW], 1024).conj())[:, 1:LONGEST]
    sums = np.cumsum(frames**2, axis=1)
    energies = sums[:, WINDOW:-1] - sums[:, : LONGEST - 1]
    differences = np.maximum(sums[:, WINDOW - 1, None] + energies - 2 * products, 0) + 1e-9
    relative = differences * np.arange(1, LONGEST) / np.cumsum(differences, axis=1)
    relative = relative[:, SHORTEST - 1 :]
    # Multiples of the period dip too, so take the first dip that is nearly the deepest.
    least = relative.min(axis=1, keepdims=True)
    is_dip = (relative <= least + DIP) & (np.diff(relative, append=np.inf) >= 0)
    hertz = SAMPLE_RATE / (SHORTEST + is_dip.argmax(axis=1))
    return median_filter(np.where(least[:, 0] < VOICED, hertz, 0), 5).astype(np.float32)


def synthesise(mel: np.ndarray, hertz: np.ndarray) -> np.ndarray:
    """10 ms of sound for each row of a (hops, bands) log-mel spectrogram and each pitch."""
    filters = mel_filters()
    spread = filters / np.maximum(filters.sum(axis=0), 1e-9)
    wanted = _smooth((np.exp(np.vstack([mel, mel[-1:]])) @ spread).T ** 2)
    size = 2 * (filters.shape[1] - 1)
    window, sound = torch.hann_window(size), torch.tensor(_pulses(hertz), dtype=torch.float32)
    for _ in range(PASSES):
        spectra = torch.stft(
            sound, size, HOP, window=window, pad_mode="constant", return_complex=True
        )
        gain = (wanted / (_smooth(spectra.abs().square().numpy()) + 1e-12)).sqrt()
        sound = torch.istft(spectra * gain, size, HOP, window=window, length=len(sound))
    return sound.numpy()


def _pulses(hertz: np.ndarray) -> np.ndarray:
    """Equal harmonics up to half the sample rate, summed in closed form."""
    hertz = gaussian_filter1d(hertz, 2).clip(SAMPLE_RATE / LONGEST, SAMPLE_RATE / SHORTEST)
    hertz = np.interp(np.arange(len(hertz) * HOP) / HOP, np.arange(len(hertz)), hertz)
    turns, count = (np.cumsum(hertz) / SAMPLE_RATE + 0.5) % 1 - 0.5, SAMPLE_RATE / 2 // hertz
    dirichlet = (count + 0.5) * np.sinc((2 * count + 1) * turns) / np.sinc(turns)
    return (dirichlet - 0.5) / np.sqrt(count)


def _smooth(power: np.ndarray) -> Tensor:
    return torch.tensor(gaussian_filter1d(power, SMOOTHING, axis=0), dtype=torch.float32)
