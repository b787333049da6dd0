"""Weighted least squares and logistic regression, with an intercept.

A coefficient is NaN in a replicate that does not identify it, such as one that drops all students of a category.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from udfs.arrays import BoolArray, FloatArray
from udfs.estimates.design import Design

SINGULARITY_THRESHOLD = 1e-11  # eigenvalues up to this fraction of the largest count as 0
MAX_STEPS = 20  # under separation, a coefficient grows by about 1 per step
TOLERANCE = 1e-4  # on a Newton step; the remaining error is about its square


@dataclass(frozen=True)
class Predictors:
    """A design matrix. It is standardised internally, so that the test for collinearity does not depend on units."""

    values: FloatArray  # (students, terms), without the intercept
    design: Design

    @cached_property
    def unscaling_matrix(self) -> FloatArray:
        """The matrix that maps standardised coefficients to the units of `values`, shape (1 + terms, 1 + terms)."""
        scale = np.where(np.ptp(self.values, axis=0) > 0, self.values.std(axis=0), np.inf)
        matrix = np.diag(np.append(1, 1 / scale))
        matrix[0, 1:] = -self.values.mean(axis=0) / scale
        return matrix

    @cached_property
    def x(self) -> FloatArray:
        """The intercept and the standardised predictors, shape (students, 1 + terms)."""
        return np.column_stack([np.ones(len(self.values)), self.values]) @ self.unscaling_matrix

    @cached_property
    def least_squares(self) -> tuple[FloatArray, BoolArray]:
        """The result of `invert_information` for X'WX."""
        return self.invert_information(self.compute_information(np.ones(len(self.x))))

    @property
    def collinear(self) -> BoolArray:
        """A mask of the terms that the full sample does not identify, shape (1 + terms,), the intercept first."""
        return self.least_squares[1][0]

    def compute_information(self, curvature: FloatArray) -> FloatArray:
        """Return Σ w·curvature·x·x', shape (1 + replicates, 1 + terms, 1 + terms).

        `curvature` has shape (students,). A linearised design gets only the full sample's matrix, which serves all
        replicates to first order.
        """
        scaled_x = self.x * curvature[:, None]
        if self.design.is_linearised:
            return (scaled_x.T @ (self.x * self.design.weights[:, None]))[None]
        return np.stack([self.design.compute_totals(scaled_x * column[:, None]) for column in self.x.T], axis=1)

    def invert_information(self, information: FloatArray) -> tuple[FloatArray, BoolArray]:
        """Return the pseudo-inverse of each matrix in `information`, and a mask of its unidentified terms."""
        eigenvalues, vectors = np.linalg.eigh(information)
        is_null = eigenvalues <= SINGULARITY_THRESHOLD * eigenvalues[:, -1:]
        inverse = (vectors / np.where(is_null, np.inf, eigenvalues)[:, None]) @ vectors.transpose(0, 2, 1)
        return inverse, self.find_affected_terms(vectors * is_null[:, None], 1e-5)

    def find_affected_terms(self, directions: FloatArray, threshold: float) -> BoolArray:
        """Return a mask of the terms that change by at least `threshold` along any of `directions`.

        `directions` is standardised and has shape (replicates, terms, directions). The mask has shape (replicates,
        terms).
        """
        lengths = np.linalg.norm(self.unscaling_matrix, axis=1, keepdims=True)
        return (np.abs(self.unscaling_matrix @ directions) >= threshold * lengths).any(axis=2)

    def unscale_coefficients(self, coefficients: FloatArray, is_unidentified: BoolArray) -> FloatArray:
        """Return standardised `coefficients` (replicates, terms) in the units of `values`, transposed.

        Those in the mask `is_unidentified` are NaN.
        """
        return np.where(is_unidentified, np.nan, coefficients @ self.unscaling_matrix.T).T


