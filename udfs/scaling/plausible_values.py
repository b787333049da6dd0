"""Draws from each student's exact posterior, by independence Metropolis sampling.

The proposal is the Gaussian of expectation propagation, mixed with the prior. The mixture bounds the importance weights,
so the chain also finds the heavy lower tail that guessing gives.
"""

import numpy as np

from udfs.arrays import FloatArray, IntArray
from udfs.irt.estimation import Fit
from udfs.irt.posterior import STUDENTS_PER_BLOCK, Posterior, fill_likelihood, infer_posterior, multiply_by_site
from udfs.irt.responses import Responses
from udfs.jit import kernel
from udfs.parallel import map_in_parallel

STEPS_PER_DRAW = 20
PRIOR_SHARE = 0.15
MAX_GRID_EXTENSIONS = 10


def draw_plausible_values(fit: Fit, responses: Responses, dimension: IntArray, n_draws: int, seed: int) -> FloatArray:
    """Return plausible values in logits, shape (students, dimensions, draws).

    Args:
        fit: The fitted model.
        responses: Those of the fitted students. They may be scored differently than in the fit.
        dimension: Each item's dimension index, shape (items,).
        n_draws: The number of plausible values per student and dimension.
        seed: The seed of the random number generator.
    """
    prior, n = fit.prior, len(fit.prior.means)
    posterior = _infer_posteriors(fit, responses, dimension)
    nodes, sites = posterior.nodes, posterior.sites
    table = fit.items.compute_probabilities(nodes[dimension]).reshape(-1, nodes.shape[1])
    cell_dimension = np.repeat(dimension, responses.n_scores)

    def draw_block(start: int) -> FloatArray:
        rows = slice(start, start + STUDENTS_PER_BLOCK)
        return _draw_block(
            responses.offsets[start : rows.stop + 1], responses.cells, cell_dimension, table, nodes,
            prior.group[rows], prior.covariances, prior.means[rows], sites[rows] * (sites[rows, :, :1] > 0),
            n_draws, np.random.default_rng([seed, start]),
        )  # fmt: skip

    return np.concatenate(map_in_parallel(draw_block, range(0, n, STUDENTS_PER_BLOCK)))


def _infer_posteriors(fit: Fit, responses: Responses, dimension: IntArray) -> Posterior:
    """Run the E step, and repeat it on a wider grid while a posterior mean is within two prior sd of the grid's end."""
    prior, posterior, weights = fit.prior, fit.posterior, np.ones(len(fit.prior.means))
    for _ in range(MAX_GRID_EXTENSIONS):
        nodes = prior.build_grid(fit.posterior.smallest_sd / 2, posterior.means)
        posterior = infer_posterior(responses, weights, fit.items, dimension, prior, nodes, posterior.sites)
        margins = np.minimum(posterior.means - nodes[:, 0], nodes[:, -1] - posterior.means)
        if (margins > 2 * prior.largest_sd).all():
            break
    return posterior


def to_reporting_scale(draws: FloatArray, weights: FloatArray, mean: float, sd: float) -> FloatArray:
    """Return `draws` transformed linearly, so that each dimension has `mean` and `sd` over all its draws.

    Args:
        draws: Shape (students, dimensions, draws).
        weights: Shape (students,).
        mean: The weighted mean of the result.
        sd: The weighted standard deviation of the result.
    """
    centred = draws - np.average(draws, axis=0, weights=weights).mean(axis=1, keepdims=True)
    return mean + sd * centred / np.sqrt(np.average(centred**2, axis=0, weights=weights).mean(axis=1, keepdims=True))


@kernel
def _fill_cholesky(covariance: FloatArray, factor: FloatArray) -> None:
    """Write the lower Cholesky factor of `covariance` into `factor`."""
    for a in range(len(covariance)):
        for b in range(a + 1):
            remainder = covariance[a, b]
            for c in range(b):
                remainder -= factor[a, c] * factor[b, c]
            factor[a, b] = np.sqrt(max(remainder, 1e-12)) if a == b else remainder / factor[b, b]


@kernel
def _interpolate(values: FloatArray, nodes: FloatArray, d: int, x: float) -> float:
    """Return `values[d]` at `x`, by the cubic through the four nearest nodes. It is constant outside the grid."""
    n = nodes.shape[1]
    position = min(max((x - nodes[d, 0]) / (nodes[d, 1] - nodes[d, 0]), 0.0), n - 1.0)
    q = min(max(int(position), 1), n - 3)
    t = position - q
    outer = t * (t - 1) * ((t + 1) * values[d, q + 2] - (t - 2) * values[d, q - 1]) / 6
    return outer + (t + 1) * (t - 2) * ((t - 1) * values[d, q] - t * values[d, q + 1]) / 2


@kernel
def _draw_block(
    offsets: IntArray,
    cells: IntArray,
    cell_dimension: IntArray,
    table: FloatArray,
    nodes: FloatArray,
    group: IntArray,
    covariances: FloatArray,
    means: FloatArray,
    sites: FloatArray,
    n_draws: int,
    random: np.random.Generator,
) -> FloatArray:
    """Run one chain per student of a block, and return every STEPS_PER_DRAW-th state as a draw."""
    n, n_dimensions = means.shape
    draws, likelihood = np.empty((n, n_dimensions, n_draws)), np.empty(nodes.shape)
    n_items, noise, proposal = np.zeros(n_dimensions, np.int64), np.empty(n_dimensions), np.empty(n_dimensions)
    centres, factors = np.empty((2, n_dimensions)), np.zeros((2, n_dimensions, n_dimensions))  # prior, Gaussian
    for i in range(n):
        fill_likelihood(cells[offsets[i] : offsets[i + 1]], cell_dimension, table, likelihood, n_items)
        for d in range(n_dimensions):
            centres[0, d] = centres[1, d] = means[i, d]
            for q in range(nodes.shape[1]):
                likelihood[d, q] = np.log(likelihood[d, q] + 1e-300)
        covariance, log_integral = covariances[group[i]].copy(), 0.0
        _fill_cholesky(covariance, factors[0])
        for d in range(n_dimensions):
            log_integral += multiply_by_site(centres[1], covariance, d, sites[i, d, 0], sites[i, d, 1])
        _fill_cholesky(covariance, factors[1])

        current_log_weight = -np.inf
        for step in range(n_draws * STEPS_PER_DRAW):
            source, log_likelihood, log_sites = int(random.random() > PRIOR_SHARE), 0.0, -log_integral
            for a in range(n_dimensions):
                noise[a], x = random.standard_normal(), centres[source, a]
                for b in range(a + 1):
                    x += factors[source, a, b] * noise[b]
                proposal[a] = x
                log_likelihood += _interpolate(likelihood, nodes, a, x)
                log_sites += x * (sites[i, a, 1] - 0.5 * sites[i, a, 0] * x)
            # The log ratio of posterior to proposal density, in which the prior cancels.
            log_weight = log_likelihood - np.logaddexp(np.log(PRIOR_SHARE), np.log(1 - PRIOR_SHARE) + log_sites)
            if log_weight + random.standard_exponential() > current_log_weight:
                current_log_weight = log_weight
                for a in range(n_dimensions):
                    for draw_index in range(step // STEPS_PER_DRAW, n_draws):
                        draws[i, a, draw_index] = proposal[a]
    return draws
