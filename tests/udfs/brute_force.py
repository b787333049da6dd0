"""Reference implementations, computed by enumeration from the definitions."""

from itertools import product

import numpy as np
from scipy.spatial.distance import pdist


def compute_score_probabilities(theta, difficulty, steps=(), slope=1.0, guessing=0.0):
    """Return one item's P(score | theta), shape (scores, len(theta))."""
    terms = [slope * (theta - difficulty - step) for step in (steps or [0])]
    weights = np.exp(np.cumsum([0 * theta, *terms], axis=0))
    probabilities = weights / weights.sum(axis=0)
    if guessing:
        correct = guessing + (1 - guessing) * probabilities[1]
        return np.array([1 - correct, correct])
    return probabilities


def enumerate_patterns(items, mean=0.0, sd=1.0):
    """Return every response pattern, shape (patterns, items), and its marginal probability under N(mean, sd²)."""
    theta = np.linspace(mean - 16 * sd, mean + 16 * sd, 1601)
    density = np.exp(-0.5 * ((theta - mean) / sd) ** 2)
    tables = [compute_score_probabilities(theta, *item) for item in items]
    scores = np.array(list(product(*(range(len(table)) for table in tables))))
    likelihood = np.prod([table[column] for table, column in zip(tables, scores.T, strict=True)], axis=0)
    return scores, likelihood @ density / density.sum()


def compute_reference_calinski_harabasz(points, labels):
    """Return the Calinski–Harabasz index, with each sum of squares computed from the distances of all pairs."""
    clusters = [points[labels == label] for label in np.unique(labels)]
    total, *within = (pdist(rows, "sqeuclidean").sum() / len(rows) for rows in [points, *clusters])
    return (total - sum(within)) / (len(clusters) - 1) / (sum(within) / (len(points) - len(clusters)))
