"""The datasets by name."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from silentbench.datasets import commonvoice, librispeech
from silentbench.datasets.aishell1 import load_aishell1
from silentbench.datasets.demo import load_demo
from silentbench.datasets.folder import load_folder
from silentbench.datasets.grid import BOARDS, load_grid
from silentbench.datasets.items import WHOLE, Dataset
from silentbench.datasets.names import DESCRIPTIONS
from silentbench.datasets.splits import apply_splits
from silentbench.errors import BenchError, existing, unknown_name
from silentbench.media.view import View

LOADERS: dict[str, Callable[[Path], Dataset]] = {
    "aishell1": load_aishell1,
    "commonvoice": commonvoice.load_commonvoice,
    "commonvoice-zh-200": commonvoice.load_commonvoice_zh_200,
    "librispeech": librispeech.load_librispeech,
    "librispeech-200": librispeech.load_librispeech_200,
    **{name: partial(load_grid, name) for name in ("grid", *BOARDS)},
    "folder": load_folder,
}


@dataclass(frozen=True)
class Data:
    """Which recordings to use. With a path and no name, its layout names the dataset."""

    dataset: str | None = None
    path: str | Path | None = None
    splits: str | Path | None = None
    view: View = WHOLE

    @property
    def name(self) -> str:
        return self.dataset or _named_by_layout(self.path)

    def load(self, demo: str = "mandarin") -> Dataset:
        """`demo` says which set the name "demo" means here: mandarin, english or lips."""
        dataset = self._read(self.name, demo)
        if not dataset.items:
            raise BenchError(f"{self.path} holds no recordings. See docs/datasets.md for layouts.")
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
                f"{self.path} gives its items their own times. Drop --start and --end."
            )
        items = [replace(item, view=self.view.over(item.view)) for item in dataset.items]
        return replace(dataset, items=items)

    def _read(self, name: str, demo: str) -> Dataset:
        if name not in DESCRIPTIONS:
            raise unknown_name("dataset", name, DESCRIPTIONS)
        if name not in LOADERS:
            if self.path:
                raise BenchError("The demo dataset takes no --data. Use --dataset folder.")
            return load_demo(name.partition("-")[2] or demo)
        if not self.path:
            raise BenchError(f"The dataset '{name}' needs --data PATH.")
        return LOADERS[name](existing(self.path))


def _named_by_layout(path: str | Path | None) -> str:
    if not path:
        return "demo"
    folder = existing(path)
    if any(folder.glob("manifest.*", case_sensitive=False)):
        return "folder"
    if commonvoice.is_commonvoice(folder):
        return "commonvoice"
    return "librispeech" if librispeech.is_librispeech(folder) else "folder"
