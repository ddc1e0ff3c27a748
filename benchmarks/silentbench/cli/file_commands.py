"""The commands that take one recording."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

import silentbench
from silentbench.cli import options, output
from silentbench.cli.options import expands, option, view_options
from silentbench.progress import counted
lazy from silentbench.media.subtitles import render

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
    frames = f"{done.frames:,} frames of {done.width}×{done.height}, {done.bits} bits"
    made = f"{done.out}: {counted(done.signals, 'signal')} from {frames}, at {done.fps:,g} fps"
    drawn = done.plot and f"{done.plot}: the chosen pixels, their quality and a spectrogram"
    output.show(json, done, made, drawn)


@app.command()
@options.spreads
@expands("view", view_options)
def transcribe(
    file: Annotated[Path, Argument(help="A video or a sound of any length.")],
    view: "silentbench.View",
    system: options.BestSystem = None,
    overrides: options.Overrides = None,
    checkpoint: options.Checkpoint = None,
    language: Annotated[str | None, option("By default the system's choice.", "zh|en")] = None,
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
    output.show_json(done) if json else print(render(done.cues, ".txt"), end="")


@app.command()
@options.spreads
@expands("view", view_options)
def recover(
    file: Annotated[Path, Argument(help="A silent video of any length.")],
    out: Annotated[Path, Option(help="The sound to write.", metavar="FILE.wav")],
    view: "silentbench.View",
    system: options.BestSystem = None,
    overrides: options.Overrides = None,
    checkpoint: options.Checkpoint = None,
    json: options.Json = False,
) -> None:
    """Write the speech that a silent video holds."""
    with output.systems_speak_to_stderr():
        done = silentbench.recover(
            file, out, view, system=system, checkpoint=checkpoint, overrides=overrides or []
        )
    if not done.speech:
        silence = "" if system else f" {out} is silent."
        silentbench.notify(f"No speech was found in {file}.{silence}")
    output.show(json, done, f"{done.out}: {done.seconds:.1f} s, by {done.system}")
