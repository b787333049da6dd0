"""Opens each discovered data file, and pairs fixed-width files with their control files."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

from loaders.column_types import convert_columns
from loaders.context import FileContext
from loaders.errors import Refusal
from loaders.formats.control_file import ControlFile, is_control_file, read_control_file
from loaders.formats.fixed_width import open_fixed_width, read_line_width
from loaders.formats.labelled import open_labelled
from loaders.formats.sheet import HeaderRule, MissingHeaderError
from loaders.formats.tables import read_table, translate_read_errors
from loaders.formatting import format_truncated_list
from loaders.official.discovery import CONVERTED_SUFFIXES, DATA_SUFFIXES, TABLE_SUFFIXES, FileDiscovery, get_suffix
from loaders.official.names import FileNameInfo, parse_file_name
from loaders.options import ReadOptions
from loaders.roles import ROLE_NAMES, find_roles
from loaders.source import Source


def open_files(
    discovery: FileDiscovery, user_paths: Sequence[Path], options: ReadOptions, warnings: list[str]
) -> Iterator[tuple[Source, FileNameInfo, FileContext]]:
    """Yield the source, name information and context of each data file.

    Args:
        discovery: The candidate files. Those that are not opened are recorded in it as skipped.
        user_paths: The paths that the user gave. Control files are also searched in the directories of these files.
        options: The options of the load.
        warnings: The list that receives warnings.
    """
    controls = _select_control_files(discovery.files)
    sibling_controls = _select_control_files(
        [other for path in user_paths if path.is_file() for other in sorted(path.parent.iterdir())]
    )
    read_control, used_controls = (
        cache(lambda path: read_control_file(path, FileContext(path.name, options, warnings))),
        set(),
    )
    suffixes = (*DATA_SUFFIXES, *CONVERTED_SUFFIXES)
    data_paths = [path for path in discovery.files if get_suffix(path.name) in suffixes and path not in controls]
    suffixes_by_stem: dict[str, str] = {}
    for path in sorted(data_paths, key=lambda path: suffixes.index(get_suffix(path.name))):
        name_info, suffix, context = (
            parse_file_name(path.name),
            get_suffix(path.name),
            FileContext(path.name, options, warnings),
        )
        if suffixes_by_stem.setdefault(path.name.lower().removesuffix(suffix), suffix) != suffix:
            discovery.skip(path.name, "the same file was taken in another format")
        elif not path.stat().st_size:
            raise Refusal(f"{path.name}: the file is empty.")
        elif suffix in TABLE_SUFFIXES and name_info.survey:
            try:
                source = _open_table(path, name_info.survey, context)
            except MissingHeaderError:
                discovery.skip(path.name, "without the identifiers of PISA, TIMSS or PIRLS")
            else:
                yield source, name_info, context
        elif suffix not in (".txt", ".dat"):
            with translate_read_errors(path.name):
                source = open_labelled(path, context)
            yield source, name_info, context
        elif control := _choose_control_file(path, list(map(read_control, controls))) or _choose_control_file(
            path, list(map(read_control, sibling_controls))
        ):
            used_controls.add(control.name)
            names = (name_info, parse_file_name(control.data_file), parse_file_name(control.name))
            yield (
                open_fixed_width(path, control, context),
                next((info for info in names if info != FileNameInfo()), name_info),
                context,
            )
        elif name_info.country:
            discovery.skip(path.name, "the IEA's text files are not read; use the SPSS ones")
        elif name_info.survey or path in user_paths:
            raise Refusal(
                f"{path.name}: no SPSS control file for it was found. Put the one from its download page, such as "
                "PISA2012_SPSS_student.txt, in the same directory, or pass its path too."
            )
        else:
            discovery.skip(path.name, "not a known data file")
    for path in controls:
        if read_control(path).name not in used_controls:
            discovery.skip(path.name, "a control file without its data file")


def _open_table(path: Path, survey: str, context: FileContext) -> Source:
    """Open an official file that was saved again as a table without labels."""
    sheet = read_table(path, HeaderRule(ROLE_NAMES["country"]), context)
    roles = find_roles(Source.from_table(sheet.name, sheet.variables, sheet.table), survey, context.options)
    return convert_columns(sheet, roles, (), context)


def _select_control_files(paths: Sequence[Path]) -> list[Path]:
    return [
        path for path in paths if path.suffix.lower() in (".txt", ".sps") and path.is_file() and is_control_file(path)
    ]


def _choose_control_file(path: Path, controls: Sequence[ControlFile]) -> ControlFile | None:
    """Return the control file of `path`: by the name in DATA LIST, else by survey and kind, else by line width."""
    name_info = parse_file_name(path.name)
    by_name = [
        control for control in controls if _get_versionless_stem(control.data_file) == _get_versionless_stem(path.name)
    ]
    # A control file that names another official data file belongs to that file.
    unassigned_controls = [
        control for control in controls if not (name_info.survey and parse_file_name(control.data_file).survey)
    ]
    by_kind = [
        control for control in unassigned_controls if name_info.survey and parse_file_name(control.name) == name_info
    ]
    # The name may be misspelt, as in the control file for the parents of 2009.
    by_kind += [
        c
        for c in controls
        if name_info.survey and parse_file_name(c.data_file) == name_info and c.width == read_line_width(path)
    ]
    by_width = [
        c
        for c in unassigned_controls
        if c.width == read_line_width(path) and not (name_info.survey and parse_file_name(c.name).survey)
    ]
    matches = by_name or by_kind or by_width
    if any(control.fields != matches[0].fields for control in matches):
        raise Refusal(
            f"{path.name}: the control files {format_truncated_list(c.name for c in matches)} all match it, but describe different columns. Keep one."
        )
    return matches[0] if matches else None


def _get_versionless_stem(name: str) -> str:
    return re.sub(r"(_v\d+)?(\.\w+)?$", "", name.lower(), count=1)
