import shutil
import zipfile

import pandas as pd
import pyreadstat
import pytest

from loaders.errors import Refusal
from loaders.official.names import FileNameInfo, parse_file_name, parse_workbook_cycle
from loaders.official.workbooks import read_item_workbook
from tests.cli_runner import query, run_cli
from tests.loaders.raw_tables import read_raw_content
from warehouse.load_pipeline import Load, load


@pytest.fixture
def official_directory(data):
    """The directory of the real official files."""
    return data / "official"


@pytest.fixture
def load_files(tmp_path):
    def run(*paths, db="ilsa.duckdb", **options):
        load(tmp_path / db, Load(list(paths), **options))
        return tmp_path / db

    return run


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("BSANZLM8.SAV", FileNameInfo("timss2023-g8", "responses", "NZL")),
        ("asgno4m6 (1).sav", FileNameInfo("timss2015-g4", "students", "NO4")),
        ("ashdeur5.sas7bdat", FileNameInfo("pirls2021", "home", "DEU")),
        ("acgdeub1.sav", FileNameInfo("timss-pirls2011", "school", "DEU")),
        ("intstud_math_v3.txt", FileNameInfo("pisa2000-math", "students")),
        ("INT_cogn_2003_v2.txt", FileNameInfo("pisa2003", "responses")),
        ("INT_Cogn06_S_Dec07.txt", FileNameInfo("pisa2006", "responses")),
        ("INT_STQ09_DEC11.txt", FileNameInfo("pisa2009", "students")),
        ("CY07_MSU_STU_COG.sav", FileNameInfo("pisa2018", "responses")),
        ("CY08MSP_SCH_QQQ.SAV", FileNameInfo("pisa2022", "school")),
    ],
)
def test_file_names_determine_the_survey_and_kind(name, expected):
    assert parse_file_name(name) == expected


def test_other_samples_and_instruments_are_skipped():
    for name in ("CBA_STU12_MAR31.txt", "CY08MSP_FLT_QQQ.sav", "CY07_MSU_STU_TIM.sav", "bstnzlm8.sav", "btmnzlm8.sav"):
        assert parse_file_name(name).skip_reason


def test_workbooks_parse_with_the_sign_of_the_steps_changed(official_directory):
    rows_by_file = {path.name: read_item_workbook(path).rows for path in official_directory.glob("*/*.xlsx")}
    assert {parse_workbook_cycle(name) for name in rows_by_file} == {"pirls2016", "timss2019-g8"}
    assert sorted(len(rows) for workbook in rows_by_file.values() for rows in workbook.values()) == [181, 229, 246, 301]
    [item] = [row for row in rows_by_file["P16_IRTItemParameters.xlsx"]["parameters"] if row.item_id == "R21E05C"]
    assert (item.slope, item.difficulty, item.steps, item.scale_constant) == (
        0.61917,
        -0.49537,
        [0.53914, -0.53914],
        1.7,
    )


def test_r_and_spss_files_give_the_same_tables(official_directory, load_files):
    from_spss = load_files(*official_directory.glob("timss2023/bs*"), db="spss.duckdb")
    from_r = load_files(official_directory / "timss2023-r", db="r.duckdb")
    assert read_raw_content(from_r) == read_raw_content(from_spss)
    for table in ("variables", "item_columns", "scales"):
        sql = f"select * exclude (layout_key) from raw.{table} order by all"
        pd.testing.assert_frame_equal(query(from_r, sql), query(from_spss, sql))


