"""Checks that the responses identify a scaling."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from udfs.arrays import BoolArray, IntArray
from udfs.irt.calibration import find_linked_sets
from udfs.irt.responses import Responses

MIN_STUDENTS, MIN_ITEMS, MAX_DIMENSIONS = 30, 2, 20


class ScalingError(ValueError):
    """A scaling cannot be fitted. The message is stored with the results as the reason."""


def require_identified(
    responses: Responses,
    dimension: IntArray,
    is_anchor: BoolArray,
    country: IntArray,
    dimensions: Sequence[str],
    countries: Sequence[str],
) -> None:
    """Raise ScalingError unless the responses identify the country means and the correlations.

    A fit of an unidentified model would still return them, with arbitrary values.

    Args:
        responses: The students' responses.
        dimension: Each item's index in `dimensions`.
        is_anchor: A mask of the items with supplied parameters, shape (items,).
        country: Each student's index in `countries`.
        dimensions: The dimensions' names.
        countries: The countries' names.
    """
    if np.count_nonzero(responses.lengths) < MIN_STUDENTS:
        raise ScalingError(f"fewer than {MIN_STUDENTS} students have responses")
    if len(dimensions) > MAX_DIMENSIONS:
        raise ScalingError(f"it has {len(dimensions)} dimensions, and the limit is {MAX_DIMENSIONS}")
    by_country = responses.find_items_by_group(country, len(dimension))
    # A country with too few students gets no standard error, and must not prevent the scaling of the others.
    sizes = np.bincount(country)
    large_countries = np.flatnonzero(sizes >= min(MIN_STUDENTS, int(sizes.max())))
    countries = [countries[index] for index in large_countries.tolist()]
    for d, name in enumerate(dimensions):
        is_taken = by_country[large_countries][:, dimension == d]
        if is_taken.shape[1] < MIN_ITEMS:
            raise ScalingError(f"the dimension {name} has fewer than {MIN_ITEMS} items")
        for country_without_items in np.flatnonzero(~is_taken.any(axis=1)).tolist():
            raise ScalingError(
                f"{countries[country_without_items]} has no item of {name}; choose its countries in the settings"
            )
        links = np.column_stack([is_taken, is_taken[:, is_anchor[dimension == d]].any(axis=1)])
        [is_linked_to_first] = (is_member for is_member in find_linked_sets(links) if is_member[0])
        for unlinked in np.flatnonzero(~is_linked_to_first).tolist():
            raise ScalingError(
                f"no item of {name} links {countries[0]} and {countries[unlinked]}; choose its countries in the settings"
            )
    is_measured = (
        responses.to_indicator_matrix(len(dimension)) @ np.eye(len(dimensions), dtype=np.float32)[dimension] > 0
    )
    for a, b in combinations(range(len(dimensions)), 2):
        if not (is_measured[:, a] & is_measured[:, b]).any():
            raise ScalingError(f"no student has items of both {dimensions[a]} and {dimensions[b]}")
