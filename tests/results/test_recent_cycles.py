"""PISA 2018 to 2025 files simulated from their data dictionaries, and recent IEA files, in one warehouse."""

import re
import shutil
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from openpyxl import Workbook

from tests.cli_runner import query, run_cli
from tests.conftest import require
from tests.simulation.dictionary import Sample
from tests.simulation.pisa2025 import SCALES
from tests.simulation.pisa_downloads import (
    read_pisa2022_dictionary,
    read_pisa2025_science_items,
    write_pisa2022,
    write_pisa2025,
)

DROPPED_ITEM = "CM033Q01S"
SUBITEM_PATTERN = r"DR219Q01[A-D]C|R219Q01[A-D]"


def write_annex_of_2022(path):
    workbook = Workbook()
    for row in (
        ["Item ID in MS Analysis Output", "Item Format", "Process (MS)", "International parameters", None],
        [None, None, None, "Slope", "Difficulty"],
        [f"{DROPPED_ITEM[:-1]} (Dropped)", "Complex Multiple Choice - Computer Scored", "Reasoning", None, None],
        ["CMA105Q01", "Simple Multiple Choice - Computer Scored", "Employ", 1.25, -0.5],
    ):
        workbook.active.append(row)
    workbook.save(path)


def write_reading_of_2018(data, path):
    items = pd.read_csv(data / "recent/pisa2018-reading/items.csv")
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({item.item_id: rng.integers(item.max_score + 1, size=40) for item in items.itertuples()})
    labels = {1: {0: "No credit", 1: "Full credit"}, 2: {0: "No credit", 1: "Partial credit", 2: "Full credit"}}
    labels = {item.item_id: labels[item.max_score] | {9: "No Response"} for item in items.itertuples()}
    frame.iloc[0, 0] = 9
    pyreadstat.write_sav(frame.assign(CNT="TUR", CNTSTUID=np.arange(40.0)), path, variable_value_labels=labels)


def write_unlabelled_sas(data, path):
    """Write the real 2019 bridge file in the IEA's SAS format (no labels, .A if not administered); return the first id."""
    frame, meta = pyreadstat.read_sav(data / "official/timss2019/bsaturb7.sav", row_limit=150)
    items = [name for name in frame if re.fullmatch(r"MP\d\w+", name)]
    frame = frame[["IDCNTRY", "IDSTUD", "IDBOOK", "TOTWGT", *items]]
    unlabelled = frame.astype(dict.fromkeys(items, object)).fillna("A")
    administered_items = frame.loc[0, items].dropna().index
    unlabelled.loc[0, administered_items[0]], unlabelled.loc[0, administered_items[-1]] = np.nan, "R"
    pyreadstat.write_sas7bdat(unlabelled, path, missing_user_values=dict.fromkeys(items, ["A", "R"]))
    return str(int(frame.IDSTUD[0]))


@pytest.fixture(scope="module")
def recent(data, tmp_path_factory):
    require(shutil.which("7z"), "7-Zip")
    directory = tmp_path_factory.mktemp("recent")
    db, directories = directory / "ilsa.duckdb", {name: directory / name for name in ("2018", "2022", "2025", "sas")}
    for subdirectory in directories.values():
        subdirectory.mkdir()
    simulations = {
        "pisa2022": write_pisa2022(data, Sample(["VNM", "TUR"], 120), directories["2022"]),
        "pisa2025": write_pisa2025(data, Sample(["KHM", "DEU"], 120, ["DEU"], orphan_count=16), directories["2025"]),
    }
    write_annex_of_2022(directories["2022"] / "5nw02t.xlsx")
    write_reading_of_2018(data, directories["2018"] / "CY07_MSU_STU_COG.sav")
    write_reading_of_2018(data, directories["2018"] / "CY10_MS_COG_PUF.sav")
    first_student = write_unlabelled_sas(data, directories["sas"] / "bsaturb7.sas7bdat")
    (directory / "settings.yml").write_text("typologies: {}\nscalings: {}")
    load_stderr = {name: run_cli(db, "load", directories[name]).stderr for name in ("2022", "2025")}
    run_cli(db, "load", directories["2018"], "--items", data / "recent/pisa2018-reading/annex_a.xlsx")
    workbooks = (data / "official/timss2019").glob("*.xlsx")
    run_cli(
        db,
        "load",
        directories["sas"],
        *workbooks,
        data / "recent/timss2023-g4/asaausm8.rdata",
        directory / "settings.yml",
    )
    run_cli(db, "build")
    return SimpleNamespace(db=db, simulations=simulations, load_stderr=load_stderr, first_student=first_student)


