"""Small synthetic sets that ship with the package, so that every task runs at once."""

import shutil
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from silentbench.datasets.archives import unpacked
from silentbench.datasets.corpus import Corpus
from silentbench.datasets.items import Dataset
from silentbench.datasets.manifest import load_manifest

ARCHIVES = Path(__file__).parent / "demo_data"


def load_demo(name: str) -> Dataset:
    if name == "lips":  # Its mouths are drawn from the speech when a system asks for them.
        english = load_demo("english")
        return replace(english, items=[replace(item, is_face=True) for item in english.items])
    archive = ARCHIVES / f"{name}.zip"
    folder = unpacked(archive, "demo", partial(shutil.unpack_archive, archive))
    return replace(load_manifest(folder / "manifest.csv"), name="demo", is_synthetic=True)


def _texts(ids: Sequence[str], name: str) -> dict[str, str]:
    texts = {item.id: item.text or "" for item in load_demo(name).items}
    return {id: texts.get(id, "") for id in ids}


def _corpus(name: str, archive: str, description: str) -> Corpus:
    return Corpus(
        name,
        lambda _: load_demo(archive),
        description,
        is_shipped=True,
        texts=partial(_texts, name=archive),
        is_all_usable=True,
    )


DEMO = _corpus(
    "demo",
    "mandarin",
    "Synthetic speech in the package. It shows that a system works, not how good it is.",
)
ENGLISH = _corpus(
    "demo-english", "english", "The demo of the English tasks, for a command that takes no --task."
)
LIPS = _corpus("demo-lips", "lips", "The demo of the lip tasks, likewise.")
