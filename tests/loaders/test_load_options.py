"""Roles, hints, encodings and file versions, checked in `raw`."""

import lzma
import struct
from compression import zstd
from unittest.mock import patch

import numpy as np
import pandas as pd
import pyarrow as pa
import pyreadstat
import pytest
import rdata

import warehouse
from loaders import cells
from loaders.context import FileContext
from loaders.database import open_for_writing
from loaders.errors import Refusal
from loaders.formats.labelled import open_labelled
from loaders.formats.sheet import HeaderRule
from loaders.formats.tables import read_table
from loaders.options import ReadOptions
from loaders.roles import find_candidates, find_roles, is_like_role
from loaders.source import Source, Variable
from tests.loaders.raw_tables import load_in_memory, parse_load, read_students, split_hint


@pytest.fixture
def write_file(tmp_path):
    def write(name, text, encoding="utf-8"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text, encoding)
        return tmp_path / name

    return write


def read_sheet(path, encoding=None):
    context = FileContext(path.name, ReadOptions(encoding=encoding))
    return read_table(path, HeaderRule(["student_id"]), context), context.warnings


@pytest.mark.parametrize(
    ("role", "similar", "other"),
    [
        ("weight", "stu_wgt TOTWGTS W_FSTUWT.x wt pweight SENWT", "body_weight wealth"),
        ("country", "CNT.x CNT_y cntry IDCNTRY...1 country_code", "CNTSCHID word_cnt country_of_birth"),
        ("school_id", "school CNTSCHID.x schid IDSCHOOL_y", "school_type SCHSIZE"),
        ("jk_zone", "JKZONES jkzone.x", "JKCZONE"),
    ],
)
def test_column_names_that_resemble_a_role_are_recognized(role, similar, other):
    assert [name for name in f"{similar} {other}".split() if is_like_role(role, name)] == similar.split()


@pytest.mark.parametrize(("survey", "expected"), [("pisa2003", "ST03Q01"), ("pisa2006", "ST04Q01")])
def test_the_cycle_determines_the_unlabelled_sex_column(survey, expected):
    source = Source("s", [Variable(name, False) for name in ("STIDSTD", "ST03Q01", "ST04Q01")], iter)
    assert find_roles(source, survey, ReadOptions())["sex"].name == expected


def test_the_hint_names_the_total_weight_among_its_factors():
    assert find_candidates("weight", dict.fromkeys(["WGTFAC1", "SENWGTS", "TOTWGTS", "WGTADJ1"]))[0] == "TOTWGTS"


def test_dicts_in_python_equal_the_options():
    with patch("warehouse.load_pipeline.load") as load:
        warehouse.load(column={"weight": None, "country": "a b"}, missing={"x": [97, 99], "y": None})
    arguments = ["--column", "weight=none", "--column", "country=a b", "--missing", "x=97,99", "--missing", "y=none"]
    assert load.call_args.args[1].options == parse_load(*arguments).options


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([], "add: --column weight=stu_wgt\n  If not, add: --column weight=none"),
        (["--column", "weight=stu_wtg"], "no file of this load has that column. The nearest known name is stu_wgt"),
        (["--column", "wieght=stu_wgt"], "ROLE is one of"),
        (["--missing", "maths=9"], "no file of this load has a background variable maths"),
        (["--encoding", "turkish"], "unknown encoding"),
    ],
)
def test_undecided_columns_and_mistyped_options_are_refused(cases, options, message):
    with pytest.raises(Refusal, match=message):
        load_in_memory("--survey", "s", "--students", cases / "weight-under-another-name/tower.csv", *options)


def test_weight_none_keeps_a_column_named_weight_as_background(write_file):
    path = write_file("s.csv", "student_id,weight\n1,55.5\n")
    students, background = read_students(
        load_in_memory("--survey", "s", "--students", path, "--column", "weight=none")[0]
    )
    assert students.weight.isna().all()
    assert list(background.weight) == [55.5]


