"""Scalings recover simulated parameters, match the R package TAM, and reject invalid settings."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from loaders.errors import Refusal
from tests.cli_runner import query, run_cli
from warehouse.load_pipeline import Load, load
from warehouse.simulation.design import Design
from warehouse.simulation.survey import simulate_countries, simulate_items
from warehouse.simulation.tables import write_tables
from warehouse.simulation.timss_pirls2011 import SUBDOMAINS

THREE_DOMAINS = Design(
    {"A": 0.0}, 4000, ("math", "reading", "science"), item_count=15, booklets=[[0]], sex_gap=0.4, not_reached_rate=0
)
EIGHT_DOMAINS = replace(THREE_DOMAINS, domains=list(SUBDOMAINS))
SETTINGS = """
typologies:
  national: {survey: three, scaling: three, max_k: 3}
scalings:
  three: {survey: three}
  three-as-one: {survey: three, dimensions: single}
  three-as-six: {survey: three, dimensions: half}
  unconditioned: {survey: three, conditioning: [], draws: 10, mean: 0, sd: 1}
  anchored: {survey: three, anchored: true, conditioning: [sex]}
  eight: {survey: eight}
  eight-as-three: {survey: eight, dimensions: subject}
  germany: {survey: germany, conditioning: []}
  unlinked: {survey: unlinked}
  uncalibrated: {survey: uncalibrated, anchored: true}
