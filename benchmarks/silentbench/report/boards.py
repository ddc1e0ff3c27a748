"""Results to boards: which rows stand together, in what order, and under what labels."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from silentbench.metrics.metric import Metric, Score
from silentbench.report import ranks
from silentbench.report.entries import Entry
from silentbench.report.variants import plain, tell_apart
from silentbench.results.record import DEMO_WARNING, Record
from silentbench.storage import digest, safe_name
from silentbench.tasks.task import OUR_TASKS, PROTOCOL_VERSION, Task
from silentbench.vibration.settings import condition_changes

KEY_DIGITS = 8


@dataclass(frozen=True, eq=False)
class Row:
    entry: Entry
    variant: str = ""  # what sets it apart from the system's other runs
    rank: int | None = None  # None for a floor or the ceiling

    @property
    def record(self) -> Record:
        return self.entry.record

    @property
    def score(self) -> Score:
        return self.entry.score

    @property
    def key(self) -> str:
        return self.entry.key

    @property
    def name(self) -> str:
        remark = self.variant if self.rank else self.record.role
        return f"{self.record.system} ({remark})" if remark else self.record.system

    @property
    def slug(self) -> str:
        return f"{safe_name(self.record.system)[:40]}-{self.key[:KEY_DIGITS]}"


@dataclass(frozen=True, eq=False)
class Board:
    key: str
    task: Task
    labels: list[str]
    systems: list[Row]  # from best to worst
    bounds: list[Row]  # the ceiling and the floors
    apart: np.ndarray  # whether the paired test separates each two of `systems`

    @property
    def rows(self) -> list[Row]:
        return self.systems + self.bounds

    @property
    def test(self) -> Record:
        """A record to read the facts from that all rows share."""
        return self.systems[0].record

    @property
    def ranking(self) -> Metric:
        return self.task.ranking

    @cached_property
    def metrics(self) -> list[Metric]:
        present = {name for row in self.rows for name in row.record.metrics}
        return [metric for name, metric in self.task.by_name.items() if name in present]

    @property
    def heading(self) -> str:
        return f"{self.task.name} on {self.test.dataset}"

    @property
    def title(self) -> str:
        return f"{self.heading} ({', '.join(self.labels)})" if self.labels else self.heading

    @property
    def warning(self) -> str:
        return DEMO_WARNING if self.test.dataset == "demo" else ""

    @property
    def slug(self) -> str:
        return f"{safe_name(self.task.name)}-{safe_name(self.test.dataset)}-{self.key}"

    def peers(self, row: Row) -> list[Row]:
        """The systems that the paired test cannot tell from this one."""
        apart = self.apart[self.systems.index(row)]
        return [self.systems[n] for n in np.flatnonzero(~apart) if self.systems[n] is not row]


def make_boards(entries: Iterable[Entry]) -> list[Board]:
    """The boards do not depend on the order of `entries`."""
    distinct = [min(copies, key=_preference) for copies in _grouped(entries, _identity).values()]
    boards = [
        _make_board(key, members)
        for key, members in _grouped(distinct, _board_key).items()
        if any(entry.record.role == "system" for entry in members)
    ]
    titles = Counter(board.title for board in boards)
    for number, board in enumerate(boards):
        if titles[board.title] > 1:
            labels = [*board.labels, f"test set {board.test.fingerprint[:KEY_DIGITS]}"]
            boards[number] = replace(board, labels=labels)
    return sorted(boards, key=_board_order)


def _make_board(key: str, entries: list[Entry]) -> Board:
    task = entries[0].record.as_task
    metric = task.ranking
    variants: dict[str, str] = {}
    for runs in _grouped(entries, lambda e: f"{e.record.role} {e.record.system}").values():
        variants |= tell_apart({entry.key: entry.record for entry in runs})
    rows = [Row(entry, variants[entry.key]) for entry in entries]
    sign = -1 if metric.higher_is_better else 1
    rows.sort(key=lambda row: (sign * row.score.value, row.record.system, row.variant))
    systems = [row for row in rows if row.record.role == "system"]
    apart = ranks.separated([r.entry.terms for r in systems], [r.entry.units for r in systems])
    ranked = [replace(r, rank=n) for r, n in zip(systems, ranks.shared_ranks(apart), strict=True)]
    bounds = [row for row in rows if row.record.role != "system"]
    return Board(key, task, _labels(systems[0].record), ranked, bounds, apart)


def _grouped(entries: Iterable[Entry], key: Callable[[Entry], str]) -> dict[str, list[Entry]]:
    groups: dict[str, list[Entry]] = {}
    for entry in entries:
        groups.setdefault(key(entry), []).append(entry)
    return groups


def _board_key(entry: Entry) -> str:
    return digest(entry.record.board_key, len(entry.terms))[:KEY_DIGITS]


def _identity(entry: Entry) -> str:
    """Every result of speech brings its own copy of each floor."""
    record = entry.record
    if record.role == "system":
        return entry.key
    return digest(_board_key(entry), record.role, record.system)


def _preference(entry: Entry) -> tuple[object, ...]:
    record = entry.record
    return not record.judge, not entry.was_scored_again, record.date, record.model_dump_json()


def _board_order(board: Board) -> tuple[object, ...]:
    """Within a task, the boards that say most come first."""
    test = board.test
    slight = (test.dataset == "demo", test.limited, test.synthetic, test.origin == "simulated")
    return [*OUR_TASKS, board.task].index(board.task), slight, board.title, board.key


def _labels(record: Record) -> list[str]:
    labels = list(record.labels)
    if record.simulation:
        changes = condition_changes(record.simulation)
        changes |= {"seed": seed} if (seed := record.simulation.get("seed")) else {}
        keys = sorted(changes, key=lambda key: (key != "condition", key))
        labels += [f"{key}={plain(changes[key])}" for key in keys]
    elif record.origin == "simulated":
        labels.append("condition unknown")
    if left_out := record.metrics[record.as_task.ranking.name].left_out:
        labels.append(f"{left_out:,} left out")
    if record.protocol != PROTOCOL_VERSION:
        labels.append(f"protocol {record.protocol}")
    return labels
