"""A user's own recordings: a manifest, Kaldi data, or media files with same-named `.txt` files."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from silentbench import limits
from silentbench.datasets.corpus import Corpus
from silentbench.datasets.hugging_face import (
    PARQUET,
    is_hugging_face,
    load_hugging_face,
    load_parquet,
)
from silentbench.datasets.items import Dataset, Item, as_split
from silentbench.datasets.manifest import load_manifest
from silentbench.datasets.recordings import users_entries
from silentbench.datasets.tables import TABLE_SUFFIXES, find_header
from silentbench.datasets.transcripts import read_kaldi
from silentbench.errors import BenchError, first_few
from silentbench.media.audio import AUDIO_SUFFIXES
from silentbench.media.images import IMAGE_SUFFIXES
from silentbench.media.photron import HEADER_SUFFIXES
from silentbench.media.readers import video_suffixes
from silentbench.media.video import WHOLE, View
from silentbench.storage import read_text, visible


def load_folder(path: Path) -> Dataset:
    path = path.absolute()
    if path.is_file() and path.suffix.lower() in _media_suffixes():
        raise BenchError(f"{path} is one recording. Give its folder, or a manifest that lists it.")
    if manifest := path if path.is_file() else _manifest_in(path):
        is_parquet = manifest.suffix.lower() == PARQUET
        return load_parquet(manifest) if is_parquet else load_manifest(manifest)
    if is_hugging_face(path):
        return load_hugging_face(path)
    if (path / "wav.scp").exists():
        return _load_kaldi(path)
    kaldi = [
        _load_kaldi(scp.parent, split)
        for scp in sorted(path.glob("*/wav.scp"))
        if (split := as_split(scp.parent.name))
    ]
    if kaldi:
        items = [item for part in kaldi for item in part.items]
        skipped = [
            f"{scp.parent} is not named train, dev or test. Give it as --data to use it."
            for scp in sorted(path.glob("*/wav.scp"))
            if not as_split(scp.parent.name)
        ]
        return Dataset("folder", items, skipped + [line for p in kaldi for line in p.unmatched])
    return _load_loose_files(path)


def _manifest_in(folder: Path) -> Path | None:
    tables = [file for file in visible(folder) if file.suffix.lower() in {*TABLE_SUFFIXES, PARQUET}]
    found = [file for file in tables if file.stem.lower() == "manifest"] or [
        file
        for file in tables
        if file.suffix.lower() not in (".json", PARQUET) and _lists_paths(file)
    ]
    if len(found) > 1:
        names = first_few(file.name for file in found)
        raise BenchError(f"{folder} holds several manifests: {names}. Give one of them as --data.")
    return found[0] if found else None


def _lists_paths(table: Path) -> bool:
    # Only the header matters here; a manifest in another encoding is refused when it is read.
    with table.open(encoding="utf-8-sig", errors="ignore") as file:
        text = file.read(limits.LINE.most).replace("\0", "")
    return bool(find_header(text, ["path"])) or '"path":' in text[:2000].lower()


def _load_loose_files(root: Path) -> Dataset:
    items, unmatched = [], []
    for files in _same_named(root):
        texts = [file for file in files if file.suffix.lower() == ".txt"]
        sounds = [file for file in files if file.suffix.lower() in AUDIO_SUFFIXES]
        videos = [file for file in files if file not in texts and file not in sounds]
        if any(file.suffix.lower() in HEADER_SUFFIXES for file in videos):
            videos = [file for file in videos if file.suffix.lower() != ".mraw"]
        if not (videos or sounds):
            unmatched.append(f"{texts[0]} has no recording of the same name.")
            continue
        if len(videos) > 1 or len(sounds) > 1:
            names = first_few(file.name for file in files if file not in texts)
            raise BenchError(f"{files[0].parent} holds {names}. Keep one, or write a manifest.")
        path = (videos or sounds)[0]
        splits = [as_split(name) for name in path.relative_to(root).parts[:-1]]
        items.append(
            Item(
                id=path.name if path.is_dir() else path.stem,
                path=path,
                text=" ".join(read_text(texts[0]).split()) if texts else None,
                split=next(filter(None, splits), "test"),
                audio=sounds[0] if videos and sounds else None,
            )
        )
    if max(Counter(item.id for item in items).values(), default=0) > 1:
        folders = [item.path.parent.relative_to(root) for item in items]
        items = [replace(i, id=(f / i.id).as_posix()) for i, f in zip(items, folders, strict=True)]
    return Dataset("folder", items, unmatched)


def _same_named(folder: Path) -> Iterator[list[Path]]:
    """The media and text files below a folder, grouped by name. A folder of frames is a video."""
    groups: dict[str, list[Path]] = defaultdict(list)
    suffixes = {".txt", *_media_suffixes()}
    for entry in users_entries(folder):
        if entry.is_dir() and not _holds_frames(entry):
            yield from _same_named(entry)
        elif entry.is_dir():
            groups[entry.name].append(entry)
        elif entry.suffix.lower() in suffixes:
            groups[entry.stem].append(entry)
    yield from groups.values()


def _holds_frames(folder: Path) -> bool:
    files = visible(folder)
    suffixes = Counter(file.suffix.lower() for file in files)
    images = sum(suffixes[suffix] for suffix in IMAGE_SUFFIXES)
    # Multi-page TIFFs, each with its transcript, are videos of their own.
    stems = {file.stem for file in files if file.suffix.lower() == ".txt"}
    is_labelled = any(f.suffix.lower() in _media_suffixes() for f in files if f.stem in stems)
    return images > max(len(files) / 2, 1) and not is_labelled


def _load_kaldi(folder: Path, split: str = "test") -> Dataset:
    def optional(name: str) -> dict[str, str]:
        return read_kaldi(folder / name) if (folder / name).exists() else {}

    recordings = {id: _kaldi_path(folder, id, entry) for id, entry in optional("wav.scp").items()}
    texts, speakers, segments = optional("text"), optional("utt2spk"), optional("segments")
    if segments:
        parts = {id: _segment(folder, id, entry, recordings) for id, entry in segments.items()}
    else:
        parts = {id: (path, WHOLE) for id, path in recordings.items()}
    items = [
        Item(id, path, texts.get(id), split, speakers.get(id), view=view)
        for id, (path, view) in parts.items()
    ]
    unmatched = [f"{folder / 'text'}: '{id}' has no recording." for id in texts if id not in parts]
    return Dataset("folder", items, unmatched)


def _kaldi_path(folder: Path, id: str, entry: str) -> Path:
    if entry.endswith("|"):
        raise BenchError(
            f"{folder / 'wav.scp'}: '{id}' is a command, and silentbench runs none from data. "
            "Write its sound to a file, and list that."
        )
    # Kaldi means paths from the recipe's folder, which lies above the data folder.
    places = [base / entry for base in (folder, Path.cwd(), *folder.absolute().parents)]
    return next((place for place in places if place.exists()), places[0]).absolute()


def _segment(folder: Path, id: str, entry: str, recordings: dict[str, Path]) -> tuple[Path, View]:
    source, fields = f"{folder / 'segments'}, '{id}'", entry.split()
    if len(fields) < 3 or fields[0] not in recordings:
        raise BenchError(f"{source}: write a recording of wav.scp, a start and an end.")
    end = None if fields[2].startswith("-1") else fields[2]
    return recordings[fields[0]], View.parse({"start": fields[1], "end": end}, source)


def _media_suffixes() -> set[str]:
    return AUDIO_SUFFIXES | video_suffixes()


FOLDER = Corpus(
    "folder",
    load_folder,
    "Your own recordings: a manifest, a Kaldi data folder, or media with .txt files.",
)
