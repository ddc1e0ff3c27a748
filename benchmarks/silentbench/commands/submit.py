"""`bench submit`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import yaml

from silentbench.commands.verify import SUBMISSIONS
from silentbench.errors import BenchError, check_is_folder, checked_types
from silentbench.progress import notify
from silentbench.results.audit import audit
from silentbench.results.folder import RECORD, note_scored_again, read_result, write_result
from silentbench.results.record import FORMAT, INCIDENTALS
from silentbench.results.result import Result
from silentbench.storage import digest, safe_name
from silentbench.systems.card import Card
from silentbench.tasks.task import PROTOCOL_VERSION


@checked_types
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
    are kept as hashes, and the dataset's own columns are left out, unless `with_references` says
    that you may publish them.
    """
    result = result if isinstance(result, Result) else read_result(result)
    record, task = result.record, result.task
    name = result.folder or f"'{record.system}'"
    if record.role != "system":
        raise BenchError(f"{name} is a {record.role}. It comes along with a system's result.")
    if record.protocol < PROTOCOL_VERSION:
        raise BenchError(f"{name} follows protocol {record.protocol}. Run `bench rescore` on it.")
    if record.invalidity:
        raise BenchError(f"{name} cannot be submitted: it {record.invalidity}.")
    about = record.card or {
        "name": record.system,
        "accepts": [task.accepts],
        "produces": task.produces,
    }
    given = {"licence": licence, "training_data": training_data}
    about = about | {key: value for key, value in given.items() if value}
    result = replace(result, record=record.model_copy(update={"card": about}))
    if faults := audit(result, Card.parse(about, name)):
        cure = " Give them with --licence and --training-data."
        if not any("states no" in fault for fault in faults):
            cure = " Score the whole test set again, without --splits or --limit."
        raise BenchError(f"{name} cannot be submitted: {'; '.join(faults)}.{cure}")

    if with_references and result.withheld:
        raise BenchError(f"{name} holds no references. Submit the result that it came from.")

    def publishable(each: Result) -> Result:
        hidden = [] if with_references else each.record.columns  # They may hold the text too.
        rows = [
            {key: value for key, value in row.items() if key not in hidden} for row in each.rows
        ]
        changes: dict[str, Any] = {"format": FORMAT} | ({"columns": []} if hidden else {})
        each = replace(each, record=each.record.model_copy(update=changes), rows=rows)
        if with_references:
            return each
        return replace(each, references={}, withheld=each.reference_hashes)

    check_is_folder(Path(out))
    board = Path(out) / safe_name(record.task) / safe_name(record.dataset)
    folder = board / _folder_name(result)
    settings = {"settings": record.settings} if record.settings and "command" not in about else {}
    written = write_result(publishable(result), folder, _yaml(about | settings))
    # The rest need the corpus or a package, and `verify`.
    if not (task.sound_metrics or written.withheld or record.task_definition):
        note_scored_again(folder)
    for floor in result.floors:
        place = board / f"floors-{record.board_key[:8]}" / safe_name(floor.record.system)
        if not (place / RECORD).exists():
            card = {"name": floor.record.system, **(floor.record.card or {})}
            write_result(publishable(floor), place, _yaml(card))
    if task.sound_metrics and not result.floors:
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
