"""Runs tasks on an existing Dask cluster."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import pyarrow as pa
from distributed import Client
from distributed.comm import get_address_host_port

CONNECT_TIMEOUT_SECONDS = 10
WORKER_TIMEOUT_SECONDS = 60


@contextmanager
def connect_to_cluster(address: str) -> Iterator[Client]:
    """Yield a client of a Dask scheduler, once the scheduler has a worker.

    Args:
        address: The scheduler's address, such as tcp://host:8786.

    Raises:
        ValueError if `address` is malformed, and OSError if no scheduler or worker responds within the timeout.
    """
    get_address_host_port(address)  # a Client would hang on a malformed address before it fails
    with Client(address, timeout=CONNECT_TIMEOUT_SECONDS, set_as_default=False) as client:
        client.wait_for_workers(1, timeout=WORKER_TIMEOUT_SECONDS)
        yield client


def map_on_cluster(address: str, function: Callable[[Any], Any], tasks: list[Any]) -> list[Any]:
    """Return `function(task)` for each of `tasks`, computed on the cluster at `address`.

    The data is submitted with the task and not scattered, so the scheduler can retry a task whose worker dies.
    """
    with connect_to_cluster(address) as client, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        futures = [client.submit(function, _compact_arrays(task), pure=False) for task in tasks]
        while True:
            try:
                return [future.result(timeout=WORKER_TIMEOUT_SECONDS) for future in futures]
            except TimeoutError:
                client.wait_for_workers(1, timeout=WORKER_TIMEOUT_SECONDS)  # raises if no worker reconnects


def _compact_arrays(task: Any) -> Any:
    """Return `task` with its Arrow arrays copied, since pickling a slice serializes the whole parent array."""
    if isinstance(task, list):
        return [_compact_arrays(element) for element in task]
    return pa.concat_arrays([task]) if isinstance(task, pa.Array) else task
