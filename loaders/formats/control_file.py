"""Parses the SPSS syntax that describes a fixed-width file. The syntax is never executed."""

import math
import re
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path, PureWindowsPath

from loaders import limits
from loaders.context import FileContext
from loaders.errors import Refusal
from loaders.source import Variable, format_code

_TOKEN = re.compile(r""""(?:[^"]|"")*+"|'(?:[^']|'')*+'|[A-Za-z_@#$][\w@#$]*+(?:\.\w++)*+|\d*+\.\d++|\d++|\S""")
_NAME = re.compile(r"[A-Za-z_@#$]")
_COMMAND = re.compile(
    r"(?i)\s*(?:(?P<data_list>data\s+list)|(?P<variable_labels>var\w*\s+lab\w*)|(?P<value_labels>val\w*\s+lab\w*)"
    r"|(?P<add_value_labels>add\s+val\w*\s+lab\w*)|(?P<missing_values>mis\w*\s+val\w*)|(?P<file_handle>file\s+handle)"
    r"|(?P<other>exe(?:cute)?(?=\s*\.)|save(?=\s+(?:out|trans))|formats?|recode|compute|variable\s+level))\b"
)

type Tokens = deque[str]


@dataclass(frozen=True)
class Field:
    """A variable and its byte range in a line."""

    variable: Variable
    start: int  # zero-based
    end: int  # exclusive
    decimals: int  # implied where a number has no decimal point


@dataclass(frozen=True)
class ControlFile:
    """The parsed syntax file `name`."""

    name: str
    data_file: str  # the name that DATA LIST gives, without its directory
    fields: list[Field]

    @property
    def width(self) -> int:
        return max(field.end for field in self.fields)


def is_control_file(path: Path) -> bool:
    """Return True if the first 100,000 bytes of the file at `path` have a DATA LIST command."""
    with path.open("rb") as file:
        return bool(re.search(rb"(?im)^(\xef\xbb\xbf)?[ \t]*data\s+list\b", file.read(100_000).replace(b"\0", b"")))


def read_control_file(path: Path, context: FileContext | None = None) -> ControlFile:
    """Return the parsed control file, or raise Refusal if it is invalid.

    Args:
        path: The file of SPSS syntax.
        context: Supplies the encoding and receives warnings. By default the encoding is detected.
    """
    limits.require_at_most(path.stat().st_size, limits.MAX_CONTROL_FILE_BYTES, "bytes", path.name)
    return parse_control_file((context or FileContext(path.name)).decode(path.read_bytes()), path.name)


def parse_control_file(text: str, name: str) -> ControlFile:
    """Return the parsed syntax `text`, or raise Refusal with the file `name` and the line if it is invalid."""
    parser = _Parser(name)
    for line, command, tokens in _split_commands(text):
        try:
            getattr(parser, f"parse_{command}")(tokens)
        except (ValueError, IndexError) as error:
            cause = str(error) if isinstance(error, ValueError) else "it is incomplete"
            raise Refusal(f"{name}: the command in line {line} cannot be read: {cause}.") from None
    if not parser.fields:
        raise Refusal(f"{name}: it has no DATA LIST that gives the columns of the variables.")
    return ControlFile(name, parser.data_file, parser.fields)


def _split_commands(text: str) -> Iterator[tuple[int, str, Tokens]]:
    """Yield the line number, name and tokens of each command that describes the data.

    A command ends at a final period, or where another recognized command starts.
    """
    first, command, tokens = 0, None, deque[str]()
    for number, line in enumerate([*re.split(r"\r\n|\r|\n", text), "execute."], 1):
        if line.lstrip().startswith("*"):
            continue
        start = _COMMAND.match(line)
        if start and command:
            yield first, command, tokens
        if start:
            first, command, tokens = number, start.lastgroup if start.lastgroup != "other" else None, deque()
        line_tokens = _TOKEN.findall(line, start.end() if start else 0) if command else []
        tokens.extend(line_tokens)
        if command and line_tokens[-1:] == ["."]:
            tokens.pop()
            yield first, command, tokens
            command = None


