"""Where an item's sound and frames come from: its files, the simulator, or a drawing."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from silentbench.datasets.items import Item
from silentbench.errors import BenchError
from silentbench.lips.drawing import draw_mouth
from silentbench.media.audio import SAMPLE_RATE, read_audio
from silentbench.media.footage import Footage, open_footage
from silentbench.media.formats import open_video, video_files
from silentbench.media.video import Video
from silentbench.media.view import View
from silentbench.storage import digest, identity
from silentbench.vibration.settings import Condition
lazy from silentbench.vibration.simulator import Scene


@dataclass(frozen=True)
class Recording:
    """An item's files, without its id or its text."""

    sound: Path | None
    footage: Path | None
    view: View

    def audio(self) -> np.ndarray:
        if self.sound is None:
            raise BenchError(f"{self.footage} has no reference sound. Add an audio column.")
        return read_audio(self.sound, self.view.start, self.view.end)

    def video(self) -> Video:
        return self._video

    def seconds(self) -> float:
        return self._video.seconds if self.footage else len(self.audio()) / SAMPLE_RATE

    def key(self) -> str:
        """Changes with the files and the view."""
        files = [*(video_files(self.footage) if self.footage else []), self.sound]
        return digest([identity(file) for file in files if file], self.view.model_dump())

    @cached_property
    def _video(self) -> Video:
        assert self.footage
        return open_video(self.footage, self.view)


@dataclass(frozen=True)
class Face(Recording):
    """A video of a speaker. Its file's rate is its true rate."""

    def seconds(self) -> float:
        return self.film.seconds

    @cached_property
    def film(self) -> Footage:
        assert self.footage
        return open_footage(self.footage, self.view)


@dataclass(frozen=True)
class DrawnFace(Face):
    """A mouth that is drawn from the sound, as in the demo."""

    speaker: str | None

    @cached_property
    def film(self) -> Footage:
        return draw_mouth(self.audio(), self.speaker)


def face_source(item: Item) -> Face:
    if item.is_face and not item.is_video:
        return DrawnFace(item.path, None, item.view, item.speaker)
    return Face(item.audio or item.path, item.path, item.view)


@dataclass(frozen=True)
class Simulation:
    """A recording of speech, played at a simulated object."""

    speech: Recording
    condition: Condition
    seed: str
    view: int = 0

    def scene(self, take: int = 0) -> Scene:
        return Scene(self.audio(), self.condition, int(digest(self.seed, take), 16), self.view)

    def audio(self) -> np.ndarray:
        return self.speech.audio()

    def video(self) -> Video:
        return self.scene().video()

    def seconds(self) -> float:
        return self.speech.seconds()

    def key(self) -> str:
        return digest(
            self.speech.key(),
            self.condition.model_dump(exclude={"camera": {"views"}}),
            self.seed,
            self.view,
        )


@dataclass(frozen=True)
class Sound:
    """Speech in memory, on its way from one system of a chain to the next."""

    samples: np.ndarray

    def audio(self) -> np.ndarray:
        return self.samples / max(abs(self.samples).max(initial=0), np.float32(1))

    def video(self) -> Video:
        raise BenchError("Speech has no frames.")

    def seconds(self) -> float:
        return len(self.samples) / SAMPLE_RATE

    def key(self) -> str:
        return digest(self.samples.tobytes().hex())


Source = Recording | Simulation | Sound
