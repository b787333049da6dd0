"""Loads the files that describe items: items tables, and the publishers' workbooks."""

from collections.abc import Sequence
from pathlib import Path

from loaders.errors import Refusal
from loaders.formats.tables import Table
from loaders.formatting import format_option
from loaders.items_table import read_items_table
from loaders.official.workbooks import read_item_workbook
from loaders.store.change import Change
from loaders.store.items import store_items
from loaders.store.surveys import add_survey
from loaders.studies import Survey


def load_workbook(change: Change, path: Path, requested_survey: Survey | None, surveys: Sequence[str]) -> bool:
    """Store the items of a publisher's workbook.

    Args:
        change: The current load.
        path: The file.
        requested_survey: The survey of --survey. Without it, the workbook's cycle or the only one of `surveys` is used.
        surveys: The surveys of the load's other files.

    Returns:
        False if `path` is not a publisher's item workbook.
    """
    if not path.is_file() or path.suffix.lower() != ".xlsx":
        return False
    workbook = read_item_workbook(path)
    for origin, rows in workbook.rows.items():
        store_items(
            change,
            requested_survey.name if requested_survey else workbook.cycle or _get_single_survey(surveys, path),
            origin,
            path.name,
            rows,
        )
    return bool(workbook.rows)


def load_items_table(
    change: Change, path: Table, requested_survey: Survey | None, surveys: Sequence[str], encoding: str | None
) -> None:
    """Store the items of an items table.

    Args:
        change: The current load.
        path: The file or DataFrame.
        requested_survey: The survey of --survey. Without it, `surveys` must have exactly one element.
        surveys: The surveys of the load's other files.
        encoding: The encoding of --encoding, if any.
    """
    survey = requested_survey or Survey.from_name(_get_single_survey(surveys, path))
    add_survey(change.connection, survey)
    store_items(change, survey.name, "table", path.name, read_items_table(path, change.warnings, encoding))


def _get_single_survey(surveys: Sequence[str], path: Table) -> str:
    if len(surveys) != 1:
        raise Refusal(
            f"{path.name}: the survey of these items is ambiguous, because the load's other files belong to "
            f"{len(surveys)} surveys. Load it separately, with {format_option('survey')}."
        )
    return surveys[0]
