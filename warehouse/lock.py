"""The inter-process lock that serializes writes to a warehouse."""

import logging
import os
import shutil
import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

from filelock import FileLock, Timeout

from warehouse.failure import Failure
from warehouse.permissions import restrict_permissions
from warehouse.work_directory import get_copy_path, get_work_directory

log = logging.getLogger("ilsa")

DEFAULT_TIMEOUT_SECONDS = 3600


@contextmanager
def hold_write_lock(path: Path) -> Iterator[None]:
    """Hold the write lock of the warehouse at `path` for the duration of the block.

    The operating system releases the lock if its holder is killed. The next holder deletes the abandoned working copy.

    Raises:
        Failure: Another process still holds the lock after $ILSA_WAIT seconds.
    """
    work_directory = get_work_directory(path)
    work_directory.mkdir(parents=True, exist_ok=True)
    restrict_permissions(path, work_directory)  # dbt's log and compiled SQL may contain data values
    lock, holder_path = FileLock(work_directory / "lock"), work_directory / "holder"
    try:
        lock.acquire(blocking=False)
    except Timeout:
        holder = holder_path.read_text("utf-8") if holder_path.exists() else "another process"
        timeout = float(os.environ.get("ILSA_WAIT", DEFAULT_TIMEOUT_SECONDS))
        log.warning("%s is locked by %s. Waiting up to %g s.", path.name, holder, timeout)
        try:
            lock.acquire(timeout=timeout)
        except Timeout:
            raise Failure(
                f"Timed out after {timeout:g} s: {path.name} is still locked by {holder}. Retry later, or increase "
                "ILSA_WAIT. Nothing was changed."
            ) from None
    try:
        command = " ".join(["ilsa", *sys.argv[1:2]])
        description = f"`{command}`, process {os.getpid()} on {socket.gethostname()}, since {datetime.now():%X}"
        holder_path.write_text(description, "utf-8")
        shutil.rmtree(get_copy_path(path).parent, ignore_errors=True)
        yield
    finally:
        lock.release()
