"""The result of interpreting an official file."""

from collections.abc import Callable
from dataclasses import dataclass

from loaders.cells import Column
from loaders.layout import Layout
from loaders.source import Source
from loaders.store.design import DesignReader


class SkippedFile(Exception):
    """Raised for a file that is not loaded. The message is the reason, which is stored in raw.columns."""


@dataclass(frozen=True)
class OfficialFile:
    """An official file with its layout and the conventions of its cycle."""

    source: Source
    layout: Layout
    read_row_countries: Callable[[DesignReader], Column]  # null for a row that is excluded
    warning: str | None = None
    exclusion_reason: str | None = None
    has_omitted_code: bool = True
    has_fixed_booklets: bool = True  # a booklet determines which items a student was given
