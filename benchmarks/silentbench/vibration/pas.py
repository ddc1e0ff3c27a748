"""Pseudo-acoustic signals: each chosen pixel as a microphone (Wang et al., 2025, section 2.2)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from silentbench.media.audio import resample
from silentbench.media.video import Video
from silentbench.progress import Advance
from silentbench.vibration.filter_bank import FilterBank, Filters
from silentbench.vibration.phase import PhaseMeter, first_frame
from silentbench.vibration.pyramid import Sampler, shared_pyramid
from silentbench.vibration.settings import PasSettings

EDGE = 8  # pixels; nearer than this, filters wrap around and see the frame's seam as texture
LINEAR_LOST_ENERGY = 3e-4
CORRECTION_LOST_ENERGY = 5e-3  # The correction is small, so rough filters will do for it.


@dataclass(frozen=True)
class Pas:
    signals: np.ndarray  # (signals, frames), each centred and scaled to [-1, 1]
    pixels: np.ndarray  # (signals, 2): row, column
    fps: float

    def at_rate(self, rate: float | None) -> np.ndarray:
        if rate is None or rate == self.fps:
            return self.signals
        signals = np.ascontiguousarray(resample(self.signals, self.fps, rate))
        return normalise(signals) if signals.size else signals


def extract_pas(
    video: Video,
    settings: PasSettings | None = None,
    signals: int | None = None,
    advance: Advance | None = None,
) -> Pas:
    """One signal for each region, row by row, or only the `signals` strongest ones."""
    meter = PixelMeter(first_frame(video), settings or PasSettings(), signals)
    return Pas(normalise(meter.measure(video, advance)), meter.pixels.numpy(), video.fps)


class PixelMeter(PhaseMeter):
    tolerance = 0.025

    def __init__(self, first: Tensor, settings: PasSettings, signals: int | None) -> None:
        self.settings = settings
        self.pyramid = shared_pyramid(*first.shape, settings.scales, settings.orientations)
        bands = self.pyramid(first - first.mean())
        amplitude = (bands.real**2 + bands.imag**2).sqrt().sum(0)
        self.pixels = choose_pixels(amplitude, settings.region, settings.percentile)
        if signals is not None:
            self.pixels = strongest(self.pixels, amplitude, signals)
        super().__init__(first, bands[:, self.pixels[:, 0], self.pixels[:, 1]])
        self._sampler = Sampler(self.pyramid, self.pixels, self.reference.conj().resolve_conj())

    def project(self, changes: Tensor, out: Tensor) -> None:
        self._sampler(changes, out)

    def combine(self, weighted: Tensor) -> Tensor:
        return weighted.sum(1).T  # equation 4

    def shortcut(self, frames: Tensor) -> Tensor:
        """Linear in the frame, and corrected at the finest scale, where phase turns fastest."""
        count, fine = len(self.pixels), self.settings.orientations
        outputs = self._bank(frames) - self._at_rest
        real, imag = outputs[count:].view(2, fine, count, -1)
        weight = self.weight[:fine, :, None]
        return outputs[:count] + (weight * torch.atan2(imag, real + weight) - imag).sum(0)

    def linear_filters(self) -> Filters:
        """All bands of a pixel fold into one real filter: Σ Im(conj(S₀)·kernel)."""
        return self._fold(slice(None), self.reference, LINEAR_LOST_ENERGY)

    def band_filters(self) -> list[Filters]:
        """The real part of conj(S₀)·S for each band, then the imaginary part."""
        return [
            self._fold(slice(band, band + 1), turn * self.reference, LINEAR_LOST_ENERGY)
            for turn in (-1j, 1)
            for band in range(len(self.reference))
        ]

    @cached_property
    def _bank(self) -> FilterBank:
        # Re(conj(S₀)·S) is Im(conj(−i·S₀)·S).
        fine = [
            self._fold(slice(band, band + 1), turn * self.reference, CORRECTION_LOST_ENERGY)
            for turn in (-1j, 1)
            for band in range(self.settings.orientations)
        ]
        return FilterBank(self.linear_filters(), *fine)

    @cached_property
    def _at_rest(self) -> Tensor:
        return self._bank(self.first[None])

    def _fold(self, bands: slice, reference: Tensor, lost_energy: float) -> Filters:
        kernels, reference = self.pyramid.kernels[bands], reference[bands]
        basis = torch.cat([kernels.imag, -kernels.real])
        weights = torch.cat([reference.real, reference.imag]).T
        return Filters(basis, weights, self.pixels, lost_energy)


def choose_pixels(amplitude: Tensor, region: int, percentile: float) -> Tensor:
    """In each region, the pixel nearest min + percentile·(max − min): (regions, 2)."""
    height, width = amplitude.shape
    tall, wide = min(region, height), min(region, width)
    padded = functional.pad(amplitude, (0, -width % wide, 0, -height % tall), value=torch.nan)
    regions = padded.unfold(0, tall, tall).unfold(1, wide, wide).flatten(2)
    low = regions.nan_to_num(torch.inf).amin(2, keepdim=True)
    high = regions.nan_to_num(0).amax(2, keepdim=True)
    best = (regions - low - percentile * (high - low)).abs().nan_to_num(torch.inf).argmin(2)
    rows = torch.arange(0, height, tall)[:, None] + best // wide
    columns = torch.arange(0, width, wide) + best % wide
    return torch.stack([rows.flatten(), columns.flatten()], dim=1)


def strongest(pixels: Tensor, amplitude: Tensor, count: int) -> Tensor:
    """The `count` pixels of most amplitude, taking those at the frame's edge last."""
    is_inside = ((pixels >= EDGE) & (pixels < torch.tensor(amplitude.shape) - EDGE)).all(1)
    merit = amplitude[pixels[:, 0], pixels[:, 1]] + is_inside * amplitude.max()
    return pixels[merit.argsort(descending=True, stable=True)[:count]]


def normalise(signals: np.ndarray) -> np.ndarray:
    """Centre each signal and scale it to [-1, 1], in place. A flat one becomes zeros."""
    signals -= signals.mean(axis=-1, keepdims=True, dtype=np.float64).astype(signals.dtype)
    peak = np.maximum(signals.max(axis=-1, keepdims=True), -signals.min(axis=-1, keepdims=True))
    signals /= np.where(peak > 0, peak, 1)
    return signals
