"""Results as lines of a published table. Runs that differ only in their seed share a cell."""

import statistics
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from silentbench.errors import BenchError, existing
from silentbench.media.audio import SAMPLE_RATE
from silentbench.metrics.metric import METRICS
from silentbench.progress import notify
from silentbench.report.lines import Facts, Figure, Line, distinct
from silentbench.report.published import Column, Published
from silentbench.report.variants import plain, tell_apart
from silentbench.results.folder import find_results, read_result
from silentbench.results.record import Record
from silentbench.settings import flattened
from silentbench.vibration.settings import condition_changes

Records = dict[str, Record]  # by folder
FACTORS = "upsampler.factors"


def users_lines(table: Published, paths: Sequence[str | Path]) -> list[Line]:
    """A path is a result, which must belong in the table, or a folder in which some do."""
    if paths and not table.tasks:
        raise BenchError(
            f"{table.name} has no column for the scores of any task here. Drop --with."
        )
    records: Records = {}
    for path in map(existing, paths):
        folders = find_results(path)
        if path in folders or not folders:
            folders = [path]
        found = {str(folder): read_result(folder).record for folder in folders}
        # Each speech result carries its floors, which come in only when they are named.
        found = {folder: r for folder, r in found.items() if r.role == "system"} or found
        misfits = {f: why for f, record in found.items() if (why := misfit(table, record))}
        for folder, why in misfits.items():
            if len(misfits) == len(found):
                raise BenchError(f"{folder} {why}. Choose another result, or another table.")
            notify(f"{folder} is left out: it {why}.")
        records |= {folder: record for folder, record in found.items() if folder not in misfits}
    return measured_lines(table, records)


def measured_lines(table: Published, records: Records) -> list[Line]:
    groups: list[_Group] = []
    for folder, record in records.items():
        if not any(group.takes(folder, record) for group in groups):
            groups.append(_Group(table, record))
            groups[-1].takes(folder, record)
    lines = [group.line() for group in groups]
    alike = defaultdict(list)
    for index, line in enumerate(lines):
        alike[str(line.facts)].append(index)
    for indices in alike.values():
        words = tell_apart({groups[index].folder: groups[index].first for index in indices})
        for index in indices:
            if word := words[groups[index].folder]:
                lines[index] = replace(lines[index], facts=lines[index].facts | {"variant": [word]})
    return lines


def changed_conditions(simulation: dict[str, Any] | None) -> list[str]:
    """The overrides that would set the simulator so."""
    return [f"{key}={plain(value)}" for key, value in condition_changes(simulation or {}).items()]


def _fps(record: Record) -> float | None:
    """The camera's rate, or that to which VSG's upsampler drops its frames."""
    fps = dict(flattened(record.simulation or {})).get("camera.fps", record.view.get("fps"))
    settings = dict(flattened(record.settings or {}))
    if not (settings.get("upsampler.method") and isinstance(settings.get(FACTORS), list)):
        return fps
    return min(fps or SAMPLE_RATE, SAMPLE_RATE / min(settings[FACTORS]))


def _columns(table: Published, record: Record) -> list[Column]:
    return [
        column
        for column in table.figure_columns
        if column.quantity in record.metrics
        and column.task in (None, record.task)
        and (column.split or "test") == (record.split or "test")
        and column.fps in (None, _fps(record))
    ]


def misfit(table: Published, record: Record) -> str | None:
    if record.task not in table.tasks:
        return f"is a result of {record.task}, but {table.name} holds {' and '.join(table.tasks)}"
    if _columns(table, record):
        return None
    rate = ""
    if table.has_rates:
        rate = f" at {fps:g} fps" if (fps := _fps(record)) else " at a rate that no --fps named"
    return f"is on the {record.split or 'test'} split{rate}, for which {table.name} has no column"


def _seed(record: Record) -> tuple[int | None, int | None]:
    return record.seed, (record.training or {}).get("seed")


