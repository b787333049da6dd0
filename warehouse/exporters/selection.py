"""Selects the views of an export, and applies the disclosure policy to them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from loaders.errors import Refusal
from loaders.formatting import format_name_suggestion, format_option, format_truncated_list
from warehouse.disclosure.rules import MIN_STUDENT_COUNT
from warehouse.exporters.policy import DisclosurePolicy
from warehouse.exporters.views import View

# These views are inputs of queries, with about a hundred rows per student or more. They are exported only by name.
EXCLUDED_BY_DEFAULT = ("replicate_weights", "cluster_draws")


@dataclass
class Selection:
    """The views to export, and messages about what was excluded, withheld or not checked."""

    views: list[View] = field(default_factory=list)
    messages: list[str] = field(default_factory=list)


def select_views(policy: DisclosurePolicy, names: Sequence[str], students: bool) -> Selection:
    """Return the views in `names`, or by default all that hold only aggregates. `students` lifts all restrictions."""
    for name in names:
        if name.lower() not in policy.views:
            raise Refusal(
                f"Invalid {format_option('views')} value: there is no view {name}. {format_name_suggestion(name, policy.views)}"
            )
    selection, withheld = Selection(), []
    student_level: list[str] = []
    unchecked: list[str] = []
    outdated: list[str] = []
    for name in dict.fromkeys(map(str.lower, names)) or [
        name for name in policy.views if name not in EXCLUDED_BY_DEFAULT
    ]:
        view = policy.views[name]
        if students or (names and view.has_students):
            selection.views.append(view)
        elif masked := policy.mask_view(name):
            selection.views.append(replace(masked.view, is_public=True))
            if masked.withheld_row_count:
                withheld.append(f"{view.name} ({masked.withheld_row_count:,})")
        elif policy.is_packaged(name):
            outdated.append(view.name)
        else:
            (student_level if view.has_students else unchecked).append(view.name)
            if names:
                selection.views.append(view)

    small_cells = f"statistics of fewer than {MIN_STUDENT_COUNT} students"
    students_option = format_option("students", True)
    outdated_message = f"{{}}: built by another version, so {small_cells} cannot be detected. Run `ilsa build`."
    if names and outdated:
        raise Refusal(outdated_message.format(format_truncated_list(outdated)))
    if names:
        unchecked_message = f"Exported in full, although they may contain student-level rows or {small_cells}: {{}}."
    else:
        unchecked_message = (
            f"Excluded, because they may contain student-level rows or {small_cells}: {{}}. "
            f"Select them with {format_option('views')}, or add {students_option}."
        )
    templates = {
        f"Withheld {small_cells} (row counts in parentheses): {{}}. Add {students_option} to export them.": withheld,
        f"Excluded, because they contain student-level rows: {{}}. Add {students_option} to export them.": student_level,
        f"Excluded {outdated_message}": outdated,
        unchecked_message: unchecked,
    }
    selection.messages = [template.format(", ".join(entries)) for template, entries in templates.items() if entries]
    return selection
