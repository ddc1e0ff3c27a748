"""Read every file of a dataset, and report what is there and what is wrong."""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np

from silentbench.datasets.items import SPLITS, Dataset, Item
from silentbench.datasets.packed import changed_files
from silentbench.errors import BenchError, describe
from silentbench.media.audio import SAMPLE_RATE, read_audio
from silentbench.media.readers import open_video
from silentbench.media.video import Video, spans
from silentbench.metrics.normalise import sentence_keys
from silentbench.parallel import spread
from silentbench.progress import track
from silentbench.recording.faces import MOST_SHOWN, FaceCheck
from silentbench.storage import write_over
lazy from silentbench.media.contact_sheet import contact_sheet, write_picture
lazy from silentbench.recording.takes import TakeReport, judge_take

READING_THREADS, SOUNDS_AT_ONCE = 4, 64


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
    takes: list[TakeReport]  # of objects, worst first
    contact_sheet: Path | None  # of the worst takes, and of the mouths' crops


def check(dataset: Dataset, sheet: Path) -> DataReport:
    hours: dict[str, float] = defaultdict(float)
    formats: Counter[str] = Counter()
    faces, takes = FaceCheck(dataset), TakeCheck()
    damaged = changed_files(dataset.checksums) if dataset.checksums else []
    sounds = [item for item in dataset.items if not (item.is_video or item.is_face)]
    videos = [item for item in dataset.items if item.is_video or item.is_face]
    parts = (sounds[first:last] for first, last in spans(0, len(sounds), SOUNDS_AT_ONCE))
    readings = chain(
        chain.from_iterable(spread(_read_sounds, parts, READING_THREADS)),
        (_seconds_or_fault(partial(_read_video, formats, faces, takes), item) for item in videos),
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
    if pictures := takes.pictures() | faces.pictures():
        with write_over(sheet) as scratch:
            write_picture(scratch, contact_sheet(pictures))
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
        takes=takes.reports(),
        contact_sheet=sheet if pictures else None,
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


def _read_video(formats: Counter[str], faces: FaceCheck, takes: TakeCheck, item: Item) -> float:
    if face := faces.look_at(item):
        read_audio(*item.sound)
        formats[f"a face, {face.width}×{face.height}, {face.fps:.5g} fps"] += 1
        return face.seconds
    video = open_video(item.path, item.view)
    takes.judge(item, video)
    formats[video.format] += 1
    return video.seconds


class TakeCheck:
    def __init__(self) -> None:
        self._reports: list[TakeReport] = []
        self._worst: list[tuple[TakeReport, np.ndarray]] = []

    def judge(self, item: Item, video: Video) -> None:
        judged = judge_take(item.id, video, read_audio(*item.sound) if item.audio else None)
        self._reports.append(judged[0])
        self._worst = sorted([*self._worst, judged], key=lambda pair: pair[0].quality)[:MOST_SHOWN]

    def reports(self) -> list[TakeReport]:
        return sorted(self._reports, key=lambda take: take.quality)

    def pictures(self) -> dict[str, np.ndarray]:
        return {f"{take.id}: {', '.join(take.faults) or 'good'}": p for take, p in self._worst}
