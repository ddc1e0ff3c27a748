"""`bench transcribe`."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from silentbench.datasets.items import Dataset, Item
from silentbench.errors import BenchError, checked_types, existing
from silentbench.evaluation.predict import check_can_time_out, predict_all
from silentbench.media.activity import find_speech, with_pauses
from silentbench.media.subtitles import SUFFIXES, Cue, render
from silentbench.media.video import WHOLE, View
from silentbench.storage import cache_folder, digest, exclusive, write_over
from silentbench.systems.card import Card
from silentbench.systems.chain import find_cards, find_chain, joined
from silentbench.systems.checkpoint import Checkpoint, demo_weights, means_demo
from silentbench.tasks.selection import Selection
from silentbench.tasks.sources import INPUTS
from silentbench.tasks.task import ASR_CER, ASR_WER, TASKS, Task
from silentbench.vibration.settings import Condition


@dataclass(frozen=True)
class Transcript:
    cues: list[Cue]
    failed: int  # stretches of speech on which the system failed


@checked_types
def transcribe(
    file: str | Path,
    system: str | Path,
    view: View | None = None,
    *,
    checkpoint: str | Path | None = None,
    language: str | None = None,
    out: str | Path | None = None,
    overrides: Sequence[str] = (),
) -> Transcript:
    """Find where somebody speaks in a recording of any length, and let a system read each stretch.

    `out` ends in .srt, .vtt or .txt. Times count from the start of the file. `language` is "zh"
    or "en"; by default, that of the weights, else English.
    """
    if out and Path(out).suffix.lower() not in SUFFIXES:
        raise BenchError(f"{out} must end in one of {', '.join(SUFFIXES)}.")
    whole = Item("whole", existing(file).absolute(), "", view=view or WHOLE)
    task = _task(find_cards(system), whole, checkpoint, language)
    (source,) = task.input.sources(whole, Condition(), 0)
    source.check(is_scanned=True)  # before the system takes its time to load
    chain = find_chain(system, task, checkpoint, overrides).with_weights(None)
    if chain.timeout:
        check_can_time_out()

    powers, step = source.powers()
    found, offset = find_speech(powers, step), whole.view.start or 0
    spans, read = (
        [(round(offset + start, 3), round(offset + end, 3)) for start, end in each]
        for each in (found, with_pauses(found, powers.shape[1] * step))
    )
    stretches = {
        f"{start:g} s to {end:g} s": View(start=start, end=end).over(whole.view)
        for start, end in read
    }
    items = [replace(whole, id=id, view=part) for id, part in stretches.items()]
    test = Selection(task, Dataset("file", items), "test", items, Condition(), 0)
    work = cache_folder("runs") / digest(test.key(), chain.key(), task.name)
    with exclusive(work, wait=True):
        outcome = predict_all(chain, test, work)
        cues = [
            Cue(*span, text)
            for id, span in zip(stretches, spans, strict=True)
            if id in outcome.answers and (text := " ".join(outcome.answers[id].output.split()))
        ]
        if out:
            with write_over(Path(out)) as scratch:
                scratch.write_text(render(cues, Path(out).suffix.lower()), "utf-8", newline="")
        if not outcome.failures:  # A repeat then tries only those.
            shutil.rmtree(work)
    return Transcript(cues, len(outcome.failures))


def _task(
    cards: list[Card], item: Item, checkpoint: str | Path | None, language: str | None
) -> Task:
    fitting = (name for name, kind in INPUTS.items() if item.is_video or not kind.needs_video)
    accepts = next((name for name in fitting if name in cards[0].accepts), None)
    if accepts is None or cards[-1].produces != "text":
        card = joined(cards)
        raise BenchError(
            f"'{card.name}' turns {' or '.join(card.accepts)} into {card.produces}, and subtitles "
            f"need text from {item.path.name}. Choose another system, or a chain such as a+b."
        )
    if language not in (None, "zh", "en"):
        raise BenchError(f"The language must be zh or en, not '{language}'.")
    folders = [demo_weights(card) for card in cards] if means_demo(checkpoint) else [checkpoint]
    records = [Checkpoint.read(Path(folder)) for folder in folders if folder]
    trained = [TASKS[each.task].language for each in records if each and TASKS.is_ours(each.task)]
    shipped = [spoken for card in cards for spoken in card.general_weights if not checkpoint]
    spoken = language or next(iter([*trained, *shipped]), "en")
    return (ASR_CER if spoken == "zh" else ASR_WER).step(accepts, "text")
