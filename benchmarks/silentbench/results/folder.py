"""A result's folder. A submission has the same files, with its lines compressed."""

import gzip
import json
import shutil
from collections.abc import Iterable
from pathlib import Path

from pydantic_core import from_json

from silentbench.datasets.recordings import find_sounds, sound_name
from silentbench.errors import (
    BenchError,
    check_is_folder,
    checked_types,
    damaged,
    decoding,
    existing,
)
from silentbench.evaluation.score import Exhibit
from silentbench.metrics.metric import Row
from silentbench.metrics.normalise import sentence_key
from silentbench.progress import notify
from silentbench.results.record import FORMAT, INCIDENTALS, Record, our_corpus
from silentbench.results.result import Result
from silentbench.storage import (
    cache_folder,
    content_hash,
    digest,
    exclusive,
    first_free,
    read_record,
    safe_name,
    visible,
    write_text,
)
from silentbench.tasks.task import Task

RECORD, CARD = "result.json", "card.yaml"
# JSON Lines, not CSV: a spreadsheet would run a prediction that starts with "=".
LINES = ROWS, PREDICTIONS, REFERENCES = "items.jsonl", "predictions.jsonl", "references.jsonl"
SOUNDS, EXHIBITS, FLOOR_RESULTS, EARLIER = "predictions", "exhibits", "floors", "earlier"
MOST_BYTES = 1 << 28  # in one file of lines, unpacked
STAGING = ".unfinished"  # While it is there, the result's files beside it are ours.


@checked_types
def read_result(folder: str | Path) -> Result:
    """Open the result that `run`, `score` or `submit` wrote."""
    folder = existing(folder)
    if folder.name == RECORD:
        folder = folder.parent
    record = Record.parse(read_record(folder / RECORD, FORMAT), folder / RECORD)
    with decoding(folder):
        rows = _read_lines(folder, ROWS)
        predictions = _by_id(folder, PREDICTIONS, _read_lines(folder, PREDICTIONS), "text")
        references, withheld = _read_references(folder, record)
        ids = [row["id"] for row in rows]
        answered = {row["id"] for row in rows if not row["failure"]}
        sounded = {row["id"] for row in rows if "reference" in row}  # They need no text.
    is_whole = len(ids) == record.items == len(answered) + record.failed
    is_whole &= ids == list(references or withheld)
    if not is_whole or answered - sounded != predictions.keys() - sounded:
        raise damaged(folder, f"its files do not hold the same {record.items:,} items")
    sounds = find_sounds(folder / SOUNDS) if sounded and (folder / SOUNDS).is_dir() else {}
    return Result(
        record,
        rows,
        predictions,
        references,
        sounds,
        _exhibits(folder / EXHIBITS, sounds),
        [read_result(floor) for floor in find_results(folder / FLOOR_RESULTS)],
        folder,
        _receipt(folder).exists(),
        withheld,
    )


def find_results(folder: Path) -> list[Path]:
    """Every result at or below `folder`, with its floors but not those that it replaced."""
    found = [folder] * (folder / RECORD).exists()
    for entry in visible(folder) if folder.is_dir() else []:
        if not (found[:1] == [folder] and entry.name in (EARLIER, SOUNDS, EXHIBITS)):
            found += find_results(entry)
    return found


def is_submission(folder: Path) -> bool:
    return (folder / f"{ROWS}.gz").exists()


def note_scored_again(folder: Path) -> None:
    """In this user's cache, since any file in the result's folder may be its submitter's."""
    _receipt(folder).touch()


def _receipt(folder: Path) -> Path:
    lines = [content_hash(_lines_file(folder, name)) for name in LINES]
    return cache_folder("verified") / digest(read_record(folder / RECORD, FORMAT), lines)


def _exhibits(folder: Path, sounds: dict[str, Path]) -> list[Exhibit]:
    kept = find_sounds(folder) if sounds and folder.is_dir() else {}
    pictures = {id: sound.with_suffix(".png") for id, sound in kept.items()}
    return [
        Exhibit(id, sound, sounds[id], pictures[id] if pictures[id].exists() else None)
        for id, sound in kept.items()
        if id in sounds
    ]


def _lines_file(folder: Path, name: str) -> Path:
    packed = folder / f"{name}.gz"
    return packed if packed.exists() else existing(folder / name)


def _read_references(folder: Path, record: Record) -> tuple[dict[str, str], dict[str, str]]:
    """Their texts, or else their hashes."""
    rows = _read_lines(folder, REFERENCES)
    if any("text" in row for row in rows):
        return _by_id(folder, REFERENCES, rows, "text"), {}
    hashes = _by_id(folder, REFERENCES, rows, "hash")
    # Some texts need no corpus: the demo's are in the package, a GRID id spells its sentence, and
    # speech may have none at all.
    corpus = our_corpus(record)
    texts = corpus.texts(list(hashes)) if corpus and corpus.texts else dict.fromkeys(hashes, "")
    is_known = all(sentence_key(texts[id]) == hash for id, hash in hashes.items())
    return (texts, {}) if is_known else ({}, hashes)


