"""Profile analysis under the models gpcm and 3pl, where expected profiles depend on the latent distribution."""

from dataclasses import replace

import duckdb
import numpy as np
import pandas as pd
import pytest

from tests.cli_runner import query
from warehouse.load_pipeline import Load, load
from warehouse.simulation.design import Design, Effect, create_countries
from warehouse.simulation.tables import write_tables

NO_DIF = Design(create_countries(25, -1.8, 1.2), 3000, model="3pl", school_size=15)
LOW_ABILITY = replace(NO_DIF, countries=dict.fromkeys(create_countries(12), -1.5), student_count=5000, sex_gap=1.5)
WITH_DIF = replace(
    NO_DIF,
    countries=create_countries(6),
    effects=[Effect("S01", "content", "quantity", 0.3), Effect("S05", "format", "multiple choice", -0.3)],
)
SETTINGS = """
scalings: {}
profiles:
  surveys:
    calibrated: {model: 3pl}
    unnamed: {group_by: []}
    weak-calibrated: {model: 3pl}
    anchored: {group_by: [escs, sex]}
"""


@pytest.fixture(scope="module")
def db(shared_warehouse):
    def load_data(db):
        designs = {
            "supplied": NO_DIF,
            "calibrated": NO_DIF,
            "weak": LOW_ABILITY,
            "weak-calibrated": LOW_ABILITY,
            "unnamed": replace(LOW_ABILITY, countries={"S01": -1.5}),
            "planted": WITH_DIF,
            "anchored": NO_DIF,
        }
        loads = [
            write_tables(
                design,
                db.parent / name,
                name,
                parameters="calibrated" not in name and name != "planted",
                plausible_values=False,
            )
            for name, design in designs.items()
        ]
        items = pd.read_csv(db.parent / "anchored/items.csv").assign(slope=lambda t: t.slope / 1.7, scale_constant=1.7)
        items.to_csv(db.parent / "truth.csv", index=False)
        items.loc[::2, ["difficulty", "step_1", "step_2", "slope", "guessing"]] = None
        items.to_csv(db.parent / "anchored/items.csv", index=False)
        (db.parent / "settings.yml").write_text(SETTINGS)
        load(db, *loads, Load([db.parent / "settings.yml"]))

    return shared_warehouse("beyond-pcm", load_data, "--select", "profiles")


@pytest.mark.parametrize(
    "rows",
    [
        "excess_percentages where survey = 'supplied'",
        "excess_percentages where survey = 'calibrated'",
        "ep_by('weak', 'sex')",
        "ep_by('weak-calibrated', 'sex')",
        "ep_by('anchored', 'escs', bins := 4)",
    ],
)
def test_without_dif_at_most_two_percent_are_significant(db, rows):
    actual = query(db, f"from {rows}")
    assert len(actual) >= 288
    assert set(actual.model) == {"3pl"}
    assert (actual.p_value < 0.01).mean() <= 0.02


def test_without_dif_profile_types_are_as_frequent_as_expected(db):
    actual = query(db, "from profile_types where survey = 'supplied' and expected > 20")
    assert np.mean((actual.observed - actual.expected) ** 2 / actual.expected) < 1


def test_simulated_dif_is_detected_under_the_model_selected_by_bic(db):
    actual = query(db, "from excess_percentages where survey = 'planted'").set_index(["country", "category"])
    assert set(actual.model) == {"gpcm"}
    for effect in WITH_DIF.effects:
        row = actual.loc[effect.country, effect.category]
        assert row.is_significant
        assert np.sign(row.ep) == np.sign(effect.logits)


def test_items_are_calibrated_onto_the_scale_and_family_of_their_anchors(db):
    true_parameters = pd.read_csv(db.parent / "truth.csv", index_col="item_id")
    actual = query(db, "from item_parameters where survey = 'anchored'").set_index("item_id").loc[true_parameters.index]
    assert list(actual.source) == ["calibrated", "supplied"] * 42
    assert list(actual.model == "3pl") == list(true_parameters.guessing > 0)
    for name, tolerance in {"difficulty": 0.08, "slope": 0.06, "guessing": 0.03}.items():
        assert np.sqrt(np.mean((actual[name] - true_parameters[name])[::2] ** 2)) < tolerance


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("'supplied', 'escs', bins := 4", "Add escs to the setting profiles.group_by"),
        ("'anchored', 'escs', bins := 3", "Use bins := 4"),
    ],
)
def test_grouping_without_a_separate_latent_distribution_is_rejected(db, call, message):
    with pytest.raises(duckdb.Error, match=message):
        query(db, f"from ep_by({call})")


def test_real_timss_files_are_profiled(official_warehouse):
    bridge = query(official_warehouse, "from excess_percentages where survey = 'timss2019-g8-bridge'")
    assert {"format", "content", "cognitive"} <= set(bridge.categorization)
    assert set(zip(bridge.model, bridge.parameter_source, strict=True)) == {("3pl", "supplied")}
    assert (
        query(official_warehouse, "from ep_by('timss2023-g8', 'sex') where value is not null").se.notna().sum()
        == 2 * 2 * 2
    )


def test_profile_analysis_fits_latent_distributions_for_groups_not_in_the_settings(db):
    """The survey `unnamed` has the same students as the first country of `weak`, whose setting group_by includes sex."""
    input_cte = (
        "with input_rows as (select survey, country, student_id, sex = 'male' as is_ahead from background_unnamed) "
    )
    actual = query(db, input_cte + "select estimate, se from profile_analysis('input_rows', group_by := ['is_ahead'])")
    expected = query(
        db, "select ep, se from ep_by('weak', 'sex') where country = 'S01' order by value, categorization, category"
    )
    np.testing.assert_allclose(actual, expected, atol=1e-3)
