"""Rows from CSV, TSV, JSON and Parquet, as people, spreadsheets and programs save them."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

lazy from pyarrow import parquet

from silentbench import limits
from silentbench.datasets.columns import column_name
from silentbench.errors import BenchError, decoding, existing, first_few
from silentbench.storage import read_text, write_text

PARQUET = ".parquet"
JSON_SUFFIXES = {".jsonl", ".json", ".ndjson"}
TABLE_SUFFIXES = {".csv", ".tsv", *JSON_SUFFIXES}
AS_CSV = "Save it as CSV in UTF-8"
UNREAD = {  # what it is, and what to do
    **dict.fromkeys([".xlsx", ".xlsm", ".xls", ".ods", ".numbers"], ("a spreadsheet", AS_CSV)),
    **dict.fromkeys([".docx", ".doc", ".odt", ".rtf", ".pdf"], ("a document", AS_CSV)),
    **dict.fromkeys([".pkl", ".pickle", ".pt", ".npz"], ("a file of Python objects", AS_CSV)),
    **dict.fromkeys([".arrow", ".feather"], ("an Arrow table", "Save it as Parquet")),
    **dict.fromkeys([".yaml", ".yml"], ("YAML", AS_CSV)),
    **dict.fromkeys([".xml", ".eaf", ".trs"], ("XML", AS_CSV)),
    **dict.fromkeys([".gz", ".tgz", ".bz2", ".xz", ".zst", ".zip"], ("compressed", "Unpack it")),
}
HEADER_WITHIN_LINES = 20
FORMULA_SIGNS = tuple("-+=@－＋＝＠")

Line = tuple[int, dict[str, str]]  # its line number, and its cells by lower-case column name
Names = Sequence[str]  # any of which will do for one column, the usual one first


def read_table(path: Path, *required: Names) -> list[Line]:
    """Every cell stays a string, so that the ids `001` and `NA` survive."""
    check_format(path)
    if is_parquet(path):
        return list(_record_rows(path, _parquet_records(path), required))
    if path.suffix.lower() in JSON_SUFFIXES and (document := read_json(path)) is not None:
        return list(_record_rows(path, _document_records(document), required))
    text = read_text(path)
    if path.suffix.lower() in JSON_SUFFIXES or is_json(text):
        return list(_record_rows(path, _line_records(text), required))
    if not (header := find_header(text, *required)):
        raise BenchError(
            f"{path} has no header row with the column{'s' * (len(required) > 1)} "
            f"{' and '.join(names[0] for names in required)}, separated by commas, semicolons or "
            "tabs. Add one."
        )
    return list(_delimited_rows(path, text, *header))


def write_table(path: Path, rows: Sequence[Mapping[str, Any]]) -> None:
    """CSV that `read_table` reads back. A column of nothing but None is left out."""

    def cell(value: Any) -> Any:
        # A spreadsheet would run it as a formula. We drop the space again when we read it.
        return f" {value}" if isinstance(value, str) and value.startswith(FORMULA_SIGNS) else value

    names = list(dict.fromkeys(key for row in rows for key in row if row[key] is not None))
    writer = csv.writer(text := io.StringIO(), lineterminator="\n")
    writer.writerows(map(cell, row) for row in [names, *(map(row.get, names) for row in rows)])
    write_text(path, text.getvalue())


def check_format(path: Path) -> None:
    if unread := UNREAD.get(path.suffix.lower()):
        raise BenchError(f"{path} is {unread[0]}, which silentbench does not read. {unread[1]}.")


def is_parquet(path: Path) -> bool:
    return path.suffix.lower() == PARQUET


def is_json(text: str) -> bool:
    """An object on each line. A transcript may start with a brace too: {NOISE}."""
    return bool(re.match(r"""\s*\{\s*["'}]""", text))


def read_json(path: Path) -> Any:
    """None, if it is not one JSON document. Programs write those on one line of any length."""
    limits.TEXT_FILE.check(existing(path).stat().st_size, path)
    try:
        return json.loads(path.read_text("utf-8-sig"), parse_int=str, parse_float=str)
    except ValueError, RecursionError:
        return None


def find_header(text: str, *required: Names) -> tuple[int, str] | None:
    """How many lines stand above the header, and its separator. Usual names win, since a title
    may be a word such as "Audio"."""
    lines = text.split("\n", HEADER_WITHIN_LINES)[:HEADER_WITHIN_LINES]
    for wanted in ([names[:1] for names in required], required):
        for above, line in enumerate(lines):
            for separator in sorted(",;\t|", key=line.count, reverse=True):
                cells = {column_name(cell.strip().strip('"')) for cell in line.split(separator)}
                if all(cells.intersection(names) for names in wanted):
                    return above, separator
    return None


