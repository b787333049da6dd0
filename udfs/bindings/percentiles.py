"""The binding for percentiles of plausible values."""

import numpy as np
import pyarrow as pa

from udfs.bindings.columns import to_floats, to_matrix, to_struct_array
from udfs.estimates.percentiles import compute_percentiles


def compute_weighted_percentiles(students: pa.StructArray, percents: pa.Array) -> pa.Array:
    """Return the weighted percentile at each of `percents`, averaged over the draws."""
    weights, requested_percents = to_floats(students.field("weight"), 1), to_floats(percents)
    by_draw = [
        compute_percentiles(draw, weights[:, None], requested_percents)[:, 0]
        for draw in to_matrix(students.field("draws")).T
    ]
    return to_struct_array({"percent": requested_percents, "value": np.mean(by_draw, axis=0)})
