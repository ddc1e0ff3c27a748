"""`bench verify`. It imports and runs nothing that a result names."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from silentbench.commands.score import find_test
from silentbench.datasets.corpus import CORPORA
from silentbench.datasets.data import Data, as_data
from silentbench.datasets.recordings import find_sounds
from silentbench.errors import BenchError, checked_types, decoding, existing
from silentbench.progress import track
from silentbench.results.audit import audit, sound_faults
from silentbench.results.folder import (
    CARD,
    RECORD,
    find_results,
    is_submission,
    note_scored_again,
    read_result,
)
from silentbench.results.record import Record, TaskRecord
from silentbench.results.result import Result
from silentbench.storage import digest, safe_name
from silentbench.systems.card import Card, read_card
from silentbench.tasks.selection import Selection, select_test
from silentbench.tasks.task import PROTOCOL_VERSION, Task, find_task

SUBMISSIONS = Path("leaderboard/results")


@dataclass(frozen=True)
class Verdict:
    folder: Path
    faults: list[str]  # none if it passes
    scored_again: bool = False  # from its raw predictions
    unchecked: list[str] = field(default_factory=list)  # and what each check would take


@checked_types
def verify(
    results: str | Path | Sequence[str | Path] = (),
    data: Any = None,
    *,
    task: str | Task | None = None,
    references: str | Path | None = None,
    predictions: str | Path | None = None,
) -> list[Verdict]:
    """Check each result at or below these folders; by default, those in `leaderboard/results`.

    With `data` or `references`, their items must be that test set, and a submission that holds
    only its references' hashes is scored again. Speech is checked against the folder
    `predictions`, or the result's own, and scored again if the true sound is at hand. The cache
    remembers which were scored again, for the leaderboards that you build. Another package's task
    scores again only if you name it as `task`.
    """
    folders = []
    for given in [results] if isinstance(results, str | Path) else results:
        path = existing(given)
        if not (found := find_results(path.parent if path.name == RECORD else path)):
            raise BenchError(f"{path} holds no {RECORD}. Give a result's or a submission's folder.")
        folders += found
    verdicts, data, named = [], as_data(data), find_task(task) if task else None
    for folder in track(folders or _submissions(data), "Verifying"):
        try:
            with decoding(folder):
                verdict = _verdict(folder, data, named, references, predictions)
        except BenchError as error:
            verdict = Verdict(folder, [str(error).rstrip(".")])
        if verdict.scored_again:
            note_scored_again(folder)
        verdicts.append(verdict)
    return verdicts


def _submissions(data: Data) -> list[Path]:
    """With a corpus, only those on its boards."""
    if data.is_default:
        return find_results(SUBMISSIONS)
    boards = [path for path in sorted(SUBMISSIONS.glob("*/*/")) if _is_of(path.name, data)]
    if not (found := [folder for board in boards for folder in find_results(board)]):
        raise BenchError(f"{SUBMISSIONS} holds no results on {data.name}. Name their folder.")
    return found


def _is_of(dataset: str, data: Data) -> bool:
    """A corpus that only its layout names also stands for the boards that are drawn from it."""
    is_board = not data.dataset and CORPORA.is_ours(dataset) and dataset.startswith(f"{data.name}-")
    return is_board or dataset in (data.name, safe_name(data.name))


def _card(result: Result, folder: Path) -> Card | None:
    if result.record.role != "system":
        return None
    if is_submission(folder):
        return read_card(folder / CARD)
    return Card.parse(result.record.card, "its card") if result.record.card else None


def _verdict(
    folder: Path,
    data: Data,
    task: Task | None,
    references: str | Path | None,
    predictions: str | Path | None,
) -> Verdict:
    result, test = read_result(folder), None
    record = result.record
    if not record.task_definition:
        task = result.task
    elif task and (task.name != record.task or TaskRecord.of(task) != record.task_definition):
        raise BenchError(f"it was not scored on the task {task.name} as that is defined here")
    is_current = record.protocol == PROTOCOL_VERSION
    if task and is_current and (test := items_of(record, task, data, references)):
        result = _with_references(result, test)
    needs_sounds = bool(result.task.sound_metrics)
    if predictions and not needs_sounds:
        raise BenchError("--predictions is for speech; this result holds its own texts")
    faults, sounds = audit(result, _card(result, folder), test), result.sounds
    if predictions and record.role == "system":
        sounds = named_sounds(result, Path(predictions), test)
    if not faults and (sounds or (predictions and record.role == "system")):
        faults = sound_faults(result, test, sounds)
    unchecked = list(_unchecked(result, test, bool(sounds)))
    is_scored = not (faults or unchecked)
    unchecked += ["what its judge heard (`bench rescore` listens again)"] * bool(record.judge)
    return Verdict(folder, faults, is_scored, unchecked)


def _unchecked(result: Result, test: Selection | None, has_sounds: bool) -> Iterator[str]:
    if result.record.protocol != PROTOCOL_VERSION:
        yield f"its scores, which follow protocol {result.record.protocol} (see `bench rescore`)"
    elif result.record.task_definition and not test:
        yield "the scores of another package's task (give --task and the data)"
    elif result.task.sound_metrics and not (has_sounds and test):
        yield "the scores of its sounds (give --data and --predictions)"
    elif result.withheld:
        yield "its counts of errors (give --data)"


def items_of(
    record: Record, task: Task, data: Data, references: str | Path | None
) -> Selection | None:
    """As these options give it. The demo needs none."""
    if references:
        return find_test(task, data, references)
    if data.is_default and record.dataset != "demo":
        return None
    if not data.is_default and _is_of(record.dataset, data) and CORPORA.is_ours(record.dataset):
        data = replace(data, dataset=record.dataset)
    limit = record.items if record.limited else None
    return select_test(task, data.load(task.demo), record.split or "test", limit=limit)


def _with_references(result: Result, test: Selection) -> Result:
    """Another test set is left for the audit to name."""
    if not result.withheld or result.record.references_key != test.references_key:
        return result
    texts = {item.id: item.text or "" for item in sorted(test.items, key=lambda item: item.id)}
    whole = replace(result, references=texts, withheld={})
    if whole.reference_hashes != result.withheld:
        raise BenchError(f"its references' hashes are not those of {test.dataset.name}")
    return whole


def named_sounds(result: Result, folder: Path, test: Selection | None) -> dict[str, Path]:
    """By the items' own ids, also where the files have exported ones."""
    found = find_sounds(folder)
    if test:
        return test.by_own_ids(found, folder)
    exported = {digest(result.record.references_key, id): id for id in result.reference_hashes}
    return {exported.get(id, id): sound for id, sound in found.items()}
