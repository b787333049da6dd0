"""Functions that run the `ilsa` command and query warehouses in tests."""

import os
import subprocess
import sys
from contextlib import chdir, nullcontext, redirect_stderr, redirect_stdout
from functools import lru_cache
from io import StringIO
from pathlib import Path
from unittest.mock import patch

import pytest

from tests.forked_dbt import FORKING
from warehouse.cli import main
from warehouse.connection import connect_with_udfs

ROOT = Path(__file__).parent.parent
DATA = ROOT.parent / "shared" / "data"
BIN = Path(sys.executable).parent


def run_cli(db, command, *arguments, status=0, cwd=".", **options):
    """Run `ilsa COMMAND --db DB ARGUMENTS`, and assert that it exits with `status` and prints no traceback.

    Args:
        db: Path of the warehouse.
        command: Name of the subcommand.
        *arguments: Further command-line arguments, which are converted to strings.
        status: Expected exit status.
        cwd: Working directory of the command.
        **options: Keyword arguments of `subprocess.run`. With any of them the command runs in a subprocess.
            Otherwise it runs in this process, which saves about a second of imports.

    Returns:
        A `subprocess.CompletedProcess` with the captured output.
    """
    command_line = [str(BIN / "ilsa"), command, "--db", str(db), *map(str, arguments)]
    if options:
        result = subprocess.run(command_line, capture_output=True, text=True, cwd=cwd, **options)
    else:
        with (
            chdir(cwd),
            patch("sys.argv", command_line),
            patch("warehouse.build_system.dbt_runner.subprocess", FORKING)
            if command in ("build", "drop", "demo", "report")
            else nullcontext(),
            redirect_stdout(StringIO()) as stdout,
            redirect_stderr(StringIO()) as stderr,
            pytest.raises(SystemExit) as exit_info,
        ):
            main()
        result = subprocess.CompletedProcess(command_line, exit_info.value.code, stdout.getvalue(), stderr.getvalue())
    assert result.returncode == status, result.stdout + result.stderr
    assert "Traceback" not in result.stderr, result.stderr
    return result


def query(db, sql):
    """Return the result of `sql` on the warehouse at `db` as a DataFrame."""
    db = Path(db)
    if db.name == "ilsa.duckdb" and db.parent.with_suffix(".done").exists():
        return _get_cached_connection(db).sql(sql).df()
    with connect_with_udfs(db) as connection:
        return connection.sql(sql).df()


@lru_cache(2)
def _get_cached_connection(db):
    """Return a cached connection to a shared warehouse, which is immutable and slower to open than to query."""
    return connect_with_udfs(db)


def get_plain_table_options(directory):
    """Return the `ilsa load` options for the responses, items and students CSV files that exist in `directory`."""
    paths = {name: next(directory.glob(f"{name}.csv*"), None) for name in ("responses", "items", "students")}
    return [argument for name, path in paths.items() if path for argument in (f"--{name}", path)]


def run_in_old_client(script, *arguments):
    """Run the Python `script` with DuckDB 1.4.5 and without this project's packages, and return its stdout."""
    environment = {**os.environ, "PYTHONPATH": str(BIN.parent / "old-client")}
    result = subprocess.run(
        [sys.executable, "-S", "-P", script, *arguments], capture_output=True, text=True, env=environment
    )
    assert result.returncode == 0, result.stderr
    return result.stdout
