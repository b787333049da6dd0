"""Trends, ranks, averages and differences match only comparable rows, and reject incomparable input."""

import json
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pytest
from scipy import stats

from loaders.formats.frames import create_frame_table
from tests.cli_runner import query, run_cli, run_in_old_client
from warehouse.html_report.tables import QUERIES
from warehouse.load_pipeline import Load, load
from warehouse.simulation.design import Design
from warehouse.simulation.tables import write_tables

STUDENT_COUNT = 400
LEVEL_2_CUT, LEVEL_5_CUT = 420.07, 625.61  # of math and of reading
MATH_LINK_2015_TO_2018 = 2.33


def simulate_students(country, shift=0):
    """Return the same scores for every cycle of `country`, plus `shift`."""
    rng = np.random.default_rng(list(country.encode()))
    school = np.arange(STUDENT_COUNT) // 5
    scores = rng.normal(540 + shift, 110, STUDENT_COUNT)
    return pd.DataFrame(
        {
            "country": country,
            "student_id": np.arange(STUDENT_COUNT),
            "school_id": school,
            "JKZONE": school // 2 + 1,
            "JKREP": school % 2,
            "belong": rng.normal(size=STUDENT_COUNT),
            "track": rng.integers(1, 4, STUDENT_COUNT),
            **{f"PV{draw}{domain}": scores for domain in ("MATH", "READ", "SCIE") for draw in (1, 2)},
        }
    )


@pytest.fixture(scope="module")
def db(shared_warehouse, data, cases):
    def create_load(survey, *countries):
        return Load(survey=survey, students=[create_frame_table(pd.concat(countries, ignore_index=True))])

    def create_grade_load(survey, **grades):
        countries = [simulate_students(country).assign(IDGRADE=grade) for country, grade in grades.items()]
        students = pd.concat(countries).filter(regex="^(?!PV.(READ|SCIE))")
        return create_load(survey, students.rename(columns={"PV1MATH": "BSMMAT01", "PV2MATH": "BSMMAT02"}))

    def load_data(path):
        common_countries = [simulate_students(country) for country in ("DEU", "FIN", "POL")]
        scaled = write_tables(Design({"DEU": 0, "FIN": 0.3}, 130, item_count=14), path.parent / "tables", "pisa2022")
        scalings = {
            name: {"survey": "pisa2022", "countries": [country], "conditioning": [], "draws": 2, "mean": mean}
            for name, country, mean in (("german", "DEU", 300), ("finnish", "FIN", 50))
        }
        load(
            path,
            Load([cases / "iea-populations"]),
            Load([data / "recent/timss2023-g4"]),
            *(create_load(f"pisa{year}", common_countries[0]) for year in (2003, 2006, 2009)),
            create_load("pisa2015", *common_countries),
            create_load("pisa2018", *common_countries, simulate_students("SGP", 60)),
            create_grade_load("timss2007-g8", ENG=9, NOR=None, SWE=8, ZAF=8),
            create_grade_load("timss2019-g8", ENG=8, NOR=None, SWE=9, ZAF=99),
            scaled,
            Load(settings={"typologies": {}, "scalings": scalings}),
        )

    return shared_warehouse("comparisons", load_data, "--select", "achievement")


def select_estimates(condition, columns="*"):
    return f"with result as (select {columns} from estimates where {condition}) "


def build_means_cte(columns, variable="math", group_by=()):
    """Return a CTE `result` of the means in PISA 2015 and 2018, for students with the additional `columns`."""
    return f"""
        with sample as (
            select *, {columns} from (from background_pisa2015 union all by name from background_pisa2018) where country <> 'SGP'
        ), result as (from means('sample', ['{variable}'], group_by := {list(group_by)})) """


MATH_MEAN = "variable = 'math' and statistic = 'mean'"
TWO_CYCLES = "survey in ('pisa2015', 'pisa2018')"
MATH_MEANS_IN_TWO_CYCLES = f"{TWO_CYCLES} and {MATH_MEAN}"
TIMSS_2023 = select_estimates(f"survey = 'timss2023-g4' and {MATH_MEAN}")


