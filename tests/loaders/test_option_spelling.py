"""Messages name an option as the user types it: `--not-reached` on the command line, `not_reached=` in Python."""

import ast
import logging

import pytest

import warehouse
from loaders.checks import review_survey
from loaders.database import open_for_writing
from loaders.errors import Refusal
from loaders.formatting import format_option, use_interface
from tests.cli_runner import run_cli
from tests.loaders.raw_tables import load_in_memory


def parse_keywords(message, before, after="\n"):
    """Return the keyword arguments that Python parses from the text between `before` and `after`."""
    call = ast.parse(f"load({str(message).partition(before)[2].partition(after)[0]})", mode="eval").body
    assert call.keywords and not call.args, message
    return {keyword.arg: ast.literal_eval(keyword.value) for keyword in call.keywords}


@pytest.mark.parametrize(
    ("arguments", "cli", "python"),
    [
        (["not_reached"], "--not-reached", "not_reached="),
        (["replace", True], "--replace", "replace=True"),
        (["omitted", "No answer"], '--omitted "No answer"', "omitted='No answer'"),
        (["missing", {"a": "8,9", "b": "none"}], "--missing a=8,9 --missing b=none", "missing={'a': '8,9', 'b': 'none'}"),
    ],
)  # fmt: skip
def test_the_outermost_interface_determines_the_spelling(arguments, cli, python):
    with use_interface("cli"), use_interface("python"):
        assert format_option(*arguments) == cli
    with use_interface("python"):
        assert format_option(*arguments) == python
    assert format_option(*arguments) == cli


@pytest.mark.parametrize(
    ("kind", "text", "delimiters", "cli_hint", "expected"),
    [
        ("students", "student_id,stu wgt\n1,2\n", ["If so, add: "], '--column "weight=stu wgt"', {"column": {"weight": "stu wgt"}}),
        ("students", "student_id,--x's\n1,1\n2,99\n", ["missing codes, add: "], "--missing \"--x's=99\"", {"missing": {"--x's": "99"}}),
        ("responses", "student_id,a\n1,1\n2,Not reached\n", [", add ", " ("], '--not-reached "Not reached"', {"not_reached": "Not reached"}),
    ],
    ids=["column", "missing", "not_reached"],
)  # fmt: skip
def test_a_python_hint_is_a_valid_keyword_and_user_text_is_unchanged(
    tmp_path, kind, text, delimiters, cli_hint, expected
):
    db, path, items = tmp_path / "ilsa.duckdb", tmp_path / "a --replace b.csv", tmp_path / "items.csv"
    path.write_text(text)
    items.write_text("item_id\na\n")
    keywords = {"survey": "s", kind: path} | ({"items": items} if kind == "responses" else {})
    with pytest.raises(Refusal, match="^a --replace b.csv: ") as refusal:
        warehouse.load(db=db, **keywords)
    assert parse_keywords(refusal.value, *delimiters) == expected
    options = [argument for name, value in keywords.items() for argument in (f"--{name}", value)]
    assert cli_hint in run_cli(db, "load", *options, status=2).stderr
    warehouse.load(db=db, **keywords, **expected)


def test_a_warning_names_the_python_keyword(tmp_path, caplog):
    caplog.set_level(logging.INFO, "ilsa")
    (tmp_path / "s.csv").write_text("student_id,x\n1,1\n2,99\n")
    warehouse.load(survey="pisa2012", students=tmp_path / "s.csv", db=tmp_path / "ilsa.duckdb")
    assert "99 in x. missing={'COLUMN': 'none'} keeps them." in caplog.text


@pytest.mark.parametrize("interface", ["cli", "python"])
def test_stored_findings_use_the_command_line_spelling(tmp_path, interface):
    (tmp_path / "first.csv").write_text("student_id,weight,sex\n1,1,f\n")
    (tmp_path / "second.csv").write_text("student_id\n1\n2\n")
    with use_interface(interface), open_for_writing(":memory:") as connection:
        for name in ("first.csv", "second.csv"):
            load_in_memory("--survey", "s", "--students", tmp_path / name, connection=connection)
        assert "and with --replace." in connection.sql("from raw.findings").df().finding.str.cat()
        connection.execute("update raw.records set sex = 'H'")  # a migration stores this error as a warning
        review_survey(connection, "s")
        assert "or add --column sex=none." in connection.sql("from raw.findings").df().finding.str.cat()
