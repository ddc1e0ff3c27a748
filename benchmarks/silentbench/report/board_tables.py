"""The files that are committed: one Markdown page, and a CSV and a LaTeX table for each board."""

import math
from urllib.parse import quote

from silentbench.metrics.metric import Metric
from silentbench.report import columns
from silentbench.report.boards import Board, Row
from silentbench.report.formats import Cell, Number, Table, render
from silentbench.report.generated import Files, marked

PAGE, FOLDER = "README.md", "tables"
UNKNOWN = "–"
INTRODUCTION = """\
# Leaderboard

Measured results, on one board for each task, dataset and condition. `bench leaderboard` writes this
page, and a site with plots and each result's errors in `site/index.html`.
"""
HOW_TO_ADD = [
    "bench run --system whisper-tiny --task asr-cer --out results/first",
    "bench submit results/first",
    "bench leaderboard",
]


def table_files(boards: list[Board]) -> Files:
    files = marked(PAGE, _page(boards))
    for board in boards:
        files |= marked(table_path(board, "csv"), render(_for_programs(board), "csv"))
        files |= marked(table_path(board, "tex"), render(_for_people(board, False), "latex"))
    return files


def table_path(board: Board, suffix: str) -> str:
    return f"{FOLDER}/{board.slug}.{suffix}"


def _page(boards: list[Board]) -> str:
    if not boards:
        commands = "".join(f"    {command}\n" for command in HOW_TO_ADD)
        return f"{INTRODUCTION}\nThere are no results yet. To add one:\n\n{commands}"
    parts = [INTRODUCTION]
    for task in dict.fromkeys(board.task for board in boards):
        parts.append(f"## {task.description}\n")
        for board in (board for board in boards if board.task is task):
            csv, tex = (quote(table_path(board, suffix)) for suffix in ("csv", "tex"))
            parts += [render(_for_people(board, True)), f"[CSV]({csv}) · [LaTeX]({tex})\n"]
    legend = "".join(f"- **{c.title}.** {c.meaning}\n" for c in columns.FACTS if c.meaning)
    return "\n".join([*parts, "## Columns\n", legend])


def _for_people(board: Board, every_interval: bool) -> Table:
    """A printed page has room for the ranking metric's interval alone."""

    def score(metric: Metric, row: Row) -> Cell:
        value = columns.metric_value(metric, row)
        if isinstance(value, Number) and (every_interval or metric is board.ranking):
            return Number(value.value, f"{value} {columns.metric_interval(metric, row)}".strip())
        return value

    def cells(row: Row) -> list[Cell]:
        scores = (score(metric, row) for metric in board.metrics)
        found = [columns.count(row.rank), row.name, *scores, *(fact.cell(row) for fact in facts)]
        return [cell or UNKNOWN for cell in found]

    facts = columns.facts(board)
    titles = ["Rank", "System", *map(columns.metric_title, board.metrics)]
    notes = [board.warning, columns.summary(board), *columns.notes(board)]
    return Table(
        board.title,
        titles + [fact.title for fact in facts],
        [cells(row) for row in board.rows],
        [note for note in notes if note],
    )


def _for_programs(board: Board) -> Table:
    """A task's columns are always the same, rates are fractions, and nothing is rounded."""
    ends = {"": "value", "_low": "low", "_high": "high"}

    def cells(row: Row) -> dict[str, Cell]:
        record, found = row.record, row.record.metrics
        scores = {
            name + suffix: Number(getattr(found.get(name), end, math.nan), "")
            for name in board.task.by_name
            for suffix, end in ends.items()
        }
        return {
            "task": record.task,
            "dataset": record.dataset,
            "condition": ", ".join(board.labels),
            "fingerprint": record.fingerprint,
            "rank": columns.count(row.rank),
            "system": record.system,
            "variant": row.variant,
            "role": record.role,
            **scores,
            **{fact.name: fact.cell(row) for fact in columns.FACTS},
            "items": columns.count(record.items),
            "protocol": columns.count(record.protocol),
            "date": record.date,
            "warning": board.warning,
        }

    rows = [cells(row) for row in board.rows]
    return Table(board.title, list(rows[0]), [list(row.values()) for row in rows])
