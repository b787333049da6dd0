"""Infers an adaptive test's routing from the students' paths: each step's routing items and probabilities."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from udfs.arrays import BoolArray, FloatArray, IntArray, compute_segment_ids
from udfs.profile.routing_model import estimate_routing_probabilities

MAX_VOTE_WEIGHT, MIN_AGREEMENT = 10, 0.8


@dataclass(frozen=True)
class RoutingSteps:
    """The observed steps of one stage. A step is a history of testlets together with the next testlet."""

    is_routing: BoolArray  # (steps, items): the routing items of all the testlets so far
    routing_probabilities: FloatArray  # (steps, routing scores)


def fit_routing_steps(
    administered: sparse.csr_array,
    scores: sparse.csr_array,
    country: IntArray,
    history: IntArray,
    step: IntArray,
    can_route: BoolArray,
    max_scores: IntArray,
) -> RoutingSteps:
    """Return the routing items and probabilities of one stage, from the students who continued past it.

    Args:
        administered: 1 where a student was given an item, shape (students, items).
        scores: Shape (students, items).
        country: Each student's country index, from 0.
        history: The index of each student's testlets so far, from 0.
        step: The index of each student's history and next testlet, from 0.
        can_route: A mask of the items that are scored automatically, shape (items,).
        max_scores: Each item's highest score.
    """
    history_of_step = np.zeros(step.max() + 1, np.int64)
    history_of_step[step] = history
    is_routing = _find_history_items(administered, country, step, history_of_step) & can_route
    student, n_scores = compute_segment_ids(scores.indptr), (is_routing @ max_scores).max() + 1
    score = np.bincount(student, scores.data * is_routing[history[student], scores.indices], len(step)).astype(np.int64)
    counts = np.bincount(step * n_scores + score, minlength=len(history_of_step) * n_scores).reshape(-1, n_scores)
    return RoutingSteps(
        is_routing[history_of_step], estimate_routing_probabilities(counts.astype(float), history_of_step)
    )


def _find_history_items(
    administered: sparse.csr_array, country: IntArray, step: IntArray, history_of_step: IntArray
) -> BoolArray:
    """Return a mask of the items that a history's students were given whatever came next, shape (histories, items).

    A next testlet's vote is capped at MAX_VOTE_WEIGHT students, so that the items of a frequent one do not reach
    MIN_AGREEMENT. Countries that dropped an item are excluded from its vote.
    """
    by_step, by_country = _build_aggregator(step), _build_aggregator(country)
    eligible_counts = (by_step @ by_country.T) @ ((by_country @ administered).toarray() > 0).astype(float)
    votes = np.minimum(eligible_counts, MAX_VOTE_WEIGHT)
    shares = (by_step @ administered).toarray() / np.maximum(eligible_counts, 1)
    by_history = _build_aggregator(history_of_step)
    return by_history @ (votes * shares) > MIN_AGREEMENT * (by_history @ votes)


def _build_aggregator(group: IntArray) -> sparse.csr_array:
    """Return the matrix that sums rows by `group`, shape (groups, rows)."""
    return sparse.csr_array((np.ones(len(group)), (group, np.arange(len(group)))))