def _by_id(folder: Path, name: str, rows: list[Row], key: str) -> dict[str, str]:
    texts = {row["id"]: row[key] + "" for row in rows}  # The sum refuses all but text.
    if len(texts) < len(rows):
        raise damaged(folder, f"{name} repeats an id")
    return texts


def _read_lines(folder: Path, name: str) -> list[Row]:
    path = _lines_file(folder, name)
    with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
        content = file.read(MOST_BYTES + 1)
    if len(content) > MOST_BYTES:
        raise BenchError(f"{path} holds more than {MOST_BYTES >> 20} MB, which no result does.")
    lines = filter(bytes.strip, content.split(b"\n"))
    rows: list[Row] = from_json(
        b"[%b]" % b",".join(lines), allow_inf_nan=False, cache_strings="keys"
    )
    return rows


def write_result(result: Result, folder: Path, card: str | None = None) -> Result:
    """With a `card`, it is a submission. `result.json` comes last: a folder with it is whole."""
    with exclusive(folder, wait=True):
        _write(result, folder, card)
        return read_result(folder)


def _write(result: Result, folder: Path, card: str | None) -> None:
    earlier = _earlier(folder, result.task)
    staging = folder / STAGING
    shutil.rmtree(staging / "new", ignore_errors=True)
    _fill(staging / "new", result, card)  # first, since its sounds may lie in `folder`
    old, new = _ours(folder, (earlier or result).task), staging / "new"
    # Someone may have put a file of their own among its sounds.
    inner = [file.relative_to(folder) for entry in old for file in entry.rglob("*")]
    holds_more = any(not (new / file).exists() for file in inner)
    if earlier and (holds_more or not _repeats(result, earlier)):
        _move(old, place := first_free(folder / EARLIER))
        notify(f"{folder} held another result, which is now in {place}.")
    shutil.rmtree(staging / "old", ignore_errors=True)
    _move([file for file in old if file.exists()], staging / "old")
    _move(sorted(new.iterdir(), key=lambda file: file.name == RECORD), folder)
    shutil.rmtree(staging)


def check_vacant(folder: Path, task: Task) -> Result | None:
    """A result never replaces a file that is not ours. Returns the result that is there."""
    with exclusive(folder, wait=True):
        return _earlier(folder, task)


def _earlier(folder: Path, task: Task) -> Result | None:
    check_is_folder(folder)
    earlier = read_result(folder) if (folder / RECORD).exists() else None
    if earlier or not (folder / STAGING).exists():
        known = _ours(folder, earlier.task) if earlier else []
        for file in _ours(folder, task):
            if file not in known:
                raise BenchError(f"{file} would be overwritten. Choose another --out.")
    return earlier


def _ours(folder: Path, task: Task) -> list[Path]:
    """The record is first, so that a folder stops being a result before it loses anything."""
    found = [RECORD, *LINES, *(f"{name}.gz" for name in LINES)]
    found += task.output.folders
    found += [CARD] * is_submission(folder)
    return [folder / name for name in found if (folder / name).exists()]


def _move(files: list[Path], folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for file in files:
        file.rename(folder / file.name)


def _repeats(one: Result, other: Result) -> bool:
    ours, theirs = (
        (each.record.model_dump_json(exclude=INCIDENTALS), each.rows, each.predictions)
        for each in (one, other)
    )
    return ours == theirs


def _fill(folder: Path, result: Result, card: str | None) -> None:
    write_text(folder / RECORD, result.to_json() + "\n")
    references = ("hash", result.withheld) if result.withheld else ("text", result.references)
    texts = ("text", result.predictions), references
    tables = [result.rows, *([{"id": id, key: t[id]} for id in sorted(t)] for key, t in texts)]
    for name, rows in zip(LINES, tables, strict=True):
        if card is None:
            (folder / name).write_bytes(_lines(rows))
        else:
            (folder / f"{name}.gz").write_bytes(gzip.compress(_lines(rows), mtime=0))
    if card is not None:
        write_text(folder / CARD, card)
        return
    files = [(SOUNDS, id, sound) for id, sound in result.sounds.items()]
    for shown in result.exhibits:
        files += [(EXHIBITS, shown.id, f) for f in (shown.reference, shown.picture) if f]
    for subfolder, id, source in files:
        target = folder / subfolder / sound_name(id, source.suffix.lower())
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, target)
    for floor in result.floors:
        _fill(folder / FLOOR_RESULTS / safe_name(floor.record.system), floor, None)


def _lines(rows: Iterable[Row]) -> bytes:
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows).encode()
