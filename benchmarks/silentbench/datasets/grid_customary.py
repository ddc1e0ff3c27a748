"""The splits of GRID that lip-to-speech papers use, from the lists of Kim, Hong and Ro."""

import hashlib
import re
from dataclasses import replace
from functools import partial
from pathlib import Path

from silentbench.datasets.corpus import Corpus
from silentbench.datasets.grid import GRID_4, GRID_S1, GRID_UNSEEN, load_grid
from silentbench.datasets.items import Dataset, split_name
from silentbench.errors import BenchError
from silentbench.progress import notify
from silentbench.storage import read_text

COMMIT = "530cfbbead9b131673754ed2c23c792ef45cfe43"
HOME = f"https://raw.githubusercontent.com/ms-dot-k/Visual-Context-Attentional-GAN/{COMMIT}/data"
FOUR = {
    "train_4.txt": "a6858a62c8ba1ce402afdeddf243fd73",
    "val_4.txt": "3ac594d0775d1f795a6b1783d8988de4",
    "test_4.txt": "2565db7a91423c76e50fb922ad2c20eb",
}
UNSEEN = {"unseen_splits.txt": "244bd1d28f0c645df7b5e5a3de25a180"}
LINE = re.compile(r"(?:(train|val|test)/)?(s\d+)/(?:video/)?(\w{6})(?:\.mp4)?")


def load_customary(name: str, clips: Corpus, lists: dict[str, str], path: Path) -> Dataset:
    """A clip that no list names belongs to no split."""
    splits = {id: split for file in lists for id, split in _listed(name, path / file, lists[file])}
    dataset = load_grid(clips.name, path)
    items = [replace(item, split=splits.get(item.id)) for item in dataset.items]
    present = {item.id for item in items}
    speakers = {item.speaker for item in items}
    tested = (id for id, split in splits.items() if split == "test")
    if lost := [id for id in tested if id.partition("/")[0] in speakers and id not in present]:
        notify(f"{path} lacks {len(lost):,} test clips of {name}, such as {lost[0]}.")
    return replace(dataset, name=name, items=items)


def _listed(name: str, file: Path, md5: str) -> list[tuple[str, str]]:
    cure = f"`bench data get {name} --out {file.parent}`"
    if not file.exists():
        raise BenchError(f"{file} is missing. Get the authors' lists with {cure}.")
    lines = read_text(file).split()
    text = "".join(f"{line}\n" for line in lines)  # Git may have changed its line ends.
    if hashlib.md5(text.encode(), usedforsecurity=False).hexdigest() != md5:
        raise BenchError(f"{file} is not the authors' list. Remove it, and run {cure}.")
    matches = filter(None, map(LINE.fullmatch, lines))
    return [(f"{m[2]}/{m[3]}", split_name(m[1] or file.name.partition("_")[0])) for m in matches]


def _corpus(name: str, clips: Corpus, lists: dict[str, str], description: str) -> Corpus:
    archives = clips.download
    assert archives and not isinstance(archives, str)
    download = replace(
        archives,
        terms=f"{archives.terms} The lists are by Kim, Hong and Ro, under CC BY-NC.",
        extras={file: (f"{HOME}/{file}", md5) for file, md5 in lists.items()},
    )
    load = partial(load_customary, name, clips, lists)
    return Corpus(name, load, description, download=download, is_public=True, texts=clips.texts)


S1 = _corpus("grid-s1-customary", GRID_S1, FOUR, "Speaker 1's share of grid-4-customary.")
FOUR_SPEAKERS = _corpus(
    "grid-4-customary", GRID_4, FOUR, "GRID's speakers 1, 2, 4 and 29, as papers split them."
)
UNSEEN_SPEAKERS = _corpus(
    "grid-unseen-customary",
    GRID_UNSEEN,
    UNSEEN,
    "grid-unseen, with only the clips that papers use.",
)
