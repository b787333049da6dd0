"""Runs `ilsa`, and kills it with SIGKILL at the first file operation or progress message that matches a pattern.

Usage: killed_command.py PATTERN ARGUMENT...
"""

import logging
import os
import re
import shutil
import signal
import sys

from warehouse.cli import main

pattern = re.compile(sys.argv.pop(1))


def kill_on_match(event, *arguments):
    if pattern.match(f"{event} {arguments}"):
        os.kill(os.getpid(), signal.SIGKILL)


def copy_file(source, target, copy=shutil.copyfile):
    copy(source, target)
    kill_on_match("copied", source)


def replace_file(source, target, replace=os.replace):
    kill_on_match("replacing", source)
    replace(source, target)
    kill_on_match("replaced", source)


shutil.copyfile, os.replace = copy_file, replace_file
logging.getLogger("ilsa.progress").addFilter(lambda record: kill_on_match("progress", record.getMessage()))
main()
