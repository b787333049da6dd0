"""Assigns a use to every column of an official file or a plain table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from loaders.cells import RELATIVE_TOLERANCE
from loaders.context import FileContext
from loaders.declared_codes import add_column_codes
from loaders.design_codes import find_undecided_domains, resolve_role_codes, resolve_scale_codes
from loaders.layout import ItemColumn, Layout, SkipReason
from loaders.missing_codes import add_labelled_codes, resolve_missing_codes
from loaders.role_conflicts import find_alternatives, require_one_weight
from loaders.roles import add_sex_codes
from loaders.source import Source, Variable, normalize_name
from loaders.studies import Survey, find_fay_weights, find_scales

_LINKING_ROLES = ("student_id", "school_id", "country")


@dataclass(frozen=True)
class ItemSelection:
    """The item columns of a file."""

    coding: str
    columns: Sequence[ItemColumn]
    unused: Mapping[str, SkipReason] = field(default_factory=dict)  # the columns that are skipped
    absence_reason: str | None = None  # why `columns` is empty although the file has item columns


def build_layout(
    source: Source, survey: str, kind: str, roles: Mapping[str, Variable], items: ItemSelection, context: FileContext
) -> Layout:
    """Return the layout of `source`, with the missing codes of all its variables.

    A column is background unless it is a replicate weight, a plausible value or an item, is skipped, or has the name of
    its role.

    Args:
        source: The file.
        survey: The survey's name.
        kind: responses, students, home or school.
        roles: The column of each role, from `find_roles`.
        items: The item columns and the skipped columns.
        context: The options of the load, and the list that receives warnings.
    """
    has_design = kind in ("responses", "students")
    design = {role: v for role, v in roles.items() if has_design or role in _LINKING_ROLES}
    if "sex" in design:
        design["sex"] = add_sex_codes(design["sex"])
    if "weight" in design and not source.find(context.options.columns.get("weight") or ""):
        require_one_weight(source, design, RELATIVE_TOLERANCE)
    design = {role: resolve_role_codes(source, role, v, survey, context) for role, v in design.items()}
    fay_weights = [
        add_column_codes(source, add_labelled_codes(v), context)
        for v in (find_fay_weights(source) if has_design else ())
    ]
    scales = [resolve_scale_codes(source, scale, context) for scale in find_scales(source) if has_design]

    has_pisa_ids = source.find("CNTSTUID", "STIDSTD", "SCHOOLID")  # in PISA, MALE and COUNTRY are official names
    series = [*fay_weights, *(draw for scale in scales for draw in scale.draws), *(i.variable for i in items.columns)]
    excluded_names = {*items.unused, *(variable.name for variable in series)}
    excluded_names |= {
        variable.name
        for role, variable in design.items()
        if normalize_name(variable.name) == role and not (variable.name in ("MALE", "COUNTRY") and has_pisa_ids)
    }
    design_codes = {variable.name: variable.missing_codes for variable in design.values()}
    background = [
        replace(variable, missing_codes=design_codes[variable.name]) if variable.name in design_codes else variable
        for variable in source.variables
        if variable.name not in excluded_names
    ]
    background = resolve_missing_codes(source, background, design_codes, survey, context)
    return Layout(
        survey, kind, design, background, fay_weights, scales, items.columns, items.coding, items.unused,
        alternatives=find_alternatives(source, design, survey, context.options),
        undecided_domains=find_undecided_domains(scales, context),
        is_of_study=bool(Survey.from_name(survey).study),
    )  # fmt: skip
