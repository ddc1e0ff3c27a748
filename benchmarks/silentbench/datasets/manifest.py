"""A table with one recording in each row."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from difflib import get_close_matches
from itertools import takewhile
from operator import eq
from pathlib import Path
from typing import Any

from silentbench.datasets.columns import IDS, PATHS, PREDICTIONS, TEXTS, manifest_names, segment_ids
from silentbench.datasets.items import Dataset, Item, split_name
from silentbench.datasets.packed import as_packed
from silentbench.datasets.split_names import (
    check_no_hidden_split,
    named_split,
    settled,
    split_of_place,
    splits_in,
)
from silentbench.datasets.tables import read_table
from silentbench.errors import BenchError
from silentbench.media.video import WHOLE, View
from silentbench.progress import notify
from silentbench.storage import read_record

# Beside a manifest, this file keeps simulated videos from passing for recorded ones.
SIMULATION_RECORD = "silentbench-simulation.json"
SIMULATION_FORMAT = 1
PLAYLIST_RECORD, PLAYLIST_FORMAT = "silentbench-playlist.json", 1
VIEW_COLUMNS = ("fps", "roi", "start", "end", "raw", "packing", "mouth_only")
COLUMNS = ("path", "id", "text", "audio", "speaker", "split", "group", *VIEW_COLUMNS)


def load_manifest(path: Path) -> Dataset:
    rows = read_table(path, PATHS)
    names = manifest_names({name for _, row in rows for name in row}, path)
    # A column such as `utt` that repeats itself numbers the sentences, not the recordings.
    names = {
        theirs: ours
        for theirs, ours in names.items()
        if ours != "id" or len({row.get(theirs) for _, row in rows}) == len(rows)
    }
    rows = [(n, {names.get(name, name): cell for name, cell in row.items()}) for n, row in rows]
    own = {name for _, row in rows for name in row} - {*COLUMNS, ""}
    numbers = {name for name in own if all(_is_number(row.get(name, "")) for _, row in rows)}
    typed = {
        f"{path}, line {number}": {
            name: _number(cell) if name in numbers else cell for name, cell in row.items() if name
        }
        for number, row in rows
    }
    items = manifest_items(
        typed, path.absolute().parent, path, named_split(path.stem), split_of_place(path)
    )
    return _with_origin(Dataset("folder", items, without_split(items)), path)


def _with_origin(dataset: Dataset, manifest: Path) -> Dataset:
    """What the records say that we wrote beside the manifest, or above its videos and sounds."""
    videos = {item.path.parent for item in dataset.items if item.films_object}
    sounds = {item.audio.parent for item in dataset.items if item.audio}
    for record in _records(SIMULATION_RECORD, [manifest.parent, *(f.parent for f in videos)]):
        made = read_record(record, SIMULATION_FORMAT)
        dataset = replace(dataset, is_synthetic=made["synthetic"], simulation=made["simulation"])
    for record in _records(PLAYLIST_RECORD, [above for f in sounds for above in f.parents[:2]]):
        if read_record(record, PLAYLIST_FORMAT)["synthetic"]:
            dataset = replace(dataset, is_synthetic=True)
    return as_packed(dataset, manifest.parent)


def _records(name: str, folders: list[Path]) -> list[Path]:
    return [folder / name for folder in dict.fromkeys(folders) if (folder / name).exists()][:1]


def own_cells(item: Item) -> dict[str, Any]:
    """The user's columns, for another manifest. There its times in this one would cut it again."""
    return {k: v for k, v in (item.columns or {}).items() if k not in ("offset", "duration")}


def view_cells(view: View) -> dict[str, Any]:
    """As a manifest gives it."""
    cells = view.model_dump(exclude_none=True)
    if view.fps:  # 999.123 could be read as thousands.
        cells["fps"] = f"{view.fps:.0f}" if view.fps.is_integer() else f"{view.fps:.6f}"
    if view.roi:
        cells["roi"] = ",".join(map(str, view.roi))
    if view.raw:
        cells["raw"] = "{}x{}:{}".format(*view.raw)
    return cells


