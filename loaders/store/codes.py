"""Encodes the item columns of a row as a list of integer keys, one for each pair of item and code."""

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from loaders import cells
from loaders.layout import NOT_ADMINISTERED, ItemColumn, Layout
from loaders.limits import MAX_CODES_PER_ITEM, MAX_ITEMS_PER_STUDENT, require_at_most
from loaders.source import format_code
from loaders.store.sql import insert_rows

BLANK = ""  # the code of a blank that is read as omitted


class CodeBook:
    """The code keys of one layout. A key is never reused for another code, so equal keys mean equal responses.

    Args:
        connection: The warehouse, open for writing.
        layout: The layout whose item columns are encoded.
        file_name: The file that error messages name.
    """

    def __init__(self, connection: duckdb.DuckDBPyConnection, layout: Layout, file_name: str) -> None:
        self.connection, self.layout, self.file_name = connection, layout, file_name
        self.statuses_seen: set[str | None] = set()
        self.items_seen: set[str] = set()
        existing_codes = connection.execute(
            "select item_id, code, code_key from raw.codes where layout_key = ?", [layout.key]
        )
        self.keys: dict[tuple[str, str], int] = {(item, code): key for item, code, key in existing_codes.fetchall()}

    def encode(self, batch: pa.Table) -> pa.Array:
        """Return the list of code keys of each row of `batch`, without the items that were not administered."""
        encoded = [batch[item.variable.name].combine_chunks().dictionary_encode() for item in self.layout.items]
        codes = [
            self._get_pairs(item, column.dictionary) for item, column in zip(self.layout.items, encoded, strict=True)
        ]
        self.add([pair for pairs in codes for pair in pairs if pair])
        keys = np.empty((len(encoded), len(batch)), np.int32)
        for row, column, pairs in zip(keys, encoded, codes, strict=True):
            lookup = np.array([*(self.keys[pair] if pair else 0 for pair in pairs), 0], np.int32)
            lookup.take(pc.fill_null(column.indices, len(pairs)).to_numpy(), out=row, mode="clip")
        is_administered = keys.T != 0
        lengths = is_administered.sum(axis=1)
        require_at_most(lengths.max(), MAX_ITEMS_PER_STUDENT, "items for one student", self.file_name)
        offsets = np.concatenate([[0], np.cumsum(lengths)]).astype(np.int32)
        return pa.ListArray.from_arrays(offsets, keys.T[is_administered])

    def add(self, pairs: list[tuple[str, str]]) -> None:
        """Store a new key in raw.codes for each of the (item id, code) `pairs` that has none."""
        self.items_seen.update(item for item, _ in pairs)
        new_pairs = [pair for pair in dict.fromkeys(pairs) if pair not in self.keys]
        if not new_pairs:
            return
        new_keys = self.connection.execute("select nextval('raw.code_keys') from range(?)", [len(new_pairs)]).fetchall()
        self.keys.update(zip(new_pairs, (key for (key,) in new_keys), strict=True))
        items = {item.variable.name: item for item in self.layout.items}
        rows = [
            (
                self.keys[item, code],
                self.layout.key,
                item,
                code,
                "omitted" if code == BLANK else items[item].get_status(code),
            )
            for item, code in new_pairs
        ]
        insert_rows(self.connection, "raw.codes", rows)

    def _get_pairs(self, item: ItemColumn, values: pa.Array) -> list[tuple[str, str] | None]:
        """Return the (item id, code) pair of each of the distinct `values`, or None if it is not stored."""
        name = item.variable.name
        require_at_most(len(values), MAX_CODES_PER_ITEM, f"different values in item {name}", self.file_name)
        codes = [cells.normalize_code(format_code(value)) for value in values.to_pylist()]
        self.statuses_seen.update(map(item.get_status, codes))
        return [None if _is_absent(item, code) else (name, code) for code in codes]


def _is_absent(item: ItemColumn, code: str) -> bool:
    """Return True if `code` means that `item` was not administered."""
    status = item.get_status(code)
    return status == NOT_ADMINISTERED or not code or (status is None and code in cells.NULL_VALUES)
