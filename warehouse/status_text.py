"""The text of `ilsa status`, and the warning about stale results."""

import duckdb

from loaders.database import get_format_version
from loaders.formatting import format_truncated_list
from warehouse.build_system.freshness import get_target_states, is_built
from warehouse.build_system.user_models import read_stored_models


def get_staleness_warning(connection: duckdb.DuckDBPyConnection) -> str | None:
    """Return a warning that lists stale or unbuilt surveys. Return None if there are none, or if nothing was ever built."""
    if not is_built(connection):
        return None
    surveys = [
        survey
        for survey, states in get_target_states(connection).items()
        if "stale" in states.values() or "built" not in states.values()
    ]
    if not surveys:
        return None
    return f"Results of {format_truncated_list(surveys)} are stale or not built; see `ilsa status`."


def format_status(connection: duckdb.DuckDBPyConnection) -> str:
    """Return the files, build states and notes of each survey, followed by the user's models and skipped settings.

    Args:
        connection: A connection to a warehouse whose `raw` schema, if it has one, is in the current format.
    """
    from warehouse.settings.store import read_stored_settings
    from warehouse.settings.validation import find_invalid_references

    if get_format_version(connection) is None:
        return "Nothing is loaded."
    notes = (
        connection.execute("select survey, topic, note from notes order by all").fetchall()
        if is_built(connection)
        else []
    )
    lines, needs_build = [], False
    for survey, target_states in get_target_states(connection).items():
        states = target_states or {"results": "not built"}
        needs_build |= set(states.values()) != {"built"}
        lines += [survey, *_describe_files(connection, survey), *_describe_build_blockers(connection, survey)]
        lines += [
            f"  {state}: {', '.join(target for target in states if states[target] == state)}"
            for state in dict.fromkeys(states.values())
        ]
        lines += [f"  - {topic}: {note}" for note_survey, topic, note in notes if note_survey == survey]
    if models := read_stored_models(connection):
        lines.append(f"Your own models: {format_truncated_list(sorted(models), 12)}")
    lines += [
        f"Skipped in the settings: {message}"
        for message in find_invalid_references(connection, read_stored_settings(connection))
    ]
    if needs_build:
        lines.append("Run `ilsa build` to bring the results up to date.")
    return "\n".join(lines) or "Nothing is loaded."


def _describe_files(connection: duckdb.DuckDBPyConnection, survey: str) -> list[str]:
    """Return a line for each kind of data file of `survey`, and a line for each of its item files."""
    data_files = connection.execute(
        """
        select kind, sum(n_rows), list(distinct country order by country), list(distinct file_name order by file_name)
        from raw.files where survey = ? group by kind order by kind
        """,
        [survey],
    ).fetchall()
    item_files = connection.execute(
        "select file_name, count(distinct item_id) from raw.served_items where survey = ? group by 1 order by 1",
        [survey],
    ).fetchall()
    return [
        *(
            f"  {kind}: {row_count:,} rows of {format_truncated_list(countries, 8)} from {format_truncated_list(names)}"
            for kind, row_count, countries, names in data_files
        ),
        *(f"  items: {item_count:,} from {file_name}" for file_name, item_count in item_files),
    ]


def _describe_build_blockers(connection: duckdb.DuckDBPyConnection, survey: str) -> list[str]:
    """Return a line for each finding that prevents `survey` from being built."""
    rows = connection.execute("select finding from raw.findings where stops_builds and survey = ?", [survey]).fetchall()
    return [f"  It cannot be built yet. {finding}" for (finding,) in rows]
