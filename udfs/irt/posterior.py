"""Students' posteriors, by expectation propagation with one-dimensional quadrature (Minka 2001).

Every item measures one dimension, so the likelihood is a product of functions of one variable. Each is replaced by a
Gaussian site that matches the posterior's mean and variance. With one dimension this is plain quadrature.
"""

from dataclasses import dataclass

import numpy as np

from udfs.arrays import FloatArray, IntArray
from udfs.irt.items import Items
from udfs.irt.responses import Responses
from udfs.jit import kernel
from udfs.parallel import map_in_parallel

STUDENTS_PER_BLOCK = 16_384  # fixed, so that sums do not depend on the number of threads
MAX_NODES = 512
MAX_SWEEPS = 30
# The grid's margins beyond the prior and posterior means, in prior standard deviations.
PRIOR_MARGIN, POSTERIOR_MARGIN = 6, 3


@dataclass(frozen=True)
class Prior:
    """θ ~ N(means[i], covariances[group[i]]) for student i."""

    means: FloatArray  # (students, dimensions)
    covariances: FloatArray  # (groups, dimensions, dimensions)
    group: IntArray  # (students,)

    @property
    def largest_sd(self) -> FloatArray:
        """The largest standard deviation of any group, shape (dimensions,)."""
        return np.sqrt(np.diagonal(self.covariances, axis1=1, axis2=2).max(axis=0))

    def build_grid(self, posterior_sd: FloatArray, posterior_means: FloatArray) -> FloatArray:
        """Return evenly spaced nodes, shape (dimensions, nodes), that resolve posteriors as narrow as `posterior_sd`.

        At a spacing of 1.2 standard deviations the trapezoid rule integrates a normal density within 3e-6.
        The nodes also cover `posterior_means`, those of an earlier E step: in a homogeneous population, a student
        without a correct answer can lie beyond PRIOR_MARGIN.
        """
        sd = self.largest_sd
        low = np.minimum(
            self.means.min(axis=0) - PRIOR_MARGIN * sd, posterior_means.min(axis=0) - POSTERIOR_MARGIN * sd
        )
        high = np.maximum(
            self.means.max(axis=0) + PRIOR_MARGIN * sd, posterior_means.max(axis=0) + POSTERIOR_MARGIN * sd
        )
        min_node_count = ((high - low) / np.minimum(1.2 * posterior_sd, 0.3 * sd)).max()
        return np.ascontiguousarray(np.linspace(low, high, min(8 * int(min_node_count / 8 + 1), MAX_NODES), axis=1))


@dataclass(frozen=True)
class Posterior:
    """The result of an E step: the posterior moments, and the sufficient statistics for the M step."""

    log_likelihood: float  # weighted
    means: FloatArray  # (students, dimensions)
    covariance_sums: FloatArray  # (groups, dimensions, dimensions), weighted
    smallest_sd: FloatArray  # (dimensions,)
    counts: FloatArray  # (items, scores, nodes): expected weighted numbers of responses
    nodes: FloatArray  # (dimensions, nodes)
    sites: FloatArray  # (students, dimensions, 2): precision, and precision times mean


def infer_posterior(
    responses: Responses,
    weights: FloatArray,
    items: Items,
    dimension: IntArray,
    prior: Prior,
    nodes: FloatArray,
    sites: FloatArray,
) -> Posterior:
    """Run the E step, and return the students' posteriors.

    Args:
        responses: The students' responses.
        weights: Shape (students,).
        items: The current item parameters.
        dimension: Each item's dimension index, shape (items,).
        prior: The current latent distribution.
        nodes: Evenly spaced, shape (dimensions, nodes).
        sites: The initial sites, shape (students, dimensions, 2): those of the previous step, or zeros.
    """
    probabilities = items.compute_probabilities(nodes[dimension])
    table = probabilities.reshape(-1, nodes.shape[1])
    cell_dimension = np.repeat(dimension, responses.n_scores)
    means, sites = prior.means.copy(), sites.copy()

    def infer_block(start: int) -> tuple[float, FloatArray, FloatArray, FloatArray]:
        rows = slice(start, start + STUDENTS_PER_BLOCK)
        offsets = responses.offsets[start : rows.stop + 1]
        return _infer_block(
            offsets, responses.cells, cell_dimension, table, nodes,
            weights[rows], prior.group[rows], prior.covariances, means[rows], sites[rows],
        )  # fmt: skip

    blocks = map_in_parallel(infer_block, range(0, len(weights), STUDENTS_PER_BLOCK))
    log_likelihood, covariance_sums, min_variances, counts = (
        np.array(results) for results in zip(*blocks, strict=True)
    )
    return Posterior(
        float(log_likelihood.sum()),
        means,
        covariance_sums.sum(axis=0),
        np.sqrt(min_variances.min(axis=0)),
        counts.sum(axis=0).reshape(probabilities.shape),
        nodes,
        sites,
    )


