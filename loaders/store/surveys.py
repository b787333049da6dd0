"""Adds and removes surveys, and removes the layouts and codes that no file uses."""

import duckdb

from loaders.errors import Refusal
from loaders.formatting import format_name_suggestion, format_option
from loaders.store.schema import build_item_scope_condition, get_wide_table_name
from loaders.studies import Survey


def get_survey_names(connection: duckdb.DuckDBPyConnection) -> list[str]:
    """Return the sorted names of the surveys in the warehouse of `connection`."""
    return [name for (name,) in connection.execute("select survey from raw.surveys order by survey").fetchall()]


def add_survey(connection: duckdb.DuckDBPyConnection, survey: Survey) -> None:
    """Insert `survey` through the writable `connection`, or fill in its study and year if it already exists.

    Raises:
        Refusal: The name differs from an existing one only in `-` and `_`, so their views would have the same name.
    """
    existing_names = get_survey_names(connection)
    if survey.name in existing_names:
        update = "update raw.surveys set study = coalesce(study, ?), year = coalesce(year, ?) where survey = ?"
        connection.execute(update, [survey.study, survey.year, survey.name])
        return
    for name in existing_names:
        if name.replace("-", "_") == survey.name.replace("-", "_"):
            raise Refusal(
                f"{format_option('survey', survey.name)}: its background view would have the same name as that of "
                f"the survey {name}. Choose another name."
            )
    connection.execute("insert into raw.surveys values (?, ?, ?)", [survey.name, survey.study, survey.year])


def drop_survey(connection: duckdb.DuckDBPyConnection, name: str) -> None:
    """Delete the survey `name` from `raw` through the writable `connection`. Raise Refusal if it does not exist."""
    existing_names = get_survey_names(connection)
    if name.lower() not in existing_names:
        raise Refusal(f"There is no survey {name}. {format_name_suggestion(name, existing_names)}")
    remove_files(connection, "survey = ?", [name.lower()])
    for table in ("surveys", "findings", "columns", "countries", "strays"):
        connection.execute(f"delete from raw.{table} where survey = ?", [name.lower()])
    connection.execute(
        f"""
        delete from raw.items where {build_item_scope_condition("items", "$name")}
            and not exists (from raw.surveys where {build_item_scope_condition("items", "surveys.survey")})
        """,
        {"name": name.lower()},
    )
    remove_unused_layouts(connection, name.lower())


def remove_files(connection: duckdb.DuckDBPyConnection, condition: str, parameters: list[object]) -> None:
    """Delete the rows of raw.files that satisfy the SQL `condition` with `parameters`, and their records."""
    removed_rows = connection.execute(
        f"delete from raw.files where {condition} returning layout_key", parameters
    ).fetchall()
    connection.execute(
        "delete from raw.columns where file_key is not null and file_key not in (select file_key from raw.files)"
    )
    tables = {get_wide_table_name(key) for (key,) in removed_rows}
    for table in [*tables, "raw.records"] if removed_rows else []:
        connection.execute(
            f"delete from {table} where (file_key, country) not in (select file_key, country from raw.files)"
        )


def remove_unused_layouts(connection: duckdb.DuckDBPyConnection, survey: str) -> None:
    """Delete the layouts that no file has, and the codes of `survey` that no student has."""
    used_tables = {
        get_wide_table_name(key) for (key,) in connection.execute("select layout_key from raw.files").fetchall()
    }
    wide_tables_query = (
        "select 'raw.' || table_name from duckdb_tables() where schema_name = 'raw' and table_name ^@ 'wide_'"
    )
    for (table,) in connection.execute(wide_tables_query).fetchall():
        if table not in used_tables:
            connection.execute(f"drop table {table}")
    for table in ("raw.variables", "raw.scales", "raw.item_columns", "raw.codes"):
        connection.execute(f"delete from {table} where layout_key not in (select layout_key from raw.files)")
    connection.execute(
        """
        delete from raw.codes
        where layout_key in (select layout_key from raw.files where survey = $survey)
            and code_key not in (select distinct unnest(code_keys) from raw.records where survey = $survey)
        """,
        {"survey": survey},
    )
