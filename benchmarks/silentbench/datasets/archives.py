"""A corpus's archives: downloaded so that a stop loses nothing, checked, and unpacked."""

import hashlib
import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from http import HTTPStatus
from importlib.metadata import version
from pathlib import Path

lazy import requests

from silentbench.errors import BenchError, damaged
from silentbench.identity import recording_version
from silentbench.progress import progress_bar
from silentbench.storage import PARTIAL, cache_folder, exclusive

TIMEOUT_SECONDS = 60
CHUNK_BYTES = 1 << 20
AS_STORED = {"Accept-Encoding": "identity"}  # A range must count the file's own bytes.
PASSING_REFUSALS = (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS)


class DownloadFailed(BenchError):
    cause: str  # such as "HTTP 403 Forbidden"


@dataclass(frozen=True)
class Archive:
    name: str
    url: str
    md5: str | None  # Without it, only the length that the server states is checked.

    def size(self) -> int:
        """0 if the server does not say."""
        with opened(self.url) as response:
            return int(response.headers.get("Content-Length", 0))

    def bytes_in(self, folder: Path) -> int:
        files = (folder / self.name, self._partial(folder))
        return next((file.stat().st_size for file in files if file.exists()), 0)

    def fetch(self, folder: Path) -> Path:
        path, partial = folder / self.name, self._partial(folder)
        if path.exists():
            if self.md5 and _md5(path) != self.md5:
                raise BenchError(f"{path} does not have the MD5 {self.md5}. Move it away.")
            return path
        done = self.bytes_in(folder)
        with opened(self.url, done) as response:
            if response.status_code != HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
                is_resumed = response.status_code == HTTPStatus.PARTIAL_CONTENT
                _save(response, partial, done if is_resumed else 0, self.name)
        if self.md5 and (found := _md5(partial)) != self.md5:
            partial.unlink()
            raise BenchError(
                f"{self.url} has the MD5 {found}, not {self.md5}, and was thrown away. Try "
                "again, or another --mirror."
            )
        return partial.rename(path)

    def _partial(self, folder: Path) -> Path:
        return folder / f"{self.name}.partial"


@contextmanager
def opened(url: str, start: int = 0) -> Iterator[requests.Response]:
    # Zenodo has refused the name that requests gives itself.
    headers = AS_STORED | {"User-Agent": f"silentbench/{version('silentbench')}"}
    headers |= {"Range": f"bytes={start}-"} if start else {}
    try:
        with requests.get(url, headers=headers, stream=True, timeout=TIMEOUT_SECONDS) as response:
            if response.status_code != HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
                response.raise_for_status()
            yield response
    except requests.RequestException as error:
        cause, cure = type(error).__name__, "Repeat the command to go on, or name a --mirror."
        if (answer := error.response) is not None:
            cause = f"HTTP {answer.status_code} {answer.reason}".strip()
            if 400 <= answer.status_code < 500 and answer.status_code not in PASSING_REFUSALS:
                cure = "Name a --mirror, or download the file yourself into --out."
        failure = DownloadFailed(f"{url} cannot be read ({cause}). {cure}")
        failure.cause = cause
        raise failure from error


def _save(response: requests.Response, partial: Path, start: int, title: str) -> None:
    total = start + int(response.headers.get("Content-Length", 0))
    with (
        partial.open("ab" if start else "wb") as file,
        progress_bar(title, total, start) as advance,
    ):
        for chunk in response.iter_content(CHUNK_BYTES):
            advance(file.write(chunk))


def _md5(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: hashlib.md5(usedforsecurity=False)).hexdigest()


def unpacked(archive: Path, corpus: str, extract: Callable[[Path], None]) -> Path:
    """The folder that `extract` has filled, now or before. It is in the cache, since a corpus's
    own folder may be read-only or shared."""
    target = cache_folder(corpus) / recording_version(archive)
    if not target.exists():
        unpack(archive, target, extract)
    return target


def unpack(archive: Path, target: Path, extract: Callable[[Path], None]) -> None:
    """`target` appears whole or not at all."""
    partial = target.with_name(f"{PARTIAL}{target.name}")
    with exclusive(target, wait=True):
        if target.exists():  # Another process has just done it.
            return
        shutil.rmtree(partial, ignore_errors=True)
        partial.mkdir()
        try:
            extract(partial)
        except (tarfile.TarError, zipfile.BadZipFile, zlib.error, EOFError) as error:
            raise damaged(archive, error) from error
        # An archive that holds one folder of the target's name is that folder.
        if list(partial.iterdir()) == [partial / target.name]:
            (partial / target.name).rename(target)
            partial.rmdir()
        else:
            partial.rename(target)
