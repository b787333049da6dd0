"""Caches the machine code that Numba compiles, for later processes."""

import atexit
import os
import shutil
from contextlib import suppress
from pathlib import Path
from tempfile import mkdtemp

from udfs import KERNEL_DIRECTORY_VARIABLE
from warehouse.build_system.code_fingerprint import UDFS_DIRECTORY, compute_source_digest
from warehouse.cache import restore_cache, store_cache

_CACHE_NAME = "kernels"


def prepare_kernel_cache() -> None:
    """Extract the cached kernels into a temporary directory, for this process and its children.

    Kernels that any of them adds are stored when this process exits. Call it before the kernels are imported.
    """
    version = _compute_kernel_fingerprint()
    prefix = f"ilsa-kernels-{version}-"
    if Path(os.environ.get(KERNEL_DIRECTORY_VARIABLE, "")).name.startswith(prefix):
        return
    os.environ.pop(KERNEL_DIRECTORY_VARIABLE, None)
    with suppress(OSError):  # without a temporary directory, the kernels are compiled and not cached
        directory = Path(mkdtemp(prefix=prefix))
        restore_cache(_CACHE_NAME, version, directory)
        atexit.register(_store_kernels, version, directory, _get_modification_times(directory), os.getpid())
        os.environ[KERNEL_DIRECTORY_VARIABLE] = str(directory)


def _compute_kernel_fingerprint() -> str:
    """Return a digest of all files with kernels. Numba does not detect a change to a kernel that another one calls."""
    sources = [path for path in UDFS_DIRECTORY.rglob("*.py") if b"kernel" in path.read_bytes()]
    return compute_source_digest({UDFS_DIRECTORY: sources})


def _store_kernels(version: str, directory: Path, restored_times: dict[Path, int], owner_pid: int) -> None:
    if os.getpid() != owner_pid:  # a forked child inherits the exit handlers
        return
    with suppress(OSError):
        if (current_times := _get_modification_times(directory)).items() - restored_times.items():
            store_cache(_CACHE_NAME, version, directory, current_times)
    shutil.rmtree(directory, ignore_errors=True)


def _get_modification_times(directory: Path) -> dict[Path, int]:
    return {path: path.stat().st_mtime_ns for path in directory.rglob("*") if path.is_file()}
