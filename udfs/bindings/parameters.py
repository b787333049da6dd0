"""Reads item parameters from the structs that SQL passes."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from udfs.bindings.columns import to_floats, to_integers
from udfs.irt.items import Items


def read_items(items: pa.StructArray, steps: pa.ListArray) -> Items:
    """Validate and return the parameters of `items`, with one list of `steps` for each.

    A null difficulty or guessing parameter is read as 0, and a null slope as 1.
    """
    slope, guessing = to_floats(items.field("slope"), 1), to_floats(items.field("guessing"), 0)
    if steps.flatten().null_count:
        raise ValueError("An item's `steps` contains null. Use an empty list for a dichotomous item.")
    n_steps = to_integers(pc.fill_null(steps.value_lengths(), 0))
    parsed_items = Items.from_parameters(
        to_floats(items.field("difficulty"), 0), to_floats(steps.flatten()), n_steps, slope, guessing
    )
    if not (np.isfinite(parsed_items.intercepts).all() and (slope > 0).all()):
        raise ValueError("Difficulties and steps must be finite, and slopes positive.")
    if ((guessing < 0) | (guessing >= 1) | ((guessing > 0) & (parsed_items.max_score > 1))).any():
        raise ValueError("`guessing` must be at least 0 and below 1, and must be 0 for an item with partial credit.")
    return parsed_items
