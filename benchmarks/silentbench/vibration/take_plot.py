"""Whether a take is usable, at a glance: the chosen pixels, their signals' quality, the sound."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from scipy.signal import spectrogram

from silentbench.vibration.pas import Pas

BEST_SIGNALS = 16
MOST_COLUMNS = 2000
NOISE_SHARE = 0.25  # of the cells of time and frequency, which sound is taken to leave empty
LOWEST_HZ = 40
QUALITY_RANGE_DB = (-15, 15)


def draw_take(frame: np.ndarray, pas: Pas, region: int, path: Path) -> None:
    quality = np.array([signal_quality(signal, pas.fps) for signal in pas.signals])
    figure = Figure(figsize=(10, 8), layout="constrained")
    axes = figure.subplot_mosaic([["pixels", "quality"], ["sound", "sound"]])

    axes["pixels"].imshow(frame, cmap="gray")
    axes["pixels"].scatter(pas.pixels[:, 1], pas.pixels[:, 0], s=6, color="orange", linewidths=0)
    axes["pixels"].set_title(f"{len(quality):,} chosen pixels")

    rows, columns = (pas.pixels // region).T
    grid = np.full((rows.max() + 1, columns.max() + 1), np.nan)
    grid[rows, columns] = quality
    tall, wide = np.array(grid.shape) * region
    shown = axes["quality"].imshow(grid, extent=(0, wide, tall, 0), clim=QUALITY_RANGE_DB)
    axes["quality"].set_title(f"Signal over noise: median {np.median(quality):.0f} dB")
    figure.colorbar(shown, label="dB")

    best = pas.signals[np.argsort(quality)[-BEST_SIGNALS:]]
    power = sum(_over_noise(signal, pas.fps) for signal in best) / len(best)
    decibels = 10 * np.log10(np.maximum(power, 1))
    extent = (0, pas.signals.shape[1] / pas.fps, 0, pas.fps / 2)
    shown = axes["sound"].imshow(
        decibels, origin="lower", aspect="auto", extent=extent, cmap="magma"
    )
    shown.set_clim(0, max(decibels.max(), 15))
    axes["sound"].set(xlabel="seconds", ylabel="Hz", ylim=(0, min(pas.fps / 2, 4000)))
    axes["sound"].set_title(f"The {len(best)} best signals")
    figure.colorbar(shown, label="dB over noise")
    figure.savefig(path, dpi=110)


def signal_quality(signal: np.ndarray, fps: float) -> float:
    """Decibels of all that stands above white noise, drift apart, over that noise."""
    power = _over_noise(signal, fps)
    above_drift = power[int(len(power) * min(2 * LOWEST_HZ / fps, 0.1)) + 1 :]
    return float(10 * np.log10(max(above_drift.sum() / max(above_drift.size, 1) - 1, 0.01)))


def _over_noise(signal: np.ndarray, fps: float) -> np.ndarray:
    """(frequencies, frames). Noise power is exponential, so a low quantile gives its mean."""
    size = min(max(round(0.032 * fps), 128), len(signal))
    overlap = size * 3 // 4 if 4 * len(signal) < MOST_COLUMNS * size else 0
    power = spectrogram(signal, fps, "hann", size, overlap)[2]
    noise = np.quantile(power, NOISE_SHARE) / -np.log1p(-NOISE_SHARE)
    return power / noise if noise else np.zeros_like(power)
