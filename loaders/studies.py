"""Parses survey names, and finds plausible values and replicate weights by their official column names."""

import re
from collections import defaultdict
from dataclasses import dataclass

from loaders.errors import Refusal
from loaders.formatting import format_option, format_truncated_list
from loaders.source import Source, Variable

FAY_REPLICATE_COUNT = 80

_PISA_VALUE = re.compile(r"PV(?P<draw>\d{1,2})(?P<scale>[A-Z]{3,5}\d?)")
# BSMIBM01 is the benchmark that a plausible value reaches, and not a plausible value.
_IEA_VALUE = re.compile(r"[AB]S(?P<scale>[MSRE](?!IBM)[A-Z]{2}[A-Z\d])(?P<draw>0[1-5])")
# Draws without a leading zero are accepted only for the scales in _IEA_SCALES, because BSMMA01 is an item of 1995.
_UNPADDED_IEA_VALUE = re.compile(r"[AB]S(?P<scale>[A-Z]{4})(?P<draw>[1-5])")
_FAY_WEIGHT = re.compile(r"W_FST(?:R|URWT)(\d+)")

_IEA_SUBJECTS = {"M": "math", "S": "science", "R": "reading", "E": "ereading"}
_IEA_SCALES = {
    "MMAT": "math", "SSCI": "science", "RREA": "reading", "EREA": "ereading",
    "MNUM": "math_number", "MALG": "math_algebra", "MGEO": "math_geometry", "MDAT": "math_data",
    "MKNO": "math_knowing", "MAPP": "math_applying", "MREA": "math_reasoning",
    "SLIF": "science_life", "SBIO": "science_biology", "SCHE": "science_chemistry", "SPHY": "science_physical",
    "SEAR": "science_earth", "SENV": "science_environment",
    "SKNO": "science_knowing", "SAPP": "science_applying", "SREA": "science_reasoning",
    "RLIT": "reading_literary", "RINF": "reading_informational", "RRSI": "reading_retrieving",
    "RIIE": "reading_interpreting",
}  # fmt: skip
_PISA_SCALES = {
    "MATH": "math", "READ": "reading", "SCIE": "science", "PROB": "problem_solving",
    "MACC": "math_change", "MACQ": "math_quantity", "MACS": "math_space", "MACU": "math_uncertainty",
    "MAPE": "math_employ", "MAPF": "math_formulate", "MAPI": "math_interpret",
    "MATH1": "math_space", "MATH2": "math_change", "MATH3": "math_uncertainty", "MATH4": "math_quantity",
    "MCCR": "math_change", "MCQN": "math_quantity", "MCSS": "math_space", "MCUD": "math_uncertainty",
    "MPEM": "math_employ", "MPFS": "math_formulate", "MPIN": "math_interpret", "MPRE": "math_reasoning",
    "READ1": "reading_retrieve", "READ2": "reading_interpret", "READ3": "reading_reflect",
    "READ4": "reading_continuous", "READ5": "reading_noncontinuous",
    "RCLI": "reading_locate", "RCUN": "reading_understand", "RCER": "reading_reflect",
    "RTSN": "reading_single", "RTML": "reading_multiple",
    "EPS": "science_explain", "ISI": "science_identify", "USE": "science_evidence",
    "SCEP": "science_explain", "SCED": "science_evaluate", "SCID": "science_interpret",
    "SKCO": "science_content", "SKPE": "science_procedural",
    "SSPH": "science_physical", "SSLI": "science_living", "SSES": "science_earth",
    "SEPS": "science_explain", "SEDE": "science_evaluate", "SEID": "science_information", "SENV": "science_environment",
}  # fmt: skip
# These apply only if the file has CMPS, because in 2012 CPRO was problem solving on computer.
_COMPUTATIONAL_SCALES = {
    "CMPS": "computational_problem_solving", "CPPK": "computational_prior_knowledge",
    "CMOD": "computational_modelling", "CPRO": "computational_programming",
}  # fmt: skip


