"""Reads a plain table in the format that its file suffix indicates."""

import csv
import struct
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as parquet
from pyreadstat import PyreadstatError, ReadstatError
from python_calamine import CalamineError

from loaders.context import FileContext
from loaders.errors import Refusal
from loaders.formats import labelled
from loaders.formats.delimited import read_delimited
from loaders.formats.sheet import HeaderRule, Sheet
from loaders.formats.workbook import read_workbook


@dataclass(frozen=True, eq=False)
class Frame:
    """A table in memory, with a name that is used like a file name."""

    name: str
    table: pa.Table


type Table = Path | Frame


@contextmanager
def translate_read_errors(name: str) -> Iterator[None]:
    """Convert the exceptions of file readers into a Refusal that names the file `name`."""
    try:
        yield
    except (
        OSError,
        csv.Error,
        pa.ArrowException,
        CalamineError,
        ReadstatError,
        PyreadstatError,
        struct.error,
        zlib.error,
        zipfile.BadZipFile,
    ) as error:
        raise Refusal(f"{name}: the file cannot be read; it may be damaged or cut short ({error}).") from error


def read_table(path: Table, header_rule: HeaderRule, context: FileContext) -> Sheet:
    """Return a table from its header on.

    Args:
        path: The file or DataFrame.
        header_rule: Identifies the header row.
        context: Supplies the encoding and receives warnings.
    """
    if isinstance(path, Frame):
        with translate_read_errors(path.name):
            return _create_typed_sheet(path.name, path.table, header_rule)
    if not path.is_file():
        raise Refusal(f"{path}: there is no such file.")
    if not path.stat().st_size:
        raise Refusal(f"{path.name}: the file is empty.")
    with translate_read_errors(path.name):
        match path.suffix.lower():
            case ".xlsx" | ".xlsm" | ".xls" | ".ods":
                return read_workbook(path, header_rule)
            case ".parquet" | ".pq":
                return _create_typed_sheet(path.name, parquet.read_table(path), header_rule)
            case suffix if suffix in labelled.SUFFIXES:
                source = labelled.open_labelled(path, context)
                names = [variable.name for variable in source.variables]
                batches = list(source.batches(names)) or [pa.table(dict.fromkeys(names, []))]
                return _create_typed_sheet(path.name, pa.concat_tables(batches), header_rule).replace_variables(
                    source.variables
                )
            case _:
                return read_delimited(path, header_rule, context)


def _create_typed_sheet(file_name: str, table: pa.Table, header_rule: HeaderRule) -> Sheet:
    header_rule.find_header({0: table.column_names}, file_name)
    sheet = Sheet.from_columns(
        file_name, table.column_names, list(map(_convert_to_text_or_doubles, table.columns)), np.arange(len(table)) + 1
    )
    float32_names = {column.name.strip() for column in table.schema if pa.types.is_float32(column.type)}
    return replace(sheet, variables=[replace(v, is_float32=v.name in float32_names) for v in sheet.variables])


def _convert_to_text_or_doubles(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Return `column` as doubles if that is exact, and otherwise as text."""
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    if pa.types.is_floating(column.type):
        return pc.if_else(pc.is_nan(column), None, column).cast(pa.float64())
    is_small_integer = pa.types.is_integer(column.type) and (pc.max(pc.abs(column)).as_py() or 0) < 2**53
    return column.cast(pa.float64() if is_small_integer or pa.types.is_boolean(column.type) else pa.string())
