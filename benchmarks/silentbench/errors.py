"""The one exception for bad input, and the ways to word it."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from pathlib import Path


class BenchError(Exception):
    """Bad input. The message names the file, the cause and the cure."""


class CannotRun(BenchError):
    """A fault that every item would share, so it ends the run instead of failing one item."""


def unknown_name(kind: str, name: str, known: Iterable[str]) -> BenchError:
    choices = sorted(known)
    if close := get_close_matches(name.casefold(), choices, n=1):
        return BenchError(f"Unknown {kind} '{name}'. Did you mean '{close[0]}'?")
    return BenchError(f"Unknown {kind} '{name}'. Choose from: {', '.join(choices) or '(none)'}.")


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
    except BenchError, MemoryError, PermissionError:
        raise
    except Exception as error:
        raise damaged(path, error) from error


def describe(error: BaseException) -> str:
    return str(error) if isinstance(error, BenchError) else f"{type(error).__name__}: {error}"


def first_few(names: Iterable[str]) -> str:
    names = list(names)
    return ", ".join(names[:3]) + (f" and {len(names) - 3:,} more" if len(names) > 3 else "")
