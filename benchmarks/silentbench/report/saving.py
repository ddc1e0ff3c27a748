"""Where a sheet goes: a file whose suffix says what it holds."""

from dataclasses import dataclass
from pathlib import Path

from silentbench.errors import BenchError, unknown_name
from silentbench.report.formats import FORMATS
from silentbench.report.published import Published
from silentbench.report.sheets import Sheet
from silentbench.storage import write_over
lazy from silentbench.report.charts import draw

SUFFIXES = {".md": "markdown", ".tex": "latex", ".csv": "csv", ".html": "html", ".htm": "html"}
CHARTS = (".png", ".svg", ".pdf")


@dataclass(frozen=True)
class Destination:
    path: Path | None
    format: str | None  # None for a chart

    @classmethod
    def check(cls, table: Published, out: str | Path | None, format: str | None) -> Destination:
        """Comes before any run, so that a slip costs no time."""
        if format is not None and format not in FORMATS:
            raise unknown_name("format", format, FORMATS)
        if out is None:
            return cls(None, format)
        path = Path(out).expanduser()
        suffix = path.suffix.lower()
        if path.is_dir():
            raise BenchError(f"{path} is a folder. Give --out a file, such as {table.name}.tex.")
        if suffix in CHARTS:
            if format:
                raise BenchError(f"{path} would be a chart, which takes no --format. Drop it.")
            if not table.figure_columns:
                raise BenchError(f"{table.name} has no figures to draw. Write it as .md or .tex.")
            return cls(path, None)
        if not (format := format or SUFFIXES.get(suffix)):
            known = ", ".join([*SUFFIXES, *CHARTS])
            raise BenchError(f"{path}: give --format, or end the name in one of {known}.")
        return cls(path, format)

    def write(self, sheet: Sheet) -> None:
        if not self.path:
            return
        with write_over(self.path) as scratch:
            if self.format:
                scratch.write_text(sheet.render(self.format), encoding="utf-8", newline="")
            else:
                draw(sheet, scratch)
