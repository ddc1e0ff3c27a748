"""Pseudo-acoustic signals: each chosen pixel as a microphone (Wang et al., 2025, section 2.2)."""

from dataclasses import dataclass
from functools import cached_property

import numba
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
CORRECTION_LOST_ENERGY = 1e-2  # The correction is small, so rough filters will do for it.
PARTS = (-1j, 1)  # real, imaginary: Re(conj(S₀)·S) is Im(conj(−i·S₀)·S).
FADED = 3  # times weaker than in the first frame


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
    farthest = 0.13  # Beyond it, a signal whose bands nearly cancel is wrong before the others.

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

    def aim(self) -> None:
        anchor, fine = self.anchor, self.settings.orientations
        # Where drift takes a band near zero, its phase turns fast, so it is followed by itself.
        is_faded = anchor.value.abs() * FADED < self.weight
        self._faded = bands, pixels = is_faded.nonzero(as_tuple=True)
        reference = anchor.reference * ~is_faded
        alone = self.reference[:, pixels] * (bands == torch.arange(len(reference))[:, None])
        linear = self.linear_filters
        self._bank = FilterBank(
            linear.with_weights(_weights(reference)),
            *(
                self._fine_filters[band].with_weights(_weights(turn * reference[band, None]))
                for turn in PARTS
                for band in range(fine)
            ),
            *(linear.with_weights(_weights(turn * alone), pixels) for turn in PARTS),
        )

    def shortcut(self, frames: Tensor, phase: np.ndarray) -> Tensor:
        """Linear in the frame, and corrected at the finest scale, where phase turns fastest."""
        count, fine = len(self.pixels), self.settings.orientations
        outputs = self._bank(frames, self.anchor.frame).contiguous()
        changes, corrected, faded = outputs.tensor_split([count, (1 + 2 * fine) * count])
        _correct(changes.numpy(), corrected.numpy(), self.weight[:fine].numpy())
        if len(faded):
            bands, pixels = self._faded
            points = (bands * count + pixels).numpy()
            value = torch.complex(*faded.chunk(2)) + self.anchor.value[bands, pixels, None]
            followed, last = value.angle().T.contiguous(), self.phase[points]
            self.unwrap(followed, last, points)
            phase[points] = last
            turned = followed - self.anchor.phase[bands, pixels]
            changes.index_add_(0, pixels, (turned * self.weight[bands, pixels]).T)
        return changes

    def error(self, differences: Tensor) -> float:
        """A faded band may well be a whole turn from the anchor."""
        return float(differences.index_fill(0, self._faded[1], 0).norm())

    @cached_property
    def linear_filters(self) -> Filters:
        """All bands of a pixel fold into one real filter: Σ Im(conj(S₀)·kernel)."""
        return self._fold(slice(None), self.reference, LINEAR_LOST_ENERGY)

    def band_filters(self) -> list[Filters]:
        """The real part of conj(S₀)·S for each band, then the imaginary part."""
        return [
            self._fold(slice(band, band + 1), turn * self.reference, LINEAR_LOST_ENERGY)
            for turn in PARTS
            for band in range(len(self.reference))
        ]

    @cached_property
    def _fine_filters(self) -> list[Filters]:
        return [
            self._fold(slice(band, band + 1), self.reference, CORRECTION_LOST_ENERGY)
            for band in range(self.settings.orientations)
        ]

    def _fold(self, bands: slice, reference: Tensor, lost_energy: float) -> Filters:
        kernels = self.pyramid.kernels[bands]
        basis = torch.cat([kernels.imag, -kernels.real])
        return Filters.near(basis, _weights(reference[bands]), self.pixels, lost_energy)


@numba.njit(cache=True, parallel=True, fastmath=True, error_model="numpy")
def _correct(changes: np.ndarray, parts: np.ndarray, weights: np.ndarray) -> None:
    """Add what the weighted phase of each band has beyond its linear term. `parts` are the changes
    of conj(S₀)·S: (real and imaginary × bands × signals, frames)."""
    for signal in numba.prange(len(changes)):
        for band in range(len(weights)):
            row, weight = band * len(changes) + signal, weights[band, signal]
            real, imag, out = parts[row], parts[row + weights.size], changes[signal]
            for frame in range(len(out)):
                out[frame] += weight * _angle(real[frame] + weight, imag[frame]) - imag[frame]


@numba.njit(inline="always")
def _angle(real: np.float32, imag: np.float32) -> np.float32:
    """atan2 within 0.001, and exact in its slope at 0. Unlike that, it runs on vectors."""
    across, up = abs(real), abs(imag)
    ratio = min(across, up) / max(across, up, np.float32(1e-37))
    square = ratio * ratio
    bend = np.float32(-0.3276) + square * (np.float32(0.1593) - square * np.float32(0.0465))
    angle = ratio + ratio * square * bend
    angle = np.float32(np.pi / 2) - angle if up > across else angle
    angle = np.float32(np.pi) - angle if real < 0 else angle
    return -angle if imag < 0 else angle


def _weights(reference: Tensor) -> Tensor:
    """Complex (bands, pixels) to the (pixels, basis) that give Im(conj(reference)·S)."""
    return torch.cat([reference.real, reference.imag]).T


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
