"""Where jobs run: in this process, in others that may crash, or on a Dask cluster."""

import os
import pickle
import sys
import tempfile
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, CancelledError, ThreadPoolExecutor
from contextlib import contextmanager, nullcontext, suppress
from contextvars import ContextVar
from functools import lru_cache, partial
from importlib.util import find_spec
from multiprocessing import current_process
from multiprocessing.util import Finalize
from pathlib import Path
from queue import Empty, LifoQueue
from typing import Any

lazy import cloudpickle
lazy from distributed import Client
lazy from distributed.client import ClosedClientError
lazy from distributed.scheduler import KilledWorker
lazy from loky import ProcessPoolExecutor, cpu_count

from silentbench.devices import ON_CLUSTER
from silentbench.errors import BenchError, CannotRun, describe
from silentbench.progress import notify, progress_bar
from silentbench.storage import CACHE_VARIABLE, cache_folder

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
JOBS_FOR_A_PROCESS = 8  # Fewer do not repay its start.
JOBS_AHEAD = 2  # for each thread
LEAST_AHEAD_ON_CLUSTER = 64  # so that a cluster that grows with its load sees some
CONNECT_SECONDS = 5

_client: ContextVar[Any] = ContextVar("client", default=None)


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
                # loky watches a process that it starts after an idle time only from its next job
                # on, and so would wait for ever if this job crashed it.
                self._pool.submit(int)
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


@contextmanager
def cluster(address: str | None) -> Iterator[None]:
    """Inside the block, jobs go to the Dask scheduler at `address`. With None they stay here."""
    with nullcontext() if address is None else _connect(address) as client:
        if client and not client.nthreads():
            notify(f"{address} has no workers yet. The jobs wait for them.")
        token = _client.set(client)
        try:
            yield
        finally:
            _client.reset(token)


def spread[Job, Done](
    work: Callable[[Job], Done], jobs: Iterable[Job], threads: int = 1
) -> Iterator[Done]:
    """Like `map`: in this process, or on the cluster inside `with cluster(...)`.

    There `work` is pickled, each process gets it once, and a job may run twice.
    """
    if not _client.get():
        yield from map(work, jobs) if threads == 1 else in_threads(work, jobs, threads)
        return
    # Through the shared disk, which outlives any worker and spares the scheduler a large model.
    with tempfile.NamedTemporaryFile(dir=cache_folder("jobs").absolute()) as file:
        dump_for_workers(work, file)
        file.flush()
        settings = {k: v for k, v in os.environ.items() if k.startswith("SILENTBENCH_")}
        run = partial(_run_packed, Path(file.name), Path.cwd(), settings, sys.path)
        yield from _on_cluster(lambda worker, job: worker.call(run, job), jobs)


def spread_past_errors[Job, Done](
    work: Callable[[Job], Done], jobs: Sequence[Job], title: str
) -> Iterator[Done | BenchError]:
    """As `spread`, with a progress bar. A job that meets bad input gives its error."""
    with progress_bar(title, len(jobs)) as advance:
        for done in spread(partial(_or_error, work), jobs):
            yield done
            advance(1)


def ahead[Value](values: Iterator[Value]) -> Iterator[Value]:
    """Another thread makes each value while the one before is used. None of them may be None."""
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, values, None)
        while (value := coming.result()) is not None:
            coming = pool.submit(next, values, None)
            yield value


def in_workers[Job, Done](
    handle: Callable[[Worker, Job], Done], jobs: Sequence[Job], title: str
) -> list[Done]:
    """`handle` gets a process to call, which may crash. Paths must be absolute."""
    threads = min(cpu_count(), len(jobs) // JOBS_FOR_A_PROCESS + 1)
    here = in_threads(partial(with_worker, handle), jobs, threads, len(jobs))
    finished = []
    with progress_bar(title, len(jobs)) as advance:
        for done in _on_cluster(handle, jobs) if _client.get() else here:
            finished.append(done)
            advance(1)
    return finished


def dump_for_workers(work: object, file: Any) -> None:
    class Pickler(cloudpickle.Pickler):
        def reducer_override(self, value: Any) -> Any:
            """A tensor leaves its GPU behind, since a worker may have none."""
            torch = sys.modules.get("torch")
            if not (torch and isinstance(value, torch.Tensor)) or value.device.type == "cpu":
                return super().reducer_override(value)
            if isinstance(value, torch.nn.Parameter):
                return torch.nn.Parameter, (value.detach().cpu(), value.requires_grad)
            return torch.as_tensor, (value.detach().cpu(),)

    Pickler(file).dump(work)


def _or_error[Job, Done](work: Callable[[Job], Done], job: Job) -> Done | BenchError:
    try:
        return work(job)
    except CannotRun:
        raise
    except BenchError as error:
        return error


def _connect(address: str) -> Any:
    if not find_spec("distributed"):
        raise BenchError("--scheduler needs an extra: pip install '.[cluster]' in the clone.")
    try:
        return Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise BenchError(
            f"No Dask scheduler answers at '{address}' ({describe(error)}). Give the address that "
            "`dask scheduler` prints, such as tcp://HOST:8786."
        ) from None


def in_threads[Job, Done](
    work: Callable[[Job], Done], jobs: Iterable[Job], threads: int, waiting: int = 0
) -> Iterator[Done]:
    with ThreadPoolExecutor(threads) as pool:
        yield from _in_order(
            lambda job: pool.submit(work, job), jobs, waiting or JOBS_AHEAD * threads
        )


def _on_cluster[Job, Done](
    handle: Callable[[Worker, Job], Done], jobs: Iterable[Job]
) -> Iterator[Done]:
    client = _client.get()
    ahead = max(JOBS_AHEAD * sum(client.nthreads().values()), LEAST_AHEAD_ON_CLUSTER)
    # Wrapped, because Dask would look inside a list or a tuple for tasks of its own.
    calls = (partial(with_worker, handle, job) for job in jobs)
    try:
        yield from _in_order(partial(client.submit, pure=False), calls, ahead)
    except (CancelledError, KilledWorker, ClosedClientError) as error:
        raise CannotRun(
            f"The cluster lost a job ({type(error).__name__}). Check its scheduler and its "
            "workers' memory, then repeat the command to go on."
        ) from error


def _in_order(submit: Callable[[Any], Any], jobs: Iterable[Any], ahead: int) -> Iterator[Any]:
    """Only a few results wait at a time, so memory does not grow with the jobs."""
    waiting: deque[Any] = deque()
    try:
        for job in jobs:
            waiting.append(submit(job))
            if len(waiting) > ahead:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    finally:
        for future in waiting:
            with suppress(Exception):  # Its scheduler may be gone.
                future.cancel()


def _run_packed(
    packed: Path, folder: Path, settings: dict[str, str], imports: list[str], job: Any
) -> Any:
    """On a worker, in the caller's working folder, with its settings, cache and modules."""
    if lacking := [path for path in (packed, folder) if not path.exists()]:
        raise CannotRun(
            f"A worker cannot see {lacking[0]}. The working folder, the data and the cache "
            f"({CACHE_VARIABLE}) must have the same paths on every machine."
        )
    os.chdir(folder)
    os.environ.update(settings | {CACHE_VARIABLE: str(packed.parents[1]), ON_CLUSTER: "1"})
    sys.path += [place for place in imports if place not in sys.path]
    os.environ.pop(SAFE_PATH, None)  # A system's program may import the files beside it.
    return _unpacked(packed)(job)


@lru_cache(maxsize=1)
def _unpacked(packed: Path) -> Any:
    return pickle.loads(packed.read_bytes())
