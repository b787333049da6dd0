"""The entry point of the dbt subprocess. It exits with its parent, so that a killed `ilsa` leaves no writer running.

With arguments it runs dbt's command-line interface. Without them it builds the plan that it reads from standard input.
"""

import gc
import json
import logging
import os
import sys
import threading
from queue import SimpleQueue


def main() -> None:
    """Run dbt, and exit with status 0 if it succeeded."""
    plans: SimpleQueue[bytes] = SimpleQueue()
    threading.Thread(target=_read_plans_until_eof, args=[_detach_stdin(), plans], daemon=True).start()
    gc.disable()  # dbt's modules and manifest are many long-lived objects, and scanning them for cycles is slow
    if sys.argv[1:]:
        from dbt.cli.main import cli

        _resume_garbage_collection()
        cli(prog_name="ilsa dbt")

    logging.raiseExceptions = False  # on a full disk dbt's log fails too, and its tracebacks would obscure the cause
    from warehouse.build_system.dbt_build import execute_plan, parse_project

    manifest = parse_project()
    _resume_garbage_collection()
    has_succeeded = manifest is not None and execute_plan(manifest, json.loads(plans.get()))
    gc.freeze()
    sys.exit(not has_succeeded)


def _detach_stdin() -> int:
    """Return a new descriptor for the parent's pipe, and connect standard input to the null device.

    On Windows, the libraries of NumPy and SciPy query standard input while they load, and that query waits for any
    pending read of the same pipe (https://github.com/numpy/numpy/issues/24290).
    """
    descriptor = os.dup(sys.stdin.fileno())
    with open(os.devnull, "rb") as null_device:
        os.dup2(null_device.fileno(), sys.stdin.fileno())
    return descriptor


def _read_plans_until_eof(descriptor: int, plans: SimpleQueue[bytes]) -> None:
    with open(descriptor, "rb", buffering=0) as pipe:
        for line in pipe:  # ends when the parent's end of the pipe closes
            plans.put(line)
    os._exit(1)


def _resume_garbage_collection() -> None:
    gc.freeze()
    gc.set_threshold(200_000)
    gc.enable()


if __name__ == "__main__":
    main()
