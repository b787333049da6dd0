"""After every step of random changes, the warehouse equals one that is built from scratch.

A step changes several surveys at random, so that each build tests one sequence per survey.
"""

import os
import random
import shutil
from dataclasses import replace

import duckdb
import pandas as pd

import warehouse
from tests.cli_runner import ROOT, query, run_cli
from warehouse.build_system.areas import TARGETS
from warehouse.build_system.freshness import get_target_states
from warehouse.connection import attach
from warehouse.exporters.views import list_views
from warehouse.load_pipeline import load
from warehouse.simulation.design import Design
from warehouse.simulation.tables import write_tables

DESIGN = Design({"A": 0.0, "B": 0.3}, 120, ("math", "reading"), item_count=12, booklets=[[0]], school_size=10)
SURVEYS = ("pisa-a", "timss-b", "other")
PROFILES = [
    {"alpha": 0.5},
    {"min_correct": 2},
    {"max_missing": 1},
    {"omitted": "dropped"},
    {"exclude_items": ["M100Q01"]},
    {"model": "gpcm", "group_by": ["escs"]},
]
SCALINGS = [{}, {"anchored": True, "conditioning": ["sex"]}, {"dimensions": "format", "countries": ["A"]}]
TYPOLOGIES = [{}, {"k": 2, "describe_by": ["escs"]}, {"countries": ["B"], "describe_by": [], "references": ["sex"]}]
# The targets that give each view its rows.
VIEW_TARGETS = {path.stem: {path.parent.name} for path in ROOT.glob("models/marts/*/*.sql")} | {
    "estimates": {"achievement"},
    "trends": {"achievement"},
    "replicate_weights": {"data"},
    "notes": set(TARGETS),
}


class RandomChanges:
    """Applies random changes to the data and settings of a warehouse."""

    def __init__(self, db, seed):
        self.db, self.random, self.settings = (
            db,
            random.Random(seed),
            {"typologies": {}, "scalings": {}, "profiles": {"surveys": {}}},
        )

    def load_tables(self, survey, countries=DESIGN.countries, **options):
        design = replace(DESIGN, countries={country: self.random.uniform(-1, 1) for country in countries})
        request = write_tables(design, self.db.parent / "tables", survey, parameters=survey == "pisa-a", **options)
        load(self.db, replace(request, replace=True))

    def replace_country(self, survey):
        self.load_tables(survey, self.random.choice("ABC"), replicates=self.random.random() < 0.5)

    def replace_weights(self, survey):
        self.load_tables(survey, plausible_values=False)

    def add_variable(self, survey):
        students = query(
            self.db, f"select distinct student_id, country from raw.records where survey = '{survey}' order by all"
        )
        warehouse.load(
            survey=survey, students=students.assign(custom=self.random.choices([1, 2], k=len(students))), db=self.db
        )

    def add_categorization(self, survey):
        items = query(self.db, f"select distinct item_id from raw.items where survey = '{survey}' order by all")
        warehouse.load(survey=survey, items=items.assign(custom=self.random.choices("ab", k=len(items))), db=self.db)

    def set_profile_settings(self, survey):
        self.settings["profiles"]["surveys"][survey] = self.random.choice(PROFILES)

    def set_scaling(self, survey):
        self.settings["scalings"][survey] = {"survey": survey, **self.random.choice(SCALINGS)}

    def set_typology(self, survey):
        self.settings["typologies"][self.random.choice("tu")] = {
            "survey": survey,
            "max_k": 3,
            **self.random.choice(TYPOLOGIES),
        }

    def apply_step(self):
        mutations = [
            self.replace_country,
            self.replace_weights,
            self.add_variable,
            self.add_categorization,
            self.set_profile_settings,
            self.set_profile_settings,
            self.set_scaling,
            self.set_typology,
        ]
        for survey in SURVEYS:
            self.random.choice(mutations)(survey)
        warehouse.load(settings=self.settings, db=self.db)


def read_targets(db, state):
    """Return the pairs of survey and target that are in `state`."""
    with attach(db) as connection:
        states = get_target_states(connection)
    return {(survey, target) for survey, targets in states.items() for target in targets if targets[target] == state}


def find_required_rows(rows, view_name, unbuilt_targets, settings):
    """Return a mask of the `rows` of a new build that a warehouse with `unbuilt_targets` must have too."""
    targets = VIEW_TARGETS.get(view_name, {"data"})
    unbuilt_surveys = {survey for survey, target in unbuilt_targets if target in targets}
    if "survey" in rows:
        return ~rows.survey.isin(unbuilt_surveys)
    entries = settings["typologies"] if "typology" in rows else settings["scalings"]
    names = rows.typology if "typology" in rows else rows.scaling
    return ~names.isin([name for name, entry in entries.items() if entry["survey"] in unbuilt_surveys])


def assert_equals_a_new_build(db, settings):
    """A target that was never built for a survey may lack rows, but those that it has must be right."""
    reference_db = shutil.copy(db, db.with_name("reference.duckdb"))
    with duckdb.connect(reference_db) as connection:
        connection.execute("drop schema intermediate cascade")
    run_cli(reference_db, "build", "--replace")  # the record of the views' ownership was in that schema
    assert not read_targets(db, "stale")
    unbuilt_targets, views = read_targets(db, "not built"), list_views(attach(reference_db))
    assert [view.name for view in views] == [view.name for view in list_views(attach(db))]
    with attach(db) as incremental, attach(reference_db) as complete:
        for view in views:
            actual, expected = (side.sql(f"from {view.name} order by all").df() for side in (incremental, complete))
            keys = [name for name in ("survey", "scaling", "typology", "note") if name in actual]
            is_present = pd.MultiIndex.from_frame(expected[keys]).isin(pd.MultiIndex.from_frame(actual[keys]))
            is_required = find_required_rows(expected, view.name, unbuilt_targets, settings)
            expected = expected[is_required | is_present].reset_index(drop=True)
            if len(actual) or len(expected):
                actual, expected = (rows.dropna(axis=1, how="all") for rows in (actual, expected))
                pd.testing.assert_frame_equal(actual, expected, rtol=1e-7, atol=1e-7, obj=view.name)


def test_after_every_step_the_warehouse_equals_a_new_build(tmp_path):
    db = tmp_path / "ilsa.duckdb"
    changes = RandomChanges(db, int(os.environ.get("ILSA_TEST_SEED", 1)))
    for survey in SURVEYS:
        changes.load_tables(survey)
        changes.set_typology(survey)
    events = ["drop", *["change"] * int(os.environ.get("ILSA_TEST_STEPS", 1))]
    changes.random.shuffle(events)
    for event in ["start", *events]:
        changes.apply_step()
        if event == "drop":
            run_cli(db, "drop", "other")
            assert query(db, "from students where survey = 'other'").empty
            changes.load_tables("other")
        selected_target = changes.random.choice(["data", "profiles", "achievement", "typologies"])
        previous_targets = read_targets(db, "built") | read_targets(db, "stale")
        run_cli(db, "build", *([] if event == "start" else ["--select", selected_target]))
        unbuilt_targets = read_targets(db, "not built")
        assert not [target for _, target in unbuilt_targets if event == "start" or target in ("data", selected_target)]
        assert not unbuilt_targets & previous_targets
        if event != "start":  # which is a new build
            assert_equals_a_new_build(db, changes.settings)
        assert len(query(db, "from excess_percentages where survey = 'pisa-a'"))
