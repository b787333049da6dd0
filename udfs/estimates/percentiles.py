"""Weighted percentiles."""

import numpy as np
from scipy import sparse

from udfs.arrays import FloatArray
from udfs.estimates.design import Design

BLOCK_SIZE = 32
Z_95 = 1.959964


def compute_percentiles(values: FloatArray, weights: FloatArray, percents: FloatArray) -> FloatArray:
    """Return the smallest value whose cumulative weight reaches each percentage, shape (percents, weightings).

    The weights are summed by blocks of the sorted values, and individually only in the block that holds the result.

    Args:
        values: Shape (students,).
        weights: Shape (students, weightings). A column of zeros gives NaN.
        percents: From 0 to 100, shape (percents,).
    """
    if not ((percents >= 0) & (percents <= 100)).all():
        raise ValueError(f"`percents` must be from 0 to 100; got {percents.tolist()}.")
    n, order, column = len(values), np.argsort(values), np.arange(weights.shape[1])
    blocks = sparse.csr_array((np.ones(n), order, np.r_[0, 0:n:BLOCK_SIZE, n]), (1 + -(-n // BLOCK_SIZE), n))
    block_cumulative = np.cumsum(blocks @ weights, axis=0)
    # With equal weights a cumulative weight often equals the target, and rounding error must not decide that tie.
    target_weights = percents[:, None] / 100 * block_cumulative[-1] * (1 - 1e-11)
    block = (block_cumulative[1:-1, None] < target_weights).sum(axis=0)
    rows = order[np.minimum(BLOCK_SIZE * block[..., None] + np.arange(BLOCK_SIZE), n - 1)]
    cumulative = block_cumulative[block, column][..., None] + np.cumsum(weights[rows, column[:, None]], axis=2)
    index_in_block = (cumulative[..., :-1] < target_weights[..., None]).sum(axis=2, keepdims=True)
    return np.where(block_cumulative[-1] > 0, values[np.take_along_axis(rows, index_in_block, 2)[..., 0]], np.nan)


def compute_replicate_percentiles(values: FloatArray, design: Design, percents: FloatArray) -> FloatArray:
    """Return the percentiles under each replicate, shape (percents, 1 + replicates).

    A percentile is a step function of the weights. Linearisation therefore perturbs the share of students below it, and
    multiplies that by the slope of the quantile function across the share's 95% interval (Woodruff 1952).

    Args:
        values: Shape (students,).
        design: The weights of those students.
        percents: From 0 to 100, shape (percents,).
    """
    if not design.is_linearised:
        return compute_percentiles(values, design.all_weights, percents)
    weights = design.weights[:, None]
    estimates = compute_percentiles(values, weights, percents)
    shares = 100 * design.compute_means((values[:, None] <= estimates.T).astype(float)).T
    share_deviations = shares - shares[:, :1]
    half_width = Z_95 * np.sqrt(design.variance_factor * (share_deviations**2).sum(axis=1))
    low, high = np.clip([percents - half_width, percents + half_width], 0, 100)
    value_range = compute_percentiles(values, weights, high) - compute_percentiles(values, weights, low)
    return estimates - share_deviations * value_range / np.maximum(high - low, 1e-9)[:, None]
