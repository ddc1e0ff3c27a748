"""Two results on the same items: a paired test, and each one's errors."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from silentbench.errors import BenchError, checked_types
from silentbench.metrics import statistics
from silentbench.metrics.metric import Metric, Row, Score
from silentbench.results.folder import read_result
from silentbench.results.record import Record, Resampling
from silentbench.results.result import Result

CONFUSIONS_SHOWN = 8
WORST_SHOWN = 3


@dataclass(frozen=True)
class Difference:
    difference: float  # the first result's value minus the second's
    low: float
    high: float
    p: float


@dataclass(frozen=True)
class Confusion:
    reference: str  # empty for an insertion
    hypothesis: str  # empty for a deletion
    count: int


@dataclass(frozen=True)
class AlignedItem:
    id: str
    errors: int
    pairs: list[tuple[str, str]]


@dataclass(frozen=True)
class Side:
    system: str
    failed: int
    metrics: dict[str, Score]
    confusions: list[Confusion]
    worst: list[AlignedItem]


@dataclass(frozen=True)
class Comparison:
    task: str
    items: int
    resampled: Resampling
    metrics: dict[str, Difference]
    first: Side
    second: Side


@checked_types
def compare(first: str | Path | Result, second: str | Path | Result) -> Comparison:
    """A paired test between two results on the same items, and each one's errors."""
    a, b = (side if isinstance(side, Result) else read_result(side) for side in (first, second))
    _check_comparable(a.record, b.record)
    a, b = (replace(side, references=a.references or b.references) for side in (a, b))
    # One result may know the speakers where the other does not.
    coarser = min(a, b, key=lambda result: result.record.resampled.count)
    units = np.array([row["unit"] for row in coarser.rows])
    names = [name for name in a.metrics if name in b.metrics]
    if a.record.judge != b.record.judge:  # Their error rates are on different scales.
        names = [name for name in names if a.task.by_name[name].compares != "text"]
    metrics = {name: _difference(a, b, a.task.by_name[name], units) for name in names}
    return Comparison(
        a.record.task, len(units), coarser.record.resampled, metrics, _side(a), _side(b)
    )


def align_items(result: Result, rows: Iterable[Row]) -> list[AlignedItem]:
    """None, where the references are withheld, or only another package can split them."""
    task, rate = result.task, result.task.error_rate
    if not (result.references and rate and rate.split):
        return []

    def pairs(id: str) -> list[tuple[str, str]]:
        return rate.pairs(*task.wordings(result.references[id], result.predictions.get(id, "")))

    return [AlignedItem(row["id"], row["errors"], pairs(row["id"])) for row in rows]


def commonest(items: Iterable[AlignedItem], count: int) -> list[Confusion]:
    counts = Counter(pair for item in items for pair in item.pairs if pair[0] != pair[1])
    return [Confusion(*pair, times) for pair, times in counts.most_common(count)]


def _difference(a: Result, b: Result, metric: Metric, units: np.ndarray) -> Difference:
    (ours, bottoms), (theirs, their_bottoms) = metric.terms(a.rows), metric.terms(b.rows)
    used = bottoms == their_bottoms if metric.counts else bottoms * their_bottoms > 0
    tops, bottoms = (statistics.pool(v[used], units[used]) for v in (ours - theirs, bottoms))
    return Difference(
        float(statistics.ratio(tops.sum(), bottoms.sum())),
        *statistics.interval(tops, bottoms),
        statistics.paired_p(tops),
    )


def _check_comparable(a: Record, b: Record) -> None:
    names = {
        "task": "tasks",
        "task_definition": "tasks",
        "protocol": "protocol versions",
        "references_key": "test items",
    }
    # Predictions that were scored from a file may leave these unknown.
    names |= {"origin": "kinds of video", "simulation": "simulated conditions"}
    names |= {} if a.is_of(b.fingerprint) else {"fingerprint": "recordings"}
    for key, name in names.items():
        ours, theirs = getattr(a, key), getattr(b, key)
        if None not in (ours, theirs) and ours != theirs:
            raise BenchError(
                f"'{a.system}' and '{b.system}' were scored on different {name}, so they cannot "
                "be paired. Run both on the same task, data, limit, condition and seed."
            )


def _side(result: Result) -> Side:
    wrong = align_items(result, [row for row in result.rows if row.get("errors")])
    return Side(
        result.record.system,
        result.record.failed,
        result.metrics,
        commonest(wrong, CONFUSIONS_SHOWN),
        sorted(wrong, key=lambda item: -item.errors)[:WORST_SHOWN],
    )
