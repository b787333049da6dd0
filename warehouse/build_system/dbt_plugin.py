"""The dbt-duckdb plugin that profiles.yml names."""

import os

from dbt.adapters.duckdb.plugins import BasePlugin
from duckdb import DuckDBPyConnection

from loaders.database import migrate_if_needed
from udfs.registry import register_functions, register_macros
from warehouse.build_system.code_fingerprint import compute_code_fingerprint
from warehouse.build_system.join_order import JoinOrderCursor, JoinOrderLock
from warehouse.build_system.kernel_cache import prepare_kernel_cache
from warehouse.build_system.migration import prepare_state_tables


class Plugin(BasePlugin):
    """Prepares the database once, and the cursor of each dbt node."""

    def configure_connection(self, conn: DuckDBPyConnection) -> None:
        migrate_if_needed(conn)  # plain dbt may be the first to open a warehouse of an earlier release
        prepare_state_tables(conn)
        register_functions(conn, prepare_kernel_cache)
        self._code_fingerprint = compute_code_fingerprint()
        self._join_order_lock = JoinOrderLock(conn)

    def configure_cursor(self, cursor: DuckDBPyConnection) -> None:
        # The session macros are slow to create, and the project's models do not call them.
        if os.environ.get("ILSA_SKIP_SESSION_MACROS") != "1":
            register_macros(cursor)
        cursor.execute(f"set variable code_fingerprint = '{self._code_fingerprint}'")

    def modify_cursor(self, cursor: DuckDBPyConnection) -> JoinOrderCursor:
        return JoinOrderCursor(cursor, self._join_order_lock)