def test_every_credit_labelled_column_of_2022_is_an_item_or_has_a_reason(recent, data):
    test_variables = read_pisa2022_dictionary(data)["CY08MSP_STU_COG"]
    credit_columns = {
        entry["name"] for entry in test_variables if any("credit" in label for _, label, _ in entry["values"])
    }
    loaded_columns = query(recent.db, "from loaded_columns where file_name = 'CY08MSP_STU_COG.SAV' order by position")
    assert list(loaded_columns.variable) == [entry["name"] for entry in test_variables] and len(credit_columns) == 1047
    assert loaded_columns[loaded_columns.used_as == "skipped"].reason.notna().all()
    excluded = loaded_columns[loaded_columns.variable.isin(credit_columns) & (loaded_columns.used_as != "item")]
    withdrawn = {
        entry["name"] for entry in test_variables if not any(n for _, label, n in entry["values"] if "credit" in label)
    }
    parts = {name for name in credit_columns if re.fullmatch(SUBITEM_PATTERN, name)}
    assert set(excluded.variable) == (credit_columns & withdrawn) | parts | {DROPPED_ITEM}
    domains = query(recent.db, "from items where survey = 'pisa2022'").set_index("item_id").domain
    assert set(domains.index) == credit_columns - set(excluded.variable)
    assert set(domains[domains == "reading_fluency"].index) == {
        name for name in credit_columns if name.startswith("CR590")
    }
    assert list(domains[["PM604P505A", "PRPML003", "PS7221Q1AS"]]) == ["math", "reading", "science"]
    assert "1,047 items" in recent.load_stderr["2022"]


@pytest.mark.parametrize("survey", ["pisa2022", "pisa2025"])
def test_loaded_scores_equal_the_simulated_scores(recent, survey):
    keys, simulation = ["student_id", "item_id"], recent.simulations[survey]
    actual = query(
        recent.db, f"select student_id, item_id, score from responses where survey = '{survey}' and score >= 0"
    )
    expected = pd.concat([simulation.compute_true_scores(number) for number in (0, 1)])
    students = pd.concat([simulation.simulate_students(number) for number in (0, 1)]).CNTSTUID.astype(str)
    expected = expected[expected.student_id.isin(students) & ~expected.item_id.str.fullmatch(SUBITEM_PATTERN)]
    expected = expected[expected.item_id != DROPPED_ITEM] if survey == "pisa2022" else expected
    assert len(expected) > 10_000
    assert actual.sort_values(keys).values.tolist() == expected.sort_values(keys).values.tolist()


def test_pisa2025_has_its_scales_science_items_sex_and_paths(recent, data):
    simulation = recent.simulations["pisa2025"]
    means = query(recent.db, "from achievement where survey = 'pisa2025' and country = 'DEU'").set_index("domain")[
        "mean"
    ]
    assert len(means) == len(SCALES) and not {name.lower() for name in SCALES} & set(means.index) - {"math"}
    values = [simulation.simulate_plausible_values(1, f"PV{draw}CPRO") for draw in range(1, 11)]
    expected = np.average(np.mean(values, axis=0), weights=simulation.simulate_students(1).W_FSTUWT)
    assert means["computational_programming"] == pytest.approx(expected, abs=1e-6)
    science = query(recent.db, "from items where survey = 'pisa2025' and domain = 'science'")
    assert set(read_pisa2025_science_items(data)) <= set(science.item_id)
    germans = query(recent.db, "from background_pisa2025 where country = 'DEU' order by student_id")
    assert list(germans.sex == "male") == list(simulation.simulate_students(1).MALE == 1) and germans.sex.notna().all()
    assert {"SPATH", "SS1_LEV", "MCORE_ItemSet", "RDESIGN", "RS2_TEST"} <= set(germans.columns)
    statuses = query(recent.db, "select distinct status from responses where survey = 'pisa2025'").status
    assert set(statuses) == {"answered", "not_reached"}


