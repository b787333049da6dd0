"""Opens a warehouse file for writing, and checks or migrates its format version."""

import os
from pathlib import Path
from typing import Any

import duckdb

from loaders.errors import Refusal
from loaders.store.schema import FORMAT_VERSION, RAW_SCHEMA_DDL

# DuckDB 1.4, which many BI drivers embed, refuses files in a later storage format. profiles.yml has the same settings.
DUCKDB_CONFIG: dict[str, Any] = {"storage_compatibility_version": "v1.2.0", "autoinstall_known_extensions": False}


def open_for_writing(path: Path) -> duckdb.DuckDBPyConnection:
    """Return a writable connection to the warehouse at `path`, whose `raw` schema is created or migrated if needed."""
    connection = duckdb.connect(path, config=DUCKDB_CONFIG)
    connection.execute("set enable_progress_bar = false")
    # A row group of a student file takes 0.6 GB, so each is written as soon as it is full.
    connection.execute("set write_buffer_row_group_count = 1")
    connection.execute("set memory_limit = ?", [os.environ.get("ILSA_MEMORY_LIMIT", "2GB")])
    if get_format_version(connection) is None:
        connection.execute(RAW_SCHEMA_DDL)
    migrate_if_needed(connection)
    return connection


def migrate_if_needed(connection: duckdb.DuckDBPyConnection) -> None:
    """Migrate the warehouse of the writable `connection` if its format is older. Raise Refusal if it is newer."""
    require_supported_format(connection, "The warehouse")
    if (get_format_version(connection) or FORMAT_VERSION) < FORMAT_VERSION:
        from loaders.migration import migrate  # deferred: read-only commands do not need the checks

        migrate(connection)


def get_format_version(connection: duckdb.DuckDBPyConnection) -> int | None:
    """Return the format version of the database of `connection`, or None if it is not a warehouse."""
    try:
        return int(connection.execute("select version from raw.format").fetchall()[0][0])
    except duckdb.CatalogException:
        return None


def require_supported_format(connection: duckdb.DuckDBPyConnection, name: str) -> None:
    """Raise Refusal if the warehouse of `connection` has a newer format. The message calls the warehouse `name`."""
    version = get_format_version(connection)
    if version is not None and version > FORMAT_VERSION:
        raise Refusal(
            f"{name} has format {version}, and this program knows formats up to {FORMAT_VERSION}. Upgrade ilsa-warehouse."
        )
