"""`--format paper`: formats a result as a publication table, with a row per country and cells such as 448 (4.8)."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Number
from statistics import median
from typing import Any

import duckdb

from loaders.errors import Refusal
from loaders.formatting import format_truncated_list

MAX_COLUMNS, MAX_CELLS = 200, 100_000
ALPHA = 0.05
MAX_TREND_NOTES = 6
# Result columns that identify a table row or describe an estimate. They are never keys of a table column.
_NON_KEY_COLUMNS = re.compile(
    r"survey|country|name|iso3|n|n_\w+|observed|expected|[pq]_value|is_conditioned|is_significant|link_\w+"
    r"|(from|to)_estimate|from_country|trend_note|averaged_countries|(\w+_)?rank"
)
type Row = Mapping[str, Any]
type RowKey = tuple[str | None, str]  # the survey and country of a table row


@dataclass(frozen=True)
class SignificanceTest:
    """The rule that marks a cell with an asterisk, and its description for the footnote."""

    description: str
    is_significant: Callable[[Row], bool]


@dataclass(frozen=True)
class PaperTable:
    """A formatted table.

    Attributes:
        title: The key values that all cells have in common.
        header: A header row for each key that varies between columns.
        rows: The formatted cells of each row.
        stub_count: The number of leading columns that identify a row (survey, country, name).
        footnote: The explanation of the notation.
    """

    title: str
    header: list[list[str]]
    rows: list[list[str]]
    stub_count: int
    footnote: str

    def __str__(self) -> str:
        widths = [max(map(len, column)) for column in zip(*self.header, *self.rows, strict=True)]

        def format_line(cells: list[str]) -> str:
            return "  ".join(
                cell.ljust(width) if index < self.stub_count else cell.rjust(width)
                for index, (cell, width) in enumerate(zip(cells, widths, strict=True))
            ).rstrip()

        rule = "─" * (sum(widths) + 2 * len(widths) - 2)
        return "\n".join(
            [self.title, rule, *map(format_line, self.header), rule, *map(format_line, self.rows), rule, self.footnote]
        ).strip()

    def to_relation(self) -> duckdb.DuckDBPyRelation:
        """Return the table as a relation of strings, with the header rows merged and the title and footnote as last rows."""
        import pyarrow as pa

        names = [", ".join(filter(None, column)) for column in zip(*self.header, strict=True)]
        notes = [[note, *[""] * (len(names) - 1)] for note in (self.title, self.footnote) if note]
        columns = [[cell.strip() or None for cell in column] for column in zip(*self.rows, *notes, strict=True)]
        return duckdb.from_arrow(pa.table([pa.array(column, pa.string()) for column in columns], names))


def build_paper_table(connection: duckdb.DuckDBPyConnection, result: duckdb.DuckDBPyRelation) -> PaperTable:
    """Return `result` as a publication table.

    Args:
        connection: A connection to the warehouse, for the country names and significance levels.
        result: A relation with the columns `country` and `se`. Its estimates are in the column `estimate`, or else in
            the column before `se`.
    """
    columns = result.columns
    if "country" not in columns or "se" not in columns[1:]:
        raise Refusal(
            f"--format paper requires the columns country, estimate and se; got {format_truncated_list(columns, 12)}."
        )
    estimate_column = "estimate" if "estimate" in columns else columns[columns.index("se") - 1]
    rows = [dict(zip(columns, row, strict=True)) for row in result.limit(MAX_CELLS + 1).fetchall()]
    if not 0 < len(rows) <= MAX_CELLS:
        raise Refusal(f"--format paper requires 1 to {MAX_CELLS:,} rows; got {'more' if rows else 'none'}.")
    if not all(isinstance(row[name], Number | None) for row in rows for name in (estimate_column, "se")):
        raise Refusal(f"--format paper requires numeric values in the columns {estimate_column} and se.")
    keys = [
        name
        for index, (name, column_type) in enumerate(zip(columns, result.types, strict=True))
        if not _NON_KEY_COLUMNS.fullmatch(name) and (index < columns.index(estimate_column) or column_type == "VARCHAR")
    ]
    # The columns of group_by precede variable, and may have the names of a result's own keys, such as level.
    grouping_columns = keys[: keys.index("variable")] if "variable" in keys else []
    rows_by_column = _group_by_column(rows, keys)
    headings = [
        _format_headings(next(iter(column.values())), keys, grouping_columns) for column in rows_by_column.values()
    ]
    test = _select_test(connection, rows)
    varying_keys = [key for key in headings[0] if len({heading[key] for heading in headings}) > 1]
    stubs = _build_stubs(connection, rows)
    cells = [_format_cells(column, estimate_column, test) for column in rows_by_column.values()]
    shared_headings = {"survey": rows[0].get("survey") if "survey" not in stubs else None, **headings[0]}
    header = [[*[""] * len(stubs), *(heading[key] for heading in headings)] for key in varying_keys] or [
        [*[""] * len(stubs), estimate_column]
    ]
    header[-1][: len(stubs)] = stubs
    row_keys = list(stubs["country"])
    return PaperTable(
        ", ".join(heading for key, heading in shared_headings.items() if heading and key not in varying_keys),
        header,
        [
            [*(stub[row_key] for stub in stubs.values()), *(column.get(row_key, "") for column in cells)]
            for row_key in row_keys
        ],
        len(stubs),
        _format_footnote(rows, test),
    )


def _get_row_key(row: Row) -> RowKey:
    return row.get("survey"), row["country"]


def _group_by_column(rows: Sequence[Row], keys: Sequence[str]) -> dict[str, dict[RowKey, Row]]:
    """Return the result row of each cell, by table column (a combination of values of `keys`) and table row."""
    rows_by_column: dict[str, dict[RowKey, Row]] = {}
    for row in rows:
        column = rows_by_column.setdefault(repr([row[key] for key in keys]), {})
        if column.setdefault(_get_row_key(row), row) is not row:
            raise Refusal(
                f"--format paper: {row['country']} has several rows for one cell. Select the columns that distinguish them, "
                "and alias a grouping column that has a reserved name, such as name, rank or n_books."
            )
    if len(rows_by_column) > MAX_COLUMNS:
        raise Refusal(
            f"--format paper: the table would have {len(rows_by_column):,} columns, and the limit is {MAX_COLUMNS}. Filter the result with WHERE."
        )
    return rows_by_column


def _format_headings(row: Row, keys: Sequence[str], grouping_columns: Sequence[str]) -> dict[str, str]:
    """Return the heading of each key. A label replaces its code; a bare number or Boolean follows its column's name."""
    result_keys = [key for key in keys if key not in grouping_columns]
    label_columns = {key: f"{key}_label" for key in keys if f"{key}_label" in keys}
    if "label" in result_keys and (
        code_column := next((key for key in ("value", "level") if key in result_keys), None)
    ):
        label_columns[code_column] = "label"
    headings = {}
    for key in keys:
        if key in label_columns.values():
            continue
        value, label = row[key], row[label_columns[key]] if key in label_columns else None
        if value is None:
            is_optional = key in result_keys and key in ("level", "term", "label", "scaling", "from_survey")
            headings[key] = "" if is_optional else f"{key} missing"
        elif key == "scaling" and value in ("official", "(draws)"):
            headings[key] = ""
        elif key == "from_survey" and key in result_keys:
            headings[key] = f"change since {value}"
        elif isinstance(value, str) and not value.isdigit():
            headings[key] = label or value
        else:
            headings[key] = label or f"{key} {str(value).lower().removesuffix('.0')}"
    return {key: " ".join(str(heading).split()) for key, heading in headings.items()}


