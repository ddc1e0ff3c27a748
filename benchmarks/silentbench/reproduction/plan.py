"""What a user asks of `bench reproduce`, and what that means for each run of a table."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from silentbench.datasets.data import Data
from silentbench.errors import BenchError, unknown_name
from silentbench.report.published import Published, Run
from silentbench.settings import flattened
from silentbench.systems.card import find_card
from silentbench.systems.checkpoint import Checkpoint, demo_weights, find_checkpoint
from silentbench.systems.overrides import Config, configure
from silentbench.systems.training import Training, configure_from, find_weights, speech_data
from silentbench.tasks.task import find_task
from silentbench.vibration.settings import Condition

SIMULATOR_KEYS = {"condition", *Condition.model_fields}


@dataclass(frozen=True)
class Step:
    """One row of the table to measure."""

    row: int | None  # None for a system that the source does not have
    run: Run
    checkpoints: Sequence[Path | None] = (None,)


@dataclass(frozen=True)
class Request:
    table: Published
    data: Data
    speech: str | Path | None
    limit: int | None
    sweep: Sequence[Sequence[str]]  # the overrides of each repeat

    def overrides(self, run: Run, own: Sequence[str]) -> list[str]:
        """In a table of speech and video, the simulator's settings are for the video alone."""
        tasks = {row.run.task for row in self.table.rows if row.run and row.run.task}
        tasks.update(self.table.tasks)
        if len(tasks) > 1 and run.task and find_task(run.task).accepts != "vibration":
            own = [o for o in own if key_of(o).split(".")[0] not in SIMULATOR_KEYS]
        return [*run.overrides, *run.then, *own]

    def data_for(self, run: Run) -> Data:
        if not (self.speech and run.task and find_task(run.task).accepts == "speech"):
            return self.data
        corpus = speech_data(self.speech)
        if run.system and not corpus.load().split("train"):
            raise BenchError(f"{self.speech} has no split, so training hears all of it.")
        return corpus

    def weights(self, run: Run, overrides: Sequence[str]) -> Path | None:
        """Shipped or cached ones, trained first if there are none."""
        if self.table.first_task:
            for job in self.stages(run, overrides):
                if not Checkpoint.read(job.cache_folder):
                    job.check()
                    job.train_into(job.cache_folder)
            return job.cache_folder
        card, task = find_card(run.system or ""), find_task(run.trained_for or run.task or "")
        dataset = self.data.load(task.demo)
        return find_weights(card, task, dataset, overrides, speech=self.speech).folder

    def stages(self, run: Run, overrides: Sequence[str]) -> Iterator[Training]:
        """The training for the table's first task, and any that goes on from it."""
        card, first_task = find_card(run.system or ""), find_task(self.table.first_task or "")
        task = find_task(run.trained_for or run.task or "")
        dataset = corpus = self.data.load(task.demo)

        def config(chosen: Sequence[str]) -> Config:  # As `bench run` trains.
            return configure(card, chosen).for_training()

        early = config([override for override in overrides if override not in run.then])
        if self.speech:  # without the sentences that the videos hold out
            beside = Training(card, early, first_task, dataset, self.speech)
            corpus = beside.parts["train"][-1].dataset
        first = Training(card, early, first_task, corpus)
        yield first
        if task != first_task:
            yield Training(card, config(overrides), task, dataset, start=first.cache_folder)


def key_of(override: str) -> str:
    return override.partition("=")[0].strip().lstrip("+~")


def plan(request: Request, systems: Sequence[str], checkpoints: Sequence[str | Path]) -> list[Step]:
    table = request.table
    rows = [(index, row.run) for index, row in enumerate(table.rows) if row.run]
    steps = [Step(index, run) for index, run in rows]
    steps += [Step(None, run) for run in table.extra_runs]
    if table.system:
        steps = [Step(None, Run(system=table.system))]
    steps = [
        Step(s.row, s.run.model_copy(update={"task": s.run.task or table.task})) for s in steps
    ]

    runs = [run for step in steps for run in [step.run, *table.runs_of(step.run)]]
    fixed = {key_of(override) for run in runs for override in (*run.overrides, *run.then)}
    fixed |= {"camera.fps"} if table.has_rates else set()
    for override in request.sweep[0]:
        if key_of(override) in fixed:
            raise BenchError(
                f"{table.name} sets {key_of(override)} for each row. Drop '{override}'."
            )
    if table.has_rates:
        _check_rate_is_named(request)
    known = {step.run.system for step in steps if step.run.system}
    for system in systems:
        if system not in known:
            raise unknown_name(f"system of {table.name}", system, known)
    steps = [step for step in steps if step.run.system in systems or not systems]
    if checkpoints and known:
        steps = _with_checkpoints(table, steps, checkpoints)
    for overrides in request.sweep:
        _check_overrides(steps, overrides)
    return steps


def _check_rate_is_named(request: Request) -> None:
    """Naming it afterwards would change the data's key, and repeat every training."""
    dataset = request.data.load(find_task(request.table.task or "").demo)
    is_recorded = any(item.films_object for item in dataset.items) and not dataset.simulation
    if is_recorded and not request.data.view.fps:
        raise BenchError(f"{request.table.name} has a column for each frame rate. Give --fps.")


def _check_overrides(steps: list[Step], overrides: Sequence[str]) -> None:
    """Those that no row accepts are a slip, to be told before anything trains."""
    errors = []
    for step in steps:
        try:
            if system := step.run.system:
                card = find_card(system)
                configure_from(
                    card, step.checkpoints[0], [*step.run.overrides, *step.run.then, *overrides]
                )
            else:
                configure(None, overrides)
        except BenchError as error:
            errors.append(error)
    if len(errors) == len(steps):
        raise errors[0]


def _with_checkpoints(
    table: Published, steps: list[Step], checkpoints: Sequence[str | Path]
) -> list[Step]:
    """Only the rows that these weights are for. Nobody who brings weights expects a training."""
    systems = sorted({step.run.system or "" for step in steps})
    found = [[_fitting(s.run, c, len(systems) == 1) for c in checkpoints] for s in steps]
    for checkpoint, uses in zip(checkpoints, zip(*found, strict=True), strict=True):
        if not any(uses):
            raise BenchError(
                f"--checkpoint {checkpoint} holds no weights for the system, task and settings of "
                f"a row of {table.name}. Give what `bench train` wrote for {' or '.join(systems)}."
            )
    return [
        Step(step.row, step.run, list(filter(None, folders)))
        for step, folders in zip(steps, found, strict=True)
        if any(folders)
    ]


def _fitting(run: Run, checkpoint: str | Path, is_only_system: bool) -> Path | None:
    card = find_card(run.system or "")
    folder = demo_weights(card) if checkpoint == "demo" else find_checkpoint(card, checkpoint)
    if not (training := folder and Checkpoint.read(folder)):
        return folder if is_only_system else None
    if training.system != card.name:
        return None
    tasks = {run.task, run.trained_for} - {None}
    wanted = configure_from(card, folder, [*run.overrides, *run.then])
    trained = dict(flattened(configure_from(card, folder, []).training_settings(card)))
    fits = (
        (not tasks or training.task in tasks)
        and wanted.recipe == training.recipe
        and dict(flattened(wanted.training_settings(card))) == trained
    )
    return folder if fits else None
