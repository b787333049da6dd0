"""The estimate macros on real data, compared with R and with naive replication."""

import duckdb
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import warehouse
from tests.cli_runner import query

# The inputs of the reference file: an index variable, its cut, the books-at-home variable, and the low-mathematics cut.
SURVEYS = {"pisa2015": ("ESCS", -1.5, "ST013Q01TA", 420.07), "timss2023-g8": ("BSBGSCM", 9, "BSBG04", 475)}
ANALYSES = {
    "mean of index by sex": "select sex as term, * from means('all_students', ['x'], group_by := ['sex']) where statistic = 'mean'",
    "mean of math by sex and books where index is above its cut": """
        select sex || '.' || k as term, * from means('above', ['math'], group_by := ['sex', 'k']) where statistic = 'mean'""",
    "percentages of books": "select value as term, * from percentages('all_students', 'k')",
    "percentiles of math": "select statistic[2:] as term, * from percentiles('all_students', ['math'], percents := [10, 50, 90])",
    "correlations of math": """
        select replace(other, 'x', 'index') as term, * from correlations('all_students', ['math', 'science', 'x']) where variable = 'math'""",
    "mean of math by quartile of index": """
        select x::varchar as term, estimate, se from means('all_students', ['math'], group_by := ['x'], bins := 4) where statistic = 'mean'
        union all select '4 less 1', estimate, se from gaps('all_students', ['math'], 'x', 4, 1, bins := 4)""",
    "percent with low math by sex": "select sex as term, * from percentages('by_draw', 'is_low', group_by := ['sex']) where value",
    "regression of math": "select replace(term, '=', '') as term, estimate, se from regression('all_students', 'math', ['x', 'sex', 'k'])",
    "r squared of that": "select statistic as term, estimate, se from regression('all_students', 'math', ['x', 'sex', 'k'])",
    "logistic regression of low math": """
        select replace(term, '=', '') as term, estimate, se from logistic_regression('by_draw', 'is_low', ['x', 'sex'])
        where statistic = 'coefficient'""",
}


@pytest.mark.parametrize("survey", SURVEYS)
def test_every_estimate_matches_r_survey(official_warehouse, data, survey):
    index, cut, books, low = SURVEYS[survey]
    relations = f"""
        with all_students as (select *, {index} as x, {books}::integer::varchar as k from background_{survey.replace("-", "_")}),
        above as (from all_students where x > {cut}),
        by_draw as (select *, value < {low} as is_low from all_students join plausible_values using (survey, country, student_id) where domain = 'math')
    """
    reference = pd.read_csv(data / "reference/estimates_by_r_survey.csv", dtype={"term": str})
    for analysis, expected in reference[reference.survey == survey].groupby("analysis"):
        actual = query(official_warehouse, relations + ANALYSES[analysis]).set_index("term").loc[expected.term]
        np.testing.assert_allclose(
            actual[["estimate", "se"]], expected[["estimate", "se"]], atol=1e-5, rtol=0, err_msg=analysis
        )


def test_variance_components_match_wemix(official_warehouse):
    """The expected values are from mix(cWeights = TRUE) per plausible value, with the weights of docs/estimates.md."""
    actual = query(official_warehouse, "from variance_components('students', ['math']) where statistic like '%schools'")
    actual = actual.set_index("survey").estimate
    assert list(actual["pisa2015"]) == pytest.approx([3348.671576, 3332.882879], rel=1e-6)
    assert list(actual["timss2023-g8"]) == pytest.approx([2948.396494, 6175.634196], rel=1e-6)