def test_numbered_rows_are_never_joined_to_another_file(cases, write_file):
    connection, _ = load_in_memory("--survey", "s", "--students", cases / "no-student-id/s.csv")
    extra_path = write_file("more.csv", "student_id,country,books\n2,NZL,3\n")
    with pytest.raises(Refusal, match="s.csv: it has no student ids, so its rows cannot be matched to those of more"):
        load_in_memory("--survey", "s", "--students", extra_path, connection=connection)


def test_a_missing_header_lists_columns_and_not_lines(write_file):
    with pytest.raises(Refusal, match=r"The known ones are aa, bb\.$"):
        read_sheet(write_file("s.csv", "aa,bb\n1,2\n"))


def test_the_hint_for_a_word_among_scores_works_when_pasted(cases):
    directory = cases / "misleading-hint"
    arguments = ["--survey", "s", "--items", directory / "i.csv", "--responses", directory / "words.csv"]
    with pytest.raises(Refusal) as refusal:
        load_in_memory(*arguments)
    assert (hint := split_hint(refusal.value, ", add ", "(")) == ["--not-administered", "Not administered"]
    students, _ = read_students(load_in_memory(*arguments, *hint)[0])
    assert list(map(len, students.code_keys)) == [2, 2, 1]


def test_a_declared_response_code_is_missing_in_an_unlisted_item(write_file):
    responses, items = write_file("r.csv", "student_id,a,b\n1,1,8\n2,0,1\n3,8,0\n"), write_file("i.csv", "item_id\na\n")
    connection, _ = load_in_memory("--survey", "s", "--responses", responses, "--items", items, "--not-reached", 8)
    assert list(read_students(connection)[1].b.isna()) == [True, False, False]


def test_true_and_false_are_scores(cases):
    directory = cases / "misleading-hint"
    connection, _ = load_in_memory(
        "--survey", "s", "--items", directory / "i.csv", "--responses", directory / "logical.csv"
    )
    codes = connection.sql(
        "select list(code order by student_id) from (select student_id, unnest(code_keys) as code_key from raw.records) "
        "join raw.codes using (code_key) where item_id = 'a'"
    )
    assert codes.fetchall() == [(["1", "0", "1"],)]


@pytest.mark.parametrize(("key", "answers"), [("B", "ABC89"), ("2", "12389")])
def test_codes_among_options_are_refused_until_they_are_declared(write_file, key, answers):
    responses = write_file("r.csv", "student_id,q\n" + "".join(f"{i},{answer}\n" for i, answer in enumerate(answers)))
    arguments = ["--survey", "s", "--responses", responses, "--items", write_file("i.csv", f"item_id,key\nq,{key}\n")]
    with pytest.raises(Refusal, match="item q has the answer 8, 9") as refusal:
        load_in_memory(*arguments)
    connection, _ = load_in_memory(*arguments, *split_hint(refusal.value, ", add ", "("))
    assert connection.sql("select code from raw.codes where status = 'omitted' order by 1").fetchall() == [
        ("8",),
        ("9",),
    ]


def test_a_separator_that_may_mark_thousands_is_refused(cases, write_file):
    semicolons = [write_file(f"{i}.csv", f"student_id;income\n1;23{mark}825\n") for i, mark in enumerate(".,")]
    for path in (cases / "thousands-in-tsv/students.tsv", *semicolons):
        with pytest.raises(Refusal, match="23.825, whose separator may mark decimals or thousands"):
            read_sheet(path)[0].require_numbers("income")
    sheet, _ = read_sheet(write_file("s.tsv", "student_id\tincome\tescs\n1\t23,825\t0,5\n"))
    assert sheet.require_numbers("income").to_pylist() == [23.825]


def test_numbers_with_space_separators_load_as_text_with_a_warning(write_file):
    sheet, warnings = read_sheet(write_file("s.csv", "student_id,income\n1,1\u00a0200\n"))
    assert sheet.try_parse_numbers("income", sheet.table["income"], warnings) is None
    assert "income is loaded as text" in warnings[0]


