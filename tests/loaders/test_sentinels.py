"""Missing codes that a file does not declare."""

import re
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest

from loaders.context import FileContext
from loaders.errors import Refusal
from loaders.formats.control_file import parse_control_file, read_control_file
from loaders.formats.fixed_width import open_fixed_width
from loaders.formats.labelled import open_labelled
from loaders.missing_codes import resolve_missing_codes
from loaders.source import Source, Variable, format_code
from loaders.studies import is_draw_or_replicate
from tests.loaders.raw_tables import parse_load, split_hint


def create_source(labels=None, **columns):
    """Return a source that yields one row per batch."""
    row_count = max(map(len, columns.values()))
    table = pa.table({name: [*values, *[None] * (row_count - len(values))] for name, values in columns.items()})
    variables = [Variable(f.name, f.type == pa.string(), value_labels=labels or {}) for f in table.schema]
    table = table.cast(pa.schema((v.name, pa.string() if v.is_text else pa.float64()) for v in variables))
    return Source("s.csv", variables, lambda names: (table.select(names).slice(row, 1) for row in range(row_count)))


def resolve_codes(source, *arguments, survey="pisa2012"):
    context = FileContext(source.name, parse_load(*arguments).options)
    variables = resolve_missing_codes(source, source.variables, (), survey, context)
    return {variable.name: list(variable.missing_codes) for variable in variables if variable.missing_codes}


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([1, 2, 9], ["9"]),
        ([1, 2, 3, 4, 5, 6, 8, 9], ["8", "9"]),
        ([1, 2, 3, 4, 7, 8, 9], ["7", "8", "9"]),
        ([1, 2, 6, 9], ["6", "9"]),
        ([-1.5, 997, 0.3, 999], ["997", "999"]),
        ([999999, 9.5, 11], ["999999"]),
        ([10, 97, 100, 999], ["999"]),
        ([-99, 0.5, -2], ["-99"]),
        ([9999, 9999], ["9999"]),
        (["Yes", "No", "Omitted or invalid"], ["Omitted or invalid"]),
        ([1, 2, 3, 4, 5, 6, 7, 8, 9], None),
        ([0, 60, 97, 99], None),
        ([96, 97], None),
        ([9, 9], None),
        ([1996, 1999], None),
        ([-9, -5.5, 8], None),
    ],
)
def test_sentinels_are_missing_in_a_survey_named_for_a_study(values, expected):
    assert resolve_codes(create_source(x=values)).get("x") == expected


def test_identifiers_and_weights_have_no_sentinels():
    assert resolve_codes(create_source(IDCLASS=[1, 2, 9], class_id=[1, 99], SENWT=[1.5, 9], grade=[9], x=[1, 9])) == {
        "x": ["9"]
    }


def test_any_other_survey_is_refused_and_both_hints_work():
    source = create_source(**{"home books": [1, 2, 9], "escs": [0.5, 997, 999], "months": [1, 9, 12]})
    with pytest.raises(Refusal, match="9 in home books; 997, 999 in escs") as refusal:
        resolve_codes(source, survey="mine")
    as_missing, as_real = (split_hint(refusal.value, f"{words}, add:") for words in ("missing codes", "real values"))
    assert resolve_codes(source, *as_missing, survey="mine") == {"home books": ["9"], "escs": ["997", "999"]}
    assert resolve_codes(source, *as_real, survey="mine") == {}


@pytest.mark.parametrize(
    ("name", "values", "code"), [("x", range(1, 10), "9"), ("x", [20, 60, 99], "99"), ("EXPEDYRS", [0, 4, 9], "9")]
)
def test_a_code_that_may_be_real_is_refused_where_other_columns_have_sentinels(name, values, code):
    source = create_source(**{name: values, "other": [1, 2, 9]})
    with pytest.raises(Refusal, match=f"{code} in {name}") as refusal:
        resolve_codes(source)
    assert resolve_codes(source, *split_hint(refusal.value, "missing codes, add:")) == {name: [code], "other": ["9"]}
    assert resolve_codes(source, *split_hint(refusal.value, "real values, add:")) == {"other": ["9"]}


def test_codes_for_all_columns_leave_other_sentinels_undecided():
    source = create_source(a=[1, 77], b=[1, 2], c=[1, 9999])
    with pytest.raises(Refusal, match="9999 in c"):
        resolve_codes(source, "--missing", "77", survey="mine")
    assert resolve_codes(source, "--missing", "77", "--missing", "C=none", survey="mine") == {"a": ["77"]}
    with pytest.raises(Refusal, match="a holds numbers"):
        resolve_codes(source, "--missing", "a=x")


def test_labels_define_missing_codes_except_for_answer_options():
    labels = {"1": "Yes", "2": "No", "3": "Not applicable", "9": "Omitted or invalid"}
    assert resolve_codes(create_source(labels, x=[1, 3, 9]), survey="mine") == {"x": ["9"]}
    labels = {"6": "Daily", "7": "Not applicable", "8": "Invalid"}
    assert resolve_codes(create_source(labels, x=[6, 7]), survey="mine") == {"x": ["7", "8"]}


@pytest.mark.parametrize("cell", ["9999.000", "    9999"])
def test_a_labelled_code_is_missing_where_the_control_file_declares_another(tmp_path, cell):
    control = parse_control_file(
        'DATA LIST FILE="p.txt" / PQSCHOOL 1-8 (F,3).\nVALUE LABELS PQSCHOOL 9999 "Missing".\n'
        "MISSING VALUES PQSCHOOL (999).",
        "p.sps",
    )
    (tmp_path / "p.txt").write_text(f"   0.250\n{cell}\n")
    source = open_fixed_width(tmp_path / "p.txt", control)
    assert next(source.batches(["PQSCHOOL"]))[0].to_pylist() == [0.25, 9999]
    assert resolve_codes(source) == {"PQSCHOOL": ["999", "9999"]}


@pytest.mark.parametrize("name", ["timss2023/bsgnzlm8.sav", "timss2023/bcgnzlm8.sav", "pisa2012/INT_STU12_DEC03.txt"])
def test_real_files_without_their_labels_lose_no_real_value(data, name):
    path = data / "official" / name
    is_text = path.suffix == ".txt"
    control = is_text and read_control_file(path.with_name("PISA2012_SPSS_student.txt"))
    source = open_fixed_width(path, control) if is_text else open_labelled(path)
    variables = [v for v in source.variables if not v.is_text and not is_draw_or_replicate(v.name)]
    table = pa.concat_tables(source.batches([variable.name for variable in variables]))
    stripped = Source.from_table(name, [Variable(variable.name, False) for variable in variables], table)
    with pytest.raises(Refusal) as refusal:
        resolve_codes(replace(stripped, name="s"), survey="mine")
    suspected_arguments = split_hint(refusal.value, "missing codes, add:")
    try:
        actual = resolve_codes(stripped)
    except Refusal as ambiguity:
        actual = resolve_codes(stripped, *split_hint(ambiguity, "real values, add:"))
    expected = {
        v.name: codes
        for v in variables
        if (codes := set(map(format_code, np.unique(table[v.name].drop_null()).tolist())) & set(v.missing_codes))
    }
    assert all(set(codes) <= expected[name] for name, codes in actual.items())
    reported = {re.sub("=.*", "", argument) for argument in suspected_arguments}
    assert len(expected.keys() & reported) > 0.97 * len(expected)
