"""`bench rescore`."""

import tempfile
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from silentbench.commands.submit import submit
from silentbench.commands.verify import items_of, named_sounds
from silentbench.datasets.data import as_data
from silentbench.datasets.items import Dataset, Item
from silentbench.errors import BenchError, checked_types
from silentbench.evaluation.speech import SCORERS
from silentbench.results.audit import sound_faults
from silentbench.results.folder import is_submission, read_result, write_result
from silentbench.results.result import Result, make_result
from silentbench.storage import cache_folder
from silentbench.systems.seen import BY_CHANCE, PREFIXES, shared_by_design
from silentbench.tasks.outputs import NO_RECORDING
from silentbench.tasks.selection import Selection, select_test
from silentbench.tasks.task import Task, find_task

# What a record says of its scores and its test items. The rest describes the run, and stays.
SCORED = {"format", "protocol", "fingerprint", "items", "failed", "metrics", "judge", "resampled"}
SCORED |= {"task_definition", "columns", "versions", "date", "key"}


@checked_types
def rescore(
    result: str | Path,
    data: Any = None,
    *,
    task: str | Task | None = None,
    references: str | Path | None = None,
    predictions: str | Path | None = None,
    judge: Any = None,
    out: str | Path | None = None,
) -> Result:
    """Score a result's raw predictions again under today's protocol, and keep the old one too.

    A result is rewritten in its folder, with the old one under `earlier/`, or goes to `out`. A
    submission becomes a new one beside it, or below `out`. With `data`, it joins the board of
    today's runs on those recordings. `predictions` are the sounds of a submission of speech.
    """
    old = read_result(result)
    assert old.folder
    if old.record.task_definition and not task:
        raise BenchError(f"{result} is of another package's task. Install it, and give --task.")
    scoring = find_task(task or old.record.task)
    if scoring.name != old.record.task:
        raise BenchError(f"{result} is a result of {old.record.task}, not of {scoring.name}.")
    corpus = items_of(old.record, scoring, as_data(data), references)
    test = corpus or _from_result(old, scoring)
    if sorted(item.id for item in test.items) != [row["id"] for row in old.rows]:
        raise BenchError(f"{result} holds other items than the test set of {test.dataset.name}.")
    if old.record.protocol > 1 and not old.record.is_of(test.fingerprint):
        raise BenchError(
            f"{result} was run on other recordings or texts than those of {test.dataset.name}."
        )
    seen = old.record.seen_in_training or 0
    if old.record.protocol == 1 and not corpus and seen > BY_CHANCE * len(test.items):
        raise BenchError(
            f"{result} saw {seen:,} test sentences in training. Give --data, which tells whether "
            "the corpus shares them by design."
        )

    scorer, answers = SCORERS[scoring.produces](test, judge), _answers(old, predictions, test)
    evaluation = scorer.score(answers, {row["id"]: row["failure"] for row in old.rows})
    about = old.record.model_dump(exclude=SCORED)
    if not corpus:  # The rows know the speakers and the columns, which the bare references do not.
        rows = [was | now | {"unit": was["unit"]} for was, now in zip(old.rows, evaluation.rows)]  # noqa: B905
        evaluation = replace(evaluation, rows=rows)
        about["resampled"] = old.record.resampled
    elif old.record.protocol == 1:
        about["leaked"] = _leaked(seen, test)
    seconds = {row["id"]: row.get("seconds", 0) for row in old.rows}
    with tempfile.TemporaryDirectory(dir=cache_folder("jobs")) as scratch:
        evaluation = scorer.with_exhibits(scorer.with_floors(evaluation), Path(scratch))
        new = make_result(test, evaluation, about, seconds)
        kept = {"versions": old.record.versions, "date": old.record.date}  # They are the run's.
        kept |= {} if corpus else {"columns": old.record.columns}
        new = replace(new, record=new.record.model_copy(update=kept))
        if not is_submission(old.folder):
            return write_result(new, Path(out or old.folder))
        return read_result(submit(new, out or old.folder.absolute().parents[2]))


def _from_result(old: Result, task: Task) -> Selection:
    if old.withheld or task.sound_metrics:
        raise BenchError(f"{old.folder} does not hold its references. Give --data or --references.")
    items = [Item(id, NO_RECORDING, text) for id, text in old.references.items()]
    return select_test(task, Dataset(old.record.dataset, items))


def _answers(old: Result, folder: str | Path | None, test: Selection) -> Mapping[str, Any]:
    if not test.task.sound_metrics:
        return old.predictions
    sounds = named_sounds(old, Path(folder), test) if folder else old.sounds
    if sound_faults(old, None, sounds):
        raise BenchError(f"{old.folder} needs the sounds that it scored. Give --predictions DIR.")
    return sounds


def _leaked(seen: int, test: Selection) -> int:
    """Protocol 1 counted the sentences that were seen, but not whether the corpus gives them."""
    own = [item for item in test.dataset.items if item.split in PREFIXES]
    beyond_design = seen - len(shared_by_design(own, test.items)) if seen else 0
    return beyond_design if beyond_design > BY_CHANCE * len(test.items) else 0
