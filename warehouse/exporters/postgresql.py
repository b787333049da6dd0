"""Exports views as PostgreSQL tables, in one transaction."""

from collections.abc import Collection, Sequence
from typing import Any
from urllib.parse import quote, unquote, urlsplit

import duckdb

from loaders.errors import Refusal
from loaders.formatting import format_option, format_truncated_list
from loaders.store.sql import quote_identifier, quote_literal
from loaders.store.surveys import get_survey_names
from warehouse.exporters.ownership import ANONYMOUS_TAG, format_ownership_tag, parse_ownership_tag
from warehouse.exporters.views import View
from warehouse.failure import Failure
from warehouse.identity import read_identity

MAX_COLUMNS, MAX_NAME_BYTES, MAX_ROW_BYTES = 1600, 63, 8160
MAX_INLINE_TEXT_BYTES = 24  # PostgreSQL can move longer text out of its row (TOAST)

_COLUMN_SIGNATURE_QUERY = """
select array_to_string(array(
    select attname || ' ' || atttypid from pg_attribute where attrelid = $1::text::regclass and attnum > 0 order by attnum
), ',')
"""


def export_to_postgresql(
    connection: duckdb.DuckDBPyConnection,
    views: Sequence[View],
    url: str,
    schema: str,
    current_view_names: Collection[str],
    replace: bool,
) -> list[str]:
    """Create or replace a table for each view.

    Args:
        connection: A connection to the warehouse.
        views: The views to export.
        url: The connection URL. Its passwords are redacted from error messages.
        schema: The target schema, which is created if it does not exist.
        current_view_names: The names of all views of the warehouse. Tables that this warehouse exported under other
            names are dropped. If it is empty, no table is dropped.
        replace: Also replace tables that this warehouse did not export.

    Returns:
        The names of the tables of previous exports that were neither updated nor dropped.
    """
    passwords = _extract_passwords(url)
    try:
        from adbc_driver_postgresql import dbapi
    except ImportError:
        raise Failure(
            "Exporting to PostgreSQL requires the extra `postgresql`. Reinstall this package with [postgresql]."
        ) from None
    _check_size_limits(connection, views, schema)
    try:
        with dbapi.connect(url, autocommit=False) as server, server.cursor() as cursor:
            leftover_tables = _replace_tables(connection, cursor, views, schema, current_view_names, replace)
            server.commit()
            return leftover_tables
    except dbapi.Error as error:
        message = str(error)
        for password in passwords:
            message = message.replace(password, "***")
        raise Failure(f"The export failed, and the database is unchanged. {message}") from None


def _check_size_limits(connection: duckdb.DuckDBPyConnection, views: Sequence[View], schema: str) -> None:
    """Raise `Refusal` for a name that PostgreSQL would silently truncate, or a row that it would reject on insertion."""
    names = [schema, *(name for view in views for name in (view.name, *view.columns))]
    if long_names := [name for name in dict.fromkeys(names) if len(name.encode()) > MAX_NAME_BYTES]:
        raise Refusal(
            f"{format_truncated_list(long_names)}: PostgreSQL limits names to {MAX_NAME_BYTES} bytes. "
            f"Use shorter names, or select other views with {format_option('views')}."
        )
    for view in views:
        if len(view.columns) > MAX_COLUMNS or _estimate_row_bytes(connection, view) > MAX_ROW_BYTES:
            raise Refusal(
                f"{view.name} exceeds PostgreSQL's row limit of {MAX_COLUMNS:,} columns and {MAX_ROW_BYTES:,} bytes "
                f"(about 990 numbers). Select the other views with {format_option('views')}, or export a model that "
                "has only the columns that you need."
            )


def _estimate_row_bytes(connection: duckdb.DuckDBPyConnection, view: View) -> int:
    """Return an upper bound of the row size, with values padded to 8 bytes, or 0 if `view` is too narrow to reach the limit."""
    if len(view.columns) * MAX_INLINE_TEXT_BYTES < MAX_ROW_BYTES - 100:
        return 0
    rows = view.read(connection)
    value_sizes = [
        f"least((strlen(#{position}) + 8) // 8 * 8, {MAX_INLINE_TEXT_BYTES})" if column_type == "VARCHAR" else "8"
        for position, column_type in enumerate(rows.types, 1)
    ]
    stored_sizes = ", ".join(f"if(#{position} is null, 0, {size})" for position, size in enumerate(value_sizes, 1))
    [(max_bytes,)] = rows.aggregate(f"max(list_sum([{stored_sizes}]))").fetchall()
    return 32 + len(value_sizes) // 8 + int(max_bytes or 0)


