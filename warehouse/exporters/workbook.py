"""Writes views and query results as Excel workbooks."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import duckdb
from xlsxwriter import Workbook
from xlsxwriter.worksheet import Worksheet

from loaders.errors import Refusal
from warehouse.exporters.views import View
from warehouse.identity import get_database_path
from warehouse.outputs import write_atomically
from warehouse.permissions import restrict_permissions

MAX_ROWS, MAX_COLUMNS, MAX_TITLE_LENGTH, MAX_TEXT_LENGTH = 1_048_575, 16_384, 31, 32_767
_SHEET_LIMITS = f"Excel's limit of {MAX_ROWS:,} rows and {MAX_COLUMNS:,} columns per sheet"
# Suffixes of the DuckDB types that Excel cells support. Other types are written as text.
_CELL_TYPES = ("int", "integer", "float", "double", "decimal", "boolean", "date", "timestamp", "varchar")


def export_workbook(connection: duckdb.DuckDBPyConnection, views: Sequence[View], path: Path, replace: bool) -> None:
    """Write a workbook with an index sheet and a sheet per view. `replace` is as for `write_atomically`."""
    for view in views:
        if not _is_within_sheet_limits(view.read(connection)):
            raise Refusal(f"{view.name} exceeds {_SHEET_LIMITS}. Export it to a directory instead.")
    permission_source = None if all(view.is_public for view in views) else get_database_path(connection)
    with _create_workbook(path, replace, permission_source) as workbook:
        titles = [
            view.name if len(view.name) <= MAX_TITLE_LENGTH else f"{view.name[: MAX_TITLE_LENGTH - 4]}~{index}"
            for index, view in enumerate(views)
        ]
        index_sheet = _add_sheet(workbook, "about", ["sheet", "view", "description"])
        index_sheet.set_column(0, 1, MAX_TITLE_LENGTH)
        for row_index, (title, view) in enumerate(zip(titles, views, strict=True), 1):
            index_sheet.write_row(row_index, 0, [title, view.name, view.description])
            _add_data_sheet(workbook, title, view.read(connection))


def save_sheet(rows: duckdb.DuckDBPyRelation, path: Path, replace: bool) -> None:
    """Write `rows` as a workbook with one sheet. `replace` is as for `write_atomically`."""
    materialized_rows = duckdb.from_arrow(rows.limit(MAX_ROWS + 1).to_arrow_table())  # runs the query only once
    if not _is_within_sheet_limits(materialized_rows):
        raise Refusal(f"The result exceeds {_SHEET_LIMITS}. Save it as .csv or .parquet.")
    with _create_workbook(path, replace) as workbook:
        _add_data_sheet(workbook, "result", materialized_rows)


def _is_within_sheet_limits(rows: duckdb.DuckDBPyRelation) -> bool:
    return len(rows.limit(MAX_ROWS + 1)) <= MAX_ROWS and len(rows.columns) <= MAX_COLUMNS


@contextmanager
def _create_workbook(path: Path, replace: bool, permission_source: Path | None = None) -> Iterator[Workbook]:
    """Yield a workbook to be saved as `path`. A new file is readable only by those who can read `permission_source`."""
    with write_atomically(path.parent, [path.name], replace) as staging_directory:
        options = {
            "constant_memory": True,
            "nan_inf_to_errors": True,
            "use_zip64": True,  # for a sheet of over 4 GB
            "tmpdir": staging_directory,
            "default_date_format": "yyyy-mm-dd",
        }
        with Workbook(staging_directory / path.name, options) as workbook:
            yield workbook
        if permission_source:
            restrict_permissions(permission_source, staging_directory / path.name)


def _add_data_sheet(workbook: Workbook, title: str, rows: duckdb.DuckDBPyRelation) -> None:
    sheet, row_index = _add_sheet(workbook, title, rows.columns), 0
    cells = [
        f"#{position}" if column_type.id.endswith(_CELL_TYPES) else f"#{position}::varchar"
        for position, column_type in enumerate(rows.types, 1)
    ]
    for batch in rows.select(", ".join(cells)).to_arrow_reader(10_000):
        for row in zip(*(column.to_pylist() for column in batch.columns), strict=True):
            sheet.write_row(row_index := row_index + 1, 0, row)


def _add_sheet(workbook: Workbook, title: str, header: list[str]) -> Worksheet:
    sheet = workbook.add_worksheet(title)
    # By default, XlsxWriter converts strings that look like a formula or URL.
    sheet.add_write_handler(
        str, lambda target, row, column, text, *style: target.write_string(row, column, _truncate_text(text), *style)
    )
    sheet.write_row(0, 0, header, workbook.add_format({"bold": True}))
    sheet.set_column(0, len(header) - 1, 16)
    sheet.freeze_panes(1, 0)
    return sheet


def _truncate_text(text: str) -> str:
    """Truncate `text` to Excel's cell limit. Only the value labels of variables such as the stratum exceed it."""
    return text if len(text) <= MAX_TEXT_LENGTH else text[: MAX_TEXT_LENGTH - 12] + " [cut short]"
