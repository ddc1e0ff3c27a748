"""From sound to the vectors that the Gaussians model.

MFCCs are the same at any gain and however much silence surrounds the speech. Mandarin adds the
pitch, which carries its tones. A linear map of neighbouring frames follows: deltas for monophones,
and for triphones LDA, then a rotation that suits diagonal covariances (MLLT, after Gales).
"""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from silentbench import SAMPLE_RATE

FRAME_RATE = 100
HOP = SAMPLE_RATE // FRAME_RATE
WINDOW = SAMPLE_RATE * 25 // 1000
FFT_SIZE = 512
BANDS = 26
CEPSTRA = 13
PRE_EMPHASIS = 0.97
FLOOR = 1e-6  # of the loud frames' power in a band

PITCH_WINDOW = SAMPLE_RATE * 40 // 1000
PITCH_FFT_SIZE = 1024
TOP_HERTZ = 1200  # of the harmonics that are used
CANDIDATES = np.geomspace(60, 450, 140)  # Hz
OCTAVE_BONUS = 0.05  # A signal repeats after two periods as well as after one.
PITCH_RANGE = 0.75  # octaves from the recording's usual pitch; beyond them lie errors and creak
VOICED = 0.7  # the least periodicity
DITHER = 0.03  # octaves. Without it, Gaussians collapse on the bridges.

REACH = 4  # frames on each side
DIMENSIONS = 40
ROTATION_PASSES = 10
PRIOR_FRAMES = 100  # of the pooled covariance in each class's


def features(samples: np.ndarray, with_pitch: bool) -> np.ndarray:
    """Float32 (frames, cepstra). Digital silence has no frames, nor has less than a window."""
    peak = np.abs(samples).max(initial=0)
    if len(samples) < WINDOW or not peak:
        return np.zeros((0, CEPSTRA + with_pitch), np.float32)
    samples = (samples / peak).astype(np.float32)
    power = _mel_power(samples)
    loud = np.quantile(power.mean(axis=1), 0.95)
    # The floor makes digital silence look like a quiet room.
    cepstra = fft.dct(np.log(power + FLOOR * loud + 1e-12), norm="ortho")[:, :CEPSTRA]
    is_speech = is_loud(cepstra)
    cepstra -= cepstra[is_speech].mean(axis=0)
    if not with_pitch:
        return cepstra
    centres = WINDOW // 2 + HOP * np.arange(len(cepstra))
    return np.hstack([cepstra, pitch(samples, centres, is_speech)], dtype=np.float32)


def is_loud(frames: np.ndarray) -> np.ndarray:
    """A first guess at which frames are speech: the upper half of the energy's range."""
    energy = frames[:, 0]
    return energy >= np.quantile(energy, [0.05, 0.95]).mean()


def _mel_power(samples: np.ndarray) -> np.ndarray:
    samples = np.append(samples[0], samples[1:] - np.float32(PRE_EMPHASIS) * samples[:-1])
    frames = sliding_window_view(samples, WINDOW)[::HOP]
    padded = np.zeros((len(frames), FFT_SIZE), np.float32)
    np.multiply(frames, np.hanning(WINDOW).astype(np.float32), out=padded[:, :WINDOW])
    spectra = fft.rfft(padded)
    return np.abs(spectra) ** 2 @ _mel_filters().T


@cache
def _mel_filters() -> np.ndarray:
    def mel(hertz: np.ndarray | float) -> np.ndarray:
        return np.log1p(hertz / 700)

    centres, step = np.linspace(mel(20), mel(7600), BANDS + 2, retstep=True)
    distance = np.abs(mel(fft.rfftfreq(FFT_SIZE, 1 / SAMPLE_RATE)) - centres[1:-1, None]) / step
    return (1 - distance).clip(0).astype(np.float32)


