"""Latent profile analysis: a Gaussian mixture with diagonal covariance, for each number of classes."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import softmax, xlogy

from udfs.arrays import FloatArray
from udfs.parallel import map_in_parallel
from udfs.typology.kmeans import sample_initial_centres
from udfs.typology.mixture_likelihood import COLLAPSED, CONVERGED, maximize_likelihood
from udfs.typology.sample import Sample, compute_squared_distances

TOLERANCE = 1e-4  # log-likelihood gained in ten steps
MAX_PASSES = 5000
TRIAL_PASSES = 30
BIC_INCREASES_TO_STOP = 3


@dataclass(frozen=True)
class SearchOptions:
    """The number of starts and the convergence tolerance for each k."""

    n_starts: int
    n_finalists: int  # the starts that are run to convergence
    tolerance: float


FULL_SEARCH = SearchOptions(8, 2, TOLERANCE)
COARSE_SEARCH = SearchOptions(4, 1, 1e-2)  # for when only the lowest BIC is needed, to about one unit


@dataclass(frozen=True)
class Mixture:
    """The parameters of a mixture and, once it is fitted, its log-likelihood."""

    shares: FloatArray  # (classes,)
    means: FloatArray  # (classes, domains)
    variances: FloatArray  # (classes, domains)
    equal_variances: bool  # whether all classes have the same variances
    log_likelihood: float = np.nan
    n_iter: int = 0
    converged: bool = False

    @property
    def n_parameters(self) -> int:
        k, n_domains = self.means.shape
        return k - 1 + k * n_domains + (1 if self.equal_variances else k) * n_domains

    def compute_criterion(self, penalty: float) -> float:
        """Return AIC for a `penalty` of 2, BIC for ln n, and SABIC for ln((n + 2) / 24)."""
        return -2 * self.log_likelihood + penalty * self.n_parameters

    def compute_memberships(self, points: FloatArray) -> FloatArray:
        """Return the posterior class probabilities of `points` (points, domains), shape (points, classes)."""
        constants = np.log(self.shares + 1e-300) - 0.5 * np.log(self.variances).sum(axis=1)
        return softmax(constants - 0.5 * compute_squared_distances(points, self.means, 1 / self.variances), axis=1)

    def compute_entropy(self, sample: Sample) -> float:
        """Return the relative entropy: 1 if all students are classified with certainty, 0 for uniform posteriors."""
        if len(self.shares) == 1:
            return np.nan
        memberships = self.compute_memberships(sample.points)
        return 1 + np.average(xlogy(memberships, memberships).sum(axis=1), weights=sample.weights) / np.log(
            len(self.shares)
        )


def fit_from_start(
    sample: Sample, start: Mixture, max_passes: int = MAX_PASSES, tolerance: float = TOLERANCE
) -> Mixture | None:
    """Return the local maximum that is reached from `start`, or None if a class's variance collapses."""
    mean, sd = sample.mean, sample.sd
    parameters = np.column_stack(
        [np.log(start.shares + 1e-300), (start.means - mean) / sd, np.log(start.variances / sd**2)]
    )
    parameters, value, n_passes, state = maximize_likelihood(
        sample.standardised, sample.weights, parameters, start.equal_variances, tolerance, max_passes
    )
    if state == COLLAPSED:
        return None
    means, log_variances = np.split(parameters[:, 1:], 2, axis=1)
    return Mixture(
        softmax(parameters[:, 0]), mean + sd * means, np.exp(log_variances) * sd**2, start.equal_variances,
        value - sample.weights.sum() * np.log(sd).sum(), start.n_iter + n_passes, state == CONVERGED,
    )  # fmt: skip


def search_class_counts(
    sample: Sample,
    equal_variances: bool,
    max_k: int,
    seed: int,
    min_search_k: int = 1,
    search_options: SearchOptions = FULL_SEARCH,
) -> dict[int, Mixture | None]:
    """Return the best fit for each k = 1, 2, ..., or None for a k at which every start collapsed.

    The search runs at least to `min_search_k`. Beyond that it stops at `max_k`, or after BIC_INCREASES_TO_STOP
    consecutive increases of BIC.
    """
    penalty = np.log(sample.weights.sum())
    smaller_fit = fit_from_start(sample, Mixture(np.ones(1), sample.mean[None], sample.sd[None] ** 2, equal_variances))
    assert smaller_fit is not None
    fits: dict[int, Mixture | None] = {1: smaller_fit}
    n_increases = 0
    for k in range(2, max(max_k, min_search_k) + 1):
        if n_increases >= BIC_INCREASES_TO_STOP and k > min_search_k:
            break
        fits[k] = best_fit = _fit_multistart(sample, smaller_fit, k, search_options, np.random.default_rng([seed, k]))
        n_increases = (
            0
            if best_fit and best_fit.compute_criterion(penalty) < smaller_fit.compute_criterion(penalty)
            else n_increases + 1
        )
        smaller_fit = best_fit or smaller_fit
    return fits


