"""The probability of each pattern of signs over all categories at once."""

import numpy as np

from udfs.arrays import FloatArray, IntArray
from udfs.jit import kernel
from udfs.profile.expected import TIE_TOLERANCE
from udfs.profile.forms import FormBatch, Forms
from udfs.profile.recursion import add_nonrouting_items, add_product, compute_routing_table, integrate_row, prepare_form

MAX_CATEGORIES = 5


def compute_type_probabilities(forms: Forms, category: IntArray, expected: FloatArray) -> FloatArray:
    """Return the probability of each sign pattern given the total, shape (cases, 2^categories).

    Bit c of a pattern is set if the score in category c is above its expectation.

    Args:
        forms: The forms and their cases.
        category: Each entry's category index, shape (entries,).
        expected: The expected category scores, shape (cases, categories).
    """
    if expected.shape[1] > MAX_CATEGORIES:
        raise ValueError(f"Profile types support at most {MAX_CATEGORIES} categories; got {expected.shape[1]}.")
    joint = np.zeros((len(expected), 2 ** expected.shape[1]))
    thresholds = np.ascontiguousarray(np.floor(expected + TIE_TOLERANCE), np.int64)
    # Cases with the same total and thresholds have the same pattern likelihoods, so they are sorted to be adjacent.
    order = np.lexsort([*thresholds.T, forms.totals, forms.form_of_case])
    is_new = np.append(True, np.diff(np.column_stack([thresholds, forms.totals])[order], axis=0).any(axis=1))
    for batch in forms.batches:
        _fill_patterns(batch, category.astype(np.int64), order, is_new, thresholds, joint)
    return joint / joint.sum(axis=1, keepdims=True)


@kernel
def _fill_patterns(
    forms: FormBatch, category: IntArray, order: IntArray, is_new: IntArray, thresholds: IntArray, joint: FloatArray
) -> None:
    """Write P(pattern, total, route) into `joint`. `thresholds` are the highest scores not above the expectations."""
    for batch_index in range(len(forms.form_indices)):
        (form, density), form_index = prepare_form(forms, batch_index), forms.form_indices[batch_index]
        first, partition = (
            forms.case_offsets[form_index],
            category[forms.item_offsets[form_index] : forms.item_offsets[form_index + 1]],
        )
        routed, shape = compute_routing_table(form, partition, thresholds.shape[1])
        patterns = np.ones((1, density.shape[1]))
        nonrouting_distributions = [add_nonrouting_items(form, partition, c, patterns) for c in range(len(shape))]
        for position in range(first, first + len(density)):
            case = order[position]
            if position == first or is_new[position]:
                patterns = _compute_pattern_likelihoods(
                    routed, shape, nonrouting_distributions, thresholds[case], forms.totals[case]
                )
            for pattern in range(len(patterns)):
                joint[case, pattern] = integrate_row(patterns, pattern, density, case - first)


@kernel
def _compute_pattern_likelihoods(
    routed: FloatArray, shape: IntArray, nonrouting_distributions: list[FloatArray], thresholds: IntArray, total: int
) -> FloatArray:
    """Return P(pattern, total, route | θ), shape (patterns, nodes).

    Categories are added one at a time. A row of the table encodes the routing scores of the remaining categories, the
    signs so far, and the cumulative score. That ranges from `low` to `high`, the scores from which `total` is still
    reachable.
    """
    remaining_points = 0
    for c in range(len(shape)):
        remaining_points += shape[c] + len(nonrouting_distributions[c]) - 2
    table, is_used = routed, np.ones(len(routed), np.bool_)
    n_cells, low, high = len(routed), 0, 0
    for c in range(len(shape)):
        nonrouting = nonrouting_distributions[c]
        points = shape[c] + len(nonrouting) - 2
        remaining_points -= points
        next_low, next_high = max(0, total - remaining_points), min(total, high + points)
        width, next_width = high - low + 1, next_high - next_low + 1
        n_cells //= shape[c]
        next_table = np.zeros((n_cells * (2 << c) * next_width, routed.shape[1]))
        is_reached = np.zeros(len(next_table), np.bool_)
        for row in range(len(table)):
            if not is_used[row]:
                continue
            cumulative_score, signs, cell = low + row % width, row // width % (1 << c), row // width >> c
            routing = cell % shape[c]
            for score in range(
                max(routing, next_low - cumulative_score),
                min(routing + len(nonrouting), next_high - cumulative_score + 1),
            ):
                pattern = signs + (1 << c if score > thresholds[c] else 0)
                target = (cell // shape[c] * (2 << c) + pattern) * next_width + cumulative_score + score - next_low
                add_product(next_table, target, table, row, nonrouting, score - routing)
                is_reached[target] = True
        table, is_used, low, high = next_table, is_reached, next_low, next_high
    return table
