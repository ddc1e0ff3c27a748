"""Measure a row of scores, with one run for each split, repeat and checkpoint."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import product

from silentbench.commands.run import run as run_system
from silentbench.errors import BenchError
from silentbench.progress import notify
from silentbench.report.lines import Line
from silentbench.report.measured import Records, measured_lines, misfit
from silentbench.reproduction.plan import Request, Step, key_of


def score_lines(request: Request, step: Step) -> Iterator[Line | BenchError]:
    """A run that cannot be made, as on data without a dev split, costs only its own cell."""
    table = request.table
    runs = table.runs_of(step.run)
    by_settings: dict[tuple[str, ...], Records] = defaultdict(dict)
    for own, checkpoint, run in product(request.sweep, step.checkpoints, runs):
        assert run.system and run.task
        overrides = request.overrides(run, own)
        notify(" ".join([f"{table.name}: {run.system} on {run.task}, {run.split}", *overrides]))
        try:
            data = request.data_for(run)
            if not checkpoint and (run.trained_for or request.speech or table.first_task):
                checkpoint = request.weights(run, overrides)
            result = run_system(
                run.system,
                run.task,
                data,
                split=run.split,
                checkpoint=checkpoint,
                limit=request.limit,
                overrides=overrides,
                reuse=True,
            )
            if table.has_rates and (why := misfit(table, result.record)):
                raise BenchError(f"{result.folder} {why}.")
        except BenchError as error:
            yield error
        else:
            settings = tuple(o for o in own if key_of(o).startswith("system."))
            by_settings[settings][str(result.folder)] = result.record
    for settings, records in by_settings.items():
        for line in measured_lines(table, records):
            facts = line.facts | ({"settings": list(settings)} if settings else {})
            labels = line.labels if step.row is None else table.names(step.row)
            yield replace(line, row=step.row, labels=labels, facts=facts)
