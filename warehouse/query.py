"""Runs queries, and prints or saves their results."""

import csv
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb

from loaders.errors import Refusal
from warehouse.build_system.freshness import is_built
from warehouse.outputs import require_replaceable
from warehouse.paper import build_paper_table

MAX_TABLE_ROWS = 1000
_READ_ONLY_STATEMENT_TYPES = (duckdb.StatementType.SELECT, duckdb.StatementType.EXPLAIN)
_QUERY_ERRORS = (duckdb.ProgrammingError, duckdb.DataError, duckdb.NotSupportedError)


def read_query(argument: str | None) -> str:
    """Return `argument`, or else standard input, whose encoding is detected like a text file's and not taken from the locale."""
    if argument is not None:
        return argument
    from loaders.formats.text import decode

    return decode(sys.stdin.buffer.read())


def print_query(connection: duckdb.DuckDBPyConnection, sql: str, output_format: str = "table") -> None:
    """Run each query in `sql` and print its result in `output_format`: `table`, `csv`, `json` or `paper`."""
    with _translate_query_errors(connection):
        for statement in _parse_queries(connection, sql):
            if (result := connection.sql(statement)) is None:
                continue
            if output_format == "paper":
                print(build_paper_table(connection, result))
            else:
                {"table": _print_table, "csv": _print_csv, "json": _print_json}[output_format](result)


def save_query(connection: duckdb.DuckDBPyConnection, sql: str, output_format: str, path: Path, replace: bool) -> None:
    """Run one query and save its result.

    Args:
        connection: A connection to the warehouse.
        sql: The query.
        output_format: `paper` for a formatted table; otherwise `table` or the format of `path`.
        path: The file to write. Its extension determines the file format.
        replace: Overwrite `path` even if this package did not write it, or if it was modified since.
    """
    from warehouse.exporters import get_writer

    write = get_writer(path)
    if output_format not in ("table", "paper", path.suffix.lower()[1:]):
        raise Refusal(
            f"--format {output_format} conflicts with --out {path}, whose extension determines the format. Omit --format."
        )
    require_replaceable(path.parent, [path.name], replace)
    with _translate_query_errors(connection):
        if len(statements := _parse_queries(connection, sql)) > 1:
            raise Refusal(f"--out requires exactly one query; got {len(statements)}.")
        result = connection.sql(statements[0])
        write(
            build_paper_table(connection, result).to_relation() if output_format == "paper" else result, path, replace
        )


@contextmanager
def _translate_query_errors(connection: duckdb.DuckDBPyConnection) -> Iterator[None]:
    """Re-raise errors that the user's query caused as `Refusal`, without the traceback of a UDF."""
    try:
        yield
    except _QUERY_ERRORS as error:
        if isinstance(error, duckdb.CatalogException) and not is_built(connection):
            raise Refusal(
                f"{str(error).splitlines()[0]} The warehouse has no results yet: run `ilsa build`."
            ) from error
        cause = str(error).split("\n\nAt:\n")[0].replace("Error: ValueError: ", "Error: ")
        raise Refusal(cause.replace("Python exception occurred while executing the UDF: ValueError: ", "")) from error


def _parse_queries(connection: duckdb.DuckDBPyConnection, sql: str) -> list[duckdb.Statement]:
    """Return the statements in `sql`. Raise `Refusal` if there are none, or if one is not a query."""
    statements = connection.extract_statements(sql)
    if not statements:
        raise Refusal("The query is empty. Pass one as an argument or on standard input.")
    for statement in statements:
        _require_query(connection, statement)
    return statements


def _require_query(connection: duckdb.DuckDBPyConnection, statement: duckdb.Statement) -> None:
    """Raise if `statement` could write anything. A read-only connection would still allow COPY, for example."""
    if statement.type == duckdb.StatementType.MULTI:  # such as PIVOT; only a query parses as a subquery
        connection.extract_statements(f"from ({statement.query.strip().rstrip(';')}\n)")
    elif statement.type not in _READ_ONLY_STATEMENT_TYPES:
        raise Refusal(
            f"`ilsa sql` runs only queries; got a statement of type {statement.type.name}. "
            "To write results to a file, use --out or `ilsa export`."
        )
    if statement.type == duckdb.StatementType.EXPLAIN:  # EXPLAIN ANALYZE runs its statement
        token_offsets = [start for start, _ in duckdb.tokenize(statement.query)]
        tail = statement.query.encode()[token_offsets[1] :].decode()
        explained_sql = tail[len("analyze") :] if tail.lower().startswith(("analyze", "analyse")) else tail
        for inner_statement in connection.extract_statements(explained_sql):
            _require_query(connection, inner_statement)


def _print_table(result: duckdb.DuckDBPyRelation) -> None:
    """Print `result` as a table, with doubles rounded to six significant digits, or to one decimal from 100,000."""
    if result.columns == ["explain_key", "explain_value"]:
        print(*(plan for _, plan in result.fetchall()), sep="\n")
        return
    expressions = [
        f"if(abs(#{position}) < 1e5, printf('%.6g', #{position})::double, round(#{position}, 1))"
        if column_type == "DOUBLE"
        else f"#{position}"
        for position, column_type in enumerate(result.types, 1)
    ]
    aliased = [duckdb.SQLExpression(sql).alias(name) for sql, name in zip(expressions, result.columns, strict=True)]
    width = shutil.get_terminal_size().columns if sys.stdout.isatty() else 10_000
    result.select(*aliased).show(max_rows=MAX_TABLE_ROWS, max_width=width, max_col_width=200)


def _print_csv(result: duckdb.DuckDBPyRelation) -> None:
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(result.columns)
    for batch in result.select("columns(*)::varchar").to_arrow_reader(10_000):
        writer.writerows(zip(*(column.to_pylist() for column in batch.columns), strict=True))


def _print_json(result: duckdb.DuckDBPyRelation) -> None:
    """Print `result` as an array of objects. NaN and infinity become null, since JSON cannot represent them."""
    expressions = [
        duckdb.SQLExpression(
            f"if(isfinite(#{position}), #{position}, null)" if column_type in ("DOUBLE", "FLOAT") else f"#{position}"
        )
        for position, column_type in enumerate(result.types, 1)
    ]
    aliased = result.select(*(value.alias(name) for value, name in zip(expressions, result.columns, strict=True)))
    objects, separator = aliased.set_alias("result row").select('to_json("result row")'), "[\n"
    for batch in objects.to_arrow_reader(10_000):
        sys.stdout.write(separator + ",\n".join(batch.column(0).to_pylist()))
        separator = ",\n"
    print("\n]" if separator == ",\n" else "[]")
