"""Whether a dataset's videos show faces, and their mouths' crops for people to look at."""

import numpy as np

from silentbench.datasets.items import Dataset, Item
from silentbench.errors import BenchError, CannotRun
from silentbench.lips.drawing import draw_mouth
from silentbench.lips.mouths import MouthSettings, NoFace, crop_mouths
from silentbench.media.audio import read_audio
from silentbench.media.container import CONTAINER_SUFFIXES
from silentbench.media.face_video import open_footage
from silentbench.media.readers import open_video
from silentbench.media.video import Video
from silentbench.progress import notify
lazy from silentbench.media.contact_sheet import strip

CROPS = MouthSettings(height=48, width=64)
CROPS_PER_ITEM, MOST_SHOWN = 8, 90
HIGHEST_FACE_FPS = 240


class FaceCheck:
    """Looks for faces, and draws their mouths."""

    def __init__(self, dataset: Dataset) -> None:
        self.faceless: dict[str, int] = {}
        self._strips: dict[str, np.ndarray] = {}
        self._sample = {i.id for i in dataset.items[:: -(-len(dataset.items) // MOST_SHOWN)]}
        self._can_crop = True

    def look_at(self, item: Item) -> Video | None:
        """The item's face, or None if it is speech or high-speed video."""
        if not (video := _face_video(item)):
            return None
        try:
            if self._can_crop:
                self._crop(item, video)
                return video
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
        for _ in video.frames(colour=False):
            pass
        return video

    def pictures(self) -> dict[str, np.ndarray]:
        """An even sample of the items, after those that lack a face in some frames."""
        return dict(sorted(self._strips.items(), key=lambda pair: -self.faceless.get(pair[0], 0)))

    def _crop(self, item: Item, video: Video) -> None:
        mouths = crop_mouths(video, CROPS)
        if mouths.faceless:
            self.faceless[item.id] = mouths.faceless
        if item.id in self._sample or (mouths.faceless and len(self.faceless) <= MOST_SHOWN):
            self._strips[item.id] = strip(mouths.crops, CROPS_PER_ITEM)


def _face_video(item: Item) -> Video | None:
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
