"""Each stage of the estimate macros, called by itself on a few rows. estimation.yml documents the expected columns."""

import re

import duckdb
import numpy as np
import pytest
import yaml

from tests.cli_runner import ROOT
from warehouse.connection import connect_with_udfs

STAGE_DIRECTORY = ROOT / "models/intermediate/estimation"
SPECIFICATION = (
    "spec_students := 'relation', spec_variables := ['math', 'Score', 'MATH'], "
    "spec_group_by := ['country', 'ST04Q01', 'score'], spec_bins := 2, spec_contrast := 'IMMIG'"
)
RESOLVE_STAGES = {
    "read_input": [],
    "resolve_students": ["read_input"],
    "resolve_names": ["read_input"],
    "resolve_variables": ["read_input", "resolve_students", "resolve_names"],
    "resolve_labels": ["resolve_students"],
    "resolve_contrast_values": ["resolve_students", "resolve_labels"],
}
INPUTS = RESOLVE_STAGES | {
    "check_students": ["read_input", "resolve_students"],
    "check_variables": ["resolve_students", "resolve_names", "resolve_variables"],
    "check_columns": ["resolve_students", "resolve_names", "resolve_variables"],
}


@pytest.fixture(scope="module")
def connection(official_warehouse):
    with connect_with_udfs(official_warehouse) as connection:
        connection.execute("""
            create temp table four_students as
            select survey, country, student_id, weight, ST04Q01, IMMIG, row_number() over (order by student_id) as score
            from background_pisa2012 where IMMIG = 1 order by student_id limit 4
        """)
        yield connection


def run_stage(connection, stage, columns="*", specification=SPECIFICATION):
    """Return the rows of `stage` for a relation that selects `columns` of four students."""
    definitions = [f"relation as (select {columns} from four_students)"]
    for name, inputs in INPUTS.items():
        arguments = [f"'{input_name}'" for input_name in inputs] + [specification]
        definitions.append(f"{name} as materialized (from intermediate.{name}({', '.join(arguments)}))")
    return connection.sql(f"with {', '.join(definitions)} from {stage}").df()


@pytest.mark.parametrize("stage", [*list(RESOLVE_STAGES)[1:], "check_columns"])
def test_a_stage_has_its_documented_columns(connection, stage):
    models = yaml.safe_load((STAGE_DIRECTORY / "estimation.yml").read_text())["models"]
    [expected] = [[column["name"] for column in model["columns"]] for model in models if model["name"] == stage]
    assert list(run_stage(connection, stage)) == expected


def test_the_input_has_only_role_columns_and_requested_columns(connection):
    actual = run_stage(connection, "read_input", "*, 1 as unused")
    assert set(actual) == {
        "survey",
        "country",
        "student_id",
        "weight",
        "ST04Q01",
        "IMMIG",
        "score",
        "#placeholder",
        "#suggestions",
    }


def test_students_have_their_values_by_variable_index_and_a_scaled_unit(connection):
    stored, doubled = (
        run_stage(connection, "resolve_students", columns).sort_values("bin_value")
        for columns in ("*", "* replace (2 * weight as weight)")
    )
    assert [numbers[1] for numbers in stored.numbers] == list(stored.bin_value) == [1, 2, 3, 4]
    assert set(stored.grouping_values.iloc[0]) == {"#placeholder", "ST04Q01"}
    np.testing.assert_allclose(doubled[["unit", "weight"]], 2 * stored[["unit", "weight"]])


def test_names_are_deduplicated_and_matched_without_regard_to_case(connection):
    actual = run_stage(connection, "resolve_names", '*, 0 as "ma th"').set_index("name")
    assert list(actual.index) == ["math", "Score", "ST04Q01", "IMMIG"]
    assert actual.loc["Score"].iloc[:6].tolist() == [2, True, True, "score", "BIGINT", 4]
    assert actual.suggestion.dropna().to_dict() == {"math": "ma th"}


def test_a_column_takes_precedence_over_a_domain(connection):
    for columns, expected in (("*", {"math": True, "score": False}), ("*, 1 as math", {"math": False, "score": False})):
        actual = run_stage(connection, "resolve_variables", columns).set_index("variable")
        assert actual.scale_key.notna().to_dict() == expected


def test_a_recoded_column_has_no_labels(connection):
    actual = run_stage(connection, "resolve_labels", "* replace (3 - ST04Q01 as ST04Q01)")
    assert set(actual.variable_key) == {"immig"}
    assert run_stage(connection, "resolve_contrast_values")[["value", "label"]].to_numpy().tolist() == [["1", "Native"]]


