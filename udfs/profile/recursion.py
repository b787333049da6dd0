"""The distributions of one form's scores given θ, item by item (Lord & Wingersky 1984), and stage by stage."""

from typing import NamedTuple

import numpy as np

from udfs.arrays import FloatArray, IntArray
from udfs.jit import inline_kernel, kernel
from udfs.profile.forms import FormBatch

type Integer = int | np.integer  # callers pass np.int64, since Numba recompiles a kernel for each integer literal
NEGLIGIBLE_DENSITY_RATIO = 1e-10  # the ratio of a node's posterior density, given a total, to the largest one


class Form(NamedTuple):
    """One form's items and route, on the nodes that it uses."""

    probabilities: FloatArray  # (all the items' scores, nodes)
    rows: IntArray  # (items + 1,): the offset of each item's rows in `probabilities`
    max_score: IntArray  # (items,)
    stage: IntArray  # (items,)
    routing_probabilities: FloatArray  # (stages, routing scores)


@kernel
def prepare_form(forms: FormBatch, batch_index: int) -> tuple[Form, FloatArray]:
    """Return the form at `batch_index`, and each case's latent density up to a factor, shape (cases, nodes).

    The posterior of θ given a total is narrow, so only the nodes where it is not negligible for some case are retained.
    For most forms that is a third of them.
    """
    form_index, (first, last) = forms.form_indices[batch_index], forms.windows[batch_index]
    start, n_cases = forms.case_offsets[form_index], forms.case_offsets[form_index + 1] - forms.case_offsets[form_index]
    form = _slice_form(forms, form_index, first, last)
    single_part = np.zeros(len(form.stage), np.int64)
    routed, _ = compute_routing_table(form, single_part, np.int64(1))
    totals = add_nonrouting_items(form, single_part, np.int64(0), routed)
    density, nodes = np.ones((n_cases, last - first)), forms.nodes[first:last]
    low, high = last - first, 0
    for case in range(n_cases):
        total, mean, sd = forms.totals[start + case], forms.mean[start + case], forms.sd[start + case]
        if not forms.is_sufficient:
            for q in range(len(nodes)):
                density[case, q] = np.exp(-0.5 * ((nodes[q] - mean) / sd) ** 2)
        largest = 0.0
        for q in range(len(nodes)):
            largest = max(largest, density[case, q] * totals[total, q])
        for q in range(len(nodes)):
            if density[case, q] * totals[total, q] >= NEGLIGIBLE_DENSITY_RATIO * largest:
                low, high = min(low, q), max(high, q + 1)
    window_density = np.zeros((n_cases, _pad_node_count(high - low)))
    for case in range(n_cases):
        for q in range(high - low):
            window_density[case, q] = density[case, low + q]
    return _slice_form(forms, form_index, first + low, first + high), window_density


@kernel
def _slice_form(forms: FormBatch, form_index: int, first: int, last: int) -> Form:
    """Return the form `form_index` on the nodes first:last of its batch."""
    start, n_items = forms.item_offsets[form_index], forms.item_offsets[form_index + 1] - forms.item_offsets[form_index]
    max_score, rows = np.empty(n_items, np.int64), np.zeros(n_items + 1, np.int64)
    for i in range(n_items):
        max_score[i] = forms.max_score[forms.item[start + i]]
        rows[i + 1] = rows[i] + max_score[i] + 1
    probabilities, batch_probabilities = np.zeros((rows[-1], _pad_node_count(last - first))), forms.probabilities
    for i in range(n_items):
        item, row = forms.item[start + i], rows[i]
        for score in range(max_score[i] + 1):
            for q in range(np.uint64(last - first)):
                probabilities[row + score, q] = batch_probabilities[item, score, np.uint64(first) + q]
    stage, routing_probabilities = (
        forms.stage[start : start + n_items],
        forms.routing_probabilities[forms.route[form_index]],
    )
    return Form(probabilities, rows, max_score, stage, routing_probabilities)


