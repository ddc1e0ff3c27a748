"""What a board says of each row, and in its notes. The tables and the site show the same."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from silentbench.metrics.metric import METRICS, Metric
from silentbench.metrics.statistics import SIGNIFICANCE
from silentbench.progress import counted
from silentbench.report.boards import Board, Row
from silentbench.report.formats import Cell, Number

# Swapping within n units gives no p below 2 / 2**n.
FEWEST_UNITS_TO_SEPARATE = next(n for n in range(1, 64) if 2 / 2**n < SIGNIFICANCE)


@dataclass(frozen=True)
class Column:
    name: str  # in CSV
    title: str
    cell: Callable[[Row], Cell]  # empty where it is not known
    meaning: str = ""
    is_optional: bool = False  # shown only on a board where some row has it


def count(value: int | None) -> Cell:
    return "" if value is None else Number(value, f"{value:,}")


def metric_title(metric: Metric) -> str:
    return f"{metric.label} {'↑' if metric.higher_is_better else '↓'}"


def metric_value(metric: Metric, row: Row) -> Cell:
    score = row.record.metrics.get(metric.name)
    return Number(score.value, metric.show(score.value)) if score else ""


def metric_interval(metric: Metric, row: Row) -> str:
    """Empty with a single unit, which gives nothing to resample."""
    score = row.record.metrics.get(metric.name)
    if not score or row.record.resampled.count == 1:
        return ""
    low, high = (metric.show(end).removesuffix(metric.unit) for end in (score.low, score.high))
    return f"[{low}, {high}]"


def _judged_references(row: Row) -> Cell:
    if not (judge := row.record.judge):
        return ""
    return Number(judge.on_references, METRICS["wer"].show(judge.on_references))


def _parameters(row: Row) -> Cell:
    if (number := row.record.parameters) is None:
        return ""
    rounded = float(f"{number:.3g}")
    for size, suffix in ((1e9, "B"), (1e6, "M"), (1e3, "k")):
        if rounded >= size:
            return Number(number, f"{rounded / size:g}{suffix}")
    return count(number)


def _real_time_factor(row: Row) -> Cell:
    if (factor := row.record.real_time_factor) is None:
        return ""
    return Number(factor, "<0.0001" if factor < 1e-4 else f"{float(f'{factor:.2g}'):g}")


def _scored_again(row: Row) -> Cell:
    if row.entry.was_scored_again:
        return "yes"
    return "no" if row.record.role == "system" else ""


JUDGE = Column("judge_on_references", "Judge on real audio", _judged_references, is_optional=True)
FAILED = Column(
    "failed",
    "Failed",
    lambda row: count(row.record.failed),
    "Items that were missing, crashed or timed out. They are scored as empty text or silence.",
)
PARAMETERS = Column("parameters", "Parameters", _parameters)
SPEED = Column(
    "real_time_factor",
    "RTF",
    _real_time_factor,
    "Real-time factor: the system's time over the recordings' length, on its own hardware.",
)
RECIPE = Column("recipe", "Recipe", lambda row: row.record.recipe or "", is_optional=True)
ENCODER = Column(
    "encoder",
    "Encoder",
    lambda row: ", ".join(row.record.models),
    "The pretrained models that the system loads.",
    is_optional=True,
)
SEEN = Column(
    "seen_in_training",
    "Seen in training",
    lambda row: count(row.record.seen_in_training),
    "Test items whose sentence any stage of training saw, where the harness did that training.",
    is_optional=True,
)
SCORED_AGAIN = Column(
    "scored_again",
    "Scored again",
    _scored_again,
    "Whether bench verify computed these scores again from the raw predictions and the corpus's "
    "references.",
)
# The judge comes first, to stand beside WER, which is the last metric.
FACTS = [JUDGE, FAILED, PARAMETERS, SPEED, RECIPE, ENCODER, SEEN, SCORED_AGAIN]


def facts(board: Board, among: Sequence[Column] = FACTS) -> list[Column]:
    return [c for c in among if not c.is_optional or any(map(c.cell, board.rows))]


def numeric(board: Board, among: Sequence[Column]) -> list[Column]:
    return [c for c in among if any(isinstance(c.cell(row), Number) for row in board.rows)]


def summary(board: Board) -> str:
    return (
        f"{board.task.description}. {counted(board.test.items, 'test item')}, "
        f"{counted(len(board.systems), 'result')}."
    )


def notes(board: Board) -> list[str]:
    """What a reader needs to take the board's figures for what they are."""
    test, records = board.test, [row.record for row in board.rows]
    units = sorted({(record.resampled.count, record.resampled.unit) for record in records})
    over = " or ".join(counted(number, unit.removesuffix("s")) for number, unit in units)
    lines = [
        f"Brackets hold 95% bootstrap intervals over {over}. Rows are ordered by "
        f"{board.ranking.label}, and share a rank where a paired test separates none of them."
    ]
    if units[0][0] < FEWEST_UNITS_TO_SEPARATE:
        lines.append(
            f"The test needs {FEWEST_UNITS_TO_SEPARATE} {units[0][1]} to separate any two systems."
        )
    if test.origin == "simulated":
        lines.append("The video is simulated: these are not scores on a camera's recordings.")
    if test.origin is None:
        lines.append("Scored against bare references, so the recordings are not known.")
    if board.bounds:
        lines.append(
            "A floor is a sound that knows nothing of what was said. The ceiling is the true "
            "spectrogram through the vocoder. Neither is ranked."
        )
    if judges := sorted({record.judge.system for record in records if record.judge}):
        lines.append(
            f"WER is what a judge ({' or '.join(judges)}) gets wrong in the predicted speech. Its "
            "WER on the real audio stands beside it."
        )
    for metric in board.metrics:
        scores = [r.metrics[metric.name] for r in records if metric.name in r.metrics]
        if left_out := max(score.left_out for score in scores):
            lines.append(
                f"{metric.label} leaves out {counted(left_out, 'item')} whose reference it "
                "cannot use."
            )
    return [*lines, f"Test set {test.fingerprint}, protocol {test.protocol}."]
