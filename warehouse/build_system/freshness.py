"""Determines which results are built, stale or not built. This needs neither dbt nor write access."""

from dataclasses import dataclass

import duckdb

from warehouse.build_system.areas import AREAS, TARGETS
from warehouse.build_system.code_fingerprint import compute_code_fingerprint
from warehouse.build_system.migration import get_build_state_relation
from warehouse.build_system.state_tables import has_table

_AREA_STATES_QUERY = """
with build_state as (from {build_state}),
area_models as (select distinct model, area from build_state),
expected as (from intermediate.int_current_fingerprints left join area_models using (area)),
actual as (from build_state left join (select area, key, survey from intermediate.int_fingerprints) using (area, key))
select
    coalesce(expected.survey, actual.survey),
    area,
    count(actual.key) > 0,
    bool_and(coalesce(
        expected.fingerprint = actual.fingerprint and expected.survey = actual.survey and code_fingerprint = ?, false
    )),
    bool_and(coalesce(is_tested, true))
from expected full join actual using (model, area, key) group by all
"""


@dataclass(frozen=True)
class AreaState:
    """The state of one area's results for one survey.

    Attributes:
        survey: The survey's name.
        area: The area's name.
        is_built: Whether the area has any results for the survey.
        is_current: Whether all of them were computed from the current data, settings and code.
        is_tested: Whether all data tests, those of the user models included, have passed since they were computed.
    """

    survey: str
    area: str
    is_built: bool
    is_current: bool
    is_tested: bool


def get_area_states(connection: duckdb.DuckDBPyConnection) -> list[AreaState]:
    """Return the state of each survey's areas, including removed surveys, scalings and typologies that have results."""
    if not is_built(connection):
        return []
    query = _AREA_STATES_QUERY.format(build_state=get_build_state_relation(connection))
    return [AreaState(*row) for row in connection.execute(query, [compute_code_fingerprint()]).fetchall()]


def get_target_states(connection: duckdb.DuckDBPyConnection) -> dict[str, dict[str, str]]:
    """Return "built", "stale" or "not built" by loaded survey and target. Targets that do not apply are omitted."""
    all_states = get_area_states(connection)
    target_states: dict[str, dict[str, str]] = {}
    for (survey,) in connection.execute("select survey from raw.surveys order by survey").fetchall():
        target_states[survey] = {}
        for target in TARGETS:
            if states := [s for s in all_states if s.survey == survey and AREAS[s.area].target == target]:
                target_states[survey][target] = _summarize_states(states)
    return target_states


def is_built(connection: duckdb.DuckDBPyConnection) -> bool:
    """Return True if the warehouse has results, whether current or stale."""
    return has_table(connection, "intermediate", "int_data_notes")


def _summarize_states(states: list[AreaState]) -> str:
    if all(state.is_current and state.is_tested for state in states):
        return "built"
    return "stale" if any(state.is_built for state in states) else "not built"
