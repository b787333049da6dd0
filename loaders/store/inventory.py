"""Takes an inventory of a warehouse, so that a load can report what it added, changed and removed."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import duckdb

from loaders.formatting import format_truncated_list

# An inventory is keyed by survey, category and name. An entry has a digest for each country or item that has it.
type Entries = dict[str, dict[str, str]]
type Inventory = dict[str, dict[str, Entries]]

_COUNTRY_CATEGORIES = ("weights", "replicates", "plausible values", "variables", "responses")
# Reported only when a country loses them.
_ROLE_CATEGORIES = ("school ids", "sex", "booklets")
_ITEM_CATEGORIES = ("items", "parameters", "keys", "categorizations")
# By category: the template for a list of names, and the template for a count.
_TEMPLATES = {
    "weights": ("weights", ""),
    "replicates": ("replicates", ""),
    **dict.fromkeys(_ROLE_CATEGORIES, ("{}", "")),
    "plausible values": ("plausible values in {}", "plausible values in {} domains"),
    "variables": ("the variable(s) {}", "{} variables"),
    "responses": ("responses to {}", "responses to {} items"),
    "items": ("the item(s) {}", "{} items"),
    "parameters": ("the parameters of {}", "the parameters of {} items"),
    "keys": ("the keys of {}", "the keys of {} items"),
    "categorizations": ("the categorization(s) {}", "{} categorizations"),
    "values": ("values from {}", "values from {} files"),
}

_QUERY = """
with layouts as (select survey, layout_key, coding, list(distinct country) as countries from raw.files group by all),
served as (from raw.served_items),
layout_entries (category, name, layout_key) as (
    select 'variables', name_in_file, layout_key from raw.variables
    union all select 'responses', item_id, layout_key from raw.item_columns
    union all select 'plausible values', domain, layout_key from raw.scales
),
entries (survey, category, name, owners, digest) as (
    select survey, category, name, countries, '' from layout_entries join layouts using (layout_key)
    union all select survey, 'weights', 'weights', [country], '' from raw.files where n_weights > 0
    union all select distinct survey, 'replicates', 'replicates', [country], '' from raw.records
        where jk_zone is not null or fay_weights is not null
    union all select survey, role, role, [country], '' from (
        select survey, country, unnest([
            if(count(school_id) > 0, 'school ids', null), if(count(sex) > 0, 'sex', null),
            if(count(booklet) > 0, 'booklets', null)
        ]) as role from raw.records where kind in ('responses', 'students') group by survey, country
    ) where role is not null
    union all select survey, 'values', file_name, [country],
        concat_ws(' ', design_digest, values_digest, responses_digest, background_digest) from raw.files
    union all select survey, 'items', upper(item_id), [''], '' from raw.item_columns join layouts using (layout_key)
        where coding <> 'scores'
    union all select survey, 'items', upper(item_id), [''], concat_ws('/', min(domain), min(label), min(max_score))
        from served where origin = 'table' group by all
    union all select survey, 'parameters', upper(item_id), [''],
        to_json([difficulty, slope, guessing, scale_constant] || coalesce(steps, []))::varchar from served where difficulty is not null
    union all select survey, 'keys', upper(item_id), [''], to_json(codes)::varchar from served where codes is not null
    union all select survey, 'categorizations', unnest(map_keys(categories)), [upper(item_id)],
        unnest(map_values(categories)) from served
)
select survey, category, name, list(owners order by digest), list(digest order by digest) from entries group by all
"""


def read_inventory(connection: duckdb.DuckDBPyConnection) -> Inventory:
    """Return the inventory of the warehouse of `connection`."""
    inventory: Inventory = defaultdict(lambda: defaultdict(dict))
    for survey, category, name, owners, digests in connection.execute(_QUERY).fetchall():
        inventory[survey][category][name] = {
            owner: digest for owner_group, digest in zip(owners, digests, strict=True) for owner in owner_group
        }
    return inventory


def describe_difference(
    before: Inventory, after: Inventory, students: Sequence[tuple[str, bool, int, list[str]]]
) -> list[str]:
    """Return a line for each survey and type of change.

    Args:
        before: The inventory before the load.
        after: The inventory after it.
        students: The added and removed students: the survey, True if removed, their number, and their countries.
    """
    lines = []
    for survey in sorted(after):
        phrases_by_verb: dict[str, list[str]] = {"Added to": [], "Changed in": [], "Removed from": []}
        for student_survey, is_removed, count, countries in students:
            if student_survey == survey:
                phrases_by_verb["Removed from" if is_removed else "Added to"].append(
                    f"{count:,} student(s) of {format_truncated_list(countries)}"
                )
        for verb, category, names in _find_differences(before[survey], after[survey]):
            list_template, count_template = _TEMPLATES[category]
            is_counted = len(names) > 5 and verb == "Added to"
            phrases_by_verb[verb].append(
                count_template.format(f"{len(names):,}")
                if is_counted
                else list_template.format(format_truncated_list(sorted(names)))
            )
        lines += [f"{verb} {survey}: {'; '.join(phrases)}." for verb, phrases in phrases_by_verb.items() if phrases]
    return lines


def _find_differences(before: dict[str, Entries], after: dict[str, Entries]) -> Iterator[tuple[str, str, list[str]]]:
    """Yield (verb, category, names) for each type of change between two inventories of one survey.

    The columns of a new country are reported only if no other country has them.
    """
    existing_countries = {country for owners in before["values"].values() for country in owners}
    for category in (*_COUNTRY_CATEGORIES, *_ROLE_CATEGORIES, *_ITEM_CATEGORIES, "values"):
        names_by_verb: dict[str, list[str]] = defaultdict(list)
        for name in before[category].keys() | after[category].keys():
            old, new = before[category].get(name, {}), after[category].get(name, {})
            added_owners = new.keys() - old.keys()
            changed_owners = sorted(owner for owner in old.keys() & new.keys() if old[owner] != new[owner])
            if category == "values":
                names_by_verb["Changed in"] += (
                    [f"{name} ({format_truncated_list(changed_owners, 3)})"] if changed_owners else []
                )
                continue
            if (
                added_owners
                and category not in _ROLE_CATEGORIES
                and (not old or category in _ITEM_CATEGORIES or added_owners & existing_countries)
            ):
                names_by_verb["Added to"].append(name)
            if changed_owners:
                names_by_verb["Changed in"].append(name)
            if removed_owners := sorted(old.keys() - new.keys()):
                names_by_verb["Removed from"].append(
                    f"{name} ({format_truncated_list(removed_owners, 3)})" if new else name
                )
        yield from ((verb, category, names) for verb, names in names_by_verb.items() if names)