@dataclass(frozen=True)
class Survey:
    """A survey's name, with the study and the year if the name starts with them."""

    name: str
    study: str | None
    year: int | None

    @classmethod
    def from_name(cls, name: str) -> Survey:
        """Return the survey called `name`, in lower case. Raise Refusal if the name is invalid."""
        name = name.strip().lower()
        if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,47}", name):
            raise Refusal(
                f"{format_option('survey', name)}: invalid name. A survey's name becomes part of view names, so it "
                "must have 1 to 48 of the characters a to z, 0 to 9, - and _, as in pisa2012."
            )
        match = re.match(r"(pisa|timss-pirls|timss|pirls)[-_]?((?:19|20)\d\d)?(?![a-z\d])", name)
        if not match:
            return cls(name, None, None)
        return cls(name, match[1].upper().replace("-", "/"), int(match[2]) if match[2] else None)


@dataclass(frozen=True)
class Scale:
    """The plausible values of one domain."""

    domain: str
    publisher: str  # OECD or IEA: whose competency levels apply
    draws: tuple[Variable, ...]


def is_draw_or_replicate(name: str) -> bool:
    """Return True if `name` is the official name of a plausible value or a replicate weight."""
    return bool(_PISA_VALUE.fullmatch(name.upper()) or _match_iea_value(name) or _FAY_WEIGHT.fullmatch(name.upper()))


def _match_iea_value(name: str) -> re.Match[str] | None:
    unpadded = _UNPADDED_IEA_VALUE.fullmatch(name.upper())
    return unpadded if unpadded and unpadded["scale"] in _IEA_SCALES else _IEA_VALUE.fullmatch(name.upper())


def find_scales(source: Source) -> list[Scale]:
    """Return the scales whose plausible values `source` has, sorted by domain."""
    draws_by_scale: dict[tuple[str, str], dict[int, Variable]] = defaultdict(dict)
    pisa_scales = _PISA_SCALES | (_COMPUTATIONAL_SCALES if source.find("PV1CMPS") else {})
    for variable in source.variables:
        if match := _PISA_VALUE.fullmatch(variable.name.upper()):
            scale = pisa_scales.get(match["scale"], match["scale"].lower()), "OECD"
        elif match := _match_iea_value(variable.name):
            code = match["scale"]
            scale = _IEA_SCALES.get(code, f"{_IEA_SUBJECTS[code[0]]}_{code[1:].lower()}"), "IEA"
        else:
            continue
        if (other := draws_by_scale[scale].setdefault(int(match["draw"]), variable)) is not variable:
            raise Refusal(
                f"{source.name}: {other.name} and {variable.name} are the same plausible value of {scale[0]}. "
                "Remove or rename one."
            )
    return [
        Scale(domain, publisher, tuple(draws[draw] for draw in sorted(draws)))
        for (domain, publisher), draws in sorted(draws_by_scale.items())
    ]


def find_fay_weights(source: Source) -> list[Variable]:
    """Return PISA's replicate weights in `source` in order, or an empty list. Raise Refusal if they are incomplete."""
    matches = ((_FAY_WEIGHT.fullmatch(variable.name.upper()), variable) for variable in source.variables)
    weights_by_number = {int(match[1]): variable for match, variable in matches if match}
    missing_numbers = [str(number) for number in range(1, FAY_REPLICATE_COUNT + 1) if number not in weights_by_number]
    if weights_by_number and (missing_numbers or len(weights_by_number) > FAY_REPLICATE_COUNT):
        raise Refusal(
            f"{source.name}: PISA's standard errors need the replicate weights 1 to {FAY_REPLICATE_COUNT}, but the file "
            + (
                f"lacks number {format_truncated_list(missing_numbers)}."
                if missing_numbers
                else f"has {len(weights_by_number)}."
            )
        )
    return [weights_by_number[number] for number in sorted(weights_by_number)]