def _extract_passwords(url: str) -> list[str]:
    """Return the passwords in `url` as written, decoded and encoded, longest first.

    Raise `Refusal` if `url` is so malformed that part of a password could be parsed as the host.
    """
    try:
        parts = urlsplit(url)
        is_valid = parts.netloc.count("@") == url.count("@") <= 1 and "#" not in url
    except ValueError:
        is_valid = False
    if not is_valid:
        raise Refusal(
            "The PostgreSQL URL is malformed. Percent-encode any of @ / ? # [ ] in its password, or use PGPASSWORD."
        )
    query_passwords = [
        pair.partition("=")[2] for pair in parts.query.split("&") if "password" in pair.partition("=")[0].lower()
    ]
    passwords = [password for password in (parts.password, *query_passwords) if password]
    variants = {variant for password in passwords for variant in (password, unquote(password), quote(password))}
    return sorted(variants, key=len, reverse=True)


def _replace_tables(
    connection: duckdb.DuckDBPyConnection,
    cursor: Any,
    views: Sequence[View],
    schema: str,
    current_view_names: Collection[str],
    replace: bool,
) -> list[str]:
    """Write the tables through the PostgreSQL `cursor`, without committing. See `export_to_postgresql`."""

    def fetch_rows(sql: str, *parameters: str) -> list[tuple[Any, ...]]:
        cursor.execute(sql, parameters or None)
        return cursor.fetchall()

    cursor.execute("set local standard_conforming_strings = on")
    fetch_rows("select count(pg_advisory_xact_lock(hashtext($1)))", f"ilsa {schema}")  # serializes concurrent exports
    if not fetch_rows("select 1 from pg_namespace where nspname = $1", schema):
        cursor.execute(f"create schema {quote_identifier(schema)}")
    comments = dict(
        fetch_rows(
            "select relname::text, coalesce(obj_description(pg_class.oid, 'pg_class'), '') "
            "from pg_class join pg_namespace on pg_namespace.oid = relnamespace where nspname = $1",
            schema,
        )
    )
    identity = read_identity(connection)
    sources = {name: source for name, comment in comments.items() if (source := parse_ownership_tag(comment))}
    matching_sources = set(filter(identity.is_successor_of, set(sources.values())))
    owned_tables = {name for name, source in sources.items() if source in matching_sources}
    anonymous_tables = {name for name, comment in comments.items() if comment.endswith(ANONYMOUS_TAG)}
    loaded_surveys = set(get_survey_names(connection)) if anonymous_tables else set()
    if anonymous_tables and _find_exported_surveys(cursor, schema, anonymous_tables) <= loaded_surveys:
        owned_tables |= anonymous_tables
    exported_tables = {*sources, *anonymous_tables}
    conflicts = [view.name for view in views if view.name in comments and view.name not in owned_tables]
    if conflicts and not replace:
        if foreign_tables := [name for name in conflicts if name in exported_tables]:
            source = sources.get(foreign_tables[0])
            origin = f"{source.path} on {source.host}" if source else "it has surveys that this warehouse lacks"
            cause = f"{format_truncated_list(foreign_tables)}, which another warehouse exported ({origin})"
        else:
            cause = f"{format_truncated_list(conflicts)}, which ilsa did not export"
        raise Refusal(
            f"The schema {schema} contains {cause}. Change {format_option('schema')}, or add {format_option('replace', True)}."
        )

    obsolete_tables = owned_tables.difference(current_view_names) if current_view_names else set()
    for name in obsolete_tables:
        cursor.execute(f"drop table {quote_identifier(schema)}.{quote_identifier(name)}")
    for view in views:
        table, mode = f"{quote_identifier(schema)}.{quote_identifier(view.name)}", "replace"
        if view.name in exported_tables:
            # If the columns are unchanged, only the rows are replaced. That blocks no readers, and keeps grants and views.
            cursor.adbc_ingest(
                "ilsa_columns", view.read(connection).limit(0).to_arrow_table(), "replace", temporary=True
            )
            new_signature = fetch_rows(_COLUMN_SIGNATURE_QUERY, "pg_temp.ilsa_columns")
            if fetch_rows(_COLUMN_SIGNATURE_QUERY, table) == new_signature:
                cursor.execute(f"delete from {table}")
                mode = "append"
        cursor.adbc_ingest(view.name, view.read(connection).to_arrow_reader(100_000), mode, db_schema_name=schema)
        cursor.execute(
            f"comment on table {table} is {quote_literal(f'{view.description} {format_ownership_tag(identity)}'.strip())}"
        )
        for column, description in view.columns.items():
            if description:
                cursor.execute(f"comment on column {table}.{quote_identifier(column)} is {quote_literal(description)}")
    return sorted(exported_tables - obsolete_tables - {view.name for view in views})


def _find_exported_surveys(cursor: Any, schema: str, tables: Collection[str]) -> set[str]:
    """Return the surveys in `tables`, the only evidence of which warehouse wrote a table with an anonymous tag."""
    cursor.execute(
        "select table_name::text from information_schema.columns where table_schema = $1 and column_name = 'survey'",
        [schema],
    )
    names = [name for (name,) in cursor.fetchall() if name in tables]
    surveys: set[str] = set()
    for name in ["surveys"] if "surveys" in names else names:  # other tables may be left from older exports
        cursor.execute(f"select distinct survey::text from {quote_identifier(schema)}.{quote_identifier(name)}")
        surveys.update(survey for (survey,) in cursor.fetchall() if survey)
    return surveys