@dataclass
class _Parser:
    """The parser's state. For each named group of `_COMMAND`, a method `parse_NAME` consumes the command's tokens."""

    name: str
    data_file: str = ""
    fields: list[Field] = field(default_factory=list)
    field_indices: dict[str, int] = field(default_factory=dict)
    label_count: int = 0

    def parse_file_handle(self, tokens: Tokens) -> None:
        self.data_file = next((PureWindowsPath(_unquote(t)).name for t in tokens if _is_string(t)), self.data_file)

    def parse_data_list(self, tokens: Tokens) -> None:
        if self.fields:
            raise ValueError("this is a second DATA LIST")
        self.parse_file_handle(deque(iter(tokens.popleft, "/")))
        while tokens:
            name = tokens.popleft()
            if not _NAME.match(name) or name.upper() in self.field_indices:
                raise ValueError(f"expected a new variable name, got {name[:40]}")
            start = end = _parse_column_number(tokens.popleft())
            if tokens and tokens[0] == "-":
                tokens.popleft()
                end = _parse_column_number(tokens.popleft())
            if not 1 <= start <= end <= limits.MAX_LINE_BYTES:
                raise ValueError(f"{name} has the columns {start} to {end}")
            format_text = "".join(iter(tokens.popleft, ")")).upper() if tokens and tokens[0] == "(" else "("
            kind = re.fullmatch(r"\((?:(A)|[FN]?,?(\d{0,2}))", format_text)
            if not kind:
                raise ValueError(f"{name} has the format {format_text[:20]}), which is neither text nor a plain number")
            self.field_indices[name.upper()] = len(self.fields)
            self.fields.append(Field(Variable(name.upper(), bool(kind[1])), start - 1, end, int(kind[2] or 0)))
            limits.require_at_most(len(self.fields), limits.MAX_COLUMNS, "or more variables", self.name)

    def parse_variable_labels(self, tokens: Tokens) -> None:
        while tokens:
            indices = self._parse_variable_list(tokens)
            if tokens and _is_string(token := tokens.popleft()):
                label = _parse_label(token, tokens)
                for index in indices:
                    self._update_variable(index, label=label or None)

    def parse_value_labels(self, tokens: Tokens, is_additive: bool = False) -> None:
        while tokens:
            indices, labels = self._parse_variable_list(tokens), {}
            while tokens and not _NAME.match(tokens[0]) and (value := _pop_value(tokens)) != "/":
                if value != "," and tokens and _is_string(tokens[0]):
                    labels[value] = _parse_label(tokens.popleft(), tokens)
            self._count_labels(len(labels) * len(indices))
            for index in indices:
                variable = self.fields[index].variable
                self._count_labels(len(variable.value_labels) if is_additive else 0)
                labels_by_code = {
                    code: label for value, label in labels.items() if (code := _parse_code(value, variable)) is not None
                }
                self._update_variable(
                    index, value_labels={**variable.value_labels, **labels_by_code} if is_additive else labels_by_code
                )

    def parse_add_value_labels(self, tokens: Tokens) -> None:
        self.parse_value_labels(tokens, is_additive=True)

    def parse_missing_values(self, tokens: Tokens) -> None:
        while tokens:
            indices = self._parse_variable_list(tokens)
            if not tokens or tokens.popleft() != "(":
                continue
            values = [value for value in iter(lambda: _pop_value(tokens), ")") if value != ","]
            missing_range = None
            if "THRU" in (words := [value.upper() for value in values]):
                thru_index = words.index("THRU")
                missing_range = (_parse_bound(words[thru_index - 1]), _parse_bound(words[thru_index + 1]))
                del values[thru_index - 1 : thru_index + 2]
            self._count_labels(len(indices) * len(values))
            for index in indices:
                variable = self.fields[index].variable
                codes = tuple(code for value in values if (code := _parse_code(value, variable)) is not None)
                self._update_variable(
                    index, missing_codes=codes, missing_range=None if variable.is_text else missing_range
                )

    def _parse_variable_list(self, tokens: Tokens) -> list[int]:
        """Consume names and ranges `A TO B`, and return their field indices.

        A name that DATA LIST lacks is ignored, because users delete variables there.
        """
        indices: list[int] = []
        previous = None
        while tokens and _NAME.match(tokens[0]):
            name, first = tokens.popleft().upper(), None
            if name == "TO":
                name, first = tokens.popleft().upper(), previous
            previous, previous_count = self.field_indices.get(name), len(indices)
            if name == "ALL":
                indices += range(len(self.fields))
            elif previous is not None:
                indices += range(previous if first is None else first + 1, previous + 1)
            self._count_labels(len(indices) - previous_count)
        return indices

    def _count_labels(self, count: int) -> None:
        self.label_count += count
        limits.require_at_most(self.label_count, limits.MAX_LABELS, "or more labels", self.name)

    def _update_variable(self, index: int, **changes: object) -> None:
        variable = replace(self.fields[index].variable, **changes)  # type: ignore[arg-type]
        self.fields[index] = replace(self.fields[index], variable=variable)


def _is_string(token: str) -> bool:
    return len(token) > 1 and token[0] in "\"'"


def _unquote(token: str) -> str:
    return token[1:-1].replace(token[0] * 2, token[0]) if _is_string(token) else token


def _parse_label(first: str, tokens: Tokens) -> str:
    """Return the string token `first` joined with the strings that `+` appends to it in `tokens`."""
    parts = [_unquote(first)]
    while len(tokens) > 1 and tokens[0] == "+" and _is_string(tokens[1]):
        tokens.popleft()
        parts.append(_unquote(tokens.popleft()))
    return "".join(parts).strip()


def _pop_value(tokens: Tokens) -> str:
    token = tokens.popleft()
    return token + tokens.popleft() if token == "-" else token


def _parse_code(value: str, variable: Variable) -> str | None:
    """Return `value` as a code of `variable`, or None if a numeric variable has a non-numeric value."""
    text = _unquote(value).strip()
    if variable.is_text:
        return text
    return format_code(float(text)) if re.fullmatch(r"-?([0-9]+\.?[0-9]*|\.[0-9]+)", text) else None


def _parse_bound(word: str) -> float:
    return -math.inf if word.startswith("LO") else math.inf if word.startswith("HI") else float(word)


def _parse_column_number(token: str) -> int:
    if not re.fullmatch(r"[0-9]{1,9}", token):
        raise ValueError(f"expected a column number, got {token[:40]}")
    return int(token)
