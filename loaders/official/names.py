"""Parses the names of official files."""

import re
from dataclasses import dataclass

from loaders.official import cycles


@dataclass(frozen=True)
class FileNameInfo:
    """The survey, kind and country that a file's name indicates, or the reason to skip the file."""

    survey: str | None = None
    kind: str | None = None
    country: str | None = None
    skip_reason: str | None = None


def parse_file_name(file_name: str) -> FileNameInfo:
    """Return what `file_name` indicates. An official name may have a prefix or suffix: `T19_bsrczem7 (1).sav`."""
    return _parse_iea_name(file_name.lower()) or _parse_pisa_name(file_name.lower()) or FileNameInfo()


def _parse_iea_name(name: str) -> FileNameInfo | None:
    for study, (pattern, _) in cycles.IEA_OTHER_STUDIES.items():
        if re.search(rf"(?<![a-z]){pattern}(?![a-z\d])", name):
            return FileNameInfo(skip_reason=f"of {study}")
    match = re.search(rf"(?<![a-z]){cycles.IEA_NAME}(?![a-z\d])", name)
    if not match or match["cycle"] not in cycles.IEA:
        return None
    if not (kind := cycles.IEA_INSTRUMENTS.get(match["instrument"])):
        reason = cycles.IEA_OTHER_INSTRUMENTS.get(match["instrument"], "teachers, or another instrument")
        return FileNameInfo(skip_reason=reason)
    survey = cycles.IEA[match["cycle"]].format(grade=4 if match["population"] == "a" else 8)
    return FileNameInfo(survey, kind, match["country"].upper())


def _parse_pisa_name(name: str) -> FileNameInfo | None:
    if match := re.search(cycles.PISA_NAME, name):
        for pattern, meaning in (cycles.PISA_OTHER_INSTRUMENTS | cycles.PISA_INSTRUMENTS).items():
            if re.match(rf"({pattern})(?![a-z\d])", match["instrument"]):
                is_supported = pattern in cycles.PISA_INSTRUMENTS
                survey = cycles.get_pisa_survey_name(int(match["number"]))
                return FileNameInfo(survey, meaning) if is_supported else FileNameInfo(skip_reason=meaning)
    if re.search(rf"(?<![a-z])({cycles.PISA_OTHER_SAMPLES})", name):
        return FileNameInfo(skip_reason="another PISA instrument or sample than the main one")
    for survey, cycle in cycles.PISA.items():
        for pattern, kind in cycle.files.items():
            if re.search(rf"(?<![a-z])({pattern})", name):
                return FileNameInfo(survey, kind)
    return None


def parse_workbook_cycle(file_name: str) -> str | None:
    """Return the survey at the start of the name of an IEA item workbook, such as T19_G8 or P16, or None."""
    if match := re.match(r"(?i)e?t(?:imss ?20)?(\d\d)(?!\d).*?g(?:rade ?)?([48])", file_name):
        return f"timss{19 if match[1] >= '95' else 20}{match[1]}-g{match[2]}"
    match = re.match(r"(?i)p(?:irls ?20)?(\d\d)(?!\d)", file_name)
    return f"pirls20{match[1]}" if match else None
