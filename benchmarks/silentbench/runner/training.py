"""`bench train`, and the weights that `bench run` takes when it is given none."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from silentbench.datasets.aishell1 import is_aishell1
from silentbench.datasets.catalogue import Data
from silentbench.datasets.identity import items_key
from silentbench.datasets.items import Dataset
from silentbench.datasets.splits import sentence_key
from silentbench.errors import BenchError, existing
from silentbench.progress import is_assistant, notify
from silentbench.results.provenance import without_paths
from silentbench.storage import (
    cache_folder,
    digest,
    exclusive,
    identity,
    read_text,
    safe_name,
    write_text,
)
from silentbench.systems import checkpoints, python_system
from silentbench.systems.cards import Card, find_card
from silentbench.systems.checkpoints import Training
from silentbench.systems.code_version import code_version
from silentbench.systems.config import Config, configure, flattened, named
from silentbench.tasks.catalogue import PROTOCOL_VERSION, Task, find_task
from silentbench.tasks.inputs import Example
from silentbench.tasks.selection import Selection, select
from silentbench.vibration.settings import Condition

HEARD = ("train", "dev")
CORPORA_WITH_SPLITS = ("aishell1", "commonvoice", "librispeech")  # Their test items stay so.


def train(
    system: str | Path,
    task: str,
    data: Data | None = None,
    *,
    speech: str | Path | None = None,
    checkpoint: str | Path | None = None,
    out: str | Path | None = None,
    overrides: Sequence[str] = (),
) -> Path:
    """Train a system on the train split, and return its checkpoint folder.

    `speech` names a corpus that the system hears beside the videos. `checkpoint` goes on from
    weights. Without `out`, the weights go to the cache. Calling again finishes an interrupted
    training, and returns a finished one at once.
    """
    card, chosen = find_card(system), find_task(task)
    card.check_fits(chosen)
    start = checkpoints.find_checkpoint(card, checkpoint)
    config = configure_from(card, start, overrides)
    job = Job(card, config, chosen, (data or Data()).load(chosen.demo), speech, start)
    job.check()
    if card.command or not hasattr(python_system.system_class(card), "train"):
        raise BenchError(f"'{card.name}' has no train() method. It is ready for `bench run`.")
    folder = Path(out) if out else job.cache_folder
    if not is_assistant():
        job.train_into(folder)
    elif not Training.read(folder):
        job.assist()
    return folder


def speech_data(speech: str | Path) -> Data:
    """What `--speech` names."""
    path = None if speech == "demo" else Path(speech)
    return Data("aishell1" if path and is_aishell1(path) else None, path)


def configure_from(card: Card, checkpoint: Path | None, overrides: Sequence[str]) -> Config:
    """A checkpoint brings the recipe and the settings that it was trained with."""
    if not (training := checkpoint and Training.read(checkpoint)):
        return configure(card, overrides)
    if training.system != card.name:
        raise BenchError(f"{checkpoint} holds weights of '{training.system}', not '{card.name}'.")
    return configure(card, overrides, training.recipe, training.settings)


def check_settings_fit(card: Card, config: Config, checkpoint: Path) -> None:
    """A result must not name settings that its weights never had."""
    training = Training.read(checkpoint)
    if training is None:
        return
    now = dict(flattened(without_paths(config.training_settings(card))))
    for key, trained in flattened(without_paths(training.settings)):
        if now.get(key, trained) != trained:
            difference = f"{checkpoint} was trained with system.{key}={trained}, not {now[key]}."
            if card.inference_settings is not None:
                raise BenchError(f"{difference} Drop the override, or train with it.")
            notify(difference)  # The card does not say whether that matters.


def general_weights(card: Card, task: Task, is_demo: bool, overrides: Sequence[str]) -> Path | None:
    """The card's weights for any speech of the task's language, unless the overrides ask for
    something that these are not. The demo gets them only by their recipe's name."""
    if not (name := card.general_weights.get(task.language)):
        return None
    folder = existing(card.folder / name)
    theirs = configure_from(card, folder, [])
    recipe = named("recipe", overrides, card.recipes)
    if recipe != theirs.recipe and (recipe or is_demo):
        return None
    try:
        wanted = configure_from(card, folder, overrides)
    except BenchError:  # They name a setting of another recipe.
        return None
    return folder if wanted.training_settings(card) == theirs.training_settings(card) else None


def find_or_train(
    card: Card, config: Config, task: Task, dataset: Dataset, speech: str | Path | None = None
) -> tuple[Path | None, Any]:
    """Shipped or cached weights, trained first if there are none. A system that cannot load
    weights trains each time, and comes back with them."""
    kind = python_system.system_class(card)
    if not hasattr(kind, "train"):
        return None, None
    job = Job(card, config.for_training(), task, dataset, speech)
    folder = (not speech and job.shipped()) or job.cache_folder
    can_load = hasattr(kind, "load")
    if can_load and Training.read(folder) and checkpoints.is_tidy(folder):
        return folder, None
    job.check()
    trained = job.train_into(folder, again=not can_load)
    return folder, None if can_load else trained


