"""dlib's face detector and its 68 landmarks."""

import math
import os
from collections.abc import Iterator
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image
lazy import dlib

from silentbench.errors import CannotRun

MODEL_VARIABLE = "SILENTBENCH_LANDMARKS"
DEBIAN_MODEL = "/usr/share/dlib/shape_predictor_68_face_landmarks.dat"
MOUTH = (48, 51, 54, 57)  # its corners, top and bottom: 49, 52, 55 and 58 when counted from 1
EYE_CORNERS = (36, 45)
# The detector needs faces of 80 pixels. At these sizes of the shorter side it finds those that
# fill 40%, 20% and 10% of it.
SEARCH_SIDES = (224, 448, 896)
SMALLEST_BOX = 80


class Box(NamedTuple):
    """The detector's square around a face, by its centre, in pixels."""

    x: float
    y: float
    side: float

    def is_near(self, other: Box) -> bool:
        return math.hypot(self.x - other.x, self.y - other.y) < self.side / 2


def detect(frame: np.ndarray, near: Box | None = None) -> list[Box]:
    """The faces in a grey frame, the largest first. The search ends at the size that shows one
    `near` an earlier face, which then comes first, or else at the size that shows any."""
    boxes: list[Box] = []
    for found, scale in _searches(frame):
        boxes = found or boxes
        same = [box for box in boxes if not near or near.is_near(box)]
        # The smallest box is also given to smaller faces, and landmarks fit it badly.
        if same and max(box.side for box in same) * scale > SMALLEST_BOX and found:
            break
    return sorted(boxes, key=lambda box: (box not in same, -box.side))


def detect_all(frame: np.ndarray) -> list[Box]:
    """Faces of every size, which takes many times as long."""
    boxes: list[Box] = []
    for found, _ in _searches(frame):
        boxes = found + [box for box in boxes if not any(map(box.is_near, found))]
    return boxes


def _searches(frame: np.ndarray) -> Iterator[tuple[list[Box], float]]:
    """What the detector finds at each size of the picture, and that size's scale."""
    shorter = min(frame.shape)
    for side in SEARCH_SIDES:
        if side > SEARCH_SIDES[0] and side > 2 * shorter:
            break
        scale = side / shorter
        shape = (round(frame.shape[1] * scale), round(frame.shape[0] * scale))
        scaled = np.array(Image.fromarray(frame).resize(shape, Image.Resampling.BILINEAR))
        found = [(box.dcenter().x, box.dcenter().y, box.width()) for box in _models()[0](scaled)]
        yield [Box(x / scale, y / scale, width / scale) for x, y, width in found], scale


def find_mouth(frame: np.ndarray, box: Box) -> tuple[float, float, float]:
    """The mouth's x and y, and the distance between the eyes' outer corners."""
    x, y, half = box.x, box.y, box.side / 2
    corners = map(round, (x - half, y - half, x + half, y + half))
    shape = _models()[1](frame, dlib.rectangle(*corners))
    mouth, eyes = (
        [(point.x, point.y) for point in map(shape.part, numbers)]
        for numbers in (MOUTH, EYE_CORNERS)
    )
    x, y = np.mean(mouth, axis=0)
    return x, y, max(math.dist(*eyes), 1)


def model_path() -> Path:
    return Path(os.environ.get(MODEL_VARIABLE) or DEBIAN_MODEL).expanduser()


def _models() -> tuple[Any, Any]:
    return _load(os.environ.get(MODEL_VARIABLE))


@cache
def _load(_setting: str | None) -> tuple[Any, Any]:
    if not find_spec("dlib"):
        raise CannotRun("Faces need an extra: pip install '.[lips]' in the clone.")
    path = model_path()
    try:
        predictor = dlib.shape_predictor(str(path))
        if predictor(np.zeros((8, 8), np.uint8), dlib.rectangle(0, 0, 7, 7)).num_parts == 68:
            return dlib.get_frontal_face_detector(), predictor
    except RuntimeError:
        pass
    raise CannotRun(
        f"{path} {'is not' if path.exists() else 'is missing:'} dlib's model of 68 landmarks. Get "
        "it with `apt install libdlib-data`, or unpack shape_predictor_68_face_landmarks.dat.bz2 "
        f"from dlib.net/files and name the file in {MODEL_VARIABLE}. It is for non-commercial use."
    )
