"""The runs that measure a published table, as a user asks for them."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path

from silentbench.datasets.data import Data
from silentbench.errors import BenchError, unknown_name
from silentbench.papers.published import Published, Run
from silentbench.settings import flattened
from silentbench.systems.card import Card, find_card
from silentbench.systems.checkpoint import Checkpoint, demo_weights, find_checkpoint, means_demo
from silentbench.systems.overrides import configure, named
from silentbench.systems.training import configure_from, speech_data
from silentbench.tasks.task import TASKS, Task
from silentbench.vibration.settings import Condition

SIMULATOR_KEYS = {"condition", *Condition.model_fields}


@dataclass(frozen=True)
class Request:
    table: Published
    data: Data
    speech: str | Path | None
    limit: int | None
    repeats: Sequence[Sequence[str]]  # the user's overrides for each
    rows: Sequence[str] = ()  # the names of those that are wanted; by default, all
    dev: bool = True  # whether the columns of the dev split are

    def wants(self, row: int | None) -> bool:
        if not self.rows or row is None:
            return not self.rows
        return any(_is_named(self.table, row, name) for name in self.rows)


@dataclass(frozen=True)
class Step:
    """One run, for one row in one repeat."""

    request: Request
    row: int | None  # None for a system that the source does not have
    run: Run
    repeat: Sequence[str]
    checkpoint: Path | None

    @property
    def card(self) -> Card:
        return find_card(self.run.system or "")

    @property
    def task(self) -> Task:
        return TASKS[self.run.task or ""]

    @property
    def overrides(self) -> list[str]:
        return self.overrides_for(self.run.task)

    def overrides_for(self, task: str | None) -> list[str]:
        """To test or to train. In a table of speech and video, the simulator's settings are for
        the video alone."""
        own = self.repeat
        if task and self.request.table.tasks != [task] and not TASKS[task].input.can_simulate:
            own = [o for o in own if key_of(o).split(".")[0] not in SIMULATOR_KEYS]
        return [*_set_by(self.run, self.recipe), *own]

    @property
    def recipe(self) -> str | None:
        """The user's, or else the checkpoint's."""
        if not self.run.system:
            return None
        made = self.checkpoint and Checkpoint.read(self.checkpoint)
        return named("recipe", self.repeat, self.card.recipes) or (made.recipe if made else None)

    @property
    def data(self) -> Data:
        """What it is tested on."""
        if not (speech := self.request.speech) or self.task.input.needs_video:
            return self.request.data
        if self.run.system and not speech_data(speech).load().split("train"):
            raise BenchError(f"{speech} has no split, so training hears all of it.")
        return speech_data(speech)


def key_of(override: str) -> str:
    return override.partition("=")[0].strip().lstrip("+~")


def absent_settings(card: Card, recipe: str | None, overrides: Sequence[str]) -> list[str]:
    """The overrides whose setting this recipe is without, though another of the card's has it."""

    def has(name: str | None, override: str) -> bool:
        return key_of(override) in dict(flattened(configure(card, [], name).system, "system."))

    return [o for o in overrides if not has(recipe, o) and any(has(r, o) for r in card.recipes)]


def _set_by(run: Run, recipe: str | None) -> list[str]:
    absent = run.where_set and absent_settings(find_card(run.system or ""), recipe, run.where_set)
    return [*run.overrides, *(each for each in run.where_set if each not in absent), *run.then]


def _is_named(table: Published, row: int, name: str) -> bool:
    return ", ".join(table.names(row).values()).casefold().startswith(name.casefold())


