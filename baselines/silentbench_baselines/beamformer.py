"""The pixels are microphones that hear one sound: combine them by their own statistics."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import soxr
import torch
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft, linalg, signal
from scipy.ndimage import gaussian_filter

from silentbench import SAMPLE_RATE, Checked, Grid, Input
from silentbench_baselines.visual_mic import noise_power

COMPONENTS = 12  # An object has few modes, so the other directions hold only noise.
MODES_IN_BAND, BANDS_IN_OCTAVE = 4, 2
FRAME_SECONDS = 0.032
NOISE_FRAMES, LOUD_FRAMES = 16, 192  # that show the noise, and the modes
DRIFT_HZ = 40
FLICKER_HZ = (100, 120)  # Lamps on 50 and on 60 Hz mains.
# Deviations over the frequency. A mode is wider the higher it is.
STEERING_SMOOTHING, POWER_SMOOTHING = 0.035, 0.12
CELL_SMOOTHING = (1.5, 2)  # deviations, in frequencies and in hops
LEAST_GAIN, SUPPRESSION = 0.12, 1.5  # the Wiener gain's floor, and its exponent
SPEECH_FLAT_HZ = (100, 500)  # Its power falls by 12 dB an octave below, and by 9 dB above.
LEAST_SNR, TRUSTED_SNR = 0.01, 8  # Below the second, a band is raised less, or its noise would be.


class Settings(Checked):
    grid: Grid
    denoise: bool
    equalise: bool


class Beamformer:
    parameter_count = 0

    def __init__(self, **settings: Any) -> None:
        self.settings = Settings.parse(settings, "The beamformer's settings")

    def predict(self, inputs: Sequence[Input]) -> list[tuple[np.ndarray, float]]:
        how = self.settings
        return [
            (beamform(i.flow(how.grid), i.fps, how.denoise, how.equalise), i.fps) for i in inputs
        ]


def plain_sound(item: Input, grid: int, **take: Any) -> np.ndarray:
    """What a network is given: 16 kHz sound, whose noise is still white."""
    sound, fps = beamform(item.flow(grid, **take), item.fps), item.fps
    return sound if fps == SAMPLE_RATE else soxr.resample(sound, fps, SAMPLE_RATE)


def beamform(
    signals: np.ndarray, fps: float, denoise: bool = False, equalise: bool = False
) -> np.ndarray:
    """(signals, frames) to one sound in [-1, 1], at the same rate."""
    size = min(4 * max(round(FRAME_SECONDS * fps / 4), 16), signals.shape[1] // 4 * 4)
    if size < 16 or not signals.any():
        return np.zeros(signals.shape[1], np.float32)
    mixtures, loudness = _mixtures(signals, size)
    hop, window = size // 4, torch.hann_window(size)
    spectra = torch.from_numpy(_steadied(mixtures @ signals, fps)).stft(
        size, hop, window=window, pad_mode="constant", return_complex=True
    )
    # Every other frame covers the sound, since they overlap. The first is centred on the start.
    weighted = spectra.numpy()[..., 2::2][..., : len(loudness)] * np.sqrt(loudness)
    weights = _steering(weighted.transpose(1, 0, 2).copy()).T.conj().astype(np.complex64, order="C")
    combined = np.zeros_like(spectra.numpy()[0])
    for component, weight in zip(spectra.numpy(), weights, strict=True):
        combined += component * weight[:, None]

    power = over_noise(combined)
    if denoise:
        combined *= wiener_gain(power)
    if equalise:
        combined *= _equaliser(power.mean(1), fft.rfftfreq(size, 1 / fps))[:, None]
    sound = torch.from_numpy(combined).istft(size, hop, window=window, length=signals.shape[1])
    return (sound / (sound.abs().max() or 1)).numpy()


def _mixtures(signals: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """The (components, signals) that hold the object's modes, each signal weighted by its own
    noise. And how much sound each half-overlapping frame has, from 0 to 1."""
    frames = sliding_window_view(signals, size, axis=1)[:, :: size // 2]
    # Sensor noise is white, and sound fills few of the cells of time and frequency.
    cells = abs(_spectra(frames[:, :: -(-frames.shape[1] // NOISE_FRAMES)]))
    noise = np.quantile(cells.reshape(len(cells), -1), 0.25, axis=1)
    weights = (1 / np.where(noise > 0, noise, np.inf)).astype(signals.dtype)

    halves = (row[: (frames.shape[1] + 1) * (size // 2)].reshape(-1, size // 2) for row in signals)
    power = sum((weight * rows).var(axis=1) for weight, rows in zip(weights, halves, strict=True))
    level = np.sqrt(np.convolve(power - np.min(power), [1, 1], "valid")) + 1e-9
    loudness = (level / (level + np.quantile(level, 0.8))).astype(np.float32)
    if len(signals) <= COMPONENTS:
        return np.diag(weights), loudness
    loud = np.sort(np.argsort(loudness)[-LOUD_FRAMES:])
    spectra = _spectra(frames[:, loud]) * np.outer(weights, np.sqrt(loudness[loud]))[..., None]
    return (_modes(spectra).T * weights).astype(signals.dtype), loudness


def _spectra(frames: np.ndarray) -> np.ndarray:
    """Centring each frame takes out enough drift to choose the mixtures, and costs no filter."""
    centred = frames - frames.mean(axis=-1, keepdims=True)
    return fft.rfft(centred * np.hanning(frames.shape[-1]).astype(np.float32))


def _modes(spectra: np.ndarray) -> np.ndarray:
    """(signals, frames, frequencies) to the modes' directions, (signals, components).

    A high mode is far too weak to show over the whole spectrum, but stands out in its own band.
    So each band names its strongest directions, and each counts by how sure it is.
    """
    count, _, frequencies = spectra.shape
    edges = np.geomspace(2, frequencies, round(BANDS_IN_OCTAVE * np.log2(frequencies / 2)) + 1)
    named = []
    for low, high in pairwise(np.unique(edges.round().astype(int))):
        rows = np.ascontiguousarray(spectra[..., low:high], np.complex64).view(np.float32)
        rows = rows.reshape(count, -1)
        covariance = (rows @ rows.T).astype(float)
        powers, directions = linalg.eigh(
            covariance, subset_by_index=(count - MODES_IN_BAND, count - 1)
        )
        rest = max(covariance.trace() - powers.sum(), 1e-6 * powers.sum(), 1e-30)
        # Overlapping windows make about half of the samples repeat the others.
        share = _true_share(powers / rest * (count - MODES_IN_BAND), 2 * count / rows.shape[1])
        named.append(directions * np.sqrt(share / (1.03 - share)))
    return linalg.svd(np.hstack(named), full_matrices=False)[0][:, :COMPONENTS]


def _true_share(powers: np.ndarray, ratio: float) -> np.ndarray:
    """An eigenvector's squared cosine with the true direction, from its eigenvalue over the noise
    and from `ratio`, the signals over the samples. It is the spiked covariance model's."""
    excess = np.maximum(powers - 1 - ratio, 2 * np.sqrt(ratio))
    snr = (excess + np.sqrt(np.maximum(excess**2 - 4 * ratio, 0))) / 2
    return np.maximum((1 - ratio / snr**2) / (1 + ratio / snr), 1e-3)


