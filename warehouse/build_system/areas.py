"""Reads the areas, which are declared in the variable `areas` of dbt_project.yml."""

from collections.abc import Iterable
from dataclasses import dataclass

import yaml

from warehouse.build_system.project import PROJECT_DIRECTORY


@dataclass(frozen=True)
class Area:
    """A set of tables that become stale together.

    Attributes:
        target: The name under which users select the area, or None if it is only built for other areas.
        upstream: The names of the areas that must be built for it.
    """

    target: str | None
    upstream: tuple[str, ...]


def _read_areas() -> dict[str, Area]:
    # Every command reads this file, and the C parser is ten times faster.
    loader = yaml.CSafeLoader if yaml.__with_libyaml__ else yaml.SafeLoader
    project = yaml.load((PROJECT_DIRECTORY / "dbt_project.yml").read_bytes(), loader)
    return {
        name: Area(declaration.get("target"), tuple(declaration.get("upstream", ())))
        for name, declaration in project["vars"]["areas"].items()
    }


AREAS = _read_areas()
TARGETS = tuple(
    sorted({area.target for area in AREAS.values() if area.target}, key=lambda name: (name != "data", name))
)


def add_upstream_areas(names: Iterable[str]) -> set[str]:
    """Return the areas `names` and all of their direct and indirect upstream areas."""
    return {area for name in names for area in (name, *add_upstream_areas(AREAS[name].upstream))}
