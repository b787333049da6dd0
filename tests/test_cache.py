"""A damaged or unwritable cache only costs time."""

import os
import subprocess
import sys

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from udfs import KERNEL_DIRECTORY_VARIABLE
from warehouse.cache import restore_cache, store_cache

FILES = {"a/index": b"index" * 20, "a/data": bytes(range(200))}
KERNEL_SCRIPT = """
from warehouse.build_system.kernel_cache import prepare_kernel_cache
prepare_kernel_cache()
from udfs.jit import kernel

@kernel
def compute_square(x):
    return x * x

print(compute_square(7), sum(compute_square.stats.cache_hits.values()))
"""


@pytest.fixture
def archive_path(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    (tmp_path / "a").mkdir()
    for name, content in FILES.items():
        (tmp_path / name).write_bytes(content)
    store_cache("test", "1", tmp_path, [tmp_path / name for name in FILES])
    [path] = tmp_path.glob("cache/ilsa-warehouse/*")
    return path


def restore_files(directory, version="1"):
    restore_cache("test", version, directory)
    return {str(path.relative_to(directory)): path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def test_only_the_stored_version_is_restored(archive_path, tmp_path):
    assert restore_files(tmp_path / "same") == FILES
    assert restore_files(tmp_path / "other", version="2") == {}


@settings(max_examples=200, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.data())
def test_a_damaged_archive_never_restores_other_content(archive_path, tmp_path_factory, data):
    intact = archive_path.read_bytes()
    index, mask = data.draw(st.integers(0, len(intact) - 1)), data.draw(st.integers(1, 255))
    tail = b"" if data.draw(st.booleans()) else bytes([intact[index] ^ mask]) + intact[index + 1 :]
    archive_path.write_bytes(intact[:index] + tail)
    restored = restore_files(tmp_path_factory.mktemp("restored"))
    archive_path.write_bytes(intact)
    assert restored.items() <= FILES.items()


def test_a_kernel_is_cached_and_runs_with_a_truncated_or_unwritable_cache(tmp_path):
    (tmp_path / "script.py").write_text(KERNEL_SCRIPT)
    (tmp_path / "temporary").mkdir()

    def run_kernel(cache_directory):
        environment = os.environ | {"XDG_CACHE_HOME": str(cache_directory), "TMPDIR": str(tmp_path / "temporary")}
        del environment[KERNEL_DIRECTORY_VARIABLE]
        process = subprocess.run([sys.executable, tmp_path / "script.py"], env=environment, capture_output=True)
        assert process.stderr == b""
        return process.stdout.decode().strip()

    assert run_kernel(tmp_path / "cache") == "49 0"
    [archive] = tmp_path.glob("cache/*/*.zip")
    archive.write_bytes(archive.read_bytes()[:100])
    assert [run_kernel(tmp_path / "cache") for _ in range(2)] == ["49 0", "49 1"]
    assert run_kernel(tmp_path / "script.py") == "49 0"  # no directory can be created under a file
    assert not list((tmp_path / "temporary").iterdir())