def _delimited_rows(path: Path, text: str, above: int, separator: str) -> Iterator[Line]:
    records = _records(path, text.split("\n", above)[-1], above, separator)
    names = [column_name(cell) for cell in next(records)[1]]
    if repeated := [name for name in names if name and names.count(name) > 1]:
        raise BenchError(f"{path} has the column '{repeated[0]}' twice. Remove one.")
    width = max(index for index, name in enumerate(names) if name) + 1
    for number, cells in records:
        cells = [cell.strip() for cell in cells]
        if any(cells[width:]):
            raise BenchError(
                f"{path}, line {number}, has more cells than the header. Put a text that "
                f"contains {separator!r} in double quotes."
            )
        is_fence = len(cells) == 1 and cells[0].startswith("```")  # pasted from Markdown
        if any(cells) and not is_fence and [column_name(cell) for cell in cells] != names:
            yield number, dict(zip(names, cells + [""] * len(names), strict=False))


def _records(path: Path, body: str, above: int, separator: str) -> Iterator[tuple[int, list[str]]]:
    if separator == "\t":
        yield from _tab_records(body.split("\n"), above + 1)
        return
    reader = csv.reader(io.StringIO(body), delimiter=separator, skipinitialspace=True, strict=True)
    number = above + 1
    try:
        for cells in reader:
            yield number, cells
            number = above + reader.line_num + 1
    except csv.Error as error:
        raise BenchError(f"{path}, line {number}: {error}. Check its double quotes.") from None


def _tab_records(lines: list[str], first_number: int) -> Iterator[tuple[int, list[str]]]:
    """Most programs write TSV without quoting, so a quote only counts around a whole cell. A
    spreadsheet's cell may then span lines, which together are no wider than the header."""
    tabs, place = lines[0].count("\t"), 0
    while place < len(lines):
        end = place + 1
        if re.search(r'(^|\t)"([^"\t]|"")*+$', lines[place]):
            closing = next(
                (n for n in range(end, len(lines)) if re.search('["\t]', lines[n])), None
            )
            is_closed = closing and re.match(r'([^"\t]|"")*+"(\t|$)', lines[closing])
            if closing and is_closed and (lines[place] + lines[closing]).count("\t") <= tabs:
                end = closing + 1
        row = "\n".join(lines[place:end])
        cells = row.split("\t")
        if len(cells) > tabs + 1:  # A quoted cell may hold a tab.
            cells = re.findall(r'(?:^|\t)("(?:[^"]|"")*+"(?=\t|$)|[^\t]*)', row)
        yield first_number + place, [_unquoted(cell) for cell in cells]
        place = end


def _unquoted(cell: str) -> str:
    is_quoted = len(cell) > 1 and cell[0] == cell[-1] == '"'
    return cell[1:-1].replace('""', '"') if is_quoted else cell


def _line_records(text: str) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(text.split("\n"), 1):
        try:
            if line.strip():
                yield number, json.loads(line, parse_int=str, parse_float=str)
        except ValueError, RecursionError:
            yield number, None


def _document_records(document: Any) -> Iterable[tuple[int, Any]]:
    """A list of rows, rows by their ids as SpeechBrain keeps them, or a single row."""
    if isinstance(document, dict) and all(isinstance(row, dict) for row in document.values()):
        document = [{"id": id} | row for id, row in document.items()]
    return enumerate(document if isinstance(document, list) else [document], 1)


def _parquet_records(path: Path) -> Iterable[tuple[int, Any]]:
    """Without the recordings inside it, which may be large."""
    with decoding(path):
        file = parquet.ParquetFile(path)
        light = [f.name for f in file.schema_arrow if not re.match(r".*binary|struct", str(f.type))]
        return enumerate(file.read(light).to_pylist(), 1)


def _record_rows(
    path: Path, records: Iterable[tuple[int, Any]], required: Sequence[Names]
) -> Iterator[Line]:
    wanted = {name for names in required for name in names}
    for number, record in records:
        if not isinstance(record, dict):
            raise BenchError(
                f"{path}, line {number}, is not a JSON object. Write one object on each line, or "
                "one list of them, without comments or a comma at the end."
            )
        values = {column_name(key): value for key, value in record.items()}
        if missing := [names for names in required if values.keys().isdisjoint(names)]:
            raise BenchError(
                f"{path}, line {number}, has no key '{missing[0][0]}', only "
                f"{first_few(values) or 'none'}. Add it."
            )
        cells = {k: v for k, v in values.items() if k in wanted or not (v is None or v != v)}
        yield number, {name: _cell(value) for name, value in cells.items()}


def _cell(value: Any) -> str:
    if isinstance(value, list):
        return " ".join(map(_cell, value))
    return "" if value is None or value != value else str(value).strip()  # null and NaN
