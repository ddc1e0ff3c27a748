"""What the name of a folder, a file or a column says about the split of its recordings."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

from silentbench.errors import BenchError, first_few

EVAL = "eval"  # the test split, unless another is called so
WORDS = {
    "train": r"(pre|re)?train(?!e[edr])[a-z]*|.*(训练|訓練).*",
    "dev": r"dev(el|elopment)?|val(id|idation)?|.*(验证|驗證|开发集|開發集).*",
    "test": r"test(ing)?|.*(测试|測試).*",
    EVAL: r"eval(uation)?|(评估|评测)集?",
}
ENDING = "(s|sets?|data|dataset|list|split)?"
SPLIT_COLUMNS = ("subset", "set", "partition", "fold", "usage", "splits", "划分")
YES_OR_NO = {"", "0", "1", "true", "false", "yes", "no", "y", "n", "x"}


@lru_cache(4096)
def splits_in(name: str) -> tuple[str, ...]:
    """Those that a name such as `train-clean-100`, `DevSet` or `aishell_test2` mentions."""
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[^\x00-\x7f]+", name)
    found = (
        split
        for word in words
        for split, pattern in WORDS.items()
        if re.fullmatch(f"(?:{pattern}){ENDING}", word.casefold())
    )
    return tuple(dict.fromkeys(found))


def named_split(*names: str) -> str | None:
    """Of nested folders, the outermost decides. One such as `train_test_split` yields to others."""
    found = [splits for name in names if (splits := splits_in(name))]
    return min(found, key=len)[0] if found else None


def split_of_place(path: Path) -> str | None:
    """Of a whole file or folder that a user gives. Further up, only training folders count, since
    people keep all their work in a folder named `dev`."""
    place = path.absolute()
    own = [place.name] if place.is_dir() else [place.stem, place.parent.name]
    above = [
        folder.name for folder in place.parents[:3] if re.match(r"(?i)train(\W|_|$)", folder.name)
    ]
    return next(filter(None, map(named_split, own + above)), None)


def settled(named: Sequence[str | None], whole: str | None = None) -> list[str | None]:
    """Each recording's split, from what its name says and what that of the `whole` does. One
    without a name is test data only if nothing else is; otherwise it belongs to no split."""
    has_test = "test" in named
    meanings = {
        None: None if has_test or EVAL in named else "test",
        EVAL: None if has_test else "test",
    }
    if whole in ("train", "dev"):
        meanings[None] = whole
    return [meanings.get(split, split) for split in named]


def check_no_hidden_split(
    rows: Collection[Mapping[str, Any]], columns: Iterable[str], table: object
) -> None:
    """For a table without a `split` column: none of the user's `columns` may be one in disguise."""
    for column in columns:
        cells = {"" if row.get(column) is None else str(row[column]).casefold() for row in rows}
        values = cells - {""}
        # Sentences and file names may hold such a word by chance.
        named = [
            named_split(value) for value in values if not re.search(r"\s.*\s|/|\.\w{3,4}$", value)
        ]
        held_out = [split for split in named if split not in (None, "test")]
        is_flag = splits_in(column) and values and cells <= YES_OR_NO
        is_mostly_splits = 2 * sum(map(bool, named)) > len(values) or column in SPLIT_COLUMNS
        if is_flag or (
            is_mostly_splits and (held_out or ("test" in named and len(cells) > len(named)))
        ):
            raise BenchError(
                f"{table} seems to give splits in the column '{column}' "
                f"({first_few(sorted(values))}). Name it split, or add such a column, with train, "
                "dev or test in each row."
            )
