"""Finds the item columns of a TIMSS or PIRLS file, and the statuses of their codes."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from loaders.formats.lettered_missing import LETTERED_RANGE, LETTERED_VALUES
from loaders.layout import ItemColumn, SkipReason
from loaders.layout_builder import ItemSelection
from loaders.source import Source, Variable, format_code
from loaders.value_labels import parse_status_label

_DOMAINS = {"M": "math", "S": "science", "R": "reading", "L": "reading", "E": "reading"}
# M032166, ME72225A, MQ72D02A, R11F01M, E041R07C; in 1995, BSMMA01. With _S or _F it is a timing, not an item.
_ITEM = re.compile(r"(?:([MSRLE])[A-Z]?\d\d[A-Z\d]{3,7}|[AB]S[MSE]([MS])[A-Z]\d\d[A-Z]?)(_\w+)?")
_FLAG = re.compile(r"non-?response", re.IGNORECASE)
_ANSWER = re.compile(r"[A-H]\*?|.*\*|.*(correct|point|credit|acceptable|comprehension).*", re.IGNORECASE)

# The codes vary less between cycles than their labels. Without a label, 7 may be a wrong answer.
_STATUSES_BY_CODE = {
    **dict.fromkeys(("6", "96"), "not_reached"),
    **dict.fromkeys(("8", "98"), "not_administered"),
    **dict.fromkeys(("9", "90", "99"), "omitted"),
}
_STATUSES_BY_LETTER = {
    "R": "not_reached",
    "A": "not_administered",
    "B": "not_administered",
    "I": "omitted",
    "_": "omitted",
}
_SAS_CODES = {format_code(LETTERED_VALUES[letter]): status for letter, status in _STATUSES_BY_LETTER.items()}


def find_items(source: Source, is_test: bool) -> tuple[Source, ItemSelection]:
    """Return `source`, with blanks recoded as omitted if it is an IEA SAS file, and its items.

    Args:
        source: The file.
        is_test: True if its name is that of an achievement file. Only then can columns without value labels be items.
    """
    matches = [(v, match) for v in source.variables if (match := _ITEM.fullmatch(v.name.upper()))]
    is_lettered = _has_lettered_codes(source, [v for v, match in matches if not match[3]])
    is_unlabelled = is_test and not any(variable.value_labels for variable, _ in matches)
    items, unused = [], {}
    for variable, match in matches:
        labelled_statuses = _get_labelled_statuses(variable)
        if match[3] or _FLAG.search(variable.label or ""):
            unused[variable.name] = SkipReason("times, visits or non-response flags")
        elif is_unlabelled or "not_reached" in labelled_statuses.values():
            unlabelled_statuses = _SAS_CODES if is_lettered else _STATUSES_BY_CODE
            default_statuses = {
                code: status for code, status in unlabelled_statuses.items() if code not in variable.value_labels
            }
            items.append(ItemColumn(variable, _DOMAINS[match[1] or match[2]], default_statuses | labelled_statuses))
        else:
            unused[variable.name] = SkipReason("named like an item, but with no code for not reached", is_reported=True)
    if is_lettered:
        source = _recode_blanks_as_omitted(source, {item.variable.name for item in items})
    return source, ItemSelection("iea", items, unused if items or is_test else {})


def _get_labelled_statuses(variable: Variable) -> dict[str, str]:
    """Return the status of each labelled code: from its label, else from the code unless the label is an answer."""
    by_code = _STATUSES_BY_CODE | {"7": "omitted"}
    statuses = {
        code: parse_status_label(label) or (None if _ANSWER.fullmatch(label) else by_code.get(code))
        for code, label in variable.value_labels.items()
    }
    return {code: status for code, status in statuses.items() if status}


def _has_lettered_codes(source: Source, columns: Sequence[Variable]) -> bool:
    """Return True for the IEA's SAS coding, in which .A is not administered and a blank is omitted."""
    names = [variable.name for variable in columns if variable.missing_range == LETTERED_RANGE]
    first_batch = next(source.batches(names), None) if names else None
    return first_batch is not None and any(
        pc.any(pc.equal(column, LETTERED_VALUES["A"])).as_py() for column in first_batch.columns
    )


def _recode_blanks_as_omitted(source: Source, items: set[str]) -> Source:
    def read_batches(names: Sequence[str]) -> Iterator[pa.Table]:
        for batch in source.batches(names):
            yield pa.table({n: pc.fill_null(batch[n], LETTERED_VALUES["_"]) if n in items else batch[n] for n in names})

    return replace(source, batches=read_batches)
