"""Exports views and query results, for tools that cannot open the warehouse."""

import logging
from collections.abc import Callable, Sequence
from pathlib import Path

import duckdb

from loaders.errors import Refusal
from loaders.formatting import format_truncated_list
from warehouse.exporters.files import export_files, save_file
from warehouse.exporters.policy import DisclosurePolicy
from warehouse.exporters.selection import select_views
from warehouse.exporters.workbook import export_workbook, save_sheet

log = logging.getLogger("ilsa")


def get_writer(path: Path) -> Callable[[duckdb.DuckDBPyRelation, Path, bool], None]:
    """Return the function `write(relation, path, replace)` for the file extension of `path`."""
    writers = {".xlsx": save_sheet, ".csv": save_file, ".parquet": save_file}
    if path.suffix.lower() not in writers:
        raise Refusal(f"Invalid --out {path}: the file name must end in .xlsx, .csv or .parquet.")
    return writers[path.suffix.lower()]


def export_views(
    connection: duckdb.DuckDBPyConnection,
    target: str,
    names: Sequence[str],
    file_format: str,
    schema: str,
    students: bool,
    replace: bool,
) -> None:
    """Export views, and log what was excluded or withheld.

    Args:
        connection: A connection to a built warehouse.
        target: A directory, an .xlsx file, or a postgresql:// URL.
        names: The views to export. If it is empty, all views that contain only aggregates are exported.
        file_format: `parquet` or `csv`, if `target` is a directory.
        schema: The schema, if `target` is a PostgreSQL database.
        students: Include student-level rows and small cells.
        replace: Also overwrite files and tables that are protected as the user's or as another warehouse's.
    """
    policy = DisclosurePolicy(connection)
    selection = select_views(policy, names, students)
    views = selection.views

    leftover_names = []
    if target.lower().startswith(("postgresql://", "postgres://")):
        from warehouse.exporters.postgresql import export_to_postgresql

        all_view_names = [] if names else [view.name for view in policy.views.values()]
        leftover_names = export_to_postgresql(connection, views, target, schema, all_view_names, replace)
        target = f"the schema {schema} in PostgreSQL"
    elif "://" in target or "password=" in target.lower():  # the message omits it, as it may contain a password
        raise Refusal(
            "Unsupported export target: a database must be specified by a URL that starts with postgresql://."
        )
    elif target.lower().endswith(".xlsx"):
        export_workbook(connection, views, Path(target), replace)
    else:
        leftover_names = export_files(connection, views, Path(target), file_format, replace)
    log.info("Exported %d view(s) to %s.", len(views), target)
    for message in selection.messages:
        log.info("%s", message)
    if leftover_names and not names:
        log.warning("Left from a previous export, and not updated: %s.", format_truncated_list(leftover_names, 20))
