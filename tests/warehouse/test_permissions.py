"""A file that replaces a private file, or is derived from a private warehouse, is private too."""

import os
import stat
from pathlib import Path

import pandas as pd
import pytest

import warehouse
from tests.cli_runner import run_cli
from warehouse.work_directory import get_work_directory

STUDENTS = pd.DataFrame({"student_id": ["1", "2"], "grade": 9})


@pytest.fixture(autouse=True)
def default_umask():
    previous_umask = os.umask(0o022)
    yield
    os.umask(previous_umask)


def get_mode(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.mark.parametrize(("mode", "directory_mode"), [(0o600, 0o700), (0o640, 0o750), (0o644, 0o755)])
def test_a_warehouse_keeps_its_mode_and_restricts_its_work_directory(tmp_path, mode, directory_mode):
    warehouse.load(survey="s", students={"first": STUDENTS}, db=(db := tmp_path / "ilsa.duckdb"))
    db.chmod(mode)
    for students in (STUDENTS, STUDENTS[:1]):  # the second load rewrites the file
        warehouse.load(survey="s", students={"first": students}, replace=True, db=db)
        assert (get_mode(db), get_mode(get_work_directory(db))) == (mode, directory_mode)


def test_the_recovery_file_of_a_failed_rename_has_the_warehouses_mode(tmp_path, monkeypatch):
    warehouse.load(survey="s", students=STUDENTS, db=(db := tmp_path / "ilsa.duckdb"))
    db.chmod(0o600)
    original_replace = os.replace

    def replace_unless_warehouse(source, target):
        if target == db:
            raise PermissionError(13, "Access is denied")
        original_replace(source, target)

    monkeypatch.setattr(os, "replace", replace_unless_warehouse)
    with pytest.raises(warehouse.Failure, match="was saved as"):
        warehouse.load(survey="t", students=STUDENTS, db=db)
    assert [get_mode(path) for path in tmp_path.glob("*.finished-*")] == [0o600]


@pytest.mark.parametrize(
    ("command", "name"),
    [
        (["export", ".", "--views", "items"], "items.parquet"),
        (["export", "mine.xlsx", "--views", "items"], "mine.xlsx"),
        (["sql", "from items", "--out", "mine.csv"], "mine.csv"),
        (["report"], "report.html"),
    ],
)
def test_an_output_keeps_the_mode_of_the_file_that_it_replaces(small_warehouse, tmp_path, command, name):
    (tmp_path / name).touch(0o600)
    run_cli(small_warehouse, *command, "--replace", cwd=tmp_path)
    assert (tmp_path / name).stat().st_size > 0
    assert get_mode(tmp_path / name) == 0o600


def test_a_new_export_of_students_is_as_private_as_the_warehouse(small_copy, tmp_path):
    small_copy.chmod(0o600)
    for target, views in ((".", "students,items"), ("students.xlsx", "students,items"), ("items.xlsx", "items")):
        run_cli(small_copy, "export", target, "--views", views, cwd=tmp_path)
    for extension in ("parquet", "xlsx"):
        assert [get_mode(tmp_path / f"{name}.{extension}") for name in ("students", "items")] == [0o600, 0o644]


def test_a_query_spills_into_a_private_directory(small_warehouse):
    with warehouse.connect(small_warehouse) as connection:
        connection.execute("set memory_limit = '30MB'; set threads = 1")
        connection.execute("create temporary table large as select random() from range(6_000_000)")
        paths = [Path(path) for (path,) in connection.sql("select path from duckdb_temporary_files()").fetchall()]
        assert {get_mode(path.parent.parent) for path in paths} == {0o700}
