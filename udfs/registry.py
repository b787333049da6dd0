"""Registers the UDFs with a DuckDB connection. A binding's module is imported at its first call."""

import importlib
import inspect
import sys
from collections.abc import Callable
from typing import Any

import duckdb
from duckdb.func import FunctionNullHandling, PythonUDFType

from udfs.signatures import SIGNATURES, Signature
from udfs.table_macros import TABLE_MACROS_SQL


def register_functions(connection: duckdb.DuckDBPyConnection, before_import: Callable[[], None] = lambda: None) -> None:
    """Register the UDFs for all cursors of a database.

    Args:
        connection: A connection to the database.
        before_import: Called before a binding's module is first imported.
    """
    for signature in SIGNATURES:
        connection.create_function(
            signature.name,
            _create_lazy_function(signature, before_import),
            [connection.sqltype(parameter) for parameter in signature.parameters],
            connection.sqltype(f"struct({signature.fields})[]"),
            type=PythonUDFType.ARROW,
            null_handling=FunctionNullHandling.SPECIAL,
            # Otherwise the planner may run a fit to fold a constant, or once for each use of its result.
            side_effects=True,
        )


def register_macros(cursor: duckdb.DuckDBPyConnection) -> None:
    """Create the temporary table macros on `cursor`. Other cursors do not see them."""
    cursor.execute(TABLE_MACROS_SQL)


def _create_lazy_function(signature: Signature, before_import: Callable[[], None]) -> Callable[..., Any]:
    """Return a function of Arrow columns that imports and calls the binding of `signature`."""

    def call_binding(*columns: Any) -> Any:
        if (module_name := f"udfs.bindings.{signature.module}") not in sys.modules:
            before_import()
        from udfs.bindings.rows import call_by_row, call_on_forms

        binding = getattr(importlib.import_module(module_name), signature.binding)
        if signature.is_vectorized:
            return call_on_forms(binding, *columns)
        return call_by_row(binding, columns, signature.is_fit)

    # DuckDB compares the number of parameters in the Python signature with that of the SQL types.
    kind = inspect.Parameter.POSITIONAL_ONLY
    parameters = [inspect.Parameter(f"argument_{i}", kind) for i in range(len(signature.parameters))]
    call_binding.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    return call_binding
