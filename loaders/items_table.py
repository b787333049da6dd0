"""Reads and validates an items table, which has one row per item."""

import math
import re
import unicodedata
from typing import Any

import pyarrow as pa

from loaders import cells
from loaders.context import FileContext
from loaders.errors import Refusal
from loaders.formats.sheet import HeaderRule, Sheet
from loaders.formats.tables import Table, read_table
from loaders.limits import MAX_CATEGORIES, MAX_CATEGORIZATIONS, MAX_COLUMNS, MAX_ITEM_SCORE, require_at_most
from loaders.options import ReadOptions
from loaders.source import normalize_name
from loaders.store.items import ItemRow

_NUMERIC_COLUMN = re.compile(r"max_score|difficulty|step_[1-9]\d*|slope|guessing|scale_constant")
_KEY_COLUMN = re.compile(r"key|codes_(0|[1-9]\d*)")
_BOOLEANS = {
    **dict.fromkeys(("true", "t", "yes", "y", "1"), "true"),
    **dict.fromkeys(("false", "f", "no", "n", "0"), "false"),
}
_TEXT_COLUMNS = ("item_id", "domain", "label")


def read_items_table(path: Table, warnings: list[str], encoding: str | None = None) -> list[ItemRow]:
    """Return the items of a table.

    Args:
        path: The file or DataFrame.
        warnings: The list that receives warnings.
        encoding: The encoding of --encoding, if any.
    """
    sheet = read_table(path, HeaderRule(["item_id"]), FileContext(path.name, ReadOptions(encoding=encoding), warnings))
    columns = {
        normalize_name(variable.name): _read_column(sheet, normalize_name(variable.name), warnings)
        for variable in sheet.variables
    }
    if "key" in columns and "codes_1" in columns:
        pairs = list(zip(columns["codes_1"], columns.pop("key"), strict=True))
        for number, (codes, key) in zip(sheet.row_numbers, pairs, strict=True):
            if codes and key and codes.upper() != key.upper():
                raise Refusal(f"{sheet.name}: row {number} has the key {key} but codes_1 {codes}. Keep one.")
        columns["codes_1"] = [codes or key for codes, key in pairs]
    elif "key" in columns:
        columns["codes_1"] = columns.pop("key")
    categorizations = list(filter(_is_categorization, columns))
    require_at_most(len(sheet.table), MAX_COLUMNS, "items", sheet.name)
    require_at_most(len(categorizations), MAX_CATEGORIZATIONS, "columns of categories", sheet.name)
    for name in categorizations:
        if cells.compute_numeric_share(pa.array(columns[name], pa.string())) < 1:
            require_at_most(len(set(columns[name]) - {None}), MAX_CATEGORIES, f"categories in {name}", sheet.name)
    for name in {"domain", *categorizations} & columns.keys():
        _require_consistent_spelling(sheet.name, name, columns[name])
    items = []
    first_row_numbers: dict[str, int] = {}
    for number, values in zip(sheet.row_numbers, zip(*columns.values(), strict=True), strict=True):
        row = {name: value for name, value in zip(columns, values, strict=True) if value is not None}
        if "item_id" not in row:
            raise Refusal(f"{sheet.name}: row {number} has no item_id.")
        name = normalize_name(row["item_id"])
        if name in first_row_numbers:
            raise Refusal(
                f"{sheet.name}: item {row['item_id']} is in rows {first_row_numbers[name]} and {number}. Keep one."
            )
        first_row_numbers[name] = number
        try:
            items.append(_parse_item(row))
        except ValueError as error:
            raise Refusal(f"{sheet.name}: item {row['item_id']} in row {number} {error}.") from None
    return items


def _read_column(sheet: Sheet, name: str, warnings: list[str]) -> list[Any]:
    """Return the values of the column `name`, parsed as its name requires."""
    variable = sheet.get_variable(name)
    column = cells.mask_missing(sheet.table[variable.name], variable)
    if _NUMERIC_COLUMN.fullmatch(name):
        return cells.mask_missing(sheet.require_numbers(name), variable).to_pylist()
    if name == "item_id":
        return cells.to_identifier(column, ("",)).to_pylist()
    column = cells.apply_value_labels(column, variable) if name == "domain" or _is_categorization(name) else column
    if name in _TEXT_COLUMNS or _KEY_COLUMN.fullmatch(name):
        return cells.to_text(column).to_pylist()
    numbers = None if cells.has_leading_zero(column) else sheet.try_parse_numbers(name, column, warnings)
    categories = cells.to_text(column if numbers is None else numbers).to_pylist()
    return [category and " ".join(category.split()) for category in categories]


