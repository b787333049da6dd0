"""Checks that a code has the same value label in all files of a survey."""

from collections.abc import Iterator

from loaders.checks.finding import CheckContext, Finding, Precondition, Severity, SqlCheck

# The IEA labels some variables by country, such as the strata. The view country_labels has those labels per country.
_CTES = """
with layouts as (
    select layout_key, kind, coding, min(file_name) as file_name, list(distinct country) as countries
    from raw.files where survey = $survey group by all
),
labelled_variables as (
    from raw.variables join layouts using (layout_key) where cardinality(value_labels) > 0
    qualify count(distinct value_labels::varchar) over (partition by lower(name_in_file)) > 1
),
labels as (
    select *, lower(name_in_file) as name, regexp_replace(lower(value_label), '[^\\pL\\pN]', '', 'g') as normalized_label
    from (select * exclude (value_labels), unnest(map_keys(value_labels)) as code, unnest(map_values(value_labels)) as value_label from labelled_variables)
    where not list_contains(missing_codes, code)
)
"""
_CHECKS = [
    SqlCheck(
        Severity.ERROR,
        "{0} and {1} disagree: the code {2} of {3} means {4} in the one, and {5} in the other. "
        "Recode one of them, or rename its column.",
        """
        select one.file_name, other.file_name, code, one.name_in_file, one.value_label, other.value_label
        from labels as one join labels as other using (name, code)
        where one.normalized_label <> other.normalized_label and one.layout_key < other.layout_key and (
            one.kind = other.kind and list_has_any(one.countries, other.countries)
            or one.coding <> 'iea' and (other.layout_key, name, one.normalized_label) in (select layout_key, name, normalized_label from labels)
        )
        """,
        Precondition.MULTIPLE_FILES,
    )
]


def check_labels(context: CheckContext) -> Iterator[Finding]:
    """Yield an error for a code whose value labels conflict."""
    return context.run_checks(_CHECKS, _CTES)
