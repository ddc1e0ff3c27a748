"""A plain recovery of the sound: each band's phase, pooled over the whole frame."""

import numpy as np
import torch
from torch import Tensor

from silentbench.media.audio import resample
from silentbench.media.video import Video
from silentbench.progress import Advance
from silentbench.vibration.pas import normalise
from silentbench.vibration.phase import PhaseMeter, first_frame
from silentbench.vibration.pyramid import shared_pyramid
from silentbench.vibration.settings import PasSettings

HIGH_PASS_HZ = 40  # drift lies below
LONGEST_LAG_SECONDS = 0.001
PIXELS_AT_ONCE = 1 << 18  # They stay in the processor's cache.


def recover_sound(
    video: Video, settings: PasSettings | None = None, advance: Advance | None = None
) -> np.ndarray:
    """16 kHz sound in [-1, 1]. Nothing is denoised."""
    bands = PooledMeter(first_frame(video), settings or PasSettings()).measure(video, advance)
    bands = _high_pass(bands.astype(float), video.fps)
    sound = resample(normalise(_aligned_sum(bands, video.fps)).astype(np.float32), video.fps)
    return normalise(sound) if len(sound) else sound


class PooledMeter(PhaseMeter):
    tolerance = 0.15
    farthest = 0.3  # Beyond it, the errors where one part meets the next are heard.

    def __init__(self, first: Tensor, settings: PasSettings) -> None:
        self.pyramid = shared_pyramid(*first.shape, settings.scales, settings.orientations)
        super().__init__(first, self.pyramid(first - first.mean()).flatten(1))

    def aim(self) -> None:
        # Summed over all pixels, Im(conj(S₀)·S) is the frame's product with one image per band.
        masks = self.pyramid.masks
        spectra = masks * torch.fft.fft2(self.anchor.reference.view(masks.shape))
        self._filters = -torch.fft.ifft2(spectra).imag.flatten(1)

    def project(self, changes: Tensor, out: Tensor) -> None:
        products = self.pyramid(changes).flatten(2) * self.reference.conj()
        out.copy_(torch.view_as_real(products).movedim(3, 1))

    def combine(self, weighted: Tensor) -> Tensor:
        return weighted.sum(2).T

    def shortcut(self, frames: Tensor, phase: np.ndarray) -> Tensor:
        parts = frames.split(max(PIXELS_AT_ONCE // self.first.numel(), 1))
        changes = (some.to(torch.float32, copy=True).sub_(self.anchor.frame) for some in parts)
        return torch.cat([some.flatten(1) @ self._filters.T for some in changes]).T


def _aligned_sum(bands: np.ndarray, fps: float) -> np.ndarray:
    """Bands may see one motion with opposite signs, or a little apart in time."""
    loudest, reach = bands[bands.var(axis=1).argmax()], round(LONGEST_LAG_SECONDS * fps)
    total = np.zeros_like(loudest)
    for band in np.pad(bands, [(0, 0), (reach, reach)]):
        match = np.correlate(band, loudest)
        lag = abs(match).argmax()
        total += np.sign(match[lag]) * band[lag : lag + len(total)]
    return total


def _high_pass(signals: np.ndarray, fps: float) -> np.ndarray:
    """Zero phase, on the signal and its mirror image so that the ends do not click."""
    count = signals.shape[1]
    rise = (np.fft.rfftfreq(2 * count, 1 / fps) / min(HIGH_PASS_HZ, fps / 20)) ** 4
    response = rise / (1 + rise)
    return np.stack(
        [np.fft.irfft(np.fft.rfft(np.r_[row, row[::-1]]) * response)[:count] for row in signals]
    )
