import duckdb
import pytest

from udfs.registry import register_functions, register_macros


@pytest.fixture(scope="session")
def run_sql():
    """A function that runs a query with parameters on a connection with the UDFs, and returns a DataFrame."""
    connection = duckdb.connect()
    register_functions(connection)
    register_macros(connection)
    return lambda text, *parameters: connection.execute(text, parameters).df()
