"""Texts by id: Kaldi's `id text` lines, sclite's `.trn`, a table, or what a tool wrote."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from silentbench.datasets import sidecars, tables
from silentbench.datasets.columns import IDS, PATHS, SPEAKERS, TEXTS, Columns, first_of, segment_ids
from silentbench.datasets.tool_output import Entry, Lines, tool_entries
from silentbench.errors import BenchError
from silentbench.storage import read_text

TRN_LINE = re.compile(r"(.*)\(([^()]+?)(?: -\d+)?\)")  # Sphinx adds a score to the id.
# No id is one of these, and a few sentences in a row rarely start without one.
OPENING_WORDS = {"the", "it", "he", "she", "we", "you", "they", "this", "there", "please", "and"}


@dataclass(frozen=True)
class ById:
    """What a file or a folder holds for each id."""

    found: dict[str, Any]
    # Only a table has these.
    column: str | None = None
    other_texts: list[str] = field(default_factory=list)  # columns that may hold sentences too


def read_transcripts(
    path: Path, id_column: str | None = None, text_column: str | None = None
) -> dict[str, str]:
    return open_transcripts(path, Columns(id_column, text_column)).found


def open_transcripts(path: Path, columns: Columns) -> ById:
    if path.is_dir():
        return ById(sidecars.read_sidecar_folder(path))
    tables.check_format(path)
    if tables.is_parquet(path):
        return _table(path, columns)
    if path.suffix.lower() == ".json" and (texts := _json_texts(path, tables.read_json(path))):
        return ById(texts)
    text = "" if path.suffix.lower() == ".json" else read_text(path)
    if sidecars.is_one_recording(path, text):
        return ById({sidecars.without_media_suffix(path.stem): sidecars.read_sidecar(path)})
    if (
        path.suffix.lower() in tables.TABLE_SUFFIXES
        or tables.is_json(text)
        or tables.find_header(text, columns.ids, columns.texts)
    ):
        return _table(path, columns)
    lines = numbered_lines(text)
    if (entries := tool_entries(path, lines, columns.of_references)) is None:
        entries = _trn(path, lines) if _is_trn(path, lines) else _checked_kaldi(path, lines)
    return ById(_by_id(path, entries))


def read_kaldi(path: Path) -> dict[str, str]:
    """Any of Kaldi's `key value` files."""
    return _by_id(path, _kaldi(numbered_lines(read_text(path))))


def numbered_lines(text: str) -> Lines:
    lines = (line.strip() for line in text.split("\n"))
    return [(number, line) for number, line in enumerate(lines, 1) if line]


def _json_texts(path: Path, document: Any) -> dict[str, str] | None:
    """Of one JSON object that is no row of a table: Whisper's, or one from ids to texts."""
    if not isinstance(document, dict):
        return None
    names = {name.casefold() for name in document}
    if names & {*IDS, *PATHS}:
        return None
    if names & {"text", "segments", "transcription"}:
        return {sidecars.without_media_suffix(path.stem): sidecars.read_sidecar(path)}
    return document if all(isinstance(text, str) for text in document.values()) else None


def _table(path: Path, columns: Columns) -> ById:
    if not (rows := tables.read_table(path, columns.ids, columns.texts)):
        return ById({})
    present = dict.fromkeys(name for _, row in rows for name in row if name)
    id_column, column = first_of(columns.ids, present), columns.text_column(present, path)
    if not id_column:
        raise BenchError(f"{path} has no id in any row. Add them.")
    if lacking := next((number for number, row in rows if column not in row), None):
        raise BenchError(f"{path}, line {lacking}, has no key '{column}'. Add it.")
    ids = [row.get(id_column, "") for _, row in rows]
    if id_column in PATHS:
        ids = segment_ids(ids if columns.id else _stems(ids), [row for _, row in rows])
    entries = ((number, id, row[column]) for id, (number, row) in zip(ids, rows, strict=True))
    others = [
        name
        for name in present
        if name not in (column, id_column, *IDS, *PATHS, *SPEAKERS)
        and any(re.search(r"[^\W\d] [^\W\d]|[^\x00-\x7f]", row.get(name, "")) for _, row in rows)
    ]
    return ById(_by_id(path, entries), column, others if column in TEXTS else [])


