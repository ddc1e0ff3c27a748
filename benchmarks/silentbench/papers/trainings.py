"""The trainings that a table's steps need, and how long they will take.

A system may tell that with `training_work(train)` and `reading_work(item)`. Both return seconds by
the name of a piece of work. Whatever has a name is done once for a seed, and "" is all the rest.
"""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from silentbench.errors import BenchError
from silentbench.papers.plan import Step
from silentbench.progress import counted, duration, notify, track
from silentbench.storage import digest
from silentbench.systems import python
from silentbench.systems.checkpoint import Checkpoint
from silentbench.systems.overrides import configure
from silentbench.systems.training import Training, find_weights
from silentbench.tasks.selection import select_test
from silentbench.tasks.task import TASKS

Work = dict[str, float]


def weights_for(step: Step) -> Path | None:
    """Shipped or cached ones, trained first if there are none."""
    request, task = step.request, TASKS[step.run.trained_for or step.task.name]
    if not request.table.first_task:
        dataset = request.data.load(task.demo)
        overrides = step.overrides_for(task.name)
        return find_weights(step.card, task, dataset, overrides, speech=request.speech).folder
    stages = _stages(step)
    for stage in filter(_is_missing, stages):
        stage.train_into(stage.cache_folder)
    return stages[-1].cache_folder


def _stages(step: Step) -> list[Training]:
    """The training for the table's first task, and any that goes on from it."""
    request, card = step.request, step.card
    first_task = TASKS[request.table.first_task or ""]
    task = TASKS[step.run.trained_for or step.task.name]
    dataset = corpus = request.data.load(task.demo)
    shared = [each for each in step.overrides_for(first_task.name) if each not in step.run.then]
    early = configure(card, shared).for_training()
    if request.speech:  # without the sentences that the videos hold out
        beside = Training(card, early, first_task, dataset, request.speech)
        corpus = beside.parts["train"][-1].dataset
    first = Training(card, early, first_task, corpus)
    late = configure(card, step.overrides_for(task.name))
    second = Training(card, late.for_training(), task, dataset, None, first.cache_folder, first.key)
    return [first] if task == first_task else [first, second]


def _is_missing(training: Training) -> bool:
    return not Checkpoint.read(training.cache_folder)


def train_all(name: str, steps: Sequence[Step]) -> None:
    """For the table of that name, whose steps share a first stage."""
    models: dict[str, tuple[list[Training], list[Step]]] = {}  # and the steps that wait for each
    for step in steps:
        with suppress(BenchError):
            if _is_missing((stages := _stages(step))[-1]):
                models.setdefault(stages[-1].key, (stages, []))[1].append(step)
    if not models:
        return
    missing = {stage.key for stages, _ in models.values() for stage in stages if _is_missing(stage)}
    message = f"{name} needs {counted(len(missing), 'more training')}."
    if seconds := _seconds(list(models.values()), missing):
        message += f" With their tests, they take about {duration(seconds)} on this machine."
    notify(f"{message} After a stop, the same command goes on.")
    for number, (_, (step, *_)) in enumerate(models.values(), 1):
        notify(" ".join([f"{name}: model {number}/{len(models)}", *step.overrides]))
        with suppress(BenchError):  # Its steps meet the error again, and report it.
            weights_for(step)


def _seconds(models: list[tuple[list[Training], list[Step]]], missing: set[str]) -> float:
    timed: dict[str, list[Work]] = {}  # Models that differ only in their seed are timed once.
    total: Work = {}
    for stages, steps in track(models, "Timing a little of each"):
        last = stages[-1]
        if (alike := digest(last.card.name, last.task.name, last.config.system)) not in timed:
            timed[alike] = []
            with suppress(BenchError):
                timed[alike] = _timed(stages, steps)
        places = [(stage.key, stage.task.name) for stage in stages]
        places += [(last.key, f"{step.run.task} {step.run.split}") for step in steps]
        for (key, place), work in zip(places, timed[alike], strict=False):
            for name, seconds in work.items() if key in missing else ():
                piece = digest(last.config.seed, place, name or key)
                total[piece] = max(total.get(piece, 0), seconds)  # A cached piece took no time.
    return sum(total.values())


def _timed(stages: list[Training], steps: list[Step]) -> list[Work]:
    """For each stage, then for each step. A system that cannot tell gives none."""
    last, found = stages[-1], []
    if not hasattr(python.system_class(last.card), "training_work"):
        return []
    system = python.build(last.card, last.config, last.task)
    for stage in stages:
        stage.check()
        found.append(system.training_work(stage.parts["train"][0].examples()))
    each: dict[str, Work] = {}  # for one item of a task
    for step in steps:
        task, config = step.task, configure(last.card, step.overrides)
        found.append({})
        with suppress(BenchError):  # A step that cannot be measured takes no time.
            dataset, split, limit = step.data.load(task.demo), step.run.split, step.request.limit
            test = select_test(task, dataset, split, config.condition, config.seed, limit)
            if task.name not in each:
                each[task.name] = system.reading_work(test.input(test.items[0]))
            found[-1] = {name: len(test.items) * s for name, s in each[task.name].items()}
    return found
