"""Draw the README's picture: simulated frames, their signals, and the clip's transcript.

It needs the font Droid Sans Fallback, which Debian has as fonts-droid-fallback.
"""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import findfont

from silentbench import Data, extract_pas
from silentbench.media.audio import read_audio
from silentbench.vibration.pas import Pas
from silentbench.vibration.settings import CONDITIONS
from silentbench.vibration.simulator.scene import Scene

OUT = Path(__file__).parents[1] / "docs/overview.png"
CLIP, MEANING = "test-005", "The driver was just\nreading at the door."
SIDE = 48  # pixels
COLOURS = ["#0072b2", "#d55e00", "#009e73"]
FONT, GREY = "Droid Sans Fallback", "#555555"


def draw_frames(axes: Axes, frames: list[np.ndarray], pas: Pas) -> None:
    """A stack, with the pixels that give the signals marked on the first frame."""
    for depth, frame in reversed(list(enumerate(frames))):
        left, top = 4 * depth - 0.5, -4 * depth - 0.5
        right, bottom = left + SIDE, top + SIDE
        axes.imshow(frame, "gray", extent=(left, right, bottom, top), zorder=-2 * depth)
        corners = [left, right, right, left, left], [top, top, bottom, bottom, top]
        axes.plot(*corners, color="white", linewidth=1.5, zorder=1 - 2 * depth)
    rows, columns = pas.pixels.T
    axes.scatter(columns, rows, 70, COLOURS, edgecolors="white", linewidths=1.5, zorder=2)
    axes.set(xlim=(-1, SIDE + 4 * len(frames) - 4), ylim=(SIDE, 3 - 4 * len(frames)))


def draw_signals(axes: Axes, pas: Pas) -> None:
    seconds = np.arange(pas.signals.shape[1]) / pas.fps
    for place, (signal, colour) in enumerate(zip(pas.signals, COLOURS, strict=True)):
        axes.plot(seconds, signal - 2.1 * place, color=colour, linewidth=0.4)
    axes.margins(0, 0.02)


def main() -> None:
    findfont(FONT, fallback_to_default=False)
    item = next(item for item in Data().load().items if item.id == CLIP)
    strong = CONDITIONS["strong"]
    camera = strong.camera.model_copy(update={"width": SIDE, "height": SIDE})
    video = Scene(read_audio(item.path), strong.model_copy(update={"camera": camera}), 0).video()
    strongest = extract_pas(video, signals=2 * len(COLOURS))
    # Every second one, since neighbouring regions often choose neighbouring pixels.
    pas = Pas(strongest.signals[::2], strongest.pixels[::2], video.fps)

    figure = Figure((10, 2.5), dpi=110)
    panels = [
        (0.02, 0.19, "Frames (simulated)", f"{SIDE}×{SIDE} pixels, {video.fps:,g} fps"),
        (0.28, 0.41, "Signals", f"The motion at three pixels, over {video.seconds:.1f} s"),
        (0.76, 0.22, "Text", "The clip's transcript"),
    ]
    left, middle, right = axes = [figure.add_axes((x, 0.15, w, 0.7)) for x, w, *_ in panels]
    for each, (x, width, title, note) in zip(axes, panels, strict=True):
        each.set_axis_off()
        figure.text(x + width / 2, 0.9, title, ha="center", size=12, weight="bold")
        figure.text(x + width / 2, 0.05, note, ha="center", size=10, color=GREY)
    for x in (0.245, 0.725):
        figure.text(x, 0.5, "→", ha="center", va="center", size=24, color=GREY)
    draw_frames(left, list(next(video.read(0, 4, 4))), pas)
    draw_signals(middle, pas)
    right.text(0.5, 0.58, item.text or "", ha="center", size=17, family=FONT)
    right.text(0.5, 0.46, MEANING, ha="center", va="top", size=11, style="italic", color=GREY)
    figure.savefig(OUT, metadata={"Software": None})


if __name__ == "__main__":
    main()
