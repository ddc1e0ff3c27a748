"""`bench recover`."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from silentbench.commands.extract import check_is_no_reference
from silentbench.errors import BenchError, checked_types
from silentbench.evaluation.one_file import OneFile
from silentbench.media.activity import Span, find_speech, in_parts
from silentbench.media.audio import SAMPLE_RATE, Seconds, read_audio, write_audio
from silentbench.media.video import View
from silentbench.storage import write_over


@dataclass(frozen=True)
class Recovery:
    out: Path
    system: str
    seconds: Seconds
    speech: list[Span]  # where somebody was heard, in the file's time
    failed: int  # parts on which the system failed, and which are silent


@checked_types
def recover(
    file: str | Path,
    out: str | Path,
    view: View | None = None,
    *,
    system: str | Path | None = None,
    checkpoint: str | Path | None = None,
    overrides: Sequence[str] = (),
) -> Recovery:
    """Write the speech in a silent video of any length to `out`, a WAV file at 16 kHz.

    By default, the system is our best for what the file shows, and gets only the parts in which
    something is heard. The others are silent. A system that you name gets them all.
    """
    if (out := Path(out)).suffix.lower() != ".wav":
        raise BenchError(f"{out} must end in .wav.")
    check_is_no_reference(out, file)
    job = OneFile.open(file, view, "speech", system, checkpoint, overrides)
    powers, step = job.source.powers()
    seconds, speech = job.source.seconds(), find_speech(powers, step)
    parts = [
        (start, end)
        for start, end in in_parts(powers, step, seconds)
        if system or any(first < end and start < last for first, last in speech)
    ]
    sound = np.zeros(round(seconds * SAMPLE_RATE), np.float32)
    with job.predicted(parts) as files:
        for (start, end), own in zip(parts, files, strict=True):
            if own:
                room = sound[round(start * SAMPLE_RATE) : round(end * SAMPLE_RATE)]
                part = read_audio(own)[: len(room)]
                room[: len(part)] = part
        with write_over(out) as scratch:
            write_audio(scratch, sound)
    heard = [job.in_file(span) for span in speech]
    return Recovery(out, job.chain.card.name, seconds, heard, files.count(None))
