"""The file and column names of each cycle. The dbt seeds define how a cycle is analysed."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from loaders.studies import Survey

SCORED_STATUSES = {"7": "not_administered", "8": "not_reached"}
_UNSCORED_STATUSES = {"n": "not_administered", "r": "not_reached", "8": "omitted", "9": "omitted"}
_TEXT_STATUSES = {"7": "not_administered", "t": "not_administered", "r": "not_reached"}


@dataclass(frozen=True)
class PisaCycle:
    """The conventions of the files of one PISA cycle."""

    files: Mapping[str, str] = field(default_factory=dict)  # the kind, by pattern of a data or control file's name
    marker_columns: tuple[str, ...] = ()  # no later cycle has these; they identify renamed files
    country: tuple[str, ...] = ("CNT", "COUNTRY")
    statuses: Mapping[str, str] = field(default_factory=dict)  # by response code; a value label takes precedence
    has_scored_file: bool = True
    has_omitted_code: bool = True
    has_fixed_booklets: bool = True  # BOOKID determines which items a student was given
    # By name pattern of an additional file: the country whose rows in it do not match the main file's students.
    unmatched_countries: Mapping[str, str] = field(default_factory=dict)


def _build_file_patterns(year: int, students: str, responses: str, school: str, home: str) -> dict[str, str]:
    """Return the kind by name pattern for a cycle's four fixed-width files and their control files."""
    control = f"pisa{year}_spss_"
    return {
        f"{students}|{control}student": "students",
        f"{responses}|{control}(scored_)?cog": "responses",
        f"{school}|{control}school": "school",
        f"{home}|{control}parent": "home",
    }


def _create_2000_cycle(files: Mapping[str, str], *marker_columns: str) -> PisaCycle:
    """Return a sample of PISA 2000, which uses COUNTRY because its CNT may be truncated."""
    return PisaCycle(files, marker_columns, ("COUNTRY",), _UNSCORED_STATUSES, has_scored_file=False)


# The first entry that matches a file name or a marker column is used. An unlisted cycle is read like the one before it.
PISA = {
    "pisa2025": PisaCycle({}, ("PV1CMPS",), statuses=_TEXT_STATUSES, has_omitted_code=False, has_fixed_booklets=False),
    "pisa2022": PisaCycle(has_fixed_booklets=False),
    "pisa2018": PisaCycle(has_fixed_booklets=False),
    "pisa2015": PisaCycle(unmatched_countries={r"cy6_ms_cm2_": "ALB"}),
    "pisa2012": PisaCycle(
        _build_file_patterns(2012, "int_stu12", "int_cog12", "int_scq12", "int_pa[qr]12"), ("PV1MACC", "PM033Q01")
    ),
    "pisa2009": PisaCycle(
        _build_file_patterns(2009, "int_st[qu]09", "int_cog09", "int_sc[hq]09", "int_pa[qr]09"), ("PV1READ4", "R458Q01")
    ),
    "pisa2006": PisaCycle(
        _build_file_patterns(2006, "int_stu06", "int_cogn06", "int_sch06", "int_par06"), ("PV1SUPP", "S408QNA")
    ),
    "pisa2003": PisaCycle(
        _build_file_patterns(2003, "int_stui_2003", "int_cogn_2003", "int_schi_2003", "int_par03"), ("PV1PROB", "X603Q01"),
        statuses=_UNSCORED_STATUSES, has_scored_file=False,
    ),
    "pisa2000-math": _create_2000_cycle({"intstud_math|pisa2000_spss_student_math": "students"}, "CNTMFAC"),
    "pisa2000-science": _create_2000_cycle({"intstud_scie|pisa2000_spss_student_scie": "students"}, "CNTSFAC"),
    "pisa2000": _create_2000_cycle(_build_file_patterns(2000, "intstud_read", "intcogn", "intscho", "intpar"), "CNTRFAC", "S305Q01T"),
}  # fmt: skip

