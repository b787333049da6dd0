"""Reads Annex A of PISA's technical reports: the items' classifications and international parameters."""

import re
from collections.abc import Iterator, Sequence

from loaders.official.item_sheets import Row, create_calibrated_item, find_column, read_cell, read_number
from loaders.store.items import ItemRow

_ITEM_ID = re.compile(r"([A-Z]{1,6}\d\w+)[\s*¹²³]*(\(dropped\))?", re.IGNORECASE)
_CATEGORIZATIONS = {
    "process": (r"cognitive process subscale", r"(cognitive )?process.*|aspect.*"),
    "source": (r"source subscale",),
    "text_format": (r"text format",),
    "text_type": (r"text type",),
    "content": (r"content.*",),
    "context": (r"context( 1| \(.*\))?|situation",),
    "competency": (r"competenc.*",),
    "knowledge": (r"knowledge.*",),
    "system": (r"system.*",),
    "depth": (r"depth of knowledge.*|cognitive demand.*",),
    "format": (r"item format.*",),
}


def is_annex(header: Row) -> bool:
    """Return True if the lower-case `header` is that of an Annex A sheet."""
    return find_column(header, r"item id in .*") is not None


def read_annex(header: Row, rows: Sequence[Row]) -> Iterator[tuple[str, ItemRow]]:
    """Yield (origin, item) for the `rows` below `header`. The parameters' titles may be in a second header row."""
    id_pattern = r"item id in .*output" if find_column(header, r"item id in .*output") is not None else r"item id in .*"
    if rows and not _ITEM_ID.fullmatch(read_cell(header, rows[0], id_pattern) or ""):
        header = [" ".join(lower.lower().split()) or upper for upper, lower in zip(header, rows[0], strict=True)]
    for row in rows:
        if not (match := _ITEM_ID.fullmatch(read_cell(header, row, id_pattern) or "")):
            continue
        item_id = match[1].upper()
        cells = {
            name: next(filter(None, (read_cell(header, row, title) for title in titles)), "").lower()
            for name, titles in _CATEGORIZATIONS.items()
        }
        cells["format"] = re.sub(r" ?[-–] ?(computer|human|auto)[ -](scored|coded)$", "", cells["format"])
        categories = {name: category for name, category in cells.items() if category}
        yield "information", ItemRow(item_id, is_scaled=False if match[2] else None, categories=categories)
        slope, difficulty, *steps = (
            read_number(header, row, title, item_id)
            for title in (r"slope.*|a", r"difficulty.*|b", *(rf"(step|d) ?{k}\b.*" for k in (1, 2, 3)))
        )
        if slope is not None or difficulty is not None:
            yield "parameters", create_calibrated_item(item_id, slope, difficulty, None, steps)
