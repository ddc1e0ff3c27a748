"""Make a split that leaks no sentence, and apply one from `train.txt`, `dev.txt`, `test.txt`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

lazy from scipy.cluster.hierarchy import DisjointSet

from silentbench.datasets.items import SPLITS, Dataset, Item
from silentbench.datasets.transcripts import numbered_lines
from silentbench.errors import BenchError, existing
from silentbench.identity import recording_hashes
from silentbench.metrics.normalise import sentence_keys
from silentbench.storage import digest, read_text


def apply_splits(dataset: Dataset, folder: Path) -> Dataset:
    """Items that no list names belong to no split."""
    present = {file.name.lower(): file for file in existing(folder).glob("*")}
    files = [present[name] for split in SPLITS if (name := f"{split}.txt") in present]
    if not files:
        raise BenchError(
            f"{folder} holds no train.txt, dev.txt or test.txt. `bench data split` writes them."
        )
    known = {item.id for item in dataset.items}
    splits: dict[str, str] = {}
    for file in files:
        for number, id in numbered_lines(read_text(file)):
            if id not in known:
                raise BenchError(f"{file}, line {number}: the dataset has no id '{id}'. Remove it.")
            if id in splits:
                raise BenchError(
                    f"{file}, line {number}: '{id}' is already in {splits[id]}.txt. Keep one."
                )
            splits[id] = file.stem.lower()
    items = [replace(item, split=splits.get(item.id)) for item in dataset.items]
    return replace(dataset, items=items)


def make_splits(items: Sequence[Item], dev: float, test: float, seed: int) -> dict[str, list[str]]:
    """Ids by split. All takes of a sentence and all views of a take stay together."""
    if min(dev, test) < 0 or dev + test >= 1:
        raise BenchError("The dev and test shares must be fractions that sum to less than 1.")
    families = sorted(_families(items), key=lambda ids: digest(seed, ids[0]))
    wanted = {split: share for split, share in (("test", test), ("dev", dev)) if share}
    if len(families) <= len(wanted):
        raise BenchError(
            f"There are only {len(families)} different sentences, too few to keep one for each "
            "split. Add recordings, or set --dev 0."
        )
    splits: dict[str, list[str]] = {split: [] for split in SPLITS}
    for later, (split, share) in zip(range(len(wanted), 0, -1), wanted.items(), strict=True):
        while len(families) > later and len(splits[split]) < max(round(share * len(items)), 1):
            splits[split] += families.pop()
    splits["train"] = [id for ids in families for id in ids]
    return {split: sorted(ids) for split, ids in splits.items()}


def _families(items: Sequence[Item]) -> list[list[str]]:
    """The sorted ids of each set of items that share a sentence, a group or a recording."""
    families = DisjointSet(item.id for item in items)
    owners: dict[tuple[int, object], str] = {}
    # Copies of a file are one recording, whatever they are called.
    hashes = recording_hashes(item.sound[0] for item in items)
    for item, hash in zip(items, hashes, strict=True):
        copy = hash and (hash, *item.sound[1:])
        sentences = [(0, key) for key in sentence_keys(item.text)] if item.text else []
        for link in [*sentences, (1, item.group), (2, item.sound), (3, copy)]:
            if link[1]:
                families.merge(item.id, owners.setdefault(link, item.id))
    return [sorted(ids) for ids in families.subsets()]
