"""Checks that the files of a survey use the same identifier for each country."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import permutations

from loaders.checks.finding import CheckContext, Finding, Precondition, Severity, SqlCheck
from loaders.countries import find_country_code
from loaders.formatting import format_truncated_list

_LAYOUTS_QUERY = """
with columns as (
    select layout_key, list(name) as names from (
        select layout_key, lower(name_in_file) as name from raw.variables
        union select layout_key, lower(item_id) from raw.item_columns
        union select layout_key, domain from raw.scales
    ) group by layout_key
),
ids as (select file_key, country, sum(hash(student_id)) as ids from raw.records where survey = $survey group by all)
select kind, coalesce(any_value(names), []), list((country, file_name, ids, file_key >= $first_key) order by file_key, country)
from raw.files join ids using (file_key, country) left join columns using (layout_key)
group by kind, layout_key order by min(file_key)
"""

_CHECKS = [
    SqlCheck(
        Severity.ERROR,
        "{0}: it has no column country, but {1} has. Add the column, so that the students can be matched.",
        """
        select min(file_name) filter (country = 'ALL'), min(file_name) filter (country <> 'ALL')
        from raw.files where survey = $survey having count(distinct file_name || kind) filter (country = 'ALL') > 0
            and count(*) filter (country <> 'ALL' and file_key not in (select file_key from raw.files where country = 'ALL')) > 0
        """,
        Precondition.MULTIPLE_FILES,
    ),
    SqlCheck(
        Severity.ERROR,
        "{0}: the countries {1} and {2} differ only in letter case. Spell them alike.",
        """
        select max(file_name), min(country), max(country) from raw.files where survey = $survey
        group by upper(country) having count(distinct country) > 1
        """,
        Precondition.MULTIPLE_COUNTRIES,
    ),
    SqlCheck(
        Severity.ERROR,
        "{0} is of {1} and {2} of {3}, which are never mixed. Give each a survey of its own.",
        """
        select arg_min(file_name, sample), min(sample), arg_max(file_name, sample), max(sample)
        from raw.files where survey = $survey having min(sample) <> max(sample)
        """,
        Precondition.MULTIPLE_FILES,
    ),
]


@dataclass(frozen=True)
class _CountryPartition:
    """The rows of one country in one file."""

    country: str
    file_name: str
    id_hash: int  # an order-independent hash of the student ids
    is_new: bool


@dataclass
class _FileGroup:
    """Files of one kind that share at least half of their columns, and so are partitions of one table."""

    kind: str
    columns: set[str]
    partitions: list[_CountryPartition] = field(default_factory=list)

    @property
    def countries(self) -> set[str]:
        return {partition.country for partition in self.partitions}

    def is_compatible(self, kind: str, columns: set[str]) -> bool:
        return kind == self.kind and 2 * len(columns & self.columns) >= len(columns | self.columns)


def check_countries(context: CheckContext) -> Iterator[Finding]:
    """Yield the findings on countries that different files identify differently."""
    yield from context.run_checks(_CHECKS)
    groups: list[_FileGroup] = []
    for kind, names, partitions in context.fetch_rows(_LAYOUTS_QUERY):
        if not (group := next((group for group in groups if group.is_compatible(kind, set(names))), None)):
            groups.append(group := _FileGroup(kind, set(names)))
        group.partitions += [_CountryPartition(*partition) for partition in partitions]
    for group, other in permutations(reversed(groups), 2):
        other_countries = set().union(*(candidate.countries for candidate in groups if candidate is not group))
        countries = group.countries
        exclusive = [partition for partition in group.partitions if partition.country not in other_countries]
        if finding := _find_country_alias(
            exclusive, [partition for partition in other.partitions if partition.country not in countries], other
        ):
            yield finding
            return
    yield from _check_spellings([partition for group in groups for partition in group.partitions])


def _check_spellings(partitions: list[_CountryPartition]) -> Iterator[Finding]:
    """Yield an error for a country that occurs both as a code and as its name or number."""
    by_country = {partition.country: partition for partition in partitions}
    for partition in by_country.values():
        other = by_country.get(find_country_code(partition.country))
        if other and other is not partition and (partition.is_new or other.is_new):
            yield Finding(
                Severity.ERROR,
                f"{partition.file_name} has the country {partition.country}, and {other.file_name} has it as {other.country}. Name it "
                "alike; to remove what was loaded under the other name, drop the survey first.",
            )


def _find_country_alias(
    exclusive: list[_CountryPartition], unmatched: list[_CountryPartition], other: _FileGroup
) -> Finding | None:
    """Return a finding if a country in `exclusive` seems to be one in `unmatched` under another identifier.

    Args:
        exclusive: The partitions of one file group whose countries no other group has.
        unmatched: The partitions of `other` whose countries the first group lacks.
        other: The second file group.
    """
    styles, by_id_hash = (
        set(map(_classify_identifier, other.countries)),
        {partition.id_hash: partition for partition in unmatched if partition.id_hash},
    )
    for partition in exclusive if unmatched else []:
        if _classify_identifier(partition.country) not in styles:
            return Finding(
                Severity.ERROR,
                f"{partition.file_name} has the country {partition.country}, but {unmatched[0].file_name} has "
                f"{format_truncated_list(candidate.country for candidate in unmatched)}, so their rows would not be joined. Name the countries alike.",
            )
        if duplicate := by_id_hash.get(partition.id_hash):
            return Finding(
                Severity.ERROR if partition.is_new and duplicate.is_new else Severity.INCOMPLETE,
                f"{partition.file_name} has the same student ids under {partition.country} as {duplicate.file_name} has under {duplicate.country}. "
                "If they are one country, name it alike; if not, load the other's file of one of them too.",
            )
    return None


def _classify_identifier(country: str) -> str:
    return "number" if country.isdigit() else "code" if len(country) <= 3 else "name"
