"""Array types, and ragged arrays that are stored as consecutive segments of one flat array."""

import numpy as np
from numpy.typing import NDArray

type FloatArray = NDArray[np.float64]
type IntArray = NDArray[np.integer]
type BoolArray = NDArray[np.bool_]


def compute_offsets(lengths: IntArray) -> IntArray:
    """Return the start index of each segment and the end of the last, shape (segments + 1,).

    Args:
        lengths: The number of elements in each segment, shape (segments,).
    """
    return np.concatenate([[0], np.cumsum(lengths)]).astype(np.int64)


def compute_segment_ids(offsets: IntArray) -> IntArray:
    """Return the index of each element's segment, shape (elements,).

    Args:
        offsets: The result of `compute_offsets`, shape (segments + 1,).
    """
    return np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))
