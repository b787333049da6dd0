"""Checks background variables that have the same name in two files.

Files of one kind must agree on their values. The publishers reuse names between kinds, such as PISA's SENWT for
students and for schools, so there the variable of the later kind in `_KINDS` gets that kind as a suffix.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import combinations_with_replacement

from loaders.checks.finding import (
    CONFLICT_HINT,
    CheckContext,
    Finding,
    Severity,
    build_difference_condition,
)
from loaders.formatting import format_truncated_list
from loaders.store.schema import get_wide_table_name
from loaders.store.sql import quote_literal

_KINDS = ["students", "responses", "home", "school"]
_COLUMNS_PER_QUERY = 40


@dataclass(frozen=True)
class _Column:
    name: str
    is_text: bool
    sql: str  # an expression that is null for the missing codes


@dataclass
class _Layout:
    key: str
    kind: str
    countries: list[str]  # one entry for each file and country
    columns: dict[str, _Column] = field(default_factory=dict)


def check_variables(context: CheckContext) -> Iterator[Finding]:
    """Yield the conflicts between files of one kind, and rename the variables that conflict between kinds."""
    homonyms: dict[str, set[str]] = {}
    for first, second in combinations_with_replacement(_fetch_layouts(context), 2):
        overlap = (
            len(first.countries) > len(set(first.countries))
            if first is second
            else set(first.countries) & set(second.countries)
        )
        names = sorted(first.columns.keys() & second.columns.keys()) if overlap else []
        for start in range(0, len(names), _COLUMNS_PER_QUERY):
            for name, example in _find_conflicts(context, first, second, names[start : start + _COLUMNS_PER_QUERY]):
                if first.kind != second.kind:
                    homonyms.setdefault(second.kind, set()).add(name)
                    continue
                file_name, other_file_name, record_id, value, other_value = example
                yield Finding(
                    Severity.ERROR,
                    f"{file_name} and {other_file_name} disagree: {'school' if first.kind == 'school' else 'student'} {record_id} has "
                    f"{first.columns[name].name} {value} in the one, and {other_value} in the other. {CONFLICT_HINT}",
                )
    yield from _rename_homonyms(context, homonyms)


def _fetch_layouts(context: CheckContext) -> list[_Layout]:
    """Return the survey's layouts with their background columns, in the order of `_KINDS`."""
    files_query = "select layout_key, kind, list(country) from raw.files where survey = $survey group by all order by min(file_key)"
    layouts = {key: _Layout(key, kind, countries) for key, kind, countries in context.fetch_rows(files_query)}
    for key, position, name, is_text, codes, missing_range in context.fetch_rows(
        """
        select layout_key, position, name_in_file, is_text, missing_codes, missing_range from raw.variables
        where layout_key in (select layout_key from raw.files where survey = $survey)
        """
    ):
        value = f"v{position}"
        missing = [f"{value} = {quote_literal(code)}" for code in codes]
        missing += [f"{value} between '{missing_range[0]}' and '{missing_range[1]}'"] if missing_range else []
        sql = f"if({' or '.join(missing)}, null, {value})" if missing else value
        layouts[key].columns[name.lower()] = _Column(name, is_text, sql)
    return sorted(layouts.values(), key=lambda layout: _KINDS.index(layout.kind))


def _find_conflicts(
    context: CheckContext, first: _Layout, second: _Layout, names: list[str]
) -> Iterator[tuple[str, list[str]]]:
    """Yield each variable of `names` on which two layouts conflict, with an example: files, id and values."""
    is_school_level = "school" in (first.kind, second.kind)

    def build_subquery(layout: _Layout) -> str:
        values = ", ".join(f"{layout.columns[name].sql} as c{i}" for i, name in enumerate(names))
        return f"""(
            select file_key, file_name, country, {"school_id" if is_school_level else "student_id"} as id, {values}
            from {get_wide_table_name(layout.key)} join raw.records using (file_key, country, record_key)
            join (select file_key, country, file_name from raw.files) using (file_key, country)
        )"""

    aggregates = []
    for i, name in enumerate(names):
        one, other = f"one.c{i}", f"other.c{i}"
        is_different = f"{one} <> {other}"
        if not (first.columns[name].is_text and second.columns[name].is_text):
            is_different = f"coalesce({build_difference_condition(f'try_cast({one} as double)', f'try_cast({other} as double)')}, {one}::varchar <> {other}::varchar)"
        example = f"[one.file_name, other.file_name, id || ' of ' || country, {one}::varchar, {other}::varchar]"
        aggregates.append(f"min(case when {is_different} then {example} end)")
    [row] = context.connection.execute(
        f"select {', '.join(aggregates)} from {build_subquery(first)} as one join {build_subquery(second)} as other using (country, id) "
        f"where one.file_key {'<' if first is second else '<>'} other.file_key"
    ).fetchall()
    return ((name, example) for name, example in zip(names, row, strict=True) if example)


def _rename_homonyms(context: CheckContext, homonyms: dict[str, set[str]]) -> Iterator[Finding]:
    """Append the kind to the names in `homonyms` (lower-case names by kind), and yield a warning for each kind."""
    context.fetch_rows(
        """
        update raw.variables set variable = name_in_file || if(list_contains($renamed, kind || '/' || lower(name_in_file)), '_' || kind, '')
        from (select distinct layout_key, kind from raw.files where survey = $survey) as layouts
        where layouts.layout_key = variables.layout_key
        """,
        renamed=["", *(f"{kind}/{name}" for kind, names in homonyms.items() for name in names)],
    )
    for kind, names in context.fetch_rows(
        """
        select kind, list(distinct variable order by variable) from raw.variables join raw.files using (layout_key)
        where survey = $survey and variable <> name_in_file group by kind order by kind
        """
    ):
        yield Finding(
            Severity.WARNING,
            f"The {kind} file has other values than the students' other files under some names. Its own are {format_truncated_list(names)}.",
        )