def pitch(samples: np.ndarray, centres: np.ndarray, is_speech: np.ndarray) -> np.ndarray:
    """(frames, 1): octaves above the recording's mean, bridged where there is no voice."""
    padded = np.pad(samples, PITCH_WINDOW // 2)
    frames = sliding_window_view(padded, PITCH_WINDOW)[centres[is_speech]]
    periodicity, octaves = _periodicity(frames), np.log2(CANDIDATES)
    found = octaves[(periodicity + OCTAVE_BONUS * octaves).argmax(axis=1)]
    is_voiced = periodicity.max(axis=1) > VOICED
    track = DITHER * np.random.RandomState(0).standard_normal(len(centres))
    if is_voiced.any():
        is_voiced &= (
            np.abs(found - np.quantile(found[is_voiced], 0.5, method="lower")) < PITCH_RANGE
        )
        found = np.median(sliding_window_view(np.pad(found[is_voiced], 2, "edge"), 5), axis=1)
        track += np.interp(centres, centres[is_speech][is_voiced], found - found.mean(), 0, 0)
    return track[:, None]


def _periodicity(frames: np.ndarray) -> np.ndarray:
    """Boersma's autocorrelation, divided by the window's, at each candidate's period."""
    hertz = fft.rfftfreq(PITCH_FFT_SIZE, 1 / SAMPLE_RATE)
    is_used = (hertz > 0.8 * CANDIDATES[0]) & (hertz < TOP_HERTZ)
    taper = np.hanning(PITCH_WINDOW).astype(np.float32)
    power = np.abs(fft.rfft(frames * taper, PITCH_FFT_SIZE)[:, is_used]) ** 2
    own = np.correlate(taper, taper, "full")[PITCH_WINDOW - 1 :]
    fading = np.interp(SAMPLE_RATE / CANDIDATES, np.arange(PITCH_WINDOW), own / own[0])
    waves = np.cos(2 * np.pi * hertz[is_used, None] / CANDIDATES) / fading
    return power @ waves / (power.sum(axis=1, keepdims=True) + 1e-12)


def spliced(cepstra: np.ndarray, reach: int = REACH) -> np.ndarray:
    """Float32 (frames, (2 × reach + 1) × cepstra). The first and last frames repeat."""
    count, size = cepstra.shape
    if not count:
        return np.zeros((0, (2 * reach + 1) * size), np.float32)
    padded = cepstra[np.arange(-reach, count + reach).clip(0, count - 1)].astype(np.float32)
    return sliding_window_view(padded.ravel(), (2 * reach + 1) * size)[::size].copy()


def deltas(size: int) -> np.ndarray:
    """The map to each value, its least-squares slope over five frames, and the slope of that."""
    slope = np.arange(-2, 3) / 10
    filters = [np.ones(1), slope, np.convolve(slope, slope)]
    padded = [np.pad(taps, REACH - len(taps) // 2) for taps in filters]
    return np.kron(padded, np.eye(size)).T.astype(np.float32, order="C")


def discriminant(counts: np.ndarray, sums: np.ndarray, products: np.ndarray) -> np.ndarray:
    """LDA and MLLT, from each class's frames, their sum, and the sum of their outer products."""
    scatters = products - sums[:, :, None] * (sums / counts[:, None])[:, None]
    within = scatters.sum(axis=0) / counts.sum()
    within += 1e-4 * np.diag(within.diagonal() + 1e-3)  # Few or constant frames are singular.
    means = sums / counts[:, None] - sums.sum(axis=0) / counts.sum()
    whitening = np.linalg.inv(np.linalg.cholesky(within))
    _, axes = np.linalg.eigh(whitening @ (means.T * counts) @ means @ whitening.T)
    projection = axes[:, ::-1][:, :DIMENSIONS].T @ whitening
    covariances = projection @ scatters @ projection.T + PRIOR_FRAMES * np.eye(len(projection))
    rotation = _rotation(counts, covariances / (counts + PRIOR_FRAMES)[:, None, None])
    return (rotation @ projection).T.astype(np.float32, order="C")


def _rotation(counts: np.ndarray, covariances: np.ndarray) -> np.ndarray:
    """Each row in turn maximises the likelihood of diagonal Gaussians, given the others."""
    rotation, shares = np.eye(covariances.shape[1]), counts / counts.sum()
    for _ in range(ROTATION_PASSES):
        variances = (rotation @ covariances * rotation).sum(axis=2)
        for row, weighted in enumerate(np.tensordot(shares / variances.T, covariances, 1)):
            cofactors = np.linalg.inv(rotation)[:, row]
            direction = np.linalg.solve(weighted, cofactors)
            rotation[row] = direction / np.sqrt(direction @ cofactors)
    return rotation
