"""Settings as people write them: checked values, YAML within limits, and nested keys."""

import copy
import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path, PureWindowsPath
from typing import Any, Self

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from silentbench import limits
from silentbench.errors import BenchError, unknown_name
from silentbench.storage import read_text

ABSOLUTE = r"~?/|[A-Za-z]:[\\/]|\\\\"


class Checked(BaseModel):
    """Frozen values that reject unknown keys."""

    # A default of 16000 must become the float that a typed 16000 does, or their hashes differ.
    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, validate_default=True
    )

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, values: Any) -> Any:
        for key in values if isinstance(values, dict) else ():
            if key not in cls.model_fields:
                raise ValueError(str(unknown_name("key", str(key), cls.model_fields)))
        return values

    @classmethod
    def parse(cls, values: Any, source: object) -> Self:
        """Validate `values`, or raise a `BenchError` that starts with `source`."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            problem = error.errors()[0]
            message = problem["msg"].removeprefix("Value error, ").rstrip(".")
            if key := ".".join(map(str, problem["loc"])):
                message = f"{key}: {message}"
            if isinstance(problem["input"], str | int | float):
                message += f", not {problem['input']!r}"
            raise BenchError(f"{source}: {message}{'' if message[-1] == '?' else '.'}") from None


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


def flattened(tree: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in tree.items():
        if isinstance(value, dict):
            yield from flattened(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def without_paths(value: Any) -> Any:
    """A copy of settings in which each absolute path is cut to its last name."""
    if isinstance(value, dict):
        return {without_paths(key): without_paths(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [without_paths(item) for item in value]
    if isinstance(value, int | float | None):
        return value
    if re.match(ABSOLUTE, text := str(value)):
        return f".../{PureWindowsPath(text).name}"
    # Within a text, such as --model=/home/me/a.bin, a space is taken to end the path.
    inner = rf"""(?<=[\s="',])(?:{ABSOLUTE})[^\s"',]+"""
    return re.sub(inner, lambda path: f".../{PureWindowsPath(path[0]).name}", text)
