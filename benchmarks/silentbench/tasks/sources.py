"""The kinds of input, and where an item's sound and frames come from for each: its files, the
simulator, or a drawing."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count, pairwise
from pathlib import Path
from typing import Any, Literal

import numpy as np

from silentbench.datasets.items import Dataset, Item, join_views
from silentbench.datasets.true_sound import true_sound
from silentbench.errors import BenchError
from silentbench.identity import recording_version
from silentbench.lips.drawing import draw_mouth
from silentbench.lips.mouths import MouthSettings, crop_mouths
from silentbench.media.audio import SAMPLE_RATE, Seconds, audio_seconds, read_audio, write_audio
from silentbench.media.container import write_lossless
from silentbench.media.face_video import open_footage, write_face_video
from silentbench.media.readers import open_video, video_files
from silentbench.media.video import Video, View, spans
from silentbench.progress import progress_bar
from silentbench.signal_cache import cached
from silentbench.storage import digest
from silentbench.vibration.settings import Condition
lazy from silentbench.media.activity import band_powers
lazy from silentbench.vibration.flow import extract_flow, flow_blocks
lazy from silentbench.vibration.pas import normalise
lazy from silentbench.vibration.simulator.scene import Scene

# For finding speech in a long recording:
GRID, MOUTH_SHAPE = 4, MouthSettings(height=16, width=24)
PART_SECONDS, READ_SECONDS, FRAMES_AT_ONCE = 10, 300, 1 << 14
# The grid that our systems use, so that they need not read the video again. It takes up to 270 MB.
KEPT_GRID, KEPT_FROM_SIDE, MOST_KEPT_FRAMES = 8, 64, 1 << 19

Powers = tuple[np.ndarray, Seconds]  # (channels, frames), and a frame's length


class Source:
    """An item's recording, without its id or its text. By itself, it is speech."""

    suffix = ".wav"
    has_audio = True

    def audio(self) -> np.ndarray:
        raise NotImplementedError

    def key(self) -> str:
        """Changes with all that the sound and the frames depend on."""
        raise NotImplementedError

    def video(self) -> Video:
        raise BenchError("A speech input has no frames. Check the card's `accepts`.")

    def flow(self, grid: int) -> np.ndarray:
        return extract_flow(self.video(), grid)

    def seconds(self) -> Seconds:
        return len(self.audio()) / SAMPLE_RATE

    def check(self, is_scanned: bool = False) -> None:
        """Whether it opens and, if asked, whether `powers` can take it."""
        if not is_scanned:  # That reads a sound in parts, however long it is.
            self.audio()

    def save(self, path: Path) -> None:
        write_audio(path, self.audio())

    def part(self, view: View) -> Source:
        """A stretch of it, after `powers`."""
        raise NotImplementedError

    def powers(self) -> Powers:
        """One pass over a recording of any length, which keeps only what shows where speech is."""
        raise NotImplementedError


@dataclass(frozen=True)
class Samples(Source):
    """Speech in memory, on its way from one system of a chain to the next."""

    samples: np.ndarray

    def audio(self) -> np.ndarray:
        return self.samples / max(abs(self.samples).max(initial=0), np.float32(1))

    def key(self) -> str:
        return digest(self.samples.tobytes().hex())


@dataclass(frozen=True)
class SoundFile(Source):
    path: Path
    view: View

    @classmethod
    def of(cls, item: Item) -> SoundFile:
        path, start, end = item.sound
        return cls(path, item.view.model_copy(update={"start": start, "end": end}))

    def audio(self) -> np.ndarray:
        return read_audio(self.path, self.view.start, self.view.end)

    def key(self) -> str:
        return digest([recording_version(self.path)], self.view.model_dump())

    def seconds(self) -> Seconds:
        return audio_seconds(self.path, self.view.start, self.view.end)

    def part(self, view: View) -> Source:
        return replace(self, view=view)

    def powers(self) -> Powers:
        return band_powers(self._parts(), SAMPLE_RATE)

    def _parts(self) -> Iterator[np.ndarray]:
        whole, size = READ_SECONDS * SAMPLE_RATE, PART_SECONDS * SAMPLE_RATE
        for start in count(self.view.start or 0, READ_SECONDS):
            # A second more tells whether anything follows.
            end = min(start + READ_SECONDS + 1, self.view.end or math.inf)
            sound = read_audio(self.path, start, end)
            is_last = len(sound) < whole + SAMPLE_RATE / 2
            for first, last in spans(0, len(sound) if is_last else whole, size):
                yield sound[None, first:last]
            if is_last:
                return


