"""Detects value labels that identify individual students, such as those of an encoded column of names."""

import duckdb

from loaders.store.sql import quote_identifier, quote_literal
from warehouse.disclosure.rules import MIN_STUDENT_COUNT, NO_SMALL_CELLS, Rule

# Up to this many labels are taken to be a question's options. Counting the values of all such variables would be slow.
MAX_UNCHECKED_LABEL_COUNT = 10

_LABELLED_VARIABLES_QUERY = f"""
select survey, list(variable) from (
    select survey, variable from variables where len(json_keys(value_labels)) > {MAX_UNCHECKED_LABEL_COUNT}
    union
    select survey, variable from country_labels group by all having count(*) > {MAX_UNCHECKED_LABEL_COUNT}
) group by survey
"""


def build_label_rule(connection: duckdb.DuckDBPyConnection, view_name: str) -> Rule:
    """Return a rule that withholds the labels of variables with fewer than MIN_STUDENT_COUNT students per value.

    Args:
        connection: A connection to a built warehouse.
        view_name: `variables` or `country_labels`.
    """
    conditions = []
    for survey, names in connection.execute(_LABELLED_VARIABLES_QUERY).fetchall():
        predicates = (
            f"count({column}) < {MIN_STUDENT_COUNT} * greatest(count(distinct {column}), 1)"
            for column in map(quote_identifier, names)
        )
        background_view = quote_identifier(f"background_{survey.replace('-', '_')}")
        [is_identifying] = connection.execute(f"select {', '.join(predicates)} from {background_view}").fetchall()
        conditions += [
            f"cells.survey = {quote_literal(survey)} and cells.variable = {quote_literal(name)}"
            for name, is_withheld in zip(names, is_identifying, strict=True)
            if is_withheld
        ]
    if not conditions:
        return NO_SMALL_CELLS
    condition = " or ".join(conditions)
    return Rule(condition, ["label"]) if view_name == "variables" else Rule(is_omitted=condition)