@dataclass
class _Group:
    """The results of one line."""

    table: Published
    first: Record
    cells: dict[str, Records] = field(default_factory=dict)

    @property
    def folder(self) -> str:
        return next(folder for cell in self.cells.values() for folder in cell)

    @property
    def records(self) -> Records:
        return {folder: record for cell in self.cells.values() for folder, record in cell.items()}

    def takes(self, folder: str, record: Record) -> bool:
        """Add the result, if it belongs on this line."""
        if record in self.records.values():  # It was named twice, or is a copy.
            return True
        if not all(self._are_alike(record, other) for other in self.records.values()):
            return False
        names = [column.name for column in _columns(self.table, record)]
        for other in (other for name in names for other in self.cells.get(name, {}).values()):
            is_same_test = (
                other.fingerprint == record.fingerprint and other.limited == record.limited
            )
            if not is_same_test or _seed(other) == _seed(record):
                return False
        for name in names:
            self.cells.setdefault(name, {})[folder] = record
        return True

    def line(self) -> Line:
        figures = {
            column.name: _figure(column, self.cells[column.name])
            for column in self.table.figure_columns
            if column.name in self.cells
        }
        labels = {self.table.columns[0].name: self.first.system}
        return Line("measured", None, labels, figures, self._facts())

    def _are_alike(self, one: Record, other: Record) -> bool:
        fields = {"system", "role", "card", "recipe", "models", "protocol", "timeout"}
        if one.model_dump(include=fields) != other.model_dump(include=fields):
            return False
        if self._settings(one.settings) != self._settings(other.settings):
            return False
        if one.task != other.task:
            return self.table.has_task_columns
        return self._circumstances(one) == self._circumstances(other)

    def _circumstances(self, record: Record) -> list[Any]:
        training = record.training or {}
        taught = [training.get(key) for key in ("dataset", "fingerprint")]
        taught.append(self._settings(training.get("settings")))
        view = record.view | {"fps": None} if self.table.has_rates else record.view
        data = [fact for fact in self._data(record) if fact != "limited"]  # A split may be short.
        return [data, view, taught, self._conditions(training.get("simulation"))]

    def _conditions(self, simulation: dict[str, Any] | None) -> list[str]:
        """Where columns tell frame rates apart, a line spans them, with a training for each."""
        spanned = ("camera.fps=",) if self.table.has_rates else ()
        return [c for c in changed_conditions(simulation) if not c.startswith(spanned)]

    def _settings(self, settings: dict[str, Any] | None) -> dict[str, Any]:
        """Without those that tell a line's frame rates apart."""
        return dict(flattened(settings or {})) | ({FACTORS: None} if self.table.has_rates else {})

    def _data(self, record: Record) -> list[str]:
        labels = [label for label in record.labels if label != f"{record.split} split"]
        return [record.dataset, *labels, *self._conditions(record.simulation)]

    def _facts(self) -> Facts:
        first, records = self.first, list(self.records.values())
        rows_differ_in_task = len(self.table.tasks) > 1 and not self.table.has_task_columns
        taught = [(record.training or {}).get("dataset", record.dataset) for record in records]
        seeds = sorted({len(cell) for cell in self.cells.values()})
        failed = sum(record.failed for record in records)
        seen = max(record.seen_in_training or 0 for record in records)
        facts = {
            "system": [first.system, *[first.role] * (first.role != "system")],
            "task": [first.task] * rows_differ_in_task,
            "recipe": distinct([first.recipe or ""]),
            "encoder": list(first.models),
            "data": distinct(fact for record in records for fact in self._data(record)),
            "training": [
                f"trained on {name}" for name in distinct(taught) if name != first.dataset
            ],
            "seeds": [f"{' or '.join(map(str, seeds))} seeds"] * (seeds != [1]),
            "failed": [f"{failed:,} failed"] * bool(failed),
            "seen": [f"{seen:,} seen in training"] * bool(seen),
        }
        return {about: words for about, words in facts.items() if words}


def _figure(column: Column, cell: Records) -> Figure:
    metric = METRICS[column.quantity or ""]
    scores = [record.metrics[metric.name] for record in cell.values()]
    values = [score.value for score in scores]

    def bare(value: float) -> str:
        return metric.show(value).removesuffix(metric.unit)

    mean = statistics.fmean(values)
    figure = Figure(bare(mean), metric.scaled(mean), results=list(cell))
    if len(values) > 1:
        spread = statistics.stdev(values)
        return replace(
            figure, shown=f"{bare(mean)} ± {bare(spread)}", deviation=metric.scaled(spread)
        )
    if any(record.resampled.count == 1 for record in cell.values()):  # Nothing can be resampled.
        return figure
    low, high = scores[0].low, scores[0].high
    text = f"{bare(mean)} [{bare(low)}, {bare(high)}]"
    return replace(figure, shown=text, low=metric.scaled(low), high=metric.scaled(high))
