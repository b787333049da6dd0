"""Confines a disabled join optimizer to the statements that ask for it.

DuckDB's setting `disabled_optimizers` has only global scope, so it affects every connection to the database. Statements
that need different values must therefore not overlap. macros/build_system/join_order.sql lists the modes.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from threading import Condition
from typing import Any

from duckdb import DuckDBPyConnection

_MODE_DECLARATION = re.compile(r"/\* join_order: (written|optimized|any) \*/")
_TRANSACTION_STATEMENTS = ("BEGIN", "COMMIT", "ROLLBACK")


class JoinOrderLock:
    """A lock that any number of statements can hold at once if they have the same mode."""

    def __init__(self, connection: DuckDBPyConnection) -> None:
        self._cursor = connection.cursor()  # a statement's own cursor may be in an aborted transaction
        self._condition = Condition()
        self._mode = "optimized"
        self._holder_count = 0

    @contextmanager
    def hold(self, mode: str) -> Iterator[None]:
        """Wait until no statement of the other mode is running, then apply `mode`, "written" or "optimized"."""
        with self._condition:
            self._condition.wait_for(lambda: self._holder_count == 0 or self._mode == mode)
            if self._holder_count == 0 and mode == "written":
                self._cursor.execute("set disabled_optimizers = 'join_order,build_side_probe_side'")
            self._mode = mode
            self._holder_count += 1
        try:
            yield
        finally:
            with self._condition:
                self._holder_count -= 1
                self._condition.notify_all()
                if self._holder_count == 0 and mode == "written":
                    self._cursor.execute("reset disabled_optimizers")


class JoinOrderCursor:
    """A proxy for a cursor that executes SQL in the mode that the SQL declares."""

    def __init__(self, cursor: DuckDBPyConnection, lock: JoinOrderLock) -> None:
        self._cursor, self._lock = cursor, lock

    def __getattr__(self, name: str) -> Any:
        return getattr(self._cursor, name)

    def execute(self, sql: str, parameters: object = None) -> DuckDBPyConnection:
        """Execute `sql` while holding the lock in its mode. Transaction control and the mode "any" need no lock."""
        mode = declaration[1] if (declaration := _MODE_DECLARATION.search(sql)) else "optimized"
        with nullcontext() if mode == "any" or sql in _TRANSACTION_STATEMENTS else self._lock.hold(mode):
            return self._cursor.execute(sql, parameters)
