"""The commands `sql`, `status`, `drop` and `dbt`, the help texts, and a build by plain dbt."""

import json
import os
import subprocess

import duckdb
import pandas as pd
import pexpect
import pytest
import typer

import warehouse
from docs.write_views import format_view_reference
from tests.cli_runner import BIN, ROOT, get_plain_table_options, query, run_cli
from warehouse.cli import app


def test_sql_prints_csv_and_json_with_all_digits(real_warehouse):
    sql = """select 1 / 3 as x, 'a,"b"' as "t t", null as nothing"""
    assert (
        run_cli(real_warehouse, "sql", sql, "--format", "csv").stdout
        == 'x,t t,nothing\n0.3333333333333333,"a,""b""",\n'
    )
    assert json.loads(run_cli(real_warehouse, "sql", "--format", "json", input=sql).stdout) == [
        {"x": 1 / 3, "t t": 'a,"b"', "nothing": None}
    ]
    assert json.loads(run_cli(real_warehouse, "sql", "--format", "json", "from surveys where false").stdout) == []


@pytest.mark.parametrize(
    ("sql", "expected_text"),
    [
        ("describe surveys", "n_items"),
        ("pivot surveys on study using sum(n_students);", "PIRLS"),
        ("explain from surveys", "int_surveys"),
    ],
)
def test_sql_runs_every_kind_of_query(real_warehouse, sql, expected_text):
    assert expected_text in run_cli(real_warehouse, "sql", sql).stdout


@pytest.mark.parametrize(
    "sql",
    [
        "drop view surveys",
        "select 1; delete from raw.items",
        "copy surveys to '{db}'",
        "explain analyze copy surveys to '{db}'",
        "copy (pivot surveys on study) to '{db}'",
        "detach ilsa",
    ],
)
def test_sql_cannot_change_the_warehouse(small_copy, sql):
    original_bytes = small_copy.read_bytes()
    assert run_cli(small_copy, "sql", sql.format(db=small_copy), status=2).stdout == ""
    assert small_copy.read_bytes() == original_bytes


def test_an_invalid_query_is_rejected_with_its_cause(real_warehouse):
    assert (
        "The nearest known name is ANXMAT"
        in run_cli(real_warehouse, "sql", "from ep_by('pisa2012', 'anxmt')", status=2).stderr
    )


def test_a_missing_warehouse_is_not_created_by_reading_or_building(tmp_path):
    for command in ("status", "build"):
        assert "no such warehouse" in run_cli(tmp_path / "none.duckdb", command, status=2).stderr
    assert not list(tmp_path.iterdir())


def test_a_newer_format_is_rejected_and_left_unchanged(small_copy):
    with duckdb.connect(small_copy) as connection:
        connection.execute("update raw.format set version = 99")
    original_bytes = small_copy.read_bytes()
    for command in (["status"], ["build"], ["drop", "first"]):
        assert "format 99" in run_cli(small_copy, *command, status=2).stderr
    assert small_copy.read_bytes() == original_bytes


def test_drop_suggests_a_name_for_an_unknown_survey(small_copy):
    assert "nearest known name is first" in run_cli(small_copy, "drop", "firts", status=2).stderr


def test_plain_dbt_build_gives_the_same_result_and_passes_the_unit_tests(real_warehouse, data, tmp_path):
    db = tmp_path / "plain.duckdb"
    run_cli(db, "load", "--survey", "pirls2011", *get_plain_table_options(data / "pirls2011"), "--omitted", 9)
    assert "not built" in run_cli(db, "status").stdout
    paths = {"ILSA_DB": str(db), "DBT_TARGET_PATH": str(tmp_path / "target"), "DBT_LOG_PATH": str(tmp_path / "logs")}
    process = subprocess.run([BIN / "dbt", "build"], cwd=ROOT, env=os.environ | paths, capture_output=True, text=True)
    assert process.returncode == 0, process.stdout
    results = json.loads((tmp_path / "target/run_results.json").read_text())["results"]
    assert {result["status"] for result in results if result["unique_id"].startswith("unit_test")} == {"pass"}
    sql = "from excess_percentages where survey = 'pirls2011'"
    pd.testing.assert_frame_equal(query(db, sql), query(real_warehouse, sql), rtol=1e-9)
    assert "ilsa build" not in run_cli(db, "status").stdout


def test_output_is_utf_8_in_any_locale(small_warehouse):
    ascii_environment = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert "ü" in run_cli(small_warehouse, "sql", "select chr(252)", env=ascii_environment).stdout


def test_errors_name_an_option_as_the_user_typed_it(small_warehouse, tmp_path):
    (path := tmp_path / "items.parquet").write_text("not an export")
    assert "add --replace." in run_cli(small_warehouse, "export", tmp_path, "--views", "items", status=2).stderr
    with pytest.raises(warehouse.Refusal, match=r"add replace=True\."):
        warehouse.export(path.parent, views="items", db=small_warehouse)


def test_every_command_has_an_example():
    for name, command in typer.main.get_command(app).commands.items():
        assert f"  ilsa {name}" in command.help


def test_the_view_reference_is_current_and_complete(real_warehouse):
    text = (ROOT / "docs/views.md").read_text(encoding="utf-8")
    assert text == format_view_reference(), "Run `make docs`."
    columns = query(
        real_warehouse,
        "from duckdb_columns() where schema_name = 'main' and not internal and not table_name ^@ 'background_'",
    )
    assert columns[columns.comment.isna()].empty


def test_the_interactive_prompt_continues_after_an_error(real_warehouse):
    terminal = pexpect.spawn(
        str(BIN / "ilsa"), ["sql", "--db", str(real_warehouse)], encoding="utf-8", env=os.environ | {"TERM": "xterm"}
    )
    for input_text, expected_text in (
        ("", "Ctrl-D"),
        ("from nothing;\r", "does not exist"),
        ("select sum(n_students)\rfrom surveys;\r", "58207"),
    ):
        terminal.send(input_text)
        terminal.expect(expected_text)
        terminal.expect("ilsa>")
    terminal.sendeof()
    terminal.expect(pexpect.EOF)
    assert terminal.wait() == 0


def test_dbt_commands_run_on_the_packaged_project_and_publish_only_on_success(small_copy):
    assert "PASS=" in run_cli(small_copy, "dbt", "test", "--select", "surveys", env=os.environ).stdout
    original_bytes = small_copy.read_bytes()
    run_cli(small_copy, "dbt", "nonsense", status=2)
    assert small_copy.read_bytes() == original_bytes
