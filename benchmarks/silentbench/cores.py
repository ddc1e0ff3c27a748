"""Share the processor with other programs.

torch's threads wait for each other after every operation, so with more threads than free cores
two runs take longer than one after the other.
"""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

lazy import psutil

LOOK_EVERY_SECONDS = 1


@contextmanager
def sharing_cores() -> Iterator[Callable[[], None]]:
    """Yield a function that gives torch as many threads as the other programs have left cores."""
    looked, others = time.monotonic(), _seconds_of_others()
    most = taken = 0

    def adapt() -> None:
        nonlocal looked, others, most, taken
        torch, seconds = sys.modules.get("torch"), time.monotonic() - looked
        if not torch or seconds < LOOK_EVERY_SECONDS or "OMP_NUM_THREADS" in os.environ:
            return
        if torch.get_num_threads() != taken:  # The system may have chosen a number of its own.
            most = torch.get_num_threads()
        before, looked, others = others, looked + seconds, _seconds_of_others()
        free = len(_own_cores()) - round((others - before) / seconds)
        torch.set_num_threads(taken := max(min(most, free), 1))

    try:
        yield adapt
    finally:
        if taken != most:
            sys.modules["torch"].set_num_threads(most)


def _own_cores() -> list[int]:
    process = psutil.Process()
    has_affinity = hasattr(process, "cpu_affinity")
    return process.cpu_affinity() if has_affinity else list(range(os.cpu_count() or 1))


def _seconds_of_others() -> float:
    """That other processes have run on the cores which this one may use."""
    cores, own = psutil.cpu_times(percpu=True), os.times()
    mine = (cores[number] for number in _own_cores() if number < len(cores))
    busy = sum(core.user + core.system + getattr(core, "nice", 0) for core in mine)
    return busy - own.user - own.system - own.children_user - own.children_system
