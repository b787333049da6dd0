"""Weighted fuzzy c-means with m = 2 (Bezdek 1981)."""

from functools import partial

import numpy as np

from udfs.acceleration import find_fixed_point
from udfs.arrays import FloatArray
from udfs.jit import kernel
from udfs.parallel import map_in_parallel
from udfs.typology.kmeans import MAX_ITER, TILE_SIZE, CentroidFit, fill_squared_distances, sample_initial_centres
from udfs.typology.sample import Sample, compute_squared_distances

DISTANCE_EPSILON = 1e-100  # keeps the membership of a point on a centre defined


def compute_memberships(points: FloatArray, centres: FloatArray) -> FloatArray:
    """Return the membership of `points` (points, domains) in each of `centres`, shape (points, clusters)."""
    inverse_distances = 1 / (compute_squared_distances(points, centres) + DISTANCE_EPSILON)
    return inverse_distances / inverse_distances.sum(axis=1, keepdims=True)


def fit_from_start(sample: Sample, start: FloatArray) -> CentroidFit:
    """Return the local optimum that is reached from the centres `start`, shape (clusters, domains)."""
    unit = np.sqrt(np.mean(sample.sd**2))  # common to all domains, so the memberships do not change

    def run_step(scaled: FloatArray) -> tuple[FloatArray, float]:
        centres, criterion = _update_centres(sample.columns, sample.weights, unit * scaled.reshape(start.shape))
        return centres.ravel() / unit, -1e4 * criterion / unit**2

    fixed_point = find_fixed_point(run_step, start.ravel() / unit, MAX_ITER)
    centres, _ = _update_centres(sample.columns, sample.weights, unit * fixed_point.parameters.reshape(start.shape))
    return CentroidFit(
        centres, _update_centres(sample.columns, sample.weights, centres)[1], fixed_point.n_iter, fixed_point.converged
    )


def fit_multistart(sample: Sample, initial_centres: FloatArray, n_starts: int, seed: int) -> CentroidFit:
    """Return the best fit from `initial_centres`, shape (clusters, domains), and `n_starts` − 1 k-means++ starts."""
    random = np.random.default_rng([seed, len(initial_centres)])
    starts = [
        initial_centres,
        *(sample_initial_centres(sample.trial_subsample, len(initial_centres), random) for _ in range(n_starts - 1)),
    ]
    if n_starts > 1 and sample.trial_subsample is not sample:
        trials = map_in_parallel(partial(fit_from_start, sample.trial_subsample), starts)
        starts = [initial_centres, min(trials, key=lambda fit: fit.criterion).centres]
    return min(map_in_parallel(partial(fit_from_start, sample), starts), key=lambda fit: fit.criterion)


@kernel
def _update_centres(columns: FloatArray, weights: FloatArray, centres: FloatArray) -> tuple[FloatArray, float]:
    """Return the means weighted by squared membership, and Σ weight·membership²·distance² at `centres`."""
    (k, n_domains), n = centres.shape, len(weights)
    inverse_distances, total = np.empty((k, TILE_SIZE)), np.empty(TILE_SIZE)
    sums, counts, criterion = np.zeros(centres.shape), np.zeros(k), 0.0
    for start in range(0, n, TILE_SIZE):
        size = min(TILE_SIZE, n - start)
        weight = weights[start : start + size]
        total.fill(0.0)
        for c in range(k):
            inverse_distance = inverse_distances[c, :size]
            fill_squared_distances(columns, start, centres[c], inverse_distance)
            for i in range(size):
                inverse_distance[i] = 1 / (inverse_distance[i] + DISTANCE_EPSILON)
                total[i] += inverse_distance[i]
        for i in range(size):
            total[i] = 1 / total[i]
            criterion += weight[i] * total[i]
        for c in range(k):
            share, count = inverse_distances[c, :size], 0.0
            for i in range(size):
                share[i] = weight[i] * (share[i] * total[i]) ** 2
                count += share[i]
            counts[c] += count
            for d in range(n_domains):
                x, moment = columns[d, start : start + size], 0.0
                for i in range(size):
                    moment += share[i] * x[i]
                sums[c, d] += moment
    for c in range(k):
        for d in range(n_domains):
            sums[c, d] /= counts[c]
    return sums, criterion
