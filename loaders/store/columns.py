"""Records in raw.columns how each file and column was used, and why it was skipped."""

import re
from collections.abc import Iterable, Mapping

import duckdb

from loaders.layout import Layout
from loaders.source import Source, Variable
from loaders.store.sql import insert_rows

SKIPPED = "skipped"

# BSMIBM01 is the benchmark that a plausible value reaches.
_PLAUSIBLE_VALUE_NAME = re.compile(r"pv_?\d+.*|.*[a-z_]pv_?\d+|[ab]s(mmat|ssci|rrea)[_.]?\d.*", re.IGNORECASE)
_REPLICATE_WEIGHT_NAME = re.compile(r"(w_fst(r|urwt)|s?rwgt|rep_?(wt|wgt|weight))_?\d+.*", re.IGNORECASE)
_PLAUSIBLE_VALUE_LABEL = re.compile(r"^(?!.*bench).*plausible value", re.IGNORECASE)


def record_columns(connection: duckdb.DuckDBPyConnection, file_key: int, source: Source, layout: Layout) -> None:
    """Insert the use of each column of `source` in `layout` into raw.columns, under `file_key`."""
    uses = {
        **dict.fromkeys(_get_names(layout.background), "background"),
        **{variable.name: role for role, variable in layout.design.items()},
        **dict.fromkeys(_get_names(layout.fay_weights), "replicate weight"),
        **dict.fromkeys(_get_names(layout.draws), "plausible value"),
        **dict.fromkeys(_get_names(item.variable for item in layout.items), "item"),
    }
    item_patterns = {
        _get_name_pattern(item.variable.name) for item in layout.items if re.search(r"\d", item.variable.name)
    }

    def classify_column(variable: Variable) -> tuple[str, str | None, bool]:
        """Return the column's use, the reason for it, and whether the load warns of it."""
        use, skip_reason = uses.get(variable.name, SKIPPED), layout.unused.get(variable.name)
        if use == SKIPPED:
            return (
                use,
                skip_reason.reason if skip_reason else "not a column that is read",
                not skip_reason or skip_reason.is_reported,
            )
        if use == "background" and _get_name_pattern(variable.name) in item_patterns:
            return use, "named like the items, but not listed as one", True
        if use == "background" and (
            _PLAUSIBLE_VALUE_NAME.fullmatch(variable.name) or _PLAUSIBLE_VALUE_LABEL.match(variable.label or "")
        ):
            return use, "like plausible values, but not named as those of a study, such as PV1MATH", True
        if use == "background" and _REPLICATE_WEIGHT_NAME.fullmatch(variable.name):
            return use, "like replicate weights, but not named W_FSTR1 to W_FSTR80", True
        return use, None, False

    rows = (
        (layout.survey, file_key, source.name, i, v.name, *classify_column(v)) for i, v in enumerate(source.variables)
    )
    insert_rows(connection, "raw.columns", rows)


def record_skipped_files(connection: duckdb.DuckDBPyConnection, survey: str, reasons: Mapping[str, str]) -> None:
    """Insert the skipped files of a load into raw.columns, except those that an earlier load has stored.

    Args:
        connection: The warehouse, open for writing.
        survey: The survey under which the files are listed.
        reasons: The reason for skipping, by file name.
    """
    connection.execute(
        "delete from raw.columns where survey = ? and file_key is null and list_contains(?::varchar[], file_name)",
        [survey, list(reasons)],
    )
    rows = ((survey, None, name, None, None, SKIPPED, reason, False) for name, reason in reasons.items())
    insert_rows(connection, "raw.columns", rows)
    connection.execute(
        "delete from raw.columns where file_key is null and file_name in (select file_name from raw.files)"
    )


def describe_columns(connection: duckdb.DuckDBPyConnection, first_key: int) -> list[str]:
    """Return a summary line with the column counts by use, or no line if the load has only files of items.

    Args:
        connection: The warehouse.
        first_key: `Change.first_key` of the load.
    """
    counts = connection.execute(
        """
        select if(used_as in ('item', 'plausible value', 'replicate weight', 'background', 'skipped'), used_as, 'design') as use,
            count(distinct upper(variable)) as n
        from raw.columns where file_key >= ? group by use order by use = 'skipped', n desc, use
        """,
        [first_key],
    ).fetchall()
    uses_without_plural = ("background", "design", SKIPPED)
    listing = ", ".join(
        f"{count:,} {use}" if count == 1 or use in uses_without_plural else f"{count:,} {use}s" for use, count in counts
    )
    return [f"Columns: {listing}. The view loaded_columns has each."] if counts else []


def _get_names(variables: Iterable[Variable]) -> list[str]:
    return [variable.name for variable in variables]


def _get_name_pattern(name: str) -> str:
    """Return `name` in upper case, with each run of digits replaced by 9."""
    return re.sub(r"\d+", "9", name.upper())
