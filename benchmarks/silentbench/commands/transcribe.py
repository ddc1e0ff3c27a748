"""`bench transcribe`."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from silentbench.errors import BenchError, checked_types
from silentbench.evaluation.one_file import OneFile
from silentbench.media.activity import find_speech, with_pauses
from silentbench.media.subtitles import SUFFIXES, Cue, render
from silentbench.media.video import View
from silentbench.storage import write_over


@dataclass(frozen=True)
class Transcript:
    cues: list[Cue]
    failed: int  # stretches of speech on which the system failed
    system: str


@checked_types
def transcribe(
    file: str | Path,
    system: str | Path | None = None,
    view: View | None = None,
    *,
    checkpoint: str | Path | None = None,
    language: str | None = None,
    out: str | Path | None = None,
    overrides: Sequence[str] = (),
) -> Transcript:
    """Find where somebody speaks in a recording of any length, and let a system read each stretch.

    By default, the system is our best for what the file shows. `out` ends in .srt, .vtt or .txt.
    Times count from the start of the file. `language` is "zh" or "en"; by default, that of the
    weights, else English. Weights for any language find it themselves.
    """
    if out and Path(out).suffix.lower() not in SUFFIXES:
        raise BenchError(f"{out} must end in one of {', '.join(SUFFIXES)}.")
    job = OneFile.open(file, view, "text", system, checkpoint, overrides, language)
    powers, step = job.source.powers()
    spans = find_speech(powers, step)
    with job.predicted(with_pauses(spans, powers.shape[1] * step)) as texts:
        cues = [
            Cue(*job.in_file(span), words)
            for span, text in zip(spans, texts, strict=True)
            if (words := " ".join((text or "").split()))
        ]
        if out:
            with write_over(Path(out)) as scratch:
                scratch.write_text(render(cues, Path(out).suffix.lower()), "utf-8", newline="")
    return Transcript(cues, texts.count(None), job.chain.card.name)
