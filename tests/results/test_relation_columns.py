"""The estimate macros interpret an input relation by the contents of its columns, not only by their names."""

import duckdb
import numpy as np
import pandas as pd
import pytest

import warehouse
from tests.cli_runner import query
from tests.results.test_estimates import combine_replicates, turkey_2015  # noqa: F401

ESTIMATE_COLUMNS = ["estimate", "se"]


def query_relation(db, columns, call, survey="pisa2015"):
    return query(db, f"with r as (select {columns} from background_{survey}) from {call}")


def test_unit_weights_give_the_unweighted_mean(official_warehouse):
    assert (
        query_relation(official_warehouse, "* replace (1.0 as weight)", "means('r', 'science')").estimate[0].round(2)
        == 421.91
    )


@pytest.mark.parametrize("call", ["means('r', 'reading')", "regression('r', 'reading', [])"])
def test_a_changed_weight_scales_each_replicate_weight(official_warehouse, turkey_2015, call):  # noqa: F811
    students, values, weights = turkey_2015
    weights = weights * np.where(students.sex == "male", 3, np.where(students.ESCS > 0, 0, 0.5))
    columns = "* replace (weight * case when sex = 'male' then 3 when ESCS > 0 then 0 else 0.5 end as weight)"
    actual = query_relation(official_warehouse, columns, call).iloc[0]
    assert list(actual[ESTIMATE_COLUMNS]) == pytest.approx(combine_replicates(values @ weights.T / weights.sum(axis=1)))
    assert actual.n == np.count_nonzero(weights[0])


@pytest.mark.parametrize(
    "call",
    [
        "levels('r', 'math')",
        "percentages('r', 'IMMIG')",
        "gaps('r', 'math', 'ESCS', 4, 1, bins := 4)",
        "percentiles('r', 'math', percents := [50])",
        "profile_analysis('r', domains := 'math')",
    ],
)
def test_weight_of_0_is_equivalent_to_excluding_the_student(official_warehouse, call):
    columns = "* replace (7 * weight * (sex = 'male')::integer as weight)"
    actual = query_relation(official_warehouse, columns, call, "pisa2012")
    expected = query_relation(official_warehouse, "* exclude (weight)", call, "pisa2012 where sex = 'male'")
    pd.testing.assert_frame_equal(actual, expected, rtol=1e-6)


def test_labels_apply_only_to_a_column_with_its_stored_values(official_warehouse):
    columns = "* replace (3 - ST04Q01 as ST04Q01, nullif(IMMIG, 3)::integer::varchar as IMMIG)"
    means = query_relation(
        official_warehouse, columns, "means('r', 'math', group_by := ['ST04Q01', 'IMMIG', 'SC01Q01'])", "pisa2012"
    )
    assert means.ST04Q01_label.isna().all()
    assert set(means.IMMIG_label.dropna()) == {"Native", "Second-Generation"}
    assert set(means.SC01Q01_label.dropna()) == {"Public", "Private"}
    with pytest.raises(duckdb.Error, match="values of ST04Q01; got female and male. It has 1, 2"):
        query_relation(official_warehouse, columns, "gaps('r', 'math', 'ST04Q01', 'female', 'male')", "pisa2012")

    columns = "* replace (ST04Q01::integer::varchar as ST04Q01, if(IMMIG = 3, 2, IMMIG)::integer::varchar as IMMIG)"
    terms = query_relation(official_warehouse, columns, "regression('r', 'math', ['ST04Q01', 'IMMIG'])", "pisa2012")
    assert terms.set_index("term").label.dropna().to_dict() == {"ST04Q01=2": "Male"}
    assert query_relation(official_warehouse, columns, "percentages('r', 'IMMIG')", "pisa2012").label.isna().all()


def test_a_table_or_data_frame_with_the_name_of_a_survey_is_ambiguous(official_warehouse):
    with warehouse.connect(official_warehouse) as connection:
        pisa2015 = connection.sql("select survey, country, student_id from background_pisa2015 limit 50").df()
        with pytest.raises(duckdb.Error, match="pisa2015 is the name of a survey and of a DataFrame"):
            connection.sql("from means('pisa2015', 'math')").df()
        pisa2015 = connection.sql("from means('background_pisa2015', 'math')").df()  # a result, not students
        pd.testing.assert_frame_equal(connection.sql("from means('pisa2015', 'math')").df(), pisa2015)
        connection.execute("create temp table pisa2015 as from students limit 50")
        with pytest.raises(duckdb.Error, match="pisa2015 is the name of a survey and of a table"):
            connection.sql("from means('pisa2015', 'math')").df()


def test_nan_is_missing_in_a_category_and_in_a_group(official_warehouse):
    for call in ("percentages('r', 'g')", "means('r', 'math', group_by := 'g')"):
        actual, expected = (
            query_relation(official_warehouse, f"*, {g} as g", call) for g in ("ifnull(IMMIG, 'nan')", "IMMIG")
        )
        pd.testing.assert_frame_equal(actual, expected)


def test_the_null_group_is_not_in_the_base_of_percent_of_students(official_warehouse):
    actual = query(official_warehouse, "from means('timss2023-g8', 'math', group_by := 'BCDGSBC')")
    shares = actual[actual.statistic == "percent_of_students"]
    assert list(shares.estimate.round(1)) == [35.8, 38.7, 25.5]
    assert list(actual[actual.BCDGSBC.isna()].statistic) == ["mean", "sd"]
    np.testing.assert_allclose(
        shares[ESTIMATE_COLUMNS],
        query(official_warehouse, "from percentages('timss2023-g8', 'BCDGSBC')")[ESTIMATE_COLUMNS],
    )


