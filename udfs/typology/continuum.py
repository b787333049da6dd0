"""Tests whether a sample has discrete types or is a continuum.

The test is needed because a mixture with diagonal covariance also splits one correlated normal distribution into
classes.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import ndtri

from udfs.arrays import FloatArray
from udfs.typology import lpa
from udfs.typology.sample import Sample

# With weak correlations, two overlapping classes and one factor have the same BIC to within a few units.
MIN_BIC_ADVANTAGE = 10


@dataclass(frozen=True)
class Structure:
    """The result of comparing a mixture with a single normal distribution."""

    bic_gain: float  # the BIC of the best latent profile model minus that of the best normal distribution
    is_continuum: bool


def compute_normal_scores(values: FloatArray, weights: FloatArray) -> FloatArray:
    """Return the normal quantile of each value's weighted mid-rank. All arrays have shape (students,)."""
    _, rank_index = np.unique(values, return_inverse=True)
    shares = np.bincount(rank_index, weights) / weights.sum()
    min_share = 0.5 / len(values)  # a student with a negligible weight must not become an outlier
    return ndtri(np.clip(np.cumsum(shares) - shares / 2, min_share, 1 - min_share))[rank_index]


def classify_structure(sample: Sample, equal_variances: bool, max_k: int, seed: int) -> Structure:
    """Compare the best mixture of up to `max_k` classes with the best normal distribution, by BIC.

    Both are fitted to normal scores, so that skewness alone is no evidence of types.
    """
    weights = sample.weights * sample.weights.sum() / (sample.weights @ sample.weights)  # Kish's effective number
    scores = Sample(np.column_stack([compute_normal_scores(column, weights) for column in sample.columns]), weights)
    n, covariance = weights.sum(), np.cov(scores.columns, aweights=scores.weights, ddof=0)
    if np.linalg.slogdet(covariance)[0] <= 0:  # the domains' normal scores are collinear
        return Structure(np.nan, True)
    normal_bic = compute_best_normal_bic(covariance, n)
    best_mixture = min(
        filter(
            None,
            lpa.search_class_counts(scores, equal_variances, max_k, seed, search_options=lpa.COARSE_SEARCH).values(),
        ),
        key=lambda fit: fit.compute_criterion(np.log(n)),
    )
    gain = best_mixture.compute_criterion(np.log(n)) - normal_bic
    return Structure(gain, gain > -MIN_BIC_ADVANTAGE or len(best_mixture.shares) == 1)  # one class is no typology


def compute_best_normal_bic(covariance: FloatArray, n: float) -> float:
    """Return the lowest BIC of a normal distribution with a full `covariance`, or with 1, 2, ... common factors.

    k classes imply the covariance of k − 1 factors. Against the full covariance alone they would win by having fewer
    parameters, wherever many domains correlate weakly.
    """
    d = len(covariance)
    n_covariances = d * (d + 1) // 2
    parameter_counts = {factors: d * (factors + 1) - factors * (factors - 1) // 2 for factors in range(1, d)}
    deviances = {
        n_parameters: _compute_factor_deviance(covariance, factors)
        for factors, n_parameters in parameter_counts.items()
        if n_parameters < n_covariances
    }
    deviances[n_covariances] = d + np.linalg.slogdet(covariance)[1]
    return float(
        min(
            n * (d * np.log(2 * np.pi) + deviance) + (d + n_parameters) * np.log(n)
            for n_parameters, deviance in deviances.items()
        )
    )


def _compute_factor_deviance(covariance: FloatArray, n_factors: int) -> float:
    """Return the minimum of log|Σ| + tr(Σ⁻¹·S) over Σ = Λ·Λ' + Ψ, with Λ profiled out (Jöreskog 1967)."""

    def compute_deviance(log_psi: FloatArray) -> tuple[float, FloatArray]:
        values, vectors = np.linalg.eigh(covariance * np.exp(-np.add.outer(log_psi, log_psi) / 2))
        is_factor = (np.arange(len(values)) >= len(values) - n_factors) & (values > 1)
        value = log_psi.sum() + np.where(is_factor, np.log(np.maximum(values, 1)) + 1, values).sum()
        return value, vectors**2 @ np.where(is_factor, 0, 1 - values)

    variances = np.log(np.diag(covariance))
    start = -np.log(np.diag(np.linalg.inv(covariance)))
    bounds = np.column_stack([variances - 12, variances])
    return float(minimize(compute_deviance, start, jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-12).fun)
