"""A build records the relations that it creates, and replaces or drops no others."""

import lzma
import os
import subprocess

import duckdb
import pandas as pd
import pytest

import warehouse
from loaders.database import open_for_writing
from tests.cli_runner import BIN, ROOT, query, run_cli
from warehouse.build_system.migration import prepare_state_tables

STATE_RELATIONS = {"build_state", "owned_relations", "catalog_snapshot", "current_catalog"}


def list_relations(connection, owner):
    rows = connection.execute(
        "select name from intermediate.current_catalog where owner is not distinct from ?", [owner]
    )
    return {name for (name,) in rows.fetchall()} - STATE_RELATIONS


def extract_release(data, name, directory):
    db = directory / "released.duckdb"
    db.write_bytes(lzma.decompress((data / f"{name}/warehouse.duckdb.xz").read_bytes()))
    return db


def test_replacements_that_read_results_and_names_of_user_models_are_protected(small_copy, tmp_path):
    with duckdb.connect(small_copy) as connection:
        connection.execute("""
            create or replace view students as select survey from intermediate.int_students;
            create or replace table intermediate.int_surveys as from intermediate.int_surveys;
            create table summary as select 1;
            comment on view items is 'An edited comment does not transfer ownership.'
        """)
    (tmp_path / "models").mkdir()
    (tmp_path / "models/summary.sql").write_text("select 2 as n")
    message = run_cli(small_copy, "build", "--models", tmp_path / "models", status=2).stderr
    assert "your own table intermediate.int_surveys, view students, table summary, and" in message


def test_a_partly_failed_plain_dbt_run_records_ownership(tmp_path):
    db = tmp_path / "plain.duckdb"
    students = pd.DataFrame({"student_id": ["1", "2"], "country": "A", "age": [15, 16]})
    warehouse.load(survey="s", students=students, db=db)
    paths = {"ILSA_DB": str(db), "DBT_TARGET_PATH": str(tmp_path / "target"), "DBT_LOG_PATH": str(tmp_path / "logs")}
    # The view `items` fails, because the table that it reads is not selected.
    command = [BIN / "dbt", "run", "--select", "+students", "+int_variables", "items"]
    process = subprocess.run(command, cwd=ROOT, env=os.environ | paths, capture_output=True, text=True)
    assert "ERROR=1" in process.stdout, process.stdout
    with duckdb.connect(db) as connection:
        assert {"students", "int_students", "cycles"} <= list_relations(connection, "project")
        assert "background_s" in list_relations(connection, "background")
        assert list_relations(connection, None) == set()


@pytest.mark.parametrize(
    ("release", "user_models", "user_relations"), [("format1", set(), set()), ("format2", {"sex_gaps"}, {"my_notes"})]
)
def test_the_migration_claims_what_a_release_created_and_nothing_else(
    data, tmp_path, release, user_models, user_relations
):
    with open_for_writing(extract_release(data, release, tmp_path)) as connection:
        connection.execute("""
            create view background_user as select roster.survey from intermediate.int_students as roster;
            create view intermediate.int_user_view as from intermediate.int_students;
            create table intermediate.int_user_table as select 1;
            create or replace view students as from intermediate.int_students
        """)
        legacy_state_rows = connection.sql("from intermediate.build_ledger order by all").fetchall()
        for _ in range(2):
            prepare_state_tables(connection)
            added_relations = {"background_user", "int_user_view", "int_user_table", "students"}
            assert list_relations(connection, None) == user_relations | added_relations
            assert list_relations(connection, "user_model") == user_models
            assert connection.sql("from intermediate.build_state order by all").fetchall() == legacy_state_rows


def test_the_results_of_an_earlier_release_are_stale_and_readable_without_a_migration(data, tmp_path):
    db = extract_release(data, "format2", tmp_path)
    content = db.read_bytes()
    status = run_cli(db, "status").stdout
    assert "stale: data, achievement" in status
    assert "not built" not in status
    with pytest.warns(warehouse.StaleResults):
        warehouse.connect(db).close()
    run_cli(db, "export", tmp_path / "results")
    assert len(query(db, "from achievement"))
    assert db.read_bytes() == content