"""


@pytest.fixture(scope="module")
def db(shared_warehouse, data):
    def load_data(db):
        directory = db.parent
        loads = [
            write_tables(design, directory / name, name, plausible_values=False)
            for name, design in (("three", THREE_DOMAINS), ("eight", EIGHT_DOMAINS))
        ]
        for [path] in (request.items for request in loads):
            items = pd.read_csv(path).drop(columns=["content", "competency", "context", "format"])
            items.assign(
                subject=items.domain.str.split("_").str[0], half=items.domain + (items.index % 2).astype(str)
            ).to_csv(path, index=False)
        germany = (
            pd.read_csv(data / "pisa2012/responses.csv", dtype=str).query("country == 'DEU'").drop(columns="weight")
        )
        germany.to_csv(directory / "germany.csv", index=False)
        germany.loc[germany.index % 2 == 0, ["country", *germany.filter(like="PM1")]] = [
            "X",
            *[None] * germany.filter(like="PM1").shape[1],
        ]
        germany.loc[germany.index % 2 == 1, germany.filter(regex="PM[^1]").columns] = None
        germany.to_csv(directory / "unlinked.csv", index=False)
        for name in ("germany", "unlinked"):
            loads.append(
                Load([], name, [directory / f"{name}.csv"], [data / "pisa2012/items.csv"], codes={"not_reached": ["8"]})
            )
        items = pd.read_csv(data / "pisa2012/items.csv", usecols=["item_id", "domain"]).query("domain == 'math'")
        items.to_csv(directory / "uncalibrated.csv", index=False)
        loads.append(replace(loads[-1], survey="uncalibrated", items=[directory / "uncalibrated.csv"]))
        (directory / "settings.yml").write_text(SETTINGS)
        load(db, *loads, Load([directory / "settings.yml"]))

    return shared_warehouse("scalings", load_data)


def simulate_first_country(design):
    return next(simulate_countries(design, simulate_items(design)))


@pytest.mark.parametrize(
    ("scaling", "design"), [("three", THREE_DOMAINS), ("eight", EIGHT_DOMAINS), ("anchored", THREE_DOMAINS)]
)
def test_correlations_are_recovered(db, scaling, design):
    actual = query(db, f"from latent_correlations where scaling = '{scaling}'")
    between_sex_variance = design.sex_gap**2 / 4
    errors = actual.correlation - (design.correlation + between_sex_variance) / (1 + between_sex_variance)
    assert len(actual) == len(design.domains) * (len(design.domains) - 1)
    assert np.sqrt(np.mean(errors**2)) < 0.03
    assert abs(errors.mean()) < 0.01


@pytest.mark.parametrize(("scaling", "design"), [("three", THREE_DOMAINS), ("eight", EIGHT_DOMAINS)])
def test_group_differences_lie_within_three_standard_errors_of_the_truth(db, scaling, design):
    actual = query(db, f"from achievement_by('{scaling}', 'sex') where scaling = '{scaling}'")
    truth = simulate_first_country(design)
    for domain, theta in zip(design.domains, truth.theta.T, strict=True):
        girls, boys = (
            np.average(theta[is_in_group], weights=truth.weight[is_in_group])
            for is_in_group in (~truth.is_male, truth.is_male)
        )
        domain_rows = actual[actual.domain == domain]
        expected = 100 * (boys - girls) / np.sqrt(np.cov(theta, aweights=truth.weight))
        assert abs(domain_rows["mean"].diff().iloc[1] - expected) < 3 * np.sqrt((domain_rows.se**2).sum())
    assert actual.is_conditioned.all()


def test_omitting_a_conditioning_variable_shrinks_its_effect_and_is_flagged(db):
    actual = query(db, "from achievement_by('three', 'sex') where domain = 'math'").set_index(["scaling", "value"])
    gaps = actual["mean"].unstack().diff(axis=1)["male"]
    assert 100 * gaps["unconditioned"] < 0.95 * gaps["three"]
    assert not actual.is_conditioned["unconditioned"].any()


def test_bic_selects_the_true_dimensionality(db):
    fits = query(db, "from scaling_fit").set_index("scaling")
    assert fits.converged.all()
    assert fits.bic[["three", "three-as-one", "three-as-six"]].idxmin() == "three"
    assert fits.bic["eight"] < fits.bic["eight-as-three"]
    assert fits.n_parameters["anchored"] == 3 * 2 + 6  # intercepts, sex, and Σ


def test_germany_agrees_with_tam(db):
    [fit] = query(db, "from scaling_fit where scaling = 'germany'").itertuples()
    assert -2 * fit.log_likelihood == pytest.approx(276_807, abs=20)
    actual = query(db, "from latent_correlations where scaling = 'germany'")
    np.testing.assert_allclose(actual.query("domain_a < domain_b").correlation, [0.863, 0.917, 0.893], atol=0.015)
    np.testing.assert_allclose(actual.groupby("domain_a").variance_a.first(), [1.64, 1.47, 1.14], rtol=0.05)


def test_every_student_has_values_on_the_configured_scale_in_every_domain(db):
    actual = query(
        db,
        "select scaling, domain, count(*) as n, weighted_avg(value, weight) as mean, sqrt(weighted_avg(value * value, weight) - mean * mean) as sd from plausible_values join students using (survey, country, student_id) group by all",
    )
    for scaling, expected in {"germany": [5 * 5001, 300, 100], "unconditioned": [10 * 4000, 0, 1]}.items():
        np.testing.assert_allclose(actual[actual.scaling == scaling][["n", "mean", "sd"]], [expected] * 3, atol=1e-6)


def test_values_of_a_scaling_are_used_for_typologies_but_not_levels(db):
    assert set(query(db, "from cluster_quality where typology = 'national'").method) == {
        "lpa",
        "ward",
        "kmeans",
        "fuzzy",
    }
    assert query(db, "from competency_levels").empty


@pytest.mark.parametrize("scaling", ["unlinked", "uncalibrated"])
def test_countries_without_common_items_are_not_scaled_together(db, scaling):
    assert f"{scaling}: it was not fitted: no item of math links DEU and X" in run_cli(db, "status").stdout
    assert query(db, f"from achievement where scaling = '{scaling}'").empty


def test_responses_alone_give_typologies_in_one_build(real_warehouse):
    actual = query(real_warehouse, "from typologies where survey = 'pisa2009'")
    assert (len(actual), set(actual.scaling)) == (12, {"pisa2009"})
    assert set(query(real_warehouse, "from scaling_fit").scaling) == {"pisa2009", "pirls2011"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("scalings: {a: {survey: s, dimensions: single, anchored: true}}", "cannot be anchored"),
        ("scalings: {a: {survey: s, dimensions: formt}}", "nearest known name is format"),
        ("scalings: {official: {survey: s}}", "a survey's official plausible values"),
        ("typologies: {a: {survey: s, scaling: official}}", "has no scaling official. The known ones are s"),
        ("typologies: {a: {survey: s, countries: [AA]}}", "there is no country AA"),
        ("typologies: {a: {survey: s, domains: [maths]}}", "nearest known name is math"),
    ],
)
def test_invalid_settings_are_rejected(tmp_path, text, message):
    (tmp_path / "settings.yml").write_text(text)
    tables = write_tables(replace(THREE_DOMAINS, student_count=50), tmp_path, "s", plausible_values=False)
    with pytest.raises(Refusal, match=message):
        load(tmp_path / "ilsa.duckdb", tables, Load([tmp_path / "settings.yml"]))
