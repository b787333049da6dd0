"""Normalizes the arguments of the Python API, which accepts the command's strings as well as Python values."""

import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from loaders.errors import Refusal
from loaders.formatting import format_option

if TYPE_CHECKING:
    from loaders.options import ReadOptions

type PathLike = str | os.PathLike[str]
type ListArgument = str | int | Iterable[str | int] | None  # one value, several, or a comma-separated string
type ColumnArgument = str | Iterable[str] | Mapping[str, str | None] | None
type MissingArgument = ListArgument | Mapping[str, ListArgument]


def resolve_warehouse_path(db: PathLike | None) -> Path:
    """Return `db` as a path. It defaults to $ILSA_DB, and then to ilsa.duckdb."""
    return Path(db or os.environ.get("ILSA_DB") or "ilsa.duckdb")


def parse_tables(argument: Any) -> list[Any]:
    """Return the loaders' tables for a path or DataFrame, a list of those, or a dict of DataFrames by name."""
    if argument is None:
        return []
    if isinstance(argument, str | os.PathLike):
        return [Path(argument)]
    if isinstance(argument, list | tuple):
        return [table for entry in argument for table in parse_tables(entry)]
    from loaders.formats.frames import create_frame_table

    if isinstance(argument, dict):
        return [create_frame_table(table, name) for name, table in argument.items()]
    return [create_frame_table(argument)]


def parse_comma_list(argument: ListArgument) -> list[str]:
    """Return the non-empty values of `argument` as strings, each split at commas."""
    return [value for entry in _wrap_in_list(argument) for value in re.split(r"\s*,\s*", str(entry).strip()) if value]


def parse_codes(argument: ListArgument) -> list[str]:
    """Return the codes in `argument`. A space separates numbers and single letters ("8 9"), but not words ("NOT REACHED")."""
    is_space_separated = re.compile(r"(\d+|\w)( +(\d+|\w))+").fullmatch
    return [
        code
        for value in parse_comma_list(argument)
        for code in (value.split() if is_space_separated(value) else [value])
    ]


def parse_read_options(column: ColumnArgument, missing: MissingArgument, encoding: str | None) -> ReadOptions:
    """Return the loaders' options for the arguments of these names of `warehouse.load`."""
    from loaders import options

    def format_arguments(argument: Any) -> list[str]:
        """Return `argument` as the values of a repeated command-line option."""
        if isinstance(argument, Mapping):
            return [f"{key}={','.join(parse_comma_list(value)) or options.NONE}" for key, value in argument.items()]
        return [str(entry) for entry in _wrap_in_list(argument) if entry is not None]

    missing_arguments = (argument.rpartition("=") for argument in format_arguments(missing))
    return options.ReadOptions(
        options.parse_column_options(format_arguments(column)),
        options.parse_missing_options(
            (name if separator else None, parse_codes(codes)) for name, separator, codes in missing_arguments
        ),
        options.parse_encoding(encoding),
    )


def validate_choice(option: str, value: str, choices: tuple[str, ...]) -> str:
    """Return `value` as a plain string, or raise `Refusal` if it is not one of the `choices` of `option`."""
    if value not in choices:
        raise Refusal(f"Invalid {format_option(option, str(value))}: expected one of {', '.join(choices)}.")
    return str(value)


def _wrap_in_list(argument: Any) -> list[Any]:
    if argument is None:
        return []
    return list(argument) if isinstance(argument, Iterable) and not isinstance(argument, str) else [argument]
