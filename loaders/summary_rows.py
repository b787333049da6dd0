"""Refuses a table with a row of totals or means, which would load as a student."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from loaders.errors import Refusal
from loaders.source import Source, Variable

_SUMMARY_LABEL = r"^\s*(grand |sub)?(totals?|sum|summe|gesamt|ergebnis|mean|average|mittelwert):?\s*$"
_MIN_ROW_COUNT = 10  # in a smaller table a weight may equal the sum of the others by chance


def require_no_summary_row(source: Source, roles: Mapping[str, Variable]) -> None:
    """Refuse a row whose id is a word such as Total, or whose weight is the sum of all others."""
    for role in ("student_id", "weight"):
        if not (variable := roles.get(role)):
            continue
        column = pa.concat_tables(source.batches([variable.name]))[0]
        if role == "student_id" and variable.is_text:
            is_summary = pc.match_substring_regex(column, _SUMMARY_LABEL, ignore_case=True)
            cause = ""
        elif role == "weight" and len(column) >= _MIN_ROW_COUNT:
            weights = np.asarray(column)
            is_summary = pa.array((weights > 0) & np.isclose(2 * weights, np.nansum(weights), rtol=1e-4))
            cause = ", the sum of all others"
            if pc.sum(is_summary).as_py() > 1:
                continue
        else:
            continue
        if (index := pc.index(is_summary, True).as_py()) >= 0:
            raise Refusal(
                f"{source.name}: row {source.get_row_numbers(index, 1)[0]} is a summary and not a student, since its "
                f"{variable.name} is {column[index]}{cause}. Remove the row."
            )
