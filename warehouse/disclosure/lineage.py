"""Determines the sources of a user's view or dbt model by parsing its SQL, without executing it."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

import duckdb

from warehouse.build_system.user_models import read_stored_models

type Node = dict[str, Any]  # a node of DuckDB's syntax tree

_COMMENT_OR_CONFIG = re.compile(
    r"""\{#.*?#\}|\{\{-?\s*config\(\s*materialized\s*=\s*['"](table|view)['"]\s*\)\s*-?\}\}""", re.DOTALL
)
_REF = re.compile(r"""\{\{-?\s*ref\(\s*['"](\w+)['"]\s*\)\s*-?\}\}""")


@dataclass(frozen=True)
class Lineage:
    """The sources of a query.

    Attributes:
        relations: The lower-case names of the tables and views that it reads.
        table_macros: The lower-case names of the table functions that it calls.
        is_projection: True if it only selects rows and columns of a single source, without renaming them.
    """

    relations: frozenset[str]
    table_macros: frozenset[str]
    is_projection: bool


def read_definitions(connection: duckdb.DuckDBPyConnection) -> dict[str, str]:
    """Return the queries of the views in `main` and of the stored models, by lower-case name.

    A model is omitted if it contains any Jinja other than comments, `ref` and `config(materialized=...)`.
    """
    definitions = {}
    for path, content in read_stored_models(connection).items():
        query = _REF.sub(r'"\1"', _COMMENT_OR_CONFIG.sub("", content.decode(errors="replace")))
        if path.endswith(".sql") and not re.search(r"\{[{%]", query):
            definitions[PurePosixPath(path).stem.lower()] = query
    for name, statement in connection.execute(
        "select view_name, sql from duckdb_views() "
        "where database_name = current_database() and schema_name = 'main' and not internal"
    ).fetchall():
        # A statement with a list of column names does not match, so parse_lineage rejects it as not being a SELECT.
        definitions[name.lower()] = re.sub(r'^CREATE VIEW (main\.)?(\w+|"[^"]*") AS ', "", statement)
    return definitions


def parse_lineage(connection: duckdb.DuckDBPyConnection, query: str) -> Lineage | None:
    """Return the sources of `query`, or None if it is not one SELECT, or reads anything outside the schema `main`."""
    [(syntax_tree, macro_names, relation_names)] = connection.execute(
        """
        select json_serialize_sql(?::varchar),
            (select list(lower(function_name)) from duckdb_functions() where not internal and function_type = 'macro'),
            (select list(lower(table_name)) from information_schema.tables)
        """,
        [query],
    ).fetchall()
    statements = json.loads(syntax_tree).get("statements", [])
    if len(statements) != 1:
        return None
    nodes = list(_walk_nodes(statements))
    tables = [node for node in nodes if node.get("type") == "BASE_TABLE"]
    calls = [node["function"] for node in nodes if node.get("type") == "TABLE_FUNCTION"]
    schemas = {*(table["schema_name"] for table in tables), *(call["schema"] for call in calls)}
    # A scalar macro may contain a subquery.
    if schemas - {"", "main"} or any(node.get("function_name", "").lower() in (macro_names or ()) for node in nodes):
        return None
    # A CTE with the name of a relation may read that relation.
    cte_names = {entry["key"].lower() for node in nodes for entry in node.get("cte_map", {}).get("map", [])}
    relations = {table["table_name"].lower() for table in tables} - cte_names.difference(relation_names or ())
    macros = {call["function_name"].lower() for call in calls}
    is_projection = len(tables) + len(calls) == 1 and _is_projection(statements[0]["node"])
    return Lineage(frozenset(relations), frozenset(macros), is_projection)


def _is_projection(select: Node) -> bool:
    if select["type"] != "SELECT_NODE" or select["cte_map"]["map"]:
        return False
    source = select["from_table"]
    return (
        source["type"] in ("BASE_TABLE", "TABLE_FUNCTION")
        and not source["column_name_alias"]
        and all(
            column["class"] in ("STAR", "COLUMN_REF")
            and not any(map(column.get, ("alias", "replace_list", "rename_list")))
            for column in select["select_list"]
        )
    )


def _walk_nodes(value: Any) -> Iterator[Node]:
    if isinstance(value, dict):
        yield value
        value = list(value.values())
    if isinstance(value, list):
        for child in value:
            yield from _walk_nodes(child)
