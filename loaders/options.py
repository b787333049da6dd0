"""Parses the options --column, --missing and --encoding."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from loaders import cells
from loaders.errors import Refusal
from loaders.formatting import format_option
from loaders.source import normalize_name

ROLES = ("student_id", "country", "school_id", "booklet", "sex", "weight", "jk_zone", "jk_rep")
NONE = "none"


@dataclass(frozen=True)
class MissingOptions:
    """The missing codes that the user declared for background variables."""

    codes: tuple[str, ...] = ()  # of every column
    column_codes: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # by normalized name; empty for `none`
    detects_codes: bool = True  # False after `--missing none`


@dataclass(frozen=True)
class ReadOptions:
    """How to read the files of one load."""

    columns: Mapping[str, str | None] = field(default_factory=dict)  # by role; None if the role has no column
    missing: MissingOptions = MissingOptions()
    encoding: str | None = None

    @property
    def disabled_roles(self) -> set[str]:
        """The roles that are set to `none`. The two columns of the jackknife are disabled together."""
        disabled = {role for role, name in self.columns.items() if name is None}
        return disabled | {"jk_zone", "jk_rep"} if disabled & {"jk_zone", "jk_rep"} else disabled


def parse_column_options(arguments: Iterable[str]) -> dict[str, str | None]:
    """Return the column name of each role, or None for `none`, from `arguments` of the form ROLE=NAME."""
    columns: dict[str, str | None] = {}
    for argument in arguments:
        role, _, name = (part.strip() for part in argument.partition("="))
        if (role := role.lower()) not in ROLES or not name:
            raise Refusal(
                f"{format_option('column', argument)}: expected ROLE=NAME, where ROLE is one of {', '.join(ROLES)}."
            )
        column = None if name.lower() == NONE else name
        if columns.setdefault(role, column) != column:
            raise Refusal(
                f"{format_option('column', argument)}: {role} is already set to {columns[role] or NONE}. Remove one."
            )
    return columns


def parse_missing_options(arguments: Iterable[tuple[str | None, list[str]]]) -> MissingOptions:
    """Return the merged `arguments`, each a pair of a column name (None for every column) and its codes."""
    codes_by_column: dict[str | None, tuple[str, ...]] = {}
    detects_codes = True
    for column, codes in arguments:
        if not codes or column == "":
            option = format_option("missing", {column or "": ",".join(codes)})
            raise Refusal(f"{option}: expected CODES, COLUMN=CODES or none.")
        declared = [cells.normalize_code(code) for code in codes if code.lower() != NONE]
        if column is None and len(declared) < len(codes):
            detects_codes = False
        key = column and normalize_name(column)
        codes_by_column[key] = (*codes_by_column.get(key, ()), *declared)
    column_codes = {column: codes for column, codes in codes_by_column.items() if column}
    return MissingOptions(codes_by_column.get(None, ()), column_codes, detects_codes)


def parse_encoding(name: str | None) -> str | None:
    """Return `name` if it is None or the name of a text encoding."""
    try:
        "a".encode(name or "utf-8")
    except LookupError, UnicodeError:
        raise Refusal(
            f"{format_option('encoding', name)}: unknown encoding. Expected a name such as utf-8 or cp1254."
        ) from None
    return name
