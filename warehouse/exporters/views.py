"""Lists the relations that can be exported."""

import logging
from dataclasses import dataclass

import duckdb

from loaders.store.sql import quote_identifier

progress = logging.getLogger("ilsa.progress")

STUDENT_ID_COLUMNS = {"student_id", "student_key", "idstud", "stidstd", "cntstuid"}


@dataclass(frozen=True)
class View:
    """A view or table in the schema `main`.

    Attributes:
        name: Its name, unquoted.
        description: Its comment, or an empty string.
        columns: The comment of each column, by column name.
        query: A query to export instead of the relation's own rows, or None.
        is_public: True if its rows are known to be aggregates without small cells.
    """

    name: str
    description: str
    columns: dict[str, str | None]
    query: str | None = None
    is_public: bool = False

    @property
    def has_students(self) -> bool:
        """True if the relation has a student id column, and so may have a row per student."""
        return not STUDENT_ID_COLUMNS.isdisjoint(map(str.lower, self.columns))

    def read(self, connection: duckdb.DuckDBPyConnection) -> duckdb.DuckDBPyRelation:
        """Return the rows to export, and log the progress."""
        progress.info("Exporting %s", self.name)
        return connection.sql(self.query or f"from main.{quote_identifier(self.name)}")


def list_views(connection: duckdb.DuckDBPyConnection) -> list[View]:
    """Return all views and tables in `main` of `connection`, including the user's, ordered by name."""
    rows = connection.execute(
        """
        with relations as (
            select database_name, schema_name, view_name as table_name, comment from duckdb_views() where not internal
            union all select database_name, schema_name, table_name, comment from duckdb_tables()
        )
        select table_name, coalesce(relations.comment, ''), list((column_name, columns.comment) order by column_index)
        from relations join duckdb_columns() as columns using (database_name, schema_name, table_name)
        where database_name = current_database() and schema_name = 'main'
        group by all order by table_name
        """
    ).fetchall()
    return [View(name, description.strip(), dict(columns)) for name, description, columns in rows]
