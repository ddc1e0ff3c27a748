"""Systems made ready to run. In the chain `a+b`, the speech that one returns goes into the next;
a system alone is a chain of one."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import batched, pairwise
from pathlib import Path
from typing import Any

from silentbench.datasets.items import Dataset
from silentbench.errors import BenchError
from silentbench.media.audio import resample
from silentbench.progress import notify
from silentbench.settings import without_paths
from silentbench.storage import digest
from silentbench.systems import python
from silentbench.systems.card import Card, find_card, installed_cards
from silentbench.systems.checkpoint import (
    RECORD,
    Checkpoint,
    find_checkpoint,
    means_demo,
    weights_hashes,
)
from silentbench.systems.code_version import code_version, harness_version
from silentbench.systems.command import CommandSystem
from silentbench.systems.overrides import Config, route
from silentbench.systems.own_modules import running
from silentbench.systems.seen import exposure
from silentbench.systems.training import TRAINED_OBJECTS, Weights, configure_from, find_weights
from silentbench.tasks.inputs import Input
from silentbench.tasks.selection import Selection
from silentbench.tasks.sources import Samples
from silentbench.tasks.task import Task


@dataclass(frozen=True)
class System:
    card: Card
    task: Task
    overrides: Sequence[str]
    weights: Weights

    def __getstate__(self) -> dict[str, Any]:
        """A cluster's worker builds an instance of its own."""
        return {key: value for key, value in vars(self).items() if key != "instance"}

    @property
    def config(self) -> Config:
        return self.weights.config

    @cached_property
    def instance(self) -> Any:
        if self.card.command:
            return CommandSystem(self.card, self.weights.folder)
        if self.weights.trained is not None:
            return self.weights.trained
        return python.build(self.card, self.config, self.task, self.weights.folder)

    @cached_property
    def checkpoint(self) -> Checkpoint | None:
        """None where the harness did not make these weights."""
        made = Checkpoint.read(folder) if (folder := self.weights.folder) else None
        if folder and made and not made.describes(folder):
            notify(f"The weights in {folder} are not those of its training, so none is recorded.")
            return None
        return made

    @cached_property
    def weights_hash(self) -> str | None:
        return digest(weights_hashes(self.weights.folder)) if self.weights.folder else None

    @cached_property
    def code_hash(self) -> str:
        return code_version(self.card, self.config.system)

    def predict(self, inputs: Sequence[Input]) -> list[Any]:
        """Checked, in batches of the card's size."""
        found = []
        for batch in batched(inputs, self.card.batch, strict=False):
            with running(self.card):
                outputs = self.instance.predict(list(batch))
                if outputs is None or isinstance(outputs, str | dict):
                    raise TypeError(f"predict() must return a list, not {type(outputs).__name__}")
                outputs = list(outputs)
            if len(outputs) != len(batch):
                raise ValueError(f"predict() gave {len(outputs)} outputs for {len(batch)} inputs")
            found += [self.task.output.checked(output) for output in outputs]
        return found


@dataclass(frozen=True)
class Chain:
    systems: list[System]

    @cached_property
    def card(self) -> Card:
        cards = [system.card for system in self.systems]
        for index, system in enumerate(self.systems):
            if len(cards) > 1 and system.checkpoint and not system.card.training_data:
                data = f"the train split of {system.checkpoint.dataset}"
                cards[index] = system.card.model_copy(update={"training_data": data})
        return joined(cards)

    @property
    def config(self) -> Config:
        """For what all its systems share: the condition and the seed."""
        return self.systems[0].config

    @property
    def timeout(self) -> float | None:
        is_overridden = self.config.timeout != self.systems[0].card.timeout
        return self.config.timeout if is_overridden else self.card.timeout

    @property
    def can_travel(self) -> bool:
        """Whether another process can build it."""
        return all(s.weights.trained is None and s.card.instance is None for s in self.systems)

    def with_weights(self, dataset: Dataset | None) -> Chain:
        """Without a dataset, nothing can train."""

        def loaded(system: System) -> System:
            given = system.weights.folder
            found = find_weights(system.card, system.task, dataset, system.overrides, given)
            return replace(system, weights=found)

        return Chain([loaded(system) for system in self.systems])

    def start(self) -> None:
        """A system that cannot be built stops the run, where one that crashes fails an item."""
        for system in self.systems:
            system.instance  # noqa: B018

    def predict(self, inputs: Sequence[Input]) -> list[Any]:
        *earlier, last = self.systems
        for system in earlier:
            sounds = [Samples(resample(*output)) for output in system.predict(inputs)]
            inputs = [Input(i.id, "speech", sound) for i, sound in zip(inputs, sounds, strict=True)]
        return last.predict(inputs)

    def key(self) -> str:
        """Changes with the settings, the weights and the code."""
        return digest([(s.config.system, s.weights_hash, s.code_hash) for s in self.systems])

    def describe(self) -> dict[str, Any]:
        settings = {system.card.name: system.config.system for system in self.systems}
        return self.card.describe() | {
            "recipe": "+".join(filter(None, (s.config.recipe for s in self.systems))) or None,
            "settings": without_paths(settings if self.systems[1:] else self.config.system),
            "seed": self.config.seed,
            "timeout": self.timeout,
        }

    def describe_models(self) -> dict[str, Any]:
        """A system may use these attributes' names for something else."""
        revisions: dict[str, str | None] = {}
        for system in self.systems:
            if isinstance(models := getattr(system.instance, "models", None), dict):
                revisions |= {str(k): v for k, v in models.items() if isinstance(v, str | None)}
        counts = [getattr(system.instance, "parameter_count", None) for system in self.systems]
        total = sum(filter(None, counts)) if all(type(count) is int for count in counts) else None
        return {"models": without_paths(revisions), "parameters": total}

    def describe_origin(self, test: Selection) -> dict[str, Any]:
        """The code and the weights that ran, and how much of `test` their trainings saw."""
        code = {s.card.name: s.code_hash for s in self.systems if s.card.instance is None}
        about: dict[str, Any] = {
            "code": {"silentbench": harness_version()} | code,
            "weights": {s.card.name: s.weights_hash for s in self.systems if s.weights_hash},
        }
        records = {s.card.name: s.checkpoint.describe() for s in self.systems if s.checkpoint}
        if records:
            own = records if self.systems[1:] else records[self.card.name]
            about["training"] = without_paths(own)
        folders = [s.weights.folder for s in self.systems if s.weights.folder]
        folders += [f for s in self.systems for f in TRAINED_OBJECTS.get(id(s.card.instance), [])]
        folders = [folder for folder in folders if (folder / RECORD).exists()]
        seen = exposure(folders, test) if folders else {}
        # Without a record, nothing says that the training saw none of it.
        return about | seen if records or seen.get("seen_in_training") else about


