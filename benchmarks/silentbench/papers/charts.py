"""A published table's chart. Quoted figures are hatched or dashed, and measured ones solid."""

import textwrap
from pathlib import Path
from typing import Any

from matplotlib import font_manager, rc_context
from matplotlib.figure import Figure as Canvas
from matplotlib.patches import Patch
from matplotlib.text import Annotation

from silentbench.boards.formats import FLAG, Figure
from silentbench.metrics.metric import METRICS
from silentbench.papers.checks import quoted_lines
from silentbench.papers.paper_table import PaperTable
from silentbench.papers.published import Column, Line, distinct, find_table

BARS: dict[str, dict[str, Any]] = {
    "quoted": {"facecolor": "0.87", "edgecolor": "0.5", "hatch": "///"},
    "measured": {"facecolor": "#56a0d3", "edgecolor": "#1f6fa8"},
}
CURVES: dict[str, dict[str, Any]] = {
    "quoted": {"linestyle": "--", "marker": "o", "markerfacecolor": "white", "markersize": 4},
    "measured": {"linestyle": "-", "marker": "s", "markersize": 4},
}
CHINESE_FONTS = ("Noto Sans CJK SC", "Noto Sans CJK JP", "PingFang SC", "Microsoft YaHei")
WIDTH_INCHES, LINE_INCHES, NOTE_LETTERS = 9, 0.135, 160


def draw(table: PaperTable, path: Path) -> None:
    chart, columns = table.published.chart, table.published.figure_columns
    columns = [column for column in columns if column.name in chart.columns or not chart.columns]
    installed = {font.name for font in font_manager.fontManager.ttflist}
    style: Any = {
        "font.family": ["DejaVu Sans", *(font for font in CHINESE_FONTS if font in installed)],
        "font.size": 9,
        "text.parse_math": False,  # A name with dollar signs stays text.
        "axes.spines.top": False,
        "axes.spines.right": False,
        "legend.frameon": False,
        "pdf.fonttype": 42,  # Journals refuse matplotlib's default, Type 3.
    }
    with rc_context(style):
        canvas = Canvas(layout="constrained")
        canvas.set_size_inches(WIDTH_INCHES, KINDS[chart.kind](table, columns, canvas))
        canvas.suptitle(table.published.title, fontweight="bold")
        beside = [f"Also quoted: {find_table(n).source}." for n in chart.beside]
        notes = "\n".join(textwrap.fill(n, NOTE_LETTERS) for n in [*table.notes(), *beside])
        # The legend and the notes hang below the canvas, which the saved picture grows to hold.
        under_legend = (canvas.transFigure, canvas.legends[0])
        place: Any = {"xycoords": under_legend, "va": "top", "annotation_clip": False}
        canvas.add_artist(Annotation(notes, (0.01, 0), fontsize=7, color="0.25", **place))
        canvas.savefig(path, dpi=150, bbox_inches="tight")


