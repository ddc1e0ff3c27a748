"""A user's own recordings: manifests, Kaldi data, or media files with same-named `.txt` files."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from silentbench import limits
from silentbench.datasets.columns import PATHS, TEXTS
from silentbench.datasets.corpus import Corpus
from silentbench.datasets.hugging_face import is_hugging_face, load_hugging_face, load_parquet
from silentbench.datasets.items import SPLITS, Dataset, Item
from silentbench.datasets.kaldi import load_kaldi
from silentbench.datasets.manifest import load_manifest, without_split
from silentbench.datasets.recordings import users_entries
from silentbench.datasets.sidecars import (
    PLAIN_SUFFIXES,
    media_suffixes,
    read_sidecar,
    without_media_suffix,
)
from silentbench.datasets.split_names import named_split, settled, split_of_place
from silentbench.datasets.splits import apply_splits
from silentbench.datasets.tables import (
    PARQUET,
    TABLE_SUFFIXES,
    UNREAD,
    check_format,
    find_header,
    is_json,
    is_parquet,
)
from silentbench.datasets.transcripts import read_kaldi
from silentbench.errors import BenchError, existing, first_few
from silentbench.media.audio import AUDIO_SUFFIXES
from silentbench.media.images import IMAGE_SUFFIXES
from silentbench.media.photron import HEADER_SUFFIXES
from silentbench.storage import visible

MANIFEST_NAMES = ("manifest", "metadata")
LIST_SUFFIXES = {*TABLE_SUFFIXES, ".txt", ".list", ".lst"}
CHAPTER = ".trans.txt"  # LibriSpeech's transcripts of all the recordings in a folder


def load_folder(path: Path) -> Dataset:
    path = path.absolute()
    if path.is_file():
        if path.suffix.lower() in media_suffixes():
            raise BenchError(
                f"{path} is one recording. Give its folder, or a manifest that lists it."
            )
        return _load_manifest(path)
    if manifests := _manifests_in(path):
        dataset = _joined([_load_manifest(manifest) for manifest in manifests], path)
    elif is_hugging_face(path):
        return load_hugging_face(path)
    else:
        dataset = load_kaldi(path) or _load_loose_files(path)
    return _with_other_lists(dataset, path, manifests)


def find_manifests(path: Path) -> list[Path]:
    """The tables that `--data` stands for."""
    path = existing(path)
    return [path] if path.is_file() else [f for f in visible(path) if _lists_paths(f)]


def _load_manifest(path: Path) -> Dataset:
    return load_parquet(path) if is_parquet(path) else load_manifest(path)


def _manifests_in(folder: Path, is_below: bool = False) -> list[Path]:
    """One, or one for each split. Below the user's folder, only their usual names count."""
    files = [file for file in visible(folder) if file.is_file()]
    named = [file for file in files if file.name.lower().partition(".")[0] == "manifest"]
    found = [f for f in named if f.suffix.lower() in {*TABLE_SUFFIXES, PARQUET}] or [
        file
        for file in files
        if file.stem.lower() in MANIFEST_NAMES and (is_parquet(file) or _lists_paths(file))
    ]
    # One that cannot be read is refused, or its splits would be lost.
    found = found or [f for f in named if f.suffix.lower() in {*LIST_SUFFIXES, *UNREAD}][:1]
    if not (found or is_below):
        stems = {file.stem for file in files if file.suffix.lower() in media_suffixes()}
        found = [file for file in files if file.stem not in stems and _lists_paths(file)]
    splits = [named_split(file.stem) for file in found]
    if found[1:] and (None in splits or len(set(splits)) < len(splits)):
        names = first_few(file.name for file in found)
        raise BenchError(f"{folder} holds several manifests: {names}. Give one of them as --data.")
    return found


def _lists_paths(table: Path) -> bool:
    if table.suffix.lower() not in LIST_SUFFIXES or not table.is_file():
        return False
    text, suffix = _start_of(table), table.suffix.lower()

    def has(*columns: Sequence[str]) -> bool:
        if is_json(text) or suffix == ".json":
            return all(any(f'"{n}":' in text[:2000].lower() for n in names) for names in columns)
        return bool(find_header(text, *columns))

    if any(name in table.stem.lower() for name in MANIFEST_NAMES):
        return has(PATHS)
    # Settings have paths too, and notes or predictions also name their files.
    return (suffix != ".json" and has(["path"])) or has(PATHS, [*TEXTS, "split"])


def _start_of(table: Path) -> str:
    # Only the header matters here; a manifest in another encoding is refused when it is read.
    with table.open(encoding="utf-8-sig", errors="ignore") as file:
        return file.read(limits.LINE.most).replace("\0", "")


def _joined(parts: Sequence[Dataset], root: Path) -> Dataset:
    if len(parts) == 1:
        return parts[0]
    items = _with_unique_ids([item for part in parts for item in part.items], root)
    return replace(parts[0], items=items, unmatched=[s for part in parts for s in part.unmatched])


