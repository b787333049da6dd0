"""Profile analysis of simulated surveys under the partial credit model, with and without differential item functioning (DIF)."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from tests.cli_runner import query, run_cli
from warehouse.load_pipeline import Load, load
from warehouse.simulation.design import Design, Effect, create_countries
from warehouse.simulation.survey import simulate_countries, simulate_items
from warehouse.simulation.tables import write_tables

NO_DIF = Design(create_countries(170), student_count=1000, school_size=8, has_word_count=True)
WITH_DIF = Design(
    create_countries(6),
    student_count=3000,
    effects=(
        Effect("S02", "format", "multiple choice", 0.3),
        Effect("S04", "content", "quantity", -0.3),
        Effect("S06", "competency", "reflection", 0.5, sex="female"),
    ),
)
# Each set of countries has a separate version of the items, as with computer-based and paper-based tests.
VERSIONS = {"C": ["S01", "S03"], "P": ["S04", "S05"], "V": ["S02"]}
UNLINKED = Design(create_countries(5), student_count=3000)
SETTINGS = """
scalings: {}
profiles:
  surveys:
    supplied: {cuts: {word_count: [50, 100]}}
    calibrated: {cuts: {word_count: [50, 100]}, model: pcm}
    dropped: {omitted: dropped, exclude_items: [m100q01], max_missing: 3, min_correct: 5}
    germany: {model: pcm}
