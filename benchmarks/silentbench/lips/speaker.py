"""Of several faces, the one whose mouth moves."""

from collections.abc import Iterable

import numpy as np

from silentbench.errors import BenchError
from silentbench.lips.landmarks import Box, detect_all
from silentbench.lips.tracking import Track, track_mouth
from silentbench.media.video import Video

# Of `Track.movement`.
STILL, SURELY_SPEAKING = 0.05, 0.15
CLEARLY_MORE = 2
SEARCHED_FRAMES = 3


def track_speaker(video: Video, held: list[np.ndarray] | None = None) -> Track:
    """`held` are its grey frames, if they are in memory."""

    def frames() -> Iterable[np.ndarray]:
        return held or video.frames(colour=False)

    first = track_mouth(frames(), video.fps)
    # Smaller faces take long to find, so they are sought only where this one may be a listener.
    if not first.boxes or (first.movement > SURELY_SPEAKING and not first.has_company):
        return first
    faces = _faces(video, frames(), first.boxes[0])
    if not faces:
        return first
    tracks = {
        face: track_mouth(frames(), video.fps, face, [other for other in faces if other != face])
        for face in faces
    }
    most, *others = sorted(tracks, key=lambda face: -tracks[face].movement)
    if tracks[most].movement < STILL:  # Nobody speaks.
        return tracks[faces[0]]
    rivals = [f for f in others if CLEARLY_MORE * tracks[f].movement > tracks[most].movement]
    if rivals:
        regions = " or ".join(_region(face, video) for face in sorted([most, *rivals]))
        raise BenchError(
            f"{video.name} shows {len(rivals) + 1} faces whose mouths move. Choose the speaker "
            f"with --roi, or in a manifest's roi column: {regions}, within any region given now."
        )
    return tracks[most]


def _faces(video: Video, frames: Iterable[np.ndarray], first: Box) -> list[Box]:
    """In a few frames, with `first` in front. None if no frame shows two: then one face has moved,
    or the film has cut to another."""
    numbers = set(np.linspace(0, video.count - 1, SEARCHED_FRAMES).round().astype(int).tolist())
    seen = [detect_all(frame) for number, frame in enumerate(frames) if number in numbers]
    fullest = max(seen, key=len)
    if len(fullest) < 2:
        return []
    return sorted(fullest, key=lambda box: (not first.is_near(box), -box.side))


def _region(face: Box, video: Video) -> str:
    """X,Y,W,H around a face, with the room that the detector needs."""
    centre, size = np.array([face.x, face.y]), (video.width, video.height)
    corner, end = (np.clip(centre + way * 0.8 * face.side, 0, size).astype(int) for way in (-1, 1))
    return ",".join(map(str, [*corner, *(end - corner)]))
