"""Loads plain tables of responses and students."""

from collections.abc import Collection, Mapping
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from loaders import cells
from loaders.column_types import convert_columns
from loaders.context import FileContext
from loaders.countries import read_countries
from loaders.errors import Refusal
from loaders.formats.lettered_missing import LETTERED_RANGE, format_lettered_values
from loaders.formats.sheet import HeaderRule, Sheet
from loaders.formats.tables import Table, read_table
from loaders.formatting import format_option, format_truncated_list
from loaders.layout import ItemColumn, Layout
from loaders.layout_builder import ItemSelection, build_layout
from loaders.official import pisa
from loaders.options import ReadOptions
from loaders.roles import find_roles, get_identifier_names, is_recognized_column
from loaders.source import Source, format_code, normalize_name
from loaders.store.change import Change
from loaders.store.records import store_records
from loaders.summary_rows import require_no_summary_row
from loaders.value_labels import get_code_statuses


def load_table(
    change: Change,
    survey: str,
    kind: str,
    path: Table,
    statuses: Mapping[str, str],
    countries: Collection[str],
    options: ReadOptions,
) -> set[str]:
    """Store a plain table.

    Args:
        change: The current load.
        survey: The survey's name.
        kind: responses or students.
        path: The file or DataFrame.
        statuses: omitted, not_reached or not_administered, by upper-case response code.
        countries: The countries to load, or an empty collection for all.
        options: The options of the load.

    Returns:
        The codes of `statuses` that occur in the item columns.
    """
    context = FileContext(path.name, options, change.warnings, statuses)
    has_key = _fetch_items(change, survey) if kind == "responses" else {}
    item_names = set(map(normalize_name, has_key))
    header_rule = HeaderRule(
        get_identifier_names(options),
        lambda name: normalize_name(name) in item_names or is_recognized_column(name, options),
    )
    sheet = read_table(path, header_rule, context)
    if kind == "responses" and not has_key:
        raise Refusal(f"{sheet.name}: only an items table says which columns are items. Add {format_option('items')}.")
    sheet = _prepare_item_columns(sheet, has_key)
    if kind == "responses" and not has_key.keys() & sheet.table.column_names:
        raise Refusal(
            f"{sheet.name}: none of its columns is one of the items {format_truncated_list(has_key, 3)}. "
            f"Add its items table with {format_option('items')}, or load it with {format_option('students')}."
        )
    source, layout = _build_table_layout(sheet, survey, kind, has_key, statuses, context)
    if survey.startswith("timss1995") and source.find("IDGRADER"):
        context.warn(
            f"all its grades are loaded. To load only the trend grade, pass the file without {format_option('students')} "
            f"or {format_option('responses')}."
        )
    store_records(change, source, layout, read_countries, countries)
    if not statuses:
        return set()
    columns = source.batches([item.variable.name for item in layout.items])
    values = {value for batch in columns for column in batch.columns for value in column.unique().to_pylist()}
    return statuses.keys() & {cells.normalize_code(format_code(value)).upper() for value in values}


def _fetch_items(change: Change, survey: str) -> dict[str, bool]:
    """Return, for each item id of the survey's items tables, whether the item has a key."""
    rows = change.connection.execute(
        """
        select arg_min(item_id, file_key), count(codes) + count(written_codes) > 0 from raw.items
        where survey = ? and origin = 'table' group by upper(item_id)
        """,
        [survey],
    ).fetchall()
    return dict(sorted(rows))


def _prepare_item_columns(sheet: Sheet, has_key: Mapping[str, bool]) -> Sheet:
    """Rename the item columns to their item ids, and convert their values to the codes that users give in options."""
    item_ids = {normalize_name(item_id): item_id for item_id in has_key}
    variables, columns = [], {}
    for variable in sheet.variables:
        column = sheet.table[variable.name]
        if item_id := item_ids.get(normalize_name(variable.name)):
            variable = replace(variable, name=item_id)
            if variable.missing_range == LETTERED_RANGE:
                column = format_lettered_values(column)
            elif variable.is_text and not has_key[item_id]:
                column = _convert_booleans(column)
        variables.append(variable)
        columns[variable.name] = column
    return replace(sheet, variables=variables, table=pa.table(columns))


def _convert_booleans(column: cells.Column) -> cells.Column:
    """Replace TRUE and FALSE, in any letter case, with the scores 1 and 0."""
    scores = {"true": "1", "false": "0"}
    for value in column.unique().drop_null().to_pylist():
        if score := scores.get(value.strip().lower()):
            column = pc.if_else(pc.equal(column, value), score, column)
    return column


def _build_table_layout(
    sheet: Sheet, survey: str, kind: str, has_key: Mapping[str, bool], statuses: Mapping[str, str], context: FileContext
) -> tuple[Source, Layout]:
    """Return `sheet` as a typed source, and its layout."""
    untyped_source = Source.from_table(sheet.name, sheet.variables, sheet.table)
    roles = find_roles(untyped_source, survey, context.options)
    for name in has_key.keys() & {variable.name for variable in roles.values()}:
        raise Refusal(f"{sheet.name}: {name} cannot be an item, since it describes the student. Rename the item.")
    source = convert_columns(sheet, roles, has_key, context)
    variables = {variable.name: variable for variable in source.variables}
    item_columns = [
        # An option of a keyed item may read "Not applicable", so only the labels of scores give statuses.
        ItemColumn(v, statuses=dict(sorted({**({} if has_key[v.name] else get_code_statuses(v)), **statuses}.items())))
        for v in (variables[item_id] for item_id in has_key if item_id in variables)
    ]
    roles = {role: variables[variable.name] for role, variable in roles.items()}
    require_no_summary_row(source, roles)
    layout = build_layout(source, survey, kind, roles, ItemSelection("scores", item_columns), context)
    return pisa.qualify_student_ids(source, layout), layout
