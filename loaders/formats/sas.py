"""Reads SAS data sets, with the value labels of a catalog or a format program in the same directory."""

import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyreadstat

from loaders.context import FileContext
from loaders.formats.lettered_missing import LETTERED_RANGE, LETTERED_VALUES, encode_lettered_values
from loaders.formats.sas_encodings import read_declared_encoding
from loaders.formats.text import PASS_THROUGH_ENCODING
from loaders.source import Source, Variable, compute_batch_size, format_code

_STRING = r"""(?:"(?:[^"]|"")*"|'(?:[^']|'')*')"""
_STATEMENT = re.compile(rf"""(?:{_STRING}|[^;"'])++;""")
_LABEL = re.compile(rf"""(?<!\S)({_STRING}|[-+\w.]+)\s*=\s*({_STRING})""")

type Labels = dict[str, dict[str, str]]


def open_sas(path: Path, context: FileContext) -> Source:
    """Return a source that streams the .sas7bdat file at `path`. `context` decodes its text."""
    _, meta = pyreadstat.read_sas7bdat(path, metadataonly=True, encoding=PASS_THROUGH_ENCODING)
    decode = _create_decoder(path, context)
    variable_formats = {name.upper(): format_name or "" for name, format_name in meta.original_variable_types.items()}
    formats: Labels = {}
    for sibling in sorted(path.parent.iterdir()):
        name = sibling.name.lower()
        if name in (f"{path.stem.lower()}.sas7bcat", "formats.sas7bcat"):
            formats = _read_catalog(sibling, context) | formats
        elif name.startswith(f"{path.stem.lower()}.") and name.endswith(".sas"):
            _read_program(context.decode(sibling.read_bytes()), formats, variable_formats)

    def create_variable(name: str) -> Variable:
        is_text = meta.readstat_variable_types[name] == "string"
        labels = formats.get(_normalize_format_name(variable_formats[name.upper()]), {})
        label = decode(meta.column_names_to_labels[name] or "") or None
        return Variable(decode(name), is_text, label, labels, (), None if is_text else LETTERED_RANGE)

    stored_names = {decode(name): name for name in meta.column_names}
    variables = {name: create_variable(stored_name) for name, stored_name in stored_names.items()}

    def convert_column(values: pd.Series, is_text: bool) -> pa.Array:
        if not is_text:
            return encode_lettered_values(values)
        indices, distinct = pd.factorize(values)
        return pa.array([decode(cell) or None for cell in distinct], pa.string()).take(
            pa.array(indices, mask=indices < 0)
        )

    def read_batches(names: Sequence[str]) -> Iterator[pa.Table]:
        size = compute_batch_size(len(names))
        for start in range(0, meta.number_rows or 0, size):
            frame, _ = pyreadstat.read_sas7bdat(
                path, usecols=[stored_names[name] for name in names], user_missing=True, encoding=PASS_THROUGH_ENCODING,
                disable_datetime_conversion=True, row_offset=start, row_limit=size,
            )  # fmt: skip
            yield pa.table({name: convert_column(frame[stored_names[name]], variables[name].is_text) for name in names})

    return Source(path.name, list(variables.values()), read_batches)


def _create_decoder(path: Path, context: FileContext) -> Callable[[str], str]:
    """Return a function that decodes strings which pyreadstat read from `path` with the pass-through encoding."""
    declared = read_declared_encoding(path)
    return lambda text: context.decode(text.encode(PASS_THROUGH_ENCODING), declared).strip()


def _normalize_format_name(token: str) -> str:
    """Return a format's name without its width: `$CNTF3.` becomes `$CNTF`."""
    return re.sub(r"\s|\d*\.?\d*$", "", token).upper()


def _read_catalog(path: Path, context: FileContext) -> Labels:
    _, meta = pyreadstat.read_sas7bcat(path, encoding=PASS_THROUGH_ENCODING)
    decode = _create_decoder(path, context)
    return {
        _normalize_format_name(name): {
            decode(str(code)) if name.startswith("$") else format_code(LETTERED_VALUES.get(str(code), code)): decode(
                label
            )
            for code, label in labels.items()
        }
        for name, labels in meta.value_labels.items()
    }


def _read_program(text: str, formats: Labels, variable_formats: dict[str, str]) -> None:
    """Update `formats` from the VALUE statements of SAS code, and `variable_formats` from its FORMAT statements."""
    position = 0
    while match := _STATEMENT.match(text, position):
        statement, position = match[0].strip(), match.end()
        if value := re.match(r"(?i)value\s+(\$?\s*\w+)", statement):
            pairs = _LABEL.findall(statement, value.end())
            formats[_normalize_format_name(value[1])] = {
                _parse_code(code): _unquote(label) for code, label in pairs if code != "."
            }
        elif re.match(r"(?i)format\s", statement):
            for names, format_name in re.findall(r"([\w\s]+?)\s+(\$?\s*\w*\.\d*)", statement[len("format") :]):
                variable_formats.update(dict.fromkeys(names.upper().split(), format_name))


def _parse_code(token: str) -> str:
    if token[0] in "\"'":
        return _unquote(token).strip()
    if re.fullmatch(r"[-+]?\d*\.?\d+", token):
        return format_code(float(token))
    return format_code(LETTERED_VALUES.get(token[1:].upper(), token))


def _unquote(text: str) -> str:
    return text[1:-1].replace(text[0] * 2, text[0])
