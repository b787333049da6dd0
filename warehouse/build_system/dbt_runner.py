"""Runs dbt in a subprocess, because dbt keeps the database file open until its process exits."""

import json
import logging
import os
import re
import signal
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict
from pathlib import Path

from loaders.errors import Refusal
from warehouse.build_system.kernel_cache import prepare_kernel_cache
from warehouse.build_system.plan import Plan
from warehouse.build_system.project import PROJECT_DIRECTORY
from warehouse.failure import Failure

progress = logging.getLogger("ilsa.progress")

# Starts each line of dbt's process that holds an event, as the JSON array [kind, text].
EVENT_PREFIX = "ilsa-event "


class DbtCommandError(Exception):
    """A dbt command failed and has printed the cause. The argument is its exit status."""


class BuildProcess:
    """A dbt subprocess that parses its project while the caller prepares the database, and then waits for a plan."""

    def __init__(self, process: subprocess.Popen[str], work_directory: Path) -> None:
        self.process, self.work_directory = process, work_directory

    def execute_plan(self, plan: Plan) -> None:
        """Build the models of `plan` and run their data tests. Raise `Refusal` or `Failure` if that fails."""
        assert self.process.stdin and self.process.stdout
        progress.info("Starting dbt")
        with suppress(OSError):  # the process has exited already, and its output has the cause
            os.write(self.process.stdin.fileno(), json.dumps(asdict(plan)).encode() + b"\n")
        events: dict[str, list[str]] = defaultdict(list)
        for line in filter(str.strip, self.process.stdout):
            is_event = line.startswith(EVENT_PREFIX) and line.endswith("]\n")
            kind, text = json.loads(line.removeprefix(EVENT_PREFIX)) if is_event else ("output", line.rstrip())
            events[kind].append(text)
            if kind == "progress":
                progress.info(text)
        if (status := self.process.wait()) == 0 and events["success"]:
            return
        errors = events["error"] or events["exception"]
        if match := re.search(r"Refused: (.*?) \(end of refusal\)", "\n".join(errors), re.DOTALL):
            raise Refusal(f"{match[1]} Nothing was built.")
        lines = ["The build failed, and the warehouse is unchanged.", *errors, *events["output"]]
        if not errors or status != 1:
            lines += [_describe_exit(status), *(f"Its last step was: {step}" for step in events["progress"][-1:])]
        if (log_directory := self.work_directory / "logs").is_dir():
            lines.append(f"dbt's log is in {log_directory}.")
        raise Failure("\n".join(lines))


@contextmanager
def start_build_process(project: Path, db: Path, work_directory: Path, scheduler: str | None) -> Iterator[BuildProcess]:
    """Start dbt for a build, and kill it when the block ends.

    Args:
        project: The directory of the dbt project.
        db: The database that dbt writes. It is not opened before `execute_plan`.
        work_directory: The directory for dbt's artifacts and logs.
        scheduler: The address of a Dask scheduler, which is checked first.
    """
    if scheduler:
        _require_cluster(scheduler)
    variables = {"ILSA_SCHEDULER": scheduler} if scheduler else {}
    with _start_process([], project, db, work_directory, variables, subprocess.PIPE) as process:
        try:
            yield BuildProcess(process, work_directory)
        finally:
            process.kill()


def run_dbt(arguments: Sequence[str], project: Path, db: Path, work_directory: Path) -> None:
    """Run the dbt command `arguments` with this process's output streams. See `start_build_process` for the rest."""
    with _start_process(arguments, project, db, work_directory, {}, None) as process:
        status = process.wait()
    if status in (1, 2):
        raise DbtCommandError(status)
    if status:
        raise Failure(f"{_describe_exit(status)} The warehouse is unchanged.")


def _describe_exit(status: int) -> str:
    """Return a sentence for the `returncode` of dbt's process, which is negative after a signal."""
    if status >= 0:
        return f"dbt's process exited unexpectedly with status {status}."
    hint = " The system does that when memory runs out; see ILSA_MEMORY_LIMIT." if -status == signal.SIGKILL else ""
    return f"dbt's process was ended by signal {-status} ({signal.strsignal(-status)}).{hint}"


def _require_cluster(address: str) -> None:
    try:
        from udfs.dask_workers import connect_to_cluster
    except ImportError:
        raise Failure("--scheduler requires the extra `dask`. Reinstall this package with [dask].") from None
    try:
        with connect_to_cluster(address):
            return
    except ValueError as error:
        raise Refusal(f"Invalid --scheduler value {address!r}: expected tcp://HOST:PORT ({error}).") from error
    except OSError as error:
        raise Failure(f"Cannot connect to a Dask scheduler with at least one worker at {address}: {error}") from error


def _start_process(
    arguments: Sequence[str],
    project: Path,
    db: Path,
    work_directory: Path,
    variables: Mapping[str, str],
    output: int | None,
) -> subprocess.Popen[str]:
    prepare_kernel_cache()
    environment = {
        # The variables for the user's other dbt projects must not affect this one.
        **{name: value for name, value in os.environ.items() if not name.startswith("DBT_")},
        "PYTHON_DOTENV_DISABLED": "1",  # dbt would read a .env file from the working directory or its parents
        "ILSA_DB": str(db),
        "DBT_PROJECT_DIR": str(project),
        "DBT_PROFILES_DIR": str(PROJECT_DIRECTORY),
        "DBT_TARGET_PATH": str(work_directory / "target"),
        "DBT_LOG_PATH": str(work_directory / "logs"),
        "DBT_USE_COLORS": str(output is None and sys.stdout.isatty()),
        "DBT_VERSION_CHECK": "false",
        "DBT_ENGINE_HINTS_ENABLED": "false",
        "PYTHONUTF8": "1",
        "ILSA_SKIP_SESSION_MACROS": "1" if project == PROJECT_DIRECTORY and not arguments else "0",
        **variables,
    }
    # -P keeps a udfs.py in the working directory from shadowing the package.
    command = [sys.executable, "-P", "-m", "warehouse.build_system.dbt_process", *arguments]
    return subprocess.Popen(
        command,
        env=environment,
        stdin=subprocess.PIPE,
        stdout=output,
        stderr=output and subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
    )
