"""Times commands, dbt models and R scripts."""

import json
import os
import shutil
import subprocess
import sys
import threading
import time
from functools import cache
from pathlib import Path
from typing import NamedTuple

BENCHMARK_DIRECTORY = Path(__file__).parent
WORK_DIRECTORY = Path(os.environ.get("ILSA_BENCHMARK_WORK", BENCHMARK_DIRECTORY / ".work"))
DATA_DIRECTORY = BENCHMARK_DIRECTORY.parent.parent / "shared" / "data"
ILSA_EXECUTABLE = Path(sys.executable).with_name("ilsa")
R_PACKAGES = ["r-base", "r-tam", "r-mirt", "r-mclust", "r-survey", "r-data.table"]


class Run(NamedTuple):
    """The wall time of a command, the peak resident memory of its largest process, and its standard output."""

    seconds: float
    gigabytes: float
    output: str


def run_command(*command: object, **environment: str) -> Run:
    """Run and measure `command` with the additional variables `environment`. Raise RuntimeError if it fails."""
    # A child inherits the peak memory of the process that forks it, so a small wrapper process starts the command.
    wrapper = (
        "import resource, subprocess, sys, time; start = time.perf_counter(); status = subprocess.call(sys.argv[1:]); "
        "print(f'\\n{time.perf_counter() - start}', resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss); sys.exit(status)"
    )
    process = subprocess.run(
        [sys.executable, "-c", wrapper, *map(str, command)],
        capture_output=True,
        text=True,
        env=os.environ | environment,
    )
    if process.returncode:
        raise RuntimeError(process.stdout[-2000:] + process.stderr[-2000:])
    output, _, measurements = process.stdout.rstrip().rpartition("\n")
    seconds, kilobytes = map(float, measurements.split())
    return Run(seconds, kilobytes * 1024 / 1e9, output)


def run_ilsa(db: Path, command: str, *arguments: object, **environment: str) -> Run:
    """Run and measure `ilsa COMMAND --db DB ARGUMENTS` with the additional variables `environment`."""
    return run_command(ILSA_EXECUTABLE, command, "--db", db, *arguments, **environment)


def time_call(function):
    """Call `function`, and return its wall time in seconds and its result."""
    start = time.perf_counter()
    result = function()
    return time.perf_counter() - start, result


def measure_fastest(measure):
    """Return the fastest of three results of `measure`, whose first element is seconds; or the first if it exceeds 20 s."""
    first_result = measure()
    return (
        first_result if first_result[0] > 20 else min(first_result, measure(), measure(), key=lambda result: result[0])
    )


def measure_disk_usage(function):
    """Call `function`, and return its result and the peak of additional disk usage during the call, in GB."""
    initial_free_bytes, finished = shutil.disk_usage(WORK_DIRECTORY).free, threading.Event()
    free_bytes = [initial_free_bytes]

    def sample_free_bytes():
        while not finished.wait(0.5):
            free_bytes.append(shutil.disk_usage(WORK_DIRECTORY).free)

    threading.Thread(target=sample_free_bytes, daemon=True).start()
    result = function()
    finished.set()
    return result, (initial_free_bytes - min(free_bytes)) / 1e9


def create_empty_directory(name: str) -> Path:
    """Return the subdirectory `name` of the work directory, after deleting its contents."""
    shutil.rmtree(WORK_DIRECTORY / name, ignore_errors=True)
    (WORK_DIRECTORY / name).mkdir(parents=True)
    return WORK_DIRECTORY / name


def get_model_seconds(db: Path, model: str) -> float:
    """Return the time that the latest build of `db` spent on `model` and its ancestors, including dbt's overhead."""
    target = db.with_name(db.name + ".work") / "target"
    parents = json.loads((target / "manifest.json").read_text())["parent_map"]
    seconds = {
        result["unique_id"]: result["execution_time"]
        for result in json.loads((target / "run_results.json").read_text())["results"]
    }
    ancestors, pending = set(), [f"model.ilsa_warehouse.{model}"]
    while pending:
        ancestors.add(node := pending.pop())
        pending += set(parents[node]) - ancestors
    return sum(seconds.get(node, 0) for node in ancestors)


@cache
def find_rscript() -> Path:
    """Return $ILSA_RSCRIPT, or else the Rscript of a conda-forge environment with R_PACKAGES, created on first use."""
    if "ILSA_RSCRIPT" in os.environ:
        return Path(os.environ["ILSA_RSCRIPT"])
    if not (WORK_DIRECTORY / "r").exists():
        run_command(
            "micromamba", "create", "--yes", "--prefix", WORK_DIRECTORY / "r", "--channel", "conda-forge", *R_PACKAGES
        )
    return WORK_DIRECTORY / "r" / "bin" / "Rscript"


def run_r_script(script: str, *arguments: object) -> list[float]:
    """Run peers/`script`, and return the numbers on its last output line. The first is its seconds, excluding file input."""
    return list(
        map(
            float,
            run_command(find_rscript(), BENCHMARK_DIRECTORY / "peers" / script, *arguments)
            .output.strip()
            .splitlines()[-1]
            .split(),
        )
    )


def print_result(task: str, seconds: float, peer: str = "", peer_seconds: float | None = None, note: str = "") -> None:
    """Print a Markdown row for docs/performance.md. The speed ratio is omitted if `peer_seconds` is None or 0."""
    peer_cells = [f"{peer}: {peer_seconds:.3g} s", f"{peer_seconds / seconds:.1f}"] if peer_seconds else [peer, ""]
    print("|", " | ".join([task, f"{seconds:.3g} s", *peer_cells, note]), "|", flush=True)
