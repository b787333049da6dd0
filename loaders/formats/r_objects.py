"""Deserializes the objects of an R file, as "R Internals" describes the format.

The rdata package is several times slower on survey files (benchmarks/recent.py), and pyreadr discards haven's labels.
rds2py's compiled parser cannot read version 2, compression other than gzip, or wrapped vectors.
"""

import bz2
import gzip
import lzma
import re
import struct
from collections.abc import Callable
from compression import zstd
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from loaders.formats.lettered_missing import LETTERED_VALUES
from loaders.formats.text import decode

_DECOMPRESSORS: dict[bytes, Any] = {
    b"\x1f\x8b": gzip.decompress,
    b"BZ": bz2.decompress,
    b"\xfd7": lzma.decompress,
    b"\x28\xb5": zstd.decompress,
}
_SYMBOL, _PAIRS, _ENVIRONMENT, _CALL, _TEXT, _LOGICAL, _INTEGER, _REAL = 1, 2, 4, 6, 9, 10, 13, 14
_TEXTS, _LIST, _POINTER, _S4, _ALTERNATIVE, _REFERENCE = 16, 19, 22, 25, 238, 255
_EMPTY_TYPES = {241, 242, 247, 251, 252, 253, 254}  # NULL, and R's built-in environments
_HAS_ATTRIBUTES, _HAS_TAG, _NA = 1 << 9, 1 << 10, -(2**31)
_MAX_SEQUENCE_LENGTH = 10**8
_INT = struct.Struct(">i")


@dataclass(frozen=True, slots=True)
class Vector:
    """An R vector with its attributes."""

    values: np.ndarray | list[Any]  # doubles with NaN; texts with None; or objects, if it is a list
    attributes: dict[str, Any]
    is_list: bool = False


def read_objects(content: bytes, decode_text: Callable[[bytes], str] = decode) -> list[Any]:
    """Return the objects of a workspace, or the single object of an .rds file.

    Args:
        content: The bytes of the file, optionally compressed.
        decode_text: Decodes the bytes of a string.

    Raises:
        ValueError: The file is truncated, or has an unsupported format or object type.
    """
    data = _DECOMPRESSORS.get(content[:2], bytes)(content)
    if not (start := re.match(rb"(RDX[23]\n)?X\n", data)):
        raise ValueError("it is not in R's binary XDR format")
    reader = _Reader(data, start.end(), decode_text)
    version, _, _ = reader.read_integer(), reader.read_integer(), reader.read_integer()
    reader.read_bytes(reader.read_integer() if version > 2 else 0)  # the name of the encoding
    root = reader.read_object()
    return [value for _, value in root or []] if start[1] else [root]


class _Reader:
    def __init__(self, data: bytes, position: int, decode_text: Callable[[bytes], str]) -> None:
        self.data, self.position = data, position
        self.decode_cell = lru_cache(1 << 16)(lambda cell: decode_text(cell).strip() or None)
        self.references: list[Any] = []

    def read_integer(self) -> int:
        self.position += 4
        return _INT.unpack_from(self.data, self.position - 4)[0]

    def read_bytes(self, count: int) -> bytes:
        if not 0 <= count <= len(self.data) - self.position:
            raise ValueError("it ends inside an object")
        self.position += count
        return self.data[self.position - count : self.position]

    def read_object(self, flags: int | None = None) -> Any:
        """Return the next object, whose `flags` may have been read already. Environments and pointers give None."""
        flags = self.read_integer() if flags is None else flags
        kind = flags & 255
        if kind == _TEXT:
            return None if (count := self.read_integer()) == -1 else self.decode_cell(self.read_bytes(count))
        if kind == _REFERENCE:
            return self.references[(flags >> 8 or self.read_integer()) - 1]
        if kind in (_PAIRS, _CALL):
            return self._read_pairlist(flags)
        if kind in (_TEXTS, _LIST):
            return Vector(
                [self.read_object() for _ in range(self.read_integer())], self._read_attributes(flags), kind == _LIST
            )
        if kind == _REAL:
            return Vector(_read_doubles(self.read_bytes(8 * self.read_integer())), self._read_attributes(flags))
        if kind in (_LOGICAL, _INTEGER):
            integers = np.frombuffer(self.read_bytes(4 * self.read_integer()), ">i4")
            return Vector(np.where(integers == _NA, np.nan, integers), self._read_attributes(flags))
        if kind == _SYMBOL:
            self.references.append(self.read_object())
            return self.references[-1]
        if kind == _ALTERNATIVE:
            return Vector(_expand_altrep(self.read_object()[0][1], self.read_object()), dict(self.read_object() or []))
        if kind in (_ENVIRONMENT, _POINTER):  # readr and data.table attach these to their data frames
            self.references.append(None)
            self.read_bytes(4 if kind == _ENVIRONMENT else 0)
            for _ in range(4 if kind == _ENVIRONMENT else 2):
                self.read_object()
        elif kind != _S4 and kind not in _EMPTY_TYPES:
            raise ValueError(f"it holds an object of R's type {kind}, such as a function; save the data frame alone")
        self._read_attributes(flags)
        return None

    def _read_attributes(self, flags: int) -> dict[str, Any]:
        return dict(self.read_object()) if flags & _HAS_ATTRIBUTES else {}

    def _read_pairlist(self, flags: int) -> list[tuple[str | None, Any]]:
        pairs = []
        while flags & 255 in (_PAIRS, _CALL):
            self._read_attributes(flags)
            pairs.append((self.read_object() if flags & _HAS_TAG else None, self.read_object()))
            flags = self.read_integer()
        self.read_object(flags)
        return pairs


def _expand_altrep(kind: str, state: Any) -> np.ndarray | list[Any]:
    """Return the values of a vector in the alternative representation (ALTREP) class `kind`."""
    if kind.startswith("compact_") and state.values[0] <= _MAX_SEQUENCE_LENGTH:
        return state.values[1] + state.values[2] * np.arange(state.values[0])
    if kind.startswith("wrap_"):
        return (state.values[0] if isinstance(state, Vector) else state[0][1]).values
    if kind == "deferred_string":
        return [None if np.isnan(number) else f"{number:.15g}" for number in state[0][1].values]
    raise ValueError(f"it holds a vector of the unsupported ALTREP class {kind}")


def _read_doubles(data: bytes) -> np.ndarray:
    """Return doubles in which haven's tagged NAs are the lettered missing values. The tag is the NaN's fourth byte."""
    values = np.frombuffer(data, ">f8").astype(float)
    tags = np.frombuffer(data, np.uint8)[3::8]
    is_tagged = np.isnan(values) & (tags != 0)
    for tag in np.unique(tags[is_tagged]) if is_tagged.any() else ():
        values[is_tagged & (tags == tag)] = LETTERED_VALUES.get(chr(tag).upper(), np.nan)
    return values