def test_trend_matches_norway_grade_4_across_country_codes(db):
    pairs = query(db, f"from trends where survey = 'timss2015-g4' and {MATH_MEAN}")
    assert pairs[["from_country", "country"]].to_numpy().tolist() == [["NOR", "NO4"]]
    result = select_estimates(f"survey in ('timss2011-g4', 'timss2015-g4') and {MATH_MEAN}")
    changes = query(db, result + "from trend('result')").set_index("country")
    assert list(changes.estimate.isna()[["NO4", "NOR"]]) == [False, True]
    assert "Norway, grade 4 in timss2011-g4, but Norway, grade 5 in timss2015-g4" in changes.trend_note["NOR"]


def test_grade_comes_from_the_files_with_the_seed_as_fallback(db):
    changes = query(db, select_estimates(f"survey like '%-g8' and {MATH_MEAN}") + "from trend('result')")
    assert dict(zip(changes.country, changes.estimate.notna(), strict=True)) == {
        "ENG": True,  # year 9 is grade 8
        "NOR": False,  # no IDGRADE
        "SWE": False,  # not in the seed
        "ZAF": False,  # IDGRADE is a missing code
    }


def test_maltas_second_sample_is_a_named_benchmarking_participant(db):
    countries = query(db, "from countries").set_index(["survey", "country"])[["name", "is_benchmarking"]]
    assert list(countries.loc["pirls2011", "MLN"]) == ["Malta (Maltese)", True]
    assert list(countries.loc["timss2015-g4", "NO4"]) == ["Norway (grade 4)", True]
    averages = query(db, "from country_average('estimates') where survey = 'pirls2011'")
    assert set(averages.averaged_countries) == {'["MLT"]'}


def test_identical_scores_show_no_change_at_any_level(db):
    changes = query(db, "from trends where survey like 'pisa20%' and survey <> 'pisa2022' and level is not null")
    assert np.abs(changes.estimate).max() < 1e-9
    level_5 = changes.query("variable == 'reading' and level == 5 and from_survey == 'pisa2006'")
    assert set(level_5.statistic) == {"percent_at_or_above"}
    assert level_5.to_estimate.to_numpy() == pytest.approx(
        100 * (simulate_students("DEU").PV1READ >= LEVEL_5_CUT).mean()
    )


@pytest.mark.parametrize(
    ("relation", "note"),
    [
        ("from estimates where variable = 'reading' and statistic = 'percent' and level = 5", "different cuts"),
        (
            "select * exclude (level, label) from estimates where variable = 'reading' and statistic = 'percent' and level = 5",
            "no column level",
        ),
        (
            "select survey, country, domain, level, label, percent as estimate, se from competency_levels where domain = 'reading' and level = 5",
            "different cuts",
        ),
        ("from estimates where variable = 'science' and statistic = 'mean'", "science scale begins in 2006"),
    ],
)
def test_a_row_on_another_level_or_scale_has_no_change(db, relation, note):
    sql = f"with result as (from ({relation}) where survey in ('pisa2003', 'pisa2009')) from trend('result')"
    [change] = query(db, sql).itertuples()
    assert np.isnan([change.estimate, change.se, change.p_value]).all()
    assert note in change.trend_note


def test_supplied_link_error_is_converted_to_percentage_points(db):
    result = select_estimates(f"{TWO_CYCLES} and variable = 'math' and statistic = 'percent_at_or_above' and level = 2")
    scores = simulate_students("DEU").PV1MATH
    shift = 100 * (abs(scores - LEVEL_2_CUT) < MATH_LINK_2015_TO_2018).mean() / 2
    assert shift > 0
    sampling_errors = query(db, result + "from result where country = 'DEU'").se
    for link_error, factor in (("null", 1), (MATH_LINK_2015_TO_2018, 1), (MATH_LINK_2015_TO_2018 / 2, 0.5), (0, 0)):
        change = query(db, result + f"from trend('result', link_error := {link_error}) where country = 'DEU'")
        assert change.se.item() == pytest.approx(np.linalg.norm([*sampling_errors, factor * shift]))


def test_link_error_in_score_points_is_not_applied_to_a_percentage_by_draw(db):
    sql = f"""with sample as (select *, value < 400 as is_low from plausible_values where {TWO_CYCLES} and domain = 'math'),
        result as (from percentages('sample', 'is_low')) from trend('result', link_error := 2.33) where estimate is not null"""
    changes = query(db, sql)
    assert len(changes) == 6
    assert changes.se.isna().all()


