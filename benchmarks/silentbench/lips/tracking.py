"""Where the mouth is in each frame: detect rarely, fit landmarks now and then, track between.

The detector's box moves with the picture of the eyes and the nose, to a fraction of a pixel.
Landmarks are whole pixels and jitter, so they give only the mouth's slowly changing place in the
box. They never move the box: a poor fit would give a worse box, and so a worse fit.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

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
MOVEMENT_SECONDS = 0.16  # about half a syllable
LIPS_SHAPE, LIPS_SIDE = (8, 12), 0.5  # a coarse look at the mouth; its width in sides of the box


@dataclass(frozen=True)
class Track:
    """One face through a video."""

    mouth: np.ndarray  # (frames, 3): its x and y, and the eye distance; NaN with no face
    boxes: list[Box]  # where it was found, each time after it was lost
    movement: float  # how much the mouth's picture changes, on average over the whole video
    has_company: bool  # The detector saw another face too.


def track_mouth(
    frames: Iterable[np.ndarray], fps: float, box: Box | None = None, others: Sequence[Box] = ()
) -> Track:
    """In grey frames: the largest face, or the one at `box`, and never one of the `others`."""
    runs: list[_Run] = []
    run, seen, count, has_company = None, 0, 0, False
    for number, frame in enumerate(frames):
        count += 1
        if not (run and run.follow(frame)):
            is_due = number - seen <= EAGER_SECONDS * fps or number % _interval(fps) == 0
            found = detect(frame, box) if is_due else []
            has_company |= len(found) > 1
            free = [face for face in found if not any(other.is_near(face) for other in others)]
            if run := _Run(number, frame, free[0], fps) if free else None:
                runs.append(run)
        if run:
            box, seen = run.box, number
    mouth = np.full((count, 3), np.nan)
    for run in runs:
        mouth[run.start : run.start + len(run.travel)] = run.smoothed(fps)
    movement = sum(np.mean(run.changes or 0) * len(run.travel) for run in runs) / count
    has_company |= any(run.has_company for run in runs)
    return Track(mouth, [run.first_box for run in runs], float(movement), has_company)


def _interval(fps: float, seconds: float = LANDMARK_SECONDS) -> int:
    return max(round(seconds * fps), 1)


class _Run:
    """Consecutive frames through which one face is followed."""

    def __init__(self, start: int, frame: np.ndarray, box: Box, fps: float) -> None:
        self.start, self.first_box, self.box, self.has_company = start, box, box, False
        self._interval, self._lips_interval = _interval(fps), _interval(fps, MOVEMENT_SECONDS)
        self.changes: list[float] = []  # from each look at the lips to the next
        self.travel = [(0.0, 0.0)]  # of the head since the start, for each frame
        self._speed = (0.0, 0.0)
        self._marks: list[tuple[float, ...]] = []  # frame, the mouth less the travel, size
        self._mark(frame)
        self._lips = self._look_at_lips(frame)

    def follow(self, frame: np.ndarray) -> bool:
        """Find the head in the next frame, expecting it to keep its speed."""
        (x, y, side), age = self.box, len(self.travel)
        if not (box := self._patch.find(frame, Box(x + self._speed[0], y + self._speed[1], side))):
            return False
        self._speed = (box.x - x, box.y - y)
        # Landmarks fit anything, so only the detector can tell that this is still a face.
        if age % (self._interval * LANDMARKS_PER_DETECTION) == 0:
            if not ((found := detect(frame, box)) and box.is_near(found[0])):
                return False
            box = found[0]
            self.has_company |= len(found) > 1
        self.box, (right, down) = box, self.travel[-1]
        self.travel.append((right + self._speed[0], down + self._speed[1]))
        if age % self._interval == 0:
            self._mark(frame)
        if age % self._lips_interval == 0:
            before, self._lips = self._lips, self._look_at_lips(frame)
            self.changes.append(float(np.linalg.norm(self._lips - before)))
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

    def _look_at_lips(self, frame: np.ndarray) -> np.ndarray:
        """They move with the head alone: new landmarks would shift a still mouth."""
        x, y = np.add(self._marks[0][1:3], self.travel[-1])
        return _standardised(window(frame, x, y, LIPS_SIDE * self.first_box.side, LIPS_SHAPE))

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
    y, span = box.y - PATCH_RISE * box.side, PATCH_SIDE * box.side
    return _standardised(window(frame, box.x, y, span, (PATCH, PATCH)))


def _standardised(picture: np.ndarray) -> np.ndarray:
    """With no mean and a norm of 1, so that the light may change."""
    values = picture.ravel().astype(float)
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
