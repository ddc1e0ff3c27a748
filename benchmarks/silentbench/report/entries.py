"""As much of a result as a board needs, so that hundreds fit in memory."""

import hashlib
from dataclasses import dataclass

import numpy as np

from silentbench.metrics.metric import Score
from silentbench.results.record import INCIDENTALS, Record
from silentbench.results.result import Result
from silentbench.storage import digest


@dataclass(frozen=True, eq=False)
class Entry:
    key: str  # the same for identical copies, wherever they lie
    record: Record
    score: Score  # of the ranking metric
    terms: np.ndarray  # each item's part in it, without the items that it leaves out
    units: np.ndarray  # each item's resampling unit, numbered in the order of their names
    was_scored_again: bool


def make_entry(result: Result) -> Entry:
    record = result.record
    ranking = result.task.ranking
    tops, bottoms = ranking.terms(result.rows)
    used = (bottoms > 0) | bool(ranking.counts)  # An empty reference still counts its errors.
    units = np.unique(np.array([row["unit"] for row in result.rows])[used], return_inverse=True)[1]
    content = hashlib.sha256(tops.astype("<f8").tobytes())
    content.update("\n".join(result.predictions.values()).encode())
    # Defaults are left out, so that a field added later does not move a result's page.
    # Nor does the card count: submitting may add to it.
    about = record.model_dump(exclude={*INCIDENTALS, "card"}, exclude_defaults=True)
    key = digest(about, content.hexdigest())
    score = record.metrics[ranking.name]
    return Entry(key, record, score, tops[used], units, result.was_scored_again)
