"""The curve of the training that is under way: a table and a picture in its folder."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

lazy from matplotlib.figure import Figure

from silentbench.datasets.tables import read_table, write_table
from silentbench.progress import notify
from silentbench.storage import atomic
from silentbench.tasks.task import Task

TABLE, PICTURE = "training-curve.csv", "training-curve.png"
WRITE_EVERY_SECONDS = 10
ACROSS = 3  # plots in a row


class Curve:
    def __init__(self, folder: Path, task: Task) -> None:
        self.folder, self.task = folder, task
        self.series: dict[str, dict[float, float]] = {}
        self._written, self._is_shown = time.monotonic(), False

    def add(self, name: str, step: float | None, value: float) -> None:
        if not self.series and (self.folder / TABLE).exists():  # A stopped training goes on.
            for _, row in read_table(self.folder / TABLE, ["series"], ["step"], ["value"]):
                self.series.setdefault(row["series"], {})[float(row["step"])] = float(row["value"])
        points = self.series.setdefault(name, {})
        points[float(max(points, default=0) + 1 if step is None else step)] = float(value)
        if time.monotonic() - self._written > WRITE_EVERY_SECONDS:
            self.write()
            if not self._is_shown:
                notify(f"Watch the training in {self.folder / PICTURE}")
            self._is_shown = True

    def write(self) -> None:
        rows = [
            {"series": name, "step": step, "value": value}
            for name, points in self.series.items()
            for step, value in sorted(points.items())
        ]
        write_table(self.folder / TABLE, rows)
        across, down = min(len(self.series), ACROSS), -(-len(self.series) // ACROSS)
        figure = Figure(figsize=(4 * across, 3 * down), layout="constrained")
        for number, (name, points) in enumerate(self.series.items(), 1):
            axes = figure.add_subplot(down, across, number)
            axes.plot(*zip(*sorted(points.items()), strict=True), marker=".")
            axes.set_title(name, parse_math=False)
        with atomic(self.folder / PICTURE) as scratch:
            figure.savefig(scratch)
        self._written = time.monotonic()


CURVE: ContextVar[Curve | None] = ContextVar("curve", default=None)


@contextmanager
def drawing(folder: Path, task: Task) -> Iterator[None]:
    curve = Curve(folder, task)
    try:
        with CURVE.set(curve):
            yield
    finally:
        if curve.series:
            curve.write()


def plot(name: str, step: float | None, value: float) -> None:
    """Add a point to the running training's curve. A step that comes again replaces its point, and
    None follows the last one."""
    if curve := CURVE.get():
        curve.add(name, step, value)
