"""Archives of derived files in the user's cache directory.

dbt and Numba only see temporary copies of these files, extracted after their checksums have passed. An archive that is
missing, outdated, corrupt or unwritable therefore only makes the command slower.
"""

import hashlib
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from uuid import uuid4
from zipfile import ZIP_ZSTANDARD, ZipFile

from platformdirs import user_cache_path


def restore_cache(name: str, version: str, directory: Path) -> None:
    """Extract a cache archive if it is intact and has the expected version.

    Args:
        name: The name that was passed to `store_cache`.
        version: The fingerprint that the archive must have been stored with.
        directory: The directory to extract into.
    """
    # The exception that zipfile raises depends on which byte is corrupt.
    with suppress(Exception), ZipFile(_get_archive_path(name)) as archive:
        if archive.comment == version.encode() and archive.testzip() is None:
            archive.extractall(directory)


def store_cache(name: str, version: str, directory: Path, paths: Iterable[Path]) -> None:
    """Atomically replace a cache archive. Do nothing if the cache directory is not writable.

    Args:
        name: The name of the archive.
        version: A fingerprint of everything that the files depend on.
        directory: The directory that the member names are relative to.
        paths: The files to store, all inside `directory`.
    """
    with suppress(OSError, RuntimeError):  # platformdirs raises RuntimeError for an account without a home directory
        archive_path = _get_archive_path(name)
        temporary_path = archive_path.with_suffix(f".{uuid4().hex}")
        try:
            with ZipFile(temporary_path, "w", ZIP_ZSTANDARD, strict_timestamps=False) as archive:
                archive.comment = version.encode()
                for path in paths:
                    archive.write(path, path.relative_to(directory))
            temporary_path.replace(archive_path)
        finally:
            temporary_path.unlink(missing_ok=True)


def _get_archive_path(name: str) -> Path:
    """Return the path of this installation's archive. dbt and Numba both record absolute paths of source files."""
    installation = hashlib.sha256(os.fsencode(Path(__file__).parent)).hexdigest()[:16]
    return user_cache_path("ilsa-warehouse", appauthor=False, ensure_exists=True) / f"{name}-{installation}.zip"
