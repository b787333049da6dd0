"""Formats names and options for errors and warnings."""

import re
import shlex
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from difflib import get_close_matches
from typing import Literal

type Interface = Literal["cli", "python"]

_INTERFACE: ContextVar[Interface | None] = ContextVar("interface", default=None)


@contextmanager
def use_interface(interface: Interface) -> Iterator[None]:
    """Make `format_option` spell options for `interface`, as a context manager or a decorator.

    The outermost call takes precedence, because the command line calls the functions of the Python API.
    """
    token = _INTERFACE.set(_INTERFACE.get() or interface)
    try:
        yield
    finally:
        _INTERFACE.reset(token)


def format_option(name: str, value: str | Mapping[str, str] | Literal[True] | None = None) -> str:
    """Return an option as the user types it: a keyword argument in Python, and otherwise a command-line option.

    Text that is stored in `raw` must not depend on the interface, so it does not use this function.

    Args:
        name: The Python keyword, such as `not_reached`.
        value: The argument; True for a flag; a mapping for a repeatable KEY=VALUE option; None to name the option only.
    """
    if _INTERFACE.get() == "python":
        return f"{name}=" if value is None else f"{name}={dict(value) if isinstance(value, Mapping) else value!r}"
    flag = f"--{name.replace('_', '-')}"
    if value is None or value is True:
        return flag
    arguments = [value] if isinstance(value, str) else [f"{key}={entry}" for key, entry in value.items()]
    return " ".join(f"{flag} {_quote_argument(argument)}" for argument in arguments)


def format_name_suggestion(name: str, valid_names: Iterable[str]) -> str:
    """Return a sentence that suggests the closest match of `name` in `valid_names`, or lists them if none is close."""
    by_lower = {candidate.lower(): candidate for candidate in valid_names}
    matches = get_close_matches(name.lower(), by_lower, n=1)
    if matches:
        return f"The nearest known name is {by_lower[matches[0]]}."
    return f"The known ones are {format_truncated_list(by_lower.values(), 12)}." if by_lower else "None is known yet."


def format_truncated_list(names: Iterable[str], max_count: int = 5) -> str:
    """Return the first `max_count` of `names`, separated by commas, followed by the number of omitted names."""
    names = list(names)
    return ", ".join(names[:max_count]) + (f" and {len(names) - max_count:,} more" if len(names) > max_count else "")


def _quote_argument(argument: str) -> str:
    """Quote `argument` for a shell. Double quotes are preferred, because cmd.exe supports no others."""
    if re.fullmatch(r"[\w.,=+/-]+", argument):
        return argument
    return shlex.quote(argument) if re.search(r'["$`\\!]', argument) else f'"{argument}"'
