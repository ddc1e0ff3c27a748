"""Extracted signals on disk. The least recently used make room for new ones."""

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np

from silentbench.storage import atomic, cache_folder

BUDGET_BYTES = 10 * 2**30
_written_since_trim = BUDGET_BYTES  # so that a process's first write trims


def cached(key: str, make: Callable[[], np.ndarray]) -> np.ndarray:
    global _written_since_trim
    path = cache_folder("signals") / f"{key}.npy"
    with suppress(OSError, ValueError, EOFError):  # absent, or damaged since
        os.utime(path)
        return np.load(path)
    signals = make()
    with suppress(OSError):  # A full cache must not cost the item.
        with atomic(path) as scratch:
            np.save(scratch, signals)
        _written_since_trim += signals.nbytes
        if _written_since_trim > BUDGET_BYTES / 20:
            _written_since_trim = 0
            _trim(path.parent)
    return signals


def _trim(folder: Path) -> None:
    files = [(file.stat(), file) for file in folder.iterdir()]
    kept = 0
    for stat, file in sorted(files, key=lambda pair: -pair[0].st_mtime):
        kept += stat.st_size
        if kept > BUDGET_BYTES:
            file.unlink()
