"""A system on one recording of any length, with no reference: `transcribe` and `recover`."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from silentbench.datasets.items import Dataset, Item
from silentbench.errors import BenchError, CannotRun, existing
from silentbench.evaluation.predict import check_can_time_out, predict_all
from silentbench.lips.landmarks import detect
from silentbench.media.activity import Span
from silentbench.media.face_video import open_footage
from silentbench.media.readers import has_ordinary_rate, records_capture_rate
from silentbench.media.video import WHOLE, View
from silentbench.storage import cache_folder, digest, exclusive
from silentbench.systems.card import Card, installed_cards, read_card
from silentbench.systems.chain import Chain, checkpoint_owner, find_cards, find_chain, joined
from silentbench.systems.checkpoint import Checkpoint, demo_weights, means_demo
from silentbench.tasks.outputs import Prediction, Produces
from silentbench.tasks.selection import Selection
from silentbench.tasks.sources import INPUTS, Accepts, Source
from silentbench.tasks.task import ASR_CER, ASR_WER, TASKS, Task
from silentbench.vibration.settings import Condition

LOWEST_FPS = 200  # Below it, not even the pitch of a deep voice is under half the rate.
WHOLE_TIME = {"fps": None, "start": None, "end": None}
FRAMES_SEARCHED = 3  # for a face
SHOWN = {"vibration": "shows an object", "lips": "shows a face", "speech": "is a sound"}


@dataclass(frozen=True, kw_only=True)
class Parts(Selection):
    whole: Source

    def sources(self, item: Item) -> list[Source]:
        return [self.whole.part(item.view)]


@dataclass(frozen=True)
class OneFile:
    item: Item
    source: Source
    task: Task
    chain: Chain

    @classmethod
    def open(
        cls,
        file: str | Path,
        view: View | None,
        produces: Produces,
        system: str | Path | None,
        checkpoint: str | Path | None,
        overrides: Sequence[str],
        language: str | None = None,
    ) -> Self:
        """With no system named, it is the checkpoint's, or else the default for what is shown."""
        if language not in (None, "zh", "en"):
            raise BenchError(f"The language must be zh or en, not '{language}'.")
        item = Item("whole", existing(file).absolute(), "", view=view or WHOLE)
        if not system and checkpoint and (made := Checkpoint.read(Path(checkpoint))):
            system = made.system
        system = system or _default_system(item, produces)
        cards = find_cards(system)
        owner = checkpoint_owner(cards, checkpoint) if checkpoint else None
        spoken = language or _language(cards[-1], checkpoint if owner is cards[-1] else None)
        task = _task(cards, item, produces, spoken)
        (source,) = task.input.sources(item, Condition(), 0)
        source.check(is_scanned=True)  # before the system takes its time to load
        if task.accepts == "vibration":
            # A user's own weights may know slower video than the card's do.
            _check_rate(item, source.video().fps, [card for card in cards if card is not owner])
        chain = find_chain(system, task, checkpoint, overrides).with_weights(None)
        if chain.timeout:
            check_can_time_out()
        return cls(item, source, task, chain)

    def in_file(self, span: Span) -> Span:
        """From the view's time to the file's."""
        offset = self.item.view.start or 0
        return round(offset + span[0], 3), round(offset + span[1], 3)

    @contextmanager
    def predicted(self, spans: Sequence[Span]) -> Iterator[list[Prediction | None]]:
        """For each span of the view, and None where the system failed. A run that is stopped
        before the block ends goes on when it is repeated."""
        items = [
            replace(
                self.item,
                id=f"{start:g} s to {end:g} s",
                view=View(start=start, end=end).over(self.item.view),
            )
            for start, end in map(self.in_file, spans)
        ]
        dataset = Dataset("file", items)
        test = Parts(self.task, dataset, "test", items, Condition(), 0, whole=self.source)
        work = cache_folder("runs") / digest(
            test.key(), self.chain.key(), self.task.name, self.task.language
        )
        with exclusive(work, wait=True):
            outcome = predict_all(self.chain, test, work)
            yield list(map(outcome.predictions.get, [item.id for item in items]))
            if not outcome.failures:  # A repeat then tries only those.
                shutil.rmtree(work)


def _default_system(item: Item, produces: Produces) -> str:
    shown = _shown(item)
    for name, path in installed_cards().items():
        with suppress(BenchError):  # Another package's broken card must not stop ours.
            card = read_card(path)
            if card.produces == produces and shown in card.default_for:
                return name
    raise BenchError(
        f"{item.path.name} {SHOWN[shown]}, and no system is the default for turning that into "
        f"{produces}. Name one from `bench list` with --system."
    )


def _shown(item: Item) -> Accepts:
    if not item.is_video:
        return "speech"
    if item.view.mouth_only:
        return "lips"
    if not has_ordinary_rate(item.path) or records_capture_rate(item.path):
        return "vibration"
    video = open_footage(item.path, item.view.model_copy(update=WHOLE_TIME))
    # A camera's long file would be decoded up to each frame that is searched.
    searched = 1 if (item.view.fps or 0) > LOWEST_FPS else FRAMES_SEARCHED
    frames = (
        next(video.read(n, n + 1, 1))[0] for n in range(0, video.count, -(-video.count // searched))
    )
    # Without the means to find a face, its video is still refused for its rate.
    with suppress(CannotRun):
        if video.is_mouth or any(map(detect, frames)):
            return "lips"
    return "vibration"


def _check_rate(item: Item, fps: float, cards: list[Card]) -> None:
    if fps < LOWEST_FPS:
        raise BenchError(
            f"At {fps:g} fps, {item.path.name} holds nothing above {fps / 2:g} Hz, and so no "
            "speech. If it was captured faster, give that rate with --fps."
        )
    if card := next((each for each in cards if fps < (each.lowest_fps or 0)), None):
        raise BenchError(
            f"'{card.name}' needs {card.lowest_fps:,g} fps or more, and at {fps:,g} it would "
            f"invent speech. `bench extract` writes what {item.path.name} holds, up to "
            f"{fps / 2:g} Hz."
        )


def _language(card: Card, checkpoint: str | Path | None) -> str:
    """That of the weights with which `card` runs."""
    if not checkpoint:
        return next(iter(card.general_weights), "en")
    folder = demo_weights(card) if means_demo(checkpoint) else Path(checkpoint)
    made = folder and Checkpoint.read(folder)
    return TASKS[made.task].language if made and TASKS.is_ours(made.task) else "en"


def _task(cards: list[Card], item: Item, produces: Produces, language: str) -> Task:
    fitting = (name for name, kind in INPUTS.items() if item.is_video or not kind.needs_video)
    accepts = next((name for name in fitting if name in cards[0].accepts), None)
    if accepts is None or cards[-1].produces != produces:
        card = joined(cards)
        raise BenchError(
            f"'{card.name}' turns {' or '.join(card.accepts)} into {card.produces}, and this "
            f"needs {produces} from {item.path.name}. Choose another system, or a chain such as "
            "a+b."
        )
    listening = ASR_CER if language == "zh" else replace(ASR_WER, language=language)
    return listening.step(accepts, produces)
