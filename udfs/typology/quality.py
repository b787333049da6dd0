"""Internal validity indices of partitions. All are unweighted."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from udfs.arrays import FloatArray, IntArray
from udfs.jit import kernel
from udfs.parallel import map_in_parallel
from udfs.typology.kmeans import fill_squared_distances

BLOCK_SIZE = 512


@dataclass(frozen=True)
class Quality:
    """The indices of one partition with `k` non-empty clusters. An undefined index is NaN."""

    k: int
    within_ss: float
    calinski_harabasz: float
    silhouette: float
    pearson_gamma: float


def compute_within_ss(points: FloatArray, labels: IntArray) -> float:
    """Return the within-cluster sum of squares of `points` (students, domains), for `labels` from 0."""
    centred, sizes = points - points.mean(axis=0), np.maximum(np.bincount(labels), 1)
    return float(np.sum(centred**2) - sum(np.bincount(labels, column) ** 2 @ (1 / sizes) for column in centred.T))


def compute_calinski_harabasz(points: FloatArray, labels: IntArray) -> float:
    """Return the Calinski–Harabasz index of `points` (students, domains) for `labels` from 0, or NaN if undefined."""
    from sklearn.metrics import calinski_harabasz_score  # imported late, since that takes about a second

    sizes = np.bincount(labels)
    representatives = np.zeros(len(sizes), np.int64)
    representatives[labels] = np.arange(len(labels))
    # Without variance within clusters the index is undefined, but scikit-learn returns 1 or amplified rounding error.
    if np.count_nonzero(sizes) < 2 or np.array_equal(points, points[representatives[labels]]):
        return np.nan
    return float(calinski_harabasz_score(points, labels))


def compute_cluster_quality(points: FloatArray, labellings: Sequence[IntArray]) -> list[Quality]:
    """Return the indices of each labelling.

    One pass over the pairs of points serves all labellings: distances are summed per cell of their
    cross-classification.

    Args:
        points: Shape (students, domains).
        labellings: Arrays of cluster labels, each of shape (students,).
    """
    labels = np.array([np.unique(labelling, return_inverse=True)[1] for labelling in labellings])
    cells, cell = np.unique(labels, axis=1, return_inverse=True)
    order = np.argsort(cell, kind="stable")
    points, labels, cell = points[order], labels[:, order], cell[order]
    columns, n = np.ascontiguousarray(points.T), len(points)
    sizes = [np.bincount(labelling) for labelling in labels]
    aggregators = [
        csr_array((np.ones(len(cell_labels)), (cell_labels, np.arange(len(cell_labels))))) for cell_labels in cells
    ]

    def sum_block(start: int) -> FloatArray:
        """Return the block's sums of silhouettes, within-cluster distances and all distances, shape (labellings, 3)."""
        cell_distances = _sum_distances_by_cell(points, columns, cell, start, min(BLOCK_SIZE, n - start))
        rows, results = np.arange(cell_distances.shape[1]), []
        for label, size, aggregator in zip(labels[:, start : start + BLOCK_SIZE], sizes, aggregators, strict=True):
            sums = aggregator @ cell_distances
            within_distances, means = sums[label, rows], sums / size[:, None]
            means[label, rows] = np.inf
            a, b = within_distances / np.maximum(size[label] - 1, 1), means.min(axis=0)
            # A singleton cluster has a silhouette of 0.
            has_silhouette = (size[label] > 1) & (np.maximum(a, b) > 0) & np.isfinite(b)
            results.append(
                [np.sum((b - a)[has_silhouette] / np.maximum(a, b)[has_silhouette]), within_distances.sum(), sums.sum()]
            )
        return np.array(results)

    totals = np.sum(map_in_parallel(sum_block, range(0, n, BLOCK_SIZE)), axis=0)
    n_pairs, qualities = n * (n - 1), []
    for labelling, size, (silhouettes, within_distances, all_distances) in zip(labels, sizes, totals, strict=True):
        silhouette = gamma = np.nan
        if 1 < len(size) < n and all_distances > 0:
            within_pair_share, mean = size @ (size - 1) / n_pairs, all_distances / n_pairs
            variance = 2 * n * n * points.var(axis=0).sum() / n_pairs - mean**2
            silhouette = silhouettes / n
            gamma = (within_pair_share * mean - within_distances / n_pairs) / np.sqrt(
                variance * within_pair_share * (1 - within_pair_share)
            )
        qualities.append(
            Quality(
                len(size),
                compute_within_ss(points, labelling),
                compute_calinski_harabasz(points, labelling),
                silhouette,
                gamma,
            )
        )
    return qualities


@kernel
def _sum_distances_by_cell(
    points: FloatArray, columns: FloatArray, cell: IntArray, start: int, size: int
) -> FloatArray:
    """Return the distances from `size` points at index `start` to all points, summed by cell, shape (cells, size)."""
    sums, squares = np.zeros((cell[-1] + 1, size)), np.empty(size)
    for j in range(len(points)):
        fill_squared_distances(columns, start, points[j], squares)
        row = sums[cell[j]]
        for i in range(size):
            row[i] += np.sqrt(squares[i])
    return sums
