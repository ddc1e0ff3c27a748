"""Results to boards: which stand together, under what names, and with what ranks."""

import hashlib
import json
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from silentbench.metrics.metric import Metric, Score
from silentbench.results.record import DEMO_WARNING, INCIDENTALS, Record
from silentbench.results.result import Result
from silentbench.settings import flattened
from silentbench.storage import digest, safe_name
from silentbench.tasks.task import OUR_TASKS, PROTOCOL_VERSION, Task
from silentbench.vibration.settings import condition_changes
lazy from silentbench.metrics import statistics

KEY_DIGITS = 8
# What may tell two runs apart, from cause to consequence: another recipe also brings other
# settings and another training.
TIERS = (
    ("recipe",),
    ("settings", "view", "timeout"),
    ("seed",),
    ("training",),
    ("models", "judge", "card", "parameters"),
    ("hardware",),
    ("versions", "packages"),
    ("date",),
)
MOST_NAMED, LONGEST_VALUE = 3, 32


@dataclass(frozen=True, eq=False)
class Entry:
    """As much of a result as a board needs, so that hundreds fit in memory."""

    key: str  # the same for identical copies, wherever they lie
    record: Record
    score: Score  # of the ranking metric
    terms: np.ndarray  # each item's part in it, without the items that it leaves out
    units: np.ndarray  # each item's resampling unit, numbered in the order of their names
    was_scored_again: bool
    variant: str = ""  # what sets it apart from the system's other runs
    rank: int | None = None  # None for a floor or the ceiling

    @property
    def name(self) -> str:
        remark = self.variant if self.rank else self.record.role
        return f"{self.record.system} ({remark})" if remark else self.record.system


@dataclass(frozen=True, eq=False)
class Board:
    key: str
    task: Task
    test: Record  # any entry's, for the facts that they all share
    labels: list[str]
    systems: list[Entry]  # from best to worst
    bounds: list[Entry]  # the ceiling and the floors
    apart: np.ndarray  # whether the paired test separates each two of `systems`

    @property
    def entries(self) -> list[Entry]:
        return self.systems + self.bounds

    @cached_property
    def metrics(self) -> list[Metric]:
        present = {name for entry in self.entries for name in entry.record.metrics}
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
        """It fits in a file's name, even with three bytes to a letter."""
        return f"{safe_name(self.task.name)[:20]}-{safe_name(self.test.dataset)}-{self.key}"

    def peers(self, entry: Entry) -> list[Entry]:
        """The systems that the paired test cannot tell from this one."""
        apart = self.apart[self.systems.index(entry)]
        return [self.systems[n] for n in np.flatnonzero(~apart) if self.systems[n] is not entry]


def make_entry(result: Result) -> Entry:
    record, ranking = result.record, result.task.ranking
    terms, used = ranking.terms(result.rows)[0], np.array(list(map(ranking.has, result.rows)))
    units = np.unique(np.array([row["unit"] for row in result.rows])[used], return_inverse=True)[1]
    content = hashlib.sha256(terms.astype("<f8").tobytes())
    content.update("\n".join(result.predictions.values()).encode())
    # The key is in the address of the result's page. That must not move when records gain a field
    # with a default, when submitting adds to the card, or when the dataset gains a column.
    about = record.model_dump(exclude={*INCIDENTALS, "card", "columns"}, exclude_defaults=True)
    key, score = digest(about, content.hexdigest()), record.metrics[ranking.name]
    return Entry(key, record, score, terms[used], units, result.was_scored_again)


def make_boards(entries: Iterable[Entry]) -> list[Board]:
    """The boards do not depend on the order of `entries`."""
    by_test = _grouped(entries, lambda e: digest(e.record.board_key, len(e.terms))[:KEY_DIGITS])
    boards = [
        _make_board(key, members)
        for key, members in by_test.items()
        if any(entry.record.role == "system" for entry in members)
    ]
    titles = Counter(board.title for board in boards)
    for board in [board for board in boards if titles[board.title] > 1]:
        board.labels.append(f"test set {board.test.fingerprint[:KEY_DIGITS]}")
    return sorted(boards, key=_board_order)


def _make_board(key: str, members: list[Entry]) -> Board:
    task, entries = members[0].record.as_task, []
    for (role, _), runs in _grouped(members, lambda e: (e.record.role, e.record.system)).items():
        # Every result of speech brings its own copy of each floor.
        copies = _grouped(runs, lambda entry: entry.key).values() if role == "system" else [runs]
        kept = [min(alike, key=_preference) for alike in copies]
        variants = tell_apart({entry.key: entry.record for entry in kept})
        entries += [replace(entry, variant=variants[entry.key]) for entry in kept]
    sign = -1 if task.ranking.higher_is_better else 1
    entries.sort(key=lambda entry: (sign * entry.score.value, entry.record.system, entry.variant))
    systems = [entry for entry in entries if entry.record.role == "system"]
    apart, test = _separated(systems), systems[0].record
    ranked = [replace(e, rank=rank) for e, rank in zip(systems, shared_ranks(apart), strict=True)]
    bounds = [entry for entry in entries if entry.record.role != "system"]
    return Board(key, task, test, _labels(systems[0]), ranked, bounds, apart)


