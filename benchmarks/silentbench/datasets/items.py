"""A dataset is a light list of items; their sound and frames load late."""

from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from typing import Any

lazy import datasets

from silentbench.errors import BenchError, unknown_name
from silentbench.media.audio import AUDIO_SUFFIXES
from silentbench.media.view import View

SPLITS = ("train", "dev", "test")
SPLIT_ALIASES = {
    **dict.fromkeys(["val", "valid", "validation", "development"], "dev"),
    "training": "train",
    "testing": "test",
}
WHOLE = View()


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
        if not find_spec("datasets"):
            raise BenchError("This needs an extra: pip install '.[datasets]' in the clone.")
        rows = [
            {name: getattr(item, name) for name in ("id", "text", "split", "speaker", "group")}
            | {"path": str(item.path), "audio": item.audio and str(item.audio)}
            | item.view.model_dump()
            for item in self.items
        ]
        return datasets.Dataset.from_list(rows)


def as_split(name: str) -> str | None:
    name = SPLIT_ALIASES.get(name.casefold(), name.casefold())
    return name if name in SPLITS else None


def split_name(name: str) -> str:
    if not (split := as_split(name)):
        raise unknown_name("split", name, SPLITS)
    return split