def plan(request: Request, systems: Sequence[str], checkpoints: Sequence[str | Path]) -> list[Step]:
    """Repeat by repeat, so that what one seed's steps share is still in the cache."""
    table = request.table
    rows: list[tuple[int | None, Run]] = [(n, r.run) for n, r in enumerate(table.rows) if r.run]
    rows += [(None, run) for run in table.extra_runs]
    rows = [(None, Run(system=table.system))] if table.system else rows
    _check_is_free(request, [each for _, run in rows for each in table.runs_of(run)])
    known = {run.system for _, run in rows if run.system}
    for system in systems:
        if system not in known:
            raise unknown_name(f"system of {table.name}", system, known)
    for name in request.rows:
        if not any(_is_named(table, row, name) for row, _ in rows if row is not None):
            names = [", ".join(table.names(row).values()) for row, _ in rows if row is not None]
            raise unknown_name(f"row of {table.name}", name, names)
    rows = [(row, run) for row, run in rows if run.system in systems or not systems]
    if not (rows := [(row, run) for row, run in rows if request.wants(row)]):
        raise BenchError(f"No row of {table.name} fits both --system and --row. Drop one.")
    runs = [run for _, run in rows]
    weights: list[list[Path | None]] = [[None]] * len(rows)
    if checkpoints and known:
        weights = _weights(table, runs, checkpoints)
    steps = []
    for repeat in request.repeats:
        own = [
            Step(request, row, each, repeat, folder)
            for (row, run), folders in zip(rows, weights, strict=True)
            for folder, each in product(folders, table.runs_of(run))
            if request.dev or each.split != "dev"
        ]
        if not own:
            raise BenchError(f"Those rows of {table.name} are of the dev split. Drop --no-dev.")
        _check_overrides(own)
        steps += own
    return steps


def _check_is_free(request: Request, runs: list[Run]) -> None:
    """The user must leave to the table what it sets, and name what it needs."""
    table, data = request.table, request.data
    fixed = {key_of(override) for run in runs for override in (*run.overrides, *run.then)}
    for override in request.repeats[0]:
        if (key := key_of(override)) in fixed or (table.has_rates and key == "camera.fps"):
            raise BenchError(f"{table.name} sets {key} for each row. Drop '{override}'.")
    # Naming the rate afterwards would change the data's key, and repeat every training.
    if table.has_rates and not data.view.fps:
        dataset = data.load(TASKS[table.tasks[0]].demo)
        if any(item.films_object for item in dataset.items) and not dataset.simulation:
            raise BenchError(f"{table.name} has a column for each frame rate. Give --fps.")


def _check_overrides(steps: list[Step]) -> None:
    """Those that no step accepts are a slip, to be told before anything trains."""
    errors = []
    for step in steps:
        overrides = [*_set_by(step.run, step.recipe), *step.repeat]
        try:
            if step.run.system:
                configure_from(step.card, step.checkpoint, overrides)
            else:
                configure(None, overrides)
            return
        except BenchError as error:
            errors.append(error)
    raise errors[0]


def _weights(
    table: Published, runs: list[Run], checkpoints: Sequence[str | Path]
) -> list[list[Path | None]]:
    """Those that fit each run. Nobody who brings weights expects a training for the others."""
    systems = sorted({run.system or "" for run in runs})
    found = [[_fitting(table, run, c, len(systems) == 1) for c in checkpoints] for run in runs]
    for checkpoint, uses in zip(checkpoints, zip(*found, strict=True), strict=True):
        if not any(uses):
            raise BenchError(
                f"--checkpoint {checkpoint} holds no weights for the system, task and settings of "
                f"a row of {table.name}. Give what `bench train` wrote for {' or '.join(systems)}."
            )
    return [list(filter(None, folders)) for folders in found]


def _fitting(table: Published, run: Run, given: str | Path, is_only_system: bool) -> Path | None:
    card = find_card(run.system or "")
    folder = demo_weights(card) if means_demo(given) else find_checkpoint(card, given)
    if not (made := folder and Checkpoint.read(folder)):
        return folder if is_only_system else None
    tasks = {run.task or table.task, run.trained_for} - {None}
    if made.system != card.name or (tasks and made.task not in tasks):
        return None
    if absent_settings(card, made.recipe, run.overrides):
        return None
    wanted, trained = (configure_from(card, folder, o) for o in (_set_by(run, made.recipe), []))
    is_same = wanted.training_settings(card) == trained.training_settings(card)
    return folder if is_same and wanted.recipe == made.recipe else None
