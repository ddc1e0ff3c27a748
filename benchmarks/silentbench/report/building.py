"""`bench leaderboard`."""

from dataclasses import dataclass
from pathlib import Path

from silentbench.errors import BenchError, decoding, existing
from silentbench.parallel import in_workers
from silentbench.progress import notify, track
from silentbench.report import board_tables, generated
from silentbench.report.boards import make_boards
from silentbench.report.entries import Entry, make_entry
from silentbench.report.site import pages
from silentbench.report.site.evidence import Evidence, gather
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


def leaderboard(
    results: str | Path | None = None, out: str | Path | None = None, *, check: bool = False
) -> Leaderboard:
    """Rank every result under `results`, and write tables and a site in `out`.

    They default to `leaderboard/results` and `leaderboard`. With `check`, nothing is written, and
    `outdated` names the tables that a build would change.
    """
    out = Path(out).expanduser() if out else OUT
    entries, evidence = _read(_find(results), with_evidence=not check)
    boards = make_boards(entries)
    tables, outdated = board_tables.table_files(boards), {}
    if check:
        outdated = generated.differences(out, tables, [board_tables.FOLDER])
    else:
        site = pages.site_files(boards, evidence, tables)
        generated.write(out, tables | site, [board_tables.FOLDER, pages.FOLDER])
    built = [
        BuiltBoard(
            board.title,
            len(board.systems),
            *(out / board_tables.table_path(board, suffix) for suffix in ("csv", "tex")),
        )
        for board in boards
    ]
    return Leaderboard(
        sum(board.results for board in built),
        built,
        out / board_tables.PAGE,
        out / pages.FOLDER / pages.INDEX,
        {str(path): state for path, state in outdated.items()},
    )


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


def _read(folders: list[Path], with_evidence: bool) -> tuple[list[Entry], dict[str, Evidence]]:
    listed, title = set(folders), "Reading results"
    # A result brings its floors along.
    folders = [
        f for f in folders if not (f.parent.name == FLOOR_RESULTS and f.parent.parent in listed)
    ]
    if len(folders) < RESULTS_FOR_WORKERS:
        parts = [_read_one(folder, with_evidence) for folder in track(folders, title)]
    else:
        parts = in_workers(
            lambda worker, folder: worker.call(_read_one, folder.absolute(), with_evidence),
            folders,
            title,
        )
    found = [pair for part in parts for pair in part]
    evidence: dict[str, Evidence] = {}
    for entry, gathered in found:
        # One copy of a result may hold its sounds where another does not.
        if gathered and (entry.key not in evidence or gathered.exhibits):
            evidence[entry.key] = gathered
    return [entry for entry, _ in found], evidence


def _read_one(folder: Path, with_evidence: bool) -> list[tuple[Entry, Evidence | None]]:
    whole, found = read_result(folder), []
    for result in (whole, *whole.floors):
        with decoding(result.folder or folder):
            found.append((make_entry(result), gather(result) if with_evidence else None))
    return found
