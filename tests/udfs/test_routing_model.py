"""Estimated routing probabilities, against a planted routing rule and against scikit-learn."""

import numpy as np
import pytest
from scipy import sparse
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from udfs.irt.items import Items
from udfs.irt.responses import Responses
from udfs.profile.routing import fit_routing_steps
from udfs.profile.routing_model import PRIOR_STUDENT_COUNT, SLOPE_PRECISION, estimate_routing_probabilities
from udfs.profile.students import Routes, Students

ROUTING_ITEM_COUNT, TESTLET_ITEM_COUNT = 20, 10
DIFFICULTIES = np.concatenate(
    [np.linspace(-2, 2, ROUTING_ITEM_COUNT), *(np.linspace(-1, 1, TESTLET_ITEM_COUNT) + shift for shift in (-1, 1))]
)
TESTLET_OF_ITEM = np.repeat([-1, 0, 1], [ROUTING_ITEM_COUNT, TESTLET_ITEM_COUNT, TESTLET_ITEM_COUNT])
IS_ROUTING = TESTLET_OF_ITEM < 0
CATEGORIES = np.array([DIFFICULTIES > 0, IS_ROUTING])
RULES = {"probabilistic": [0.1, 0.5, 0.9], "deterministic": [0.0, 0.0, 1.0]}  # P(hard testlet) in each band of scores


def simulate_students(student_count, hard_probabilities):
    """Return the items given, their scores, and the second testlet: 0 for easy, 1 for hard."""
    random = np.random.default_rng(1)
    is_correct = random.random((student_count, len(DIFFICULTIES))) < expit(
        random.normal(size=(student_count, 1)) - DIFFICULTIES
    )
    testlet = (random.random(student_count) < hard_probabilities[is_correct[:, IS_ROUTING].sum(axis=1)]).astype(int)
    is_given = IS_ROUTING | (testlet[:, None] == TESTLET_OF_ITEM)
    return is_given, (is_correct & is_given).astype(int), testlet


def compute_excesses(is_given, scores, route, routing_probabilities):
    """Return 100 * (is_plus - p_plus), shape (students, categories). `routing_probabilities` has a row per route."""
    item_count, totals = len(DIFFICULTIES), scores.sum(axis=1)
    order = np.lexsort([totals, route])
    cells = (2 * np.arange(item_count) + scores)[order][is_given[order]].astype(np.int32)
    responses = Responses(np.append(0, is_given[order].sum(axis=1).cumsum()), cells, 2)
    items = Items(np.ones(item_count, int), np.ones(item_count), DIFFICULTIES[:, None], np.zeros(item_count))
    routes = Routes(
        np.tile(np.where(IS_ROUTING, 0, 1), (len(routing_probabilities), 1)), routing_probabilities[:, None]
    )
    means = np.zeros(len(order))
    students = Students(items, routes, responses, route[order], route[order], totals[order], means, means + 1)
    profiles = students.compute_profiles(CATEGORIES)
    return 100 * ((profiles.observed > profiles.expected + 1e-9) - profiles.p_plus)


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize(("country_size", "history_size"), [(5000, 120), (1500, 36)])
def test_routing_estimated_from_one_country_biases_ep_by_under_a_fifth_of_its_standard_error(
    rule, country_size, history_size
):
    """A history has as many students as in PISA 2018's design. The same students under the true rule are the control."""
    history_count = 36_000 // history_size
    hard_probabilities = np.repeat(RULES[rule], [8, 4, 9])
    is_given, scores, testlet = simulate_students(history_count * history_size, hard_probabilities)
    history = np.arange(len(testlet)) // history_size
    _, step = np.unique(2 * history + testlet, return_inverse=True)
    max_scores = np.ones(len(DIFFICULTIES), int)
    fitted = fit_routing_steps(
        sparse.csr_array(1 * is_given), sparse.csr_array(scores), 0 * history, history, step, IS_ROUTING, max_scores
    )
    estimated = compute_excesses(is_given, scores, step, fitted.routing_probabilities)
    expected = compute_excesses(is_given, scores, testlet, np.array([1 - hard_probabilities, hard_probabilities]))
    standard_errors = expected.std(axis=0) / np.sqrt(country_size)
    np.testing.assert_array_less(np.abs(estimated.mean(axis=0) - expected.mean(axis=0)), standard_errors / 5)


@pytest.mark.parametrize(
    "counts",
    [
        [[3, 2, 0, 1, 0, 0, 0], [0, 1, 0, 2, 1, 0, 0], [1, 0, 0, 1, 4, 2, 0]],
        [[9, 9, 9, 0, 0, 0, 0], [0, 0, 0, 9, 9, 9, 9], [0, 0, 0, 0, 0, 0, 1]],
    ],
)
def test_proportions_are_shrunk_towards_scikit_learns_multinomial_logit(counts):
    counts = np.array(counts)
    testlet, score = np.nonzero(counts)
    model = LogisticRegression(alpha=SLOPE_PRECISION, tol=1e-10, max_iter=1000)
    target = model.fit(score[:, None], testlet, counts[testlet, score]).predict_proba(np.arange(7)[:, None]).T
    expected = (counts + PRIOR_STUDENT_COUNT * target) / (counts.sum(axis=0) + PRIOR_STUDENT_COUNT)
    interleaved_counts = np.stack([counts, counts[:, ::-1]], axis=1).reshape(-1, 7)  # with a second history
    actual = estimate_routing_probabilities(interleaved_counts, np.tile([1, 0], 3))
    np.testing.assert_allclose(actual[::2], expected, atol=1e-4)
    np.testing.assert_allclose(actual[1::2], expected[:, ::-1], atol=1e-4)


@pytest.mark.parametrize("rule", [[0.1, 0.9, 0.1], [0.0, 0.0, 1.0]])
def test_many_students_recover_a_rule_that_is_not_logistic(rule):
    probabilities = np.repeat([rule, 1 - np.array(rule)], 20, axis=1)
    actual = estimate_routing_probabilities(10_000 * probabilities, np.zeros(2, int))
    np.testing.assert_allclose(actual, probabilities, atol=1e-3)
