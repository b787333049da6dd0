"""Very small, constant, extreme and nearly empty surveys must build, and produce either results or explanatory notes."""

from itertools import product

import numpy as np
import pandas as pd
import pytest

from tests.cli_runner import query
from tests.report_driver import find_layout_faults, get_options, open_report, select_options, write_report_file
from warehouse.load_pipeline import Load, load


def write_degenerate_survey(seed, directory):
    rng = np.random.default_rng(seed)
    student_count, item_count = rng.choice([1, 2, 5, 31, 60, 200]), rng.choice([1, 2, 4, 9, 14])
    max_scores, item_ids = rng.choice([1, 1, 2, 5], item_count), [f"i{j}" for j in range(item_count)]
    logits = rng.normal(size=(student_count, 1)) * rng.choice([0, 1, 6]) + rng.normal(size=item_count) * rng.choice(
        [0, 1, 8]
    )
    scores = rng.binomial(max_scores, 1 / (1 + np.exp(-logits))).astype(float)
    scores[rng.random((student_count, item_count)) < rng.choice([0, 0.1, 0.7])] = np.nan
    scores[rng.random((student_count, item_count)) < rng.choice([0, 0.1, 0.6])] = rng.choice([8, 9])
    countries = pd.Series(rng.choice(list("ABCDE")[: rng.choice([1, 2, 5])], student_count))
    optional_columns = {
        "weight": rng.choice([1e-3, 1, 500], student_count)
        * ~((rng.random(student_count) < 0.1) & countries.duplicated()),
        "school_id": rng.integers(0, rng.choice([1, 8]), student_count),
        "booklet": rng.choice([1, 2, None], student_count),
        "sex": rng.choice(["f", "m"], student_count),
        "constant": 1,
        "nothing": None,
    }
    selected_columns = {name: values for name, values in optional_columns.items() if rng.random() < 0.5}
    pd.DataFrame(scores, columns=item_ids).assign(country=countries, **selected_columns).to_csv(
        directory / f"{seed}.csv", index_label="student_id"
    )
    domains = rng.choice(["math", "reading"][: rng.choice([1, 2])], item_count)
    items = pd.DataFrame(
        {
            "item_id": item_ids,
            "max_score": max_scores,
            "domain": domains,
            "format": rng.choice(["multiple choice", "open", None], item_count),
        }
    )
    if rng.random() < 0.4:
        items["difficulty"] = np.where(max_scores == 1, rng.normal(size=item_count) * rng.choice([1, 10]), np.nan)
    items.to_csv(directory / f"items{seed}.csv", index=False)
    survey = rng.choice(["any", "timss", "pisa2012"]) + f"-x{seed}"
    return Load(
        [],
        survey,
        [directory / f"{seed}.csv"],
        [directory / f"items{seed}.csv"],
        codes={"omitted": ["9"], "not_reached": ["8"]},
    )


@pytest.fixture(scope="module")
def db(shared_warehouse):
    def load_data(db):
        settings = Load(settings={"profiles": {"min_correct": 1, "min_errors": 0}})
        load(db, *(write_degenerate_survey(seed, db.parent) for seed in range(16)), settings)

    return shared_warehouse("degenerate", load_data)


def test_report_renders_every_selection_without_layout_faults(browser, db):
    with open_report(browser, write_report_file(db), width=390) as page:
        for survey in get_options(page, "survey"):
            select_options(page, survey=survey)
            for domain, country in product(get_options(page, "domain"), get_options(page, "country")):
                select_options(page, domain=domain, country=country)
                assert find_layout_faults(page) == []


def test_every_survey_has_a_result_or_a_note(db):
    explained = query(db, "select survey from scaling_fit union select survey from notes where topic = 'scalings'")
    assert set(explained.survey) == set(query(db, "select distinct survey from responses").survey)
    unconverged = query(db, "select distinct survey from item_parameters where not converged order by 1")
    reported = query(
        db, "select distinct survey from notes where note like '%calibration did not converge%' order by 1"
    )
    assert list(unconverged.survey) == list(reported.survey)
