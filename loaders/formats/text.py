"""Decodes bytes as text."""

import codecs
import unicodedata
from collections.abc import Callable

import numpy as np
import pyarrow as pa
from bs4 import UnicodeDammit

# ReadStat stops at a byte that is invalid in a file's encoding. Every byte is valid in Latin-1.
PASS_THROUGH_ENCODING = "latin1"


def decode(data: bytes, declared: str | None = None) -> str:
    """Return `data` as text in Unicode normal form C.

    Args:
        data: The encoded text.
        declared: The file's declared encoding. Without it, the byte order mark, UTF-8 and Windows-1252 are tried.
    """
    if declared:
        return unicodedata.normalize("NFC", data.decode(declared, errors="replace"))
    return decode_with_encoding(data)[0]


def decode_with_encoding(data: bytes, encoding: str | None = None) -> tuple[str, str | None]:
    """Return the text, and the encoding that it was read in, or None if that is a Unicode one.

    A byte order mark or valid UTF-8 takes precedence over a legacy `encoding`, since one load may have files of both.
    """
    encodings = ["utf-8", encoding or "windows-1252", "latin-1"]
    if not data:
        return "", None
    result = UnicodeDammit(data, user_encodings=encodings[1:] if _is_unicode(encodings[1]) else encodings)
    used_encoding = result.original_encoding or encodings[-1]
    used_encoding = encoding if encoding and codecs.lookup(used_encoding) == codecs.lookup(encoding) else used_encoding
    return unicodedata.normalize("NFC", result.unicode_markup or ""), None if _is_unicode(
        used_encoding
    ) else used_encoding


def _is_unicode(encoding: str) -> bool:
    return codecs.lookup(encoding).name.startswith("utf")


def decode_cells(cells: np.ndarray, decode_text: Callable[[bytes], str]) -> pa.Array:
    """Return each row of the byte matrix `cells` as trimmed text, or null if it is blank, using `decode_text`."""
    buffer = pa.py_buffer(np.ascontiguousarray(cells))
    encoded = pa.Array.from_buffers(pa.binary(cells.shape[1]), len(cells), [None, buffer]).dictionary_encode()
    joined = b"\0".join(cell.replace(b"\0", b"") for cell in encoded.dictionary.to_pylist())
    distinct = [cell.strip() or None for cell in decode_text(joined).split("\0")]
    return pa.array(distinct, pa.string()).take(encoded.indices)
