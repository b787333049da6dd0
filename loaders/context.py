"""The state that the readers of one file share."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field

from loaders.errors import Refusal
from loaders.formats.text import decode, decode_with_encoding
from loaders.formatting import format_option
from loaders.options import ReadOptions


@dataclass
class FileContext:
    """The options of a load and its warnings, for reading one file.

    `name` is the file's name, and `warnings` is the list that the load prints.
    """

    name: str = ""
    options: ReadOptions = field(default_factory=ReadOptions)
    warnings: list[str] = field(default_factory=list)
    status_codes: Collection[str] = ()  # those of --omitted, --not-reached and --not-administered
    _has_assumed_encoding: bool = False

    def warn(self, text: str) -> None:
        """Append `text`, prefixed with the file name, to `warnings` unless it is already there."""
        if (warning := f"{self.name}: {text}") not in self.warnings:
            self.warnings.append(warning)

    def decode(self, data: bytes, declared_encoding: str | None = None) -> str:
        """Return `data` as text in `declared_encoding`, else in that of --encoding, else in a detected one."""
        if declared_encoding:
            return decode(data, declared_encoding)
        requested = self.options.encoding
        text, encoding = decode_with_encoding(data, requested)
        if encoding is None or encoding == requested:
            return text
        if requested:
            raise Refusal(
                f"{self.name}: it has bytes that are invalid in {format_option('encoding', requested)}. Specify its actual encoding."
            )
        if not self._has_assumed_encoding:
            self._has_assumed_encoding = True
            self.warn(
                f"it is not UTF-8, so it was read as {encoding}, which gives '{_find_non_ascii_word(text)}'. "
                f"If that is wrong, load it again with its encoding, such as {format_option('encoding', 'cp1254')}."
            )
        return text


def _find_non_ascii_word(text: str) -> str:
    """Return the first word of `text` with a non-ASCII character, as an example for a warning."""
    index = next((match.start() for match in re.finditer(r"[^\x00-\x7f]", text)), 0)
    start = max(index - 20, 0)
    words = re.findall(r"""[^\s,;|"\0]+""", text[start : index + 20])
    return next((word for word in words if not word.isascii()), "")
