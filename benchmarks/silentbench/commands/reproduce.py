"""`bench reproduce`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from silentbench.commands.run import run
from silentbench.commands.table import destination, saved
from silentbench.datasets.data import as_data
from silentbench.errors import BenchError, checked_types
from silentbench.papers.checks import quoted_lines
from silentbench.papers.measures import MEASURES
from silentbench.papers.paper_table import PaperTable
from silentbench.papers.plan import Request, Step, absent_settings, key_of, plan
from silentbench.papers.published import Line, Published, distinct, find_table
from silentbench.papers.scores import Records, measured_lines, misfit, users_lines
from silentbench.papers.trainings import train_all, weights_for
from silentbench.progress import notify
from silentbench.systems.overrides import sweep as expand


@checked_types
def reproduce(
    name: str,
    data: Any = None,
    *,
    systems: Sequence[str] = (),
    checkpoints: Sequence[str | Path] = (),
    rows: Sequence[str] = (),
    dev: bool = True,
    speech: str | Path | None = None,
    limit: int | None = None,
    overrides: Sequence[str] = (),
    sweep: bool = False,
    seeds: int | None = None,
    results: Sequence[str | Path] = (),
    out: str | Path | None = None,
    format: str | None = None,
) -> PaperTable:
    """Measure what a published table reports, and set it beside the quoted figures.

    Runs go under `results/`. Calling again finishes an interrupted one and reuses the finished.
    `systems` and `checkpoints` each keep only their rows, and `rows` those whose names start so.
    Without `dev`, only the test split is scored. With `sweep`, an override may list
    values. `seeds` repeats each run with the seeds from 0 on, and seeds are averaged. `results`,
    `out` and `format` are as in `table`.
    """
    table = find_table(name)
    if table.cannot_run:
        raise BenchError(
            f"{table.name} cannot be run here: {table.cannot_run}. "
            f"`bench table {table.name}` prints what was published."
        )
    # These come before any run, so that a slip costs no time.
    (path, format), added = destination(table, out, format), users_lines(table, results)
    if limit is not None and limit < 1:
        raise BenchError("--limit must be at least 1.")
    if limit is not None and table.measure != "scores":
        notify(f"{table.name} scores no test items, so --limit changes nothing.")
    repeats = expand(overrides) if sweep else [list(overrides)]
    if seeds is not None:
        if seeds < 1 or "seed" in map(key_of, overrides):
            raise BenchError("--seeds must be at least 1, and takes the place of seed=.")
        repeats = [[*own, f"seed={seed}"] for own in repeats for seed in range(seeds)]
    request = Request(table, as_data(data), speech, limit, repeats, rows, dev)
    steps = plan(request, systems, checkpoints)
    if table.first_task and not checkpoints:
        train_all(table.name, steps)
    measured, not_run = _measure(table, steps)
    # Each measured line follows its quoted one, and those that have none come last.
    lines = [*quoted_lines(table), *measured, *added]
    lines.sort(key=lambda line: len(table.rows) if line.row is None else line.row)
    return saved(PaperTable(table, lines, not_run, limit), path, format)


def _measure(table: Published, steps: list[Step]) -> tuple[list[Line], list[str]]:
    """A step that cannot be made, as on data without a dev split, costs only its own cell."""
    lines, problems = [], []
    scored: dict[tuple[int | None, tuple[str, ...]], Records] = {}
    for step in steps:
        try:
            if table.measure in MEASURES:
                lines += MEASURES[table.measure](step)
            else:
                settings = tuple(o for o in step.repeat if key_of(o).startswith("system."))
                scored[step.row, settings] = scored.get((step.row, settings), {}) | _run(step)
        except BenchError as error:
            names = [step.run.system or ""] if step.row is None else table.names(step.row).values()
            problems.append((", ".join(names), str(error)))
    for (row, settings), records in scored.items():
        for line in measured_lines(table, records):
            facts = line.facts | ({"settings": list(settings)} if settings else {})
            labels = line.labels if row is None else table.names(row)
            lines.append(replace(line, row=row, labels=labels, facts=facts))
    if not lines:
        raise BenchError("\n".join(distinct(error for _, error in problems)))
    not_run = distinct(f"Not measured for {name}: {error}" for name, error in problems)
    for note in not_run:
        notify(note)
    return lines, not_run


def _run(step: Step) -> Records:
    table, system, task, split = step.request.table, step.run.system, step.task, step.run.split
    if absent := absent_settings(step.card, step.recipe, step.run.overrides):
        raise BenchError(f"This recipe has no {key_of(absent[0])} to change.")
    notify(" ".join([f"{table.name}: {system} on {task.name}, {split}", *step.overrides]))
    data, checkpoint = step.data, step.checkpoint
    if not checkpoint and (step.run.trained_for or step.request.speech or table.first_task):
        checkpoint = weights_for(step)
    options: Any = {
        "checkpoint": checkpoint,
        "limit": step.request.limit,
        "overrides": step.overrides,
    }
    result = run(system, task, data, split=split, reuse=True, **options)
    if why := misfit(table, result.record):
        raise BenchError(f"{result.folder} {why}.")
    return {str(result.folder): result.record}
