"""Where a system's weights come from: given, shipped, cached, or trained now."""

import tempfile
import weakref
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from silentbench.datasets.corpus import CORPORA
from silentbench.datasets.data import Data
from silentbench.datasets.items import Dataset, items_key
from silentbench.errors import BenchError, existing
from silentbench.progress import is_assistant, notify
from silentbench.settings import flattened, without_paths
from silentbench.storage import (
    cache_folder,
    claim,
    digest,
    exclusive,
    other_work,
    safe_name,
)
from silentbench.systems import checkpoint, python
from silentbench.systems.card import Card
from silentbench.systems.checkpoint import Checkpoint
from silentbench.systems.code_version import code_version
from silentbench.systems.curve import drawing
from silentbench.systems.overrides import Config, configure, named
from silentbench.systems.own_modules import running
from silentbench.systems.seen import Seen
from silentbench.tasks.inputs import Example
from silentbench.tasks.selection import Selection, references_key, select
from silentbench.tasks.task import ANY_LANGUAGE, PROTOCOL_VERSION, Task
from silentbench.vibration.settings import Condition

HEARD = ("train", "dev")
TRAINED_OBJECTS: dict[int, list[Path]] = {}  # by `id`, the checkpoints of what each has seen


@dataclass(frozen=True)
class Weights:
    folder: Path | None
    config: Config  # with the recipe and the settings that they were trained with
    trained: Any = None  # a system without load(), which keeps what it learnt in memory


def find_weights(
    card: Card,
    task: Task,
    dataset: Dataset | None,
    overrides: Sequence[str],
    given: Path | None = None,
    speech: str | Path | None = None,
) -> Weights:
    """The first of: those given, the card's general ones, those shipped or cached for this
    dataset, and those of a training on it."""
    config = configure_from(card, given, overrides)
    if given:
        _check_settings_fit(card, config, given)
    # An object is the caller's, who would lose what it has learnt if it trained again.
    if given or card.command or card.instance is not None:
        return Weights(given, config)
    is_demo = dataset is not None and dataset.name == "demo"
    if not speech and (general := _general_weights(card, task, is_demo, overrides)):
        return Weights(general, configure_from(card, general, overrides))
    if not python.can_train(card):
        return Weights(None, config)
    if dataset is None:
        if not card.file_weights:
            raise BenchError(
                f"'{card.name}' needs weights. Give --checkpoint DIR from `bench train`."
            )
        notify(f"The weights of '{card.name}' {card.file_weights.know}.")
        return find_weights(card, task, None, overrides, card.folder / card.file_weights.folder)
    training = Training(card, config.for_training(), task, dataset, speech)
    folder = (not speech and training.shipped()) or training.cache_folder
    can_load = hasattr(python.system_class(card), "load")
    if can_load and Checkpoint.read(folder) and checkpoint.is_tidy(folder):
        return Weights(folder, config)
    trained = training.train_into(folder, again=not can_load)
    return Weights(folder, config, None if can_load else trained)


def configure_from(card: Card, folder: Path | None, overrides: Sequence[str]) -> Config:
    """A checkpoint brings the recipe and the settings that it was trained with."""
    if not (made := folder and Checkpoint.read(folder)):
        return configure(card, overrides)
    if made.system != card.name:
        raise BenchError(f"{folder} holds weights of '{made.system}', not '{card.name}'.")
    return configure(card, overrides, made.recipe, made.settings)


def _check_settings_fit(card: Card, config: Config, folder: Path) -> None:
    """A result must not name settings that its weights never had."""
    made = Checkpoint.read(folder)
    if made is None:
        return
    now = dict(flattened(without_paths(config.training_settings(card))))
    for key, trained in flattened(without_paths(made.settings)):
        if now.get(key, trained) != trained:
            difference = f"{folder} was trained with system.{key}={trained}, not {now[key]}."
            if card.inference_settings is not None:
                raise BenchError(f"{difference} Drop the override, or train with it.")
            notify(difference)  # The card does not say whether that matters.


def _general_weights(
    card: Card, task: Task, is_demo: bool, overrides: Sequence[str]
) -> Path | None:
    """The card's weights for any speech of the task's language, unless the overrides ask for
    something that these are not. A demo that has weights of its own gets them only by their
    recipe's name."""
    shipped = card.general_weights
    if not (name := shipped.get(task.language) or shipped.get(ANY_LANGUAGE)):
        return None
    folder = existing(card.folder / name)
    theirs = configure_from(card, folder, [])
    if is_demo and card.demo_weights and not named("recipe", overrides, card.recipes):
        return None
    try:
        wanted = configure_from(card, folder, overrides)
    except BenchError:  # They name a setting of another recipe.
        return None
    return folder if wanted.training_settings(card) == theirs.training_settings(card) else None


def speech_data(speech: str | Path) -> Data:
    """What `--speech` names."""
    return Data(path=None if speech == "demo" else speech)


