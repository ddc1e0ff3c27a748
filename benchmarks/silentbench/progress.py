"""Progress and notices. Both go to standard error, which leaves standard output to results."""

import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

lazy from rich import progress as rich
lazy from rich.console import Console

Advance = Callable[[int], None]
LOG_EVERY_SECONDS = 20


def is_assistant() -> bool:
    """Whether a launcher such as torchrun started several processes, and this is not the first."""
    return "MASTER_ADDR" in os.environ and os.environ.get("RANK", "0") != "0"


def notify(message: str) -> None:
    if not is_assistant():
        print(message, file=sys.stderr, flush=True)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def file_size(count: int) -> str:
    return f"{count / 1e9:.1f} GB" if count >= 1e9 else f"{count / 1e6:.1f} MB"


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(seconds, 1):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


@contextmanager
def progress_bar(title: str, total: int, done: int = 0) -> Iterator[Advance]:
    """Show a bar with the time left, and yield the function that advances it."""
    if is_assistant() or not sys.stderr.isatty():
        yield _logger(title, total, done)
        return

    with rich.Progress(
        rich.TextColumn("{task.description}", markup=False),
        rich.BarColumn(),
        rich.MofNCompleteColumn(),
        rich.TimeRemainingColumn(),
        console=Console(file=sys.stderr),
        speed_estimate_period=600,
        transient=True,
    ) as bar:
        task = bar.add_task(title, total=total, completed=done)
        yield lambda steps: bar.advance(task, steps)


def track[T](items: Sequence[T], title: str) -> Iterable[T]:
    with progress_bar(title, len(items)) as advance:
        for item in items:
            yield item
            advance(1)


def _logger(title: str, total: int, done_before: int) -> Advance:
    """A log file cannot redraw a bar, so it gets a line now and then."""
    began = logged = time.monotonic()
    done = done_before

    def advance(steps: int) -> None:
        nonlocal done, logged
        done += steps
        now = time.monotonic()
        if now - logged > LOG_EVERY_SECONDS and done_before < done < total:
            left = (now - began) * (total - done) / (done - done_before)
            notify(f"{title}: {done:,}/{total:,}, {duration(left)} left")
            logged = now

    return advance
