"""Common Voice (Ardila et al., 2020; CC0): one language of any release, with its own splits."""

from pathlib import Path

from silentbench import limits
from silentbench.datasets.corpus import Corpus, sampled
from silentbench.datasets.items import SPLITS, Dataset, Item
from silentbench.datasets.split_names import named_split
from silentbench.datasets.tables import find_header, read_table
from silentbench.errors import BenchError

COLUMNS = (["client_id"], ["path"], ["sentence"])
ABOUT_SPEAKER = ("age", "gender", "accent", "accents")


def load_commonvoice(path: Path) -> Dataset:
    return Dataset("commonvoice", [item for item, _ in _clips(path.absolute())])


def load_commonvoice_zh_200(path: Path) -> Dataset:
    clips = _clips(path.absolute())
    if other := next((locale for _, locale in clips if locale not in ("", "zh-CN")), None):
        raise BenchError(
            f"{path} holds Common Voice in '{other}', and commonvoice-zh-200 is drawn from zh-CN. "
            "Give that language's folder, or use --dataset commonvoice."
        )
    return sampled("commonvoice-zh-200", [item for item, _ in clips])


def is_commonvoice(path: Path) -> bool:
    root, tables = _layout(path)
    if not (root / "clips").is_dir():
        return False
    for table in tables.values():
        with table.open(encoding="utf-8-sig", errors="ignore") as file:
            return bool(find_header(file.read(limits.LINE.most), *COLUMNS))
    return False


def _clips(path: Path) -> list[tuple[Item, str]]:
    """Each with its locale, which early releases do not state."""
    root, tables = _layout(path)
    folder = root / "clips"
    if not (folder.is_dir() and tables):
        inner = next((clips.parent for clips in sorted(root.glob("**/clips/"))), root)
        raise BenchError(
            f"{root} is not one language of Common Voice. Give the folder that holds clips/ and "
            f"test.tsv{f', such as {inner}' if inner != root else ''}."
        )
    if strays := [table for split, table in tables.items() if split not in SPLITS]:
        raise BenchError(
            f"{strays[0]} is none of Common Voice's splits, and may hold training clips. Give "
            "test.tsv, or its folder."
        )
    clips = []
    for split, table in tables.items():
        for number, row in read_table(table, *COLUMNS):
            if not row["path"]:
                raise BenchError(f"{table}, line {number}, has no path. Remove the line.")
            id = row["path"].rpartition(".")[0] or row["path"]
            # The first releases name their clips without the suffix.
            file = folder / (f"{id}.mp3" if id == row["path"] else row["path"])
            about = {name: row[name] or None for name in ABOUT_SPEAKER if name in row}
            item = Item(id, file, row["sentence"], split, row["client_id"] or None, columns=about)
            clips.append((item, row.get("locale", "")))
    return clips


def _layout(path: Path) -> tuple[Path, dict[str, Path]]:
    """The language's folder, and its tables by split: all three, or the one that is given."""
    if path.is_file():
        is_table = path.suffix.lower() == ".tsv"
        return path.parent, {named_split(path.stem) or path.stem: path} if is_table else {}
    files = {file.name.lower(): file for file in path.glob("*.tsv", case_sensitive=False)}
    return path, {split: files[name] for split in SPLITS if (name := f"{split}.tsv") in files}


COMMON_VOICE = Corpus(
    "commonvoice",
    load_commonvoice,
    "One language of any release of Common Voice, with its own splits.",
    recognises=is_commonvoice,
    download="Mozilla serves Common Voice only after a sign-in. Download a language from "
    "https://commonvoice.mozilla.org, unpack it, and give its folder as --data.",
    is_public=True,
)
# Each release has another test split, and so another board.
ZH_200 = Corpus(
    "commonvoice-zh-200",
    load_commonvoice_zh_200,
    "Common Voice's Mandarin, tested on 200 fixed clips.",
    download=COMMON_VOICE.download,
    is_public=True,
)
