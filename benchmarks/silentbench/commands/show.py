"""`bench show`."""

from pathlib import Path

import numpy as np
lazy import pandas as pd

from silentbench.errors import checked_types, unknown_name
from silentbench.evaluation.score import summarise
from silentbench.metrics.metric import METRICS
from silentbench.metrics.statistics import ENOUGH_SPEAKERS
from silentbench.results.folder import read_result
from silentbench.results.result import Result

MOST_VALUES, BINS = 10, 5  # Numbers with more different values than that are put into bins.
UNKNOWN = "(none)"


@checked_types
def show(result: str | Path | Result, by: str | None = None) -> pd.DataFrame:
    """A result's scores with their intervals: in one row, or in one for each value of the column
    `by` of `Result.to_frame()`."""
    result = result if isinstance(result, Result) else read_result(result)
    frame = result.to_frame()
    groups = _groups(frame, by) if by else pd.Series("all", frame.index, name="group")
    lines = []
    for name, part in frame.groupby(groups, observed=True):
        rows = [result.rows[index] for index in part.index]
        if result.record.resampled.unit == "speakers" and part["unit"].nunique() < ENOUGH_SPEAKERS:
            rows = [row | {"unit": row["id"]} for row in rows]
        line = {groups.name: name, "items": len(rows), "failed": int(part["failure"].notna().sum())}
        has_interval = len({row["unit"] for row in rows}) > 1
        for metric, score in summarise(result.task, rows).items():
            low, high = (score.low, score.high) if has_interval else (np.nan, np.nan)
            line |= {metric: score.value, f"{metric}_low": low, f"{metric}_high": high}
        lines.append(line)
    return pd.DataFrame(lines)


def _groups(frame: pd.DataFrame, by: str) -> pd.Series:
    """As ordered categories of text. Items that lack a value make a group of their own."""
    names = {str(name).casefold(): name for name in frame.dropna(axis=1, how="all")}
    if by.casefold() not in names:
        raise unknown_name("column", by, names)
    column = frame[by if by in frame else names[by.casefold()]]
    if not pd.api.types.is_any_real_numeric_dtype(column):
        groups = column.map(str, na_action="ignore").astype("category")
    elif column.nunique() > MOST_VALUES:
        bins = pd.qcut(column, BINS, duplicates="drop")
        spans = column.groupby(bins, observed=True).agg(["min", "max"])
        labels = {bin: f"{low:.12g} to {high:.12g}" for bin, low, high in spans.itertuples()}
        groups = bins.cat.remove_unused_categories().cat.rename_categories(labels)
    else:
        groups = column.astype("category").cat.rename_categories(lambda value: f"{value:.15g}")
    if UNKNOWN not in groups.cat.categories:
        groups = groups.cat.add_categories(UNKNOWN)
    is_taken = groups.name in ("items", "failed") or groups.name in METRICS.names()
    return groups.fillna(UNKNOWN).rename(f"by_{groups.name}" if is_taken else groups.name)
