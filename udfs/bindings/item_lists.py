"""Reads item pools and responses from the lists that SQL passes."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from udfs.arrays import IntArray
from udfs.bindings.columns import to_floats, to_integers
from udfs.bindings.parameters import read_items
from udfs.irt.calibration import ItemPool
from udfs.irt.responses import Responses


def read_pool(items: pa.StructArray) -> ItemPool:
    """Return the pool of `items`. An item whose difficulty is null is marked for calibration."""
    supplied_steps = zip(items.field("steps").to_pylist(), items.field("max_score").to_pylist(), strict=True)
    steps = pa.array([supplied or [0.0] * max_score for supplied, max_score in supplied_steps])
    return ItemPool(
        read_items(items, steps),
        items.field("difficulty").is_valid().to_numpy(zero_copy_only=False),
        pc.fill_null(items.field("can_be_guessed"), False).to_numpy(zero_copy_only=False),
    )


def read_responses(
    items: pa.StructArray, codes: pa.StructArray, code_lists: pa.Array, students: IntArray, score: pa.Array
) -> Responses:
    """Return the responses of the selected students, without codes of other items or with a null score.

    Args:
        items: Structs with `item_id` and `max_score`. Their order defines the item indices.
        codes: Structs with `code_key` and `item_id`.
        code_lists: A list of code keys for every student.
        students: The indices in `code_lists` to read, in the order of the result.
        score: The score of each element of `codes`.
    """
    n_scores = pc.max(items.field("max_score")).as_py() + 1
    cell = to_floats(pc.index_in(codes.field("item_id"), items.field("item_id"))) * n_scores + to_floats(score)
    keys = to_integers(codes.field("code_key"))
    cell_of_code = np.full(keys.max() + 1, -1, np.int32)
    cell_of_code[keys] = np.nan_to_num(cell, nan=-1)
    offsets, values = code_lists.offsets.to_numpy(), code_lists.values.to_numpy()
    return Responses.from_codes(offsets, values, cell_of_code, students, n_scores)
