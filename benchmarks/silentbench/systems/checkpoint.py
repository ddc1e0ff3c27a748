"""What the harness records beside a system's weights: how, and on what, they were trained."""

import json
import shutil
from pathlib import Path
from typing import Any, Self

from pydantic import NonNegativeInt

from silentbench.errors import BenchError, existing
from silentbench.identity import tree_hashes
from silentbench.settings import Checked
from silentbench.storage import PARTIAL, read_record, write_text
from silentbench.systems import curve, seen
from silentbench.systems.card import Card

FORMAT = 2  # Format 1 has no `weights`.
RECORD = "checkpoint.json"
UNFINISHED = "unfinished.txt"  # holds the key of the training that is under way
WORK = ".work"  # for what a training needs only to go on after a stop


class Checkpoint(Checked):
    format: int = FORMAT
    key: str  # of the settings, the data's files and the starting weights
    system: str
    recipe: str | None
    settings: dict[str, Any]
    seed: int
    task: str
    dataset: str
    items: NonNegativeInt
    fingerprint: str  # of the training items
    simulation: dict[str, Any] | None
    started_from: Checkpoint | None = None
    weights: dict[str, str | None] = {}  # the hash of each file that the training wrote

    @classmethod
    def read(cls, folder: Path) -> Self | None:
        """None for weights that were trained elsewhere."""
        path = folder / RECORD
        return cls.parse(read_record(path, FORMAT), path) if path.exists() else None

    def write(self, folder: Path) -> None:
        values = self.model_dump() | {"weights": weights_hashes(folder)}
        write_text(folder / RECORD, json.dumps(values, ensure_ascii=False, indent=2))

    def describes(self, folder: Path) -> bool:
        """Whether the weights in there are still those that this training wrote. A user may have
        added notes, or removed spare files, but not both: that could be new weights."""
        ours, now = self.weights.items(), weights_hashes(folder).items()
        return ours <= now or (bool(now) and now <= ours)

    def describe(self) -> dict[str, Any]:
        """For a result's record, which has one hash for all the files."""
        start = self.started_from and self.started_from.describe()
        return self.model_dump(exclude={"weights"}) | {"started_from": start}


def weights_hashes(folder: Path) -> dict[str, str | None]:
    """Of all but the harness's own files."""
    ours = {RECORD, UNFINISHED, *(p + name for p in seen.PREFIXES.values() for name in seen.FILES)}
    ours |= {curve.TABLE, curve.PICTURE}
    return {name: hash for name, hash in tree_hashes(folder).items() if name not in ours}


def is_tidy(folder: Path) -> bool:
    return not (folder / UNFINISHED).exists()


def tidy(folder: Path) -> None:
    """Only once the record is written, so that a stop before that loses nothing."""
    shutil.rmtree(folder / WORK, ignore_errors=True)
    for file in [*folder.rglob(f"{PARTIAL}*"), folder / UNFINISHED]:
        if file.is_file():
            file.unlink()


def demo_weights(card: Card) -> Path | None:
    folder = card.folder / (card.demo_weights or "")
    return folder if card.demo_weights and folder.exists() else None


def means_demo(checkpoint: str | Path | None) -> bool:
    """A folder of that name that `bench train` wrote comes first."""
    return checkpoint == "demo" and not any(Path("demo", f).exists() for f in (RECORD, UNFINISHED))


def find_checkpoint(card: Card, checkpoint: str | Path | None) -> Path | None:
    if checkpoint is None:
        return None
    if means_demo(checkpoint):
        folder = demo_weights(card)
        if folder and Path("demo").exists():
            raise BenchError(
                f"--checkpoint demo may mean the folder demo or the weights that '{card.name}' "
                f"ships. Write ./demo for the first, or {folder} for the second."
            )
        if folder:
            return folder
        if not Path("demo").exists():
            raise BenchError(f"'{card.name}' ships no demo weights. Give --checkpoint DIR.")
    folder = existing(checkpoint).absolute()
    if (folder / UNFINISHED).exists() and not (folder / RECORD).exists():
        raise BenchError(f"The training in {folder} has not finished. Repeat its command to go on.")
    return folder
