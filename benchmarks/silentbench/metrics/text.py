"""Error rates: edit counts, which add up over items."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass, field
from itertools import zip_longest

import numpy as np
lazy import jiwer

from silentbench.metrics.metric import Metric, Row

COUNTS = ("errors", "length", "substitutions", "deletions", "insertions")
GAP = ""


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


def align(reference: Sequence[str], hypothesis: Sequence[str]) -> list[tuple[str, str]]:
    """Pairs of units along the alignment that is scored, with `GAP` opposite an extra one."""
    (chunks,) = jiwer.process_words(" ".join(reference), " ".join(hypothesis)).alignments
    return [
        pair
        for chunk in chunks
        for pair in zip_longest(
            reference[chunk.ref_start_idx : chunk.ref_end_idx],
            hypothesis[chunk.hyp_start_idx : chunk.hyp_end_idx],
            fillvalue=GAP,
        )
    ]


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

    def has(self, row: Row) -> bool:
        return f"{self.prefix}length" in row

    def terms(self, rows: Sequence[Row]) -> tuple[np.ndarray, np.ndarray]:
        errors, lengths = ([row.get(self.prefix + key, 0) for row in rows] for key in COUNTS[:2])
        return np.array(errors, float), np.array(lengths, float)

    def totals(self, rows: Sequence[Row]) -> dict[str, int]:
        return {name: sum(row[self.prefix + name] for row in rows) for name in COUNTS}


def characters(text: str) -> list[str]:
    return list(text.replace(" ", ""))


CER = ErrorRate("cer", characters, label="CER", counts="character")
WER = ErrorRate("wer", str.split, label="WER", counts="word")
