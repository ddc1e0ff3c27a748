"""Run a system over the test items. Nothing is dropped, and an interrupted run goes on."""

import errno
import json
import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import asdict, dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from silentbench.cores import sharing_cores
from silentbench.datasets.items import Item
from silentbench.devices import hardware
from silentbench.errors import BenchError, CannotRun, describe
from silentbench.parallel import cluster, spread
from silentbench.progress import notify, progress_bar
from silentbench.storage import digest
from silentbench.systems.chain import Chain
from silentbench.tasks.outputs import Prediction
from silentbench.tasks.selection import Selection


@dataclass(frozen=True)
class Answer:
    id: str
    output: Prediction
    seconds: float  # of the recording
    working: float  # seconds that the system took
    source: str  # a key of the recording, since a file may be mended before the run goes on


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
        ours, theirs = self.about.get("hardware", {}), part.about.get("hardware", {})
        self.about |= part.about
        if ours and theirs != ours:  # A cluster's machines may differ: each one that worked counts.
            merged = {key: _both(ours.get(key), theirs.get(key)) for key in ours | theirs}
            self.about["hardware"] = merged if part.answers else ours

    @property
    def predictions(self) -> dict[str, Prediction]:
        return {id: answer.output for id, answer in self.answers.items()}

    @property
    def real_time_factor(self) -> float | None:
        seconds = sum(answer.seconds for answer in self.answers.values())
        working = sum(answer.working for answer in self.answers.values())
        return working / seconds if seconds else None


def _both(first: object, second: object) -> object:
    if first == second:
        return first
    return ", ".join(sorted({*str(first or "none").split(", "), str(second or "none")}))


def predict_all(chain: Chain, test: Selection, work: Path, title: str = "Predicting") -> Outcome:
    """Each answer goes into `work` as it comes. Failed items are tried again on resuming."""
    # In a batch, quick items would lend their time to a slow one.
    size, journal = 1 if chain.timeout else chain.card.batch, work / "journal.jsonl"
    work.mkdir(exist_ok=True)
    earlier = _read_journal(journal)
    done = [i for i in test.items if i.id in earlier and earlier[i.id].source == _source(test, i)]
    outcome = Outcome({item.id: earlier[item.id] for item in done})
    waiting = [item for item in test.items if item.id not in outcome.answers]
    if outcome.answers:
        notify(f"Going on after {len(outcome.answers):,} of {len(test.items):,} items.")
    batches = [waiting[start : start + size] for start in range(0, len(waiting), size)]
    with (
        nullcontext() if chain.can_travel else cluster(None),
        journal.open("a", encoding="utf-8") as file,
        progress_bar(title, len(test.items), len(outcome.answers)) as advance,
        sharing_cores() as adapt_threads,
    ):
        for part in spread(partial(_attempt, chain, test, work), [*batches, []]):
            for answer in part.answers.values():
                line = json.dumps(asdict(answer), default=lambda sound: {"sound": sound.name})
                file.write(f"\n{line}")  # A torn line spoils only itself.
            file.flush()
            for notice in part.notices:
                notify(notice)
            outcome.add(part)
            advance(len(part.answers) + len(part.failures))
            adapt_threads()
    if outcome.failures and not outcome.answers:
        raise BenchError(f"'{chain.card.name}' failed on every item. {outcome.notices[0]}")
    return outcome


def _source(test: Selection, item: Item) -> str:
    return digest([source.key() for source in test.sources(item)])


def _attempt(chain: Chain, test: Selection, work: Path, items: Sequence[Item]) -> Outcome:
    """With no items, it tells of the models and the machine, which may not be the caller's."""
    chain.start()
    outcome = Outcome()
    if not items:
        return Outcome(about=chain.describe_models() | {"hardware": hardware(chain.config.device)})
    try:
        outputs = _predict(chain, test, items)
    except CannotRun:
        raise
    except (Exception, SystemExit, TimedOut) as error:
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise  # A full disk is not the system's failure.
        if len(items) == 1:
            reason = "bad input" if isinstance(error, BenchError) else type(error).__name__
            return Outcome({}, {items[0].id: reason}, [f"{items[0].id} failed: {describe(error)}"])
        for item in items:
            outcome.add(_attempt(chain, test, work, [item]))
        return outcome
    outcome.about["hardware"] = hardware(chain.config.device)
    for item, (output, seconds, working) in zip(items, outputs, strict=True):
        kept = test.task.output.kept(output, work / f"{digest(item.id)}.wav")
        outcome.answers[item.id] = Answer(item.id, kept, seconds, working, _source(test, item))
    return outcome


def _predict(
    chain: Chain, test: Selection, items: Sequence[Item]
) -> list[tuple[Any, float, float]]:
    """For each item: the output, its recording's seconds, and the system's."""
    inputs = [test.input(item) for item in items]
    began = time.perf_counter()

    def worked() -> float:
        return time.perf_counter() - began - sum(each.seconds_loading for each in inputs)

    with deadline(chain.timeout, worked):
        outputs = chain.predict(inputs)
    working = max(worked(), 0) / len(items)
    answers = []
    for each, output in zip(inputs, outputs, strict=True):
        seconds = 0.0
        with suppress(BenchError):  # The system has answered; only its speed stays unknown.
            seconds = each.seconds
        answers.append((output, seconds, working))
    return answers


def _read_journal(journal: Path) -> dict[str, Answer]:
    def with_sound(entry: dict[str, Any]) -> Any:
        return journal.parent / entry["sound"] if "sound" in entry else entry

    answers = {}
    for line in journal.read_bytes().splitlines() if journal.exists() else []:
        with suppress(ValueError, TypeError):
            answer = Answer(**json.loads(line, object_hook=with_sound))
            answers[answer.id] = answer
    return answers


class TimedOut(BaseException):
    """Not an `Exception`, so that a system's own handlers do not swallow it."""


def check_can_time_out() -> None:
    if not hasattr(signal, "setitimer") or threading.current_thread() != threading.main_thread():
        raise BenchError("A time-out needs the main thread of a Unix process. Set timeout=null.")


@contextmanager
def deadline(seconds: float | None, working: Callable[[], float]) -> Iterator[None]:
    """Raise `TimedOut` in the block once `working()` has reached `seconds`."""
    if seconds is None:
        yield
        return

    def ring(*_: object) -> None:
        if (left := seconds - working()) <= 0:
            raise TimedOut(f"no answer within {seconds:g} s")
        signal.setitimer(signal.ITIMER_REAL, max(left, 0.01))

    before = signal.signal(signal.SIGALRM, ring)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)