def fit_linear_regression(outcome: FloatArray, predictors: Predictors) -> tuple[FloatArray, FloatArray]:
    """Fit weighted least squares. Each replicate is solved as a correction to the full sample's fit.

    Args:
        outcome: Shape (students,).
        predictors: The design matrix and weights of those students.

    Returns:
        The coefficients, shape (1 + terms, 1 + replicates), and R², shape (1 + replicates,).
    """
    x, design, (inverse, is_unidentified) = predictors.x, predictors.design, predictors.least_squares
    origin, outcome = outcome[0], outcome - outcome[0]  # so that a constant outcome has slopes of exactly 0
    full_sample_fit = inverse[0] @ (x.T @ (design.weights * outcome))
    residuals, centred = outcome - x @ full_sample_fit, outcome - outcome.mean()
    scores = design.compute_totals(x * residuals[:, None])
    steps = (inverse @ scores[..., None])[..., 0]
    weight, total, squares, residual_squares = design.compute_totals(
        np.column_stack([x[:, 0], centred, centred**2, residuals**2])
    ).T
    variation = squares - total**2 / weight if np.ptp(outcome) else np.nan
    coefficients = predictors.unscale_coefficients(full_sample_fit + steps, is_unidentified)
    coefficients[0] += origin
    return coefficients, 1 - (residual_squares - (scores * steps).sum(axis=1)) / variation


def fit_logistic_regression(outcome: FloatArray, predictors: Predictors) -> FloatArray:
    """Return the coefficients, shape (1 + terms, 1 + replicates). One that diverges through separation is NaN.

    Args:
        outcome: 0 or 1, shape (students,).
        predictors: The design matrix and weights of those students.
    """
    x, design = predictors.x, predictors.design
    start = np.zeros((1, x.shape[1]))
    full_sample_fit, is_divergent = _run_newton(
        outcome, predictors, design.weights[:, None], start, np.zeros(x.shape[1], bool)
    )
    probability = _apply_logistic(x @ full_sample_fit[0])
    inverse, is_unidentified = predictors.invert_information(
        predictors.compute_information(probability * (1 - probability))
    )
    scores = design.compute_totals(x * (outcome - probability)[:, None])
    if design.is_linearised:
        return predictors.unscale_coefficients(full_sample_fit + (scores - scores[0]) @ inverse[0], is_divergent)
    one_step_fit = full_sample_fit + (inverse @ scores[..., None])[..., 0]
    replicated, is_unconverged = _run_newton(outcome, predictors, design.all_weights, one_step_fit, is_divergent[0])
    return predictors.unscale_coefficients(replicated, is_divergent | is_unidentified | is_unconverged)


def _run_newton(
    outcome: FloatArray, predictors: Predictors, weights: FloatArray, start: FloatArray, is_ignored: BoolArray
) -> tuple[FloatArray, BoolArray]:
    """Return the coefficients and a mask of the unconverged terms, with a row per column of `weights`.

    Terms in the mask `is_ignored` are excluded from the stopping rule.
    """
    x, coefficients = predictors.x, start.copy()
    is_unidentified, active = np.zeros(start.shape, bool), np.arange(len(start))
    upper = np.triu_indices(x.shape[1])
    for _ in range(MAX_STEPS):
        active_weights = weights if len(active) == len(start) else weights[:, active]
        probability = _apply_logistic(x @ coefficients[active].T)
        expected = active_weights * probability
        scores = (x * outcome[:, None]).T @ active_weights - x.T @ expected
        expected *= np.subtract(1, probability, out=probability)
        information = np.zeros((len(active), *2 * x.shape[1:]))
        for rows in np.array_split(np.arange(len(x)), 1 + len(x) * len(upper[0]) // 2**22):
            chunk = slice(rows[0], rows[-1] + 1)
            information[:, upper[1], upper[0]] += expected[chunk].T @ (x[chunk, upper[0]] * x[chunk, upper[1]])
        inverse, is_singular = predictors.invert_information(information)
        steps = inverse @ scores.T[..., None]
        coefficients[active] += steps[..., 0]
        is_changing = predictors.find_affected_terms(steps, TOLERANCE)
        is_unidentified[active] = is_singular | is_changing
        if not len(active := active[(is_changing & ~is_ignored).any(axis=1)]):
            break
    return coefficients, is_unidentified


def _apply_logistic(logits: FloatArray) -> FloatArray:
    """Overwrite `logits` with their logistic function, and return that array."""
    np.exp(np.negative(logits, out=logits), out=logits)
    logits += 1
    return np.reciprocal(logits, out=logits)
