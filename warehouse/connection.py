"""Opens read-only connections to a warehouse."""

import os
from pathlib import Path
from uuid import uuid4

import duckdb

from loaders.database import DUCKDB_CONFIG, require_supported_format
from loaders.errors import Refusal
from loaders.store.sql import quote_literal
from udfs.registry import register_functions, register_macros
from warehouse.build_system.freshness import is_built
from warehouse.build_system.kernel_cache import prepare_kernel_cache
from warehouse.data_frames import register_data_frame_lookup
from warehouse.failure import Failure
from warehouse.permissions import get_private_directory


def connect_with_udfs(path: Path) -> duckdb.DuckDBPyConnection:
    """Return a read-only connection to the warehouse at `path`, with the UDFs and their table macros registered."""
    connection = attach(path)
    register_functions(connection, prepare_kernel_cache)
    register_macros(connection)
    register_data_frame_lookup(connection)
    return connection


def attach(path: Path) -> duckdb.DuckDBPyConnection:
    """Return a read-only connection to the warehouse at `path`, without the UDFs.

    The file is attached to a new in-memory database, because `duckdb.connect(path)` would return a cached instance
    even after the file was replaced.

    Raises:
        Refusal: The file is missing, is not a DuckDB database, or has a newer format version.
        Failure: Another process has the file open for writing.
    """
    require_warehouse(path)
    connection = duckdb.connect(config=DUCKDB_CONFIG)
    connection.execute("set enable_progress_bar = false")  # it would be mixed with query results
    if limit := os.environ.get("ILSA_MEMORY_LIMIT"):
        connection.execute("set memory_limit = ?", [limit])
    # DuckDB makes its spill directory and files world-readable, so they go inside an owner-only directory.
    connection.execute("set temp_directory = ?", [str(Path(get_private_directory().name, uuid4().hex))])
    try:
        connection.execute(f"attach {quote_literal(str(path.resolve()))} as ilsa (read_only, type duckdb); use ilsa")
    except duckdb.Error as error:
        if "lock" in str(error) or "being used by another process" in str(error):
            raise Failure(f"{path.name} is open for writing elsewhere; open it read-only there. {error}") from error
        raise Refusal(f"{path}: the file cannot be opened as a warehouse. {error}") from error
    require_supported_format(connection, path.name)
    return connection


def require_warehouse(path: Path) -> None:
    """Raise `Refusal` unless `path` is an existing file."""
    if not path.is_file():
        raise Refusal(f"{path}: no such warehouse. Create it with `ilsa load`, or correct the path.")


def open_built_warehouse(path: Path) -> duckdb.DuckDBPyConnection:
    """Return `attach(path)`, or raise `Refusal` if the warehouse has never been built."""
    connection = attach(path)
    if not is_built(connection):
        raise Refusal(f"{path.name} has no results yet. Run `ilsa build` first.")
    return connection
