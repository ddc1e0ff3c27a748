"""Import and build the class that a card names."""

import importlib
import importlib.util
import inspect
import os
import random
import sys
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np
lazy import torch

from silentbench.errors import BenchError, describe
from silentbench.storage import identity
from silentbench.systems.card import Card
from silentbench.systems.overrides import Config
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


def resolve_device(name: str) -> str:
    if name == "cpu":
        return name
    if name == "auto":
        # A launcher numbers its processes on each machine, and each takes a GPU of its own.
        gpu = f"cuda:{os.environ['LOCAL_RANK']}" if "LOCAL_RANK" in os.environ else "cuda"
        return gpu if torch.cuda.is_available() else "cpu"
    try:
        torch.empty(0, device=name)
    except Exception:  # Each backend has an exception of its own.
        raise BenchError(f"device={name} is not available here. Try device=cpu.") from None
    return name


def _import(name: str, card: Card) -> Any:
    if card.has_own_code and str(card.folder) not in sys.path:
        sys.path.insert(0, str(card.folder))
    file = card.folder / f"{name}.py"
    if not file.exists():
        return importlib.import_module(name)
    # Two cards may each keep a `system.py`, and a notebook may edit one between runs.
    unique = f"{name}_{identity(file)}"
    if unique not in sys.modules:
        spec = importlib.util.spec_from_file_location(unique, file)
        assert spec and spec.loader
        sys.modules[unique] = importlib.util.module_from_spec(spec)
        try:
            spec.loader.exec_module(sys.modules[unique])
        except BaseException:
            del sys.modules[unique]
            raise
        cloudpickle.register_pickle_by_value(sys.modules[unique])  # No worker knows that name.
    return sys.modules[unique]
