"""Loads into a warehouse in memory and reads `raw` back, for tests that need no build."""

import shlex
from pathlib import Path
from unittest.mock import patch

import duckdb
import pandas as pd
from typer.testing import CliRunner

from loaders.database import open_for_writing
from warehouse.cli import app
from warehouse.load_pipeline import load_into


def parse_load(*arguments):
    """Return the request that `ilsa load` makes of its arguments."""
    with patch("warehouse.load_pipeline.load") as load:
        result = CliRunner().invoke(app, ["load", *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return load.call_args.args[1]


def load_in_memory(*arguments, connection=None):
    """Run `ilsa load` with `arguments`, and return the connection and the summary."""
    connection = connection or open_for_writing(":memory:")
    return connection, "\n".join(load_into(connection, parse_load(*arguments), Path.cwd()))


def split_hint(message, before, after="\n"):
    """Return the arguments that a shell makes of the text between `before` and `after`."""
    return shlex.split(str(message).partition(before)[2].partition(after)[0])


def read_students(connection):
    """Return the records of a warehouse with one file, and its background variables with null for missing codes."""
    students = connection.sql("from raw.records order by row_number").df()
    [(layout_key,)] = connection.sql("select distinct layout_key from raw.files").fetchall()
    wide = students[["record_key"]].merge(connection.table(f"raw.wide_{layout_key}").df())
    variables = connection.sql("select position, variable, is_text, missing_codes, missing_range from raw.variables")
    background = {}
    for position, name, is_text, codes, span in variables.fetchall():
        values = wide[f"v{position}"]
        values = values.mask(values.isin(codes if is_text else list(map(float, codes))))
        background[name] = values.mask(values.between(*span)) if span else values
    return students, pd.DataFrame(background)


def read_raw_content(db):
    """Return the records, items and background variables in `raw`, without file keys and row numbers."""
    with duckdb.connect(db, read_only=True) as connection:
        codes = {
            key: rest
            for key, *rest in connection.sql("select code_key, upper(item_id), code, status from raw.codes").fetchall()
        }
        records = connection.sql(
            "select code_keys, * exclude (code_keys, file_key, row_number) from raw.records order by kind, country, student_id"
        )
        layouts = connection.sql("select distinct layout_key, kind from raw.files order by kind").fetchall()
        return {
            "records": [(sorted(codes[key] for key in keys or []), *rest) for keys, *rest in records.fetchall()],
            "items": connection.sql(
                "select * exclude (file_name, file_key) replace (lower(categories::varchar) as categories) from raw.items order by item_id"
            ).fetchall(),
            "background": [
                connection.sql(f"select * exclude (file_key) from raw.wide_{key} order by all").fetchall()
                for key, _ in layouts
            ],
        }
