"""The cause is reported for every way in which the dbt subprocess can fail."""

import re
import subprocess
import sys

import pytest

import warehouse
from tests.cli_runner import ROOT, run_cli
from warehouse.build_system.dbt_runner import start_build_process
from warehouse.build_system.plan import Plan
from warehouse.build_system.project import PROJECT_DIRECTORY

# Each replaces dbt's package in the child process, and fails at its import.
FAILURES = {
    "raise ImportError('no module for this Python')": "ImportError: no module for this Python",
    "import os; os.kill(os.getpid(), 9)": "signal 9 (Killed). The system does that when memory runs out",
    "import os; os.write(2, b'bad \\xff byte'); os._exit(3)": "bad \ufffd byte\ndbt's process exited unexpectedly with status 3",
    "import os; os._exit(0)": "exited unexpectedly with status 0",
}


@pytest.fixture
def replace_dbt(tmp_path, monkeypatch):
    def install_stub(source):
        (tmp_path / "dbt.py").write_text(source)
        monkeypatch.setenv("PYTHONPATH", str(tmp_path))

    return install_stub


@pytest.mark.parametrize(("source", "expected_message"), FAILURES.items())
def test_a_build_reports_the_cause_and_publishes_nothing(small_copy, replace_dbt, source, expected_message):
    replace_dbt(source)
    content = small_copy.read_bytes()
    with pytest.raises(warehouse.Failure, match=re.escape(expected_message)):
        warehouse.build(full_refresh=True, db=small_copy)
    assert small_copy.read_bytes() == content


def test_a_process_that_exits_before_it_gets_the_plan_is_reported(small_copy, replace_dbt):
    replace_dbt("raise SystemExit('exited early')")
    with start_build_process(PROJECT_DIRECTORY, small_copy, small_copy.parent, None) as dbt:
        dbt.process.wait()
        with pytest.raises(warehouse.Failure, match="exited early"):
            dbt.execute_plan(Plan(None, {}, [], False, False))


def test_a_killed_dbt_command_is_reported(small_copy, replace_dbt):
    replace_dbt("import os; os.kill(os.getpid(), 9)")
    assert "signal 9" in run_cli(small_copy, "dbt", "test", status=1).stderr


def test_an_unsupported_python_version_is_reported_in_one_line():
    script = "import sys; sys.version_info = (3, 15, 0); sys.version = '3.15.0'; import warehouse"
    process = subprocess.run([sys.executable, "-c", script], cwd=ROOT, capture_output=True, text=True)
    assert process.returncode == 1
    [line] = process.stderr.splitlines()
    assert "needs Python 3.14, but this is 3.15.0" in line
