"""Stores the items of an items table or a publisher's workbook."""

from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass, field

from loaders.errors import Refusal
from loaders.formatting import format_truncated_list
from loaders.store.change import Change, StoredFile, format_replace_hint
from loaders.store.sql import insert_rows


@dataclass(frozen=True)
class ItemRow:
    """The attributes of an item, in the column order of raw.items."""

    item_id: str
    domain: str | None = None
    label: str | None = None
    max_score: int | None = None
    difficulty: float | None = None
    steps: Sequence[float] | None = None
    slope: float | None = None
    guessing: float | None = None
    scale_constant: float | None = None
    codes: Sequence[Sequence[str]] | None = None  # the codes of the scores 1, 2, ...
    is_scaled: bool | None = None
    categories: Mapping[str, str] = field(default_factory=dict)
    written_codes: Sequence[str | None] | None = None  # the unparsed cells codes_0, codes_1, ...; see checks/keys.py
    is_linking: bool = False  # a paper item in a digital calibration: the paper calibration takes precedence


def store_items(change: Change, survey: str, origin: str, file_name: str, items: Sequence[ItemRow]) -> None:
    """Store `items` in place of the earlier version of their file, or with `change.replace` of all of their origin.

    Args:
        change: The current load.
        survey: The name of the survey or cycle.
        origin: table, information or parameters.
        file_name: The name that identifies the versions of the file.
        items: The rows to store.
    """
    kind = "items" if origin == "table" else f"item {origin}"
    if any(
        (stored_file.survey, stored_file.kind, stored_file.name) == (survey, kind, file_name)
        for stored_file in change.stored_files
    ):
        raise Refusal(
            f"Duplicate file name {file_name!r} for {kind}: file names must be unique within one load. Rename one file."
        )
    removed_rows = change.connection.execute(
        "delete from raw.items where survey = ? and origin = ? and file_key < ? and (file_name = ? or ?) returning item_id",
        [survey, origin, change.first_key, file_name, change.replace],
    ).fetchall()
    removed_ids = sorted(item_id.upper() for (item_id,) in removed_rows)
    if removed_ids and not change.replace and {item.item_id.upper() for item in items}.isdisjoint(removed_ids):
        raise Refusal(
            f"{file_name}: this would replace the earlier file of that name, but has none of its items "
            f"{format_truncated_list(removed_ids)}. {format_replace_hint()}"
        )
    file_key = change.allocate_file_key()
    insert_rows(
        change.connection, "raw.items", ((survey, origin, file_name, *astuple(item), file_key) for item in items)
    )
    change.stored_files.append(StoredFile(file_name, survey, kind, [], 0, len(items)))
