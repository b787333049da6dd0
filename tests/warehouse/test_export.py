"""Exports to files, workbooks and PostgreSQL."""

import csv
import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import nullcontext
from pathlib import Path

import duckdb
import openpyxl
import pandas as pd
import pytest
from adbc_driver_postgresql import dbapi

from loaders.errors import Refusal
from tests.cli_runner import query, run_cli
from tests.conftest import require
from tests.warehouse.conftest import UNSAFE_TEXT
from warehouse.exporters import export_views

PASSWORD = "s3cr3t-pw"


def test_parquet_files_hold_the_views(small_warehouse, tmp_path):
    run_cli(small_warehouse, "export", tmp_path / "it's here", "--students")
    for view in ("excess_percentages", "background_first", "scaling_fit"):
        pd.testing.assert_frame_equal(
            query(small_warehouse, f"from '{tmp_path}/it''s here/{view}.parquet' order by all"),
            query(small_warehouse, f"from {view} order by all"),
        )


def test_text_that_starts_like_a_formula_stays_text(small_warehouse, tmp_path):
    run_cli(small_warehouse, "export", tmp_path, "--format", "csv", "--views", "background_first")
    with (tmp_path / "background_first.csv").open() as file:
        assert {row["'" + UNSAFE_TEXT] for row in csv.DictReader(file)} == {"'" + UNSAFE_TEXT, "-1"}
    run_cli(small_warehouse, "export", tmp_path / "results.xlsx")
    workbook = openpyxl.load_workbook(tmp_path / "results.xlsx")
    assert (workbook["items"]["E2"].value, workbook["items"]["E2"].data_type) == (UNSAFE_TEXT, "s")
    assert "students" not in workbook.sheetnames
    assert [row[6] for row in workbook["achievement"].values][1:] == pytest.approx(
        list(query(small_warehouse, "from achievement")["mean"])
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["out", "--views", "achievment"], "nearest known name is achievement"),
        (["out.csv"], "expected a directory"),
        ([f"mysql://me:{PASSWORD}@localhost/db"], "postgresql://"),
        ([f"postgresql://me:a@{PASSWORD}@localhost/db"], "Percent-encode"),
        ([f"postgresql://me:{PASSWORD}/x@localhost/db"], "Percent-encode"),
        (["out", f"postgresql://me:{PASSWORD}@localhost/db"], "one target"),
    ],
)
def test_invalid_targets_are_rejected_without_printing_a_password(small_warehouse, tmp_path, arguments, message):
    stderr = run_cli(small_warehouse, "export", *arguments, status=2, cwd=tmp_path).stderr
    assert message in stderr
    assert PASSWORD not in stderr
    assert not list(tmp_path.iterdir())


@pytest.fixture(scope="module")
def server_url():
    """The URL of a temporary local PostgreSQL server."""
    bin_directories = sorted(Path("/usr/lib/postgresql").glob("*/bin"))
    require(bin_directories, "PostgreSQL")
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory() as directory:
        user = "postgres" if os.geteuid() == 0 else None  # PostgreSQL does not run as root
        Path(directory, "password").write_text(PASSWORD)
        if user:
            shutil.chown(directory, user)

        def run_program(program, *arguments):
            subprocess.run(
                [bin_directories[-1] / program, "-D", "data", *arguments],
                user=user,
                cwd=directory,
                check=True,
                stdout=subprocess.DEVNULL,
            )

        run_program(
            "initdb", "--username=me", "--pwfile=password", "--auth=scram-sha-256", "--encoding=UTF8", "--no-sync"
        )
        run_program("pg_ctl", "--log=log", f"--options=-p {port} -h 127.0.0.1 -k '' -F", "start")
        yield f"postgresql://me:{PASSWORD}@127.0.0.1:{port}/postgres"
        run_program("pg_ctl", "--mode=immediate", "stop")


def execute_on_server(url, sql):
    with dbapi.connect(url, autocommit=True) as connection, connection.cursor() as cursor:
        for statement in sql.split("; "):
            cursor.execute(statement)
        return cursor.fetch_df() if sql.startswith("select") else None


def test_a_postgresql_export_writes_the_views_and_preserves_dependent_views(small_warehouse, server_url):
    assert PASSWORD not in run_cli(small_warehouse, "export", server_url, "--students").stderr
    execute_on_server(server_url, "create view user_defined as select * from achievement")
    execute_on_server(
        server_url,
        "create table background_obsolete (a int); comment on table background_obsolete is 'Exported by ilsa-warehouse.'",
    )
    execute_on_server(server_url, "alter table items add column stale int")
    run_cli(small_warehouse, "export", server_url)
    for table, view, order in (
        ("user_defined", "achievement", "domain, country"),
        ("items", "items", "item_id"),
        ("background_first", "background_first", "country, student_id"),
    ):
        pd.testing.assert_frame_equal(
            execute_on_server(server_url, f"select * from {table} order by {order}"),
            query(small_warehouse, f"from {view} order by {order}"),
        )
    assert execute_on_server(server_url, "select to_regclass('background_obsolete') is null as is_dropped").is_dropped[
        0
    ]
    assert (
        "weighted mean"
        in execute_on_server(server_url, "select col_description('achievement'::regclass, 7) as text").text[0]
    )


