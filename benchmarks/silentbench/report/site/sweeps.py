"""Simulated boards that differ in one setting, such as loudness, frame rate or light, as curves."""

from collections import defaultdict
from dataclasses import dataclass

from silentbench.report.boards import Board, Row
from silentbench.report.site.plots import Axis, linear_axis, log_axis, score_axis
from silentbench.settings import flattened
from silentbench.storage import digest

LOG_FROM_RATIO = 8  # Values as far apart as this get a logarithmic axis.


@dataclass(frozen=True)
class Stop:
    value: float  # of the setting
    board: Board
    row: Row


@dataclass(frozen=True)
class Sweep:
    setting: str
    board: Board  # the first; the others differ from it only in the setting
    curves: list[list[Stop]]  # one for each system, by rising value
    across: Axis
    up: Axis

    @property
    def labels(self) -> list[str]:
        return [label for label in self.board.labels if not label.startswith(f"{self.setting}=")]


def find_sweeps(boards: list[Board]) -> list[Sweep]:
    families: dict[tuple[str, str], list[tuple[float, Board]]] = defaultdict(list)
    for board in boards:
        condition = dict(flattened(board.test.simulation or {}))
        for setting, value in condition.items():
            if setting != "seed" and isinstance(value, int | float):
                rest = board.test.model_copy(update={"simulation": condition | {setting: None}})
                families[setting, rest.board_key].append((value, board))
    found = (_sweep(setting, members) for (setting, _), members in families.items())
    return [sweep for sweep in found if sweep]


def _sweep(setting: str, members: list[tuple[float, Board]]) -> Sweep | None:
    by_system: dict[str, dict[float, Stop]] = defaultdict(dict)
    for value, board in sorted(members, key=lambda member: member[0]):
        for row in board.systems:
            record = row.record
            system = digest(record.system, record.recipe, record.settings, record.training)
            by_system[system].setdefault(value, Stop(value, board, row))
    if not (curves := [list(stops.values()) for stops in by_system.values() if len(stops) > 1]):
        return None
    stops = [stop for curve in curves for stop in curve]
    values, board = [stop.value for stop in stops], stops[0].board
    is_wide = 0 < LOG_FROM_RATIO * min(values) <= max(values)
    across = log_axis(values, 4) if is_wide else linear_axis(values, 6)
    return Sweep(setting, board, curves, across, score_axis(board, [s.row for s in stops], 7))
