"""A system made ready to run. A chain has several links, and any other system has one."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from silentbench.datasets.items import Dataset
from silentbench.datasets.splits import sentence_key
from silentbench.errors import BenchError
from silentbench.results.provenance import without_paths
from silentbench.results.scoring import describe_card
from silentbench.runner.training import (
    check_settings_fit,
    configure_from,
    find_or_train,
    general_weights,
)
from silentbench.storage import digest, identity
from silentbench.systems import chains, checkpoints, python_system
from silentbench.systems.cards import Card
from silentbench.systems.code_version import code_version
from silentbench.systems.command_system import CommandSystem
from silentbench.systems.config import Config
from silentbench.tasks.catalogue import Task
from silentbench.tasks.selection import Selection


@dataclass(frozen=True)
class Link:
    card: Card
    config: Config
    task: Task
    weights: Path | None
    overrides: Sequence[str] = ()
    trained: Any = None  # a system without load(), which keeps what it learnt in memory

    def __getstate__(self) -> dict[str, Any]:
        """A cluster's worker builds an instance of its own."""
        return {key: value for key, value in vars(self).items() if key != "instance"}

    def with_weights(self, dataset: Dataset) -> Link:
        if self.card.command:
            return self
        if self.weights:
            check_settings_fit(self.card, self.config, self.weights)
            return self
        if weights := general_weights(self.card, self.task, dataset.name == "demo", self.overrides):
            config = configure_from(self.card, weights, self.overrides)
            return replace(self, config=config, weights=weights)
        weights, trained = find_or_train(self.card, self.config, self.task, dataset)
        return replace(self, weights=weights, trained=trained)

    @cached_property
    def instance(self) -> Any:
        if self.card.command:
            return CommandSystem(self.card, self.weights)
        if self.trained is not None:
            return self.trained
        return python_system.build(self.card, self.config, self.task, self.weights)

    @cached_property
    def training(self) -> checkpoints.Training | None:
        return checkpoints.Training.read(self.weights) if self.weights else None


@dataclass(frozen=True)
class Lineup:
    links: list[Link]

    @cached_property
    def card(self) -> Card:
        cards = [link.card for link in self.links]
        for index, link in enumerate(self.links):
            if len(cards) > 1 and link.training and not link.card.training_data:
                data = f"the train split of {link.training.dataset}"
                cards[index] = link.card.model_copy(update={"training_data": data})
        return chains.joined(cards)

    @property
    def config(self) -> Config:
        """For what all links share: the condition and the seed."""
        return self.links[0].config

    @property
    def timeout(self) -> float | None:
        first = self.links[0]
        is_overridden = first.config.timeout != first.card.timeout
        return first.config.timeout if is_overridden else self.card.timeout

    @property
    def can_travel(self) -> bool:
        """Whether another process can build it."""
        return all(link.trained is None for link in self.links)

    @property
    def instance(self) -> Any:
        pairs = [(link.card, link.instance) for link in self.links]
        return chains.Chain(pairs) if len(pairs) > 1 else pairs[0][1]

    def with_weights(self, dataset: Dataset) -> Lineup:
        """Shipped or cached ones, trained first if there are none."""
        return Lineup([link.with_weights(dataset) for link in self.links])

    def key(self) -> str:
        """Changes with the settings, the weights and the code."""
        return digest(
            [
                (
                    link.config.system,
                    link.config.files(),
                    link.weights and identity(link.weights),
                    code_version(link.card),
                )
                for link in self.links
            ]
        )

    def describe(self) -> dict[str, Any]:
        settings = {link.card.name: link.config.system for link in self.links}
        return describe_card(self.card) | {
            "recipe": "+".join(filter(None, (link.config.recipe for link in self.links))) or None,
            "settings": without_paths(settings if len(self.links) > 1 else self.config.system),
            "seed": self.config.seed,
            "timeout": self.timeout,
        }

    def describe_models(self) -> dict[str, Any]:
        """A system may use these attributes' names for something else."""
        revisions: dict[str, str | None] = {}
        counts = []
        for link in self.links:
            if isinstance(models := getattr(link.instance, "models", None), dict):
                revisions |= {str(k): v for k, v in models.items() if isinstance(v, str | None)}
            counts.append(getattr(link.instance, "parameter_count", None))
        is_known = all(type(count) is int for count in counts)
        total = sum(filter(None, counts)) if is_known else None
        return {"models": without_paths(revisions), "parameters": total}

    def describe_training(self, test: Selection) -> dict[str, Any]:
        trainings = {
            link.card.name: without_paths(link.training.model_dump())
            for link in self.links
            if link.training
        }
        if not trainings:
            return {}
        seen = [checkpoints.trained_sentences(link.weights) or set() for link in self.links]
        keys = [sentence_key(item.text) for item in test.items if item.text]
        return {
            "training": trainings if len(self.links) > 1 else trainings[self.card.name],
            "seen_in_training": sum(any(key in some for some in seen) for key in keys),
        }


def line_up(
    system: str | Path, task: Task, checkpoint: str | Path | None, overrides: Sequence[str]
) -> Lineup:
    """Find the cards and their settings. Nothing is loaded or trained yet."""
    cards = chains.find_cards(system)
    chains.joined(cards).check_fits(task)
    owner = _owner(cards, checkpoint) if checkpoint else None
    links: list[Link] = []
    for card, own in zip(cards, chains.route(cards, overrides), strict=True):
        weights = checkpoints.find_checkpoint(card, checkpoint) if card is owner else None
        step = task.step("speech" if links else task.sees, card.produces)
        links.append(Link(card, configure_from(card, weights, own), step, weights, own))
    return Lineup(links)


def _owner(cards: Sequence[Card], checkpoint: str | Path) -> Card:
    """The link that `--checkpoint` is for."""
    if len(cards) == 1:
        return cards[0]
    if checkpoint == "demo":
        owners = [card for card in cards if card.demo_weights]
    elif training := checkpoints.Training.read(Path(checkpoint)):
        owners = [card for card in cards if card.name == training.system]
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
    return hasattr(python_system.system_class(card), "load")
