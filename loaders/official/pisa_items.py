"""Finds the item columns of a PISA file, and the reasons for skipping columns that resemble items."""

import re

from loaders.layout import ItemColumn, SkipReason
from loaders.layout_builder import ItemSelection
from loaders.official.cycles import SCORED_STATUSES, PisaCycle
from loaders.source import Source, Variable
from loaders.value_labels import get_code_statuses

_DOMAINS = {"M": "math", "R": "reading", "S": "science", "X": "problem_solving"}
_FLUENCY = re.compile(r"[CD]R590")
# The mode, optionally the developer, the subject and the unit:
# CACERS001Q01S, CMA105Q01S, PM604P505A, PRPML003, R219Q02.
_UNIT = re.compile(r"(?:[CD][A-Z]{3,4}([MRS])\d{3}Q|[CDP]?([MRSX])A?\d{2,4}[A-Z]?(?:Q|[PD]C?\d)|P([MRS])P[A-Z]{1,3}\d)")
# A question with letters in place of its number is an attitude question.
_NUMBERED_QUESTION = re.compile(r"[CDP]?[MRSX]A?\d\d[\dA-Z]Q\d\d[A-Z]*")
_DETAIL_LABEL = re.compile(r"\([^()]*(response|timing|time to|number of (actions|visits))[^()]*\)\s*$", re.IGNORECASE)
_SCORED_LABEL = re.compile(r"\([^()]*(scored|coded)[^()]*response\)", re.IGNORECASE)
_CREDIT = re.compile(r"\b(no|partial|full) credit\b", re.IGNORECASE)

_DETAIL = SkipReason("times, actions, raw responses or attitudes of an item")


def find_items(source: Source, cycle: PisaCycle) -> ItemSelection:
    """Return the items of `source`. `cycle` supplies the statuses of codes that have no label."""
    return _find_items_by_labels(source, cycle) if source.find("CNTSTUID") else _find_items_by_names(source, cycle)


def _find_items_by_labels(source: Source, cycle: PisaCycle) -> ItemSelection:
    """Return the items of a file from 2015 on: the columns whose value labels mention credit."""
    items, unused = [], {}
    scored_names = {v.name for v in source.variables if any(map(_CREDIT.search, v.value_labels.values()))}
    for variable in source.variables:
        domain, label = _get_domain(variable), variable.label or ""
        if variable.name in scored_names and domain:
            items.append(ItemColumn(variable, domain, {**cycle.statuses, **get_code_statuses(variable)}))
        elif variable.name in scored_names:
            unused[variable.name] = SkipReason(
                "scored, but not named as mathematics, reading or science", is_reported=True
            )
        elif _SCORED_LABEL.search(label):
            unused[variable.name] = SkipReason("scored, but with no value label that says what earns credit", True)
        elif domain or scored_names and _DETAIL_LABEL.search(label):
            unused[variable.name] = _DETAIL
    if unused and not scored_names:
        reason = "its items have no value labels; a SAS file needs its format file beside it"
        return ItemSelection("credit", [], unused, reason)
    return ItemSelection("credit" if items else "scores", items, unused)


def _find_items_by_names(source: Source, cycle: PisaCycle) -> ItemSelection:
    """Return the items of a file before 2015: the columns named as a numbered question of a unit."""
    unit_columns = [variable for variable in source.variables if _get_domain(variable)]
    columns = [variable for variable in unit_columns if _NUMBERED_QUESTION.fullmatch(variable.name.upper())]
    unused = dict.fromkeys((variable.name for variable in unit_columns), _DETAIL)
    labels = (label.lower() for variable in columns for label in variable.value_labels.values())
    is_scored = any("score" in label for label in labels) or "_S_" in source.name.upper()
    if not columns:
        return ItemSelection("scores", [], unused)
    if cycle.has_scored_file and not is_scored:
        reason = "its responses are unscored; the scored file is the one that is read"
        return ItemSelection(
            "scores", [], unused | {v.name: SkipReason("unscored responses", True) for v in columns}, reason
        )
    default_statuses = SCORED_STATUSES if is_scored else cycle.statuses
    items = [
        ItemColumn(variable, _get_domain(variable), {**default_statuses, **get_code_statuses(variable)})
        for variable in columns
    ]
    return ItemSelection("points" if is_scored else "unscored", items, unused)


def _get_domain(variable: Variable) -> str | None:
    """Return the domain that an item's name indicates, or None. The OECD separates reading fluency from reading."""
    if _FLUENCY.match(variable.name.upper()):
        return "reading_fluency"
    match = _UNIT.match(variable.name.upper())
    return _DOMAINS[match[1] or match[2] or match[3]] if match else None
