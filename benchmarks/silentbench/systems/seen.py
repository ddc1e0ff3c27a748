"""What a training saw, by sentence and by recording, and how much of a test set that is."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any, Self

from silentbench.datasets.corpus import CORPORA
from silentbench.datasets.items import Item
from silentbench.identity import recording_hashes
from silentbench.metrics.normalise import sentence_keys
from silentbench.storage import read_text, write_text
from silentbench.tasks.selection import Selection

PREFIXES = {"train": "", "dev": "dev-"}  # of a checkpoint's files, by the split that they are of
FILES = ("sentences.txt", "recording-hashes.txt")
# Two corpora share a few short sentences by chance. More than this share of a test set is a leak.
BY_CHANCE = 0.05
PADDING_SECONDS = 0.25  # Neighbouring stretches of a recording may share the pause between them.

Stretch = tuple[str, float, float]  # a file's hash, and the seconds at which it starts and ends


@dataclass(frozen=True)
class Seen:
    sentences: set[str] = field(default_factory=set)  # their hashes
    recordings: set[Stretch] = field(default_factory=set)

    @classmethod
    def of(cls, items: Sequence[Item], more_texts: Iterable[str] = ()) -> Self:
        return cls(_keys([*(i.text for i in items), *more_texts]), set().union(*_stretches(items)))

    @classmethod
    def read(cls, folder: Path, split: str) -> Self:
        files = [folder / f"{PREFIXES[split]}{name}" for name in FILES]
        sentences, lines = (read_text(f).splitlines() if f.exists() else [] for f in files)
        stretches = {(file, float(a), float(b)) for file, a, b in map(str.split, lines)}
        return cls(set(sentences), stretches)

    def write(self, folder: Path, split: str) -> None:
        lines = (" ".join(map(str, stretch)) for stretch in self.recordings)
        for name, each in zip(FILES, (self.sentences, lines), strict=True):
            write_text(folder / f"{PREFIXES[split]}{name}", "".join(f"{x}\n" for x in sorted(each)))

    def __or__(self, other: Seen) -> Seen:
        return Seen(self.sentences | other.sentences, self.recordings | other.recordings)

    def by_sentence(self, items: Sequence[Item]) -> set[str]:
        """The ids of the items that say one of its sentences."""
        return {i.id for i in items if i.text and self.sentences & sentence_keys(i.text)}

    def by_recording(self, items: Sequence[Item]) -> set[str]:
        """The ids of the items that overlap one of its recordings."""
        spans: dict[str, list[tuple[float, float]]] = {}
        for file, start, end in self.recordings:
            spans.setdefault(file, []).append((start, end))
        return {
            item.id
            for item, stretches in zip(items, _stretches(items) if spans else [], strict=False)
            for file, start, end in stretches
            if any(_overlap((start, end), span) for span in spans.get(file, ()))
        }


def exposure(folders: Iterable[Path], test: Selection) -> dict[str, Any]:
    """For a result's record: how much of `test` the trainings in these folders saw."""
    splits = ["train"] if test.split == "dev" else list(PREFIXES)  # Training may watch dev.
    seen = Seen()
    for folder in folders:
        for split in splits:
            seen |= Seen.read(folder, split)
    sentences, recordings = seen.by_sentence(test.items), seen.by_recording(test.items)
    given = set(splits) - {test.split}
    own = [item for item in test.dataset.items if item.split in given]
    leaked, name = set(recordings), test.dataset.name
    if leaked and name in CORPORA.names() and CORPORA[name].is_public:
        leaked -= Seen(set(), set().union(*_stretches(own))).by_recording(test.items)
    if len(sentences) > BY_CHANCE * len(test.items):
        beyond_design = sentences - shared_by_design(own, test.items)
        leaked |= beyond_design if len(beyond_design) > BY_CHANCE * len(test.items) else set()
    return {
        "seen_in_training": len(sentences | recordings),
        "recordings_seen": len(recordings),
        "leaked": len(leaked),
    }


def shared_by_design(own: Sequence[Item], tested: Sequence[Item]) -> set[str]:
    """The ids of the test items whose sentence the corpus itself gives for training."""
    return Seen(_keys(item.text for item in own)).by_sentence(tested)


def _overlap(one: tuple[float, float], other: tuple[float, float]) -> bool:
    shortest = min(end - start for start, end in (one, other))
    return min(one[1], other[1]) - max(one[0], other[0]) > min(PADDING_SECONDS, shortest / 2)


def _keys(texts: Iterable[str | None]) -> set[str]:
    return {key for text in set(texts) if text for key in sentence_keys(text)}


def _stretches(items: Sequence[Item]) -> list[set[Stretch]]:
    """Of each item: its videos and its sound."""
    parts = [
        (
            number,
            files,
            view.sound[1:] if files == [view.audio] else (view.view.start, view.view.end),
        )
        for number, item in enumerate(items)
        for view in (item, *item.other_views)
        for files in view.recordings
    ]
    hashes = iter(recording_hashes(file for _, files, _ in parts for file in files))
    found: list[set[Stretch]] = [set() for _ in items]
    for number, files, (start, end) in parts:
        # A video's header may be the same for every take, so its files count only together.
        if all(own := list(islice(hashes, len(files)))):
            found[number].add(("".join(map(str, own)), start or 0.0, end or math.inf))
    return found
