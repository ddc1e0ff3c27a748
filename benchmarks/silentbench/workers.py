"""Other processes, where a crash costs only the call that caused it."""

import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager
from multiprocessing import current_process
from multiprocessing.util import Finalize
from queue import Empty, LifoQueue
from typing import Any

lazy from loky import ProcessPoolExecutor

from silentbench.errors import BenchError

ONE_THREAD = dict.fromkeys(
    ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS"], "1"
)
# glibc would hand PESQ's buffers back after each call, and fault them in again for the next.
KEEP_MEMORY = dict.fromkeys(["MALLOC_TRIM_THRESHOLD_", "MALLOC_MMAP_THRESHOLD_"], str(1 << 25))
KEEP_MEMORY["LOKY_MAX_MEMORY_LEAK_SIZE"] = "1e15"  # loky would take a loaded model for a leak.
# Else a new process would import a `random.py` of the working folder, or a pull request's.
SAFE_PATH = "PYTHONSAFEPATH"
NO_TRACEBACK_OF_A_CRASH = {"PYTHONFAULTHANDLER": ""}
ENVIRONMENT = ONE_THREAD | KEEP_MEMORY | NO_TRACEBACK_OF_A_CRASH | {SAFE_PATH: "1"}
IDLE_SECONDS = 30


class Crashed(BenchError):
    """The worker's process died during the call."""


class Worker:
    """One process, started again after a crash. Unlike the standard library's, loky's neither
    forks nor imports the user's script a second time."""

    def __init__(self) -> None:
        self._pool: Any = None

    def call[Done](self, function: Callable[..., Done], *arguments: Any) -> Done:
        try:
            with _starting_processes():
                if not self._pool:
                    self._pool = ProcessPoolExecutor(1, timeout=IDLE_SECONDS, env=ENVIRONMENT)
                future = self._pool.submit(function, *arguments)
            done: Done = future.result()
        except BrokenExecutor as error:
            self.close()
            raise Crashed("A worker process died. Check the free memory, and try again.") from error
        return done

    def close(self, wait: bool = False) -> None:
        if pool := self._pool:
            self._pool = None
            pool.shutdown(wait)


_idle: LifoQueue[Worker] = LifoQueue()  # They keep the working folder that they started in.
_environment_lock = threading.Lock()


def with_worker[Job, Done](handle: Callable[[Worker, Job], Done], job: Job) -> Done:
    """Lend `handle` a worker that no other thread is using."""
    try:
        worker = _idle.get_nowait()
    except Empty:
        worker = Worker()
    try:
        return handle(worker, job)
    finally:
        _idle.put(worker)


@contextmanager
def _starting_processes() -> Iterator[None]:
    """loky's own helper processes take this process's environment."""
    # A Dask worker is a daemon, which may have no children. loky can start one at any later time.
    current_process().daemon = False
    with _environment_lock:
        was_safe = os.environ.get(SAFE_PATH, "")
        os.environ[SAFE_PATH] = "1"
        try:
            yield
        finally:
            os.environ[SAFE_PATH] = was_safe


def _close_idle() -> None:
    while not _idle.empty():
        _idle.get().close(wait=True)


# Not atexit: a Dask worker would first wait for these processes, which wait for it.
Finalize(None, _close_idle, exitpriority=100)
