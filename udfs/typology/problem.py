"""The input and output types of the clustering methods."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from udfs.arrays import FloatArray, IntArray
from udfs.typology.sample import Sample

MIN_STUDENTS, MAX_STUDENTS, MAX_K = 30, 1_000_000, 50


class ClusteringError(ValueError):
    """A sample cannot be clustered. The message is stored with the results as the reason."""


@dataclass
class Problem:
    """A sample and the clustering options. Construction validates them, and lowers `max_k` to what is feasible."""

    sample: Sample
    k: int | None = None  # the fixed number of clusters, if the user set one
    max_k: int = 20
    equal_variances: bool = True  # whether all latent classes have the same variances
    bootstrap: int = 0  # the number of samples of the likelihood ratio test; 0 skips it
    seed: int = 1

    def __post_init__(self) -> None:
        n = len(self.sample.weights)
        if not MIN_STUDENTS <= n <= MAX_STUDENTS:
            raise ClusteringError(
                f"it has {n:,} students with all values, and needs from {MIN_STUDENTS} to {MAX_STUDENTS:,}"
            )
        if not np.isfinite(self.sample.points).all():
            raise ClusteringError("a value is infinite")
        for domain_index in np.flatnonzero(np.ptp(self.sample.points, axis=0) == 0):
            raise ClusteringError(f"its domain number {domain_index + 1} is the same for all students")
        if not (1 <= (self.k or 1) <= MAX_K and 1 <= self.max_k <= MAX_K) or self.k == 0:
            raise ClusteringError(f"k and max_k must be from 1 to {MAX_K}")
        max_feasible_k = min(len(np.unique(self.sample.points, axis=0)), n // 3)
        if (self.k or 1) > max_feasible_k:
            raise ClusteringError(f"k is {self.k}, but its students allow at most {max_feasible_k} clusters")
        self.max_k = min(self.max_k, max_feasible_k)

    @property
    def candidate_ks(self) -> list[int]:
        """The numbers of clusters to compare."""
        return sorted({*range(2, self.max_k + 1), self.k or min(2, self.max_k)})


@dataclass(frozen=True)
class Candidate:
    """The fit indices of one method and k, which become a row of the view `cluster_selection`."""

    k: int
    calinski_harabasz: float
    iterations: float = np.nan
    converged: bool = True
    log_likelihood: float = np.nan
    aic: float = np.nan
    bic: float = np.nan
    sabic: float = np.nan
    entropy: float = np.nan
    blrt_p: float = np.nan


@dataclass(frozen=True)
class Solution:
    """One method's assignment of the sample to k clusters. `labels` has shape (students,)."""

    labels: IntArray  # from 0
    classify: Callable[[FloatArray], IntArray]  # assigns other points to the fitted clusters
    membership: FloatArray | float = 1.0
    candidate: Candidate | None = None  # replaces the search's candidate for this k, if more starts were run


def create_canonical_sample(points: FloatArray, weights: FloatArray) -> tuple[Sample, IntArray]:
    """Return a sample whose row order depends only on the values, and the indices that sort the input into it.

    Args:
        points: Shape (students, domains).
        weights: Not negative, shape (students,). They are scaled to sum to the number of students.
    """
    if not (weights >= 0).all() or (len(weights) and not 0 < weights.sum() < np.inf):
        raise ClusteringError("its weights must be finite and not negative, and not all 0")
    order = np.lexsort([weights, *points.T[::-1]])
    ordered = weights[order]
    return Sample(points[order], np.maximum(ordered * len(ordered) / (ordered.sum() or 1), 1e-9)), order


def compute_cluster_means(sample: Sample, labels: IntArray) -> FloatArray:
    """Return the weighted means by `labels`, shape (clusters, domains); infinite for an empty cluster."""
    totals = np.bincount(labels, sample.weights)
    sums = np.column_stack([np.bincount(labels, sample.weights * column) for column in sample.columns])
    return np.divide(sums, totals[:, None], out=np.full(sums.shape, np.inf), where=totals[:, None] > 0)


def rank_clusters(sample: Sample, labels: IntArray) -> IntArray:
    """Return the cluster number of each label, shape (MAX_K,): from 1 by ascending mean, with empty clusters last.

    Args:
        sample: The clustered points.
        labels: Each student's cluster index, from 0.
    """
    means = np.full(MAX_K, np.inf)
    means[: labels.max() + 1] = compute_cluster_means(sample, labels).mean(axis=1)
    return 1 + np.argsort(np.argsort(means, kind="stable"))
