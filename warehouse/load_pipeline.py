"""Loads any combination of official files, plain tables and settings atomically."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import duckdb

from loaders import cells
from loaders.checks import check_change
from loaders.checks.roles import check_unused_columns, require_named_columns
from loaders.database import open_for_writing
from loaders.errors import Refusal
from loaders.formats import fixed_width, spss_cases
from loaders.formats.tables import Table
from loaders.formatting import format_option, format_truncated_list
from loaders.item_files import load_items_table, load_workbook
from loaders.official.discovery import FileDiscovery
from loaders.official.load import load_official_files
from loaders.options import MissingOptions, ReadOptions
from loaders.plain import load_table
from loaders.store.change import Change, StoredFile
from loaders.store.columns import describe_columns, record_skipped_files
from loaders.store.surveys import add_survey
from loaders.studies import Survey
from udfs.jit import enable_kernel_cache
from warehouse.atomic_write import edit_atomically
from warehouse.build_system.kernel_cache import prepare_kernel_cache
from warehouse.lock import hold_write_lock
from warehouse.settings.store import load_settings

log = logging.getLogger("ilsa")


@dataclass(frozen=True)
class Load:
    """A load request: the normalized arguments of `warehouse.load`, which documents them.

    Attributes:
        codes: By response status (`omitted`, `not_reached` or `not_administered`), its codes in `responses`.
        options: The parsed arguments `column`, `missing` and `encoding`.
    """

    paths: Sequence[Path] = ()
    survey: str | None = None
    responses: Sequence[Table] = ()
    items: Sequence[Table] = ()
    students: Sequence[Table] = ()
    countries: Sequence[str] = ()
    codes: Mapping[str, Sequence[str]] = field(default_factory=dict)
    blank: str | None = None
    replace: bool = False
    settings: Path | Mapping[str, Any] | None = None
    options: ReadOptions = field(default_factory=ReadOptions)


def load(db: Path, *requests: Load) -> None:
    """Apply load requests to a warehouse, publish it if all succeed, and log a summary.

    Args:
        db: The warehouse, which is created if it does not exist.
        *requests: The requests, in the order in which they are applied.
    """
    try:
        with hold_write_lock(db), edit_atomically(db) as copy, open_for_writing(copy) as connection:
            summary = [line for request in requests for line in load_into(connection, request, copy.parent)]
    except Refusal as error:
        separator = "\n" if "\n " in str(error) else " "
        raise Refusal(f"{error}{separator}Nothing was loaded.") from error
    log.info("\n".join([*summary, "Next: `ilsa build`."]))


def load_into(connection: duckdb.DuckDBPyConnection, request: Load, scratch_directory: Path) -> list[str]:
    """Apply one load request to an open warehouse, without locking or publishing it.

    Args:
        connection: A writable connection. If this function raises, the caller must discard the database.
        request: The files and options.
        scratch_directory: A directory for the files that are extracted from archives.

    Returns:
        The lines of a summary of what was loaded and what was skipped.
    """
    _enable_reader_cache()
    official_paths = [path for path in request.paths if path.suffix.lower() not in (".yml", ".yaml")]
    settings_sources = [
        source for source in (*request.paths, request.settings) if source is not None and source not in official_paths
    ]
    _validate_request(request, bool(official_paths), len(settings_sources))

    summary: list[str] = []
    if official_paths or request.items or request.responses or request.students:
        change = Change(connection, request.replace)
        skip_messages = _store_files(change, request, official_paths, scratch_directory)
        require_named_columns(change, request.options)
        differences = change.finish()
        check_unused_columns(change, request.options)
        findings = list(check_change(change))
        summary += [
            *_describe_stored_files(change.stored_files),
            *describe_columns(connection, change.first_key),
            *skip_messages,
            *differences,
            *change.warnings,
            *findings,
        ]
    summary += [load_settings(connection, source) for source in settings_sources]
    return summary


def _validate_request(request: Load, has_official_files: bool, settings_count: int) -> None:
    """Raise `Refusal` if `request` is empty, or combines options that exclude or require each other."""
    has_plain_tables = request.responses or request.students
    responses, students = format_option("responses"), format_option("students")
    if not (has_official_files or settings_count or request.items or has_plain_tables):
        raise Refusal("No files to load were specified. See `ilsa load --help` for examples.")
    if settings_count > 1:
        raise Refusal(f"Expected at most one settings file; got {settings_count}. Merge them.")
    if (code_options := [name for name, codes in request.codes.items() if codes]) and not request.responses:
        raise Refusal(f"{format_option(code_options[0])} declares response codes, and therefore requires {responses}.")
    if has_plain_tables and (has_official_files or request.blank):
        raise Refusal(
            f"Official files and {format_option('blank')} cannot be combined with {responses} or {students}. "
            "Load them separately."
        )
    has_column_options = request.options.columns or request.options.missing != MissingOptions()
    if has_column_options and not (has_official_files or has_plain_tables):
        raise Refusal(
            f"{format_option('column')} and {format_option('missing')} apply only to the student files of the same "
            "load. Specify those files too."
        )
    if has_plain_tables and not request.survey:
        raise Refusal(f"Plain tables require a survey name. Add {format_option('survey', 'NAME')}.")


@cache
def _enable_reader_cache() -> None:
    """Store the readers' compiled kernels in the same verified cache as those of the UDFs."""
    prepare_kernel_cache()
    for dispatcher in (*fixed_width.KERNELS, *spss_cases.KERNELS):
        enable_kernel_cache(dispatcher)


