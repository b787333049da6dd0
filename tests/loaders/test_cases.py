"""The inputs of ../shared/cases that are refused or need no build. tests/results/test_cases.py has the others."""

import logging
import shutil
import tracemalloc

import pandas as pd
import pyreadstat
import pytest

from loaders.errors import Refusal
from loaders.formats.labelled import open_labelled
from loaders.items_table import read_items_table
from tests.cli_runner import query, run_cli
from warehouse.load_pipeline import Load, load


@pytest.fixture
def db(tmp_path):
    return tmp_path / "ilsa.duckdb"


def create_case_load(cases, **changes):
    names = {"responses": "responses.csv", "items": "items.csv", "students": "students.csv.gz"}
    return Load(survey="x", **{kind: [cases / "tables" / name] for kind, name in names.items()} | changes)


def test_conflicting_weights_and_unknown_countries_are_refused(cases, db):
    with pytest.raises(Refusal, match="disagree: student s1 of AAA has the weight 6.935"):
        load(db, create_case_load(cases, students=[cases / "tables/students_other_weights.csv.gz"]))
    with pytest.raises(Refusal, match="no student of BBX"):
        load(db, create_case_load(cases, countries=["AAA", "BBX"]))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda t: t.assign(sex=t.sex.map({"m": "H", "f": "M"})), "sex has values such as H"),
        (lambda t: t.assign(sex=t.sex.where(t.country == "AAA", t.sex.map({"f": "1", "m": "2"}))), "1, 2 for 400 .* of BBB"),
        (lambda t: t.assign(student_id=t.student_id.str.upper()), "student S0 of AAA is s0 in students.csv.gz"),
    ],
)  # fmt: skip
def test_unknown_sexes_and_ids_in_another_case_are_refused(cases, db, tmp_path, change, message):
    change(pd.read_csv(cases / "tables/responses.csv")).to_csv(tmp_path / "responses.csv", index=False)
    with pytest.raises(Refusal, match=message):
        load(db, create_case_load(cases, responses=[tmp_path / "responses.csv"]))


def test_items_loaded_as_background_for_one_country_are_refused(cases, db, tmp_path):
    pd.read_csv(cases / "tables/items.csv")[:20].to_csv(tmp_path / "items.csv", index=False)
    load(db, create_case_load(cases, items=[tmp_path / "items.csv"], countries=["AAA"]))
    with pytest.raises(Refusal, match="i021, i022, i023, i024 was loaded as a background variable"):
        load(db, create_case_load(cases, countries=["BBB"]))
    load(db, create_case_load(cases))


def test_conflicting_value_labels_are_refused(cases, db):
    load(db, create_case_load(cases), Load(survey="x", students=[cases / "tables/labels_aaa.sav"]))
    with pytest.raises(Refusal, match="the code 1 of sector means"):
        load(db, Load(survey="x", students=[cases / "tables/labels_bbb.sav"]))


def test_a_space_in_the_last_worksheet_row_does_not_allocate_the_whole_range(cases):
    tracemalloc.start()
    actual = read_items_table(cases / "tables/last_row.xlsx", [])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert actual == read_items_table(cases / "tables/items.csv", [])
    assert peak < 50e6


def test_a_reliability_file_never_replaces_responses(cases, db, tmp_path):
    directory = cases / "renamed-reliability-file"
    load(db, Load([directory / "T19_bsaczem7.sav", directory / "T19_bsrczem7.sav"], "timss2019-g8"))
    output = run_cli(db, "load", directory / "T19_bsrczem7.sav", "--survey", "timss2019-g8", status=2).stderr
    assert "Skipped T19_bsrczem7.sav: scoring reliability" in output
    students, meta = pyreadstat.read_sav(directory / "T19_bsaczem7.sav")
    pyreadstat.write_sav(students.drop(columns="ME99001"), tmp_path / "bsgczem7.sav")
    load(
        db,
        Load(
            [tmp_path / "bsgczem7.sav", shutil.copyfile(directory / "T19_bsrczem7.sav", tmp_path / "scores.sav")],
            "timss2019-g8",
        ),
    )
    with pytest.raises(Refusal, match="leave 2 student.* without their responses"):
        load(db, Load([shutil.copyfile(directory / "T19_bsrczem7.sav", tmp_path / "T19_bsaczem7.sav")]))
    assert query(db, "select distinct student_id from raw.records where len(code_keys) > 0").size == 4


@pytest.mark.parametrize(
    ("name", "survey", "extra_columns", "message"),
    [
        ("mine.sav", "timss2019-g4", {}, "it is of TIMSS at grade 8, and not of timss2019-g4"),
        ("mine.sav", "pirls2021", {}, "it is of TIMSS at grade 8, and not of pirls2021"),
        ("mine.sav", "pisa2018", {}, "and not of pisa2018"),
        ("asgczem7.sav", None, {}, "at grade 8, and not of timss2019-g4"),
        ("bsgczem8.sav", "timss2019-g8", {}, "it is of timss2023-g8, and not of timss2019-g8"),
        ("bsgdeum7.sav", None, {}, "its name says DEU, but its IDCNTRY is that of CZE"),
        ("mine.sav", "timss2019-g8", {"PV1CIL": 1.0}, "Skipped mine.sav: of ICILS"),
        ("mine.sav", "timss2019-g8", {"IDSTUD": 11.0}, "Skipped mine.sav: teachers"),
    ],
)
def test_a_file_of_another_study_or_kind_is_refused_under_any_name(
    cases, db, tmp_path, name, survey, extra_columns, message
):
    frame, _ = pyreadstat.read_sav(cases / "merged-with-teacher/merged.sav")
    pyreadstat.write_sav(frame.assign(**extra_columns), tmp_path / name)
    with pytest.raises(Refusal, match=message):
        load(db, Load([tmp_path / name], survey))


def test_conflicting_workbooks_of_one_mode_are_refused(cases, db, tmp_path):
    directory = cases / "two-parameter-workbooks"
    load(db, Load([directory]))
    with pytest.raises(Refusal, match="item RP99X01 has parameters difficulty 0.25.* and difficulty 0.5"):
        load(db, Load([shutil.copyfile(directory / "P21_Parameters_Digital.xlsx", tmp_path / "P21_Other.xlsx")]))


def test_country_names_of_an_r_factor_join_the_codes(cases, db):
    load(db, Load([cases / "r-factor-country-names"], "pisa2009"))
    files = query(db, "select kind, country from raw.files order by kind")
    assert files.to_numpy().tolist() == [["school", "TUR"], ["students", "TUR"]]


def test_text_is_read_in_the_declared_encoding(cases):
    assert open_labelled(cases / "sav-code-page/s.sav").find("grp").value_labels == {"1": "Kız", "2": "Şehir"}


@pytest.mark.parametrize(
    ("option", "path", "output"),
    [
        ("paths", "sas-stray-byte/bsgczem7.sas7bdat", "4 students of CZE"),
        ("paths", "sas-stray-byte/cp1252/bsgczem7.sas7bdat", "4 students of CZE"),
        ("paths", "merged-with-teacher/merged.sav", "4 students of CZE"),
        ("students", "stata-or-r-as-plain-table/s.dta", "2 students of ALL"),
        ("students", "stata-or-r-as-plain-table/s.rda", "2 students of ALL"),
    ],
)
def test_files_with_invalid_bytes_or_unusual_formats_load(cases, db, caplog, option, path, output):
    caplog.set_level(logging.INFO, "ilsa")
    load(db, Load(survey="timss2019-g8", **{option: [cases / path]}))
    assert output in caplog.text
