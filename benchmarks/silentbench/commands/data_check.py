"""`bench data check`."""

from pathlib import Path
from typing import Any

from silentbench.datasets.data import as_data
from silentbench.errors import BenchError, checked_types
from silentbench.recording.check import DataReport, check
from silentbench.storage import cache_folder, digest


@checked_types
def check_data(data: Any = None, out: str | Path | None = None) -> DataReport:
    """Read every file: counts, hours, and each damaged or unmatched file.

    It judges each take of an object. A page of pictures, of the worst takes or of the mouths'
    crops, goes to `out` or else into the cache.
    """
    if out and Path(out).suffix.lower() != ".png":
        raise BenchError(f"The contact sheet is a PNG picture. Name it {out}.png.")
    return check(as_data(data).load(), Path(out or cache_folder("sheets") / f"{digest(data)}.png"))
