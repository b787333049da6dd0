"""Stores a file of students or schools."""

import logging
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context

import duckdb
import pyarrow as pa
import pyarrow.compute as pc

from loaders.cells import Column
from loaders.context import FileContext
from loaders.errors import Refusal
from loaders.formatting import format_truncated_list
from loaders.layout import Layout
from loaders.missing_codes import SENTINEL_REASON, create_sentinel_error, warn_of_detected_codes
from loaders.role_conflicts import require_equal_alternatives
from loaders.sex import NORMALIZED_SEX_SQL
from loaders.source import Source
from loaders.store.change import Change, StoredFile
from loaders.store.codes import CodeBook
from loaders.store.columns import record_columns
from loaders.store.design import DesignReader
from loaders.store.schema import get_wide_table_name
from loaders.store.sql import insert_rows

log = logging.getLogger("ilsa.progress")

# This must equal the surrogate key of the dbt macros. `id` is the student's, or in a school file the school's.
_RECORD_KEY = "(md5_number(concat_ws('/', survey, country, id)) >> 65)::bigint"


def store_records(
    change: Change,
    source: Source,
    layout: Layout,
    read_countries: Callable[[DesignReader], Column],
    countries: Collection[str] = (),
    sample: str | None = None,
    postprocess: Callable[[int, CodeBook], str | None] | None = None,
) -> StoredFile:
    """Store the rows of a file in raw.records and in its layout's table of background variables.

    Args:
        change: The current load.
        source: The file.
        layout: The use of its columns.
        read_countries: Returns the country of each row of a batch, or null for a row that is excluded.
        countries: The countries to load, or an empty collection for all.
        sample: The survey that the file's own name or columns indicate, if any.
        postprocess: Is called with the file key and the code book before the digests are computed. It may update the
            new records, and returns a warning to store with the file, or None.

    Returns:
        The summary of the file. If it has no rows, it is not added to `change`.
    """
    connection, file_key = change.connection, change.allocate_file_key()
    _store_layout(connection, layout)
    connection.begin()  # so that full row groups are written to the file directly, bypassing the write-ahead log
    code_book, read_count, excluded_count = CodeBook(connection, layout, source.name), 0, 0
    sentinels: dict[str, set[str]] = defaultdict(set)
    for batch in _read_ahead(source.batches(layout.columns)):
        row_numbers = source.get_row_numbers(read_count, len(batch))
        read_count += len(batch)
        country = read_countries(DesignReader(layout, batch, row_numbers, source.name))
        excluded_count += country.null_count
        if countries or country.null_count:
            is_selected = pc.is_in(country, pa.array(list(countries))) if countries else country.is_valid()
            batch, row_numbers, country = (
                batch.filter(is_selected),
                pa.array(row_numbers).filter(is_selected),
                country.filter(is_selected),
            )
        if len(batch):
            reader = DesignReader(layout, batch, row_numbers, source.name)
            require_equal_alternatives(reader)
            design = {"row_number": row_numbers, **reader.read_columns()}
            for name, codes in reader.sentinels.items():
                sentinels[name] |= codes
            if layout.items:
                design["code_keys"] = code_book.encode(batch)
            _insert_batch(connection, layout, file_key, country, design, batch)
        log.info("%s: %s rows", source.name, f"{read_count:,}")
    connection.commit()
    if not read_count:
        raise Refusal(f"{source.name}: it has no rows.")
    _report_sentinels(change, source.name, layout, sentinels)
    _require_unique_ids(connection, file_key, source.name, layout.kind)
    warning = postprocess(file_key, code_book) if postprocess else None
    row_counts = _record_file(connection, file_key, source.name, layout, sample, warning)
    row_count, item_count = sum(row_counts.values()), len(code_book.items_seen)
    file = StoredFile(
        source.name, layout.survey, layout.kind, sorted(row_counts), row_count, item_count, excluded_count
    )
    _check_duplicate_file_name(file, change.stored_files)
    if file.row_count:
        if layout.kind != "school" and "student_id" not in layout.design:
            change.warnings.append(f"{source.name}: it has no student ids, so student_id is the row number.")
        change.stored_files.append(file)
        record_columns(connection, file_key, source, layout)
    return file


def _report_sentinels(change: Change, file_name: str, layout: Layout, sentinels: dict[str, set[str]]) -> None:
    """List the sentinels of plausible values in a survey named for a study, and refuse them in any other."""
    if codes := {name: sorted(values, key=float) for name, values in sentinels.items() if values}:
        if not layout.is_of_study:
            raise create_sentinel_error(file_name, codes, {}, {})
        warn_of_detected_codes(FileContext(file_name, warnings=change.warnings), codes, SENTINEL_REASON)


def _check_duplicate_file_name(file: StoredFile, stored_files: list[StoredFile]) -> None:
    """Refuse `file` if the load already has a file of that name for the same survey, kind and country."""
    for other in stored_files:
        shared_countries = sorted(set(file.countries) & set(other.countries))
        if shared_countries and (file.survey, file.kind, file.name) == (other.survey, other.kind, other.name):
            raise Refusal(
                f"Duplicate file name {file.name!r} for the {file.kind} of {format_truncated_list(shared_countries)}: "
                "file names must be unique within one load. Rename one file, or load only one."
            )


