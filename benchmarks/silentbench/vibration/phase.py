"""Weighted phase change against the first frame (Wang et al., 2025, equations 2 and 3).

For motion far below a pixel, A₀²·Δφ equals Im(conj(S₀)·S), which is linear in the frame and
much cheaper. Each block of frames takes that shortcut only if it agrees with the equations on
the block's most displaced frame.
"""

import math
from abc import ABC, abstractmethod

import numba
import numpy as np
import torch
from torch import Tensor

from silentbench.media.video import Video
from silentbench.progress import Advance

# So that spectra and phases stay in the processor's cache.
EXACT_PIXELS_AT_ONCE = 1 << 19
EXACT_VALUES_AT_ONCE = 3 << 15
CALMER = 0.8  # The shortcut is tried again when motion falls to this share of where it failed.
FAR_RADIANS = 1  # a frame's mean change of phase, past which it may soon wrap
NEAR_MISS = 2  # tolerances
NOISE_MARGIN = 4  # amplitude over frame-to-frame jitter, below which a phase is not unwrapped


class PhaseMeter(ABC):
    """Turns frames into signals. A subclass says where phase is read and how it is summed."""

    tolerance: float  # the shortcut's greatest relative RMS error on the frame that is checked

    def __init__(self, first: Tensor, reference: Tensor) -> None:
        """first: (height, width); reference: its complex (bands, points)."""
        self.first, self.reference = first, reference
        self.weight = reference.real**2 + reference.imag**2
        self._phase = np.zeros(reference.numel(), np.float32)  # at the last frame read
        self._can_unwrap: Tensor | None = None

    @abstractmethod
    def project(self, changes: Tensor, out: Tensor) -> None:
        """Write conj(S₀)·S of float (frames, height, width) to `out`, as its real and imaginary
        parts: (frames, 2, bands, points)."""

    @abstractmethod
    def combine(self, weighted: Tensor) -> Tensor:
        """(frames, bands, points) to (signals, frames)."""

    @abstractmethod
    def shortcut(self, frames: Tensor) -> Tensor:
        """(frames, height, width) to (signals, frames)."""

    def measure(self, video: Video, advance: Advance | None = None) -> np.ndarray:
        """(signals, frames), not yet centred or scaled."""
        signals = room_for(len(self.combine(self.weight[None])), video)
        done, is_small, failed_at = 0, True, math.inf
        for block in video.blocks():
            frames = as_tensor(block)
            if is_small:
                values = self.shortcut(frames)
                probe = _farthest(values)
                is_small = self._holds(values[:, probe], frames[probe])
                failed_at = math.inf
            if is_small:
                self._phase[:] = 0
            else:
                values = self._exact(frames)
                probe = _farthest(values)
                if (reach := float(values[:, probe].double().norm())) < CALMER * failed_at:
                    pair = self.shortcut(frames[probe]), values[:, probe]
                    is_small = self._agree(*pair)
                    # Noise alone can cause a near miss, and noise never calms.
                    failed_at = math.inf if self._agree(*pair, NEAR_MISS) else reach
            signals[:, done : done + len(frames)] = values
            done += len(frames)
            if advance:
                advance(len(frames))
        return signals.numpy()

    def _against_first(self, frames: Tensor) -> tuple[Tensor, Tensor]:
        """conj(S₀)·S. Taking the difference first keeps tiny motion above float32's rounding."""
        step = max(EXACT_PIXELS_AT_ONCE // self.first.numel(), 1)
        parts = torch.empty(len(frames), 2, *self.weight.shape)
        for some, out in zip(frames.split(step), parts.split(step), strict=True):
            self.project(some.to(torch.float32, copy=True).sub_(self.first), out)
        return parts[:, 0].add_(self.weight), parts[:, 1]

    def _agree(self, shortcut: Tensor, exact: Tensor, leniency: float = 1) -> bool:
        exact = exact.double()  # Squares of 32-bit pixels' signals pass float32's range.
        return bool((exact - shortcut).norm() <= leniency * self.tolerance * exact.norm())

    def _holds(self, shortcut: Tensor, frame: Tensor) -> bool:
        """Both sides wrap alike, so agreeing proves nothing once the phase has gone far."""
        real, imag = self._against_first(frame)
        weighted = self.weight * torch.atan2(imag, real)
        is_near = weighted.abs().double().sum() <= FAR_RADIANS * self.weight.double().sum()
        return bool(is_near) and self._agree(shortcut, self.combine(weighted))

    def _exact(self, frames: Tensor) -> Tensor:
        step = max(EXACT_VALUES_AT_ONCE // self.weight.numel(), 2)
        return torch.cat([self._unwrapped(some) for some in frames.split(step)], dim=1)

    def _unwrapped(self, frames: Tensor) -> Tensor:
        real, imag = self._against_first(frames)
        if self._can_unwrap is None and len(frames) > 1:
            # Unwrapping a band that holds only noise would turn it into a random walk.
            steps = torch.hypot(real.diff(dim=0), imag.diff(dim=0))
            amplitude = self.weight.sqrt()
            jitter = (steps / amplitude.clamp(min=1e-20)).median(dim=2).values.amin(dim=0)
            self._can_unwrap = amplitude > NOISE_MARGIN * jitter[:, None]
        phase = torch.atan2(imag, real)
        if self._can_unwrap is not None:
            _unwrap(phase.flatten(1).numpy(), self._phase, self._can_unwrap.flatten().numpy())
        return self.combine(phase.mul_(self.weight))


def first_frame(video: Video) -> Tensor:
    video.check_region()
    return as_tensor(video.first_frame()).float()


def room_for(signals: int, video: Video) -> Tensor:
    """Empty (signals, frames)."""
    video.check_length(signals)
    return torch.empty(signals, video.count)


def as_tensor(frames: np.ndarray) -> Tensor:
    """Without a copy, if the frames are writable, run forward and have a camera's type."""
    is_plain = (
        frames.dtype in (np.uint8, np.uint16, np.float32)
        and frames.flags.writeable
        and min(frames.strides) >= 0
    )
    return torch.from_numpy(frames if is_plain else frames.astype(np.float32, order="C"))


def _farthest(signals: Tensor) -> slice:
    frame = int(signals.abs().sum(0).argmax())
    return slice(frame, frame + 1)


@numba.njit(cache=True, fastmath=True)
def _unwrap(phase: np.ndarray, last: np.ndarray, can_unwrap: np.ndarray) -> None:
    """Add whole turns to (frames, points) in place, so that it goes on smoothly from `last`."""
    turn = np.float32(math.tau)
    for now in phase:
        for point in range(len(now)):
            now[point] += turn * np.rint((last[point] - now[point]) / turn) * can_unwrap[point]
            last[point] = now[point]
