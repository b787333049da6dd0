import re
import unicodedata

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from loaders.errors import Refusal
from tests.loaders.raw_tables import read_raw_content
from tests.loaders.sample_tables import ITEMS, RESPONSES


def transform_header(transform):
    return lambda text: transform(text.partition("\n")[0]) + "\n" + text.partition("\n")[2]


def add_row_numbers(text):
    return "".join(f'"{number or ""}",{line}\n' for number, line in enumerate(text.splitlines()))


# In the order in which they can be combined.
VARIANTS = {
    "scores as 1.0": lambda text: re.sub(r"(?m),([0129])$", r",\1.0", text),
    "NA for empty": lambda text: re.sub(r",(?=,)", ",NA", text),
    "a point for empty": lambda text: re.sub(r",(?=,)", ",.", text),
    "letter case in categories": lambda text: text.replace("0.5,multiple choice", "0.5,Multiple  Choice").replace(
        "B,math", "B,Math"
    ),
    "letter case in headers": transform_header(str.swapcase),
    "spaces in headers": transform_header(lambda line: line.replace("_", " ")),
    "spaces around cells": lambda text: text.replace(",", " , "),
    "R's row numbers": add_row_numbers,
    "semicolons and decimal commas": lambda text: re.sub(r"(\d)\.(\d)", r"\1,\2", text.replace(",", ";")),
    "title rows": lambda text: "Results 2012, final\n\n" + text,
    "empty rows": lambda text: text.replace("\n", "\n\n", 4) + " \n",
    "Windows line ends": lambda text: text.replace("\n", "\r\n"),
}
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "windows-1252"]


def encode_variant(text, variants, encoding):
    for name, transform in VARIANTS.items():
        text = transform(text) if name in variants else text
    return text.encode(encoding)


@pytest.mark.parametrize("variant", VARIANTS)
def test_each_csv_variant_loads_like_the_canonical_file(load_tables, sample_content, variant):
    variant_db = load_tables(
        encode_variant(RESPONSES, [variant], "utf-8"), encode_variant(ITEMS, [variant], "utf-8"), db="déjà vu.duckdb"
    )
    assert read_raw_content(variant_db) == sample_content


@settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.sets(st.sampled_from(list(VARIANTS)), min_size=3), st.sampled_from(ENCODINGS))
def test_csv_variants_combine_in_any_encoding(load_tables, sample_content, variants, encoding):
    variant_db = load_tables(
        encode_variant(RESPONSES, variants, encoding), encode_variant(ITEMS, variants, encoding), db="variant.duckdb"
    )
    assert read_raw_content(variant_db) == sample_content


def test_typographic_minus_signs_and_decomposed_accents_are_read(load_tables, sample_content):
    variant_db = load_tables(RESPONSES.replace("-", "−"), unicodedata.normalize("NFD", ITEMS), db="variant.duckdb")
    assert read_raw_content(variant_db) == sample_content


def test_a_point_among_decimal_commas_is_ambiguous(load_tables):
    with pytest.raises(Refusal, match="weight has the value 1.250, whose separator may mark decimals or thousands"):
        load_tables("student_id;weight;escs;A;B;C\n1;1.250;0,5;1;1;1\n2;980;1;0;0;0\n")


def test_a_non_numeric_cell_in_a_numeric_column_is_reported(load_tables, caplog):
    caplog.set_level("INFO", "ilsa")
    load_tables("student_id,age,A,B,C\n" + "".join(f"{i},{15 if i else '#DIV/0!'},1,1,1\n" for i in range(20)))
    assert "age is loaded as text, since row 2 has #DIV/0!" in caplog.text
