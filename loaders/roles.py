"""Finds the columns that identify students and describe the sample, in official files and plain tables alike."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

from loaders import cells, sex
from loaders.errors import Refusal
from loaders.formatting import format_option, format_truncated_list
from loaders.options import ReadOptions
from loaders.source import Source, Variable, normalize_name
from loaders.studies import Survey, is_draw_or_replicate

# The names that a role's column may have, in order of precedence: the role's own, then the official ones.
ROLE_NAMES = {
    "student_id": ("student_id", "CNTSTUID", "IDSTUD", "STIDSTD"),
    "country": ("country", "CNT", "CTY", "IDCNTRY", "CNTRYID"),
    "school_id": ("school_id", "CNTSCHID", "IDSCHOOL", "SCHOOLID"),
    "booklet": ("booklet", "BOOKID", "IDBOOK"),
    "sex": ("sex", "ST004D01T", "ITSEX"),
    "weight": ("weight", "W_FSTUWT", "TOTWGT"),
    "jk_zone": ("jk_zone", "JKZONE"),
    "jk_rep": ("jk_rep", "JKREP", "JKINDIC"),
}
NUMERIC_ROLES = ("weight", "jk_zone", "jk_rep")

# Names that suggest a role. They are matched against a name's words, joined by underscores.
_SIMILAR_NAMES = {
    "student_id": r"id|student|pupil|.*(stu|stud|student|pupil|person|case|respondent)_?(id|no|nr|number|code)"
    r"|id_?(stud|pupil|person).*|stidstd",
    "country": r"(?!.*(birth|born|origin|father|mother|parent))"
    r"((.*_)?(id)?(country|cntry|ctry|cty)(_.*|id|code|name)?|cnt(_?(code|name|id))?|nation|economy|iso_?3?c?|land|pa[ií]s|pays)",
    "school_id": r"school|schule|psu|cluster(_?id)?|.*sch(l|ool)?_?(id|no|nr|code)|id_?sch.*|school_?(name|number)",
    "booklet": r"book_?id|id_?book(let)?|booklet(_?(id|no|nr|number))?",
    "sex": r"(.*_)?(sex|gender)|itsex|sgender|st004d01t",
    "weight": r"(?!.*(body|birth|_kg))(.*(wgt|wght|weight|fstuwt|gewicht).*|(.*_)?(w|pw|wts?|peso|poids)|(sen|stu|tot|fin|samp)\w*wt)",
    "jk_zone": r"(jk|jack_?knife)_?zones?",
    "jk_rep": r"(jk|jack_?knife)_?(rep|reps|replicate|indic)",
}
_SIMILAR_LABELS = {"weight": r"\b(student|sampl\w+|final|total|survey|senate|house) weight\b"}
# What a join adds to a name that both tables have: CNT.x, CNT_y, CNT...1, CNT.1.
_JOIN_SUFFIX = re.compile(r"([._]([xy]|left|right)|[._]+\d)+$")
OFFICIAL_SEX_NAMES = ("st004d01t", "itsex", "st04q01", "st03q01")
# These columns are other questions in some cycles, or have other codes than 1 and 2. So they count as sex only if their
# labels or values are words for sex.
_LABELLED_SEX_NAMES = ("ST04Q01", "ST03Q01", "S_SEX", "SGENDER")


def find_roles(
    source: Source, survey: str, options: ReadOptions, preferred: Mapping[str, Sequence[str]] | None = None
) -> dict[str, Variable]:
    """Return the column of each role that has one.

    Args:
        source: The file. Its columns need not have their final types.
        survey: The survey's name, which determines the column for sex in PISA 2000 to 2012.
        options: A column that --column names takes precedence, in each file that has it.
        preferred: Names by role that take precedence over the usual ones.
    """
    names = {role: (*(preferred or {}).get(role, ()), *default_names) for role, default_names in ROLE_NAMES.items()}
    if not source.find("student_id"):
        names["country"] = (*(preferred or {}).get("country", ()), "CNT", *names["country"])  # PISA's COUNTRY: a number
    names["sex"] += find_sex_names(source, Survey.from_name(survey))
    if source.find("CNTSTUID"):
        names |= {"mode": ("ADMINMODE",), "science_form": ("CBASCI",)}
        male = source.find("MALE")
        if male and male.name == "MALE" and not source.find("sex") and "sex" not in options.columns:
            names["male"] = ("MALE",)
    requested = {role: column for role, name in options.columns.items() if name and (column := source.find(name))}
    roles = {
        role: column
        for role, candidates in names.items()
        if role not in options.disabled_roles and (column := requested.get(role) or source.find(*candidates))
    }
    _require_identifiers(source, roles, options.disabled_roles)
    return roles


def get_identifier_names(options: ReadOptions) -> list[str]:
    """Return the names that a column of student ids may have, including the one that `options` specifies."""
    return [*ROLE_NAMES["student_id"], *filter(None, [options.columns.get("student_id")])]


def is_recognized_column(name: str, options: ReadOptions) -> bool:
    """Return True if `name` is, or resembles, that of a role, a plausible value or a replicate weight."""
    requested = {normalize_name(column) for column in options.columns.values() if column}
    return (
        normalize_name(name) in requested
        or is_draw_or_replicate(name)
        or any(is_like_role(role, name) for role in ROLE_NAMES)
    )


def is_like_role(role: str, name: str, label: str | None = None) -> bool:
    """Return True if a column with this name and variable label may have `role`."""
    words = "_".join(re.findall(r"[^\W_]+", remove_join_suffix(name)))
    is_labelled = role in _SIMILAR_LABELS and re.search(_SIMILAR_LABELS[role], label or "", re.IGNORECASE)
    return bool(is_labelled or re.fullmatch(_SIMILAR_NAMES[role], words))


def find_candidates(role: str, labels: Mapping[str, str | None]) -> list[str]:
    """Return the columns that resemble `role`, the most likely first. `labels` has each column's variable label."""
    official_names = tuple(map(normalize_name, ROLE_NAMES[role]))

    def rank(name: str) -> tuple[bool, bool]:
        return normalize_name(name).startswith(official_names), bool(re.search(r"stu|fin|tot|id", normalize_name(name)))

    return sorted((name for name, label in labels.items() if is_like_role(role, name, label)), key=rank, reverse=True)


