"""Each item's expected score, given the total on a form and the route to it."""

import numpy as np

from udfs.arrays import FloatArray, IntArray, compute_offsets
from udfs.jit import kernel
from udfs.profile.forms import FormBatch, Forms
from udfs.profile.recursion import Form, add_product, integrate_row, prepare_form


def compute_item_expectations(forms: Forms) -> tuple[IntArray, FloatArray]:
    """Return the expected score of each entry of each case's form.

    Returns:
        The offset of each case's scores, shape (cases + 1,), and the scores of all cases, concatenated.
    """
    score_offsets = compute_offsets(np.diff(forms.item_offsets)[forms.form_of_case])
    expected = np.zeros(score_offsets[-1])
    for batch in forms.batches:
        _fill_scores(batch, score_offsets, expected)
    return score_offsets, expected


@kernel
def _fill_scores(forms: FormBatch, score_offsets: IntArray, expected: FloatArray) -> None:
    """Fill `expected` by the forward-backward algorithm, with a forward pass per form and a backward pass per total."""
    for batch_index in range(len(forms.form_indices)):
        (form, density), start = prepare_form(forms, batch_index), forms.case_offsets[forms.form_indices[batch_index]]
        routing_factors, max_scores = _compute_routing_factors(form)
        # From row row_offsets[i] on: P(the score before item i, and the route so far | θ).
        row_offsets = np.zeros(len(max_scores) + 1, np.int64)
        for i in range(len(max_scores)):
            row_offsets[i + 1] = row_offsets[i] + max_scores[i] + 1
        forward = np.zeros((row_offsets[-1], density.shape[1]))
        forward[0].fill(1.0)
        for i in range(len(form.stage)):
            for t in range(max_scores[i] + 1):
                if routing_factors[i, t] != 1:
                    for q in range(density.shape[1]):
                        forward[row_offsets[i] + t, q] *= routing_factors[i, t]
                for score in range(form.max_score[i] + 1):
                    add_product(
                        forward,
                        row_offsets[i + 1] + t + score,
                        forward,
                        row_offsets[i] + t,
                        form.probabilities,
                        form.rows[i] + score,
                    )
        sums = forward
        for case in range(len(density)):
            if case == 0 or forms.totals[start + case] != forms.totals[start + case - 1]:
                sums = _run_backward_pass(
                    form, forward, row_offsets, routing_factors, max_scores, forms.totals[start + case]
                )
            marginal = integrate_row(sums, len(form.stage), density, case)
            for i in range(len(form.stage)):
                expected[score_offsets[start + case] + i] = integrate_row(sums, i, density, case) / marginal


@kernel
def _compute_routing_factors(form: Form) -> tuple[FloatArray, IntArray]:
    """Return the routing factors and the highest cumulative score, before each item and after the last.

    The factors have shape (items + 1, scores). Each is the product of the routing probabilities of the stages that end
    there.
    """
    max_scores = np.zeros(len(form.stage) + 1, np.int64)
    for i in range(len(form.stage)):
        max_scores[i + 1] = max_scores[i] + form.max_score[i]
    routing_factors, i = np.ones((len(max_scores), max_scores[-1] + 1)), 0
    for stage in range(len(form.routing_probabilities)):
        while i < len(form.stage) and form.stage[i] <= stage:
            i += 1
        for t in range(max_scores[i] + 1):
            routing_factors[i, t] *= form.routing_probabilities[stage, t]
    return routing_factors, max_scores


@kernel
def _run_backward_pass(
    form: Form,
    forward: FloatArray,
    row_offsets: IntArray,
    routing_factors: FloatArray,
    max_scores: IntArray,
    total: int,
) -> FloatArray:
    """Return Σ score·P(score, total, route | θ) for each item, and P(total, route | θ) in an additional last row."""
    probabilities, n_items, n_nodes = form.probabilities, len(form.stage), forward.shape[1]
    sums = np.zeros((n_items + 1, n_nodes))
    backward = np.zeros((total + 1, n_nodes))  # P(total, remaining route | the score so far, θ)
    backward[total].fill(routing_factors[n_items, total])
    for i in range(n_items - 1, -1, -1):
        row = form.rows[i]
        for t in range(max(0, total - max_scores[-1] + max_scores[i]), min(total, max_scores[i]) + 1):
            routing_factor, forward_row = routing_factors[i, t], row_offsets[i] + t
            for q in range(n_nodes):
                backward[t, q] *= routing_factor * probabilities[row, q]
            for score in range(1, min(form.max_score[i], total - t) + 1):
                for q in range(n_nodes):
                    term = probabilities[row + score, q] * backward[t + score, q]
                    backward[t, q] += routing_factor * term
                    sums[i, q] += score * forward[forward_row, q] * term
    for q in range(n_nodes):
        sums[n_items, q] = backward[0, q]
    return sums