def test_the_derived_link_errors_apply(db, data):
    reference = pd.read_csv(data / "reference/pisa_link_errors_to_2012.csv")
    seed = query(db, "from intermediate.link_errors where to_year <= 2012 and source like 'derived%'")
    assert len(seed.merge(reference)) == len(seed) == 7
    change = query(db, f"from trends where from_survey = 'pisa2003' and survey = 'pisa2009' and {MATH_MEAN}")
    assert change.link_error.item() == 2.0


def test_trend_of_an_index_has_no_standard_error_without_a_link_error(db):
    result = build_means_cte("1 as unused", "belong")
    errors = query(db, result + "from result where country = 'DEU' and statistic = 'mean'").se
    default, linked = (
        query(db, result + f"from {call} where country = 'DEU'").set_index("statistic")
        for call in ("trend('result')", "trend('result', link_error := 0.02)")
    )
    assert default.loc[["mean", "sd"], ["se", "p_value"]].isna().all(axis=None)
    assert "link_error := 0" in default.trend_note["mean"]
    assert linked.se["mean"] == pytest.approx(np.linalg.norm([*errors, 0.02]))
    assert linked.se["sd"] > 0


def test_groups_match_across_types_and_unmatched_rows_are_kept(db):
    sql = """with result as (
        select survey, 'DEU' as country, code, estimate, 1 as se from (values
            ('timss2007-g8', '344', 1), ('timss2019-g8', '344.0', 3), ('timss2007-g8', '010', 1), ('timss2019-g8', '10.00', 6),
            ('timss2007-g8', '1.5', 1), ('timss2019-g8', '1.50', 8), ('timss2007-g8', '100', 10), ('timss2019-g8', '1', 20),
            ('pirls2011', '1', 30)
        ) as estimates (survey, code, estimate)
    ) select survey, code, estimate, from_estimate, to_estimate from trend('result')"""
    assert query(db, sql).fillna(-1).to_numpy().tolist() == [
        ["timss2019-g8", "344.0", 2, 1, 3],
        ["timss2019-g8", "10.00", 5, 1, 6],
        ["timss2019-g8", "1.50", 7, 1, 8],
        ["timss2019-g8", "1", -1, -1, 20],
        ["pirls2011", "1", -1, -1, 30],
        ["timss2019-g8", "100", -1, 10, -1],
    ]


def test_average_of_a_trend_uses_the_common_countries(db):
    result = select_estimates(f"{TWO_CYCLES} and {MATH_MEAN}") + ", changes as (from trend('result')) "
    [average] = query(db, result + "from country_average('changes')").itertuples()
    assert (average.estimate, average.averaged_countries) == (pytest.approx(0), '["DEU","FIN","POL"]')
    assert average.to_estimate == pytest.approx(average.from_estimate)


@pytest.mark.parametrize("call", ["trend", "ranks", "country_average", "country_differences"])
def test_result_does_not_depend_on_the_name_of_a_grouping_column(db, call):
    names = ["level", "label", "term", "domain", "x_label", "alpha", "row_index", "include_benchmarking"]

    def query_grouped_result(group_names, active_name):
        """Run `call` on two groups that differ only in the column `active_name`."""
        columns = ", ".join(f"{'part' if name == active_name else 1} as {name}" for name in group_names)
        return query(db, f"""with result as (
            select survey, country, {columns}, variable, statistic, estimate + part * se as estimate, se, scaling
            from estimates, range(2) as parts (part) where {MATH_MEANS_IN_TWO_CYCLES} order by all
        ) select * exclude ({", ".join(group_names)}) from {call}('result')""")  # fmt: skip

    expected = query_grouped_result(["grouped"], "grouped")
    assert expected.se.count() >= 4
    for active_name in ("level", "label", "x_label"):
        pd.testing.assert_frame_equal(query_grouped_result(names, active_name), expected)


def test_grouping_column_named_level_is_not_a_competency_level(db):
    sample = build_means_cte("track as level, belong > 0 as belongs")
    sample += ", shares as (from percentages('sample', 'belongs', group_by := ['level'])) "
    changes = query(
        db,
        sample
        + "select changes.se, shares.se as share_se from trend('shares') as changes join shares using (survey, country, level, value)",
    )
    assert len(changes) == 18
    np.testing.assert_allclose(changes.se, 2**0.5 * changes.share_se)


