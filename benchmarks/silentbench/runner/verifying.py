"""`bench verify`. It imports and runs nothing that a result names."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from silentbench.datasets.catalogue import Data
from silentbench.datasets.sounds import find_sounds
from silentbench.errors import BenchError, decoding, existing, first_few
from silentbench.metrics.catalogue import METRICS
from silentbench.progress import track
from silentbench.results.audit import audit, differences, metadata_faults
from silentbench.results.folder import CARD, RECORD, find_results, is_submission, read_result, stamp
from silentbench.results.result import Result
from silentbench.results.scoring import describe_test, resampling_units
from silentbench.results.sound_rows import sound_rows
from silentbench.runner.scoring import by_item, find_test
from silentbench.storage import content_hash, digest
from silentbench.systems.cards import Card, read_card
from silentbench.tasks.catalogue import find_task
from silentbench.tasks.selection import Selection

SUBMISSIONS = Path("leaderboard/results")
SOUND_TOLERANCE = 2e-3  # Decoders and compilers round differently on other machines.


@dataclass(frozen=True)
class Verdict:
    folder: Path
    faults: list[str]  # none if it passes
    scored_again: bool = False  # from its raw predictions


def verify(
    results: str | Path | Sequence[str | Path] = (),
    data: Data | None = None,
    *,
    references: str | Path | None = None,
    predictions: str | Path | None = None,
) -> list[Verdict]:
    """Check each result at or below these folders; by default, those in `leaderboard/results`.

    With `data` or `references`, their items must be that test set, and a submission that holds
    only its references' hashes is scored again. Speech is checked against the folder
    `predictions`, or the result's own, and scored again if the true sound is at hand. A result
    that was scored again gets a `verified.json`, which the leaderboard shows.
    """
    folders = []
    for given in [results] if isinstance(results, str | Path) else results:
        path = existing(given)
        if not (found := find_results(path.parent if path.name == RECORD else path)):
            raise BenchError(f"{path} holds no {RECORD}. Give a result's or a submission's folder.")
        folders += found
    verdicts, data = [], None if data == Data() else data
    for folder in track(folders or _submissions(data), "Verifying"):
        try:
            with decoding(folder):
                verdict = _verdict(folder, data, references, predictions)
        except BenchError as error:
            verdict = Verdict(folder, [str(error).rstrip(".")])
        if verdict.scored_again:
            with suppress(OSError):  # A folder that can only be read passes too.
                stamp(folder)
        verdicts.append(verdict)
    return verdicts


def _submissions(data: Data | None) -> list[Path]:
    """With a corpus, only those on its boards."""
    if data is None:
        return find_results(SUBMISSIONS)
    boards = [path for path in sorted(SUBMISSIONS.glob("*/*/")) if _is_of(path.name, data)]
    if not (found := [folder for board in boards for folder in find_results(board)]):
        raise BenchError(f"{SUBMISSIONS} holds no results on {data.name}. Name their folder.")
    return found


def _is_of(dataset: str, data: Data) -> bool:
    """A corpus that only its layout names also stands for the boards that are drawn from it."""
    return dataset == data.name or (not data.dataset and dataset.startswith(f"{data.name}-"))


def _card(result: Result, folder: Path) -> Card | None:
    if result.record.role != "system":
        return None
    if is_submission(folder):
        return read_card(folder / CARD)
    return Card.parse(result.record.card, "its card") if result.record.card else None


def faults_of(result: Result, card: Card | None, test: Selection | None = None) -> list[str]:
    faults = [*audit(result), *metadata_faults(result, card)]
    if test is None and result.record.dataset == "demo":
        test = find_test(find_task(result.record.task), None, None)
    return [*faults, *_test_faults(result, test)] if test and not result.record.limited else faults


def _verdict(
    folder: Path, data: Data | None, references: str | Path | None, predictions: str | Path | None
) -> Verdict:
    result, test = read_result(folder), None
    if data and _is_of(result.record.dataset, data):
        data = replace(data, dataset=result.record.dataset)
    if references or data or result.record.dataset == "demo":
        test = find_test(find_task(result.record.task), data, references)
        result = _with_references(result, test)
    if predictions and not result.record.is_speech:
        raise BenchError("--predictions is for speech; this result holds its own texts")
    faults = faults_of(result, _card(result, folder), test)
    if faults or not result.record.is_speech:
        return Verdict(folder, faults, not (faults or result.withheld))

    sounds = result.sounds
    if predictions and result.record.role == "system":
        sounds = _named(result, Path(predictions), test)
    elif not sounds:
        return Verdict(folder, [])
    hashes = {id: content_hash(sound) for id, sound in sounds.items()}
    if other := [row["id"] for row in result.rows if row.get("sha256") != hashes.get(row["id"])]:
        return Verdict(folder, [f"the sounds of {first_few(other)} are not those that were scored"])
    faults = list(_sound_faults(result, test, sounds)) if test else []
    return Verdict(folder, faults, bool(test) and not faults)


def _with_references(result: Result, test: Selection) -> Result:
    """Another test set is left for `_test_faults` to name."""
    if not result.withheld or result.record.fingerprint != test.fingerprint:
        return result
    texts = {item.id: item.text or "" for item in sorted(test.items, key=lambda item: item.id)}
    whole = replace(result, references=texts, withheld={})
    if whole.reference_hashes != result.withheld:
        raise BenchError(f"its references' hashes are not those of {test.dataset.name}")
    return whole


def _named(result: Result, folder: Path, test: Selection | None) -> dict[str, Path]:
    """By the items' own ids, also where the files have exported ones."""
    found = find_sounds(folder)
    if test:
        return by_item(folder, found, test)
    exported = {digest(result.record.fingerprint, id): id for id in result.reference_hashes}
    return {exported.get(id, id): sound for id, sound in found.items()}


def _test_faults(result: Result, test: Selection) -> Iterator[str]:
    record, name = result.record, test.dataset.name
    if record.items != len(test.items):
        yield f"it has {record.items:,} items, and the test set of {name} has {len(test.items):,}"
    elif record.fingerprint != test.fingerprint:
        yield f"its items are another test set than that of {name}"
    elif record.dataset == name != "references":
        if {row["id"]: row["unit"] for row in result.rows} != resampling_units(test)[1]:
            yield f"its rows have other resampling units than {name} gives"
        described = describe_test(test)
        for key in ("origin", "synthetic"):
            if getattr(record, key) != described[key]:
                yield f"its {key} is {getattr(record, key)}, and that of {name} is {described[key]}"


def _sound_faults(result: Result, test: Selection, sounds: dict[str, Path]) -> Iterator[str]:
    again, edited = sound_rows(test, sounds), []
    for row in result.rows:
        ours = {key: value for key, value in again[row["id"]].items() if key in METRICS}
        is_hidden = again[row["id"]].get("failure") and not row["failure"]
        has_others = ours.keys() != row.keys() & METRICS.keys()
        if is_hidden or has_others or differences(ours, row, SOUND_TOLERANCE):
            edited.append(row["id"])
    if edited:
        yield f"the scores of {first_few(edited)} are not those of their sounds"
