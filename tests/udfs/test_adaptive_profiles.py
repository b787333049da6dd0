"""Small adaptive tests, against the enumeration of every pattern of answers."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from tests.udfs.brute_force import enumerate_patterns
from tests.udfs.test_expected_profiles import any_item, pcm_item
from udfs.irt.items import Items
from udfs.irt.responses import Responses
from udfs.profile.routing import fit_routing_steps
from udfs.profile.students import Routes, Students

forms = st.lists(pcm_item, min_size=4, max_size=6) | st.lists(any_item, min_size=4, max_size=6)


@given(forms, st.integers(0, 10_000), st.floats(-1.5, 1.5))
def test_every_students_profile_type_and_residuals_equal_enumeration(items, seed, mean):
    """There is a student for each pattern. Any item may route, and a stage may have none."""
    random = np.random.default_rng(seed)
    stage, routing_probabilities = random.integers(3, size=len(items)), random.uniform(0.02, 1, (2, 19))
    scores, probability = enumerate_patterns(items, mean, 0.9)
    for last_stage in (0, 1):
        probability = probability * routing_probabilities[last_stage, scores[:, stage <= last_stage].sum(axis=1)]
    order = np.argsort(scores.sum(axis=1), kind="stable")
    scores, probability, (n, n_items) = scores[order], probability[order], scores.shape
    total, is_member = scores.sum(axis=1), np.arange(n_items) % 3 == np.arange(3)[:, None]
    difficulty, steps, slope, guessing = zip(*items, strict=True)
    pool = Items.from_parameters(
        np.array(difficulty),
        np.concatenate(steps),
        np.array([len(item_steps) for item_steps in steps]),
        np.array(slope),
        np.array(guessing),
    )
    responses = Responses(np.arange(n + 1) * n_items, (scores + 4 * np.arange(n_items)).ravel().astype(np.int32), 4)
    zeros = np.zeros(n, np.int64)
    students = Students(
        pool,
        Routes(stage[None], routing_probabilities[None]),
        responses,
        zeros,
        zeros,
        total,
        zeros + mean,
        zeros + 0.9,
    )

    actual, residuals = students.compute_profiles(is_member), students.compute_residuals().reshape(n, n_items)
    [(_, types)] = students.count_types([is_member], sparse.eye_array(n, format="csr"))
    for s in np.unique(total):
        rows = np.flatnonzero(total == s)
        conditional, observed = probability[rows] / probability[rows].sum(), scores[rows] @ is_member.T
        deviation = observed - conditional @ observed
        np.testing.assert_allclose(actual.observed[rows] - actual.expected[rows], deviation, atol=1e-6)
        np.testing.assert_allclose(residuals[rows], scores[rows] - conditional @ scores[rows], atol=1e-6)
        if (abs(2 * deviation - np.round(2 * deviation)).clip(1e-12) < 1e-5).any() and 0 < s < total.max():
            continue  # this is so near a tie that the two quadratures may give different signs
        is_as_extreme = abs(deviation)[:, None] <= abs(deviation) + 1e-9
        np.testing.assert_allclose(actual.p_value[rows], np.einsum("ijc,j->ic", is_as_extreme, conditional), atol=1e-6)
        np.testing.assert_allclose(actual.p_plus[rows[0]], conditional @ (deviation > 1e-9), atol=1e-6)
        np.testing.assert_allclose(
            types[rows[0]], np.bincount((deviation > 1e-9) @ [1, 2, 4], conditional, 8), atol=1e-6
        )


def test_routing_items_are_the_automatically_scored_items_of_earlier_stages():
    """Items 0 to 2 are stage 1, and most students continue to item 3. A country lacks item 1; item 2 cannot route."""
    step, country = np.repeat([0, 1], [190, 10]), np.tile([0, 1], 100)
    administered = np.column_stack([np.ones(200), country == 0, np.ones(200), step == 0, step == 1])
    scores = administered * (np.arange(200) < 150)[:, None]
    can_route = np.array([True, True, False, True, True])
    actual = fit_routing_steps(
        sparse.csr_array(administered), sparse.csr_array(scores), country, 0 * step, step, can_route, np.ones(5, int)
    )
    assert actual.is_routing.tolist() == [[True, True, False, False, False]] * 2
    assert actual.routing_probabilities[1] == pytest.approx([10 / 50, 0 / 75, 0 / 75], abs=0.005)
