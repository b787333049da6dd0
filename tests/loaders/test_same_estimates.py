"""A survey gives the same estimates however it is saved, or is refused with options that make it do so."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest
import rdata
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from loaders.errors import Refusal
from tests.loaders.raw_tables import load_in_memory, read_students, split_hint

STUDENT_COUNT = 40
NAMES = {
    "student_id": ["IDSTUD", "CNTSTUID", "student_id", "id", "idstud"],
    "country": ["CNT", "IDCNTRY", "country", "CNT.x", "cntry", "CNTRYID"],
    "school_id": ["IDSCHOOL", "school_id", "SCHOOLID", "school"],
    "weight": ["TOTWGT", "W_FSTUWT", "weight", "stu_wgt", "TOTWGTS", "wt"],
    "sex": ["ITSEX", "ST004D01T"],
    "draw": ["BSMMAT0{}", "BSMMAT{}", "PV{}MATH"],
}


def save_survey(path, frame, labels, is_declared):
    match path.suffix:
        case ".sav":
            declared = {name: [max(codes)] for name, codes in labels.items()} if is_declared else None
            pyreadstat.write_sav(frame, path, variable_value_labels=labels, missing_ranges=declared)
        case ".dta":
            pyreadstat.write_dta(
                frame.rename(columns=lambda n: n.replace(".", "_")), path, variable_value_labels=labels
            )
        case _:  # these have no value labels, so a labelled column is saved as its words, as R's as_factor does
            frame = frame.assign(**{name: frame[name].map(codes) for name, codes in labels.items() if name != "index"})
            if path.suffix == ".csv":
                frame.to_csv(path, index=False)
            else:
                rdata.write_rds(path, frame.astype(dict.fromkeys(frame.select_dtypes("str"), object)))


def load_following_hints(arguments):
    for _ in range(3):  # the identifiers, the missing codes, then the design
        try:
            return load_in_memory(*arguments)[0]
        except Refusal as refusal:
            hint = split_hint(refusal, "If so, add:") or split_hint(refusal, "missing codes, add:")
            assert hint, refusal
            arguments = [*arguments, *hint]
    return load_in_memory(*arguments)[0]


@pytest.mark.parametrize("suffix", [".sav", ".dta", ".csv", ".rds"])
@settings(max_examples=4, phases=[Phase.generate])
@given(
    seed=st.integers(0, 2**32 - 1),
    survey=st.sampled_from(["timss2019-g8", "mine"]),
    has_labels=st.booleans(),
    code=st.sampled_from([99, 997, 9999, 999999]),
)
def test_estimates_equal_the_simulated_values(tmp_path_factory, suffix, seed, survey, has_labels, code):
    random = np.random.default_rng([seed, *suffix.encode()])
    names = {role: str(random.choice(choices)) for role, choices in NAMES.items()}
    rows = np.arange(STUDENT_COUNT)
    is_german, sex, books = rows % 2 == 0, random.integers(1, 3, STUDENT_COUNT), random.integers(1, 4, STUDENT_COUNT)
    weights, draws = random.uniform(1, 30, STUDENT_COUNT), random.normal(500, 90, (STUDENT_COUNT, 5))
    index, is_missing = random.normal(10, 2, STUDENT_COUNT), rows % 7 == 0
    countries = (276, 246) if names["country"] in ("IDCNTRY", "CNTRYID") else ("DEU", "FIN")
    frame = pd.DataFrame(
        {
            names["student_id"]: rows + 1,
            names["country"]: np.where(is_german, *countries),
            names["school_id"]: rows // 8,
            names["weight"]: weights,
            names["sex"]: sex,
            "index": np.where(is_missing, code, index),
            "books": np.where(is_missing, 9, books),
            **{names["draw"].format(number): values for number, values in enumerate(draws.T, 1)},
        }
    )
    labels = {
        names["sex"]: {1: "Girl", 2: "Boy", 9: "Omitted or invalid"},
        "index": {code: "Omitted or invalid"},
        "books": {1: "Few", 2: "Some", 3: "Many", 9: "Omitted or invalid"},
    }
    path = tmp_path_factory.mktemp("survey") / f"students{suffix}"
    save_survey(path, frame, labels if has_labels else {}, is_declared=random.random() < 0.5)

    students, background = read_students(load_following_hints(["--survey", survey, "--students", path]))

    for country, expected_rows in (("DEU", is_german), ("FIN", ~is_german)):
        records, answers = students[students.country == country], background[students.country == country]
        valid_rows, has_index = expected_rows & ~is_missing, answers["index"].notna()
        actual = [
            np.average(np.stack(records.plausible_values).mean(axis=1), weights=records.weight),
            np.average(answers["index"][has_index], weights=records.weight[has_index]),
            np.average(records.sex == "female", weights=records.weight),
            np.average(answers.books.isin([1, "Few"]), weights=records.weight * answers.books.notna()),
            records.school_id.nunique(),
        ]
        expected = [
            np.average(draws[expected_rows].mean(axis=1), weights=weights[expected_rows]),
            np.average(index[valid_rows], weights=weights[valid_rows]),
            np.average(sex[expected_rows] == 1, weights=weights[expected_rows]),
            np.average(books[valid_rows] == 1, weights=weights[valid_rows]),
            STUDENT_COUNT // 8,
        ]
        np.testing.assert_allclose(actual, expected, rtol=1e-12)
