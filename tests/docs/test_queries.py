"""The SQL examples in the docs run, and print the tables that the docs show."""

import re

import pytest

from tests.cli_runner import ROOT, query, run_cli

PAGES = {
    page: (ROOT / f"docs/{page}.md").read_text("utf-8")
    for page in ("functions", "estimates", "comparisons", "profiles", "cookbook")
}
QUERIES = [
    pytest.param(sql, table, id=f"{page}-{index}")
    for page, text in PAGES.items()
    for index, (sql, table) in enumerate(re.findall(r"```sql\n([^`]*)```(?:\n\n```text\n([^`]*)```)?", text))
]


@pytest.mark.parametrize(("sql", "expected_table"), QUERIES)
def test_documented_queries_return_rows_and_print_the_documented_tables(
    real_warehouse, official_warehouse, sql, expected_table
):
    db = official_warehouse if "pisa2015" in sql else real_warehouse
    if expected_table:
        assert run_cli(db, "sql", "--format", "paper", sql).stdout.startswith(expected_table)
    else:
        assert len(query(db, sql)) > 0


@pytest.mark.parametrize(
    "cells",
    [
        "425 (3.9)",  # science, as published by the OECD
        "47.4 (2.6)  49.8 (2.4)",  # this row and the next two were computed with R's survey package
        "25.2 (1.1)   28.8 (0.8)    27.9 (0.9)",
        "398 (5.0)  409 (4.4)  421 (4.7)  456 (7.8)",
        "-47 (7.8)*",  # change in reading since 2012, as published
    ],
)
def test_cookbook_tables_match_independent_reference_values(cells):
    assert cells in PAGES["cookbook"]
