"""Infers the column types of a table, which delimited text and workbooks do not store."""

from collections.abc import Collection, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from loaders import cells
from loaders.context import FileContext
from loaders.formats.sheet import Sheet
from loaders.formatting import format_truncated_list
from loaders.missing_codes import WORD_REASON, Codes, warn_of_detected_codes, warn_of_requested_codes
from loaders.roles import NUMERIC_ROLES
from loaders.source import Source, Variable, normalize_name
from loaders.studies import is_draw_or_replicate
from loaders.value_labels import is_missing_label

_MAX_WORD_COUNT = 20  # a column with more distinct words is text, and not numbers with missing-value words


def convert_columns(
    sheet: Sheet, roles: Mapping[str, Variable], item_names: Collection[str], context: FileContext
) -> Source:
    """Return `sheet` as a source whose numeric columns are doubles.

    Args:
        sheet: The table as it was read.
        roles: The column of each role. Weights and jackknife columns must be numeric, and identifiers stay text.
        item_names: The item columns, which are not converted.
        context: The options of the load, and the list that receives warnings.
    """
    numeric_names = {variable.name for variable in sheet.variables if is_draw_or_replicate(variable.name)} - set(
        item_names
    )
    numeric_names |= {roles[role].name for role in NUMERIC_ROLES if role in roles}
    unconverted_names = {*item_names, *(variable.name for role, variable in roles.items() if role != "male")}
    names = [
        v.name for v in sheet.variables if v.is_text and (v.name in numeric_names or v.name not in unconverted_names)
    ]
    sheet = _remove_missing_words(sheet, names, context)
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        numbers = {
            v.name: pool.submit(sheet.require_numbers, v.name) for v in sheet.variables if v.name in numeric_names
        }

    columns = {}
    for variable in sheet.variables:
        if variable.name in numeric_names:
            columns[variable.name] = numbers[variable.name].result()
        elif variable.name in unconverted_names or not variable.is_text:
            columns[variable.name] = sheet.table[variable.name]
        else:
            columns[variable.name] = _convert_background(sheet, variable, context.warnings)
    columns |= _restore_comma_lists(sheet, columns, numeric_names, context)
    variables = [replace(v, is_text=pa.types.is_string(columns[v.name].type)) for v in sheet.variables]
    return Source.from_table(sheet.name, variables, pa.table(columns), sheet.row_numbers)


def _remove_missing_words(sheet: Sheet, names: Collection[str], context: FileContext) -> Sheet:
    """Return `sheet` with null for the missing words of each column in `names` whose other cells are all numbers."""
    options = context.options.missing
    variables = {variable.name: variable for variable in sheet.variables}
    table = sheet.table
    declared_words: Codes = {}
    detected_words: Codes = {}
    for name in names:
        variable, column_codes = variables[name], options.column_codes.get(normalize_name(name))
        if column_codes == () or variable.value_labels or variable.missing_codes or _is_float_text(table[name]):
            continue
        distinct = cells.to_text(table[name].unique()).drop_null()
        words = cells.select_non_numbers(distinct).unique()
        if (
            not 0 < len(words) <= _MAX_WORD_COUNT
            or not cells.compute_numeric_share(distinct)
            or cells.has_leading_zero(distinct)
        ):
            continue
        codes = {code.lower() for code in (*options.codes, *(column_codes or ()))}
        undeclared_words = sorted(word for word in words.to_pylist() if word.lower() not in codes)
        if undeclared_words and not (options.detects_codes and all(map(is_missing_label, undeclared_words))):
            continue
        detected_words[name], declared_words[name] = (
            undeclared_words,
            sorted(set(words.to_pylist()) - set(undeclared_words)),
        )
        column = pc.if_else(pc.is_in(cells.to_text(table[name]), words), None, table[name])
        table = table.set_column(table.column_names.index(name), name, column)
        variables[name] = replace(variable, missing_words=tuple(pc.utf8_lower(words).to_pylist()))
    warn_of_detected_codes(context, detected_words, WORD_REASON)
    warn_of_requested_codes(context, declared_words)
    return replace(sheet, variables=list(variables.values()), table=table)


def _is_float_text(column: cells.Column) -> bool:
    """Return True if every cell is empty or a plain number, which is faster than finding the distinct values."""
    try:
        cells.to_text(column).cast(pa.float64())
    except pa.ArrowInvalid:
        return False
    return True


def _restore_comma_lists(
    sheet: Sheet, columns: Mapping[str, cells.Column], numeric_names: Collection[str], context: FileContext
) -> dict[str, cells.Column]:
    """Return as text the background columns with cells such as `1,2`, if the file's decimal mark is the point.

    Args:
        sheet: The columns as written.
        columns: The converted columns.
        numeric_names: The columns that must hold numbers.
        context: Receives a warning for each such column.
    """
    original_columns = {
        name: sheet.table[name] for name, column in columns.items() if not pa.types.is_string(column.type)
    }
    with_commas = [name for name, column in original_columns.items() if _contains_substring(column, ",")]
    if not with_commas or any(name in numeric_names for name in with_commas):
        return {}
    reference_columns = [
        column for name, column in original_columns.items() if sheet.decimal_mark == "." or name in numeric_names
    ]
    if not any(_contains_substring(cells.to_text(column), ".") for column in reference_columns):
        if sheet.decimal_mark == ".":
            context.warn(f"the commas in {format_truncated_list(with_commas)} are read as decimal marks.")
        return {}
    for name in with_commas:
        context.warn(f"{name} is loaded as text, since it has commas, and other columns have decimal points.")
    return {name: cells.to_text(original_columns[name]) for name in with_commas}


def _contains_substring(column: cells.Column, mark: str) -> bool:
    return pa.types.is_string(column.type) and bool(pc.any(pc.match_substring(column, mark)).as_py())


def _convert_background(sheet: Sheet, variable: Variable, warnings: list[str]) -> cells.Column:
    """Return numbers if every cell is one, unless leading zeros, labels or length show that they are identifiers."""
    column = sheet.table[variable.name]
    is_code = variable.value_labels or variable.missing_codes or cells.has_leading_zero(column)
    numbers = None if is_code else sheet.try_parse_numbers(variable.name, column, warnings)
    return cells.to_text(column) if numbers is None or (pc.max(pc.abs(numbers)).as_py() or 0) >= 2**53 else numbers
