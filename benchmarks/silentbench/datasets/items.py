"""A dataset is a light list of items; their sound and frames load late."""

import hashlib
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any

lazy import datasets

from silentbench.errors import BenchError, unknown_name
from silentbench.media.audio import AUDIO_SUFFIXES
from silentbench.media.readers import video_files
from silentbench.media.video import WHOLE, View
from silentbench.storage import identity

SPLITS = ("train", "dev", "test")
SPLIT_ALIASES = {
    **dict.fromkeys(["val", "valid", "validation", "development"], "dev"),
    "training": "train",
    "testing": "test",
}


@dataclass(frozen=True, slots=True)
class Item:
    id: str
    path: Path  # speech, or a video
    text: str | None  # None: no transcript, which is not the same as an empty one
    split: str | None = "test"
    speaker: str | None = None
    group: str | None = None  # joins synchronised views
    audio: Path | None = None  # a video's reference sound
    view: View = WHOLE
    is_face: bool = False  # its video shows a speaker, so vibration is simulated from its sound
    other_views: tuple[Item, ...] = ()  # of the same utterance, once a task has joined them
    columns: Mapping[str, Any] | None = field(default=None, compare=False)  # the user's own

    @property
    def take(self) -> tuple[Path, float | None, float | None]:
        """The same for items that show one stretch of one recording, such as two regions."""
        return self.audio or self.path, self.view.start, self.view.end

    @property
    def is_video(self) -> bool:
        return self.path.suffix.lower() not in AUDIO_SUFFIXES

    @property
    def films_object(self) -> bool:
        return self.is_video and not self.is_face


@dataclass(frozen=True)
class Dataset:
    name: str
    items: list[Item]
    unmatched: list[str] = field(default_factory=list)  # one sentence for each stray file or line
    is_synthetic: bool = False
    simulation: dict[str, Any] | None = None  # how its videos were made, if not by a camera

    def __post_init__(self) -> None:
        seen: dict[str, Item] = {}
        for item in self.items:
            if (other := seen.setdefault(item.id, item)) is not item:
                raise BenchError(
                    f"The id '{item.id}' stands for both {other.path} and {item.path}. Give each "
                    "item an id of its own, in a manifest's id column."
                )

    def split(self, name: str) -> list[Item]:
        name = split_name(name)
        return [item for item in self.items if item.split == name]

    def to_dataset(self) -> Any:
        """A `datasets.Dataset`. It keeps paths, so it needs no audio or video codec."""
        rows = [
            {name: getattr(item, name) for name in ("id", "text", "split", "speaker", "group")}
            | {"path": str(item.path), "audio": item.audio and str(item.audio)}
            | item.view.model_dump()
            | dict(item.columns or {})
            for item in self.items
        ]
        names = dict.fromkeys(name for row in rows for name in row)
        return datasets.Dataset.from_dict({name: [row.get(name) for row in rows] for name in names})


def as_split(name: str) -> str | None:
    name = SPLIT_ALIASES.get(name.casefold(), name.casefold())
    return name if name in SPLITS else None


def split_name(name: str) -> str:
    if not (split := as_split(name)):
        raise unknown_name("split", name, SPLITS)
    return split


def join_views(dataset: Dataset) -> Dataset:
    """Each group of several videos becomes one item, under the group's name."""
    groups: dict[str, list[Item]] = {}
    for item in dataset.items:
        if item.group and item.films_object:
            groups.setdefault(item.group, []).append(item)
    groups = {name: views for name, views in groups.items() if len(views) > 1}
    if not groups:
        return dataset
    alone = [item for item in dataset.items if item.group not in groups]
    return replace(dataset, items=alone + [_one_item(*group) for group in groups.items()])


def _one_item(name: str, views: list[Item]) -> Item:
    first, *others = sorted(views, key=lambda view: view.id)
    texts = {view.text for view in views if view.text}
    if len(texts) > 1 or any(view.split != first.split for view in others):
        what = "text" if len(texts) > 1 else "split"
        raise BenchError(f"The views of the group '{name}' differ in {what}. Make them agree.")
    audio = next((view.audio for view in (first, *others) if view.audio), None)
    return replace(
        first, id=name, text=min(texts, default=first.text), audio=audio, other_views=tuple(others)
    )


def items_key(items: Iterable[Item]) -> str:
    """Changes with the items or their files, and is quick enough for a whole corpus."""
    hashed, real_folder = hashlib.sha256(), cache(os.path.realpath)

    def sound_file(path: Path) -> object:
        folder, _, name = str(path).rpartition(os.sep)
        try:
            stat = path.stat()
        except OSError:
            return None
        return real_folder(folder), name, stat.st_size, stat.st_mtime_ns

    for item in items:
        files = [*map(identity, video_files(item.path))] if item.is_video else sound_file(item.path)
        sound = item.audio and sound_file(item.audio)
        view = None if item.view is WHOLE or item.view == WHOLE else item.view.model_dump()
        about = item.id, item.text, item.split, item.group, view
        hashed.update(ascii((about, files, sound)).encode())
    return hashed.hexdigest()[:16]
