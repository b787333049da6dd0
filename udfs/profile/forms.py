"""A collection of test forms, and the quadrature nodes that each of them needs."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from udfs.arrays import BoolArray, FloatArray, IntArray, compute_segment_ids
from udfs.irt.items import Items

MAX_NODES = 1024


class FormBatch(NamedTuple):
    """The forms that share a grid of nodes, as the kernels take them.

    The fields from `item` on are those of `Forms`.
    """

    form_indices: IntArray  # (batch size,): indices in `Forms`
    windows: IntArray  # (batch size, 2): the start and stop index of the nodes that each form uses
    nodes: FloatArray
    probabilities: FloatArray  # (items, scores, nodes)
    is_sufficient: bool
    max_score: IntArray
    item: IntArray
    stage: IntArray
    item_offsets: IntArray
    route: IntArray
    routing_probabilities: FloatArray
    case_offsets: IntArray
    totals: IntArray
    mean: FloatArray
    sd: FloatArray


@dataclass(frozen=True)
class Forms:
    """Test forms and their cases. Form f has the entries item_offsets[f]:item_offsets[f + 1], and likewise its cases.

    An entry is an item in a form. A case is a total score in a group of students with a normal latent distribution.
    Each form has at least one entry and one case, and its cases are sorted by total.

    In an adaptive test a route leads to the form. After each stage, the probability of continuing on that route depends
    on the score on the routing items so far. A linear form has no routing items, and routing probabilities of 1.
    """

    items: Items
    item: IntArray  # (entries,): the index in `items`
    stage: IntArray  # (entries,), ascending in a form; the number of stages for a non-routing item
    item_offsets: IntArray
    route: IntArray  # (forms,)
    routing_probabilities: FloatArray  # (routes, stages, routing scores)
    case_offsets: IntArray
    totals: IntArray  # (cases,)
    mean: FloatArray  # (cases,)
    sd: FloatArray  # (cases,)

    @cached_property
    def form_of_entry(self) -> IntArray:
        return compute_segment_ids(self.item_offsets)

    @cached_property
    def form_of_case(self) -> IntArray:
        return compute_segment_ids(self.case_offsets)

    @cached_property
    def max_totals(self) -> IntArray:
        """The highest total score of each form, shape (forms,)."""
        return self._reduce_over_items(np.add, self.items.max_score)

    @cached_property
    def batches(self) -> list[FormBatch]:
        """The forms, grouped by grid.

        Nodes are multiples of a step, so forms share their items' probabilities, and no form's result depends on the
        other forms.
        """
        return list(self._iterate_batches())

    def _iterate_batches(self) -> Iterator[FormBatch]:
        """Yield a batch for each grid. Steps are rounded down to a power of √2, so that many forms have the same."""
        is_sufficient, low, high, step = self._compute_grid_requirements()
        level = np.floor(2 * np.log2(step))
        step = 2 ** (level / 2)
        first, last = np.rint(low / step), np.rint(high / step)
        _, group = np.unique(2 * level + is_sufficient + 1j * (first // MAX_NODES), return_inverse=True)
        for form_indices in (np.flatnonzero(group == index) for index in range(group.max() + 1)):
            start = first[form_indices].min()
            nodes = step[form_indices[0]] * np.arange(start, last[form_indices].max() + 1)
            windows = (np.column_stack([first[form_indices], last[form_indices] + 1]) - start).astype(np.int64)
            yield FormBatch(
                form_indices, windows, nodes, self.items.compute_probabilities(nodes),
                bool(is_sufficient[form_indices[0]]), self.items.max_score, self.item, self.stage, self.item_offsets,
                self.route, self.routing_probabilities, self.case_offsets, self.totals, self.mean, self.sd,
            )  # fmt: skip

    def _compute_grid_requirements(self) -> tuple[BoolArray, FloatArray, FloatArray, FloatArray]:
        """Return per form whether its total is sufficient for θ, its lowest and highest node, and its largest step."""
        items, cases = self.items, self.case_offsets[:-1]
        max_slope, max_gradient = self._reduce_over_items(np.maximum, items.slope), items.slope * items.max_score
        is_sufficient = (self._reduce_over_items(np.minimum, items.slope) == max_slope) & (
            self._reduce_over_items(np.add, items.guessing) == 0
        )
        # With a sufficient total any nodes give the exact result, if each total's probability is representable at one.
        min_threshold = self._reduce_over_items(np.minimum, np.nanmin(items.thresholds, axis=1))
        max_threshold = self._reduce_over_items(np.maximum, np.nanmax(items.thresholds, axis=1))
        exact_grid = min_threshold, max_threshold, 400 / (max_slope * self.max_totals)
        # An improbable total shifts θ towards the thresholds, by at most the variance times the log-likelihood's
        # largest gradient.
        form = self.form_of_case
        max_distance = self.sd * (7 + self.sd * self._reduce_over_items(np.add, max_gradient)[form])
        below, above = (
            np.minimum(np.hypot(7 * self.sd, np.maximum(distance, 0)), max_distance)
            for distance in (self.mean - min_threshold[form], max_threshold[form] - self.mean)
        )
        low, high = np.minimum.reduceat(self.mean - below, cases), np.maximum.reduceat(self.mean + above, cases)
        min_sd = np.minimum.reduceat(self.sd, cases)
        max_information = min_sd**-2 + self._reduce_over_items(np.add, max_gradient**2) / 4
        # The trapezoid rule's error is then below 1e-8, for the narrowest posterior and for the steepest item.
        nodes_per_logit = np.maximum(np.sqrt(max_information), 1.25 * self._reduce_over_items(np.maximum, max_gradient))
        low, high, step = np.where(
            is_sufficient, exact_grid, (low, high, np.maximum(1 / nodes_per_logit, (high - low) / MAX_NODES))
        )
        return is_sufficient, low, high, step

    def _reduce_over_items(self, operation: np.ufunc, values: np.ndarray) -> np.ndarray:
        """Return `values`, shape (items,), reduced by `operation` over each form's items."""
        return operation.reduceat(values[self.item], self.item_offsets[:-1])
