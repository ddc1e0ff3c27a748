"""General checks of printed figures. A figure that fails one is kept, and flagged.

Each check allows for rounding: 6.67 stands for anything from 6.665 to 6.675.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from itertools import permutations
from statistics import median

from silentbench.metrics.metric import METRICS
from silentbench.report.published import Column, Published, Run, number

# The full scale of samples as floats, and as integers of 8 and 16 bits.
USUAL_PEAKS = (1, 2, 127, 255, 32_767, 65_535)
PSNR_SLACK_DB = 3  # A mean of each item's PSNR lies above the PSNR of the mean error.
OUTLIER_DEVIATIONS = 6
LEAST_NEIGHBOURS = 5
SHARED_DECIMALS = 5

# A quantity, the others of its row that fix it, and how. Each function rises with its arguments.
IDENTITIES: list[tuple[str, tuple[str, ...], Callable[..., float]]] = [
    ("hours", ("items", "mean_seconds"), lambda items, seconds: items * seconds / 3600),
    ("train_loss", ("train_rmse",), lambda rmse: rmse**2 / 2),
    ("dev_loss", ("dev_rmse",), lambda rmse: rmse**2 / 2),
]


@dataclass(frozen=True)
class Printed:
    row: int
    row_name: str
    column: Column
    digits: Decimal
    run: Run | None

    @property
    def value(self) -> float:
        return float(self.digits)

    @property
    def decimals(self) -> int:
        return len(f"{self.digits:f}".partition(".")[2])

    @property
    def rounding(self) -> float:
        return 0.5 * 10.0**-self.decimals


Findings = Iterator[tuple[Printed, str]]


def flags(table: Published, others: Iterable[Published] = ()) -> dict[tuple[int, str], list[str]]:
    """Why a figure is in doubt, by its row's number and its column's name."""
    figures = _figures(table)
    findings = list(_out_of_range(figures))
    for row in range(len(table.rows)):
        by_quantity = {f.column.quantity or "": f for f in figures if f.row == row}
        findings += [*_against_mse(by_quantity), *_identities(by_quantity)]
    for column in table.figure_columns:
        neighbours = [figure for figure in figures if figure.column == column]
        findings += [*_too_good(neighbours), *_same_decimals(neighbours)]
    for other in others:
        findings += _between_tables(figures, other) if other.name != table.name else []
    reasons = defaultdict(list)
    for figure, reason in findings:
        reasons[figure.row, figure.column.name].append(reason)
    return dict(reasons)


def _figures(table: Published) -> list[Printed]:
    return [
        Printed(
            index, table.row_name(row), column, digits, row.run and table.run_of(row.run, column)
        )
        for index, row in enumerate(table.rows)
        for column in table.figure_columns
        if (digits := number(table.cells(row)[column.name])) is not None
    ]


def _out_of_range(figures: list[Printed]) -> Findings:
    for figure in figures:
        if metric := METRICS.get(figure.column.quantity or ""):
            lowest, highest = metric.scaled(metric.lowest), metric.scaled(metric.highest)
            if not lowest - figure.rounding <= figure.value <= highest + figure.rounding:
                yield figure, f"lies outside the metric's range here, {lowest:g} to {highest:g}"


def _against_mse(row: dict[str, Printed]) -> Findings:
    if not (mse := row.get("mse")) or mse.value <= 0:
        return
    # A mean of roots can lie below the root of the mean, but never above it.
    if (rmse := row.get("rmse")) and rmse.value - rmse.rounding > (mse.value + mse.rounding) ** 0.5:
        yield rmse, f"exceeds the root of its MSE, {mse.value**0.5:.3g}"
    if psnr := row.get("psnr"):
        peak_db = psnr.value + 10 * math.log10(mse.value)
        slack = PSNR_SLACK_DB + psnr.rounding + 10 * math.log10(1 + mse.rounding / mse.value)
        if all(abs(peak_db - 20 * math.log10(peak)) > slack for peak in USUAL_PEAKS):
            peak = 10 ** (peak_db / 20)
            yield (
                psnr,
                f"implies with its MSE a peak of {peak:.3g}, which no usual sample format has",
            )


def _identities(row: dict[str, Printed]) -> Findings:
    for quantity, needs, rule in IDENTITIES:
        if quantity in row and all(name in row for name in needs):
            figure, given = row[quantity], [row[name] for name in needs]
            low, middle, high = (
                rule(*(part.value + side * part.rounding for part in given)) for side in (-1, 0, 1)
            )
            if not low - figure.rounding <= figure.value <= high + figure.rounding:
                names = " and ".join(part.column.name for part in given)
                yield figure, f"should be about {middle:.4g}, to judge by {names}"


def _too_good(column: list[Printed]) -> Findings:
    """Only the good side counts: tables hold weak baselines and ablations on purpose."""
    if len(column) < LEAST_NEIGHBOURS or not (
        metric := METRICS.get(column[0].column.quantity or "")
    ):
        return
    middle = median(figure.value for figure in column)
    deviation = 1.4826 * median(abs(figure.value - middle) for figure in column)  # as a normal's
    for figure in column:
        lead = (figure.value - middle) * (1 if metric.higher_is_better else -1)
        if lead > OUTLIER_DEVIATIONS * max(deviation, 0.05 * abs(middle), figure.rounding):
            yield figure, f"is far better than its column's median of {middle:.3g}"


def _same_decimals(column: list[Printed]) -> Findings:
    for one, other in permutations(column, 2):
        gap = abs(one.digits - other.digits)
        if gap and gap % 1 == 0 and one.decimals >= SHARED_DECIMALS:
            yield one, f"differs from that of {other.row_name} by exactly {gap:.0f}"


def _between_tables(figures: list[Printed], other: Published) -> Findings:
    """Cells with the same run and quantity report one measurement."""
    theirs = {(f.run, f.column.quantity): f for f in _figures(other)}
    for figure in figures:
        twin = theirs.get((figure.run, figure.column.quantity))
        if not (figure.run and twin) or figure.decimals > twin.decimals:  # The finer one stands.
            continue
        if float(abs(figure.digits - twin.digits)) > figure.rounding * 1.000001:
            yield figure, f"does not match {other.name}'s {twin.digits}, even when that is rounded"
