"""Kaldi's data folders: `wav.scp` and `text`, and optionally `utt2spk` and `segments`."""

from pathlib import Path

from silentbench.datasets.items import SPLITS, Dataset, Item, as_split
from silentbench.datasets.split_names import named_split, settled, split_of_place
from silentbench.datasets.transcripts import read_kaldi
from silentbench.errors import BenchError, first_few
from silentbench.media.video import WHOLE, View


def load_kaldi(root: Path) -> Dataset | None:
    """One data folder, or one for each split below `root`. None, if there is neither."""
    if (root / "wav.scp").exists():
        return _load_kaldi(root, *settled([split_of_place(root)]))
    folders = [scp.parent for scp in sorted(root.glob("*/wav.scp"))]
    said = [named_split(folder.name) for folder in folders]
    splits = {f: split for f, name, split in zip(folders, said, settled(said), strict=True) if name}
    chosen: dict[Path, str] = {}
    for split in SPLITS:
        # Recipes keep copies and subsets beside a split, such as train_sp and train_10k.
        fitting = [folder for folder in splits if splits[folder] == split]
        exact = [folder for folder in fitting if as_split(folder.name)]
        if not exact and fitting[1:]:
            raise BenchError(
                f"{root} has several {split} sets: {first_few(f.name for f in fitting)}. Give one "
                f"of them as --data, or name one {split}."
            )
        chosen |= dict.fromkeys(exact or fitting, split)
    if not chosen:
        return None
    parts = [_load_kaldi(folder, split) for folder, split in chosen.items()]
    skipped = [
        f"{folder} is not named train, dev or test. Give it as --data to use it."
        for folder in folders
        if folder not in chosen
    ]
    items = [item for part in parts for item in part.items]
    return Dataset("folder", items, skipped + [line for part in parts for line in part.unmatched])


def _load_kaldi(folder: Path, split: str | None) -> Dataset:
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
    places = [
        base / entry.replace("\\", "/") for base in (folder, Path.cwd(), *folder.absolute().parents)
    ]
    return next((place for place in places if place.exists()), places[0]).absolute()


def _segment(folder: Path, id: str, entry: str, recordings: dict[str, Path]) -> tuple[Path, View]:
    source, fields = f"{folder / 'segments'}, '{id}'", entry.split()
    if len(fields) < 3 or fields[0] not in recordings:
        raise BenchError(f"{source}: write a recording of wav.scp, a start and an end.")
    end = None if fields[2].startswith("-1") else fields[2]
    return recordings[fields[0]], View.parse({"start": fields[1], "end": end}, source)
