"""A run's settings: a card's, under a recipe, under `key=value` overrides in Hydra's grammar."""

import copy
import itertools
import re
from collections.abc import Collection, Sequence
from functools import lru_cache
from typing import Annotated, Any, Self

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override
from hydra.errors import HydraException
from pydantic import Field

from silentbench import limits
from silentbench.errors import BenchError, unknown_name
from silentbench.settings import Checked, flattened
from silentbench.systems.card import Card, Timeout
from silentbench.vibration.settings import CONDITIONS, Condition


class Config(Checked):
    recipe: str | None
    system: dict[str, Any]
    condition: Condition
    condition_name: str  # of the one that the other overrides change
    seed: Annotated[int, Field(ge=0, lt=2**32)]
    device: str
    timeout: Timeout | None

    def training_settings(self, card: Card) -> dict[str, Any]:
        """The system's settings on which its weights depend."""
        return {k: v for k, v in self.system.items() if k not in (card.inference_settings or ())}

    def for_training(self) -> Self:
        """For a training that `run` starts: in the named condition as it stands, so that a sweep
        of the camera tests one model."""
        return self.model_copy(update={"condition": CONDITIONS[self.condition_name]})


def configure(
    card: Card | None,
    overrides: Sequence[str],
    recipe: str | None = None,
    trained_with: dict[str, Any] | None = None,
) -> Config:
    """`recipe` and `trained_with` are a checkpoint's. Its settings replace the card's."""
    recipes = card.recipes if card else {}
    chosen = named("recipe", overrides, recipes) or recipe or next(iter(recipes), None)
    system = _merged(card.settings, recipes.get(chosen or "", {})) if card else {}
    if trained_with and chosen == recipe:
        system = _merged(system, trained_with)
    tree: dict[str, Any] = {"recipe": chosen, "system": system, "seed": 0, "device": "auto"}
    tree["timeout"] = card.timeout if card else None
    name = tree["condition"] = named("condition", overrides, CONDITIONS) or "default"
    tree = overridden(tree | CONDITIONS[name].model_dump(), overrides)
    groups = {name: tree.pop(name, {}) for name in Condition.model_fields}
    condition = Condition.parse(groups, "Bad override")
    return Config.parse(tree | {"condition": condition, "condition_name": name}, "Bad override")


def named(key: str, overrides: Sequence[str], known: Collection[str]) -> str | None:
    """The last value that the overrides give to `recipe` or `condition`."""
    asked = [str(each.value()) for each in _single(overrides) if each.key_or_group == key]
    if asked and asked[-1] not in known:
        raise unknown_name(key, asked[-1], known)
    return asked[-1] if asked else None


def overridden(tree: dict[str, Any], overrides: Sequence[str]) -> dict[str, Any]:
    tree = copy.deepcopy(tree)
    for override in _single(overrides):
        _apply(override, tree)
    return tree


def sweep(overrides: Sequence[str]) -> list[list[str]]:
    """Every combination of the overrides' values."""

    def choices(override: Override) -> list[str]:
        if not override.is_sweep_override():
            return [override.input_line or ""]
        if not override.is_discrete_sweep():
            raise BenchError(
                f"'{override.input_line}' has no list of values. Write a,b or range()."
            )
        return [f"{override.get_key_element()}={v}" for v in override.sweep_string_iterator()]

    return [list(run) for run in itertools.product(*(choices(_parse(o)) for o in overrides))]


def _single(overrides: Sequence[str]) -> list[Override]:
    parsed = [_parse(override) for override in overrides]
    for override in parsed:
        if override.is_sweep_override():
            raise BenchError(f"'{override.input_line}' lists several values. Add -m to sweep them.")
    return parsed


@lru_cache
def _parse(override: str) -> Override:
    key, _, value = override.partition("=")
    depths = itertools.accumulate((sign in "[{(") - (sign in "]})") for sign in value)
    limits.NESTING.check(key.count(".") + max(depths, default=0), f"'{override[:40]}…'")
    if not value.isascii() and not re.search(r"""['"\[{,]""", value):
        override = f"{key}='{value}'"  # Hydra takes Chinese characters only in quotes.
    try:
        return OverridesParser.create().parse_overrides([override])[0]
    except HydraException, ValueError:  # The second is for a number of thousands of digits.
        raise BenchError(
            f"'{override}' is not an override. Write key=value, such as camera.fps=2000, with "
            "quotes around a value that holds special characters."
        ) from None


def _apply(override: Override, tree: dict[str, Any]) -> None:
    *parents, leaf = override.key_or_group.split(".")
    may_add = override.is_add() or override.is_force_add()
    node: Any = tree
    for name in parents:
        if isinstance(node, dict):
            node = node.setdefault(name, {}) if may_add else node.get(name)
    if not isinstance(node, dict) or (leaf not in node and not may_add):
        error = unknown_name("setting", override.key_or_group, dict(flattened(tree)))
        hint = f" To add a new one, write +{override.input_line}." * (parents[:1] == ["system"])
        raise BenchError(f"{error}{hint}")
    if override.is_delete():
        del node[leaf]
    else:
        node.update(_merged(node, {leaf: override.value()}))


def _merged(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    merged = copy.deepcopy(base)
    for key, value in changes.items():
        both_nest = isinstance(value, dict) and isinstance(merged.get(key), dict)
        merged[key] = _merged(merged[key], value) if both_nest else copy.deepcopy(value)
    return merged


def route(cards: Sequence[Card], overrides: Sequence[str]) -> list[list[str]]:
    """The overrides of each system in a chain. `system.KEY` goes to the one that has the key,
    `system.NAME.KEY` to the one of that name, and a recipe to those that have it."""
    if len(cards) == 1:
        return [list(overrides)]
    routes = [_takers(cards, override) for override in overrides]
    return [[text for text, takers in routes if index in takers] for index in range(len(cards))]


def _takers(cards: Sequence[Card], override: str) -> tuple[str, list[int]]:
    every = list(range(len(cards)))
    if override.startswith("recipe="):
        recipe = override.removeprefix("recipe=")
        return override, [index for index in every if recipe in cards[index].recipes] or every
    if not (match := re.match(r"[+~]*system\.([^.=]+)", override)):
        return override, every
    for index, card in enumerate(cards):
        if (prefix := f"system.{card.name}.") in override.partition("=")[0]:
            return override.replace(prefix, "system.", 1), [index]
    owners = [
        index
        for index, card in enumerate(cards)
        if any(match[1] in settings for settings in (card.settings, *card.recipes.values()))
    ]
    if len(owners) != 1:
        example = override.replace("system.", f"system.{cards[-1].name}.", 1)
        raise BenchError(f"Say which system of the chain '{override}' is for, as in {example}.")
    return override, owners