def has_official_name(role: str, variable: Variable) -> bool:
    """Return True if `variable` has one of the publishers' names for `role`, with or without the suffix of a join."""
    return remove_join_suffix(variable.name).upper() in ROLE_NAMES[role][1:]


def remove_join_suffix(name: str) -> str:
    """Return the normalized `name` without the suffix of a join."""
    return _JOIN_SUFFIX.sub("", normalize_name(name))


def describe_candidates(candidates: Mapping[str, Sequence[str]]) -> str:
    """Return the error text for roles without a column, given the columns that resemble each."""
    causes = "; ".join(
        f"no column is known as {role}, but {format_truncated_list(names)} may have that role"
        for role, names in candidates.items()
    )
    accept_option = format_option("column", {role: names[0] for role, names in candidates.items()})
    reject_option = format_option("column", dict.fromkeys(candidates, "none"))
    return f"{causes}.\n  If so, add: {accept_option}\n  If not, add: {reject_option}"


def add_sex_codes(variable: Variable) -> Variable:
    """Return `variable` with the official labels and missing codes, if it is an unlabelled official column for sex."""
    if variable.value_labels or remove_join_suffix(variable.name) not in OFFICIAL_SEX_NAMES:
        return variable
    missing_codes = variable.missing_codes or sex.OFFICIAL_MISSING_CODES
    return replace(variable, value_labels=sex.OFFICIAL_CODES, missing_codes=missing_codes)


def find_sex_names(source: Source, survey: Survey) -> tuple[str, ...]:
    """Return the columns that hold sex only in some cycles, or only by their labels, and do so in `source`."""
    names = [
        name for name in _LABELLED_SEX_NAMES if (variable := source.find(name)) and _has_sex_words(source, variable)
    ]
    if survey.study == "PISA" and survey.year and survey.year <= 2012:
        variable = source.find("ST03Q01" if survey.year <= 2003 else "ST04Q01")
        names += [variable.name] if variable and not variable.value_labels else []
    return tuple(names)


def _has_sex_words(source: Source, variable: Variable) -> bool:
    words: Iterable[str | None] = variable.value_labels.values()
    if variable.is_text and not variable.value_labels:
        batch = next(source.batches([variable.name]), None)
        words = cells.to_text(batch[0]).unique().to_pylist() if batch else []
    return any(word and word.lower() in sex.WORDS for word in words)


def _require_identifiers(source: Source, roles: Mapping[str, Variable], disabled_roles: Collection[str]) -> None:
    """Refuse a file whose ids, countries or jackknife may be in unused columns.

    A weight or a school may come from another file, so loaders/checks/roles.py checks those for the whole survey.
    """
    unused_labels = {variable.name: variable.label for variable in source.variables if variable not in roles.values()}
    jackknife = [role for role in ("jk_zone", "jk_rep") if roles.keys() & {"jk_zone", "jk_rep"}]
    missing_roles = [
        role for role in ("student_id", "country", *jackknife) if role not in roles and role not in disabled_roles
    ]
    candidates = {role: names for role in missing_roles if (names := find_candidates(role, unused_labels))}
    if candidates:
        raise Refusal(f"{source.name}: {describe_candidates(candidates)}")
    for role in set(jackknife) & set(missing_roles):
        raise Refusal(
            f"{source.name}: the jackknife needs both JKZONE and JKREP, but the file has only one of them. "
            f"Name the other with {format_option('column', {role: 'NAME'})}, "
            f"or use no jackknife: {format_option('column', {role: 'none'})}"
        )
