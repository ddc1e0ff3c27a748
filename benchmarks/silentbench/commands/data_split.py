"""`bench data split`."""

from pathlib import Path
from typing import Any

from silentbench.datasets.data import as_data
from silentbench.datasets.splits import make_splits
from silentbench.errors import BenchError, checked_types
from silentbench.storage import read_text, write_text


@checked_types
def split_data(
    data: Any, out: str | Path, *, dev: float = 0.1, test: float = 0.1, seed: int = 0
) -> dict[str, list[str]]:
    """Write `train.txt`, `dev.txt` and `test.txt` to `out`, with no sentence in two of them."""
    splits = make_splits(as_data(data).load().items, dev, test, seed)
    texts = {Path(out) / f"{s}.txt": "".join(f"{id}\n" for id in ids) for s, ids in splits.items()}
    for path, text in texts.items():
        if path.exists() and read_text(path) != text:
            raise BenchError(f"{path} holds another split. Choose another --out, or remove it.")
    for path, text in texts.items():
        write_text(path, text)
    return splits
