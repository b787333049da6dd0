"""Checks that no column that may have a role is left unused, and that every column that an option names exists."""

from collections.abc import Iterator

from loaders.checks.finding import CheckContext, Finding, Precondition, Severity, SqlCheck
from loaders.design_codes import ROLES_WITH_CODES
from loaders.errors import Refusal
from loaders.formatting import format_name_suggestion, format_option
from loaders.options import ReadOptions
from loaders.roles import describe_candidates, find_candidates
from loaders.source import normalize_name
from loaders.store.change import FILES_WITHOUT_IDS, Change

# For each file of the load: its background columns, and the roles that no file fills in one of its countries.
_UNFILLED_ROLES = """
with filled as (
    select survey, country, list_filter([
        if(count(weight) = 0, 'weight', null),
        if(count(school_id) = 0, 'school_id', null),
        if(count(jk_zone) = 0 and not bool_or(fay_weights is not null), 'jk_zone', null),
        if(count(jk_zone) = 0 and not bool_or(fay_weights is not null), 'jk_rep', null),
        if(count(sex) = 0, 'sex', null)
    ], lambda role: role is not null) as unfilled
    from raw.records
    where kind in ('responses', 'students') and survey in (select survey from raw.files where file_key >= $first_key)
    group by survey, country
),
files as (
    select file_key, layout_key, flatten(list(unfilled)) as unfilled from raw.files join filled using (survey, country)
    where file_key >= $first_key and kind in ('responses', 'students') and len(unfilled) > 0 group by all
)
select file_name, any_value(unfilled), list((columns.variable, label) order by columns.position)
from files join raw.columns using (file_key)
join raw.variables on variables.layout_key = files.layout_key and name_in_file = columns.variable
where used_as = 'background' group by file_key, file_name order by file_key
"""
# Without these roles an estimate or its standard error is wrong. The others are optional: a missing sex is null, and
# the patterns of administered items replace missing booklets.
_REQUIRED_ROLES = ("weight", "school_id", "jk_zone", "jk_rep")


def require_named_columns(change: Change, options: ReadOptions) -> None:
    """Raise Refusal if --column or --missing names a column that no file of the load uses in that way.

    Args:
        change: The load, with its files stored.
        options: The options of the load.
    """
    query = "select variable, used_as from raw.columns where file_key >= ? and variable is not null"
    columns = change.connection.execute(query, [change.first_key]).fetchall()
    for role, name in options.columns.items():
        if name and not any(
            normalize_name(column) == normalize_name(name) and use != "skipped" for column, use in columns
        ):
            suggestion = format_name_suggestion(name, (column for column, _ in columns))
            raise Refusal(
                f"{format_option('column', {role: name})}: no file of this load has that column. {suggestion}"
            )
    query = "select name_in_file from raw.variables semi join (from raw.files where file_key >= ?) using (layout_key)"
    variables = [name for (name,) in change.connection.execute(query, [change.first_key]).fetchall()]
    variables += [name for name, use in columns if use in (*ROLES_WITH_CODES, "plausible value", "replicate weight")]
    for name in sorted(options.missing.column_codes.keys() - set(map(normalize_name, variables))):
        raise Refusal(
            f"{format_option('missing')}: no file of this load has a background variable {name}. {format_name_suggestion(name, variables)}"
        )


def check_unused_columns(change: Change, options: ReadOptions) -> None:
    """Raise Refusal if a role has no column and a background column resembles it. For sex, only warn.

    Args:
        change: The load, after `Change.finish`.
        options: The options of the load. Roles that are set to `none` are not checked.
    """
    rows = change.connection.execute(_UNFILLED_ROLES, {"first_key": change.first_key}).fetchall()
    for file_name, unfilled_roles, columns in rows:
        candidates = {
            role: names
            for role in (*_REQUIRED_ROLES, "sex")
            if role in unfilled_roles and role not in options.disabled_roles
            if (names := find_candidates(role, dict(columns)))
        }
        if required_candidates := {role: names for role, names in candidates.items() if role in _REQUIRED_ROLES}:
            raise Refusal(f"{file_name}: {describe_candidates(required_candidates)}")
        for role, (name, *_) in candidates.items():
            option = format_option("column", {role: name})
            change.warnings.append(f"{file_name}: {role} is empty. To take it from {name}, load the file with {option}")


def check_numbered_rows(context: CheckContext) -> Iterator[Finding]:
    """Yield an error if a file without student ids would be joined to another one. Row numbers are file-specific."""
    query = f"""
        with files as (from raw.files where survey = $survey and kind <> 'school')
        select numbered.file_name, other.file_name, country from files as numbered join files as other using (country)
        where numbered.file_key in ({FILES_WITHOUT_IDS}) and numbered.file_key <> other.file_key
    """
    message = (
        "{0}: it has no student ids, so its rows cannot be matched to those of {1}, which also has {2}. Give both "
        "files a column student_id, or name the one they have"
    )

    def format_remedy() -> str:
        return f"with {format_option('column', {'student_id': 'NAME'})}."

    return context.run_checks([SqlCheck(Severity.ERROR, message, query, Precondition.MULTIPLE_FILES, format_remedy)])
