"""A take at a glance: its first frame, what is heard in it, and under that what was played."""

import numpy as np
from PIL import Image

from silentbench.media.audio import Seconds
from silentbench.recording.matching import HOP, RATE, spectra

SIDE, WIDTH, GAP = 100, 400, 4
DECIBELS = 45


def take_picture(
    frame: np.ndarray, heard: np.ndarray, played: np.ndarray | None, delay: Seconds
) -> np.ndarray:
    """Grey. The two spectrograms share their time, in which `played` starts at `delay`."""
    page = Image.new("L", (SIDE + GAP + WIDTH, SIDE), "white")
    picture = Image.fromarray((255.0 * frame / max(frame.max(), 1e-9)).clip(0).astype("u1"))
    scale = SIDE / max(picture.size)
    page.paste(picture.resize([max(round(side * scale), 1) for side in picture.size]))
    rows = [(heard, 0.0)] if played is None else [(heard, 0.0), (played, delay * RATE)]
    first = min(start for _, start in rows)
    per_sample = WIDTH / (max(start + len(sound) for sound, start in rows) - first + HOP)
    for number, (sound, start) in enumerate(rows):
        power = abs(spectra(sound).T[::-1]) ** 2
        level = 10 * np.log10(np.maximum(power / (power.max() or 1), 10 ** (-DECIBELS / 10)))
        shades = Image.fromarray((220 * -level / DECIBELS).astype("u1"))
        size = max(round(len(sound) * per_sample), 1), (SIDE - GAP) // 2
        place = SIDE + GAP + round((start - first) * per_sample), number * (SIDE + GAP) // 2
        page.paste(shades.resize(size), place)
    return np.asarray(page)
