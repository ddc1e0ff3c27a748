"""The part of a dataset's check that looks for faces, and draws their mouths."""

from pathlib import Path

import numpy as np

from silentbench.datasets.items import Dataset, Item
from silentbench.errors import BenchError, CannotRun
from silentbench.lips.drawing import draw_mouth
from silentbench.lips.mouths import MouthSettings, NoFace, crop_mouths
from silentbench.media.audio import read_audio
from silentbench.media.footage import Footage, open_footage
from silentbench.media.formats import CONTAINER_SUFFIXES, open_video
from silentbench.progress import notify
lazy from silentbench.lips.sheet import contact_sheet, strip, write_picture

CROPS = MouthSettings(height=48, width=64)
CROPS_PER_ITEM, MOST_SHOWN = 8, 90
HIGHEST_FACE_FPS = 240


class FaceCheck:
    def __init__(self, dataset: Dataset) -> None:
        self.faceless: dict[str, int] = {}
        self._strips: dict[str, np.ndarray] = {}
        self._sample = {i.id for i in dataset.items[:: -(-len(dataset.items) // MOST_SHOWN)]}
        self._can_crop = True

    def look_at(self, item: Item) -> Footage | None:
        """The item's face, or None if it is speech or high-speed video."""
        if not (footage := _footage(item)):
            return None
        try:
            if self._can_crop:
                self._crop(item, footage)
                return footage
        except CannotRun as error:
            notify(f"No mouth is checked. {error}")
            self._can_crop = False
        except NoFace as error:
            if item.is_face:
                raise
            try:
                open_video(item.path, item.view)
            except BenchError as other:
                raise BenchError(f"{error} If it shows an object instead: {other}") from None
        if not item.is_face:
            return None
        for _ in footage.frames(colour=False):
            pass
        return footage

    def draw(self, path: Path) -> Path | None:
        """An even sample of the items, after those that lack a face in some frames."""
        if not self._strips:
            return None
        ids = sorted(self._strips, key=lambda id: -self.faceless.get(id, 0))
        write_picture(path, contact_sheet({id: self._strips[id] for id in ids}))
        return path

    def _crop(self, item: Item, footage: Footage) -> None:
        mouths = crop_mouths(footage, CROPS)
        if mouths.faceless:
            self.faceless[item.id] = mouths.faceless
        if item.id in self._sample or (mouths.faceless and len(self.faceless) <= MOST_SHOWN):
            self._strips[item.id] = strip(mouths.crops, CROPS_PER_ITEM)


def _footage(item: Item) -> Footage | None:
    """Nothing says what a user's video shows, so any at an ordinary rate may show a face."""
    if item.is_face and not item.is_video:
        return draw_mouth(read_audio(item.path, item.view.start, item.view.end), item.speaker)
    if item.is_face:
        return open_footage(item.path, item.view)
    if item.path.suffix.lower() not in CONTAINER_SUFFIXES:
        return None
    try:
        rate = open_video(item.path, item.view).fps
    except BenchError:  # It has no capture rate, or a fault that the next line meets too.
        rate = 0
    return open_footage(item.path, item.view) if rate <= HIGHEST_FACE_FPS else None
