"""Results as lines of a published table. Runs that differ only in their seed share a cell."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

lazy import pandas as pd

from silentbench.boards.board import plain, tell_apart
from silentbench.boards.formats import Figure
from silentbench.boards.tables import interval, without_unit
from silentbench.errors import BenchError, existing
from silentbench.papers.published import Column, Line, Published, distinct
from silentbench.progress import notify
from silentbench.results.folder import find_results, read_result
from silentbench.results.record import Record
from silentbench.settings import flattened
from silentbench.storage import digest
from silentbench.vibration.settings import condition_changes

Records = dict[str, Record]  # by folder


def users_lines(table: Published, paths: Sequence[str | Path]) -> list[Line]:
    """A path is a result, which must belong in the table, or a folder in which some do."""
    if paths and not (table.measure == "scores" and table.tasks):
        raise BenchError(
            f"{table.name} has no column for the scores of any task here. Drop --with."
        )
    records: Records = {}
    for path in map(existing, paths):
        folders = find_results(path)
        folders = [path] if path in folders or not folders else folders
        found = {str(folder): read_result(folder).record for folder in folders}
        # Each speech result carries its floors, which come in only when they are named.
        found = {folder: r for folder, r in found.items() if r.role == "system"} or found
        misfits = {f: why for f, record in found.items() if (why := misfit(table, record))}
        for folder, why in misfits.items():
            if len(misfits) == len(found):
                raise BenchError(f"{folder} {why}. Choose another result, or another table.")
            notify(f"{folder} is left out: it {why}.")
        records |= {folder: record for folder, record in found.items() if folder not in misfits}
    return measured_lines(table, records) if records else []


def misfit(table: Published, record: Record) -> str | None:
    if record.task not in table.tasks:
        return f"is a result of {record.task}, but {table.name} holds {' and '.join(table.tasks)}"
    if any(_fills(table, column, record) for column in table.figure_columns):
        return None
    rate = f" at {fps:g} fps" if (fps := _fps(table, record)) else " at a rate that no --fps named"
    place = f"{record.split or 'test'} split{rate if table.has_rates else ''}"
    return f"is on the {place}, for which {table.name} has no column"


def _fills(table: Published, column: Column, record: Record) -> bool:
    return (
        column.quantity in record.metrics
        and column.task in (None, record.task)
        and (column.split or "test") == (record.split or "test")
        and column.fps in (None, _fps(table, record))
    )


def _fps(table: Published, record: Record) -> float | None:
    """The camera's rate, or that to which the system lowers it."""
    fps = dict(flattened(record.simulation or {})).get("camera.fps", record.view.get("fps"))
    settings = dict(flattened(record.settings))
    factors = settings.get(table.factors_setting)
    if not (settings.get(table.slowing_setting) and isinstance(factors, list)):
        return fps
    full = max(column.fps or 0 for column in table.columns)
    return min(fps or full, full / min(factors))


def measured_lines(table: Published, records: Records) -> list[Line]:
    runs = pd.DataFrame([_keys(table, record) for record in records.values()], index=list(records))
    runs = runs.drop_duplicates()  # A result was named twice, or is a copy.

    def numbered(by: list[str], within: list[str]) -> pd.Series:
        groups = runs.groupby([*within, *by], sort=False).ngroup()
        return groups.groupby([runs[key] for key in within]).rank(method="dense")

    # A cell averages different seeds on one test set. Any other run for it starts another line.
    cell = ["system", "task", "circumstances", "column"]
    runs["repeat"] = runs.groupby([*cell, "test", "seed"]).cumcount()
    runs["rival"] = numbered(["test", "repeat"], within=cell)
    runs["line"] = numbered(["circumstances", "rival"], within=["system", "task"])
    groups = [group.index for _, group in runs.groupby(["system", "line"], sort=False)]
    lines = {own[0]: _line(table, {folder: records[folder] for folder in own}) for own in groups}
    for _, alike in pd.Series(lines).groupby(lambda folder: str(lines[folder].facts)):
        for folder, words in tell_apart({f: records[f] for f in alike.index}).items():
            lines[folder].facts.update({"variant": [words]} if words else {})
    return list(lines.values())


