"""Stores the settings as a JSON document in raw.settings."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import duckdb

from loaders.errors import Refusal
from loaders.formatting import format_truncated_list
from warehouse.settings.parser import parse_settings, read_settings
from warehouse.settings.schema import Settings
from warehouse.settings.validation import find_invalid_references


def load_settings(connection: duckdb.DuckDBPyConnection, source: Path | Mapping[str, Any]) -> str:
    """Validate settings, and replace the stored settings with them.

    Args:
        connection: A writable connection to the warehouse.
        source: The path of a YAML file, or the settings as a mapping.

    Returns:
        A line for the load's summary, which lists the previously stored keys that were removed.
    """
    source_name = source.name if isinstance(source, Path) else "The settings"
    previous_settings = read_stored_settings(connection)
    settings = read_settings(source) if isinstance(source, Path) else parse_settings(dict(source), source_name)
    if message := next(find_invalid_references(connection, settings), None):
        raise Refusal(f"{source_name}: {message}")
    connection.execute("update raw.settings set document = ?", [settings.model_dump_json(exclude_none=True)])
    new_keys = set(_iterate_key_paths(settings.model_dump(exclude_none=True)))
    removed_keys = [
        key
        for key in _iterate_key_paths(previous_settings.model_dump(exclude_none=True))
        if not any(f"{new_key}.".startswith(f"{key}.") for new_key in new_keys)
    ]
    if not removed_keys:
        return f"{source_name}: stored"
    return f"{source_name}: stored, replacing the previous settings. Removed: {format_truncated_list(removed_keys)}."


def _iterate_key_paths(document: dict[str, Any]) -> Iterator[str]:
    """Yield the dotted path of each leaf of `document`."""
    for key, value in document.items():
        yield from (
            (f"{key}.{child_path}" for child_path in _iterate_key_paths(value))
            if value and isinstance(value, dict)
            else [key]
        )


def read_stored_settings(connection: duckdb.DuckDBPyConnection) -> Settings:
    """Return the settings that are stored in the warehouse of `connection`."""
    return Settings.model_validate_json(connection.execute("select document from raw.settings").fetchall()[0][0])
