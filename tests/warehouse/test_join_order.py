"""The join optimizer is disabled only for the statements that declare a written join order."""

from concurrent.futures import ThreadPoolExecutor, wait
from threading import Event

import duckdb
import pytest

from warehouse.build_system.join_order import JoinOrderCursor, JoinOrderLock

IS_DISABLED = "select current_setting('disabled_optimizers') like '%join_order%'"
WRITTEN, ANY = "/* join_order: written */ ", "/* join_order: any */ "


@pytest.fixture
def connection():
    with duckdb.connect() as connection:
        yield connection


@pytest.fixture
def fetch_value(connection):
    lock = JoinOrderLock(connection)
    return lambda sql: JoinOrderCursor(connection.cursor(), lock).execute(sql).fetchall()[0][0]


def test_the_optimizer_is_restored_after_success_and_after_an_error(fetch_value):
    assert fetch_value(WRITTEN + IS_DISABLED)
    assert not fetch_value(IS_DISABLED)
    with pytest.raises(duckdb.Error, match="failed"):
        fetch_value(WRITTEN + "begin; create table t as select error('failed')")
    assert not fetch_value(IS_DISABLED)


@pytest.mark.parametrize(("running_mode", "other_mode"), [(WRITTEN, ""), ("", WRITTEN)])
def test_only_statements_of_a_compatible_mode_run_concurrently(connection, fetch_value, running_mode, other_mode):
    started, released = Event(), Event()

    def wait_for_release():
        started.set()
        return released.wait(60)

    connection.create_function("wait_for_release", wait_for_release, [], "boolean", side_effects=True)
    with ThreadPoolExecutor(2) as executor:
        try:
            executor.submit(fetch_value, running_mode + "create table t as select wait_for_release()")
            assert started.wait(60)
            blocked = executor.submit(fetch_value, other_mode + IS_DISABLED)
            assert fetch_value(running_mode + IS_DISABLED) == (running_mode == WRITTEN)
            assert fetch_value(ANY + "select 1") == 1
            assert not wait([blocked], timeout=0.2).done
        finally:
            released.set()
        assert blocked.result() == (other_mode == WRITTEN)
