"""`bench table`."""

from collections.abc import Sequence
from pathlib import Path

from silentbench.boards.formats import known_format
from silentbench.errors import BenchError, checked_types
from silentbench.papers.checks import quoted_lines
from silentbench.papers.paper_table import PaperTable
from silentbench.papers.published import Published, find_table
from silentbench.papers.scores import users_lines
from silentbench.storage import write_over
lazy from silentbench.papers.charts import draw

SUFFIXES = {".md": "markdown", ".tex": "latex", ".csv": "csv", ".html": "html", ".htm": "html"}
CHARTS = (".png", ".svg", ".pdf")


@checked_types
def table(
    name: str,
    *,
    results: Sequence[str | Path] = (),
    out: str | Path | None = None,
    format: str | None = None,
) -> PaperTable:
    """A published table, with a line for each system in the folders `results`.

    `out` gets the table in `format`, by default that of its suffix, or the chart if it ends in
    .png, .svg or .pdf. The returned table's `render(format)` gives the text.
    """
    published = find_table(name)
    path, format = destination(published, out, format)
    lines = [*quoted_lines(published), *users_lines(published, results)]
    return saved(PaperTable(published, lines), path, format)


def destination(
    table: Published, out: str | Path | None, format: str | None
) -> tuple[Path | None, str | None]:
    """The file, and its format unless it is a chart."""
    format = None if format is None else known_format(format)
    if out is None:
        return None, format
    path = Path(out).expanduser()
    suffix = path.suffix.lower()
    if path.is_dir():
        raise BenchError(f"{path} is a folder. Give --out a file, such as {table.name}.tex.")
    if suffix in CHARTS and format:
        raise BenchError(f"{path} would be a chart, which takes no --format. Drop it.")
    if suffix in CHARTS and not table.figure_columns:
        raise BenchError(f"{table.name} has no figures to draw. Write it as .md or .tex.")
    if not format and suffix not in (known := [*SUFFIXES, *CHARTS]):
        raise BenchError(f"{path}: give --format, or end the name in one of {', '.join(known)}.")
    return path, format or SUFFIXES.get(suffix)


def saved(table: PaperTable, path: Path | None, format: str | None) -> PaperTable:
    if path:
        with write_over(path) as scratch:
            if format:
                scratch.write_text(table.render(format), encoding="utf-8", newline="")
            else:
                draw(table, scratch)
    return table
