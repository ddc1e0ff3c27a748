"""`bench data get` and `bench cache`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option, Typer

import silentbench
from silentbench.cli import data_commands, options, output
from silentbench.progress import file_size
lazy from silentbench.runner.caching import CachePart

cache_app = Typer()


@data_commands.app.command()
def get(
    name: Annotated[
        str, Argument(help="aishell1, librispeech, grid, or a board of theirs.", metavar="NAME")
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
    if json:
        output.show_json({"data": folder})
    else:
        print(f"Use it with --dataset {name} --data {folder}")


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