def _steadied(components: np.ndarray, fps: float) -> np.ndarray:
    """Without drift and flicker."""
    high_pass = signal.butter(2, min(DRIFT_HZ, fps / 20), "highpass", fs=fps, output="sos")
    steady = np.array([signal.sosfiltfilt(high_pass, row) for row in components], np.float32)
    times = np.arange(components.shape[1]) / fps
    turns = (2 * np.pi * (np.outer(FLICKER_HZ, times) % 1)).astype(np.float32)
    lamps = np.r_[np.sin(turns), np.cos(turns)]
    return steady - steady @ lamps.T @ np.linalg.pinv(lamps @ lamps.T, 1e-5) @ lamps


def _steering(spectra: np.ndarray) -> np.ndarray:
    """(frequencies, components, frames) to the unit direction of the sound at each frequency."""
    covariance = (spectra @ spectra.conj().transpose(0, 2, 1)).astype(complex)
    # Else a strong harmonic would lend its direction to all of its neighbours.
    covariance /= np.linalg.norm(covariance, axis=(1, 2), keepdims=True) ** 0.5 + 1e-30
    directions = np.linalg.eigh(_smoothed(covariance, STEERING_SMOOTHING))[1][..., -1]
    # A direction's phase is arbitrary. Each follows its neighbour's, or the sound would smear.
    steps = np.angle(np.einsum("fc,fc->f", directions[:-1].conj(), directions[1:]))
    return directions * np.exp(-1j * np.r_[0, np.cumsum(steps)])[:, None]


def _smoothed(values: np.ndarray, width: float) -> np.ndarray:
    """Along the frequencies of the first axis, by a Gaussian that widens with them."""
    places = np.arange(len(values))
    kernels = np.exp(
        -0.5 * ((places - places[:, None]) / np.maximum(width * places, 0.6)[:, None]) ** 2
    )
    return np.tensordot(kernels / kernels.sum(1, keepdims=True), values, 1)


def over_noise(spectra: np.ndarray) -> np.ndarray:
    """The power of (frequencies, frames) over that of their noise, which is white."""
    power = abs(spectra) ** 2
    return power / (float(np.median(noise_power(power))) + 1e-9 * power.mean() + 1e-30)


def wiener_gain(power: np.ndarray) -> np.ndarray:
    """From the (frequencies, frames) of power over the noise's."""
    smooth = gaussian_filter(_smoothed(power, POWER_SMOOTHING), CELL_SMOOTHING)
    return np.maximum((1 - 1 / np.maximum(smooth, 1)) ** SUPPRESSION, LEAST_GAIN)


def _equaliser(power: np.ndarray, hertz: np.ndarray) -> np.ndarray:
    """A Wiener deconvolution towards the usual spectrum of speech, from the mean `power` over the
    noise's. It has minimum phase, as the object nearly has, and so shortens its ringing too."""
    low, high = SPEECH_FLAT_HZ
    speech = 1 / (1 + (low / np.maximum(hertz, low / 8)) ** 4) / (1 + (hertz / high) ** 3)
    snr = np.maximum(_smoothed(power, POWER_SMOOTHING) - 1, LEAST_SNR)
    cepstrum = fft.irfft(np.log(np.sqrt(speech * snr) / (TRUSTED_SNR + snr)))
    cepstrum[1 : len(hertz) - 1] *= 2
    cepstrum[len(hertz) :] = 0
    return np.exp(fft.rfft(cepstrum)).astype(np.complex64)
