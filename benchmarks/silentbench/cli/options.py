"""Options that several commands share."""

import functools
import inspect
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import silentbench
lazy from silentbench.datasets.data import as_data


def option(help: str, metavar: str, panel: str | None = None, *names: str) -> Any:
    return Option(*names, help=help, metavar=metavar, rich_help_panel=panel, show_default=False)


System = Annotated[
    str, option("A name from `bench list`, a card's path, or a+b.", "S", None, "--system")
]
BestSystem = Annotated[
    str | None, option("By default, our best for what the file shows.", "S", None, "--system")
]
Task = Annotated[str, option("A name from `bench list`.", "T", None, "--task")]
Split = Annotated[str, Option(help="train, dev or test.", metavar="NAME", rich_help_panel="Data")]
UnusedSplit = Annotated[str, Option(hidden=True)]  # so that `run`'s data options fit as they are
Speech = Annotated[str | None, option("A speech corpus to train on beside the videos.", "PATH")]
Checkpoint = Annotated[str | None, option("Weights from `bench train`, or demo.", "DIR")]
Judge = Annotated[str | None, option("The recogniser for lip-speech's wer.", "S", None, "--judge")]
References = Annotated[Path | None, option("Texts or sounds, instead of a dataset.", "R")]
Limit = Annotated[int | None, option("Only this many items.", "N")]
Json = Annotated[bool, Option("--json", help="Print JSON alone.")]
Sweep = Annotated[bool, Option("--multirun", "-m", help="Run each combination of key=a,b.")]
Overrides = Annotated[
    list[str] | None,
    Argument(help="Settings, such as recipe=paper or condition=strong.", metavar="[KEY=VALUE]..."),
]


def view_options(
    fps: Annotated[float | None, option("The capture rate.", "N", "Video")] = None,
    roi: Annotated[str | None, option("A region, in pixels.", "X,Y,W,H", "Video")] = None,
    start: Annotated[float | None, option("In capture time.", "SECONDS", "Video")] = None,
    end: Annotated[float | None, option("In capture time.", "SECONDS", "Video")] = None,
    raw: Annotated[str | None, option("A headerless file's layout.", "WxH:BITS", "Video")] = None,
    packing: Annotated[str | None, option("How its pixels are packed.", "NAME", "Video")] = None,
    mouth_only: Annotated[
        bool, Option("--mouth-only", help="It shows a mouth, not a face.", rich_help_panel="Video")
    ] = False,
) -> "silentbench.View":
    values = {"fps": fps, "roi": roi, "start": start, "end": end, "raw": raw, "packing": packing}
    values["mouth_only"] = mouth_only or None
    return silentbench.View.parse(values, "Bad option")


def cluster_options(
    scheduler: Annotated[str | None, option("Work on this Dask cluster.", "ADDRESS")] = None,
) -> AbstractContextManager[None]:
    return silentbench.cluster(scheduler)


def expands(name: str | None, group: Callable[..., Any]) -> Callable[[Callable[..., Any]], Any]:
    """Give a command the options of `group`, and pass it their value as the parameter `name`.

    With no name, the value is a context in which the command runs.
    """

    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        grouped = inspect.signature(group).parameters

        @functools.wraps(command)
        def wrapper(**values: Any) -> Any:
            value = group(**{key: values.pop(key) for key in grouped})
            if name:
                return command(**values, **{name: value})
            with value:
                return command(**values)

        own = [p for p in inspect.signature(command).parameters.values() if p.name != name]
        merged = [p.replace(kind=p.KEYWORD_ONLY) for p in [*own, *grouped.values()]]
        wrapper.__signature__ = inspect.Signature(merged)  # type: ignore[attr-defined]
        wrapper.__annotations__ = {p.name: p.annotation for p in merged}
        return wrapper

    return decorate


spreads = expands(None, cluster_options)


Dataset = Annotated[
    str | None, option("From `bench list`, or the hub's OWNER/NAME.", "NAME", "Data")
]
Splits = Annotated[Path | None, option("From `bench data split`.", "DIR", "Data")]


@expands("view", view_options)
def data_options(
    view: "silentbench.View",
    dataset: Dataset = None,
    data: Annotated[Path | None, option("Where the dataset lies.", "PATH", "Data")] = None,
    splits: Splits = None,
) -> "silentbench.Data":
    return silentbench.Data(dataset, data, splits, view)


@expands("view", view_options)
def data_argument(
    view: "silentbench.View",
    data: Annotated[str, Argument(help="Where the dataset lies, or demo.", metavar="DATA")],
    dataset: Dataset = None,
    splits: Splits = None,
) -> "silentbench.Data":
    named = as_data(data)
    return silentbench.Data(dataset or named.dataset, named.path, splits, view)
