"""Marks the students who are in PISA's test file but not in its student file.

They have no weight, so the models exclude them. Their records are retained, because a later load may add weights.
"""

import duckdb


def mark_orphan_records(connection: duckdb.DuckDBPyConnection, survey: str) -> None:
    """Replace the rows of `survey` in raw.strays, through the writable `connection`."""
    connection.execute("delete from raw.strays where survey = ?", [survey])
    connection.execute(
        """
        insert into raw.strays
        with files as (from raw.files where survey = $survey)
        select distinct $survey, country, record_key
        from raw.records semi join (
            from files where kind = 'responses' and coding in ('credit', 'points', 'unscored') and n_weights = 0
        ) using (file_key, country)
        anti join (select record_key from raw.records where survey = $survey and weight is not null) using (record_key)
        where exists (from files where kind = 'students' and n_weights > 0)
        """,
        {"survey": survey},
    )
