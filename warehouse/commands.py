"""The Python API: a function for each `ilsa` command, with the command's options as keyword arguments.

In every function, `db` is the path of the warehouse. It defaults to $ILSA_DB, and then to ilsa.duckdb. Invalid input
raises `Refusal` and any other error raises `Failure`; both leave the warehouse unchanged.

Each function imports its own dependencies, so that a query starts quickly.
"""

import logging
import os
import time
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import duckdb

from loaders.errors import Refusal
from loaders.formatting import use_interface
from warehouse.arguments import (
    ColumnArgument,
    ListArgument,
    MissingArgument,
    PathLike,
    parse_codes,
    parse_comma_list,
    parse_read_options,
    parse_tables,
    resolve_warehouse_path,
    validate_choice,
)
from warehouse.build_system.areas import TARGETS
from warehouse.connection import attach, connect_with_udfs, open_built_warehouse, require_warehouse
from warehouse.console import log_to_console
from warehouse.failure import Failure
from warehouse.migrated_copy import open_in_current_format
from warehouse.status_text import format_status, get_staleness_warning

log = logging.getLogger("ilsa")


class StaleResults(UserWarning):
    """The data, the settings or the package's code have changed since the last build."""


class Status(str):
    """A string that a notebook or REPL displays without quotes or escapes."""

    def __repr__(self) -> str:
        return str(self)


def connect(path: PathLike | None = None) -> duckdb.DuckDBPyConnection:
    """Return a read-only connection with the statistical functions registered. Warn if results are stale.

    The connection keeps reading the version that was published when it was opened.

    Args:
        path: The warehouse. Defaults to $ILSA_DB, and then to ilsa.duckdb.
    """
    connection = connect_with_udfs(resolve_warehouse_path(path))
    if warning := get_staleness_warning(connection):
        warnings.warn(warning, StaleResults, stacklevel=2)
    return connection


@use_interface("python")
def load(
    *paths: PathLike,
    survey: str | None = None,
    responses: Any = None,
    items: Any = None,
    students: Any = None,
    omitted: ListArgument = None,
    not_reached: ListArgument = None,
    not_administered: ListArgument = None,
    countries: ListArgument = None,
    blank: str | None = None,
    column: ColumnArgument = None,
    missing: MissingArgument = None,
    encoding: str | None = None,
    replace: bool = False,
    settings: PathLike | Mapping[str, Any] | None = None,
    db: PathLike | None = None,
) -> None:
    """Load official files, plain tables and settings atomically.

    Args:
        *paths: Official files, directories or zip archives, or a settings file.
        survey: The name of the survey, such as `pisa2012`. Required with `responses` or `students`.
        responses: Tables with a row per student and a column per item: a path or a DataFrame, a list of those, or a
            dict of DataFrames by name.
        items: Tables with a row per item, in the same forms, or IEA item workbooks.
        students: Tables of background variables, plausible values and replicate weights, in the same forms.
        omitted: The codes of omitted responses in `responses`.
        not_reached: The codes of items that were not reached.
        not_administered: The codes that are equivalent to an empty cell.
        countries: The codes of the countries to load. Defaults to all.
        blank: `omitted` or `not-administered`: the meaning of blanks in official files that lost their missing codes.
        column: The columns of roles, as `ROLE=NAME` strings or a dict by role. None in a dict means no column.
        missing: The missing codes of background variables, as `[COLUMN=]CODES` strings or a dict by column. None in
            a dict means no codes.
        encoding: The encoding of text files.
        replace: Replace all data that earlier files of the same kind supplied for the same countries.
        settings: A settings file, or its content as a dict. It replaces the stored settings.
        db: The warehouse, which is created if it does not exist.
    """
    from warehouse import load_pipeline

    read_options = parse_read_options(column, missing, encoding)
    for path in paths:
        if not isinstance(path, str | os.PathLike):
            raise Refusal(
                f"Positional arguments must be paths; got {type(path).__name__}. Pass a DataFrame as responses=, "
                "items= or students=, and a dict as settings=."
            )
    codes = {"omitted": omitted, "not_reached": not_reached, "not_administered": not_administered}
    request = load_pipeline.Load(
        [Path(path) for path in paths],
        survey,
        parse_tables(responses),
        parse_tables(items),
        parse_tables(students),
        countries=parse_comma_list(countries),
        codes={response_status: parse_codes(argument) for response_status, argument in codes.items()},
        blank=blank and validate_choice("blank", blank.replace("_", "-"), ("omitted", "not-administered")),
        replace=replace,
        settings=Path(settings) if isinstance(settings, str | os.PathLike) else settings,
        options=read_options,
    )
    with log_to_console(), translate_errors():
        load_pipeline.load(resolve_warehouse_path(db), request)