def test_benchmarking_participant_has_a_row_but_no_rank_and_is_not_averaged(db):
    ranks = query(db, TIMSS_2023 + "from ranks('result')").set_index("country")
    assert ranks["rank"].fillna(0).to_dict() == {"AUS": 1, "ARM": 2, "ALB": 3, "AZE": 4, "ASH": 0}
    assert set(ranks.n_countries) == {4}
    assert ranks.loc["ASH", ["highest_rank", "lowest_rank"]].isna().all()
    assert query(db, TIMSS_2023 + "from country_average('result')").estimate.item() == pytest.approx(510.8, abs=0.05)
    countries = ranks.drop("ASH")
    differences = query(db, TIMSS_2023 + "from country_differences('result') where other_country = 'average'")
    differences = differences.set_index("country")
    assert differences.estimate.to_dict() == pytest.approx((ranks.estimate - countries.estimate.mean()).to_dict())
    assert differences.se["ASH"] == pytest.approx(np.hypot(ranks.se["ASH"], np.linalg.norm(countries.se) / 4))


def test_include_benchmarking_adds_benchmarking_participants(db):
    average = query(db, TIMSS_2023 + "from country_average('result', include_benchmarking := true)")
    ranks = query(db, TIMSS_2023 + "from ranks('result', include_benchmarking := true) where country = 'AZE'")
    assert (average.estimate.item(), ranks["rank"].item()) == (pytest.approx(509.4, abs=0.05), 5)


@pytest.mark.parametrize("second_estimate", [2, 1 + 1e-15])
def test_a_zero_standard_error_gives_no_test(db, second_estimate):
    result = f"""with result as (
        select survey, country, estimate, {second_estimate - 1 if second_estimate < 2 else 0} / 10 as se, 0.5 as p_value from (values
            ('timss2007-g8', 'DEU', 1), ('timss2019-g8', 'DEU', {second_estimate!r}), ('timss2019-g8', 'FIN', 1)
        ) as estimates (survey, country, estimate)
    ) """
    for call in ("trend", "country_average", "country_differences"):
        assert query(db, result + f"select count(*) > 0, count(p_value) from {call}('result')").iloc[0].tolist() == [
            True,
            0,
        ]
    ranks = query(db, result + "from ranks('result') where survey = 'timss2019-g8'")
    assert ranks[["highest_rank", "lowest_rank"]].to_numpy().tolist() == [[1, 2], [1, 2]]


def test_difference_with_few_schools_uses_the_t_distribution(db):
    sql = """with result as (
        select 'pisa2015' as survey, * from (values ('DEU', 0, 3, 5), ('FIN', 12, 4, 7)) as estimates (country, estimate, se, n_schools)
    ) from country_differences('result') where other_country = 'FIN'"""
    expected = stats.ttest_ind_from_stats(0, 3 * 5**0.5, 5, 12, 4 * 7**0.5, 7, equal_var=False).pvalue
    assert query(db, sql).p_value.item() == pytest.approx(expected, abs=0.001)


DEVIATIONS_CTE = """with result as (
    select survey, country, {} replicate, draw, sum(weight * abs(value - 500)) / sum(weight) as estimate
    from replicate_weights join plausible_values using (survey, country, student_id)
    where survey = 'pisa2022' and country = 'DEU' group by all
) """


def test_combined_separates_scalings(db):
    values = query(
        db,
        "from plausible_values join students using (survey, country, student_id) where survey = 'pisa2022' and country = 'DEU'",
    )
    expected = {
        scaling: np.average(abs(rows.value - 500), weights=rows.weight) for scaling, rows in values.groupby("scaling")
    }
    actual = query(db, DEVIATIONS_CTE.format("scaling,") + "from combined('result')").set_index("scaling").estimate
    assert set(expected) == {"official", "german"}
    assert actual.to_dict() == pytest.approx(expected)


def test_combined_applies_the_size_limits(db):
    sql = """with result as (
        select survey, country, least(school_id::integer, 4) = 4 as is_large, replicate, sum(weight * belong) / sum(weight) as estimate,
            count(*) as n, count(distinct school_id) as n_schools
        from replicate_weights join (select * exclude (weight) from background_pisa2003) using (survey, country, student_id)
        group by all
    ) select n, se is not null from combined('result')"""
    assert query(db, sql).to_numpy().tolist() == [[20, False], [380, True]]


