"""A board as a table: its columns and notes, and the Markdown, CSV and LaTeX that are committed."""

from itertools import count, groupby
from urllib.parse import quote

lazy import pandas as pd

from silentbench.boards.board import Board, Entry
from silentbench.boards.files import Files
from silentbench.boards.formats import Figure, Table, markdown_heading
from silentbench.metrics.metric import Metric
from silentbench.progress import counted
from silentbench.results.record import Record
lazy from silentbench.metrics import statistics

PAGE, FOLDER = "README.md", "tables"
INTRODUCTION = """\
# Leaderboard

Measured results, on one board for each task, dataset and condition. `bench leaderboard` writes this
page, and a site with plots and each result's errors in `site/index.html`.
"""
HOW_TO_ADD = [
    "bench new-system mine",
    "bench run --system mine.yaml --task asr-cer --out results/mine",
    "bench submit results/mine",
    "bench leaderboard",
]
# The columns after the metrics, by their names in CSV. The judge comes first, to stand beside the
# metrics of text, which come last.
TITLES = {
    "judge_on_references": "Judge on real audio",
    "failed": "Failed",
    "parameters": "Parameters",
    "real_time_factor": "RTF",
    "recipe": "Recipe",
    "encoder": "Encoder",
    "seen_in_training": "Seen in training",
    "scored_again": "Scored again",
}
MEANINGS = {
    "failed": "Items that were missing, crashed or timed out. They are scored as empty text or "
    "silence.",
    "real_time_factor": "Real-time factor: the system's time over the recordings' length, on its "
    "own hardware.",
    "encoder": "The pretrained models that the system loads.",
    "seen_in_training": "Test items whose sentence any stage of training saw, where the harness "
    "did that training.",
    "scored_again": "Whether bench verify computed these scores again from the raw predictions "
    "and the corpus's references.",
}
SHOWN_IF_EMPTY = ["parameters", "real_time_factor"]


def table_files(boards: list[Board]) -> Files:
    files: Files = {PAGE: _page(boards)}
    for board in boards:
        files[table_path(board, "csv")] = _for_programs(board).render("csv")
        # A printed page has room for the ranking metric's interval alone.
        files[table_path(board, "tex")] = _for_people(board, board.metrics[:1]).render("latex")
    return files


def table_path(board: Board, suffix: str) -> str:
    return f"{FOLDER}/{board.slug}.{suffix}"


def _page(boards: list[Board]) -> str:
    if not boards:
        commands = "".join(f"    {command}\n" for command in HOW_TO_ADD)
        return f"{INTRODUCTION}\nThere are no results yet. To add one:\n\n{commands}"
    parts = [INTRODUCTION]
    for heading, members in groupby(boards, description):
        parts.append(markdown_heading(heading, 2) + "\n")
        for board in members:
            csv, tex = (quote(table_path(board, suffix)) for suffix in ("csv", "tex"))
            parts += [
                _for_people(board, board.metrics).render(),
                f"[CSV]({csv}) · [LaTeX]({tex})\n",
            ]
    legend = "".join(f"- **{TITLES[name]}.** {meaning}\n" for name, meaning in MEANINGS.items())
    return "\n".join([*parts, "## Columns\n", legend])


def _for_people(board: Board, with_interval: list[Metric]) -> Table:
    def score(metric: Metric, record: Record) -> Figure | None:
        if not (found := record.metrics.get(metric.name)):
            return None
        ends = interval(metric, record) if metric in with_interval else ""
        return Figure(f"{metric.show(found.value)} {ends}", found.value)

    scores = pd.DataFrame(
        [
            [_count(e.rank), e.name, *(score(m, e.record) for m in board.metrics)]
            for e in board.entries
        ],
        index=[entry.key for entry in board.entries],
        columns=["Rank", "System", *map(metric_title, board.metrics)],
    )
    cells = pd.concat([scores, facts(board).rename(columns=TITLES)], axis=1)
    return Table(
        board.title, cells, list(filter(None, [board.warning, summary(board), *notes(board)]))
    )


def _for_programs(board: Board) -> Table:
    """A task's columns are always the same, rates are fractions, and nothing is rounded."""

    def cells(entry: Entry) -> dict[str, object]:
        record = entry.record
        before = record.model_dump(include={"task", "dataset"}) | {
            "condition": ", ".join(board.labels),
            "fingerprint": record.fingerprint,
            "rank": entry.rank,
            "system": record.system,
            "variant": entry.variant,
            "role": record.role,
        }
        after = _facts(board, entry) | record.model_dump(include={"items", "protocol", "date"})
        after["warning"] = board.warning
        scores = {}
        for name in board.task.by_name:
            column = f"metric_{name}" if name in before | after else name
            for suffix, end in (("", "value"), ("_low", "low"), ("_high", "high")):
                scores[column + suffix] = getattr(record.metrics.get(name), end, None)
        return before | scores | after

    return Table(board.title, pd.DataFrame(map(cells, board.entries), dtype=object))


