"""Rows from CSV, TSV and JSON Lines, as people and spreadsheets save them."""

import csv
import io
import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from silentbench.errors import BenchError
from silentbench.storage import read_text

JSON_SUFFIXES = {".jsonl", ".json", ".ndjson"}
TABLE_SUFFIXES = {".csv", ".tsv", *JSON_SUFFIXES}
HEADER_WITHIN_LINES = 20

Line = tuple[int, dict[str, str]]  # its line number, and its cells by lower-case column name


def read_table(path: Path, required: Sequence[str]) -> list[Line]:
    """Every cell stays a string, so that the ids `001` and `NA` survive."""
    text, required = read_text(path), [column_name(name) for name in required]
    if path.suffix.lower() in JSON_SUFFIXES or text.lstrip().startswith("{"):
        return list(_json_rows(path, text, required))
    if not (header := find_header(text, required)):
        raise BenchError(
            f"{path} has no header row with the column{'s' * (len(required) > 1)} "
            f"{' and '.join(required)}, separated by commas, semicolons or tabs. Add one."
        )
    return list(_delimited_rows(path, text, *header))


def column_name(name: str) -> str:
    return name.strip().casefold()


def find_header(text: str, required: Sequence[str]) -> tuple[int, str] | None:
    """How many lines stand above the header, and its separator."""
    for above, line in enumerate(text.split("\n", HEADER_WITHIN_LINES)[:HEADER_WITHIN_LINES]):
        for separator in sorted(",;\t|", key=line.count, reverse=True):
            names = {column_name(cell).strip('"') for cell in line.split(separator)}
            if names.issuperset(required):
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
        if any(cells) and [column_name(cell) for cell in cells] != names:
            yield number, dict(zip(names, cells + [""] * len(names), strict=False))


def _records(path: Path, body: str, above: int, separator: str) -> Iterator[tuple[int, list[str]]]:
    if separator == "\t":
        # Most programs write TSV without quoting, so a quote only counts around a whole cell.
        for number, line in enumerate(body.split("\n"), above + 1):
            yield number, [_unquoted(cell) for cell in line.split("\t")]
        return
    reader = csv.reader(io.StringIO(body), delimiter=separator, skipinitialspace=True, strict=True)
    number = above + 1
    try:
        for cells in reader:
            yield number, cells
            number = above + reader.line_num + 1
    except csv.Error as error:
        raise BenchError(f"{path}, line {number}: {error}. Check its double quotes.") from None


def _unquoted(cell: str) -> str:
    is_quoted = len(cell) > 1 and cell[0] == cell[-1] == '"'
    return cell[1:-1].replace('""', '"') if is_quoted else cell


def _json_rows(path: Path, text: str, required: Sequence[str]) -> Iterator[Line]:
    for number, line in enumerate(text.split("\n"), 1):
        if not line.strip():
            continue
        try:
            record = json.loads(line, parse_int=str, parse_float=str).items()
        except ValueError, AttributeError, RecursionError:
            raise BenchError(
                f"{path}, line {number}, is not a JSON object. Write one object on each line."
            ) from None
        row = {column_name(key): _cell(value) for key, value in record}
        if missing := [name for name in required if name not in row]:
            raise BenchError(f"{path}, line {number}, has no key '{missing[0]}'. Add it.")
        nulls = {column_name(key) for key, value in record if value is None or value != value}
        yield number, {k: cell for k, cell in row.items() if k in required or k not in nulls}


def _cell(value: Any) -> str:
    if isinstance(value, list):
        return " ".join(map(_cell, value))
    return "" if value is None or value != value else str(value).strip()  # null and NaN