def test_load_order_archives_and_renaming_do_not_change_the_content(official_directory, load_files, tmp_path):
    expected = read_raw_content(load_files(official_directory / "pisa2012", db="directory.duckdb"))
    for number, path in enumerate(sorted(official_directory.glob("pisa2012/INT*"), reverse=True)):
        with zipfile.ZipFile(tmp_path / f"{number}.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            archive.write(path, f"../inside/{path.name.replace('INT_STU12', 'students')}")
        for control in official_directory.glob("pisa2012/PISA*"):
            shutil.copyfile(control, tmp_path / control.name)
        db = load_files(tmp_path / f"{number}.zip")
    assert read_raw_content(db) == expected


def test_a_renamed_iea_file_requires_the_survey_and_derives_its_country(official_directory, load_files, tmp_path):
    renamed_path = shutil.copyfile(official_directory / "timss2019/bsgturb7.sav", tmp_path / "our students.sav")
    with pytest.raises(Refusal, match="--survey timss2019-g8"):
        load_files(renamed_path)
    assert list(query(load_files(renamed_path, survey="timss2019-g8-bridge"), "from raw.files").country) == ["TUR"]


def test_a_bridge_sample_is_never_mixed_with_the_main_one(official_directory, load_files):
    with pytest.raises(Refusal, match="never mixed"):
        load_files(*official_directory.glob("timss2019/bsg*"), survey="mine")


def test_a_load_reports_loaded_and_skipped_files(official_directory, tmp_path):
    directories = [official_directory / name for name in ("timss2023", "timss2023-r", "timss2019")]
    output = run_cli(tmp_path / "ilsa.duckdb", "load", *directories, "--countries", "nzl").stderr
    assert "timss2023-g8 students: 3,930 students of NZL (bsgnzlm8.sav)" in output
    assert "bsanzlm8.rdata, bsgnzlm8.rdata: the same file was taken in another format" in output
    assert "bsgturm7.sav: not in --countries" in output


def test_files_that_lost_their_missing_codes_are_refused(official_directory, load_files):
    for path in ("pisa2015", "timss2019/bsaturb7.sav"):
        with pytest.raises(Refusal, match="lost its missing codes.*--blank omitted"):
            load_files(official_directory / path)


def test_blanks_read_as_omitted_restore_the_missing_statuses(official_directory, load_files, tmp_path):
    frame, meta = pyreadstat.read_sav(official_directory / "timss2023/bsanzlm8.sav")
    pyreadstat.write_sav(frame, tmp_path / "bsanzlm8.sav", variable_value_labels=meta.variable_value_labels)
    sql = """select student_id, item_id from (select student_id, unnest(code_keys) as code_key from raw.records)
        join raw.codes using (code_key) where status is not null and item_id ^@ 'M'"""
    intact_rows = query(load_files(official_directory / "timss2023/bsanzlm8.sav", db="intact.duckdb"), sql)
    restored_rows = query(load_files(tmp_path / "bsanzlm8.sav", blank="omitted"), sql)
    assert len(intact_rows.merge(restored_rows)) > 0.9 * max(
        len(intact_rows), len(restored_rows)
    )  # except for students who answered nothing
    assert query(load_files(tmp_path / "bsanzlm8.sav", blank="not-administered"), sql).empty


def test_a_sas_file_takes_its_labels_from_the_format_program(load_files, tmp_path):
    frame = pd.DataFrame({"CNT": "TUR", "CNTSTUID": [1.0, 2, 3, 4], "CM033Q01S": [0.0, "R", "N", "M"]}).astype(
        {"CM033Q01S": object}
    )
    pyreadstat.write_sas7bdat(
        frame, tmp_path / "cy08msp_stu_cog.sas7bdat", missing_user_values={"CM033Q01S": ["R", "N", "M"]}
    )
    with pytest.raises(Refusal, match="needs its format file"):
        load_files(tmp_path / "cy08msp_stu_cog.sas7bdat")
    (tmp_path / "CY08MSP_STU_COG.FORMAT.SAS").write_text("""
        proc format; value ITEMF 0 = "No credit; none" 1 = 'Full credit' . = "Missing"
            .R = "Not Reached" .N = "Not Applicable" .M = "No Response" ; run;
        data x; format CNT $CNTF. CM033Q01S ITEMF. ; run;
    """)
    records = read_raw_content(load_files(tmp_path / "cy08msp_stu_cog.sas7bdat"))["records"]
    assert [[status for _, _, status in record[0]] for record in records] == [[None], ["not_reached"], [], ["omitted"]]


def test_duplicate_student_ids_are_qualified_with_the_school_id(load_files, tmp_path):
    columns = {"CNT": ["AUS", "AUS", "AUT"], "SCHOOLID": ["01", "02", "01"], "STIDSTD": "001", "W_FSTUWT": 1.0}
    pyreadstat.write_sav(pd.DataFrame(columns), tmp_path / "INT_stui_2003.sav")
    assert sorted(query(load_files(tmp_path / "INT_stui_2003.sav"), "from raw.records").student_id) == [
        "001",
        "01-001",
        "02-001",
    ]


def write_truncated_sav(official_directory, directory):
    data = (official_directory / "timss2019/bsgturb7.sav").read_bytes()
    (directory / "bsgturb7.sav").write_bytes(data[: len(data) * 2 // 3])


def write_short_line(official_directory, directory):
    lines = (official_directory / "pisa2012/INT_SCQ12_DEC03.txt").read_bytes().splitlines(keepends=True)
    (directory / "INT_SCQ12_DEC03.txt").write_bytes(b"".join([*lines[:4], lines[4][:100] + b"\r\n", *lines[5:]]))
    shutil.copy(official_directory / "pisa2012/PISA2012_SPSS_school.txt", directory)


def write_without_control_file(official_directory, directory):
    shutil.copy(official_directory / "pisa2012/INT_SCQ12_DEC03.txt", directory)
    shutil.copy(official_directory / "pisa2012/PISA2012_SPSS_student.txt", directory)


def write_with_wrong_control_file(official_directory, directory):
    shutil.copy(official_directory / "pisa2012/INT_SCQ12_DEC03.txt", directory / "INT_schi_2003.txt")
    shutil.copy(official_directory / "pisa-control-files/PISA2003_SPSS_school.txt", directory)


def write_unrelated_zip(official_directory, directory):
    with zipfile.ZipFile(directory / "download.zip", "w") as archive:
        archive.writestr("manual.pdf", "text")


@pytest.mark.parametrize(
    ("prepare", "message"),
    [
        (write_truncated_sav, "bsgturb7.sav: the file cannot be read; it may be damaged or cut short"),
        (write_short_line, "line 5 has 100 characters, but PISA2012_SPSS_school.txt describes 778"),
        (write_without_control_file, "INT_SCQ12_DEC03.txt: no SPSS control file for it was found"),
        (write_with_wrong_control_file, "They do not belong together"),
        (write_unrelated_zip, "no PISA, TIMSS or PIRLS file was found"),
    ],
)
def test_invalid_downloads_are_refused_and_change_nothing(official_directory, sample_copy, tmp_path, prepare, message):
    db = sample_copy
    before = db.read_bytes()
    (tmp_path / "downloads").mkdir()
    prepare(official_directory, tmp_path / "downloads")
    assert message in run_cli(db, "load", tmp_path / "downloads", status=2).stderr
    assert db.read_bytes() == before
