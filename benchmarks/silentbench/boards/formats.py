"""A table as Markdown, LaTeX, CSV or HTML, in which text stays text."""

import html
import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

lazy import pandas as pd
lazy from jinja2 import Template

from silentbench.errors import unknown_name

DASH, FLAG = "–", "†"
TEMPLATES = Path(__file__).with_name("templates")

# Each cell is a text, a `Figure` or missing. As an alias, it does not import pandas.
type Cells = pd.DataFrame


@dataclass(frozen=True)
class Figure:
    """A number in a table. CSV gets `value`, and the formats that people read get `shown`."""

    shown: str
    value: float | None = None  # None for a list, such as a network's strides
    low: float | None = None  # the 95% interval of one result
    high: float | None = None
    deviation: float | None = None  # over several seeds
    flags: list[str] = field(default_factory=list)  # why it is in doubt
    results: list[str] = field(default_factory=list)  # the folders that it comes from

    def __str__(self) -> str:
        return self.shown + FLAG * bool(self.flags)


@dataclass(frozen=True)
class Table:
    """CSV holds only the cells, so a label that a figure needs belongs in a column."""

    title: str
    cells: Cells
    notes: Sequence[str] = ()

    @property
    def rows(self) -> list[list[Any]]:
        return self.cells.to_numpy(object, na_value=DASH, copy=True).tolist()

    @property
    def sides(self) -> list[str]:
        """Where each column's cells line up: numbers on the right."""
        return ["right" if each else "left" for each in self.cells.map(is_number).any()]

    def render(self, format: str = "markdown") -> str:
        """With a final line break. HTML is a whole page; LaTeX is one float."""
        return FORMATS[known_format(format)](self)


def is_number(cell: object) -> bool:
    return isinstance(cell, Figure) and cell.value is not None


def known_format(name: str) -> str:
    if name not in FORMATS:
        raise unknown_name("format", name, FORMATS)
    return name


def _one_line(cell: object) -> str:
    """Line breaks, a terminal's escapes and changes of writing direction become a space."""
    return re.sub(r"[\x00-\x20\x7f-\x9f\u2028-\u202e\u2066-\u2069]+", " ", str(cell)).strip()


# Markdown is also what the terminal shows, so a sign is escaped only where it could be markup.
_MARKUP = re.compile(r"[\\`*<|~$]|&(?=#?\w+;)|(?<=\])[(\[:]|(?<![^\W_])_|_(?![^\W_])")


def _markdown_text(cell: object) -> str:
    return _MARKUP.sub(r"\\\g<0>", _one_line(cell))


def markdown_heading(text: str, level: int) -> str:
    return "#" * level + " " + _markdown_text(text).replace("#", r"\#")


def _markdown(table: Table) -> str:
    cells = table.cells.map(_markdown_text, na_action="ignore").rename(columns=_markdown_text)
    sides = table.sides if len(cells) else None
    grid = (
        cells.astype(object)
        .fillna(DASH)
        .to_markdown(index=False, disable_numparse=True, colalign=sides)
    )
    # A note starts a block, where these signs would open a heading, a quotation or a list.
    opening = re.compile(r"^(\d+(?=[.)] )|(?=[-+#>]))")
    notes = "\n".join("- " + opening.sub(r"\1\\", _markdown_text(note)) for note in table.notes)
    return "\n\n".join(filter(None, [markdown_heading(table.title, 3), grid, notes])) + "\n"


_LATEX = str.maketrans(
    {sign: f"\\{sign}" for sign in "#$%&_{}"}
    | {sign: f"{{{sign}}}" for sign in "[]*"}  # These would be arguments of the last row's end.
    | {
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        "`": r"\textasciigrave{}",
        '"': r"\texttt{\char34}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "±": r"$\pm$",
        "×": r"$\times$",
        "−": "$-$",
        "–": "--",
        "—": "---",
        "≤": r"$\le$",
        "≥": r"$\ge$",
        "↑": r"$\uparrow$",
        "↓": r"$\downarrow$",
        "†": r"\dag{}",
        "‡": r"\ddag{}",
    }
)


def _latex_text(cell: object) -> str:
    text = _one_line(cell)
    if is_number(cell):
        text = re.sub(r"(?<!\w)-(?=\d)", "−", text)
    return text.translate(_LATEX | {ord("-"): "-{}"} if "--" in text else _LATEX)


def _latex(table: Table) -> str:
    def line(cells: Iterable[object]) -> str:
        return " & ".join(map(_latex_text, cells)) + r" \\"

    lines = [
        r"\begin{table}[htbp]",
        r"\centering",
        rf"\caption{{{_latex_text(table.title)}}}",
        r"\providecommand{\resizebox}[3]{#3}% With graphicx, a wide table shrinks to fit.",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{{''.join(side[0] for side in table.sides)}}}",
        r"\toprule",
        line(table.cells.columns),
        r"\midrule",
        *map(line, table.rows),
        r"\bottomrule",
        r"\end{tabular}}",
        r"\par\smallskip\footnotesize\raggedright",
        *(rf"{_latex_text(note)}\par" for note in table.notes),
        r"\end{table}",
    ]
    body = "\n".join(lines)
    needs = r"% Needs \usepackage{booktabs}"
    if max(body) > "\u017f":  # pdfLaTeX stops at the Latin alphabets.
        needs += ", and XeLaTeX with a font for its letters (ctex for Chinese)"
    return f"{needs}\n{body}\n"


def _csv_field(cell: Any) -> str:
    """A cell may also be a bare number."""
    if isinstance(cell, str):
        # A spreadsheet runs what starts with one of these signs, unless an apostrophe comes first.
        return f"'{cell}" if re.match(r"[\t\r]|\s*[-+=@－＋＝＠]", cell) else cell
    number: Any = cell.value if isinstance(cell, Figure) else cell
    return str(number) if math.isfinite(number) else ""


def _csv(table: Table) -> str:
    fields = table.cells.map(_csv_field, na_action="ignore").rename(columns=_csv_field)
    return fields.to_csv(index=False, lineterminator="\n")


def _html(table: Table) -> str:
    source = (TEMPLATES / "table.html").read_text("utf-8")
    page = Template(source, trim_blocks=True, finalize=lambda text: html.escape(_one_line(text)))
    return page.render(table=table) + "\n"


FORMATS = {"markdown": _markdown, "latex": _latex, "csv": _csv, "html": _html}
