"""Where the mouth is in each frame: detect rarely, fit landmarks now and then, track between.

The detector's box moves with the picture of the eyes and the nose, to a fraction of a pixel.
Landmarks are whole pixels and jitter, so they give only the mouth's slowly changing place in the
box. They never move the box: a poor fit would give a worse box, and so a worse fit.
"""

import math
from collections.abc import Iterable

import numpy as np
from PIL import Image
from scipy.ndimage import gaussian_filter1d

from silentbench.lips.landmarks import Box, detect, find_mouth

LANDMARK_SECONDS = 0.32
LANDMARKS_PER_DETECTION = 12
EAGER_SECONDS = 1.0  # A lost face is sought in every frame for this long, then at intervals.
PLACE_SECONDS, SIZE_SECONDS = 0.14, 1.0  # the deviations of the smoothing
PATCH = 20  # its side in pixels
PATCH_SIDE, PATCH_RISE = 0.7, 0.1  # in sides of the box
STEPS, SETTLED = 8, 0.4  # A step under this many of the patch's pixels is the last.
LEAST_LIKENESS = 0.85


def track_mouth(frames: Iterable[np.ndarray], fps: float) -> np.ndarray:
    """(frames, 3): the mouth's x and y and the eye distance in grey frames; NaN with no face."""
    runs: list[_Run] = []
    run, box, seen, count = None, None, 0, 0
    interval = max(round(LANDMARK_SECONDS * fps), 1)
    for number, frame in enumerate(frames):
        count += 1
        if not (run and run.follow(frame)):
            is_due = number - seen <= EAGER_SECONDS * fps or number % interval == 0
            found = detect(frame, box) if is_due else None
            if run := found and _Run(number, frame, found, interval):
                runs.append(run)
        if run:
            box, seen = run.box, number
    track = np.full((count, 3), np.nan)
    for run in runs:
        track[run.start : run.start + len(run.travel)] = run.smoothed(fps)
    return track


class _Run:
    """Consecutive frames through which one face is followed."""

    def __init__(self, start: int, frame: np.ndarray, box: Box, interval: int) -> None:
        self.start, self.box, self._interval = start, box, interval
        self.travel = [(0.0, 0.0)]  # of the head since the start, for each frame
        self._speed = (0.0, 0.0)
        self._marks: list[tuple[float, ...]] = []  # frame, the mouth less the travel, size
        self._mark(frame)

    def follow(self, frame: np.ndarray) -> bool:
        """Find the head in the next frame, expecting it to keep its speed."""
        (x, y, side), age = self.box, len(self.travel)
        if not (box := self._patch.find(frame, Box(x + self._speed[0], y + self._speed[1], side))):
            return False
        self._speed = (box.x - x, box.y - y)
        # Landmarks fit anything, so only the detector can tell that this is still a face.
        if age % (self._interval * LANDMARKS_PER_DETECTION) == 0:
            if not ((found := detect(frame, box)) and box.is_near(found)):
                return False
            box = found
        self.box, (right, down) = box, self.travel[-1]
        self.travel.append((right + self._speed[0], down + self._speed[1]))
        if age % self._interval == 0:
            self._mark(frame)
        return True

    def smoothed(self, fps: float) -> np.ndarray:
        marked, *columns = np.array(self._marks).T
        frames = np.arange(len(self.travel))
        x, y, size = (
            gaussian_filter1d(np.interp(frames, marked, column), seconds * fps)
            for column, seconds in zip(
                columns, (PLACE_SECONDS, PLACE_SECONDS, SIZE_SECONDS), strict=True
            )
        )
        return np.column_stack([np.column_stack([x, y]) + self.travel, size])

    def _mark(self, frame: np.ndarray) -> None:
        (x, y, size), (right, down) = find_mouth(frame, self.box), self.travel[-1]
        self._marks.append((len(self.travel) - 1, x - right, y - down, size))
        self._patch = _Patch(frame, self.box)


class _Patch:
    """The eyes and the nose, found again by Lucas and Kanade's method."""

    def __init__(self, frame: np.ndarray, box: Box) -> None:
        self._values = _look(frame, box)
        down, across = np.gradient(self._values.reshape(PATCH, PATCH))
        x = np.arange(PATCH) - (PATCH - 1) / 2
        y = x[:, None] - PATCH * PATCH_RISE / PATCH_SIDE
        slopes = np.stack([across, down, across * x + down * y]).reshape(3, -1)
        self._to_motion = np.linalg.solve(slopes @ slopes.T + 1e-9 * np.eye(3), slopes)

    def find(self, frame: np.ndarray, box: Box) -> Box | None:
        for _ in range(STEPS):
            values = _look(frame, box)
            left, up, shrink = (self._to_motion @ (values - self._values)).tolist()
            pixel, zoom = box.side * PATCH_SIDE / PATCH, 1 - min(max(shrink, -0.1), 0.1)
            box = Box(box.x - left * pixel, box.y - up * pixel, box.side * zoom)
            if (step := math.hypot(left, up, shrink * PATCH / 2)) < SETTLED or step > PATCH:
                return box if values @ self._values > LEAST_LIKENESS else None
        return None


def _look(frame: np.ndarray, box: Box) -> np.ndarray:
    """With no mean and a norm of 1, so that the light may change."""
    y, span = box.y - PATCH_RISE * box.side, PATCH_SIDE * box.side
    values = window(frame, box.x, y, span, (PATCH, PATCH)).ravel().astype(float)
    values -= values.sum() / len(values)
    return values / ((values @ values) ** 0.5 + 1e-9)


def window(
    frame: np.ndarray, x: float, y: float, span: float, shape: tuple[int, int]
) -> np.ndarray:
    """The `span` pixels across around (x, y), resampled to `shape`. Black beyond the frame."""
    height, width = shape
    across, down = span / 2, span / 2 * height / width
    margin = span / width + 1  # what the filter reaches
    left, top = math.floor(x - across - margin), math.floor(y - down - margin)
    right, bottom = math.ceil(x + across + margin), math.ceil(y + down + margin)
    if left >= 0 and top >= 0 and right <= frame.shape[1] and bottom <= frame.shape[0]:
        part = Image.fromarray(frame[top:bottom, left:right])
    else:
        part = Image.fromarray(frame).crop((left, top, right, bottom))
    box = (x - across - left, y - down - top, x + across - left, y + down - top)
    return np.asarray(part.resize((width, height), Image.Resampling.BILINEAR, box))