@kernel
def fill_likelihood(
    cells: IntArray, cell_dimension: IntArray, table: FloatArray, likelihood: FloatArray, n_items: IntArray
) -> float:
    """Compute one student's rescaled likelihood, and return the log of the factor that was divided out.

    Args:
        cells: The student's responses, as in `Responses`.
        cell_dimension: The dimension index of every cell.
        table: P(cell | θ), shape (cells, nodes).
        likelihood: Receives the likelihood, shape (dimensions, nodes).
        n_items: Receives the number of responses in each dimension.
    """
    likelihood.fill(1.0)
    n_items.fill(0)
    log_factor = 0.0
    for cell in cells:
        d = cell_dimension[cell]
        for q in range(table.shape[1]):
            likelihood[d, q] *= table[cell, q]
        n_items[d] += 1
        if n_items[d] % 32 == 0:  # long tests would underflow
            total = 1e-300
            for q in range(table.shape[1]):
                total += likelihood[d, q]
            for q in range(table.shape[1]):
                likelihood[d, q] /= total
            log_factor += np.log(total)
    return log_factor


@kernel
def _compute_log_site_integral(mean: float, variance: float, precision: float, shift: float) -> float:
    """Return log ∫ N(θ; mean, variance)·exp(shift·θ − precision·θ²/2) dθ."""
    scale = 1 + precision * variance
    residual = shift - precision * mean
    return shift * mean - 0.5 * (precision * mean * mean - variance * residual * residual / scale + np.log(scale))


@kernel
def multiply_by_site(mean: FloatArray, covariance: FloatArray, d: int, precision: float, shift: float) -> float:
    """Multiply a Gaussian in place by a site, and return the log of the product's integral.

    Args:
        mean: Shape (dimensions,).
        covariance: Shape (dimensions, dimensions).
        d: The index of the site's dimension.
        precision: The site's precision.
        shift: The site's precision times its mean.
    """
    variance = covariance[d, d]
    log_integral = _compute_log_site_integral(mean[d], variance, precision, shift)
    scale = 1 + precision * variance
    scaled_residual = (shift - precision * mean[d]) / scale
    for a in range(len(mean)):
        mean[a] += covariance[a, d] * scaled_residual
        if a != d:
            for b in range(len(mean)):
                if b != d:
                    covariance[a, b] -= precision / scale * covariance[a, d] * covariance[d, b]
    for a in range(len(mean)):
        covariance[d, a] = covariance[a, d] = covariance[a, d] / scale
    return log_integral


@kernel
def _compute_tilted_moments(
    mean: float, variance: float, nodes: FloatArray, likelihood: FloatArray, tilted: FloatArray, d: int
) -> tuple[float, float, float]:
    """Fill `tilted[d]` with N(mean, variance) · likelihood, normalised. Return its log integral, mean and variance."""
    n = nodes.shape[1]
    step = nodes[d, 1] - nodes[d, 0]
    # On evenly spaced nodes the ratio of adjacent normal densities is geometric, which saves an exp per node.
    peak = min(max(int((mean - nodes[d, 0]) / step + 0.5), 0), n - 1)
    offset = nodes[d, peak] - mean
    decay = np.exp(-step * step / variance)
    for direction, end in ((1, n), (-1, -1)):
        density, ratio = 1.0, np.exp(-(direction * offset + step / 2) * step / variance)
        for q in range(peak, end, direction):
            tilted[d, q] = density
            density = density * ratio if density > 1e-100 else 0.0
            ratio *= decay
    total, first_moment, second_moment = 1e-300, 0.0, 0.0
    for q in range(n):
        tilted[d, q] *= likelihood[d, q]
        total += tilted[d, q]
        first_moment += tilted[d, q] * (nodes[d, q] - mean)
        second_moment += tilted[d, q] * (nodes[d, q] - mean) ** 2
    for q in range(n):
        tilted[d, q] /= total
    first_moment /= total
    log_integral = np.log(total * step / np.sqrt(2 * np.pi * variance)) - offset * offset / (2 * variance)
    return (
        log_integral,
        mean + first_moment,
        max(second_moment / total - first_moment * first_moment, min(variance, step * step / 12)),
    )


