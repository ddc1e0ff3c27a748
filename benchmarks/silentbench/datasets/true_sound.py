"""Which part of a sound file belongs to a stretch of video."""

import math
from contextlib import suppress
from pathlib import Path

from silentbench.errors import BenchError
from silentbench.media.audio import Seconds, audio_seconds
from silentbench.media.readers import open_video
from silentbench.media.video import View

SAME_LENGTH = 0.02

Stretch = tuple[Path, Seconds | None, Seconds | None]  # a file, and a start and an end in it


def true_sound(recording: Path, view: View, audio: Path | None) -> Stretch:
    """A sound runs beside the whole video, and so reaches to the stretch's end, or else it is that
    stretch's own, and has its length. It is taken for whichever its length is nearer to."""
    beside = audio or recording, view.start, view.end
    if not view.start or audio is None or audio == recording:
        return beside
    try:
        seconds = audio_seconds(audio)
    except BenchError:  # It fails again where it is read.
        return beside
    end = view.end or math.inf
    if view.start < seconds < end and abs(seconds / (end - view.start) - 1) > SAME_LENGTH:
        with suppress(BenchError):  # The stretch may reach past the video's end.
            end = view.start + open_video(recording, view).seconds
    if end == math.inf:
        return beside if view.start < seconds else (audio, None, None)
    return (audio, None, None) if seconds**2 < end * (end - view.start) else beside
