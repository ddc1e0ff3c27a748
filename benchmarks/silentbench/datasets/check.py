"""Read every file of a dataset, and report what is there and what is wrong."""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np

from silentbench.datasets.items import SPLITS, Dataset, Item
from silentbench.errors import BenchError, CannotRun, describe
from silentbench.lips.drawing import draw_mouth
from silentbench.lips.mouths import MouthSettings, NoFace, crop_mouths
from silentbench.media.audio import SAMPLE_RATE, read_audio
from silentbench.media.container import CONTAINER_SUFFIXES
from silentbench.media.face_video import open_footage
from silentbench.media.readers import open_video
from silentbench.media.video import Video, spans
from silentbench.metrics.normalise import sentence_keys
from silentbench.parallel import spread
from silentbench.progress import notify, track
from silentbench.storage import write_over
lazy from silentbench.lips.contact_sheet import contact_sheet, strip, write_picture

READING_THREADS, SOUNDS_AT_ONCE = 4, 64
CROPS = MouthSettings(height=48, width=64)
CROPS_PER_ITEM, MOST_SHOWN = 8, 90
HIGHEST_FACE_FPS = 240


@dataclass(frozen=True)
class SplitSummary:
    items: int
    speakers: int
    hours: float  # of the items that can be read


@dataclass(frozen=True)
class DataReport:
    dataset: str
    items: int
    hours: float
    splits: dict[str, SplitSummary]
    video_formats: dict[str, int]  # how many videos there are of each size, depth and rate
    damaged: list[str]
    unmatched: list[str]
    test_sentences_in_training: int
    faceless_frames: dict[str, int]  # by id, for the videos of faces that have some
    contact_sheet: Path | None  # of the mouths' crops


def check(dataset: Dataset, sheet: Path) -> DataReport:
    hours: dict[str, float] = defaultdict(float)
    formats: Counter[str] = Counter()
    damaged, faces = [], FaceCheck(dataset)
    sounds = [item for item in dataset.items if not (item.is_video or item.is_face)]
    videos = [item for item in dataset.items if item.is_video or item.is_face]
    parts = (sounds[first:last] for first, last in spans(0, len(sounds), SOUNDS_AT_ONCE))
    readings = chain(
        chain.from_iterable(spread(_read_sounds, parts, READING_THREADS)),
        (_seconds_or_fault(partial(_read_video, formats, faces), item) for item in videos),
    )
    for item, seconds in zip(track(sounds + videos, "Checking"), readings, strict=True):
        if isinstance(seconds, str):
            damaged.append(seconds)
        else:
            hours[item.id] = seconds / 3600

    def summary(items: list[Item]) -> SplitSummary:
        speakers = {item.speaker for item in items} - {None}
        return SplitSummary(len(items), len(speakers), sum(hours[item.id] for item in items))

    trained = {key for i in dataset.split("train") if i.text for key in sentence_keys(i.text)}
    untranscribed = [
        f"{item.path} has {'no' if item.text is None else 'an empty'} transcript."
        for item in dataset.items
        if not item.text
    ]
    return DataReport(
        dataset=dataset.name,
        items=len(dataset.items),
        hours=sum(hours.values()),
        splits={name: summary(items) for name in SPLITS if (items := dataset.split(name))},
        video_formats=dict(formats),
        damaged=damaged,
        unmatched=untranscribed + dataset.unmatched,
        test_sentences_in_training=sum(
            bool(sentence_keys(i.text) & trained) for i in dataset.split("test") if i.text
        ),
        faceless_frames=faces.faceless,
        contact_sheet=faces.draw(sheet),
    )


def _seconds_or_fault(read: Callable[[Item], float], item: Item) -> float | str:
    try:
        return read(item)
    except (BenchError, OSError) as error:
        return describe(error)


def _read_sounds(items: list[Item]) -> list[float | str]:
    def read(item: Item) -> float:
        return len(read_audio(item.path, item.view.start, item.view.end)) / SAMPLE_RATE

    return [_seconds_or_fault(read, item) for item in items]


def _read_video(formats: Counter[str], faces: FaceCheck, item: Item) -> float:
    if face := faces.look_at(item):
        read_audio(item.audio or item.path, item.view.start, item.view.end)
        formats[f"a face, {face.width}×{face.height}, {face.fps:.5g} fps"] += 1
        return face.seconds
    video = open_video(item.path, item.view)
    for _ in video.blocks():
        pass
    if item.audio:
        read_audio(item.audio, item.view.start, item.view.end)
    formats[f"{video.width}×{video.height}, {video.bits} bits, {video.fps:g} fps"] += 1
    return video.seconds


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

    def draw(self, path: Path) -> Path | None:
        """An even sample of the items, after those that lack a face in some frames."""
        if not self._strips:
            return None
        ids = sorted(self._strips, key=lambda id: -self.faceless.get(id, 0))
        with write_over(path) as scratch:
            write_picture(scratch, contact_sheet({id: self._strips[id] for id in ids}))
        return path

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