def test_excluded_pisa2025_students_and_files_are_reported(recent):
    assert "the responses of 16 student(s) of KHM" in recent.load_stderr["2025"]
    assert query(recent.db, "from surveys where survey = 'pisa2025'").n_students[0] == 240
    skipped = query(recent.db, "from loaded_columns where survey = 'pisa2025' and variable is null order by file_name")
    assert [name[8:-8] for name in skipped.file_name] == ["COG_PROCESS", "LDW", "STU_TT", "TCH"]


def test_an_adaptive_test_without_paths_and_an_unknown_design_are_not_profiled(recent):
    profiled = set(query(recent.db, "select survey || ' ' || domain as name from profile_inclusion").name)
    assert {"pisa2022 science", "pisa2022 math", "pisa2025 science"} <= profiled
    assert not {"pisa2018 reading", "pisa2029 reading"} & profiled
    notes = (
        query(recent.db, "select survey, string_agg(note) as notes from notes group by survey")
        .set_index("survey")
        .notes
    )
    assert "the files lack the students' paths" in notes["pisa2018"]
    assert "the test design of PISA 2029 is not known" in notes["pisa2029"]


def test_annex_a_gives_the_international_parameters_and_categories(recent, data):
    expected = pd.read_csv(data / "recent/pisa2018-reading/items.csv").set_index("item_id").sort_index()
    actual = query(recent.db, "from item_parameters where survey = 'pisa2018' order by item_id").set_index("item_id")
    numbers = ["slope", "difficulty", "step_1", "step_2", "scale_constant"]
    pd.testing.assert_frame_equal(actual[numbers], expected[numbers], check_dtype=False)
    categories = query(recent.db, "from item_categories where survey = 'pisa2018'")
    categories = categories.pivot(index="item_id", columns="categorization", values="category")
    for name in ("format", "process", "source", "text_format"):
        assert list(categories[name]) == list(expected[name])
    short_id_item = query(recent.db, "from item_parameters where survey = 'pisa2022' and item_id = 'CMA105Q01S'")
    assert short_id_item[["slope", "difficulty", "scale_constant"]].values.tolist() == [[1.25, -0.5, 1.7]]


def test_unlabelled_sas_file_is_scored_like_the_equivalent_spss_file(recent, official_warehouse):
    sql = "select student_id, item_id, status, score from responses where survey = 'timss2019-g8-bridge' and item_id ^@ 'MP'"
    actual = query(recent.db, sql)
    assert sorted(actual[actual.status != "answered"][["student_id", "status"]].values.tolist()) == [
        [recent.first_student, "not_reached"],
        [recent.first_student, "omitted"],
    ]
    expected = query(official_warehouse, f"{sql} and status = 'answered'")
    expected = expected[expected.student_id.isin(actual.student_id)]
    assert len(actual.merge(expected)) == len(expected) - 2 == len(actual) - 2 > 3000


def test_australia_has_its_published_mean_in_timss_2023(recent):
    actual = query(recent.db, "from achievement where survey = 'timss2023-g4' and domain = 'math'")
    assert (round(actual["mean"][0], 1), round(actual.se[0], 2)) == (524.9, 2.59)


def test_country_labels_in_the_files_take_precedence(recent):
    actual = query(recent.db, "from countries where survey in ('pisa2022', 'timss2023-g4') order by all")
    assert actual.values.tolist() == [
        ["pisa2022", "TUR", "Türkiye", "TUR", False, False],  # as simulated in the column OECD
        ["pisa2022", "VNM", "Viet Nam", "VNM", True, False],
        ["timss2023-g4", "AUS", "Australia", "AUS", True, False],
    ]