INVALID_CALLS = [
    (select_estimates("survey = 'pisa2015'"), "trend('result')", "no row matches one in another cycle"),
    (select_estimates("survey = 'pisa2015'", "*, estimate - 1.96 * se as low"), "ranks('result')", "no two countries share"),
    (select_estimates(MATH_MEANS_IN_TWO_CYCLES, "*, estimate / se as z"), "country_average('result')", "no two countries share"),
    (select_estimates(TWO_CYCLES, "survey, country, estimate, se"), "country_differences('result')", "no column tells"),
    (DEVIATIONS_CTE.format(""), "combined('result')", "scalings finnish, german, official"),
]  # fmt: skip
ENCLOSING_QUERIES = [
    "select country from {}",
    "select count(*) from {}",
    "select 1 from {} limit 1",
    "select exists (from {})",
    "from {} where country = 'none' or survey is null",
    "from {} where estimate > 1e99",
]


@pytest.mark.parametrize(("result", "call", "message"), INVALID_CALLS, ids=[call for _, call, _ in INVALID_CALLS])
def test_error_is_raised_in_any_enclosing_query(db, result, call, message):
    for enclosing in ENCLOSING_QUERIES:
        with pytest.raises(duckdb.InvalidInputException, match=message):
            query(db, result + enclosing.format(call))


def test_errors_are_raised_in_duckdb_1_4(db, old_client):
    queries = [result + f"select count(*) from {call} where country = 'none'" for result, call, _ in INVALID_CALLS]
    errors = json.loads(run_in_old_client(Path(__file__).with_name("collect_errors.py"), db, json.dumps(queries)))
    for error, (_, _, message) in zip(errors, INVALID_CALLS, strict=True):
        assert message in error


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        (
            select_estimates(f"{MATH_MEAN} and (scaling = 'german' or survey = 'pisa2018')", "* exclude (scaling)") + "from trend('result')",
            "pisa2022 has a user-defined scaling.*no column scaling",
        ),
        (
            """with sample as (from plausible_values where domain = 'math' and (scaling = 'german' or survey = 'pisa2018')),
            result as (from means('sample', ['value'])) from trend('result')""",
            "a result by draw does not identify its scaling",
        ),
        (
            select_estimates(f"{MATH_MEAN} and scaling <> 'official'", "* exclude (scaling)") + "from ranks('result')",
            "no column scaling",
        ),
        (
            select_estimates(MATH_MEANS_IN_TWO_CYCLES) + ", averages as (from country_average('result')) from trend('averages')",
            "the averages are of different countries",
        ),
        (
            select_estimates(MATH_MEANS_IN_TWO_CYCLES) + """, averages as (select survey, country, estimate, se from country_average('result'))
            from trend('averages')""",
            "no column averaged_countries",
        ),
        (
            f"with changes as (select * exclude (link_error) from trends where {MATH_MEANS_IN_TWO_CYCLES}) from country_average('changes')",
            "keep the column link_error",
        ),
        (
            select_estimates(f"survey = 'timss2023-g4' and {MATH_MEAN}", "*, round(estimate / 5) as rounded") + "from ranks('result', include_benchmarking := true)",
            "countries share a key",
        ),
        (select_estimates(MATH_MEANS_IN_TWO_CYCLES, "*, 'Europe' as name") + "from country_average('result')", "name name is reserved"),
        (select_estimates(MATH_MEANS_IN_TWO_CYCLES, "*, 1 as rank") + "from ranks('result')", "name rank is reserved"),
        (select_estimates(MATH_MEANS_IN_TWO_CYCLES, "*, 'a' as link_error") + "from trend('result')", "name link_error is reserved"),
        (build_means_cte("track as name", group_by=["name"]) + "from trend('result')", "name name is reserved"),
        (select_estimates(MATH_MEANS_IN_TWO_CYCLES) + "from trend('result', link_error := -1)", "0 or more; got -1"),
        (select_estimates(MATH_MEANS_IN_TWO_CYCLES) + "from ranks('result', alpha := 5)", "between 0 and 1; got 5"),
    ],
    ids=lambda value: value if len(value) < 60 else "",
)  # fmt: skip
def test_incomparable_input_is_an_error_that_names_the_cause(db, sql, message):
    with pytest.raises(duckdb.InvalidInputException, match=message):
        query(db, sql)


def render_paper_table(db, sql):
    return run_cli(db, "sql", "--format", "paper", sql).stdout


