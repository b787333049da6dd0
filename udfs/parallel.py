"""The only module that distributes independent tasks over threads or over a Dask cluster."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial

from threadpoolctl import threadpool_limits

from udfs import __version__

_thread_state = threading.local()
_limits, _limits_lock, _limit_holders = ExitStack(), threading.Lock(), set[object]()


def map_in_parallel[Task, Result](
    function: Callable[[Task], Result], tasks: Iterable[Task], is_independent_fit: bool = False
) -> list[Result]:
    """Return `function(task)` for each of `tasks`, in order, computed on $ILSA_THREADS threads.

    A nested call runs serially in the calling thread, since the outer call already occupies the cores.

    Args:
        function: A thread-safe function of one task.
        tasks: The arguments.
        is_independent_fit: Whether each task is a whole fit, and picklable with `function`. Such tasks run on the Dask
            cluster at $ILSA_SCHEDULER, if that is set. Smaller tasks are not worth the transfer.
    """
    tasks = list(tasks)
    if len(tasks) < 2 or getattr(_thread_state, "is_worker", False):
        return [function(task) for task in tasks]
    if is_independent_fit and (address := os.environ.get("ILSA_SCHEDULER")):
        from udfs.dask_workers import map_on_cluster

        return map_on_cluster(address, partial(_run_on_dask_worker, __version__, function), tasks)
    with ThreadPoolExecutor(
        int(os.environ.get("ILSA_THREADS", 0)) or os.process_cpu_count(), initializer=_mark_worker_thread
    ) as pool:
        return list(pool.map(function, tasks))


@contextmanager
def limit_library_threads() -> Iterator[None]:
    """Limit BLAS and OpenMP to one thread, so that no sum depends on the number of cores.

    The limit is process-wide, and lasts until the last concurrent caller exits.
    """
    token = object()
    with _limits_lock:
        if not _limit_holders:
            _limits.enter_context(threadpool_limits(1))
        _limit_holders.add(token)
    try:
        yield
    finally:
        with _limits_lock:
            _limit_holders.remove(token)
            if not _limit_holders:
                _limits.close()


def _mark_worker_thread() -> None:
    """Mark the current thread as a worker, so that its calls of `map_in_parallel` run serially."""
    _thread_state.is_worker = True


def _run_on_dask_worker[Task, Result](version: str, function: Callable[[Task], Result], task: Task) -> Result:
    """Return `function(task)`, after checking that the worker has the client's `version` of this package."""
    if version != __version__:
        raise RuntimeError(
            f"A Dask worker has ilsa-warehouse {__version__}, but the client has {version}. "
            "Install the same version on both."
        )
    _mark_worker_thread()
    with limit_library_threads():
        return function(task)
