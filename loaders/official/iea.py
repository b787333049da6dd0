"""Interprets the columns of TIMSS and PIRLS files."""

import re

import pyarrow as pa
import pyarrow.compute as pc
from iso3166 import countries_by_alpha3, countries_by_numeric

from loaders import cells
from loaders.context import FileContext
from loaders.countries import read_countries
from loaders.errors import Refusal
from loaders.formatting import format_option
from loaders.layout_builder import build_layout
from loaders.official import cycles
from loaders.official.iea_items import find_items
from loaders.official.names import FileNameInfo
from loaders.official.official_file import OfficialFile, SkippedFile
from loaders.roles import find_roles
from loaders.source import Source, format_code
from loaders.store.design import DesignReader
from loaders.studies import Survey, find_scales

# Columns that no student file of TIMSS or PIRLS has.
_OTHER_FILES = {
    "scoring reliability": ("IDSCORA", "IDSCORR"),
    **{f"of {study}": marker_columns for study, (_, marker_columns) in cycles.IEA_OTHER_STUDIES.items()},
    "of another study than TIMSS or PIRLS": ("TOTWGTS", "TOTWGTC", "TOTWGTT"),
}


def is_iea(source: Source) -> bool:
    """Return True if `source` has the IEA's identifier columns."""
    return bool(source.find("IDCNTRY") and source.find("IDSTUD", "IDSCHOOL", "TOTWGT"))


def interpret_file(source: Source, name_info: FileNameInfo, survey: str, context: FileContext) -> OfficialFile:
    """Return the layout and the country reader of an IEA file.

    Args:
        source: The file.
        name_info: What its name indicates.
        survey: The survey as which it is read.
        context: The options of the load, and the list that receives warnings.

    Raises:
        SkippedFile: The file is of another study or instrument.
    """
    _require_kind(source, name_info)
    _require_study(source, survey)
    source, items = find_items(source, name_info.kind == "responses")
    design = find_roles(source, survey, context.options, {"country": ("CTY", "IDCNTRY")})
    if "student_id" not in design and (name_info.kind == "school" or not ("weight" in design or find_scales(source))):
        kind = "school"
    elif name_info.kind == "home" or not (name_info.kind or items.columns or "weight" in design or find_scales(source)):
        kind = "home"
    else:
        kind = "responses" if items.columns or items.unused else "students"
    if survey.startswith("timss-pirls") and "booklet" not in context.options.columns:
        design.pop("booklet", None)  # students had a TIMSS booklet and a PIRLS one, so item patterns are used
    if survey.startswith("timss1995"):
        grades = {"relative_grade": source.find("IDGRADER"), "grade": source.find("IDGRADE")}
        design |= {role: variable for role, variable in grades.items() if variable}
    layout = build_layout(source, survey, kind, design, items, context)
    has_country_numbers = "country" in design and design["country"].name.upper() == "IDCNTRY"
    name_country = _get_country_from_name(source, name_info) if has_country_numbers else None
    exclusion_reason = "they are of another grade than the one that the trends of TIMSS follow"
    return OfficialFile(
        source, layout, lambda reader: _read_trend_countries(reader, survey, name_country), None, exclusion_reason
    )


def _require_kind(source: Source, name_info: FileNameInfo) -> None:
    """Raise SkippedFile for another study or instrument.

    A file with teacher ids is a student file only if it has student weights and one row per student.
    """
    for reason, names in _OTHER_FILES.items():
        if source.find(*names):
            raise SkippedFile(reason)
    if source.find("IDTEACH", "IDTEALIN") and name_info.kind in (None, "school"):
        has_students = source.find("IDSTUD") and source.find("TOTWGT")
        if not has_students or len(ids := _read_rows(source, "IDCNTRY", "IDSTUD")) > len(set(ids)):
            raise SkippedFile("teachers, or their links to students")


def _require_study(source: Source, survey: str) -> None:
    """Raise Refusal if the names of the plausible values indicate another study or grade than `survey`."""
    draws = {scale.draws[0].name.upper() for scale in find_scales(source)}
    grades = {"4" if name[0] == "A" else "8" for name in draws}
    studies = {"PIRLS" if name[2] in "RE" else "TIMSS" for name in draws}
    study, grade = Survey.from_name(survey).study, re.search(r"-g([48])\b", survey)
    if study == "PISA" or (study and not studies <= set(study.split("/"))) or (grade and grades - {grade[1]}):
        actual_study = f"{' and '.join(sorted(studies))} at grade {max(grades)}" if draws else "TIMSS or PIRLS"
        raise Refusal(
            f"{source.name}: by its columns it is of {actual_study}, and not of {survey}. Correct its name or {format_option('survey')}."
        )


def _read_rows(source: Source, *names: str) -> list[tuple[object, ...]]:
    batches = source.batches([variable.name for variable in map(source.find, names) if variable])
    return [row for batch in batches for row in zip(*batch.to_pydict().values(), strict=True)]


def _get_country_from_name(source: Source, name_info: FileNameInfo) -> str | None:
    """Return the country in the file's name if the file has one IDCNTRY. Only the name has the code of a region."""
    numbers = (
        {format_code(number).zfill(3) for (number,) in set(_read_rows(source, "IDCNTRY"))}
        if name_info.country
        else set()
    )
    if len(numbers) != 1:
        return None
    iso_country = countries_by_numeric.get(numbers.pop())
    if iso_country and name_info.country in countries_by_alpha3 and iso_country.alpha3 != name_info.country:
        raise Refusal(
            f"{source.name}: its name says {name_info.country}, but its IDCNTRY is that of {iso_country.alpha3}. Rename it."
        )
    return name_info.country


def _read_trend_countries(reader: DesignReader, survey: str, name_country: str | None) -> cells.Column:
    """Return the country of each row, with null for the rows of TIMSS 1995 that are not of the trend grade."""
    design = reader.layout.design
    country = pa.repeat(name_country, len(reader.batch)) if name_country else read_countries(reader)
    if "relative_grade" not in design:
        return country
    is_trend_grade = pa.repeat(False, len(country))
    for code in country.unique().to_pylist():
        name, trend_value = cycles.OTHER_TREND_GRADES_OF_1995.get(survey, {}).get(code, cycles.TREND_GRADE_OF_1995)
        if not (grade := design.get("grade" if name == "IDGRADE" else "relative_grade")):
            raise Refusal(
                f"{reader.file_name}: it lacks {name}, which identifies the grade that the trends of {code} follow."
            )
        is_trend_grade = pc.or_kleene(
            is_trend_grade, pc.and_(pc.equal(country, code), pc.equal(reader.read_numbers(grade), trend_value))
        )
    return pc.if_else(is_trend_grade, country, None)
