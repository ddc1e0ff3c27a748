"""A table with one recording in each row."""

import json
import re
from collections.abc import Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from silentbench.datasets.items import Dataset, Item, as_split, split_name
from silentbench.datasets.tables import read_table
from silentbench.errors import BenchError
from silentbench.media.video import WHOLE, View
from silentbench.storage import read_record

# Beside a manifest, this file keeps simulated videos from passing for recorded ones.
SIMULATION_RECORD = "silentbench-simulation.json"
SIMULATION_FORMAT = 1
VIEW_COLUMNS = ("fps", "roi", "start", "end", "raw", "packing", "mouth_only")
COLUMNS = ("path", "id", "text", "audio", "speaker", "split", "group", *VIEW_COLUMNS)


def load_manifest(path: Path) -> Dataset:
    rows = read_table(path, ["path"])
    own = {name for _, row in rows for name in row} - {*COLUMNS, ""}
    numbers = {name for name in own if all(_is_number(row.get(name, "")) for _, row in rows)}
    typed = {
        f"{path}, line {number}": {
            name: _number(cell) if name in numbers else cell for name, cell in row.items() if name
        }
        for number, row in rows
    }
    items = manifest_items(typed, path.absolute().parent, path)
    if not (record := path.with_name(SIMULATION_RECORD)).exists():
        return Dataset("folder", items)
    made = read_record(record, SIMULATION_FORMAT)
    return Dataset("folder", items, [], made["synthetic"], made["simulation"])


def manifest_items(rows: Mapping[str, dict[str, Any]], folder: Path, table: object) -> list[Item]:
    """`rows` are by the place that a message names. Their cells of `COLUMNS` are text."""
    names = {name for row in rows.values() for name in row}
    for name in sorted(names - set(COLUMNS)):
        # Other columns are the user's own, but a mistyped `split` would test on training data.
        if close := get_close_matches(name, set(COLUMNS) - names, n=1, cutoff=0.8):
            raise BenchError(
                f"{table} has a column '{name}'. Did you mean '{close[0]}'? Rename it."
            )
        if "split" not in names and all(as_split(str(row.get(name))) for row in rows.values()):
            raise BenchError(f"{table} seems to give splits in the column '{name}'. Name it split.")
    has_splits = any(row.get("split") for row in rows.values())
    items = []
    for place, row in rows.items():
        try:
            items.append(_item(row, folder, has_splits))
        except BenchError as error:
            raise BenchError(f"{place}: {error}") from None
    return items


def _is_number(cell: str) -> bool:
    """Or empty. 007 is a name, and 1,500 could be either of two numbers."""
    return bool(
        re.fullmatch(r"(-?(0|[1-9]\d{0,14})(\.\d+|,(?!\d{3}$)\d+)?([eE][-+]?\d\d?)?)?", cell)
    )


def _number(cell: str) -> float | None:
    return json.loads(cell.replace(",", ".") or "null")


def _item(row: dict[str, Any], folder: Path, has_splits: bool) -> Item:
    if not row["path"]:
        raise BenchError("the path is empty. Fill it in, or remove the row.")
    if has_splits and not row.get("split"):
        raise BenchError("the split is empty, while other rows have one. Write train, dev or test.")
    path = _path(row["path"], folder)
    view = {name: _value(name, row[name]) for name in VIEW_COLUMNS if row.get(name)}
    return Item(
        id=row.get("id") or (path.name if path.is_dir() else path.stem),
        path=path,
        text=row.get("text"),
        split=split_name(row["split"]) if has_splits else "test",
        speaker=row.get("speaker") or None,
        group=row.get("group") or None,
        audio=_path(row["audio"], folder) if row.get("audio") else None,
        view=View.parse(view, "the view") if view else WHOLE,
        columns={k: None if v == "" else v for k, v in row.items() if k not in COLUMNS} or None,
    )


def _path(cell: str, folder: Path) -> Path:
    return folder / Path(cell.replace("\\", "/")).expanduser()


def _value(column: str, cell: str) -> str:
    if column in ("roi", "raw"):
        return cell
    if re.fullmatch(r"[1-9]\d{0,2}[,.]\d{3}" if column == "fps" else r"[1-9]\d{0,2},\d{3}", cell):
        plain, decimal = re.sub("[,.]", "", cell), cell.replace(",", ".")
        raise BenchError(f"{column} '{cell}' is ambiguous. Write {plain} or {decimal}0.")
    return re.sub(r"\s", "", cell).replace(",", ".")
