"""The layout of a file: the use of each of its columns."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from loaders.source import Variable
from loaders.studies import Scale

NOT_ADMINISTERED = "not_administered"


@dataclass(frozen=True)
class ItemColumn:
    """A column of responses to one item."""

    variable: Variable
    domain: str | None = None
    statuses: Mapping[str, str] = field(default_factory=dict)  # by code: omitted, not_reached or not_administered

    def get_status(self, code: str) -> str | None:
        """Return the missing status of `code` in any letter case, or None if it is a response."""
        return self._by_upper_code.get(code.upper())

    @cached_property
    def _by_upper_code(self) -> dict[str, str]:
        return {code.upper(): status for code, status in self.statuses.items()}


@dataclass(frozen=True)
class SkipReason:
    """The reason why a column is skipped, as stored in raw.columns."""

    reason: str
    is_reported: bool = False  # the load warns of the column, because it resembles an item


@dataclass(frozen=True)
class Layout:
    """The columns of a file by their use.

    `key` hashes the repr, and is stored. Renaming this class, `Variable`, `Scale`, `ItemColumn` or a field in their
    repr would give the same file a new key, and make its results stale.
    """

    survey: str
    kind: str  # responses, students, home or school
    design: Mapping[str, Variable]  # by the column of raw.records that it fills
    background: Sequence[Variable]
    fay_weights: Sequence[Variable] = ()
    scales: Sequence[Scale] = ()
    items: Sequence[ItemColumn] = ()
    coding: str = "scores"
    unused: Mapping[str, SkipReason] = field(default_factory=dict, repr=False)
    alternatives: Sequence[tuple[str, Variable]] = field(default=(), repr=False)  # other columns for a role
    undecided_domains: Sequence[str] = field(default=(), repr=False)  # whose plausible values may have sentinels
    is_of_study: bool = field(default=False, repr=False)  # the survey is named for a study, so sentinels are missing

    @cached_property
    def key(self) -> str:
        """A hash of the layout. Files with the same key share a table of background variables."""
        return hashlib.sha256(repr(self).encode()).hexdigest()[:16]

    @property
    def draws(self) -> list[Variable]:
        """The plausible values of all scales, in the order in which they are stored."""
        return [variable for scale in self.scales for variable in scale.draws]

    @property
    def columns(self) -> list[str]:
        """The names of all columns that must be read."""
        used_variables = [*self.design.values(), *self.background, *self.fay_weights, *self.draws]
        used_variables += [variable for _, variable in self.alternatives]
        return list(
            dict.fromkeys(variable.name for variable in [*used_variables, *(item.variable for item in self.items)])
        )
