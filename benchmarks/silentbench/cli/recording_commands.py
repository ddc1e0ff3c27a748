"""The commands that take one recording."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

import silentbench
from silentbench.cli import options, output
from silentbench.cli.options import expands, view_options
from silentbench.progress import counted
lazy from silentbench.subtitles.cues import render

app = Typer()


@app.command()
@options.spreads
@expands("view", view_options)
def extract(
    video: Annotated[Path, Argument(help="A video file, or a folder of frames.")],
    out: Annotated[Path, Option(help=".npz for signals, .wav for sound.", metavar="FILE")],
    view: "silentbench.View",
    overrides: Annotated[list[str] | None, Argument(metavar="[pas.KEY=VALUE]...")] = None,
    plot: Annotated[
        bool, Option("--plot", help="Draw the take, into a file that follows or beside --out.")
    ] = False,
    json: options.Json = False,
) -> None:
    """Write a video's pseudo-acoustic signals, or the sound in it."""
    words = list(overrides or [])
    named = [word for word in words if plot and "=" not in word][:1]
    settings = [word for word in words if word not in named]
    done = silentbench.extract(
        video, out, view, overrides=settings, plot=named[0] if named else plot
    )
    if json:
        output.show_json(done)
    else:
        print(
            f"{done.out}: {counted(done.signals, 'signal')} from {done.frames:,} frames of "
            f"{done.width}×{done.height}, {done.bits} bits, at {done.fps:,g} fps"
        )
        if done.plot:
            print(f"{done.plot}: the chosen pixels, their quality and a spectrogram")


@app.command()
@options.spreads
@expands("view", view_options)
def transcribe(
    file: Annotated[Path, Argument(help="A video or a sound of any length.")],
    system: options.System,
    view: "silentbench.View",
    overrides: options.Overrides = None,
    checkpoint: options.Checkpoint = None,
    language: Annotated[
        str | None, Option(help="By default that of the weights, else en.", metavar="zh|en")
    ] = None,
    out: Annotated[Path | None, Option(help=".srt, .vtt or .txt.", metavar="FILE")] = None,
    json: options.Json = False,
) -> None:
    """Write subtitles for a recording."""
    with output.systems_speak_to_stderr():
        done = silentbench.transcribe(
            file,
            system,
            view,
            checkpoint=checkpoint,
            language=language,
            out=out,
            overrides=overrides or [],
        )
    if not done.cues:
        silentbench.notify(f"No speech was found in {file}.")
    if json:
        output.show_json(done)
    else:
        print(render(done.cues, ".txt"), end="")