"""


def split_into_item_versions(request):
    responses, items = pd.read_parquet(request.responses[0]), pd.read_csv(request.items[0])
    responses = responses.drop(columns="booklet")
    pd.concat(
        responses[responses.country.isin(countries)].rename(columns={name: version + name for name in items.item_id})
        for version, countries in VERSIONS.items()
    ).to_parquet(request.responses[0])
    pd.concat(items.assign(item_id=version + items.item_id) for version in VERSIONS).to_csv(
        request.items[0], index=False
    )
    return request


@pytest.fixture(scope="module")
def db(shared_warehouse, data):
    def load_data(db):
        directory = db.parent
        (directory / "settings.yml").write_text(SETTINGS)
        germany = pd.read_csv(data / "pisa2012/responses.csv", dtype=str).query("country == 'DEU'")
        germany.drop(columns="weight").assign(unused=None).to_csv(directory / "germany.csv", index=False)
        items = pd.read_csv(data / "pisa2012/items.csv").query("domain == 'math'")
        items = pd.concat([items, items[:1].assign(item_id="unused")])
        items[["item_id", "domain", "format"]].to_csv(directory / "items.csv", index=False)
        load(
            db,
            write_tables(NO_DIF, directory / "a", "supplied", plausible_values=False),
            write_tables(
                NO_DIF, directory / "b", "calibrated", parameters=False, replicates=False, plausible_values=False
            ),
            write_tables(WITH_DIF, directory / "c", "planted", parameters=False),
            write_tables(replace(WITH_DIF, student_count=300), directory / "d", "dropped"),
            split_into_item_versions(
                write_tables(UNLINKED, directory / "e", "apart", parameters=False, plausible_values=False)
            ),
            Load([], "germany", [directory / "germany.csv"], [directory / "items.csv"], codes={"not_reached": ["8"]}),
            Load([directory / "settings.yml"]),
        )

    return shared_warehouse("simulated-profiles", load_data, "--select", "profiles")


@pytest.mark.parametrize(("survey", "max_coverage"), [("supplied", 97), ("calibrated", 100)])
def test_without_dif_95_percent_of_intervals_cover_zero(db, survey, max_coverage):
    actual = query(db, f"from excess_percentages where survey = '{survey}'")
    assert len(actual) >= 2000
    assert 93 <= 100 * (actual.ep.abs() < 1.96 * actual.se).mean() <= max_coverage


def test_simulated_dif_is_detected_with_its_sign(db):
    actual = query(db, "from excess_percentages where survey = 'planted'").set_index(["country", "category"])
    for effect in WITH_DIF.effects:
        row = actual.loc[effect.country, effect.category]
        assert row.is_significant
        assert np.sign(row.ep) == np.sign(effect.logits)
    assert set(actual.model) == {"pcm"}  # selected by BIC


def test_dif_in_one_sex_is_detected_only_in_that_group(db):
    actual = query(db, "from ep_by('planted', 'sex') where country = 'S06' and category = 'reflection'").set_index(
        "value"
    )
    assert actual.ep["female"] > 10
    assert abs(actual.ep["male"]) < 4 * actual.se["male"]


def test_calibration_matches_tam(db, data):
    expected = pd.read_csv(data / "reference/pisa2012_deu_math_pcm_by_tam.csv", index_col="item_id")
    actual = query(db, "from item_parameters where survey = 'germany'").set_index("item_id")
    pd.testing.assert_frame_equal(actual.loc[expected.index, expected.columns], expected, atol=0.01, rtol=0)
    fit = query(db, "from intermediate.int_calibrations where survey = 'germany'").iloc[0]
    assert -2 * fit.log_likelihood == pytest.approx(129_831.8, abs=0.1)
    assert fit.variance == pytest.approx(1.633, abs=0.002)


def test_self_calibrated_country_has_a_note_and_group_results_but_no_excess_percentages(db):
    assert query(db, "from excess_percentages where survey = 'germany'").empty
    assert "one country calibrated the items" in run_cli(db, "status").stdout
    assert len(query(db, "from ep_by('germany', 'sex')")) == 6


def test_only_countries_with_common_items_have_profile_results(db):
    for view in ("excess_percentages", "profile_types", "item_residuals", "profile_analysis('apart')"):
        actual = query(db, f"select distinct country from {view} where survey = 'apart'")
        assert set(actual.country) == {*VERSIONS["C"], *VERSIONS["P"]}, view
    assert "math is left out of excess_percentages for S02:" in run_cli(db, "status").stdout
    stored, computed = (
        query(db, f"select q_value from {view} where survey = 'apart' order by country, categorization, category")
        for view in ("excess_percentages", "profile_analysis('apart')")
    )
    np.testing.assert_allclose(computed, stored)


def test_each_set_of_linked_countries_has_a_separate_scale_origin(db):
    actual, items = (
        query(db, "from item_parameters where survey = 'apart'").set_index("item_id"),
        simulate_items(UNLINKED),
    )
    means = {
        sample.name: np.average(sample.theta[:, 0], weights=sample.weight)
        for sample in simulate_countries(UNLINKED, items)
    }
    for version, countries in VERSIONS.items():
        shift = np.mean(items.difficulty.to_numpy() - actual.difficulty[version + items.item_id].to_numpy())
        assert shift == pytest.approx(np.mean([means[country] for country in countries]), abs=0.05)


def test_unadministered_item_has_no_category(db):
    all_items, categorized_items = (
        set(query(db, f"from {view} where survey = 'germany'").item_id) for view in ("items", "item_categories")
    )
    assert all_items - categorized_items == {"unused"}


def test_cuts_bin_a_numeric_categorization(db):
    actual = query(db, "select distinct category from excess_percentages where categorization = 'word_count'")
    assert set(actual.category) == {"up to 50", "over 50 up to 100", "over 100"}


def test_inclusion_uses_the_per_survey_settings(db):
    responses = pd.read_parquet(db.parent / "d/responses.parquet")
    points = pd.read_csv(db.parent / "d/items.csv", index_col="item_id").max_score.drop("M100Q01")
    cells = responses[points.index]
    length, in_form = cells.notna().sum(axis=1), cells < 8
    score = cells.where(in_form).sum(axis=1)
    is_long = length >= 0.4 * length.max()
    is_complete = is_long & (length - in_form.sum(axis=1) <= 3)
    is_included = is_complete & (score >= 5) & (score <= in_form.astype(int) @ points - 3)
    actual = query(db, "from profile_inclusion where survey = 'dropped'")
    assert list(actual.n_short_booklet) == list((~is_long).groupby(responses.country).sum())
    assert list(actual.n_too_many_missing) == list((is_long & ~is_complete).groupby(responses.country).sum())
    assert list(actual.n_included) == list(is_included.groupby(responses.country).sum())


@pytest.mark.parametrize(
    "sql",
    [
        """with small as (select *, school_id::integer // 7 as region from background_supplied where country[2:]::integer <= 20)
        from profile_analysis('small', group_by := 'region')""",
        "from ep_by('supplied', 'booklet')",
        "from ep_gap('supplied', 'booklet', 1, 2)",
    ],
    ids=["profile_analysis", "ep_by", "ep_gap"],
)
def test_small_groups_without_dif_are_rarely_significant(db, sql):
    p_values = query(db, sql).p_value.dropna()
    assert len(p_values) > 500
    assert (p_values < 0.05).mean() <= 0.1
