"""Import and build the class that a card names."""

import importlib
import inspect
import random
import sys
from pathlib import Path
from typing import Any

import numpy as np

from silentbench.devices import resolve_device
from silentbench.errors import BenchError, describe
from silentbench.systems.card import Card
from silentbench.systems.overrides import Config
from silentbench.systems.own_modules import own_modules, running
from silentbench.tasks.task import Task


def system_class(card: Card) -> type:
    if card.instance is not None:
        return type(card.instance)
    if not card.python:
        raise BenchError(
            f"'{card.name}' has no code to run. Score its predictions with `bench score`, or add "
            "`python` or `command` to its card."
        )
    module_name, class_name = card.python.split(":")
    try:
        found: type = getattr(_import(module_name, card), class_name)
    except Exception as error:
        raise BenchError(
            f"'{card.name}': {card.python} cannot be imported ({describe(error)}). Put the module "
            f"in {card.folder}, or install it and what it needs."
        ) from error
    if not callable(getattr(found, "predict", None)):
        raise BenchError(f"'{card.name}': {card.python} needs a method predict(inputs).")
    return found


def can_train(card: Card) -> bool:
    """torch's modules have a `train(mode)`, which is something else."""
    train = None if card.command else getattr(system_class(card), "train", None)
    return callable(train) and "mode" not in inspect.signature(train).parameters


def build(card: Card, config: Config, task: Task, checkpoint: Path | None = None) -> Any:
    """A constructor that has a parameter named `seed`, `device` or `language` gets the run's."""
    kind = system_class(card)
    random.seed(config.seed)
    np.random.seed(config.seed)
    if torch := sys.modules.get("torch"):
        torch.manual_seed(config.seed)
    wanted = inspect.signature(kind).parameters if card.instance is None else ()
    offered: dict[str, Any] = {"seed": config.seed, "language": task.language}
    extras = {name: value for name, value in offered.items() if name in wanted}
    if "device" in wanted:
        extras["device"] = resolve_device(config.device)
    can_load = hasattr(kind, "load")
    if checkpoint and not can_load and card.instance is None:
        raise BenchError(f"'{card.name}' has no load() method, so it takes no --checkpoint.")
    try:
        with running(card):
            system = kind(**extras | config.system) if card.instance is None else card.instance
            if checkpoint and can_load:
                # Choosing a device imports torch, which a load(checkpoint) is spared.
                has_device = len(inspect.signature(system.load).parameters) > 1
                system.load(checkpoint, *([resolve_device(config.device)] if has_device else []))
    except BenchError:
        raise
    except Exception as error:
        raise BenchError(
            f"'{card.name}' cannot start: {describe(error)}. Check its settings and checkpoint."
        ) from error
    return system


def _import(name: str, card: Card) -> Any:
    return own_modules(card).imported() if card.has_own_code else importlib.import_module(name)
