"""Writes an SPSS file in batches. ReadStat only writes the dictionary, because it is too slow for gigabytes of cases."""

import struct
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyreadstat

from loaders.source import Variable

_BIAS, _RAW, _SPACES, _MISSING = 100, 253, 254, 255
SYSTEM_MISSING, BLANK = np.float64(np.finfo(float).min).view(np.uint64), np.frombuffer(b" " * 8, np.uint64)[0]


def encode_slots(values: np.ndarray, is_text: bool) -> np.ndarray:
    """Return `values` as SPSS's 8-byte slots, of type uint64. Longer strings are truncated."""
    if is_text:
        return np.char.ljust(values.astype("S8"), 8).astype("S8").view(np.uint64)
    numbers = values.astype(float)
    return np.where(np.isnan(numbers), SYSTEM_MISSING, numbers.view(np.uint64))


def write_sav(
    path: Path, variables: Sequence[Variable], row_count: int, batches: Iterable[np.ndarray], compress: bool
) -> None:
    """Write `row_count` cases from `batches` of slots, each of shape (cases, variables), with bytecode compression if `compress`."""

    def parse_code(variable: Variable, code: str) -> Any:
        return code if variable.is_text else float(code)

    def get_missing_ranges(variable: Variable) -> list[Any]:
        codes = [parse_code(variable, code) for code in variable.missing_codes]
        return [*codes[:3]] if variable.is_text or len(codes) <= 3 else [{"lo": min(codes), "hi": max(codes)}]

    pyreadstat.write_sav(
        pd.DataFrame({variable.name: ["12345678" if variable.is_text else 0.0] for variable in variables}),
        path,
        column_labels=[variable.label or "" for variable in variables],
        variable_value_labels={
            variable.name: {parse_code(variable, code): label for code, label in variable.value_labels.items()}
            for variable in variables
            if variable.value_labels
        },
        missing_ranges={
            variable.name: get_missing_ranges(variable) for variable in variables if variable.missing_codes
        },
    )
    header = bytearray(path.read_bytes()[: -8 * len(variables)])
    struct.pack_into("<i", header, 72, compress)
    struct.pack_into("<i", header, 80, row_count)
    with path.open("wb") as file:
        file.write(
            header.replace(struct.pack("<4i2q", 7, 16, 8, 2, 1, 1), struct.pack("<4i2q", 7, 16, 8, 2, 1, row_count))
        )
        for batch in batches:
            file.write((_compress_slots(batch.ravel()) if compress else np.ascontiguousarray(batch)).data)


def _compress_slots(slots: np.ndarray) -> np.ndarray:
    """Return `slots` in SPSS's bytecode compression.

    Each block is a word of eight codes, followed by the values whose code is _RAW. The code 0 is padding.
    """
    numbers = slots.view(float)
    with np.errstate(invalid="ignore"):
        is_small = (np.abs(numbers) < _BIAS) & (np.floor(numbers) == numbers)
        codes = np.where(is_small, (numbers + _BIAS).astype(np.uint8), np.uint8(_RAW))
    codes[slots == SYSTEM_MISSING], codes[slots == BLANK] = _MISSING, _SPACES
    padding = (0, -len(slots) % 8)
    codes = np.pad(codes, padding).reshape(-1, 8)
    words = np.hstack([codes.view(np.uint64), np.pad(slots, padding).reshape(-1, 8)])
    return words[np.hstack([np.ones((len(codes), 1), bool), codes == _RAW])]
