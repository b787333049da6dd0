"""Checks that scored responses are within the score range of their items."""

from collections.abc import Iterator

from loaders.checks.finding import CheckContext, Finding, Severity
from loaders.formatting import format_option
from loaders.limits import MAX_ITEM_SCORE
from loaders.value_labels import parse_status_label

_ITEMS_QUERY = """
with layouts as (select distinct layout_key, coding from raw.files where survey = $survey and coding in ('scores', 'points')),
items as (
    select upper(item_id) as item, min(item_id) as name, max(max_score) as max_score from raw.items
    where survey = $survey and origin = 'table' group by all having count(codes) + count(written_codes) = 0
)
select name, max_score, map(list(code_key), list(code))
from raw.codes join layouts using (layout_key) join items on item = upper(item_id)
where status is null and (coding = 'scores' or max_score is not null) group by all order by min(code_key)
"""


def check_scores(context: CheckContext) -> Iterator[Finding]:
    """Yield an error for each item with a response that is neither a valid score nor a declared missing code."""
    for item, max_score, codes in context.fetch_rows(_ITEMS_QUERY):
        observed_codes = set(codes.values())
        highest_score = max_score or _find_highest_consecutive_score(observed_codes)
        for code in sorted(observed_codes - set(map(str, range(highest_score + 1))))[:1]:
            if not (code.isascii() and code.isdigit()):
                cause = "a score is a whole number from 0"
            elif max_score:
                cause = f"its highest score is {highest_score}"
            elif highest_score < MAX_ITEM_SCORE:
                cause = f"no student has the score {highest_score + 1}. If {code} is a score, give the item a max_score"
            else:
                cause = f"an item has at most {MAX_ITEM_SCORE} points"
            yield _create_invalid_score_finding(context, item, code, codes, cause)
        if not max_score and highest_score > 1 and "0" not in observed_codes:
            cause = "no student has the score 0. If its values are scores, give the item a max_score; if they are options, a key"
            yield _create_invalid_score_finding(context, item, str(highest_score), codes, cause)


def _format_status_hint(code: str) -> str:
    """Return the remedy for a `code` that is not a score, with the option that its text suggests."""
    status = parse_status_label(code) or "omitted"
    other_options = [format_option(name) for name in ("omitted", "not_reached", "not_administered") if name != status]
    meaning = "omitted answers" if status == "omitted" else f"items that were {status.replace('_', ' ')}"
    return f"If {code} marks {meaning}, add {format_option(status, code)} ({' and '.join(other_options)} work alike)."


def _find_highest_consecutive_score(codes: set[str]) -> int:
    """Return the highest n for which `codes` contains all of 1 to n."""
    return next((score - 1 for score in range(1, MAX_ITEM_SCORE + 1) if str(score) not in codes), MAX_ITEM_SCORE)


def _create_invalid_score_finding(
    context: CheckContext, item: str, code: str, codes: dict[int, str], cause: str
) -> Finding:
    """Return an error that locates the first occurrence of `code`. `codes` has the item's codes by code key."""
    [(file, count, row)] = context.fetch_rows(
        """
        select file_name, count(*), min(row_number) from raw.records join raw.files using (file_key, country)
        where records.survey = $survey and list_has_any(code_keys, $keys) group by file_name order by file_name limit 1
        """,
        keys=[key for key, stored_code in codes.items() if stored_code == code],
    )
    occurrences = f"in row {row}" if count == 1 else f"{count:,} times, first in row {row}"
    text = f"{file}: item {item} has the value {code} ({occurrences}), but {cause}.\n{_format_status_hint(code)}"
    return Finding(Severity.ERROR, text)
