"""Achievement views and table macros on real data, compared with R, NumPy and published results."""

import duckdb
import numpy as np
import pandas as pd
import pyreadstat
import pytest
from scipy import stats

from tests.cli_runner import query

PISA_CUTS = {
    "MATH": [357.77, 420.07, 482.38, 544.68, 606.99, 669.30],
    "READ": [334.75, 407.47, 480.18, 552.89, 625.61, 698.32],
    "SCIE": [334.94, 409.54, 484.14, 558.73, 633.33, 707.94],
}


def test_means_and_levels_match_r_survey(real_warehouse, official_warehouse, data):
    for row in pd.read_csv(data / "reference/achievement_by_r_survey.csv").itertuples():
        sql = {
            "mean": "select mean, se from achievement where scaling = 'official'",
            "percent below level 2": "select 100 - percent_at_or_above, at_or_above_se from competency_levels where level = 2",
            "percent at or above 550": "select percent_at_or_above, at_or_above_se from competency_levels where lower_cut = 550",
        }[row.statistic]
        where = f" and survey = '{row.survey}' and country = '{row.country}' and domain = '{row.domain}'"
        [actual] = query(real_warehouse if row.country == "DEU" else official_warehouse, sql + where).to_numpy()
        assert list(actual) == pytest.approx([row.estimate, row.se], abs=1e-3)


@pytest.fixture(scope="module")
def germany(data):
    students = pd.read_csv(data / "pisa2012/students.csv.gz").query("country == 'DEU'")
    return students.merge(
        pd.read_csv(data / "pisa2012/responses.csv", usecols=["student_id", "country", "weight", "sex"])
    )


def estimate_by_replication(students, statistic):
    """Return the estimate and standard error of `statistic(draw, weights)` by PISA's method, with a loop over replicates."""
    weights = students[["weight", *(f"W_FSTR{r}" for r in range(1, 81))]].to_numpy().T
    results = np.array([[statistic(draw, w) for w in weights] for draw in range(1, 6)])
    sampling = ((results[:, 1:] - results[:, :1]) ** 2).sum(axis=1).mean() / 20
    return [results[:, 0].mean(), np.sqrt(sampling + 1.2 * results[:, 0].var(ddof=1))]


def test_standard_deviations_and_percentiles_match_numpy(real_warehouse, germany):
    [actual] = query(
        real_warehouse, "from achievement where country = 'DEU' and survey = 'pisa2012' and domain = 'reading'"
    ).itertuples()
    expected = estimate_by_replication(
        germany, lambda draw, w: np.sqrt(np.cov(germany[f"PV{draw}READ"], aweights=w, ddof=0))
    )
    assert [actual.sd, actual.sd_se] == pytest.approx(expected)
    values = germany[[f"PV{draw}READ" for draw in range(1, 6)]]
    percentiles = np.percentile(values, [5, 50, 95], axis=0, weights=germany.weight, method="inverted_cdf")
    assert [actual.p5, actual.p50, actual.p95] == pytest.approx(percentiles.mean(axis=1))


def test_group_means_match_naive_replication_and_small_groups_have_no_standard_error(real_warehouse, germany):
    actual = query(
        real_warehouse, "from achievement_by('pisa2012', 'intmat', domains := ['math']) where country = 'DEU'"
    )
    assert len(actual) == germany.INTMAT.nunique(dropna=False)
    assert actual.se.isna().any()
    for row in actual.dropna(subset="value").itertuples():
        group = germany[germany["INTMAT"] == float(row.value)]
        mean, se = estimate_by_replication(
            group, lambda draw, w, group=group: np.average(group[f"PV{draw}MATH"], weights=w)
        )
        assert [row.mean, row.se] == pytest.approx([mean, se if len(group) >= 30 else np.nan], nan_ok=True)


