"""Fixtures that all test packages share: reference data, a browser, and warehouses that are built once."""

import os
import shutil
from tempfile import TemporaryDirectory

import pytest
from filelock import FileLock
from hypothesis import settings

import warehouse
from tests.cli_runner import BIN, DATA, ROOT, get_plain_table_options, run_cli
from warehouse.build_system.kernel_cache import prepare_kernel_cache

# Redirect the XDG directories so that tests do not write to the user's. xdist workers inherit these variables.
if "PYTEST_XDIST_WORKER" not in os.environ:
    USER_DIRECTORY = TemporaryDirectory(prefix="ilsa-tests-")
    os.environ.update(dict.fromkeys(("XDG_STATE_HOME", "XDG_DATA_HOME"), USER_DIRECTORY.name))
    os.environ["XDG_CACHE_HOME"] = str(ROOT / ".tests_cache")
prepare_kernel_cache()  # so that tests and builds share the compiled kernels
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


# One worker runs the loader tests while the other builds the real warehouse. Fast tests run last to balance the workers.
TEST_ORDER = ("tests/warehouse/test_clients", "tests/loaders", "tests/warehouse", "tests/results", "tests/docs", "")


def pytest_collection_modifyitems(items):
    items.sort(
        key=lambda item: next(index for index, prefix in enumerate(TEST_ORDER) if item.nodeid.startswith(prefix))
    )


def require(is_available, dependency):
    """Skip the test, or fail it in CI, if `is_available` is false. `dependency` names what is missing."""
    if not is_available:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{dependency} is not available")


@pytest.fixture(autouse=True)
def pin_worker_to_core():
    """Pin each xdist worker to one core, which makes two concurrent small builds about 10% faster."""
    worker = os.environ.get("PYTEST_XDIST_WORKER")
    cores = sorted(os.sched_getaffinity(0)) if worker and hasattr(os, "sched_getaffinity") else []
    if cores:
        os.sched_setaffinity(0, [cores[int(worker[2:]) % len(cores)]])
    yield
    if cores:
        os.sched_setaffinity(0, cores)


@pytest.fixture(scope="session")
def data():
    require(DATA.is_dir(), DATA)
    return DATA


@pytest.fixture(scope="session")
def cases(data):
    return data.parent / "cases"


@pytest.fixture(scope="session")
def old_client():
    require((BIN.parent / "old-client").is_dir(), "DuckDB 1.4.5, which `make test` installs,")


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    require(shutil.which("chromium"), "Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-background-networking"]
        )


@pytest.fixture(scope="session")
def shared_warehouse(tmp_path_factory):
    """Return a function that builds a named warehouse once for all test processes, and returns its path.

    Its arguments are the name, a function that loads data into a database path, and options of `ilsa build`. Unless
    `is_new` is true, the warehouse starts as a copy of an empty built one, so that its build skips the views and the
    areas without data. Tests must not modify a shared warehouse.
    """
    base_directory = tmp_path_factory.getbasetemp()
    root = base_directory.parent if "PYTEST_XDIST_WORKER" in os.environ else base_directory

    def get_warehouse(name, load_data, *options, is_new=False):
        db = root / name / "ilsa.duckdb"
        if name != "empty" and not (root / "kernels.done").exists():
            # The first build compiles the Numba kernels. Other builds wait for its cache instead of compiling too.
            with FileLock(root / "kernels.lock"):
                if not (root / "kernels.done").exists():
                    build_once(name, db, load_data, options, is_new)
                    (root / "kernels.done").touch()
        return build_once(name, db, load_data, options, is_new)

    def build_once(name, db, load_data, options, is_new):
        with FileLock(root / f"{name}.lock"):
            if not (root / f"{name}.done").exists():
                db.parent.mkdir(exist_ok=True)
                if not is_new:
                    shutil.copy(
                        get_warehouse("empty", lambda path: warehouse.load(settings={}, db=path), is_new=True), db
                    )
                load_data(db)
                run_cli(db, "build", *options)
                (root / f"{name}.done").touch()
        return db

    return get_warehouse


@pytest.fixture(scope="session")
def real_warehouse(data, shared_warehouse):
    """Return a warehouse of the three real surveys, loaded from plain tables with default settings."""

    def load_data(db):
        run_cli(db, "load", "--survey", "pisa2012", *get_plain_table_options(data / "pisa2012"), "--not-reached", 8)
        run_cli(db, "load", "--survey", "pisa2009", *get_plain_table_options(data / "pisa2009"), "--not-reached", 8)
        run_cli(db, "load", "--survey", "pirls2011", *get_plain_table_options(data / "pirls2011"), "--omitted", 9)

    return shared_warehouse("real", load_data, is_new=True)


@pytest.fixture(scope="session")
def official_warehouse(data, shared_warehouse):
    """Return a warehouse of the real official files, with default settings."""

    def load_data(db):
        directory = data / "official"
        run_cli(db, "load", directory / "pisa2012", "--items", data / "pisa2012/items.csv")
        run_cli(db, "load", directory / "pisa2015", "--items", directory / "pisa2015/items.csv", "--blank", "omitted")
        run_cli(
            db, "load", directory / "timss2019", directory / "timss2023", directory / "pirls2016", "--blank", "omitted"
        )

    return shared_warehouse("official", load_data)
