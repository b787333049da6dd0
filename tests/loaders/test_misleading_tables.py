"""Tables that would give wrong estimates if they were loaded literally."""

import numpy as np
import openpyxl
import pandas as pd
import pytest

from loaders.errors import Refusal
from loaders.source import Variable
from loaders.value_labels import find_labelled_missing_codes
from tests.loaders.raw_tables import load_in_memory, read_students, split_hint


@pytest.fixture
def load_students(tmp_path):
    """A function that loads CSV text, or the file `name` in `tmp_path`, and returns the connection and summary."""

    def run(text, *options, survey="mine", name="s.csv", connection=None):
        if text:
            (tmp_path / name).write_text(text)
        return load_in_memory("--survey", survey, "--students", tmp_path / name, *options, connection=connection)

    return run


def read_role(connection, role):
    return [value for (value,) in connection.sql(f"select {role} from raw.records order by row_number").fetchall()]


def read_variable(connection, name):
    return [None if pd.isna(value) else value for value in read_students(connection)[1][name]]


SCORES = "student_id,PV1MATH,PV2MATH\n1,-99,-99\n2,99,99\n3,99,120\n4,5,5\n"


def test_a_code_in_all_draws_is_missing_and_listed_in_a_study(load_students):
    connection, summary = load_students(SCORES, survey="timss2019")
    assert read_role(connection, "plausible_values") == [[None, None], [None, None], [99, 120], [5, 5]]
    assert "count as missing: -99, 99 in PV1MATH" in summary


def test_a_code_in_all_draws_is_refused_in_another_survey_until_missing_decides(load_students):
    text = SCORES.replace("3,99", "3,110")
    with pytest.raises(Refusal, match="-99, 99 in PV1MATH") as refusal:
        load_students(text, "--missing", "none")
    for options, expected in (
        (split_hint(refusal.value, "missing codes, add:"), [[None, None], [None, None]]),
        (split_hint(refusal.value, "real values, add:"), [[-99, -99], [99, 99]]),
        (["--missing", "99,-99"], [[None, None], [None, None]]),
    ):
        assert read_role(load_students(text, *options)[0], "plausible_values")[:2] == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("student_id,weight\n1,20\n2,999999\n", "999999 in weight"),
        ("student_id,weight,JKZONE,JKREP\n1,1,75,0\n2,1,99,1\n", "99 in JKZONE"),
        ("student_id,school_id\n1,1\n2,-99\n", "-99 in school_id"),
        ("student_id,PV1MATH,PV2MATH\n1,500,510\n2,0,0\n", "0 in PV1MATH"),
        ("student_id,PV1MATH,PV2MATH\n1,500,-99\n", "all given or all missing"),
        ("student_id,sex,ITSEX\n1,f,1\n2,f,2\n", "row 3.*--column sex=sex or --column sex=ITSEX"),
        ("student_id,CNT,CNTRYID\n1,DEU,792\n", "--column country=CNT or --column country=CNTRYID"),
        ("student_id,weight,stu_wgt\n1,58,13\n2,62,31\n", "--column weight=weight or --column weight=stu_wgt"),
        ('student_id,x,y\n1,1,"a\n2,1,b\n3,1,c"\n4,1,d\n', "quote in row 2"),
        ('student_id,x,y\n1,"a,1\n2,b",1\n', "quote in row 2"),
        ("student_id,x\n1,1\nTotal,1\n", "row 3 is a summary"),
        ("weight\n" + "1.5\n" * 10 + "15\n", "row 12 is a summary"),
        ("student_id,x\n1,2,\n2,3,\n", "row 2 has 3 cells"),
    ],
)
def test_a_misleading_table_is_refused(load_students, text, message):
    with pytest.raises(Refusal, match=message):
        load_students(text)


def test_columns_that_agree_with_the_roles_load(load_students):
    connection, _ = load_students(
        "student_id,CNT,CNTRYID,sex,ITSEX,weight,SENWT,WGTFAC1,note\n"
        '1,QCN,156,f,1,10,1,4,"a, b\nc"\n2,QCN,156,m,2,30,3,2,\n3,ENG,826,m,2,10,4,1,\n'
    )
    assert read_role(connection, "(country, weight)") == [("QCN", 10), ("QCN", 30), ("ENG", 10)]


