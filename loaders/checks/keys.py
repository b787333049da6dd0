"""Parses the scoring keys codes_0, codes_1, ... of items tables, and checks them against the observed answers."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence

import numpy as np
import pyarrow as pa

from loaders import cells
from loaders.checks.finding import CheckContext, Finding, Severity
from loaders.formatting import format_option, format_truncated_list
from loaders.sentinels import ColumnSummary
from loaders.source import format_code
from loaders.value_labels import parse_status_label

_KEYS_QUERY = """
with layouts as (select distinct layout_key, coding from raw.files where survey = $survey),
answers as (
    select upper(item_id) as item, map(list(code order by code), list(meaning order by code)) as answers,
        bool_or(is_plain) as is_plain
    from (
        select upper(item_id) as item_id, regexp_replace(upper(code), '\\s+', ' ', 'g') as code, any_value(value_labels[code]) as meaning,
            bool_or(coding = 'scores') as is_plain
        from raw.codes join layouts using (layout_key) join raw.item_columns using (layout_key, item_id)
        where status is null group by all
    ) group by all
),
labelled as (
    select upper(item_id) as item, flatten(list([upper(code) for code in map_keys(value_labels)])) as labelled
    from raw.item_columns semi join layouts using (layout_key) group by all
)
select file_name, item_id, written_codes, codes, coalesce(answers, map()), coalesce(labelled, []), is_plain
from (select *, upper(item_id) as item from raw.items) left join answers using (item) left join labelled using (item)
where survey = $survey and origin = 'table' and (written_codes is not null or codes is not null) order by item_id, file_name
"""


def check_keys(context: CheckContext) -> Iterator[Finding]:
    """Yield an error for each invalid key, and store the parsed codes of each score in raw.items.

    Keys are parsed here, because only the observed answers show whether a space is part of a code.
    """
    parsed_keys = []
    for file, item, key_cells, stored_codes, answers, labelled_codes, is_plain in context.fetch_rows(_KEYS_QUERY):
        try:
            incorrect_codes, *credited_codes = (
                [_parse_codes(cell, answers) for cell in key_cells] if key_cells else [[], *stored_codes]
            )
            _validate_key(incorrect_codes, credited_codes, answers, labelled_codes)
            if is_plain:  # official files have predefined missing codes
                _require_declared_codes(
                    [code for codes in (incorrect_codes, *credited_codes) for code in codes], answers
                )
        except ValueError as error:
            yield Finding(Severity.ERROR, f"{file}: item {item} {error}.")
        else:
            parsed_keys.append({"file": file, "item": item, "credited": credited_codes})
    if parsed_keys:
        context.connection.register("keys", pa.Table.from_pylist(parsed_keys))
        context.fetch_rows(
            "update raw.items set codes = credited from keys "
            "where survey = $survey and origin = 'table' and file_name = file and item_id = item"
        )
        context.connection.unregister("keys")


def _parse_codes(cell: str | None, answers: Mapping[str, str | None]) -> list[str]:
    """Split a key cell into codes at `|`, or else at spaces unless the item's `answers` contain spaces."""
    normalized_cell = " ".join((cell or "").upper().split())
    words = normalized_cell.split()
    if "|" in normalized_cell:
        words = normalized_cell.split("|")
    elif len(words) > 1 and any(" " in answer for answer in answers):
        if normalized_cell in answers and all(word in answers for word in words):
            raise ValueError(
                f"has the codes {cell}, which may be one answer or several. Write {normalized_cell}| or {'|'.join(words)}"
            )
        words = words if all(word in answers for word in words) else [normalized_cell]
    return [cells.normalize_code(word) for word in words if word.strip()]


def _require_declared_codes(listed_codes: Collection[str], answers: Mapping[str, str | None]) -> None:
    """Raise ValueError for an unlabelled answer that looks like a missing code and is not among `listed_codes`."""
    if suspected_codes := [
        code for code in _find_non_options(answers) if code not in listed_codes and not answers[code]
    ]:
        raise ValueError(
            f"has the answer {format_truncated_list(suspected_codes)}, which is unlike its other answers and would count as wrong. If it marks "
            f"omitted answers, add {format_option('omitted', ','.join(suspected_codes))} ({format_option('not_reached')} and "
            f"{format_option('not_administered')} work alike). If it is a wrong answer, list the wrong answers in a column codes_0"
        )


def _find_non_options(answers: Collection[str]) -> list[str]:
    """Return the answers that look like missing codes: numbers or signs among letters, or sentinels among numbers."""
    letters = [answer for answer in answers if answer.isalpha()]
    numbers = {float(answer) for answer in answers if re.fullmatch(r"-?[0-9]{1,15}", answer)}
    symbols = [answer for answer in answers if re.fullmatch(r"[-?*_.#/]+", answer)]
    if letters and all(len(letter) == 1 for letter in letters) and len(letters) >= 2:
        return [answer for answer in answers if answer in symbols or re.fullmatch(r"-?[0-9]+", answer)]
    summary = ColumnSummary()
    summary.update(np.array(list(numbers)))
    sentinels = summary.find_sentinels()
    codes = [*sentinels.certain, *sentinels.ambiguous, *(code for code in sentinels.possible if letters or code > 9)]
    return [*map(format_code, sorted(codes)), *symbols]


def _validate_key(
    incorrect_codes: Sequence[str],
    credited_codes: Sequence[Sequence[str]],
    answers: Mapping[str, str | None],
    labelled_codes: Sequence[str],
) -> None:
    """Raise ValueError if a key is inconsistent with itself or with the observed answers.

    Args:
        incorrect_codes: The codes of score 0, if they are listed.
        credited_codes: The codes of the scores 1, 2, ...
        answers: The value label, or None, of each observed answer.
        labelled_codes: The codes that have a value label, whether observed or not.
    """
    listed_codes = [code for codes in (incorrect_codes, *credited_codes) for code in set(codes)]
    if len(listed_codes) > len(set(listed_codes)):
        raise ValueError("has a code under two scores")
    unlisted_answers = [answer for answer in answers if answer not in listed_codes]
    if any(mark in code for code in listed_codes if code not in answers for mark in ",;"):
        raise ValueError("has codes with a comma or semicolon; separate them by spaces or |")
    for answer in unlisted_answers:
        if status := parse_status_label(answers[answer] or answer):
            raise ValueError(
                f"has the answer {answer}, which looks like no answer but would count as wrong. "
                f"Add {format_option(status, answer)} or list it in a column codes_0"
            )
    if incorrect_codes and unlisted_answers:
        raise ValueError(f"has the answer {format_truncated_list(unlisted_answers)}, which is not among its codes")
    unmatched_codes = [
        code for codes in credited_codes if not set(codes) & {*answers, *labelled_codes} for code in codes
    ]
    # If another key matches, one unlisted answer is the incorrect one, and only a second suggests a mistyped code.
    if unmatched_codes and len(unlisted_answers) > (len(unlisted_answers) < len(answers)):
        raise ValueError(
            f"has the key {format_truncated_list(unmatched_codes)}, but no answer matches it: they are {format_truncated_list(answers, 8)}. Correct the key. "
            "If nobody earned those points, list the wrong answers in a column codes_0"
        )
