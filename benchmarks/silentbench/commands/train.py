"""`bench train`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from silentbench.datasets.data import as_data
from silentbench.errors import BenchError, checked_types
from silentbench.progress import is_assistant
from silentbench.systems.card import find_card
from silentbench.systems.checkpoint import Checkpoint, find_checkpoint
from silentbench.systems.python import can_train
from silentbench.systems.training import Training, configure_from
from silentbench.tasks.task import Task, find_task


@checked_types
def train(
    system: Any,
    task: str | Task,
    data: Any = None,
    *,
    speech: str | Path | None = None,
    checkpoint: str | Path | None = None,
    out: str | Path | None = None,
    overrides: Sequence[str] = (),
) -> Path:
    """Train a system on the train split, and return its checkpoint folder.

    An object is trained in place, and a table without splits is all for training. `speech` names a
    corpus that the system hears beside the videos. `checkpoint` goes on from weights. Without
    `out`, the weights go to the cache. Calling again finishes an interrupted training, and returns
    a finished one at once.
    """
    task = find_task(task)
    card = find_card(system, task)
    card.check_fits(task)
    start = find_checkpoint(card, checkpoint)
    config, dataset = configure_from(card, start, overrides), as_data(data).load(task.demo, "train")
    training = Training(card, config, task, dataset, speech, start)
    training.check()
    if not can_train(card):
        raise BenchError(f"'{card.name}' has no train() method. It is ready for `bench run`.")
    folder = Path(out) if out else training.cache_folder
    if not is_assistant():
        training.train_into(folder)
    elif not Checkpoint.read(folder):
        training.assist()
    return folder