def test_linearised_errors_match_r_survey(real_warehouse):
    """The expected values are from R's svyglm, svyquantile and svytotal, with schools as clusters."""
    students = "with s as (select *, escs > 0 as is_high, booklet::integer as number from background_pisa2009 where country = 'DEU') "

    def query_estimates(sql):
        return query(real_warehouse, students + f"select estimate, se from {sql}").to_numpy()

    np.testing.assert_allclose(
        query_estimates("regression('s', 'escs', ['number', 'sex']) where statistic = 'coefficient'"),
        [[0.161365704, 0.066475692], [-0.005805052, 0.012610082], [0.084750945, 0.050925772]],
        rtol=1e-5,
    )
    np.testing.assert_allclose(
        query_estimates("logistic_regression('s', 'is_high', ['number', 'sex']) where statistic = 'coefficient'"),
        [[0.28612088, 0.146632153], [-0.035183535, 0.029955216], [0.233050002, 0.115354136]],
        rtol=1e-4,
    )
    estimates, errors = query_estimates("percentiles('s', ['escs'], percents := [10, 50, 90])").T
    assert list(estimates) == [-0.8633, 0.1463, 1.3999]
    assert errors == pytest.approx(
        [0.05671, 0.03304, 0.04875], rel=0.04
    )  # R centres its interval on the attained share
    custom_sql = """, input_rows as (
        select survey, country, replicate, sum(weight) as estimate from replicate_weights
        where survey = 'pisa2009' and country = 'DEU' group by all
    ) select estimate, se from combined('input_rows')"""
    assert list(query(real_warehouse, students + custom_sql).iloc[0]) == pytest.approx([1420, 16.22111], rel=1e-5)


def test_discontinuous_statistic_has_no_linearised_error(real_warehouse):
    medians = """
        with running as (
            select survey, country, replicate, escs,
                sum(weighted.weight) over (partition by replicate order by escs) / sum(weighted.weight) over (partition by replicate) as share
            from (from replicate_weights where survey = 'pisa2009' and country = 'DEU') as weighted
            join background_pisa2009 using (survey, country, student_id) where escs is not null
        ),
        input_rows as (
            select survey, country, replicate, probability, min(escs) as estimate
            from running, (values (0.5), (0.3)) as probabilities (probability) where share >= probability group by all
        )
        from combined('input_rows')"""
    actual = query(real_warehouse, medians)
    assert actual.estimate.notna().all()
    assert actual.se.isna().all()


@pytest.fixture(scope="module")
def turkey_2015(official_warehouse):
    """Return PISA 2015's students, reading values of shape (draws, students), and weights of shape (81, students)."""
    students = query(
        official_warehouse,
        "select student_id, sex, ESCS, IMMIG, school_id from background_pisa2015 order by student_id",
    )
    plausible_values = query(
        official_warehouse, "from plausible_values where survey = 'pisa2015' and domain = 'reading'"
    )
    weights = query(official_warehouse, "from replicate_weights where survey = 'pisa2015'")
    return (
        students,
        plausible_values.pivot(index="draw", columns="student_id", values="value").to_numpy(),
        weights.pivot(index="replicate", columns="student_id", values="weight").to_numpy(),
    )


def combine_replicates(results):
    """Return the estimate and standard error by PISA's method, from `results` of shape (draws, 81)."""
    sampling = ((results[:, 1:] - results[:, :1]) ** 2).sum(axis=1).mean() / 20
    return [results[:, 0].mean(), np.sqrt(sampling + 1.1 * results[:, 0].var(ddof=1))]


def test_replicate_weights_match_the_file(real_warehouse, data):
    expected = pd.read_csv(data / "pisa2012/students.csv.gz", dtype={"student_id": str}).query("country == 'DEU'")
    actual = query(
        real_warehouse, "from replicate_weights where survey = 'pisa2012' and country = 'DEU' and replicate > 0"
    )
    actual = actual.pivot(index="student_id", columns="replicate", values="weight").loc[expected.student_id]
    np.testing.assert_allclose(actual, expected[[f"W_FSTR{r}" for r in range(1, 81)]], rtol=1e-12)


def test_levels_by_group_including_sublevels_match_naive_replication(official_warehouse, turkey_2015):
    students, values, weights = turkey_2015
    actual = query(
        official_warehouse,
        "from levels('pisa2015', ['reading'], group_by := ['sex']) where sex = 'male' and statistic = 'percent'",
    )
    assert list(actual.label[:3]) == ["below level 1b", "level 1b", "level 1a"]
    is_male = (students.sex == "male").to_numpy()
    levels = np.digitize(values[:, is_male], [262.04, 334.75, 407.47, 480.18, 552.89, 625.61, 698.32]) - 1
    for row in actual.itertuples():
        shares = 100 * (levels == row.level) @ weights[:, is_male].T / weights[:, is_male].sum(axis=1)
        assert [row.estimate, row.se] == pytest.approx(combine_replicates(shares), abs=1e-9)


