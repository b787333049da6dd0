"""Reads the publishers' item workbooks: the IEA's item information and parameters, and the OECD's Annex A."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from loaders.errors import Refusal
from loaders.formats.sheet import HEADER_SEARCH_ROWS
from loaders.formats.tables import translate_read_errors
from loaders.formats.workbook import read_cells
from loaders.official.annex import is_annex, read_annex
from loaders.official.item_sheets import Row, create_calibrated_item, find_column, read_cell, read_number
from loaders.official.names import parse_workbook_cycle
from loaders.store.items import ItemRow

_ITEM_ID = re.compile(r"([MSRLE][A-Z]?\d\d[A-Z\d]{3,7})[\s*¹²³]*", re.IGNORECASE)
_PAPER_ITEM = re.compile(r"[MSR]P?\d")
_DIGITAL_WORKBOOK = re.compile(r"digital|^et\d\d|etimss", re.IGNORECASE)
_CATEGORIZATIONS = {
    "content": r"content domain",
    "cognitive": r"cognitive (domain|area)",
    "topic": r"topic area",
    "purpose": r"purposes? for reading|reading purposes?",
    "process": r"process(es)? of comprehension|comprehension process(es)?",
}
_FORMATS = {"MC": "multiple choice", "CR": "constructed response"}


@dataclass(frozen=True)
class Workbook:
    """The content of a publisher's item workbook."""

    cycle: str | None  # the survey that its title or file name indicates
    rows: dict[str, list[ItemRow]]  # by origin, `information` or `parameters`; empty if it is neither kind


def read_item_workbook(path: Path) -> Workbook:
    """Return the cycle and the items of the workbook at `path`. Raise Refusal if its parameters are invalid."""
    items_by_origin: dict[str, dict[str, ItemRow]] = {}
    cycle = parse_workbook_cycle(path.name)
    with translate_read_errors(path.name):
        sheets = read_cells(path)
    for sheet, numbered_rows in sheets.items():
        rows = list(numbered_rows.values())
        for row_number, row in enumerate(rows[:HEADER_SEARCH_ROWS], 1):
            header, body = [" ".join(title.lower().split()) for title in row], rows[row_number:]
            if is_annex(header):
                titles = " ".join([*(title for title_row in rows[: row_number - 1] for title in title_row), path.name])
                year = re.search(r"(?i)pisa[ _-]?(20\d\d)", titles)
                cycle, items = f"pisa{year[1]}" if year else cycle, read_annex(header, body)
            elif find_column(header, r"slope.*") is not None and find_column(header, r"location.*") is not None:
                items = _read_parameter_rows(header, body)
            elif "item id" in header and "maximum points" in header:
                items = _read_information_rows(header, body)
            else:
                continue
            try:
                for origin, item in items:
                    if (
                        items_by_origin.setdefault(origin, {}).setdefault(item.item_id, item) != item
                        and origin == "parameters"
                    ):
                        raise ValueError(f"item {item.item_id} has two different sets of parameters")
            except ValueError as error:
                raise Refusal(f"{path.name}, sheet {sheet}: {error}.") from None
            break
    if "parameters" in items_by_origin and _DIGITAL_WORKBOOK.search(path.name):
        for name in filter(_PAPER_ITEM.match, items_by_origin["parameters"]):
            items_by_origin["parameters"][name] = replace(items_by_origin["parameters"][name], is_linking=True)
    return Workbook(cycle, {origin: list(items.values()) for origin, items in items_by_origin.items()})


def _read_parameter_rows(header: Row, rows: Sequence[Row]) -> Iterator[tuple[str, ItemRow]]:
    for row in rows:
        ids = [
            match[1].upper() for text in row[: find_column(header, r"slope.*")] if (match := _ITEM_ID.fullmatch(text))
        ]
        if not ids:
            continue
        slope, location, guessing, *steps = (
            read_number(header, row, rf"{name}\b.*", ids[-1])
            for name in ("slope", "location", "guessing", "step 1", "step 2", "step 3", "step 4")
        )
        if slope is not None or location is not None:
            yield "parameters", create_calibrated_item(ids[-1], slope, location, guessing, steps)


def _read_information_rows(header: Row, rows: Sequence[Row]) -> Iterator[tuple[str, ItemRow]]:
    for row in rows:
        if not (match := _ITEM_ID.fullmatch(read_cell(header, row, "item id") or "")):
            continue
        categories = {name: read_cell(header, row, pattern) for name, pattern in _CATEGORIZATIONS.items()}
        categories["format"] = _FORMATS.get((read_cell(header, row, "item ?type") or "").upper())
        key, scaling_status = (
            (read_cell(header, row, "key") or "").upper(),
            read_cell(header, row, "scaling status|in scaling"),
        )
        yield (
            "information",
            ItemRow(
                match[1].upper(),
                label=read_cell(header, row, "label"),
                max_score=int(read_number(header, row, "maximum points", match[1]) or 0) or None,
                codes=[[str(ord(key) - ord("A") + 1)]] if re.fullmatch("[A-H]", key) else None,
                is_scaled=scaling_status.lower() != "no" if scaling_status else None,
                categories={name: category.lower() for name, category in categories.items() if category},
            ),
        )
