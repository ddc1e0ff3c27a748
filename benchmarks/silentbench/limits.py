"""How much we take. Each limit is checked before the memory or the time is spent."""

from typing import NamedTuple

from silentbench.errors import BenchError


class Limit(NamedTuple):
    most: int
    unit: str
    cure: str

    def check(self, amount: float, culprit: object) -> None:
        if amount > self.most:
            raise BenchError(
                f"{culprit} passes the limit of {self.most:,} {self.unit}. {self.cure}"
            )


SHORTER = "Cut it with --start and --end, or with a manifest's start and end."
SOUND = Limit(2 * 3600, "seconds of sound in one item", SHORTER)
PLAYLIST = Limit(24 * 3600, "seconds in a playlist", "Take a --limit, or one --split.")
FRAMES = Limit(10_000_000, "frames in one item", SHORTER)
DROPPED_FRAMES = Limit(10_000_000, "frames dropped", "Save each stretch as a file of its own.")
SIGNALS = Limit(2_000_000_000, "values in one item's signals", f"{SHORTER} Or narrow it by --roi.")
STORED_FRAME = Limit(70_000_000, "pixels in a frame", "Export a smaller region.")
ANALYSED_FRAME = Limit(10_000_000, "pixels in a region", "Choose one with --roi X,Y,W,H.")
TEXT_FILE = Limit(256_000_000, "bytes in a file of text", "Check the path, or split the file.")
LINE = Limit(100_000, "characters in a line or a text", "Put each item on a line of its own.")
CARD = Limit(100_000, "characters in a card", "Move its data into a file that a setting names.")
NESTING = Limit(32, "levels of nesting", "Flatten it.")
CARD_VALUES = Limit(100_000, "values, counting each use of an alias", "Use fewer aliases.")
UNPACKED = Limit(64_000_000_000, "bytes, unpacked", "Check that it is the corpus's own archive.")