def test_groups_that_differ_by_draw_match_naive_replication(official_warehouse, turkey_2015):
    students, values, weights = turkey_2015
    actual = query(
        official_warehouse,
        """with input_rows as (
            select *, value > 500 as is_high from background_pisa2015 join plausible_values using (survey, country, student_id)
            where domain = 'reading'
        ) from means('input_rows', ['reading'], group_by := ['is_high']) where is_high""",
    ).set_index("statistic")[["estimate", "se"]]
    totals = (values > 500) @ weights.T
    assert list(actual.loc["mean"]) == pytest.approx(combine_replicates((values * (values > 500)) @ weights.T / totals))
    assert list(actual.loc["percent_of_students"]) == pytest.approx(
        combine_replicates(100 * totals / weights.sum(axis=1))
    )


def test_regression_by_quantile_group_recomputes_boundaries_per_replicate(official_warehouse, turkey_2015):
    students, values, weights = turkey_2015
    actual = query(
        official_warehouse,
        "from regression('pisa2015', 'reading', ['sex'], group_by := ['ESCS'], bins := 4) where ESCS = 4 and term = 'sex=male'",
    )
    has_escs = students.ESCS.notna().to_numpy()
    _, tie = np.unique(students.ESCS[has_escs], return_inverse=True)
    is_male, gaps = (students.sex == "male").to_numpy()[has_escs], []
    for weight in weights[:, has_escs]:
        edges = np.append(0, np.cumsum(np.bincount(tie, weight))) / weight.sum()
        weight = weight * np.clip((edges[tie + 1] - 0.75) / np.diff(edges)[tie], 0, 1)
        male, female = (np.average(values[:, has_escs], 1, weight * is_in_group) for is_in_group in (is_male, ~is_male))
        gaps.append(male - female)
    assert list(actual.loc[0, ["estimate", "se"]]) == pytest.approx(combine_replicates(np.transpose(gaps)))


def test_grouping_columns_preserve_type_and_order_and_have_labels(official_warehouse):
    actual = query(
        official_warehouse,
        "from means('pisa2015', ['math'], group_by := ['immig', 'ST001D01T']) where statistic = 'mean'",
    )
    assert list(actual.columns[:8]) == [
        *("survey", "country", "immig", "immig_label", "ST001D01T", "ST001D01T_label", "variable", "statistic")
    ]
    natives = actual[actual.immig_label == "Native"]
    assert list(natives.ST001D01T) == [7, 8, 9, 10, 11, 12]
    assert list(natives.se.isna()) == list((natives.n < 30) | (natives.n_schools < 5))
    by_label, by_code = (
        query(official_warehouse, f"from gaps('pisa2015', 'math', 'IMMIG', {a})") for a in ("'native', 2", "1.0, '2'")
    )
    pd.testing.assert_frame_equal(by_label, by_code)


def test_data_frame_is_accepted_and_its_column_names_are_escaped(official_warehouse):
    unsafe_name = """a'); select "b" {0} --"""
    with warehouse.connect(official_warehouse) as connection:
        members = connection.sql("select survey, country, student_id, sex, ESCS from background_pisa2015").df()
        members[unsafe_name] = pd.Categorical(members.sex, ["male", "female"])
        literal = unsafe_name.replace("'", "''")
        means = connection.sql(
            f"from means('members', ['ESCS'], group_by := ['{literal}']) where statistic = 'mean'"
        ).df()
        slope = connection.sql(f"from regression('members', 'ESCS', ['{literal}'])").df().iloc[1]
    assert list(means[unsafe_name]) == ["male", "female"]
    assert (slope.term, slope.estimate) == (f"{unsafe_name}=female", pytest.approx(-1.43759 + 1.418215, abs=1e-5))


def test_large_offset_does_not_change_a_linearised_standard_deviation(real_warehouse):
    sql = """with input_rows as (select *, booklet::double as near, near + 1e5 as far from background_pisa2009 where country = 'DEU')
        select estimate, se from means('input_rows', ['near', 'far']) where statistic = 'sd'"""
    np.testing.assert_allclose(*query(real_warehouse, sql).to_numpy(), rtol=1e-4)


