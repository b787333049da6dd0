"""Complete downloads: additions to a sample, other studies in the directory, zip archives and disk space."""

import shutil
from collections import namedtuple

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from hypothesis import given
from hypothesis import strategies as st

from loaders.formats.control_file import read_control_file
from loaders.official.names import FileNameInfo, parse_file_name
from loaders.value_labels import parse_status_label
from tests.cli_runner import query, run_cli
from tests.conftest import require
from tests.loaders.raw_tables import read_raw_content
from tests.simulation.pisa_downloads import compress_to_zip

SEX = {"ST004D01T": {1: "Female", 2: "Male"}}
CREDIT = {0: "No credit", 1: "Full credit", 9: "No Response"}


def write_sav(path, labels=SEX, column_labels=None, **columns):
    labels = {name: column_value_labels for name, column_value_labels in labels.items() if name in columns}
    pyreadstat.write_sav(pd.DataFrame(columns), path, variable_value_labels=labels, column_labels=column_labels)
    return path


@pytest.fixture
def db(tmp_path):
    return tmp_path / "warehouse" / "ilsa.duckdb"


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("CY09_MS_STU_PUF.zip", FileNameInfo("pisa2025", "students")),
        ("CY09_MS_COG_20270131.sav", FileNameInfo("pisa2025", "responses")),
        ("CY09_MS_COG_PROCESS_20260806.sav", FileNameInfo(skip_reason="timing and process data")),
        ("CY10_MS_SCH_PUF.sav", FileNameInfo("pisa2029", "school")),
        ("CY07_VNM_STU_PVS.sav", FileNameInfo("pisa2018", "students")),
        ("CY07MSU_QMC_STU_COG.sav", FileNameInfo("pisa2018", "responses")),
        ("BSGDEUI2.sav", FileNameInfo(skip_reason="of ICILS")),
        ("ISADEUC4.sav", FileNameInfo(skip_reason="of ICCS")),
        ("BTGAUST3.sav", FileNameInfo(skip_reason="of TALIS")),
        ("BSGDNKV1.sav", FileNameInfo(skip_reason="of REDS")),
        ("PSANORM3.sav", FileNameInfo(skip_reason="of TIMSS Advanced")),
        ("BSAKORM8L.sav", FileNameInfo(skip_reason="of TIMSS Longitudinal")),
    ],
)
def test_file_names_of_recent_cycles_and_other_studies_are_parsed(name, expected):
    assert parse_file_name(name) == expected


@given(st.sampled_from(["", "7 - ", "96 - ", "r - "]), st.sampled_from([str.upper, str.lower, str.title]))
def test_status_labels_are_parsed_in_any_case_and_with_a_code_prefix(prefix, change_case):
    expected = {"n. reach.": "not_reached", "n. adm.": "not_administered", "technical issue": "not_administered"}
    expected |= dict.fromkeys(
        ["missing (blank only)", "blank(omitted)", "crossed out", "two or more responses"], "omitted"
    )
    for label, status in (expected | {"no credit": None, "incorrect response": None}).items():
        assert parse_status_label(prefix + change_case(label)) == status


def test_iea_codes_determine_the_status_if_labels_are_unrecognized(db, tmp_path):
    labels = {1: "A*", 2: "B", 6: "nicht erreicht", 7: "unleserlich", 8: "nicht vorgelegt", 9: "leer"}
    labels = {"M012001": labels, "M012002": {0: "Incorrect", 1: "Correct", 7: "Incorrect response", 6: "n. reach."}}
    columns = {"IDCNTRY": 40.0, "IDSTUD": np.arange(5.0), "M012001": [1.0, 6, 7, 8, 9], "M012002": [7.0, 7, 7, 7, 6]}
    run_cli(db, "load", write_sav(tmp_path / "bsaautm2.sav", labels, **columns))
    assert [[status for _, _, status in record[0]] for record in read_raw_content(db)["records"]] == [
        [None, None], ["not_reached", None], ["omitted", None], [None], ["omitted", "not_reached"],
    ]  # fmt: skip


