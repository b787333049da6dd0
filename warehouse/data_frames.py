"""Lets the estimate macros detect a DataFrame variable with the name of a survey, which SQL alone cannot see."""

import inspect

import duckdb


def register_data_frame_lookup(connection: duckdb.DuckDBPyConnection) -> None:
    """Shadow the stored macro `#is_student_data_frame`, which is always false, with one that inspects the caller."""
    connection.create_function("is_student_data_frame", _is_student_data_frame, [str], bool)
    connection.execute('create temp macro "#is_student_data_frame"(name) as is_student_data_frame(name)')


def _is_student_data_frame(name: str) -> bool:
    """Return whether the code that runs the query has a variable `name` that holds a table with a column student_id.

    DuckDB calls it while it binds the query, in the caller's thread.
    """
    frame = inspect.currentframe()
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] in ("duckdb", __package__):
        frame = frame.f_back
    value = frame.f_locals.get(name, frame.f_globals.get(name)) if frame else None
    columns = getattr(value, "column_names" if hasattr(type(value), "column_names") else "columns", ())
    return any(str(column).lower() == "student_id" for column in columns)
