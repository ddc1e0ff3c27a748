"""The items of one split, as one task uses them."""

import re
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

from silentbench.datasets.items import BARE, Dataset, Item, items_key, recordings_key, split_name
from silentbench.errors import BenchError, first_few
from silentbench.identity import file_hashes
from silentbench.media.audio import Seconds, read_audio
from silentbench.metrics.fitting import Load
from silentbench.progress import notify
from silentbench.storage import digest
from silentbench.tasks.inputs import Example, Input
from silentbench.tasks.outputs import NO_RECORDING, Prediction
from silentbench.tasks.sources import Source
from silentbench.tasks.task import Task
from silentbench.vibration.settings import Condition
lazy from silentbench.metrics.statistics import resampling_units

# AISHELL-1's and GRID's ids name their speakers, so the interval is the one the corpus would give.
SPEAKER_IN_ID = re.compile(r"BAC009(S\d{4})W\d{4}|(s\d\d?)/[a-z1-9]{6}")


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
    def texts(self) -> dict[str, str]:
        """The normalised transcripts, by id."""
        return {item.id: self.task.normalise(item.text or "") for item in self.items}

    @cached_property
    def sound_hashes(self) -> dict[str, str]:
        """Of the files' bytes, since decoders may round differently on another machine."""
        files = {item: file for item in self.items if (file := self.task.output.sound_file(item))}
        pairs = zip(files, file_hashes(files.values()), strict=True)
        return {i.id: digest(hash, *i.sound[1:]) for i, hash in pairs}

    @cached_property
    def references_key(self) -> str:
        return references_key(self.texts, self.sound_hashes)

    @cached_property
    def fingerprint(self) -> str:
        """Names the test set, wherever its files lie: its references, then any recordings."""
        if any(item.path is NO_RECORDING for item in self.items) or self.dataset.name == BARE:
            return self.references_key
        return f"{self.references_key}-{recordings_key(self._views)[:8]}"

    @property
    def _views(self) -> list[Item]:
        return [view for item in self.items for view in (item, *item.other_views)]

    @cached_property
    def simulation(self) -> dict[str, Any] | None:
        """How the videos are simulated, or were when they were written; None if they are not."""
        if self.task.input.simulates(self.items):
            return self.condition.model_dump() | {"seed": self.seed}
        return self.dataset.simulation if self.task.input.can_simulate else None

    @cached_property
    def units(self) -> tuple[str, dict[str, str]]:
        """What the interval resamples, and each id's unit."""
        items = sorted(self.items, key=lambda item: item.id)
        take_names: dict[object, str] = {}
        takes = [item.group or take_names.setdefault(item.sound, item.id) for item in items]
        unit, units = resampling_units([item.speaker for item in items], takes)
        return unit, {item.id: name for item, name in zip(items, units, strict=True)}

    def key(self) -> str:
        """Changes with the items, their files, and the simulation."""
        return digest(self.task.accepts, self.texts, self.simulation, items_key(self._views))

    def reference(self, item: Item) -> Load:
        """Reads the item's true sound, in any process."""
        file, start, end = item.sound
        return partial(read_audio, file.absolute(), start, end)

    def opaque_id(self, item: Item) -> str:
        """Salted with every reference, so that guessing an id does not confirm it."""
        return digest(self.references_key, item.id)

    def sources(self, item: Item) -> list[Source]:
        return self.task.input.sources(item, self.condition, self.seed)

    def seconds(self, item: Item) -> Seconds | None:
        with suppress(BenchError):
            return self.sources(item)[0].seconds() if item.path is not NO_RECORDING else None
        return None

    def input(self, item: Item) -> Input:
        return Input(self.opaque_id(item), self.task.accepts, *self.sources(item))

    def examples(self) -> list[Example]:
        kind, examples = self.task.accepts, []
        for item in self.items:
            id, (source, *others) = digest(kind, self.split, item.id), self.sources(item)
            examples.append(
                Example(id, kind, source, item.text or "", self.texts[item.id], *others)
            )
        return examples

    def check_readable(self) -> None:
        """One bad file costs its item. If none opens, the cause is the user's to fix."""
        errors = []
        for item in self.items:
            try:
                self.sources(item)[0].check()
                return
            except BenchError as error:
                errors.append(error)
        if errors:
            raise BenchError(f"No item of the {self.split} split can be read. {errors[0]}")

    def by_own_ids(self, found: Mapping[str, Prediction], source: object) -> dict[str, Prediction]:
        """Under the items' own ids. An id that is not among them is an error."""
        if not found:
            raise BenchError(f"{source} holds no predictions. Check the path.")
        known = {item.id for item in self.dataset.split(self.split)}
        exported = {self.opaque_id(item): item.id for item in self.items}
        # A flat folder will do for ids such as s1/bbaf2n, as long as it names each item alone.
        uses = Counter(id.rpartition("/")[2] for id in known)
        flat = {name: id for id in known if uses[name := id.rpartition("/")[2]] == 1}
        for ids in ({id: id for id in known}, exported, flat):
            if found.keys() <= ids.keys():
                named = {ids[id]: prediction for id, prediction in found.items()}
                return {item.id: named[item.id] for item in self.items if item.id in named}
        unknown = [id for id in found if id not in known]
        unknown = [id for id in unknown if id not in exported and id not in flat] or unknown
        if re.fullmatch("[0-9a-f]{16}", unknown[0]):
            raise BenchError(
                f"{source} has ids like exported ones, such as '{unknown[0]}', but not of these "
                "items. Score with the split and the transcripts that were exported."
            )
        raise BenchError(
            f"{source} has ids that are not among the {len(self.items):,} items of "
            f"{self.dataset.name}: {first_few(map(repr, unknown))}. Ids look like "
            f"'{self.items[0].id}'; check them, and --references or --dataset."
        )


