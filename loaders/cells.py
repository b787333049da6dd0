"""Parses the cells of Arrow columns as text, identifiers or numbers, in the notations that spreadsheets use."""

import re
from contextlib import suppress

import pyarrow as pa
import pyarrow.compute as pc

from loaders.errors import Refusal
from loaders.source import Variable

type Column = pa.Array | pa.ChunkedArray

# Numbers within this relative distance are treated as one number that two programs rounded differently.
RELATIVE_TOLERANCE = 1e-6

NULL_VALUES = ("", ".", "NA", "N/A", "#N/A", "n/a", "NaN", "nan", "NULL", "#NULL!")
_NUMBER = r"^[-+−]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?$"
_WITH_THOUSANDS = r"^[-+−]?[1-9]\d{0,2}([.,' \x{a0}\x{202f}]\d{3})+([.,]\d+)?$"
_AMBIGUOUS_NUMBER = r"^[-+−]?[1-9]\d{0,2}[.,]\d{3}$"


def to_text(column: Column, null_values: tuple[str, ...] = NULL_VALUES) -> Column:
    """Return `column` as trimmed text, with null for the values in `null_values`. Integral doubles lose their `.0`."""
    if pa.types.is_floating(column.type):
        is_integral = pc.and_(pc.equal(pc.floor(column), column), pc.less(pc.abs(column), 2.0**62))
        if pc.all(is_integral).as_py() is not False:
            return column.cast(pa.int64(), safe=False).cast(pa.string())
    trimmed = pc.utf8_trim_whitespace(column.cast(pa.string()))
    return pc.if_else(pc.is_in(trimmed, pa.array(null_values)), None, trimmed)


def to_identifier(column: Column, null_values: tuple[str, ...] = NULL_VALUES) -> Column:
    """Return `column` as text that keeps leading zeros, without the `.0` of ids that were saved as doubles."""
    return pc.replace_substring_regex(to_text(column, null_values), r"^(\d+)[.,]0$", r"\1")


def normalize_code(cell: str) -> str:
    """Return the canonical form in which a code is compared: `1.0` and `1,0` become `1`."""
    return re.sub(r"^([-+]?\d+)[.,]0*$", r"\1", cell.strip())


def parse_numbers(column: Column, location: str, decimal_mark: str | None = ".") -> Column | None:
    """Return `column` as doubles, or None if a cell is not a number.

    Args:
        column: A text column. Any other is returned unchanged.
        location: The file and column, for the error message.
        decimal_mark: The file's decimal mark, or None if it is unknown.

    Raises:
        Refusal: A separator may be a decimal mark or a thousands separator.
    """
    if not pa.types.is_string(column.type):
        return column
    cells = to_text(column)
    if find_first_non_number(cells.slice(0, 100)) is not None:
        return None
    if decimal_mark == ".":
        with suppress(pa.ArrowInvalid):  # a fast path for most columns
            return cells.cast(pa.float64())
    if find_first_non_number(cells) is not None:
        return None
    cells_by_mark = {
        mark: marked_cells for mark in ".," if len(marked_cells := cells.filter(pc.match_substring(cells, mark)))
    }
    for mark, marked_cells in cells_by_mark.items():
        if mark != decimal_mark and (
            len(cells_by_mark) > 1 or pc.all(pc.match_substring_regex(marked_cells, _AMBIGUOUS_NUMBER)).as_py()
        ):
            raise Refusal(
                f"{location} has the value {marked_cells[0]}, whose separator may mark decimals or thousands. "
                "Write all numbers with the same decimal mark, and no thousands separator."
            )
    return pc.replace_substring(pc.replace_substring(cells, ",", "."), "−", "-").cast(pa.float64())


def find_first_non_number(cells: Column) -> int | None:
    """Return the index of the first of the text `cells` that is not a number, or None."""
    index = pc.index(pc.match_substring_regex(cells, _NUMBER), False).as_py()
    return None if index < 0 else index


def select_non_numbers(cells: Column) -> Column:
    """Return the text `cells` that are not numbers."""
    return cells.filter(pc.invert(pc.match_substring_regex(cells, _NUMBER)))


def has_leading_zero(column: Column) -> bool:
    """Return True if `column` is text and has a cell such as `007`."""
    return pa.types.is_string(column.type) and bool(pc.any(pc.match_substring_regex(column, r"^\s*0\d")).as_py())


def mask_missing(column: Column, variable: Variable) -> Column:
    """Return `column` with null for the missing codes and the missing range of `variable`."""
    if variable.missing_codes:
        column = pc.if_else(pc.is_in(column, pa.array(variable.missing_codes).cast(column.type)), None, column)
    if variable.missing_range:
        low, high = variable.missing_range
        column = pc.if_else(pc.and_(pc.greater_equal(column, low), pc.less_equal(column, high)), None, column)
    return column


def apply_value_labels(column: Column, variable: Variable) -> Column:
    """Return `column` with each code replaced by its value label in `variable`, if it has one."""
    if not variable.value_labels:
        return column
    codes = pc.replace_substring_regex(to_text(column), r"^(-?\d+)[.,]0+$", r"\1")
    indices = pc.index_in(codes, pa.array(list(variable.value_labels), pa.string()))
    return pc.coalesce(pa.array(list(variable.value_labels.values()), pa.string()).take(indices), codes)


def compute_numeric_share(column: Column) -> float:
    """Return the share of cells that are numbers, with or without thousands separators."""
    return pc.mean(pc.match_substring_regex(to_text(column), f"{_NUMBER}|{_WITH_THOUSANDS}")).as_py() or 0.0
