"""One text from the texts of a video's signals. A tie goes to the earlier, stronger signal."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import takewhile, zip_longest
from operator import itemgetter


def by_position(texts: Sequence[str]) -> str:
    """The paper's vote: the commonest token at each position, up to the first <eos>."""
    winners = (_commonest(column) for column in zip_longest(*texts, fillvalue=""))
    return "".join(takewhile(bool, winners))


def rover(texts: Sequence[str]) -> str:
    """Vote after aligning the texts, so that one insertion does not shift all that follows."""
    slots: list[list[str]] = []
    for voters, text in enumerate(texts):
        slots = _merge(slots, text, voters)
    return "".join(map(_commonest, slots))


def _commonest(votes: Iterable[str]) -> str:
    return Counter(votes).most_common(1)[0][0]


def _merge(slots: list[list[str]], text: str, voters: int) -> list[list[str]]:
    """Add a text to the slots along the alignment that disagrees with the fewest votes."""
    counts = [Counter(slot) for slot in slots]
    table = {(0, 0): (0, 0, 0)}  # (slots, characters) used: cost, and the last step in each
    for i in range(len(slots) + 1):
        for j in range(0 if i else 1, len(text) + 1):
            moves = []
            if i and j:
                moves.append((table[i - 1, j - 1][0] + voters - counts[i - 1][text[j - 1]], 1, 1))
            if i:
                moves.append((table[i - 1, j][0] + voters - counts[i - 1][""], 1, 0))
            if j:
                moves.append((table[i, j - 1][0] + voters, 0, 1))
            table[i, j] = min(moves, key=lambda move: move[0])
    merged, i, j = [], len(slots), len(text)
    while i or j:
        _, slot, character = table[i, j]
        i, j = i - slot, j - character
        merged.append([*(slots[i] if slot else [""] * voters), text[j] if character else ""])
    return merged[::-1]


METHODS = {"position": by_position, "rover": rover, "joint": itemgetter(0)}  # It has one text.
