"""`bench table` and `bench reproduce`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer
from typer.core import TyperCommand

import silentbench
from silentbench.cli import options, output
from silentbench.cli.options import data_options, expands
lazy from silentbench.report.sheets import Sheet

app = Typer()


def _option(help: str, metavar: str, *names: str) -> Any:
    return Option(*names, help=help, metavar=metavar, rich_help_panel="Table", show_default=False)


Name = Annotated[str, Argument(help="From `bench list tables`.", metavar="NAME")]
Format = Annotated[str | None, _option("markdown, latex, csv or html.", "NAME")]
Out = Annotated[Path | None, _option("The table; as .png, .svg or .pdf, its chart.", "FILE")]
Results = Annotated[list[Path] | None, _option("Add your results.", "RESULT ...", "--with")]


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
    checkpoint: Annotated[
        list[str] | None, Option(help="Only the rows of these weights; or demo.", metavar="DIR")
    ] = None,
    speech: Annotated[
        str | None, Option(help="A speech corpus for VSG's stage 1.", metavar="PATH")
    ] = None,
    seeds: Annotated[
        int | None, Option(help="Average over so many seeds. VSG's paper: 5.", metavar="N")
    ] = None,
    split: Annotated[str, Option(hidden=True)] = "test",  # so that `run`'s data options fit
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
        sheet = silentbench.reproduce(
            name,
            data,
            systems=system or [],
            checkpoints=checkpoint or [],
            speech=speech,
            limit=limit,
            overrides=overrides or [],
            sweep=sweep,
            seeds=seeds,
            results=results or [],
            out=out,
            format=format,
        )
    _show(sheet, format, out, json)


def _show(sheet: Sheet, format: str | None, out: Path | None, json: bool) -> None:
    if json:
        output.show_json(sheet.to_dict())
    elif out:
        print(f"Wrote {out}")
    else:
        print(sheet.render(format or "markdown"), end="")
