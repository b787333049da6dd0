"""A plain table in memory, and the rule that finds its header."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from loaders import cells
from loaders.errors import Refusal
from loaders.formatting import format_name_suggestion, format_option
from loaders.limits import MAX_COLUMNS, require_at_most
from loaders.source import Variable, normalize_name

HEADER_SEARCH_ROWS = 50


@dataclass(frozen=True)
class Sheet:
    """The named columns and the non-empty rows of a plain table."""

    name: str
    variables: Sequence[Variable]
    table: pa.Table  # of text and doubles
    row_numbers: np.ndarray
    decimal_mark: str | None = "."  # None if it is ambiguous

    @classmethod
    def from_columns(
        cls, name: str, header: Sequence[str], columns: Sequence[cells.Column], row_numbers: np.ndarray
    ) -> Sheet:
        """Return a sheet without empty rows, and without unnamed columns that are empty or first (R's row numbers).

        Args:
            name: The file's name.
            header: The title of each column.
            columns: The cells below the header.
            row_numbers: The number of each row in the file.
        """
        named_columns = {}
        for index, (title, column) in enumerate(zip(header, columns, strict=True)):
            if title.strip():
                named_columns[title.strip()] = column
            elif index and cells.to_text(column).null_count < len(column):
                raise Refusal(f"{name}: column {index + 1} has values but no name. Name it or remove it.")
        for title, count in Counter(normalize_name(title) for title in header if title.strip()).items():
            if count > 1:
                raise Refusal(f"{name}: {count} columns are named {title}. Rename or remove all but one.")
        table = pa.table(named_columns)
        blank = np.flatnonzero(_is_blank(table.column(0)))
        for column in table.columns[1:]:
            blank = blank[_is_blank(column.take(blank))] if len(blank) else blank
        non_empty_indices = np.delete(np.arange(len(table)), blank)
        if not len(non_empty_indices):
            raise Refusal(f"{name}: it has a header but no rows.")
        variables = [Variable(column.name, pa.types.is_string(column.type)) for column in table.schema]
        return cls(
            name, variables, table.take(non_empty_indices) if len(blank) else table, row_numbers[non_empty_indices]
        )

    def get_variable(self, name: str) -> Variable:
        """Return the variable called `name`, ignoring letter case."""
        return next(variable for variable in self.variables if normalize_name(variable.name) == normalize_name(name))

    def require_numbers(self, name: str) -> cells.Column:
        """Return the column `name` as doubles, or raise Refusal for its first cell that is not a number."""
        column = self.table[self.get_variable(name).name]
        numbers = self._parse_numbers(name, column)
        if numbers is None:
            row = cells.find_first_non_number(cells.to_text(column))
            raise Refusal(f"{self.name}: {name} is {column[row]} in row {self.row_numbers[row]}, but must be a number.")
        return numbers

    def _parse_numbers(self, name: str, column: cells.Column) -> cells.Column | None:
        return cells.parse_numbers(column, f"{self.name}: {name}", self.decimal_mark)

    def try_parse_numbers(self, name: str, column: cells.Column, warnings: list[str]) -> cells.Column | None:
        """Return the `column` called `name` as doubles, or None if it is text.

        If over a quarter of the cells of a text column are numbers, its first other cell is reported in `warnings`.
        """
        numbers = self._parse_numbers(name, column)
        if numbers is None and cells.compute_numeric_share(column) > 0.25:
            row = cells.find_first_non_number(cells.to_text(column))
            warnings.append(
                f"{self.name}: {name} is loaded as text, since row {self.row_numbers[row]} has {column[row]}."
            )
        return numbers

    def replace_variables(self, variables: Sequence[Variable]) -> Sheet:
        """Return the sheet with the metadata of the `variables` of the same names."""
        variables_by_name = {variable.name: variable for variable in variables}
        return replace(self, variables=[variables_by_name[variable.name] for variable in self.variables])


class MissingHeaderError(Refusal):
    """No row of a file has the column names that identify its header."""


@dataclass(frozen=True)
class HeaderRule:
    """Distinguishes a table's header from the title rows above it."""

    keys: Sequence[str]  # the header is the first row with one of these names
    is_recognized: Callable[[str], bool] | None = None  # fallback: the row with most such names

    def has_key(self, row: Sequence[str], file_name: str) -> bool:
        """Return True if `row` has one of `keys`. Raise Refusal, naming `file_name`, if it has too many columns."""
        require_at_most(len(row), MAX_COLUMNS, "columns", file_name)
        return not set(map(normalize_name, self.keys)).isdisjoint(map(normalize_name, row))

    def find_header[Key](self, rows: Mapping[Key, Sequence[str]], file_name: str) -> Key:
        """Return the key of the header among `rows`, which are in file order."""
        for key, row in rows.items():
            if self.has_key(row, file_name):
                return key
        titles = {key: [title.strip()[:60] for title in row if title.strip()] for key, row in rows.items()}
        if not any(titles.values()):
            raise Refusal(f"{file_name}: the file is empty.")
        if self.is_recognized:
            recognized_counts = {key: sum(map(self.is_recognized, row)) for key, row in titles.items()}
            if recognized_counts[best_key := max(titles, key=lambda key: (recognized_counts[key], len(titles[key])))]:
                return best_key
        hint = f" Name its column with {format_option('column', {self.keys[0]: 'NAME'})}." if self.is_recognized else ""
        widest_row = max(titles.values(), key=len)
        suggestion = format_name_suggestion(self.keys[0], widest_row)
        raise MissingHeaderError(f"{file_name}: no column is named {self.keys[0]}. {suggestion}{hint}")


def _is_blank(column: cells.Column) -> np.ndarray:
    return np.asarray(cells.to_text(column, ("",)).is_null())
