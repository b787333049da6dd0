"""Interprets the columns of PISA files."""

import re
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from loaders import cells
from loaders.context import FileContext
from loaders.countries import read_countries
from loaders.errors import Refusal
from loaders.formatting import format_option
from loaders.layout import Layout, SkipReason
from loaders.layout_builder import build_layout
from loaders.official import cycles
from loaders.official.names import FileNameInfo
from loaders.official.official_file import OfficialFile, SkippedFile
from loaders.official.pisa_items import find_items
from loaders.roles import find_roles
from loaders.source import Source
from loaders.store.design import QUALIFIED_ID, DesignReader
from loaders.studies import Survey, find_scales

_OPTIONAL_SAMPLE_COLUMNS = ("PV1CPRO", "PV1FLIT", "PV1ERA")
OPTIONAL_SAMPLE = "an optional PISA assessment"
_SAMPLE_COLUMN = re.compile(
    r"CNT|COUNTRY|CNTRYID|CYC|NATCEN|NC|STRATUM|SUBNATIO|REGION|OECD|VER_\w+|OPTION_\w+|LANGTEST_\w+|TESTLANG|TEST"
)


def is_pisa(source: Source) -> bool:
    """Return True if `source` has PISA's identifier columns."""
    return bool(source.find("CNT", "COUNTRY") and source.find("CNTSTUID", "STIDSTD", "CNTSCHID", "SCHOOLID"))


def detect_survey(source: Source) -> str | None:
    """Return the survey that the columns of `source` indicate, OPTIONAL_SAMPLE, or None."""
    if source.find(*_OPTIONAL_SAMPLE_COLUMNS) and not source.find(
        "PV1CMPS"
    ):  # with CMPS, CPRO is a scale of the main sample
        return OPTIONAL_SAMPLE
    if cycle := source.find("CYC"):
        for batch in source.batches([cycle.name]):
            if number := re.match(r"\d+", cells.to_text(batch[0])[0].as_py() or ""):
                return cycles.get_pisa_survey_name(int(number[0]))
    return next((survey for survey, cycle in cycles.PISA.items() if source.find(*cycle.marker_columns)), None)


def interpret_file(
    source: Source, name_info: FileNameInfo, survey: str, is_separate_survey: bool, context: FileContext
) -> OfficialFile:
    """Return the layout and the country reader of a PISA file.

    Args:
        source: The file.
        name_info: What its name indicates.
        survey: The survey as which it is read.
        is_separate_survey: True if it is stored under another name than `survey`. Its unmatched rows are then kept.
        context: The options of the load, and the list that receives warnings.

    Raises:
        SkippedFile: The file is a teacher file, or has neither design columns nor scored items.
    """
    if source.find("CNTTCHID", "TEACHERID"):
        raise SkippedFile("teachers")
    if Survey.from_name(survey).study not in (None, "PISA"):
        raise Refusal(
            f"{source.name}: by its columns it is of PISA, and not of {survey}. Correct its name or {format_option('survey')}."
        )
    cycle = cycles.get_pisa_cycle(survey)
    design = find_roles(source, survey, context.options, {"country": cycle.country})
    items, scales = find_items(source, cycle), find_scales(source)
    if "student_id" not in design and (name_info.kind == "school" or not ("weight" in design or scales)):
        kind = "school"
    elif items.columns:
        kind = "responses"
    else:
        kind = "home" if name_info.kind == "home" else "students"
    if kind == "students" and not (design.keys() & {"weight", "sex", "male"} or scales):
        raise SkippedFile(items.absence_reason or "neither weights nor scored items")

    unused = dict(items.unused)
    if kind == "responses" and "weight" not in design:
        duplicated_columns = [
            v.name for v in source.variables if _SAMPLE_COLUMN.fullmatch(v.name.upper()) or v in design.values()
        ]
        unused |= dict.fromkeys(duplicated_columns, SkipReason("the student file has it"))
    elif re.search(cycles.PISA_ADDITION, source.name.lower()):
        file_columns = [v.name for v in source.variables if v.name.upper() in ("VER_DAT", "TEST")]
        unused |= dict.fromkeys(file_columns, SkipReason("it describes the file, and not the student"))
    layout = build_layout(source, survey, kind, design, replace(items, unused=unused), context)
    warning = items.absence_reason
    if "male" in layout.design and not warning:
        warning = "where ST004D01T is withheld, sex is from MALE, whose female includes other"
    official_file = OfficialFile(
        qualify_student_ids(source, layout), layout, read_countries, warning,
        has_omitted_code=cycle.has_omitted_code, has_fixed_booklets=cycle.has_fixed_booklets,
    )  # fmt: skip
    return official_file if is_separate_survey else _exclude_unmatched_rows(official_file, cycle)


def _exclude_unmatched_rows(official_file: OfficialFile, cycle: cycles.PisaCycle) -> OfficialFile:
    """Return the file without the rows of the country that `cycle.unmatched_countries` has for its name."""
    name = official_file.source.name.lower()
    for country in (country for pattern, country in cycle.unmatched_countries.items() if re.search(pattern, name)):

        def read_matched_countries(reader: DesignReader, unmatched: str = country) -> cells.Column:
            countries = read_countries(reader)
            return pc.if_else(pc.equal(countries, unmatched), None, countries)

        reason = (
            f"they repeat {country}, whose answers here cannot be matched to its tests in the main file. "
            f"{format_option('survey', f'{official_file.layout.survey}-added')} loads them as a separate survey"
        )
        return replace(official_file, read_row_countries=read_matched_countries, exclusion_reason=reason)
    return official_file


def qualify_student_ids(source: Source, layout: Layout) -> Source:
    """Return `source` with the added ids SCHOOL-STUDENT for countries in which the STIDSTD of `layout` repeats."""
    design = layout.design
    if not {"country", "school_id", "student_id"} <= design.keys() or design["student_id"].name.upper() != "STIDSTD":
        return source
    names = [design[role].name for role in ("country", "school_id", "student_id")]
    ids = [
        pa.table([cells.to_text(batch[0]), cells.to_text(batch[2])], ["country", "id"])
        for batch in source.batches(names)
    ]
    if not ids:
        return source
    counts = pa.concat_tables(ids).group_by(["country", "id"]).aggregate([([], "count_all")])
    countries_with_duplicates = counts.filter(pc.field("count_all") > 1)["country"].unique()
    if not len(countries_with_duplicates):
        return source

    def append_qualified_ids(batch: pa.Table) -> pa.Table:
        country, school, student = (cells.to_text(batch[name]) for name in names)
        ids = pc.if_else(
            pc.is_in(country, countries_with_duplicates), pc.binary_join_element_wise(school, student, "-"), student
        )
        return batch.append_column(QUALIFIED_ID, ids)

    return replace(source, batches=lambda column_names: map(append_qualified_ids, source.batches(column_names)))
