"""Digests everything that determines the results, apart from the user's data and settings."""

import hashlib
from collections.abc import Iterable
from functools import cache
from importlib.metadata import version
from pathlib import Path

import udfs
from warehouse.build_system.project import PROJECT_DIRECTORY, list_project_files

UDFS_DIRECTORY = Path(udfs.__file__).parent
LIBRARIES = ("duckdb", "numpy", "scipy", "scikit-learn", "numba", "pyarrow", "dbt-core", "dbt-duckdb")


def compute_code_fingerprint() -> str:
    """Return a digest of the dbt project, the UDFs and the library versions.

    The files are read at each call, because they may change while a Python process is running.
    """
    project_files = [path for path in list_project_files() if path.suffix != ".md"]
    return compute_source_digest({PROJECT_DIRECTORY: project_files, UDFS_DIRECTORY: UDFS_DIRECTORY.rglob("*.py")})


def compute_source_digest(paths_by_root: dict[Path, Iterable[Path]]) -> str:
    """Return 16 hexadecimal digits that depend on the versions of `LIBRARIES` and on the files' names and contents.

    Names are relative to their root and line endings are normalized, so that the digest is the same on every system.
    """
    digest = hashlib.sha256(_get_library_versions().encode())
    for root, paths in paths_by_root.items():
        for name, path in sorted((path.relative_to(root).as_posix(), path) for path in paths):
            digest.update(b"\0" + name.encode() + b"\0" + path.read_bytes().replace(b"\r\n", b"\n"))
    return digest.hexdigest()[:16]


@cache
def _get_library_versions() -> str:
    return " ".join(map(version, LIBRARIES))
