"""`bench data pack`."""

import shutil
from collections import Counter
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from silentbench.datasets.data import as_data
from silentbench.datasets.data_card import data_card
from silentbench.datasets.items import Dataset, Item, items_key
from silentbench.datasets.manifest import own_cells, view_cells
from silentbench.datasets.packed import RECORD, Packed, write_checksums
from silentbench.datasets.splits import make_splits
from silentbench.datasets.tables import write_table
from silentbench.errors import BenchError, checked_types, existing, first_few
from silentbench.identity import files_below
from silentbench.media.audio import Seconds, audio_seconds, read_audio, write_audio
from silentbench.media.container import write_lossless
from silentbench.media.face_video import open_footage
from silentbench.media.readers import has_ordinary_rate, open_video, records_capture_rate
from silentbench.media.video import WHOLE, Video
from silentbench.parallel import spread_past_errors
from silentbench.progress import notify
from silentbench.storage import atomic, claim, digest, exclusive, safe_name, write_text

KEY, MANIFEST, CARD = ".pack", "manifest.csv", "README.md"


@dataclass(frozen=True)
class Part:
    """What one item adds to the dataset."""

    row: dict[str, Any]
    files: list[Path]
    seconds: Seconds
    format: str | None


@checked_types
def pack_data(
    data: Any,
    name: str,
    licence: str,
    out: str | Path,
    *,
    crop: bool = False,
    dev: float | None = None,
    test: float | None = None,
    seed: int = 0,
) -> Path:
    """Write a dataset to publish, which `--data` reads under `name`, and return its folder.

    It keeps the data's split, unless the shares `dev` and `test` ask for a new one. With `crop`,
    each take of an object becomes a lossless video of its own time and region. Otherwise the
    camera's files are copied whole. Calling again finishes an interrupted call.
    """
    dataset, out = as_data(data).load(), Path(out).expanduser()
    about = {"synthetic": dataset.is_synthetic, "simulation": dataset.simulation}
    packed = Packed.parse({"name": name, "licence": licence, **about}, "Bad option")
    if dev is not None or test is not None:
        splits = make_splits(dataset.items, dev or 0, test or 0, seed)
        chosen = {id: split for split, ids in splits.items() for id in ids}
        dataset = replace(dataset, items=[replace(i, split=chosen[i.id]) for i in dataset.items])
    items = _publishable(dataset)
    with exclusive(out):
        claim(out / KEY, digest(items_key(items), crop))
        sources = {item.path: number for number, item in enumerate(items, 1)}
        done = list(spread_past_errors(partial(_pack, out, crop, sources), items, "Packing"))
        if errors := [str(part) for part in done if isinstance(part, BenchError)]:
            raise BenchError(f"{len(errors):,} items cannot be packed. The first: {errors[0]}")
        parts = {i.id: part for i, part in zip(items, done, strict=True) if isinstance(part, Part)}
        if not (out / CARD).exists():  # Its authors add to it.
            seconds = {id: part.seconds for id, part in parts.items()}
            formats = Counter(part.format for part in parts.values() if part.format)
            card = data_card(packed, replace(dataset, items=items), seconds, formats)
            write_text(out / CARD, card)
        elif (before := Packed.read(out)) and before != packed:
            notify(f"{out / CARD} is kept as it is. Give it the new name and licence yourself.")
        packed.write(out)
        write_table(out / MANIFEST, [part.row for part in parts.values()])
        files = {file for part in parts.values() for file in part.files}
        write_checksums(out, [*files, out / MANIFEST, out / RECORD])
    return out


def _publishable(dataset: Dataset) -> list[Item]:
    items = [item for item in dataset.items if item.split]
    if not items:
        raise BenchError("No item belongs to a split. Check --splits.")
    if strays := len(dataset.items) - len(items):
        notify(f"{strays:,} items belong to no split, and are left out.")
    if 0 < len(lacking := [item.id for item in items if item.text is None]) < len(items):
        raise BenchError(
            f"Some items have no transcript: {first_few(lacking)}. In a manifest that would mean "
            "that nothing was said. Add their text, or leave them out with --splits."
        )
    return items


def _pack(out: Path, crop: bool, sources: dict[Path, int], item: Item) -> Part:
    """A file's name in the dataset says nothing of the folders that it came from."""
    name, video = f"{safe_name(item.id)}-{digest(item.id)[:6]}", _video(item)
    path, view, files, audio = item.path, item.view, [], None
    if item.audio:
        write_audio(audio := out / "audio" / f"{name}.wav", read_audio(*item.sound), exact=True)
    if crop and video and not _may_be_face(item):
        path, view = out / "video" / f"{name}.mkv", WHOLE
        if not path.exists():
            write_lossless(path, video)
        files = [path]
    else:
        folder = out / ("video" if video else "audio") / str(sources[item.path])
        files = [file for own in item.recordings[0] for file in _copied(own, folder)]
        path = folder / item.path.name
    row = {"id": item.id, "path": path.relative_to(out).as_posix(), "text": item.text}
    row |= {"audio": audio.relative_to(out).as_posix() if audio else None, "speaker": item.speaker}
    row |= {"split": item.split, "group": item.group, **view_cells(view), **own_cells(item)}
    seconds = video.seconds if video else audio_seconds(*item.sound)
    return Part(row, [*files, audio] if audio else files, seconds, video.format if video else None)


def _may_be_face(item: Item) -> bool:
    """Its colour and its sound track would be lost in a crop."""
    is_plain = not item.view.fps and has_ordinary_rate(item.path)
    return item.is_face or (is_plain and not records_capture_rate(item.path))


def _video(item: Item) -> Video | None:
    if not item.is_video:
        return None
    return (open_footage if _may_be_face(item) else open_video)(item.path, item.view)


def _copied(source: Path, folder: Path) -> list[Path]:
    """A file, or a folder of frames."""
    files = files_below(source) if existing(source).is_dir() else [source]
    targets = [folder / file.relative_to(source.parent) for file in files]
    for file, target in zip(files, targets, strict=True):
        if not target.exists():
            with atomic(target) as scratch:
                shutil.copyfile(file, scratch)
    return targets
