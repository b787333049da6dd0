"""The profiles of students. Those with the same form, total and latent distribution are one case, computed once."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from udfs.arrays import BoolArray, FloatArray, IntArray, compute_offsets, compute_segment_ids
from udfs.irt.items import Items
from udfs.irt.responses import Responses
from udfs.jit import kernel
from udfs.profile.expected import TIE_TOLERANCE, compute_expected_profiles
from udfs.profile.forms import Forms
from udfs.profile.item_scores import compute_item_expectations
from udfs.profile.types import compute_type_probabilities


@dataclass(frozen=True)
class Routes:
    """The routes of an adaptive test: the stage of each item, and the probability of continuing after each stage."""

    stage: IntArray  # (routes, items), as in Forms
    routing_probabilities: FloatArray  # (routes, stages, routing scores)


@dataclass(frozen=True)
class Profiles:
    """The observed and expected category scores of students. Each array has shape (students, categories)."""

    is_defined: BoolArray  # whether the form has items both in and outside the category
    observed: IntArray
    expected: FloatArray
    p_plus: FloatArray
    p_value: FloatArray


@dataclass(frozen=True)
class Students:
    """Students, sorted by `form`, `total`, `mean` and `sd`. Those with the same form have the same items and route.

    The arrays have shape (students,). `mean` and `sd` describe the latent distribution of the student's group.
    """

    items: Items
    routes: Routes
    responses: Responses
    form: IntArray
    route: IntArray
    total: IntArray
    mean: FloatArray
    sd: FloatArray

    def compute_profiles(self, is_member: BoolArray) -> Profiles:
        """Return the students' profiles for the category mask `is_member`, shape (categories, items)."""
        expectations = compute_expected_profiles(self._forms, is_member[:, self._forms.item])
        max_scores, observed = expectations.max_scores[self._case], self._compute_category_scores(is_member)
        return Profiles(
            (max_scores > 0) & (max_scores < self._forms.max_totals[self._forms.form_of_case][self._case, None]),
            observed,
            expectations.expected[self._case],
            expectations.p_plus[self._case],
            expectations.p_values[expectations.score_offsets[:-1].reshape(-1, len(is_member))[self._case] + observed],
        )

    def count_types(self, categorizations: Sequence[BoolArray], weights: sparse.csr_array) -> Iterator[FloatArray]:
        """Yield the observed and expected weight of each sign pattern, shape (2, groups, 2^categories).

        A student whose form lacks a category is not counted.

        Args:
            categorizations: Masks of shape (categories, items), each a partition of the items. One array is yielded for
                each.
            weights: Each student's weight in each group, shape (groups, students).
        """
        expectations = compute_expected_profiles(self._forms, np.concatenate(categorizations)[:, self._forms.item])
        split_indices, rows = (
            np.cumsum([len(is_member) for is_member in categorizations])[:-1],
            np.arange(len(self.form) + 1),
        )
        for is_member, expected, max_scores in zip(
            categorizations,
            np.hsplit(expectations.expected, split_indices),
            np.hsplit(expectations.max_scores, split_indices),
            strict=True,
        ):
            probabilities = compute_type_probabilities(
                self._forms, is_member.argmax(axis=0)[self._forms.item], expected
            )
            pattern = (
                self._compute_category_scores(is_member) > expected[self._case] + TIE_TOLERANCE
            ) @ 2 ** np.arange(len(is_member))
            is_counted = 1.0 * (max_scores.min(axis=1) > 0)[self._case]
            by_pattern = sparse.csr_array((is_counted, pattern, rows), (len(pattern), probabilities.shape[1]))
            by_case = sparse.csr_array((is_counted, self._case, rows), (len(pattern), len(probabilities)))
            yield np.array([(weights @ by_pattern).toarray(), weights @ by_case @ probabilities])

    def compute_residuals(self) -> FloatArray:
        """Return each response's score minus its expectation given the total, in the order of `responses.cells`."""
        forms, (score_offsets, expected) = self._forms, compute_item_expectations(self._forms)
        form = forms.form_of_case[self._case]
        return self.scores.data - _gather_by_response(
            self.responses.offsets,
            self.scores.indices,
            forms.item,
            forms.item_offsets[form],
            expected,
            score_offsets[self._case],
        )

    @cached_property
    def scores(self) -> sparse.csr_array:
        """The item scores, shape (students, items)."""
        return self.responses.to_score_matrix(len(self.items.max_score))

    def _compute_category_scores(self, is_member: BoolArray) -> IntArray:
        """Return each student's observed score in each category, shape (students, categories)."""
        return self.scores @ is_member.T.astype(np.int32)

    @cached_property
    def _is_new_case(self) -> BoolArray:
        """A mask of the students who are the first of their case."""
        return np.append(
            True, np.any([np.diff(column) for column in (self.form, self.total, self.mean, self.sd)], axis=0)
        )

    @cached_property
    def _case(self) -> IntArray:
        """Each student's case index, shape (students,)."""
        return np.cumsum(self._is_new_case) - 1

    @cached_property
    def _forms(self) -> Forms:
        """The students' distinct forms and cases, with each form's items sorted by stage."""
        first_students, cases = np.flatnonzero(np.append(True, np.diff(self.form))), np.flatnonzero(self._is_new_case)
        item_offsets, route = compute_offsets(self.responses.lengths[first_students]), self.route[first_students]
        form = compute_segment_ids(item_offsets)
        item = self.scores.indices[
            (self.responses.offsets[first_students] - item_offsets[:-1])[form] + np.arange(len(form))
        ]
        n_items, n_stages = len(self.items.max_score), self.routes.routing_probabilities.shape[1] + 1
        sort_keys = np.sort((form * n_stages + self.routes.stage[route[form], item]) * n_items + item)
        return Forms(
            self.items, sort_keys % n_items, sort_keys // n_items % n_stages, item_offsets, route,
            self.routes.routing_probabilities, np.append(self._case[first_students], len(cases)),
            self.total[cases], self.mean[cases], self.sd[cases],
        )  # fmt: skip


