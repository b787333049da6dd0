"""The relations in which builds record their state. The macros in macros/build_system/ maintain their rows."""

import duckdb

STATE_TABLES_DDL = """
create schema if not exists intermediate;

-- One row per model and key: what it was computed from, and whether all tests have passed since.
create table if not exists intermediate.build_state (
    model varchar, area varchar, key varchar, fingerprint varchar, code_fingerprint varchar,
    built_at timestamp, is_tested boolean
);

-- The relations that builds have created, and may therefore replace or drop; see ownership.sql. Names are lowercase.
create table if not exists intermediate.owned_relations (
    schema_name varchar, name varchar, kind varchar, owner varchar,
    comment varchar, definition_digest varchar, duckdb_version varchar
);

-- The project's relations after the last complete build.
create table if not exists intermediate.catalog_snapshot (
    schema_name varchar, name varchar, kind varchar, comment varchar, code_fingerprint varchar
);

-- The tables, views and macros outside `raw`. The owner is null for those that the user has created or replaced.
create or replace view intermediate.current_catalog as
with relations as (
    select
        lower(schema_name) as schema_name, lower(name) as name, kind, kind ^@ 'macro' as is_macro, comment,
        definition, md5(definition) as definition_digest
    from (
        select database_name, schema_name, table_name as name, 'table' as kind, sql as definition, comment
        from duckdb_tables()
        union all
        select database_name, schema_name, view_name, 'view', sql, comment from duckdb_views() where not internal
        union all
        select
            database_name, schema_name, function_name, replace(function_type, 'table_macro', 'macro table'),
            macro_definition, comment
        from duckdb_functions() where not internal and function_type in ('macro', 'table_macro')
    )
    where database_name = current_database() and schema_name <> 'raw'
)
select relations.*, (
    select max(owner) from intermediate.owned_relations as owned
    where owned.schema_name = relations.schema_name and owned.name = relations.name and owned.kind = relations.kind and (
        -- Replacing a relation removes its comment.
        owned.comment = relations.comment
        -- A view or macro may have an edited comment, and a user model may have none.
        or (owned.kind <> 'table' or owned.comment is null or owned.owner = 'user_model')
            and owned.definition_digest = relations.definition_digest
        -- Another version of DuckDB may print the same definition differently.
        or owned.comment is null and owned.duckdb_version <> version()
    )
) as owner
from relations
"""


def has_table(connection: duckdb.DuckDBPyConnection, schema: str, name: str) -> bool:
    """Return True if the current database of `connection` has the table `name` in `schema`. Views do not count."""
    query = "from duckdb_tables() where database_name = current_database() and schema_name = ? and table_name = ?"
    return bool(connection.execute(f"select 1 {query}", [schema, name]).fetchall())
