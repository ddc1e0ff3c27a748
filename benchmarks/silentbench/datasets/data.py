"""Which recordings to use, as a user names them."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from silentbench.datasets.corpus import CORPORA
from silentbench.datasets.hugging_face import is_table, load_from_hub, load_table
from silentbench.datasets.items import Dataset
from silentbench.datasets.packed import Packed
from silentbench.datasets.splits import apply_splits
from silentbench.errors import BenchError, existing, wrong_type
from silentbench.media.video import WHOLE, View


@dataclass(frozen=True)
class Data:
    """With a path and no name, its layout names the dataset. In place of a path, it takes a
    `datasets.Dataset` or a pandas frame."""

    dataset: str | None = None
    path: Any = None
    splits: str | Path | None = None
    view: View = WHOLE

    def __post_init__(self) -> None:
        if not isinstance(self.dataset, str | None):
            raise wrong_type("Data's first argument", "a name from `bench list`", self.dataset)
        if not (isinstance(self.path, str | os.PathLike | None) or is_table(self.path)):
            raise wrong_type("Data's path", "a path, a datasets.Dataset or a data frame", self.path)
        if not isinstance(self.view, View):
            raise wrong_type("Data's view", "a View", self.view)

    @property
    def name(self) -> str:
        """That of the dataset, which a packed one gives itself."""
        if (corpus := self._corpus) == "folder" and not is_table(self.path) and self.path:
            folder = path.parent if (path := existing(self.path)).is_file() else path
            return packed.name if (packed := Packed.read(folder)) else corpus
        return corpus

    @property
    def _corpus(self) -> str:
        if self.dataset or self.path is None:
            return self.dataset or "demo"
        if is_table(self.path) or any(existing(self.path).glob("manifest.*", case_sensitive=False)):
            return "folder"
        known = (c for c in CORPORA.all() if c.recognises and c.recognises(existing(self.path)))
        return next((corpus.name for corpus in known), "folder")

    def load(self, demo: str = "demo", unsplit: str = "test") -> Dataset:
        """`demo` is the dataset that the name "demo" stands for here, and `unsplit` the split of a
        table in memory that names none."""
        dataset = self._read(demo if (name := self._corpus) == "demo" else name, unsplit)
        if not dataset.items:
            raise BenchError(
                f"{self._source} holds no recordings. See docs/datasets.md for layouts."
            )
        if self.splits:
            dataset = apply_splits(dataset, Path(self.splits))
        if self.view == WHOLE:
            return dataset
        if not any(item.is_video for item in dataset.items) and (self.view.fps or self.view.roi):
            raise BenchError(
                "--fps and --roi describe recorded video, and this dataset holds speech. For the "
                "simulated camera, write camera.fps=N, camera.width=N or camera.height=N."
            )
        has_ranges = any(item.view.start or item.view.end for item in dataset.items)
        if has_ranges and (self.view.start is not None or self.view.end):
            raise BenchError(
                f"{self._source} gives its items their own times. Drop --start and --end."
            )
        items = [replace(item, view=self.view.over(item.view)) for item in dataset.items]
        return replace(dataset, items=items)

    @property
    def is_default(self) -> bool:
        return self.path is None and self == Data()

    @property
    def _source(self) -> object:
        return "The table" if is_table(self.path) else self.path or self.dataset

    def _read(self, name: str, unsplit: str) -> Dataset:
        if is_table(self.path):
            return load_table(self.path, unsplit)
        if "/" in name and not self.path:
            if Path(name).exists():
                raise BenchError(f"{name} is a path. Give it as --data.")
            return load_from_hub(name)
        is_own_name = self.path and name == replace(self, dataset="folder").name
        corpus = CORPORA["folder" if is_own_name else name]
        if corpus.is_shipped and self.path:
            raise BenchError(f"The {name} dataset takes no --data. Use --dataset folder.")
        if not (corpus.is_shipped or self.path):
            raise BenchError(f"The dataset '{name}' needs --data PATH.")
        found = corpus.load(existing(self.path or "."))
        return found if isinstance(found, Dataset) else Dataset(name, list(found))


def as_data(data: Any) -> Data:
    """From whatever the Python functions take as data."""
    if data is None or isinstance(data, Data):
        return data or Data()
    if isinstance(data, str) and data in CORPORA.names() and not Path(data).exists():
        return Data(data)
    if isinstance(data, str | os.PathLike) or is_table(data):
        return Data(path=data)
    raise wrong_type("The data", "a Data, a path, a datasets.Dataset or a data frame", data)
