"""Weighted phase change against the first frame (Wang et al., 2025, equations 2 and 3).

For motion far below a pixel, A₀²·Δφ equals Im(conj(S₀)·S), which is linear in the frame and
much cheaper. When the picture drifts, a frame nearby takes the first one's place as the anchor of
that shortcut, and the equations give the anchor's own phase. A part of the video takes the shortcut
only if that agrees with the equations on the part's most displaced frame.
"""

import math
import sys
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numba
import numpy as np
import torch
from torch import Tensor

from silentbench.media.video import Video
from silentbench.progress import Advance

# So that spectra and phases stay in the processor's cache.
EXACT_PIXELS_AT_ONCE = 1 << 19
EXACT_VALUES_AT_ONCE = 3 << 15
# Fewer frames do not repay a check by the equations, or a new anchor.
FRAMES_FOR_A_CHECK, FRAMES_IN_A_BLOCK, SHORTEST_PART = 4096, 1024, 32
MOST_GAIN = 8
MOST_TRUSTED = 1.5  # times the change that was last checked
ADRIFT_RADIANS = 0.06  # a frame's mean change of phase, past which the next part gets a new anchor
NOISE_MARGIN = 4  # amplitude over frame-to-frame jitter, below which a phase is not unwrapped


@dataclass(frozen=True)
class Anchor:
    frame: Tensor  # (1, height, width)
    # These are (bands, points):
    value: Tensor  # conj(S₀)·S
    phase: Tensor  # of that, unwrapped
    reference: Tensor  # Near this frame, A₀²·Δφ is Im(conj(reference)·ΔS).


