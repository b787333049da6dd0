"""Profiles under the adaptive design of the PISA 2018 reading test, including swapped stages and incomplete paths."""

from dataclasses import replace

import duckdb
import numpy as np
import pandas as pd
import pyreadstat
import pytest

from tests.cli_runner import query
from tests.simulation.pisa2018_reading import read_pisa2018_reading_design
from warehouse.load_pipeline import Load, load
from warehouse.simulation.design import Design, Effect, create_countries
from warehouse.simulation.tables import write_tables

NO_DIF = Design(create_countries(150, -0.5, 0.5), 480, ["reading"], school_size=3)
EFFECT = Effect("S02", "source", "multiple", 0.3)
WITH_DIF = Design(create_countries(3, -0.5, 0.5), 2000, ["reading"], effects=[EFFECT])
WITH_OMISSIONS = Design(create_countries(1), 4000, item_count=28, booklets=[[0, 1], [1, 2], [2, 0]], omission_rate=0.2)
TWO_MODES = Design(create_countries(2), 300, item_count=20, booklets=[[0], [1]], not_reached_rate=0)
TESTLETS = ["testlet_1", "testlet_2", "testlet_3"]


def write_official_file(responses, items, path):
    """Write an SPSS file in the OECD's coding: path variables by stage, not by order, and a code per missing type."""
    frame = responses[["weight"]].assign(CNT=responses.country, CNTSTUID=responses.student_id.astype(float), BOOKID=1.0)
    frame["ST004D01T"] = np.where(responses.sex == "female", 1.0, 2.0)
    testlets = responses[TESTLETS].stack().dropna().droplevel(1)
    frame["RDESIGN"] = 1.0 + responses.testlet_2.str.startswith("R2", na=False)
    frame["RCORE_TEST"] = responses.testlet_1.str[2:].astype(float)
    for stage in "12":
        stage_testlets = testlets[testlets.str[1] == stage]
        frame[f"RS{stage}_TEST"] = stage_testlets.str[1:3].astype(float).reindex(frame.index, fill_value=0)
        frame[f"RS{stage}_LEV"] = stage_testlets.str[3].map({"L": 1.0, "H": 2.0}).reindex(frame.index, fill_value=0)
    credits = {1: {0: "No credit", 1: "Full credit"}, 2: {0: "No credit", 1: "Partial credit", 2: "Full credit"}}
    labels = {
        item.item_id: credits[item.max_score] | {8: "Not Reached", 9: "No Response"} for item in items.itertuples()
    }
    frame = frame.rename(columns={"weight": "W_FSTUWT"}).join(responses[items.item_id].astype(float))
    pyreadstat.write_sav(frame, path, variable_value_labels=labels | {"ST004D01T": {1: "Female", 2: "Male"}})


def write_survey_without_mode(directory):
    """Write a survey in which S01 is computer-based and S02 paper-based, with the same booklet numbers.

    One student of S02 has no responses, and is therefore not counted.
    """
    tables = write_tables(TWO_MODES, directory, "two-modes", plausible_values=False, replicates=False)
    items, responses = pd.read_csv(tables.items[0]), pd.read_parquet(tables.responses[0])
    responses.loc[responses.index[-1], items.item_id] = np.nan
    by_mode = [
        responses[responses.country == country].rename(columns={item_id: prefix + item_id for item_id in items.item_id})
        for country, prefix in (("S01", "C"), ("S02", "P"))
    ]
    pd.concat(by_mode).to_parquet(tables.responses[0], index=False)
    pd.concat(items.assign(item_id=prefix + items.item_id) for prefix in "CP").to_csv(tables.items[0], index=False)
    return tables


@pytest.fixture(scope="module")
def db(shared_warehouse, data):
    def load_data(db):
        directory, (items, routing) = db.parent, read_pisa2018_reading_design(data)
        options = {"plausible_values": False, "replicates": False}
        no_dif = write_tables(
            replace(NO_DIF, routing=routing),
            directory / "a",
            "no-dif",
            items=items.drop(columns="text_format"),
            **options,
        )
        with_dif = write_tables(replace(WITH_DIF, routing=routing), directory / "b", "planted", items=items, **options)
        responses = pd.read_parquet(with_dif.responses[0])
        responses.drop(columns=[*TESTLETS, "booklet"]).to_parquet(directory / "bare.parquet")
        without_paths = replace(with_dif, responses=[directory / "bare.parquet"], students=[])
        write_official_file(responses, items, directory / "CY07_MSU_STU_COG.sav")
        items.drop(columns="is_routing").assign(domain="literacy").to_csv(directory / "renamed.csv", index=False)
        blanks = write_tables(WITH_OMISSIONS, directory / "c", "blanks", **options)
        load(
            db,
            replace(blanks, codes={"not_administered": ["8", "9"]}),
            no_dif,
            write_survey_without_mode(directory / "d"),
            with_dif,
            replace(without_paths, survey="no-paths"),
            replace(without_paths, survey="as-linear"),
            Load([directory / "CY07_MSU_STU_COG.sav"], items=[directory / "renamed.csv"]),
            Load(settings={"scalings": {}, "profiles": {"surveys": {"as-linear": {"assume_linear": True}}}}),
        )

    return shared_warehouse("adaptive", load_data, "--select", "profiles")


