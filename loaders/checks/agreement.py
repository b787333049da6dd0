"""Checks that files with the same student agree on the design, the plausible values and the responses."""

from collections.abc import Iterator

from loaders.checks.finding import (
    CONFLICT_HINT,
    CheckContext,
    Finding,
    Precondition,
    Severity,
    SqlCheck,
    build_difference_condition,
)
from loaders.limits import MAX_ITEMS_PER_STUDENT

_CTES = """
with files as (from raw.files where survey = $survey and kind in ('responses', 'students')),
records as not materialized (
    select records.*, file_name, layout_key from raw.records join files using (file_key, country) where records.survey = $survey
),
-- Each file's countries in which another file also has plausible values.
shared_value_records as not materialized (
    from records semi join (
        from files where values_digest is not null qualify count(*) over (partition by country) > 1
    ) using (file_key, country)
),
shared_response_records as not materialized (
    from records where code_keys is not null and record_key in (
        select record_key from records where kind = 'responses' group by record_key having count(*) > 1
    )
)
"""
_CONFLICT_MESSAGE = "{0} and {1} disagree: student {2} of {3} has {4} {5} in the one, and {6} in the other. "


def _build_conflict_query(select_list: str, is_different: str = "first.value <> second.value") -> str:
    """Return a query for the fields of the message, from a select list with `attribute` and `value` per record."""
    return f"""
        with cells as (select file_key, file_name, kind, record_key, student_id, country, {select_list})
        select first.file_name, second.file_name, first.student_id, first.country, attribute, first.value, second.value
        from cells as first join cells as second using (record_key, attribute)
        where first.file_key < second.file_key and {is_different}
    """


_NUMBERS_DIFFER = build_difference_condition("first.value", "second.value")
_FORM_ATTRIBUTES = """
    unnest(['the booklet', 'the mode', 'the science form']) as attribute,
    ltrim(unnest([booklet, mode, science_form]), '0') as value from records
"""
_CHECKS = [
    SqlCheck(Severity.ERROR, _CONFLICT_MESSAGE + CONFLICT_HINT, query)
    for query in (
        _build_conflict_query(
            "'the weight' as attribute, weight as value from records where weight is not null", _NUMBERS_DIFFER
        ),
        _build_conflict_query("'the school' as attribute, school_id as value from records where school_id is not null"),
        _build_conflict_query("'the sex' as attribute, sex as value from records where sex in ('female', 'male')"),
        _build_conflict_query(
            "unnest(['JKZONE', 'JKREP']) as attribute, unnest([jk_zone, jk_rep])::integer as value from records where jk_zone is not null"
        ),
        _build_conflict_query(_FORM_ATTRIBUTES, "first.value <> second.value and first.kind = second.kind"),
        _build_conflict_query(
            """
            'the replicate weight ' || generate_subscripts(fay_weights, 1) || ' of' as attribute, unnest(fay_weights) as value
            from records where record_key in (
                select record_key from records where fay_weights[1] is not null group by record_key having count(distinct hash(fay_weights)) > 1
            )
            """,
            _NUMBERS_DIFFER,
        ),
        _build_conflict_query(
            """
            'the plausible value ' || generate_subscripts(draws, 1) || ' in ' || domain || ' of' as attribute, unnest(draws) as value
            from (
                select *, plausible_values[first_position:first_position + n_draws - 1] as draws
                from shared_value_records join raw.scales using (layout_key)
                where record_key in (select record_key from shared_value_records group by record_key having count(distinct hash(plausible_values)) > 1)
            )
            """,
            _NUMBERS_DIFFER,
        ),
        _build_conflict_query(
            """
            'for item ' || upper(item_id) || ' the response' as attribute, coalesce(replace(status, '_', ' '), upper(code)) as value
            from (select *, unnest(code_keys) as code_key from shared_response_records) join raw.codes using (code_key)
            """
        ),
    )
] + [
    SqlCheck(
        Severity.ERROR,
        f"{{0}}: together they have {{1:,}} items for one student; the limit is {MAX_ITEMS_PER_STUDENT}.",
        f"""
        select list(distinct file_name order by file_name), count(distinct upper(item_id)) as n
        from (select *, unnest(code_keys) as code_key from shared_response_records) join raw.codes using (code_key)
        group by record_key having n > {MAX_ITEMS_PER_STUDENT}
        """,
    ),
    SqlCheck(
        Severity.WARNING, _CONFLICT_MESSAGE + "That of the responses counts.", _build_conflict_query(_FORM_ATTRIBUTES)
    ),
]


def check_agreement(context: CheckContext) -> Iterator[Finding]:
    """Yield the conflicts between files that have students of the same country."""
    student_files = "from raw.files where survey = $survey and kind in ('responses', 'students')"
    overlap_query = f"{student_files} qualify count(*) over (partition by country) > 1 limit 1"
    if context.has(Precondition.MULTIPLE_FILES) and context.fetch_rows(overlap_query):
        yield from context.run_checks(_CHECKS, _CTES)