def compute_bootstrap_p_value(
    sample: Sample, null_fit: Mixture, larger_fit: Mixture, n_samples: int, seed: int
) -> float:
    """Return the p-value of the parametric bootstrap test of k − 1 classes against k (McLachlan 1987)."""
    seeds = [[seed, len(larger_fit.shares), sample_index] for sample_index in range(n_samples)]
    log_ratios = np.array(
        map_in_parallel(
            partial(_simulate_null_likelihood_ratio, null_fit, sample.weights), seeds, is_independent_fit=True
        )
    )
    log_ratios = log_ratios[np.isfinite(log_ratios)]
    return float(
        (1 + np.sum(log_ratios >= larger_fit.log_likelihood - null_fit.log_likelihood)) / (1 + len(log_ratios))
    )


def _simulate_null_likelihood_ratio(null_fit: Mixture, weights: FloatArray, seed: list[int]) -> float:
    """Return the log-likelihood gain of one more class in a sample drawn from `null_fit`, or NaN after a collapse."""
    random = np.random.default_rng(seed)
    classes = random.choice(len(null_fit.shares), len(weights), p=null_fit.shares)
    sample = Sample(random.normal(null_fit.means[classes], np.sqrt(null_fit.variances[classes])), weights)
    smaller_fit = fit_from_start(sample, null_fit)
    larger_fit = smaller_fit and _fit_multistart(sample, smaller_fit, len(null_fit.shares) + 1, FULL_SEARCH, random)
    return larger_fit.log_likelihood - smaller_fit.log_likelihood if smaller_fit and larger_fit else np.nan


def _fit_multistart(
    sample: Sample, smaller_fit: Mixture, k: int, search_options: SearchOptions, random: np.random.Generator
) -> Mixture | None:
    """Run every start for TRIAL_PASSES and the best ones to convergence. Return the best fit, or None."""
    starts = list(_generate_starts(sample.trial_subsample, smaller_fit, k, search_options.n_starts, random))
    trials = map_in_parallel(partial(fit_from_start, sample.trial_subsample, max_passes=TRIAL_PASSES), starts)
    ranked = sorted(filter(None, trials), key=lambda trial: -trial.log_likelihood)
    fit_to_convergence = partial(fit_from_start, sample, tolerance=search_options.tolerance)
    for offset in range(0, len(ranked), search_options.n_finalists):
        if final_fits := list(
            filter(None, map_in_parallel(fit_to_convergence, ranked[offset : offset + search_options.n_finalists]))
        ):
            return max(final_fits, key=lambda fit: fit.log_likelihood)
    return None


def _generate_starts(
    sample: Sample, smaller_fit: Mixture, k: int, n_starts: int, random: np.random.Generator
) -> Iterator[Mixture]:
    """Yield initial mixtures of `k` classes.

    The first has quantile groups along the first principal component, the next ones split a class of `smaller_fit`, and
    the rest have k-means++ means.
    """
    points, weights = sample.points, sample.weights
    pooled_variances = np.tile(np.average(smaller_fit.variances, axis=0, weights=smaller_fit.shares), (k, 1))
    scores = (
        sample.standardised.T @ np.linalg.eigh(np.atleast_2d(np.cov(sample.standardised, aweights=weights)))[1][:, -1]
    )
    slices = np.array_split(np.argsort(scores), k)
    yield Mixture(
        np.full(k, 1 / k),
        np.array([points[rows].mean(axis=0) for rows in slices]),
        pooled_variances,
        smaller_fit.equal_variances,
    )

    n_splits = min(len(smaller_fit.shares), n_starts - 2) if len(smaller_fit.shares) == k - 1 else 0
    splits = []
    for c, membership in enumerate(smaller_fit.compute_memberships(points).T if n_splits else []):
        residuals = (points - smaller_fit.means[c]) / np.sqrt(smaller_fit.variances[c])
        count = membership @ weights + 1e-9
        values, vectors = np.linalg.eigh((residuals.T * membership * weights) @ residuals / count)
        splits.append(
            (count * (values[-1] - 1) * abs(values[-1] - 1), c, vectors[:, -1] * np.sqrt(smaller_fit.variances[c]))
        )
    for _, c, direction in sorted(splits, key=lambda split: -split[0])[:n_splits]:
        classes = [*range(k - 1), c]
        shares, means = smaller_fit.shares[classes], smaller_fit.means[classes]
        shares[[c, -1]] /= 2
        means[[c, -1]] += np.outer([-0.6, 0.6], direction)
        yield Mixture(shares, means, smaller_fit.variances[classes], smaller_fit.equal_variances)

    for _ in range(max((n_starts - n_splits) // 2, 1)):
        yield Mixture(
            np.full(k, 1 / k), sample_initial_centres(sample, k, random), pooled_variances, smaller_fit.equal_variances
        )
