"""Reads CSV and TSV files, optionally gzipped."""

import csv
import re
from dataclasses import replace
from itertools import islice, product
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from loaders import cells
from loaders.context import FileContext
from loaders.errors import Refusal
from loaders.formats.sheet import HEADER_SEARCH_ROWS, HeaderRule, Sheet
from loaders.limits import require_unpackable

SEPARATORS = ",;\t|"
# A cell with a number whose separator cannot be a thousands separator, because it is not of the form 1,234.
_DECIMAL_NUMBER = rb"""[;\t|\r\n] *"?-?(?![1-9]\d{0,2}[.,]\d{3}\b)\d+%b\d+"? *(?=[;\t|\r\n]|$)"""


def read_delimited(path: Path, header_rule: HeaderRule, context: FileContext) -> Sheet:
    """Read a table whose separator is the one with which `header_rule` finds the header."""
    data = context.decode(_read_decompressed(path)).encode()
    rows: dict[tuple[int, int, str], list[str]] = {}
    lines = islice(re.finditer(rb"([^\r\n]*)(\r\n|\r|\n|$)", data), HEADER_SEARCH_ROWS)
    for (number, line), separator in product(enumerate(lines, 1), SEPARATORS):
        row = next(csv.reader([line[1].decode()], delimiter=separator, skipinitialspace=separator != "\t"), [])
        rows[number, line.end(), separator] = row
        if header_rule.has_key(row, path.name):
            break
    number, body_start, separator = header_key = header_rule.find_header(rows, path.name)
    header = rows[header_key]
    body = pa.py_buffer(data)[body_start:]
    if columns := _read_with_row_names(path.name, body, separator, len(header), number):
        header = ["", *header]
        context.warn("its header is one cell short, as R writes it, so the first column is skipped as row numbers.")
    else:
        columns = _parse_columns(path.name, body, separator, len(header), number)
    if b'"' in data:
        _require_closed_quotes(path.name, columns, separator, number)
    sheet = Sheet.from_columns(path.name, header, columns, np.arange(len(columns[0])) + number + 1)
    return replace(sheet, decimal_mark=_find_decimal_mark(data, body_start, separator))


def _read_with_row_names(
    file_name: str, body: pa.Buffer, separator: str, header_length: int, header_row: int
) -> list[pa.ChunkedArray]:
    """Return the columns if every row starts with a row number that has no header cell, else an empty list."""
    try:
        columns = _parse_columns(file_name, body, separator, header_length + 1, header_row)
    except Refusal:
        return []
    row_names = cells.to_text(columns[0]).drop_null()
    are_row_numbers = pc.all(pc.utf8_is_digit(row_names)).as_py() and len(row_names.unique()) == len(row_names)
    has_trailing_separator = cells.to_text(columns[-1], ("",)).null_count == len(columns[-1])
    return columns if are_row_numbers and not has_trailing_separator else []


def _require_closed_quotes(file_name: str, columns: list[pa.ChunkedArray], separator: str, header_row: int) -> None:
    """Refuse a cell whose lines are whole rows, which an unmatched quote has joined."""
    for column in columns:
        for index in np.flatnonzero(pc.match_substring_regex(column, r"[\r\n]")):
            first, *other_lines = column[index].as_py().strip("\r\n").splitlines() or [""]
            # The end of the first row and the start of the last have the separators of one row.
            rows = [*filter(None, other_lines[:-1]), first + other_lines[-1]] if other_lines else []
            if 2 * sum(row.count(separator) == len(columns) - 1 for row in rows) > len(rows):
                raise Refusal(
                    f"{file_name}: a quote in row {header_row + index + 1} opens a cell that spans the next "
                    f"{len(other_lines):,} line(s), which look like whole rows. Remove or close the quote."
                )


def _find_decimal_mark(data: bytes, body_start: int, separator: str) -> str | None:
    """Return the decimal mark that the file's unambiguous numbers have, or None if they have both.

    Without such numbers it is the point, except between semicolons, which locales with decimal commas use.
    """
    if separator == "," or (separator != ";" and b"," not in data):
        return "."
    marks = [
        mark
        for mark in ".,"
        if mark.encode() in data and re.compile(_DECIMAL_NUMBER % re.escape(mark.encode())).search(data, body_start - 1)
    ]
    if len(marks) == 1:
        return marks[0]
    return None if marks or separator == ";" else "."


def _read_decompressed(path: Path) -> bytes:
    """Return the file's bytes. A first pass only counts them, so that an oversized file never fills the memory."""
    size = 0
    with pa.input_stream(path) as stream:
        while chunk := stream.read(1 << 24):
            require_unpackable(size := size + len(chunk), path)
    with pa.input_stream(path) as stream:
        return stream.read(size)


def _parse_columns(
    file_name: str, body: pa.Buffer, separator: str, column_count: int, header_row: int
) -> list[pa.ChunkedArray]:
    """Return the text columns of `body`, the bytes after the header in row `header_row`."""
    if not len(body):
        raise Refusal(f"{file_name}: it has a header but no rows.")
    ragged_rows = []

    def skip_if_blank(row: arrow_csv.InvalidRow) -> str:
        if row.text.strip(separator + " \t\x1a"):
            ragged_rows.append(row)
        return "error" if ragged_rows else "skip"

    names = [str(index) for index in range(column_count)]
    try:
        return arrow_csv.read_csv(
            pa.BufferReader(body),
            arrow_csv.ReadOptions(column_names=names, block_size=1 << 25, use_threads=False),
            arrow_csv.ParseOptions(
                delimiter=separator,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=skip_if_blank,
            ),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        ).columns
    except pa.ArrowInvalid:
        if not ragged_rows:
            raise
        raise Refusal(
            f"{file_name}: row {header_row + ragged_rows[0].number} has {ragged_rows[0].actual_columns} cells, but the header has "
            f"{column_count}. Look for a truncated line, an unclosed quote, or a '{separator}' in a cell without quotes."
        ) from None
