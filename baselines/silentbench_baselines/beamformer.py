"""The pixels are microphones that hear one sound: combine them by their own statistics."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from scipy import fft, signal
from scipy.ndimage import gaussian_filter, uniform_filter1d

from silentbench import Checked, Grid, Input
from silentbench_baselines.visual_mic import noise_power

COMPONENTS = 16  # An object has few modes, so the other directions hold only noise.
FRAME_SECONDS = 0.032
NOISE_FRAMES = 16  # spread over the recording
MIXING_RATE = 8000  # samples a second that choose the mixtures; aliasing does them no harm
DRIFT_HZ = 40
FLICKER_HZ = (100, 120)  # Lamps on 50 and on 60 Hz mains.
POWER_SMOOTHING = (5, 2)  # deviations, in frequencies and in hops
LEAST_GAIN = 0.2


class Settings(Checked):
    grid: Grid
    denoise: bool


class Beamformer:
    parameter_count = 0

    def __init__(self, **settings: Any) -> None:
        checked = Settings.parse(settings, "The beamformer's settings")
        self.grid, self.denoise = checked.grid, checked.denoise

    def predict(self, inputs: Sequence[Input]) -> list[tuple[np.ndarray, float]]:
        return [(beamform(i.flow(self.grid), i.fps, self.denoise), i.fps) for i in inputs]


def beamform(signals: np.ndarray, fps: float, denoise: bool = False) -> np.ndarray:
    """(signals, frames) to one sound in [-1, 1], at the same rate."""
    size = min(4 * max(round(FRAME_SECONDS * fps / 4), 16), signals.shape[1] // 4 * 4)
    if size < 16 or not signals.any():
        return np.zeros(signals.shape[1], np.float32)
    components = _principal_components(signals, fps, size)
    hop, window = size // 4, torch.hann_window(size)
    spectra = torch.from_numpy(components).stft(
        size, hop, window=window, pad_mode="constant", return_complex=True
    )
    # Every other frame covers the sound, since they overlap.
    steering = _steering(spectra[..., ::2].transpose(0, 1).contiguous().numpy())
    weights = steering.T.conj().astype(np.complex64, order="C")
    combined = np.zeros_like(spectra.numpy()[0])
    for component, weight in zip(spectra.numpy(), weights, strict=True):
        combined += component * weight[:, None]
    if denoise:
        combined *= _wiener_gain(abs(combined) ** 2)
    sound = (
        torch.from_numpy(combined).istft(size, hop, window=window, length=signals.shape[1]).numpy()
    )
    return (sound / (abs(sound).max() or 1)).astype(np.float32)


def _principal_components(signals: np.ndarray, fps: float, size: int) -> np.ndarray:
    """Without drift and flicker, and with each signal weighted by its own noise."""
    count = signals.shape[1]
    frames = signals[:, : count // size * size].reshape(len(signals), -1, size)
    # Sensor noise is white, and sound fills few of the cells of time and frequency.
    some = _centred(frames[:, :: -(-frames.shape[1] // NOISE_FRAMES)])
    cells = abs(fft.rfft(some * np.hanning(size).astype(np.float32)))
    noise = np.quantile(cells.reshape(len(cells), -1), 0.25, axis=1)
    weights = 1 / np.where(noise > 0, noise, np.inf)
    # Centring each frame takes out enough drift to choose the mixtures, and costs no filter.
    covariance = np.zeros((len(signals), len(signals)))
    for frame in frames.transpose(1, 0, 2):
        rows = _centred(frame[:, :: max(round(fps / MIXING_RATE), 1)])
        covariance += rows @ rows.T
    directions = np.linalg.eigh(covariance * np.outer(weights, weights))[1][:, -COMPONENTS:]

    high_pass = signal.butter(2, min(DRIFT_HZ, fps / 20), "highpass", fs=fps, output="sos")
    mixtures = (directions.T * weights).astype(signals.dtype) @ signals
    steady = np.array([signal.sosfiltfilt(high_pass, row) for row in mixtures], np.float32)
    turns = (2 * np.pi * (np.outer(FLICKER_HZ, np.arange(count) / fps) % 1)).astype(np.float32)
    lamps = np.r_[np.sin(turns), np.cos(turns)]
    return steady - steady @ lamps.T @ np.linalg.pinv(lamps @ lamps.T, 1e-5) @ lamps


def _centred(frames: np.ndarray) -> np.ndarray:
    return frames - frames.mean(axis=-1, keepdims=True)


def _steering(spectra: np.ndarray) -> np.ndarray:
    """(frequencies, components, frames) to the unit direction of the sound at each frequency."""
    covariance = uniform_filter1d(spectra @ spectra.conj().transpose(0, 2, 1), 3, axis=0)
    directions = np.linalg.eigh(covariance)[1][..., -1]
    # A direction's phase is arbitrary. Each follows its neighbour's, or the sound would smear.
    steps = np.angle(np.einsum("fc,fc->f", directions[:-1].conj(), directions[1:]))
    return directions * np.exp(-1j * np.r_[0, np.cumsum(steps)])[:, None]


def _wiener_gain(power: np.ndarray) -> np.ndarray:
    """For (frequencies, frames) whose noise is white, as the sensor's is."""
    noise = np.median(noise_power(power))
    return np.maximum(1 - noise / (gaussian_filter(power, POWER_SMOOTHING) + 1e-20), LEAST_GAIN)
