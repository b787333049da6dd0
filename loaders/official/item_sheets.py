"""Reads the cells of the publishers' item workbooks by the titles of their columns."""

import re
from collections.abc import Sequence

from loaders.store.items import ItemRow

SCALE_CONSTANT = 1.7

type Row = Sequence[str]


def find_column(header: Row, pattern: str) -> int | None:
    """Return the index of the first title in `header` that matches `pattern` and is not that of a standard error."""
    titles = enumerate(header)
    return next((i for i, t in titles if re.fullmatch(pattern, t) and not re.search(r"\b(sd|se|error)\b", t)), None)


def read_cell(header: Row, row: Row, pattern: str) -> str | None:
    """Return the text of `row` in the column that matches `pattern`, or None if it is absent, empty or a dash."""
    column = find_column(header, pattern)
    return None if column is None or not row[column].strip("–—- ") else " ".join(row[column].split())


def read_number(header: Row, row: Row, pattern: str, item_id: str) -> float | None:
    """Return the cell of `read_cell` as a number or None. Raise ValueError, naming `item_id`, if it is invalid."""
    text = read_cell(header, row, pattern)
    if text and not re.fullmatch(r"[-−]?\d*[.,]?\d+(e-\d+)?", text):
        raise ValueError(f"item {item_id} has the non-numeric parameter {text}")
    return float(text.replace("−", "-").replace(",", ".")) if text else None


def create_calibrated_item(
    item_id: str, slope: float | None, location: float | None, guessing: float | None, steps: Sequence[float | None]
) -> ItemRow:
    """Return an item with published IRT parameters, converting the publishers' `steps` d to τ = −d."""
    tau = [-step for step in steps if step is not None]
    if slope is None or location is None or slope <= 0 or not 0 <= (guessing or 0) < (0.99 if not tau else 1e-9):
        raise ValueError(f"item {item_id} lacks a location, or has an impossible slope or guessing parameter")
    return ItemRow(
        item_id, max_score=len(tau) or 1, difficulty=location, steps=tau or None, slope=slope, guessing=guessing,
        scale_constant=SCALE_CONSTANT,
    )  # fmt: skip
