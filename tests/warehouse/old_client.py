"""Reads every view, runs queries, and prints the row counts and results as JSON. It imports none of the project's packages.

Usage: old_client.py WAREHOUSE QUERIES_JSON
"""

import json
import sys

import duckdb
import sqlalchemy

path, queries = sys.argv[1], json.loads(sys.argv[2])


def build_subquery(view, database="main"):
    """Return a subquery of `view`. replicate_weights is limited to pisa2012, since the other surveys add 30 million rows."""
    return f"(from {database}.{view} where {'survey = ' + repr('pisa2012') if view == 'replicate_weights' else 'true'})"


direct_connection, memory_connection = duckdb.connect(path, read_only=True), duckdb.connect()
row_counts = {}
for name, comment in direct_connection.sql(
    "select view_name, comment from duckdb_views() where schema_name = 'main' and not internal"
).fetchall():
    assert comment, name
    [(row_counts[name], _)] = direct_connection.sql(
        f"select count(*), sum(hash(t)) from {build_subquery(name)} as t"
    ).fetchall()
macros = direct_connection.sql(
    "select function_name from duckdb_functions() where function_type = 'table_macro' and schema_name = 'main' and not internal"
).fetchall()
direct_connection.close()

# Reflect the views through SQLAlchemy, as Superset does.
engine = sqlalchemy.create_engine(f"duckdb:///{path}", connect_args={"read_only": True})
inspector, column_types = sqlalchemy.inspect(engine), {}
with engine.connect() as connection:
    for name in inspector.get_view_names("main"):
        column_types[name] = [str(column["type"]) for column in inspector.get_columns(name, "main")]
    for name in ("excess_percentages", "trends", "background_pisa2012"):  # this takes half a second each
        view = sqlalchemy.Table(name, sqlalchemy.MetaData(), autoload_with=engine, schema="main")
        assert len(connection.execute(view.select().limit(3)).all()) == min(row_counts[name], 3)
engine.dispose()

memory_connection.execute(f"attach '{path}' as other_name (read_only)")
for name, row_count in row_counts.items():
    assert memory_connection.sql(f"select count(*) from {build_subquery(name, 'other_name')}").fetchall() == [
        (row_count,)
    ]
memory_connection.execute("use other_name")
results = {name: memory_connection.sql(sql).fetchall() for name, sql in queries.items()}
output = {
    "version": duckdb.__version__,
    "row_counts": row_counts,
    "column_types": column_types,
    "results": results,
    "macros": [name for (name,) in macros],
}
print(json.dumps(output))