@kernel
def _gather_by_response(
    offsets: IntArray,
    items: IntArray,
    form_items: IntArray,
    item_offsets: IntArray,
    values: FloatArray,
    value_offsets: IntArray,
) -> FloatArray:
    """Return `values`, which are in the order of each form's entries, in the order of the students' responses."""
    response_values, by_item = np.empty(len(items)), np.empty(form_items.max() + 1)
    for student in range(len(offsets) - 1):
        for i in range(offsets[student + 1] - offsets[student]):
            by_item[form_items[item_offsets[student] + i]] = values[value_offsets[student] + i]
        for response in range(offsets[student], offsets[student + 1]):
            response_values[response] = by_item[items[response]]
    return response_values


@kernel
def sum_by_group_and_item(
    offsets: IntArray, item: IntArray, values: FloatArray, weights: FloatArray, group: IntArray, by_group: IntArray
) -> tuple[IntArray, FloatArray]:
    """Sum over the responses of each pair of a group and an item.

    Args:
        offsets: The offset of each student's responses, shape (students + 1,).
        item: Each response's item index.
        values: Each response's value.
        weights: Each student's weight.
        group: Each student's group index.
        by_group: The student indices, sorted by `group`.

    Returns:
        The (group, item) pairs that have responses, shape (pairs, 2), and their count, total weight and weighted sum of
        `values`, shape (pairs, 3).
    """
    pairs, sums = np.empty((len(item), 2), np.int32), np.zeros((len(item), 3))
    row_of_item, n_rows = np.full(item.max() + 1, -1), 0
    for student in by_group:
        for response in range(offsets[student], offsets[student + 1]):
            row = row_of_item[item[response]]
            if row < 0 or pairs[row, 0] != group[student]:
                row = row_of_item[item[response]] = n_rows
                pairs[row, 0], pairs[row, 1] = group[student], item[response]
                n_rows += 1
            sums[row, 0] += 1
            sums[row, 1] += weights[student]
            sums[row, 2] += weights[student] * values[response]
    return pairs[:n_rows], sums[:n_rows]
