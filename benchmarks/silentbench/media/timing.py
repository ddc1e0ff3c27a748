"""From the times that a file gives its frames to an even rate, with dropped frames in place."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from silentbench import limits
from silentbench.errors import BenchError
from silentbench.media.video import Video, spans
from silentbench.progress import counted, notify

RATE_PRECISION = 1e-4  # A header rounds its rate.
JITTER_FRAMES = 4  # A computer that stamps frames as they arrive may be so far off.


@dataclass(frozen=True)
class Timing:
    fps: float  # 0 if the file leaves it open
    shown: np.ndarray | None = None  # the stored frame at each step of `fps`; None: each in turn


def find_timing(
    ticks: np.ndarray, tick: float, stated: Sequence[float], path: Path
) -> Timing | None:
    """`ticks` are the frames' times, in units of `tick` seconds, and `stated` the header's rates,
    the likeliest first. None if the frames follow no one rate."""
    stated = [rate for rate in stated if 0 < rate < np.inf]
    if len(ticks) < 2 or not (tick and np.isfinite(ticks).all() and np.ptp(ticks)):
        return Timing(stated[0] if stated else 0)
    ticks = ticks - ticks[0]
    gaps, numbers = np.diff(ticks), np.arange(len(ticks))
    median = np.quantile(gaps, 0.5, method="lower")
    usual = gaps[abs(gaps - median) <= max(median / 3, 1)].mean()
    # A clock counts the frames in a gap if it ticks twice in each, or exactly once.
    periods = [1 / (rate * tick) for rate in stated]
    exact = [period for period in periods if np.isclose(period, 1)]
    for period in [period for period in (usual, *periods) if period >= 2] + exact:
        steps = np.rint(gaps / period)
        slots = np.r_[0, steps.cumsum()]
        is_usual = steps.min() == 1 and np.mean(steps == 1) > 1 / 3  # Any times fit a fine grid.
        if is_usual and _spread(ticks, slots) <= max(period / 2, 1.5):
            return _timing(slots, _rate(ticks, slots, tick, stated), path)
    if usual < 2 and gaps.min() >= 0:
        return _by_coarse_clock(ticks, tick, stated, path)
    return Timing(0) if _spread(ticks, numbers) <= JITTER_FRAMES * usual else None


def _by_coarse_clock(
    ticks: np.ndarray, tick: float, stated: Sequence[float], path: Path
) -> Timing | None:
    """Frames share a time, as in Matroska's milliseconds, so only the stated rate can count them.
    A gap is then found to within one tick."""
    numbers = np.arange(len(ticks))
    is_even = _spread(ticks, numbers) <= 1.5
    if stated:
        per_tick = stated[0] * tick
        late = ticks * per_tick - numbers  # in frames; rounding alone moves it by `per_tick`
        if is_even and abs(late[-1]) <= per_tick + RATE_PRECISION * len(ticks):
            return Timing(stated[0])
        lost = np.rint(np.maximum.accumulate(late) - late[ticks <= 2].max()).clip(0)
        is_misstated = is_even and lost[-1] >= len(ticks) / 2
        if np.ptp(late - lost) <= per_tick + 1.5 and not is_misstated:
            return _timing(numbers + lost, stated[0], path)
    return Timing(0) if is_even else None


def _spread(ticks: np.ndarray, slots: np.ndarray) -> float:
    """How far the times stray from the best even rate, in ticks."""
    centred = slots - slots.mean()
    return float(np.ptp(ticks - centred * (centred @ ticks) / (centred @ centred)))


def _rate(ticks: np.ndarray, slots: np.ndarray, tick: float, stated: Sequence[float]) -> float:
    """The header's, which is exact, if the times bear it out."""
    measured = float(slots[-1] / (ticks[-1] * tick))
    slack = 1 / ticks[-1] + RATE_PRECISION
    return next((rate for rate in stated if abs(rate / measured - 1) <= slack), measured)


def _timing(slots: np.ndarray, fps: float, path: Path) -> Timing:
    if slots[-1] == len(slots) - 1:
        return Timing(fps)
    limits.DROPPED_FRAMES.check(slots[-1] + 1 - len(slots), path)
    return Timing(fps, np.searchsorted(slots, np.arange(slots[-1] + 1), "right") - 1)


def timed(video: Video, timing: Timing | None, path: Path) -> Video:
    """High-speed video in which the frame before a gap stays until the gap ends."""
    if timing is None:
        raise BenchError(
            f"{path} changes its frame rate, and sound needs frames at even times. Save a part "
            "that has one rate."
        )
    if (shown := timing.shown) is None:
        return video
    dropped = counted(len(shown) - video.count, "frame")
    notify(f"{path} has dropped {dropped}. Time is kept: the picture stands still there.")

    def read(start: int, stop: int, size: int) -> Iterator[np.ndarray]:
        stored = int(shown[start])
        for block in video.read(stored, int(shown[stop - 1]) + 1, size):
            begin, end = np.searchsorted(shown, [stored, stored + len(block)]).clip(start, stop)
            yield from (block[shown[a:b] - stored] for a, b in spans(begin, end, size))
            stored += len(block)

    return replace(video, count=len(shown), read=read)