def find_chain(
    system: Any, task: Task, checkpoint: str | Path | None = None, overrides: Sequence[str] = ()
) -> Chain:
    """The cards and their settings. Nothing is loaded or trained yet."""
    cards = find_cards(system, task)
    joined(cards).check_fits(task)
    owner = checkpoint_owner(cards, checkpoint) if checkpoint else None
    systems: list[System] = []
    for card, own in zip(cards, route(cards, overrides), strict=True):
        given = find_checkpoint(card, checkpoint) if card is owner else None
        step = task.step("speech" if systems else task.accepts, card.produces)
        systems.append(System(card, step, own, Weights(given, configure_from(card, given, own))))
    return Chain(systems)


def find_cards(system: Any, task: Task | None = None) -> list[Card]:
    """One card, or those of a chain."""
    names = str(system).split("+") if isinstance(system, str | Path) else [""]
    if not all(names) or Path(system).is_file() or str(system) in installed_cards():
        return [find_card(system, task)]
    cards = [find_card(name) for name in names]
    for first, second in pairwise(cards):
        if first.produces != "speech" or "speech" not in second.accepts:
            raise BenchError(
                f"'{first.name}' returns {first.produces} and '{second.name}' takes "
                f"{' or '.join(second.accepts)}. In a chain, speech passes between the two."
            )
    return cards


def joined(cards: Sequence[Card]) -> Card:
    """The card of the whole chain. It states a fact only if every system does."""
    if len(cards) == 1:
        return cards[0]

    def of_each(key: str) -> str | None:
        stated = [getattr(card, key) for card in cards]
        texts = [", ".join(value) if isinstance(value, list) else value for value in stated]
        pairs = zip(cards, texts, strict=True)
        return "; ".join(f"{card.name}: {text}" for card, text in pairs) if all(texts) else None

    timeouts = [card.timeout for card in cards if card.timeout]
    return Card(
        name="+".join(card.name for card in cards),
        accepts=cards[0].accepts,
        produces=cards[-1].produces,
        timeout=sum(timeouts) if len(timeouts) == len(cards) else None,
        batch=max(card.batch for card in cards),
        description=", then ".join(card.name for card in cards),
        licence=of_each("licence"),
        training_data=of_each("training_data"),
    )


def checkpoint_owner(cards: Sequence[Card], checkpoint: str | Path) -> Card:
    """The system that `--checkpoint` is for."""
    if len(cards) == 1:
        return cards[0]
    if means_demo(checkpoint):
        owners = [card for card in cards if card.demo_weights]
    elif made := Checkpoint.read(Path(checkpoint)):
        owners = [card for card in cards if card.name == made.system]
    else:
        owners = [card for card in cards if _takes_weights(card)]
    if len(owners) != 1:
        raise BenchError(
            f"--checkpoint {checkpoint} fits {len(owners)} systems of the chain, and must fit "
            "one. Give a folder that `bench train` wrote for one of them."
        )
    return owners[0]


def _takes_weights(card: Card) -> bool:
    if card.command:
        return any("{checkpoint}" in word for word in card.command)
    return hasattr(python.system_class(card), "load")