def _read_ahead(batches: Iterator[pa.Table]) -> Iterator[pa.Table]:
    """Yield `batches`, reading the next one in a thread while the caller stores the current one."""
    context = copy_context()  # the readers' messages depend on the caller's interface

    def read_next() -> pa.Table | None:
        return context.run(lambda: next(batches, None))

    with ThreadPoolExecutor(1) as reader:
        next_batch = reader.submit(read_next)
        while (batch := next_batch.result()) is not None:
            next_batch = reader.submit(read_next)
            yield batch


def _store_layout(connection: duckdb.DuckDBPyConnection, layout: Layout) -> None:
    """Create the table of a new `layout`, and store its variables, scales and item columns."""
    if connection.execute(
        "from duckdb_tables() where 'raw.' || table_name = ?", [get_wide_table_name(layout.key)]
    ).fetchall():
        return
    # Columns are numbered, and raw.variables names them: users' text never becomes an identifier here.
    columns = "".join(f", v{i} {'varchar' if v.is_text else 'double'}" for i, v in enumerate(layout.background))
    connection.execute(
        f"create table {get_wide_table_name(layout.key)} (file_key integer, country varchar, record_key bigint{columns})"
    )
    insert_rows(
        connection,
        "raw.variables",
        (
            (layout.key, i, v.name, v.is_text, v.label, v.value_labels, v.missing_codes, v.missing_range, v.name)
            for i, v in enumerate(layout.background)
        ),
    )
    positions = {variable.name: position for position, variable in enumerate(layout.draws, 1)}
    insert_rows(
        connection,
        "raw.scales",
        (
            (layout.key, s.domain, s.publisher, s.draws[0].label, positions[s.draws[0].name], len(s.draws))
            for s in layout.scales
        ),
    )
    insert_rows(
        connection,
        "raw.item_columns",
        ((layout.key, i.variable.name, i.domain, i.variable.label, i.variable.value_labels) for i in layout.items),
    )


def _insert_batch(
    connection: duckdb.DuckDBPyConnection,
    layout: Layout,
    file_key: int,
    country: Column,
    design: dict[str, Column],
    batch: pa.Table,
) -> None:
    constants = {"file_key": file_key, "survey": layout.survey, "kind": layout.kind}
    identity = {name: pa.repeat(value, len(batch)) for name, value in constants.items()}
    identity |= {"country": country, "id": design["school_id" if layout.kind == "school" else "student_id"]}
    background = {f"v{i}": batch[variable.name] for i, variable in enumerate(layout.background)}
    for table, columns in (("raw.records", design), (get_wide_table_name(layout.key), background)):
        input_columns = identity | columns
        expressions = {name: NORMALIZED_SEX_SQL if name == "sex" else f'"{name}"' for name in input_columns}
        expressions["record_key"] = _RECORD_KEY
        select_list = [expressions.get(name, "null") for name in connection.table(table).columns]
        # A registered view is avoided, because it would keep each batch in memory until the transaction ends.
        connection.from_arrow(pa.table(input_columns)).select(", ".join(select_list)).insert_into(table)


def _require_unique_ids(connection: duckdb.DuckDBPyConnection, file_key: int, file_name: str, kind: str) -> None:
    duplicates = connection.execute(
        """
        select any_value(coalesce(student_id, school_id)), any_value(country), min(row_number), max(row_number)
        from raw.records where file_key = ? group by record_key having count(*) > 1 order by 3 limit 1
        """,
        [file_key],
    ).fetchall()
    for record_id, country, first, last in duplicates:
        record_type = "school" if kind == "school" else "student"
        raise Refusal(
            f"{file_name}: {record_type} {record_id} of {country} occurs more than once, in rows {first} and {last}. "
            f"Remove one, or give each {record_type} an id that is unique within the country."
        )


def _record_file(
    connection: duckdb.DuckDBPyConnection,
    file_key: int,
    file_name: str,
    layout: Layout,
    sample: str | None,
    warning: str | None,
) -> dict[str, int]:
    """Insert the file into raw.files, and return its row count by country.

    Builds compare the digests of its content to find stale results.
    """
    background = ", ".join(["record_key", *(f"v{i}" for i in range(len(layout.background)))])
    countries = connection.execute(
        f"""
        insert into raw.files
        with background as (
            select country, $layout || sum(hash(hash({background}))) as digest
            from {get_wide_table_name(layout.key)} where file_key = $file_key group by country
        )
        select $file_key, $survey, $kind, country, $layout, $coding, $file, count(*), count(weight),
            sum(hash(hash(record_key, school_id, booklet, mode, science_form, weight, sex, jk_zone, jk_rep, fay_weights))),
            $scales || sum(hash(hash(record_key, plausible_values))) filter (plausible_values is not null),
            sum(hash(hash(record_key, code_keys))) filter (code_keys is not null),
            any_value(digest), null, $sample, $warning
        from raw.records join background using (country) where file_key = $file_key group by country
        returning country, n_rows
        """,
        {
            "file_key": file_key,
            "survey": layout.survey,
            "kind": layout.kind,
            "layout": layout.key,
            "coding": layout.coding,
            "file": file_name,
            "sample": sample,
            "warning": warning,
            "scales": "".join(f"{scale.domain}:{scale.publisher}:{len(scale.draws)} " for scale in layout.scales),
        },
    ).fetchall()
    return dict(countries)