@use_interface("python")
def build(
    *,
    select: str | None = None,
    full_refresh: bool = False,
    scheduler: str | None = None,
    models: PathLike | None = None,
    replace: bool = False,
    trust_models: bool = False,
    db: PathLike | None = None,
) -> None:
    """Compute the stale results, test them, and publish them.

    Args:
        select: `data`, `achievement`, `profiles`, `scalings` or `typologies`. Other results are only updated if they
            were built before.
        full_refresh: Recompute results that are up to date, too.
        scheduler: The address of a Dask scheduler that runs the model fits. Defaults to $ILSA_SCHEDULER.
        models: A directory of the user's dbt models to store and build. Defaults to $ILSA_MODELS.
        replace: Drop the user's tables, views and macros whose names conflict with packaged ones.
        trust_models: Allow the dbt models that are stored in the warehouse to run.
        db: The warehouse.
    """
    from warehouse.build_system import builds

    path, start_time = resolve_warehouse_path(db), time.monotonic()
    target = select and validate_choice("select", select, TARGETS)
    scheduler = scheduler or os.environ.get("ILSA_SCHEDULER")
    with log_to_console(), translate_errors():
        require_warehouse(path)
        has_built = builds.build(
            path, target, full_refresh, scheduler, replace, Path(models) if models else None, trust_models=trust_models
        )
        with attach(path) as connection:
            [(note_count,)] = connection.execute("select count(*) from notes").fetchall()
        outcome = f"Built {path} in {time.monotonic() - start_time:.0f} s." if has_built else f"{path} is up to date."
        log.info(outcome + (f" `ilsa status` has {note_count} note(s) on the results." if note_count else ""))


@use_interface("python")
def status(*, db: PathLike | None = None) -> Status:
    """Return a text that lists the loaded files, the build states, and what was excluded and why.

    Args:
        db: The warehouse.
    """
    with log_to_console(), translate_errors(), open_in_current_format(resolve_warehouse_path(db)) as connection:
        return Status(format_status(connection))


@use_interface("python")
def report(
    out: PathLike = "report.html", *, country: str | None = None, replace: bool = False, db: PathLike | None = None
) -> None:
    """Write the results as a self-contained HTML report.

    Args:
        out: The HTML file to write.
        country: The code or name of the country that is selected when the report opens.
        replace: Overwrite `out` even if this package did not write it, or if it was modified since.
        db: The warehouse.
    """
    from warehouse.html_report import write_report

    with log_to_console(), translate_errors(), _open_results(db) as connection:
        try:
            write_report(connection, Path(out), replace, country)
        except duckdb.CatalogException, duckdb.BinderException:
            if not get_staleness_warning(connection):
                raise
            raise Refusal(
                f"The views of {resolve_warehouse_path(db).name} were built by another version of ilsa-warehouse. "
                "Run `ilsa build`, then create the report again."
            ) from None
        log.info("Wrote %s.", out)


@use_interface("python")
def export(
    target: PathLike,
    *,
    views: ListArgument = None,
    format: str = "parquet",
    schema: str = "public",
    students: bool = False,
    replace: bool = False,
    db: PathLike | None = None,
) -> None:
    """Export views to files, an Excel workbook or a PostgreSQL database.

    Args:
        target: A directory, an .xlsx file, or a postgresql:// URL.
        views: The names of the views. Defaults to all that are known to contain only aggregates.
        format: `parquet` or `csv`: the file format, if `target` is a directory.
        schema: The schema, if `target` is a PostgreSQL database.
        students: Include student-level rows, and statistics based on fewer than 5 students.
        replace: Also overwrite files that ilsa did not write or that were modified since, and PostgreSQL tables that
            this warehouse did not export.
        db: The warehouse.
    """
    from warehouse.exporters import export_views

    file_format = validate_choice("format", format, ("parquet", "csv"))
    with log_to_console(), translate_errors(), _open_results(db) as connection:
        export_views(connection, os.fspath(target), parse_comma_list(views), file_format, schema, students, replace)


@use_interface("python")
def drop(survey: str, *, trust_models: bool = False, db: PathLike | None = None) -> None:
    """Erase a survey and its results, and rebuild the warehouse.

    Args:
        survey: The name of the survey.
        trust_models: Allow the dbt models that are stored in the warehouse to run.
        db: The warehouse.
    """
    from loaders.store.surveys import drop_survey
    from warehouse.build_system import builds
    from warehouse.build_system.user_models import delete_survey_rows

    def remove_survey(connection: duckdb.DuckDBPyConnection, _: Path) -> None:
        drop_survey(connection, survey)
        delete_survey_rows(connection, survey.lower())

    path = resolve_warehouse_path(db)
    with log_to_console(), translate_errors():
        require_warehouse(path)
        builds.build(path, before_build=remove_survey, trust_models=trust_models)
        log.info("Dropped %s.", survey)


@contextmanager
def translate_errors() -> Iterator[None]:
    """Re-raise the block's memory, operating system and DuckDB errors as `Failure`."""
    try:
        yield
    except MemoryError:
        raise Failure("Out of memory. Nothing was changed.") from None
    except (OSError, duckdb.Error) as error:
        raise Failure(str(error)) from error


def _open_results(db: PathLike | None) -> duckdb.DuckDBPyConnection:
    """Return a read-only connection to a built warehouse, and log a warning if its results are stale."""
    connection = open_built_warehouse(resolve_warehouse_path(db))
    if warning := get_staleness_warning(connection):
        log.warning(warning)
    return connection