@dataclass(frozen=True)
class Training:
    card: Card
    config: Config
    task: Task
    dataset: Dataset
    speech: str | Path | None = None
    start: Path | None = None
    start_key: str | None = None  # of the training that will fill `start`, which may not exist yet

    @cached_property
    def parts(self) -> dict[str, list[Selection]]:
        """For `train` and `dev`: the task's items, then those of the speech corpus."""
        condition, seed = self.config.condition, self.config.seed
        parts = {s: [select(self.task, self.dataset, s, condition, seed)] for s in HEARD}
        if self.speech:
            corpus, listening = self._speech_corpus, replace(self.task, accepts="speech")
            for split in HEARD:
                parts[split].append(select(listening, corpus, split, Condition(), seed))
        return parts

    @cached_property
    def key(self) -> str:
        """Of all that the weights depend on. It neither selects nor normalises any item."""
        config, card, task = self.config, self.card, self.task
        corpora = [self.dataset, *([self._speech_corpus] if self.speech else [])]
        start = self.start_key or (self.start and checkpoint.weights_hashes(self.start))
        return digest(
            [PROTOCOL_VERSION, card.name, card.python, task.name, task.accepts, task.produces],
            [settings := config.training_settings(card), code_version(card, settings), config.seed],
            [config.condition.model_dump(), start],
            [items_key([i for i in corpus.items if i.split in HEARD]) for corpus in corpora],
        )

    @cached_property
    def record(self) -> Checkpoint:
        main, settings = self.parts["train"][0], self.config.training_settings(self.card)
        return Checkpoint(
            key=self.key,
            system=self.card.name,
            recipe=self.config.recipe,
            settings=settings,
            seed=self.config.seed,
            task=self.task.name,
            dataset=self.dataset.name,
            items=len(main.items),
            fingerprint=references_key(main.texts),
            simulation=main.simulation,
            started_from=Checkpoint.read(self.start) if self.start else None,
        )

    @cached_property
    def cache_folder(self) -> Path:
        return cache_folder("checkpoints") / f"{safe_name(self.card.name)}-{self.key}"

    def check(self) -> None:
        if not self.parts["train"][0].items:
            raise BenchError(
                f"'{self.card.name}' needs training, and the dataset has no train split. Make one "
                "with `bench data split` and pass it as --splits DIR, or give --checkpoint."
            )
        if self.speech and "speech" not in self.card.accepts:
            raise BenchError(f"'{self.card.name}' does not accept speech, so it takes no --speech.")
        self.parts["train"][0].check_readable()

    def shipped(self) -> Path | None:
        """The card's own weights, if this training would make them."""
        config = self.config
        for name in filter(None, [self.card.demo_weights, *self.card.weights]):
            theirs = Checkpoint.read(folder := self.card.folder / name)
            if not theirs or theirs.dataset != self.dataset.name:
                continue
            ours = config.recipe, config.training_settings(self.card), config.seed
            if (theirs.recipe, theirs.settings, theirs.seed) != ours:
                continue
            if theirs.fingerprint == references_key(self.parts["train"][0].texts):
                return folder
        return None

    def train_into(self, folder: Path, again: bool = False) -> Any:
        """The trained system, or None if the folder already holds this training."""
        if is_assistant():  # It would wait for the first process, which waits for it.
            raise BenchError("Only `train` runs as several processes. Then give its --checkpoint.")
        marker = folder / checkpoint.UNFINISHED
        with exclusive(folder, wait=True):
            finished = Checkpoint.read(folder)
            if finished and finished.key != self.key:
                raise other_work(folder)
            if finished and not again:
                notify(f"{folder} already holds this training.")
                checkpoint.tidy(folder)
                return None
            self.check()
            verb = "Going on with training" if marker.exists() and not finished else "Training"
            system = python.build(self.card, self.config, self.task, self.start)
            if not finished:
                claim(marker, self.key)
            notify(f"{verb} '{self.card.name}' on {self.record.items:,} items, into {folder}")
            train, dev = self._examples()
            try:
                with drawing(folder, self.task), running(self.card):
                    system.train(train, dev, folder)
            except Exception:
                if list(folder.iterdir()) == [marker]:  # There is nothing to go on from.
                    marker.unlink()
                raise
            self._write_seen(folder, getattr(system, "extra_texts", ()))
            self.record.write(folder)
            checkpoint.tidy(folder)
        return system

    def assist(self) -> None:
        """Train beside a launcher's first process, which alone keeps its files."""
        system = python.build(self.card, self.config, self.task, self.start)
        with (
            tempfile.TemporaryDirectory(dir=cache_folder("jobs")) as scratch,
            drawing(Path(scratch), self.task),
            running(self.card),
        ):
            system.train(*self._examples(), Path(scratch))

    def _write_seen(self, folder: Path, extra_texts: Iterable[str]) -> None:
        for split, parts in self.parts.items():
            items = [item for part in parts for item in part.items]
            seen = Seen.of(items, extra_texts if split == "train" else ())
            if self.start and self.record.started_from:
                seen |= Seen.read(self.start, split)
            seen.write(folder, split)
        if (instance := self.card.instance) is not None:
            with suppress(TypeError):  # Not every object can be referred to weakly.
                weakref.finalize(instance, TRAINED_OBJECTS.pop, id(instance), None)
                TRAINED_OBJECTS.setdefault(id(instance), []).append(folder.absolute())

    def _examples(self) -> list[list[Example]]:
        return [[e for part in parts for e in part.examples()] for parts in self.parts.values()]

    @cached_property
    def _speech_corpus(self) -> Dataset:
        """Without what the task holds out. With no split, it is all for training."""
        assert self.speech
        corpus = speech_data(self.speech).load(self.task.demo)
        items = corpus.items
        is_public = corpus.name in CORPORA.names() and CORPORA[corpus.name].is_public
        if not is_public and all(item.split == "test" for item in items):
            items = [replace(item, split="train") for item in items]
        tested, held_out = self.dataset.split("test"), set()
        for split, secrets in ("train", [*tested, *self.dataset.split("dev")]), ("dev", tested):
            secret, own = Seen.of(secrets), [item for item in items if item.split == split]
            held_out |= secret.by_sentence(own) | secret.by_recording(own)
        kept = [item for item in items if item.id not in held_out]
        if held_out:
            notify(f"{len(held_out):,} items of --speech say held-out sentences: left out.")
        if not any(item.split == "train" for item in kept):
            raise BenchError(f"{self.speech} leaves nothing to train on. Give another --speech.")
        return replace(corpus, items=kept)
