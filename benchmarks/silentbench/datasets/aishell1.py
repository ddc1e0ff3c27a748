"""AISHELL-1 (Bu, Du, Na, Wu and Zheng; OpenSLR 33; Apache 2.0), packed or unpacked."""

import os
import tarfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import IO

from silentbench import limits
from silentbench.datasets.archives import unpacked
from silentbench.datasets.corpus import Corpus, Download, listed_as
from silentbench.datasets.items import SPLITS, Dataset, Item
from silentbench.datasets.transcripts import read_kaldi
from silentbench.errors import BenchError
from silentbench.progress import progress_bar

ARCHIVE = "data_aishell.tgz"
TRANSCRIPT = "transcript/aishell_transcript*.txt"


def load_aishell1(path: Path) -> Dataset:
    root = _root(path.absolute())
    transcript = max(root.glob(TRANSCRIPT))
    texts = read_kaldi(transcript)
    speakers = _speaker_folders(root / "wav")
    loose = {folder.name for folder in speakers}
    packed = [a for a in sorted(root.glob("wav/S*.tar.gz")) if a.name.split(".")[0] not in loose]
    for archive in packed:
        speakers += _speaker_folders(_unpacked(archive))
    items = [item for folder in speakers for item in _recordings(folder, texts)]
    missing = sorted(texts.keys() - {item.id for item in items})
    return Dataset("aishell1", items, [f"{transcript}: '{id}' has no recording." for id in missing])


def is_aishell1(path: Path) -> bool:
    layouts = (ARCHIVE, TRANSCRIPT, f"data_aishell/{TRANSCRIPT}")
    return path.name == ARCHIVE or any(any(path.glob(layout)) for layout in layouts)


def _recordings(folder: Path, texts: dict[str, str]) -> Iterator[Item]:
    """By names, since pathlib's glob takes seconds over the whole corpus."""
    split, speaker = folder.parent.name, folder.name
    for name in sorted(os.listdir(folder)):  # noqa: PTH208
        if name.endswith(".wav") and name[0] != ".":
            yield Item(name[:-4], folder / name, texts.get(name[:-4]), split, speaker)


def _root(path: Path) -> Path:
    for root in (path, path / "data_aishell"):
        if any(root.glob(TRANSCRIPT)):
            return root
    archive = path if path.is_file() else path / ARCHIVE
    if not archive.is_file():
        raise BenchError(
            f"{path} is not AISHELL-1: it holds neither {ARCHIVE} nor {TRANSCRIPT}. Get the "
            "corpus with `bench data get aishell1`, or use --dataset folder."
        )
    return _root(_unpacked(archive))


def _speaker_folders(wav: Path) -> list[Path]:
    return [folder for split in SPLITS for folder in sorted(wav.glob(f"{split}/*/"))]


def extract_corpus(archive: Path, target: Path) -> None:
    title, size = f"Unpacking {archive.name}", archive.stat().st_size
    with archive.open("rb") as file, progress_bar(title, size) as advance:
        total = done = 0
        for packed, member, folder in _members(file, target):
            total += member.size
            limits.UNPACKED.check(total, archive)
            packed.extract(member, folder, filter="data")
            advance(file.tell() - done)
            done = file.tell()


def _unpacked(archive: Path) -> Path:
    return unpacked(archive, "aishell1", partial(extract_corpus, archive))


def _members(
    file: IO[bytes], target: Path, is_inner: bool = False
) -> Iterator[tuple[tarfile.TarFile, tarfile.TarInfo, Path]]:
    """Speakers' archives are opened on the way, so that the corpus is written once."""
    with tarfile.open(fileobj=file, mode="r|*") as archive:
        for member in archive:
            if not member.isfile() or Path(member.name).name.startswith("."):
                continue
            is_speaker = member.name.endswith(".tar.gz") and not is_inner
            if is_speaker and (inner := archive.extractfile(member)):
                folder = Path(tarfile.data_filter(member, str(target)).name).parent
                yield from _members(inner, target / folder, is_inner=True)
            else:
                yield archive, member, target


AISHELL1 = Corpus(
    "aishell1",
    load_aishell1,
    "178 hours of read Mandarin (OpenSLR 33), packed or unpacked.",
    recognises=is_aishell1,
    download=Download(
        "AISHELL-1 is by Bu, Du, Na, Wu and Zheng, under the Apache License 2.0.",
        {ARCHIVE: f"https://www.openslr.org/resources/33/{ARCHIVE}"},
        lambda: {ARCHIVE: "2f494334227864a8a8fec932999db9d8"},
        extract_corpus,
    ),
    is_public=True,
    test_size=7176,
    is_test_set=listed_as("c7aeaadefe4305cc"),
)