@dataclass(frozen=True)
class ObjectVideo(Source):
    path: Path
    view: View
    sound: Path | None
    suffix = ".mkv"

    def __getstate__(self) -> dict[str, Any]:
        """Another process opens the file for itself."""
        return {key: value for key, value in vars(self).items() if key != "_opened"}

    @property
    def has_audio(self) -> bool:  # type: ignore[override]
        return self.sound is not None

    def audio(self) -> np.ndarray:
        if self.sound is None:
            raise BenchError(f"{self.path} has no reference sound. Add an audio column.")
        return read_audio(*true_sound(self.path, self.view, self.sound))

    def key(self) -> str:
        files = [*video_files(self.path), self.sound]
        return digest([recording_version(f) for f in files if f], self.view.model_dump())

    def video(self) -> Video:
        return self._opened

    def seconds(self) -> Seconds:
        return self.video().seconds

    def check(self, is_scanned: bool = False) -> None:
        self.video().check_region() if is_scanned else self.video()

    def save(self, path: Path) -> None:
        write_lossless(path, self.video())

    def part(self, view: View) -> Source:
        if self._keeps_scan:
            return ScannedPart(self.path, view, self.sound, self)
        return replace(self, view=view)

    def powers(self) -> Powers:
        if not self._keeps_scan:
            return band_powers(self._scanned(GRID), self.video().fps)
        scan, cells = self.scan(), KEPT_GRID // GRID
        parts = (scan[:, first:last] for first, last in spans(0, scan.shape[1], FRAMES_AT_ONCE))
        joined = (part.reshape(2, GRID, cells, GRID, cells, -1).sum((2, 4)) for part in parts)
        return band_powers((part.reshape(2 * GRID**2, -1) for part in joined), self.video().fps)

    def scan(self) -> np.ndarray:
        """All of its optical flow, unscaled."""
        key = digest(self.key(), KEPT_GRID, "scan")
        return cached(key, lambda: np.hstack(list(self._scanned(KEPT_GRID))))

    @property
    def _keeps_scan(self) -> bool:
        """Where frames cost more to read again than their flow does to keep."""
        video = self.video()
        return min(video.height, video.width) >= KEPT_FROM_SIDE and video.count <= MOST_KEPT_FRAMES

    def _scanned(self, grid: int) -> Iterator[np.ndarray]:
        with progress_bar("Looking for speech", self.video().count) as advance:
            for block in flow_blocks(self.video(), grid):
                yield block
                advance(block.shape[1])

    @cached_property
    def _opened(self) -> Video:
        return open_video(self.path, self.view)


@dataclass(frozen=True)
class ScannedPart(ObjectVideo):
    """A stretch of a video in which speech was sought. It takes its flow from that pass."""

    whole: ObjectVideo

    def key(self) -> str:
        return digest(super().key(), self.whole.key())

    def flow(self, grid: int) -> np.ndarray:
        if grid != KEPT_GRID:
            return super().flow(grid)
        video = self.video()
        before, start = (round((v.start or 0) * video.fps) for v in (self.whole.view, self.view))
        return normalise(self.whole.scan()[:, max(start - before, 0) :][:, : video.count].copy())


