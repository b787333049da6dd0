"""Serializes the report's data as column-oriented, gzip-compressed JSON in base64. scripts/data.js decodes it."""

import base64
import gzip
import json
from collections.abc import Mapping
from typing import Any

import pyarrow as pa


def serialize_report_data(tables: Mapping[str, list[pa.Table]], metadata: Mapping[str, Any]) -> str:
    """Return the text of the page's data element.

    Args:
        tables: The chunks of each table, by table name. A table without chunks has no columns.
        metadata: Further top-level entries of the JSON object.
    """
    data = {"tables": {name: _encode_table(chunks) for name, chunks in tables.items()}, **metadata}
    return base64.b64encode(gzip.compress(json.dumps(data, separators=(",", ":")).encode(), 4, mtime=0)).decode()


def _encode_table(chunks: list[pa.Table]) -> dict[str, Any]:
    table = pa.concat_tables(chunks) if chunks else pa.table({})
    return {name: _encode_column(table[name].combine_chunks()) for name in table.column_names}


def _encode_column(values: pa.Array) -> dict[str, Any]:
    """Return the `values` of a column, with `digits` for decimals, or as indices into `dictionary` for strings."""
    if pa.types.is_decimal(values.type):
        return {"digits": values.type.scale, "values": values.cast(pa.string()).cast(pa.float64()).to_pylist()}
    if pa.types.is_string(values.type):
        encoded_values = values.dictionary_encode(null_encoding="encode")
        return {"dictionary": encoded_values.dictionary.to_pylist(), "values": encoded_values.indices.to_pylist()}
    return {"values": values.to_pylist()}
