"""PAS beside plenoptic's batched pyramid and pyrtools, on the same frames and cores."""

import ctypes
import math
import sys
import tempfile
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from timeit import timeit

import numpy as np
import plenoptic
import torch
from pyrtools.pyramids import SteerablePyramidFreq
from tabulate import tabulate

from silentbench import Video, extract_pas, open_video
from silentbench.devices import hardware
from silentbench.vibration.settings import Camera, Condition
from silentbench.vibration.simulator.scene import Scene

FPS, FRAMES, SIDE = 16_000, 32_000, 128
PEER_FRAMES = 2048  # A peer has no set-up to spread, so a part of the video gives its rate.
REPEATS = 3


def main() -> None:
    keep_freed_memory()
    rows = []
    for name, (frames, wraps) in videos().items():
        pas = extract_pas(Video.from_array(frames, FPS))
        part, pixels = frames[:PEER_FRAMES], pas.pixels
        with tempfile.TemporaryDirectory() as folder:
            ours, from_file, plain, *by_batch = rates(
                (partial(extract_pas, Video.from_array(frames, FPS)), len(frames)),
                (partial(pas_of_file, write_photron(Path(folder), frames)), len(frames)),
                (partial(by_pyrtools, part[:64]), 64),
                *[(partial(by_plenoptic, part, pixels, batch), len(part)) for batch in (4, 8, 32)],
            )
        batched = max(by_batch)
        exact = by_plenoptic(frames if wraps else part, pixels, 8, wraps)
        pairs = zip(pas.signals[:, : exact.shape[1]], exact, strict=True)
        agreement = [np.corrcoef(a, b)[0, 1] for a, b in pairs]
        rows.append(
            {
                "motion": name,
                "PAS, frames/s": f"{ours:,.0f}",
                "from a file": f"{from_file:,.0f}",
                "plenoptic": f"{batched:,.0f}",
                "pyrtools": f"{plain:,.0f}",
                "PAS / plenoptic": f"{ours / batched:.1f}",
                "file / plenoptic": f"{from_file / batched:.1f}",
                "correlation, median": f"{np.median(agreement):.4f}",
                "least": f"{min(agreement):.4f}",
            }
        )
    print(f"{SIDE}×{SIDE}, 256 pixels, {FRAMES:,} frames; {hardware()}")
    print(tabulate(rows, headers="keys", tablefmt="github", disable_numparse=True))


def keep_freed_memory() -> None:
    """By default glibc returns each large tensor to the system, which slows plenoptic by an
    amount that changes from run to run. The peer should be timed at its best."""
    if sys.platform == "linux":
        trim_threshold, mmap_threshold = -1, -3
        ctypes.CDLL(None).mallopt(trim_threshold, 1 << 30)
        ctypes.CDLL(None).mallopt(mmap_threshold, 1 << 25)


def videos() -> dict[str, tuple[np.ndarray, bool]]:
    """Frames, and whether their motion wraps the phase."""
    sound = np.random.default_rng(0).standard_normal(FRAMES)
    scene = Scene(sound, Condition(camera=Camera(width=SIDE, height=SIDE)), seed=0)
    return {
        "simulator, 0.01 px RMS": (np.concatenate(list(scene.video().blocks())), False),
        "1 px of drift": (drifting(scene.images[0], 2 * FRAMES), True),
        "1 px and back, twice a second": (drifting(scene.images[0], FPS // 2), True),
        "±0.09 px": (swinging(scene.images[0], 0.09), False),
        "±1 px": (swinging(scene.images[0], 1), True),
    }


def swinging(picture: np.ndarray, pixels: float, period: int = 64) -> np.ndarray:
    """12-bit frames of a picture that swings."""
    swing = shifted(picture, pixels * np.sin(math.tau * np.arange(period) / period))
    return np.tile(swing, (FRAMES // period, 1, 1))


def drifting(picture: np.ndarray, period: int) -> np.ndarray:
    """12-bit frames of a picture that vibrates by 0.01 px RMS. It sways by a pixel and back
    in `period` frames."""
    times = np.arange(min(period, FRAMES))
    shifts = np.sin(np.pi * times / period) ** 2 + 0.014 * np.sin(300 * math.tau * times / FPS)
    return np.tile(shifted(picture, shifts), (FRAMES // len(times), 1, 1))


def shifted(picture: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    """Obliquely, through its spectrum."""
    cycles = np.add.outer(0.6 * np.fft.fftfreq(SIDE), 0.8 * np.fft.fftfreq(SIDE))
    spectrum = np.fft.fft2(picture)
    frames = (np.fft.ifft2(spectrum * np.exp(-1j * math.tau * cycles * x)).real for x in pixels)
    return np.array([(16 * frame).round().clip(0, 4095).astype("u2") for frame in frames])


def write_photron(folder: Path, frames: np.ndarray) -> Path:
    """8 bits, or 12 that are packed as the camera saves them."""
    bits = 8 if frames.itemsize == 1 else 12
    with (folder / "take.mraw").open("wb") as file:
        for frame in frames:
            if bits == 12:
                one, other = frame.reshape(-1, 2).T
                frame = np.c_[one >> 4, one << 4 | other >> 8, other].astype("u1")
            file.write(frame)
    header = {
        "Record Rate(fps)": FPS,
        "Total Frame": len(frames),
        **dict.fromkeys(["Image Width", "Image Height"], SIDE),
        **dict.fromkeys(["Color Bit", "EffectiveBit Depth"], bits),
    }
    (folder / "take.cih").write_text("".join(f"{k} : {v}\n" for k, v in header.items()))
    return folder / "take.cih"


def pas_of_file(path: Path) -> None:
    extract_pas(open_video(path))


def by_plenoptic(
    frames: np.ndarray, pixels: np.ndarray, batch: int, unwrap: bool = False
) -> np.ndarray:
    pyramid = plenoptic_pyramid()
    rows, columns = torch.from_numpy(pixels).T
    values = []
    with torch.inference_mode():
        for some in torch.from_numpy(frames).split(batch):
            scales = pyramid(some[:, None].float(), scales=[0, 1, 2])
            # Without downsampling, plenoptic doubles each coarser scale.
            values.append(
                torch.cat([scales[s][:, 0, :, rows, columns] / 2**s for s in range(3)], 1)
            )
    bands = torch.cat(values).numpy()
    change = np.angle(bands * bands[0].conj())
    change = np.unwrap(change, axis=0) if unwrap else change
    return (np.abs(bands[0]) ** 2 * change).sum(axis=1).T


@cache
def plenoptic_pyramid() -> torch.nn.Module:
    shape = {"height": 3, "order": 1, "is_complex": True, "downsample": False}
    return plenoptic.process.SteerablePyramidFreq((SIDE, SIDE), **shape)


def by_pyrtools(frames: np.ndarray) -> None:
    """Only its downsampled pyramid, which is less than the whole job."""
    for frame in frames:
        SteerablePyramidFreq(frame, height=3, order=1, is_complex=True)


def rates(*jobs: tuple[Callable[[], object], int]) -> list[float]:
    """Each (work, frames) job's best frames per second. They take turns, so that a busy moment
    of the machine falls on all alike."""
    seconds = [[timeit(work, number=1) for work, _ in jobs] for _ in range(REPEATS)]
    return list(np.array([frames for _, frames in jobs]) / np.min(seconds, axis=0))


if __name__ == "__main__":
    main()
