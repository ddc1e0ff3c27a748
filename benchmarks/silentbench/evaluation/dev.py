"""The task's own metric, for a system that is in training."""

from collections.abc import Sequence
from functools import partial
from itertools import batched
from typing import Any

from silentbench.errors import BenchError
from silentbench.media.audio import resample
from silentbench.metrics.fitting import Pair
from silentbench.metrics.metric import Row
from silentbench.progress import notify
from silentbench.systems.curve import CURVE
from silentbench.tasks.inputs import Example
from silentbench.tasks.task import Task

BATCH = 8


def score_dev(system: Any, dev: Sequence[Example], epoch: int) -> float | None:
    """Inside `train`: let `system` predict these examples, and print, plot and return the score
    by which its task ranks. None if there is nothing to score."""
    if not (curve := CURVE.get()):
        raise BenchError("score_dev() needs the task, so call it inside a system's train().")
    task, rows = curve.task, list[Row]()
    for examples in batched(dev, BATCH, strict=False):
        outputs = map(task.output.checked, system.predict(list(examples)))
        rows += map(partial(_row, task), examples, outputs, strict=True)
    if not (rows := list(filter(task.ranking.has, rows))):
        return None
    tops, bottoms = task.ranking.terms(rows)
    value = float(tops.sum() / max(bottoms.sum(), 1))
    notify(f"Epoch {epoch}: {task.ranking.label} on dev {task.ranking.show(value)}")
    curve.add(f"{task.ranking.label} on dev", epoch, value)
    return value


def _row(task: Task, example: Example, output: Any) -> Row:
    if task.produces == "text":
        return task.ranking.text_row(*task.wordings(example.text, output))
    reference, sound, _ = Pair(example.audio, lambda: resample(*output), task.is_fitted).sounds()
    return task.ranking.row(reference, sound)