@inline_kernel
def _pad_node_count(n_nodes: int) -> int:
    """Return `n_nodes` rounded up to whole SIMD vectors. The additional nodes have probability 0."""
    return n_nodes if n_nodes < 8 else -(-n_nodes // 16) * 16


@kernel
def compute_routing_table(form: Form, partition: IntArray, n_parts: Integer) -> tuple[FloatArray, IntArray]:
    """Return P(each part's routing score, route | θ), shape (cells, nodes), and the number of scores of each part.

    `partition` holds each item's part index. The first part's score varies fastest. A linear form has one cell.
    """
    shape, strides = np.ones(n_parts, np.int64), np.ones(n_parts + 1, np.int64)
    for i in range(len(partition)):
        if form.stage[i] < len(form.routing_probabilities):
            shape[partition[i]] += form.max_score[i]
    for p in range(n_parts):
        strides[p + 1] = strides[p] * shape[p]
    table, last_cell = np.zeros((strides[n_parts], form.probabilities.shape[1])), 0
    table[0].fill(1.0)
    for stage in range(len(form.routing_probabilities)):
        for i in range(len(partition)):
            if form.stage[i] == stage:
                last_cell = add_item(table, last_cell, strides[partition[i]], form, i)
        for cell in range(last_cell + 1):
            score = 0
            for p in range(n_parts):
                score += cell // strides[p] % shape[p]
            for q in range(table.shape[1]):
                table[cell, q] *= form.routing_probabilities[stage, score]
    return table, shape


@kernel
def add_nonrouting_items(form: Form, partition: IntArray, part_index: Integer, start: FloatArray) -> FloatArray:
    """Return the score distribution `start`, shape (scores, nodes), convolved with one part's non-routing items."""
    last_cell = max_total = len(start) - 1
    for i in range(len(partition)):
        if partition[i] == part_index and form.stage[i] == len(form.routing_probabilities):
            max_total += form.max_score[i]
    distribution = np.zeros((max_total + 1, start.shape[1]))
    for score in range(len(start)):
        for q in range(start.shape[1]):
            distribution[score, q] = start[score, q]
    for i in range(len(partition)):
        if partition[i] == part_index and form.stage[i] == len(form.routing_probabilities):
            last_cell = add_item(distribution, last_cell, np.int64(1), form, i)
    return distribution


@kernel
def add_item(table: FloatArray, last_cell: int, stride: Integer, form: Form, i: int) -> int:
    """Convolve `table` in place with item `i`, and return the new value of `last_cell`, the last cell in use.

    One score point on the item advances the cell index by `stride`.
    """
    # The indices are unsigned, since Numba checks every signed index for wraparound.
    probabilities, row, step = form.probabilities, np.uint64(form.rows[i]), np.uint64(stride)
    for distance in range(last_cell + 1):
        cell = np.uint64(last_cell - distance)
        for score in range(2, form.max_score[i] + 1):
            add_product(table, cell + np.uint64(score) * step, table, cell, probabilities, row + np.uint64(score))
        for q in range(table.shape[1]):
            previous = table[cell, q]
            table[cell, q] = previous * probabilities[row, q]
            table[cell + step, q] += previous * probabilities[row + np.uint64(1), q]
    return int(last_cell + form.max_score[i] * stride)


# These take row indices, since creating a view of a row takes longer than their loops.
@inline_kernel
def add_product(target: FloatArray, i: Integer, first: FloatArray, j: Integer, second: FloatArray, k: Integer) -> None:
    """Add `first[j] * second[k]` to `target[i]`."""
    for q in range(target.shape[1]):
        target[i, q] += first[j, q] * second[k, q]


@inline_kernel
def integrate_row(values: FloatArray, row: int, density: FloatArray, case: int) -> float:
    """Return the dot product of `values[row]` and `density[case]`."""
    total = 0.0
    for q in range(values.shape[1]):
        total += values[row, q] * density[case, q]
    return total
