"""`bench leaderboard`."""

from dataclasses import dataclass
from pathlib import Path

from silentbench.boards import files, site, tables
from silentbench.boards.board import Entry, make_boards, make_entry
from silentbench.errors import BenchError, checked_types, decoding, existing
from silentbench.papers.checks import quoted_lines
from silentbench.papers.paper_table import PaperTable
from silentbench.papers.published import published_tables
from silentbench.parallel import in_workers
from silentbench.progress import notify, track
from silentbench.results.folder import FLOOR_RESULTS, find_results, read_result

OUT = Path("leaderboard")
RESULTS = OUT / "results"
RESULTS_FOR_WORKERS = 50  # Fewer are read before other processes have started.


@dataclass(frozen=True)
class BuiltBoard:
    title: str
    results: int
    csv: Path
    latex: Path


@dataclass(frozen=True)
class Leaderboard:
    results: int  # the ranked rows of all boards
    boards: list[BuiltBoard]
    tables: Path  # the Markdown page
    site: Path  # the first page
    outdated: dict[str, str]  # with `check`, each file that is "stale", "missing" or "left over"


@checked_types
def leaderboard(
    results: str | Path | None = None, out: str | Path | None = None, *, check: bool = False
) -> Leaderboard:
    """Rank every result under `results`, and write tables and a site in `out`.

    They default to `leaderboard/results` and `leaderboard`. With `check`, nothing is written, and
    `outdated` names the tables that a build would change.
    """
    out = Path(out).expanduser() if out else OUT
    entries, details = _read(_find(results), with_details=not check)
    boards = make_boards(entries)
    committed = tables.table_files(boards)
    outdated = files.differences(out, committed, [tables.FOLDER]) if check else {}
    if not check:
        quoted = {n: PaperTable(t, quoted_lines(t)).table() for n, t in published_tables().items()}
        # The site has its own copy of each board's tables, so that its folder can be served alone.
        served = {name: text for name, text in committed.items() if name != tables.PAGE}
        served |= site.site_files(boards, details, quoted)
        served = {f"{site.FOLDER}/{name}": content for name, content in served.items()}
        files.write(out, committed | served, [tables.FOLDER, site.FOLDER])
    built = []
    for board in boards:
        csv, latex = (out / tables.table_path(board, suffix) for suffix in ("csv", "tex"))
        built.append(BuiltBoard(board.title, len(board.systems), csv, latex))
    count = sum(board.results for board in built)
    return Leaderboard(count, built, out / tables.PAGE, out / site.FOLDER / site.INDEX, outdated)


def _find(results: str | Path | None) -> list[Path]:
    """Only the default may be absent: a mistyped folder must not empty the tables."""
    folder = existing(results) if results else RESULTS
    if folder.is_file():
        raise BenchError(f"{folder} is a file. Give --results a folder that holds results.")
    found = find_results(folder) if folder.exists() else []
    if not found:
        notify(
            f"There are no results in {folder}. Add one with `bench submit RESULT`, or name "
            "another folder, as in `--results results`."
        )
    return found


def _read(folders: list[Path], with_details: bool) -> tuple[list[Entry], dict[str, site.Details]]:
    listed, title = set(folders), "Reading results"
    # A result brings its floors along.
    folders = [f for f in folders if f.parent.name != FLOOR_RESULTS or f.parents[1] not in listed]
    if len(folders) < RESULTS_FOR_WORKERS:
        parts = [_read_one(folder, with_details) for folder in track(folders, title)]
    else:
        paths = [folder.absolute() for folder in folders]
        parts = in_workers(lambda w, path: w.call(_read_one, path, with_details), paths, title)
    found = [pair for part in parts for pair in part]
    details: dict[str, site.Details] = {}
    for entry, own in found:
        # One copy of a result may hold its sounds where another does not.
        if own and (entry.key not in details or own.exhibits):
            details[entry.key] = own
    return [entry for entry, _ in found], details


def _read_one(folder: Path, with_details: bool) -> list[tuple[Entry, site.Details | None]]:
    whole, found = read_result(folder), []
    for result in (whole, *whole.floors):
        with decoding(result.folder or folder):
            found.append((make_entry(result), site.details_of(result) if with_details else None))
    return found