def _store_files(change: Change, request: Load, official_paths: Sequence[Path], scratch_directory: Path) -> list[str]:
    """Store the data and item files of `request`, and return a message for each reason for which files were skipped."""
    survey = Survey.from_name(request.survey) if request.survey else None
    countries = [country.upper() if len(country) <= 3 else country for country in request.countries]
    item_paths = {path.resolve() for path in request.items if isinstance(path, Path)}
    discovery = FileDiscovery(scratch_directory, countries, item_paths)
    discovery.add(official_paths)
    load_official_files(change, discovery, official_paths, survey, countries, request.blank, request.options)

    surveys = sorted({file.survey for file in change.stored_files})
    for path in discovery.files:
        if path.suffix.lower() == ".xlsx" and not load_workbook(change, path, survey, surveys):
            # This reason is stored in `raw`, so it does not depend on the interface.
            discovery.skip(path.name, "not one of the publishers' item workbooks; an items table needs --items")
    for table in dict.fromkeys(request.items):
        if request.responses or not (isinstance(table, Path) and load_workbook(change, table, survey, surveys)):
            load_items_table(change, table, survey, surveys, request.options.encoding)
    if survey:
        _store_plain_tables(change, request, survey, countries)

    loaded_countries = {country for file in change.stored_files for country in file.countries}
    if missing_countries := [country for country in countries if country not in loaded_countries]:
        raise Refusal(
            f"Invalid {format_option('countries')} value: the files contain no student of "
            f"{format_truncated_list(missing_countries)}. Check the country codes."
        )
    skip_messages = [
        f"Skipped {format_truncated_list(names)}: {reason}." for reason, names in discovery.skipped.items()
    ]
    if not change.stored_files:
        input_names = format_truncated_list(path.name for path in official_paths)
        raise Refusal("\n  ".join([f"{input_names}: no PISA, TIMSS or PIRLS file was found.", *skip_messages]))
    if first_survey := next((file.survey for file in change.stored_files if file.row_count), None):
        reasons_by_name = {name: reason for reason, names in discovery.skipped.items() for name in names}
        record_skipped_files(change.connection, first_survey, reasons_by_name)
    return skip_messages


def _store_plain_tables(change: Change, request: Load, survey: Survey, countries: Sequence[str]) -> None:
    """Store the response and student tables of `request`, and warn about each declared code that no response has."""
    statuses = _map_codes_to_statuses(request.codes)
    unused_codes = set(statuses)
    for kind, tables in (("responses", request.responses), ("students", request.students)):
        for table in dict.fromkeys(tables):
            add_survey(change.connection, survey)
            unused_codes -= load_table(
                change, survey.name, kind, table, statuses if kind == "responses" else {}, countries, request.options
            )
    for code in sorted(unused_codes):
        change.warnings.append(f"{format_option(statuses[code], code)}: no response has this code.")


def _map_codes_to_statuses(codes_by_status: Mapping[str, Sequence[str]]) -> dict[str, str]:
    """Return the response status of each normalized code. Raise `Refusal` if a code has two statuses."""
    statuses: dict[str, str] = {}
    for status, codes in codes_by_status.items():
        for code in (cells.normalize_code(code).upper() for code in codes):
            if statuses.setdefault(code, status) != status:
                raise Refusal(
                    f"The code {code} is in both {format_option(statuses[code])} and {format_option(status)}. "
                    "Remove it from one of them."
                )
    return statuses


def _describe_stored_files(stored_files: Sequence[StoredFile]) -> Iterator[str]:
    """Yield a summary line for each survey and kind of file."""
    for survey, kind in sorted({(file.survey, file.kind) for file in stored_files}):
        files = [file for file in stored_files if (file.survey, file.kind) == (survey, kind)]
        row_count, item_count = sum(file.row_count for file in files), max(file.item_count for file in files)
        countries = format_truncated_list(country for file in files for country in file.countries)
        counts = [f"{row_count:,} {'schools' if kind == 'school' else 'students'} of {countries}"] if row_count else []
        if item_count:
            counts.append(f"{item_count:,} items")
        yield f"{survey} {kind}: {', '.join(counts)} ({format_truncated_list((file.name for file in files), 2)})"
