"""Conversions between Arrow's lists and structs and NumPy arrays."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from udfs.arrays import FloatArray, IntArray


def to_floats(values: pa.Array, default: float = np.nan) -> FloatArray:
    """Return `values` as a writable float array, with `default` in place of null."""
    return pc.fill_null(values.cast(pa.float64()), default).to_numpy(zero_copy_only=False, writable=True)


def to_integers(values: pa.Array) -> IntArray:
    """Return `values`, which must contain no null, as an int64 array."""
    return values.to_numpy(zero_copy_only=False).astype(np.int64)


def factorize(values: pa.Array) -> tuple[pa.Array, IntArray]:
    """Return the distinct `values` in ascending order with null last, and each value's index among them."""
    distinct = pc.unique(values).sort()
    return distinct, to_integers(pc.index_in(values, distinct))


def to_matrix(rows: pa.Array) -> FloatArray:
    """Return `rows`, which are lists of equal length, as a matrix with NaN in place of null."""
    lengths = to_integers(pc.fill_null(pc.list_value_length(rows), -1))
    if len(rows) == 0 or lengths.min() != lengths.max() or lengths[0] < 1:
        raise ValueError("Expected at least one row, each with a non-empty list of values of the same length.")
    return to_floats(rows.flatten()).reshape(len(rows), -1)


def to_list_array(rows: np.ndarray) -> pa.Array:
    """Return one list for each row of the matrix `rows`, with null in place of NaN."""
    return split_into_lists(np.arange(len(rows) + 1) * rows.shape[1], pa.array(rows.ravel(), from_pandas=True))


def split_into_lists(offsets: IntArray, values: np.ndarray | pa.Array) -> pa.Array:
    """Return an array whose list i is `values[offsets[i]:offsets[i + 1]]`."""
    return pa.ListArray.from_arrays(offsets.astype(np.int32), values)


def to_struct_array(fields: Mapping[str, Any]) -> pa.StructArray:
    """Return one struct per element of the array-valued `fields`. Scalars are repeated, and NaN becomes null."""
    array_types = (np.ndarray, list, pa.Array)
    row_count = next((len(value) for value in fields.values() if isinstance(value, array_types)), 1)
    columns = [
        pa.array(value, from_pandas=True) if isinstance(value, array_types) else pa.repeat(value, row_count)
        for value in fields.values()
    ]
    return pa.StructArray.from_arrays(columns, list(fields))


def transpose_records(rows: Sequence[Mapping[str, Any]]) -> dict[str, np.ndarray]:
    """Return an array for each key of `rows`, which all have the same keys."""
    return {name: np.array([row[name] for row in rows]) for name in rows[0]}


def wrap_in_list(values: pa.Array) -> pa.Array:
    """Return an array of length 1 whose element is the list of `values`."""
    return pa.ListArray.from_arrays([0, len(values)], values)
