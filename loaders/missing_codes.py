"""Resolves the missing codes of a file's variables, from its declarations, its labels, its values and --missing."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow.compute as pc

from loaders import cells
from loaders.context import FileContext
from loaders.declared_codes import add_codes, add_column_codes, match_code, parse_number, round_to_storage
from loaders.errors import Refusal
from loaders.formats.lettered_missing import LETTERED_RANGE
from loaders.formatting import format_option, format_truncated_list
from loaders.roles import ROLE_NAMES, is_like_role
from loaders.sentinels import ColumnSummary, Sentinels, restore_rounded_codes
from loaders.source import Source, Variable, format_code, normalize_name
from loaders.studies import Survey
from loaders.value_labels import find_labelled_missing_codes, is_missing_label

type Codes = dict[str, list[str]]  # by column name

# Identifiers, dates and sampling variables, in which any number may be real.
_ARBITRARY_NUMBERS = re.compile(
    r"(.*[_.])?id|id(class|teach|tealin|link|strat.|scor.)|.*date|version|stratum|wvarstrr|(rand)?unit|cnt.?fac|testlet_\d"
)
# Quantities in which an 8 or a 9 is as likely real as not, and years and percentages, in which 97 or 99 is.
_SMALL_QUANTITY = re.compile(r"(.*[_.]|id|[ab]sd)?(grade|age|month|count|number|num|n)([_.].*)?|.*(yrs|years|hours)")
_TWO_DIGIT_QUANTITY = re.compile(r".*(year|birthy|percent|percentage|pct)([_.].*)?")
_MAX_CATEGORY_COUNT = 1_000  # a text column with more distinct values is free text or an identifier

SENTINEL_REASON = "these values look like missing codes"
WORD_REASON = "these values denote a missing answer"


@dataclass
class _ColumnScan:
    """The result of scanning the values of one column."""

    summary: ColumnSummary = field(default_factory=ColumnSummary)
    words: set[str] = field(default_factory=set)  # text values that denote a missing answer
    requested: set[str] = field(default_factory=set)  # the codes of `--missing CODES` that occur
    labelled: set[str] = field(default_factory=set)  # the labelled but undeclared codes that occur


def add_labelled_codes(variable: Variable) -> Variable:
    """Return `variable` with the codes whose value label denotes a missing answer among its missing codes."""
    return add_codes(variable, find_labelled_missing_codes(variable))


def resolve_missing_codes(
    source: Source, variables: Sequence[Variable], design_names: Collection[str], survey: str, context: FileContext
) -> list[Variable]:
    """Return the background `variables` with all their missing codes.

    Args:
        source: The file.
        variables: Its background variables.
        design_names: The columns that also have a role, which are not scanned.
        survey: The survey's name. If it is that of a study, unambiguous sentinels are missing without --missing.
        context: The options of the load, and the list that receives warnings.

    Raises:
        Refusal: A column has values that may be missing codes, and --missing does not decide.
    """
    options = context.options.missing
    explicit_codes = {
        v.name: codes for v in variables if (codes := options.column_codes.get(normalize_name(v.name))) is not None
    }
    labelled = [v if explicit_codes.get(v.name) == () else add_labelled_codes(v) for v in variables]
    eligible_variables = [v for v in labelled if v.name not in design_names and not _has_arbitrary_numbers(v)]
    undeclared_variables = _select_undeclared(source, eligible_variables) if options.detects_codes else []
    # The codes that are missing only because of their label, which the load reports.
    label_only_codes = {
        new.name: new.missing_codes[len(old.missing_codes) :] for old, new in zip(variables, labelled, strict=True)
    }
    scanned_variables = eligible_variables if options.codes else undeclared_variables
    scans = _scan_columns(
        source, scanned_variables, options.codes, {name: codes for name, codes in label_only_codes.items() if codes}
    )

    requested = {name: sorted(scan.requested) for name, scan in scans.items() if explicit_codes.get(name) != ()}
    undecided = [variable for variable in undeclared_variables if variable.name not in explicit_codes]
    certain, uncertain = _find_sentinels(undecided, scans, requested)
    # The study's name confirms all sentinels. Otherwise the codes of --omitted and the related options are confirmed,
    # because unlisted items are loaded as background variables.
    confirmed_codes = (
        {code for codes in certain.values() for code in codes}
        if Survey.from_name(survey).study
        else context.status_codes
    )
    unconfirmed_codes = {
        name: codes for name, codes in certain.items() if any(code not in confirmed_codes for code in codes)
    }
    if uncertain or unconfirmed_codes:
        raise create_sentinel_error(source.name, uncertain, unconfirmed_codes, certain)
    words = {variable.name: sorted(scans[variable.name].words) for variable in undecided}
    by_label = {name: sorted(scan.labelled) for name, scan in scans.items()}
    warn_of_detected_codes(context, certain, SENTINEL_REASON)
    warn_of_detected_codes(context, words, WORD_REASON)
    warn_of_detected_codes(context, by_label, "these codes are labelled as no answer")
    warn_of_requested_codes(context, requested)
    return [
        add_codes(v, [code for codes in (requested, certain, words) for code in codes.get(v.name, ())])
        for v in (add_column_codes(source, variable, context) for variable in labelled)
    ]


def warn_of_detected_codes(context: FileContext, codes: Codes, reason: str) -> None:
    """Warn in `context` that `codes`, if there are any, count as missing for `reason`, and say how to keep them."""
    if listing := format_codes(codes):
        option = format_option("missing", {"COLUMN": "none"})
        context.warn(f"{reason}, and count as missing: {listing}. {option} keeps them.")


def warn_of_requested_codes(context: FileContext, codes: Codes) -> None:
    """Warn in `context` that `codes`, if there are any, count as missing because of --missing."""
    if listing := format_codes(codes):
        context.warn(f"by {format_option('missing')}, these values count as missing: {listing}.")


def _has_arbitrary_numbers(variable: Variable) -> bool:
    """Return True if the name of `variable` is that of an identifier, a date or a weight, which have no sentinels."""
    roles = (role for role in ROLE_NAMES if role != "sex")
    is_identifier = any(is_like_role(role, variable.name) for role in roles if role != "weight")
    is_like_weight = re.search(r"wgt|wt$", normalize_name(variable.name))  # `weight` alone may be body weight
    return bool(is_identifier or is_like_weight or _ARBITRARY_NUMBERS.fullmatch(normalize_name(variable.name)))


def _select_undeclared(source: Source, variables: Sequence[Variable]) -> list[Variable]:
    """Return the variables without missing codes; if most have some, only the numeric ones without labels."""
    undeclared_variables = [v for v in variables if not v.missing_codes and v.missing_range in (None, LETTERED_RANGE)]
    if _has_lettered_values(source, [variable.name for variable in undeclared_variables if variable.missing_range]):
        undeclared_variables = [variable for variable in undeclared_variables if not variable.missing_range]
    if 2 * len(undeclared_variables) >= len(variables):
        return undeclared_variables
    return [variable for variable in undeclared_variables if not variable.is_text and not variable.value_labels]


def _has_lettered_values(source: Source, names: Sequence[str]) -> bool:
    """Return True if the first batch of the columns `names` has one of .A to .Z, which SAS files do not declare."""
    batch = next(source.batches(names), None) if names else None
    return batch is not None and any((pc.max(column).as_py() or 0) >= LETTERED_RANGE[0] for column in batch.columns)


def _scan_columns(
    source: Source, variables: Sequence[Variable], requested: Sequence[str], labelled: Mapping[str, Sequence[str]]
) -> dict[str, _ColumnScan]:
    """Summarize `variables`, and find which `labelled` codes occur, in one pass with one batch in memory at a time."""
    scans = {name: _ColumnScan() for name in (*(variable.name for variable in variables), *labelled)}
    numbers = {number: format_code(number) for code in requested if (number := parse_number(code)) is not None}
    for batch in source.batches(list(scans)) if scans else ():
        for labelled_variable in filter(None, map(source.find, labelled)):
            distinct = set(
                cells.mask_missing(batch[labelled_variable.name].unique(), labelled_variable).drop_null().to_pylist()
            )
            scans[labelled_variable.name].labelled.update(
                c for c in labelled[labelled_variable.name] if match_code(c, distinct, labelled_variable)
            )
        for variable in variables:
            scan, column = scans[variable.name], cells.mask_missing(batch[variable.name], variable)
            if variable.is_text:
                _scan_text(scan, column, variable, requested)
            else:
                values = column.drop_null().to_numpy()
                values = values[np.isfinite(values)]
                scan.summary.update(restore_rounded_codes(values) if variable.is_float32 else values)
                scan.requested.update(
                    code for number, code in numbers.items() if (values == round_to_storage(number, variable)).any()
                )
            # A code that has the label of an answer is valid, unless --missing names its column.
            scan.requested -= variable.value_labels.keys()
    return scans


def _scan_text(scan: _ColumnScan, column: cells.Column, variable: Variable, requested: Sequence[str]) -> None:
    distinct = column.unique().drop_null()
    if requested:
        values = distinct.to_pylist()
        scan.requested.update(spelling for code in requested for spelling in match_code(code, values, variable))
    if len(distinct) <= _MAX_CATEGORY_COUNT:
        scan.words.update(word for word in distinct.to_pylist() if len(word) > 4 and is_missing_label(word))


def _find_sentinels(
    variables: Sequence[Variable], scans: Mapping[str, _ColumnScan], requested: Codes
) -> tuple[Codes, Codes]:
    """Return the sentinels, and the values that may also be valid, excluding the `requested` codes."""
    sentinels = {v.name: _demote_plausible_codes(scans[v.name].summary.find_sentinels(), v.name) for v in variables}
    used_codes = {code for column in sentinels.values() for code in column.certain}
    certain: Codes = {}
    uncertain: Codes = {}
    for variable in variables:
        column, decided_codes = sentinels[variable.name], {*variable.value_labels, *requested.get(variable.name, ())}
        # One digit is common as a real value, so another column must have the same code.
        candidates = [code for code in column.possible if code in used_codes or (used_codes and code > 9)]
        for result, values in ((certain, column.certain), (uncertain, (*column.ambiguous, *candidates))):
            if codes := [code for code in map(format_code, sorted(values)) if code not in decided_codes]:
                result[variable.name] = codes
    return certain, uncertain


def _demote_plausible_codes(sentinels: Sentinels, name: str) -> Sentinels:
    """Lower the confidence of the `sentinels` that are common valid values of a quantity called `name`."""
    limit = (
        100
        if _TWO_DIGIT_QUANTITY.fullmatch(normalize_name(name))
        else 10
        if _SMALL_QUANTITY.fullmatch(normalize_name(name))
        else 0
    )
    plausible = [code for code in sentinels.certain if 0 < code < limit]
    return Sentinels(
        tuple(code for code in sentinels.certain if code not in plausible),
        (*sentinels.ambiguous, *plausible),
        tuple(code for code in sentinels.possible if code > limit),
    )


def format_codes(codes: Codes) -> str:
    """Return the columns grouped by their `codes`, as in `9 in A, B; 97, 99 in C`."""
    names_by_codes: dict[str, list[str]] = {}
    for name, column_codes in codes.items():
        if column_codes:
            names_by_codes.setdefault(", ".join(column_codes), []).append(name)
    return "; ".join(f"{listing} in {format_truncated_list(names, 8)}" for listing, names in names_by_codes.items())


def create_sentinel_error(file_name: str, uncertain: Codes, undecided: Codes, certain: Codes) -> Refusal:
    """Return the error that asks for --missing, with the arguments for both decisions.

    Args:
        file_name: The file that the message names.
        uncertain: The values that may be missing codes or valid values.
        undecided: The subset of `certain` that also needs a decision, because the survey is not named for a study.
        certain: The unambiguous sentinels.
    """
    names = list(undecided | uncertain)

    def format_options(*codes: Codes) -> str:
        values = (",".join(code for mapping in codes for code in mapping.get(name, ())) or "none" for name in names)
        return format_option("missing", dict(zip(names, values, strict=True)))

    candidates = {name: sorted([*uncertain.get(name, ()), *undecided.get(name, ())], key=float) for name in names}
    return Refusal(
        f"{file_name}: these values may be missing codes, and no label says so: {format_codes(candidates)}. "
        f"Decide with {format_option('missing', {'COLUMN': 'CODES'})} or {format_option('missing', {'COLUMN': 'none'})}.\n"
        f"  If all are missing codes, add: {format_options(uncertain, certain)}\n"
        f"  If all are real values, add: {format_option('missing', 'none') if undecided else format_options(certain)}"
    )