@pytest.mark.parametrize("columns", ["*", "* exclude (is_significant)"])
def test_significance_stars_use_the_adjusted_test_of_the_result(real_warehouse, columns):
    gaps = "ep_gap('pisa2012', 'sex', 'female', 'male')"
    rows = query(real_warehouse, f"from {gaps}")
    assert (rows.p_value < 0.05).sum() > rows.is_significant.sum() > 0
    table = render_paper_table(real_warehouse, f"select {columns} from {gaps}")
    assert table.count(")*") == rows.is_significant.sum()
    assert "*: q < 0.01 (Benjamini–Hochberg)." in table


def test_paper_table_uses_the_values_of_a_grouping_column_named_level_as_headers(db):
    sql = """select 'pisa2015' as survey, 'DEU' as country, level, 'books' as variable, 1 as value, 'few' as label, 5 as estimate, 1 as se
        from (values (1), (null)) as groups (level)"""
    assert render_paper_table(db, sql).splitlines()[2].split()[2:] == ["level", "1", "level", "missing"]


def test_a_paper_table_gives_the_reason_for_a_missing_change(db):
    table = render_paper_table(db, select_estimates(f"survey like '%-g8' and {MATH_MEAN}") + "from trend('result')")
    assert "SWE is Sweden, grade 8 in timss2007-g8, but Sweden, grade 9 in timss2019-g8." in table


def test_report_tables_respect_participants_and_grades(db):
    trends = query(db, QUERIES["trends"]).query("survey == 'timss2015-g4'")
    assert trends[["from_country", "country"]].to_numpy().tolist() == [["NOR", "NO4"]]
    means, averages = (
        query(db, QUERIES[name]).query("survey == 'timss2023-g4' and domain == 'math'")
        for name in ("means", "averages")
    )
    assert dict(zip(means.country, means["rank"].fillna(0), strict=True)) == {
        "AUS": 1,
        "ARM": 2,
        "ALB": 3,
        "ASH": 0,
        "AZE": 4,
    }
    assert averages[["n_countries", "estimate"]].to_numpy().tolist() == [[4, 510.8]]


@pytest.mark.parametrize(
    ("columns", "call"),
    [
        ("belong as math", "means('sample', 'math') where statistic = 'mean'"),
        ("belong", "regression('sample', 'math', 'reading') where statistic = 'coefficient'"),
        ("unnest([1, 2]) as draw, belong > draw as is_high", "means('sample', 'math', group_by := 'is_high') where statistic like 'percent%'"),
    ],
    ids=["column with a domain's name", "intercept beside a domain", "share of a group by draw"],
)  # fmt: skip
def test_a_domains_link_error_is_not_used_for_another_quantity(db, columns, call):
    changes = query(
        db,
        f"""with sample as (
            select survey, country, student_id, {columns} from (from background_pisa2015 union all by name from background_pisa2018)
            where country = 'DEU'
        ), result as (from {call}) from trend('result')""",
    ).iloc[0]
    assert changes.estimate == pytest.approx(0, abs=1e-9)
    assert np.isnan(changes.se)
    assert "scaled anew" in changes.trend_note or "not known" in changes.trend_note


def test_models_with_different_predictors_have_no_trend(db):
    models = "from regression('pisa2015', 'math', 'belong') union all from regression('pisa2018', 'math', ['belong', 'track'])"
    changes = query(db, f"with result as ({models}) from trend('result') where country = 'DEU' and term = 'belong'")
    assert changes.estimate.isna().all()
    assert list(changes.trend_note) == ["The models of the two cycles have different predictors."]


def test_equal_shares_are_tied_and_an_absent_group_has_an_error_of_0(db):
    quartiles = "with result as (from means('pisa2018', 'math', group_by := 'belong', bins := 4) where statistic like 'percent%')"
    assert set(query(db, f"{quartiles} from ranks('result')")["rank"]) == {1}
    result = build_means_cte("country = 'DEU' and track = 1 as is_german", group_by=["is_german"])
    shares = query(db, result + "from result where statistic like 'percent%' and is_german and country = 'FIN'")
    assert shares[["estimate", "se"]].to_numpy().tolist() == [[0, 0], [0, 0]]


def test_combined_needs_every_draw_of_an_estimate(db):
    totals = """
        select survey, country, replicate, draw, track, sum(replicated.weight) as estimate
        from replicate_weights as replicated join background_pisa2015 using (survey, country, student_id), range(1, 4) as draws (draw)
        where survey = 'pisa2015' and country = 'DEU' and track <> draw group by all"""
    with pytest.raises(duckdb.Error, match="rows for 2 of 3 draws"):
        query(db, f"with totals as ({totals}) from combined('totals')")
