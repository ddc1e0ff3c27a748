"""Files are known by their content, so a copy is the same and an edit is not.

Hashes are remembered beside each file's size, times and inode, which makes a second look at a
whole corpus cost no more than listing it.
"""

import hashlib
import json
import os
import re
import time
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from stat import S_ISDIR

from silentbench.storage import cache_folder, content_hash, digest, write_text

# A large recording is known by its size and by this many blocks, spread from its start to its end.
# Sensor noise makes every block of two takes differ.
BLOCKS, BLOCK_BYTES = 64, 1 << 15
SAMPLED_FROM = BLOCKS * BLOCK_BYTES
# Weights may differ in one layer alone, so they are read whole. A larger tree is a corpus.
MOST_READ_WHOLE = 50 * 10**9
# A file that is changed again within its clock's tick looks untouched, so a new one is not trusted.
SETTLED_NANOSECONDS = 2 * 10**9
LOG = re.compile(r"\.log$|^(slurm-.*|nohup)\.out$|\.tfevents\.")


def recording_hashes(paths: Iterable[Path]) -> list[str | None]:
    """Of files, or of folders of frames. None for one that cannot be read."""
    return _hashes(paths, is_whole=False)


def file_hashes(paths: Iterable[Path]) -> list[str | None]:
    """The SHA-256 of each, however large it is."""
    return _hashes(paths, is_whole=True)


def recording_version(path: Path) -> str:
    """For a cache of what is extracted from it. An edit may lie between the blocks that are read,
    so a large file's time counts too: a needless miss costs only time."""
    found = _hash(str(path), False, set())
    with suppress(OSError):
        stats = [file.stat() for file in (files_below(path) if path.is_dir() else [path])]
        if len(stats) > 1 or any(stat.st_size > SAMPLED_FROM for stat in stats):
            return digest(found, max(stat.st_mtime_ns for stat in stats))
    return digest(found)


def tree_hashes(path: Path) -> dict[str, str | None]:
    """A file, or each file below a folder by its path in there. Logs are left out, since a shell
    or a launcher may go on writing to them."""
    files = [f for f in (files_below(path) if path.is_dir() else [path]) if not LOG.search(f.name)]
    is_whole = sum(file.stat().st_size for file in files) <= MOST_READ_WHOLE
    names = (file.relative_to(path).as_posix() for file in files)
    return dict(zip(names, _hashes(files, is_whole), strict=True))


def files_below(folder: Path) -> list[Path]:
    """Without those that editors, Python and operating systems leave behind."""
    found, visited = [], set()
    for place, folders, names in folder.walk(follow_symlinks=True):
        if (real := place.resolve()) in visited:  # A link may lead back up.
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(name for name in folders if name[0] != "." and name != "__pycache__")
        found += [place / name for name in names if name[0] != "." and (place / name).is_file()]
    return sorted(found)


def _hashes(paths: Iterable[Path], is_whole: bool) -> list[str | None]:
    grown: set[Memory] = set()
    found = [_hash(str(path), is_whole, grown) for path in paths]
    for memory in grown:
        with suppress(OSError):  # A full cache costs only time.
            write_text(memory.file, json.dumps(memory.known))
    return found


class Memory:
    """The hashes of one folder's files: by name, each with the state in which it was read."""

    def __init__(self, file: Path) -> None:
        self.file = file
        self.known: dict[str, list[str]] = {}
        with suppress(OSError, ValueError):
            self.known = json.loads(file.read_bytes())


@lru_cache(maxsize=4096)
def _memory(folder: str, is_whole: bool) -> Memory:
    """A relative path may later mean another folder, but then no file's state will match."""
    return Memory(cache_folder("hashes") / f"{digest(os.path.realpath(folder), is_whole)}.json")


def _hash(path: str, is_whole: bool, grown: set[Memory]) -> str | None:
    """It takes text, since pathlib would double the time of a look at a corpus."""
    try:
        stat = os.stat(path)  # noqa: PTH116
        if S_ISDIR(stat.st_mode):
            frames = files_below(Path(path))
            some = frames[:: len(frames) // BLOCKS + 1] + frames[-1:]
            return digest(len(frames), [_hash(str(frame), False, grown) for frame in some])
        folder, _, name = path.rpartition(os.sep)
        memory = _memory(folder, is_whole)
        state = f"{stat.st_size} {stat.st_mtime_ns} {stat.st_ctime_ns} {stat.st_ino}"
        if (known := memory.known.get(name)) and known[0] == state:
            return known[1]
        found = content_hash(Path(path)) if is_whole else _sampled(Path(path), stat.st_size)
    except OSError:
        return None
    if time.time_ns() - stat.st_ctime_ns > SETTLED_NANOSECONDS:
        memory.known[name] = [state, found]
        grown.add(memory)
    return found


def _sampled(path: Path, size: int) -> str:
    hashed = hashlib.sha256(str(size).encode())
    with path.open("rb") as file:
        if size <= SAMPLED_FROM:
            hashed.update(file.read())
        for block in range(BLOCKS if size > SAMPLED_FROM else 0):
            file.seek(block * (size - BLOCK_BYTES) // (BLOCKS - 1))
            hashed.update(file.read(BLOCK_BYTES))
    return hashed.hexdigest()[:16]
