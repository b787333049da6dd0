import re

import numpy as np
import pandas as pd
import pyarrow as pa
from hypothesis import given, settings
from hypothesis import strategies as st

from loaders.errors import Refusal
from loaders.formats.control_file import parse_control_file, read_control_file
from loaders.formats.fixed_width import open_fixed_width

SYNTAX = """* A comment that says DATA LIST.
DATA LIST FILE = 'C:\\my data\\file_v2.txt' /
  id 1-3 (A)
  a 4 - 8 (F,2)  b 9
  c 10-12 (1).
var lab id 'Mother''s ' + "id" / a "A. B"
VALUE LABELS
  a to c 1 "one" '02' 'two' -9 "none"
  /id "007" "Bond".
add value labels b 3 "three".
miss val a (9997, 9998) / b c (LO thru -1, 9).
recode a (1=2).
"""


def test_the_syntax_gives_columns_labels_and_missing_codes():
    control = parse_control_file(SYNTAX, "control.sps")
    name, a, b, c = control.fields
    assert control.data_file == "file_v2.txt"
    assert [(f.start, f.end, f.decimals) for f in control.fields] == [(0, 3, 0), (3, 8, 2), (8, 9, 0), (9, 12, 1)]
    assert (name.variable.label, name.variable.value_labels, a.variable.label) == (
        "Mother's id",
        {"007": "Bond"},
        "A. B",
    )
    assert b.variable.value_labels == {"1": "one", "2": "two", "-9": "none", "3": "three"}
    assert a.variable.missing_codes == ("9997", "9998")
    assert (c.variable.missing_codes, c.variable.missing_range) == (("9",), (-np.inf, -1))


def test_decimals_are_implied_only_without_a_point_and_not_for_missing_codes(tmp_path):
    (tmp_path / "data.txt").write_bytes(b"\xef\xbb\xbf007 12341 -5\r\n\xe9  -1.25   .\r\n    99972 1.\r\n\r\n\x1a")
    [batch] = open_fixed_width(tmp_path / "data.txt", parse_control_file(SYNTAX, "")).batches(["ID", "A", "B", "C"])
    assert batch.to_pydict() == {
        "ID": ["007", "é", None],
        "A": [12.34, -1.25, 9997],
        "B": [1, None, 2],
        "C": [-0.5, None, 1],
    }


def test_every_real_control_file_parses_with_all_its_variables(data):
    paths = sorted((data / "official").glob("*/PISA*_SPSS_*.txt"))
    assert len(paths) == 12
    for path in paths:
        control, text = read_control_file(path), path.read_text("latin1")
        declared = re.findall(r"(?m)^\W*([A-Za-z]\w*)\s+\d+\s*-\s*\d+", text)
        assert [field.variable.name for field in control.fields] == [name.upper() for name in declared]
        variables = [field.variable for field in control.fields]
        assert np.mean([variable.label is not None for variable in variables]) > 0.9
        assert np.mean([bool(variable.value_labels) for variable in variables]) > 0.4
        assert np.mean([bool(variable.missing_codes) for variable in variables]) > 0.4


def test_the_real_student_file_reads_as_pandas_reads_it(data):
    directory = data / "official/pisa2012"
    control = read_control_file(directory / "PISA2012_SPSS_student.txt")
    names, spans = [f.variable.name for f in control.fields], [(f.start, f.end) for f in control.fields]
    expected = pd.read_fwf(
        directory / "INT_STU12_DEC03.txt", colspecs=spans, names=names, dtype=str, nrows=500, keep_default_na=False
    )
    actual = pa.concat_tables(open_fixed_width(directory / "INT_STU12_DEC03.txt", control).batches(names)).to_pandas()[
        :500
    ]
    for field in control.fields:
        cells = expected[field.variable.name].replace("", None)
        assert (
            actual[field.variable.name].equals(cells if field.variable.is_text else cells.astype(float))
            or cells.isna().all()
        )


FRAGMENTS = [*re.findall(r"\S+|\n", SYNTAX), "to", "(", ")", "'", '"', "thru", "-", "99999999999", "²", "all", "\0"]


@settings(max_examples=1500)
@given(
    st.lists(
        st.tuples(st.integers(0, len(SYNTAX)), st.integers(0, 12), st.sampled_from(FRAGMENTS) | st.text(max_size=4)),
        max_size=6,
    )
)
def test_corrupt_syntax_gives_valid_fields_or_a_refusal(edits):
    text = SYNTAX
    for index, removed_count, fragment in edits:
        text = f"{text[:index]} {fragment} {text[index + removed_count :]}"
    try:
        assert all(0 <= field.start < field.end for field in parse_control_file(text, "control.sps").fields)
    except Refusal as refusal:
        assert str(refusal).startswith("control.sps: ")
