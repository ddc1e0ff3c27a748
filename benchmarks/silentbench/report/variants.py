"""Tell the runs of one system apart by what differs between them."""

import json
from collections.abc import Sequence
from typing import Any

from silentbench.results.record import Record
from silentbench.settings import flattened

# From cause to consequence: another recipe also brings other settings and another training.
TIERS = (
    ("recipe",),
    ("settings", "view", "timeout"),
    ("seed",),
    ("training",),
    ("models", "judge", "card", "parameters"),
    ("hardware",),
    ("versions",),
    ("date",),
)
# A setting is named as its override is.
PREFIXES = {"settings": "system"}
MOST_NAMED = 3
LONGEST_VALUE = 32


def tell_apart(runs: dict[str, Record]) -> dict[str, str]:
    """For each run's key, such a text as "recipe=paper, seed=1". Empty for a lone run."""
    return {key: ", ".join(words) for key, words in _split(runs, TIERS).items()}


def plain(value: Any) -> str:
    if isinstance(value, str):
        return value
    return json.dumps(value, ensure_ascii=False).removesuffix(".0")


def _split(runs: dict[str, Record], tiers: Sequence[Sequence[str]]) -> dict[str, list[str]]:
    if len(runs) == 1:
        return {key: [] for key in runs}
    if not tiers:
        return {key: [f"run {key}"] for key in runs}
    facts = {key: _facts(record, tiers[0]) for key, record in runs.items()}
    names = sorted({name for found in facts.values() for name in found}, key=_priority)
    named = [n for n in names if len({found.get(n) for found in facts.values()}) > 1][:MOST_NAMED]
    groups: dict[tuple[str, ...], dict[str, Record]] = {}
    for key, record in runs.items():
        words = tuple(f"{name}={facts[key][name]}" for name in named if name in facts[key])
        groups.setdefault(words, {})[key] = record
    # Runs that still look alike may differ in more of this tier than there was room to name.
    rest = tiers if named else tiers[1:]
    return {
        key: [*words, *more]
        for words, group in groups.items()
        for key, more in _split(group, rest).items()
    }


def _facts(record: Record, fields: Sequence[str]) -> dict[str, str]:
    values = record.model_dump(include=set(fields), exclude_none=True)
    tree = {PREFIXES.get(field, field): value for field, value in values.items()}
    return {name: _shortened(plain(value)) for name, value in flattened(tree)}


def _priority(name: str) -> tuple[bool, int, str]:
    """A hash says only that something differs, so it comes last."""
    return name.endswith((".key", ".fingerprint", ".hash")), name.count("."), name


def _shortened(text: str) -> str:
    half = LONGEST_VALUE // 2
    return text if len(text) <= LONGEST_VALUE else f"{text[:half]}…{text[1 - half :]}"
