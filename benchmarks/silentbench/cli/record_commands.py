"""The commands under `bench record`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

import silentbench
from silentbench.cli import options, output
from silentbench.cli.options import data_argument, expands, view_options
from silentbench.progress import counted, duration

app = Typer(help="Play a corpus at an object, and find it in the video.", no_args_is_help=True)


@app.command()
@expands("data", data_argument)
def playlist(
    data: "silentbench.Data",
    out: Annotated[Path, Option(help="For playlist.wav and cues.csv.", metavar="DIR")],
    split: Annotated[str, Option(help="train, dev, test or all.", rich_help_panel="Data")] = "all",
    limit: options.Limit = None,
    json: options.Json = False,
) -> None:
    """Turn a corpus into one sound to play, with markers and a cue sheet."""
    done = silentbench.record_playlist(data, out, split=split, limit=limit)
    made = f"{done.playlist}: {counted(done.sentences, 'sentence')} in {duration(done.seconds)}"
    output.show(json, done, made, f"{done.cues}: when each is played")


@app.command()
@expands("view", view_options)
def cut(
    videos: Annotated[list[Path], Argument(help="Or their folder.", metavar="VIDEO...")],
    playlist: Annotated[Path, Option(help="From `bench record playlist`.", metavar="DIR")],
    out: Annotated[Path, Option(help="The manifest to write.", metavar="MANIFEST.csv")],
    view: "silentbench.View",
    json: options.Json = False,
) -> None:
    """Find the playlist's sentences in videos, and write their manifest."""
    done = silentbench.record_cut(videos, playlist, out, view)
    lists: dict[str, Sequence[object]] = {
        "Missing": done.missing,
        "Of those, filmed only in part": done.cut_short,
        "Filmed more than once, and the best kept": done.repeated,
        "Videos without a take": done.without_takes,
    }
    delay, *others = done.delays.values()
    output.show(
        json,
        done,
        f"{done.manifest}: {done.takes:,} of {counted(done.takes + len(done.missing), 'take')}",
        not others and f"Delay: the playlist starts at {delay:z.3f} s of the video",
        "Clock drift: too few markers to tell"
        if done.drift_ppm is None
        else f"Clock drift: the playlist lasts {done.drift_ppm:+z.0f} ppm longer in the video",
        *(f"{title} ({len(of):,}): {', '.join(map(str, of))}" for title, of in lists.items() if of),
    )
