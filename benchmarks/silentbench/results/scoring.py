"""Predictions and references to a result."""

from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from silentbench.errors import BenchError
from silentbench.metrics import statistics
from silentbench.metrics.catalogue import METRICS
from silentbench.metrics.error_rate import count_edits
from silentbench.results import provenance
from silentbench.results.record import Record, Resampling, Score
from silentbench.results.result import Result, Row, terms
from silentbench.results.sound_rows import sound_rows
from silentbench.systems.cards import Card
from silentbench.tasks.catalogue import PROTOCOL_VERSION, Task
from silentbench.tasks.selection import Selection, has_reference

COUNTS = ("errors", "length", "substitutions", "deletions", "insertions")


def describe_test(test: Selection) -> dict[str, Any]:
    """The record's fields that follow from the test items alone."""
    return {
        "task": test.task.name,
        "dataset": test.dataset.name,
        "split": test.split,
        "items": len(test.items),
        "protocol": PROTOCOL_VERSION,
        "fingerprint": test.fingerprint,
        "limited": test.is_limited,
        "left_out": sum(not has_reference(test.task, i) for i in test.dataset.split(test.split)),
        "origin": "simulated" if test.simulation else "recorded",
        "synthetic": test.dataset.is_synthetic,
        "simulation": test.simulation,
    }


def describe_card(card: Card) -> dict[str, Any]:
    about = card.model_dump(exclude={"settings", "recipes"}, exclude_defaults=True)
    return {"system": card.name, "card": provenance.without_paths(about)}


def make_result(
    test: Selection,
    texts: Mapping[str, str],
    failures: Mapping[str, str],
    details: Mapping[str, Any],
    sounds: Mapping[str, Path] | None = None,
) -> Result:
    """An item without a prediction is scored as empty text or silence, and counted as failed.

    With `sounds`, `texts` are what the judge in `details` heard in them.
    """
    task, items = test.task, sorted(test.items, key=lambda item: item.id)
    unit, units = resampling_units(test)
    measured = {} if sounds is None else sound_rows(test, sounds)
    answered = texts if sounds is None else sounds
    rows = []
    for item in items:
        row: Row = {"id": item.id, "unit": units[item.id]}
        if item.text is not None and (sounds is None or details.get("judge")):
            row |= edit_counts(task, test.normalised(item), texts.get(item.id, ""))
        row["failure"] = None if item.id in answered else failures.get(item.id, "missing")
        rows.append(row | measured.get(item.id, {}))
    metrics = summarise(task, rows)
    if task.metrics[0] not in metrics:
        raise BenchError(
            "No reference holds the 0.4 s of speech that STOI needs. Score longer recordings."
        )
    record = Record(
        **describe_test(test) | dict(details),
        failed=sum(bool(row["failure"]) for row in rows),
        metrics=metrics,
        resampled=Resampling(unit=unit, count=len(set(units.values()))),
        versions=provenance.versions(),
        date=datetime.now(UTC).date().isoformat(),
    )
    references = {item.id: item.text or "" for item in items}
    return Result(record, rows, dict(texts), references, dict(sounds or {}))


def resampling_units(test: Selection) -> tuple[str, dict[str, str]]:
    """What the interval resamples, and each id's unit."""
    items = sorted(test.items, key=lambda item: item.id)
    take_names: dict[object, str] = {}
    takes = [item.group or take_names.setdefault(item.take, item.id) for item in items]
    unit, units = statistics.resampling_units([item.speaker for item in items], takes)
    return unit, {item.id: name for item, name in zip(items, units, strict=True)}


def edit_counts(task: Task, normalised_reference: str, prediction: str) -> Row:
    edits = count_edits(task.split(normalised_reference), task.units(prediction))
    return {"errors": edits.errors, **vars(edits)}


def summarise(task: Task, rows: list[Row]) -> dict[str, Score]:
    """The task's metrics that at least one row has."""
    scores = {}
    for name in task.metrics:
        is_rate = METRICS[name].counts
        if used := [row for row in rows if ("length" if is_rate else name) in row]:
            units = [row["unit"] for row in used]
            tops, bottoms = (statistics.pool(v.tolist(), units) for v in terms(used, name))
            low, high = statistics.interval(tops, bottoms)
            scores[name] = Score(
                value=float(statistics.ratio(tops.sum(), bottoms.sum())),
                low=low,
                high=high,
                left_out=len(rows) - len(used),
                **{key: sum(row[key] for row in used) for key in COUNTS if is_rate},
            )
    return scores