def _panels(canvas: Canvas, count: int, across: int, **shared: Any) -> list[Any]:
    across = min(count, across)
    panels = list(canvas.subplots(-(-count // across), across, squeeze=False, **shared).flat)
    for spare in panels[count:]:
        spare.remove()
    return panels[:count]


def _spread(figure: Figure) -> list[float]:
    """How far an error bar reaches down and up."""
    if figure.value is not None and figure.low is not None and figure.high is not None:
        return [max(figure.value - figure.low, 0), max(figure.high - figure.value, 0)]
    return [figure.deviation or 0] * 2


def _bars(table: PaperTable, columns: list[Column], canvas: Canvas) -> float:
    """A panel for each column, and in it a bar for each line."""
    lines, names = table.lines, list(map(table.name_of, table.lines))
    for place, line in enumerate(lines):
        if line.kind == "measured":
            label = f"{names[place]} ({line.basis(but=table.shared_facts)})"
            names[place] = textwrap.fill(label, 48, break_on_hyphens=False)
    is_one_scale = len({column.quantity for column in columns}) == 1
    panels = _panels(canvas, len(columns), 3, sharex=is_one_scale, sharey=True)
    words = {"quoted": "quoted", "measured": table.measured_with}
    keys: dict[str, Any] = {words[line.kind]: Patch(**BARS[line.kind]) for line in lines}
    for panel, column in zip(panels, columns, strict=True):
        for place, line in enumerate(lines):
            if (figure := line.figures.get(column.name)) and figure.value is not None:
                spread = [[reach] for reach in _spread(figure)] if any(_spread(figure)) else None
                bar = panel.barh(place, figure.value, 0.7, xerr=spread, **BARS[line.kind])
                shown = figure.shown.split(" ")[0] + FLAG * bool(figure.flags)
                panel.bar_label(bar, [shown], padding=3, fontsize=8)
        panel.margins(x=0.35)
        metric = METRICS.get(column.quantity or "")
        if metric and metric.scaled(metric.highest) < panel.dataLim.x1:
            end = panel.axvline(metric.scaled(metric.highest), color="#b2182b", linestyle=":")
            keys["the end of the metric's range"] = end
        direction = (" ↑" if metric.higher_is_better else " ↓") if metric else ""
        panel.set(xlabel=column.name + direction, ylim=(len(lines) - 0.4, -0.6))
        panel.set_yticks(range(len(lines)), names)
        panel.locator_params(axis="x", nbins=4)
    _legend(canvas, keys.values(), list(keys))
    tallest = max(name.count("\n") + 2 for name in names)
    return 0.4 + -(-len(columns) // 3) * (0.6 + len(lines) * tallest * LINE_INCHES)


def _curves(table: PaperTable, columns: list[Column], canvas: Canvas) -> float:
    """Each column against the first, for this table and those that it is compared with."""
    own, across = table.published, table.published.columns[0].name
    others = [(other, quoted_lines(other)) for other in map(find_table, own.chart.beside)]
    curves: dict[str, list[Line]] = {}
    for source, lines in [(own, table.lines), *others]:
        for line in lines:
            curves.setdefault(f"{source.system}, {source.name} ({line.basis()})", []).append(line)
    for panel, column in zip(_panels(canvas, len(columns), 2), columns, strict=True):
        for lines in curves.values():
            points = [line for line in lines if column.name in line.figures]
            steps = [float(line.labels[across]) for line in points]
            values = [line.figures[column.name].value for line in points]
            panel.plot(steps, values, **CURVES[lines[0].kind])
        panel.set(xlabel=across, ylabel=column.name)
    _legend(canvas, panel.lines, list(curves))
    return 2.6 * -(-len(columns) // 2)


def _rates(table: PaperTable, columns: list[Column], canvas: Canvas) -> float:
    """Each line against the frame rate, in a panel for each split."""
    splits = distinct(column.split or "test" for column in columns)
    rates = sorted({column.fps or 0 for column in columns})
    for panel, split in zip(_panels(canvas, len(splits), 2, sharey=True), splits, strict=True):
        for line in table.lines:
            own = [c for c in columns if (c.split or "test") == split and c.name in line.figures]
            figures = [line.figures[column.name] for column in own]
            spread = list(zip(*map(_spread, figures), strict=True)) or None
            values = [figure.value for figure in figures]
            panel.errorbar([column.fps for column in own], values, spread, **CURVES[line.kind])
        metric = METRICS[columns[0].quantity or ""]
        panel.set_xscale("log", base=2)
        panel.set_xticks(rates, [f"{rate:,g}" for rate in rates])
        panel.set_xlabel("Frames per second")
        panel.set_ylabel(f"{split.title()} {metric.label} ({metric.unit})")
    panel.set_ylim(bottom=0)
    _legend(canvas, panel.containers, [f"{table.name_of(n)} ({n.basis()})" for n in table.lines])
    return 3.4


def _legend(canvas: Canvas, keys: Any, labels: list[str]) -> None:
    across = len(labels) if len("".join(labels)) < 90 else 1
    labels = [textwrap.fill(label, 120) for label in labels]
    canvas.legend(keys, labels, loc="upper left", bbox_to_anchor=(0, 0), ncols=across)


# Each draws on the canvas, and returns the inches of height that it needs.
KINDS = {"bars": _bars, "curves": _curves, "rates": _rates}
