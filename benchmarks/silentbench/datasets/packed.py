"""A dataset that `bench data pack` wrote: its record, and the checksums of its files."""

import json
import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from pydantic import StringConstraints, field_validator

from silentbench.datasets.corpus import CORPORA
from silentbench.datasets.items import BARE, Dataset
from silentbench.identity import file_hashes
from silentbench.settings import Checked
from silentbench.storage import read_record, read_text, write_text

RECORD, CHECKSUMS, FORMAT = "silentbench-dataset.json", "SHA256SUMS", 1


class Packed(Checked):
    format: int = FORMAT
    name: str
    licence: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]
    synthetic: bool
    simulation: dict[str, Any] | None

    @field_validator("name")
    @classmethod
    def _own_name(cls, name: str) -> str:
        if not re.fullmatch(r"\w[\w.+-]{0,59}", name):
            raise ValueError("write up to 60 letters, digits, dots and hyphens, as in chip-bag-1")
        if name.casefold() == BARE or CORPORA.is_ours(name.casefold()):
            raise ValueError(f"'{name}' is a dataset of silentbench. Choose another")
        return name

    @classmethod
    def read(cls, folder: Path) -> Packed | None:
        file = folder / RECORD
        return cls.parse(read_record(file, FORMAT), str(file)) if file.exists() else None

    def write(self, folder: Path) -> None:
        write_text(folder / RECORD, json.dumps(self.model_dump(), ensure_ascii=False, indent=2))


def as_packed(dataset: Dataset, folder: Path) -> Dataset:
    """Under the name that the record in `folder` gives, if there is one."""
    if not (packed := Packed.read(folder)):
        return dataset
    origin = replace(dataset, is_synthetic=packed.synthetic, simulation=packed.simulation)
    return replace(origin, name=packed.name, licence=packed.licence, checksums=folder / CHECKSUMS)


def write_checksums(folder: Path, files: Iterable[Path]) -> None:
    """As `sha256sum` writes them."""
    files = sorted(files)
    names = (file.relative_to(folder).as_posix() for file in files)
    pairs = zip(file_hashes(files), names, strict=True)
    write_text(folder / CHECKSUMS, "".join(f"{hash}  {name}\n" for hash, name in pairs))


def changed_files(checksums: Path) -> list[str]:
    """A sentence for each."""
    if not checksums.exists():
        return [f"{checksums} is missing. Copy the dataset again."]
    listed = re.findall(r"^([0-9a-f]{64}) [ *](.*)$", read_text(checksums), re.M)
    files = [checksums.parent / name for _, name in listed]
    return [
        f"{file} {'does not have its checksum' if found else 'is missing'}. Copy it again."
        for file, found, (wanted, _) in zip(files, file_hashes(files), listed, strict=True)
        if found != wanted
    ]
