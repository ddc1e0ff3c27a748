"""The items of one split, as one task uses them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

from silentbench.datasets.identity import items_key
from silentbench.datasets.items import Dataset, Item, split_name
from silentbench.datasets.views import join_views
from silentbench.errors import BenchError, first_few
from silentbench.media.audio import read_audio
from silentbench.metrics.sound import Load
from silentbench.progress import notify
from silentbench.storage import content_hash, digest
from silentbench.tasks.catalogue import Task
from silentbench.tasks.inputs import Example, Input
from silentbench.tasks.script import check_references
from silentbench.tasks.sources import Recording, Simulation, Source, face_source
from silentbench.vibration.settings import Condition

REFERENCES = {
    "text": ("transcript", "a text", ".txt"),
    "speech": ("reference sound", "an audio", ".wav"),
}


@dataclass(frozen=True)
class Selection:
    task: Task
    dataset: Dataset
    split: str
    items: list[Item]  # in an order that says nothing of their ids
    condition: Condition
    seed: int
    is_limited: bool = False

    @cached_property
    def roster(self) -> str:
        """The same for the same ids and transcripts, wherever their files lie."""
        return roster(self._normalised)

    @cached_property
    def fingerprint(self) -> str:
        return fingerprint(self._normalised, self._sound_hashes)

    @property
    def simulation(self) -> dict[str, Any] | None:
        """How the videos are simulated, or were when they were written; None if they are not."""
        if self.task.sees != "vibration":
            return None
        if any(item.films_object for item in self.items):
            return self.dataset.simulation
        return self.condition.model_dump() | {"seed": self.seed}

    def key(self) -> str:
        """Changes with the items, their files, and the simulation."""
        views = (view for item in self.items for view in (item, *item.other_views))
        return digest(self.task.sees, self.roster, self.simulation, items_key(views))

    def normalised(self, item: Item) -> str:
        return self._normalised[item.id]

    @cached_property
    def _normalised(self) -> dict[str, str]:
        return {item.id: self.task.normalise(item.text or "") for item in self.items}

    def reference(self, item: Item) -> Load:
        """Reads the item's true sound, in any process."""
        file = (item.audio or item.path).absolute()
        return partial(read_audio, file, item.view.start, item.view.end)

    def sound_hash(self, item: Item) -> str:
        return self._sound_hashes[item.id]

    @cached_property
    def _sound_hashes(self) -> dict[str, str]:
        """Of the files' bytes, since decoders may round differently on another machine."""
        if self.task.returns != "speech":
            return {}
        files = {item.audio or item.path for item in self.items}
        hashes = {file: content_hash(file) for file in files if file.is_file()}
        return {
            i.id: digest(hashes.get(i.audio or i.path), i.view.start, i.view.end)
            for i in self.items
        }

    def opaque_id(self, item: Item) -> str:
        """Salted with every reference, so that guessing an id does not confirm it."""
        return digest(self.fingerprint, item.id)

    def source(self, item: Item) -> Source:
        if self.task.sees == "speech":
            return Recording(item.audio or item.path, None, item.view)
        if self.task.sees == "lips":
            return face_source(item)
        if item.films_object:
            return Recording(item.audio, item.path, item.view)
        speech = Recording(item.audio or item.path, None, item.view)
        return Simulation(speech, self.condition, digest(self.seed, item.id))

    def sources(self, item: Item) -> list[Source]:
        """One for each view."""
        first = self.source(item)
        if isinstance(first, Simulation):
            return [replace(first, view=view) for view in range(self.condition.camera.views)]
        return [first, *map(self.source, item.other_views)]

    def input(self, item: Item) -> Input:
        return Input(self.opaque_id(item), self.task.sees, *self.sources(item))

    def examples(self) -> list[Example]:
        kind, examples = self.task.sees, []
        for item in self.items:
            id, (source, *others) = digest(kind, self.split, item.id), self.sources(item)
            text, normalised = item.text or "", self.normalised(item)
            examples.append(Example(id, kind, source, text, normalised, *others))
        return examples

    def check_readable(self) -> None:
        """One bad file costs its item. If none opens, the cause is the user's to fix."""
        errors = []
        for item in self.items:
            try:
                self.source(item).seconds()
                return
            except BenchError as error:
                errors.append(error)
        if errors:
            raise BenchError(f"No item of the {self.split} split can be read. {errors[0]}")


def roster(normalised: Mapping[str, str]) -> str:
    return digest(sorted(normalised.items()))


def fingerprint(normalised: Mapping[str, str], sound_hashes: Mapping[str, str]) -> str:
    """Names a test set: its ids, transcripts and, where speech is scored, its sound."""
    return digest(roster(normalised), sound_hashes) if sound_hashes else roster(normalised)


def has_reference(task: Task, item: Item) -> bool:
    if task.returns == "text":
        return item.text is not None
    return bool(item.audio) or task.sees == "lips" or not item.films_object


def select(
    task: Task,
    dataset: Dataset,
    split: str,
    condition: Condition,
    seed: int,
    limit: int | None = None,
) -> Selection:
    """An item without a reference is left out, for every system alike."""
    if limit is not None and limit < 1:
        raise BenchError("--limit must be at least 1.")
    split = split_name(split)
    dataset = join_views(dataset) if task.sees == "vibration" else dataset
    every = dataset.split(split)
    items = sorted((i for i in every if has_reference(task, i)), key=lambda item: digest(item.id))
    needed, column, suffix = REFERENCES[task.returns]
    if every and not items:
        raise BenchError(
            f"No item of the {split} split has a {needed}, such as {every[0].path}. Add {column} "
            f"column to the manifest, or a {suffix} file of the same name beside each recording."
        )
    if len(items) < len(every):
        notify(f"{len(every) - len(items):,} {split} items have no {needed}, and are left out.")
    kinds = {item.films_object: item for item in items}
    if task.sees == "vibration" and len(kinds) > 1:
        raise BenchError(
            f"The {split} split holds both video ({kinds[True].path}) and speech "
            f"({kinds[False].path}). Recorded and simulated never mix: keep one kind."
        )
    if condition != Condition() and (task.sees != "vibration" or True in kinds):
        raise BenchError(
            "condition, object.*, room.* and camera.* set the simulator, which runs only for a "
            "vibration task on a dataset of speech. For recorded video, use --fps and --roi."
        )
    is_limited = limit is not None and limit < len(items)
    return Selection(task, dataset, split, items[:limit], condition, seed, is_limited)


def select_test(
    task: Task,
    dataset: Dataset,
    split: str,
    condition: Condition,
    seed: int,
    limit: int | None = None,
) -> Selection:
    test = select(task, dataset, split, condition, seed, limit)
    if not test.items:
        raise BenchError(
            f"The dataset has no {test.split} items. Choose another --split, or make a split "
            "with `bench data split`."
        )
    if task.returns == "speech":
        return test
    check_references(task, [item.text or "" for item in test.items])
    empty = [item.id for item in test.items if not test.normalised(item)]
    if len(empty) == len(test.items):
        raise BenchError(
            f"Every {test.split} reference is empty, so there is no rate. Fill them in."
        )
    if empty:
        notify(f"Empty references, against which any text is an error: {first_few(empty)}.")
    return test
