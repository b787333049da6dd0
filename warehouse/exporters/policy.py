"""Selects and applies the suppression rule of each relation in a warehouse."""

from dataclasses import dataclass, replace
from functools import cached_property

import duckdb

from loaders.store.sql import quote_identifier
from warehouse.disclosure.labels import build_label_rule
from warehouse.disclosure.lineage import parse_lineage, read_definitions
from warehouse.disclosure.rules import MACRO_RULES, NO_SMALL_CELLS, VIEW_RULES, Rule
from warehouse.exporters.views import View, list_views


@dataclass(frozen=True)
class MaskedView:
    """A view whose query withholds its small cells, which are in `withheld_row_count` rows."""

    view: View
    rule: Rule
    withheld_row_count: int


class DisclosurePolicy:
    """Determines what each relation in `main` may disclose in an export without the option `students`."""

    def __init__(self, connection: duckdb.DuckDBPyConnection) -> None:
        self._connection = connection
        self.views = {view.name.lower(): view for view in list_views(connection)}
        self._masked_views: dict[str, MaskedView | None] = {}

    def mask_view(self, name: str) -> MaskedView | None:
        """Return the relation `name` without its small cells, or None if it cannot be shown to hold only aggregates."""
        if (name := name.lower()) not in self._masked_views:
            self._masked_views[name] = None  # ends the recursion if definitions form a cycle
            view = self.views.get(name)
            if view and not view.has_students:
                mask = self._mask_packaged_view if self.is_packaged(name) else self._mask_by_lineage
                self._masked_views[name] = mask(view)
        return self._masked_views[name]

    def is_packaged(self, name: str) -> bool:
        """Return True if `name` is an aggregate view of this project. One that the user has replaced loses its comment."""
        return name in VIEW_RULES and name in self.views and bool(self.views[name].description)

    @cached_property
    def _definitions(self) -> dict[str, str]:
        return read_definitions(self._connection)

    def _mask_packaged_view(self, view: View) -> MaskedView | None:
        """Return `view` masked by its rule, or None if the warehouse lacks a relation or column that the rule reads."""
        if (name := view.name.lower()) not in ("variables", "country_labels"):
            return self._apply_rule(view, VIEW_RULES[name])
        try:
            rule = build_label_rule(self._connection, name)
        except duckdb.BinderException, duckdb.CatalogException:
            return None
        return self._apply_rule(view, rule)

    def _mask_by_lineage(self, view: View) -> MaskedView | None:
        """Return the user's relation `view` masked according to its sources, or None if they do not determine a rule.

        A relation needs no rule if its sources have no small cells. A projection inherits the rule of its source.
        """
        query = self._definitions.get(view.name.lower())
        if not query or not (lineage := parse_lineage(self._connection, query)):
            return None
        sources = [self.mask_view(name) for name in lineage.relations]
        if not lineage.table_macros and all(source and not source.withheld_row_count for source in sources):
            return self._apply_rule(view, NO_SMALL_CELLS)
        if not lineage.is_projection:
            return None
        rules = [source.rule for source in sources if source]
        rules += [MACRO_RULES[name] for name in lineage.table_macros if name in MACRO_RULES]
        return self._apply_rule(view, rules[0]) if rules else None

    def _apply_rule(self, view: View, rule: Rule) -> MaskedView | None:
        """Return `view` masked by `rule`, or None if a relation or column that `rule` reads does not exist."""
        if rule == NO_SMALL_CELLS:
            return MaskedView(view, rule, 0)
        relation = f"main.{quote_identifier(view.name)}"
        query = rule.build_query(relation, list(view.columns))
        try:
            self._connection.sql(query)  # binds the query without running it
            [(row_count,)] = self._connection.execute(rule.build_count_query(relation)).fetchall()
        except duckdb.BinderException, duckdb.CatalogException:
            return None
        return MaskedView(replace(view, query=query) if row_count else view, rule, row_count)
