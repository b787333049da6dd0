import gzip
import io

import pandas as pd
import pyreadstat
import pytest
import rdata

from loaders.errors import Refusal
from tests.cli_runner import query, run_cli
from tests.loaders.raw_tables import read_raw_content
from tests.loaders.sample_tables import ITEMS, RESPONSES


def test_cells_are_stored_unchanged(sample_warehouse):
    db = sample_warehouse
    assert [record[0] for record in read_raw_content(db)["records"]] == [
        [["A", "1", None], ["B", "0", None], ["C", "2", None]],
        [["A", "0", None], ["B", "9", "omitted"], ["C", "1", None]],
        [["A", "1", None], ["C", "0", None]],
    ]
    students = query(db, "select student_id, country, school_id, weight from raw.records order by 1")
    assert students.to_numpy().tolist() == [
        ["001", "DEU", "01", 1.5],
        ["002", "DEU", "01", 2.5],
        ["003", "NA", "02", 1],
    ]


@pytest.mark.parametrize("suffix", ["tsv", "csv.gz", "parquet", "xlsx", "sav", "dta", "rds", "rda"])
def test_every_format_gives_the_same_content(load_tables, sample_content, tmp_path, suffix):
    text = {"student_id": str, "school_id": str}
    frame = pd.read_csv(io.StringIO(RESPONSES), dtype=text, keep_default_na=False, na_values=[""])
    path = tmp_path / f"other.{suffix}"
    r_frame = frame.astype(dict.fromkeys(frame.select_dtypes("str"), "string[python]"))
    {
        "tsv": lambda: frame.to_csv(path, sep="\t", index=False),
        "csv.gz": lambda: path.write_bytes(gzip.compress(RESPONSES.encode())),
        "parquet": lambda: frame.to_parquet(path),
        "xlsx": lambda: frame.to_excel(path, index=False),
        "sav": lambda: pyreadstat.write_sav(frame, path),
        "dta": lambda: frame.to_stata(path, write_index=False),
        "rds": lambda: rdata.write_rds(path, r_frame),
        "rda": lambda: rdata.write_rda(path, {"responses": r_frame}),
    }[suffix]()
    assert read_raw_content(load_tables(path, db="other.duckdb")) == sample_content


def test_statas_lettered_missing_values_are_codes(load_tables, tmp_path):
    frame = pd.DataFrame({"student_id": [1, 2], "escs": [0.5, "b"], "A": [1, "a"], "B": 1, "C": 0})
    pyreadstat.write_dta(frame, tmp_path / "r.dta", missing_user_values={"A": ["a"], "escs": ["b"]})
    with pytest.raises(Refusal, match=r"item A has the value \.A"):
        load_tables(tmp_path / "r.dta")
    assert ["A", ".A", "omitted"] in read_raw_content(load_tables(tmp_path / "r.dta", codes={"omitted": [".a"]}))[
        "records"
    ][1][0]


def test_loading_again_replaces_its_countries_and_keeps_the_others(load_tables, sample_copy):
    db = load_tables("student_id,country,A,B,C\n9,DEU,1,1,1\n", items=None, replace=True)
    assert query(db, "select country, student_id from raw.records order by all").to_numpy().tolist() == [
        ["DEU", "9"],
        ["NA", "003"],
    ]


def test_countries_limits_the_load(load_tables):
    assert list(query(load_tables(countries=["na"]), "from raw.records").student_id) == ["003"]


