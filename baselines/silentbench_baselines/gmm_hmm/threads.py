"""Work in threads or on a cluster, with results that do not depend on their number."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

import numba  # It loads NumPy's BLAS, which the controller must find.
from threadpoolctl import ThreadpoolController

from silentbench import spread

MOST_THREADS = 16

_blas = ThreadpoolController().select(user_api="blas")


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """The rounding of a matrix product can depend on how it is shared out."""
    with _blas.limit(limits=1):
        yield


def in_order[Job, Done](work: Callable[[Job], Done], jobs: Iterable[Job]) -> Iterator[Done]:
    """A nested function must not call a numba kernel itself: a worker would compile it anew."""
    return spread(work, jobs, min(numba.config.NUMBA_NUM_THREADS, MOST_THREADS))