@pytest.mark.parametrize("rows", ["true", "category = 'hard'"])
def test_without_dif_95_percent_of_intervals_cover_zero(db, rows):
    actual = query(db, f"from excess_percentages where survey = 'no-dif' and {rows}")
    assert len(actual) >= 150
    assert 93 <= 100 * (actual.ep.abs() < 1.96 * actual.se).mean() <= 97
    assert (
        actual.groupby("category").ep.mean().abs().max() < 0.6
    )  # 3 standard errors; ignoring routing gives -1.5 for "hard"


def test_without_dif_profile_types_and_residuals_match_their_expectation(db):
    types = query(
        db,
        "select sum(observed) as observed, sum(expected) as expected from profile_types where survey = 'no-dif' group by categorization, profile_type",
    )
    assert np.mean((types.observed - types.expected) ** 2 / types.expected) < 1.5
    items = query(
        db,
        "select sum(residual * n) / sqrt(sum(pow(se * n, 2))) as z from item_residuals where survey = 'no-dif' and se > 0 group by item_id",
    )
    assert len(items) > 200
    assert 0.8 < items.z.std() < 1.25


def test_simulated_dif_is_detected(db):
    actual = query(db, "from excess_percentages where survey = 'planted' and is_significant and category = 'multiple'")
    assert list(actual.country) == [EFFECT.country]
    assert actual.ep.item() > 0


def test_paths_of_an_official_file_apply_to_a_renamed_domain(db):
    sql = "select n, ep from excess_percentages where survey = '{}' order by categorization, category, country"
    np.testing.assert_allclose(query(db, sql.format("pisa2018")), query(db, sql.format("planted")), atol=1e-6)


def test_inferred_routing_items_match_the_design(db, data):
    items, routing = read_pisa2018_reading_design(data)
    steps = query(
        db,
        """from intermediate.int_routes join (select distinct domain_key, path_key, testlets from intermediate.int_student_paths)
        using (domain_key, path_key) where survey = 'no-dif'""",
    )
    for step in steps.itertuples():
        assert set(step.item_ids) == set(routing.get_item_ids(step.testlets[: step.stage + 1])) & set(
            items.item_id[items.is_routing]
        )


def test_adaptive_booklet_consists_of_the_testlets_of_its_path(db, data):
    _, routing = read_pisa2018_reading_design(data)
    booklets = query(db, "from booklets where survey = 'no-dif'")
    assert booklets.is_adaptive.all()
    assert list(booklets.n_items) == [len(routing.get_item_ids(name.split(" > "))) for name in booklets.booklet]
    assert list(booklets.is_long_enough) == [" > " in name for name in booklets.booklet]


def test_paper_and_computer_booklets_are_distinguished_without_a_mode_column(db):
    booklets = query(db, "from booklets where survey = 'two-modes' order by booklet")
    assert list(booklets.booklet) == ["1", "1 (paper)", "2", "2 (paper)"]
    assert list(booklets.n_items) == [10] * 4
    assert booklets.n_students[booklets.booklet.str.contains("paper")].sum() == TWO_MODES.student_count - 1
    inclusion = query(db, "from profile_inclusion where survey = 'two-modes' order by country")
    assert list(inclusion.n_too_many_missing) == [0, 0]


def test_ability_dependent_forms_are_profiled_as_linear_only_with_assume_linear(db):
    expected_surveys = {"no-dif", "planted", "pisa2018", "as-linear", "blanks", "two-modes"}
    assert set(query(db, "from profile_inclusion").survey) == expected_surveys
    assert "depends on their ability" in " ".join(query(db, "from notes where survey = 'no-paths'").note)


@pytest.mark.parametrize(
    ("arguments", "stored"),
    [("", "excess_percentages where survey = 'planted'"), (", group_by := ['sex']", "ep_by('planted', 'sex')")],
)
def test_profile_analysis_equals_the_stored_profiles(db, arguments, stored):
    actual = query(
        db, f"select estimate, se, n, p_value, q_value from profile_analysis('planted'{arguments}) order by n, estimate"
    )
    np.testing.assert_allclose(
        actual, query(db, f"select ep, se, n, p_value, q_value from {stored} order by n, ep"), atol=1e-7
    )


def test_categorization_from_a_query_equals_the_loaded_one(db):
    categories_cte = """with custom_categories as (
        select item_id, difficulty > median(difficulty) over () as is_hard from item_parameters where survey = 'planted'
    ) """
    actual = query(
        db,
        categories_cte
        + "select estimate, se from profile_analysis('planted', categories := 'custom_categories') where category = 'true'",
    )
    expected = query(
        db, "select ep, se from excess_percentages where survey = 'planted' and category = 'hard' order by country"
    )
    np.testing.assert_allclose(actual, expected, atol=1e-7)


@pytest.mark.parametrize(
    ("categories", "message"),
    [
        ("select 'CR424Q02X' as item_id, 'a' as kind", "the item CR424Q02X, which no survey has"),
        ("select 'CR424Q02S' as item, 'a' as kind", "needs the column item_id"),
        ("select 'CR424Q02S' as item_id, unnest(['a', 'b']) as kind", "several values of kind"),
        ("select distinct item_id, 'a' as kind from items", "No categorization divides"),
        ("select survey, item_id, difficulty from item_parameters", "Cut a numeric column into ranges"),
    ],
)
def test_invalid_categories_are_rejected(db, categories, message):
    with pytest.raises(duckdb.Error, match=message):
        query(
            db,
            f"with custom_categories as ({categories}) from profile_analysis('planted', categories := 'custom_categories')",
        )