def test_is_conditioned_reports_whether_the_scaling_used_the_grouping_variable(real_warehouse):
    sql = "with input_rows as (select *, random() < 0.5 as coin from background_pisa2009 where country = 'DEU') from means('input_rows', ['reading'], group_by := ['{}'])"
    assert [set(query(real_warehouse, sql.format(name)).is_conditioned) for name in ("sex", "coin")] == [
        {True},
        {False},
    ]


def test_reading_trend_of_turkey_matches_the_published_change_and_error(official_warehouse):
    means = "with result as (from means('students', ['reading']) where statistic = 'mean') select estimate, se from "
    actual = [
        query(official_warehouse, means + call).round(1).iloc[0].tolist()
        for call in ("trend('result')", "trend('result', link_error := 0)")
    ]
    assert actual == [[-47.2, 7.8], [-47.2, 5.8]]
    view = query(official_warehouse, "from trends where variable = 'reading'").set_index("statistic")
    assert view.loc["mean", "se"].round(1) == 7.8
    assert view.link_error[["sd", "p10"]].fillna(0).tolist() == [0, 5.2535]


def test_link_error_of_a_level_is_half_the_change_from_shifting_all_values(official_warehouse, turkey_2015):
    _, values, weights = turkey_2015
    actual = (
        query(official_warehouse, "from trends where variable = 'reading' and level = 2")
        .set_index("statistic")
        .link_error
    )

    def compute_percent(shift, high):
        return 100 * np.average((values + shift >= 407.47) & (values + shift < high), 1, weights[0]).mean()

    for statistic, high in (("percent", 480.18), ("percent_at_or_above", np.inf)):
        assert actual[statistic] == pytest.approx(
            abs(compute_percent(5.2535, high) - compute_percent(-5.2535, high)) / 2, abs=1e-5
        )


def test_trend_of_a_function_of_draws_has_no_standard_error_without_a_link_error(official_warehouse):
    sql = """with input_rows as (select *, value < 400 as is_low from plausible_values where domain = 'reading'),
        result as (from means('input_rows', ['is_low']) where statistic = 'mean') from trend('result')"""
    assert query(official_warehouse, sql).se.isna().tolist() == [True]


@pytest.fixture(scope="module")
def countries(real_warehouse):
    sql = "from estimates join countries using (survey, country) where survey = 'pisa2009' and variable = 'reading' and statistic = 'mean'"
    return f"with result as ({sql}) ", query(real_warehouse, sql).set_index("country")


def test_country_average_is_grouped_by_additional_columns(real_warehouse, countries):
    result, rows = countries
    actual = query(real_warehouse, result + "from country_average('result')").set_index("is_oecd")
    for is_oecd, group in rows.groupby("is_oecd"):
        expected = [group.estimate.mean(), np.linalg.norm(group.se) / len(group), len(group)]
        assert list(actual.loc[is_oecd, ["estimate", "se", "n_countries"]]) == pytest.approx(expected)


def test_differences_and_ranks_follow_from_independent_samples(real_warehouse, countries):
    result, rows = countries
    result, k = result.replace("from estimates", "select estimates.* from estimates"), len(rows)
    actual = query(real_warehouse, result + "from country_differences('result')").set_index(
        ["country", "other_country"]
    )
    ranks = query(real_warehouse, result + "from ranks('result')").set_index("country")
    for country, row in rows.iterrows():
        others = rows.drop(country)
        z = (row.estimate - others.estimate) / np.hypot(row.se, others.se)
        np.testing.assert_allclose(actual.loc[country].p_value[others.index], 2 * stats.norm.sf(abs(z)))
        against_average = [row.estimate - rows.estimate.mean(), np.linalg.norm([(k - 1) * row.se, *others.se]) / k]
        assert list(actual.loc[(country, "average"), ["estimate", "se"]]) == pytest.approx(against_average)
        expected = [1 + (z < 0).sum(), 1 + (z < -1.959964).sum(), k - (z > 1.959964).sum()]
        assert list(ranks.loc[country, ["rank", "highest_rank", "lowest_rank"]]) == expected


