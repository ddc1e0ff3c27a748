"""Files that are whole or absent, and the cache."""

import filecmp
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
from silentbench.errors import BenchError, check_is_folder, existing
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
    """As `atomic`, for a file that a user names. One that is in the way moves aside, unless it is
    ours or holds the same."""
    with atomic(path) as scratch:
        yield scratch
        is_theirs = path.is_file() and path.stat().st_size and not is_ours(path)
        if is_theirs and not filecmp.cmp(path, scratch, shallow=False):
            place = path.rename(first_free(path.parent, f"{path.name}.earlier-"))
            notify(f"{path} held something else, which is now in {place}.")
    _receipt(path).write_text(content_hash(path))


def is_ours(path: Path) -> bool:
    """Whether `write_over` wrote it, and nobody has changed it since."""
    return _receipt(path).exists() and _receipt(path).read_text() == content_hash(path)


def _receipt(path: Path) -> Path:
    return cache_folder("written") / digest(path.resolve())


def first_free(folder: Path, stem: str = "") -> Path:
    places = (folder / f"{stem}{number}" for number in itertools.count(1))
    return next(place for place in places if not place.exists())


def claim(marker: Path, key: str) -> None:
    """For a command that fills a folder: it must be new, empty, or marked for the same work."""
    folder = marker.parent
    check_is_folder(folder)
    if marker.exists() and read_text(marker) != key:
        raise other_work(folder)
    # A launcher or a shell may have opened its log there already.
    if not marker.exists() and any(file.suffix != ".log" for file in folder.glob("[!.]*")):
        raise BenchError(f"{folder} holds other files. Choose a new or empty --out.")
    write_text(marker, key)


def other_work(folder: Path) -> BenchError:
    return BenchError(
        f"{folder} holds work with other settings, code or data. Choose another --out, or remove "
        "that folder."
    )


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


def file_state(path: Path) -> str:
    """Changes whenever the file is touched or replaced. For what is quick to work out again."""
    stat = path.stat()
    return digest(path.resolve(), stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns, stat.st_ino)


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
