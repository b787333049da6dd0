"""The Python API: a function for each `ilsa` command, and `connect()`. See docs/python.md."""

import sys

# This check precedes the imports, which raise a traceback on other versions. Not every installer enforces requires-python.
if sys.version_info[:2] != (3, 14):
    sys.exit(f"ilsa-warehouse needs Python 3.14, but this is {sys.version.split()[0]}. See Installing in its README.")

from loaders.errors import Refusal
from warehouse.commands import StaleResults, build, connect, drop, export, load, report, status
from warehouse.failure import Failure

__all__ = ["Failure", "Refusal", "StaleResults", "build", "connect", "drop", "export", "load", "report", "status"]
