"""A corpus as one sound file to play, with a marker before and after each sentence.

A marker is two bursts of noise. The first is always the same, and says "here". The second is this
marker's own, and says where in which playlist that is.
"""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import soundfile

from silentbench import limits
from silentbench.datasets.items import Item
from silentbench.datasets.manifest import PLAYLIST_FORMAT, PLAYLIST_RECORD, own_cells
from silentbench.datasets.recordings import sound_name
from silentbench.datasets.tables import read_table, write_table
from silentbench.errors import BenchError, existing
from silentbench.media.audio import (
    SAMPLE_RATE,
    Seconds,
    audio_seconds,
    read_audio,
    resample,
    write_audio,
)
from silentbench.recording.matching import BAND_HZ, RATE
from silentbench.storage import atomic, digest, read_record, write_text

SOUND, CUES, SENTENCES = "playlist.wav", "cues.csv", "sentences"
BURST, PAUSE, FADE = 0.3, 0.4, 0.01  # seconds. In a pause, the room and the object fall quiet.
LEVEL, PEAK = 0.07, 0.95  # Each sentence has this RMS where it is loud, unless it would clip.
READ_SECONDS = 600


@dataclass(frozen=True)
class Cue:
    id: str
    start: Seconds
    end: Seconds
    text: str

    @property
    def markers(self) -> tuple[int, int]:
        """Where they start, in samples of `RATE`."""
        return round((self.start - PAUSE - 2 * BURST) * RATE), round((self.end + PAUSE) * RATE)


@dataclass(frozen=True)
class Playlist:
    folder: Path
    cues: list[Cue]  # in order of time
    columns: dict[str, dict[str, Any]]  # by id: what a manifest keeps of the corpus

    @classmethod
    def read(cls, folder: Path) -> Playlist:
        folder = folder.parent if existing(folder).is_file() else folder
        if not (folder / PLAYLIST_RECORD).exists():
            raise BenchError(f"{folder} is no playlist. Give the --out of `bench record playlist`.")
        columns = read_record(folder / PLAYLIST_RECORD, PLAYLIST_FORMAT)["columns"]
        seconds, cues = audio_seconds(folder / SOUND), {}
        for number, row in read_table(folder / CUES, ["id"], ["start"], ["end"], ["text"]):
            try:
                start, end = _seconds(row["start"]), _seconds(row["end"])
                if row["id"] not in columns or row["id"] in cues:
                    raise BenchError(f"'{row['id']}' is repeated, or is no id of this playlist.")
                if not PAUSE + 2 * BURST <= start < end <= seconds - PAUSE - BURST:
                    raise BenchError(f"its times are not those of a sentence in {SOUND}.")
            except BenchError as error:
                raise BenchError(f"{folder / CUES}, line {number}: {error}") from None
            cues[row["id"]] = Cue(row["id"], start, end, row["text"])
        if not cues:
            raise BenchError(f"{folder / CUES} has no rows. Write the playlist again.")
        return cls(folder, sorted(cues.values(), key=lambda cue: cue.start), columns)

    def sentence(self, cue: Cue) -> Path:
        return self.folder / SENTENCES / sound_name(cue.id)

    def sound(self) -> np.ndarray:
        """At `RATE`."""
        file = self.folder / SOUND
        starts = np.arange(0, audio_seconds(file), READ_SECONDS).tolist()
        parts = (read_audio(file, start, start + READ_SECONDS) for start in starts)
        return np.concatenate([resample(part, SAMPLE_RATE, RATE) for part in parts])


def write_playlist(
    folder: Path, sentences: Iterable[tuple[Item, np.ndarray]], name: str, is_synthetic: bool
) -> Playlist:
    """`name` tells its markers from another playlist's."""
    cues: list[Cue] = []
    columns, pause = {}, np.zeros(round(PAUSE * SAMPLE_RATE))
    with (
        atomic(folder / SOUND) as scratch,
        soundfile.SoundFile(scratch, "w", SAMPLE_RATE, 1, "PCM_16") as file,
    ):
        file.write(_marker(name, 0))
        for item, sound in sentences:
            start, sound = file.frames + len(pause), _levelled(sound)
            limits.PLAYLIST.check((start + len(sound)) / SAMPLE_RATE, "The playlist")
            end = start + len(sound)
            cues.append(Cue(item.id, start / SAMPLE_RATE, end / SAMPLE_RATE, item.text or ""))
            columns[item.id] = {
                "speaker": item.speaker,
                "split": item.split,
                **own_cells(item),
            }
            write_audio(folder / SENTENCES / sound_name(item.id), sound)
            after = np.zeros(cues[-1].markers[1] * SAMPLE_RATE // RATE - end)
            file.write(np.concatenate([pause, sound, after, _marker(name, len(cues))]))
        if not cues:
            raise BenchError("No recording can be read. Run `bench data check`.")
        file.write(pause)
    write_table(folder / CUES, [vars(cue) for cue in cues])
    record = {"format": PLAYLIST_FORMAT, "synthetic": is_synthetic, "columns": columns}
    write_text(folder / PLAYLIST_RECORD, json.dumps(record, ensure_ascii=False, default=str))
    return Playlist(folder, cues, columns)


def marker_places(cues: Sequence[Cue]) -> np.ndarray:
    return np.unique([cue.markers for cue in cues])


def _seconds(cell: str) -> Seconds:
    """A spreadsheet may have saved our decimal point as a comma."""
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        raise BenchError(f"'{cell}' is not a number of seconds, such as 1.5.") from None


def _marker(*name: object) -> np.ndarray:
    return np.concatenate([_burst("here"), _burst(*name)])


def _burst(*name: object) -> np.ndarray:
    hertz = np.fft.rfftfreq(size := round(BURST * SAMPLE_RATE), 1 / SAMPLE_RATE)
    turns = np.random.default_rng(int(digest(*name), 16)).random(len(hertz))
    noise = np.fft.irfft(np.exp(2j * np.pi * turns) * (np.digitize(hertz, BAND_HZ) == 1), size)
    rise = np.arange(size) / (FADE * SAMPLE_RATE)
    return LEVEL * noise / noise.std() * np.minimum(rise, rise[::-1]).clip(0, 1)


def _levelled(sound: np.ndarray) -> np.ndarray:
    """A corpus's recordings may differ by 30 dB, and the quiet ones would not move the object."""
    sound = sound - sound.mean()
    frames = np.array_split(sound, len(sound) * 50 // SAMPLE_RATE + 1)
    powers = np.array([np.mean(frame**2) for frame in frames])
    loud = np.sqrt(powers[powers >= powers.max() / 100].mean())
    return sound * min(LEVEL / loud, PEAK / abs(sound).max())
