"""Files that are whole or absent, and the cache."""

import hashlib
import itertools
import json
import os
import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path
lazy from filelock import FileLock, Timeout

from silentbench import limits
from silentbench.errors import BenchError, existing
from silentbench.progress import notify

CACHE_VARIABLE = "SILENTBENCH_CACHE"
PARTIAL = ".partial-"  # starts the name of a file that is being written


def read_text(path: Path) -> str:
    file = existing(path)
    limits.TEXT_FILE.check(file.stat().st_size, path)
    try:
        text = file.read_text(encoding="utf-8-sig")
        if "\0" not in text:  # UTF-16 without a byte-order mark can pass for UTF-8.
            limits.LINE.check(max(map(len, text.split("\n"))), path)
            return text
    except UnicodeDecodeError:
        pass
    except IsADirectoryError:
        raise BenchError(f"{path} is a folder, where a text file is needed.") from None
    raise BenchError(f"{path} is not UTF-8 text; it may be GBK or UTF-16. Save it as UTF-8.")


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch path, which becomes `path` only if the block finishes."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f"{PARTIAL}{uuid.uuid4().hex[:8]}{path.suffix}")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


@contextmanager
def write_over(path: Path) -> Iterator[Path]:
    """As `atomic`, for a file that a user names. If we did not write the one that is there, or it
    was edited since, that one moves aside."""
    receipt = cache_folder("written") / digest(path.resolve())
    with atomic(path) as scratch:
        yield scratch
        is_ours = receipt.exists() and receipt.read_text() == identity(path)
        if path.is_file() and not is_ours and path.read_bytes() not in (b"", scratch.read_bytes()):
            places = (path.with_name(f"{path.name}.earlier-{n}") for n in itertools.count(1))
            place = path.rename(next(place for place in places if not place.exists()))
            notify(f"{path} held something else, which is now in {place}.")
    receipt.write_text(identity(path))


def write_text(path: Path, text: str) -> None:
    with atomic(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="")


@contextmanager
def exclusive(folder: Path, wait: bool = False) -> Iterator[None]:
    """Keep a second process out of `folder` until the block ends."""
    lock = FileLock(cache_folder("locks") / digest(folder.resolve()))
    try:
        lock.acquire(blocking=False)
    except Timeout:
        if not wait:
            raise BenchError(f"Another process is working in {folder}. Wait for it.") from None
        notify(f"Waiting for another process, which is working in {folder}.")
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


def visible(folder: Path) -> list[Path]:
    """Its entries in order, without those that operating systems leave behind."""
    return sorted(p for p in folder.iterdir() if p.name[0] != "." and p.name != "__MACOSX")


def cache_folder(kind: str) -> Path:
    root = os.environ.get(CACHE_VARIABLE) or user_cache_path("silentbench")
    folder = Path(root).expanduser() / kind
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def digest(*values: Any) -> str:
    """Sixteen hexadecimal digits that are the same on every machine."""
    return hashlib.sha256(json.dumps(values, sort_keys=True, default=str).encode()).hexdigest()[:16]


def identity(path: Path) -> str:
    """A cache key that changes when the file does, or any file of the folder."""
    files = sorted(path.rglob("*")) if path.is_dir() else [path]
    stats = [(file, file.stat()) for file in files if file.is_file()]
    return digest([(file.resolve(), stat.st_size, stat.st_mtime_ns) for file, stat in stats])


def content_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def read_record(path: Path, newest_format: int) -> dict[str, Any]:
    """A JSON object of ours, which carries its format's version."""
    try:
        record: dict[str, Any] = json.loads(read_text(path))
        is_newer = record["format"] > newest_format
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise BenchError(f"{path} is damaged, or was not written by silentbench.") from error
    if is_newer:
        raise BenchError(f"{path} comes from a newer silentbench. Upgrade to read it.")
    return record


def safe_name(name: str) -> str:
    """A user's text as part of a file's name."""
    return re.sub(r"[^\w+-]+", "_", name)[:60]