@dataclass(frozen=True)
class FaceVideo(ObjectVideo):
    """Its file's rate is its true rate."""

    _keeps_scan = False

    def check(self, is_scanned: bool = False) -> None:
        self.video()

    def save(self, path: Path) -> None:
        write_face_video(path, self.video())

    def powers(self) -> Powers:
        """How much the mouth's picture changes from each frame to the next."""
        crops = crop_mouths(self.video(), MOUTH_SHAPE).crops
        changes = [np.var(after.astype(float) - before) for before, after in pairwise(crops)]
        return np.array([[*changes[:1], *changes]]), 1 / self.video().fps

    @cached_property
    def _opened(self) -> Video:
        return open_footage(self.path, self.view)


@dataclass(frozen=True)
class DrawnFace(FaceVideo):
    """A mouth that is drawn from the sound, as in the demo."""

    speaker: str | None

    @cached_property
    def _opened(self) -> Video:
        return draw_mouth(self.audio(), self.speaker)


@dataclass(frozen=True)
class Simulation(Source):
    """A recording of speech, played at a simulated object."""

    speech: SoundFile
    condition: Condition
    seed: str
    view: int = 0
    suffix = ".mkv"

    def scene(self, take: int = 0) -> Scene:
        return Scene(self.audio(), self.condition, int(digest(self.seed, take), 16), self.view)

    def audio(self) -> np.ndarray:
        return self.speech.audio()

    def key(self) -> str:
        condition = self.condition.model_dump(exclude={"camera": {"views"}})
        return digest(self.speech.key(), condition, self.seed, self.view)

    def video(self) -> Video:
        return self.scene().video()

    def seconds(self) -> Seconds:
        return self.speech.seconds()

    def save(self, path: Path) -> None:
        write_lossless(path, self.video())


class SpeechInput:
    """A kind of input: what a task makes of a dataset's items. The others differ from this one."""

    can_simulate = False
    needs_video = False

    def demo(self, language: str) -> str:
        return "demo" if language == "zh" else "demo-english"

    def joined(self, dataset: Dataset) -> Dataset:
        return dataset

    def has_sound(self, item: Item) -> bool:
        return bool(item.audio) or not item.films_object

    def simulates(self, items: Sequence[Item]) -> bool:
        return False

    def sources(self, item: Item, condition: Condition, seed: int) -> list[Source]:
        """One for each view."""
        return [SoundFile.of(item)]


class VibrationInput(SpeechInput):
    can_simulate = needs_video = True

    def joined(self, dataset: Dataset) -> Dataset:
        return join_views(dataset)

    def simulates(self, items: Sequence[Item]) -> bool:
        kinds = {item.films_object: item for item in items}
        if len(kinds) > 1:
            raise BenchError(
                f"The {items[0].split} split holds both video ({kinds[True].path}) and speech "
                f"({kinds[False].path}). Recorded and simulated never mix: keep one kind."
            )
        return True not in kinds

    def sources(self, item: Item, condition: Condition, seed: int) -> list[Source]:
        if item.films_object:
            return [ObjectVideo(v.path, v.view, v.audio) for v in (item, *item.other_views)]
        speech, views = SoundFile.of(item), condition.camera.views
        return [Simulation(speech, condition, digest(seed, item.id), n) for n in range(views)]


class LipsInput(SpeechInput):
    needs_video = True

    def demo(self, language: str) -> str:
        return "demo-lips"

    def has_sound(self, item: Item) -> bool:
        return True

    def sources(self, item: Item, condition: Condition, seed: int) -> list[Source]:
        if item.is_face and not item.is_video:
            return [DrawnFace(item.path, item.view, item.path, item.speaker)]
        return [FaceVideo(item.path, item.view, item.audio or item.path)]


Accepts = Literal["speech", "vibration", "lips"]
# A system that takes several reads a file as the first that fits: frames before a sound track.
INPUTS: dict[Accepts, SpeechInput] = {
    "vibration": VibrationInput(),
    "lips": LipsInput(),
    "speech": SpeechInput(),
}
