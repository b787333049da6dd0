"""Runs in the dbt subprocess: parses the project, and builds the models and tests that a plan selects."""

import json
import os
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from threading import Lock
from typing import Any

from dbt.artifacts.schemas.run import RunExecutionResult
from dbt.cli.main import dbtRunner, dbtRunnerResult
from dbt.contracts.graph.manifest import Manifest

from warehouse.build_system.code_fingerprint import compute_code_fingerprint
from warehouse.build_system.dbt_runner import EVENT_PREFIX
from warehouse.build_system.project import PROJECT_DIRECTORY
from warehouse.build_system.user_models import USER_MODELS_SUBDIRECTORY
from warehouse.cache import restore_cache, store_cache

_LOG_OPTIONS = ["--log-level", "none", "--log-level-file", "info", "--log-format-file", "text"]
_ERROR_EVENTS = ("RunResultError", "RunResultFailure", "MainEncounteredError")
_CACHE_NAME = "partial-parse"
_output_lock = Lock()


def parse_project() -> Manifest | None:
    """Return the manifest of $DBT_PROJECT_DIR, or None after an error.

    A full parse takes longer than most builds, so dbt's partial parse file of the packaged project is cached. A project
    with user models is parsed as a change to the packaged one.
    """
    project, target_directory = Path(os.environ["DBT_PROJECT_DIR"]), Path(os.environ["DBT_TARGET_PATH"])
    state_file, version = target_directory / "partial_parse.msgpack", compute_code_fingerprint()
    state_file.unlink(missing_ok=True)
    restore_cache(_CACHE_NAME, version, target_directory)
    restored_state = state_file.read_bytes() if state_file.exists() else None
    manifest = _parse_directory(PROJECT_DIRECTORY)
    if manifest and state_file.read_bytes() != restored_state:
        store_cache(_CACHE_NAME, version, target_directory, [state_file])
    return _parse_directory(project) if manifest and project != PROJECT_DIRECTORY else manifest


def execute_plan(manifest: Manifest, plan: dict[str, Any]) -> bool:
    """Build and test the models of `plan`, a `Plan` as a dictionary, and return whether all succeeded."""
    os.environ["ILSA_PLAN"] = json.dumps(plan)
    arguments = ["build", "--no-write-json", "--no-populate-cache"]
    # These tests check the project's SQL and not the data, so only plain dbt runs them.
    arguments += ["--exclude-resource-type", "unit_test", "--exclude", "test_name:relationships,ilsa_warehouse.marts"]
    # A failed build is not published, so a large one stops at its first failure.
    arguments += ["--threads", "3"] if plan["is_parallel"] else ["--fail-fast"]
    if plan["forced_areas"]:
        arguments.append("--full-refresh")
    if plan["selected_areas"] is not None:
        arguments += ["--indirect-selection", "empty", "--select", *_select_nodes(manifest, plan["selected_areas"])]
    invocation = _invoke_dbt(arguments, manifest)
    if isinstance(invocation.result, RunExecutionResult):
        invocation.result.write(str(Path(os.environ["DBT_TARGET_PATH"], "run_results.json")))
    if invocation.success:
        _emit_event("success", "")
    return invocation.success


def _parse_directory(project: Path) -> Manifest | None:
    # Parsing opens no database, but dbt discards the partial parse file if a variable of profiles.yml has changed.
    # So they are constant during the parse. No other thread of this process uses the environment.
    db, memory_limit = os.environ["ILSA_DB"], os.environ.pop("ILSA_MEMORY_LIMIT", None)
    os.environ["ILSA_DB"] = Path(db).name
    try:
        manifest = _invoke_dbt(["parse", "--project-dir", str(project)]).result
    finally:
        os.environ["ILSA_DB"] = db
        if memory_limit is not None:
            os.environ["ILSA_MEMORY_LIMIT"] = memory_limit
    return manifest if isinstance(manifest, Manifest) else None


def _invoke_dbt(arguments: list[str], manifest: Manifest | None = None) -> dbtRunnerResult:
    invocation = dbtRunner(manifest, [_forward_event]).invoke([*arguments, *_LOG_OPTIONS])
    if invocation.exception:
        _emit_event("exception", f"{type(invocation.exception).__name__}: {invocation.exception}")
    return invocation


def _select_nodes(manifest: Manifest, areas: list[str]) -> Iterator[str]:
    """Yield selectors for the tables of `areas`, the tests of the views that read them, and all user nodes."""

    @cache
    def is_reader_of_areas(node_id: str) -> bool:
        if not (node := manifest.nodes.get(node_id)):
            return False
        if node.config.materialized == "incremental_by_key":
            return node.config.meta["area"] in areas
        return any(map(is_reader_of_areas, node.depends_on_nodes))

    for node_id, node in manifest.nodes.items():
        is_user_defined = Path(node.original_file_path).parts[:2] == ("models", USER_MODELS_SUBDIRECTORY)
        if (
            is_user_defined
            or node.name == "int_fingerprints"
            or (node.config.materialized in ("incremental_by_key", "test") and is_reader_of_areas(node_id))
        ):
            yield ".".join(node.fqn)


def _forward_event(event: Any) -> None:
    if event.info.name == "LogStartLine":
        node_name = event.data.node_info.node_name[:60]
        _emit_event("progress", f"Building {event.data.index} of {event.data.total}: {node_name}")
    elif event.info.name in _ERROR_EVENTS:
        _emit_event("error", event.info.msg)


def _emit_event(kind: str, text: str) -> None:
    with _output_lock:
        print(f"\n{EVENT_PREFIX}{json.dumps([kind, text])}", flush=True)
