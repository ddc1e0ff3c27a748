"""The trainings of a table whose cells share a first stage, and how long they will take."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from silentbench.errors import BenchError
from silentbench.progress import counted, duration, notify, track
from silentbench.report.published import Run
from silentbench.reproduction.plan import Request, Step
from silentbench.storage import digest
from silentbench.systems import python
from silentbench.systems.checkpoint import Checkpoint
from silentbench.systems.overrides import configure
from silentbench.systems.training import Training
from silentbench.tasks.selection import select_test
from silentbench.tasks.task import find_task

# Seconds, by the name of what is made. Cells share what has the same name, except for OWN.
Work = dict[str, float]
OWN = ""


@dataclass
class Model:
    """Weights that are still to be made, and the cells that wait for them."""

    run: Run
    overrides: list[str]
    stages: list[Training]
    cells: list[tuple[Run, list[str]]] = field(default_factory=list)


def train_all(request: Request, steps: Sequence[Step]) -> None:
    """Seed by seed, so that what a seed's cells share is still in the cache."""
    if not (models := _missing(request, steps)):
        return
    count = len({_name(job) for model in models for job in model.stages if _is_missing(job)})
    message = f"{request.table.name} needs {counted(count, 'more training')}."
    if seconds := _seconds(request, models):
        message += f" With their tests, they take about {duration(seconds)} on this machine."
    notify(f"{message} After a stop, the same command goes on.")
    for number, model in enumerate(models, 1):
        notify(" ".join([f"{request.table.name}: model {number}/{len(models)}", *model.overrides]))
        with suppress(BenchError):  # Its cells meet the error again, and report it.
            request.weights(model.run, model.overrides)


def _missing(request: Request, steps: Sequence[Step]) -> list[Model]:
    models: dict[str, Model] = {}
    for own in request.sweep:
        for run in (run for step in steps for run in request.table.runs_of(step.run)):
            overrides = request.overrides(run, own)
            with suppress(BenchError):
                stages = list(request.stages(run, overrides))
                if _is_missing(stages[-1]):
                    model = models.setdefault(_name(stages[-1]), Model(run, overrides, stages))
                    model.cells.append((run, overrides))
    return list(models.values())


def _is_missing(job: Training) -> bool:
    return not Checkpoint.read(job.cache_folder)


def _name(job: Training) -> str:
    return job.key


def _seconds(request: Request, models: Sequence[Model]) -> float:
    """Models that differ only in their seed are timed once."""
    alike: dict[str, list[Model]] = {}
    for model in models:
        last = model.stages[-1]
        alike.setdefault(digest(last.card.name, last.task.name, last.config.system), []).append(
            model
        )
    total: dict[tuple[Any, ...], float] = {}
    for seeds in track(list(alike.values()), "Timing a little of each"):
        with suppress(BenchError):
            trainings, tests = _timed(request, seeds[0])
            for model in seeds:
                for key, seconds in _pieces(model, trainings, tests):
                    total[key] = max(total.get(key, 0), seconds)  # A cached piece took no time.
    return sum(total.values())


def _pieces(
    model: Model, trainings: list[Work], tests: list[Work]
) -> Iterator[tuple[tuple[Any, ...], float]]:
    seed = model.stages[-1].config.seed
    for job, work in zip(model.stages, trainings, strict=False):
        for name, seconds in work.items() if _is_missing(job) else ():
            yield (seed, job.task.name, _name(job) if name == OWN else name), seconds
    for (run, _), work in zip(model.cells, tests, strict=False):
        for name, seconds in work.items():
            owner = _name(model.stages[-1]) if name == OWN else name
            yield (seed, run.task, run.split, owner), seconds


def _timed(request: Request, model: Model) -> tuple[list[Work], list[Work]]:
    """For each stage, and for each cell. A system that cannot tell gives none."""
    last = model.stages[-1]
    if not hasattr(python.system_class(last.card), "training_work"):
        return [], []
    system = python.build(last.card, last.config, last.task)
    trainings = []
    for job in model.stages:
        job.check()
        trainings.append(system.training_work(job.parts["train"][0].examples()))
    tests: list[Work] = []
    each: dict[str, Work] = {}  # for one item of a task
    for run, overrides in model.cells:
        task, config = find_task(run.task or ""), configure(last.card, overrides)
        tests.append({})
        with suppress(BenchError):  # A cell that cannot be measured takes no time.
            dataset = request.data_for(run).load(task.demo)
            test = select_test(
                task, dataset, run.split, config.condition, config.seed, request.limit
            )
            if task.name not in each:
                each[task.name] = system.reading_work(test.input(test.items[0]))
            tests[-1] = {name: len(test.items) * s for name, s in each[task.name].items()}
    return trainings, tests
