"""The published tables: their figures as printed, and the runs that measure them here."""

import re
from collections.abc import Container, Iterable
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any, Literal, Self

import yaml
from pydantic import PositiveInt, field_validator, model_validator

from silentbench.boards.formats import Figure
from silentbench.errors import unknown_name
from silentbench.settings import Checked
from silentbench.storage import read_text

NUMBER = re.compile(r"-?\d+(,\d{3})*(\.\d+)?")

Facts = dict[str, list[str]]  # how a line was measured: system, recipe, data, ...


class Column(Checked):
    name: str
    quantity: str | None = None  # a metric, or what the table's `measure` yields; None for text
    task: str | None = None
    split: str | None = None
    fps: float | None = None
    then: tuple[str, ...] = ()  # as a run's, for each of its cells


class Run(Checked):
    """What stands behind a cell. Its column's task and split come first, then its row's."""

    system: str | None = None
    task: str | None = None
    split: str = "test"
    overrides: tuple[str, ...] = ()
    where_set: tuple[str, ...] = ()  # more of them, for the recipes that have such a setting
    then: tuple[str, ...] = ()  # more overrides, which the training for `first_task` does without
    fps: tuple[float, ...] = ()  # those of the columns that it fills; by default, all
    trained_for: str | None = None  # the task that makes the weights, if it is another


class PublishedRow(Checked):
    cells: list[str]
    run: Run | None = None


class Chart(Checked):
    kind: Literal["bars", "curves", "rates"] = "bars"
    columns: list[str] = []  # by default, all that hold figures
    beside: list[str] = []  # tables whose curves are drawn too


@dataclass(frozen=True)
class Line:
    """A row's figures, either as quoted or as measured. A rate among them is a percentage."""

    kind: Literal["quoted", "measured"]
    row: int | None  # the published row that it is, or stands beside
    labels: dict[str, str]  # by column, as the figures are
    figures: dict[str, Figure]
    facts: Facts = field(default_factory=dict)

    @property
    def all_facts(self) -> list[str]:
        """Without the system where a label names it. A recipe's name needs the word before it."""
        return [
            f"recipe {fact}" if about == "recipe" else fact
            for about, facts in self.facts.items()
            for fact in facts
            if about != "system" or fact not in self.labels.values()
        ]

    def basis(self, but: Container[str] = ()) -> str:
        """Its kind and its facts, as in "measured: demo, 3 seeds"."""
        return ": ".join(
            distinct([self.kind, ", ".join(f for f in self.all_facts if f not in but)])
        )


class Published(Checked):
    name: str
    title: str
    source: str
    setup: dict[Literal["data", "recipe", "encoder"], str] = {}  # behind the quoted figures
    task: str | None = None
    system: str | None = None  # of a table that is all about one
    measure: Literal["scores", "encoder", "data", "history"] = "scores"
    cannot_run: str | None = None  # why
    first_task: str | None = None  # Training goes on from weights for it, which cells share.
    columns: list[Column]
    naming: PositiveInt = 1  # so many of the first columns name a row
    rows: list[PublishedRow]
    extra_runs: list[Run] = []  # of systems that the source does not have
    notes: list[str] = []
    transposed: bool = False  # shown with its rows as columns
    chart: Chart = Chart()
    # With `measure: encoder`, the system's setting that names the model, and the types it may be.
    encoder_setting: str = ""
    encoder_types: list[str] = []
    # For a system that lowers the frame rate itself: the setting that turns this on, and the one
    # that lists the factors by which it divides the fastest column's rate.
    slowing_setting: str = ""
    factors_setting: str = ""

    @field_validator("columns", mode="before")
    @classmethod
    def _text_needs_only_a_name(cls, columns: list[Any]) -> list[Any]:
        return [{"name": column} if isinstance(column, str) else column for column in columns]

    @model_validator(mode="after")
    def _rectangular(self) -> Self:
        for row in self.rows:
            if len(row.cells) != len(self.columns):
                raise ValueError(f"the row '{row.cells[0]}' needs {len(self.columns)} cells")
        return self

    @property
    def figure_columns(self) -> list[Column]:
        return [column for column in self.columns if column.quantity]

    @property
    def has_rates(self) -> bool:
        return any(column.fps for column in self.columns)

    @property
    def tasks(self) -> list[str]:
        """Those of its columns and rows."""
        named = [self.task, *(column.task for column in self.columns)]
        return sorted(distinct([*named, *(row.run.task for row in self.rows if row.run)]))

    def names(self, row: int) -> dict[str, str]:
        """The cells that name a row, by column."""
        return {self.columns[n].name: self.rows[row].cells[n] for n in range(self.naming)}

    def run_of(self, run: Run, column: Column) -> Run:
        task, split = column.task or run.task or self.task, column.split or run.split
        own = {"task": task, "split": split, "then": (*run.then, *column.then), "fps": ()}
        return run.model_copy(update=own)

    def runs_of(self, run: Run) -> list[Run]:
        """What fills a row's cells. Columns that are metrics of one run share it."""
        columns = [column for column in self.figure_columns if column.fps in run.fps or not run.fps]
        return distinct(self.run_of(run, column) for column in columns)


def as_figure(printed: str) -> Figure:
    return Figure(printed, float(printed.replace(",", "")) if NUMBER.fullmatch(printed) else None)


def distinct[Each](values: Iterable[Each | None]) -> list[Each]:
    """In their order, and without empty ones."""
    return list(dict.fromkeys(filter(None, values)))


@cache
def published_tables() -> dict[str, Published]:
    # BaseLoader leaves every value as text, so 1.40 keeps its zero.
    return {
        name: Published.parse({"name": name} | yaml.load(read_text(path), yaml.BaseLoader), path)
        for name, path in published_files().items()
    }


def find_table(name: str) -> Published:
    tables = published_tables()
    if name.casefold() not in tables:
        raise unknown_name("table", name, tables)
    return tables[name.casefold()]


def published_files() -> dict[str, Path]:
    folder = Path(str(files("silentbench.published")))
    return {path.stem: path for path in sorted(folder.glob("*.yaml"))}
