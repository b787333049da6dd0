"""Atomic writes to a warehouse: every change is made in a working copy, which then replaces the published file."""

import glob
import logging
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

from loaders.database import open_for_writing
from loaders.formatting import format_truncated_list
from warehouse.connection import attach
from warehouse.erasure import compute_inventory_digest, rewrite_if_needed
from warehouse.failure import Failure
from warehouse.identity import assign_uuid
from warehouse.permissions import copy_permissions, create_staging_directory
from warehouse.work_directory import get_copy_path, get_work_directory

log = logging.getLogger("ilsa")


@contextmanager
def edit_atomically(path: Path) -> Iterator[Path]:
    """Yield the path of a working copy of a warehouse, and publish the copy unless the block raises.

    Open readers keep the version that they opened. Data that the block removes is erased from the file.

    Args:
        path: The published warehouse, which need not exist. The caller must hold its write lock.

    Raises:
        Failure: Another program has modified the published file in place, or the file cannot be replaced.
    """
    path, copy = path.resolve(), get_copy_path(path)
    create_staging_directory(copy.parent)
    try:
        initial_state, start_time, published_digest = _get_file_stats(path), copy.parent.stat().st_mtime_ns, None
        if path.exists():
            with attach(path) as published:  # raises if it is open for writing elsewhere, or has a newer format
                published_digest = compute_inventory_digest(published)
            copy_with_wal(path, copy)
        yield copy
        rewritten_path = copy.with_name("rewritten.duckdb")
        _require_unchanged(path, initial_state)
        with open_for_writing(copy) as connection:
            assign_uuid(connection)
            is_rewritten = rewrite_if_needed(connection, path, published_digest, rewritten_path)
            connection.execute("checkpoint")
        if is_rewritten:
            _delete_artifacts(path, start_time)
            _require_unchanged(path, initial_state)
        _publish_copy(rewritten_path if is_rewritten else copy, path)
    finally:
        shutil.rmtree(copy.parent, ignore_errors=True)


def copy_with_wal(source: Path, target: Path) -> None:
    """Copy the database file `source` to `target` with its write-ahead log, which may hold committed changes."""
    shutil.copyfile(source, target)
    if _get_wal_path(source).exists():
        shutil.copyfile(_get_wal_path(source), _get_wal_path(target))


def _get_wal_path(path: Path) -> Path:
    return path.with_name(path.name + ".wal")


def _get_file_stats(path: Path) -> list[tuple[int, int]]:
    """Return the size and modification time of `path` and of its write-ahead log, to detect in-place writes."""
    return [(file.stat().st_size, file.stat().st_mtime_ns) for file in (path, _get_wal_path(path)) if file.exists()]


def _require_unchanged(path: Path, expected_state: list[tuple[int, int]]) -> None:
    """Raise `Failure` if another process has modified `path` in place, or has it open for writing."""
    if path.exists():
        attach(path).close()
    if _get_file_stats(path) != expected_state:
        raise Failure(f"{path.name} was changed by another program while this command ran. Run the command again.")


def _delete_artifacts(path: Path, start_time: int) -> None:
    """Delete dbt's log, and its artifacts from before `start_time` (in nanoseconds), which may contain removed data."""
    work_directory = get_work_directory(path)
    outdated_files = [file for file in (work_directory / "target").rglob("*") if file.stat().st_mtime_ns <= start_time]
    for file in filter(Path.is_file, [*outdated_files, *(work_directory / "logs").rglob("*")]):
        file.unlink()
    if recovery_files := [file.name for file in path.parent.glob(f"{glob.escape(path.stem)}.finished-*")]:
        log.warning(
            "%s may still contain the removed data. Delete the files that you no longer need.",
            format_truncated_list(recovery_files),
        )


def _publish_copy(copy: Path, path: Path) -> None:
    """Rename `copy` to `path`. If that fails, save it beside `path` as a recovery file and raise `Failure`."""
    with copy.open("rb+") as file:
        os.fsync(file.fileno())
    copy_permissions(path, copy)
    stale_wal, wal_backup = _get_wal_path(path), copy.with_name("replaced.wal")
    try:
        if stale_wal.exists():  # its commits are already in the copy, and it would make the new file unreadable
            stale_wal.replace(wal_backup)
        os.replace(copy, path)
    except OSError as error:
        if wal_backup.exists():
            wal_backup.replace(stale_wal)
        recovery_path = path.with_name(f"{path.stem}.finished-{datetime.now():%Y%m%d-%H%M%S}{path.suffix}")
        copy.replace(recovery_path)
        raise Failure(
            f"Cannot replace {path.name} ({error.strerror}); another program may have it open. The updated warehouse "
            f"was saved as {recovery_path}. Close that program, then rename the file to {path.name}."
        ) from error
