"""`bench transcribe`."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from silentbench.datasets.items import WHOLE, Dataset, Item
from silentbench.errors import BenchError, existing
from silentbench.media.formats import open_video
from silentbench.media.view import View
from silentbench.runner.links import Lineup, line_up
from silentbench.runner.predicting import predict_all
from silentbench.runner.training import general_weights
from silentbench.storage import cache_folder, digest, exclusive, write_over
from silentbench.subtitles import listening
from silentbench.subtitles.activity import find_speech, with_pauses
from silentbench.subtitles.cues import SUFFIXES, Cue, render
from silentbench.systems import chains, checkpoints, python_system
from silentbench.systems.cards import Card
from silentbench.tasks.catalogue import TASKS, Sees, Task
from silentbench.tasks.selection import Selection


@dataclass(frozen=True)
class Transcript:
    cues: list[Cue]
    failed: int  # stretches of speech on which the system failed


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
    task = _task(chains.find_cards(system), whole, checkpoint, language)
    video = open_video(whole.path, whole.view) if task.sees == "vibration" else None
    if video:  # before the system takes its time to load
        video.check_region()
    lineup = _loaded(line_up(system, task, checkpoint, overrides))

    def selection(items: list[Item]) -> Selection:
        return Selection(task, Dataset("file", items), "test", items, lineup.config.condition, 0)

    if video:
        powers, step = listening.seen_powers(video)
    elif task.sees == "lips":
        powers, step = listening.mouth_powers(selection([whole]).input(whole))
    else:
        powers, step = listening.heard_powers(whole.path, whole.view)
    found, offset = find_speech(powers, step), whole.view.start or 0
    spans, read = (
        [(round(offset + start, 3), round(offset + end, 3)) for start, end in each]
        for each in (found, with_pauses(found, powers.shape[1] * step))
    )
    stretches = {
        f"{start:g} s to {end:g} s": View(start=start, end=end).over(whole.view)
        for start, end in read
    }
    test = selection([replace(whole, id=id, view=part) for id, part in stretches.items()])
    work = cache_folder("runs") / digest(test.key(), lineup.key(), task.name)
    with exclusive(work, wait=True):
        outcome = predict_all(lineup, test, work)
        if outcome.failures and not outcome.answers:
            raise BenchError(f"'{lineup.card.name}' failed on all the speech in {file}: see above.")
        cues = [
            Cue(*span, text)
            for id, span in zip(stretches, spans, strict=True)
            if id in outcome.answers and (text := " ".join(outcome.answers[id].output.split()))
        ]
        if out:
            with write_over(Path(out)) as scratch:
                scratch.write_text(render(cues, Path(out).suffix.lower()), "utf-8", newline="")
        shutil.rmtree(work)
    return Transcript(cues, len(outcome.failures))


def _task(
    cards: list[Card], item: Item, checkpoint: str | Path | None, language: str | None
) -> Task:
    """A system that takes both reads a video's frames, never its sound track."""
    kinds: list[Sees] = ["vibration", "lips", "speech"] if item.is_video else ["speech"]
    sees = next((kind for kind in kinds if kind in cards[0].accepts), None)
    if sees is None or cards[-1].produces != "text":
        card = chains.joined(cards)
        raise BenchError(
            f"'{card.name}' turns {' or '.join(card.accepts)} into {card.produces}, and subtitles "
            f"need text from {item.path.name}. Choose another system, or a chain such as a+b."
        )
    if language not in (None, "zh", "en"):
        raise BenchError(f"The language must be zh or en, not '{language}'.")
    folders = [checkpoints.demo_weights(c) for c in cards] if checkpoint == "demo" else [checkpoint]
    trainings = [checkpoints.Training.read(Path(folder)) for folder in folders if folder]
    trained = [TASKS[training.task].language for training in trainings if training]
    shipped = [spoken for card in cards for spoken in card.general_weights if not checkpoint]
    spoken = language or next(iter([*trained, *shipped]), "en")
    return TASKS["asr-cer" if spoken == "zh" else "asr-wer"].step(sees, "text")


def _loaded(lineup: Lineup) -> Lineup:
    """There is nothing here to train on."""
    for link in lineup.links:
        card = link.card
        has_weights = link.weights or general_weights(card, link.task, False, link.overrides)
        if card.python and not has_weights and hasattr(python_system.system_class(card), "train"):
            cure = "--checkpoint DIR from `bench train`" + ", or --checkpoint demo" * bool(
                card.demo_weights
            )
            raise BenchError(f"'{card.name}' needs weights. Give {cure}.")
    return lineup.with_weights(Dataset("file", []))
