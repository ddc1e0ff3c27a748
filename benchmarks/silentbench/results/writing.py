"""Write a result's folder, and lose nothing that was in it."""

import gzip
import itertools
import json
import shutil
from collections.abc import Iterable
from pathlib import Path

from silentbench.datasets.sounds import sound_name
from silentbench.errors import BenchError, check_is_folder
from silentbench.progress import notify
from silentbench.results import folder as names
from silentbench.results.folder import RECORD, read_result
from silentbench.results.result import Result, Row
from silentbench.storage import safe_name, write_text

STAGING = ".unfinished"  # While it is there, the result's files beside it are ours.
INCIDENTALS = {
    "real_time_factor",
    "date",
    "key",
    "format",
}  # Two copies of a run may differ in them.


def write_result(result: Result, folder: Path, card: str | None = None) -> Result:
    """With a `card`, it is a submission. `result.json` comes last: a folder with it is whole."""
    earlier = check_vacant(folder, result.record.is_speech)
    staging = folder / STAGING
    shutil.rmtree(staging / "new", ignore_errors=True)
    _fill(staging / "new", result, card)  # first, since its sounds may lie in `folder`
    is_speech = (earlier or result).record.is_speech
    old, new = _ours(folder, is_speech), staging / "new"
    # Someone may have put a file of their own among its sounds.
    inner = [file.relative_to(folder) for entry in old for file in entry.rglob("*")]
    holds_more = any(not (new / file).exists() for file in inner if file.name != names.STAMP)
    if earlier and (holds_more or not _repeats(result, earlier, card is not None)):
        places = (folder / names.EARLIER / str(number) for number in itertools.count(1))
        place = next(place for place in places if not place.exists())
        _move(old, place)
        notify(f"{folder} held another result, which is now in {place}.")
    shutil.rmtree(staging / "old", ignore_errors=True)
    # A stamp stays. It names the files that it is for, and a repeat may well have the same.
    _move([f for f in old if f.exists() and f.name != names.STAMP], staging / "old")
    _move(sorted(new.iterdir(), key=lambda file: file.name == RECORD), folder)
    shutil.rmtree(staging)
    return read_result(folder)


def check_vacant(folder: Path, is_speech: bool) -> Result | None:
    """A result never replaces a file that is not ours. Returns the result that is there."""
    check_is_folder(folder)
    earlier = read_result(folder) if (folder / RECORD).exists() else None
    if earlier or not (folder / STAGING).exists():
        known = _ours(folder, earlier.record.is_speech) if earlier else []
        for file in _ours(folder, is_speech):
            if file not in known:
                raise BenchError(f"{file} would be overwritten. Choose another --out.")
    return earlier


def _ours(folder: Path, is_speech: bool) -> list[Path]:
    """The record is first, so that a folder stops being a result before it loses anything."""
    found = [RECORD, names.STAMP, *names.LINES, *(f"{name}.gz" for name in names.LINES)]
    found += [names.SOUNDS, names.EXHIBITS, names.FLOORS] * is_speech
    found += [names.CARD] * names.is_submission(folder)
    return [folder / name for name in found if (folder / name).exists()]


def _move(files: list[Path], folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for file in files:
        file.rename(folder / file.name)


def _repeats(one: Result, other: Result, but_for_card: bool) -> bool:
    ignored = INCIDENTALS | {"card"} if but_for_card else INCIDENTALS
    ours, theirs = (result.record.model_dump_json(exclude=ignored) for result in (one, other))
    return (ours, one.rows, one.predictions) == (theirs, other.rows, other.predictions)


def _fill(folder: Path, result: Result, card: str | None) -> None:
    write_text(folder / RECORD, result.to_json() + "\n")
    references = ("hash", result.withheld) if result.withheld else ("text", result.references)
    texts = ("text", result.predictions), references
    tables = [result.rows, *([{"id": id, key: t[id]} for id in sorted(t)] for key, t in texts)]
    for name, rows in zip(names.LINES, tables, strict=True):
        if card is None:
            (folder / name).write_bytes(_lines(rows))
        else:
            (folder / f"{name}.gz").write_bytes(gzip.compress(_lines(rows), mtime=0))
    if card is not None:
        write_text(folder / names.CARD, card)
        return
    files = [(names.SOUNDS, id, sound) for id, sound in result.sounds.items()]
    for shown in result.exhibits:
        files += [(names.EXHIBITS, shown.id, f) for f in (shown.reference, shown.picture) if f]
    for subfolder, id, source in files:
        target = folder / subfolder / sound_name(id, source.suffix.lower())
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, target)
    for floor in result.floors:
        _fill(folder / names.FLOORS / safe_name(floor.record.system), floor, None)


def _lines(rows: Iterable[Row]) -> bytes:
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows).encode()