@pytest.mark.parametrize(
    ("name", "number", "expected"),
    [
        ("bsgautm1", 40, "1 2"),
        ("bsgsvnm1", 705, "0"),
        ("bsgausm1", 36, "0 1"),
        ("bsgswem1", 752, "3"),
        ("asgswem1", 752, "1 2"),
    ],
)
def test_only_the_trend_grade_of_timss_1995_is_loaded(db, tmp_path, name, number, expected):
    columns = {"IDSTUD": np.arange(4.0), "IDGRADER": [1.0, 2, 2, 3], "IDGRADE": [8.0, 8, 9, 9], "TOTWGT": 1.0}
    output = run_cli(db, "load", write_sav(tmp_path / f"{name}.sav", IDCNTRY=float(number), **columns)).stderr
    assert list(query(db, "from raw.records").student_id) == expected.split()
    assert f"{4 - len(expected.split())} rows are left out, since they are of another grade" in output


def test_albanias_unmatched_2015_questionnaires_load_only_as_a_separate_survey(db, tmp_path):
    common_columns = {"CNTSTUID": [1.0, 2], "W_FSTUWT": 1.0}
    write_sav(tmp_path / "CY6_MS_CMB_STU_QQQ.sav", CNT=["ALB", "TUR"], PV1MATH=[400.0, 420], **common_columns)
    additional_file = write_sav(
        tmp_path / "CY6_MS_CM2_STU_QQQ.sav", CNT=["ALB", "MYS"], PV1MATH=[np.nan, 440], ESCS=0.5, **common_columns
    )
    assert "1 rows are left out, since they repeat ALB" in run_cli(db, "load", tmp_path).stderr
    actual = query(db, "select country, plausible_values[1] from raw.records order by all")
    assert actual.values.tolist() == [["ALB", 400], ["MYS", 440], ["TUR", 420]]
    assert "2 students of ALB, MYS" in run_cli(db, "load", additional_file, "--survey", "pisa2015-added").stderr


def test_viet_nam_and_moscow_are_added_to_2018(db, tmp_path):
    common_columns = {"W_FSTUWT": 2.0, "ST004D01T": 1.0}
    write_sav(
        tmp_path / "CY07_MSU_STU_QQQ.sav",
        CNT=["TUR", "VNM"],
        CNTSTUID=[1.0, 2],
        PV1READ=[466, np.nan],
        VER_DAT="May",
        **common_columns,
    )
    write_sav(
        tmp_path / "CY07_VNM_STU_PVS.sav", CNT=["VNM"], CNTSTUID=2.0, PV1READ=505.0, VER_DAT="July", **common_columns
    )
    write_sav(tmp_path / "CY07MSU_QMC_STU_QQQ.sav", CNT=["QMC"], CNTSTUID=3.0, PV1READ=534.0, **common_columns)
    write_sav(tmp_path / "CY07_VNM_STU_COG.sav", {"PR219Q01S": CREDIT}, CNT=["VNM"], CNTSTUID=2.0, PR219Q01S=9.0)
    run_cli(db, "load", tmp_path)
    sql = "select country, max(plausible_values[1]), count(code_keys) from raw.records where survey = 'pisa2018' group by all order by all"
    assert query(db, sql).values.tolist() == [["QMC", 534, 0], ["TUR", 466, 0], ["VNM", 505, 1]]


def test_an_orphan_record_is_included_after_its_weight_is_loaded(db, tmp_path):
    cognitive_file = write_sav(
        tmp_path / "CY08MSP_STU_COG.sav", {"CS001Q01S": CREDIT}, CNT="TUR", CNTSTUID=[1.0, 2], CS001Q01S=[1.0, 9]
    )
    for student_count, orphan_count in ((1, 1), (2, 0)):
        students = write_sav(
            tmp_path / "CY08MSP_STU_QQQ.sav", CNT="TUR", CNTSTUID=[1.0, 2][:student_count], W_FSTUWT=1.0
        )
        output = run_cli(db, "load", students, *[cognitive_file] * orphan_count).stderr
        assert len(query(db, "from raw.strays")) == orphan_count == output.count("the responses of 1 student(s) of TUR")


