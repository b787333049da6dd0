"""Reads R files that hold one data frame, with haven's labels and missing codes if it has them."""

from compression.zstd import ZstdError
from lzma import LZMAError
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from loaders.context import FileContext
from loaders.errors import Refusal
from loaders.formats.lettered_missing import LETTERED_RANGE
from loaders.formats.r_objects import Vector, read_objects
from loaders.source import Source, Variable, format_code


def open_rdata(path: Path, context: FileContext) -> Source:
    """Return an in-memory source for the .rdata, .rda or .rds file at `path`. `context` decodes its text."""
    try:
        objects = read_objects(path.read_bytes(), context.decode)
    except (
        ValueError,
        EOFError,
        LZMAError,
        ZstdError,
        LookupError,
        TypeError,
        AttributeError,
        RecursionError,
    ) as error:
        raise OSError(error) from error
    frames = [frame for frame in objects if "data.frame" in _get_attribute(frame, "class")]
    if len(frames) != 1:
        raise Refusal(f"{path.name}: it holds {len(frames)} data frames. Save one in each file.")
    columns = dict(zip(_get_attribute(frames[0], "names"), frames[0].values, strict=False))
    if len(columns) < len(frames[0].values) or None in columns:
        raise Refusal(f"{path.name}: the data frame has duplicate or missing column names. Make them unique.")
    for name, column in columns.items():
        is_plain = isinstance(column, Vector) and not column.is_list and "dim" not in column.attributes
        if not is_plain or "integer64" in _get_attribute(column, "class"):
            raise Refusal(f"{path.name}: {name} is not a numeric or character vector. Convert it, or remove it.")
    table = pa.table({name: _convert_vector(column) for name, column in columns.items()})
    return Source.from_table(path.name, [_create_variable(name, column) for name, column in columns.items()], table)


def _get_attribute(owner: object, name: str) -> list[Any]:
    """Return the values of the R attribute `name` of `owner`, or an empty list."""
    attribute = owner.attributes.get(name) if isinstance(owner, Vector) else None
    if not isinstance(attribute, Vector):
        return []
    return attribute.values.tolist() if isinstance(attribute.values, np.ndarray) else attribute.values


def _convert_vector(vector: Vector) -> pa.Array:
    """Return `vector` as text or doubles. A factor becomes its levels, because its integers are not survey codes."""
    if isinstance(vector.values, list):
        return pa.array(vector.values, pa.string())
    is_valid = pa.py_buffer(np.packbits(~np.isnan(vector.values), bitorder="little"))
    numbers = pa.Array.from_buffers(pa.float64(), len(vector.values), [is_valid, pa.py_buffer(vector.values)])
    levels = _get_attribute(vector, "levels")
    return pa.array([None, *levels], pa.string()).take(numbers.cast(pa.int64())) if levels else numbers


def _create_variable(name: str, vector: Vector) -> Variable:
    codes, missing_range = map(format_code, _get_attribute(vector, "labels")), _get_attribute(vector, "na_range")
    missing_codes = _get_attribute(vector, "na_values")
    if isinstance(vector.values, np.ndarray):
        lettered = vector.values[(vector.values >= LETTERED_RANGE[0]) & (vector.values <= LETTERED_RANGE[1])]
        if missing_range:
            missing_codes = [*missing_codes, *np.unique(lettered).tolist()]
        elif len(lettered):
            missing_range = list(LETTERED_RANGE)
    return Variable(
        name,
        isinstance(vector.values, list) or "levels" in vector.attributes,
        next(iter(_get_attribute(vector, "label")), None),
        {
            code: label or ""
            for code, label in zip(codes, _get_attribute(vector.attributes.get("labels"), "names"), strict=False)
        },
        tuple(map(format_code, missing_codes)),
        (missing_range[0], missing_range[1]) if missing_range else None,
    )
