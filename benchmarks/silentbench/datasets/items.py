"""A dataset is a light list of items; their sound and frames load late."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import Any

lazy import datasets

from silentbench.datasets.true_sound import Stretch, true_sound
from silentbench.errors import BenchError, unknown_name
from silentbench.identity import recording_hashes
from silentbench.media.audio import AUDIO_SUFFIXES
from silentbench.media.readers import video_files
from silentbench.media.video import WHOLE, View
from silentbench.storage import digest

SPLITS = ("train", "dev", "test")
BARE = "references"  # the dataset of references that come without their recordings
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
    def sound(self) -> Stretch:
        """Its true sound. It is the same for items that show one take, such as two regions."""
        return true_sound(self.path, self.view, self.audio)

    @property
    def recordings(self) -> list[list[Path]]:
        """The files of its speech or its video, and of any sound beside that."""
        own = video_files(self.path) if self.is_video else [self.path]
        return [own, [self.audio]] if self.audio and self.audio != self.path else [own]

    @property
    def is_video(self) -> bool:
        # Not `Path.suffix`, which takes half a second over a corpus.
        return f".{str(self.path).rpartition('.')[2].lower()}" not in AUDIO_SUFFIXES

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
    licence: str | None = None  # These two are a packed dataset's.
    checksums: Path | None = None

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


def recordings_key(items: Sequence[Item]) -> str:
    """Changes with the content of the items' files, and the stretches of them that are used."""
    files = [[file for own in item.recordings for file in own] for item in items]
    hashes = iter(recording_hashes(file for own in files for file in own))
    pairs = zip(items, files, strict=True)
    return digest([(i.id, i.view.start, i.view.end, [*islice(hashes, len(f))]) for i, f in pairs])


def items_key(items: Sequence[Item]) -> str:
    """Changes with the items or their files, but not with where those lie."""
    views = (None if i.view is WHOLE or i.view == WHOLE else i.view.model_dump() for i in items)
    about = [(i.text, i.split, i.group, view) for i, view in zip(items, views, strict=True)]
    return digest(about, recordings_key(items))