def _grouped[Member, Key](
    members: Iterable[Member], key: Callable[[Member], Key]
) -> dict[Key, list[Member]]:
    groups: dict[Key, list[Member]] = {}
    for member in members:
        groups.setdefault(key(member), []).append(member)
    return groups


def _preference(entry: Entry) -> tuple[object, ...]:
    record = entry.record
    return not record.judge, not entry.was_scored_again, record.date, record.model_dump_json()


def _board_order(board: Board) -> tuple[object, ...]:
    """Other packages' tasks follow ours. Within a task, the boards that say most come first."""
    task, test = board.task, board.test
    slight = (test.dataset == "demo", test.limited, test.synthetic, test.origin == "simulated")
    place = [*OUR_TASKS, task].index(task), task.name, task.description
    return place, slight, board.title, board.key


def _labels(entry: Entry) -> list[str]:
    record, labels = entry.record, entry.record.labels
    if record.simulation:
        changes = condition_changes(record.simulation)
        changes |= {"seed": seed} if (seed := record.simulation.get("seed")) else {}
        keys = sorted(changes, key=lambda key: (key != "condition", key))
        labels += [f"{key}={plain(changes[key])}" for key in keys]
    elif record.origin == "simulated":
        labels.append("condition unknown")
    if entry.score.left_out:
        labels.append(f"{entry.score.left_out:,} left out")
    if record.protocol != PROTOCOL_VERSION:
        labels.append(f"protocol {record.protocol}")
    return labels


def _separated(systems: Sequence[Entry]) -> np.ndarray:
    """Whether the paired test tells each two apart, as (systems, systems). One may know the
    speakers where another does not; as in `compare`, that pair takes the coarser units."""
    apart = np.zeros((len(systems), len(systems)), bool)
    by_units = _grouped(range(len(systems)), lambda place: systems[place].units.tobytes())
    for places in sorted(by_units.values(), key=lambda places: -systems[places[0]].units.max()):
        totals = np.stack([np.bincount(systems[places[0]].units, each.terms) for each in systems])
        found = statistics.pairwise_p(totals) < statistics.SIGNIFICANCE
        apart[places], apart[:, places] = found[places], found[:, places]
    return apart


def shared_ranks(apart: np.ndarray) -> list[int]:
    """For systems from best to worst: each joins the rank above it, unless the test tells it
    from a system of that rank. A new rank is the system's place, as in 1, 1, 3."""
    ranks, first = [], 0
    for place, row in enumerate(apart):
        if row[first:place].any():
            first = place
        ranks.append(first + 1)
    return ranks


def tell_apart(runs: dict[str, Record], tiers: Sequence[Sequence[str]] = TIERS) -> dict[str, str]:
    """For each run's key, such a text as "recipe=paper, seed=1". Empty for a lone run."""
    if len(runs) == 1 or not tiers:
        return {key: "" if len(runs) == 1 else f"run {key}" for key in runs}
    facts = {key: _facts(record, tiers[0]) for key, record in runs.items()}
    names = sorted({name for found in facts.values() for name in found}, key=_priority)
    named = [n for n in names if len({found.get(n) for found in facts.values()}) > 1][:MOST_NAMED]
    groups = _grouped(runs, lambda k: ", ".join(facts[k][n] for n in named if n in facts[k]))
    # Runs that still look alike may differ in more of this tier than there was room to name.
    rest = tiers if named and len(groups) > 1 else tiers[1:]
    return {
        key: ", ".join(filter(None, [words, more]))
        for words, keys in groups.items()
        for key, more in tell_apart({key: runs[key] for key in keys}, rest).items()
    }


def _facts(record: Record, fields: Sequence[str]) -> dict[str, str]:
    """Each as `name=value`, by name. A setting is named as its override is."""
    values = record.model_dump(include=set(fields), exclude_none=True)
    tree = {"system" if field == "settings" else field: value for field, value in values.items()}
    return {name: f"{name}={shortened(plain(v), LONGEST_VALUE)}" for name, v in flattened(tree)}


def _priority(name: str) -> tuple[bool, int, str]:
    """A hash says only that something differs, so it comes last."""
    return name.endswith((".key", ".fingerprint", ".hash")), name.count("."), name


def plain(value: Any) -> str:
    if isinstance(value, str):
        return value
    return json.dumps(value, ensure_ascii=False).removesuffix(".0")


def shortened(text: str, longest: int) -> str:
    return text if len(text) <= longest else f"{text[:16]}…{text[17 - longest :]}"
