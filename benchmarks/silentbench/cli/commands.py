"""The commands that run systems. Each command is one call of a function of `silentbench`."""

import shlex
from pathlib import Path
from typing import Annotated
lazy from importlib.metadata import version

from typer import Argument, Exit, Option, Typer

import silentbench
from silentbench.cli import (
    data_commands,
    file_commands,
    options,
    output,
    publishing_commands,
    record_commands,
)
from silentbench.cli.options import data_options, expands, option
from silentbench.progress import is_assistant
lazy from silentbench.cli.scores import show_comparison, show_groups, show_result

app = Typer(
    help="A benchmark for recovering speech from video that has no sound.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)
app.add_typer(file_commands.app)
app.add_typer(publishing_commands.app)
app.add_typer(data_commands.app, name="data")
app.add_typer(record_commands.app, name="record")
app.add_typer(data_commands.cache_app, name="cache")


def _show_version(is_asked: bool) -> None:
    if is_asked:
        print("silentbench", version("silentbench"))
        raise Exit


@app.callback()
def _before_any_command(
    version: Annotated[
        bool, Option("--version", help="Show the version.", callback=_show_version)
    ] = False,
) -> None:
    pass


@app.command("list")
def list_(
    kind: Annotated[str | None, Argument(metavar="[systems|tasks|datasets|tables]")] = None,
    json: options.Json = False,
) -> None:
    """Show the systems, tasks, datasets and published tables."""
    lists = silentbench.catalogue(kind)
    output.show_json(lists) if json else output.show_catalogue(lists)


@app.command()
@options.spreads
@expands("data", data_options)
def run(
    system: options.System,
    task: options.Task,
    data: "silentbench.Data",
    overrides: options.Overrides = None,
    split: options.Split = "test",
    checkpoint: options.Checkpoint = None,
    limit: options.Limit = None,
    out: Annotated[Path | None, Option(help="By default, under results/.", metavar="DIR")] = None,
    judge: options.Judge = None,
    sweep: options.Sweep = False,
    json: options.Json = False,
) -> None:
    """Run a system on a task, and score it."""
    results = []
    for settings, folder in _jobs(overrides, out, sweep):
        with output.systems_speak_to_stderr():
            result = silentbench.run(
                system,
                task,
                data,
                split=split,
                checkpoint=checkpoint,
                limit=limit,
                out=folder,
                overrides=settings,
                judge=judge,
            )
        results.append(result.record)
        if not json:
            show_result(result, settings if sweep else [])
    if json:
        output.show_json(results if sweep else results[0])


@app.command()
@options.spreads
@expands("data", data_options)
def train(
    system: options.System,
    task: options.Task,
    data: "silentbench.Data",
    overrides: options.Overrides = None,
    split: options.UnusedSplit = "test",
    speech: options.Speech = None,
    checkpoint: options.Checkpoint = None,
    out: Annotated[Path | None, Option(help="By default, in the cache.", metavar="DIR")] = None,
    sweep: options.Sweep = False,
    json: options.Json = False,
) -> None:
    """Train a system on the train split, and print its checkpoint folder."""
    if split != "test":
        silentbench.notify("--split names what is tested. Training always reads the train split.")
    with output.systems_speak_to_stderr():
        folders = [
            silentbench.train(
                system, task, data, speech=speech, checkpoint=checkpoint, out=to, overrides=settings
            )
            for settings, to in _jobs(overrides, out, sweep)
        ]
    if not is_assistant():
        rows = [{"checkpoint": folder} for folder in folders]
        output.show(json, rows if sweep else rows[0], *folders)


@app.command()
@options.spreads
@expands("data", data_options)
def score(
    task: options.Task,
    predictions: Annotated[Path, option("A file of texts, or a folder of texts or sounds.", "P")],
    data: "silentbench.Data",
    references: options.References = None,
    split: options.Split = "test",
    system: Annotated[str | None, Option(help="What made them.", metavar="CARD")] = None,
    id_column: Annotated[str | None, option("A table's ids.", "NAME")] = None,
    text_column: Annotated[str | None, option("A table's predictions.", "NAME")] = None,
    reference_column: Annotated[str | None, option("A table's references.", "NAME")] = None,
    out: Annotated[Path | None, Option(help="Keep the result here.", metavar="DIR")] = None,
    judge: options.Judge = None,
    floors: Annotated[
        bool | None,
        Option(help="Speech's floors and ceiling. By default, with --out on a dataset."),
    ] = None,
    json: options.Json = False,
) -> None:
    """Score predictions that were made elsewhere."""
    with output.systems_speak_to_stderr():
        result = silentbench.score(
            task,
            predictions,
            data,
            references=references,
            split=split,
            system=system,
            out=out,
            id_column=id_column,
            text_column=text_column,
            reference_column=reference_column,
            judge=judge,
            floors=floors,
        )
    output.show_json(result.record) if json else show_result(result)


@app.command()
def show(
    result: Annotated[Path, Argument(help="A result's folder.")],
    by: Annotated[str | None, option("speaker, seconds, or a column of yours.", "COLUMN")] = None,
    json: options.Json = False,
) -> None:
    """Print a result again, or its scores for each group of items."""
    opened = silentbench.read_result(result)
    if by is None:
        return output.show_json(opened.record) if json else show_result(opened)
    groups = silentbench.show(opened, by)
    rows = groups.astype(object).where(groups.notna(), None).to_dict("records")
    return output.show_json(rows) if json else show_groups(opened, groups)


@app.command()
def compare(
    first: Annotated[Path, Argument(help="A result's folder.")],
    second: Annotated[Path, Argument(help="Another, on the same items.")],
    json: options.Json = False,
) -> None:
    """Test whether two results differ, and show their errors."""
    opened = silentbench.read_result(first)
    comparison = silentbench.compare(opened, second)
    output.show_json(comparison) if json else show_comparison(comparison, opened.task)


@app.command()
def new_system(
    name: str,
    task: Annotated[str | None, option("Write a PyTorch system that trains for it.", "T")] = None,
    out: Annotated[Path, Option(help="The folder to write in.", metavar="DIR")] = Path(),
    json: options.Json = False,
) -> None:
    """Write a card and a class that run at once."""
    card = silentbench.new_system(name, out, task=task)
    command = f"bench run --system {shlex.quote(str(card))} --task {shlex.quote(task or 'asr-cer')}"
    output.show(json, {"card": card}, f"Wrote {card} and its class. Try it:", f"  {command}")


def _jobs(
    overrides: list[str] | None, out: Path | None, sweep: bool
) -> list[tuple[list[str], Path | None]]:
    """Each run's overrides and folder. As in Hydra, a sweep numbers its folders."""
    if not sweep:
        return [(overrides or [], out)]
    runs = silentbench.sweep(overrides or [])
    return [(settings, out and out / str(number)) for number, settings in enumerate(runs)]