def _stems(paths: Sequence[str]) -> list[str]:
    """As a dataset names its items: with folders in front only where the names are not unique."""
    names = [sidecars.without_media_suffix(path.replace("\\", "/")) for path in paths]
    stems = [name.rpartition("/")[2] for name in names]
    if len(set(stems)) == len(set(names)):
        return stems
    shared = os.path.commonprefix(names).rfind("/") + 1  # noqa: RUF071 - cut at a slash
    return [name[shared:] for name in names]


def _is_trn(path: Path, lines: Lines) -> bool:
    """A line may fit both layouts, so this asks at which end the better ids stand."""
    if path.suffix.lower() == ".trn" or path.name == "text":
        return path.name != "text"
    lines = [(number, line) for number, line in lines if not line.startswith(";;")]
    lasts = [match[2] for _, line in lines if (match := TRN_LINE.fullmatch(line))]
    if 2 * len(lasts) <= len(lines):
        return False
    firsts = [line.split()[0] for _, line in lines]
    if all(line[0] == "(" for _, line in lines) or _fitness(lasts) > _fitness(firsts):
        return True
    if _fitness(lasts) < _fitness(firsts) or len(lasts) < len(lines):
        return False
    raise BenchError(
        f"{path} could hold Kaldi's `id text` lines, with the id '{firsts[0]}', or sclite's "
        f"`text (id)`, with '{lasts[0]}'. Name it `text` for the first, or *.trn for the second."
    )


def _fitness(ids: list[str]) -> tuple[bool, ...]:
    return (
        not any(" " in id for id in ids),
        all(re.search(r"\d", id) for id in ids),
        all(id.isascii() for id in ids),
        len(set(ids)) == len(ids),
    )


def _checked_kaldi(path: Path, lines: Lines) -> Iterator[Entry]:
    """Any text can pass for `id text` lines, so this refuses what is more likely something else."""
    entries = list(_kaldi(lines))
    if entries and entries[0][1].casefold() in IDS and entries[0][2].casefold() in TEXTS:
        entries, lines = entries[1:], lines[1:]  # a header
    if not entries:
        return iter(entries)
    ids = [id for _, id, _ in entries]
    if OPENING_WORDS.intersection(map(str.casefold, ids)) and not re.search(r"\d", ids[0]):
        raise BenchError(f"{path} seems to hold sentences without ids. Start each line with one.")
    cells = [line.split("\t") for _, line in lines]
    has_fields = (
        len({len(row) for row in cells}) == 1
        and cells[0][2:]
        and any(
            " " in cell or re.fullmatch(r"-?\d+\.\d+|[^\x00-\x7f]{5,}", cell)
            for row in cells
            for cell in row
        )
    )
    if (
        has_fields
        or all(re.match(r"[\w./-]+[,;|]", id, re.ASCII) for id in ids)
        or all(re.match(r"\d+\.\d+\s+\d+\.\d+\s|0\s+\d{4,}\s+\D", text) for _, _, text in entries)
    ):
        raise BenchError(
            f"{path} could hold `id text` lines, or a table with other fields, as in "
            f"{lines[0][1][:60]!r}. Make it a table, with the columns id and text in a header."
        )
    return iter(entries)


def _kaldi(lines: Lines) -> Iterator[Entry]:
    for number, line in lines:
        id, *rest = line.split(maxsplit=1)
        yield number, id, "".join(rest)


def _trn(path: Path, lines: Lines) -> Iterator[Entry]:
    for number, line in lines:
        if line.startswith(";;"):  # sclite's comments
            continue
        if not (match := TRN_LINE.fullmatch(line)):
            raise BenchError(f"{path}, line {number}, does not end in (id), as a .trn line must.")
        yield number, match[2].strip(), match[1].strip()


def _by_id(path: Path, entries: Iterable[Entry]) -> dict[str, str]:
    texts: dict[str, str] = {}
    for number, id, text in entries:
        if not id:
            raise BenchError(f"{path}, line {number}, has no id. Add it, or remove the line.")
        if id in texts:
            raise BenchError(f"{path}, line {number}, repeats the id '{id}'. Keep one of the two.")
        texts[id] = text
    return texts