@kernel
def _infer_block(
    offsets: IntArray,
    cells: IntArray,
    cell_dimension: IntArray,
    table: FloatArray,
    nodes: FloatArray,
    weights: FloatArray,
    group: IntArray,
    covariances: FloatArray,
    means: FloatArray,
    sites: FloatArray,
) -> tuple[float, FloatArray, FloatArray, FloatArray]:
    """Overwrite the prior `means` of a block of students with their posterior means, and update `sites`.

    Returns:
        The block's log-likelihood, covariance sums, smallest posterior variances and expected counts, as in
        `Posterior`.
    """
    n_dimensions = len(nodes)
    likelihood, tilted = np.zeros(nodes.shape), np.zeros(nodes.shape)
    counts, covariance_sums = np.zeros(table.shape), np.zeros(covariances.shape)
    covariance = np.zeros((n_dimensions, n_dimensions))
    min_variances, site_scales = np.full(n_dimensions, np.inf), np.zeros(n_dimensions)
    n_items = np.zeros(n_dimensions, np.int64)
    log_likelihood = 0.0
    for i in range(len(weights)):
        student_cells, mean = cells[offsets[i] : offsets[i + 1]], means[i]
        evidence = fill_likelihood(student_cells, cell_dimension, table, likelihood, n_items)
        for a in range(n_dimensions):
            for b in range(n_dimensions):
                covariance[a, b] = covariances[group[i], a, b]
        n_measured = 0
        for d in range(n_dimensions):
            site_scales[d] = 0.0
            n_measured += n_items[d] > 0
            if n_dimensions > 1 and sites[i, d, 0] > 0:
                evidence += multiply_by_site(mean, covariance, d, sites[i, d, 0], sites[i, d, 1])
            else:  # guessing can make a precision negative, which is valid only with the other sites of its sweep
                sites[i, d, 0] = sites[i, d, 1] = 0.0
        for _ in range(MAX_SWEEPS if n_measured > 1 else 1):
            change = 0.0
            for d in range(n_dimensions):
                cavity_precision = 1 / covariance[d, d] - sites[i, d, 0]
                if n_items[d] == 0 or cavity_precision <= 0:
                    continue
                cavity_mean = (mean[d] / covariance[d, d] - sites[i, d, 1]) / cavity_precision
                log_integral, new_mean, new_variance = _compute_tilted_moments(
                    cavity_mean, 1 / cavity_precision, nodes, likelihood, tilted, d
                )
                change = max(change, abs(new_mean - mean[d]), abs(new_variance - covariance[d, d]))
                precision = 1 / new_variance - 1 / covariance[d, d]
                shift = new_mean / new_variance - mean[d] / covariance[d, d]
                evidence += multiply_by_site(mean, covariance, d, precision, shift)
                sites[i, d, 0] += precision
                sites[i, d, 1] += shift
                site_scales[d] = log_integral - _compute_log_site_integral(
                    cavity_mean, 1 / cavity_precision, sites[i, d, 0], sites[i, d, 1]
                )
            if change < 1e-5:
                break
        weight = weights[i]
        for a in range(n_dimensions):
            evidence += site_scales[a]
            min_variances[a] = min(min_variances[a], covariance[a, a])
            for b in range(n_dimensions):
                covariance_sums[group[i], a, b] += weight * covariance[a, b]
        log_likelihood += weight * evidence
        for cell in student_cells:
            d = cell_dimension[cell]
            for q in range(table.shape[1]):
                counts[cell, q] += weight * tilted[d, q]
    return log_likelihood, covariance_sums, min_variances, counts