def test_a_file_of_the_same_name_may_correct_and_add_but_not_remove(write_file):
    def load_students(directory, ids, score, connection=None):
        path = write_file(f"{directory}/students.csv", "student_id,math\n" + "".join(f"{i},{score}\n" for i in ids))
        return load_in_memory("--survey", "s", "--students", path, connection=connection)[0]

    connection = load_students("a", range(400), 500, load_students("a", range(300), 400))
    assert list(read_students(connection)[1].math) == [500] * 400
    with pytest.raises(Refusal, match="remove its rows of 400 student.*--replace"):
        load_students("b", range(400, 500), 500, connection)


def test_a_detected_encoding_is_reported_and_the_option_overrides_it(write_file):
    text = "student_id,region\n1,Şırnak\n"
    path = write_file("s.csv", text, "cp1254")
    assert "read as windows-1252, which gives 'Þýrnak'" in read_sheet(path)[1][0]
    for file in (path, write_file("utf8.csv", text)):
        sheet, warnings = read_sheet(file, "cp1254")
        assert (sheet.table["region"].to_pylist(), warnings) == (["Şırnak"], [])
    with pytest.raises(Refusal, match="invalid in --encoding utf-8"):
        read_sheet(path, "utf-8")


@pytest.mark.parametrize("suffix", ["rds", "csv"])
def test_a_converted_file_with_an_official_name_loads_as_that_file(cases, tmp_path, suffix):
    frame, path = pd.read_csv(cases / "plausible-values-without-zero/s.csv"), tmp_path / f"asgnzlm5.{suffix}"
    rdata.write_rds(path, frame) if suffix == "rds" else frame.to_csv(path, index=False)
    students, _ = read_students(load_in_memory(path)[0])
    assert set(zip(students.survey, students.kind, students.country, strict=True)) == {
        ("timss2011-g4", "students", "NZL")
    }
    assert np.stack(students.plausible_values).mean() == 500


def test_an_r_file_with_zstd_keeps_its_tagged_missing_values(tmp_path):
    path = tmp_path / "s.rds"
    rdata.write_rds(path, pd.DataFrame({"x": [1.5, 77.0]}), compression=None)
    tagged_a = bytes.fromhex("7ff00061000007a2")  # haven::tagged_na("a")
    path.write_bytes(zstd.compress(path.read_bytes().replace(struct.pack(">d", 77), tagged_a)))
    pyreadstat.write_dta(pd.DataFrame({"x": [1.5, "a"]}), tmp_path / "s.dta", missing_user_values={"x": ["a"]})
    source, stata = open_labelled(path), open_labelled(tmp_path / "s.dta")
    assert (column := next(source.batches(["x"]))[0]) == next(stata.batches(["x"]))[0]
    assert cells.mask_missing(column, source.variables[0]).to_pylist() == [1.5, None]


@pytest.mark.parametrize("is_compressed", [False, True])
@pytest.mark.parametrize(("case_count", "padding"), [(5, b"\0" * 100), (5, b" " * 36), (3, b"")])
def test_a_sav_file_ends_with_the_cases_that_it_declares(tmp_path, is_compressed, case_count, padding):
    path = tmp_path / "s.sav"
    pyreadstat.write_sav(pd.DataFrame({"a": np.arange(5.0), "b": 0.25, "c": 1.0}), path, row_compress=is_compressed)
    content = path.read_bytes()
    path.write_bytes(content[:80] + struct.pack("<i", case_count) + content[84:] + padding)
    actual = pa.concat_tables(open_labelled(path).batches(["a", "b", "c"])).to_pandas()
    pd.testing.assert_frame_equal(actual, pyreadstat.read_sav(path)[0])


def test_a_warehouse_of_format_2_accepts_further_loads(data, tmp_path):
    db = tmp_path / "old.duckdb"
    db.write_bytes(lzma.decompress((data / "format2/warehouse.duckdb.xz").read_bytes()))
    with open_for_writing(db) as connection:
        _, summary = load_in_memory(data / "official/timss2023/bcgnzlm8.sav", connection=connection)
    assert "timss2023-g8 school: 98 schools of NZL" in summary
