"""Checks that the files of a survey have the same students, and that each has the design data that estimates need."""

from collections.abc import Iterator

from loaders.checks.finding import CheckContext, Finding, Precondition, Severity, SqlCheck
from loaders.formatting import format_option, format_truncated_list

_CTES = """
with files as (from raw.files where survey = $survey),
all_records as not materialized (
    select records.*, file_name, layout_key from raw.records join files using (file_key, country) where records.survey = $survey
),
records as not materialized (from all_records where kind in ('responses', 'students')),
students as not materialized (
    select record_key, any_value(country) as country, any_value(student_id) as student_id, min(file_name) as file_name,
        min(kind) as kind, count(distinct kind) as n_kinds, min(file_key) as file_key, min(weight) as weight, min(sex) as sex
    from records group by record_key
)
"""

_DISJOINT_STUDENTS_QUERY = """
    select arg_min(file_name, kind), arg_max(file_name, kind), country, arg_min(student_id, (kind, student_id)),
        arg_max(student_id, (kind, student_id))
    from students group by country having max(n_kinds) = 1 and min(kind) <> max(kind)
"""
_NOT_MATCHED_MESSAGE = "{0} and {1} have no student of {2} in common: one has ids like {3}, the other like {4}."

_CHECKS = [
    SqlCheck(
        Severity.ERROR,
        "{0}: student {1} of {2} is {3} in {4}. Ids must agree in letter case, and in leading zeros, which a "
        "spreadsheet may have removed. Write them alike.",
        """
        select arg_min(file_name, file_key), arg_min(student_id, file_key), country, arg_max(student_id, file_key),
            arg_max(file_name, file_key)
        from (
            select country, student_id, arg_min(file_name, file_key) as file_name, min(file_key) as file_key,
                list(file_key) as file_keys
            from all_records where kind <> 'school' and (country, ltrim(lower(student_id), '0')) in (
                select country, ltrim(lower(student_id), '0') from all_records group by all having min(student_id) <> max(student_id)
            )
            group by country, student_id
        )
        group by country, ltrim(lower(student_id), '0')
        having list_unique(flatten(list(file_keys))) = sum(len(file_keys))
        """,
        Precondition.MULTIPLE_FILES,
    ),
    SqlCheck(
        Severity.ERROR,
        "{0}: school {1} of {2} is {3} in {4}. Ids must agree in letter case and leading zeros. Write them alike.",
        """
        with schools as (select distinct country, school_id, file_name, kind = 'school' as is_listed from all_records),
        unmatched as (from schools qualify count(distinct is_listed) over (partition by country, school_id) = 1)
        select listed.file_name, listed.school_id, country, other.school_id, other.file_name
        from unmatched as listed join unmatched as other using (country)
        where listed.is_listed and not other.is_listed
            and ltrim(lower(listed.school_id), '0') = ltrim(lower(other.school_id), '0')
        """,
        Precondition.SCHOOL_OR_HOME_FILE,
    ),
    SqlCheck(
        Severity.ERROR,
        _NOT_MATCHED_MESSAGE,
        f"{_DISJOINT_STUDENTS_QUERY} and min(file_key) >= $first_key",
        Precondition.MULTIPLE_FILES,
    ),
    SqlCheck(
        Severity.ERROR,
        "{0}: every weight of {1} is 0. Correct the weights, or remove the column.",
        "select min(file_name), country from records group by country having max(weight) = 0",
        Precondition.ZERO_WEIGHT,
    ),
    SqlCheck(
        Severity.ERROR,
        "{0}: sex has values such as {1} for {2:,} of the {3:,} students of {4}, which do not say who is who.",
        """
        select min(file_name) filter (is_unknown), list(distinct sex order by sex) filter (is_unknown),
            count(distinct record_key) filter (is_unknown) as n_unknown, count(distinct record_key) as n, country
        from (select *, sex not in ('female', 'male') as is_unknown from records) group by country having 10 * n_unknown > n
        """,
        Precondition.UNRECOGNIZED_SEX,
        lambda: (
            f"Write female and male, or name another column with {format_option('column', {'sex': 'NAME'})}, "
            f"or add {format_option('column', {'sex': 'none'})}."
        ),
    ),
    SqlCheck(
        Severity.ERROR,
        "{0}: its replicate weights are not those of the weights of {1}: for student {2} they average {3:g}, and the "
        "weight is {4:g}. Load the weights that belong to them.",
        """
        with replicated as (
            select record_key, file_name, list_avg(fay_weights) as mean from records
            where list_min(fay_weights) < 0.9 * list_max(fay_weights)
        )
        select min(replicated.file_name), country, min(student_id) filter (is_outlier), arg_min(mean, student_id) filter (is_outlier),
            arg_min(weight, student_id) filter (is_outlier)
        from replicated join students using (record_key), (select abs(mean - weight) > 0.2 * weight as is_outlier)
        group by country having avg(is_outlier::integer) > 0.25
        """,
        Precondition.REPLICATE_WEIGHTS,
    ),
    SqlCheck(
        Severity.INCOMPLETE,
        f"{_NOT_MATCHED_MESSAGE} Load the rest, or write the ids alike.",
        _DISJOINT_STUDENTS_QUERY,
        Precondition.MULTIPLE_FILES,
    ),
    SqlCheck(
        Severity.INCOMPLETE,
        "{0}: {1:,} students of {2}, such as {3}, are missing from the file that has the weights. "
        "Load their weights, or load the file again without them and with --replace.",
        """
        select min(file_name) filter (weight is null), count(*) - count(weight), country, min(student_id) filter (weight is null)
        from students anti join raw.strays using (record_key) group by country having count(weight) between 1 and count(*) - 1
        """,
        Precondition.NULL_WEIGHT,
    ),
    SqlCheck(
        Severity.WARNING,
        "{0}: the responses of {1:,} student(s) of {2}, such as {3}, are left out, since no student file gives them a weight.",
        """
        select list(distinct file_name order by file_name), count(distinct record_key), list(distinct country order by country), min(student_id)
        from records semi join raw.strays using (record_key) where kind = 'responses' having count(*) > 0
        """,
        Precondition.NULL_WEIGHT,
    ),
    SqlCheck(
        Severity.INCOMPLETE,
        "{0}: it has replicate weights, but no file gives the students of {1} the weights that they belong to. Load those.",
        """
        select min(file_name), list(distinct country order by country) from records
        where fay_weights[1] is not null and country not in (select country from files where n_weights > 0) having count(*) > 0
        """,
        Precondition.REPLICATE_WEIGHTS,
    ),
    SqlCheck(
        Severity.INCOMPLETE,
        "{0}: some students of {1} have {2} plausible value(s) in {3}, and others {4}. Load all of them for everyone.",
        """
        with uneven_domains as (
            select country, domain from files join raw.scales using (layout_key) group by all having min(n_draws) < max(n_draws)
        ),
        draw_counts as (
            select country, domain, max(n_draws) as n_draws, arg_max(file_name, n_draws) as file_name
            from records join raw.scales using (layout_key) semi join uneven_domains using (country, domain)
            where plausible_values[first_position] is not null group by country, domain, record_key
        )
        select arg_min(file_name, n_draws), country, min(n_draws), domain, max(n_draws)
        from draw_counts group by country, domain having min(n_draws) < max(n_draws)
        """,
        Precondition.MULTIPLE_FILES,
    ),
    SqlCheck(
        Severity.WARNING,
        "{0}: sex is {1} for {2:,} student(s) of {3}. These words are not known, and count as null.",
        """
        select list(distinct file_name order by file_name), list(distinct sex order by sex), count(distinct record_key),
            list(distinct country order by country)
        from records where sex not in ('female', 'male') having count(*) > 0
        """,
        Precondition.UNRECOGNIZED_SEX,
    ),
    SqlCheck(
        Severity.WARNING,
        "{0}: no student of {1} is loaded who belongs to any of its rows, so its variables are empty there.",
        """
        select list(distinct file_name order by file_name), list(distinct country order by country) from (
            select file_name, country from all_records where kind in ('school', 'home') group by all
            having not bool_or(if(
                kind = 'home',
                record_key in (select record_key from records),
                country || '/' || school_id in (select country || '/' || school_id from records where school_id is not null)
            ))
        ) having count(*) > 0
        """,
        Precondition.SCHOOL_OR_HOME_FILE,
    ),
    SqlCheck(
        Severity.WARNING,
        "{0}: {1} has so few students that its code may be mistyped. It counts only in proportion to them.",
        """
        select list(distinct file_name order by file_name), list(country || ' (' || n || ')' order by country) from (
            select country, min(file_name) as file_name, count(*) as n from students group by country
            qualify n < 30 and max(n) over () >= 10 * n
        ) having count(*) > 0
        """,
        Precondition.MULTIPLE_COUNTRIES,
    ),
]


def check_students(context: CheckContext) -> Iterator[Finding]:
    """Yield the findings on ids, weights, sex and plausible values, and the warnings stored with the survey's files."""
    yield from context.run_checks(_CHECKS, _CTES)
    warnings_query = "select remark, list(distinct file_name order by file_name) from raw.files where survey = $survey"
    for warning, files in context.fetch_rows(
        f"{warnings_query} and remark is not null group by remark order by remark"
    ):
        yield Finding(Severity.WARNING, f"{format_truncated_list(files)}: {warning}.")
