"""The variances between and within schools, in a two-level model without predictors.

It is fitted by weighted maximum likelihood, with the weights of the OECD's reports: a school's is the sum of its
students', and within a school they are scaled to sum to its number of students.
"""

import numpy as np
from scipy import sparse

from udfs.arrays import FloatArray, IntArray
from udfs.estimates.design import Design

MAX_STEPS = 500


def estimate_school_variances(values: FloatArray, school: IntArray, sizes: FloatArray, design: Design) -> FloatArray:
    """Return the variances between and within schools, shape (2, 1 + replicates); NaN if unidentified or unconverged.

    Args:
        values: Shape (students,).
        school: Each student's school index, from 0.
        sizes: The number of students in each school, shape (schools,).
        design: The weights of the students.
    """
    centred, students = values - values.mean(), np.arange(len(values) + 1)
    weights, sums, squares = (
        design.compute_totals(sparse.csr_array((centred**power, school, students), (len(values), len(sizes))))
        for power in range(3)
    )
    has_weight = weights > 1e-9 * weights.max()  # a jackknife drops schools
    divisors, weights = np.where(has_weight, weights, np.inf), weights * has_weight
    means = sums / divisors
    within_squares = (weights * sizes * (squares / divisors - means**2)).sum(axis=1)
    degrees_of_freedom = weights @ (sizes - 1)
    if len(sizes) < 2 or degrees_of_freedom[0] <= 0 or not within_squares[0] > 0:
        return np.full((2, len(weights)), np.nan)
    within = within_squares / degrees_of_freedom
    start = np.array([np.zeros(len(within)), within])
    return _run_fisher_scoring(start, weights, means, sizes, within_squares, degrees_of_freedom)


def _run_fisher_scoring(
    variances: FloatArray,
    weights: FloatArray,
    means: FloatArray,
    sizes: FloatArray,
    within_squares: FloatArray,
    degrees_of_freedom: FloatArray,
) -> FloatArray:
    """Iterate from the initial `variances`, shape (2, 1 + replicates), and return their estimates.

    A school's n·(mean − μ)² has the expectation n·between + within, and its sum of squares (n − 1)·within. Each step is
    the least-squares fit of those, weighted by their precision at the previous variances (Goldstein 1986).
    """
    powers = sizes[:, None] ** np.arange(3)
    for _ in range(MAX_STEPS):
        between, within = variances
        precision = 1 / (sizes * between[:, None] + within[:, None])
        weighted = weights * precision
        mean = (weighted * means) @ sizes / (weighted @ sizes)
        weighted *= precision
        sum_1, sum_n, sum_n2 = (weighted @ powers).T
        _, within_moment, between_moment = ((weighted * (means - mean[:, None]) ** 2) @ powers).T
        sum_1, within_moment = sum_1 + degrees_of_freedom / within**2, within_moment + within_squares / within**2
        between = np.maximum((sum_1 * between_moment - sum_n * within_moment) / (sum_1 * sum_n2 - sum_n**2), 0)
        previous, variances = variances, np.array([between, (within_moment - sum_n * between) / sum_1])
        is_changing = np.abs(variances - previous).max(axis=0) > 1e-11 * variances.sum(axis=0)
        if not is_changing.any():
            break
    return np.where(is_changing, np.nan, variances)
