"""Matches missing codes to the values as a file stores them, and applies `--missing COLUMN=CODES`."""

import re
from collections.abc import Collection, Iterable
from dataclasses import replace

import numpy as np

from loaders import cells
from loaders.context import FileContext
from loaders.errors import Refusal
from loaders.formats.lettered_missing import LETTERED_RANGE
from loaders.formatting import format_option
from loaders.source import Source, Variable, format_code, normalize_name


def parse_number(code: str) -> float | None:
    """Return `code` as a number, or None if it is not numeric."""
    return float(code) if re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)", code.strip(), re.ASCII) else None


def round_to_storage(number: float, variable: Variable) -> float:
    """Return `number` as `variable` stores it: in single precision 99.9 is 99.9000015, and 99999999 is 1e8."""
    is_lettered = LETTERED_RANGE[0] <= number <= LETTERED_RANGE[1]
    return float(np.float32(number)) if variable.is_float32 and not is_lettered else number


def add_codes(variable: Variable, codes: Iterable[str]) -> Variable:
    """Return `variable` with `codes` among its missing codes."""
    if variable.is_float32:
        codes = [format_code(round_to_storage(float(code), variable)) for code in codes]
    merged_codes = tuple(dict.fromkeys((*variable.missing_codes, *codes)))
    return variable if merged_codes == variable.missing_codes else replace(variable, missing_codes=merged_codes)


def read_distinct_values(source: Source, variable: Variable) -> set[str | float]:
    """Return the values of a column, without null."""
    return {value for batch in source.batches([variable.name]) for value in batch[0].unique().drop_null().to_pylist()}


def match_code(code: str, values: Collection[str | float], variable: Variable) -> list[str]:
    """Return the spellings of `code` among the distinct `values` of `variable`. Letter case and `.0` are ignored."""
    if variable.is_text:
        return sorted(str(value) for value in values if cells.normalize_code(str(value)).lower() == code.lower())
    number = parse_number(code)
    return [code] if number is not None and round_to_storage(number, variable) in values else []


def add_column_codes(source: Source, variable: Variable, context: FileContext) -> Variable:
    """Add the codes that --missing gives for this column, and warn of each that matches no value.

    Raises:
        Refusal: A code is a word, and the column holds only numbers.
    """
    codes = context.options.missing.column_codes.get(normalize_name(variable.name), ())
    codes = tuple(code for code in codes if code.lower() not in variable.missing_words)
    values = read_distinct_values(source, variable) if codes else set()
    for code in codes:
        if not variable.is_text and parse_number(code) is None:
            raise Refusal(
                f"{source.name}: {variable.name} holds numbers, so the non-numeric code {code} in {format_option('missing')} is invalid."
            )
        spellings = match_code(code, values, variable)
        if not spellings:
            context.warn(
                f"{format_option('missing')} gives {variable.name} the code {code}, but no value of that column matches it."
            )
        variable = add_codes(variable, spellings or [code])
    return variable
