"""Reads fixed-width text files, as described by an SPSS control file."""

from codecs import BOM_UTF8
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numba
import numpy as np
import pyarrow as pa

from loaders.context import FileContext
from loaders.errors import Refusal
from loaders.formats.control_file import ControlFile, Field
from loaders.formats.text import decode, decode_cells
from loaders.source import Source
from loaders.value_labels import find_labelled_missing_codes

BLOCK_BYTES = 30_000_000


def open_fixed_width(path: Path, control: ControlFile, context: FileContext | None = None) -> Source:
    """Return a source that streams a fixed-width file.

    Args:
        path: The data file.
        control: The parsed control file.
        context: Supplies the encoding and receives warnings. By default the encoding is detected.
    """
    context = context or FileContext(path.name)
    fields = {field.variable.name: field for field in control.fields}

    def read_batches(names: Sequence[str]) -> Iterator[pa.Table]:
        numeric = [fields[name] for name in names if not fields[name].variable.is_text]
        for first_line, lines in _read_blocks(path, control):
            columns = _read_numeric_fields(lines, numeric, path.name, first_line, control)
            columns |= {
                name: _read_text_field(lines, fields[name], context.decode) for name in names if name not in columns
            }
            yield pa.table(columns).select(names)

    return Source(path.name, [field.variable for field in control.fields], read_batches)


def read_line_width(path: Path) -> int:
    """Return the length in bytes of the first line of the file at `path`."""
    with path.open("rb") as file:
        return len(file.readline(BLOCK_BYTES).removeprefix(BOM_UTF8).rstrip(b"\r\n"))


def _read_blocks(path: Path, control: ControlFile) -> Iterator[tuple[int, np.ndarray]]:
    """Yield the number of a block's first line, and its bytes with the shape (line_count, control.width)."""
    last = max(control.fields, key=lambda field: field.end)
    # A last variable that is text may be truncated: editors trim blanks, and PISA 2000 declares more than it has.
    min_length, width, first_line = last.start if last.variable.is_text else last.end, control.width, 1
    with path.open("rb") as file:
        if file.read(len(BOM_UTF8)) != BOM_UTF8:
            file.seek(0)
        while block := file.read(BLOCK_BYTES) + file.readline(BLOCK_BYTES):
            data = np.frombuffer(block, np.uint8)
            breaks = np.flatnonzero(data == ord("\n"))
            lines = np.empty((min(len(breaks), len(data) // max(min_length, 1)) + 1, width), np.uint8)
            line_count, invalid_length = _pad_lines(data, np.append(breaks, len(data)), min_length, lines)
            if invalid_length:
                number = first_line + line_count
                cause = "It is cut short or damaged" if number > 1 else "They do not belong together"
                raise Refusal(
                    f"{path.name}: line {number} has {invalid_length:,} characters, but {control.name} describes "
                    f"{width:,}. {cause}; download the two again."
                )
            if line_count:
                yield first_line, lines[:line_count]
            first_line += line_count


@numba.njit(nogil=True)
def _pad_lines(data: np.ndarray, ends: np.ndarray, min_length: int, lines: np.ndarray) -> tuple[int, int]:
    """Copy the non-blank lines of `data` into `lines`, padded with spaces.

    Return the number of copied lines, and the length of the first line with an invalid length, or 0 if there is none.
    """
    line_count, start, width = 0, 0, lines.shape[1]
    for end in ends:
        length = trimmed_length = end - start - (end > start and data[end - 1] == ord("\r"))
        while trimmed_length and data[start + trimmed_length - 1] <= ord(" "):
            trimmed_length -= 1
        if trimmed_length and (length < min_length or trimmed_length > width):
            return line_count, length
        if trimmed_length:
            source, target = data[start : start + trimmed_length], lines[line_count]
            for column in range(trimmed_length):
                target[column] = source[column]
            target[trimmed_length:].fill(ord(" "))
            line_count += 1
        start = end + 1
    return line_count, 0


def _read_text_field(lines: np.ndarray, field: Field, decode_text: Callable[[bytes], str] = decode) -> pa.Array:
    return decode_cells(lines[:, field.start : field.end], decode_text)


def _read_numeric_fields(
    lines: np.ndarray, fields: list[Field], file_name: str, first_line: int, control: ControlFile
) -> dict[str, pa.Array]:
    if not fields:
        return {}
    spans = np.array([(field.start, field.end, field.decimals) for field in fields])
    codes = [[*field.variable.missing_codes, *find_labelled_missing_codes(field.variable)] for field in fields]
    missing = np.full((len(fields), max(map(len, codes))), np.nan)
    for row, field_codes in zip(missing, codes, strict=True):
        row[: len(field_codes)] = field_codes
    values = np.empty((len(fields), len(lines)))
    line, field_index = _parse_numbers(lines, spans, missing, values)
    if line >= 0:
        field = fields[field_index]
        raise Refusal(
            f"{file_name}: {field.variable.name} is {_read_text_field(lines[line : line + 1], field)[0]} in line {first_line + line}, "
            f"but {control.name} says that it is a number. The two do not belong together, or the line is damaged."
        )
    return {field.variable.name: pa.array(row, mask=np.isnan(row)) for field, row in zip(fields, values, strict=True)}


@numba.njit(nogil=True)
def _parse_numbers(lines: np.ndarray, spans: np.ndarray, missing: np.ndarray, values: np.ndarray) -> tuple[int, int]:
    """Fill `values`, of shape (field_count, line_count), with NaN for a blank, `.`, `n` or `r`.

    As in SPSS, a number without a point gets the implied decimals, unless it equals a missing code without them.

    Args:
        lines: Bytes, of shape (line_count, width).
        spans: The start, end and implied decimals of each field, of shape (field_count, 3).
        missing: The missing codes of each field, padded with NaN.
        values: The output.

    Returns:
        The line and field index of the first cell that is not a number, or (-1, -1).
    """
    powers = 10.0 ** np.arange(100)
    for first in range(0, len(lines), 128):  # tiles of lines that fit in the CPU cache
        for field_index in range(len(spans)):
            for line in range(first, min(first + 128, len(lines))):
                start, end = spans[field_index, 0], spans[field_index, 1]
                while start < end and lines[line, start] == ord(" "):
                    start += 1
                while start < end and lines[line, end - 1] == ord(" "):
                    end -= 1
                digits, digit_count, point = 0.0, 0, -1
                for column in range(start, end):
                    byte = lines[line, column]
                    if ord("0") <= byte <= ord("9") and digit_count < 99:
                        digits, digit_count = 10 * digits + (byte - ord("0")), digit_count + 1
                    elif byte == ord(".") and point < 0:
                        point = digit_count
                    elif not (
                        (column == start < end - 1 and (byte == ord("-") or byte == ord("+")))
                        or (end - start == 1 and (byte == ord("n") or byte == ord("r")))
                    ):
                        return line, field_index
                if digit_count and lines[line, start] == ord("-"):
                    digits = -digits
                decimals = spans[field_index, 2] if point < 0 else digit_count - point
                for code in range(missing.shape[1] if point < 0 and decimals else 0):
                    decimals *= digits != missing[field_index, code]
                values[field_index, line] = digits / powers[decimals] if digit_count else np.nan
    return -1, -1


# The caller enables the disk cache of these kernels, because it chooses and verifies the cache directory.
KERNELS = (_pad_lines, _parse_numbers)
