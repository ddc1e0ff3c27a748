"""General checks of printed figures. A figure that fails one is kept, and flagged.

Each check allows for rounding: 6.67 stands for anything from 6.665 to 6.675.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from decimal import Decimal
from itertools import permutations
from statistics import median
from typing import NamedTuple

from silentbench.metrics.metric import METRICS
from silentbench.papers.published import Column, Line, Published, Run, as_figure, published_tables

MISSING = "-"
# The full scale of samples as floats, and as integers of 8 and 16 bits.
USUAL_PEAKS = (1, 2, 127, 255, 32_767, 65_535)
PSNR_SLACK_DB = 3  # A mean of each item's PSNR lies above the PSNR of the mean error.
OUTLIER_DEVIATIONS, LEAST_NEIGHBOURS = 6, 5
SHARED_DECIMALS = 5

# A quantity, the others of its row that fix it, and how. Each function rises with its arguments.
IDENTITIES: list[tuple[str, tuple[str, ...], Callable[..., float]]] = [
    ("hours", ("items", "mean_seconds"), lambda items, seconds: items * seconds / 3600),
    ("train_loss", ("train_rmse",), lambda rmse: rmse**2 / 2),
    ("dev_loss", ("dev_rmse",), lambda rmse: rmse**2 / 2),
]


class Cell(NamedTuple):
    """A place in a table that holds a number."""

    row: int
    column: Column
    run: Run | None
    shown: str
    value: float
    rounding: float  # half of its last digit's unit


Findings = Iterator[tuple[Cell, str]]


def quoted_lines(table: Published, others: Iterable[Published] | None = None) -> list[Line]:
    """With their flags. By default, the table is checked against all the published ones."""
    lines = []
    for index, row in enumerate(table.rows):
        texts = list(zip(table.columns, row.cells, strict=True))
        figures = {c.name: as_figure(text) for c, text in texts if c.quantity and text != MISSING}
        lines.append(
            Line("quoted", index, {c.name: t for c, t in texts if not c.quantity}, figures)
        )
    for cell, why in _findings(table, published_tables().values() if others is None else others):
        lines[cell.row].figures[cell.column.name].flags.append(why)
    return lines


def _findings(table: Published, others: Iterable[Published]) -> Findings:
    cells = list(_cells(table))
    yield from _out_of_range(cells)
    for row in range(len(table.rows)):
        by_quantity = {cell.column.quantity: cell for cell in cells if cell.row == row}
        yield from [*_against_mse(by_quantity), *_identities(by_quantity)]
    for column in table.figure_columns:
        neighbours = [cell for cell in cells if cell.column is column]
        yield from [*_too_good(neighbours, column), *_same_decimals(neighbours, table)]
    for other in others:
        yield from _between_tables(cells, other) if other.name != table.name else ()


def _cells(table: Published) -> Iterator[Cell]:
    for index, row in enumerate(table.rows):
        for column, text in zip(table.columns, row.cells, strict=True):
            if column.quantity and (value := as_figure(text).value) is not None:
                run, decimals = row.run and table.run_of(row.run, column), text.partition(".")[2]
                yield Cell(index, column, run, text, value, 0.5 * 10.0 ** -len(decimals))


def _out_of_range(cells: list[Cell]) -> Findings:
    for cell in cells:
        if metric := METRICS.get(cell.column.quantity):
            lowest, highest = metric.scaled(metric.lowest), metric.scaled(metric.highest)
            if not lowest - cell.rounding <= cell.value <= highest + cell.rounding:
                yield cell, f"lies outside the metric's range here, {lowest:g} to {highest:g}"


def _against_mse(row: dict[str | None, Cell]) -> Findings:
    if not (mse := row.get("mse")) or mse.value <= 0:
        return
    # A mean of roots can lie below the root of the mean, but never above it.
    if (rmse := row.get("rmse")) and rmse.value - rmse.rounding > (mse.value + mse.rounding) ** 0.5:
        yield rmse, f"exceeds the root of its MSE, {mse.value**0.5:.3g}"
    if psnr := row.get("psnr"):
        peak_db = psnr.value + 10 * math.log10(mse.value)
        slack = PSNR_SLACK_DB + psnr.rounding + 10 * math.log10(1 + mse.rounding / mse.value)
        if all(abs(peak_db - 20 * math.log10(peak)) > slack for peak in USUAL_PEAKS):
            peak = f"{10 ** (peak_db / 20):.3g}"
            yield psnr, f"implies with its MSE a peak of {peak}, which no usual sample format has"


def _identities(row: dict[str | None, Cell]) -> Findings:
    for quantity, needs, rule in IDENTITIES:
        if row.keys() >= {quantity, *needs}:
            cell, given = row[quantity], [row[name] for name in needs]
            low, middle, high = (
                rule(*(part.value + side * part.rounding for part in given)) for side in (-1, 0, 1)
            )
            if not low - cell.rounding <= cell.value <= high + cell.rounding:
                names = " and ".join(part.column.name for part in given)
                yield cell, f"should be about {middle:.4g}, to judge by {names}"


def _too_good(cells: list[Cell], column: Column) -> Findings:
    """Only the good side counts: tables hold weak baselines and ablations on purpose."""
    if len(cells) < LEAST_NEIGHBOURS or not (metric := METRICS.get(column.quantity)):
        return
    middle = median(cell.value for cell in cells)
    deviation = 1.4826 * median(abs(cell.value - middle) for cell in cells)  # as a normal's
    for cell in cells:
        lead = (cell.value - middle) * (1 if metric.higher_is_better else -1)
        if lead > OUTLIER_DEVIATIONS * max(deviation, 0.05 * abs(middle), cell.rounding):
            yield cell, f"is far better than its column's median of {middle:.3g}"


def _same_decimals(cells: list[Cell], table: Published) -> Findings:
    for one, other in permutations(cells, 2):
        gap = abs(Decimal(str(one.value)) - Decimal(str(other.value)))
        if gap and gap % 1 == 0 and one.rounding < 10**-SHARED_DECIMALS:
            name = ", ".join(table.names(other.row).values())
            yield one, f"differs from that of {name} by exactly {gap:.0f}"


def _between_tables(cells: list[Cell], other: Published) -> Findings:
    """Cells with the same run and quantity report one measurement. The finer one stands."""
    theirs = {(cell.run, cell.column.quantity): cell for cell in _cells(other) if cell.run}
    for cell in cells:
        twin = theirs.get((cell.run, cell.column.quantity)) if cell.run else None
        if twin and twin.rounding <= cell.rounding < abs(cell.value - twin.value) / 1.000001:
            yield cell, f"does not match {other.name}'s {twin.shown}, even when that is rounded"
