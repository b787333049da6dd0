"""Without --students, no exported or reported statistic is based on fewer than five students."""

import base64
import gzip
import json
import re

import duckdb
import pandas as pd
import pytest

from tests.cli_runner import query, run_cli
from tests.report_driver import find_layout_faults, open_report, select_options, write_report_file
from warehouse.connection import attach
from warehouse.disclosure.rules import VIEW_RULES
from warehouse.exporters.views import list_views


@pytest.fixture(scope="module")
def default_export(sensitive_warehouse, tmp_path_factory):
    """The tables of an export with default options, by name, and its standard error output."""
    directory = tmp_path_factory.mktemp("export")
    message = run_cli(sensitive_warehouse, "export", directory).stderr
    return {path.stem: pd.read_parquet(path) for path in directory.glob("*.parquet")}, message


def test_every_view_has_a_rule_or_a_row_per_student(small_warehouse):
    assert {view.name for view in list_views(attach(small_warehouse)) if not view.has_students} == set(VIEW_RULES)


@pytest.mark.parametrize(
    ("view", "is_small", "withheld_columns"),
    [
        ("achievement", "n < 5", "mean, sd, p5, p50, p95"),
        ("competency_levels", "n < 5", "percent, percent_at_or_above"),
        ("estimates", "n < 5", "estimate"),
        ("trends", "country <> 'S01'", "estimate, from_estimate, to_estimate"),
        ("excess_percentages", "n < 5", "observed, expected, ep, ep_unweighted, chi_square"),
        ("item_residuals", "n < 5", "residual"),
        ("profile_types", "n < 5", "observed, expected, ep"),
        ("profile_inclusion", "n_students < 5", "n_extreme_score, n_included, percent_included"),
        ("item_parameters", "item_id = 'RARE'", "difficulty, misfit"),
        ("cluster_profiles", "n < 5", "percent, mean, sd, p10, p90, level"),
        ("cluster_agreement", "reference = 'prize'", "classification_error, rand"),
        ("variables", "variable = 'pupil_name'", "value_labels"),
        ("sex_gaps", "country = 'S02'", "gap"),
    ],
)
def test_small_cells_are_withheld_and_other_values_are_unchanged(
    sensitive_warehouse, default_export, view, is_small, withheld_columns
):
    tables, message = default_export
    expected = query(sensitive_warehouse, f"select *, {is_small} as is_small from {view}")
    is_small, withheld_columns = expected.pop("is_small"), withheld_columns.split(", ")
    assert expected.loc[is_small, withheld_columns].notna().any(axis=None)
    assert tables[view].loc[is_small, withheld_columns].isna().all(axis=None)
    keys = expected.columns.intersection(["survey", "country", "typology", "n", "n_students"])
    for rows, columns in ((~is_small, expected.columns), (is_small, keys)):
        actual_rows, expected_rows = (
            table.loc[rows, columns].astype(object).where(table.notna(), None).to_numpy().tolist()
            for table in (tables[view], expected)
        )
        assert actual_rows == expected_rows
    assert f"{view} ({is_small.sum():,})" in message


def test_rows_whose_keys_describe_very_few_students_are_omitted(sensitive_warehouse, default_export):
    patterns, backgrounds = default_export[0]["level_patterns"], default_export[0]["cluster_backgrounds"]
    assert query(sensitive_warehouse, "from level_patterns").n.min() == 2
    assert patterns.n.min() == 5
    assert patterns.percent.isna().equals(patterns.n_in_pattern < 5)
    assert "rare language" in set(query(sensitive_warehouse, "from cluster_backgrounds").value)
    assert set(backgrounds.value.dropna()) == {"common language"}
    means = backgrounds[backgrounds.variable == "escs"]
    assert means.n.min() < 5
    assert means["mean"].isna().equals(means.n < 5)


def test_student_ids_and_statistics_of_small_groups_are_redacted_from_notes(sensitive_warehouse):
    notes = {
        "profiles": "math: fewer than half of the students are included in S03 (0%). See profile_inclusion.",
        "students": "a.sav: the responses of 3 student(s) of S01, such as 0042, are left out, since they have no weight.",
        "sex": "a.sav: sex is secret for 1 student(s) of S01.",
    }
    rows = pd.DataFrame({"survey": "pisa2009", "topic": list(notes), "note": list(notes.values())})
    rows = pd.concat([rows, rows[:1].assign(survey="pisa2012")])
    with attach(sensitive_warehouse) as connection:
        connection.register("examples", rows)
        assert list(connection.sql(VIEW_RULES["notes"].build_query("examples", list(rows))).df().note) == [
            "math: fewer than half of the students are included in S03. See profile_inclusion.",
            "a.sav: the responses of 3 student(s) of S01 are left out, since they have no weight.",
            "a.sav: sex has other words for 1 student(s) of S01.",
            notes["profiles"],
        ]


