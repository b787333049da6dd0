"""Decodes the cases of an SPSS system file as 8-byte slots. The PSPP developers' guide describes the format.

ReadStat passes cells to its caller one at a time, which would take most of a large file's load (benchmarks/loading.py).
"""

import codecs
import re
import struct
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import numba
import numpy as np

CHUNK_BYTES = 1 << 24
SYSTEM_MISSING = -sys.float_info.max
_PADDING, _END, _UNCOMPRESSED, _SPACES, _MISSING = 0, 252, 253, 254, 255
_MACHINE, _LONG_STRINGS, _ENCODING = 3, 14, 20  # subtypes of the extension record


@dataclass(frozen=True)
class CaseReader:
    """Reads the data section of an SPSS system file."""

    path: Path
    byte_order: str
    compression: int  # 0 none, 1 bytecode, 2 bytecode in zlib blocks
    bias: float
    declared_count: int  # -1 if unknown
    slots: list[range]  # of each variable
    encoding: str | None  # as declared
    start: int  # the byte offset of the data section

    @classmethod
    def from_file(cls, path: Path) -> CaseReader:
        """Return a reader for the file at `path`, from its header and dictionary."""
        with path.open("rb") as file:
            header = file.read(176)
            order = "<" if struct.unpack_from("<i", header, 64)[0] in (2, 3) else ">"
            compression, _, declared_count, bias = struct.unpack_from(f"{order}iiid", header, 72)
            return cls(path, order, compression, bias, declared_count, *_skip_dictionary(file, order), file.tell())

    def read(self, selected_slots: list[int], batch_size: int, warn: Callable[[str], None]) -> Iterator[np.ndarray]:
        """Yield uint64 matrices of shape (selected_slot_count, case_count), up to the declared number of cases.

        Args:
            selected_slots: The indices of the slots to read.
            batch_size: The approximate number of cases in a matrix.
            warn: Is called if the file has data after the declared cases, which ReadStat also ignores.
        """
        remaining = self.declared_count if self.declared_count >= 0 else sys.maxsize
        with self.path.open("rb") as file:
            file.seek(self.start)
            for cases in (self._read_bytecode if self.compression else self._read_uncompressed)(
                file, selected_slots, batch_size
            ):
                has_surplus, cases = len(cases) > remaining, cases[:remaining]
                remaining -= len(cases)
                if len(cases):
                    yield np.ascontiguousarray(cases.T)
                if has_surplus:
                    warn(
                        f"it declares {self.declared_count:,} cases. The data after them are ignored, as by pyreadstat."
                    )
                    return
        if self.declared_count >= 0 and remaining:
            raise OSError(
                f"it has {self.declared_count - remaining:,} of the {self.declared_count:,} cases that it declares"
            )

    def _read_uncompressed(self, file: BinaryIO, selected_slots: list[int], batch_size: int) -> Iterator[np.ndarray]:
        width, parts = self.slots[-1].stop, []
        while data := file.read(8 * width * (CHUNK_BYTES // (8 * width) + 1)):
            case_count = len(data) // (8 * width)
            if self.declared_count < 0 and data[8 * width * case_count :].strip(b"\0 \x1a"):
                raise OSError("it ends inside a case")
            parts.append(np.frombuffer(data, np.uint64, width * case_count).reshape(-1, width)[:, selected_slots])
            if sum(map(len, parts)) >= batch_size:
                yield np.concatenate(parts)
                parts = []
        yield from parts

    def _read_bytecode(self, file: BinaryIO, selected_slots: list[int], batch_size: int) -> Iterator[np.ndarray]:
        column_of_slot = np.full(
            self.slots[-1].stop, len(selected_slots)
        )  # the last column receives the unselected slots
        column_of_slot[selected_slots] = np.arange(len(selected_slots))
        values = (np.arange(256) - self.bias).astype(f"{self.byte_order}f8")
        values[_MISSING] = SYSTEM_MISSING
        values_by_code = values.view(np.uint64)
        values_by_code[_SPACES] = int.from_bytes(b" " * 8, "little")
        cases = np.empty((min(batch_size, max(self.declared_count, 1024)) + 9, len(selected_slots) + 1), np.uint64)
        row, slot, data, batch_size = 0, 0, b"", len(cases) - 9
        for chunk in self._inflate_blocks(file) if self.compression == 2 else iter(lambda: file.read(CHUNK_BYTES), b""):
            data += chunk
            words, position = np.frombuffer(data, np.uint64, len(data) // 8), 0
            while True:
                position, row, slot = _expand_bytecode(
                    words, position, values_by_code, column_of_slot, cases, row, slot
                )
                if row < batch_size:
                    break
                yield cases[:row, :-1].copy()
                cases[0], row = cases[row], 0
            if position < 0:
                break
            data = data[8 * position :]
        if slot and self.declared_count < 0:  # otherwise `read` compares the counts
            raise OSError("it ends inside a case")
        yield cases[:row, :-1]

    def _inflate_blocks(self, file: BinaryIO) -> Iterator[bytes]:
        _, trailer, _ = struct.unpack(f"{self.byte_order}qqq", file.read(24))
        data = b""
        while file.tell() - len(data) < trailer:
            block = zlib.decompressobj()
            while not block.eof:
                if not (data := data or file.read(CHUNK_BYTES)):
                    raise OSError("it ends inside a compressed block")
                yield block.decompress(data, CHUNK_BYTES)
                data = block.unused_data if block.eof else block.unconsumed_tail


def _skip_dictionary(file: BinaryIO, order: str) -> tuple[list[range], str | None]:
    """Read to the end of the dictionary, and return the slots of each variable and the declared encoding."""

    def read_integers(count: int) -> tuple[int, ...]:
        return struct.unpack(f"{order}{count}i", file.read(4 * count))

    starts, slot_count = [], 0
    extensions: dict[int, bytes] = {}
    while (record := read_integers(1)[0]) != 999:
        if record == 2:  # a variable, or a further slot of a string
            width, has_label, missing_count, _, _ = read_integers(5)
            name = file.read(8).rstrip()
            if width >= 0:
                starts.append((name, slot_count))
            slot_count += 1
            file.read((-(-read_integers(1)[0] // 4) * 4 if has_label else 0) + 8 * abs(missing_count))
        elif record == 3:  # value labels
            for _ in range(read_integers(1)[0]):
                file.read(file.read(9)[8] // 8 * 8 + 7)
        elif record in (4, 6):  # the variables of those labels; documents
            file.read(read_integers(1)[0] * (4 if record == 4 else 80))
        elif record == 7:
            subtype, size, count = read_integers(3)
            extensions[subtype] = file.read(size * count)
        else:
            raise OSError(f"its dictionary has a record of the unknown type {record}")
    file.read(4)
    long_strings = dict(re.findall(rb"([^\0\t=]+)=(\d+)", extensions.get(_LONG_STRINGS, b"")))
    first_slots, index = [], 0
    while index < len(starts):  # a string of over 255 bytes is stored as several variables
        first_slots.append(starts[index][1])
        index += -(-int(long_strings.get(starts[index][0], 1)) // 252)
    return list(map(range, first_slots, [*first_slots[1:], slot_count], strict=True)), _find_encoding(extensions, order)


def _find_encoding(extensions: dict[int, bytes], order: str) -> str | None:
    """Return the codec for the declared name, else for the code page. Old files have a meaningless one below 5."""
    code_page = struct.unpack(f"{order}8i", extensions[_MACHINE])[7] if _MACHINE in extensions else 0
    by_number = f"iso8859-{code_page - 28590}" if 28590 < code_page < 28607 else f"cp{code_page}"
    for name in (extensions.get(_ENCODING, b"").decode("latin1").strip("\0 "), by_number):
        with suppress(LookupError):
            return codecs.lookup(name).name
    return None


@numba.njit(nogil=True)
def _expand_bytecode(
    words: np.ndarray,
    position: int,
    values_by_code: np.ndarray,
    column: np.ndarray,
    cases: np.ndarray,
    row: int,
    slot: int,
) -> tuple[int, int, int]:
    """Decode `words` from `position` into `cases`. Each word of eight codes is followed by its uncompressed values.

    Return the next position, row and slot when `cases` is nearly full or `words` is exhausted. The position is -1 at
    the end-of-data code.
    """
    codes = words.view(np.uint8)
    while 0 <= position < len(words) and row < len(cases) - 9:
        first, value_count = 8 * position, 0
        for i in range(first, first + 8):
            value_count += codes[i] == _UNCOMPRESSED
        if position + value_count >= len(words):
            break
        for i in range(first, first + 8):
            if codes[i] == _END:
                return -1, row, slot
            if codes[i] != _PADDING:
                position += codes[i] == _UNCOMPRESSED
                cases[row, column[slot]] = words[position] if codes[i] == _UNCOMPRESSED else values_by_code[codes[i]]
                slot += 1
                if slot == len(column):
                    row, slot = row + 1, 0
        position += 1
    return position, row, slot


# The caller enables the disk cache of these kernels, because it chooses and verifies the cache directory.
KERNELS = (_expand_bytecode,)
