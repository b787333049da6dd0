"""Checks that the surveys, items, variables and other names in the settings exist in the warehouse."""

from collections.abc import Iterable, Iterator, Sequence

import duckdb

from loaders.formatting import format_name_suggestion
from loaders.store.surveys import get_survey_names
from warehouse.settings.schema import ProfileSettings, ScalingSettings, Settings, SurveySection, TypologySettings

# CTEs for the contents of the surveys in $surveys. `*` is a placeholder for categories that dbt derives from labels.
_SURVEY_CONTENTS_CTES = """
with files as (from raw.files where list_contains($surveys::varchar[], survey)),
columns as (from raw.item_columns join (select distinct layout_key, coding from files) using (layout_key)),
items as (from raw.served_items where list_contains($surveys::varchar[], survey)),
domains as (
    select upper(item_id) as item_id, coalesce(any_value(items.domain), any_value(columns.domain), 'test') as domain
    from columns full join (from items where origin = 'table') as items using (item_id) group by all
),
categories as (
    select upper(item_id) as item_id, unnest(map_keys(categories)) as categorization, unnest(map_values(categories)) as category from items
    union all select upper(item_id), if(coding = 'iea', 'format', 'scoring'), '*' from columns where coding in ('iea', 'credit')
    union all select item_id, unnest(['domain', 'single']), unnest([domain, 'single']) from domains
)
"""
# By kind of name, the query that follows those CTEs and selects the valid names.
_NAME_QUERIES = {
    "item": "select item_id from items union select item_id from columns",
    "country": "select country from files",
    "domain": "select domain from raw.scales semi join files using (layout_key)",
    "dimension": "select category from categories union select domain from domains",
    "categorization": "select distinct categorization from categories",
    "numeric item column": "select categorization from categories group by all having bool_and(try_cast(category as double) is not null)",
    "variable": """
        select variable from raw.variables semi join files using (layout_key)
        union select unnest(['sex', 'school_id', 'booklet', 'weight', 'country'])
    """,
    "spanning categorization": """
        select categorization from categories join domains using (item_id)
        group by categorization, category having count(distinct domain) > 1
    """,
}


def find_invalid_references(connection: duckdb.DuckDBPyConnection, settings: Settings) -> Iterator[str]:
    """Yield an error message for each name in `settings` that the warehouse of `connection` does not have."""
    checker = _ReferenceChecker(connection, settings)
    if settings.profiles:
        yield from checker.check_profiles("profiles", settings.profiles, checker.surveys)
        for survey, overrides in (settings.profiles.surveys or {}).items():
            yield from _report_unknown_names("profiles.surveys", "survey", [survey], checker.surveys)
            if survey in checker.surveys:
                yield from checker.check_profiles(f"profiles.surveys.{survey}", overrides, [survey])
    for section, entries in (("scalings", settings.scalings), ("typologies", settings.typologies)):
        for name, entry in (entries or {}).items():
            yield from checker.check_entry(f"{section}.{name}", entry)


class _ReferenceChecker:
    """Each `check_*` method yields the error messages for the settings under the dotted path `key_path`."""

    def __init__(self, connection: duckdb.DuckDBPyConnection, settings: Settings) -> None:
        self.connection, self.settings, self.surveys = connection, settings, get_survey_names(connection)
        self.cache: dict[tuple[str, ...], list[str]] = {}

    def get_valid_names(self, kind: str, surveys: Sequence[str]) -> list[str]:
        """Return the sorted names of `kind`, a key of _NAME_QUERIES, that exist in `surveys`."""
        if (kind, *surveys) not in self.cache:
            rows = self.connection.execute(_SURVEY_CONTENTS_CTES + _NAME_QUERIES[kind], {"surveys": surveys}).fetchall()
            self.cache[kind, *surveys] = sorted(name for (name,) in rows)
        return self.cache[kind, *surveys]

    def check_names(
        self, key_path: str, kind: str, names: Iterable[str] | None, surveys: Sequence[str]
    ) -> Iterator[str]:
        return _report_unknown_names(key_path, kind, names or (), self.get_valid_names(kind, surveys) if names else [])

    def check_profiles(self, key_path: str, settings: ProfileSettings, surveys: Sequence[str]) -> Iterator[str]:
        yield from self.check_names(f"{key_path}.exclude_items", "item", settings.exclude_items, surveys)
        yield from self.check_names(f"{key_path}.group_by", "variable", settings.group_by, surveys)
        yield from self.check_names(f"{key_path}.cuts", "numeric item column", settings.cuts, surveys)

    def check_entry(self, key_path: str, entry: SurveySection) -> Iterator[str]:
        yield from _report_unknown_names(f"{key_path}.survey", "survey", [entry.survey], self.surveys)
        if entry.survey in self.surveys:
            yield from self.check_names(f"{key_path}.countries", "country", entry.countries, [entry.survey])
            if isinstance(entry, ScalingSettings):
                yield from self.check_scaling(key_path, entry)
            elif isinstance(entry, TypologySettings):
                yield from self.check_typology(key_path, entry)

    def check_scaling(self, key_path: str, scaling: ScalingSettings) -> Iterator[str]:
        surveys, dimensions = [scaling.survey], scaling.dimensions or "domain"
        if not self.get_valid_names("item", surveys):
            yield f"{key_path}: {scaling.survey} has no responses to scale."
            return
        yield from self.check_names(f"{key_path}.dimensions", "categorization", [dimensions], surveys)
        yield from self.check_names(f"{key_path}.conditioning", "variable", scaling.conditioning, surveys)
        if scaling.anchored and dimensions in self.get_valid_names("spanning categorization", surveys):
            yield f"{key_path}: the scaling cannot be anchored, since a dimension spans domains, whose parameters are on different scales."

    def check_typology(self, key_path: str, typology: TypologySettings) -> Iterator[str]:
        surveys, scalings = [typology.survey], self.settings.scalings
        official = ["official"] if self.get_valid_names("domain", surveys) else []
        configured = [name for name, scaling in (scalings or {}).items() if scaling.survey == typology.survey]
        # Without official values and without a `scalings` section, the default scaling has the survey's name.
        valid_scalings = official + configured if official or scalings is not None else surveys
        if typology.scaling and typology.scaling not in valid_scalings:
            yield f"{key_path}.scaling: {typology.survey} has no scaling {typology.scaling}. {format_name_suggestion(typology.scaling, valid_scalings)}"
        is_official = (typology.scaling or "".join(official)) == "official"
        if is_official or "*" not in self.get_valid_names("dimension", surveys):
            yield from self.check_names(
                f"{key_path}.domains", "domain" if is_official else "dimension", typology.domains, surveys
            )
        yield from self.check_names(f"{key_path}.only", "variable", typology.only, surveys)
        yield from self.check_names(f"{key_path}.describe_by", "variable", typology.describe_by, surveys)
        yield from self.check_names(f"{key_path}.references", "variable", typology.references, surveys)


def _report_unknown_names(key_path: str, kind: str, names: Iterable[str], valid_names: Sequence[str]) -> Iterator[str]:
    """Yield an error message for each of `names` that is not among `valid_names`, ignoring case."""
    lowercase_names = {name.lower() for name in valid_names}
    return (
        f"{key_path}: there is no {kind} {name}. {format_name_suggestion(name, valid_names)}"
        for name in names
        if name.lower() not in lowercase_names
    )
