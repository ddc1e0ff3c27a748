"""A result in memory."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from silentbench.datasets.splits import sentence_key
from silentbench.metrics.catalogue import METRICS
from silentbench.results.record import Record, Score

Row = dict[str, Any]


@dataclass(frozen=True)
class Exhibit:
    """An item whose reference sound is kept, so that its page can play both."""

    id: str
    reference: Path
    prediction: Path
    picture: Path | None  # mouth crops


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

    def terms(self, metric: str) -> tuple[np.ndarray, np.ndarray]:
        return terms(self.rows, metric)

    def to_json(self) -> str:
        return json.dumps(self.record.model_dump(), ensure_ascii=False, indent=2)


def terms(rows: list[Row], metric: str) -> tuple[np.ndarray, np.ndarray]:
    """Each item's share of the metric's sum over sum. Both are 0 for an item that is left out."""
    if METRICS[metric].counts:
        tops, bottoms = ([row.get(name, 0) for row in rows] for name in ("errors", "length"))
    else:
        tops, bottoms = [row.get(metric, 0) for row in rows], [metric in row for row in rows]
    return np.array(tops, float), np.array(bottoms, float)
