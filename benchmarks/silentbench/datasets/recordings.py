"""Find a user's recordings below a folder. A slash in a sound's id makes a subfolder."""

import re
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

from silentbench.datasets.manifest import PLAYLIST_RECORD, SIMULATION_RECORD
from silentbench.errors import BenchError, existing
from silentbench.media.audio import AUDIO_SUFFIXES
from silentbench.storage import visible

RESULT_MARKS = (("result.json", "items.jsonl"), (".unfinished",))
RESULT_FOLDERS = ("predictions", "exhibits", "floors", "earlier")
OTHER_MARKS = (
    (".export",),
    (SIMULATION_RECORD,),
    (PLAYLIST_RECORD,),
    ("site.css", "published.html"),
)


def find_sounds(folder: Path) -> dict[str, Path]:
    if not existing(folder).is_dir():
        raise BenchError(f"{folder} is a file. Speech comes as a folder of <id>.wav or .flac.")
    sounds: dict[str, Path] = {}
    for file in _sound_files(folder):
        name = file.relative_to(folder).with_suffix("").as_posix()
        id = unquote(name) if sound_name(unquote(name), "") == name else name
        if sounds.setdefault(id, file) != file:
            raise BenchError(f"{sounds[id]} and {file} repeat the id '{id}'. Keep one of the two.")
    return sounds


def sound_name(id: str, suffix: str = ".wav") -> str:
    """A relative path that stays inside its folder, and from which `find_sounds` reads the id."""
    unsafe = r"""[\x00-\x1f%\\:*?"<>|]|(?<![^/])[./]|/$"""
    return re.sub(unsafe, lambda match: f"%{ord(match[0]):02X}", id) + suffix


def _sound_files(folder: Path) -> Iterator[Path]:
    for entry in users_entries(folder):
        if entry.is_dir():
            yield from _sound_files(entry)
        elif entry.suffix.lower() in AUDIO_SUFFIXES:
            yield entry


def users_entries(folder: Path) -> list[Path]:
    """Without our own output, which may lie among a user's recordings."""
    is_result = _has(folder, RESULT_MARKS)
    return [
        entry
        for entry in visible(folder)
        if not entry.is_dir()
        or not ((is_result and entry.name in RESULT_FOLDERS) or _has(entry, OTHER_MARKS))
    ]


def _has(folder: Path, marks: tuple[tuple[str, ...], ...]) -> bool:
    return any(all((folder / name).exists() for name in names) for names in marks)
