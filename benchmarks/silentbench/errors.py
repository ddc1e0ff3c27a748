"""The one exception for bad input, and the ways to word it."""

import inspect
import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from difflib import get_close_matches
from functools import wraps
from numbers import Integral, Real
from pathlib import Path
from types import UnionType
from typing import Any, cast, get_args, get_origin


class BenchError(Exception):
    """Bad input. The message names the file, the cause and the cure."""


class CannotRun(BenchError):
    """A fault that every item would share, so it ends the run instead of failing one item."""


def unknown_name(kind: str, name: str, known: Iterable[str]) -> BenchError:
    choices = sorted(known)
    if close := get_close_matches(name.casefold(), choices, n=1):
        return BenchError(f"Unknown {kind} '{name}'. Did you mean '{close[0]}'?")
    return BenchError(f"Unknown {kind} '{name}'. Choose from: {', '.join(choices) or '(none)'}.")


def wrong_type(what: str, wanted: str, value: object) -> BenchError:
    return BenchError(f"{what} must be {wanted}, not {type(value).__name__}.")


def checked_types[**Given, Done](function: Callable[Given, Done]) -> Callable[Given, Done]:
    """An argument that its annotation does not allow is a `BenchError`, not a crash further in."""

    @wraps(function)
    def checked(*values: Given.args, **named: Given.kwargs) -> Done:
        signature = inspect.signature(function)
        for name, value in signature.bind(*values, **named).arguments.items():
            if not _fits(value, wanted := signature.parameters[name].annotation):
                text = re.sub(r"[\w.]+\.", "", inspect.formatannotation(wanted))
                raise wrong_type(f"The argument '{name}' of {function.__name__}()", text, value)
        return function(*values, **named)

    return checked


def _fits(value: object, wanted: Any) -> bool:
    origin, inner = get_origin(wanted), get_args(wanted)
    if origin is UnionType:
        return any(_fits(value, each) for each in inner)
    if origin is Sequence:  # A text is a sequence too, but never what is meant.
        is_many = isinstance(value, Collection) and not isinstance(value, str)
        return is_many and all(_fits(each, inner[0]) for each in cast("Any", value))
    lenient = {Any: object, int: Integral, float: Real, Path: os.PathLike}
    return isinstance(value, lenient.get(wanted, origin or wanted))


def existing(path: str | Path) -> Path:
    path = Path(path).expanduser()
    if not path.exists():
        raise BenchError(f"{path} does not exist. Check the path.")
    return path


def check_is_folder(out: Path) -> None:
    if out.exists() and not out.is_dir():
        raise BenchError(f"{out} is a file, where a folder is needed. Choose another --out.")


def damaged(path: Path, cause: object) -> BenchError:
    cause = str(getattr(cause, "strerror", None) or cause).rstrip(".")
    return BenchError(f"{path} is damaged or cut short: {cause}. Copy or export it again.")


@contextmanager
def decoding(path: Path) -> Iterator[None]:
    """Blame `path` for what a decoder raises; each library has its own exceptions for that."""
    try:
        yield
    except BenchError, PermissionError:
        raise
    except Exception as error:
        # FFmpeg's has a number, and answers an absurd size in a header.
        if isinstance(error, MemoryError) and not hasattr(error, "errno"):
            raise
        raise damaged(path, error) from error


def describe(error: BaseException) -> str:
    return str(error) if isinstance(error, BenchError) else f"{type(error).__name__}: {error}"


def first_few(names: Iterable[str]) -> str:
    names = list(names)
    return ", ".join(names[:3]) + (f" and {len(names) - 3:,} more" if len(names) > 3 else "")
