"""Estimates on simulated surveys: every variance method, country codes that change between cycles, and known parameters."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from loaders.formats.frames import create_frame_table
from tests.cli_runner import query
from warehouse.load_pipeline import Load, load
from warehouse.simulation.survey import compute_fay_weights

SAMPLE_COUNT = 400
SLOPE, SCHOOL_SD, STUDENT_SD = 30, 30, 70


def simulate_sample(countries, rng, n_schools=40, size=4, n_draws=3):
    """Return simulated students whose scores depend linearly on escs. Both vary between schools."""
    student_count = n_schools * size
    school = np.tile(np.arange(student_count) // size, len(countries))
    school_effects = rng.normal(size=(3, len(school) // size)).repeat(size, axis=1)
    escs = 0.6 * school_effects[0] + 0.8 * rng.normal(size=len(school))
    measure = 500 + SLOPE * escs + SCHOOL_SD * school_effects[1] + STUDENT_SD * rng.normal(size=len(school))
    return pd.DataFrame(
        {
            "country": np.repeat(countries, student_count),
            "student_id": np.tile(np.arange(student_count), len(countries)),
            "school_id": school,
            "weight": np.exp(0.2 * school_effects[2]),
            "escs": escs.round(3),
            "JKZONE": school // 2 + 1,
            "JKREP": school % 2,
            **{f"PV{draw}MATH": measure + 20 * rng.normal(size=len(school)) for draw in range(1, n_draws + 1)},
        }
    )


@pytest.fixture(scope="module")
def db(shared_warehouse):
    return shared_warehouse("estimates", load_simulated_surveys, "--select", "data")


def load_simulated_surveys(db):
    rng, zones = np.random.default_rng(1), ["JKZONE", "JKREP"]

    def add_fay_weights(students):
        weights = compute_fay_weights(students.weight.to_numpy(), students.school_id.to_numpy())
        return students.drop(columns=zones).join(pd.DataFrame(weights, columns=[f"W_FSTR{r}" for r in range(1, 81)]))

    surveys = {
        "pisa2009": add_fay_weights(simulate_sample(["ROM", "QAR", "DEU"], rng)),
        "pisa2012": add_fay_weights(simulate_sample(["ROU", "DEU"], rng)),
        "pisa2015": add_fay_weights(simulate_sample(["ROU", "QAR", "DEU"], rng)),
        "timss2011-g8": simulate_sample(["A"], rng),
        "timss2015-g8": simulate_sample(["A"], rng),
        "timss2019-g4": simulate_sample(["A"], rng),
        "schools": simulate_sample(["A", "B"], rng).drop(columns=zones),
        "none": simulate_sample(["A", "B"], rng).drop(columns=[*zones, "school_id"]),
        # One draw per student: several draws around a known model are not proper imputations, and would inflate the errors.
        "samples": add_fay_weights(
            simulate_sample([f"S{number}" for number in range(SAMPLE_COUNT)], rng, 160, 5, n_draws=1)
        ),
    }
    load(db, *(Load(survey=name, students=[create_frame_table(students)]) for name, students in surveys.items()))


def test_custom_replicate_means_equal_the_macro_under_each_variance_method(db):
    subset_cte = "with few as (select *, student_id::integer % 2 as half from students where survey <> 'samples')"
    custom_means = query(
        db,
        subset_cte
        + """, replicate_means as (
            select survey, country, half, replicate, draw, sum(replicated.weight * value) / sum(replicated.weight) as estimate
            from (from replicate_weights where survey <> 'samples') as replicated
            join few using (survey, country, student_id) join plausible_values using (survey, country, student_id)
            group by all
        ) from combined('replicate_means') join surveys using (survey) order by survey, country, half""",
    )
    actual = query(db, subset_cte + "from means('few', ['math'], group_by := ['half']) where statistic = 'mean'")
    assert set(custom_means.variance_method) == {"fay", "jackknife", "jackknife_full", "schools", "none"}
    np.testing.assert_allclose(custom_means[["estimate", "se"]], actual[["estimate", "se"]], rtol=1e-6)
    intercepts = query(
        db, subset_cte + "from regression('few', 'math', [], group_by := ['half']) where statistic = 'coefficient'"
    )
    np.testing.assert_allclose(intercepts[["estimate", "se"]], actual[["estimate", "se"]], rtol=1e-4)


@pytest.mark.parametrize(
    ("call", "truth"),
    [
        ("regression('samples', 'math', ['escs']) where term = 'escs'", SLOPE),
        (
            "percentiles('samples', ['math'], percents := [25])",
            stats.norm.ppf(0.25, 500, np.linalg.norm([SLOPE, SCHOOL_SD, STUDENT_SD, 20])),
        ),
        ("gaps('samples', ['math'], 'escs', 4, 1, bins := 4)", SLOPE * 2 * stats.norm.pdf(stats.norm.ppf(0.75)) / 0.25),
    ],
)
def test_95_percent_intervals_cover_the_true_value(db, call, truth):
    actual = query(db, f"from {call}")
    assert len(actual) == SAMPLE_COUNT
    assert 0.93 <= (abs(actual.estimate - truth) < 1.96 * actual.se).mean() <= 0.97


@pytest.fixture(scope="module")
def result_cte():
    return "with few as (from students where survey <> 'samples'), result as (from means('few', ['math']) where statistic = 'mean')"


def test_trend_matches_a_participant_within_its_study_and_grade(db, result_cte):
    actual = query(db, result_cte + "from trend('result') where estimate is not null").set_index(
        ["from_survey", "survey", "country"]
    )
    pisa = [("pisa2009", "pisa2012"), ("pisa2009", "pisa2015"), ("pisa2012", "pisa2015")]
    expected = {(*pair, country) for pair in pisa for country in ("DEU", "ROU")}  # QAR was Dubai, and then Buenos Aires
    assert set(actual.index) == expected | {("timss2011-g8", "timss2015-g8", "A")}
    errors = query(db, result_cte + "from result").set_index(["survey", "country"]).se
    assert actual.se["timss2011-g8"].item() == pytest.approx(
        np.hypot(errors["timss2011-g8", "A"], errors["timss2015-g8", "A"])
    )
    assert actual.se["pisa2009", "pisa2015", "ROU"] == pytest.approx(
        np.linalg.norm([errors["pisa2009", "ROM"], errors["pisa2015", "ROU"], 3.7853])
    )
    assert np.isnan(actual.se["pisa2009", "pisa2012", "DEU"])  # its link error is not known


def test_the_link_error_counts_once_in_an_average_and_not_between_countries(db, result_cte):
    result_cte += ", both_cycles as (from result where survey in ('pisa2012', 'pisa2015') and country <> 'QAR')"
    result_cte += ", changes as (from trend('both_cycles')), averages as (from country_average('both_cycles'))"
    sampling = np.linalg.norm(query(db, result_cte + "from both_cycles").se)
    for call in ("country_average('changes')", "trend('averages')"):
        assert query(db, f"{result_cte} from {call}").se.item() == pytest.approx(np.hypot(sampling / 2, 3.5462))
    assert query(
        db, result_cte + "from country_differences('changes') where other_country = 'DEU'"
    ).se.item() == pytest.approx(sampling)


# Scores vary between schools, and none of these groups has a true effect. Schools 2i and 2i + 1 form a variance stratum.
NOISE_CTE = """
with noise as (
    select survey, country, student_id, school_id::integer % 160 as school, escs, escs > 0 as is_high, escs > 1.3 as is_rare,
        school < 6 as in_three_pairs, school < 12 and school % 2 = 0 as in_six_pairs, school < 2 as in_two_schools,
        student_id::integer % 5 = 0 and school < 30 as is_scattered, exp(2 * (hash(country, school) % 1000 / 300)) as skewed
    from background_samples where school < 40
),
dominated as (select *, if(school = 0, 6, 1) as weight from noise)
"""


@pytest.mark.parametrize(
    "call",
    [
        "gaps('noise', 'math', 'in_three_pairs', true, false)",
        "gaps('dominated', 'math', 'in_six_pairs', true, false)",
        "gaps('noise', 'is_rare', 'is_scattered', true, false)",
        "regression('noise', 'math', ['in_six_pairs', 'skewed', 'in_two_schools']) where term <> '(Intercept)'",
        "logistic_regression('noise', 'is_high', 'in_three_pairs') where term <> '(Intercept)'",
    ],
)
def test_type_1_error_rate_is_bounded_for_groups_at_the_size_limits(db, call):
    actual = query(db, f"{NOISE_CTE} from {call}").dropna(subset="p_value")
    assert len(actual) > 0.8 * SAMPLE_COUNT
    assert (actual.p_value < 0.05).groupby(actual.get("term", actual.variable)).mean().max() <= 0.1


def test_a_small_group_is_tested_with_the_t_distribution(db):
    """With equal weights, the effective number of schools is their number."""
    actual = query(
        db,
        """with equal as (
            select * replace (1 as weight), school_id::integer % 160 < 6 + country[2:]::integer as is_first
            from background_samples where country[2:]::integer < 30
        ) from gaps('equal', 'math', 'is_first', true, false)""",
    )
    degrees = np.where(actual.n_schools > 30, np.inf, actual.n_schools - 1)
    assert set(actual.n_schools) == set(range(6, 36))
    np.testing.assert_allclose(actual.p_value, 2 * stats.t.sf(abs(actual.estimate / actual.se), degrees), rtol=1e-9)
