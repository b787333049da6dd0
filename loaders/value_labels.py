"""Recognizes the value labels that denote missing responses and missing answers."""

import re
from collections.abc import Mapping
from functools import cache

from loaders.source import Variable

_STATUSES = {
    "not_reached": r"not[ -]reached|unreached|n\. ?reach\w*\.?",
    "not_administered": r"n/?a|not admin\w*\.?(/not applicable)?|n\. ?adm\w*\.?|(logically )?not applicable|valid skip"
    r"|technical issue|.*no data.*",
    "omitted": r"omitted.*|invalid.*|no response|mis(s|sing)?( ?\(blank only\))?|blank ?\(omitted\)|m/r|multiple responses?"
    r"|two or more responses|crossed[ -]out.*|.*uninterpretable.*",
}
_OTHER_MISSING_LABEL = re.compile(
    r"not administered\b.*|presented but not answered.*|not answered|no answer|refused|system[ -]missing"
    r"|(default )?missing (by design|code|data|value)",
    re.IGNORECASE,
)
# Such a label counts as an answer, but its code is often among the missing ones: 7 "Refused", 8 "Don't know".
_UNKNOWN_LABEL = re.compile(r"(don.?t|not) know|unknown|^dk$", re.IGNORECASE)
_POSSIBLE_ANSWER = re.compile(r"not applicable|na|miss", re.IGNORECASE)


@cache
def parse_status_label(label: str) -> str | None:
    """Return omitted, not_reached or not_administered for a `label` with that meaning, and otherwise None.

    A label may start with its code, as in `7 - Not Applicable`.
    """
    words = re.sub(r"^(\d+|[a-z]) ?[-–] ", "", label.strip().lower())
    return next((status for status, pattern in _STATUSES.items() if re.fullmatch(pattern, words)), None)


def get_code_statuses(variable: Variable) -> dict[str, str]:
    """Return the status of each code of an item `variable` whose value label denotes a missing response."""
    return {code: status for code, label in variable.value_labels.items() if (status := parse_status_label(label))}


def is_missing_label(label: str) -> bool:
    """Return True if the value `label` of a background variable denotes a missing answer."""
    return bool(parse_status_label(label) or _OTHER_MISSING_LABEL.fullmatch(label.strip()))


def find_labelled_missing_codes(variable: Variable) -> list[str]:
    """Return the codes of a background `variable` whose value labels denote a missing answer."""
    codes = [code for code, label in variable.value_labels.items() if is_missing_label(label)]
    return [code for code in codes if not _is_answer_option(code, variable.value_labels)]


def _is_answer_option(code: str, labels: Mapping[str, str]) -> bool:
    """Return True for a label such as "Not applicable" on a code within the run of the answers' codes.

    The questionnaires offer that as an answer, and the publishers count it as one: TIMSS 2023's BSBG08A has 1 to 3,
    4 "Not applicable" and 9 "Omitted or invalid". PISA's 7 "Not applicable" starts the run of missing codes instead.
    A code between two answers is an answer with any label, such as 3 "Invalid (disabled)" among occupations.
    """
    if not code.isdecimal():
        return False
    previous, following = (labels.get(str(int(code) + step)) for step in (-1, 1))
    if 0 < int(code) < 90 and all(
        label and not (is_missing_label(label) or _UNKNOWN_LABEL.search(label)) for label in (previous, following)
    ):
        return True
    if not _POSSIBLE_ANSWER.fullmatch(labels[code].strip()):
        return False
    if following is not None:
        return not is_missing_label(following) and int(code) > 0
    return previous is not None and not is_missing_label(previous)
