"""`bench extract`."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from silentbench.errors import BenchError, checked_types
from silentbench.media.audio import write_audio
from silentbench.media.readers import open_video
from silentbench.media.video import View
from silentbench.parallel import spread
from silentbench.progress import notify, progress_bar
from silentbench.storage import is_ours, write_over
from silentbench.systems.overrides import overridden
from silentbench.vibration.settings import PasSettings
lazy from silentbench.vibration.pas import extract_pas
lazy from silentbench.vibration.pooled_sound import recover_sound
lazy from silentbench.vibration.take_plot import draw_take

PICTURES = (".png", ".svg", ".pdf")


@dataclass(frozen=True)
class Extraction:
    out: Path
    frames: int
    fps: float
    width: int
    height: int
    bits: int
    signals: int
    plot: Path | None


@checked_types
def extract(
    video: str | Path,
    out: str | Path,
    view: View | None = None,
    *,
    overrides: Sequence[str] = (),
    plot: bool | str | Path = False,
) -> Extraction:
    """Write a video's PAS to `.npz`, or the sound that it pools to `.wav`.

    `overrides` set the pyramid, such as `pas.scales=4`. `plot` draws the take, into that
    file or beside `out`.
    """
    out = Path(out)
    if out.suffix.lower() not in (".npz", ".wav"):
        raise BenchError(f"{out} must end in .npz for the signals, or .wav for the sound.")
    picture = out.with_suffix(".png") if plot is True else Path(plot) if plot else None
    if picture and picture.suffix.lower() not in PICTURES:
        raise BenchError(f"{picture} must end in one of {', '.join(PICTURES)}.")
    check_is_no_reference(out, video)
    values = overridden({"pas": PasSettings().model_dump()}, overrides)
    settings = PasSettings.parse(values.get("pas"), "Bad override")
    (done,) = spread(partial(_extract, video, view, settings, picture), [out])
    return done


def check_is_no_reference(out: Path, video: str | Path) -> None:
    """Moved aside, that would leave the recovered sound to be scored against itself."""
    is_beside = out.resolve() == Path(video).resolve().with_suffix(".wav")
    if is_beside and out.exists() and not is_ours(out):
        raise BenchError(f"{out} looks like this video's reference sound. Choose another --out.")


def _extract(
    video: str | Path, view: View | None, settings: PasSettings, picture: Path | None, out: Path
) -> Extraction:
    opened, is_sound = open_video(video, view), out.suffix.lower() == ".wav"
    regions = -(-opened.height // settings.region) * -(-opened.width // settings.region)
    opened.check_region()
    opened.check_length(regions if picture or not is_sound else 1)

    # Late, so that a bad file is refused without waiting for torch.
    with progress_bar("Frames", opened.count * (1 + bool(is_sound and picture))) as advance:
        if picture or not is_sound:
            pas = extract_pas(opened, settings, advance=advance)
        if is_sound:
            signals = recover_sound(opened, settings, advance)[None]
            with write_over(out) as scratch:
                write_audio(scratch, signals[0])
        else:
            signals = pas.signals
            with write_over(out) as scratch, scratch.open("wb") as file:
                about = settings.model_dump()
                about.update(fps=opened.fps, bits=opened.bits)
                np.savez(file, pas=signals, pixels=pas.pixels, **about)
    if picture:
        with write_over(picture) as scratch:
            draw_take(opened.first_frame(), pas, settings.region, scratch)
    if not signals.any():
        notify(f"Nothing moves in {video}, or its frames are flat: the output is silence.")
    shape = opened.count, opened.fps, opened.width, opened.height, opened.bits
    return Extraction(out, *shape, len(signals), picture)
