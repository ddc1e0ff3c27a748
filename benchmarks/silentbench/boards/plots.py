"""Where a plot's marks go, in per cent of its box, so that it fits any width with sharp text."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from matplotlib.ticker import Locator, LogLocator, MaxNLocator
from rich.cells import cell_len
lazy import pandas as pd

from silentbench.boards.board import Board, Entry, shortened
from silentbench.settings import flattened
from silentbench.storage import digest

# The scatter plot's box in pixels, on a phone and on a desk, and the room that a label takes.
WIDTHS, HEIGHT = {"": 260, "roomy": 600}, 320
LETTER, LINE, DOT = 6.5, 15, 8
LONGEST_LABEL = 36
MARGIN = 0.05
LOG_FROM_RATIO = 8  # A sweep of values as far apart as this gets a logarithmic axis.

Box = tuple[float, float, float, float]  # left, right, top, bottom


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    locator: Locator
    scale: float = 1  # turns a value into its tick, as a fraction into a percentage
    warp: Callable[[float], float] = float

    def at(self, value: float) -> float:
        low, high = self.warp(self.low), self.warp(self.high)
        return round(100 * (self.warp(value) - low) / (high - low), 2)

    @cached_property
    def ticks(self) -> list[tuple[float, str]]:
        """Each one's place and text."""
        ticks = self.locator.tick_values(self.low * self.scale, self.high * self.scale)
        return [(at, f"{t:zg}") for t in ticks if 0 <= (at := self.at(t / self.scale)) <= 100]


def linear_axis(values: Sequence[float], steps: int, scale: float = 1) -> Axis:
    """A little wider than the values."""
    low, high = min(values), max(values)
    margin = max(MARGIN * (high - low), 1e-3 * abs(high)) or 1 / scale
    low = low - margin if low < 0 else max(low - margin, 0)
    return Axis(low, high + margin, MaxNLocator(steps, steps=[1, 2, 2.5, 5, 10]), scale)


def log_axis(values: Sequence[float], steps: int) -> Axis:
    first = math.floor(math.log10(min(values)))
    last = max(math.ceil(math.log10(max(values))), first + 1)
    locator = LogLocator(subs=(1, 2, 5) if last - first <= 2 else (1,), numticks=steps + 1)
    return Axis(10.0**first, 10.0**last, locator, warp=math.log10)


def score_axis(board: Board, entries: Sequence[Entry], steps: int) -> Axis:
    ends = [end for entry in entries for end in (entry.score.low, entry.score.high)]
    return linear_axis(ends, steps, board.task.ranking.scaled(1))


@dataclass(frozen=True)
class Plot:
    across: Axis
    up: Axis
    marks: list[Any]  # points, or curves of them


@dataclass(frozen=True)
class Point:
    entry: Entry
    x: float
    y: float
    is_beaten: bool  # another is at least as good, and faster
    label: str
    side: int  # 1: the label is on the right; -1: on the left
    room: str  # where the label fits: "" everywhere, "roomy" on a wide screen, "crowded" nowhere


def against_speed(board: Board) -> Plot | None:
    """The ranking score over the real-time factor, where two systems or more were timed."""
    speeds = {entry: speed for entry in board.systems if (speed := entry.record.real_time_factor)}
    if len(speeds) < 2:
        return None
    across, up = log_axis(list(speeds.values()), 5), score_axis(board, list(speeds), 7)
    spots = {e: (across.at(speeds[e]), round(100 - up.at(e.score.value), 2)) for e in speeds}
    unbeaten = pd.Series(speeds).cummin().drop_duplicates().index  # from the best down
    taken = {
        room: [_box(x, y, width, -DOT / 2, DOT / 2, DOT) for x, y in spots.values()]
        for room, width in WIDTHS.items()
    }
    points = []
    for entry in sorted(speeds, key=lambda entry: entry not in unbeaten):
        (x, y), label = spots[entry], shortened(entry.name, LONGEST_LABEL)
        side, room = _place(x, y, LETTER * cell_len(label), taken)
        points.append(Point(entry, x, y, entry not in unbeaten, label, side, room))
    return Plot(across, up, points[::-1])  # The unbeaten are drawn last, on top.


def _place(x: float, y: float, length: float, taken: dict[str, list[Box]]) -> tuple[int, str]:
    """A label's side and room. It claims that room from the labels to come."""
    sides = (1, -1) if x < 50 else (-1, 1)
    for start, room in enumerate(WIDTHS):
        for side in sides:
            left, right = sorted((side * DOT, side * (DOT + length)))
            boxes = {r: _box(x, y, WIDTHS[r], left, right, LINE) for r in list(WIDTHS)[start:]}
            if all(_is_free(box, WIDTHS[r], taken[r]) for r, box in boxes.items()):
                for claimed, box in boxes.items():
                    taken[claimed].append(box)
                return side, room
    return sides[0], "crowded"


def _box(x: float, y: float, width: float, left: float, right: float, height: float) -> Box:
    x, y = x * width / 100, y * HEIGHT / 100
    return x + left, x + right, y - height / 2, y + height / 2


def _is_free(box: Box, width: float, taken: list[Box]) -> bool:
    left, right, top, bottom = box
    is_inside = left >= 0 and right <= width
    return is_inside and not any(
        left < other[1] and other[0] < right and top < other[3] and other[2] < bottom
        for other in taken
    )


def sweeps(boards: list[Board]) -> Iterator[Plot]:
    """Simulated boards that differ in one setting, as a curve of stops for each system."""
    columns = ["family", "system", "value", "setting", "board", "entry"]
    stops = pd.DataFrame([stop for board in boards for stop in _stops(board)], columns=columns)
    stops = stops.drop_duplicates(["family", "system", "value"])
    stops = stops[stops.duplicated(["family", "system"], keep=False)]
    for _, family in stops.groupby("family", sort=False):
        rising = family.sort_values("value", kind="stable")
        curves = [list(curve.itertuples()) for _, curve in rising.groupby("system", sort=False)]
        values = list(rising["value"])
        is_wide = 0 < LOG_FROM_RATIO * values[0] <= values[-1]
        across = log_axis(values, 4) if is_wide else linear_axis(values, 6)
        yield Plot(across, score_axis(curves[0][0].board, list(rising["entry"]), 7), curves)


def _stops(board: Board) -> Iterator[tuple[Any, ...]]:
    """Boards are of one family if they differ in that setting alone."""
    condition = dict(flattened(board.test.simulation or {}))
    fields = {"system", "recipe", "settings", "training"}
    systems = {entry: digest(entry.record.model_dump(include=fields)) for entry in board.systems}
    for setting, value in condition.items():
        if setting != "seed" and isinstance(value, int | float):
            rest = board.test.model_copy(update={"simulation": condition | {setting: None}})
            family = digest(setting, rest.board_key)
            for entry, system in systems.items():
                yield family, system, float(value), setting, board, entry
