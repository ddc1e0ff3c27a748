"""Mouth crops beside dlib's detector and landmarks on every frame, from file to crops.

python benchmarks/speed/mouths.py FOLDER_OF_FACE_VIDEOS
"""

import sys
import tempfile
import time
from pathlib import Path

import av
import dlib
import numpy as np
from tabulate import tabulate

from silentbench import MouthSettings, crop_mouths, open_footage
from silentbench.devices import hardware
from silentbench.lips.landmarks import EYE_CORNERS, model_path
from silentbench.lips.tracking import window
from silentbench.media.container import CONTAINER_SUFFIXES

CLIPS = 24
SWAY = (70, 25)  # pixels each way, across and down, once in 75 frames
DETECTOR, PREDICTOR = dlib.get_frontal_face_detector(), dlib.shape_predictor(str(model_path()))


def main(folder: Path) -> None:
    every = sorted(file for file in folder.rglob("*") if file.suffix.lower() in CONTAINER_SUFFIXES)
    clips = every[:: max(len(every) // CLIPS, 1)][:CLIPS]
    crop_mouths(open_footage(clips[0]))  # It loads the models.
    with tempfile.TemporaryDirectory() as scratch:
        moving = [drifting(clip, Path(scratch) / f"{n}.mpg") for n, clip in enumerate(clips)]
        rows = [{"face": "as filmed"} | compare(clips), {"face": "drifting"} | compare(moving)]
    print(f"{len(clips)} clips, by processor time; {hardware()}")
    print(tabulate(rows, headers="keys", tablefmt="github", disable_numparse=True))


def compare(clips: list[Path]) -> dict[str, str]:
    """The two take turns, so that a busy moment of the machine falls on both alike."""
    ours = theirs = 0.0
    gaps = []
    for clip in clips:
        began = time.process_time()
        track = crop_mouths(open_footage(clip)).track
        between = time.process_time()
        centres = on_every_frame(clip)
        ours, theirs = ours + between - began, theirs + time.process_time() - between
        has_face = np.isfinite(centres[:, 0])
        gaps.append(np.hypot(*(track[:, :2] - centres)[has_face].T))
    gap = np.nan_to_num(np.concatenate(gaps), nan=1e6)  # A face that we miss counts against us.
    return {
        "ours, frames/s": f"{len(gap) / ours:,.0f}",
        "dlib": f"{len(gap) / theirs:,.0f}",
        "ours / dlib": f"{theirs / ours:.1f}",
        "within 3 px": f"{np.mean(gap <= 3):.2%}",
        "median gap, px": f"{np.median(gap):.2f}",
    }


def on_every_frame(clip: Path) -> np.ndarray:
    """The mean of the mouth's 20 landmarks, with the detector at its fastest: no upsampling."""
    settings, centres = MouthSettings(), []
    for frame in open_footage(clip).frames(colour=False):
        centres.append(np.full(2, np.nan))
        if boxes := DETECTOR(frame, 0):
            points = np.array([(p.x, p.y) for p in PREDICTOR(frame, boxes[0]).parts()])
            centres[-1] = x, y = points[48:].mean(axis=0)
            span = settings.span * np.hypot(*np.subtract(*points[list(EYE_CORNERS)]))
            window(frame, x, y, span, (settings.height, settings.width))
    return np.array(centres)


def drifting(clip: Path, path: Path) -> Path:
    """The clip with its picture carried round an ellipse, in GRID's codec."""
    footage = open_footage(clip)
    with av.open(path, "w") as container:
        stream = container.add_stream("mpeg1video", rate=25, options={"b": "1200k"})
        stream.codec_context.height, stream.codec_context.width = footage.height, footage.width
        for number, frame in enumerate(footage.frames()):
            angle = 2 * np.pi * number / 75
            shift = round(SWAY[0] * np.sin(angle)), round(SWAY[1] * (np.cos(angle) - 1))
            moved = av.VideoFrame.from_ndarray(np.roll(frame, shift, axis=(1, 0)), "rgb24")
            container.mux(stream.encode(moved))
        container.mux(stream.encode())
    return path


if __name__ == "__main__":
    main(Path(sys.argv[1]))
