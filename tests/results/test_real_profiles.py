"""Profile analysis of real surveys, compared with reference files, SciPy and naive replication."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from tests.cli_runner import query, run_cli

KEYS = ["domain", "categorization", "country", "category"]


def test_excess_percentages_equal_the_reference(real_warehouse, data):
    expected = pd.read_csv(data / "reference/pisa2012_excess_percentages.csv").set_index(KEYS).sort_index()
    actual = query(real_warehouse, "from excess_percentages where survey = 'pisa2012'").set_index(KEYS).sort_index()
    pd.testing.assert_frame_equal(actual[["n", "observed"]], expected[["n", "observed"]])
    pd.testing.assert_frame_equal(actual[expected.columns], expected, atol=1e-5, rtol=0)


def test_p_and_q_values_match_scipy(real_warehouse):
    actual = query(real_warehouse, "from excess_percentages where se is not null")
    np.testing.assert_allclose(actual.p_value, 2 * stats.norm.sf(abs(actual.ep / actual.se)), rtol=1e-10, atol=1e-290)
    np.testing.assert_allclose(actual.chi_square_p, stats.chi2.sf(actual.chi_square, 1), rtol=1e-10, atol=1e-290)
    for _, family in actual.groupby(["survey", "domain", "categorization"]):
        np.testing.assert_allclose(family.q_value, stats.false_discovery_control(family.p_value), rtol=1e-10)
    assert (actual.is_significant == (actual.q_value < 0.01)).all()


def test_misprinted_item_has_the_largest_misfit_and_is_reported(real_warehouse):
    worst = query(real_warehouse, "from item_parameters where survey = 'pisa2012' and misfit > 0.2")
    assert list(worst.item_id) == ["PM155Q03D"]
    assert "misfit is above 0.2 for PM155Q03D" in run_cli(real_warehouse, "status").stdout


def test_pisa2009_has_a_map_of_twelve_countries(real_warehouse):
    actual = query(real_warehouse, "from country_map where survey = 'pisa2009' and domain = 'reading'")
    assert actual.country.nunique() == len(actual) == 12


def test_pirls2011_has_excess_percentages_from_calibrated_parameters(real_warehouse):
    actual = query(real_warehouse, "from excess_percentages where survey = 'pirls2011'")
    assert len(actual) == 4 * 4
    assert set(actual.parameter_source) == {"calibrated"}


def test_grouping_by_school_gives_no_standard_errors(real_warehouse):
    actual = query(real_warehouse, "from ep_by('pisa2012', 'school_id')")
    assert (actual.n_schools == 1).all()
    assert actual[["se", "p_value", "q_value", "is_significant"]].isna().all().all()


def query_student_profiles(db, survey):
    return query(
        db,
        f"""select *, is_plus::integer - p_plus as excess from student_profiles join students using (survey, country, student_id)
        where survey = '{survey}' and categorization = 'format' and category = 'multiple choice' and domain = 'reading'""",
    )


def test_ep_by_quartile_matches_naive_replication(real_warehouse, data):
    background = pd.read_csv(data / "pisa2012/students.csv.gz", dtype={"student_id": str})
    all_students = (
        query(real_warehouse, "from students where survey = 'pisa2012' and country = 'TUR'")
        .merge(background)
        .dropna(subset="ANXMAT")
    )
    cuts = np.quantile(all_students.ANXMAT, [0.25, 0.5, 0.75], weights=all_students.weight, method="inverted_cdf")
    students = query_student_profiles(real_warehouse, "pisa2012").query("country == 'TUR'").merge(background)
    quartile = (1 + np.searchsorted(cuts, students.ANXMAT)) * students.ANXMAT.notna()
    actual = query(
        real_warehouse,
        """from ep_by('pisa2012', 'anxmat', bins := 4)
        where country = 'TUR' and domain = 'reading' and category = 'multiple choice'""",
    )
    assert list(actual.value.fillna("0")) == ["1", "2", "3", "4", "0"]
    for row in actual.fillna({"value": "0"}).itertuples():
        group = students[quartile == int(row.value)]
        weights = group[["weight", *(f"W_FSTR{r}" for r in range(1, 81))]].to_numpy()
        ep = 100 * group.excess.to_numpy() @ weights / weights.sum(axis=0)
        assert (row.n, row.ep, row.se) == pytest.approx((len(group), ep[0], np.sqrt(((ep - ep[0]) ** 2).sum() / 20)))


def test_without_replicates_standard_errors_are_linearised_over_schools(real_warehouse):
    students = query_student_profiles(real_warehouse, "pisa2009")
    n_schools = query(real_warehouse, "from students where survey = 'pisa2009'").groupby("country").school_id.nunique()
    actual = query(
        real_warehouse,
        "from excess_percentages where survey = 'pisa2009' and domain = 'reading' and category = 'multiple choice'",
    )
    for row in actual.itertuples():
        country_rows, school_count = students[students.country == row.country], n_schools[row.country]
        totals = (country_rows.excess - country_rows.excess.mean()).groupby(country_rows.school_id).sum()
        assert row.se == pytest.approx(
            100 * np.sqrt(school_count / (school_count - 1) * (totals**2).sum()) / len(country_rows), rel=1e-5
        )


def test_without_schools_standard_errors_are_binomial(real_warehouse):
    students = query_student_profiles(real_warehouse, "pirls2011")
    actual = query(
        real_warehouse, "from excess_percentages where survey = 'pirls2011' and category = 'multiple choice'"
    )
    for row in actual.itertuples():
        country_rows = students[students.country == row.country]
        assert row.se == pytest.approx(
            100
            * np.sqrt((country_rows.weight**2 * country_rows.p_plus * (1 - country_rows.p_plus)).sum())
            / country_rows.weight.sum()
        )


def test_profile_types_sum_to_the_results_of_each_category(real_warehouse):
    where = "where survey = 'pisa2012' and domain = 'math' and categorization = 'format' and country = 'DEU'"
    types = query(real_warehouse, f"from profile_types {where}")
    assert len(types) == 6
    for row in query(real_warehouse, f"from excess_percentages {where}").itertuples():
        plus = types[types.profile_type.str.contains(f"{row.category} +", regex=False)]
        assert list(plus[["observed", "expected", "ep"]].sum()) == pytest.approx([row.observed, row.expected, row.ep])


def test_responses_match_the_file(real_warehouse, data):
    cells = pd.read_csv(data / "pirls2011/responses.csv", dtype={"student_id": str}).drop(columns="weight")
    expected = cells.melt(["country", "student_id"], var_name="item_id")
    merged = expected.merge(query(real_warehouse, "from responses where survey = 'pirls2011'"), how="outer")
    assert len(merged) == len(expected)
    assert (merged.score.fillna(9) == merged.value).all()
    assert ((merged.status == "omitted") == (merged.value == 9)).all()


def test_item_residuals_add_up_to_the_mean_deviation_of_their_category(real_warehouse):
    actual = query(
        real_warehouse,
        """with shares as (
            select item_id, sum(weight) as weight from responses join students using (survey, country, student_id)
            semi join (from student_profiles where domain = 'math') using (survey, country, student_id)
            where survey = 'pisa2012' and country = 'TUR' and status <> 'not_reached' group by item_id
        )
        select category, sum(residual * weight) as total from item_residuals join item_categories using (survey, item_id) join shares using (item_id)
        where survey = 'pisa2012' and country = 'TUR' and categorization = 'content' group by category order by category""",
    )
    expected = query(
        real_warehouse,
        """select category, sum(deviation * weight) as total from student_profiles join students using (survey, country, student_id)
        where survey = 'pisa2012' and country = 'TUR' and categorization = 'content' group by category order by category""",
    )
    pd.testing.assert_frame_equal(actual, expected)
    worst = query(
        real_warehouse,
        "from item_residuals where survey = 'pisa2012' and country = 'TUR' and domain = 'math' order by residual / se limit 1",
    )
    assert list(worst.item_id) == ["PM155Q03D"]


def test_booklets_match_the_file(real_warehouse, data):
    items = pd.read_csv(data / "pisa2012/items.csv").query("domain == 'math'").item_id
    responses = pd.read_csv(data / "pisa2012/responses.csv")
    responses = responses[responses.filter(regex="^P[MRS]").notna().any(axis=1)]  # drop students with no responses
    n_items = (responses[items].notna().groupby(responses.booklet).mean() >= 0.25).sum(axis=1)
    actual = query(real_warehouse, "from booklets where survey = 'pisa2012' and domain = 'math'")
    assert dict(zip(actual.booklet.astype(int), actual.n_items, strict=True)) == n_items[n_items > 0].to_dict()
    assert list(actual.n_students) == list(responses.booklet.value_counts()[actual.booklet.astype(int)])


def test_expected_profile_of_a_real_form_matches_dexter(real_warehouse, data):
    actual = query(
        real_warehouse,
        """with form as (
            select list(difficulty order by item_id) as b, list(category order by item_id) as c, list(steps order by item_id) as steps
            from booklet_items join item_parameters using (survey, item_id) join item_categories using (survey, item_id)
            where survey = 'pisa2012' and domain = 'math' and booklet = '4' and categorization = 'format'
        ) from expected_profile((select b from form), (select c from form), steps := (select steps from form))""",
    )
    expected = pd.read_csv(data / "reference/pisa2012_math_expected_by_dexter.csv").query(
        "categorization == 'format' and booklet == 4"
    )
    merged = expected.merge(actual, on=["category", "score"])
    assert len(merged) > 100
    np.testing.assert_allclose(merged.expected_y, merged.expected_x, atol=1e-7)


def test_region_estimate_is_the_average_of_its_countries(real_warehouse):
    sql = """with regions as (
        select *, country in ('HKG', 'JPN', 'SGP') as is_asian from profile_analysis('pisa2009', domains := ['reading'])
    ) from country_average('regions') where is_asian"""
    expected = query(
        real_warehouse,
        "from excess_percentages where survey = 'pisa2009' and domain = 'reading' and country in ('HKG', 'JPN', 'SGP')",
    )
    actual = query(real_warehouse, sql).set_index(["categorization", "category"]).estimate.sort_index()
    np.testing.assert_allclose(actual, expected.groupby(["categorization", "category"]).ep.mean(), atol=1e-7)
