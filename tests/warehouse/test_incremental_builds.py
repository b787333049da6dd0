"""A build recomputes only the stale results."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

import warehouse
from tests.cli_runner import query, run_cli
from tests.warehouse.conftest import SMALL_DESIGN
from warehouse.load_pipeline import Load, load
from warehouse.simulation.tables import write_tables
from warehouse.work_directory import get_work_directory

FIT_MODELS = "('int_calibrations', 'int_scaling_fits', 'int_typology_fits')"


def list_executed_nodes(db):
    results = json.loads((get_work_directory(db) / "target/run_results.json").read_text())["results"]
    return {result["unique_id"].split(".")[2] for result in results}


def load_settings(db, text):
    (db.parent / "settings.yml").write_text(text)
    load(db, Load([db.parent / "settings.yml"]))


def build_and_list_refitted_keys(db, *options):
    previous_time = query(db, "select max(built_at) as latest from intermediate.build_state").latest[0]
    run_cli(db, "build", *options)
    return set(
        query(db, f"from intermediate.build_state where built_at > '{previous_time}' and model in {FIT_MODELS}").key
    )


def test_only_keys_with_changed_inputs_are_refitted(small_copy, tmp_path):
    tables = small_copy.parent / "tables"
    request = Load(
        [],
        "first",
        [tables / "responses.parquet"],
        [tables / "items.csv"],
        [tables / "students.parquet"],
        codes={"omitted": ["9"], "not_reached": ["8"]},
    )
    load(small_copy, request)
    assert "stale" not in run_cli(small_copy, "status").stdout

    load(
        small_copy,
        write_tables(replace(SMALL_DESIGN, countries={"X": 0.0}), tmp_path, "second", plausible_values=False),
    )
    load_settings(small_copy, "profiles: {alpha: 0.2}")
    assert "stale: profiles\n" in run_cli(small_copy, "status").stdout
    assert build_and_list_refitted_keys(small_copy) == {"second", "second-X"}

    students = pd.read_parquet(request.students[0])
    students.loc[students.country == "S02", "PV1MATH"] += 1
    students.to_parquet(request.students[0])
    load(small_copy, request)
    assert "stale: data, achievement, typologies" in run_cli(small_copy, "status").stdout
    assert "stale" in run_cli(small_copy, "sql", "from achievement").stderr
    with pytest.warns(warehouse.StaleResults, match="first"):
        warehouse.connect(small_copy)
    assert build_and_list_refitted_keys(small_copy, "--select", "profiles") == {"first-S02"}
    assert "stale" not in run_cli(small_copy, "sql", "from achievement").stderr


def test_an_up_to_date_build_neither_copies_the_file_nor_starts_dbt(small_copy):
    initial_stat, target = small_copy.stat(), get_work_directory(small_copy) / "target"
    target.rename(target.with_name("earlier"))
    assert "up to date" in run_cli(small_copy, "build").stderr
    assert (small_copy.stat().st_ino, target.exists()) == (initial_stat.st_ino, False)


def test_dbt_runs_only_stale_models_and_their_tests(small_copy):
    warehouse.load(survey="first", items=pd.DataFrame({"item_id": ["M100Q01"], "custom": "a"}), db=small_copy)
    run_cli(small_copy, "build")
    assert {"int_student_profiles", "excess_percentages_satisfies_constraints"} <= list_executed_nodes(small_copy)
    assert not {
        "int_students",
        "int_item_residuals",
        "int_achievement",
        "achievement_satisfies_constraints",
        "notes",
    } & list_executed_nodes(small_copy)
    assert len(query(small_copy, "from excess_percentages where categorization = 'custom'")) == 8


@pytest.fixture(scope="module")
def settings_builds(small_warehouse, tmp_path_factory):
    """Two successive builds. The first adds a scaling; the second removes it, and moves `sex` to another setting."""
    typology = {"survey": "first", "countries": ["S01"], "max_k": 3}
    first_settings = {
        "scalings": {"national": {"survey": "first", "countries": ["S02"], "conditioning": []}},
        "typologies": {"t": typology | {"describe_by": ["sex"], "references": []}},
    }
    second_settings = {"typologies": {"t": typology | {"describe_by": [], "references": ["sex"]}}}
    warehouses = [small_warehouse]
    for settings in (first_settings, second_settings):
        db = Path(shutil.copy(warehouses[-1], tmp_path_factory.mktemp("settings")))
        warehouse.load(settings=settings, db=db)
        run_cli(db, "build")
        warehouses.append(db)
    return warehouses[1:]


def test_adding_and_removing_a_scaling_does_not_recompute_official_achievement(small_warehouse, settings_builds):
    with_scaling, without_scaling = settings_builds
    assert "int_competency_levels" not in list_executed_nodes(with_scaling)
    state_query = "select key, built_at from intermediate.build_state where model = 'int_percentiles' order by key"
    assert list(query(with_scaling, state_query).key) == ["first", "first/national"]
    assert query(with_scaling, state_query)[:1].equals(query(small_warehouse, state_query))
    means_query = """
        select country, avg(mean) as mean from (
            select country, draw, weighted_avg(value, weight) as mean
            from plausible_values join students using (survey, country, student_id)
            where scaling = 'national' and domain = 'math' group by all
        ) group by all
    """
    actual = query(with_scaling, "select country, mean from achievement where scaling = 'national' and domain = 'math'")
    assert list(actual.country) == ["S02"]
    pd.testing.assert_frame_equal(actual, query(with_scaling, means_query))
    pd.testing.assert_frame_equal(query(without_scaling, "from estimates"), query(small_warehouse, "from estimates"))


def test_moving_a_variable_between_adjacent_list_settings_is_a_change(settings_builds):
    assert query(settings_builds[1], "from cluster_backgrounds").empty
    assert len(query(settings_builds[1], "from cluster_agreement where reference = 'sex'"))


def test_a_first_build_of_one_target_leaves_the_other_views_empty(tmp_path):
    db = tmp_path / "ilsa.duckdb"
    load(db, write_tables(SMALL_DESIGN, tmp_path, "first"))
    run_cli(db, "build", "--select", "data")
    assert [len(query(db, f"from {view}")) for view in ("items", "background_first", "achievement")] == [42, 1200, 0]
    run_cli(db, "build", "--select", "achievement")
    assert len(query(db, "from achievement")) == 8
    assert query(db, "from excess_percentages").empty
    assert query(db, "from cluster_profiles").empty
    assert "not built: profiles, typologies" in run_cli(db, "status").stdout


def test_incomplete_data_stops_the_build_and_a_partial_dbt_run_is_not_published(small_copy):
    unweighted_student = pd.DataFrame({"student_id": ["new"], "country": "S01"})
    warehouse.load(survey="first", students={"more": unweighted_student}, db=small_copy)
    assert "first cannot be built yet" in run_cli(small_copy, "build", status=2).stderr
    warehouse.load(survey="first", students={"more": unweighted_student.assign(weight=1)}, db=small_copy)
    content = small_copy.read_bytes()
    assert "beside stale ones" in run_cli(small_copy, "dbt", "run", "--select", "+int_students", status=2).stderr
    assert small_copy.read_bytes() == content


def test_an_unknown_value_in_a_typology_condition_stops_the_build(small_copy):
    warehouse.load(
        settings={"typologies": {"few": {"survey": "first", "only": {"sex": ["male", "girl"]}}}}, db=small_copy
    )
    with pytest.raises(warehouse.Refusal, match="typologies.few.only: sex has no value or label girl"):
        warehouse.build(db=small_copy)
