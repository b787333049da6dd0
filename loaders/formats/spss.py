"""Reads SPSS system files: the dictionary with pyreadstat, and the cases with `spss_cases`."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyreadstat

from loaders.context import FileContext
from loaders.formats.spss_cases import SYSTEM_MISSING, CaseReader
from loaders.formats.text import PASS_THROUGH_ENCODING, decode_cells
from loaders.source import Source, Variable, compute_batch_size, format_code


def open_sav(path: Path, context: FileContext | None = None) -> Source:
    """Return a source that streams the .sav or .zsav file at `path`. `context` decodes text and receives warnings."""
    context = context or FileContext(path.name)
    _, meta = pyreadstat.read_sav(path, metadataonly=True, user_missing=True, encoding=PASS_THROUGH_ENCODING)
    cases = CaseReader.from_file(path)
    decode = partial(context.decode, declared_encoding=cases.encoding)
    variables = [_create_variable(meta, name, decode) for name in meta.column_names]
    if len(variables) != len(cases.slots):
        raise OSError("its dictionary is inconsistent")
    variable_slots = {variable.name: (variable, slots) for variable, slots in zip(variables, cases.slots, strict=True)}

    def read_batches(names: Sequence[str]) -> Iterator[pa.Table]:
        selected_slots = [slot for name in names for slot in variable_slots[name][1]]
        ends = np.cumsum([len(variable_slots[name][1]) for name in names])
        for matrix in cases.read(selected_slots, compute_batch_size(len(selected_slots)), context.warn):
            parts = zip(names, np.split(matrix, ends[:-1]), strict=True)
            yield pa.table(
                {name: _convert_slots(variable_slots[name][0], slots, cases, decode) for name, slots in parts}
            )

    return Source(path.name, variables, read_batches)


def _convert_slots(
    variable: Variable, slots: np.ndarray, cases: CaseReader, decode: Callable[[bytes], str]
) -> pa.Array:
    """Return the values of `variable` from its `slots`, of shape (slot_count, case_count)."""
    if variable.is_text:
        cells = np.ascontiguousarray(slots.T).view(np.uint8)
        is_text = np.arange(cells.shape[1]) % 256 < 255  # a long string's parts have 255 bytes
        return decode_cells(cells[:, is_text], decode)
    values = slots[0].view(f"{cases.byte_order}f8").astype(float, copy=False)
    is_valid = pa.py_buffer(np.packbits(values > SYSTEM_MISSING, bitorder="little"))
    return pa.Array.from_buffers(pa.float64(), len(values), [is_valid, pa.py_buffer(values)])


def _create_variable(meta: Any, name: str, decode: Callable[[bytes], str]) -> Variable:
    def decode_value(value: object) -> str:
        return decode(value.encode(PASS_THROUGH_ENCODING)).strip() if isinstance(value, str) else format_code(value)

    ranges, is_text = meta.missing_ranges.get(name, []), meta.readstat_variable_types[name] == "string"
    return Variable(
        decode_value(name),
        is_text,
        decode_value(meta.column_names_to_labels[name] or "") or None,
        {decode_value(code): decode_value(label) for code, label in meta.variable_value_labels.get(name, {}).items()},
        tuple(decode_value(span["lo"]) for span in ranges if span["lo"] == span["hi"]),
        next(((span["lo"], span["hi"]) for span in ranges if span["lo"] != span["hi"]), None),
    )
