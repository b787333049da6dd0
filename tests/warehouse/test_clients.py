"""The views and table macros work in clients without Python, from DuckDB 1.4 on."""

import json
import shutil
from pathlib import Path

import duckdb
import pytest

import warehouse
from tests.cli_runner import run_in_old_client

MACRO_ARGUMENTS = {
    "ep_gap": "'pisa2012', 'sex', 'female', 'male'",
    "achievement_gap": "'pisa2012', 'AGE', 4, 1, bins := 4",
    "achievement_by": "'pisa2012', 'sex', domains := ['math']",
    "ep_by": "'pisa2012', 'ANXMAT', bins := 2",
    "means": "'pisa2012', ['math', 'AGE'], group_by := ['sex', 'ANXMAT'], bins := 3",
    "percentages": "'pisa2012', 'GRADE', group_by := ['sex']",
    "levels": "'pisa2012', ['reading'], group_by := ['sex']",
    "gaps": "'pisa2009', ['reading'], 'sex', 'female', 'male'",
    "country_average": "'estimates'",
    "country_differences": "'estimates'",
    "ranks": "'estimates'",
    "trend": "'cycles'",
    "combined": "'sizes'",
}
INPUT_CTES = """
with cycles as (from estimates union all select * replace ('pisa2009' as survey) from estimates where survey = 'pisa2012'),
sizes as (select survey, country, replicate, sum(weight * weight) as estimate from replicate_weights where survey = 'pisa2012' group by all)
"""
QUERIES = {macro: f"{INPUT_CTES} from {macro}({arguments})" for macro, arguments in MACRO_ARGUMENTS.items()}
PYTHON_ONLY_MACROS = {
    "percentiles",
    "correlations",
    "regression",
    "logistic_regression",
    "variance_components",
    "profile_analysis",
}


def test_duckdb_1_4_reads_every_view_and_macro_of_a_renamed_file(real_warehouse, old_client, tmp_path):
    renamed_path = shutil.copy(real_warehouse, tmp_path / "renamed.db")
    actual = json.loads(run_in_old_client(Path(__file__).with_name("old_client.py"), renamed_path, json.dumps(QUERIES)))
    assert actual["version"] == "1.4.5"
    assert {"excess_percentages", "responses", "background_pisa2012"} <= actual["row_counts"].keys()
    assert actual["column_types"].keys() == actual["row_counts"].keys()
    types = {column_type for columns in actual["column_types"].values() for column_type in columns}
    assert types <= {"VARCHAR", "INTEGER", "BIGINT", "FLOAT", "BOOLEAN"}
    with warehouse.connect(real_warehouse) as connection:
        assert actual["row_counts"].pop("replicate_weights") == 81 * 9849
        for view, row_count in actual["row_counts"].items():
            assert connection.sql(f"select count(*) from {view}").fetchall() == [(row_count,)]
        assert set(actual["macros"]) == QUERIES.keys() | PYTHON_ONLY_MACROS
        for macro, sql in QUERIES.items():
            rows = connection.sql(sql).fetchall()
            assert rows
            assert actual["results"][macro] == [pytest.approx(list(row)) for row in rows]


def test_no_view_in_main_reads_raw(real_warehouse, tmp_path):
    with duckdb.connect(shutil.copy(real_warehouse, tmp_path / "copy.duckdb")) as connection:
        connection.execute("drop schema staging cascade; drop schema raw cascade")
        views = connection.sql("select view_name from duckdb_views() where schema_name = 'main' and not internal")
        for (view,) in views.fetchall():
            connection.sql(f"from {view} limit 1").fetchall()
        for sql in QUERIES.values():
            assert connection.sql(sql).fetchall()
