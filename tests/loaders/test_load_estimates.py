"""Loads of ../shared/cases that are verified by an estimate. All are surveys of one warehouse."""

import pytest

from loaders.database import open_for_writing
from loaders.errors import Refusal
from tests.cli_runner import query
from tests.loaders.raw_tables import load_in_memory, split_hint

TABLES = {
    "timss2023-g8-csv": ["missing-codes-as-values/s.csv"],
    "timss2023-g8-dta": ["missing-codes-as-values/s.dta"],
    "timss2023-g8-sav": ["missing-codes-as-values/s.sav"],
    "pisa2006": ["old-pisa-as-r-factors/s.csv", "--countries", "URY"],
    "pisa2022-numbers": ["country-column-not-known/cntryid.csv"],
    "timss2023-g8-decimals": ["sex-codes-with-decimals/s.csv"],
    "timss1999-g8": ["no-student-id/s.csv"],
    "timss2011-g4": ["plausible-values-without-zero/s.csv"],
}
# These are refused, and load with the options that the refusal gives.
REFUSED_TABLES = {
    "icils2023": "weight-under-another-name/icils.csv",
    "tower": "weight-under-another-name/tower.csv",
    "pisa2022-merged": "country-column-not-known/merged.csv",
}


@pytest.fixture(scope="module")
def db(shared_warehouse, cases):
    def fill(db):
        with open_for_writing(db) as connection:
            for survey, (path, *options) in TABLES.items():
                load_in_memory("--survey", survey, "--students", cases / path, *options, connection=connection)
            for survey, path in REFUSED_TABLES.items():
                arguments = ["--survey", survey, "--students", cases / path]
                with pytest.raises(Refusal) as refusal:
                    load_in_memory(*arguments)
                load_in_memory(*arguments, *split_hint(refusal.value, "If so, add:"), connection=connection)

    return shared_warehouse("load-estimates", fill, "--select", "achievement")


@pytest.mark.parametrize(
    ("survey", "variable", "expected"),
    [
        ("timss2023-g8-csv", "BSBGHER", [("NZL", 10, 38)]),
        ("timss2023-g8-dta", "BSBGHER", [("NZL", 10, 38)]),
        ("timss2023-g8-sav", "BSBGHER", [("NZL", 10, 38)]),
        ("pisa2006", "ESCS", [("URY", -0.5, 38)]),
        ("icils2023", "cil", [("CHL", 475, 40)]),
        ("tower", "math", [("AAA", 475, 40)]),
        ("pisa2022-numbers", "math", [("DEU", 450, 20), ("FIN", 550, 20)]),
        ("pisa2022-merged", "math", [("DEU", 450, 20), ("FIN", 550, 20)]),
        ("timss1999-g8", "math", [("NZL", 500, 40)]),
        ("timss2011-g4", "math", [("NZL", 500, 40)]),
    ],
)
def test_the_mean_equals_the_simulated_value(db, survey, variable, expected):
    means = query(db, f"from means('{survey}', ['{variable}']) where statistic = 'mean' order by country")
    assert list(zip(means.country, means.estimate.round(9), means.n, strict=True)) == expected


@pytest.mark.parametrize("view", ["background_pisa2006", "background_timss2023_g8_decimals"])
def test_sex_is_read_from_words_and_from_codes_with_decimals(db, view):
    assert query(db, f"select sex from {view}").sex.value_counts().to_dict() == {"female": 20, "male": 20}