def manifest_items(
    rows: Mapping[str, dict[str, Any]],
    folder: Path,
    table: object,
    split: str | None = None,
    place_split: str | None = None,
) -> list[Item]:
    """`rows` are by the place that a message names. Their cells of `COLUMNS` are text. `split` is
    what the table's own name says, and `place_split` what its folder's does."""
    names = {name for row in rows.values() for name in row}
    own = sorted(names - set(COLUMNS))
    for name in own:
        # Other columns are the user's own, but a mistyped `split` would test on training data.
        if close := get_close_matches(name, set(COLUMNS) - names, n=1, cutoff=0.8):
            raise BenchError(
                f"{table} has a column '{name}'. Did you mean '{close[0]}'? Rename it."
            )
    if not (has_splits := any(row.get("split") for row in rows.values())):
        check_no_hidden_split(rows.values(), sorted(set(own) - {*TEXTS, *PREDICTIONS, *IDS}), table)
    items = []
    for place, row in rows.items():
        try:
            items.append(_item(row, folder, has_splits))
        except BenchError as error:
            raise BenchError(f"{place}: {error}") from None
    named = [item.split if has_splits else _split_of_folders(item.path, folder) for item in items]
    # A list named dev.csv may well be drawn from the folder train, but not from several.
    if split and not has_splits and len(set(named) - {None}) < 2:
        named = [split] * len(items)
    splits = settled(named, place_split)
    if has_splits and None in splits:
        raise BenchError(f"{table} has both test and eval rows. Write dev or test for the latter.")
    offsets = [{"offset": "" if row.get("id") else str(row.get("offset"))} for row in rows.values()]
    ids = segment_ids([item.id for item in items], offsets)
    return [replace(i, id=id, split=s) for i, id, s in zip(items, ids, splits, strict=True)]


def without_split(items: Sequence[Item]) -> list[str]:
    """Tells of the items that their names put in no split, and gives a sentence for each."""
    if strays := [item.path for item in items if item.split is None]:
        notify(
            f"{len(strays):,} recordings, such as {strays[0]}, lie outside the folders of the "
            "splits, and so belong to none. Move them, or use --splits."
        )
    return [f"{path} belongs to no split." for path in strays]


def _split_of_folders(path: Path, folder: Path) -> str | None:
    parts = path.parent.parts
    shared = len(list(takewhile(bool, map(eq, parts, folder.parts, strict=False))))
    # Elsewhere on the disk, the top folders are not the corpus's: /home/dev.
    return named_split(*parts[shared if shared == len(folder.parts) else max(shared, 3) :])


def _is_number(cell: str) -> bool:
    """Or empty. 007 is a name, and 1,500 could be either of two numbers."""
    return bool(
        re.fullmatch(r"(-?(0|[1-9]\d{0,14})(\.\d+|,(?!\d{3}$)\d+)?([eE][-+]?\d\d?)?)?", cell)
    )


def _number(cell: str) -> float | None:
    return json.loads(cell.replace(",", ".") or "null")


def _item(row: dict[str, Any], folder: Path, has_splits: bool) -> Item:
    if not row.get("path"):
        raise BenchError("the path is empty. Fill it in, or remove the row.")
    if has_splits and not row.get("split"):
        raise BenchError("the split is empty, while other rows have one. Write train, dev or test.")
    path = _path(row["path"], folder)
    view = {name: _value(name, row[name]) for name in VIEW_COLUMNS if row.get(name)}
    view |= _time_range(row, view)
    return Item(
        id=row.get("id") or (path.name if path.is_dir() else path.stem),
        path=path,
        text=row.get("text"),
        split=_split(row["split"]) if has_splits else None,
        speaker=row.get("speaker") or None,
        group=row.get("group") or None,
        audio=_path(row["audio"], folder) if row.get("audio") else None,
        view=View.parse(view, "the view") if view else WHOLE,
        columns={k: None if v == "" else v for k, v in row.items() if k not in COLUMNS} or None,
    )


def _split(cell: str) -> str:
    return found[0] if len(found := splits_in(cell)) == 1 else split_name(cell)


def _time_range(row: Mapping[str, Any], view: Mapping[str, str]) -> dict[str, str]:
    """From NeMo's `offset` and `duration`, where a duration of 0 means all that follows."""
    offset, duration = (_seconds(name, row.get(name)) for name in ("offset", "duration"))
    if offset is not None and "start" in view and offset != _seconds("start", view["start"]):
        raise BenchError("its start and its offset differ, and either could be meant. Keep one.")
    times = {"start": str(offset)} if offset else {}
    if duration and "end" not in view:
        times["end"] = str((offset or _seconds("start", view.get("start")) or 0) + duration)
    return times


def _seconds(column: str, cell: Any) -> float | None:
    try:
        return None if cell in (None, "") else float(_value(column, str(cell)))
    except ValueError:
        raise BenchError(f"{column} '{cell}' is not a number of seconds, such as 1.5.") from None


def _path(cell: str, folder: Path) -> Path:
    return folder / Path(cell.replace("\\", "/")).expanduser()


def _value(column: str, cell: str) -> str:
    if column in ("roi", "raw"):
        return cell
    if re.fullmatch(r"[1-9]\d{0,2}[,.]\d{3}" if column == "fps" else r"[1-9]\d{0,2},\d{3}", cell):
        plain, decimal = re.sub("[,.]", "", cell), cell.replace(",", ".")
        raise BenchError(f"{column} '{cell}' is ambiguous. Write {plain} or {decimal}0.")
    return re.sub(r"\s", "", cell).replace(",", ".")
