"""The commands under `bench data`."""

from pathlib import Path
from typing import Annotated

from typer import Option, Typer

import silentbench
from silentbench.cli import options, output
from silentbench.cli.options import data_options, expands
from silentbench.progress import counted

app = Typer(help="Check, split, simulate and export datasets.", no_args_is_help=True)


@app.command()
@expands("data", data_options)
def check(
    data: "silentbench.Data",
    out: Annotated[
        Path | None, Option(help="For faces: the contact sheet of crops.", metavar="FILE.png")
    ] = None,
    json: options.Json = False,
) -> None:
    """Read every file: counts, hours, and what is damaged or unmatched."""
    report = silentbench.check_data(data, out)
    if json:
        output.show_json(report)
        return
    output.show_data_report(report)
    for id, count in report.faceless_frames.items():
        print(f"{id}: {counted(count, 'frame')} with no face, taken from the nearest with one")
    if report.contact_sheet:
        print(f"The mouths' crops: {report.contact_sheet}")


@app.command()
@expands("data", data_options)
def split(
    out: Annotated[Path, Option(help="For train.txt, dev.txt and test.txt.", metavar="DIR")],
    data: "silentbench.Data",
    dev: Annotated[float, Option(help="Its share of the items.")] = 0.1,
    test: Annotated[float, Option(help="Its share of the items.")] = 0.1,
    seed: Annotated[int, Option(help="Another seed gives another split.")] = 0,
    json: options.Json = False,
) -> None:
    """Split a dataset so that no sentence is in two parts."""
    splits = silentbench.split_data(data, out, dev=dev, test=test, seed=seed)
    counts = {name: len(ids) for name, ids in splits.items()}
    if json:
        output.show_json(counts)
    else:
        print(", ".join(f"{count:,} {name}" for name, count in counts.items()))
        print(f"Use them with --splits {out}")


@app.command()
@options.spreads
@expands("data", data_options)
def simulate(
    out: Annotated[Path, Option(help="For the videos and their manifest.", metavar="DIR")],
    data: "silentbench.Data",
    overrides: options.Overrides = None,
    split: Annotated[str, Option(help="train, dev, test or all.", rich_help_panel="Data")] = "test",
    limit: options.Limit = None,
    json: options.Json = False,
) -> None:
    """Film a speech dataset as lossless videos that `folder` reads."""
    manifest = silentbench.simulate_data(
        data, out, split=split, limit=limit, overrides=overrides or []
    )
    if json:
        output.show_json({"manifest": manifest})
    else:
        print(manifest)


@app.command()
@options.spreads
@expands("data", data_options)
def export(
    task: options.Task,
    out: Annotated[Path, Option(help="For the inputs and their list.", metavar="DIR")],
    data: "silentbench.Data",
    split: options.Split = "test",
    json: options.Json = False,
) -> None:
    """Write a task's inputs under opaque ids, without answers."""
    listing = silentbench.export_data(task, data, out, split=split)
    if json:
        output.show_json({"inputs": listing})
    else:
        print(listing)
