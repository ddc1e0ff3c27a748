"""Tables that are no text file: those of `datasets` and pandas, Parquet files, and the hub's.

Recordings inside a table are copied into the cache as they are, so none needs decoding here.
"""

import hashlib
import io
import re
import sys
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
lazy import datasets
lazy import pandas as pd
lazy import soundfile
lazy from pyarrow import parquet
lazy from scipy.io import wavfile

from silentbench.datasets.columns import IDS, column_name, manifest_names
from silentbench.datasets.items import Dataset
from silentbench.datasets.manifest import COLUMNS, manifest_items, without_split
from silentbench.datasets.split_names import named_split, settled, split_of_place
from silentbench.datasets.tables import PARQUET
from silentbench.errors import BenchError, decoding, describe, first_few
from silentbench.media.audio import AUDIO_SUFFIXES
from silentbench.progress import notify
from silentbench.storage import atomic, cache_folder

ROWS_AT_ONCE = 64
UNNAMED = "test?"  # a lone table, which is test data unless its rows say otherwise

Records = Iterable[dict[str, Any]]


def is_table(value: object) -> bool:
    """Without importing either library, which takes seconds."""
    kinds = {"pandas": ["DataFrame"], "datasets": ["Dataset", "DatasetDict"]}
    found = [getattr(sys.modules[m], kind) for m in kinds if m in sys.modules for kind in kinds[m]]
    return isinstance(value, tuple(found))


def is_hugging_face(folder: Path) -> bool:
    return _is_saved(folder) or bool(_parquet_files(folder))


def load_table(table: Any, split: str = "test", folder: Path | None = None) -> Dataset:
    """`split` is that of rows which name none. A `Dataset`'s own `split` says nothing, since
    `datasets` calls whatever it reads from a file "train"."""
    if isinstance(table, pd.DataFrame):
        named = table.reset_index() if "id" in table.index.names else table
        return _dataset({_lone(split): named.to_dict("records")}, Path.cwd(), "The data frame")
    parts = table if isinstance(table, dict) else {_lone(split): table}
    records = {name: _records(part) for name, part in parts.items()}
    return _dataset(records, folder or Path.cwd(), folder or "The dataset")


def load_hugging_face(folder: Path) -> Dataset:
    """What `save_to_disk` wrote, or Parquet files that are named after their splits."""
    if not _is_saved(folder):
        return load_parquet(*_parquet_files(folder))
    with decoding(folder):
        saved = datasets.load_from_disk(str(folder))
        return load_table(saved, split_of_place(folder) or "test", folder)


def load_parquet(*files: Path) -> Dataset:
    def records(some: list[Path]) -> Records:
        for file in some:
            with decoding(file):
                for batch in parquet.ParquetFile(file).iter_batches(ROWS_AT_ONCE):
                    yield from batch.to_pylist()

    parts: dict[str, list[Path]] = {}
    for file in files:
        name = re.sub(r"-\d+-of-\d+.*", "", file.stem)
        parts.setdefault(name if named_split(name) else _place(file), []).append(file)
    if len(parts) == 1 and not named_split(*parts):
        parts = {_lone(split_of_place(files[0])): list(files)}
    source = files[0] if len(files) == 1 else files[0].parent
    return _dataset({name: records(some) for name, some in parts.items()}, files[0].parent, source)


def load_from_hub(name: str) -> Dataset:
    """OWNER/NAME, or OWNER/NAME:CONFIGURATION."""
    repository, _, configuration = name.partition(":")
    try:
        parts = datasets.load_dataset(repository, configuration or None)
    except Exception as error:  # The hub, its client and each format have exceptions of their own.
        raise BenchError(
            f"The dataset '{name}' cannot be had from the Hugging Face hub ({describe(error)}). "
            "Name a configuration as OWNER/NAME:CONFIGURATION, or a folder with --data."
        ) from error
    return replace(load_table(parts), name=name)


def _is_saved(folder: Path) -> bool:
    marks = [["dataset_dict.json"], ["state.json", "dataset_info.json"]]
    return any(all((folder / name).exists() for name in names) for names in marks)


def _parquet_files(folder: Path) -> list[Path]:
    in_splits = [
        file
        for file in folder.glob(f"*/*{PARQUET}")
        if named_split(file.parent.name) and file.stem != "metadata"
    ]
    return sorted([*folder.glob(f"*{PARQUET}"), *folder.glob(f"data/*{PARQUET}"), *in_splits])


def _records(table: Any) -> Records:
    labels = {name: f.names for name, f in table.features.items() if hasattr(f, "int2str")}
    for batch in table.with_format("arrow").iter(ROWS_AT_ONCE):  # Arrow leaves media encoded.
        for row in batch.to_pylist():
            known = [name for name in labels if row[name] not in (None, -1)]
            yield row | {name: labels[name][row[name]] for name in known}


