"""`bench data check` and `bench data split`."""

from pathlib import Path

from silentbench.datasets.catalogue import Data
from silentbench.datasets.check import DataReport, check
from silentbench.datasets.splits import make_splits
from silentbench.errors import BenchError
from silentbench.storage import cache_folder, digest, read_text, write_text
lazy from silentbench.lips.sheet import check_ours


def check_data(data: Data | None = None, out: str | Path | None = None) -> DataReport:
    """Read every file: counts, hours, and each damaged or unmatched file.

    For faces it draws a contact sheet of the mouths' crops, to `out` or else into the cache.
    """
    if out:
        if Path(out).suffix.lower() != ".png":
            raise BenchError(f"The contact sheet is a PNG picture. Name it {out}.png.")
        check_ours(Path(out))
    return check(
        (data or Data()).load(), Path(out or cache_folder("sheets") / f"{digest(data)}.png")
    )


def split_data(
    data: Data | None, out: str | Path, *, dev: float = 0.1, test: float = 0.1, seed: int = 0
) -> dict[str, list[str]]:
    """Write `train.txt`, `dev.txt` and `test.txt` to `out`, with no sentence in two of them."""
    splits = make_splits((data or Data()).load().items, dev, test, seed)
    texts = {Path(out) / f"{s}.txt": "".join(f"{id}\n" for id in ids) for s, ids in splits.items()}
    for path, text in texts.items():
        if path.exists() and read_text(path) != text:
            raise BenchError(f"{path} holds another split. Choose another --out, or remove it.")
    for path, text in texts.items():
        write_text(path, text)
    return splits
