"""A load adds data, and removes only what `replace` or a new version of a file allows."""

import logging
import shutil

import pandas as pd
import pyreadstat
import pytest

from loaders.errors import Refusal
from tests.cli_runner import query
from tests.loaders.raw_tables import read_raw_content
from tests.loaders.sample_tables import ITEMS, RESPONSES, load_sample_tables
from warehouse.load_pipeline import Load, load

STUDENTS = (
    "student_id,country,PV1MATH,PV2MATH,JKZONE,JKREP\n001,DEU,400,410,1,0\n002,DEU,500,510,1,1\n003,NA,600,610,1,0\n"
)


@pytest.fixture(scope="module")
def initial_warehouse(tmp_path_factory):
    return load_sample_tables(tmp_path_factory.mktemp("initial"), students=STUDENTS)


@pytest.fixture
def db(initial_warehouse, tmp_path):
    return shutil.copy(initial_warehouse, tmp_path / "ilsa.duckdb")


@pytest.fixture
def add_file(db, tmp_path, caplog):
    """A function that loads one more file into `db`, and returns the load's summary."""
    caplog.set_level(logging.INFO, "ilsa")

    def run(kind, name, text, **options):
        (tmp_path / name).write_text(text)
        caplog.clear()
        load(db, Load(survey="s", **{kind: [tmp_path / name]}, **options))
        return caplog.text

    return run


@pytest.mark.parametrize(
    ("kind", "text", "summary"),
    [
        ("students", "student_id,country,books\n001,DEU,3\n", "Added to s: the variable(s) books."),
        ("students", "student_id,country,weight\n001,DEU,1.5000001\n", "Nothing was added, changed or removed."),
        ("items", "item_id,topic\nA,algebra\n", "Added to s: the categorization(s) topic."),
        ("responses", "student_id,country,weight,A,B,C\n004,DEU,1,1,1,1\n", "Added to s: 1 student(s) of DEU."),
    ],
)
def test_a_file_with_a_new_name_is_added_and_reported(db, add_file, kind, text, summary):
    before = read_raw_content(db)
    assert summary in add_file(kind, "more.csv", text)
    after = read_raw_content(db)
    assert all(row in after[section] for section in ("records", "items") for row in before[section])


def test_a_new_version_reports_changes_and_removals(add_file):
    text = "student_id,country,school_id,sex,weight,A,B,C\n001,DEU,01,f,1,1,1,1\n002,DEU,01,m,2,0,0,0\n"
    summary = add_file("responses", "responses.csv", text)
    assert "Changed in s: values from responses.csv (DEU).\nRemoved from s: the variable(s) escs (DEU)." in summary
    summary = add_file("items", "items.csv", ITEMS.replace("0.5,,,", "0.75,,,").replace("B,math,1,-0.25,,,öffen\n", ""))
    assert "Changed in s: the parameters of A.\nRemoved from s: the item(s) B; the parameters of B;" in summary
    assert "The responses to B are left out" in summary


@pytest.mark.parametrize(
    ("kind", "text", "message"),
    [
        ("students", "student_id,country,W_FSTUWT\n001,DEU,7\n", "student 001 of DEU has the weight 1.5 in the one, and 7.0"),
        ("students", "student_id,country,sex\n001,DEU,boy\n", "has the sex female in the one, and male"),
        ("students", "student_id,country,school_id\n001,DEU,1\n", "has the school 01 in the one, and 1"),
        ("students", "student_id,country,JKZONE,JKREP\n001,DEU,2,0\n", "has JKZONE 1 in the one, and 2"),
        ("students", "student_id,country,PV1MATH\n001,DEU,401\n", "plausible value 1 in math of 400.0 in the one, and 401.0"),
        ("responses", "student_id,country,A\n002,DEU,1\n", "002 of DEU has for item A the response 0 in the one, and 1"),
        ("responses", "student_id,country,B\n002,DEU,0\n", "the response omitted in the one, and 0"),
        ("responses", "student_id,country,escs,A\n001,DEU,0.5,1\n", "student 001 of DEU has escs 0.25 in the one, and 0.5"),
        ("items", "item_id,difficulty\nA,0.4\n", "item A has parameters difficulty 0.5.* in the one, and difficulty 0.4"),
        ("items", "item_id,format\na,open\n", "item A has format multiple choice in the one, and open"),
        ("items", "item_id,domain\nA,reading\n", "item A has domain math in the one, and reading"),
    ],
)  # fmt: skip
def test_a_conflicting_value_is_refused_with_both_files_and_values(db, add_file, kind, text, message):
    before = db.read_bytes()
    with pytest.raises(Refusal, match=f"csv and more.csv disagree: .*{message}"):
        add_file(kind, "more.csv", text)
    assert db.read_bytes() == before


@pytest.mark.parametrize(
    ("kind", "text", "message"),
    [
        ("students", "student_id,country,books\n001,DEU,3\n", "2 student.*001 of DEU, without their replicates and plausible values"),
        ("students", STUDENTS.replace("002,DEU,500,510,1,1\n", ""), "1 student.*002 of DEU"),
        ("responses", RESPONSES.replace("weight", "size").replace(",9,", ",0,"), "without their weights"),
        ("items", "item_id,topic\nA,a\nB,b\nC,c\n", "A, B, C of s without their parameters"),
    ],
)  # fmt: skip
def test_a_new_version_that_removes_design_data_requires_replace(add_file, kind, text, message):
    with pytest.raises(Refusal, match=f"{message}.*--replace"):
        add_file(kind, f"{kind}.csv", text)
    assert "s: " in add_file(kind, f"{kind}.csv", text, replace=True)


