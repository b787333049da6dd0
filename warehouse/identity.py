"""Identifies a warehouse, also after it was renamed, copied or rebuilt."""

import hashlib
import socket
from dataclasses import dataclass
from pathlib import Path
from uuid import uuid4

import duckdb

from loaders.database import get_format_version
from loaders.errors import Refusal
from loaders.store.sql import quote_literal
from loaders.store.surveys import get_survey_names
from warehouse.connection import attach
from warehouse.failure import Failure


@dataclass(frozen=True)
class Identity:
    """The attributes by which an export recognizes the warehouse that wrote a table.

    Attributes:
        uuid: The UUID of the warehouse, or None if it was last written by a release that assigned none.
        host: The host name of the machine.
        path: The absolute path of the warehouse.
        surveys_digest: A digest of the names of its surveys.
    """

    uuid: str | None
    host: str
    path: str
    surveys_digest: str

    def is_successor_of(self, earlier: Identity) -> bool:
        """Return True if this warehouse is `earlier`, possibly renamed or rebuilt at its path, and not a copy of it."""
        has_same_uuid = self.uuid is not None and self.uuid == earlier.uuid
        if self.path == earlier.path:  # a container has a different host name in each run
            return has_same_uuid or self.host == earlier.host or self.surveys_digest == earlier.surveys_digest
        return has_same_uuid and not _has_uuid(Path(earlier.path), self.uuid)


def assign_uuid(connection: duckdb.DuckDBPyConnection) -> None:
    """Assign a UUID to the warehouse unless it has one. It is stored as a table comment, so the format is unchanged."""
    if _read_uuid(connection) is None:
        connection.execute(f"comment on table raw.format is {quote_literal(str(uuid4()))}")


def read_identity(connection: duckdb.DuckDBPyConnection) -> Identity:
    """Return the identity of the current database of `connection`."""
    surveys = get_survey_names(connection) if get_format_version(connection) else []
    digest = hashlib.sha256(repr(surveys).encode()).hexdigest()[:16]
    return Identity(_read_uuid(connection), socket.gethostname(), str(get_database_path(connection)), digest)


def get_database_path(connection: duckdb.DuckDBPyConnection) -> Path:
    """Return the path of the current database of `connection`."""
    query = "select path from duckdb_databases() where database_name = current_database()"
    return Path(connection.execute(query).fetchall()[0][0])


def _read_uuid(connection: duckdb.DuckDBPyConnection) -> str | None:
    rows = connection.execute(
        "select comment from duckdb_tables() "
        "where database_name = current_database() and schema_name = 'raw' and table_name = 'format'"
    ).fetchall()
    return rows[0][0] if rows else None


def _has_uuid(path: Path, uuid: str | None) -> bool:
    """Return True if `path` is a warehouse with `uuid`, or a file that cannot be opened to check its UUID."""
    if not path.is_file():
        return False
    try:
        with attach(path) as connection:
            return _read_uuid(connection) == uuid
    except Refusal, Failure:
        return True
