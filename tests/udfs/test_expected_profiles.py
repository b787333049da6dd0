import duckdb
import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from scipy.special import logsumexp

from tests.udfs.brute_force import enumerate_patterns

FIELDS = ("category", "difficulty", "steps", "slope", "guessing")
difficulty = st.floats(-3, 3)
steps = st.one_of(st.just([]), st.lists(st.floats(-1.5, 1.5), min_size=2, max_size=3))
slope = st.floats(0.4, 3)
pcm_item = st.tuples(difficulty, steps, st.just(1.0), st.just(0.0))
any_item = st.tuples(difficulty, steps, slope, st.just(0.0)) | st.tuples(
    difficulty, st.just([]), slope, st.floats(0.05, 0.4)
)
forms = st.lists(pcm_item, min_size=3, max_size=6) | st.lists(any_item, min_size=3, max_size=6)


EXTREMELY_EASY_ITEMS = [(-3.0, [0.0, 0.5, -0.5], 3.0, 0.0), (-3.0, [], 0.5, 0.0), (-2.5, [0.0, 0.0, 0.0], 2.0, 0.0)] * 2


@given(forms, st.floats(-2, 2), st.floats(0.5, 1.5))
@example(EXTREMELY_EASY_ITEMS, 2.0, 0.5)  # a low total then puts θ over 7 standard deviations below the mean
@example([(-difficulty, *rest) for difficulty, *rest in EXTREMELY_EASY_ITEMS], -2.0, 0.5)
def test_conditional_distributions_equal_enumeration(run_sql, items, mean, sd):
    categories = np.resize(["a", "b", "c"], len(items))
    difficulties, *other_parameters = map(list, zip(*items, strict=True))
    actual = run_sql(
        "from expected_profile($1, $2, steps := $3, slopes := $4, guessing := $5, latent_mean := $6, latent_sd := $7)",
        difficulties, categories.tolist(), *other_parameters, mean, sd,
    )  # fmt: skip
    scores, probability = enumerate_patterns(items, mean, sd)
    assert len(actual) == 3 * (scores.sum(axis=1).max() + 1)
    for row in actual.itertuples():
        category_scores = scores[:, categories == row.category].sum(axis=1)
        joint = np.bincount(category_scores, probability * (scores.sum(axis=1) == row.score))
        distribution, k = joint / joint.sum(), np.arange(len(joint))
        np.testing.assert_allclose(row.probabilities, distribution, atol=1e-6)
        assert row.expected == pytest.approx(distribution @ k, abs=1e-6)
        assert row.p_plus == pytest.approx(distribution[k > row.expected + 1e-9].sum(), abs=1e-6)
        distance = np.abs(k - row.expected)
        np.testing.assert_allclose(
            row.p_values, [distribution[distance >= d - 1e-9].sum() for d in distance], atol=1e-6
        )


@given(forms)
def test_profile_types_equal_enumeration(run_sql, items):
    category = np.arange(len(items)) % 3
    scores, probability = enumerate_patterns(items)
    totals = np.arange(scores.sum(axis=1).max() + 1)
    form = [dict(zip(FIELDS, (str(c), *item), strict=True)) for c, item in zip(category, items, strict=True)]
    cases = [{"case_key": total, "score": total, "mean": 0, "sd": 1} for total in totals.tolist()]
    actual = run_sql("select unnest(profile_type_probabilities($1, $2), max_depth := 2)", form, cases).probabilities
    category_scores = scores @ np.eye(3)[category]
    for total in totals:
        conditional = probability * (scores.sum(axis=1) == total)
        conditional /= conditional.sum()
        deviation = category_scores - conditional @ category_scores
        if ((np.abs(deviation) > 1e-12) & (np.abs(deviation) < 1e-5)).any():
            continue  # this is so near a tie that the two quadratures may give different signs
        np.testing.assert_allclose(
            actual[total], np.bincount((deviation > 1e-9) @ [1, 2, 4], conditional, 8), atol=1e-6
        )


@given(st.lists(st.tuples(forms, st.floats(-2, 2), st.integers(0, 3)), min_size=2, max_size=5))
def test_a_forms_result_does_not_depend_on_the_other_forms_in_its_chunk(run_sql, form_specs):
    rows = [
        {
            "items": [dict(zip(FIELDS, (str(i % 2), *item), strict=True)) for i, item in enumerate(items)],
            "cases": [{"case_key": s, "score": s, "mean": mean, "sd": 1.0} for s in range(n_cases)],
        }
        for items, mean, n_cases in form_specs
    ]
    sql_type = "struct(items struct(category text, difficulty double, steps double[], slope double, guessing double)[], cases struct(case_key bigint, score int, mean double, sd double)[])[]"
    query = f"select coalesce(conditional_profiles(items, cases), [])::text as actual from (select unnest($1::{sql_type}, max_depth := 2))"
    assert list(run_sql(query, rows).actual) == [run_sql(query, [row]).actual[0] for row in rows]


def test_300_items_with_extreme_difficulties_do_not_overflow(run_sql):
    difficulties = np.random.default_rng(1).choice([-10.0, 10.0, -9.0, 0.5], 300)
    is_a = np.arange(300) % 3 == 0

    def compute_log_gamma(item_difficulties):
        result = np.zeros(1)
        for b in item_difficulties:
            result = np.logaddexp(np.append(result, -np.inf), np.append(-np.inf, result - b))
        return result

    log_gamma_a, log_gamma_rest = compute_log_gamma(difficulties[is_a]), compute_log_gamma(difficulties[~is_a])
    profiles = run_sql("from expected_profile($1, $2) where category = 'true'", difficulties.tolist(), is_a.tolist())
    for total, actual in enumerate(profiles.expected):
        k = np.arange(max(0, total - 200), min(total, 100) + 1)
        terms = log_gamma_a[k] + log_gamma_rest[total - k]
        assert actual == pytest.approx(np.exp(terms - logsumexp(terms)) @ k, abs=1e-8)
    assert len(profiles) == 301


def test_expected_scores_match_dexter(run_sql, data):
    items = pd.read_csv(data / "pisa2012/items.csv").query("domain == 'math'")
    responses = pd.read_csv(data / "pisa2012/responses.csv")
    reference = pd.read_csv(data / "reference/pisa2012_math_expected_by_dexter.csv")
    for (categorization, booklet), expected in reference.groupby(["categorization", "booklet"]):
        form = items[responses.loc[responses.booklet == booklet, items.item_id].notna().mean().to_numpy() > 0.25]
        step_lists = [list(row[~np.isnan(row)]) for row in form[["step_1", "step_2"]].to_numpy()]
        actual = run_sql(
            "from expected_profile($1, $2, steps := $3)", list(form.difficulty), list(form[categorization]), step_lists
        )
        merged = expected.merge(actual, on=["category", "score"], how="left").fillna({"expected_y": 0})
        np.testing.assert_allclose(merged.expected_y, merged.expected_x, atol=1e-7, rtol=0)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("[0, 1], ['a']", "one entry per item"),
        ("[0, null], ['a', 'b']", "each with a difficulty"),
        ("[0, 1], ['a', 'b'], slopes := [1, 0]", "slopes positive"),
        ("[0, 1], ['a', 'b'], steps := [[-1, 1], []], guessing := [0.2, 0]", "partial credit"),
    ],
)
def test_an_invalid_form_raises_an_error_with_its_cause(run_sql, arguments, cause):
    with pytest.raises(duckdb.Error, match=cause):
        run_sql(f"from expected_profile({arguments})")