def _require_consistent_spelling(file: str, column: str, values: list[str | None]) -> None:
    """Refuse values that differ only in trailing punctuation or Unicode form, which would be separate categories."""
    spellings: dict[str, str] = {}
    for value in filter(None, values):
        first = spellings.setdefault(unicodedata.normalize("NFKC", value).lower().rstrip(".,;: "), value)
        if first.lower() != value.lower():
            raise Refusal(
                f"{file}: {column} has both '{first}' and '{value}'. Use one spelling, or clearly distinct names."
            )


def _get_numbered_values(row: dict[str, Any], prefix: str) -> list[Any] | None:
    """Return the values of the columns `prefix`_1, `prefix`_2, ... in `row`, or None if there are none."""
    count = sum(bool(re.fullmatch(rf"{prefix}_[1-9]\d*", name)) for name in row)
    for number in range(1, count + 1):
        if f"{prefix}_{number}" not in row:
            raise ValueError(f"lacks {prefix}_{number} but has a later one")
    return [row[f"{prefix}_{number}"] for number in range(1, count + 1)] or None


def _parse_item(row: dict[str, Any]) -> ItemRow:
    """Return the item of a `row` without nulls. Raise ValueError with the end of a message if it is invalid."""
    steps, codes = _get_numbered_values(row, "step"), _get_numbered_values(row, "codes")
    if "codes_0" in row and not codes:
        raise ValueError("has codes_0 but no codes_1")
    scores_by_source = {"max_score": row.get("max_score"), "its codes": len(codes) if codes else None}
    if "difficulty" in row:
        scores_by_source["its steps"] = len(steps or [0])
    declared_scores = {source: score for source, score in scores_by_source.items() if score is not None}
    if len(set(declared_scores.values())) > 1:
        raise ValueError(
            "has " + " but ".join(f"{score:g} point(s) by {source}" for source, score in declared_scores.items())
        )
    max_score = next(iter(declared_scores.values()), None)
    if max_score is not None and max_score not in range(1, MAX_ITEM_SCORE + 1):
        raise ValueError(f"has max_score {max_score:g}, which must be a whole number from 1 to {MAX_ITEM_SCORE}")
    _check_parameters(row, max_score)
    if "is_routing" in row:
        if (boolean := _BOOLEANS.get(row["is_routing"].lower())) is None:
            raise ValueError(f"has is_routing {row['is_routing']}, which must be true or false")
        row["is_routing"] = boolean
    return ItemRow(
        row["item_id"],
        row["domain"].lower() if "domain" in row else None,
        row.get("label"),
        int(max_score) if max_score else None,
        row.get("difficulty"),
        steps,
        row.get("slope"),
        row.get("guessing"),
        row.get("scale_constant"),
        categories={name: value for name, value in row.items() if _is_categorization(name)},
        written_codes=codes and [row.get("codes_0"), *codes],
    )


def _is_categorization(name: str) -> bool:
    """Return True for a column of categories. is_routing is stored as one too, and the dbt models separate it."""
    return not (name in _TEXT_COLUMNS or _NUMERIC_COLUMN.fullmatch(name) or _KEY_COLUMN.fullmatch(name))


def _check_parameters(row: dict[str, Any], max_score: float | None) -> None:
    """Raise ValueError if the IRT parameters in `row` are incomplete or out of range."""
    for name, value in row.items():
        if not _NUMERIC_COLUMN.fullmatch(name) or name == "max_score":
            continue
        if not math.isfinite(value) or abs(value) > 50:
            raise ValueError(f"has {name} {value:g}, which is outside the range -50 to 50 of a logit scale")
        if name in ("slope", "scale_constant") and value <= 0:
            raise ValueError(f"has {name} {value:g}, which must be positive")
        if "difficulty" not in row and name != "scale_constant" and value != (1 if name == "slope" else 0):
            raise ValueError(f"has {name} but no difficulty; give all its parameters, or none to have it calibrated")
    if not 0 <= row.get("guessing", 0) < 1:
        raise ValueError(f"has guessing {row['guessing']:g}, which must be from 0 to below 1")
    if row.get("guessing") and max_score != 1:
        raise ValueError("has guessing, which is only valid for items with max_score 1")