@dataclass(frozen=True)
class Job:
    card: Card
    config: Config
    task: Task
    dataset: Dataset
    speech: str | Path | None = None
    start: Path | None = None

    @cached_property
    def parts(self) -> dict[str, list[Selection]]:
        """For `train` and `dev`: the task's items, then those of the speech corpus."""
        condition, seed = self.config.condition, self.config.seed
        parts = {s: [select(self.task, self.dataset, s, condition, seed)] for s in HEARD}
        if self.speech:
            corpus, listening = self._speech_corpus, replace(self.task, sees="speech")
            for split in HEARD:
                parts[split].append(select(listening, corpus, split, Condition(), seed))
        return parts

    @cached_property
    def key(self) -> str:
        """Of all that the weights depend on. It neither selects nor normalises any item."""
        config, card, task = self.config, self.card, self.task
        corpora = [self.dataset, *([self._speech_corpus] if self.speech else [])]
        return digest(
            [PROTOCOL_VERSION, card.name, card.python, task.name, task.sees, task.returns],
            # Someone who edits the system beside their card expects it to train anew.
            code_version(card) if card.has_own_code else None,
            [config.training_settings(card), config.files(card), config.seed],
            [config.condition.model_dump(), self.start and identity(self.start)],
            [items_key(i for i in corpus.items if i.split in HEARD) for corpus in corpora],
        )

    @cached_property
    def record(self) -> Training:
        main, settings = self.parts["train"][0], self.config.training_settings(self.card)
        return Training(
            key=self.key,
            system=self.card.name,
            recipe=self.config.recipe,
            settings=settings,
            seed=self.config.seed,
            task=self.task.name,
            dataset=self.dataset.name,
            items=len(main.items),
            fingerprint=main.roster,
            simulation=main.simulation,
            started_from=Training.read(self.start) if self.start else None,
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
        """The card's own weights, if this job would make them."""
        fields = {"fingerprint", "recipe", "settings", "seed"}
        for name in filter(None, [self.card.demo_weights, *self.card.weights]):
            theirs = Training.read(folder := self.card.folder / name)
            if not theirs or theirs.dataset != self.dataset.name:
                continue
            if all(getattr(theirs, f) == getattr(self.record, f) for f in fields):
                return folder
        return None

    def train_into(self, folder: Path, again: bool = False) -> Any:
        """The trained system, or None if the folder already holds this training."""
        if is_assistant():  # It would wait for the first process, which waits for it.
            raise BenchError("Only `train` runs as several processes. Then give its --checkpoint.")
        marker = folder / checkpoints.UNFINISHED
        with exclusive(folder, wait=True):
            finished = Training.read(folder)
            key = finished.key if finished else marker.exists() and read_text(marker)
            if key and key != self.key:
                raise BenchError(
                    f"{folder} holds a training with other settings, code or data. Choose another "
                    "--out, or remove that folder."
                )
            if not key and any(f.suffix != ".log" for f in folder.glob("[!.]*")):
                raise BenchError(f"{folder} holds other files. Choose a new or empty --out.")
            if finished and not again:
                notify(f"{folder} already holds this training.")
                checkpoints.tidy(folder)
                return None
            system = python_system.build(self.card, self.config, self.task, self.start)
            verb = "Going on with training" if key and not finished else "Training"
            notify(f"{verb} '{self.card.name}' on {self.record.items:,} items, into {folder}")
            write_text(marker, self.key)
            train, dev = self._examples()
            try:
                system.train(train, dev, folder)
            except Exception:
                if list(folder.iterdir()) == [marker]:  # There is nothing to go on from.
                    marker.unlink()
                raise
            sentences = {sentence_key(example.text) for example in train if example.text}
            self.record.write(
                folder, sentences | (checkpoints.trained_sentences(self.start) or set())
            )
            checkpoints.tidy(folder)
        return system

    def assist(self) -> None:
        """Train beside a launcher's first process, which alone keeps its files."""
        system = python_system.build(self.card, self.config, self.task, self.start)
        with tempfile.TemporaryDirectory(dir=cache_folder("jobs")) as scratch:
            system.train(*self._examples(), Path(scratch))

    def _examples(self) -> list[list[Example]]:
        return [[e for part in parts for e in part.examples()] for parts in self.parts.values()]

    @cached_property
    def _speech_corpus(self) -> Dataset:
        """Without the sentences that the task holds out. With no split, it is all for training."""
        assert self.speech
        corpus = speech_data(self.speech).load(self.task.demo)
        items = corpus.items
        if corpus.name not in CORPORA_WITH_SPLITS and all(i.split == "test" for i in items):
            items = [replace(item, split="train") for item in items]
        held_out = [*self.dataset.split("dev"), *self.dataset.split("test")]
        secret = {sentence_key(item.text) for item in held_out if item.text}
        kept = [i for i in items if i.split != "train" or sentence_key(i.text or "") not in secret]
        if len(kept) < len(items):
            notify(
                f"{len(items) - len(kept):,} items of --speech say held-out sentences: left out."
            )
        if not any(item.split == "train" for item in kept):
            raise BenchError(f"{self.speech} leaves nothing to train on. Give another --speech.")
        return replace(corpus, items=kept)
