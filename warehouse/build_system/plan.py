"""Determines the work of a build."""

from dataclasses import dataclass

import duckdb

from warehouse.build_system.areas import AREAS, add_upstream_areas
from warehouse.build_system.code_fingerprint import compute_code_fingerprint
from warehouse.build_system.freshness import get_area_states
from warehouse.build_system.state_tables import has_table

MAX_ROWS_IN_PARALLEL = 400_000


@dataclass(frozen=True)
class Plan:
    """The work of one build. Macros read it through `get_build_plan`.

    Attributes:
        selected_areas: The areas whose tables and tests dbt runs, or None for all nodes, views included.
        requested_areas: By survey, the areas to bring up to date.
        forced_areas: The areas to recompute even if they are current.
        replace: Whether to drop relations of the user that have a name which the build needs.
        is_parallel: Whether dbt runs several models concurrently.
    """

    selected_areas: list[str] | None
    requested_areas: dict[str, list[str]]
    forced_areas: list[str]
    replace: bool
    is_parallel: bool


def create_plan(connection: duckdb.DuckDBPyConnection, target: str | None, full_refresh: bool, replace: bool) -> Plan:
    """Return the plan that builds `target`, or all targets if it is None.

    The plan also updates every area that was built before, so that all results come from the same data.
    """
    target_areas = add_upstream_areas(name for name, area in AREAS.items() if target in (None, area.target))
    states = get_area_states(connection)
    requested_areas = {
        survey: sorted(target_areas | add_upstream_areas(s.area for s in states if s.survey == survey and s.is_built))
        for (survey,) in connection.execute("select survey from raw.surveys").fetchall()
    }
    outdated_areas = {
        state.area
        for state in states
        if (state.is_built or state.area in requested_areas.get(state.survey, ()))
        and not (state.is_current and state.is_tested)
    }
    return Plan(
        selected_areas=sorted(outdated_areas) if not full_refresh and _matches_catalog_snapshot(connection) else None,
        requested_areas=requested_areas,
        forced_areas=sorted(target_areas) if full_refresh else [],
        replace=replace,
        is_parallel=_can_run_in_parallel(connection),
    )


def _can_run_in_parallel(connection: duckdb.DuckDBPyConnection) -> bool:
    """Return True if `raw.files` has at most MAX_ROWS_IN_PARALLEL rows and no user models are stored.

    dbt's overhead for one model then overlaps with the computation of another. Large models use all cores by
    themselves and their memory would add up, and the memory use of user models is unknown.
    """
    query = "select coalesce(sum(n_rows), 0) <= ? and not exists (from raw.models) from raw.files"
    return bool(connection.execute(query, [MAX_ROWS_IN_PARALLEL]).fetchall()[0][0])


def _matches_catalog_snapshot(connection: duckdb.DuckDBPyConnection) -> bool:
    """Return True if the current code ran the last complete build, and none of its relations was dropped or replaced."""
    if not has_table(connection, "intermediate", "catalog_snapshot"):
        return False
    query = """
        select bool_and(code_fingerprint = ? and owner is not null)
        from intermediate.catalog_snapshot left join intermediate.current_catalog using (schema_name, name, kind, comment)
    """
    return bool(connection.execute(query, [compute_code_fingerprint()]).fetchall()[0][0])