def test_replace_removes_all_files_of_the_kind_for_the_loaded_countries(db, add_file):
    add_file("students", "books.csv", "student_id,country,books\n001,DEU,3\n003,NA,2\n")
    assert "Removed from s: replicates" in add_file(
        "students", "new.csv", "student_id,country,age\n001,DEU,15\n", replace=True
    )
    actual = query(db, "select file_name, country from raw.files where kind = 'students' order by all")
    assert actual.to_numpy().tolist() == [["books.csv", "NA"], ["new.csv", "DEU"], ["students.csv", "NA"]]


def test_duplicate_file_names_in_one_load_are_refused(db, tmp_path):
    for directory, row in (("first", "004"), ("second", "005")):
        (tmp_path / directory).mkdir()
        (tmp_path / directory / "part.csv").write_text(f"student_id,country,weight,A\n{row},DEU,1,1\n")
    with pytest.raises(Refusal, match="Duplicate file name 'part.csv'"):
        load(db, Load(survey="s", responses=sorted(tmp_path.glob("*/part.csv"))))


@pytest.mark.parametrize(
    ("kind", "text", "message"),
    [
        ("students", "student_id,country,books\n001,276,3\n", "more.csv has the country 276, but .* has DEU, NA"),
        ("students", "student_id,country,books\n001,Germany,3\n", "has the country Germany"),
        ("students", "student_id,books\n001,3\n", "more.csv: it has no column country"),
        ("students", "student_id,country,books\n1,DEU,3\n", "student 001 of DEU is 1 in more.csv"),
        ("students", "student_id,country,weight,TOTWGT\n001,DEU,1.5,2\n", "row 2 has two weights, weight 1.5 and TOTWGT 2"),
        ("responses", "student_id,country,books\n001,DEU,3\n", "none of its columns is one of the items"),
        ("items", "item_id\nescs\n", "escs was loaded as a background variable"),
        ("items", "item_id\ne.s.c.s\n", "no column for item e.s.c.s. The nearest known name is escs"),
    ],
)  # fmt: skip
def test_a_file_inconsistent_with_the_stored_files_is_refused(add_file, kind, text, message):
    with pytest.raises(Refusal, match=message):
        add_file(kind, "more.csv", text)


@pytest.mark.parametrize(
    ("kind", "text", "finding_text"),
    [
        ("students", "student_id,country\n001,DEU\n005,DEU\n", "1 students of DEU, such as 005, are missing from the file that has the weights"),
        ("students", "student_id,country,books\n001,GER,1\n002,GER,2\n", "the same student ids under GER as"),
        ("students", "student_id,country,weight,PV1MATH\n004,DEU,1,500\n", "some students of DEU have 1 plausible value(s) in math, and others 2"),
        ("items", "item_id\nD\n", "the responses have no column for item D"),
    ],
)  # fmt: skip
def test_incomplete_data_is_reported_and_blocks_builds(db, add_file, kind, text, finding_text):
    assert finding_text in add_file(kind, "more.csv", text)
    assert finding_text in query(db, "from raw.findings where stops_builds").finding.str.cat()


def test_replicate_weights_inconsistent_with_the_weight_are_refused(load_tables):
    replicates = {f"W_FSTR{r}": [10 + 5 * (-1) ** r] * 2 for r in range(1, 81)}
    students = pd.DataFrame({"student_id": ["001", "002"], "country": "DEU", **replicates})
    with pytest.raises(
        Refusal, match="not those of the weights of DEU: for student 001 they average 10, and the weight is 1.5"
    ):
        load_tables(students=students.to_csv(index=False))


def test_unrecognized_sex_values_warn_up_to_ten_percent_and_are_refused_above(load_tables, caplog):
    def create_table(unknown_count):
        return "student_id,sex,A,B,C\n" + "".join(f"{i},{'H' if i < unknown_count else 'M'},1,0,1\n" for i in range(20))

    caplog.set_level(logging.INFO, "ilsa")
    load_tables(create_table(2))
    assert "sex is H for 2 student(s) of ALL" in caplog.text
    with pytest.raises(Refusal, match="sex has values such as H for 3 of the 20 students"):
        load_tables(create_table(3))


def test_labels_that_are_swapped_between_files_are_refused(db, tmp_path):
    for country, student, labels in (("DEU", "001", ["public", "private"]), ("NA", "003", ["Private", "Public"])):
        frame = pd.DataFrame({"student_id": [student], "country": country, "sector": 1.0})
        pyreadstat.write_sav(
            frame, tmp_path / f"{country}.sav", variable_value_labels={"sector": dict(enumerate(labels, 1))}
        )
    load(db, Load(survey="s", students=[tmp_path / "DEU.sav"]))
    with pytest.raises(Refusal, match="the code 1 of sector means (public|Private) in the one"):
        load(db, Load(survey="s", students=[tmp_path / "NA.sav"]))
