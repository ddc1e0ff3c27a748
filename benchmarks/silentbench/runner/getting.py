"""`bench data get`."""

import re
import shutil
from dataclasses import replace
from functools import partial
from pathlib import Path

from silentbench.datasets import aishell1, grid, librispeech
from silentbench.datasets.archives import unpack
from silentbench.datasets.download import Archive, opened
from silentbench.errors import BenchError, check_is_folder, unknown_name
from silentbench.progress import file_size, notify
from silentbench.storage import exclusive, read_text

AISHELL1 = Archive(
    aishell1.ARCHIVE,
    f"https://www.openslr.org/resources/33/{aishell1.ARCHIVE}",
    "2f494334227864a8a8fec932999db9d8",
)
GRID_FILES = "https://zenodo.org/records/3625687/files"
GRID_RECORD = "https://zenodo.org/api/records/3625687"  # lists each file's checksum
LIBRISPEECH_FILES = "https://www.openslr.org/resources/12"
LIBRISPEECH_SUMS = {
    "test-clean.tar.gz": "32fa31d27d2e1cad72775fee3f4849a9",
    "dev-clean.tar.gz": "42e2234ba48799c1f50f24a7926300a1",
    "train-clean-100.tar.gz": "2a93770f6d5c6c964bc36631d331a522",
}
EXTRACTORS = {
    "aishell1": aishell1.extract_corpus,
    "grid": grid.extract_clips,
    "librispeech": librispeech.extract_subset,
}
TERMS = {
    "aishell1": "AISHELL-1 is by Bu, Du, Na, Wu and Zheng, under the Apache License 2.0.",
    "grid": "GRID is by Cooke, Barker, Cunningham and Shao, under CC BY 4.0.",
    "librispeech": "LibriSpeech is by Panayotov, Chen, Povey and Khudanpur, under CC BY 4.0.",
}
UNPACKED_RATIO = 1.4  # at most, of a corpus's files over its archives


def get_data(
    name: str,
    out: str | Path | None = None,
    *,
    mirror: str | None = None,
    checksums: str | Path | None = None,
) -> Path:
    """Download, check and unpack a corpus into `out`, and return that folder, for `--data`.

    `mirror` is the address of a folder with the same archives. `checksums` is the output of
    `md5sum`, in place of the published ones. Calling again finishes an interrupted call.
    """
    if name.startswith("commonvoice"):
        raise BenchError(
            "Mozilla serves Common Voice only after a sign-in. Download a language from "
            "https://commonvoice.mozilla.org, unpack it, and give its folder as --data."
        )
    if name not in (known := [*TERMS, *grid.BOARDS, "librispeech-200"]):
        raise unknown_name("corpus", name, known)
    corpus = name.partition("-")[0]
    folder = Path(out or corpus).expanduser()
    notify(f"{TERMS[corpus]} Credit them where you use it.")
    archives = _archives(name, _read_checksums(Path(checksums)) if checksums else None)
    if mirror:
        archives = [replace(each, url=f"{mirror.rstrip('/')}/{each.name}") for each in archives]
    check_is_folder(folder)
    folder.mkdir(parents=True, exist_ok=True)
    with exclusive(folder):
        waiting = [each for each in archives if not _target(each, folder).exists()]
        _check_space(waiting, folder)
        for each in waiting:
            path = each.fetch(folder)
            unpack(path, _target(each, folder), partial(EXTRACTORS[corpus], path))
    return folder


def _archives(name: str, given: dict[str, str] | None) -> list[Archive]:
    if name == "aishell1":
        urls, sums = {AISHELL1.name: AISHELL1.url}, given or {AISHELL1.name: AISHELL1.md5}
    elif name.startswith("librispeech"):
        files = ["test-clean.tar.gz"] if name == "librispeech-200" else list(LIBRISPEECH_SUMS)
        urls = {file: f"{LIBRISPEECH_FILES}/{file}" for file in files}
        sums = given or LIBRISPEECH_SUMS
    else:
        files = [f"s{speaker}.zip" for speaker in sorted(grid.BOARDS.get(name, grid.UNSEEN))]
        urls, sums = {file: f"{GRID_FILES}/{file}" for file in files}, given or _grid_checksums()
    if absent := [file for file in urls if file not in sums]:
        raise BenchError(f"The checksums lack {absent[0]}. Give them all with --checksums FILE.")
    return [Archive(file, url, sums[file]) for file, url in urls.items()]


def _grid_checksums() -> dict[str, str]:
    try:
        with opened(GRID_RECORD) as response:
            files = response.json()["files"]
        return {file["key"]: file["checksum"].removeprefix("md5:") for file in files}
    except (BenchError, KeyError, TypeError) as error:
        raise BenchError(
            f"GRID's checksums cannot be read from {GRID_RECORD}. Give them with --checksums FILE."
        ) from error


def _read_checksums(path: Path) -> dict[str, str]:
    pairs = re.findall(r"^\s*([0-9a-f]{32})\s+\*?(\S.*?)\s*$", read_text(path), re.I | re.M)
    if not pairs:
        raise BenchError(f"{path} holds no checksums. Write `MD5  NAME` lines, as md5sum does.")
    return {Path(name).name: md5.lower() for md5, name in pairs}


def _target(archive: Archive, folder: Path) -> Path:
    return folder / archive.name.partition(".")[0]


def _check_space(archives: list[Archive], folder: Path) -> None:
    needed = 0
    for archive in archives:
        held = archive.bytes_in(folder)
        size = held if (folder / archive.name).exists() else archive.size()
        needed += round(size * (1 + UNPACKED_RATIO)) - held
    if needed > (free := shutil.disk_usage(folder).free):
        raise BenchError(
            f"The archives and their files need {file_size(needed)} more, and {folder} has "
            f"{file_size(free)} free. Make room, or choose another --out."
        )
