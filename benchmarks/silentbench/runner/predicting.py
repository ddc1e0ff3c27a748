"""Run a system over the test items. Nothing is dropped, and an interrupted run goes on."""

import errno
import json
import time
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from dataclasses import asdict, dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from silentbench.datasets.items import Item
from silentbench.errors import BenchError, CannotRun, describe
from silentbench.media.audio import write_audio
from silentbench.progress import notify, progress_bar
from silentbench.results import provenance
from silentbench.runner.links import Lineup
from silentbench.spreading import cluster, spread
from silentbench.storage import digest
from silentbench.systems.deadline import TimedOut, deadline
from silentbench.systems.outputs import checked_outputs
from silentbench.tasks.selection import Selection


@dataclass(frozen=True)
class Answer:
    id: str
    output: str  # text, or the name of a sound file beside the journal
    seconds: float  # of the recording
    working: float  # seconds that the system took


@dataclass
class Outcome:
    answers: dict[str, Answer] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)  # short reasons, free of paths
    notices: list[str] = field(default_factory=list)
    about: dict[str, Any] = field(default_factory=dict)  # for the result's record

    def add(self, part: Outcome) -> None:
        self.answers |= part.answers
        self.failures |= part.failures
        self.notices += part.notices
        self.about |= part.about

    @property
    def real_time_factor(self) -> float | None:
        seconds = sum(answer.seconds for answer in self.answers.values())
        return (
            sum(answer.working for answer in self.answers.values()) / seconds if seconds else None
        )


def predict_all(lineup: Lineup, test: Selection, work: Path, title: str = "Predicting") -> Outcome:
    """Each answer goes into `work` as it comes. Failed items are tried again on resuming."""
    # In a batch, quick items would lend their time to a slow one.
    size, journal = 1 if lineup.timeout else lineup.card.batch, work / "journal.jsonl"
    work.mkdir(exist_ok=True)
    outcome = Outcome(_read_journal(journal))
    waiting = [item for item in test.items if item.id not in outcome.answers]
    if outcome.answers:
        notify(f"Going on after {len(outcome.answers):,} of {len(test.items):,} items.")
    batches = [waiting[start : start + size] for start in range(0, len(waiting), size)]
    with (
        nullcontext() if lineup.can_travel else cluster(None),
        journal.open("a", encoding="utf-8") as file,
        progress_bar(title, len(test.items), len(outcome.answers)) as advance,
    ):
        for part in spread(partial(_attempt, lineup, test, work), [*batches, []]):
            for answer in part.answers.values():
                file.write("\n" + json.dumps(asdict(answer)))  # A torn line spoils only itself.
            file.flush()
            for notice in part.notices:
                notify(notice)
            outcome.add(part)
            advance(len(part.answers) + len(part.failures))
    return outcome


def _attempt(lineup: Lineup, test: Selection, work: Path, items: Sequence[Item]) -> Outcome:
    """With no items, it tells of the models and the machine, which may not be the caller's."""
    system, outcome = lineup.instance, Outcome()
    if not items:
        return Outcome(about=lineup.describe_models() | {"hardware": provenance.hardware()})
    try:
        outputs = _predict(system, test, items, lineup.timeout)
    except CannotRun:
        raise
    except (Exception, SystemExit, TimedOut) as error:
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise  # A full disk is not the system's failure.
        if len(items) == 1:
            reason = "bad input" if isinstance(error, BenchError) else type(error).__name__
            return Outcome({}, {items[0].id: reason}, [f"{items[0].id} failed: {describe(error)}"])
        for item in items:
            outcome.add(_attempt(lineup, test, work, [item]))
        return outcome
    return Outcome(
        {i.id: _kept(i, *output, work) for i, output in zip(items, outputs, strict=True)}
    )


def _predict(
    system: Any, test: Selection, items: Sequence[Item], timeout: float | None
) -> list[tuple[Any, float, float]]:
    """For each item: the output, its recording's seconds, and the system's."""
    inputs = [test.input(item) for item in items]
    began = time.perf_counter()

    def worked() -> float:
        return time.perf_counter() - began - sum(each.seconds_loading for each in inputs)

    with deadline(timeout, worked):
        outputs = checked_outputs(system, inputs, test.task.returns)
    working = max(worked(), 0) / len(items)
    answers = []
    for each, output in zip(inputs, outputs, strict=True):
        seconds = 0.0
        with suppress(BenchError):  # The system has answered; only its speed stays unknown.
            seconds = each.seconds
        answers.append((output, seconds, working))
    return answers


def _kept(item: Item, output: Any, seconds: float, working: float, work: Path) -> Answer:
    if isinstance(output, str):
        return Answer(item.id, output, seconds, working)
    name = f"{digest(item.id)}.wav"
    samples, rate = output
    write_audio(work / name, samples, rate, exact=True)
    return Answer(item.id, name, seconds, working)


def _read_journal(journal: Path) -> dict[str, Answer]:
    answers = {}
    for line in journal.read_bytes().splitlines() if journal.exists() else []:
        with suppress(ValueError):
            answer = Answer(**json.loads(line))
            answers[answer.id] = answer
    return answers
