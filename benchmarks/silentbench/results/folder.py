"""Read a result's folder. A submission has the same files, with its lines compressed."""

import gzip
import json
from contextlib import suppress
from pathlib import Path

from pydantic_core import from_json

from silentbench.datasets.sounds import find_sounds
from silentbench.errors import BenchError, damaged, decoding, existing
from silentbench.results.record import FORMAT, Record
from silentbench.results.references import known_references
from silentbench.results.result import Exhibit, Row
from silentbench.results.result import Result as Result
from silentbench.storage import content_hash, digest, read_record, visible, write_text

RECORD, CARD, STAMP = "result.json", "card.yaml", "verified.json"
# JSON Lines, not CSV: a spreadsheet would run a prediction that starts with "=".
LINES = ROWS, PREDICTIONS, REFERENCES = "items.jsonl", "predictions.jsonl", "references.jsonl"
SOUNDS, EXHIBITS, FLOORS, EARLIER = "predictions", "exhibits", "floors", "earlier"
STAMP_FORMAT = 1
MOST_BYTES = 1 << 28  # in one file of lines, unpacked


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
    is_whole = len(ids) == record.items == len(answered) + record.failed
    is_whole &= ids == list(references or withheld)
    if not is_whole or not (record.is_speech or answered == predictions.keys()):
        raise damaged(folder, f"its files do not hold the same {record.items:,} items")
    sounds = find_sounds(folder / SOUNDS) if record.is_speech and (folder / SOUNDS).is_dir() else {}
    return Result(
        record,
        rows,
        predictions,
        references,
        sounds,
        _exhibits(folder / EXHIBITS, sounds),
        [read_result(floor) for floor in find_results(folder / FLOORS)],
        folder,
        _is_stamped(folder),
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


def stamp(folder: Path) -> None:
    """Note that the result, as it now stands, was scored again."""
    if not _is_stamped(folder):
        note = {"format": STAMP_FORMAT, "scored_again": _contents(folder)}
        write_text(folder / STAMP, json.dumps(note, indent=2) + "\n")


def _is_stamped(folder: Path) -> bool:
    with suppress(BenchError):
        return read_record(folder / STAMP, STAMP_FORMAT).get("scored_again") == _contents(folder)
    return False


def _contents(folder: Path) -> str:
    lines = [content_hash(_file(folder, name)) for name in LINES]
    return digest(read_record(folder / RECORD, FORMAT), lines)


def _exhibits(folder: Path, sounds: dict[str, Path]) -> list[Exhibit]:
    kept = find_sounds(folder) if sounds and folder.is_dir() else {}
    pictures = {id: sound.with_suffix(".png") for id, sound in kept.items()}
    return [
        Exhibit(id, sound, sounds[id], pictures[id] if pictures[id].exists() else None)
        for id, sound in kept.items()
        if id in sounds
    ]


def _file(folder: Path, name: str) -> Path:
    packed = folder / f"{name}.gz"
    return packed if packed.exists() else existing(folder / name)


def _read_references(folder: Path, record: Record) -> tuple[dict[str, str], dict[str, str]]:
    """Their texts, or else their hashes."""
    rows = _read_lines(folder, REFERENCES)
    if any("text" in row for row in rows):
        return _by_id(folder, REFERENCES, rows, "text"), {}
    hashes = _by_id(folder, REFERENCES, rows, "hash")
    texts = known_references(record, hashes)
    return texts, {} if texts else hashes


def _by_id(folder: Path, name: str, rows: list[Row], key: str) -> dict[str, str]:
    texts = {row["id"]: row[key] + "" for row in rows}  # The sum refuses all but text.
    if len(texts) < len(rows):
        raise damaged(folder, f"{name} repeats an id")
    return texts


def _read_lines(folder: Path, name: str) -> list[Row]:
    path = _file(folder, name)
    with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
        content = file.read(MOST_BYTES + 1)
    if len(content) > MOST_BYTES:
        raise BenchError(f"{path} holds more than {MOST_BYTES >> 20} MB, which no result does.")
    lines = filter(bytes.strip, content.split(b"\n"))
    rows: list[Row] = from_json(
        b"[%b]" % b",".join(lines), allow_inf_nan=False, cache_strings="keys"
    )
    return rows