def _with_other_lists(dataset: Dataset, root: Path, manifests: Sequence[Path]) -> Dataset:
    """Before everything is taken for test data, look for a file that says otherwise."""
    if not dataset.items or any(item.split != "test" for item in dataset.items):
        return dataset
    stems = {item.path.stem for item in dataset.items}
    others = [
        f for f in visible(root) if f.is_file() and f.stem not in stems and f not in manifests
    ]
    if any(file.name.lower() == f"{split}.txt" for file in others for split in SPLITS):
        return apply_splits(dataset, root)
    has_texts = any(item.text is not None for item in dataset.items)
    for file in others:
        is_sheet = UNREAD.get(file.suffix.lower(), [""])[0] == "a spreadsheet"
        is_named = named_split(file.stem) in ("train", "dev") or "split" in file.stem.lower()
        if is_sheet and (is_named or file.stem.lower() in MANIFEST_NAMES or not has_texts):
            check_format(file)
        if not has_texts and file.stem.lower() in MANIFEST_NAMES and file.suffix in TABLE_SUFFIXES:
            load_manifest(file)  # It says what the table lacks.
        if file.suffix.lower() in LIST_SUFFIXES - {".json"} and (
            is_named or find_header(_start_of(file), ["split", "subset"])
        ):
            raise BenchError(
                f"{file} seems to give splits, in a form that silentbench does not read. Make it a "
                "manifest with the columns path and split, or move it away."
            )
    return dataset


def _load_loose_files(root: Path) -> Dataset:
    found = list(_below(root, root))
    items = [each for each in found if isinstance(each, Item)]
    splits = settled([item.split for item in items], split_of_place(root))
    items = [replace(item, split=split) for item, split in zip(items, splits, strict=True)]
    unmatched = [each for each in found if isinstance(each, str)] + without_split(items)
    return Dataset("folder", _with_unique_ids(items, root), unmatched)


def _with_unique_ids(items: list[Item], root: Path) -> list[Item]:
    if len({item.id for item in items}) == len(items):
        return items
    return [
        replace(i, id=(i.path.parent.relative_to(root, walk_up=True) / i.id).as_posix())
        for i in items
    ]


def _below(folder: Path, root: Path) -> Iterator[Item | str]:
    """Its recordings, with the splits that their folders name, and a sentence for each stray text.
    A folder of frames is a video."""
    split = named_split(*folder.relative_to(root).parts)
    if folder != root and (manifests := _manifests_in(folder, is_below=True)):
        listed = _load_manifest(manifests[0]).items
        is_divided = any(item.split != "test" for item in listed)
        yield from listed if is_divided else (replace(item, split=split) for item in listed)
        return
    groups: dict[str, list[Path]] = defaultdict(list)
    chapter: dict[str, str] = {}
    media = media_suffixes()
    for entry in users_entries(folder):
        if entry.is_dir() and not holds_frames(entry):
            yield from _below(entry, root)
        elif entry.is_dir():
            groups[entry.name].append(entry)
        elif entry.name.lower().endswith(CHAPTER):
            chapter |= read_kaldi(entry)
        elif entry.suffix.lower() in PLAIN_SUFFIXES:  # also a.wav.txt, and LibriTTS's own
            groups[without_media_suffix(entry.stem).removesuffix(".normalized")].append(entry)
        elif entry.suffix.lower() in media:
            groups[entry.stem].append(entry)
    for name, files in groups.items():
        yield _recording(name, files, split, chapter.get(name))


def _recording(name: str, files: list[Path], split: str | None, text: str | None) -> Item | str:
    texts = [file for file in files if file.suffix.lower() in PLAIN_SUFFIXES]
    sounds = [file for file in files if file.suffix.lower() in AUDIO_SUFFIXES]
    videos = [file for file in files if file not in texts and file not in sounds]
    if any(file.suffix.lower() in HEADER_SUFFIXES for file in videos):
        videos = [file for file in videos if file.suffix.lower() != ".mraw"]
    if not (videos or sounds):
        return f"{texts[0]} has no recording of the same name."
    if len(videos) > 1 or len(sounds) > 1:
        names = first_few(file.name for file in files if file not in texts)
        raise BenchError(f"{files[0].parent} holds {names}. Keep one, or write a manifest.")
    if texts:  # a.txt before a.lab, which may hold phones, and before a.wav.txt
        text = read_sidecar(min(texts, key=lambda f: (f.suffix.lower() != ".txt", len(f.name))))
    return Item(
        name, (videos or sounds)[0], text, split, audio=sounds[0] if videos and sounds else None
    )


def holds_frames(folder: Path) -> bool:
    files = visible(folder)
    suffixes = Counter(file.suffix.lower() for file in files)
    images = sum(suffixes[suffix] for suffix in IMAGE_SUFFIXES)
    # Multi-page TIFFs, each with its transcript, are videos of their own.
    stems = {file.stem for file in files if file.suffix.lower() == ".txt"}
    is_labelled = any(f.suffix.lower() in media_suffixes() for f in files if f.stem in stems)
    return images > max(len(files) / 2, 1) and not is_labelled


FOLDER = Corpus(
    "folder",
    load_folder,
    "Your own recordings: a manifest, a Kaldi data folder, or media with .txt files.",
)
