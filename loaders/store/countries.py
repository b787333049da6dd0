"""Derives the names and the OECD membership of a survey's countries from its files."""

import duckdb

from loaders.source import format_code
from loaders.store.schema import get_wide_table_name
from loaders.store.sql import insert_rows

# The columns whose value labels give a country's name, in order of precedence.
_COUNTRY_COLUMNS = ["cnt", "cntryid", "idcntry", "cty"]


def update_countries(connection: duckdb.DuckDBPyConnection, survey: str) -> None:
    """Replace the rows of `survey` in raw.countries, through the writable `connection`."""
    names: dict[str, str] = {}
    is_oecd_member: dict[str, bool] = {}
    for layout_key, position, name, labels in connection.execute(
        """
        select layout_key, position, lower(name_in_file) as name, value_labels from raw.variables
        where layout_key in (select layout_key from raw.files where survey = $survey)
            and (name = 'oecd' or list_contains($names, name) and cardinality(value_labels) > 0)
        order by list_position($names, name), layout_key
        """,
        {"survey": survey, "names": _COUNTRY_COLUMNS},
    ).fetchall():
        constant_values_query = f"select country, min(v{position}) from {get_wide_table_name(layout_key)} group by country having min(v{position}) = max(v{position})"
        for country, value in connection.execute(constant_values_query).fetchall():
            if name == "oecd" and format_code(value) in ("0", "1", "2"):  # 2 denotes a region of an OECD member
                is_oecd_member.setdefault(country, format_code(value) == "1")
            elif name != "oecd" and format_code(value) in labels:
                names.setdefault(country, labels[format_code(value)])
    connection.execute("delete from raw.countries where survey = ?", [survey])
    rows = [
        (survey, country, names.get(country), is_oecd_member.get(country))
        for country in sorted({*names, *is_oecd_member})
    ]
    insert_rows(connection, "raw.countries", rows)
