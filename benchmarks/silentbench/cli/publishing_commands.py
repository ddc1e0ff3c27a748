"""The commands that publish scores: submissions, the leaderboard, and papers' tables."""

import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option, Typer
from typer.core import TyperCommand

import silentbench
from silentbench.cli import options, output
from silentbench.cli.options import data_options, expands, option
from silentbench.errors import BenchError
from silentbench.progress import counted
lazy from silentbench.cli.scores import show_result
lazy from silentbench.papers.paper_table import PaperTable

app = Typer()
PluginTask = Annotated[str | None, option("A plug-in's, to score with.", "T", None, "--task")]
Sounds = Annotated[Path | None, option("The sounds of a speech result.", "DIR")]
CURE = "Score the whole test set, without --splits or --limit, and edit none of the result's files."


@app.command()
def submit(
    result: Annotated[Path, Argument(help="A result's folder.")],
    out: Annotated[
        Path, Option("--out", "--results", help="The leaderboard's results.", metavar="DIR")
    ] = Path("leaderboard/results"),
    licence: Annotated[str | None, Option(help="If the card has none.", metavar="TEXT")] = None,
    training_data: Annotated[str | None, Option(help="Likewise.", metavar="TEXT")] = None,
    with_references: Annotated[
        bool, Option("--with-references", help="Keep their text, if you may publish it.")
    ] = False,
    json: options.Json = False,
) -> None:
    """Check a result, and write it as the files of a pull request."""
    folder = silentbench.submit(
        result, out, licence=licence, training_data=training_data, with_references=with_references
    )
    output.show(json, {"submission": folder}, folder)
    if not json:
        silentbench.notify("Run `bench leaderboard`, then commit both for a pull request.")


@app.command()
@expands("data", data_options)
def verify(
    data: "silentbench.Data",
    results: Annotated[
        list[Path] | None, Argument(help="By default, leaderboard/results.", metavar="[RESULT]...")
    ] = None,
    task: PluginTask = None,
    references: options.References = None,
    predictions: Sounds = None,
    json: options.Json = False,
) -> None:
    """Score results again, and check their test items and metadata."""
    verdicts = silentbench.verify(
        results or [], data, task=task, references=references, predictions=predictions
    )
    failed = [verdict for verdict in verdicts if verdict.faults]
    lines = []
    for verdict in verdicts:
        passed = (
            "ok {}: scored again" if verdict.scored_again else "consistent {}: not scored again"
        )
        lines.append(("FAILED {}" if verdict.faults else passed).format(verdict.folder))
        lines += [f"  Could not check {what}." for what in verdict.unchecked]
    total = f"{counted(len(verdicts), 'result')}, {len(failed):,} failed"
    if unscored := sum(not (verdict.faults or verdict.scored_again) for verdict in verdicts):
        total += f", {unscored:,} not scored again"
    output.show(json, verdicts, *lines, total)
    if failed:
        reasons = [f"{verdict.folder}: {'; '.join(verdict.faults)}." for verdict in failed]
        raise BenchError("\n".join([*reasons, CURE]))


@app.command()
@options.spreads
@expands("data", data_options)
def rescore(
    result: Annotated[Path, Argument(help="A result's or a submission's folder.")],
    data: "silentbench.Data",
    task: PluginTask = None,
    references: options.References = None,
    predictions: Sounds = None,
    judge: options.Judge = None,
    out: Annotated[Path | None, option("By default, beside the old one.", "DIR")] = None,
    json: options.Json = False,
) -> None:
    """Score an old result's raw predictions under today's protocol."""
    with output.systems_speak_to_stderr():
        new = silentbench.rescore(
            result,
            data,
            task=task,
            references=references,
            predictions=predictions,
            judge=judge,
            out=out,
        )
    output.show_json(new.record) if json else show_result(new)


