"""Error rates: edit counts, which add up over items."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import partial
from itertools import pairwise

import numpy as np
lazy import jiwer

from silentbench.metrics.alignment import align, closest
from silentbench.metrics.english_spelling import is_compound
from silentbench.metrics.markup import UNKNOWN
from silentbench.metrics.metric import Metric, Row
from silentbench.metrics.wording import Either, Wording

COUNTS = ("errors", "length", "substitutions", "deletions", "insertions")
RESPELLED = "respelled"  # marks a row whose counts are of other readings than the usual ones
UNKNOWN_HEARD = "⁇"

Units = tuple[list[str], list[str]]  # of a reference and a hypothesis


@dataclass(frozen=True)
class Edits:
    substitutions: int
    deletions: int
    insertions: int
    length: int  # of the reference

    @property
    def errors(self) -> int:
        return self.substitutions + self.deletions + self.insertions


def count_edits(reference: Sequence[str], hypothesis: Sequence[str]) -> Edits:
    """Both are sequences of units without spaces: characters, or words. Either may be empty."""
    if reference == hypothesis:
        return Edits(0, 0, 0, len(reference))
    found = jiwer.process_words(" ".join(reference), " ".join(hypothesis))
    return Edits(found.substitutions, found.deletions, found.insertions, len(reference))


@dataclass(frozen=True)
class ErrorRate(Metric):
    """All edits over all units of the references. `split` cuts a normalised text into units."""

    measure: None = field(default=None, init=False)
    split: Callable[[str], list[str]] | None
    _: KW_ONLY
    higher_is_better: bool = False
    lowest: float = 0
    decimals: int = 2
    unit: str = "%"
    counts: str | None = "unit"
    prefix: str = ""  # of its keys in a row. A task's first error rate has none.

    def row(self, reference: str, prediction: str) -> Row:
        assert self.split
        edits = count_edits(self.split(reference), self.split(prediction))
        return {self.prefix + name: getattr(edits, name) for name in COUNTS}

    def text_row(self, reference: Wording, prediction: Wording) -> Row:
        """The length is that of the reference's usual reading, whichever one was matched."""
        _, edits, length = self._compared(reference, prediction)
        row = {self.prefix + name: getattr(edits, name) for name in COUNTS}
        if length is None:
            return row
        return row | {f"{self.prefix}length": length, self.prefix + RESPELLED: True}

    def pairs(self, reference: Wording, prediction: Wording) -> list[tuple[str, str]]:
        """The units of both, along the alignment that is scored."""
        return align(*self._compared(reference, prediction)[0])

    def _compared(self, reference: Wording, prediction: Wording) -> tuple[Units, Edits, int | None]:
        """The units that are scored, their edits, and the usual length if they are not the usual
        units."""
        assert self.split
        said, heard = self.split(reference.text), self.split(prediction.text)
        if prediction.language and UNKNOWN in heard:  # It is wrong even against a reference's own.
            prediction = _without_unknowns(prediction)
            heard = self.split(prediction.text)
        edits = count_edits(said, heard)
        is_english = self.split is str.split and reference.language == "en"
        joins = partial(_joins, reference.closed_up | prediction.closed_up) if is_english else None
        # Another way to split may depend on the whole text. No answer at all costs the full length.
        is_searched = edits.errors and heard and (is_english or self.split is characters)
        has_choices = Either in map(type, reference.parts + prediction.parts)
        if is_searched and (has_choices or (joins and _may_join(said, heard))):
            units = closest(reference.parts, prediction.parts, self.split, joins)
            if (fewer := count_edits(*units)).errors < edits.errors:
                return units, fewer, len(said)
        return (said, heard), edits, None

    def has(self, row: Row) -> bool:
        return f"{self.prefix}length" in row

    def terms(self, rows: Sequence[Row]) -> tuple[np.ndarray, np.ndarray]:
        errors, lengths = ([row.get(self.prefix + key, 0) for row in rows] for key in COUNTS[:2])
        return np.array(errors, float), np.array(lengths, float)

    def totals(self, rows: Sequence[Row]) -> dict[str, int]:
        return {name: sum(row[self.prefix + name] for row in rows) for name in COUNTS}


def _without_unknowns(prediction: Wording) -> Wording:
    parts = (
        p.replace(UNKNOWN, UNKNOWN_HEARD) if isinstance(p, str) else p for p in prediction.parts
    )
    return replace(prediction, parts=tuple(parts))


def _joins(hyphenated: frozenset[str], first: str, second: str) -> bool:
    return first + second in hyphenated or is_compound(first, second)


def _may_join(said: list[str], heard: list[str]) -> bool:
    sides = (said, heard), (heard, said)
    return any({*map("".join, pairwise(ours))}.intersection(theirs) for ours, theirs in sides)


def characters(text: str) -> list[str]:
    return list(text.replace(" ", ""))


CER = ErrorRate("cer", characters, label="CER", counts="character")
WER = ErrorRate("wer", str.split, label="WER", counts="word")
