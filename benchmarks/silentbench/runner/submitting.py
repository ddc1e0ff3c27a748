"""`bench submit`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import yaml

from silentbench.errors import BenchError, check_is_folder
from silentbench.progress import notify
from silentbench.results.folder import RECORD, read_result, stamp
from silentbench.results.record import FORMAT
from silentbench.results.result import Result
from silentbench.results.writing import INCIDENTALS, write_result
from silentbench.runner.verifying import SUBMISSIONS, faults_of
from silentbench.storage import digest, safe_name
from silentbench.systems.cards import Card
from silentbench.tasks.catalogue import TASKS


def submit(
    result: str | Path | Result,
    out: str | Path = SUBMISSIONS,
    *,
    licence: str | None = None,
    training_data: str | None = None,
    with_references: bool = False,
) -> Path:
    """Check a result, write it below `out` as the files of a pull request, and return their folder.

    `licence` and `training_data` fill in what the system's card does not say. The references
    are kept as hashes, unless `with_references` says that you may publish their text.
    """
    result = result if isinstance(result, Result) else read_result(result)
    record, task = result.record, TASKS[result.record.task]
    name = result.folder or f"'{record.system}'"
    if record.role != "system":
        raise BenchError(f"{name} is a {record.role}. It comes along with a system's result.")
    about = record.card or {"name": record.system, "accepts": [task.sees], "produces": task.returns}
    given = {"licence": licence, "training_data": training_data}
    about = about | {key: value for key, value in given.items() if value}
    result = replace(result, record=record.model_copy(update={"card": about}))
    if faults := faults_of(result, Card.parse(about, name)):
        cure = " Give them with --licence and --training-data."
        if not any("states no" in fault for fault in faults):
            cure = " Score the whole test set again, without --splits or --limit."
        raise BenchError(f"{name} cannot be submitted: {'; '.join(faults)}.{cure}")

    if with_references and result.withheld:
        raise BenchError(f"{name} holds no references. Submit the result that it came from.")

    def publishable(each: Result) -> Result:
        each = replace(each, record=each.record.model_copy(update={"format": FORMAT}))
        if with_references:
            return each
        return replace(each, references={}, withheld=each.reference_hashes)

    check_is_folder(Path(out))
    board = Path(out) / record.task / safe_name(record.dataset)
    folder = board / _folder_name(result)
    settings = {"settings": record.settings} if record.settings and "command" not in about else {}
    written = write_result(publishable(result), folder, _yaml(about | settings))
    if not (record.is_speech or written.withheld):  # The rest need the corpus, and `verify`.
        stamp(folder)
    for floor in result.floors:
        place = board / f"floors-{record.board_key[:8]}" / safe_name(floor.record.system)
        if not (place / RECORD).exists():
            card = {"name": floor.record.system, **(floor.record.card or {})}
            write_result(publishable(floor), place, _yaml(card))
    if record.is_speech and not result.floors:
        notify("It has no floors for its board. `bench score --floors` adds them.")
    return folder


def _folder_name(result: Result) -> str:
    """From its content, so that a submission never replaces another."""
    record = result.record
    what = record.model_dump(exclude={*INCIDENTALS, "card"}), result.rows, result.predictions
    name = safe_name("-".join(filter(None, [record.system, record.recipe])))
    return f"{name}-{digest(what)[:8]}"


def _yaml(card: dict[str, Any]) -> str:
    return yaml.safe_dump(card, allow_unicode=True, sort_keys=False, width=100)