def test_level_patterns_match_naive_replication(real_warehouse, germany):
    levels = {
        draw: np.column_stack([np.digitize(germany[f"PV{draw}{scale}"], cuts) for scale, cuts in PISA_CUTS.items()])
        for draw in range(1, 6)
    }
    actual = query(real_warehouse, "from level_patterns where survey = 'pisa2012' and country = 'DEU'").sort_values(
        "percent"
    )
    assert actual.percent.sum() == pytest.approx(100)
    for row in actual.iloc[[0, 1, len(actual) // 2, -1]].itertuples():
        pattern = [row.math_level, row.reading_level, row.science_level]
        has_pattern = {draw: (draw_levels == pattern).all(axis=1) for draw, draw_levels in levels.items()}
        assert [row.percent, row.se] == pytest.approx(
            estimate_by_replication(
                germany, lambda d, w, has_pattern=has_pattern: 100 * w[has_pattern[d]].sum() / w.sum()
            )
        )
    uneven = actual.set_index("pattern").is_uneven
    assert uneven["math 4, reading 2, science 2"]
    assert not uneven["math 4, reading 2, science 3"]
    assert not uneven["math 5, reading 4, science 4"]


def test_sub_domains_and_background_come_from_the_files_with_missing_codes_as_null(official_warehouse, data):
    students, _ = pyreadstat.read_sav(data / "official/timss2023/bsgnzlm8.sav")
    schools, _ = pyreadstat.read_sav(data / "official/timss2023/bcgnzlm8.sav")
    expected = students.merge(schools, on="IDSCHOOL", how="left").sort_values("IDSTUD")
    actual = query(official_warehouse, "from background_timss2023_g8 order by IDSTUD")
    for name in ("BSBG04", "BSBGHER", "BCBG05A"):
        np.testing.assert_array_equal(actual[name], expected[name])
    [reasoning] = query(
        official_warehouse, "from achievement where survey = 'timss2023-g8' and domain = 'math_reasoning'"
    )["mean"]
    assert reasoning == pytest.approx(
        np.average(expected.filter(regex="BSMREA0"), axis=0, weights=expected.TOTWGT).mean()
    )
    assert (
        '"1":"None or very few'
        in query(
            official_warehouse, "from variables where survey = 'timss2023-g8' and variable = 'BSBG04'"
        ).value_labels[0]
    )


def test_gaps_match_r_survey(real_warehouse):
    """The expected values are from R's svyby(covmat = TRUE) and svycontrast on the Fay design (EP: of is_plus - p_plus)."""
    reading = query(
        real_warehouse, "from achievement_gap('pisa2012', 'sex', 'female', 'male') where domain = 'reading'"
    )
    np.testing.assert_allclose(
        reading[["gap", "se"]], [[44.11940607, 2.49526644], [45.79684367, 3.97746558]], rtol=1e-7
    )
    multiple_choice = query(
        real_warehouse,
        "from ep_gap('pisa2012', 'sex', 'female', 'male', domains := ['math']) where category = 'multiple choice'",
    )
    np.testing.assert_allclose(
        multiple_choice[["gap", "se"]], [[-3.48113290, 1.55908306], [-5.65696150, 1.70317184]], rtol=1e-7
    )
    np.testing.assert_allclose(
        multiple_choice.p_value, 2 * stats.norm.sf(abs(multiple_choice.gap / multiple_choice.se))
    )


def test_gap_between_nonexistent_groups_is_rejected(real_warehouse):
    with pytest.raises(duckdb.Error, match="It has female, male"):
        query(real_warehouse, "from achievement_gap('pisa2012', 'sex', 'girl', 'male')")


@pytest.mark.parametrize(("survey", "index"), [("pisa2015", "ESCS"), ("timss2023-g8", "BSBGSCM")])
def test_quartile_means_match_r_survey(official_warehouse, data, survey, index):
    expected = pd.read_csv(data / "reference/estimates_by_r_survey.csv")
    expected = expected[(expected.survey == survey) & expected.analysis.str.contains("quartile")]
    options = "bins := 4, domains := ['math']"
    actual = query(
        official_warehouse,
        f"""(select mean, se from achievement_by('{survey}', '{index}', {options}) where value is not null order by value)
        union all select gap, se from achievement_gap('{survey}', '{index}', 4, 1, {options})""",
    )
    np.testing.assert_allclose(actual, expected[["estimate", "se"]], atol=1e-5, rtol=0)


def test_escs_quartile_means_of_turkey_match_published_values(official_warehouse):
    actual = query(
        official_warehouse,
        "from achievement_by('pisa2012', 'ESCS', bins := 4, domains := ['math']) where value is not null",
    )
    assert actual[["mean", "se"]].round(2).to_numpy().tolist() == [
        [411.87, 4.42],
        [435.55, 4.18],
        [447.32, 5.92],
        [498.12, 8.29],
    ]


def compute_quantile_group_means(index, values, weights, bins):
    """Return the mean of `values` in each quantile group of `index`. Ties at a boundary are split proportionally."""
    _, tie = np.unique(index, return_inverse=True)
    edges = np.append(0, np.cumsum(np.bincount(tie, weights))) / weights.sum() * bins
    low, high = edges[tie], edges[tie + 1]
    shares = [(np.clip(j + 1, low, high) - np.clip(j, low, high)) / np.maximum(high - low, 1e-300) for j in range(bins)]
    return np.array([np.average(values, weights=weights * share) for share in shares])


@pytest.mark.parametrize(("index", "bins"), [("GRADE", 5), ("ANXMAT", 10)])
def test_quantile_groups_split_ties_in_every_replicate(real_warehouse, germany, index, bins):
    actual = query(
        real_warehouse,
        f"from achievement_by('pisa2012', '{index}', bins := {bins}, domains := ['math']) where country = 'DEU' and value is not null",
    )
    students = germany.dropna(subset=index)
    for group in (0, bins // 2, bins - 1):
        expected = estimate_by_replication(
            students,
            lambda d, w, g=group: compute_quantile_group_means(students[index], students[f"PV{d}MATH"], w, bins)[g],
        )
        assert list(actual.loc[group, ["mean", "se"]]) == pytest.approx(expected)


def test_linearised_quartile_errors_match_a_school_bootstrap(real_warehouse):
    actual = query(
        real_warehouse,
        "from achievement_by('pisa2009', 'escs', bins := 4, domains := ['reading']) where value is not null",
    )
    all_students = query(
        real_warehouse,
        "from plausible_values join background_pisa2009 using (survey, country, student_id) where domain = 'reading' and escs is not null",
    )
    rng, ratios = np.random.default_rng(1), []
    for country, country_rows in all_students.groupby("country"):
        values = country_rows.pivot(index=["school_id", "student_id", "escs"], columns="draw", values="value")
        index, (_, school) = (
            values.index.get_level_values("escs"),
            np.unique(values.index.get_level_values(0), return_inverse=True),
        )
        samples = rng.multinomial(school.max(), np.ones(school.max() + 1) / (school.max() + 1), 200)[:, school] * 1.0
        sampling = np.var(
            [
                compute_quantile_group_means(index, values[1 + n % 5], w, 4)
                - compute_quantile_group_means(index, values[1 + n % 5], np.ones(len(w)), 4)
                for n, w in enumerate(samples)
            ],
            axis=0,
        )
        imputation_variance = np.var(
            [compute_quantile_group_means(index, values[draw], np.ones(len(index)), 4) for draw in values],
            axis=0,
            ddof=1,
        )
        ratios.append(actual.se[actual.country == country].to_numpy() / np.sqrt(sampling + 1.2 * imputation_variance))
    np.testing.assert_allclose(np.mean(ratios, axis=0), 1, atol=0.05)


def test_grouping_by_thousands_of_values_is_rejected_with_a_hint(official_warehouse):
    for macro in ("achievement_by", "ep_by"):
        with pytest.raises(duckdb.Error, match="distinct values in one country.*bins := 4"):
            query(official_warehouse, f"from {macro}('pisa2015', 'ESCS')")
