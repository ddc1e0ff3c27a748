"""A published table with any measured lines, laid out for reading or for a spreadsheet."""

from dataclasses import asdict, dataclass, field
from decimal import Decimal
from functools import cached_property
from typing import Any

lazy import pandas as pd

from silentbench.boards.formats import FLAG, Figure, Table
from silentbench.papers.published import Line, Published, as_figure, distinct
from silentbench.progress import counted
from silentbench.results.record import DEMO_WARNING


@dataclass(frozen=True)
class PaperTable:
    published: Published
    lines: list[Line]
    not_run: list[str] = field(default_factory=list)  # which runs, and why
    limit: int | None = None  # of the items of each split, where `reproduce` was given one

    @property
    def measured(self) -> list[Line]:
        return [line for line in self.lines if line.kind == "measured"]

    @cached_property
    def shared_facts(self) -> list[str]:
        """What holds for every measured line."""
        lists = [line.all_facts for line in self.measured]
        return [fact for fact in lists[0] if all(fact in facts for facts in lists)] if lists else []

    @property
    def measured_with(self) -> str:
        return ": ".join(distinct(["measured", ", ".join(self.shared_facts)]))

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
        return self.table(format == "csv").render(format)

    def table(self, is_spreadsheet: bool = False) -> Table:
        blank = {c.name: None if c.quantity else "" for c in self.published.columns}
        cells = pd.DataFrame([blank | n.labels | n.figures for n in self.lines], dtype=object)
        kinds = f"quoted, and {self.measured_with}" if self.measured else "quoted"
        cells = self._for_programs(cells) if is_spreadsheet else self._for_people(cells)
        return Table(f"{self.published.title} ({kinds})", cells, self.notes())

    def notes(self) -> list[str]:
        notes = [f"Quoted from {self.published.source}.", *self.published.notes]
        for about, theirs in self.published.setup.items():
            ours = "; ".join(self.differences.get(about, {}).get("measured", []))
            notes.append(f"Quoted {about}: {theirs}." + (ours and f" Measured: {ours}."))
        figures = [figure for line in self.measured for figure in line.figures.values()]
        facts = {fact for line in self.measured for fact in line.all_facts}
        if self.limit and "limited" in facts:
            notes.append(f"Limited runs score {counted(self.limit, 'item')} of their split.")
        if any(figure.low is not None for figure in figures):
            notes.append("Intervals are 95% bootstrap intervals.")
        if any(figure.deviation is not None for figure in figures):
            notes.append("Several seeds give their mean ± their sample standard deviation.")
        if self.published.measure == "scores" and "demo" in facts:
            notes.append(DEMO_WARNING)
        if self.measured:
            notes.append("Quoted and measured figures are not ranked together.")
        notes += [f"{FLAG} {self.name_of(n)}: {doubt}" for n in self.lines for doubt in _doubts(n)]
        return [*notes, *self.not_run]

    def _for_people(self, cells: pd.DataFrame) -> pd.DataFrame:
        lines, names = self.lines, [column.name for column in self.published.figure_columns]
        bases = pd.Series([line.basis(but=self.shared_facts) for line in lines])
        kinds, _, facts = (part for _, part in bases.str.partition(": ").items())
        own = {"Measured with": facts} if any(facts) else {}
        if self.published.transposed:
            cells = pd.DataFrame({"Kind": kinds} if self.measured else {}).join(
                cells[names], how="right"
            )
            cells = cells.assign(**own).set_axis(list(map(self.name_of, lines)))
            return cells.T.reset_index(names="", allow_duplicates=True)
        if all(line.row is None for line in self.measured):
            return cells.assign(Kind=bases) if self.measured else cells
        # Each quoted figure goes beside those measured for its row. Other text, such as the number
        # of epochs, is true of the source alone and is left out.
        rows, is_ours = pd.Series([line.row for line in lines], dtype=float), kinds == "measured"
        quoted = cells[~is_ours].set_axis(rows[~is_ours]).reindex(rows).set_axis(cells.index)
        sides = {"quoted": quoted, "measured": cells[is_ours]}
        pairs = {f"{name}, {kind}": side[name] for name in names for kind, side in sides.items()}
        cells = cells.iloc[:, : self.published.naming].assign(**pairs, **own)
        return cells[is_ours | ~rows.isin(rows[is_ours])]

    def _for_programs(self, cells: pd.DataFrame) -> pd.DataFrame:
        """One number in a cell, and on every line all that the notes would say of it."""
        fields = {}
        for name, column in cells.items():
            fields[name] = column.map(_exact)
            for part in ("low", "high", "deviation"):
                values = pd.Series([getattr(cell, part, None) for cell in column])
                fields |= {f"{name} {part}": values} if values.notna().any() else {}
        source = self.published.source
        return pd.DataFrame(fields).assign(
            Kind=[line.kind for line in self.lines],
            Basis=[source if n.kind == "quoted" else ", ".join(n.all_facts) for n in self.lines],
            Flags=[" ".join(_doubts(line)) for line in self.lines],
        )


def _doubts(line: Line) -> list[str]:
    flagged = {name: figure for name, figure in line.figures.items() if figure.flags}
    return [f"{name} {f.shown} {'; it '.join(f.flags)}." for name, f in flagged.items()]


def _exact(cell: Figure | str | None) -> object:
    """A figure's own digits, trailing zeros included, where they lose nothing."""
    if not isinstance(cell, Figure) or as_figure(cell.shown).value != cell.value:
        return cell
    return cell.shown if cell.value is None else Decimal(cell.shown.replace(",", ""))
