"""`bench cache`."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from silentbench.errors import BenchError, checked_types, unknown_name
from silentbench.progress import notify
from silentbench.storage import cache_folder, exclusive

KINDS = {
    "signals": "Extracted signals and features.",
    "floors": "The floors of each test set of speech.",
    "judged": "What each judge heard in the real test audio.",
    "demo": "The unpacked demo sets.",
    "aishell1": "Unpacked archives.",
    "grid": "Unpacked archives.",
    "tables": "Recordings from inside Parquet files and `datasets` tables.",
    "sheets": "Contact sheets of mouths, from `data check`.",
    "hashes": "The hashes of the files that were read.",
    "written": "Which files a command wrote, and may write again. Cleared only by name.",
    "verified": "Which results `verify` scored again. Cleared only by name.",
    "checkpoints": "Weights trained without --out. Cleared only by name.",
    "runs": "The answers of unfinished runs. Cleared only by name.",
    "jobs": "Scratch files of running commands, and of killed ones. Cleared only by name.",
}
WORK = ("written", "verified", "checkpoints", "runs", "jobs")


@dataclass(frozen=True)
class CachePart:
    kind: str
    folder: Path
    entries: int
    bytes: int
    description: str


def cache_contents() -> list[CachePart]:
    """What the cache holds, by kind."""
    parts = []
    for kind, description in KINDS.items():
        folder = cache_folder(kind)
        size = sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())
        parts.append(CachePart(kind, folder, len(list(folder.iterdir())), size, description))
    return parts


@checked_types
def clear_cache(kinds: Sequence[str] = ()) -> list[CachePart]:
    """Empty these kinds, or all but weights and unfinished runs, and return what is left."""
    for kind in kinds:
        if kind not in KINDS:
            raise unknown_name("kind", kind, KINDS)
    for kind in kinds or [kind for kind in KINDS if kind not in WORK]:
        for entry in cache_folder(kind).iterdir():
            if not entry.is_dir() or entry.is_symlink():
                entry.unlink(missing_ok=True)
                continue
            try:
                with exclusive(entry):
                    # Renamed first, so that a stop half way leaves nothing that passes for whole.
                    shutil.rmtree(entry.rename(entry.with_name(f".cleared-{entry.name}")))
            except BenchError:
                notify(f"{entry} is in use, and stays.")
    return cache_contents()