def test_the_column_option_selects_among_conflicting_columns(load_students):
    options = ["--column", "sex=ITSEX", "--column", "weight=stu_wgt"]
    connection, _ = load_students("student_id,sex,ITSEX,weight,stu_wgt\n1,f,2,58,13\n2,m,1,62,31\n", *options)
    assert read_role(connection, "(sex, weight)") == [("male", 13), ("female", 31)]


def test_missing_codes_apply_to_school_ids_outside_the_valid_range_only(load_students):
    connection, _ = load_students("student_id,school_id\n1,-99\n2,9\n3,10\n4,999\n", "--missing", "9,-99,999")
    assert read_role(connection, "school_id") == [None, "9", "10", None]


@pytest.mark.parametrize("name", ["s.dta", "s.parquet"])
def test_codes_match_in_single_precision(load_students, tmp_path, name):
    frame = pd.DataFrame({"student_id": [1, 2], "a": np.float32([0.5, 99999999]), "b": np.float32([0.5, 99.9])})
    (frame.to_stata if name == "s.dta" else frame.to_parquet)(tmp_path / name)
    connection, summary = load_students(None, "--missing", "b=99.9,77", survey="pisa2012", name=name)
    assert read_variable(connection, "a") == read_variable(connection, "b") == [0.5, None]
    assert "b the code 77, but no value" in summary
    assert "code 99.9" not in summary


def test_commas_beside_decimal_points_are_text(load_students):
    connection, _ = load_students('student_id,weight,options\n1,1.5,"1,2"\n2,2,3\n')
    assert read_variable(connection, "options") == ["1,2", "3"]


def test_a_label_of_another_country_is_refused(load_students, tmp_path):
    frame = pd.DataFrame({"student_id": [1], "IDCNTRY": [4]})
    frame.to_stata(tmp_path / "s.dta", value_labels={"IDCNTRY": {4: "Austria"}})
    with pytest.raises(Refusal, match="ISO number of AFG, but its label is Austria"):
        load_students(None, name="s.dta")


def test_a_new_version_reports_lost_sex_and_is_refused_without_school_ids(load_students):
    connection, _ = load_students("student_id,school_id,sex,booklet\n1,1,f,1\n")
    _, summary = load_students("student_id,school_id\n1,1\n", connection=connection)
    assert "Removed from mine: sex; booklets." in summary
    with pytest.raises(Refusal, match="without their school ids"):
        load_students("student_id,x\n1,1\n", connection=connection)


def test_missing_words_leave_a_column_numeric_and_both_kinds_of_missing_apply(load_students):
    text = "student_id,x,y,z\n1,0.5,0.5,77\n2,Omitted or invalid,?,1\n3,999,999.0,1\n4,1,77,1\n"
    options = ["--missing", "y=?,999", "--missing", "77", "--missing", "z=none"]
    connection, summary = load_students(text, *options, survey="pisa2012")
    assert read_variable(connection, "x") == [0.5, None, None, 1]
    assert read_variable(connection, "y") == [0.5, None, None, None]
    assert read_variable(connection, "z") == [77, 1, 1, 1]
    assert "Omitted or invalid in x" in summary


def test_a_code_between_answers_is_an_answer_and_labelled_codes_are_listed(load_students, tmp_path):
    labels = {1: "Employed", 2: "Retired", 3: "Invalid (disabled)", 4: "Student", 9: "Omitted"}
    pd.DataFrame({"student_id": [1, 2], "job": [3, 9]}).to_stata(tmp_path / "s.dta", value_labels={"job": labels})
    connection, summary = load_students(None, name="s.dta")
    assert read_variable(connection, "job") == [3, None]
    assert "labelled as no answer, and count as missing: 9 in job" in summary


def test_the_label_refused_before_dont_know_is_missing():
    labels = {"6": "Daily", "7": "Refused", "8": "Don't know"}
    assert find_labelled_missing_codes(Variable("x", False, value_labels=labels)) == ["7"]


def test_row_numbers_without_a_header_cell_are_skipped(load_students):
    connection, _ = load_students("student_id\tweight\n1\t11\t1.5\n2\t12\t2.5\n", name="s.tsv")
    assert read_role(connection, "(student_id, weight)") == [("11", 1.5), ("12", 2.5)]


def test_excel_booleans_are_numbers(load_students, tmp_path):
    workbook = openpyxl.Workbook()
    for row in (["student_id", "x"], [1, True], [2, False]):
        workbook.active.append(row)
    workbook.save(tmp_path / "s.xlsx")
    assert read_variable(load_students(None, name="s.xlsx")[0], "x") == [1, 0]
