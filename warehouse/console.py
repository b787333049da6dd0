"""Writes log messages and progress to standard error."""

import logging
import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

PROGRESS_INTERVAL_SECONDS = 5


class _ConsoleHandler(logging.Handler):
    """Prints log records. Progress overwrites one line in a terminal or notebook, and is rate-limited elsewhere."""

    def __init__(self) -> None:
        super().__init__()
        self.is_interactive = sys.stderr.isatty() or type(sys.stderr).__module__.startswith("ipykernel")
        self.last_line_time, self.progress_text = time.monotonic(), ""

    def emit(self, record: logging.LogRecord) -> None:
        is_progress = record.name == "ilsa.progress"
        if is_progress and self.is_interactive:
            self.show_progress(record.getMessage()[: shutil.get_terminal_size().columns - 1])
        elif not is_progress or time.monotonic() - self.last_line_time > PROGRESS_INTERVAL_SECONDS:
            self.show_progress("")
            print(record.getMessage(), file=sys.stderr, flush=True)
            self.last_line_time = time.monotonic()

    def show_progress(self, text: str) -> None:
        """Overwrite the progress line with `text`. An empty string clears the line."""
        if text or self.progress_text:
            print(f"\r{text:{len(self.progress_text)}}", end="" if text else "\r", file=sys.stderr, flush=True)
        self.progress_text = text


@contextmanager
def log_to_console() -> Iterator[None]:
    """Print the records of the logger `ilsa` within the block. A handler or level that the caller has set is respected."""
    log, handler = logging.getLogger("ilsa"), _ConsoleHandler()
    if log.handlers:
        yield
        return
    previous_level = log.level
    log.setLevel(previous_level or logging.INFO)
    log.addHandler(handler)
    try:
        yield
    finally:
        handler.show_progress("")
        log.removeHandler(handler)
        log.setLevel(previous_level)
