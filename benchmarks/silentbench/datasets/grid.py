"""GRID (Cooke, Barker, Cunningham and Shao; Zenodo 3625687; CC BY 4.0), packed or unpacked.

The text comes from a clip's name and the sound from its own track: on Zenodo the alignment
folders are mislabelled, and `audio_25k` is out of step with the video.
"""

import re
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from silentbench import limits
from silentbench.datasets.archives import opened, unpacked
from silentbench.datasets.corpus import Corpus, Download, Listing, listed_as
from silentbench.datasets.items import Dataset, Item
from silentbench.errors import BenchError, first_few
from silentbench.metrics.english_numbers import BELOW_TWENTY
from silentbench.metrics.normalise import sentence_key
from silentbench.progress import notify, track
from silentbench.storage import digest, visible
lazy from silentbench.metrics.statistics import resampling_units

# For each place in a sentence, its words by the character that stands for them in a clip's name.
GRAMMAR = [
    {"b": "bin", "l": "lay", "p": "place", "s": "set"},
    {"b": "blue", "g": "green", "r": "red", "w": "white"},
    {"a": "at", "b": "by", "i": "in", "w": "with"},
    {letter: letter for letter in "abcdefghijklmnopqrstuvxyz"},
    dict(zip("z123456789", BELOW_TWENTY[:10], strict=True)),
    {"a": "again", "n": "now", "p": "please", "s": "soon"},
]
UNSEEN = {
    **dict.fromkeys([1, 3, 5, 6, 7, 8, 10, 12, 14, 16, 17, 22, 24, 26, 28, 32], "train"),
    **dict.fromkeys([9, 20, 23, 27, 29, 30, 34], "dev"),
    **dict.fromkeys([2, 4, 11, 13, 15, 18, 19, 25, 31, 33], "test"),
}
BOARDS = {"grid-s1": {1}, "grid-4": {1, 2, 4, 29}, "grid-unseen": set(UNSEEN)}
FILES = "https://zenodo.org/records/3625687/files"
ZENODO_RECORD = "https://zenodo.org/api/records/3625687"  # lists each file's checksum
SPEAKER = re.compile(r"s([1-9]\d?)(?:[._].*)?", re.IGNORECASE)  # s1, s1.zip, s1_processed


def load_grid(name: str, path: Path) -> Dataset:
    wanted = BOARDS.get(name, set(range(1, 100)))
    files = [found for found in _files(path.absolute(), None) if found[0] in wanted]
    clips = [(speaker, file) for speaker, file in files if file.suffix.lower() == ".mpg"]
    packed = [found for found in files if found[1].suffix.lower() == ".zip"]
    loose = {speaker for speaker, _ in clips}
    for speaker, archive in track(packed, "Unpacking speakers into the cache"):
        if speaker not in loose:
            clips += _files(unpacked(archive, "grid", partial(extract_clips, archive)), speaker)
    items, unmatched = [], []
    for speaker, file in clips:
        id = f"s{speaker}/{file.stem.lower()}"
        if text := spelled(id):
            items.append(Item(id, file, text, split_of(name, id), f"s{speaker}", is_face=True))
        else:
            unmatched.append(f"{file} is not named after a GRID sentence.")
    if not items:
        raise BenchError(
            f"{path} holds no clips of {name}, such as s1/bbaf2n.mpg or s1.zip. Get them with "
            f"`bench data get {name}`, or use --dataset folder."
        )
    if absent := sorted(BOARDS.get(name, set()) - {speaker for speaker, _ in clips}):
        speakers = first_few(f"s{speaker}" for speaker in absent)
        notify(f"{path} lacks {speakers}, so its scores cannot join the board of {name}.")
    return Dataset(name, items, unmatched)


def spelled(id: str) -> str | None:
    """The sentence of an id such as s1/bbaf2n."""
    code = id.rpartition("/")[2]
    words = [place.get(character, "") for place, character in zip(GRAMMAR, code, strict=False)]
    return " ".join(words) if len(code) == len(GRAMMAR) and all(words) else None


def split_of(name: str, id: str) -> str | None:
    """It follows from the id alone, so a missing clip moves no other."""
    if name == "grid-unseen":
        return UNSEEN.get(int(id[1:].partition("/")[0]))
    percentile = int(digest(id), 16) % 100
    return "train" if percentile < 85 else "dev" if percentile < 90 else "test"


def _files(path: Path, speaker: int | None) -> Iterator[tuple[int, Path]]:
    """Clips and archives, each with the speaker that it or its nearest folder names."""
    if (named := SPEAKER.fullmatch(path.name)) and path.suffix.lower() != ".mpg":
        speaker = int(named[1])
    if path.suffix.lower() in (".mpg", ".zip") and not path.is_dir():
        if speaker and (named or path.suffix.lower() == ".mpg"):
            yield speaker, path
    elif path.is_dir():
        for entry in visible(path):
            yield from _files(entry, speaker)


def extract_clips(archive: Path, target: Path) -> None:
    with zipfile.ZipFile(archive) as packed:
        names = [name for name in packed.namelist() if "__MACOSX" not in name]
        clips = [name for name in names if name.lower().endswith(".mpg")]
        limits.UNPACKED.check(sum(packed.getinfo(clip).file_size for clip in clips), archive)
        packed.extractall(target, clips)


def _checksums() -> dict[str, str]:
    try:
        with opened(ZENODO_RECORD) as response:
            files = response.json()["files"]
        return {file["key"]: file["checksum"].removeprefix("md5:") for file in files}
    except (BenchError, KeyError, TypeError) as error:
        cause = getattr(error, "cause", "it lists none")
        raise BenchError(
            f"GRID's checksums cannot be read from {ZENODO_RECORD} ({cause}). "
            "Give --checksums FILE."
        ) from error


def _is_test_set(name: str, listing: Listing) -> bool:
    """An id gives its sentence, its speaker and its split."""
    ids = [id for id, _, _ in listing]
    speakers = [id.partition("/")[0] for id in ids]
    tested = [n for n in BOARDS[name] if name != "grid-unseen" or UNSEEN[n] == "test"]
    return (
        set(speakers) == {f"s{number}" for number in tested}
        and all(sentence_key(spelled(id) or "") == sentence for id, sentence, _ in listing)
        and all(split_of(name, id) == "test" for id in ids)
        and resampling_units(speakers, ids)[1] == [unit for _, _, unit in listing]
    )


def _corpus(name: str, description: str) -> Corpus:
    terms = "GRID is by Cooke, Barker, Cunningham and Shao, under CC BY 4.0."
    urls = {f"s{n}.zip": f"{FILES}/s{n}.zip" for n in sorted(BOARDS.get(name, UNSEEN))}
    return Corpus(
        name,
        partial(load_grid, name),
        description,
        download=Download(terms, urls, _checksums, extract_clips),
        is_public=name in BOARDS,
        is_test_set=partial(_is_test_set, name) if name in BOARDS else None,
        texts=lambda ids: {id: spelled(id) or "" for id in ids},
    )


GRID = _corpus(
    "grid", "Faces and speech of six-word English commands: whichever speakers are there."
)
GRID_S1 = replace(
    _corpus("grid-s1", "GRID's speaker 1, with a fixed split."),
    test_size=105,
    is_test_set=listed_as("119f29f4d468978d"),
    is_all_usable=True,
)
GRID_4 = _corpus("grid-4", "GRID's speakers 1, 2, 4 and 29, with a fixed split.")
GRID_UNSEEN = _corpus("grid-unseen", "GRID, tested on ten speakers whom training does not see.")
