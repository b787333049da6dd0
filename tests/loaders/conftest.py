import shutil
from functools import partial

import pytest

from tests.loaders.raw_tables import read_raw_content
from tests.loaders.sample_tables import load_sample_tables


@pytest.fixture
def load_tables(tmp_path):
    """`load_sample_tables` for the test's own directory."""
    return partial(load_sample_tables, tmp_path)


@pytest.fixture(scope="session")
def sample_warehouse(tmp_path_factory):
    """A warehouse with the default sample tables, which tests must not modify."""
    return load_sample_tables(tmp_path_factory.mktemp("sample"))


@pytest.fixture(scope="session")
def sample_content(sample_warehouse):
    """The content of `raw` after loading the default sample tables."""
    return read_raw_content(sample_warehouse)


@pytest.fixture
def sample_copy(sample_warehouse, tmp_path):
    """A modifiable copy of `sample_warehouse`, at the path into which `load_tables` loads."""
    return shutil.copy(sample_warehouse, tmp_path / "ilsa.duckdb")
