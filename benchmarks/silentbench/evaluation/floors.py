"""What scores without knowing the speech, and what the vocoder allows at best."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from silentbench.errors import BenchError
from silentbench.media.audio import write_audio
from silentbench.media.spectrogram import BANDS, griffin_lim, log_mel
from silentbench.metrics.fitting import Load
from silentbench.parallel import in_workers
from silentbench.storage import digest
from silentbench.tasks.selection import Selection

FLOORS = {
    "silence": "No sound at all.",
    "noise": "White noise as loud as the reference.",
    "another-clip": "The reference of another test item.",
    "mean-spectrum": "The mean spectrogram of the other test items, through Griffin-Lim.",
    "true-spectrogram": "The reference's own 80-band mel spectrogram, through Griffin-Lim.",
}
CEILING = "true-spectrogram"


@dataclass(frozen=True)
class _Clip:
    reference: Load
    other: Load | None
    seed: int
    folder: Path


def floor_sounds(test: Selection, scratch: Path) -> dict[str, dict[str, Path]]:
    """For each floor and the ceiling, its predictions by id. One item alone has no others."""
    items, total, count = [], np.zeros((BANDS, 0)), np.zeros(0)
    for item in test.items:
        with suppress(BenchError):  # Scoring leaves it out, and says so.
            spectrogram = log_mel(test.reference(item)())
            more = max(spectrogram.shape[1] - len(count), 0)
            total, count = np.pad(total, [(0, 0), (0, more)]), np.pad(count, (0, more))
            total[:, : spectrogram.shape[1]] += spectrogram
            count[: spectrogram.shape[1]] += 1
            items.append(item)
    clips = [
        _Clip(
            test.reference(item),
            test.reference(items[number - 1]) if len(items) > 1 else None,
            int(digest(item.id), 16) % 2**32,
            scratch.absolute() / str(number),
        )
        for number, item in enumerate(items)
    ]
    made = in_workers(lambda worker, clip: worker.call(_make, clip, total, count), clips, "Floors")
    pairs = list(zip(items, made, strict=True))
    return {name: {item.id: files[name] for item, files in pairs} for name in made[0]}


def _make(clip: _Clip, total: np.ndarray, count: np.ndarray) -> dict[str, Path]:
    reference = clip.reference()
    own = log_mel(reference)
    noise = np.random.RandomState(clip.seed).standard_normal(len(reference))
    sounds = {"silence": np.zeros(1), "noise": noise * reference.std()}
    if clip.other:
        shared = min(own.shape[1], int(np.sum(count > 1)))
        mean = (total[:, :shared] - own[:, :shared]) / (count[:shared] - 1)
        sounds |= {"another-clip": clip.other(), "mean-spectrum": griffin_lim(mean)}
    sounds[CEILING] = griffin_lim(own)
    files = {name: clip.folder / f"{name}.wav" for name in sounds}
    for name, sound in sounds.items():
        write_audio(files[name], sound, exact=True)
    return files
