"""A card's YAML, within limits."""

import copy
import re
from functools import lru_cache
from pathlib import Path
from typing import Any

import yaml

from silentbench import limits
from silentbench.errors import BenchError
from silentbench.storage import read_text


class _Loader(yaml.SafeLoader):
    """It measures the parser's events, since building the values would recurse and multiply."""

    def __init__(self, text: str, path: Path) -> None:
        super().__init__(text)
        self._path = path
        self._anchored: dict[str | None, tuple[float, float]] = {}  # values and depth
        self._open: list[list[Any]] = [[None, 0, 0]]  # anchor, values and depth so far

    def get_event(self) -> Any:
        event = super().get_event()
        if isinstance(event, yaml.CollectionStartEvent):
            self._open.append([event.anchor, 1, 0])
            self._anchored[event.anchor] = (0, float("inf"))  # for an alias inside its own anchor
            limits.NESTING.check(len(self._open) - 1, self._path)
            return event
        if isinstance(event, yaml.CollectionEndEvent):
            anchor, values, depth = self._open.pop()
            values, depth = self._anchored[anchor] = values, depth + 1
        elif isinstance(event, yaml.AliasEvent):
            values, depth = self._anchored.get(event.anchor, (1, 0))
        else:
            values, depth = 1, 0
        parent = self._open[-1]
        parent[1:] = parent[1] + values, max(parent[2], depth)
        limits.CARD_VALUES.check(parent[1], self._path)
        limits.NESTING.check(parent[2], self._path)
        return event


# PyYAML follows YAML 1.1, in which `1e-3` is a string.
_Loader.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"[-+]?\d+(\.\d*)?[eE][-+]?\d+$"), list("-+0123456789")
)


def read_yaml(path: Path) -> Any:
    text = read_text(path)
    limits.CARD.check(len(text), path)
    return copy.deepcopy(_parsed(text, path))


@lru_cache  # A table's runs read one card hundreds of times.
def _parsed(text: str, path: Path) -> Any:
    try:
        return _Loader(text, path).get_single_data()
    # A tag such as !!int or !!bool lets Python's own errors through.
    except (yaml.YAMLError, ValueError, LookupError, AttributeError) as error:
        mark = getattr(error, "problem_mark", None)
        place = f", line {mark.line + 1}," if mark else ""
        raise BenchError(
            f"{path}{place} is not YAML: {getattr(error, 'problem', error)}."
        ) from None
