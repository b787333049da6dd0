"""Starts a build's dbt as a fork of a process that has already imported it, which saves a third of a small build.

Tests that run `ilsa` as a subprocess, and those of the Python functions, start dbt as it is started for users.
"""

import atexit
import multiprocessing
import os
import subprocess
import sys
from types import SimpleNamespace

_context = multiprocessing.get_context("forkserver")
_context.set_forkserver_preload([__name__, "tests.preload_modules"])


class _ForkedProcess:
    """The subset of Popen's interface that a build uses."""

    def __init__(self, command, env, **_):
        child_input, self.stdin = _context.Pipe(duplex=False)
        parent_output, child_output = _context.Pipe(duplex=False)
        arguments = (env, os.getcwd(), os.sched_getaffinity(0), child_input, child_output)
        self.child = _context.Process(target=_run_dbt_process, args=arguments)
        self.child.start()
        self.stdout, self.kill = os.fdopen(os.dup(parent_output.fileno()), encoding="utf-8"), self.child.kill

    def wait(self):
        self.child.join()
        return self.child.exitcode

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stdin.close()
        self.stdout.close()
        self.wait()


def _run_dbt_process(environment, working_directory, cores, input_pipe, output_pipe):
    from warehouse.build_system.dbt_process import main

    os.environ.clear()
    os.environ.update(environment)
    os.chdir(working_directory)
    os.sched_setaffinity(0, cores)
    for descriptor in (1, 2):
        os.dup2(output_pipe.fileno(), descriptor)
    sys.stdin, sys.argv = input_pipe, ["dbt"]
    try:
        main()
    finally:
        atexit._run_exitfuncs()


FORKING = SimpleNamespace(**vars(subprocess) | {"Popen": _ForkedProcess}) if sys.platform == "linux" else subprocess
