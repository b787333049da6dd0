"""A warehouse stored by a release opens completely in this version, unchanged or after a migration."""

import lzma
import shutil

import pandas as pd
import pytest
from scipy import stats

from loaders.store.sql import quote_identifier
from tests.cli_runner import query, run_cli
from warehouse.connection import attach
from warehouse.exporters.views import list_views


@pytest.fixture
def format1_warehouse(data, tmp_path):
    (tmp_path / "old.duckdb").write_bytes(lzma.decompress((data / "format1/warehouse.duckdb.xz").read_bytes()))
    return tmp_path / "old.duckdb"


def assert_equals_released_rows(actual, released, name):
    """The releases used the normal test for these samples of 10 to 15 schools. Student's t gives larger p-values."""
    if name == "excess_percentages":
        t_ratios = (released.ep / released.se).abs()
        assert (actual.p_value >= 2 * stats.t.sf(t_ratios, released.n_schools - 1) - 1e-3).all()
        assert (actual.p_value <= 2 * stats.t.sf(t_ratios, released.n_schools // 2) + 1e-3).all()
        actual, released = (rows.drop(columns=["p_value", "q_value"]) for rows in (actual, released))
    pd.testing.assert_frame_equal(actual, released, obj=name, rtol=1e-3, atol=1e-3)


def test_reading_commands_do_not_modify_a_format_1_warehouse(format1_warehouse, tmp_path):
    original_bytes = format1_warehouse.read_bytes()
    status = run_cli(format1_warehouse, "status").stdout
    assert "rows of" in status
    assert "  items: " in status
    assert "Run `ilsa build`" in status
    assert run_cli(format1_warehouse, "sql", "--format", "csv", "from raw.format").stdout == "version\n1\n"
    message = run_cli(format1_warehouse, "export", tmp_path / "results").stderr
    assert "Excluded level_patterns, variables: built by another version" in message
    run_cli(format1_warehouse, "export", tmp_path / "all", "--students")
    for directory, view in (("results", "achievement"), ("all", "variables")):
        assert len(pd.read_parquet(tmp_path / directory / f"{view}.parquet")) > 0
    assert (tmp_path / "all/level_patterns.parquet").exists()
    assert (
        "Run `ilsa build`" in run_cli(format1_warehouse, "report", "--out", tmp_path / "report.html", status=2).stderr
    )
    assert (
        "Run `ilsa build`"
        in run_cli(format1_warehouse, "export", tmp_path, "--views", "level_patterns", status=2).stderr
    )
    assert format1_warehouse.read_bytes() == original_bytes


def test_format_1_migrates_without_loss_and_accepts_a_further_load(format1_warehouse, tmp_path):
    db = shutil.copy(format1_warehouse, tmp_path / "new.duckdb")
    students = query(
        db, "select survey, student_id, country from students where survey = (select min(survey) from surveys)"
    )
    students.drop(columns="survey").assign(derived=1).to_csv(tmp_path / "derived.csv", index=False)
    run_cli(db, "load", "--survey", students.survey[0], "--students", tmp_path / "derived.csv")
    run_cli(db, "build")
    run_cli(db, "report", "--out", tmp_path / "report.html")
    assert list(query(db, "from raw.format").version) == [2]
    assert query(db, "from raw.settings").equals(query(format1_warehouse, "from raw.settings"))
    assert query(db, f"select sum(derived) as n from background_{students.survey[0].replace('-', '_')}").n[0] == len(
        students
    )
    # The notes and the continuum test have changed since the release. Fits agree only within their tolerance.
    old_connection, new_connection = attach(format1_warehouse), attach(db)
    for view in list_views(old_connection):
        columns = ", ".join(f'"{name}"' for name in view.columns if name != "continuum_bic_gain")
        sql = f"select {columns} from {view.name} {'where variable <> $$derived$$' if view.name == 'variables' else ''} order by all"
        if view.name != "notes":
            assert_equals_released_rows(new_connection.sql(sql).df(), old_connection.sql(sql).df(), view.name)


def test_format_2_opens_without_loss_and_keeps_the_users_model_and_table(data, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    (released_path := tmp_path / "released.duckdb").write_bytes(
        lzma.decompress((data / "format2/warehouse.duckdb.xz").read_bytes())
    )
    db = shutil.copy(released_path, tmp_path / "new.duckdb")
    assert "Your own models: sex_gaps.sql" in run_cli(db, "status").stdout
    assert "kept" in run_cli(db, "sql", "from my_notes").stdout
    assert "sex_gaps.sql" in run_cli(db, "build", status=2).stderr
    run_cli(db, "build", "--trust-models")
    assert "ilsa build" not in run_cli(db, "status").stdout
    with attach(released_path) as old_connection, attach(db) as new_connection:
        views = {view.name: view.columns for view in list_views(old_connection)}
        assert {"sex_gaps", "my_notes", "achievement"} <= views.keys()
        del views["notes"]  # their wording may change
        for name, columns in (views | {"raw.models": ["path", "content"], "raw.settings": ["document"]}).items():
            # Fits stop within their tolerance, and not always after the same number of iterations.
            select_list = ", ".join(quote_identifier(column) for column in columns if column != "iterations")
            sql = f"select {select_list} from {name} order by all"
            assert_equals_released_rows(new_connection.sql(sql).df(), old_connection.sql(sql).df(), name)
