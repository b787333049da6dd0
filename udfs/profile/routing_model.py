"""The probability of each next testlet given the routing score, from the counts of students."""

import numpy as np
from scipy.special import log_softmax, softmax

from udfs.arrays import FloatArray, IntArray

PRIOR_STUDENT_COUNT = 4  # the weight of the logistic model against the students who have a routing score
SLOPE_PRECISION = 0.05  # of a normal prior on logits per point. It keeps slopes finite under deterministic routing
INTERCEPT_PRECISION = 1e-6  # identifies the intercepts, whose sum is otherwise arbitrary
MAX_ITERATIONS, TOLERANCE = 100, 1e-8


def estimate_routing_probabilities(counts: FloatArray, history_of_step: IntArray) -> FloatArray:
    """Return P(step | its history, routing score), in the shape of `counts`.

    The observed proportions are shrunk towards a multinomial logistic regression on the score. In a single country most
    scores have few students, so the target matters: one that ignores the score flattens the routing rule, which biases
    the profiles towards those of a linear test. With many students the proportions dominate, whatever the rule.

    Args:
        counts: Students, shape (steps, routing scores). A step is a history and a next testlet, and has a student.
        history_of_step: The index of each step's history, shape (steps,).
    """
    probabilities = np.ones(counts.shape)
    option_counts, by_history = np.bincount(history_of_step)[history_of_step], np.argsort(history_of_step, stable=True)
    for option_count in np.unique(option_counts[option_counts > 1]):
        steps = by_history[option_counts[by_history] == option_count].reshape(-1, option_count)
        smoothed_counts = counts[steps] + PRIOR_STUDENT_COUNT * _fit_multinomial_logits(counts[steps])
        probabilities[steps] = smoothed_counts / smoothed_counts.sum(axis=1, keepdims=True)
    return probabilities


def _fit_multinomial_logits(counts: FloatArray) -> FloatArray:
    """Return the probabilities at the posterior mode of an intercept and a slope per option, by Newton's method.

    `counts` and the result have shape (histories, options, routing scores). Each history is fitted on its own.
    """
    history_count, option_count, score_count = counts.shape
    totals, scores = counts.sum(axis=1, keepdims=True), np.arange(score_count)
    centred_scores = scores - (totals * scores).sum(axis=2, keepdims=True) / totals.sum(axis=2, keepdims=True)
    predictors = np.concatenate([np.ones(totals.shape), centred_scores], axis=1)  # (histories, 2, scores)
    precisions = np.tile([INTERCEPT_PRECISION, SLOPE_PRECISION], (option_count, 1))

    def compute_log_posteriors(coefficients: FloatArray) -> FloatArray:
        log_likelihoods = (counts * log_softmax(coefficients @ predictors, axis=1)).sum(axis=(1, 2))
        return log_likelihoods - (precisions * coefficients**2).sum(axis=(1, 2)) / 2

    coefficients = np.zeros((history_count, option_count, 2))
    for _ in range(MAX_ITERATIONS):
        probabilities = softmax(coefficients @ predictors, axis=1)
        gradient = (counts - totals * probabilities) @ predictors.mT - precisions * coefficients
        information = _compute_information(probabilities, totals, predictors) + np.diag(precisions.ravel())
        update = np.linalg.solve(information, gradient.reshape(history_count, -1, 1)).reshape(gradient.shape)
        if (update * gradient).sum(axis=(1, 2)).max() < TOLERANCE:
            break
        lower_bounds = compute_log_posteriors(coefficients) - TOLERANCE
        while (has_overshot := compute_log_posteriors(coefficients + update) < lower_bounds).any():
            update[has_overshot] /= 2
        coefficients += update
    return probabilities


def _compute_information(probabilities: FloatArray, totals: FloatArray, predictors: FloatArray) -> FloatArray:
    """Return Σ n·(diag(p) − p·p') ⊗ x·x' over the scores, shape (histories, 2 · options, 2 · options)."""
    history_count, option_count, score_count = probabilities.shape
    terms = (probabilities[:, :, None] * predictors[:, None]).reshape(history_count, -1, score_count)
    diagonal_blocks = np.tile(terms @ (totals * predictors).mT, option_count)
    return diagonal_blocks * np.kron(np.eye(option_count), np.ones((2, 2))) - (totals * terms) @ terms.mT
