"""How many students and clusters an estimate depends on. macros/design/standard_errors.sql applies the limits to these.

A size is an array of three numbers: students, clusters, and effective clusters. A cluster is a school or, where that is
unknown, a class of students with the same replicate weights.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from udfs.arrays import BoolArray, FloatArray, IntArray
from udfs.estimates.regression import Predictors

EFFECTIVE_COUNT_INDEX = 2  # the index of the effective number of clusters in a size


@dataclass(frozen=True)
class ClusteredSample:
    """A sample's students with their clusters. Each array has shape (students,)."""

    shares: FloatArray  # the fraction of the student that is in the sample
    weights: FloatArray
    clusters: IntArray  # numbered from 0

    def compute_size(self, is_selected: BoolArray | slice = slice(None)) -> FloatArray:
        """Return the size of the selected students, by default of all."""
        clusters, shares = self.clusters[is_selected], self.shares[is_selected]
        effective_count = compute_effective_count(np.bincount(clusters, self.weights[is_selected]))
        return np.array([round(shares.sum()), np.count_nonzero(np.bincount(clusters, shares)), effective_count])

    def compute_smallest_size(self, categories: list[BoolArray]) -> FloatArray:
        """Return the elementwise minimum of the sizes of `categories`, or the whole size if there are none."""
        sizes = [self.compute_size(category) for category in categories] or [self.compute_size()]
        return np.min(sizes, axis=0)

    def split_at_majority_value(self, values: FloatArray) -> list[BoolArray]:
        """Return masks of the students with and without the value that at least half of them have, if there is one.

        Such a variable, as an indicator is, compares those two categories whatever its type.
        """
        counted_values = np.sort(values[self.shares > 0])
        for median in counted_values[[(len(counted_values) - 1) // 2, len(counted_values) // 2]]:
            if len(counted_values) / 2 <= np.count_nonzero(counted_values == median) < len(counted_values):
                return [values == median, values != median]
        return []

    def compute_term_cluster_counts(self, predictors: Predictors) -> FloatArray:
        """Return the effective number of clusters for each coefficient of a regression, the intercept first.

        It follows from the clusters' partial leverages (MacKinnon, Nielsen & Webb 2023). To the extent that a term varies
        between clusters, it is reduced by the fraction of the clusters' means that the other terms fit.
        """
        student_count, inverse = len(self.weights), predictors.least_squares[0][0]
        totals = sparse.csr_array((self.weights, (self.clusters, np.arange(student_count))))
        totals = totals[np.flatnonzero(totals.sum(axis=1) > 0)]
        cluster_weights = totals.sum(axis=1)[:, None]
        influences = predictors.x @ inverse @ predictors.unscaling_matrix.T
        leverages, cluster_totals = totals @ influences**2, totals @ predictors.x
        between_fractions = ((totals @ influences) ** 2 / cluster_weights).sum(axis=0) / leverages.sum(axis=0)
        fitted_mean_count = (cluster_totals @ inverse * cluster_totals / cluster_weights).sum() - 1
        return compute_effective_count(leverages) * (1 - between_fractions * fitted_mean_count / len(cluster_weights))


def compute_effective_count(contributions: FloatArray) -> FloatArray:
    """Return Kish's effective number of the rows of `contributions`, for each column."""
    return contributions.sum(axis=0) ** 2 / (contributions**2).sum(axis=0)
