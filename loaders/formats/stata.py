"""Reads Stata data sets."""

from pathlib import Path

import pyarrow as pa
import pyreadstat

from loaders.context import FileContext
from loaders.formats.lettered_missing import LETTERED_RANGE, LETTERED_VALUES, encode_lettered_values
from loaders.formats.text import PASS_THROUGH_ENCODING
from loaders.source import Source, Variable, format_code


def open_dta(path: Path, context: FileContext) -> Source:
    """Return an in-memory source for the .dta file at `path`. `context` decodes its text."""
    frame, meta = pyreadstat.read_dta(
        path, user_missing=True, disable_datetime_conversion=True, encoding=PASS_THROUGH_ENCODING
    )

    def decode(value: str | None) -> str:
        return context.decode((value or "").encode(PASS_THROUGH_ENCODING)).strip()

    variables, columns = [], {}
    for name in meta.column_names:
        is_text = meta.readstat_variable_types[name] == "string"
        labels = {
            format_code(LETTERED_VALUES.get(str(code).upper(), code)): decode(label)
            for code, label in meta.variable_value_labels.get(name, {}).items()
        }
        label, has_lettered_values = decode(meta.column_names_to_labels[name]), name in meta.missing_user_values
        is_float32 = meta.readstat_variable_types[name] == "float"
        missing_range = LETTERED_RANGE if has_lettered_values else None
        variables.append(Variable(decode(name), is_text, label or None, labels, (), missing_range, is_float32))
        columns[decode(name)] = (
            pa.array([decode(cell) or None for cell in frame[name]], pa.string())
            if is_text
            else encode_lettered_values(frame[name])
        )
    return Source.from_table(path.name, variables, pa.table(columns))
