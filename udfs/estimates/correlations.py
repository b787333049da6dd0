"""Weighted correlations."""

import numpy as np

from udfs.arrays import FloatArray
from udfs.estimates.design import Design


def compute_correlations(values: FloatArray, design: Design) -> FloatArray:
    """Return Pearson's correlations, shape (variables, variables, 1 + replicates); NaN for a constant variable.

    Args:
        values: Shape (students, variables), without NaN.
        design: The weights of those students.
    """
    centred = np.where(np.ptp(values, axis=0) > 0, values - values.mean(axis=0), np.nan)
    means = design.compute_means(centred).T
    covariances = (
        np.array([design.compute_means(centred * column[:, None]).T for column in centred.T]) - means * means[:, None]
    )
    sd = np.sqrt(np.diagonal(covariances).T)
    return covariances / (sd * sd[:, None])
