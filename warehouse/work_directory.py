"""Paths in `<warehouse>.work`, which holds the write lock, the working copy, and dbt's logs and artifacts."""

from pathlib import Path


def get_work_directory(path: Path) -> Path:
    """Return the work directory of the warehouse at `path`.

    It is a sibling of the warehouse, so that publishing the working copy is a rename within one file system.
    """
    path = path.resolve()
    return path.with_name(path.name + ".work")


def get_copy_path(path: Path) -> Path:
    """Return the path of the working copy of the warehouse at `path`.

    The file name is constant, because dbt derives the database name from it.
    """
    return get_work_directory(path) / "copy" / "warehouse.duckdb"