def test_large_offset_does_not_change_a_standard_deviation_gap_or_slope(official_warehouse):
    for call in (
        "means('r', 'x') where statistic = 'sd'",
        "gaps('r', 'x', 'sex', 'female', 'male')",
        "regression('r', 'x', 'sex') offset 1",
    ):
        far, near = (query_relation(official_warehouse, f"*, ESCS + {origin} as x", call) for origin in (1.7e9, 0))
        np.testing.assert_allclose(far[ESTIMATE_COLUMNS], near[ESTIMATE_COLUMNS], rtol=1e-5)


@pytest.mark.parametrize("call", ["gaps('r', 'x', 'sex', 'female', 'male')", "regression('r', 'x', 'sex') offset 1"])
def test_a_constant_has_a_difference_of_0_and_no_test(official_warehouse, call):
    actual = query_relation(official_warehouse, "*, 3.3::double as x", call).iloc[0]
    assert list(actual[ESTIMATE_COLUMNS]) == [0, 0]
    assert pd.isna(actual.p_value)


@pytest.mark.parametrize("predictor", ["SC01Q01::varchar", "SC01Q01", "SC01Q01 = 1"])
@pytest.mark.parametrize("model", ["regression('r', 'math', {})", "logistic_regression('r', 'is_high', {})"])
def test_a_category_of_two_schools_has_no_standard_error(official_warehouse, predictor, model):
    columns = f"*, {predictor} as sector, ESCS > -0.5 as is_high"
    actual = query_relation(official_warehouse, columns, model.format(["sector", "AGE"]), "pisa2012")
    rows = actual[actual.term.fillna("").str.startswith("sector")]
    assert rows.estimate.notna().all()
    assert rows[["se", "p_value"]].isna().all(axis=None)
    assert actual[actual.term == "AGE"][["se", "p_value"]].notna().all(axis=None)


INVALID_RELATIONS = """
with disjoint as (select *, if(ESCS > 0, 1, null) as a, if(ESCS < 0, 2, null) as b from background_pisa2012),
unweighted as (select * replace (nullif(weight, weight) as weight) from background_pisa2012),
lottery as (select *, 1 + (sex = 'male')::integer as draw from background_pisa2012),
classes as (select * replace (booklet as school_id) from background_pisa2012),
labelled as (select *, sex as IMMIG_label from background_pisa2012),
partial as (from background_pisa2012 where ST04Q01 = 1)
"""


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("regression('disjoint', 'math', ['a', 'b'])", "with a value are: math 4848, a 587, b 4199"),
        ("correlations('disjoint', ['a', 'b'])", "with a value are: a 587, b 4199"),
        ("means('unweighted', 'math')", "The column weight is the sampling weight"),
        ("means('lottery', 'math')", "The column draw must number the plausible values"),
        ("variance_components('classes', 'math')", "school_id differs from the stored one"),
        ("means('labelled', 'math', group_by := ['IMMIG', 'IMMIG_label'])", "immig_label conflicts with a column"),
        (f"regression('pisa2012', 'math', {[f'v{index}' for index in range(500)]})", "501 variables, and the limit"),
        ("gaps('partial', 'math', 'sex', 'female', 'male')", "must be two different values"),
        ("profile_analysis('pisa2012', domains := 'art')", "domains must be a list of these"),
        ("ep_gap('pisa2012', 'sex', 'female', 'other')", "must be two different values"),
    ],
    ids=range(10),
)
def test_error_is_raised_in_any_enclosing_query(official_warehouse, call, message):
    for outer in ("select country from {} where n < 0 and survey = 'none'", "select count(*) from (from {} limit 1)"):
        with pytest.raises(duckdb.Error, match=message):
            query(official_warehouse, INVALID_RELATIONS + outer.format(call))


def test_duplicate_column_names_must_have_equal_values(official_warehouse):
    for columns, name in (
        ("*, 1 as weight", "weight"),
        ("*, -ESCS as ESCS", "ESCS"),
        ("*, ESCS, -ESCS as ESCS", "ESCS"),
    ):
        with pytest.raises(duckdb.Error, match=f"two different columns named {name}"):
            query_relation(official_warehouse, columns, "means('r', 'ESCS')")
    actual, expected = (
        query_relation(official_warehouse, columns, "means('r', 'ESCS')") for columns in ("*, weight, ESCS", "*")
    )
    pd.testing.assert_frame_equal(actual, expected)


def test_a_code_that_is_cast_to_text_keeps_its_labels(official_warehouse):
    terms = query_relation(
        official_warehouse, "* replace (ST004D01T::varchar as ST004D01T)", "regression('r', 'math', 'ST004D01T')"
    )
    assert list(terms.label.dropna()) == ["Male"]


@pytest.mark.parametrize(
    "call", ["means('r', 'science', group_by := 'GÖÇ')", "percentages('r', 'GÖÇ')", "means('r', ['ESCS', 'GÖÇ'])"]
)
def test_a_name_that_differs_in_the_case_of_a_non_ascii_letter_is_unknown(official_warehouse, call):
    with pytest.raises(duckdb.Error, match="no variable GÖÇ. The nearest known name is Göç"):
        query_relation(official_warehouse, '*, IMMIG as "Göç"', call)


def test_unusual_column_names_give_the_result_of_plain_ones(official_warehouse):
    actual, expected = (
        query_relation(
            official_warehouse,
            f'*, ESCS as "{variable}", IMMIG as "{group}", AGE as "{binned}"',
            f"means('r', '{variable}', group_by := ['{group}', '{binned}'], bins := {bins})",
        )
        for variable, group, binned, bins in (("Ü", "#", "ü", "'2'"), ("a", "b", "c", 2))
    )
    assert list(actual.columns[2:4]) == ["#", "ü"]
    pd.testing.assert_frame_equal(actual[["estimate", "se", "n"]], expected[["estimate", "se", "n"]])
