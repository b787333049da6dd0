"""Masks the statistics of very few students in the views that the report queries."""

from collections.abc import Iterator
from contextlib import contextmanager

import duckdb

from warehouse.disclosure.rules import VIEW_RULES

# From the other views, the report only selects rows with a standard error, which requires 30 students. That filter is
# not enough for cluster_backgrounds: a percentage there has a standard error whenever its whole cluster has 30 students.
MASKED_VIEWS = ("notes", "profile_inclusion", "cluster_profiles", "cluster_agreement", "cluster_backgrounds")


@contextmanager
def mask_small_cells(connection: duckdb.DuckDBPyConnection) -> Iterator[None]:
    """Within the block, shadow each of MASKED_VIEWS with a temporary table of the same name that has no small cells."""
    try:
        for name in MASKED_VIEWS:
            query = VIEW_RULES[name].build_query(name, connection.view(name).columns)
            connection.execute(f"create temporary table {name} as {query}")
        yield
    finally:
        for name in MASKED_VIEWS:
            connection.execute(f"drop table if exists temp.main.{name}")
