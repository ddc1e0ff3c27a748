"""Steady crops of the mouth."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field, PositiveInt

from silentbench.errors import BenchError
from silentbench.media.video import Video
from silentbench.settings import Checked
lazy from silentbench.lips.speaker import track_speaker
lazy from silentbench.lips.tracking import window

# Raised by any change that moves a crop, so that cached ones are made again.
CROP_VERSION = 2
HELD_PIXELS = 1 << 27  # A longer video is decoded twice instead of held.


class MouthSettings(Checked):
    height: Annotated[int, Field(gt=0, le=1024)] = 64
    width: Annotated[int, Field(gt=0, le=1024)] = 96
    span: Annotated[float, Field(gt=0, le=8)] = 1.2  # the crop's width, in eye distances
    fps: Annotated[float, Field(gt=0, le=1000)] | None = None  # None: the video's own
    step: PositiveInt = 1
    colour: bool = False


@dataclass(frozen=True)
class Mouths:
    crops: np.ndarray  # 8-bit (frames, height, width), with a last axis of RGB if in colour
    track: np.ndarray  # for each of the video's frames: x, y, eye distance; NaN with no face

    @property
    def faceless(self) -> int:
        return int(np.isnan(self.track[:, 0]).sum())


class NoFace(BenchError):
    pass


def crop_mouths(video: Video, settings: MouthSettings | None = None) -> Mouths:
    """A frame with no face gets the crop of the nearest that has one."""
    settings = settings or MouthSettings()
    held = None
    if video.is_mouth:
        whole = (video.width / 2, video.height / 2, video.width / MouthSettings().span)
        track = np.tile(whole, (video.count, 1))
    else:
        if not settings.colour and video.count * video.height * video.width <= HELD_PIXELS:
            held = list(video.frames(colour=False))
        track = track_speaker(video, held).mouth
    with_face = np.flatnonzero(np.isfinite(track[:, 0]))
    if not len(with_face):
        raise NoFace(
            f"{video.name} shows no face. It must be upright, seen from the front, and at least "
            "a tenth of the picture high; --roi narrows the picture. If it shows a mouth alone, "
            "say so with --mouth-only, or with yes in a manifest's mouth_only column."
        )
    wanted = _nearest(with_face, _moments(video, settings))
    shape, needed = (settings.height, settings.width), set(wanted.tolist())
    crops = {
        number: window(frame, x, y, settings.span * size, shape)
        for number, (frame, (x, y, size)) in enumerate(
            zip(held or video.frames(settings.colour), track.tolist(), strict=True)
        )
        if number in needed
    }
    return Mouths(np.stack([crops[number] for number in wanted]), track)


def _moments(video: Video, settings: MouthSettings) -> np.ndarray:
    """The middle of each wanted frame, counted in the video's frames."""
    ratio = video.fps / (settings.fps or video.fps)
    count = max(round(video.count / ratio), 1)
    return (np.arange(0, count, settings.step) + 0.5) * ratio - 0.5


def _nearest(numbers: np.ndarray, moments: np.ndarray) -> np.ndarray:
    return numbers[np.searchsorted((numbers[1:] + numbers[:-1]) / 2, moments)]
