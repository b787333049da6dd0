"""Removed data is erased from the bytes of the warehouse and of its work directory."""

import duckdb
import pandas as pd
import pytest

import warehouse
from tests.cli_runner import query, run_cli, run_in_old_client
from tests.warehouse.sensitive import get_markers
from warehouse import erasure
from warehouse.work_directory import get_work_directory

USER_OBJECTS_DDL = """
create schema user_schema; create type user_schema.mood as enum ('good', 'bad'); create sequence user_schema.keys;
create table user_schema.parents (id int primary key default nextval('user_schema.keys'), mood user_schema.mood, doubled as (2 * id));
create table user_schema.children (id int primary key, parent int references user_schema.parents (id), sibling int references user_schema.children (id));
insert into user_schema.parents (mood) values ('bad'), ('good');
insert into user_schema.children values (1, 2, null); insert into user_schema.children values (2, 2, 1);
create macro user_schema.increment(x) as x + 1; comment on column user_schema.parents.mood is 'How they feel'
"""
CATALOG_QUERY = """
select schema_name, table_name, column_name, data_type, comment from duckdb_columns() where not internal and schema_name <> 'raw'
union all select schema_name, function_name, null, null, comment from duckdb_functions() where database_name = current_database()
order by all
"""


def find_markers(db, markers):
    """Return the `markers` that occur in the bytes of `db` or of a file in its work directory."""
    contents = [path.read_bytes() for path in (db, *get_work_directory(db).rglob("*")) if path.is_file()]
    return {marker for marker in markers if any(marker.encode() in content for content in contents)}


def test_drop_erases_the_survey_and_preserves_everything_else(sensitive_copy, old_client, tmp_path):
    db, markers = sensitive_copy, get_markers("pisa2009")
    with duckdb.connect(db) as connection:
        connection.execute(USER_OBJECTS_DDL)
    with (get_work_directory(db) / "logs/dbt.log").open("a") as log:
        log.write(f"Conversion Error: Could not convert string '{markers[0]}' to INT32")
    (get_work_directory(db) / "target/compiled/outdated.sql").write_text(markers[1])
    catalog, achievement = query(db, CATALOG_QUERY), query(db, "from achievement where survey = 'pisa2012'")
    assert all(marker.encode() in db.read_bytes() for marker in markers)

    run_cli(db, "drop", "pisa2009", "--trust-models")
    assert find_markers(db, markers) == set()
    assert (get_work_directory(db) / "target/run_results.json").exists()
    relations = query(db, "select schema_name, table_name from duckdb_columns() where column_name = 'survey'")
    assert "background_pisa2009" not in set(relations.table_name)
    all_surveys = " union ".join(f'select survey from {schema}."{name}"' for schema, name in relations.to_numpy())
    assert set(query(db, all_surveys).survey) == {"pisa2012"}
    assert list(query(db, "from sizes").n) == [214]
    assert set(query(db, "from history").survey) == {"pisa2012"}
    pd.testing.assert_frame_equal(query(db, "from achievement"), achievement)
    pd.testing.assert_frame_equal(
        query(db, CATALOG_QUERY), catalog[~catalog.table_name.str.contains("pisa2009")].reset_index(drop=True)
    )
    assert "ilsa build" not in run_cli(db, "status").stdout
    with duckdb.connect(db) as connection:
        assert connection.sql("""
            select mood, doubled, user_schema.increment(sibling), nextval('user_schema.keys')
            from user_schema.children join user_schema.parents on parents.id = parent where sibling = 1
        """).fetchall() == [("good", 4, 2, 3)]
    (script := tmp_path / "client.py").write_text(
        "import duckdb, sys; client = duckdb.connect(sys.argv[1], read_only=True); "
        "print(duckdb.__version__, len(client.sql(\"from achievement_by('pisa2012', 'sex') where country = 'S01'\").fetchall()))"
    )
    assert run_in_old_client(script, db).split() == ["1.4.5", "4"]


def test_the_build_after_a_replacement_erases_the_students_from_the_results(sensitive_copy):
    db, markers = sensitive_copy, get_markers("pisa2009")
    paths = {kind: db.parent / f"pisa2009/{kind}.parquet" for kind in ("responses", "students")}
    for path in paths.values():
        pd.read_parquet(path)[1:].to_parquet(path, index=False)
    options = [argument for kind, path in paths.items() for argument in (f"--{kind}", path)]
    message = run_cli(
        db, "load", "--survey", "pisa2009", *options, "--omitted", 9, "--not-reached", 8, "--replace"
    ).stderr
    assert "The next `ilsa build` erases it" in message
    assert find_markers(db, markers) == set(markers)
    run_cli(db, "build", "--trust-models")
    assert find_markers(db, markers) == set()
    with warehouse.connect(db) as connection:
        assert not erasure.is_erasure_pending(connection)


STUDENTS = pd.DataFrame({"student_id": ["1", "zzsecret"], "comment": ["none", "confidential " * 400]})


@pytest.mark.parametrize(
    ("name", "new_version", "removed_values"),
    [
        ("first", STUDENTS[:1], {"zzsecret", "confidential"}),
        ("other", STUDENTS[:1], {"zzsecret", "confidential"}),
        ("first", STUDENTS.assign(comment="none"), {"confidential"}),
        ("first", STUDENTS.drop(columns="comment").assign(grade=9), {"confidential"}),
    ],
    ids=["student", "replace", "value", "column"],
)
def test_a_load_erases_what_it_removes(tmp_path, name, new_version, removed_values):
    db = tmp_path / "ilsa.duckdb"
    warehouse.load(survey="s", students={"first": STUDENTS}, db=db)
    assert find_markers(db, removed_values) == removed_values
    warehouse.load(survey="s", students={name: new_version}, replace=len(new_version) < len(STUDENTS), db=db)
    assert find_markers(db, removed_values) == set()


def test_a_load_that_removes_nothing_does_not_rewrite_the_file(tmp_path, monkeypatch):
    db, rewrites = tmp_path / "ilsa.duckdb", []
    monkeypatch.setattr(erasure, "_copy_database", lambda *arguments: rewrites.append(arguments))
    items = pd.DataFrame({"item_id": ["q1"], "label": "first"})
    for students in (STUDENTS[:1], STUDENTS[:1], STUDENTS):
        responses = students[["student_id"]].assign(q1=1)
        warehouse.load(survey="s", students={"a": students}, responses={"b": responses}, items=items, db=db)
    warehouse.load(survey="t", students=STUDENTS, db=db)
    assert rewrites == []


def test_the_published_file_is_compared_only_if_surveys_items_or_files_change(tmp_path, monkeypatch):
    db, comparisons = tmp_path / "ilsa.duckdb", []
    warehouse.load(survey="s", students={"first": STUDENTS}, db=db)
    monkeypatch.setattr(erasure, "_has_removed_data", lambda *arguments: comparisons.append(arguments))
    warehouse.load(settings={"seed": 1}, db=db)
    assert comparisons == []
    warehouse.load(survey="s", students={"first": STUDENTS.assign(comment="none")}, db=db)
    assert len(comparisons) == 1
