"""Writes views and query results as Parquet or CSV files."""

import re
from collections.abc import Sequence
from pathlib import Path

import duckdb
from pathvalidate import sanitize_filename

from loaders.errors import Refusal
from loaders.formatting import format_option, format_truncated_list
from loaders.store.sql import quote_literal
from warehouse.exporters.views import View
from warehouse.identity import get_database_path
from warehouse.outputs import read_manifest, write_atomically
from warehouse.permissions import restrict_permissions

# A spreadsheet evaluates text that starts with one of these characters as a formula, unless it is a plain number.
_FORMULA_PATTERN, _NUMBER_PATTERN = r"\s*[-=+@]", r"[-+]?\d+(\.\d+)?"


def export_files(
    connection: duckdb.DuckDBPyConnection,
    views: Sequence[View],
    output_directory: Path,
    file_format: str,
    replace: bool,
) -> list[str]:
    """Write a file per view, and return the names of the other files that previous exports left in the directory.

    A new file that may contain student-level data is no more readable than the warehouse.
    """
    if output_directory.is_file() or output_directory.suffix.lower() in (".csv", ".parquet", ".xls", ".duckdb"):
        raise Refusal(
            f"Invalid export target {output_directory}: expected a directory or an .xlsx file. "
            f"For CSV files, specify a directory and {format_option('format', 'csv')}."
        )
    names = [sanitize_filename(f"{view.name}.{file_format}", "_") for view in views]
    folded_names = [name.casefold() for name in names]
    if conflicts := [view.name for view, name in zip(views, folded_names, strict=True) if folded_names.count(name) > 1]:
        raise Refusal(
            f"The views {format_truncated_list(conflicts)} would get the same file name. Rename one, or select the views with {format_option('views')}."
        )
    with write_atomically(output_directory, names, replace) as staging_directory:
        for view, name in zip(views, names, strict=True):
            _write_relation(view.read(connection), staging_directory / name)
            if not view.is_public:
                restrict_permissions(get_database_path(connection), staging_directory / name)
    leftover_paths = [output_directory / name for name in read_manifest(output_directory) if name not in names]
    return [path.name for path in leftover_paths if path.suffix in (".csv", ".parquet") and path.exists()]


def save_file(rows: duckdb.DuckDBPyRelation, path: Path, replace: bool) -> None:
    """Write `rows` to the CSV or Parquet file `path`. `replace` is as for `write_atomically`."""
    with write_atomically(path.parent, [path.name], replace) as staging_directory:
        _write_relation(rows, staging_directory / path.name)


def _write_relation(rows: duckdb.DuckDBPyRelation, path: Path) -> None:
    if path.suffix.lower() == ".csv":
        _escape_formulas(rows).write_csv(str(path))
    else:
        rows.write_parquet(str(path), compression="zstd")


def _escape_formulas(rows: duckdb.DuckDBPyRelation) -> duckdb.DuckDBPyRelation:
    """Prefix an apostrophe to strings and column names that start like a formula, since CSV cannot mark them as text."""
    columns = []
    for position, (name, column_type) in enumerate(zip(rows.columns, rows.types, strict=True), 1):
        cell = f"#{position}::varchar"
        is_formula = f"regexp_matches({cell}, {quote_literal('^' + _FORMULA_PATTERN)}) and not regexp_full_match({cell}, {quote_literal(_NUMBER_PATTERN)})"
        value = f"if({is_formula}, '''' || {cell}, {cell})" if column_type.id in ("varchar", "enum") else f"#{position}"
        columns.append(duckdb.SQLExpression(value).alias(f"'{name}" if re.match(_FORMULA_PATTERN, name) else name))
    return rows.select(*columns)