def references_key(texts: Mapping[str, str], sound_hashes: Mapping[str, str] | None = None) -> str:
    """Of the items' ids, their normalised transcripts and, where speech is scored, their sound."""
    listed = digest(sorted(texts.items()))
    return digest(listed, sound_hashes) if sound_hashes else listed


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
    split, dataset = split_name(split), task.input.joined(dataset)
    every = dataset.split(split)
    items = sorted(filter(task.has_reference, every), key=lambda item: digest(item.id))
    needed, column, suffix = task.output.reference
    if every and not items:
        raise BenchError(
            f"No item of the {split} split has a {needed}, such as {every[0].path}. Add {column} "
            f"column to the manifest, or a {suffix} file of the same name beside each recording."
        )
    if len(items) < len(every):
        notify(f"{len(every) - len(items):,} {split} items have no {needed}, and are left out.")
    if not task.input.simulates(items) and condition != Condition():
        raise BenchError(
            "condition, object.*, room.* and camera.* set the simulator, which runs only for a "
            "vibration task on a dataset of speech. For recorded video, use --fps and --roi."
        )
    is_limited = limit is not None and limit < len(items)
    return Selection(task, dataset, split, items[:limit], condition, seed, is_limited)


def select_test(
    task: Task,
    dataset: Dataset,
    split: str = "test",
    condition: Condition | None = None,
    seed: int = 0,
    limit: int | None = None,
) -> Selection:
    test = select(task, dataset, split, condition or Condition(), seed, limit)
    if not test.items:
        raise BenchError(
            f"The dataset has no {test.split} items. Choose another --split, or make a split "
            "with `bench data split`."
        )
    task.output.check_references(test.texts, task.language, task.name)
    return test


def select_references(
    task: Task, references: Mapping[str, Prediction], source: object
) -> Selection:
    """References without their recordings."""
    if not references:
        raise BenchError(f"{source} holds no references. {task.output.form}.")
    items = []
    for id, reference in references.items():
        speaker = match[1] or match[2] if (match := SPEAKER_IN_ID.fullmatch(id)) else None
        items.append(replace(task.output.bare_item(id, reference), speaker=speaker, group=id))
    return select_test(task, Dataset(BARE, items))
