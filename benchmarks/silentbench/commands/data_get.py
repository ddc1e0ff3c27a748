"""`bench data get`."""

import re
import shutil
from dataclasses import replace
from functools import partial
from pathlib import Path

from silentbench.datasets.archives import Archive, unpack
from silentbench.datasets.corpus import CORPORA
from silentbench.errors import BenchError, check_is_folder, checked_types, unknown_name
from silentbench.progress import file_size, notify
from silentbench.storage import exclusive, read_text

UNPACKED_RATIO = 1.4  # at most, of a corpus's files over its archives


@checked_types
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
    downloads = {corpus.name: corpus.download for corpus in CORPORA.all() if corpus.download}
    if name not in downloads:
        raise unknown_name("corpus", name, downloads)
    if isinstance(download := downloads[name], str):
        raise BenchError(download)
    folder = Path(out or name.partition("-")[0]).expanduser()
    notify(f"{download.terms} Credit them where you use it.")
    urls = {
        file: url for file, url in download.urls.items() if not _unpacked(file, folder).exists()
    }
    read_sums = partial(_read_checksums, Path(checksums)) if checksums else download.checksums
    sums = read_sums() if read_sums and urls else {}
    if not read_sums:
        notify("No checksums are published, so only each file's length is checked.")
    elif absent := [file for file in urls if file not in sums]:
        raise BenchError(f"The checksums lack {absent[0]}. Give them all with --checksums FILE.")
    archives = [Archive(file, *source) for file, source in download.extras.items()]
    archives += [Archive(file, url, sums.get(file)) for file, url in urls.items()]
    if mirror:
        archives = [replace(each, url=f"{mirror.rstrip('/')}/{each.name}") for each in archives]
    check_is_folder(folder)
    folder.mkdir(parents=True, exist_ok=True)
    with exclusive(folder):
        _check_space(archives, folder, UNPACKED_RATIO if download.extract else 0)
        for each in archives:
            path = each.fetch(folder)
            if download.extract and each.name in urls:
                unpack(path, _unpacked(each.name, folder), partial(download.extract, path))
    return folder


def _unpacked(archive: str, folder: Path) -> Path:
    return folder / archive.partition(".")[0]


def _read_checksums(path: Path) -> dict[str, str]:
    pairs = re.findall(r"^\s*([0-9a-f]{32})\s+\*?(\S.*?)\s*$", read_text(path), re.I | re.M)
    if not pairs:
        raise BenchError(f"{path} holds no checksums. Write `MD5  NAME` lines, as md5sum does.")
    return {Path(name).name: md5.lower() for md5, name in pairs}


def _check_space(archives: list[Archive], folder: Path, unpacked_ratio: float) -> None:
    needed = 0
    for archive in archives:
        held = archive.bytes_in(folder)
        size = held if (folder / archive.name).exists() else archive.size()
        needed += round(size * (1 + unpacked_ratio)) - held
    if needed > (free := shutil.disk_usage(folder).free):
        raise BenchError(
            f"The archives and their files need {file_size(needed)} more, and {folder} has "
            f"{file_size(free)} free. Make room, or choose another --out."
        )
