"""A metric: how it scores one item, how items add up, and how its figure is shown."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from math import inf
from typing import Any

import numpy as np
from pydantic import model_serializer

from silentbench.errors import CannotRun
from silentbench.metrics.wording import Wording
from silentbench.registry import Registry
from silentbench.settings import Checked
lazy from silentbench.metrics import statistics

Row = dict[str, Any]  # one item's scores


class Score(Checked):
    value: float
    low: float  # the 95% interval
    high: float
    left_out: int = 0  # items whose reference this metric cannot use
    # Only an error rate has these.
    errors: int | None = None
    length: int | None = None
    substitutions: int | None = None
    deletions: int | None = None
    insertions: int | None = None

    @model_serializer(mode="wrap")
    def _without_blanks(self, serialise: Any) -> dict[str, Any]:
        return {key: value for key, value in serialise(self).items() if value is not None}


@dataclass(frozen=True)
class Metric:
    """The mean over items of `measure(reference, prediction)`, which are normalised texts or
    16 kHz samples. It returns a number, None to leave the item out, or a dict of the numbers of
    several metrics that share it."""

    name: str
    measure: Callable[[Any, Any], Any] | None  # None where only a result describes the metric
    _: KW_ONLY
    higher_is_better: bool
    compares: str = "text"  # or "speech"
    label: str = ""  # by default, its name
    lowest: float = -inf
    highest: float = inf
    silence: float | None = None  # its score for no sound, if that is the same for any reference
    decimals: int = 3
    unit: str = ""
    counts: str | None = None  # what an error rate counts

    def __post_init__(self) -> None:
        object.__setattr__(self, "label", self.label or self.name)

    def row(self, reference: Any, prediction: Any) -> Row:
        assert self.measure
        found = self.measure(reference, prediction)
        values = found if isinstance(found, dict) else {self.name: found}
        # Leaving such an item out would let a system choose what it is scored on.
        if bad := [
            k for k, value in values.items() if value is not None and not np.isfinite(value)
        ]:
            raise CannotRun(f"The metric '{bad[0]}' gave {values[bad[0]]}. It must be finite.")
        return {name: float(value) for name, value in values.items() if value is not None}

    def text_row(self, reference: Wording, prediction: Wording) -> Row:
        return self.row(reference.text, prediction.text)

    def has(self, row: Row) -> bool:
        return self.name in row

    def terms(self, rows: Sequence[Row]) -> tuple[np.ndarray, np.ndarray]:
        """Each item's share of the score's sum over sum. Both are 0 for an item left out."""
        tops = [row.get(self.name, 0) for row in rows]
        return np.array(tops, float), np.array([self.has(row) for row in rows], float)

    def totals(self, rows: Sequence[Row]) -> dict[str, int]:
        return {}

    def score(self, rows: Sequence[Row]) -> Score | None:
        """Pooled over the rows that have it, with an interval over their units."""
        if not (used := [row for row in rows if self.has(row)]):
            return None
        units = [row["unit"] for row in used]
        tops, bottoms = (statistics.pool(each.tolist(), units) for each in self.terms(used))
        low, high = statistics.interval(tops, bottoms)
        value = float(statistics.ratio(tops.sum(), bottoms.sum()))
        left_out = len(rows) - len(used)
        return Score(value=value, low=low, high=high, left_out=left_out, **self.totals(used))

    def scaled(self, value: float) -> float:
        """A percentage is a fraction in files."""
        return 100 * value if self.unit == "%" else value

    def show(self, value: float) -> str:
        return f"{self.scaled(value):z.{self.decimals}f}{self.unit}"


METRICS = Registry("metric", Metric)
