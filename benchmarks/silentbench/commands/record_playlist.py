"""`bench record playlist`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from silentbench.datasets.data import as_data
from silentbench.datasets.items import SPLITS, Item, items_key
from silentbench.errors import BenchError, checked_types
from silentbench.media.audio import Seconds, audio_seconds, read_audio
from silentbench.progress import notify, track
from silentbench.storage import claim, digest, exclusive
lazy from silentbench.recording.playlist import CUES, SOUND, write_playlist

KEY = ".playlist"


@dataclass(frozen=True)
class PlaylistFiles:
    playlist: Path
    cues: Path
    sentences: int
    seconds: Seconds


@checked_types
def record_playlist(
    data: Any, out: str | Path, *, split: str = "all", limit: int | None = None
) -> PlaylistFiles:
    """Write a corpus of speech as one sound to play at an object, and a cue sheet.

    Test sentences come first, then dev and train. Each split is in an order that mixes its
    speakers, and `limit` keeps the first so many.
    """
    if limit is not None and limit < 1:
        raise BenchError("--limit must be at least 1.")
    dataset, out = as_data(data).load(), Path(out).expanduser()
    items = [
        item
        for name in (reversed(SPLITS) if split == "all" else [split])
        for item in sorted(dataset.split(name), key=lambda item: digest(item.id))
        if item.audio or not item.films_object
    ]
    if not items:
        raise BenchError(f"The dataset has no speech to play in the split '{split}'.")
    transcribed = [item for item in items if item.text]
    if 0 < len(transcribed) < len(items):
        notify(f"{len(items) - len(transcribed):,} items have no transcript, and are left out.")
    items = (transcribed or items)[:limit]
    with exclusive(out):
        claim(out / KEY, key := items_key(items))
        playlist = write_playlist(out, _sounds(items), key, dataset.is_synthetic)
    return PlaylistFiles(out / SOUND, out / CUES, len(playlist.cues), audio_seconds(out / SOUND))


def _sounds(items: Sequence[Item]) -> Iterator[tuple[Item, np.ndarray]]:
    for item in track(items, "Writing the playlist"):
        try:
            if not np.ptp(sound := read_audio(*item.sound)):
                raise BenchError("It is silent.")
        except BenchError as error:
            notify(f"{item.id} is left out: {error}")
        else:
            yield item, sound