@pytest.mark.parametrize(
    ("stage", "columns", "expected"),
    [
        ("check_students", "* replace (-weight as weight)", r"weight, but in 4 row\(s\) it is null, negative"),
        ("check_students", "*, nullif(score, 1) as draw", r"must not be null, but it is in 1 row"),
        (
            "check_variables",
            "*, 6 as draw",
            "math has 5 plausible values in pisa2012, but the column draw has the value 6",
        ),
        ("check_columns", "* replace (1 / (score - 1) as score)", "Score contains 1 infinite value"),
        ("check_columns", "* replace (score::varchar as score)", "bins needs a numeric column, but score is text"),
    ],
)
def test_a_check_returns_a_message_only_for_invalid_input(connection, stage, columns, expected):
    assert re.search(expected, run_stage(connection, stage, columns).message[0])
    assert run_stage(connection, stage).message.isna().all()


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        ("means('pisa2012', 'math', group_by := 'ESCS', bins := 2.5)", "from 1 to 100; got 2.5"),
        ("means('pisa2012', 'math', group_by := 'country', bins := 2)", "group_by names no column besides"),
        ("means('pisa2012', 'math', bins := 2)", "group_by names no column besides"),
        (
            "gaps('pisa2012', 'math', ['sex', 'IMMIG'], 1, 2)",
            r"column must be exactly one column name; got \[sex, IMMIG\]",
        ),
    ],
)
def test_an_invalid_argument_is_named_with_its_value(connection, call, expected):
    with pytest.raises(duckdb.Error, match=expected):
        connection.sql(f"from {call}").fetchall()


def test_a_tie_at_a_limit_is_shared_between_its_bins(connection):
    """With the weights 1, 2 and 1, the median splits the second student in half."""
    actual = connection.sql("""
        with students as (
            select 1 as sample_key, 'fay' as variance_method, bin_value, weight, weight as unit
            from (values (10, 1.0), (20, 2.0), (30, 1.0)) as ties (bin_value, weight)
        ),
        ties as (from intermediate.rank_ties(2, 'students')),
        boundary_students as (select *, 0 as stored_class_key, 1 as limit_index from students where false)
        select bin_value, bin, share, unit from intermediate.assign_bins(2, 'students', 'ties', 'boundary_students') order by all
    """).fetchall()
    assert actual == [(10, 1, 1, 1), (20, 1, 0.5, 1), (20, 2, 0.5, 1), (30, 2, 1, 1)]


@pytest.mark.parametrize(("is_contrast_binned", "group_count"), [(False, 4), (True, 2)])
def test_every_country_gets_the_groups_of_its_survey(connection, is_contrast_binned, group_count):
    actual = connection.sql(f"""
        with students as (
            select 's' as survey, {{'#placeholder': 0}} as grouping_values, true as is_grouped, 0 as contrast_value, 1 as weight, 1 as share, *
            from (values ('AAA', 1), ('AAA', 2), ('BBB', 1)) as students (country, bin)
        ),
        members as (from intermediate.assign_groups('students', spec_bins := 2, spec_is_contrast_binned := {is_contrast_binned}))
        select count(distinct group_key), (select count(*) from members semi join intermediate.list_groups('members') using (group_key))
        from intermediate.list_groups('members')
    """).fetchall()
    assert actual == [(group_count, 3)]


def test_a_result_has_its_columns_in_order_and_no_test_without_convergence(connection):
    actual = connection.sql("""
        with group_rows as (select 1 as group_key, 'pisa2012' as survey, 'TUR' as country, {'#placeholder': 0, 'IMMIG': 1.0} as grouping_values, 3 as bin),
        variable_rows as (
            select 'pisa2012' as survey, 1 as variable_index, 'math' as variable, 1 as scale_key, 'national' as scale_name,
                false as is_by_draw, false as is_converged, ['immig'] as conditioned_on
        ),
        label_rows as (select 'pisa2012' as survey, 'TUR' as country, 'immig' as variable_key, '1' as value, 'Native' as label),
        estimate_rows as (
            select 1 as group_key, 1 as variable_index, 'gap' as statistic, 0 as position, 'x' as term, 5 as estimate, 2 as se,
                40 as n, 8 as n_schools, 0.01 as p_value
        )
        from intermediate.format_estimates(
            'estimate_rows', 'group_rows', 'variable_rows', 'label_rows', spec_group_by := ['IMMIG', 'ESCS'], spec_bins := 4,
            spec_key_columns := ['term'], spec_trailing_columns := ['p_value']
        )
    """)
    assert list(zip(actual.columns, actual.fetchall()[0], strict=True)) == [
        *[("survey", "pisa2012"), ("country", "TUR"), ("IMMIG", 1), ("IMMIG_label", "Native"), ("ESCS", 3)],
        *[("variable", "math"), ("statistic", "gap"), ("term", "x"), ("estimate", 5), ("se", None), ("n", 40)],
        *[("n_schools", 8), ("p_value", None), ("scaling", "national"), ("is_conditioned", False)],
    ]


def test_only_one_file_generates_sql_while_a_query_is_bound():
    paths = [path for directory in ("macros", "models") for path in (ROOT / directory).rglob("*.sql")]
    assert [path.name for path in paths if re.search(r"(from|join) query\(", path.read_text())] == ["dynamic_sql.sql"]