def _keys(table: Published, record: Record) -> dict[str, str]:
    """What decides its line. That spans the tasks and frame rates that columns tell apart."""
    training = record.training or {}
    spanned = {table.factors_setting: None}
    system = record.model_dump(include={"system", "role", "card", "recipe", "models", "timeout"})
    system["task"] = None if any(column.task for column in table.columns) else record.task
    taught = [training.get("dataset"), training.get("fingerprint")]
    taught += [dict(flattened(training.get("settings") or {})) | spanned]
    taught += changed_conditions(training.get("simulation"), table)
    data = [fact for fact in _data(table, record) if fact != "limited"]  # A split may be short.
    return {
        "system": digest(system, record.protocol, dict(flattened(record.settings)) | spanned),
        "task": record.task,
        "circumstances": digest(
            data, taught, record.view | {"fps": None} if table.has_rates else record.view
        ),
        "column": digest(
            record.split or "test", table.has_rates and float(_fps(table, record) or 0)
        ),
        "test": digest(record.fingerprint, record.limited),
        "seed": digest(record.seed, training.get("seed")),
        "content": digest(record.model_dump()),
    }


def changed_conditions(simulation: dict[str, Any] | None, table: Published) -> list[str]:
    """The overrides that would set the simulator so, except for what the columns name."""
    changes = condition_changes(simulation or {}).items()
    return [f"{k}={plain(v)}" for k, v in changes if k != "camera.fps" or not table.has_rates]


def _data(table: Published, record: Record) -> list[str]:
    labels = [label for label in record.labels if label != f"{record.split} split"]
    return [record.dataset, *labels, *changed_conditions(record.simulation, table)]


def _line(table: Published, records: Records) -> Line:
    figures, runs = {}, list(records.values())
    for column in table.figure_columns:
        if cell := {folder: r for folder, r in records.items() if _fills(table, column, r)}:
            figures[column.name] = _figure(column.quantity or "", cell)
    first = runs[0]
    rows_differ_in_task = len(table.tasks) > 1 and not any(c.task for c in table.columns)
    taught = distinct((record.training or {}).get("dataset", record.dataset) for record in runs)
    seeds = sorted({len(figure.results) for figure in figures.values()})
    failed, seen = sum(r.failed for r in runs), max(r.seen_in_training or 0 for r in runs)
    facts = {
        "system": [first.system, *[first.role] * (first.role != "system")],
        "task": [first.task] * rows_differ_in_task,
        "recipe": distinct([first.recipe]),
        "encoder": list(first.models),
        "data": distinct(fact for record in runs for fact in _data(table, record)),
        "training": [f"trained on {name}" for name in taught if name != first.dataset],
        "seeds": [f"{' or '.join(map(str, seeds))} seeds"] * (seeds != [1]),
        "failed": [f"{failed:,} failed"] * bool(failed),
        "seen": [f"{seen:,} seen in training"] * bool(seen),
    }
    facts = {about: words for about, words in facts.items() if words}
    return Line("measured", None, {table.columns[0].name: first.system}, figures, facts)


def _figure(name: str, cell: Records) -> Figure:
    first, *others = cell.values()
    metric, score = first.as_task.by_name[name], first.metrics[name]
    mean, spread = pd.Series([r.metrics[name].value for r in cell.values()]).agg(["mean", "std"])
    figure = Figure(without_unit(metric, mean), metric.scaled(mean), results=list(cell))
    if others:
        shown = f"{figure} ± {without_unit(metric, spread)}"
        return replace(figure, shown=shown, deviation=metric.scaled(spread))
    if ends := interval(metric, first):
        low, high = metric.scaled(score.low), metric.scaled(score.high)
        return replace(figure, shown=f"{figure} {ends}", low=low, high=high)
    return figure
