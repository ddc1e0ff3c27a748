"""What the harness records beside a system's weights: how, and on what, they were trained."""

import json
import shutil
from pathlib import Path
from typing import Any, Self

from pydantic import NonNegativeInt

from silentbench.errors import BenchError, existing
from silentbench.settings import Checked
from silentbench.storage import PARTIAL, read_record, read_text, write_text
from silentbench.systems.card import Card

FORMAT = 1
RECORD = "checkpoint.json"
SENTENCES = "sentences.txt"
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

    @classmethod
    def read(cls, folder: Path) -> Self | None:
        """None for weights that were trained elsewhere."""
        path = folder / RECORD
        return cls.parse(read_record(path, FORMAT), path) if path.exists() else None

    def write(self, folder: Path, sentences: set[str]) -> None:
        write_text(folder / SENTENCES, "".join(f"{key}\n" for key in sorted(sentences)))
        write_text(folder / RECORD, json.dumps(self.model_dump(), ensure_ascii=False, indent=2))


def is_tidy(folder: Path) -> bool:
    return not (folder / UNFINISHED).exists()


def tidy(folder: Path) -> None:
    """Only once the record is written, so that a stop before that loses nothing."""
    shutil.rmtree(folder / WORK, ignore_errors=True)
    for file in [*folder.rglob(f"{PARTIAL}*"), folder / UNFINISHED]:
        if file.is_file():
            file.unlink()


def trained_sentences(folder: Path | None) -> set[str] | None:
    """Hashes of the sentences that any stage saw; None where that is not known."""
    if folder is None or not (folder / SENTENCES).exists():
        return None
    return set(read_text(folder / SENTENCES).split())


def demo_weights(card: Card) -> Path | None:
    folder = card.folder / (card.demo_weights or "")
    return folder if card.demo_weights and folder.exists() else None


def find_checkpoint(card: Card, checkpoint: str | Path | None) -> Path | None:
    if checkpoint is None:
        return None
    if checkpoint == "demo":
        if not (folder := demo_weights(card)):
            raise BenchError(f"'{card.name}' ships no demo weights. Give --checkpoint DIR.")
        return folder
    folder = existing(checkpoint).absolute()
    if (folder / UNFINISHED).exists() and not (folder / RECORD).exists():
        raise BenchError(f"The training in {folder} has not finished. Repeat its command to go on.")
    return folder
