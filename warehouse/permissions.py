"""File permissions: replaced files keep theirs, and files derived from a warehouse are no more readable than it is."""

import os
import shutil
import stat
from contextlib import suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory


def copy_permissions(source: Path, target: Path) -> None:
    """Copy the mode, group and owner of `source` to `target` where permitted. Do nothing if `source` does not exist."""
    if not source.exists():
        return
    shutil.copymode(source, target)
    with suppress(PermissionError, AttributeError):  # only root may change the owner, and Windows has no chown
        os.chown(target, -1, source.stat().st_gid)
        os.chown(target, source.stat().st_uid, -1)


def restrict_permissions(source: Path, target: Path) -> None:
    """Clear the group and other permission bits of `target` for accounts that cannot read `source`, where permitted."""
    if os.name == "nt" or not source.exists() or (source_stat := source.stat()).st_mode & stat.S_IROTH:
        return
    if source_stat.st_mode & stat.S_IRGRP:
        with suppress(PermissionError):
            os.chown(target, -1, source_stat.st_gid)
    is_group_allowed = source_stat.st_mode & stat.S_IRGRP and target.stat().st_gid == source_stat.st_gid
    denied_bits = stat.S_IRWXO if is_group_allowed else stat.S_IRWXO | stat.S_IRWXG
    with suppress(PermissionError):  # only the owner may change the mode
        target.chmod(stat.S_IMODE(target.stat().st_mode) & ~denied_bits)


def create_staging_directory(path: Path) -> None:
    """Create the directory `path` for files that will be moved out of it. On POSIX systems its mode is 0o700.

    On Windows, mode 0o700 would give the files an owner-only ACL that they keep after the move, so there they inherit
    the ACL of the parent directory. `tempfile` is unsuitable because it uses that mode on every system.
    """
    path.mkdir(mode=0o777 if os.name == "nt" else 0o700)


@cache
def get_private_directory() -> TemporaryDirectory[str]:
    """Return this process's owner-only temporary directory, which is deleted when the process exits."""
    return TemporaryDirectory(prefix="ilsa-", ignore_cleanup_errors=True)
