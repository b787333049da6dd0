"""Checks that the files that describe items agree with each other, and list the items that the responses have."""

import re
from collections.abc import Iterator
from difflib import get_close_matches

import duckdb

from loaders.checks.finding import CONFLICT_HINT, CheckContext, Finding, Precondition, Severity, SqlCheck
from loaders.errors import Refusal
from loaders.formatting import format_option, format_truncated_list
from loaders.store.schema import build_item_scope_condition

_CONFLICT_QUERY = f"""
with cells as (
    select survey, origin, is_linking, file_name, item_id, unnest(map_keys(attributes)) as attribute, unnest(map_values(attributes)) as value
    from (
        select *, map_concat(categories, map {{
            'domain': domain, 'label': if(origin = 'table', label, null), 'max_score': max_score::varchar,
            'codes': to_json(coalesce(written_codes, flatten(codes)))::varchar,
            'parameters': if(difficulty is null, null, concat_ws(', ', 'difficulty ' || round(difficulty, 6),
                'steps ' || [round(step, 6) for step in steps]::varchar, 'slope ' || round(coalesce(slope, 1), 6),
                'guessing ' || round(coalesce(guessing, 0), 6), 'D ' || coalesce(scale_constant, 1)
            ))
        }}) as attributes from raw.items
    )
)
select one.file_name, other.file_name, one.item_id, attribute, one.value, other.value
from cells as one join cells as other using (origin, is_linking, attribute)
where upper(one.item_id) = upper(other.item_id) and lower(one.value) <> lower(other.value)
    and {build_item_scope_condition("other", "one.survey")}
order by all limit 1
"""

_CTES = """
with files as (from raw.files where survey = $survey and responses_digest is not null),
columns as (
    select distinct country, coding, layout_key, upper(item_id) as item, item_id from raw.item_columns join files using (layout_key)
),
listed_items as (select *, upper(item_id) as item from raw.served_items where survey = $survey)
"""
_CHECKS = [
    SqlCheck(
        Severity.ERROR,
        "{0}: {1} was loaded as a background variable, since no items table listed it then.",
        """
        select file_name, list(distinct name_in_file order by name_in_file) from raw.variables join files using (layout_key)
        where coding = 'scores' and upper(name_in_file) in (select item from listed_items where origin = 'table') group by file_name
        """,
        format_remedy=lambda: f"Load that file again, with {format_option('items')}.",
    ),
    SqlCheck(
        Severity.WARNING,
        "{0}: the publishers' workbooks serve only their own files, so these are not used. Copy what you need into an items table.",
        """
        select list(distinct file_name order by file_name) from listed_items
        where origin <> 'table' and (select bool_and(coding not in ('iea', 'credit')) from files) having count(*) > 0
        """,
    ),
    SqlCheck(
        Severity.WARNING,
        "The responses of {0} have no column for {1}, which other countries have. They count as not administered there.",
        """
        select list(distinct country order by country), list(distinct item order by item)
        from (select distinct country from columns), (select distinct item from columns)
        where (country, item) not in (select country, item from columns) having count(*) > 0
        """,
        Precondition.MULTIPLE_FILES,
    ),
    SqlCheck(
        Severity.WARNING,
        "The responses to {0} are left out, since no items table lists them any more.",
        """
        select list(distinct item_id order by item_id) from columns
        where coding = 'scores' and item not in (select item from listed_items where origin = 'table') having count(*) > 0
        """,
    ),
    SqlCheck(
        Severity.WARNING,
        "{0}: its responses are unscored, so {1} are left out until an items table gives their codes_1, codes_2, ...: "
        "ilsa load --survey {0} --items FILE",
        """
        select $survey, list(distinct item_id order by item_id) from columns
        where coding = 'unscored' and item not in (select item from listed_items where written_codes is not null or codes is not null)
        having count(*) > 0
        """,
        Precondition.UNSCORED_RESPONSES,
    ),
]


def require_consistent_items(connection: duckdb.DuckDBPyConnection) -> None:
    """Raise Refusal if two files give different values for an attribute of an item.

    This checks the whole warehouse, because a workbook may be loaded before any survey to which it applies.
    """
    for file_name, other_file_name, item, attribute, value, other_value in connection.execute(
        _CONFLICT_QUERY
    ).fetchall():
        raise Refusal(
            f"{file_name} and {other_file_name} disagree: item {item} has {attribute} {value} in the one, and {other_value} in the other. "
            f"{CONFLICT_HINT}"
        )


def check_items(context: CheckContext) -> Iterator[Finding]:
    """Yield the findings on items that are listed without responses, or have responses without being listed."""
    yield from context.run_checks(_CHECKS, _CTES)
    items_without_responses = context.fetch_rows(
        f"""{_CTES} select file_name, list(item_id order by item_id) from listed_items
        where origin = 'table' and exists (from files) and item not in (select item from columns) group by all order by all"""
    )
    background_query = f"{_CTES} select distinct name_in_file from raw.variables semi join files using (layout_key)"
    background_names = (
        {_simplify_name(name): name for (name,) in context.fetch_rows(background_query)}
        if items_without_responses
        else {}
    )
    for file, items in items_without_responses:
        text = f"{file}: the responses have no column for item {format_truncated_list(items)}."
        if close_matches := [
            match for item in items[:100] for match in get_close_matches(_simplify_name(item), background_names, 1, 0.8)
        ]:
            yield Finding(
                Severity.ERROR,
                f"{text} The nearest known name is {background_names[close_matches[0]]}. Write them alike.",
            )
        else:
            yield Finding(Severity.INCOMPLETE, f"{text} Load their responses, or load the table again without them.")


def _simplify_name(name: str) -> str:
    """Return `name` without what programs alter in column names: R's X prefix, punctuation and leading zeros."""
    return re.sub(r"^x(?=\d)|[\W_]|(?<!\d)0+(?=\d)", "", name.lower())
