"""The user's dbt models. Like the settings, they are stored in the warehouse, so that every build has them."""

import os
import shutil
from pathlib import Path

import duckdb

from loaders.errors import Refusal
from loaders.store.sql import quote_identifier
from warehouse.build_system.project import PROJECT_DIRECTORY, list_project_files
from warehouse.build_system.state_tables import has_table

type UserModels = dict[str, bytes]  # file contents by POSIX path within the models directory

# Their subdirectory of models/ in the generated project. macros/build_system/ownership.sql has the same name.
USER_MODELS_SUBDIRECTORY = "user"


def read_stored_models(connection: duckdb.DuckDBPyConnection) -> UserModels:
    """Return the user models in the current database of `connection`, which need not be a warehouse yet."""
    return dict(connection.execute("from raw.models").fetchall()) if has_table(connection, "raw", "models") else {}


def read_configured_models(directory: Path | None) -> UserModels | None:
    """Return the models in `directory`, else those in $ILSA_MODELS, or None if neither is set."""
    if not directory:
        if not os.environ.get("ILSA_MODELS"):
            return None
        directory = Path(os.environ["ILSA_MODELS"])
    if not directory.is_dir():
        raise Refusal(f"The models directory {directory} does not exist. Correct --models or ILSA_MODELS.")
    paths = [
        path for path in directory.rglob("*") if path.suffix in (".sql", ".yml", ".yaml", ".md") and path.is_file()
    ]
    return {path.relative_to(directory).as_posix(): path.read_bytes() for path in paths}


def store_models(connection: duckdb.DuckDBPyConnection, models: UserModels) -> None:
    """Replace the user models in the warehouse with `models`."""
    connection.execute("delete from raw.models")
    for path, content in models.items():
        connection.execute("insert into raw.models values (?, ?)", [path, content])


def create_project_directory(models: UserModels, work_directory: Path) -> Path:
    """Return a copy of the dbt project in `work_directory` with `models` added, or the packaged project if there are none."""
    if not models:
        return PROJECT_DIRECTORY
    project = work_directory / "project"
    user_directory = project / "models" / USER_MODELS_SUBDIRECTORY
    shutil.rmtree(project, ignore_errors=True)
    files = {project / path.relative_to(PROJECT_DIRECTORY): path.read_bytes() for path in list_project_files()}
    reserved_names = {path.stem for path in files if path.suffix == ".sql" and project / "models" in path.parents}
    for name, content in models.items():
        if name.endswith(".sql") and Path(name).stem in reserved_names:
            raise Refusal(f"Your model {name} has the name of a built-in model. Rename it, and build with --models.")
        if not (path := (user_directory / name).resolve()).is_relative_to(user_directory):
            raise Refusal(
                f"The stored model path {name!r} is outside the models directory. Store the models again with --models."
            )
        files[path] = content
    for path, content in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    return project


def delete_survey_rows(connection: duckdb.DuckDBPyConnection, survey: str) -> None:
    """Delete a survey's rows from the tables of user models, since an incremental model would retain them.

    Args:
        connection: A writable connection to a warehouse that has the state tables, as `before_build` gets.
        survey: The survey's name in lowercase.
    """
    for schema, table in connection.execute(
        """
        select schema_name, table_name from duckdb_columns()
        where database_name = current_database() and lower(column_name) = 'survey'
            and (lower(schema_name), lower(table_name)) in (
                select schema_name, name from intermediate.current_catalog where owner = 'user_model' and kind = 'table'
            )
        """
    ).fetchall():
        connection.execute(
            f"delete from {quote_identifier(schema)}.{quote_identifier(table)} where survey::varchar = ?", [survey]
        )