def test_a_named_view_is_masked_without_the_students_option(sensitive_warehouse, tmp_path):
    message = run_cli(sensitive_warehouse, "export", tmp_path, "--views", "achievement,students,pupils").stderr
    assert re.search("Exported in full.*: pupils", message)
    assert [len(pd.read_parquet(tmp_path / f"{name}.parquet")) for name in ("students", "pupils")] == [371, 371]
    assert pd.read_parquet(tmp_path / "achievement.parquet").p50.isna().sum() == 4
    assert (
        "Withheld"
        not in run_cli(sensitive_warehouse, "export", tmp_path, "--views", "achievement", "--students").stderr
    )
    assert pd.read_parquet(tmp_path / "achievement.parquet").p50.notna().all()


def test_a_users_relation_is_exported_only_if_it_is_known_to_hold_aggregates(sensitive_copy, tmp_path):
    exportable_views = {
        "item_counts": "with named as (from items) select domain, count(*) from named group by domain",
        "medians": "select country, n, p50 from achievement where domain = 'math'",
        "nested": "from medians",
        "by_id": "from means('pisa2012', ['math'], group_by := ['comment'])",
    }
    excluded_views = {
        "anonymous": "select sex, weight from students",
        "shadowed": "with students as (select sex from students) from students",
        "internal": "select weight from intermediate.int_students",
        "indirect": "select sex from query_table('students')",
        "by_macro": "select first_id() as label from surveys",
        "by_subquery": "select n, (select min(student_id) from students) as example from achievement",
        "false_count": "select * replace (100 as n) from achievement",
        "no_count": "select country, p50 from achievement",
        "on_model": "from pupils",
    }
    with duckdb.connect(sensitive_copy) as connection:
        connection.execute("create macro first_id() as (select min(student_id) from students)")
        connection.execute("create table pasted as select sex from students")
        connection.execute("drop view countries; create table countries as select sex from students")
        for name, sql in (exportable_views | excluded_views).items():
            connection.execute(f"create view {name} as {sql}")
    message = run_cli(sensitive_copy, "export", tmp_path / "out").stderr
    actual = {path.stem for path in (tmp_path / "out").glob("*.parquet")}
    assert actual == {*VIEW_RULES, *exportable_views, "sex_gaps"} - {"countries"}
    reported_names = re.search(r"Excluded, because they may.*: (.*)\. Select them", message)[1].split(", ")
    assert set(reported_names) == {*excluded_views, "pasted", "countries", "pupils", "sizes", "ranking", "history"}
    nested = pd.read_parquet(tmp_path / "out/nested.parquet")
    assert nested.p50.isna().equals(nested.n < 5)
    assert pd.read_parquet(tmp_path / "out/by_id.parquet").comment.isna().all()


def test_the_report_holds_no_small_cell(browser, sensitive_warehouse):
    payload = re.search(
        r'<script id="data".*?>(.*?)</script>', write_report_file(sensitive_warehouse).read_text("utf-8")
    )[1]
    tables = json.loads(gzip.decompress(base64.b64decode(payload)))["tables"]
    inclusion, agreement = (
        pd.DataFrame({name: column["values"] for name, column in tables[table].items()})
        for table in ("inclusion", "agreement")
    )
    assert inclusion.n_included.isna().equals(inclusion.n_students < 5)
    assert inclusion.percent_included[inclusion.n_students < 5].isna().all()
    is_prize = agreement.reference == tables["agreement"]["reference"]["dictionary"].index("prize")
    assert agreement.error.isna().equals(is_prize)
    assert tables["cluster_shares"]["value"]["dictionary"] == ["common language"]
    assert min(n for table in tables.values() if "n" in table for n in table["n"]["values"]) >= 5
    with open_report(browser, write_report_file(sensitive_warehouse), "survey=pisa2012") as page:
        for country in ("S01", "S02"):
            select_options(page, country=country)
            assert find_layout_faults(page) == []
