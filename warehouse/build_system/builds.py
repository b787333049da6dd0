"""Runs a build or a dbt command on a copy of the warehouse, and publishes the copy."""

import logging
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from pathlib import Path

import duckdb

from loaders.database import get_format_version, open_for_writing
from loaders.errors import Refusal
from loaders.formatting import format_truncated_list
from loaders.store.schema import FORMAT_VERSION
from warehouse.atomic_write import edit_atomically
from warehouse.build_system.dbt_runner import run_dbt, start_build_process
from warehouse.build_system.freshness import get_area_states
from warehouse.build_system.migration import prepare_state_tables
from warehouse.build_system.model_trust import record_trust, require_trust
from warehouse.build_system.plan import create_plan
from warehouse.build_system.user_models import (
    UserModels,
    create_project_directory,
    read_configured_models,
    read_stored_models,
    store_models,
)
from warehouse.connection import attach
from warehouse.erasure import is_erasure_pending, request_erasure
from warehouse.lock import hold_write_lock
from warehouse.work_directory import get_copy_path, get_work_directory

log = logging.getLogger("ilsa")


def build(
    db: Path,
    target: str | None = None,
    full_refresh: bool = False,
    scheduler: str | None = None,
    replace: bool = False,
    models: Path | None = None,
    before_build: Callable[[duckdb.DuckDBPyConnection, Path], None] | None = None,
    trust_models: bool = False,
) -> bool:
    """Compute and test the stale results, and publish them atomically.

    Args:
        db: The warehouse file. It may be absent only if `before_build` is passed.
        target: The target to build, or None for all. Results that exist are updated in either case.
        full_refresh: Whether to recompute the target's results even if they are current.
        scheduler: The address of a Dask scheduler that runs the fits.
        replace: Whether to drop relations of the user that have a name which the build needs.
        models: A directory of user models that replace the stored ones. The default is $ILSA_MODELS.
        before_build: A function that changes `raw`, given a connection and a directory for temporary files. Its changes
            are published with the build or not at all.
        trust_models: Whether the user agrees to run the stored user models.

    Returns:
        False if everything was up to date, in which case the file is untouched.
    """
    work_directory = get_work_directory(db)
    with hold_write_lock(db):
        with attach(db) if db.exists() else nullcontext() as published:
            previous_models = read_stored_models(published) if published else {}
            user_models = _select_models(db, previous_models, models, trust_models)
            plan = None
            # If `raw` will not change, the published file gives the plan, and an empty plan needs no copy.
            is_raw_unchanged = not before_build and user_models == previous_models
            if published and is_raw_unchanged and get_format_version(published) == FORMAT_VERSION:
                plan = create_plan(published, target, full_refresh, replace)
                if plan.selected_areas == [] and not user_models and not is_erasure_pending(published):
                    return False
        project = create_project_directory(user_models, work_directory)
        with (
            start_build_process(project, get_copy_path(db), work_directory, scheduler) as dbt,
            edit_atomically(db) as copy,
        ):
            if not plan:
                with open_for_writing(copy) as connection:
                    prepare_state_tables(connection)
                    if before_build:
                        before_build(connection, copy.parent)
                    store_models(connection, user_models)
                    plan = create_plan(connection, target, full_refresh, replace)
            dbt.execute_plan(plan)
            if full_refresh:  # it frees the blocks of all results, which may hold data that 0.1.0 did not erase
                with open_for_writing(copy) as connection:
                    request_erasure(connection)
    return True


def run_dbt_command(db: Path, arguments: Sequence[str], trust_models: bool = False) -> None:
    """Run a dbt command and publish its changes, unless they would leave new results beside stale ones.

    Args:
        db: The warehouse file.
        arguments: The command line after `dbt`.
        trust_models: Whether the user agrees to run the stored user models.
    """
    work_directory = get_work_directory(db)
    with hold_write_lock(db), edit_atomically(db) as copy:
        with open_for_writing(copy) as connection:
            prepare_state_tables(connection)
            user_models = _select_models(db, read_stored_models(connection), None, trust_models)
            store_models(connection, user_models)
            initial_summary = _summarize_build_state(connection)
        run_dbt(arguments, create_project_directory(user_models, work_directory), copy, work_directory)
        with open_for_writing(copy) as connection:
            if _summarize_build_state(connection) == initial_summary:
                return
            if stale_areas := sorted({s.area for s in get_area_states(connection) if s.is_built and not s.is_current}):
                raise Refusal(
                    "This dbt command would publish new results beside stale ones, in the areas "
                    f"{format_truncated_list(stale_areas)}. Select all stale models, or run `ilsa build`. "
                    "Nothing was changed."
                )


def _select_models(db: Path, previous_models: UserModels, directory: Path | None, trust_models: bool) -> UserModels:
    """Return the models in `directory` or $ILSA_MODELS, else `previous_models` if the user has agreed to run them."""
    configured_models = read_configured_models(directory)
    if configured_models is None and not trust_models:
        require_trust(previous_models, db)
        return previous_models
    models = previous_models if configured_models is None else configured_models
    if removed_paths := sorted(previous_models.keys() - models.keys()):
        log.info("Removed from the stored models: %s.", format_truncated_list(removed_paths))
    record_trust(models)
    return models


def _summarize_build_state(connection: duckdb.DuckDBPyConnection) -> list[tuple[object, ...]]:
    """Return the row count and latest `built_at` of the build state table, to detect a rebuild."""
    return connection.execute("select count(*), max(built_at) from intermediate.build_state").fetchall()
