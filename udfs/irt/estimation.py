"""Marginal maximum likelihood for a between-item model with θ ~ N(Γ·z, Σ) (Bock & Aitkin 1981; Adams et al. 1997)."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from udfs.acceleration import find_fixed_point
from udfs.arrays import FloatArray, IntArray
from udfs.irt import item_step
from udfs.irt.item_step import FreeParameters
from udfs.irt.items import Items
from udfs.irt.posterior import Posterior, Prior, infer_posterior
from udfs.irt.responses import Responses

MAX_ITER = 1000
# A country with fewer students, such as one from a mistyped code, is weighted in proportion to their number.
FULL_WEIGHT_STUDENT_COUNT = 200
RIDGE = 1e-2  # keeps the mean of a group with only extreme scores finite
MIN_VARIANCE = 1e-4  # in any direction; it keeps Σ positive definite


@dataclass(frozen=True)
class Sample:
    """The responses, weights and predictors z of the students to fit."""

    responses: Responses
    weights: FloatArray  # (students,)
    country: IntArray  # (students,), numbered from 0; each has a mean of its own
    predictors: FloatArray  # (students, predictors), the rest of z


@dataclass(frozen=True)
class Model:
    """The specification of a fit: its items, their free parameters and dimensions, and the structure of Σ."""

    items: Items  # holds the supplied parameters; the values of free ones are ignored
    free: FreeParameters
    dimension: IntArray  # (items,), numbered from 0
    variance_by_country: bool


@dataclass(frozen=True)
class Fit:
    """The estimated item parameters and latent regression, with the posteriors of the last E step."""

    items: Items
    prior: Prior
    posterior: Posterior
    misfit: FloatArray  # (items,)
    total_covariance: FloatArray  # Σ plus the covariance of Γ·z
    n_parameters: int
    n_iter: int
    converged: bool

    @property
    def aic(self) -> float:
        return -2 * self.posterior.log_likelihood + 2 * self.n_parameters

    @property
    def bic(self) -> float:
        return -2 * self.posterior.log_likelihood + self.n_parameters * float(np.log(len(self.prior.means)))


def compute_senate_weights(weights: FloatArray, country: IntArray) -> FloatArray:
    """Return weights that sum to the number of students, with the same total in each country.

    A country with fewer than FULL_WEIGHT_STUDENT_COUNT students gets a proportionally smaller total.

    Args:
        weights: The sampling weights, shape (students,).
        country: Each student's country index, from 0.
    """
    totals = np.bincount(country, weights)
    shares = np.minimum(np.bincount(country) / FULL_WEIGHT_STUDENT_COUNT, 1) * (totals > 0)
    return weights * (shares / np.where(totals > 0, totals, 1))[country] * len(weights) / shares.sum()


def fit_model(sample: Sample, model: Model, max_iter: int = MAX_ITER) -> Fit:
    """Fit `model` to `sample` by accelerated EM, in about `max_iter` steps at most.

    A dimension without supplied items gets mean 0, and variance 1 if all its slopes are free. That variance is the
    total over the countries with `variance_by_country`, and the residual variance without.
    """
    em = _EM(sample, model)
    fixed_point = find_fixed_point(em.run_step, em.get_initial_parameters(), max_iter)
    items, prior = em.unpack_parameters(fixed_point.parameters)
    posterior = em.posterior
    return Fit(
        items,
        prior,
        posterior,
        item_step.compute_misfit(items, posterior.counts, posterior.nodes[model.dimension]),
        em.compute_total_covariance(prior.means, prior.covariances),
        len(fixed_point.parameters) - int(em.is_origin_free.sum() + em.is_unit_free.sum()),
        fixed_point.n_iter,
        fixed_point.converged,
    )


class _EM:
    """One EM step as a map on a vector of free item parameters, Γ, and the Cholesky factors of Σ."""

    posterior: Posterior  # of the latest step
    posterior_means: FloatArray | None = None  # of the latest step; None before the first

    def __init__(self, sample: Sample, model: Model) -> None:
        self.sample, self.model = sample, model
        n, self.n_dimensions = len(sample.weights), int(model.dimension.max()) + 1
        self.frequencies = sample.responses.count_scores(len(model.dimension))
        self.items = item_step.initialize_items(model.items, model.free, self.frequencies)
        self.mask = model.free.get_mask(self.items)
        self.is_origin_free = np.bincount(model.dimension, ~model.free.intercepts) == 0
        self.is_unit_free = np.bincount(model.dimension, ~model.free.slope) == 0
        self.group = (sample.country if model.variance_by_country else np.zeros(n)).astype(np.int64)
        self.group_weights = np.bincount(self.group, sample.weights)
        self.group_sums = sparse.csr_array((sample.weights, (self.group, np.arange(n))))
        self.country_sums = sparse.csr_array((sample.weights, (sample.country, np.arange(n))))
        self.n_countries = self.country_sums.shape[0]
        cross = self.country_sums @ sample.predictors
        gram = np.block(
            [
                [np.diag(self.country_sums.sum(axis=1)), cross],
                [cross.T, sample.predictors.T @ (sample.weights[:, None] * sample.predictors)],
            ]
        )
        self.inverse_gram = np.linalg.inv(gram + RIDGE * np.eye(len(gram)))
        self.triangle = np.tril_indices(self.n_dimensions)
        self.sites = np.zeros((n, self.n_dimensions, 2))
        max_information = sample.responses.lengths.max() * np.mean((self.items.slope * self.items.max_score) ** 2) / 4
        self.posterior_sd = np.full(self.n_dimensions, (1 + max_information) ** -0.5)

    def get_initial_parameters(self) -> FloatArray:
        """Return the initial parameter vector, with latent correlations of 0.7."""
        covariance = 0.3 * np.eye(self.n_dimensions) + 0.7
        coefficients = np.zeros((len(self.inverse_gram), self.n_dimensions))
        for d in np.flatnonzero(~self.is_origin_free):
            supplied = (self.model.dimension == d) & ~self.model.free.intercepts
            coefficients[: self.n_countries, d] = np.median(self.items.difficulty[supplied])
        return self.pack_parameters(self.items, coefficients, np.tile(covariance, (len(self.group_weights), 1, 1)))

    def pack_parameters(self, items: Items, coefficients: FloatArray, covariances: FloatArray) -> FloatArray:
        """Return the parameter vector for `items`, Γ = `coefficients` and Σ = `covariances`."""
        values, vectors = np.linalg.eigh(covariances)
        excess = (vectors * np.maximum(values - MIN_VARIANCE, 1e-10)[:, None, :]) @ vectors.transpose(0, 2, 1)
        factors = np.linalg.cholesky(excess)[:, *self.triangle]
        return np.concatenate([item_step.pack_matrix(items)[self.mask], coefficients.ravel(), factors.ravel()])

    def unpack_parameters(self, parameters: FloatArray) -> tuple[Items, Prior]:
        """Return the items and the students' prior that the vector `parameters` encodes."""
        ends = np.cumsum([self.mask.sum(), len(self.inverse_gram) * self.n_dimensions])
        free, coefficients, entries = np.split(parameters, ends)
        matrix = item_step.pack_matrix(self.items)
        matrix[self.mask] = free
        factors = np.zeros((len(self.group_weights), self.n_dimensions, self.n_dimensions))
        factors[:, *self.triangle] = entries.reshape(len(factors), -1)
        covariances = factors @ factors.transpose(0, 2, 1) + MIN_VARIANCE * np.eye(self.n_dimensions)
        means = self.predict_means(coefficients.reshape(-1, self.n_dimensions))
        return item_step.unpack_matrix(self.items, matrix), Prior(means, covariances, self.group)

    def predict_means(self, coefficients: FloatArray) -> FloatArray:
        """Return Γ·z, shape (students, dimensions)."""
        return coefficients[self.sample.country] + self.sample.predictors @ coefficients[self.n_countries :]

    def compute_total_covariance(self, means: FloatArray, covariances: FloatArray) -> FloatArray:
        """Return the weighted mean of `covariances` plus the covariance of `means`, shape (dimensions, dimensions)."""
        between = np.cov(means, rowvar=False, aweights=self.sample.weights, ddof=0)
        return np.average(covariances, axis=0, weights=self.group_weights) + between

    def run_step(self, parameters: FloatArray) -> tuple[FloatArray, float]:
        """Return the parameters after one EM step, and the penalised log-likelihood at `parameters`."""
        sample, model = self.sample, self.model
        items, prior = self.unpack_parameters(parameters)
        nodes = prior.build_grid(
            self.posterior_sd, prior.means if self.posterior_means is None else self.posterior_means
        )
        posterior = infer_posterior(sample.responses, sample.weights, items, model.dimension, prior, nodes, self.sites)
        objective = posterior.log_likelihood + item_step.compute_log_prior(items, model.free)
        if not np.isfinite(objective):
            return parameters, -np.inf
        self.posterior, self.sites, self.posterior_sd = posterior, posterior.sites, posterior.smallest_sd
        self.posterior_means = posterior.means

        for _ in range(1 + bool(model.free.guessing.any())):
            items = item_step.update_items(items, model.free, posterior.counts, nodes[model.dimension])
        coefficients, means, covariances = self.fit_latent_regression(posterior)

        # Fixing the scale only after the step is parameter expansion (Liu, Rubin & Wu 1998), which saves most
        # iterations.
        origin = np.average(means, axis=0, weights=sample.weights) * self.is_origin_free
        reference_covariance = (
            self.compute_total_covariance(means, covariances) if model.variance_by_country else covariances[0]
        )
        unit = np.where(self.is_unit_free, np.sqrt(np.diag(reference_covariance)), 1.0)
        coefficients[: self.n_countries] -= origin
        items = items.rescale(origin[model.dimension], unit[model.dimension])
        return self.pack_parameters(items, coefficients / unit, covariances / np.outer(unit, unit)), objective

    def fit_latent_regression(self, posterior: Posterior) -> tuple[FloatArray, FloatArray, FloatArray]:
        """Return Γ, Γ·z and Σ, estimated from the posterior moments."""
        weighted = self.sample.weights[:, None] * posterior.means
        moments = np.vstack([self.country_sums @ posterior.means, self.sample.predictors.T @ weighted])
        coefficients = self.inverse_gram @ moments
        means = self.predict_means(coefficients)
        residuals = posterior.means - means
        squares = posterior.covariance_sums + np.stack(
            [self.group_sums @ (residuals * column[:, None]) for column in residuals.T], axis=1
        )
        # A pseudo-observation with the pooled variance keeps a very small country's variance from collapsing.
        pooled = squares.sum(axis=0) / self.group_weights.sum()
        return coefficients, means, (squares + pooled) / (self.group_weights + 1)[:, None, None]
