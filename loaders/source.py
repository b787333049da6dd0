"""The format-independent interface to a table: its variables, and its rows in batches."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pyarrow as pa

CELLS_PER_BATCH = 20_000_000


@dataclass(frozen=True)
class Variable:
    """The metadata of a column of text or doubles. Its codes are text, in the form that `format_code` returns."""

    name: str
    is_text: bool
    label: str | None = None
    value_labels: Mapping[str, str] = field(default_factory=dict)
    missing_codes: tuple[str, ...] = ()
    missing_range: tuple[float, float] | None = None
    # These say how the file was read. They are not stored, and so are not part of a layout's key.
    is_float32: bool = field(default=False, repr=False)
    missing_words: tuple[str, ...] = field(default=(), repr=False)  # in lower case; null in this numeric column


@dataclass(frozen=True)
class Source:
    """A table that can be read in batches, any number of times."""

    name: str
    variables: Sequence[Variable]
    batches: Callable[[Sequence[str]], Iterator[pa.Table]]  # yields the rows of the named columns
    row_numbers: np.ndarray | None = None  # as a spreadsheet shows them; None for 1, 2, ...
    is_in_memory: bool = False

    @classmethod
    def from_table(
        cls, name: str, variables: Sequence[Variable], table: pa.Table, row_numbers: np.ndarray | None = None
    ) -> Source:
        """Return a source that reads from `table`. The other parameters are the fields of the same names."""

        def read_batches(names: Sequence[str]) -> Iterator[pa.Table]:
            size = compute_batch_size(len(names))
            return (table.select(names).slice(start, size) for start in range(0, len(table), size))

        return cls(name, variables, read_batches, row_numbers, is_in_memory=True)

    @cached_property
    def _by_name(self) -> dict[str, Variable]:
        return {normalize_name(variable.name): variable for variable in self.variables}

    def find(self, *names: str) -> Variable | None:
        """Return the variable for the first of `names` that the table has, ignoring letter case, or None."""
        return next((self._by_name[key] for key in map(normalize_name, names) if key in self._by_name), None)

    def get_row_numbers(self, start: int, count: int) -> np.ndarray:
        """Return the numbers that messages give for `count` rows from the zero-based index `start`."""
        return (
            np.arange(start + 1, start + count + 1)
            if self.row_numbers is None
            else self.row_numbers[start : start + count]
        )


def normalize_name(name: str) -> str:
    """Return the form in which a column `name` is compared: `Student ID` becomes `student_id`."""
    return "_".join(name.lower().split())


def compute_batch_size(column_count: int) -> int:
    """Return the number of rows in a batch of `column_count` columns."""
    return max(CELLS_PER_BATCH // max(column_count, 1), 1)


def format_code(value: object) -> str:
    """Return a cell's `value` as a code: 1.0 becomes `1`, and text is trimmed."""
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value).strip()
