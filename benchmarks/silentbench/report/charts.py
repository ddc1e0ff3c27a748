"""A sheet's comparison chart. Quoted figures are hatched or dashed, and measured ones solid."""

import textwrap
from collections.abc import Callable
from pathlib import Path
from typing import Any

from matplotlib import font_manager, rc_context
from matplotlib.figure import Figure as Canvas
from matplotlib.patches import Patch
from matplotlib.text import Annotation

from silentbench.metrics.metric import METRICS
from silentbench.report.lines import Figure, Line, distinct, quoted_lines
from silentbench.report.published import Column, find_table
from silentbench.report.sheets import FLAG, Sheet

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


def draw(sheet: Sheet, path: Path) -> None:
    installed = {font.name for font in font_manager.fontManager.ttflist}
    style: Any = {
        "font.family": ["DejaVu Sans", *(font for font in CHINESE_FONTS if font in installed)],
        "font.size": 9,
        "text.parse_math": False,  # A name with dollar signs stays text.
        "axes.spines.top": False,
        "axes.spines.right": False,
        "pdf.fonttype": 42,  # Journals refuse matplotlib's default, Type 3.
    }
    with rc_context(style):
        canvas = Canvas(layout="constrained")
        height = KINDS[sheet.published.chart.kind](sheet, canvas)
        canvas.set_size_inches(WIDTH_INCHES, height)
        canvas.suptitle(sheet.published.title, fontweight="bold")
        beside = [f"Also quoted: {find_table(n).source}." for n in sheet.published.chart.beside]
        notes = "\n".join(textwrap.fill(n, NOTE_LETTERS) for n in [*sheet.notes(), *beside])
        # The legend and the notes hang below the canvas, which the saved picture grows to hold.
        under_legend = (canvas.transFigure, canvas.legends[0])
        place: Any = {"xycoords": under_legend, "va": "top", "annotation_clip": False}
        canvas.add_artist(Annotation(notes, (0.01, 0), fontsize=7, color="0.25", **place))
        canvas.savefig(path, dpi=150, bbox_inches="tight")


def _charted(sheet: Sheet) -> list[Column]:
    chosen = sheet.published.chart.columns
    return [c for c in sheet.published.figure_columns if c.name in chosen or not chosen]


def _panels(canvas: Canvas, count: int, across: int, **shared: Any) -> list[Any]:
    across = min(count, across)
    panels = list(canvas.subplots(-(-count // across), across, squeeze=False, **shared).flat)
    for spare in panels[count:]:
        spare.remove()
    return panels[:count]


def _label(name: str, kind: str, facts: str) -> str:
    return f"{name} ({kind}{facts and ': '}{facts})"


def _spread(figure: Figure) -> list[float]:
    """How far an error bar reaches down and up."""
    if figure.value is not None and figure.low is not None and figure.high is not None:
        return [max(figure.value - figure.low, 0), max(figure.high - figure.value, 0)]
    return [figure.deviation or 0] * 2


def _bars(sheet: Sheet, canvas: Canvas) -> float:
    """A panel for each column, and in it a bar for each line."""
    columns, lines = _charted(sheet), sheet.lines
    names = [
        textwrap.fill(
            _label(sheet.name_of(line), line.kind, sheet.own_facts(line)),
            48,
            break_on_hyphens=False,
        )
        if line.kind == "measured"
        else sheet.name_of(line)
        for line in lines
    ]
    is_one_scale = len({column.quantity for column in columns}) == 1
    panels = _panels(canvas, len(columns), 3, sharex=is_one_scale, sharey=True)
    shared = ", ".join(sheet.shared_facts)
    words = {"quoted": "quoted", "measured": f"measured{shared and ': '}{shared}"}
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


def _curves(sheet: Sheet, canvas: Canvas) -> float:
    """Each column against the first, for this table and those that it is compared with."""
    table, columns = sheet.published, _charted(sheet)
    across = table.columns[0].name
    sources = [
        (table, sheet.lines),
        *((t, quoted_lines(t)) for t in map(find_table, table.chart.beside)),
    ]
    curves: dict[str, list[Line]] = {}
    for source, lines in sources:
        for line in lines:
            label = _label(f"{source.system}, {source.name}", line.kind, ", ".join(line.all_facts))
            curves.setdefault(label, []).append(line)
    for panel, column in zip(_panels(canvas, len(columns), 2), columns, strict=True):
        for lines in curves.values():
            points = [line for line in lines if column.name in line.figures]
            steps = [float(line.labels[across]) for line in points]
            values = [line.figures[column.name].value for line in points]
            panel.plot(steps, values, **CURVES[lines[0].kind])
        panel.set(xlabel=across, ylabel=column.name)
    _legend(canvas, panel.lines, list(curves))
    return 2.6 * -(-len(columns) // 2)


def _rates(sheet: Sheet, canvas: Canvas) -> float:
    """Each line against the frame rate, in a panel for each split."""
    columns = _charted(sheet)
    splits = distinct(column.split or "test" for column in columns)
    rates = sorted({column.fps or 0 for column in columns})
    for panel, split in zip(_panels(canvas, len(splits), 2, sharey=True), splits, strict=True):
        for line in sheet.lines:
            own = [c for c in columns if (c.split or "test") == split and c.name in line.figures]
            figures = [line.figures[column.name] for column in own]
            spread = list(zip(*map(_spread, figures), strict=True)) or None
            values = [figure.value for figure in figures]
            panel.errorbar([column.fps for column in own], values, spread, **CURVES[line.kind])
        metric = METRICS[columns[0].quantity or ""]
        panel.set_xscale("log", base=2)
        panel.set_xticks(rates, [f"{rate:,g}" for rate in rates])
        panel.set(
            xlabel="Frames per second", ylabel=f"{split.title()} {metric.label} ({metric.unit})"
        )
    panel.set_ylim(bottom=0)
    labels = [
        _label(sheet.name_of(line), line.kind, ", ".join(line.all_facts)) for line in sheet.lines
    ]
    _legend(canvas, panel.containers, labels)
    return 3.4


def _legend(canvas: Canvas, keys: Any, labels: list[str]) -> None:
    across = len(labels) if len("".join(labels)) < 90 else 1
    labels = [textwrap.fill(label, 120) for label in labels]
    canvas.legend(
        keys, labels, loc="upper left", bbox_to_anchor=(0, 0), ncols=across, frameon=False
    )


# Each draws on the canvas, and returns the inches of height that it needs.
KINDS: dict[str, Callable[[Sheet, Canvas], float]] = {
    "bars": _bars,
    "curves": _curves,
    "rates": _rates,
}
