"""Without --replace, only the files and relations that this package wrote are overwritten."""

import duckdb
import pytest

from tests.cli_runner import query, run_cli


@pytest.mark.parametrize(
    ("command", "name"),
    [
        (["export", ".", "--format", "csv", "--views", "surveys,items"], "items.csv"),
        (["export", "mine.xlsx", "--views", "surveys,items"], "mine.xlsx"),
        (["report"], "report.html"),
    ],
)
def test_a_foreign_or_modified_file_is_overwritten_only_with_the_replace_option(
    small_warehouse, tmp_path, command, name
):
    path = tmp_path / name
    path.write_text("mine")
    assert "not written by ilsa" in run_cli(small_warehouse, *command, status=2, cwd=tmp_path).stderr
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [(name, "mine")]
    run_cli(small_warehouse, *command, "--replace", cwd=tmp_path)
    run_cli(small_warehouse, *command, cwd=tmp_path)
    path.write_bytes(modified_bytes := path.read_bytes() + b"edited")
    run_cli(small_warehouse, *command, status=2, cwd=tmp_path)
    assert path.read_bytes() == modified_bytes


def test_the_demo_does_not_overwrite_a_foreign_report(tmp_path):
    (tmp_path / "report.html").write_text("mine")
    assert "not written by ilsa" in run_cli(tmp_path / "demo.duckdb", "demo", status=2).stderr


def test_student_level_rows_are_exported_only_with_the_students_option(small_warehouse, tmp_path):
    def read_column_names():
        return set(query(small_warehouse, f"from parquet_schema('{tmp_path}/*.parquet')").name)

    assert "student-level rows: background_first" in run_cli(small_warehouse, "export", tmp_path).stderr
    assert "ep" in read_column_names()
    assert "student_id" not in read_column_names()
    run_cli(small_warehouse, "export", tmp_path, "--students")
    assert "student_id" in read_column_names()
    assert "not updated: background_first.parquet" in run_cli(small_warehouse, "export", tmp_path).stderr


def test_a_build_drops_no_table_view_or_macro_of_the_user(small_copy):
    with duckdb.connect(small_copy) as connection:
        connection.execute("""
            drop view notes; drop view students; drop view background_first; drop macro table ep_by;
            create table Notes as select 'mine' as text; create view students as select 1 as mine;
            create table background_first as select 1; create macro ep_by() as table select 1;
            create view background_mine as from intermediate.int_students; create table other as select 1
        """)
    original_bytes = small_copy.read_bytes()
    stderr = run_cli(small_copy, "build", status=2).stderr
    assert "your own table background_first, macro table ep_by, table notes, view students" in stderr
    assert small_copy.read_bytes() == original_bytes
    run_cli(small_copy, "build", "--replace")
    for relation in ("notes", "students", "background_first", "ep_by('first', 'sex')", "background_mine"):
        assert "survey" in query(small_copy, f"from {relation}")
    assert len(query(small_copy, "from other")) == 1
