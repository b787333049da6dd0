"""Loads official files, directories and zip archives."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from loaders.context import FileContext
from loaders.errors import Refusal
from loaders.formats.tables import translate_read_errors
from loaders.formatting import format_option
from loaders.official import iea, pisa
from loaders.official.blanks import resolve_blank_responses
from loaders.official.discovery import FileDiscovery
from loaders.official.names import FileNameInfo
from loaders.official.official_file import OfficialFile, SkippedFile
from loaders.official.readers import open_files
from loaders.options import ReadOptions
from loaders.source import Source
from loaders.store.change import Change
from loaders.store.records import store_records
from loaders.store.surveys import add_survey
from loaders.studies import Survey


def load_official_files(
    change: Change,
    discovery: FileDiscovery,
    paths: Sequence[Path],
    requested_survey: Survey | None,
    countries: Collection[str],
    blank: str | None,
    options: ReadOptions,
) -> None:
    """Store the data files of `discovery`, and record those that are skipped in it.

    Args:
        change: The current load.
        discovery: The candidate files.
        paths: The paths that the user gave. Control files are also searched in the directories of these files.
        requested_survey: The survey of --survey, if any. It keeps the study and year of its files.
        countries: The countries to load, or an empty collection for all.
        blank: The value of --blank, if any.
        options: The other options of the load.
    """
    for source, name_info, context in open_files(discovery, paths, options, change.warnings):
        try:
            with translate_read_errors(source.name):
                _store_file(
                    change,
                    *_interpret_file(source, name_info, requested_survey, context),
                    requested_survey,
                    countries,
                    blank,
                )
        except SkippedFile as reason:
            discovery.skip(source.name, str(reason))


def _store_file(
    change: Change,
    official_file: OfficialFile,
    sample: str | None,
    requested_survey: Survey | None,
    countries: Collection[str],
    blank: str | None,
) -> None:
    source, survey = official_file.source, Survey.from_name(official_file.layout.survey)
    survey = replace(survey, name=requested_survey.name) if requested_survey else survey
    layout, resolve_blanks = (
        replace(official_file.layout, survey=survey.name),
        partial(resolve_blank_responses, change.connection, official_file, blank),
    )
    file = store_records(change, source, layout, official_file.read_row_countries, countries, sample, resolve_blanks)
    if file.excluded_row_count:
        change.warnings.append(
            f"{source.name}: {file.excluded_row_count:,} rows are left out, since {official_file.exclusion_reason}."
        )
    if not file.row_count:
        raise SkippedFile("no row of it is wanted" if file.excluded_row_count else "not in --countries")
    add_survey(change.connection, survey)
    if official_file.warning:
        change.warnings.append(f"{source.name}: {official_file.warning}.")


def _interpret_file(
    source: Source, name_info: FileNameInfo, requested_survey: Survey | None, context: FileContext
) -> tuple[OfficialFile, str | None]:
    """Return the interpreted file, and the survey that its own name indicates, which is stored as its sample."""
    if name_info.skip_reason:
        raise SkippedFile(name_info.skip_reason)
    publisher = iea if iea.is_iea(source) else pisa if pisa.is_pisa(source) else None
    if not publisher:
        if name_info.survey:
            raise Refusal(
                f"{source.name}: it lacks the columns that identify countries, schools and students. "
                f"Load it with {format_option('students')} or {format_option('responses')}, and name them with "
                f"{format_option('column')}."
            )
        raise SkippedFile(
            "without the identifiers of PISA, TIMSS or PIRLS; a plain table needs --responses or --students"
        )
    sample = name_info.survey or (pisa.detect_survey(source) if publisher is pisa else None)
    if sample == pisa.OPTIONAL_SAMPLE:
        if not requested_survey:
            raise SkippedFile(f"the sample of {sample}; --survey loads it as a survey of its own")
        return pisa.interpret_file(
            source, name_info, requested_survey.name, is_separate_survey=False, context=context
        ), sample
    if sample and requested_survey:
        _require_same_cycle(
            source.name, sample, requested_survey, is_certain=bool(name_info.survey or source.find("CYC"))
        )
    survey = (
        name_info.survey
        or (requested_survey.name if requested_survey and requested_survey.year else sample)
        or (requested_survey and requested_survey.name)
    )
    if not survey:
        example = "pisa2012" if publisher is pisa else "timss2019-g8"
        raise Refusal(
            f"{source.name}: neither its name nor its columns identify its survey. "
            f"Specify it, for example with {format_option('survey', example)}."
        )
    if publisher is iea:
        return iea.interpret_file(source, name_info, survey, context), name_info.survey
    return pisa.interpret_file(
        source,
        name_info,
        survey,
        is_separate_survey=bool(requested_survey and requested_survey.name != survey),
        context=context,
    ), name_info.survey


def _require_same_cycle(file_name: str, sample: str, requested_survey: Survey, is_certain: bool) -> None:
    """Raise Refusal if `sample` is certainly another cycle. Marker columns can also occur in adjacent cycles."""
    file_survey = Survey.from_name(sample)
    if is_certain and (
        requested_survey.study not in (None, file_survey.study) or requested_survey.year not in (None, file_survey.year)
    ):
        raise Refusal(
            f"{file_name}: it is of {sample}, and not of {requested_survey.name}. Correct {format_option('survey')}."
        )
