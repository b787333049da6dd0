"""Erases removed data from the bytes of a warehouse.

DuckDB only marks deleted rows and freed blocks, so the live rows are copied into a new file. After a load the results
still hold the removed data, so a marker table tells the build that updates them to rewrite the file again.
"""

import logging
from pathlib import Path

import duckdb

from loaders.database import get_format_version
from loaders.store.schema import get_wide_table_name
from loaders.store.sql import quote_identifier, quote_literal
from warehouse.build_system.freshness import get_area_states
from warehouse.build_system.state_tables import has_table

log = logging.getLogger("ilsa")
progress = logging.getLogger("ilsa.progress")

type InventoryDigest = list[tuple[int, int | None]]  # the row count and the sum of the row hashes of each table

_MARKER_TABLE = "pending_erasure"
# These columns differ between two loads of the same data, so the comparison ignores them.
_LOAD_METADATA_COLUMNS = {"file_key", "row_number", "layer", "file_name"}


def is_erasure_pending(connection: duckdb.DuckDBPyConnection) -> bool:
    """Return True if the results, or the blocks that they have freed, may hold data that was removed from `raw`."""
    return has_table(connection, "intermediate", _MARKER_TABLE)


def request_erasure(connection: duckdb.DuckDBPyConnection) -> None:
    """Mark the warehouse of `connection`, so that its file is rewritten as soon as its results are up to date."""
    connection.execute("create schema if not exists intermediate")
    connection.execute(f"create table if not exists intermediate.{_MARKER_TABLE} (unused boolean)")


def compute_inventory_digest(connection: duckdb.DuckDBPyConnection) -> InventoryDigest | None:
    """Return a digest of the surveys, items and files in `raw`, or None if `raw` does not exist.

    raw.files holds digests of the records, so a change that leaves this digest unchanged has removed no data.
    """
    if get_format_version(connection) is None:
        return None
    queries = (
        f"select count(*), sum(hash(entry)) from raw.{table} as entry" for table in ("surveys", "items", "files")
    )
    return [connection.execute(query).fetchall()[0] for query in queries]


def rewrite_if_needed(
    connection: duckdb.DuckDBPyConnection,
    published_path: Path,
    published_digest: InventoryDigest | None,
    target_path: Path,
) -> bool:
    """Copy the live rows of a warehouse into a new file if it has data to erase.

    That is the case if data of the published version was removed, or if the results have been updated since an earlier
    removal.

    Args:
        connection: A writable connection to the working copy.
        published_path: The published warehouse, which need not exist.
        published_digest: Its `compute_inventory_digest`, or None if it does not exist.
        target_path: The file to create.

    Returns:
        True if `target_path` was written.
    """
    # Attaching the published file is slow, because DuckDB parses its whole catalog. A plain build does not need it.
    is_raw_changed = published_digest is not None and published_digest != compute_inventory_digest(connection)
    has_removed_data = is_raw_changed and _has_removed_data(connection, published_path)
    if not has_removed_data and not is_erasure_pending(connection):
        return False
    if not any(state.is_built and not (state.is_current and state.is_tested) for state in get_area_states(connection)):
        connection.execute(f"drop table if exists intermediate.{_MARKER_TABLE}")
    elif has_removed_data:
        request_erasure(connection)
        log.info("The results still contain the replaced data. The next `ilsa build` erases it.")
    else:
        return False
    progress.info("Erasing removed data")
    _copy_database(connection, target_path)
    return True


def _has_removed_data(connection: duckdb.DuckDBPyConnection, published_path: Path) -> bool:
    """Return True if a survey, item, student, column or value of the published warehouse is absent from `connection`."""

    def select_removed_rows(table: str, condition: str = "true") -> str:
        names = [name for name in connection.table(f"published.{table}").columns if name not in _LOAD_METADATA_COLUMNS]
        digest = f"hash({', '.join(map(quote_identifier, names))})"
        return f"from published.{table} where {condition} and {digest} not in (select {digest} from {table})"

    def has_rows(query: str) -> bool:
        return bool(connection.execute(f"select 1 from ({query}) limit 1").fetchall())

    connection.execute(f"attach {quote_literal(str(published_path))} as published (read_only, type duckdb)")
    try:
        if has_rows("select survey from published.raw.surveys except select survey from raw.surveys"):
            return True
        if has_rows(select_removed_rows("raw.items")):
            return True
        # Records are compared only for files whose digests in raw.files have changed.
        changed_files = select_removed_rows("raw.files")
        layout_keys = {key for (key,) in connection.execute(f"select layout_key from ({changed_files})").fetchall()}
        if has_rows("select layout_key from published.raw.files except select layout_key from raw.files"):
            return True
        is_changed = f"(file_key, country) in (select file_key, country from ({changed_files}))"
        tables = ["raw.records", *map(get_wide_table_name, layout_keys)] if layout_keys else []
        return any(has_rows(select_removed_rows(table, is_changed)) for table in tables)
    finally:
        connection.execute("detach published")


def _copy_database(connection: duckdb.DuckDBPyConnection, target_path: Path) -> None:
    """Copy the catalog and the live rows of the current database into a new file of the same storage version."""
    [(database, version)] = connection.execute(
        """
        select database_name, regexp_extract(tags['storage_version'], 'v[0-9.]+')
        from duckdb_databases() where database_name = current_database()
        """
    ).fetchall()
    # COPY FROM DATABASE would fill a table before the one that its foreign key references. Oids are in dependency order.
    tables = connection.execute(
        """
        select schema_name, table_name, list(column_name order by column_index), table_oid in (
            select table_oid from duckdb_constraints() where referenced_table = table_name
        )
        from duckdb_columns() semi join duckdb_tables() using (table_oid)
        where database_name = current_database() and not is_generated
        group by schema_name, table_name, table_oid order by table_oid
        """
    ).fetchall()
    connection.execute(
        f"attach {quote_literal(str(target_path))} as rewritten (storage_version {quote_literal(version)})"
    )
    connection.execute(f"copy from database {quote_identifier(database)} to rewritten (schema)")
    for schema, name, columns, is_self_referencing in tables:
        table = f"{quote_identifier(schema)}.{quote_identifier(name)}"
        source = f"{quote_identifier(database)}.{table}"
        statement = (
            f"insert into rewritten.{table} by name select {', '.join(map(quote_identifier, columns))} from {source}"
        )
        if is_self_referencing:  # a foreign key is checked against the rows of earlier statements only
            row_ids = connection.execute(f"select rowid from {source} order by rowid").fetchall()
            for row_id in row_ids:
                connection.execute(f"{statement} where rowid = ?", row_id)
        else:
            connection.execute(statement)
    connection.execute("checkpoint rewritten; detach rewritten")
