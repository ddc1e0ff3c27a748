"""A result in memory, and how scores become one."""

import json
import platform
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cache, cached_property
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

import numpy as np
lazy import pandas as pd

from silentbench.datasets.corpus import CORPORA
from silentbench.errors import BenchError
from silentbench.evaluation.score import Evaluation, Exhibit, summarise
from silentbench.metrics.metric import METRICS, Row, Score
from silentbench.metrics.normalise import sentence_key
from silentbench.metrics.text import COUNTS
from silentbench.registry import Registry
from silentbench.results.record import Record, TaskRecord
from silentbench.settings import without_paths
from silentbench.tasks.selection import Selection
from silentbench.tasks.task import PROTOCOL_VERSION, TASKS, Task

LIBRARIES = (
    *("silentbench", "numpy", "scipy", "jiwer", "opencc", "cn2an", "pocketsphinx"),
    *("pystoi", "pesq"),
    *("torch", "transformers", "numba", "av", "soundfile", "soxr"),
)
# What scoring may write in a row. A dataset's column of such a name gets a prefix.
RESERVED = {"id", "unit", "failure", "speaker", "seconds", "reference", "prediction", "sha256"}


@dataclass(frozen=True)
class Result:
    record: Record
    rows: list[Row]  # each item's scores, in the order of the ids
    predictions: dict[str, str]  # raw text, or what the judge heard; a failed item has none
    references: dict[str, str]  # empty for a submission that withholds them
    sounds: dict[str, Path] = field(default_factory=dict)  # raw speech; a submission has none
    exhibits: list[Exhibit] = field(default_factory=list)
    floors: list[Result] = field(default_factory=list)  # and the ceiling
    folder: Path | None = None
    was_scored_again: bool = False  # by `verify`, as it now stands
    withheld: dict[str, str] = field(default_factory=dict)  # the hashes of such references

    @property
    def metrics(self) -> dict[str, Score]:
        return self.record.metrics

    @property
    def reference_hashes(self) -> dict[str, str]:
        return self.withheld or {id: sentence_key(text) for id, text in self.references.items()}

    @cached_property
    def task(self) -> Task:
        return self.record.as_task

    def to_frame(self) -> pd.DataFrame:
        """A row for each item: its scores, `seconds`, speaker, texts and the dataset's columns."""
        frame = pd.DataFrame(self.rows)
        for name, metric in self.task.by_name.items():
            tops, bottoms = metric.terms(self.rows)
            frame[name] = tops / np.where(bottoms > 0, bottoms, np.nan)
        frame["reference"] = frame["id"].map(self.references)
        frame["prediction"] = frame["id"].map(self.predictions)
        first = ["id", *self.metrics, "seconds", "speaker", "reference", "prediction"]
        first += self.record.columns
        unused = self.task.by_name.keys() - self.metrics.keys()
        return frame.reindex(columns=[*first, *(c for c in frame if c not in {*first, *unused})])

    def to_json(self) -> str:
        return json.dumps(self.record.model_dump(), ensure_ascii=False, indent=2)


def make_result(
    test: Selection,
    evaluation: Evaluation,
    about: Mapping[str, Any],
    seconds: Mapping[str, float] | None = None,
) -> Result:
    """`about` is for the record, and `seconds` are the recordings' lengths that are known."""
    task, items = test.task, {item.id: item for item in test.items}
    metrics = summarise(task, evaluation.rows)
    if task.ranking.name not in metrics:
        raise BenchError(
            f"{task.ranking.label} can use no reference. For speech, it may need 0.4 s or more."
        )
    taken = {*RESERVED, *COUNTS, *task.by_name, *(key for row in evaluation.rows for key in row)}
    own = dict.fromkeys(name for item in test.items for name in item.columns or ())
    columns = {name: f"data_{name}" if name in taken else name for name in own}
    rows: list[Row] = []
    for row in evaluation.rows:
        item = items[row["id"]]
        length = (seconds or {}).get(item.id) or test.seconds(item)
        facts = {"speaker": item.speaker, "seconds": length and round(length, 3)}
        facts |= {columns[name]: without_paths(v) for name, v in (item.columns or {}).items()}
        known = {k: v for k, v in facts.items() if v == v and v not in (None, np.inf, -np.inf)}
        rows.append(row | known)  # JSON has no NaN and no infinity.
    values = describe_test(test) | dict(about) | evaluation.about
    record = Record(
        **values,
        columns=list(columns.values()),
        failed=sum(bool(row["failure"]) for row in rows),
        metrics=metrics,
        versions=_versions(),
        date=datetime.now(UTC).date().isoformat(),
    )
    # A floor has no condition of its own: it takes the board of the result that it stands beside.
    board = {key: values[key] for key in ("split", "origin", "simulation")}
    lengths = {row["id"]: row.get("seconds", 0) for row in rows}
    floors = [make_result(test, floor, board, lengths) for floor in evaluation.floors]
    references = {id: items[id].text or "" for id in sorted(items)}
    return Result(
        record, rows, evaluation.texts, references, evaluation.sounds, evaluation.exhibits, floors
    )


def describe_test(test: Selection) -> dict[str, Any]:
    """The record's fields that follow from the test items alone."""
    task, (unit, units) = test.task, test.units
    named: list[tuple[Registry[Any], str]] = [
        (TASKS, task.name),
        (CORPORA, test.dataset.name),
        *((METRICS, n) for n in task.by_name),
    ]
    definition = TaskRecord.of(task)
    return {
        "task": task.name,
        "dataset": test.dataset.name,
        "dataset_licence": test.dataset.licence,
        "split": test.split,
        "items": len(test.items),
        "protocol": PROTOCOL_VERSION,
        "fingerprint": test.fingerprint,
        "limited": test.is_limited,
        "left_out": sum(not task.has_reference(item) for item in test.dataset.split(test.split)),
        "origin": "simulated" if test.simulation else "recorded",
        "synthetic": test.dataset.is_synthetic,
        "simulation": test.simulation,
        "resampled": {"unit": unit, "count": len(set(units.values()))},
        "task_definition": definition and definition.model_dump(),
        "packages": {name: found for registry, name in named if (found := registry.package(name))},
    }


@cache
def _versions() -> dict[str, str]:
    found = {"python": platform.python_version()}
    for name in LIBRARIES:
        with suppress(PackageNotFoundError):
            found[name] = version(name)
    return found