@pytest.mark.parametrize(
    ("responses", "items", "message"),
    [
        (RESPONSES, ITEMS, "responses.csv: item B has the value 9 (in row 3), but its highest score is 1.\nIf 9 marks omitted answers, add --omitted 9"),
        (RESPONSES.replace("002", "001"), ITEMS, "student 001 of DEU occurs more than once, in rows 2 and 3"),
        (RESPONSES, ITEMS + "escs2,math,1,,,,\n", "items.csv: the responses have no column for item escs2"),
        (RESPONSES.replace("2.5", "-2.5"), ITEMS, "weight is -2.5 in row 3, but a weight cannot be negative"),
        ("", ITEMS, "responses.csv: the file is empty"),
    ],
    ids=["undeclared code", "duplicate student", "lacking item", "negative weight", "empty file"],
)  # fmt: skip
def test_the_command_refuses_with_status_2_and_changes_nothing(sample_copy, tmp_path, responses, items, message):
    db = sample_copy
    before = db.read_bytes()
    (tmp_path / "responses.csv").write_text(responses)
    (tmp_path / "items.csv").write_text(items)
    result = run_cli(
        db, "load", "--survey", "s", "--responses", "responses.csv", "--items", "items.csv", status=2, cwd=tmp_path
    )
    assert message in result.stderr
    assert result.stderr.endswith("Nothing was loaded.\n")
    assert db.read_bytes() == before


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ({"responses": RESPONSES.replace(",0,2", ",0,0.5")}, "item C has the value 0.5 .*a whole number"),
        ({"responses": RESPONSES.replace(",0,2", ",0,7"), "items": "item_id\nA\nB\nC\n"}, "value 7 .*no student has the score 2"),
        ({"responses": "student_id,A\n1,1\n2,2\n", "items": "item_id\nA\n"}, "no student has the score 0"),
        ({"responses": RESPONSES.replace("2.5", "")}, "weight is empty in row 3"),
        ({"responses": RESPONSES.replace("2.5", "heavy")}, "weight is heavy in row 3, but must be a number"),
        ({"responses": RESPONSES.replace("2.5", '"2,500"')}, "may mark decimals or thousands"),
        ({"responses": RESPONSES.replace("002", "")}, "student_id is empty in row 3"),
        ({"responses": RESPONSES.replace("student_id", "studentid")}, "add: --column student_id=studentid"),
        ({"responses": RESPONSES.replace("escs", "a")}, "2 columns are named a"),
        ({"responses": RESPONSES + "004,DEU\n"}, "row 5 has 2 cells, but the header has 9"),
        ({"responses": RESPONSES.splitlines()[0]}, "a header but no rows"),
        ({"responses": RESPONSES.replace("female", "1").replace("male", "2")}, "sex has values such as 1"),
        ({"items": None}, "only an items table says which columns are items"),
        ({"items": ITEMS + "a,math,1,,,,\n"}, "item a is in rows 2 and 5"),
        ({"items": ITEMS.replace("-0.5,0.5", ",")}, r"item C in row 4 has 2 point\(s\) by max_score but 1 point\(s\) by its steps"),
        ({"items": ITEMS.replace("A,math", "A,math.")}, "domain has both 'math.' and 'math'"),
        ({"items": "item_id,slope\nA,2\n"}, "has slope but no difficulty"),
        ({"students": "student_id,age\n001,15\n"}, "students.csv: it has no column country"),
        ({"students": "student_id,country\n1,DEU\n002,DEU\n"}, "student 001 of DEU is 1 in students.csv"),
        ({"students": "student_id,country\nx,DEU\n"}, "no student of DEU in common"),
        ({"students": "student_id,country,W_FSTR1\n001,DEU,1\n"}, "replicate weights 1 to 80"),
        ({"students": "student_id,country,JKZONE,JKREP\n001,DEU,1,2\n"}, "JKREP is 2 in row 2, but must be 0 or 1"),
        ({"students": "student_id,country,PV1MATH,PV2MATH\n001,DEU,500,\n"}, "PV1MATH to PV2MATH must be all given or all missing"),
    ],
)  # fmt: skip
def test_invalid_tables_are_refused_with_their_cause(load_tables, tmp_path, tables, message):
    with pytest.raises(Refusal, match=message):
        load_tables(**tables)
    assert not (tmp_path / "ilsa.duckdb").exists()


def test_a_new_items_table_is_checked_against_the_stored_responses(load_tables, sample_copy):
    with pytest.raises(Refusal, match="item C has the value 2"):
        load_tables(None, "item_id,max_score\nA,1\nB,1\nC,1\n", replace=True)
