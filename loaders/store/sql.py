"""Quotes SQL identifiers and literals, and inserts Python values into DuckDB tables."""

from collections.abc import Iterable, Sequence
from typing import Any

import duckdb


def quote_identifier(name: str) -> str:
    """Return `name` as a double-quoted SQL identifier."""
    return '"' + name.replace('"', '""') + '"'


def quote_literal(text: str) -> str:
    """Return `text` as a single-quoted SQL string literal."""
    return "'" + text.replace("'", "''") + "'"


def insert_rows(connection: duckdb.DuckDBPyConnection, table: str, rows: Iterable[Sequence[Any]]) -> None:
    """Insert Python values into a table through Arrow.

    Args:
        connection: A writable connection.
        table: The qualified table name.
        rows: Sequences of values in the table's column order. There may be none.
    """
    import pyarrow as pa  # deferred: commands that only quote names start faster without it

    schema = connection.table(table).limit(0).to_arrow_table().schema
    columns = [pa.array(values, field.type) for values, field in zip(zip(*rows, strict=True), schema, strict=False)]
    if columns:
        connection.from_arrow(pa.table(columns, schema=schema)).insert_into(table)