def _select_test(connection: duckdb.DuckDBPyConnection, rows: Sequence[Row]) -> SignificanceTest | None:
    """Return the result's own test: is_significant, else q_value at the survey's alpha, else p_value at ALPHA."""
    test = None
    if any(row.get("q_value") is not None for row in rows):
        alphas = dict(
            connection.sql("select distinct survey, alpha from intermediate.int_profile_categories").fetchall()
        )
        default_alpha = min(alphas.values(), default=ALPHA)

        def get_alpha(row: Row) -> float:
            return float(alphas.get(row.get("survey"), default_alpha))

        thresholds = " or ".join(f"{alpha:g}" for alpha in sorted(set(map(get_alpha, rows))))
        test = SignificanceTest(
            f"q < {thresholds} (Benjamini–Hochberg)",
            lambda row: row["q_value"] is not None and row["q_value"] < get_alpha(row),
        )
    elif "p_value" in rows[0]:
        test = SignificanceTest(f"p < {ALPHA}", lambda row: row["p_value"] is not None and row["p_value"] < ALPHA)
    if "is_significant" in rows[0] and (
        test is None or any(bool(row["is_significant"]) != test.is_significant(row) for row in rows)
    ):
        return SignificanceTest("is_significant is true", lambda row: bool(row["is_significant"]))
    return test