class PhaseMeter(ABC):
    """Turns frames into signals. A subclass says where phase is read and how it is summed."""

    tolerance: float  # the shortcut's greatest relative RMS error on the frame that is checked
    farthest: float  # radians: the greatest mean change of phase there

    def __init__(self, first: Tensor, reference: Tensor) -> None:
        """first: (height, width); reference: its complex (bands, points)."""
        self.first, self.reference = first, reference
        self.weight = reference.real**2 + reference.imag**2
        self.phase = np.zeros(reference.numel(), np.float32)  # near that of the last frame read
        self._is_steady: np.ndarray | None = None
        self._frames_at_once = max(EXACT_VALUES_AT_ONCE // reference.numel(), 2)
        self._part, self._is_adrift = sys.maxsize, False
        self._unchecked, self._trusted_reach, self._adrift_reach = 0, 0.0, 0.0

    @abstractmethod
    def project(self, changes: Tensor, out: Tensor) -> None:
        """Write conj(S₀)·S of float (frames, height, width) to `out`, as its real and imaginary
        parts: (frames, 2, bands, points)."""

    @abstractmethod
    def combine(self, weighted: Tensor) -> Tensor:
        """(frames, bands, points) to (signals, frames)."""

    @abstractmethod
    def aim(self) -> None:
        """Make the shortcut's filters for `anchor`."""

    @abstractmethod
    def shortcut(self, frames: Tensor, phase: np.ndarray) -> Tensor:
        """(frames, height, width) to their change since the anchor: (signals, frames). `phase` is
        the anchor's, and takes the last frame's wherever that is far from it."""

    def error(self, differences: Tensor) -> float:
        """The size of the shortcut's (signals, 1) differences from the equations."""
        return float(differences.norm())

    def measure(self, video: Video, advance: Advance | None = None) -> np.ndarray:
        """(signals, frames), not yet centred or scaled."""
        signals = room_for(len(self.combine(self.weight[None])), video)
        self._anchor_at(self.first[None])
        done = 0
        for block in video.blocks(FRAMES_IN_A_BLOCK):
            for values in self._measured(as_tensor(block)):
                signals[:, done : done + values.shape[1]] = values
                done += values.shape[1]
            if advance:
                advance(len(block))
        return signals.numpy()

    def _measured(self, frames: Tensor) -> Iterator[Tensor]:
        """In parts that are as long as the drift allows."""
        self._part = min(2 * self._part, max(len(frames), SHORTEST_PART))
        while len(frames):
            part = frames[: self._part]
            if (values := self._fast(part)) is None and len(part) > SHORTEST_PART:
                self._part = max(len(part) // 2, SHORTEST_PART)
                continue
            if values is None:
                values, self._part = self._exact(frames), SHORTEST_PART // 2
            yield values
            frames = frames[values.shape[1] :]

    def _fast(self, frames: Tensor) -> Tensor | None:
        """From the anchor that there is, or else from a new one. None if neither will do."""
        if not self._is_adrift and (values := self._checked(frames)) is not None:
            return values
        self._find_steady_bands(frames)
        middle = len(frames) // 2
        self._anchor_at(frames[middle : middle + 1])
        self._is_adrift = True
        return self._checked(frames)

    def _anchor_at(self, frame: Tensor) -> None:
        real, imag = (part[0] for part in self._against_first(frame))
        value, phase = torch.complex(real, imag), torch.atan2(imag, real)
        self.unwrap(phase.view(1, -1), self.phase.copy())
        # S over its own squared amplitude, but never far beyond it where the band fades.
        power = real**2 + imag**2
        gain = value * (self.weight / power.maximum(self.weight**2 / MOST_GAIN**2)).nan_to_num()
        self.anchor = Anchor(frame.float(), value, phase, self.reference * gain)
        self.aim()

    def _checked(self, frames: Tensor) -> Tensor | None:
        phase = self.anchor.phase.flatten().numpy().copy()
        changes = self.shortcut(frames, phase)
        probe = _farthest(changes)
        reach = float(changes[:, probe].double().norm())
        # A block of large frames is short, and need not be checked if it moves no further.
        self._unchecked += len(frames)
        if self._unchecked >= FRAMES_FOR_A_CHECK or not reach < self._trusted_reach:
            self._unchecked, self._trusted_reach = 0, 0
            if (turned := self._turn(frames[probe], changes[:, probe])) is None:
                return None
            self._trusted_reach = reach * min(MOST_TRUSTED, self.farthest / (turned or 1))
            self._adrift_reach = reach * ADRIFT_RADIANS / turned if turned else math.inf
        # An anchor that is left far behind would make a click when it is moved at last.
        self._is_adrift = reach > self._adrift_reach
        self.phase = phase
        return changes.add_(self.combine((self.weight * self.anchor.phase)[None]))

    def _turn(self, frame: Tensor, change: Tensor) -> float | None:
        """Its mean change of phase from the anchor, if the equations bear out the shortcut's."""
        value = torch.complex(*self._against_first(frame)) * self.anchor.value.conj().sgn()
        weighted = self.weight * torch.atan2(value.imag.contiguous(), value.real.contiguous())
        turned = float(weighted.abs().mean() / self.weight.mean().clamp(min=1e-37))
        exact = self.combine(weighted).double()  # Squares of 32-bit pixels' signals pass float32.
        agrees = self.error(exact - change) <= self.tolerance * exact.norm()
        return turned if agrees and turned <= self.farthest else None

    def _against_first(self, frames: Tensor) -> tuple[Tensor, Tensor]:
        """conj(S₀)·S. Taking the difference first keeps tiny motion above float32's rounding."""
        step = max(EXACT_PIXELS_AT_ONCE // self.first.numel(), 1)
        parts = torch.empty(len(frames), 2, *self.weight.shape)
        for some, out in zip(frames.split(step), parts.split(step), strict=True):
            self.project(some.to(torch.float32, copy=True).sub_(self.first), out)
        return parts[:, 0].add_(self.weight), parts[:, 1]

    def _exact(self, frames: Tensor) -> Tensor:
        parts = frames.split(self._frames_at_once)
        return torch.cat([self._unwrapped(some) for some in parts], dim=1)

    def _unwrapped(self, frames: Tensor) -> Tensor:
        real, imag = self._against_first(frames)
        phase = torch.atan2(imag, real)
        self.unwrap(phase.flatten(1), self.phase)
        return self.combine(phase.mul_(self.weight))

    def unwrap(self, phase: Tensor, last: np.ndarray, points: Any = slice(None)) -> None:
        """Of (frames, all bands' points), or of these: in place, going on from `last`."""
        if self._is_steady is not None:
            _unwrap(phase.numpy(), last, self._is_steady[points])

    def _find_steady_bands(self, frames: Tensor) -> None:
        """Unwrapping a band that holds only noise would turn it into a random walk."""
        if self._is_steady is None and len(frames) > 1:
            real, imag = self._against_first(frames[: self._frames_at_once])
            steps = torch.hypot(real.diff(dim=0), imag.diff(dim=0))
            amplitude = self.weight.sqrt()
            jitter = (steps / amplitude.clamp(min=1e-20)).median(dim=2).values.amin(dim=0)
            self._is_steady = (amplitude > NOISE_MARGIN * jitter[:, None]).flatten().numpy()


def first_frame(video: Video) -> Tensor:
    video.check_region()
    return as_tensor(video.first_frame()).float()


def room_for(signals: int, video: Video) -> Tensor:
    """Empty (signals, frames)."""
    video.check_length(signals)
    return torch.empty(signals, video.count)


def as_tensor(frames: np.ndarray) -> Tensor:
    """Without a copy, if the frames are writable, in order and of a camera's type."""
    kind = frames.dtype if frames.dtype in (np.uint8, np.uint16) else np.dtype(np.float32)
    is_plain = frames.flags.writeable and min(frames.strides) >= 0
    return torch.from_numpy(np.array(frames, kind, order="C", copy=None if is_plain else True))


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
