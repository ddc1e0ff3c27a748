"""Predictions and references to a row of scores for each item."""

from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from silentbench.metrics.metric import Row, Score
from silentbench.progress import notify
from silentbench.tasks.outputs import Prediction
from silentbench.tasks.selection import Selection
from silentbench.tasks.task import Task


@dataclass(frozen=True)
class Exhibit:
    """An item whose reference sound is kept, so that its page can play both."""

    id: str
    reference: Path
    prediction: Path
    picture: Path | None  # mouth crops


@dataclass(frozen=True)
class Evaluation:
    rows: list[Row]  # in the order of the ids
    texts: dict[str, str]  # raw, or what a judge heard; a failed item has none
    sounds: dict[str, Path] = field(default_factory=dict)
    about: dict[str, Any] = field(default_factory=dict)  # for the result's record
    exhibits: list[Exhibit] = field(default_factory=list)
    floors: list[Evaluation] = field(default_factory=list)  # and the ceiling


class TextScorer:
    """It is made before anything is predicted, so that what it lacks is told at once."""

    def __init__(self, test: Selection, judge: Any = None) -> None:
        if judge is not None:
            notify(f"{test.task.name} has no judge, so --judge is not used.")
        self.test = test

    def key(self) -> str | None:
        """Of whatever the scores depend on besides the test items."""
        return None

    def score(
        self, predictions: Mapping[str, Prediction], failures: Mapping[str, str]
    ) -> Evaluation:
        """An item without a prediction fails, and is scored as empty text or silence."""
        return Evaluation(
            score_rows(self.test, predictions, failures, predictions), dict(predictions)
        )

    def with_floors(self, evaluation: Evaluation) -> Evaluation:
        return evaluation

    def with_exhibits(self, evaluation: Evaluation, scratch: Path) -> Evaluation:
        return evaluation


def score_rows(
    test: Selection,
    answered: Container[str],
    failures: Mapping[str, str],
    texts: Mapping[str, str] | None,
) -> list[Row]:
    """With the scores of the text metrics, if there are `texts` at all."""
    rows = []
    for item in sorted(test.items, key=lambda item: item.id):
        row: Row = {"id": item.id, "unit": test.units[1][item.id]}
        if texts is not None and item.text is not None:
            row |= text_scores(test.task, item.text, texts.get(item.id, ""))
        row["failure"] = None if item.id in answered else failures.get(item.id, "missing")
        rows.append(row)
    return rows


def text_scores(task: Task, reference: str, prediction: str) -> Row:
    """Both texts are raw, since normalising leaves a number only one of its readings."""
    pair = task.wordings(reference, prediction)
    return {key: value for m in task.text_metrics for key, value in m.text_row(*pair).items()}


def summarise(task: Task, rows: Sequence[Row]) -> dict[str, Score]:
    """The task's metrics that at least one row has."""
    return {name: score for name, metric in task.by_name.items() if (score := metric.score(rows))}
