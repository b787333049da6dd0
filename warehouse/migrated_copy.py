"""Read access to `raw` of an older format version, through the migration and without modifying the file."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb

from loaders.database import get_format_version, open_for_writing
from loaders.store.schema import FORMAT_VERSION
from warehouse.connection import attach


@contextmanager
def open_in_current_format(path: Path) -> Iterator[duckdb.DuckDBPyConnection]:
    """Yield a read-only connection to the warehouse at `path`, or to a migrated temporary copy if its format is older.

    Only code that reads `raw` needs this. The views in `main` do not read `raw`, so they work in every format.
    """
    with attach(path) as connection:
        if get_format_version(connection) in (None, FORMAT_VERSION):
            yield connection
            return
    from warehouse.atomic_write import copy_with_wal

    with TemporaryDirectory(prefix="ilsa-") as directory:
        copy_with_wal(path.resolve(), copy := Path(directory, "warehouse.duckdb"))
        open_for_writing(copy).close()  # opening it for writing migrates it
        with attach(copy) as connection:
            yield connection