def test_unused_columns_that_resemble_items_or_plausible_values_are_reported(db, tmp_path):
    columns = dict.fromkeys(["CS001Q01S", "CF001Q01S", "CS001Q02S", "CS001Q01TT", "PV1_MATH", "MINE"], 9.0)
    labels = {"CS001Q01S": CREDIT, "CF001Q01S": CREDIT}
    path = write_sav(
        tmp_path / "CY08MSP_STU_COG.sav",
        labels,
        {"CS001Q02S": "Q02 (Scored Response)"},
        CNT=["TUR"],
        CNTSTUID=1.0,
        **columns,
    )
    output = run_cli(db, "load", path).stderr
    assert "Columns: 2 background, 2 design, 1 item, 3 skipped." in output
    for warning in ("reading or science: CF001Q01S", "what earns credit: CS001Q02S", "such as PV1MATH: PV1_MATH"):
        assert warning in output


def test_the_parents_file_of_2009_finds_its_misnamed_control_file(db, data, tmp_path):
    text = (data / "official/pisa2012/PISA2012_SPSS_school.txt").read_text("latin1")
    control = tmp_path / "PISA2009_SPSS_parent.txt"
    control.write_text(text.replace("INT_SCQ12_DEC03", "INT_PAQ09_DEC11").replace("SUBNATIO", "STIDSTD"), "latin1")
    assert "PAQ09" in read_control_file(control).data_file
    line = (data / "official/pisa2012/INT_SCQ12_DEC03.txt").read_bytes().splitlines(keepends=True)[0]
    (tmp_path / "INT_PAR09_DEC11.txt").write_bytes(line)
    assert "pisa2009 home: 1 students of TUR" in run_cli(db, "load", tmp_path).stderr


def test_a_deflate64_archive_loads_like_its_member_and_corruption_is_refused(db, data, tmp_path):
    require(shutil.which("7z"), "7-Zip")
    path, archive = data / "official/timss2019/bsgturb7.sav", tmp_path / "download.zip"
    compress_to_zip(path, archive, "Deflate64")
    run_cli(db, "load", archive)
    run_cli(tmp_path / "plain.duckdb", "load", path)
    assert read_raw_content(db) == read_raw_content(tmp_path / "plain.duckdb")
    content = archive.read_bytes()
    archive.write_bytes(content[:9000] + bytes(20) + content[9020:])
    assert "damaged or cut short" in run_cli(db, "load", archive, status=2).stderr


@pytest.mark.parametrize(
    ("signature", "offset", "message"),
    [
        (b"PK\x01\x02", 16, "size or CRC-32 of bsgturb7.sav differs"),
        (b"PK\x01\x02", 8, "bsgturb7.sav is encrypted"),
        (b"PK\x03\x04", 0, "local header of bsgturb7.sav is invalid"),
    ],
    ids=["checksum", "encryption flag", "local header"],
)
def test_a_deflate64_member_with_an_invalid_header_is_refused(db, tmp_path, signature, offset, message):
    require(shutil.which("7z"), "7-Zip")
    path, archive = tmp_path / "bsgturb7.sav", tmp_path / "download.zip"
    path.write_text("content " * 1000)
    compress_to_zip(path, archive, "Deflate64")
    content = bytearray(archive.read_bytes())
    content[content.index(signature) + offset] ^= 1
    archive.write_bytes(content)
    assert message in run_cli(db, "load", archive, status=2).stderr


def test_disk_space_is_checked_before_unpacking(db, data, tmp_path, monkeypatch):
    archive = shutil.make_archive(tmp_path / "download", "zip", data / "official/timss2019", "bsgturb7.sav")
    monkeypatch.setattr(shutil, "disk_usage", lambda _: namedtuple("usage", "free")(100_000))
    output = run_cli(db, "load", archive, status=2).stderr
    assert "GB of disk beside the warehouse" in output and "Unpacking" not in output


def test_a_workbook_that_applies_to_no_file_is_reported(sample_copy, data):
    annex = data / "recent/pisa2018-reading/annex_a.xlsx"
    assert "serve only their own files" in run_cli(sample_copy, "load", "--survey", "s", "--items", annex).stderr
