"""A published table with any measured lines, laid out for reading or for a spreadsheet."""

from dataclasses import asdict, dataclass, field
from typing import Any

from silentbench.progress import counted
from silentbench.report.formats import Cell, Number, Table, render
from silentbench.report.lines import Figure, Line, distinct
from silentbench.report.published import Published, number
from silentbench.results.record import DEMO_WARNING

DASH, FLAG = "–", "†"
Grid = list[list[Cell]]  # the header first


@dataclass(frozen=True)
class Sheet:
    published: Published
    lines: list[Line]
    not_run: list[str] = field(default_factory=list)  # which runs, and why
    limit: int | None = None  # of the items of each split, where `reproduce` was given one

    @property
    def measured(self) -> list[Line]:
        return [line for line in self.lines if line.kind == "measured"]

    @property
    def shared_facts(self) -> list[str]:
        """What holds for every measured line."""
        lists = [line.all_facts for line in self.measured]
        return [fact for fact in lists[0] if all(fact in facts for facts in lists)] if lists else []

    @property
    def differences(self) -> dict[str, dict[str, Any]]:
        """The data, recipe and encoder behind each kind of figure."""
        return {
            about: {"quoted": theirs, "measured": ours}
            for about, theirs in self.published.setup.items()
            if (ours := distinct(", ".join(line.facts.get(about, [])) for line in self.measured))
        }

    def name_of(self, line: Line) -> str:
        naming = self.published.columns[: self.published.naming]
        return ", ".join(filter(None, (line.labels.get(column.name) for column in naming)))

    def own_facts(self, line: Line) -> str:
        shared = self.shared_facts
        return ", ".join(fact for fact in line.all_facts if fact not in shared)

    def to_dict(self) -> dict[str, Any]:
        return {
            "format": 1,
            "table": self.published.name,
            "title": self.published.title,
            "source": self.published.source,
            "columns": [c.model_dump(exclude_defaults=True) for c in self.published.columns],
            "lines": [asdict(line) for line in self.lines],
            "differences": self.differences,
            "not_run": self.not_run,
            "notes": self.notes(),
        }

    def render(self, format: str = "markdown") -> str:
        return render(self.as_table(is_for_reading=format != "csv"), format)

    def as_table(self, is_for_reading: bool = True) -> Table:
        title = self.published.title
        if not is_for_reading:
            grid = self._spreadsheet()
        elif self.published.transposed:
            grid = self._transposed()
        elif any(line.row is not None for line in self.measured):
            grid = self._side_by_side()
        else:
            grid = self._stacked()
        facts = ", ".join(self.shared_facts)
        title += f" (quoted, and measured{facts and ': '}{facts})" if self.measured else " (quoted)"
        return Table(title, list(map(str, grid[0])), grid[1:], self.notes())

    def notes(self) -> list[str]:
        notes = [f"Quoted from {self.published.source}.", *self.published.notes]
        differences = self.differences
        for about, theirs in self.published.setup.items():
            ours = "; ".join(differences[about]["measured"]) if about in differences else ""
            notes.append(f"Quoted {about}: {theirs}." + (ours and f" Measured: {ours}."))
        figures = [figure for line in self.measured for figure in line.figures.values()]
        if self.limit and any("limited" in line.all_facts for line in self.measured):
            notes.append(f"Limited runs score {counted(self.limit, 'item')} of their split.")
        if any(figure.low is not None for figure in figures):
            notes.append("Intervals are 95% bootstrap intervals.")
        if any(figure.deviation is not None for figure in figures):
            notes.append("Several seeds give their mean ± their sample standard deviation.")
        if self.published.tasks and any("demo" in line.all_facts for line in self.measured):
            notes.append(DEMO_WARNING)
        if self.measured:
            notes.append("Quoted and measured figures are not ranked together.")
        for line in self.lines:
            notes += [f"{FLAG} {self.name_of(line)}: {doubt}" for doubt in _doubts(line)]
        return [*notes, *self.not_run]

    def _stacked(self) -> Grid:
        """The source's rows, then the user's."""
        columns = self.published.columns
        grid: Grid = [[column.name for column in columns]]
        for line in self.lines:
            grid.append(
                [
                    _cell(line, c.name) if c.quantity else line.labels.get(c.name, "")
                    for c in columns
                ]
            )
        if self.measured:
            kinds = [": ".join(filter(None, [n.kind, self.own_facts(n)])) for n in self.lines]
            grid = [[*row, kind] for row, kind in zip(grid, ["Kind", *kinds], strict=True)]
        return grid

    def _side_by_side(self) -> Grid:
        """Other text, such as the number of epochs, is true of the source alone and is left out."""
        naming = [column.name for column in self.published.columns[: self.published.naming]]
        names = [column.name for column in self.published.figure_columns]
        quoted = {line.row: line for line in self.lines if line.kind == "quoted"}
        paired = {line.row for line in self.measured}
        grid: Grid = [
            [*naming, *(f"{n}, {kind}" for n in names for kind in ("quoted", "measured"))]
        ]
        facts = ["Measured with"]
        for line in self.lines:
            ours = line if line.kind == "measured" else None
            if ours or line.row not in paired:
                cells = [_cell(side, n) for n in names for side in (quoted.get(line.row), ours)]
                grid.append([*(line.labels.get(name, "") for name in naming), *cells])
                facts.append(self.own_facts(line))
        return [[*row, f] for row, f in zip(grid, facts, strict=True)] if any(facts[1:]) else grid

    def _transposed(self) -> Grid:
        grid: Grid = [["", *map(self.name_of, self.lines)]]
        if self.measured:
            grid.append(["Kind", *(line.kind for line in self.lines)])
        for column in self.published.figure_columns:
            grid.append([column.name, *(_cell(line, column.name) for line in self.lines)])
        facts = [self.own_facts(line) for line in self.lines]
        return [*grid, ["Measured with", *facts]] if any(facts) else grid

    def _spreadsheet(self) -> Grid:
        """One number in a cell, and on every line all that the notes would say of it."""
        fields: dict[str, list[Cell]] = {}
        for column in self.published.columns:
            if not column.quantity:
                fields[column.name] = [line.labels.get(column.name, "") for line in self.lines]
                continue
            figures = [line.figures.get(column.name, Figure("")) for line in self.lines]
            fields[column.name] = [_exact(figure) for figure in figures]
            for part in ("low", "high", "deviation"):
                values = [getattr(figure, part) for figure in figures]
                if any(value is not None for value in values):
                    cells: list[Cell] = ["" if v is None else Number(v, "") for v in values]
                    fields[f"{column.name} {part}"] = cells
        fields["Kind"] = [line.kind for line in self.lines]
        fields["Basis"] = [
            self.published.source if line.kind == "quoted" else ", ".join(line.all_facts)
            for line in self.lines
        ]
        fields["Flags"] = [" ".join(_doubts(line)) for line in self.lines]
        return [list(fields), *map(list, zip(*fields.values(), strict=True))]


def _doubts(line: Line) -> list[str]:
    return [
        f"{name} {figure.shown} {'; it '.join(figure.flags)}."
        for name, figure in line.figures.items()
        if figure.flags
    ]


def _cell(line: Line | None, name: str) -> Cell:
    if not (figure := line.figures.get(name) if line else None):
        return DASH
    shown = figure.shown + FLAG * bool(figure.flags)
    return shown if figure.value is None else Number(figure.value, shown)


def _exact(figure: Figure) -> Cell:
    if figure.value is None:
        return figure.shown
    printed = number(figure.shown)
    if printed is not None and float(printed) == figure.value:  # Its digits lose nothing.
        return Number(printed, figure.shown)
    return Number(figure.value, figure.shown)