def test_rows_and_names_over_postgresql_limits_are_rejected_before_writing(server_url, tmp_path):
    def run_export(columns, status):
        with duckdb.connect(db := tmp_path / "wide.duckdb") as connection:
            connection.execute(f"create or replace view wide as select {', '.join(columns)}")
            with pytest.raises(Refusal, match="PostgreSQL") if status else nullcontext():
                export_views(connection, server_url, ["wide"], "parquet", "limits", False, False)
        db.unlink()

    run_export([f"{'0.5' if i < 990 else 'null'}::double as v{i}" for i in range(1200)], 0)
    run_export([f"0.5::double as v{i}" for i in range(1020)], 2)
    run_export([f"1 as {'ä' * 32}"], 2)
    assert execute_on_server(server_url, "select * from limits.wide").shape == (1, 1200)


def test_a_failed_export_changes_nothing(small_warehouse, server_url):
    run_cli(small_warehouse, "export", server_url, "--schema", 'my "reports"', "--views", "achievement,surveys")
    execute_on_server(
        server_url,
        'delete from "my ""reports""".achievement; alter table "my ""reports""".surveys add check (year > 3000 and year is not null) not valid',
    )
    run_cli(
        small_warehouse, "export", server_url, "--schema", 'my "reports"', "--views", "achievement,surveys", status=1
    )
    assert execute_on_server(server_url, 'select * from "my ""reports""".achievement').empty


def test_a_users_postgresql_table_is_replaced_only_with_the_replace_option(small_warehouse, server_url):
    execute_on_server(server_url, "create schema school; create table school.students as select 1 as user_defined")
    assert (
        "which ilsa did not export"
        in run_cli(small_warehouse, "export", server_url, "--schema", "school", "--students", status=2).stderr
    )
    assert list(execute_on_server(server_url, "select * from school.students").user_defined) == [1]
    run_cli(small_warehouse, "export", server_url, "--schema", "school", "--views", "students", "--replace")
    assert "student_id" in execute_on_server(server_url, "select * from school.students")


def test_a_wrong_password_is_not_printed(small_warehouse, server_url):
    for password in ("wr0ng", "wr0ng%zz"):
        process = run_cli(small_warehouse, "export", server_url.replace(PASSWORD, password), status=1)
        assert "wr0ng" not in process.stdout + process.stderr


def test_a_warehouse_does_not_replace_or_drop_the_tables_of_another(small_copy, sensitive_warehouse, server_url):
    def run_export(db, *options, status=0):
        return run_cli(db, "export", server_url, "--schema", "contested", *options, status=status).stderr

    run_export(sensitive_warehouse, "--views", "surveys,sex_gaps")
    assert f"another warehouse exported ({sensitive_warehouse} on " in run_export(small_copy, status=2)
    assert set(execute_on_server(server_url, "select * from contested.surveys").survey) == {"pisa2009", "pisa2012"}
    run_export(small_copy, "--replace")
    assert list(execute_on_server(server_url, "select * from contested.surveys").survey) == ["first"]
    assert len(execute_on_server(server_url, "select * from contested.sex_gaps")) == 6
    run_export(sensitive_warehouse, "--views", "surveys", status=2)


def test_a_warehouse_keeps_its_tables_through_loads_a_rename_and_a_rebuild(
    small_copy, small_warehouse, sensitive_warehouse, server_url, monkeypatch
):
    def run_export(db, status=0):
        run_cli(db, "export", server_url, "--schema", "scheduled", "--views", "surveys", status=status)

    run_export(small_copy)
    run_cli(small_copy, "load", "--survey", "first", "--items", small_copy.parent / "tables/items.csv")
    run_export(shutil.copy(small_copy, small_copy.with_name("copied.duckdb")), status=2)
    run_export(renamed := small_copy.rename(small_copy.with_name("renamed.duckdb")))

    def rebuild_from(source):
        with duckdb.connect(shutil.copy(source, renamed)) as connection:
            connection.execute("comment on table raw.format is null")

    rebuild_from(sensitive_warehouse)
    run_export(renamed)
    monkeypatch.setattr(socket, "gethostname", lambda: "another container")
    run_export(renamed)
    rebuild_from(small_warehouse)
    monkeypatch.setattr(socket, "gethostname", lambda: "another server")
    run_export(renamed, status=2)
    assert len(execute_on_server(server_url, "select * from scheduled.surveys")) == 2


def test_tables_of_the_released_version_belong_to_the_warehouse_that_has_their_surveys(
    small_warehouse, sensitive_warehouse, server_url
):
    execute_on_server(
        server_url,
        "create schema released; create table released.surveys as select 'first' as survey; "
        "comment on table released.surveys is 'One row per survey. Exported by ilsa-warehouse.'",
    )
    arguments = ("export", server_url, "--schema", "released", "--views", "surveys")
    assert "another warehouse" in run_cli(sensitive_warehouse, *arguments, status=2).stderr
    run_cli(small_warehouse, *arguments)
    assert list(execute_on_server(server_url, "select * from released.surveys").n_students) == [1200]
