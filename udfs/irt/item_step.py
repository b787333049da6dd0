"""The items' part of the M step: Fisher scoring on expected counts, for all items at once."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from udfs.arrays import BoolArray, FloatArray
from udfs.irt.items import Items

LOG_SLOPE_MEAN, LOG_SLOPE_SD = 0.3, 0.6
GUESSING_A, GUESSING_B = 5, 17
INTERCEPT_SD = 20.0  # nearly flat; it only keeps the intercept of an unobserved score finite


@dataclass(frozen=True)
class FreeParameters:
    """Which items' parameters are estimated. Each mask has shape (items,)."""

    intercepts: BoolArray
    slope: BoolArray
    guessing: BoolArray

    def get_mask(self, items: Items) -> BoolArray:
        """Return a mask of the free entries of `pack_matrix(items)`."""
        return np.column_stack([self.slope, self.guessing, self.intercepts[:, None] & items.has_score[:, 1:]])


def pack_matrix(items: Items) -> FloatArray:
    """Return the unconstrained parameters, with a row per item: log slope, logit of guessing, and intercepts."""
    return np.column_stack([np.log(items.slope), logit(items.guessing), items.intercepts])


def unpack_matrix(items: Items, matrix: FloatArray) -> Items:
    """Return `items` with the parameters in `matrix`. This is the inverse of `pack_matrix`."""
    return Items(items.max_score, np.exp(matrix[:, 0]), matrix[:, 2:], expit(matrix[:, 1]))


def initialize_items(items: Items, free: FreeParameters, frequencies: FloatArray) -> Items:
    """Return `items` with initial values for the `free` parameters.

    An intercept starts at the log odds of score 0 against its score in `frequencies`, shape (items, scores).
    """
    odds = np.log(frequencies[:, :1] + 0.5) - np.log(frequencies[:, 1:] + 0.5)
    start = np.column_stack([np.full(len(odds), LOG_SLOPE_MEAN), np.full(len(odds), logit(0.2)), odds])
    return unpack_matrix(items, np.where(free.get_mask(items), start, pack_matrix(items)))


def compute_log_prior(items: Items, free: FreeParameters) -> float:
    """Return the log prior density of the `free` parameters, up to a constant."""
    guessing = items.guessing[free.guessing]
    return float(
        -0.5 * np.sum(((np.log(items.slope[free.slope]) - LOG_SLOPE_MEAN) / LOG_SLOPE_SD) ** 2)
        + np.sum((GUESSING_A - 1) * np.log(guessing) + (GUESSING_B - 1) * np.log1p(-guessing))
        - 0.5 * np.sum((items.intercepts[free.intercepts] / INTERCEPT_SD) ** 2)
    )


def update_items(items: Items, free: FreeParameters, counts: FloatArray, theta: FloatArray) -> Items:
    """Return `items` after one scoring step, for `counts` (items, scores, nodes) at `theta` (items, nodes)."""
    mask = free.get_mask(items)
    if not mask.any():
        return items
    n_items, n_scores, _ = counts.shape
    base_probabilities = items.compute_base_probabilities(theta)
    probabilities = np.maximum(items.add_guessing(base_probabilities), 1e-200)
    guessing, scores = items.guessing[:, None, None], np.arange(n_scores)[:, None]
    scaled_probabilities = (1 - guessing) * base_probabilities

    # ∂P/∂parameter, shape (items, parameters, scores, nodes)
    expected = (scores * base_probabilities).sum(axis=1, keepdims=True)
    by_slope = scaled_probabilities * (scores - expected) * (items.slope[:, None] * theta)[:, None, :]
    by_guessing = guessing * (1 - guessing) * ((scores == 1) - base_probabilities)
    by_intercept = scaled_probabilities[:, None] * (base_probabilities[:, 1:, None, :] - np.eye(n_scores)[1:, :, None])
    derivative = np.concatenate([by_slope[:, None], by_guessing[:, None], by_intercept], axis=1)
    derivative = derivative.reshape(n_items, n_scores + 1, -1) * mask[:, :, None]

    gradient = (derivative @ (counts / probabilities).reshape(n_items, -1, 1))[:, :, 0]
    fisher_weights = (counts.sum(axis=1, keepdims=True) / probabilities).reshape(n_items, 1, -1)
    information = (derivative * fisher_weights) @ derivative.transpose(0, 2, 1)

    matrix, c, total = pack_matrix(items), items.guessing, GUESSING_A + GUESSING_B - 2
    # The expected information omits the curvature that the log and logit transforms add. If the data move a slope or
    # guessing parameter towards 0, as for an item that does not discriminate, steps without it always overshoot.
    link_curvature = np.maximum(-gradient[:, :2] * np.column_stack([np.ones(n_items), 1 - 2 * c]), 0)
    gradient += np.column_stack(
        [
            (LOG_SLOPE_MEAN - matrix[:, 0]) / LOG_SLOPE_SD**2,
            GUESSING_A - 1 - total * c,
            -matrix[:, 2:] / INTERCEPT_SD**2,
        ]
    )
    curvature = np.full(matrix.shape, INTERCEPT_SD**-2)
    curvature[:, 0], curvature[:, 1] = LOG_SLOPE_SD**-2, total * c * (1 - c)
    curvature[:, :2] += link_curvature
    information += np.where(mask, curvature, 1)[:, :, None] * np.eye(n_scores + 1)

    step = np.linalg.solve(information, (gradient * mask)[:, :, None])[:, :, 0]
    return unpack_matrix(items, matrix + step / np.maximum(np.abs(step).max(axis=1, keepdims=True), 1))


def compute_misfit(items: Items, counts: FloatArray, theta: FloatArray) -> FloatArray:
    """Return the root mean squared difference of observed and modelled score probabilities, shape (items,).

    The mean is over the scores and the posterior of θ. The arguments are as in `update_items`.
    """
    at_node = counts.sum(axis=1, keepdims=True) + 1e-300
    squares = at_node * (counts / at_node - items.compute_probabilities(theta)) ** 2
    return np.sqrt(squares.sum(axis=(1, 2)) / at_node.sum(axis=(1, 2)) / (items.max_score + 1))
