"""A complex steerable pyramid with no downsampling (Wang et al., 2025, equation 1), whole or at
chosen pixels."""

import math
from functools import cached_property, lru_cache

import numba
import numpy as np
import torch
from torch import Tensor

from silentbench.vibration.filter_bank import follow_torch_threads


class Pyramid:
    """Portilla and Simoncelli's filters. Bands run by scale, finest first, then orientation."""

    def __init__(self, height: int, width: int, scales: int, orientations: int) -> None:
        self.shape = (height, width)
        down = 2 * torch.fft.fftfreq(height, dtype=torch.float64)[:, None]  # 1 is Nyquist
        across = 2 * torch.fft.fftfreq(width, dtype=torch.float64)
        octave, angle = torch.log2(torch.hypot(down, across)), torch.atan2(down, across)
        order = orientations - 1
        gain = 2 ** (order + 1) / math.sqrt(orientations * math.comb(2 * order, order))
        masks = torch.stack(
            [
                gain
                * torch.cos(math.pi / 2 * (octave + scale + 1).clamp(-1, 1))
                * torch.cos(angle - math.pi * turn / orientations).clamp(min=0) ** order
                for scale in range(scales)
                for turn in range(orientations)
            ]
        )
        self.masks = torch.where(masks > 1e-9, masks, 0).float()  # (bands, height, width)

    def __call__(self, frames: Tensor) -> Tensor:
        """(..., height, width) to complex (..., bands, height, width)."""
        return torch.fft.ifft2(torch.fft.fft2(frames).unsqueeze(-3) * self.masks)

    @cached_property
    def kernels(self) -> Tensor:
        """Each band's response to an impulse at (0, 0): complex (bands, height, width)."""
        return torch.fft.ifft2(self.masks)


shared_pyramid = lru_cache(maxsize=2)(Pyramid)


class Sampler:
    """A band fills a narrow strip of the spectrum. So we invert along the strip by FFT, and
    across it by a short sum at the chosen pixels: a fifth of the whole pyramid's transforms."""

    def __init__(self, pyramid: Pyramid, pixels: Tensor, factors: Tensor) -> None:
        """Each value comes multiplied by its entry of the complex (bands, pixels) `factors`."""
        self.pyramid, self.pixels, self.factors = pyramid, pixels, factors
        # The sums grow faster than a whole FFT does, and lose to it on large, crowded frames.
        is_pruned = len(pixels) <= 8 * max(pyramid.shape)
        bands = zip(pyramid.masks.numpy(), factors.numpy(), strict=True)
        self.strips = [_Strip(mask, pixels.numpy(), factor) for mask, factor in bands if is_pruned]

    def __call__(self, frames: Tensor, out: Tensor) -> None:
        """(frames, height, width) to real and imaginary parts: (frames, 2, bands, pixels)."""
        if not self.strips:
            rows, columns = self.pixels.T
            for frame, parts in zip(frames, out, strict=True):
                values = self.pyramid(frame)[:, rows, columns] * self.factors
                parts.copy_(torch.view_as_real(values).movedim(2, 0))
            return
        follow_torch_threads()
        spectra = torch.fft.rfft2(frames).flatten(1).numpy()
        for band, strip in enumerate(self.strips):
            strip.sample(spectra, out.numpy()[:, :, band])


class _Strip:
    def __init__(self, mask: np.ndarray, pixels: np.ndarray, factors: np.ndarray) -> None:
        height, width = mask.shape
        # A real frame's FFT keeps half of the spectrum; the other half mirrors it, conjugated.
        down, across = np.mgrid[:height, :width]
        is_mirrored = across > width // 2
        down = np.where(is_mirrored, -down % height, down)
        sources = down * (width // 2 + 1) + np.minimum(across, width - across)
        gains = mask * np.array([np.ones(mask.shape), 1 - 2 * is_mirrored]) / mask.size
        if mask.any(0).sum() < mask.any(1).sum():
            mask, sources, gains, pixels = mask.T, sources.T, gains.mT, pixels[:, ::-1]

        lines = np.union1d(np.flatnonzero(mask.any(1)), [1 % len(mask)])  # never none
        inside = mask[lines] > 0
        self.targets = np.flatnonzero(inside).astype(np.uint32)
        self.sources = sources[lines][inside].astype(np.uint32)
        self.gains = np.ascontiguousarray(gains[:, lines][:, inside].T, np.float32)
        self.columns = pixels[:, 1].astype(np.uint32)
        turn = np.exp(-2j * np.pi * np.arange(len(mask)) / len(mask)).astype(np.complex64)
        waves = turn[np.outer(pixels[:, 0], lines) % len(mask)] * factors.conj()[:, None]
        # Dot products with these give the real and the imaginary part of the sum.
        self.waves = np.stack([waves, 1j * waves], axis=1).view(np.float32)
        self._masked = np.zeros((0, *inside.shape), np.complex64)

    def sample(self, spectra: np.ndarray, out: np.ndarray) -> None:
        if len(self._masked) < len(spectra):  # Outside the mask, it stays zero from call to call.
            self._masked = np.zeros((len(spectra), *self._masked.shape[1:]), np.complex64)
        strip = self._masked[: len(spectra)]
        _mask(spectra, self.sources, self.targets, self.gains, strip.reshape(len(spectra), -1))
        inverted = torch.fft.ifft(torch.from_numpy(strip), norm="forward")
        _sum_across(inverted.numpy().view(np.float64), self.columns, self.waves, out)


@numba.njit(cache=True, parallel=True, fastmath=True)
def _mask(
    spectra: np.ndarray,
    sources: np.ndarray,
    targets: np.ndarray,
    gains: np.ndarray,
    strip: np.ndarray,
) -> None:
    for frame in numba.prange(len(spectra)):
        spectrum, out = spectra[frame], strip[frame]
        for i in range(len(sources)):
            value = spectrum[sources[i]]
            out[targets[i]] = complex(value.real * gains[i, 0], value.imag * gains[i, 1])


@numba.njit(cache=True, parallel=True, fastmath=True)
def _sum_across(strip: np.ndarray, columns: np.ndarray, waves: np.ndarray, out: np.ndarray) -> None:
    """`strip` is complex64 seen as float64, so that each value moves in one piece."""
    count, lines, length = strip.shape
    for frame in numba.prange(count):
        by_column = np.empty((length, lines))
        for line in range(lines):
            for column in range(length):
                by_column[column, line] = strip[frame, line, column]
        parts = by_column.view(np.float32)
        for pixel in range(len(columns)):
            real = imag = np.float32(0)
            for i in range(waves.shape[2]):
                real += parts[columns[pixel], i] * waves[pixel, 0, i]
                imag += parts[columns[pixel], i] * waves[pixel, 1, i]
            out[frame, 0, pixel], out[frame, 1, pixel] = real, imag
