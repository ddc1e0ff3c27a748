"""A board's 200 clips, drawn from a corpus's test split in the same way on every machine."""

from collections import Counter
from collections.abc import Sequence
from itertools import islice

import soundfile

from silentbench.datasets.items import Dataset, Item
from silentbench.progress import notify
from silentbench.storage import digest

CLIPS = 200
LONGEST_SECONDS = 10


def sampled(name: str, items: Sequence[Item], unmatched: Sequence[str] = ()) -> Dataset:
    """The speakers take turns, each with its clips in the order of their ids' hashes. The rest
    of the test split is left out, so that nothing can train on it."""
    turns: Counter[str | None] = Counter()

    def turn(item: Item) -> int:
        turns[item.speaker] += 1
        return turns[item.speaker]

    test = sorted((i for i in items if i.split == "test"), key=lambda item: digest(item.id))
    chosen = list(islice(filter(_is_short, sorted(test, key=turn)), CLIPS))
    if 0 < len(chosen) < CLIPS:
        notify(f"The test split has only {len(chosen)} clips of {LONGEST_SECONDS} s or less.")
    return Dataset(name, [*(i for i in items if i.split != "test"), *chosen], list(unmatched))


def _is_short(item: Item) -> bool:
    try:
        return soundfile.info(item.path).duration <= LONGEST_SECONDS
    except soundfile.SoundFileError:
        return True  # A lost clip stays, and fails where it is seen, rather than change the set.
