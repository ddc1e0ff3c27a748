"""`bench reproduce`."""

from collections.abc import Sequence
from pathlib import Path

from silentbench.datasets.data import Data
from silentbench.errors import BenchError
from silentbench.progress import notify
from silentbench.report.lines import Line, distinct, quoted_lines
from silentbench.report.measured import users_lines
from silentbench.report.published import find_table
from silentbench.report.saving import Destination
from silentbench.report.sheets import Sheet
from silentbench.reproduction.descriptions import data_lines, encoder_lines, history_lines
from silentbench.reproduction.plan import Request, key_of, plan
from silentbench.reproduction.scores import score_lines
from silentbench.reproduction.trainings import train_all
from silentbench.systems.overrides import sweep as expand

MEASURES = {
    "scores": score_lines,
    "encoder": encoder_lines,
    "data": data_lines,
    "history": history_lines,
}


def reproduce(
    name: str,
    data: Data | None = None,
    *,
    systems: Sequence[str] = (),
    checkpoints: Sequence[str | Path] = (),
    speech: str | Path | None = None,
    limit: int | None = None,
    overrides: Sequence[str] = (),
    sweep: bool = False,
    seeds: int | None = None,
    results: Sequence[str | Path] = (),
    out: str | Path | None = None,
    format: str | None = None,
) -> Sheet:
    """Measure what a published table reports, and set it beside the quoted figures.

    Runs go under `results/`. Calling again finishes an interrupted one and reuses the finished.
    `systems` and `checkpoints` each keep only their rows. With `sweep`, an override may list
    values. `seeds` repeats each run with the seeds from 0 on, and seeds are averaged. `results`,
    `out` and `format` are as in `table`.
    """
    table = find_table(name)
    if table.cannot_run:
        raise BenchError(
            f"{table.name} cannot be run here: {table.cannot_run}. "
            f"`bench table {table.name}` prints what was published."
        )
    destination, added = Destination.check(table, out, format), users_lines(table, results)
    if limit is not None and limit < 1:
        raise BenchError("--limit must be at least 1.")
    if limit is not None and table.measure != "scores":
        notify(f"{table.name} scores no test items, so --limit changes nothing.")
    repeats = expand(overrides) if sweep else [list(overrides)]
    if seeds is not None:
        if seeds < 1 or "seed" in map(key_of, overrides):
            raise BenchError("--seeds must be at least 1, and takes the place of seed=.")
        repeats = [[*own, f"seed={seed}"] for own in repeats for seed in range(seeds)]
    request = Request(table, data or Data(), speech, limit, repeats)

    lines: list[Line] = []
    problems: list[tuple[str, BenchError]] = []
    steps = plan(request, systems, checkpoints)
    if table.first_task and not checkpoints:
        train_all(request, steps)
    for step in steps:
        title = step.run.system if step.row is None else table.row_name(table.rows[step.row])
        for outcome in MEASURES[table.measure](request, step):
            if isinstance(outcome, BenchError):
                problems.append((title or "", outcome))
            else:
                lines.append(outcome)
    if not lines:
        raise BenchError("\n".join(distinct(str(error) for _, error in problems)))
    not_run = distinct(f"Not measured for {title}: {error}" for title, error in problems)
    for line in not_run:
        notify(line)

    # Each measured line follows its quoted one, and those that have none come last.
    lines = [*quoted_lines(table), *lines, *added]
    lines.sort(key=lambda line: len(table.rows) if line.row is None else line.row)
    sheet = Sheet(table, lines, not_run, limit)
    destination.write(sheet)
    return sheet
