"""What `--dataset` names: a corpus, or a board that is drawn from one."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

lazy import soundfile

from silentbench.datasets.items import Dataset, Item
from silentbench.progress import notify
from silentbench.registry import Registry
from silentbench.storage import digest

BOARD_CLIPS, LONGEST_SECONDS = 200, 10


@dataclass(frozen=True)
class Download:
    terms: str  # its authors and its licence
    urls: Mapping[str, str]  # by the archive's name
    checksums: Callable[[], Mapping[str, str]] | None = None  # each archive's published MD5
    extract: Callable[[Path, Path], None] | None = None  # an archive, into a folder
    extras: Mapping[str, tuple[str, str]] = field(default_factory=dict)  # by name: a URL and an MD5


@dataclass(frozen=True)
class Corpus:
    """`load` takes the folder of `--data`, and lists the items without opening a recording."""

    name: str
    load: Callable[[Path], Dataset | Iterable[Item]]
    description: str = ""
    recognises: Callable[[Path], bool] | None = None  # its layout, for `--data` without a name
    download: Download | str | None = None  # or why there is none
    is_shipped: bool = False  # in a package, so it takes no `--data`
    is_public: bool = False  # real speech, with a test split of its own
    # What lets a submission be checked without the corpus:
    test_size: int | None = None
    is_test_set: Callable[[Listing], bool] | None = None
    texts: Callable[[Sequence[str]], dict[str, str]] | None = None  # the transcripts of these ids
    is_all_usable: bool = False  # by every metric


Listing = list[tuple[str, str, str]]  # each test item's id, sentence key and resampling unit
CORPORA = Registry("dataset", Corpus)


def listed_as(known: str) -> Callable[[Listing], bool]:
    return lambda listing: digest(listing) == known


def sampled(name: str, items: Sequence[Item], unmatched: Sequence[str] = ()) -> Dataset:
    """The speakers take turns, each with its clips in the order of their ids' hashes. The rest
    of the test split is left out, so that nothing can train on it."""
    turns: Counter[str | None] = Counter()

    def turn(item: Item) -> int:
        turns[item.speaker] += 1
        return turns[item.speaker]

    test = sorted((i for i in items if i.split == "test"), key=lambda item: digest(item.id))
    chosen = list(islice(filter(_is_short, sorted(test, key=turn)), BOARD_CLIPS))
    if 0 < len(chosen) < BOARD_CLIPS:
        notify(f"The test split has only {len(chosen)} clips of {LONGEST_SECONDS} s or less.")
    return Dataset(name, [*(i for i in items if i.split != "test"), *chosen], list(unmatched))


def _is_short(item: Item) -> bool:
    try:
        return soundfile.info(item.path).duration <= LONGEST_SECONDS
    except soundfile.SoundFileError:
        return True  # A lost clip stays, and fails where it is seen, rather than change the set.
