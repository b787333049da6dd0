"""Weighted k-means by Lloyd's algorithm, from many starts."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from udfs.arrays import FloatArray, IntArray
from udfs.jit import kernel
from udfs.parallel import map_in_parallel
from udfs.typology.sample import Sample, compute_squared_distances

TILE_SIZE = 512
MAX_ITER = 1000


@dataclass(frozen=True)
class CentroidFit:
    """A fit of k-means or fuzzy c-means. `criterion` is the weighted sum of squares that it minimises."""

    centres: FloatArray  # (clusters, domains)
    criterion: float
    n_iter: int
    converged: bool


def find_nearest_centre(points: FloatArray, centres: FloatArray) -> IntArray:
    """Return the index in `centres` (clusters, domains) that is nearest to each of `points` (points, domains)."""
    return compute_squared_distances(points, centres).argmin(axis=1)


def sample_initial_centres(sample: Sample, k: int, random: np.random.Generator) -> FloatArray:
    """Return `k` initial centres by k-means++ (Arthur & Vassilvitskii 2007), shape (k, domains)."""
    return sample.points[_sample_centre_indices(sample.columns, sample.weights, random.random(k))]


def fit_from_start(sample: Sample, start: FloatArray) -> CentroidFit:
    """Run Lloyd's algorithm from the centres `start`, shape (clusters, domains).

    Distances are in single precision, which is twice as fast. Sums, centres and the criterion are in double precision.
    """
    centres = start - sample.mean
    explained, n_iter = _run_lloyd(sample.centred, sample.centred_float32, sample.weights, centres)
    total = sample.weights.sum() * np.sum(sample.sd**2)
    return CentroidFit(centres + sample.mean, max(total - explained, 0), n_iter, False)


def fit_multistart(sample: Sample, k: int, n_starts: int, seed: int) -> CentroidFit:
    """Return the best fit of `k` clusters from up to `n_starts` starts.

    Half of the starts are by k-means++. The others perturb the best solution so far, which has many local optima
    nearby.
    """
    random = np.random.default_rng([seed, k])
    starts = [sample_initial_centres(sample.trial_subsample, k, random) for _ in range(-(-n_starts // 2))]
    n_perturbations = n_starts // 2 * len(sample.trial_subsample.weights) // len(sample.weights)
    trials = map_in_parallel(partial(fit_from_start, sample.trial_subsample), starts)
    best_fit = fit_from_start(sample, min(trials, key=lambda fit: fit.criterion).centres)
    radius = np.sqrt(best_fit.criterion / sample.weights.sum() / len(sample.mean))
    for _ in range(n_perturbations):
        perturbed_fit = fit_from_start(sample, random.normal(best_fit.centres, radius * random.uniform(0.02, 0.5)))
        best_fit = min(best_fit, perturbed_fit, key=lambda fit: fit.criterion)
    return _refine_in_double_precision(sample, best_fit)


def _refine_in_double_precision(sample: Sample, fit: CentroidFit) -> CentroidFit:
    """Continue `fit` in double precision, which reassigns only points whose distances were tied in single precision."""
    centres = fit.centres
    for n_iter in range(fit.n_iter, MAX_ITER):
        labels = find_nearest_centre(sample.points, centres)
        totals = np.bincount(labels, sample.weights, len(centres))[:, None]
        sums = np.column_stack([np.bincount(labels, sample.weights * x, len(centres)) for x in sample.columns])
        centres, previous_centres = np.divide(sums, totals, out=centres.copy(), where=totals > 0), centres
        if np.allclose(centres, previous_centres, rtol=1e-11, atol=1e-11 * sample.sd.min()):
            return CentroidFit(
                centres, sample.weights @ ((sample.points - centres[labels]) ** 2).sum(axis=1), n_iter, True
            )
    return CentroidFit(centres, fit.criterion, MAX_ITER, False)


@kernel
def fill_squared_distances(columns: FloatArray, start: int, centre: FloatArray, squares: FloatArray) -> None:
    """Fill `squares` with the squared distances from `centre` of the points in `columns` from index `start` on."""
    squares.fill(0.0)
    for d in range(len(centre)):
        x, coordinate = columns[d, start : start + len(squares)], centre[d]
        for i in range(len(squares)):
            squares[i] += (x[i] - coordinate) ** 2


@kernel
def _sample_centre_indices(columns: FloatArray, weights: FloatArray, draws: FloatArray) -> IntArray:
    """Return the index of one k-means++ centre for each uniform random number in `draws`."""
    n = len(weights)
    indices, sampling_weights, squares = np.zeros(len(draws), np.int64), weights.copy(), np.empty(n)
    for c, draw in enumerate(draws):
        remainder = draw * sampling_weights.sum()
        while indices[c] < n - 1 and remainder >= sampling_weights[indices[c]]:
            remainder -= sampling_weights[indices[c]]
            indices[c] += 1
        fill_squared_distances(columns, 0, columns[:, indices[c]].copy(), squares)
        for i in range(n):
            sampling_weights[i] = min(sampling_weights[i], weights[i] * squares[i]) if c else weights[i] * squares[i]
    return indices


@kernel
def _run_lloyd(
    columns: FloatArray, columns_float32: np.ndarray, weights: FloatArray, centres: FloatArray
) -> tuple[float, int]:
    """Update `centres` in place until no label changes. Return the between-cluster sum of squares and `n_iter`."""
    (k, n_domains), n = centres.shape, len(weights)
    # Cluster index k stands for unassigned.
    labels, sums, counts = np.full(n, k, np.int32), np.zeros((k + 1, n_domains)), np.zeros(k + 1)
    squares, min_squares, nearest = (
        np.zeros(TILE_SIZE, np.float32),
        np.empty(TILE_SIZE, np.float32),
        np.zeros(TILE_SIZE, np.int32),
    )
    sizes, n_iter, n_moved = np.zeros(k + 1, np.int64), 0, 1
    while n_moved and n_iter < MAX_ITER // 2:
        n_iter, n_moved = n_iter + 1, 0
        for start in range(0, n, TILE_SIZE):
            size = min(TILE_SIZE, n - start)
            min_squares.fill(np.inf)
            for c in range(k):
                for d in range(n_domains - 1):
                    x, coordinate = columns_float32[d, start : start + size], np.float32(centres[c, d])
                    for i in range(size):
                        squares[i] = (squares[i] if d else np.float32(0)) + (x[i] - coordinate) * (x[i] - coordinate)
                x, coordinate = (
                    columns_float32[n_domains - 1, start : start + size],
                    np.float32(centres[c, n_domains - 1]),
                )
                for i in range(size):
                    square = squares[i] + (x[i] - coordinate) * (x[i] - coordinate)
                    nearest[i] = np.int32(c) if square < min_squares[i] else nearest[i]
                    min_squares[i] = min(square, min_squares[i])
            weight, assigned = weights[start : start + size], labels[start : start + size]
            for i in range(size):
                if nearest[i] != assigned[i]:
                    for cluster, sign in ((assigned[i], -1), (nearest[i], 1)):
                        sizes[cluster] += sign
                        counts[cluster] += sign * weight[i]
                        for d in range(n_domains):
                            sums[cluster, d] += sign * weight[i] * columns[d, start + i]
                    assigned[i] = nearest[i]
                    n_moved += 1
        for c in range(k):
            for d in range(n_domains if sizes[c] else 0):
                centres[c, d] = sums[c, d] / counts[c]
    explained = 0.0
    for c in range(k):
        for d in range(n_domains if sizes[c] else 0):
            explained += sums[c, d] * centres[c, d]
    return explained, n_iter
