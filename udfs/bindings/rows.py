"""Calls a binding on a chunk of rows from DuckDB."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from udfs.arrays import compute_offsets
from udfs.bindings.columns import split_into_lists
from udfs.parallel import limit_library_threads, map_in_parallel


def call_by_row(binding: Callable[..., pa.Array], columns: Sequence[pa.ChunkedArray], is_fit: bool) -> pa.Array:
    """Call `binding` on each row of `columns`, and return a list per row. With `is_fit`, rows run in parallel.

    List arguments are passed as Arrow arrays, and others as Python values. A row with a null argument gives an empty
    list.
    """
    rows = [[_convert_argument(value) for value in row] for row in zip(*columns, strict=True)]
    call = partial(_call_unless_null, binding)
    if is_fit:
        with limit_library_threads():
            results = map_in_parallel(call, rows, is_independent_fit=True)
    else:
        results = list(map(call, rows))
    nonempty_results = [result for result in results if len(result)]
    if not nonempty_results:
        return pa.nulls(len(rows))
    schema = pa.unify_schemas([pa.schema(result.type) for result in nonempty_results], promote_options="permissive")
    values = pa.concat_arrays([result.cast(pa.struct(schema)) for result in nonempty_results])
    return split_into_lists(compute_offsets(np.array([len(result) for result in results])), values)


def call_on_forms(binding: Callable[..., pa.Array], items: pa.ChunkedArray, cases: pa.ChunkedArray) -> pa.Array:
    """Call `binding` once for all forms. A form with a null argument or without cases gives an empty list."""
    has_cases = pc.fill_null(pc.and_(items.is_valid(), pc.greater(pc.list_value_length(cases), 0)), False)
    if not pc.any(has_cases).as_py():
        return pa.nulls(len(items))
    results = binding(*(column.filter(has_cases).combine_chunks() for column in (items, cases)))
    result_indices = compute_offsets(has_cases.to_numpy())
    return pa.ListArray.from_arrays(results.offsets.take(result_indices), results.values)


def _convert_argument(value: pa.Scalar) -> Any:
    """Return a list as an Arrow array, and any other value as a Python object."""
    return value.values if isinstance(value, pa.ListScalar) else value.as_py()


def _call_unless_null(binding: Callable[..., pa.Array], arguments: list[Any]) -> pa.Array:
    """Return `binding(*arguments)`, or an empty array if an argument is null."""
    return pa.nulls(0) if any(argument is None for argument in arguments) else binding(*arguments)