def test_a_value_that_a_country_lacks_counts_as_0_in_the_average(real_warehouse):
    input_cte = "with input_rows as (select *, country = 'DEU' and sex = 'male' as is_odd from background_pisa2012), "
    shares = query(
        real_warehouse,
        input_cte + "result as (from percentages('input_rows', 'is_odd')) from country_average('result')",
    )
    groups = query(
        real_warehouse,
        input_cte
        + "result as (from means('input_rows', ['math'], group_by := ['is_odd'])) from country_average('result')",
    )
    [male_percent] = query(
        real_warehouse,
        "select 100 * sum(weight * (sex = 'male')::integer) / sum(weight) from students where survey = 'pisa2012' and country = 'DEU'",
    ).iloc[0]
    assert sorted(shares.estimate) == pytest.approx([male_percent / 2, 100 - male_percent / 2])
    assert sorted(groups.estimate[groups.statistic == "percent_of_students"]) == pytest.approx(sorted(shares.estimate))


DERIVED_COLUMNS_CTE = "with input_rows as (select *, 2 * ESCS + 1 as twice, ESCS > 0 as is_high, 1 / 0 as endless from background_pisa2015) "


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (
            "means('input_rows', ['math'], group_by := ['gender'])",
            r"no variable gender\. It is in the label of ST004D01T",
        ),
        ("means('input_rows', ['maths'])", "The nearest known name is math"),
        ("means('input_rows', ['twise'])", "The nearest known name is twice"),
        ("means('input_rows', ['qwertz'])", r"no variable qwertz\. The view"),
        ("means('students', ['ESCS'])", "the relation has no such column"),
        ("means('input_rows', ['sex'])", "must be numeric, but sex is text"),
        ("means('input_rows', ['endless'])", r"endless contains \d+ infinite"),
        ("means('input_rows', [])", "at least one variable"),
        ("means('input_rows', ['ESCS'], group_by := ['math'], bins := 4)", "math is a domain"),
        ("means('input_rows', ['math'], scaling := 'national')", "no scaling national. It has official"),
        ("means('plausible_values', ['value'])", r"is in the relation \d+ times in draw 1"),
        ("means('items', ['math'])", "lacks country and student_id"),
        ("percentages('input_rows', null)", "variable must be exactly one column name; got null"),
        ("levels('input_rows', ['ESCS'])", "ESCS has no levels"),
        ("gaps('input_rows', ['math'], 'IMMIG', 1, 7)", r"It has 1 \(Native\), 2 "),
        ("regression('input_rows', 'math', ['ESCS', 'sex', 'twice'])", "the predictors ESCS, twice are collinear"),
        ("regression('input_rows', 'math', ['math'])", "outcome math must not be among the predictors"),
        ("logistic_regression('input_rows', 'math', ['ESCS'])", "Boolean, or 0 and 1"),
        ("logistic_regression('input_rows', 'is_high', ['ESCS'])", "the predictors separate it perfectly"),
        (
            "(with few as (select * replace ('0' as student_id) from input_rows) from means('few', ['math']))",
            "no student of the warehouse",
        ),
        (
            "(with pisa2015 as (from input_rows limit 9) from means('pisa2015', ['math']))",
            "name of a survey and of a CTE",
        ),
        (
            "(with late as (select *, 11 as draw from input_rows) from means('late', ['math']))",
            "math has 10 plausible values",
        ),
        (
            "(with bare as (select survey, country, estimate, se from estimates) from ranks('bare'))",
            "no column tells apart",
        ),
        (
            "(with one as (from estimates where survey = 'pisa2015') from trend('one'))",
            "no row matches one in another cycle",
        ),
        (
            "(with bare as (select survey, country, 0 as replicate, 1 as estimate from countries) from combined('bare'))",
            "one row for each",
        ),
    ],
)
def test_invalid_macro_call_raises_an_error_with_the_cause(official_warehouse, call, message):
    with pytest.raises(duckdb.Error, match=message):
        query(official_warehouse, f"{DERIVED_COLUMNS_CTE} from {call}")
