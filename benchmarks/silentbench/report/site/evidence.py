"""What a result's page shows of its items: aligned errors, failures, sounds and pictures."""

import io
import math
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np
lazy from matplotlib import colormaps
lazy from PIL import Image

from silentbench.errors import decoding
from silentbench.evaluation.score import Exhibit
from silentbench.media.audio import SAMPLE_RATE, read_audio
from silentbench.media.spectrogram import log_mel
from silentbench.report.generated import content_name
from silentbench.results.compare import AlignedItem, Confusion, align_items, commonest
from silentbench.results.result import Result

WORST_SHOWN, CONFUSIONS_SHOWN, CAUSES_SHOWN = 10, 20, 5
# Aligning every item of hundreds of results would take minutes.
MOST_ALIGNED = 500
RANGE_DB = 70
WIDEST_PICTURE = 1200


@dataclass(frozen=True)
class Media:
    data: bytes
    suffix: str

    @property
    def path(self) -> str:
        return f"media/{content_name(self.data)}{self.suffix}"


@dataclass(frozen=True)
class Heard:
    sound: Media
    spectrogram: Media


@dataclass(frozen=True)
class Shown:
    id: str
    seconds: float
    scores: dict[str, float]
    texts: tuple[str, str | None]  # the reference, and what the judge heard
    reference: Heard
    prediction: Heard
    mouths: Media | None

    @property
    def media(self) -> list[Media]:
        pairs = [(side.sound, side.spectrogram) for side in (self.reference, self.prediction)]
        return [*pairs[0], *pairs[1], *filter(None, [self.mouths])]


@dataclass(frozen=True)
class Evidence:
    wrong: int  # items with errors
    counted: int  # those of them in which the confusions were counted
    confusions: list[Confusion]
    worst: list[AlignedItem]
    causes: list[tuple[str, int]]  # of failures
    exhibits: list[Shown]


def gather(result: Result) -> Evidence:
    task = result.task
    has_text = task.error_rate and task.error_rate.name in result.metrics
    wrong = [row for row in result.rows if row.get("errors")] if has_text else []
    # A failed item is all deletions, which says nothing of how the system errs.
    wrong = [row for row in wrong if not row["failure"]]
    size = min(len(wrong), MOST_ALIGNED)
    sample = [wrong[step * len(wrong) // size] for step in range(size)]
    worst = sorted(wrong, key=lambda row: -row["errors"])[:WORST_SHOWN]
    causes = Counter(str(row["failure"]) for row in result.rows if row["failure"])
    shown = [_show(result, exhibit) for exhibit in result.exhibits]
    return Evidence(
        len(wrong),
        size,
        commonest(align_items(result, sample), CONFUSIONS_SHOWN),
        align_items(result, worst),
        causes.most_common(CAUSES_SHOWN),
        sorted(shown, key=lambda item: -item.scores.get(task.ranking.name, 0)),
    )


def _show(result: Result, exhibit: Exhibit) -> Shown:
    place = [row["id"] for row in result.rows].index(exhibit.id)
    terms = {
        name: [part[place] for part in result.task.by_name[name].terms(result.rows)]
        for name in result.metrics
    }
    reference, prediction = read_audio(exhibit.reference), read_audio(exhibit.prediction)
    # The two pictures share their time axis.
    fitted = np.pad(prediction, (0, max(len(reference) - len(prediction), 0)))[: len(reference)]
    return Shown(
        exhibit.id,
        len(reference) / SAMPLE_RATE,
        {name: top / bottom for name, (top, bottom) in terms.items() if bottom},
        (result.references.get(exhibit.id, ""), result.predictions.get(exhibit.id)),
        Heard(_sound(exhibit.reference), _spectrogram(reference)),
        Heard(_sound(exhibit.prediction), _spectrogram(fitted)),
        _picture(exhibit.picture) if exhibit.picture else None,
    )


def _sound(path: Path) -> Media:
    return Media(path.read_bytes(), path.suffix.lower())


def _spectrogram(samples: np.ndarray) -> Media:
    """Each is scaled to its own peak, since a recovered sound's level is arbitrary."""
    levels = log_mel(samples)[::-1] * (20 / math.log(10))
    levels = levels[:, :: math.ceil(levels.shape[1] / WIDEST_PICTURE)]
    darkest = max(levels.max() - RANGE_DB, levels.min())
    image = Image.fromarray(((levels - darkest) * (255 / RANGE_DB)).clip(0, 255).astype("u1"))
    image.putpalette(colormaps["magma"](np.arange(256), bytes=True)[:, :3].tobytes())
    image.save(file := io.BytesIO(), "png")
    return Media(file.getvalue(), ".png")


def _picture(path: Path) -> Media:
    with decoding(path), Image.open(path, formats=["png"]) as image:
        image.verify()
    return Media(path.read_bytes(), ".png")