def _build_stubs(connection: duckdb.DuckDBPyConnection, rows: Sequence[Row]) -> dict[str, dict[RowKey, str]]:
    """Return the stub columns by heading: `country`, plus `survey` if it varies and `name` if it differs from the code."""
    row_keys = list(dict.fromkeys(map(_get_row_key, rows)))
    country_names = {
        (survey, code): name
        for survey, code, name in connection.sql("select survey, country, name from main.countries").fetchall()
    }
    stubs: dict[str, dict[RowKey, str]] = {}
    if len({survey for survey, _ in row_keys}) > 1:
        stubs["survey"] = {row_key: str(row_key[0]) for row_key in row_keys}
    stubs["country"] = {row_key: str(row_key[1]) for row_key in row_keys}
    if any(country_names.get(row_key, row_key[1]) != row_key[1] for row_key in row_keys):
        stubs["name"] = {row_key: country_names.get(row_key, "") for row_key in row_keys}
    return stubs


def _format_cells(
    column: Mapping[RowKey, Row], estimate_column: str, test: SignificanceTest | None
) -> dict[RowKey, str]:
    decimals, se_decimals = _choose_decimals(list(column.values()), estimate_column)
    cells = {}
    for row_key, row in column.items():
        cell = f"{_format_number(row[estimate_column], decimals)} ({_format_number(row['se'], se_decimals)})"
        if row.get("highest_rank"):
            cell += f" [{row['highest_rank']}–{row.get('lowest_rank')}]"
        if test:
            cell += "*" if test.is_significant(row) else " "
        cells[row_key] = cell
    return cells


def _choose_decimals(rows: Sequence[Row], estimate_column: str) -> tuple[int, int]:
    """Return the numbers of decimals of a column's estimates and of their standard errors.

    As in the international reports, scores have none, percentages have one, and indices have two or more.
    """
    if re.match(r"percent|ep$", str(rows[0].get("statistic", estimate_column))):
        return 1, 1
    median_se = median([row["se"] for row in rows if row["se"]] or [0])
    if median_se >= 1 or max(abs(row[estimate_column] or 0) for row in rows) >= 100:
        return 0, 1
    decimals = max(2, -math.floor(math.log10(median_se))) if median_se > 1e-9 else 2
    return decimals, decimals


def _format_number(value: Any, decimals: int) -> str:
    return "–" if value is None else f"{value:z.{decimals}f}"


def _format_footnote(rows: Sequence[Row], test: SignificanceTest | None) -> str:
    notes = ["Standard errors are in parentheses."]
    if any(row["se"] is None for row in rows):
        notes.append("–: none can be given, as for a group of under 30 students or 5 schools.")
    if test:
        notes.append(f"*: {test.description}.")
    if "highest_rank" in rows[0]:
        notes.append("The range of ranks is in brackets.")
    trend_notes = list(dict.fromkeys(str(row["trend_note"]) for row in rows if row.get("trend_note")))
    notes += trend_notes[:MAX_TREND_NOTES]
    if len(trend_notes) > MAX_TREND_NOTES:
        notes.append(f"The column trend_note has {len(trend_notes) - MAX_TREND_NOTES} more.")
    return " ".join(notes)
