"""The pyramid's sub-bands at the chosen pixels, before they are summed into PAS."""

import numpy as np

from silentbench.media.video import Video
from silentbench.vibration.filter_bank import FilterBank
from silentbench.vibration.pas import PixelMeter
from silentbench.vibration.phase import NOISE_MARGIN, as_tensor, first_frame, room_for
from silentbench.vibration.settings import PasSettings


def extract_sub_bands(video: Video, signals: int | None = None) -> np.ndarray:
    """(signals, 2, bands, frames): each band's amplitude, and its phase against the first frame.

    The signals are those of `extract_pas`, which sums the phases under the first amplitudes
    squared. Bands run by scale, finest first, then by orientation.
    """
    meter = PixelMeter(first_frame(video), PasSettings(), signals)
    bank = FilterBank(*meter.band_filters())
    changes, done = room_for(2 * meter.weight.numel(), video), 0
    for block in video.blocks():
        changes[:, done : done + len(block)] = bank(as_tensor(block), meter.first)
        done += len(block)
    return amplitudes_and_phases(meter, changes.view(2, *meter.weight.shape, -1).numpy())


def amplitudes_and_phases(meter: PixelMeter, changes: np.ndarray) -> np.ndarray:
    """From the change of conj(S₀)·S, real and imaginary: (2, bands, signals, frames)."""
    weights = meter.weight.numpy()[..., None]
    out = np.empty((changes.shape[2], 2, changes.shape[1], changes.shape[3]), np.float32)
    for signal, (amplitude, phase) in enumerate(out):
        weight = weights[:, signal]
        real, imag = changes[0, :, signal] + weight, changes[1, :, signal]
        amplitude[:] = np.hypot(real, imag) / np.sqrt(np.maximum(weight, 1e-20))
        phase[:] = np.arctan2(imag, real)
        for band in phase:
            steps = abs(np.diff(band))
            # Unwrapping a band that holds only noise would turn it into a random walk.
            if (steps > np.pi).any() and np.median(steps) < 1 / NOISE_MARGIN:
                band[:] = np.unwrap(band)
    return out
