"""The commands under `bench data` and `bench cache`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option, Typer

import silentbench
from silentbench.cli import options, output
from silentbench.cli.options import data_argument, data_options, expands, option
from silentbench.progress import file_size
lazy from silentbench.commands.cache import CachePart

app = Typer(help="Get, check, split, pack, simulate and export datasets.", no_args_is_help=True)
cache_app = Typer()


@app.command()
@expands("data", data_options)
def check(
    data: "silentbench.Data",
    out: Annotated[Path | None, option("For the page of pictures.", "FILE.png")] = None,
    json: options.Json = False,
) -> None:
    """Read every file: counts, hours, what is damaged, and how good each take is."""
    report = silentbench.check_data(data, out)
    output.show_json(report) if json else output.show_data_report(report)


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
    sizes = ", ".join(f"{count:,} {name}" for name, count in counts.items())
    output.show(json, counts, sizes, f"Use them with --splits {out}")


@app.command()
@expands("data", data_argument)
def pack(
    data: "silentbench.Data",
    name: Annotated[str, option("Its boards carry it.", "NAME", None, "--name")],
    licence: Annotated[str, option("Such as CC-BY-4.0.", "L", None, "--licence", "--license")],
    out: Annotated[Path, Option(help="For the dataset.", metavar="DIR")],
    crop: Annotated[
        bool, Option("--crop", help="Keep only each take's time and region, losslessly.")
    ] = False,
    dev: Annotated[float | None, option("Split anew, with this share for dev.", "SHARE")] = None,
    test: Annotated[float | None, option("Split anew, with this share for test.", "SHARE")] = None,
    seed: Annotated[int, Option(help="Another seed gives another new split.")] = 0,
    json: options.Json = False,
) -> None:
    """Write a dataset to publish, with a card, checksums and a fixed split."""
    folder = silentbench.pack_data(
        data, name, licence, out, crop=crop, dev=dev, test=test, seed=seed
    )
    advice = f"Fill in {folder / 'README.md'}, and use the dataset with --data {folder}"
    output.show(json, {"data": folder}, advice)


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
    output.show(json, {"manifest": manifest}, manifest)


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
    output.show(json, {"inputs": listing}, listing)


@app.command()
def get(
    name: Annotated[
        str,
        Argument(help="aishell1, librispeech, grid, their boards, or davis2014.", metavar="NAME"),
    ],
    out: Annotated[
        Path | None, Option("--out", "--data", help="By default, the corpus's name.", metavar="DIR")
    ] = None,
    mirror: Annotated[str | None, Option(help="A folder of the archives.", metavar="URL")] = None,
    checksums: Annotated[Path | None, Option(help="From md5sum.", metavar="FILE")] = None,
    json: options.Json = False,
) -> None:
    """Download, check and unpack a corpus."""
    folder = silentbench.get_data(name, out, mirror=mirror, checksums=checksums)
    output.show(json, {"data": folder}, f"Use it with --dataset {name} --data {folder}")


@cache_app.callback(invoke_without_command=True)
def cache(context: Context, json: options.Json = False) -> None:
    """Show what the cache holds."""
    if not context.invoked_subcommand:
        _show(silentbench.cache_contents(), json)


@cache_app.command()
def clear(
    kinds: Annotated[list[str] | None, Argument(metavar="[KIND]...")] = None,
    json: options.Json = False,
) -> None:
    """Empty these kinds, or all but weights and unfinished runs."""
    _show(silentbench.clear_cache(kinds or []), json)


def _show(parts: list[CachePart], as_json: bool) -> None:
    if as_json:
        return output.show_json(parts)
    print(f"{parts[0].folder.parent}: {file_size(sum(part.bytes for part in parts))}\n")
    return output.show_table(
        [
            {"kind": p.kind, "entries": p.entries, "size": file_size(p.bytes), "": p.description}
            for p in parts
        ]
    )
