"""Reads Excel and OpenDocument workbooks."""

import re
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
from python_calamine import CalamineWorkbook

from loaders.errors import Refusal
from loaders.formats.sheet import HEADER_SEARCH_ROWS, HeaderRule, Sheet
from loaders.formatting import format_truncated_list
from loaders.limits import require_unpackable
from loaders.source import format_code

type Rows = dict[int, list[str]]  # the rows that are not empty, by their numbers; all equally long


def read_cells(path: Path) -> dict[str, Rows]:
    """Return the non-empty rows of the workbook at `path` as text, by sheet name."""
    is_sparse = False
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            require_unpackable(sum(member.file_size for member in archive.infolist()), path)
            is_sparse = any(
                _read_declared_cell_count(archive, member) > member.file_size + 10**5 for member in archive.infolist()
            )
    return {
        name: _collect_non_empty_rows(rows)
        for name, rows in (_read_sparse_sheets if is_sparse else _read_dense_sheets)(path)
    }


def _read_declared_cell_count(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> int:
    """Return the number of cells in the range that a worksheet declares, or 0 for any other member."""
    with archive.open(member) as file:
        corner = re.search(rb'<(?:\w+:)?dimension ref="\w+:([A-Z]{1,3})(\d{1,7})"', file.read(4096))
    if not corner:
        return 0
    return int(corner[2]) * sum(
        (letter - ord("A") + 1) * 26**exponent for exponent, letter in enumerate(corner[1][::-1])
    )


def _read_dense_sheets(path: Path) -> Iterator[tuple[str, Iterable[Sequence[object]]]]:
    """Yield the sheets with Calamine, which is ten times as fast as openpyxl but allocates the whole cell range."""
    with CalamineWorkbook.from_path(path) as workbook:
        for name in workbook.sheet_names:
            yield name, workbook.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)


def _read_sparse_sheets(path: Path) -> Iterator[tuple[str, Iterable[Sequence[object]]]]:
    """Yield the sheets with openpyxl, whose memory use does not depend on the declared cell range."""
    from openpyxl import load_workbook

    with path.open("rb") as file:
        for sheet in load_workbook(file, read_only=True, data_only=True).worksheets:
            sheet.reset_dimensions()
            yield sheet.title, sheet.iter_rows(values_only=True)


def _format_cell(cell: object) -> str:
    return "" if cell is None else format_code(int(cell) if isinstance(cell, bool) else cell)


def _collect_non_empty_rows(rows: Iterable[Sequence[object]]) -> Rows:
    non_empty_rows = {}
    for number, row in enumerate(rows, 1):
        if row and any(texts := list(map(_format_cell, row))):
            while not texts[-1]:
                texts.pop()
            non_empty_rows[number] = texts
    width = max(map(len, non_empty_rows.values()), default=0)
    return {number: row + [""] * (width - len(row)) for number, row in non_empty_rows.items()}


def read_workbook(path: Path, header_rule: HeaderRule) -> Sheet:
    """Read the one sheet in which `header_rule` finds a header."""
    sheets = read_cells(path)
    top_rows = {
        (name, row_number): row
        for name, rows in sheets.items()
        for row_number, row in islice(rows.items(), HEADER_SEARCH_ROWS)
    }
    name, header_row = header_rule.find_header(top_rows, path.name)
    header_names = (
        header_rule.keys if header_rule.has_key(top_rows[name, header_row], path.name) else top_rows[name, header_row]
    )
    same_header = HeaderRule(list(filter(None, header_names)))
    names = list(dict.fromkeys(sheet for (sheet, _), row in top_rows.items() if same_header.has_key(row, path.name)))
    if len(names) > 1:
        raise Refusal(
            f"{path.name}: the sheets {format_truncated_list(names)} all have a column {same_header.keys[0]}. Save each as its own file."
        )
    header, body = (
        sheets[name][header_row],
        {row_number: row for row_number, row in sheets[name].items() if row_number > header_row},
    )
    columns = [pa.array([row[column] for row in body.values()], pa.string()) for column in range(len(header))]
    return Sheet.from_columns(path.name, header, columns, np.fromiter(body, int))
