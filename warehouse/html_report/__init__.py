"""Writes the report: one self-contained HTML file. Python selects rows of the views, and scripts/ draws them as SVG."""

from datetime import date
from pathlib import Path

import duckdb

from loaders.errors import Refusal
from loaders.formatting import format_option, format_truncated_list
from udfs import __version__
from udfs.typology.methods import METHOD_TITLES
from warehouse.build_system.freshness import get_target_states
from warehouse.html_report.page import render_page
from warehouse.html_report.serialization import serialize_report_data
from warehouse.html_report.small_cells import mask_small_cells
from warehouse.html_report.tables import fetch_report_tables
from warehouse.outputs import require_replaceable, write_atomically


def write_report(
    connection: duckdb.DuckDBPyConnection, output_path: Path, replace: bool, country: str | None = None
) -> None:
    """Write the report on all surveys of a warehouse.

    Args:
        connection: A connection to a built warehouse, with the UDFs registered.
        output_path: The file to write, which must end in .html or .htm.
        replace: Whether to overwrite an existing file that `require_replaceable` would otherwise protect.
        country: The code or name of the country that the page selects initially; None for the first country.

    Raises:
        Refusal: If `output_path` is not an HTML file or may not be replaced, or if no survey has `country`.
    """
    if output_path.suffix.lower() not in (".html", ".htm") or output_path.is_dir():
        option = format_option("out", str(output_path))
        raise Refusal(f"{option}: expected the path of a file that ends in .html or .htm.")
    require_replaceable(output_path.parent, [output_path.name], replace)
    initial_selection = _find_initial_selection(connection, country) if country else {}
    with mask_small_cells(connection):
        tables = fetch_report_tables(connection)
    metadata = {
        "initialSelection": initial_selection,
        "buildStates": get_target_states(connection),
        "methodTitles": METHOD_TITLES,
        "source": f"ilsa-warehouse {__version__}, {date.today().isoformat()}",
    }
    page = render_page(serialize_report_data(tables, metadata))
    with write_atomically(output_path.parent, [output_path.name], replace) as temporary_directory:
        (temporary_directory / output_path.name).write_text(page, "utf-8")


def _find_initial_selection(connection: duckdb.DuckDBPyConnection, country: str) -> dict[str, str]:
    """Return the latest survey that has a country with the code or name `country`, and that country's code."""
    matches = connection.execute(
        """
        select survey, country from countries join surveys using (survey)
        where lower($1) in (lower(country), lower(name)) order by country <> $1, year desc, survey
        """,
        [country.strip()],
    ).fetchall()
    if not matches:
        codes = [code for (code,) in connection.sql("select distinct country from countries order by all").fetchall()]
        option = format_option("country", country)
        raise Refusal(
            f"{option}: no survey has a country with this code or name. "
            f"Available codes: {format_truncated_list(codes, 100) or 'none'}."
        )
    return dict(zip(("survey", "country"), matches[0], strict=True))
