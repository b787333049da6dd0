"""The findings of checks, and the context in which checks query a survey."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from typing import Any

import duckdb

from loaders.cells import RELATIVE_TOLERANCE
from loaders.formatting import format_truncated_list

CONFLICT_HINT = "Correct one of them. A file loaded under an earlier one's name takes its place."


class Severity(Enum):
    """The consequence of a finding."""

    ERROR = auto()  # the load is refused
    INCOMPLETE = auto()  # builds are refused until a later load supplies the missing data
    WARNING = auto()


class Precondition(Enum):
    """A property of a survey without which a check cannot have a finding, as an SQL aggregate over its records.

    Planning a check's query takes longer than running it on a small survey, so one query evaluates all of these first.
    """

    MULTIPLE_FILES = "min(file_key) < max(file_key)"
    MULTIPLE_COUNTRIES = "min(country) < max(country)"
    SCHOOL_OR_HOME_FILE = "bool_or(kind in ('school', 'home'))"
    UNSCORED_RESPONSES = "bool_or(coding = 'unscored')"
    REPLICATE_WEIGHTS = "bool_or(fay_weights is not null)"
    UNRECOGNIZED_SEX = "bool_or(sex not in ('female', 'male'))"
    ZERO_WEIGHT = "bool_or(weight = 0)"
    NULL_WEIGHT = "bool_or(weight is null)"


@dataclass(frozen=True)
class Finding:
    """A problem that a check detected, with its message for the user."""

    severity: Severity
    text: str


@dataclass(frozen=True)
class SqlCheck:
    """A check whose query returns a row for each violation.

    Attributes:
        severity: The severity of the finding.
        message: A template for `str.format`, which gets the columns of the first row. A list is truncated.
        query: The SQL query.
        precondition: The check is skipped unless the survey has this property.
        format_remedy: Returns the end of the message, if that names options and so depends on the interface.
    """

    severity: Severity
    message: str
    query: str
    precondition: Precondition | None = None
    format_remedy: Callable[[], str] | None = None


@dataclass(frozen=True)
class CheckContext:
    """The survey that is checked."""

    connection: duckdb.DuckDBPyConnection
    survey: str
    first_key: int  # the files of the current load have higher file keys

    def fetch_rows(self, query: str, **parameters: object) -> list[Any]:
        """Return the rows of `query`, which may use $survey, $first_key and the named `parameters`."""
        values = {"survey": self.survey, "first_key": self.first_key, **parameters}
        used_values = {name: values[name] for name in re.findall(r"\$([a-z_]+)", query)}
        return self.connection.execute(query, used_values).fetchall()

    def has(self, precondition: Precondition) -> bool:
        """Return True if the survey satisfies `precondition`."""
        return precondition in self._satisfied_preconditions

    def run_checks(self, checks: Sequence[SqlCheck], ctes: str = "") -> Iterator[Finding]:
        """Yield a finding for the first violation of each of `checks`, whose queries may use the WITH clause `ctes`."""
        for check in checks:
            if check.precondition and not self.has(check.precondition):
                continue
            for row in self.fetch_rows(f"{ctes} from ({check.query}) order by all limit 1"):
                values = (format_truncated_list(value) if isinstance(value, list) else value for value in row)
                remedy = f" {check.format_remedy()}" if check.format_remedy else ""
                yield Finding(check.severity, check.message.format(*values) + remedy)

    @cached_property
    def _satisfied_preconditions(self) -> set[Precondition]:
        [row] = self.fetch_rows(
            f"select {', '.join(precondition.value for precondition in Precondition)} "
            "from raw.records join raw.files using (file_key, survey, kind, country) where survey = $survey"
        )
        return {precondition for precondition, is_satisfied in zip(Precondition, row, strict=True) if is_satisfied}


def build_difference_condition(first: str, second: str) -> str:
    """Return SQL that is true if two numeric expressions differ by more than rounding, and null if either is null."""
    return f"abs({first} - {second}) > {RELATIVE_TOLERANCE} * greatest(abs({first}), abs({second}))"
