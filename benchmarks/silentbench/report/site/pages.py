"""The site: plain pages that open from disk, and ask nothing of the network."""

from importlib.resources import files as package_files
from typing import Any
from urllib.parse import quote

from jinja2 import Environment, PackageLoader, StrictUndefined

from silentbench.metrics.metric import METRICS
from silentbench.progress import counted
from silentbench.report import board_tables, columns, printing
from silentbench.report.boards import Board, Row
from silentbench.report.formats import Number
from silentbench.report.generated import Files, marked
from silentbench.report.published import published_tables
from silentbench.report.site import about, plots
from silentbench.report.site.evidence import Evidence
from silentbench.report.site.sweeps import find_sweeps

FOLDER, INDEX = "site", "index.html"
ASSETS = ("site.css", "site.js", "icon.svg")


def site_files(boards: list[Board], evidence: dict[str, Evidence], tables: Files) -> Files:
    """The site carries its own copy of each table, so that its folder can be served alone."""
    templates = _templates()

    def page(name: str, template: str, **values: Any) -> Files:
        root = "../" * name.count("/")
        return marked(name, templates.get_template(template).render(root=root, here=name, **values))

    files = page(
        INDEX,
        "index.html",
        boards=boards,
        sweeps=find_sweeps(boards),
        commands=board_tables.HOW_TO_ADD,
    )
    quoted = {name: printing.table(name).as_table() for name in published_tables()}
    files |= page("published.html", "published.html", tables=quoted)
    for name in ASSETS:
        files |= marked(name, (package_files(__package__) / "assets" / name).read_text("utf-8"))
    for board in boards:
        files |= page(board_page(board), "board.html", board=board)
        for name in (board_tables.table_path(board, suffix) for suffix in ("csv", "tex")):
            files[name] = tables[name]
        for row in board.rows:
            found = evidence[row.key]
            files |= page(result_page(board, row), "result.html", board=board, row=row, found=found)
            files |= {media.path: media.data for shown in found.exhibits for media in shown.media}
    return {f"{FOLDER}/{name}": data for name, data in files.items()}


def board_page(board: Board) -> str:
    return f"{board.slug}.html"


def result_page(board: Board, row: Row) -> str:
    return f"{board.slug}/{row.slug}.html"


def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        auto_reload=False,
    )
    templates.tests["figure"] = lambda cell: isinstance(cell, Number)
    templates.filters |= {"counted": counted, "thousands": "{:,}".format}
    templates.globals |= {
        "about": about,
        "columns": columns,
        "plots": plots,
        "metrics": METRICS,
        "board_link": lambda board: quote(board_page(board)),
        "result_link": lambda board, row: quote(result_page(board, row)),
        "table_link": lambda board, suffix: quote(board_tables.table_path(board, suffix)),
    }
    return templates
