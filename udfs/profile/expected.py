"""The distribution of a category's score, given the total score on a form.

P(X_C = k | s) ∝ ∫ P(X_C = k | θ)·P(X_R = s − k | θ)·g(θ) dθ. For partial credit items θ cancels, and this is the
paper's γ_k(C)·γ_{s−k}(R) / γ_s whatever g is. In an adaptive test the two scores are not independent given θ
and the route, so the routing items enter by their joint table.
"""

from dataclasses import dataclass

import numpy as np

from udfs.arrays import BoolArray, FloatArray, IntArray, compute_offsets
from udfs.jit import kernel
from udfs.profile.forms import FormBatch, Forms
from udfs.profile.recursion import add_nonrouting_items, add_product, compute_routing_table, integrate_row, prepare_form

TIE_TOLERANCE = 1e-9  # an observed score this close to its expectation is not above it


@dataclass(frozen=True)
class ExpectedProfiles:
    """The conditional score distribution of each case and category. `p_plus` is P(score > expected)."""

    max_scores: IntArray  # (cases, categories): the highest score; 0 for a category that the form lacks
    expected: FloatArray  # (cases, categories)
    p_plus: FloatArray  # (cases, categories)
    score_offsets: IntArray  # (cases · categories + 1,): the offset of a category's scores in the next two arrays
    probabilities: FloatArray
    p_values: FloatArray  # P(|X − expected| ≥ |k − expected|) for each observed score k


def compute_expected_profiles(forms: Forms, is_member: BoolArray) -> ExpectedProfiles:
    """Return the distribution of each category's score given the total, against the rest of its form.

    Args:
        forms: The forms and their cases.
        is_member: Which entries are in each category, shape (categories, entries). Categories may overlap.
    """
    max_scores = np.add.reduceat(
        is_member * forms.items.max_score[forms.item].astype(np.int32), forms.item_offsets[:-1], 1
    )
    max_scores = max_scores.T[forms.form_of_case]
    score_offsets, is_rest = compute_offsets(max_scores.ravel() + 1), np.ascontiguousarray(~is_member)
    expected, p_plus = np.zeros((2, max_scores.size))
    probabilities, p_values = np.zeros((2, score_offsets[-1]))
    for batch in forms.batches:
        _fill_distributions(batch, is_rest, score_offsets, probabilities)
    _summarise_distributions(score_offsets, probabilities, expected, p_plus, p_values)
    return ExpectedProfiles(
        max_scores,
        expected.reshape(max_scores.shape),
        p_plus.reshape(max_scores.shape),
        score_offsets,
        probabilities,
        p_values,
    )


@kernel
def _fill_distributions(forms: FormBatch, is_rest: BoolArray, score_offsets: IntArray, joint: FloatArray) -> None:
    """Write P(category score, total, route) into `joint`, up to a factor for each case."""
    for batch_index in range(len(forms.form_indices)):
        (form, density), form_index = prepare_form(forms, batch_index), forms.form_indices[batch_index]
        start, n_nodes = forms.case_offsets[form_index], density.shape[1]
        partition, empty_distribution = np.empty(len(form.stage), np.int64), np.ones((1, n_nodes))
        for c in range(len(is_rest)):
            row = start * len(is_rest) + c
            n_scores = score_offsets[row + 1] - score_offsets[row]
            if n_scores == 1:
                continue
            for i in range(len(partition)):
                partition[i] = is_rest[c, forms.item_offsets[form_index] + i]
            routed, shape = compute_routing_table(form, partition, np.int64(2))
            # For each routing score on the rest, the distribution of the whole category's score.
            category_distribution = np.empty((shape[1] * n_scores, n_nodes))
            for b in range(shape[1]):
                distribution = add_nonrouting_items(
                    form, partition, np.int64(0), routed[b * shape[0] : (b + 1) * shape[0]]
                )
                for k in range(n_scores):
                    for q in range(n_nodes):
                        category_distribution[b * n_scores + k, q] = distribution[k, q]
            rest_distribution, given_total = (
                add_nonrouting_items(form, partition, np.int64(1), empty_distribution),
                np.empty((n_scores, n_nodes)),
            )
            for case in range(len(density)):
                total = forms.totals[start + case]
                if case == 0 or total != forms.totals[start + case - 1]:
                    given_total.fill(0.0)
                    for b in range(shape[1]):
                        for k in range(max(0, total - b - len(rest_distribution) + 1), min(total - b + 1, n_scores)):
                            add_product(
                                given_total,
                                k,
                                category_distribution,
                                b * n_scores + k,
                                rest_distribution,
                                total - b - k,
                            )
                offset = score_offsets[row + case * len(is_rest)]
                for k in range(min(total + 1, n_scores)):
                    joint[offset + k] = integrate_row(given_total, k, density, case)


@kernel
def _summarise_distributions(
    score_offsets: IntArray, probabilities: FloatArray, expected: FloatArray, p_plus: FloatArray, p_values: FloatArray
) -> None:
    """Normalise each row of `probabilities` in place, and fill `expected`, `p_plus` and `p_values`."""
    for row in range(len(expected)):
        offset, n = score_offsets[row], score_offsets[row + 1] - score_offsets[row]
        if n == 1:
            continue
        total = 0.0
        for k in range(n):
            total += probabilities[offset + k]
        for k in range(n):
            probabilities[offset + k] /= total
            expected[row] += k * probabilities[offset + k]
        # Accumulate the tails inwards, the score farther from the expectation first. Equidistant scores enter together.
        low, high, tail = 0, n - 1, 0.0
        while low <= high:
            distance_difference = abs(low - expected[row]) - abs(high - expected[row])
            takes_low, takes_high = (
                not distance_difference < -TIE_TOLERANCE,
                distance_difference <= TIE_TOLERANCE and low < high,
            )
            tail += takes_low * probabilities[offset + low] + takes_high * probabilities[offset + high]
            p_values[offset + low] = p_values[offset + high] = min(tail, 1.0)
            low, high = low + takes_low, high - takes_high
        for k in range(n):
            p_plus[row] += probabilities[offset + k] if k > expected[row] + TIE_TOLERANCE else 0.0
