"""A warehouse is rebuilt by other code than the code that built it. The edits share a build, since each costs a parse."""

import os
import shutil
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import duckdb
import pandas as pd
import pytest

from tests.cli_runner import ROOT, query, run_cli
from tests.warehouse.conftest import SMALL_DESIGN
from warehouse.load_pipeline import load
from warehouse.simulation.tables import write_tables


@pytest.fixture(scope="module")
def source_copy(tmp_path_factory):
    """A function that edits a copy of the source tree, and the environment in which `ilsa` runs that copy."""
    directory = tmp_path_factory.mktemp("source")
    for name in ("warehouse", "models", "macros", "seeds", "dbt_project.yml", "profiles.yml"):
        if (ROOT / name).is_dir():
            shutil.copytree(ROOT / name, directory / name)
        elif (ROOT / name).exists():
            shutil.copy(ROOT / name, directory)

    def edit_file(name, old, new):
        text = (directory / name).read_text("utf-8")
        assert old in text
        (directory / name).write_text(text.replace(old, new), "utf-8")

    return edit_file, os.environ | {"PYTHONPATH": str(directory), "XDG_CACHE_HOME": str(directory / "cache")}


@pytest.fixture(scope="module")
def rebuild(small_warehouse, source_copy, tmp_path_factory):
    """The warehouse after the edits, and the output of the commands before its build."""
    (edit_file, environment), db = source_copy, shutil.copy(small_warehouse, tmp_path_factory.mktemp("rebuilt"))
    edit_file("macros/statistics/excess_percentages.sql", "100 * (observed - expected)", "50 * (observed - expected)")
    edit_file("macros/build_system/batches.sql", "250000", "500")
    unfiltered_model = "models/intermediate/data/students/int_countries.sql"
    edit_file(unfiltered_model, "{{ select_stale_rows(ref('int_students')) }}", "{{ ref('int_students') }}")
    status = run_cli(db, "status", env=environment).stdout

    edit_file("models/marts/data/students.sql", "weight", "null::double as weight")
    failure = run_cli(db, "dbt", "build", "--select", "students", status=1, env=environment).stdout
    edit_file("models/marts/data/students.sql", "null::double as weight", "weight")

    with duckdb.connect(db) as connection:
        connection.execute("""
            insert into intermediate.build_state select * replace ('int_removed' as model) from intermediate.build_state;
            create table intermediate.int_removed (survey varchar);
            comment on table intermediate.int_removed is 'old';
            insert into intermediate.owned_relations values ('intermediate', 'int_removed', 'table', 'project', 'old', null, null)
        """)
    run_cli(db, "build", "--select", "data", env=environment)
    return SimpleNamespace(db=db, environment=environment, status=status, failure=failure)


def test_all_existing_results_are_recomputed(small_warehouse, rebuild):
    assert "stale: data, achievement, profiles, typologies" in rebuild.status
    actual, original = (query(db, "from excess_percentages").ep_unweighted for db in (rebuild.db, small_warehouse))
    assert sorted(2 * actual) == pytest.approx(sorted(original))


def test_a_removed_model_is_dropped_and_leaves_nothing_stale(rebuild):
    assert query(rebuild.db, "from duckdb_tables() where table_name = 'int_removed'").empty
    assert "stale" not in run_cli(rebuild.db, "status", env=rebuild.environment).stdout


def test_an_edited_view_is_tested_on_all_rows(rebuild):
    assert "students_satisfies_constraints" in rebuild.failure


@pytest.mark.parametrize(
    "view", ["estimates", "item_residuals", "cluster_profiles", "cluster_backgrounds", "cluster_agreement"]
)
def test_batches_give_the_results_of_one_pass(small_warehouse, rebuild, view):
    actual, expected = (query(db, f"from {view} order by all") for db in (rebuild.db, small_warehouse))
    assert len(expected)
    pd.testing.assert_frame_equal(actual, expected, rtol=1e-9)


def test_a_model_without_a_stale_filter_adds_no_duplicate_rows(rebuild, tmp_path):
    db = shutil.copy(rebuild.db, tmp_path)
    load(Path(db), write_tables(replace(SMALL_DESIGN, student_count=60), tmp_path, "second"))
    run_cli(db, "build", "--select", "data", env=rebuild.environment)
    assert list(query(db, "from surveys order by survey").n_students) == [1200, 240]
