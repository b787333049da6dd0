"""`ilsa sql --out` and `--format paper`."""

from functools import partial

import pandas as pd
import pytest

from tests.cli_runner import query, run_cli
from tests.warehouse.conftest import UNSAFE_TEXT

MEANS_BY_SEX_QUERY = "from means('pisa2012', ['math'], group_by := ['sex']) where statistic = 'mean'"
READERS = {"xlsx": partial(pd.read_excel, engine="calamine"), "csv": pd.read_csv, "parquet": pd.read_parquet}


@pytest.mark.parametrize("suffix", READERS)
def test_a_result_is_saved_atomically_and_does_not_overwrite_a_foreign_file(real_warehouse, tmp_path, suffix):
    out = tmp_path / f"table.{suffix}"
    sql = f"select country, sex, estimate, se, n from ({MEANS_BY_SEX_QUERY})"
    out.write_text("mine")
    assert "--replace" in run_cli(real_warehouse, "sql", "--out", out, sql, status=2).stderr
    assert out.read_text() == "mine"
    run_cli(real_warehouse, "sql", "--out", out, "--replace", sql)
    pd.testing.assert_frame_equal(READERS[suffix](out), query(real_warehouse, sql), check_dtype=False)
    run_cli(real_warehouse, "sql", "--out", out, "from means('pisa2012', ['maths'])", status=2)
    assert len(READERS[suffix](out)) == 4


def test_saved_strings_are_not_formulas_and_lists_are_saved_as_text(small_warehouse, tmp_path):
    sql = "select label, [1, 2] as numbers from items limit 1"
    for suffix, expected in (("xlsx", UNSAFE_TEXT), ("csv", "'" + UNSAFE_TEXT)):
        run_cli(small_warehouse, "sql", "--out", tmp_path / f"a.{suffix}", sql)
        assert READERS[suffix](tmp_path / f"a.{suffix}").to_numpy().tolist() == [[expected, "[1, 2]"]]


def test_the_paper_format_has_a_row_per_country(real_warehouse, tmp_path):
    """The OECD published these means."""
    output = run_cli(
        real_warehouse, "sql", "--format", "paper", "from achievement where survey = 'pisa2012' and domain = 'math'"
    ).stdout
    assert [line.split()[-2:] for line in output.splitlines() if line[:3] in ("DEU", "TUR")] == [
        ["514", "(2.9)"],
        ["448", "(4.8)"],
    ]
    run_cli(real_warehouse, "sql", "--format", "paper", "--out", tmp_path / "a.xlsx", MEANS_BY_SEX_QUERY)
    saved_table = READERS["xlsx"](tmp_path / "a.xlsx")
    assert list(saved_table.columns) == ["country", "name", "female", "male"]
    assert list(saved_table.iloc[1]) == ["TUR", "Türkiye", "444 (5.7)", "452 (5.1)"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--out", "a.txt", "select 1"], "must end in .xlsx"),
        (["--out", "a.csv", "select 1; select 2"], "requires exactly one query"),
        (["--format", "paper", "from surveys"], "requires the columns"),
        (["--format", "paper", "select country, estimate, se from estimates"], "several rows for one cell"),
    ],
)
def test_invalid_output_requests_are_rejected(real_warehouse, tmp_path, arguments, message):
    assert message in run_cli(real_warehouse, "sql", *arguments, status=2, cwd=tmp_path).stderr
    assert not list(tmp_path.iterdir())