def _lone(split: str | None) -> str:
    return split if split and split != "test" else UNNAMED


def _place(file: Path) -> str:
    """For a file whose own name gives no split, as in the hub's `train/0000.parquet`."""
    return file.parent.name if named_split(file.parent.name) else file.stem


def _dataset(parts: Mapping[Any, Records], folder: Path, source: object) -> Dataset:
    said = [named_split(str(name)) for name in parts]
    splits = {str(n): s and each for n, s, each in zip(parts, said, settled(said), strict=True)}
    if len(tests := [name for name, split in splits.items() if split == "test"]) > 1:
        raise BenchError(f"{source} has several test sets: {first_few(tests)}. Give one of them.")
    if others := [name for name, split in splits.items() if not split]:
        notify(f"{source}: {first_few(others)} is not train, dev or test, and is left out.")
    rows, named, file_names, numbers = {}, [], [], []
    for (name, split), records in zip(splits.items(), parts.values(), strict=True):
        for number, record in enumerate(records if split else []):
            place = f"{source}, row {number}" + f" of {name}" * (len(parts) > 1)
            rows[place], file_name = _row(record, place)
            named.append(split)
            file_names.append(file_name)
            numbers.append(f"{name.removesuffix('?')}-{number}")
    if None not in file_names:  # A recording inside a table may have no name, or another's.
        ids = file_names if len(set(file_names) - {""}) == len(rows) else numbers
        rows = {place: {"id": id} | row for (place, row), id in zip(rows.items(), ids, strict=True)}
    # The cache's folders say nothing about the recordings that were copied there.
    is_inside = any(name is not None for name in file_names)
    items = manifest_items(rows, folder, source, "test" if is_inside else None)
    has_own = any("split" in row for row in rows.values())
    if len(parts) > 1 or not (has_own or UNNAMED in parts):
        items = [replace(item, split=split) for item, split in zip(items, named, strict=True)]
    return Dataset("folder", items, without_split(items))


def _row(record: dict[str, Any], place: str) -> tuple[dict[str, Any], str | None]:
    """As a manifest's, without the user's lists; and the name of the recording inside it."""
    row: dict[str, Any] = {}
    sounds: list[tuple[Path, str]] = []
    videos: list[tuple[Path, str]] = []
    theirs = [column_name(str(key)) for key, value in record.items() if not isinstance(value, dict)]
    ours = manifest_names(set(theirs) - set(IDS), place)
    for key, value in record.items():
        name, is_scalar = column_name(str(key)), pd.api.types.is_scalar(value)
        name = ours.get(name, name)
        if isinstance(value, dict) and value.keys() & {"bytes", "array"}:
            file, stem = _file(value), Path(value.get("path") or "").stem
            (sounds if file.suffix.lower() in AUDIO_SUFFIXES else videos).append((file, stem))
        elif is_scalar and (pd.isna(value) or isinstance(value, bytes)):
            continue
        elif name in COLUMNS:
            row[name] = _text(value)
        elif is_scalar:
            row[str(key)] = value
    if sounds[1:] or videos[1:]:
        raise BenchError(f"{place} holds several recordings. Keep one, or a video and its sound.")
    if not (media := videos + sounds) and "path" not in row:
        raise BenchError(f"{place} has no recording. Give a column path, or one of Audio or Video.")
    if media:  # A recording inside a table is already cut out of the one that these describe.
        row = {name: cell for name, cell in row.items() if name not in ("offset", "duration")}
    files = {name: str(file) for name, (file, _) in zip(("path", "audio"), media, strict=False)}
    return row | files, media[0][1] if media else None


def _text(value: Any) -> str:
    if isinstance(value, list | tuple | np.ndarray):
        return " ".join(map(_text, value))
    # One missing cell makes pandas turn a column of whole numbers into floats.
    return str(int(value) if isinstance(value, float) and value.is_integer() else value).strip()


def _file(cell: dict[str, Any]) -> Path:
    data, suffix = cell.get("bytes"), Path(cell.get("path") or "").suffix.lower()
    if cell.get("array") is not None:
        encoded, suffix = io.BytesIO(), ".wav"
        wavfile.write(encoded, cell["sampling_rate"], np.asarray(cell["array"], np.float32))
        data = encoded.getvalue()
    if not data:
        return Path(cell.get("path") or "")
    if not suffix:
        try:
            suffix = f".{soundfile.info(io.BytesIO(data)).format.lower()}".replace("wavex", "wav")
        except soundfile.SoundFileError:
            suffix = ".mkv"  # FFmpeg tells a container by its content.
    file = cache_folder("tables") / f"{hashlib.sha256(data).hexdigest()[:32]}{suffix}"
    if not file.exists():
        with atomic(file) as scratch:
            scratch.write_bytes(data)
    return file
