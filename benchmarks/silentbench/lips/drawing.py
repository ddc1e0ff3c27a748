"""The demo's mouths: drawn, and moved by the sound of speech. They model no real face."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from silentbench.media.spectrogram import log_mel
from silentbench.media.video import Video, luma
from silentbench.storage import digest

FPS, HEIGHT, WIDTH = 25, 48, 56
SPECTRA_PER_FRAME = 4
FIRST_FORMANT, SECOND_FORMANT, HISS = slice(6, 26), slice(26, 54), slice(58, 80)  # mel bands
LIPS, INSIDE = (175, 75, 85), (35, 15, 20)
TONGUE, TEETH = (200, 105, 115), (240, 238, 225)


def draw_mouth(speech: np.ndarray, speaker: str | None) -> Video:
    """The jaw follows loudness and the first formant, the lips' spread the second, and the teeth
    the hiss. `speaker` seeds the skin and the lips' thickness."""
    spectra = log_mel(speech)
    count = max(round(spectra.shape[1] / SPECTRA_PER_FRAME), 1)

    def read(colour: bool, start: int, stop: int, _: int) -> Iterator[np.ndarray]:
        padded = np.pad(spectra, ((0, 0), (0, SPECTRA_PER_FRAME)), "edge")
        power = np.exp(2 * padded[:, : count * SPECTRA_PER_FRAME])
        frames = _painted(power.reshape(-1, count, SPECTRA_PER_FRAME).mean(axis=2), speaker)
        yield (frames if colour else luma(frames))[start:stop].round().astype(np.uint8)

    grey, colour = partial(read, False), partial(read, True)
    return Video(count, HEIGHT, WIDTH, 8, FPS, grey, "A drawn mouth", colour, is_mouth=True)


def _painted(power: np.ndarray, speaker: str | None) -> np.ndarray:
    """(frames, height, width, RGB) for (bands, frames)."""
    loud, low = _level_and_place(power, FIRST_FORMANT)
    middle, high = _level_and_place(power, SECOND_FORMANT)
    hiss, _ = _level_and_place(power, HISS)
    rng = np.random.default_rng(int(digest(speaker), 16))
    skin, thickness = rng.uniform(0.6, 1) * np.array([235, 190, 160]), rng.uniform(3, 6)
    across, down = 14 + 12 * middle * (high - 0.25), 0.5 + loud * (3 + 9 * low) + 2 * hiss
    y = np.linspace(-HEIGHT / 2, HEIGHT / 2, HEIGHT, dtype=np.float32)[:, None]
    x = np.linspace(-WIDTH / 2, WIDTH / 2, WIDTH, dtype=np.float32)

    def ellipse(across: np.ndarray, down: np.ndarray, drop: np.ndarray | float = 0) -> np.ndarray:
        radius = np.sqrt((x / across) ** 2 + ((y - drop) / down) ** 2)
        return ((1 - radius) * down + 0.5).clip(0, 1)

    lips, opening = ellipse(across + 4, down + thickness), ellipse(across, down)
    tongue = opening * ellipse(0.7 * across, 0.5 + middle * down, down)
    teeth = (opening - tongue) * (hiss * 5 - down - y).clip(0, 1)
    shares = np.stack([1 - lips, lips - opening, opening - tongue - teeth, tongue, teeth])
    return np.tensordot(shares, np.array([skin, LIPS, INSIDE, TONGUE, TEETH], np.float32), (0, 0))


def _level_and_place(power: np.ndarray, bands: slice) -> tuple[np.ndarray, np.ndarray]:
    """Each (frames, 1, 1) from 0 to 1: the bands' level, over 50 dB, and their centre of mass."""
    total = power[bands].sum(axis=0)
    level = (1 + np.log10(total / power.sum(axis=0).max()) / 5).clip(0, 1)
    place = np.linspace(0, 1, len(power[bands]), dtype=np.float32) @ power[bands] / total
    return level[:, None, None], place[:, None, None]
