"""Converts DataFrames to plain tables."""

import hashlib
from typing import Any

import pandas as pd
import pyarrow as pa

from loaders.errors import Refusal
from loaders.formats.tables import Frame
from loaders.roles import ROLE_NAMES, is_like_role
from loaders.source import normalize_name

_ID_NAMES = {"item_id", *map(normalize_name, ROLE_NAMES["student_id"])}
_COUNTRY_NAMES = {"country", "cnt", "cty", "idcntry"}  # stored names depend on this set, so it must not change


def create_frame_table(data: Any, name: str | None = None) -> Frame:
    """Return a DataFrame as a table that can be loaded.

    Args:
        data: A pandas DataFrame, or any object that `pyarrow.table` accepts.
        name: The name that identifies its versions, like a file name. The default is a hash of the column names and
            ids, so a frame with the same columns and ids replaces the earlier one, and any other is added.
    """
    try:
        table = _convert_pandas_frame(data) if isinstance(data, pd.DataFrame) else pa.table(data)
    except (TypeError, ValueError, pa.ArrowException) as error:
        raise Refusal(
            f"A table must be a path or a DataFrame, and this {type(data).__name__} is neither ({error})."
        ) from error
    if name is None:
        keys = table.select(_find_key_indices(table.column_names))
        rows = sorted(map(repr, zip(*(column.to_pylist() for column in keys.columns), strict=True)))
        name = f"DataFrame {hashlib.sha256(repr([sorted(table.column_names), rows]).encode()).hexdigest()[:8]}"
    return Frame(name, table)


def _find_key_indices(names: list[str]) -> list[int]:
    """Return the indices of the columns that identify rows. Ids with other names are used only as a fallback."""
    has_ids = not _ID_NAMES.isdisjoint(map(normalize_name, names))
    return [
        index
        for index, name in enumerate(names)
        if normalize_name(name) in _ID_NAMES | _COUNTRY_NAMES or (not has_ids and is_like_role("student_id", name))
    ]


def _convert_pandas_frame(frame: pd.DataFrame) -> pa.Table:
    """Return `frame` in Arrow, with a named index as a column, and with columns of mixed types as text."""
    frame = frame.reset_index(drop=not all(frame.index.names) or not set(frame.index.names).isdisjoint(frame.columns))
    columns = [column.astype("string") if column.dtype == object else column for _, column in frame.items()]
    return pa.table([pa.array(column, from_pandas=True) for column in columns], names=list(map(str, frame.columns)))
