"""Fixtures of a built warehouse with small cells, searchable marker strings, and user-defined models."""

import shutil
from dataclasses import replace

import pandas as pd
import pyreadstat
import pytest

from warehouse.load_pipeline import Load, load
from warehouse.simulation.design import Design, create_countries
from warehouse.simulation.tables import write_tables

DESIGN = Design(create_countries(3), 150, ("math", "reading"), item_count=21, school_size=10)
STUDENT_COUNTS = {"pisa2009": {"S01": 150, "S02": 5, "S03": 2}, "pisa2012": {"S01": 150, "S02": 4, "S03": 60}}
TYPOLOGY = {"survey": "pisa2012", "countries": ["S01"], "k": 12, "max_k": 3}
TYPOLOGY |= {"describe_by": ["language", "escs"], "references": ["prize"]}
TABLE_CONFIG = "{{ config(materialized='table') }}\n"
MODELS = {
    "ranking.sql": "select survey, country, mean from {{ ref('achievement') }} where domain = 'math' and survey <> 'pisa2009'",
    "sizes.sql": TABLE_CONFIG + "select count(*) as n from {{ ref('students') }}",
    "sex_gaps.sql": TABLE_CONFIG + "select * from {{ ref('achievement_gap') }}('pisa2012', 'sex', 'female', 'male')",
    "pupils.sql": TABLE_CONFIG + "select student_id as pupil, 100 as n from {{ ref('students') }}",
    "history.sql": "{{ config(materialized='incremental') }} select survey, country from {{ ref('students') }}",
    "own.yml": "models: [{name: ranking, columns: [{name: country, data_tests: [unique]}]}]",
}


def get_markers(survey):
    """Return the id and comment of the first student of `survey`, which can be searched for in the file's bytes.

    DuckDB stores the first 8 bytes of a column's maximum, and long strings, uncompressed.
    """
    return f"zzid{survey[-4:]}", f"confidential comment of {survey}. "


def write_survey(directory, survey):
    """Write the tables of `survey` to `directory`, and return the request that loads them.

    Two students speak a rare language, three have a value of `prize`, and two were administered the item RARE.
    """
    request = write_tables(replace(DESIGN, seed=int(survey[-4:])), directory, survey, parameters=False)
    student_id, comment = get_markers(survey)
    for path in (*request.responses, *request.students):
        table = pd.read_parquet(path)
        table = table[table.groupby("country").cumcount() < table.country.map(STUDENT_COUNTS[survey])].copy()
        table.loc[0, "student_id"] = student_id
        if path in request.students:
            table["language"] = ["rare language"] * 2 + ["common language"] * (len(table) - 2)
            table["prize"] = pd.Series(["gold", "silver", "gold"])
            table["comment"] = pd.Series([comment * 200])
        else:
            table["RARE"] = pd.Series([0, 1], dtype="Int64")
        table.to_parquet(path, index=False)
    rare_item = pd.DataFrame({"item_id": ["RARE"], "domain": "math", "max_score": 1})
    pd.concat([pd.read_csv(request.items[0]), rare_item]).to_csv(request.items[0], index=False)
    return request


@pytest.fixture(scope="session")
def sensitive_warehouse(shared_warehouse, tmp_path_factory):
    models_directory = tmp_path_factory.mktemp("models")
    for name, text in MODELS.items():
        (models_directory / name).write_text(text)

    def load_surveys(db):
        requests = [write_survey(db.parent / survey, survey) for survey in STUDENT_COUNTS]
        names = pd.read_parquet(requests[1].students[0])[["student_id", "country"]][:20].assign(pupil_name=range(20))
        labels = {"pupil_name": {index: f"private name {index}" for index in range(20)}}
        pyreadstat.write_sav(names, db.parent / "names.sav", variable_value_labels=labels)
        requests.append(Load(survey="pisa2012", students=[db.parent / "names.sav"]))
        load(db, *requests, Load(settings={"typologies": {"mine": TYPOLOGY}}))
        shutil.copytree(models_directory, db.parent / "models")

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
        return shared_warehouse("sensitive", load_surveys, "--models", models_directory)


@pytest.fixture
def sensitive_copy(sensitive_warehouse, tmp_path, monkeypatch):
    """A writable copy of `sensitive_warehouse`, for a user who has not trusted its models."""
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    shutil.copytree(sensitive_warehouse.parent, tmp_path / "copy")
    return tmp_path / "copy" / sensitive_warehouse.name