def metric_title(metric: Metric) -> str:
    return f"{metric.label} {'↑' if metric.higher_is_better else '↓'}"


def without_unit(metric: Metric, value: float) -> str:
    return metric.show(value).removesuffix(metric.unit)


def interval(metric: Metric, record: Record) -> str:
    """Empty with a single unit, which gives nothing to resample."""
    score = record.metrics.get(metric.name)
    if not score or record.resampled.count == 1:
        return ""
    return f"[{without_unit(metric, score.low)}, {without_unit(metric, score.high)}]"


def facts(board: Board) -> pd.DataFrame:
    """The columns of `TITLES` that the board shows, with a row for each entry's key."""
    keys, rows = zip(*((e.key, _facts(board, e)) for e in board.entries), strict=True)
    cells = pd.DataFrame(rows, index=keys, dtype=object)
    return cells.loc[:, cells.notna().any() | cells.columns.isin(SHOWN_IF_EMPTY)]


def _facts(board: Board, entry: Entry) -> dict[str, object]:
    record, judged = entry.record, None
    if record.judge and board.task.text_metrics:
        value = record.judge.on_references
        judged = Figure(board.task.text_metrics[0].show(value), value)
    return {
        "judge_on_references": judged,
        "failed": _count(record.failed),
        "parameters": _parameters(record.parameters),
        "real_time_factor": _speed(record.real_time_factor),
        "recipe": record.recipe or None,
        "encoder": ", ".join(record.models) or None,
        "seen_in_training": _count(record.seen_in_training),
        "scored_again": "yes" if entry.was_scored_again else entry.rank and "no",
    }


def _count(number: int | None) -> Figure | None:
    return None if number is None else Figure(f"{number:,}", number)


def _parameters(number: int | None) -> Figure | None:
    rounded = float(f"{number or 0:.3g}")
    for size, suffix in ((1e9, "B"), (1e6, "M"), (1e3, "k")):
        if rounded >= size:
            return Figure(f"{rounded / size:g}{suffix}", number)
    return _count(number)


def _speed(factor: float | None) -> Figure | None:
    if factor is None:
        return None
    return Figure("<0.0001" if factor < 1e-4 else f"{float(f'{factor:.2g}'):g}", factor)


def description(board: Board) -> str:
    return board.task.description or board.task.name


def summary(board: Board) -> str:
    items, results = counted(board.test.items, "test item"), counted(len(board.systems), "result")
    return f"{description(board)}. {items}, {results}."


def notes(board: Board) -> list[str]:
    """What a reader needs to take the board's figures for what they are."""
    task, test, records = board.task, board.test, [entry.record for entry in board.entries]
    units = sorted({(record.resampled.count, record.resampled.unit) for record in records})
    over = " or ".join(counted(number, unit.removesuffix("s")) for number, unit in units)
    lines = [
        f"Brackets hold 95% bootstrap intervals over {over}. Rows are ordered by "
        f"{task.ranking.label}, and share a rank where a paired test separates none of them."
    ]
    # Swapping within n units gives no p below 2 / 2**n.
    fewest = next(n for n in count(1) if 2 / 2**n < statistics.SIGNIFICANCE)
    if units[0][0] < fewest:
        lines.append(f"The test needs {fewest} {units[0][1]} to separate any two systems.")
    if test.origin == "simulated":
        lines.append("The video is simulated: these are not scores on a camera's recordings.")
    if test.origin is None:
        lines.append("Scored against bare references, so the recordings are not known.")
    if board.bounds:
        lines.append(
            "A floor is a sound that knows nothing of what was said. The ceiling is the true "
            "spectrogram through the vocoder. Neither is ranked."
        )
    judges = " or ".join(sorted({record.judge.system for record in records if record.judge}))
    if judges and task.text_metrics:
        label = task.text_metrics[0].label
        verb = "gets wrong in" if task.text_metrics[0].counts else "scores on"
        lines.append(
            f"{label} is what a judge ({judges}) {verb} the predicted speech. Its {label} on the "
            "real audio stands beside it."
        )
    for metric in board.metrics:
        scores = [r.metrics[metric.name] for r in records if metric.name in r.metrics]
        if left_out := max(score.left_out for score in scores):
            items = counted(left_out, "item")
            lines.append(f"{metric.label} leaves out {items} whose reference it cannot use.")
    return [*lines, f"Test set {test.fingerprint}, protocol {test.protocol}."]