# From 2015 a name has the cycle's number, the sample and the instrument. VNM, QMC and CM2 are additions to the sample.
PISA_NAME = r"cy0?(?P<number>\d{1,2})_?(?:ms[up]?|vnm)(?:_cm[b2]|_qmc)?_(?P<instrument>\w+)"
PISA_INSTRUMENTS = {
    r"stu_(qqq|pvs|puf|\d{8})": "students",
    r"stu_cog|cog_(puf|\d{8})": "responses",
    r"sch_(qqq|puf|\d{8})": "school",
}
PISA_OTHER_INSTRUMENTS = {
    r"cog_process|stu_(tt|ttm|tim|qtm)": "timing and process data",
    r"tch": "teachers",
    r"ldw": "responses of Learning in the Digital World, whose plausible values are in the student file",
}
PISA_OTHER_SAMPLES = r"(cba|fin|era)_[a-z]{3}\d\d|cy\d+\w*_(stu|flt|crt|fla|tch|sch)_"
PISA_ADDITION = r"cy\d+_?(ms[up]?_(cm2|qmc)|vnm)_"

IEA = {
    **{f"m{cycle}": f"timss{1991 + 4 * cycle}-g{{grade}}" for cycle in range(1, 10)},
    **{f"r{cycle}": f"pirls{1996 + 5 * cycle}" for cycle in range(1, 10)},
    "b4": "timss2007-g{grade}-bridge",
    "b7": "timss2019-g{grade}-bridge",
    "z7": "timss2019-g{grade}-psi",
    "n1": "timss2015-g{grade}-numeracy",
    "a5": "pirls2021-bridge",
    "l1": "pirls2011-prepirls",
    "l2": "pirls2016-literacy",
    "e1": "pirls2016-epirls",
    "b1": "timss-pirls2011",
}
IEA_NAME = r"(?P<population>[ab])(?P<instrument>[st][a-z]|cg)(?P<country>[a-z0-9]{3})(?P<cycle>[a-z]\d)"
IEA_INSTRUMENTS = {"sa": "responses", "sg": "students", "sh": "home", "cg": "school"}
IEA_OTHER_INSTRUMENTS = {"sr": "scoring reliability", "st": "student-teacher links", "sp": "process data"}
# Studies that share the IEA's naming: a pattern of their files' names, and columns that only they have.
IEA_OTHER_STUDIES = {
    "ICILS": (r"b(sg|cg|tg)\w{3}i\d", ("PV1CIL",)),
    "ICCS": (r"[ij](s[aegrl]|cg|tg|nc)\w{3}c\d", ("PV1CIV",)),
    "TALIS": (r"[abcp](cg|tg)\w{3}t\d", ()),
    "REDS": (r"b(sg|cg|tg)\w{3}v\d", ()),
    "TIMSS Advanced": (r"[mp](s[agrt]|cg|t[mp])\w{3}m\d", ("MSMMAT01", "PSPPHY01")),
    "TIMSS Longitudinal": (r"[ab]([st][a-z]|cg)\w{3}m\dl", ("ASMMAT11", "BSMMAT11")),
}

# TIMSS 1995 tested several grades. Trends use the upper one, IDGRADER 2, except in the countries listed below.
# Each entry is a column and the value that selects the grade.
TREND_GRADE_OF_1995 = ("IDGRADER", 2)
OTHER_TREND_GRADES_OF_1995 = {
    "timss1995-g4": {"SVN": ("IDGRADER", 1), "AUS": ("IDGRADE", 4)},
    "timss1995-g8": {"SVN": ("IDGRADER", 1), "AUS": ("IDGRADE", 8), "SWE": ("IDGRADER", 3), "COL": ("IDGRADER", 1)},
}


def get_pisa_cycle(survey: str) -> PisaCycle:
    """Return the conventions of `survey`. Without a year in its name, only the files' labels are used."""
    year = Survey.from_name(survey).year or 0
    earlier_cycles = (cycle for name, cycle in PISA.items() if int(name[4:8]) <= year)
    return PISA.get(survey) or next(earlier_cycles, PisaCycle())


def get_pisa_survey_name(number: int) -> str:
    """Return the survey of the cycle `number`. Cycle 8 was a year late, and from cycle 9 the interval is 4 years."""
    if number < 8:
        return f"pisa{1997 + 3 * number}"
    return "pisa2022" if number == 8 else f"pisa{2025 + 4 * (number - 9)}"