@app.command()
def leaderboard(
    results: Annotated[Path | None, option("By default, leaderboard/results.", "DIR")] = None,
    out: Annotated[Path | None, Option(help="By default, leaderboard.", metavar="DIR")] = None,
    check: Annotated[
        bool, Option("--check", help="Write nothing, and fail if the tables are stale.")
    ] = False,
    json: options.Json = False,
) -> None:
    """Rank results: tables in Markdown, CSV and LaTeX, and a site."""
    built = silentbench.leaderboard(results, out, check=check)
    size = f"{counted(built.results, 'result')} on {counted(len(built.boards), 'board')}"
    if json:
        output.show_json(built)
    elif not check:
        print(size)
        for board in built.boards:
            print(f"  {board.title}: {counted(board.results, 'result')}")
        print(f"Tables: {built.tables}\nSite:   {built.site}")
    elif not built.outdated:
        print(f"The tables are up to date: {size}.")
    if built.outdated:
        lines = [f"  {path} is {state}" for path, state in built.outdated.items()]
        cure = "Run the same command without --check, and commit the tables."
        print("The tables do not match the results:", *lines, cure, sep="\n", file=sys.stderr)
        raise Exit(1)


Name = Annotated[str, Argument(help="From `bench list tables`.", metavar="NAME")]
Format = Annotated[str | None, option("markdown, latex, csv or html.", "NAME", "Table")]
Out = Annotated[Path | None, option("The table; as .png, .svg or .pdf, a chart.", "FILE", "Table")]
Results = Annotated[list[Path] | None, option("Add your results.", "RESULT ...", "Table", "--with")]


class SeveralAfterWith(TyperCommand):
    """`--with a b` means `--with a --with b`. The list ends at an option or an override."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        spread: list[str] = []
        for word in args:
            is_path = not word.startswith("-") and ("=" not in word or Path(word).exists())
            spread += ["--with", word] if is_path and spread[-2:-1] == ["--with"] else [word]
        return super().parse_args(ctx, spread)


@app.command(cls=SeveralAfterWith)
def table(
    name: Name,
    format: Format = None,
    out: Out = None,
    results: Results = None,
    json: options.Json = False,
) -> None:
    """Print a published table, or draw its chart."""
    _show(silentbench.table(name, results=results or [], out=out, format=format), format, out, json)


@app.command(cls=SeveralAfterWith)
@options.spreads
@expands("data", data_options)
def reproduce(
    name: Name,
    data: "silentbench.Data",
    overrides: options.Overrides = None,
    system: Annotated[list[str] | None, Option(help="Only its rows.", metavar="S")] = None,
    checkpoint: Annotated[list[str] | None, option("Only its rows; or demo.", "DIR")] = None,
    row: Annotated[list[str] | None, option("Only the rows that start so.", "NAME")] = None,
    dev: Annotated[bool, Option(help="Score the dev split too.")] = True,
    speech: options.Speech = None,
    seeds: Annotated[int | None, Option(help="Average over so many seeds.", metavar="N")] = None,
    split: options.UnusedSplit = "test",
    limit: options.Limit = None,
    format: Format = None,
    out: Out = None,
    results: Results = None,
    sweep: options.Sweep = False,
    json: options.Json = False,
) -> None:
    """Run what a published table needs, and print quoted and measured side by side."""
    if split != "test":
        raise silentbench.BenchError("A table names the splits that it needs. Drop --split.")
    with output.systems_speak_to_stderr():
        table = silentbench.reproduce(
            name,
            data,
            systems=system or [],
            checkpoints=checkpoint or [],
            rows=row or [],
            dev=dev,
            speech=speech,
            limit=limit,
            overrides=overrides or [],
            sweep=sweep,
            seeds=seeds,
            results=results or [],
            out=out,
            format=format,
        )
    _show(table, format, out, json)


def _show(table: PaperTable, format: str | None, out: Path | None, json: bool) -> None:
    if json:
        output.show_json(table.to_dict())
    elif out:
        print(f"Wrote {out}")
    else:
        print(table.render(format or "markdown"), end="")
