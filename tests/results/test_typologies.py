"""Typologies of real and simulated students, compared with R, scikit-learn and the simulated clusters."""

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from sklearn import metrics

from tests.cli_runner import get_plain_table_options, query, run_cli
from tests.report_driver import (
    find_layout_faults,
    get_figure_values,
    get_options,
    open_report,
    select_options,
    write_report_file,
)
from tests.udfs.test_clustering import MCLUST_COLUMN_NAMES, simulate_clusters

SETTINGS = """
typologies:
  germany: {survey: pisa2012, countries: [deu], weighted: false, k: 7, max_k: 8, describe_by: [sex, anxmat], references: [GRADE]}
  both: {survey: pisa2012, domains: [science, math], draw: 2, k: 3, max_k: 4, variances: free}
  girls: {survey: pisa2012, countries: [TUR], only: {Sex: Female, GRADE: [-1, 1.0]}, k: 2, max_k: 2}
  types: {survey: made, countries: [A]}
  "it's {{ few }}": {survey: made, countries: [B]}
  constant: {survey: made, countries: [C]}
  collapsing: {survey: made, countries: [D], k: 3, variances: free}
"""
SCALES = ["MATH", "READ", "SCIE"]


@pytest.fixture(scope="module")
def db(shared_warehouse, data):
    def load_data(db):
        points, truth = simulate_clusters(2000, 1)
        country = np.repeat(["A", "B", "C", "D"], [1700, 20, 100, 180])
        points[country == "C", 1] = 500
        points[country == "D"] = points[country == "D"].round(-3) + 1
        points[0, 2] = np.nan
        simulated_students = pd.DataFrame(points, columns=[f"PV1{scale}" for scale in SCALES]).assign(
            country=country, truth=truth
        )
        simulated_students.to_csv(db.parent / "made.csv", index_label="student_id")
        (db.parent / "settings.yml").write_text(SETTINGS)
        run_cli(db, "load", "--survey", "made", "--students", db.parent / "made.csv")
        run_cli(
            db,
            "load",
            "--survey",
            "pisa2012",
            *get_plain_table_options(data / "pisa2012"),
            "--not-reached",
            8,
            db.parent / "settings.yml",
        )

    return shared_warehouse("typologies", load_data)


@pytest.fixture(scope="module")
def germany(db, data):
    """Return Germany's students with one cluster column per method, and R's clusters in columns with the suffix `_r`."""
    actual = query(db, "from cluster_assignments where typology = 'germany' and k_rule = 'fixed'")
    students = pd.read_csv(data / "pisa2012/students.csv.gz", dtype={"student_id": str}).query("country == 'DEU'")
    reference = pd.read_csv(data / "reference/pisa2012_deu_clusters_by_r.csv", dtype={"student_id": str})
    clusters = actual.pivot(index="student_id", columns="method", values="cluster").reset_index()
    weights = query(db, "select student_id, weight, sex from students where country = 'DEU'")
    return students.merge(weights).merge(clusters).merge(reference, on="student_id", suffixes=("", "_r"))


def get_scores(students, draw=1):
    return students[[f"PV{draw}{scale}" for scale in SCALES]].to_numpy()


def test_partitions_match_r_or_have_a_lower_sum_of_squares(germany):
    points = get_scores(germany)

    def compute_centres(labels):
        return pd.DataFrame(points).groupby(labels.to_numpy()).mean().to_numpy()

    assert metrics.rand_score(germany.ward, germany.ward_r) == 1
    assert metrics.rand_score(germany.fuzzy, germany.fuzzy_r) == 1
    actual, reference = (
        ((points - compute_centres(labels)[labels - 1]) ** 2).sum() for labels in (germany.kmeans, germany.kmeans_r)
    )
    assert actual <= reference * (1 + 1e-12)
    assert (germany.benchmark == germany.math_level).all()
    assert (np.diff(compute_centres(germany.kmeans).mean(axis=1)) > 0).all()


def test_ward_quality_and_agreement_match_fpc(db, data):
    expected = (
        pd.read_csv(data / "reference/pisa2012_deu_cluster_stats_by_fpc.csv", index_col="method")
        .rename(columns=MCLUST_COLUMN_NAMES)
        .loc["ward"]
    )
    actual = query(
        db,
        """from cluster_quality join cluster_agreement using (typology, method, k_rule)
        where typology = 'germany' and method = 'ward' and k_rule = 'fixed'""",
    ).set_index("reference")
    assert set(actual.index) == {"lpa", "kmeans", "fuzzy", "benchmark", "GRADE"}
    assert list(actual.loc["benchmark", expected.index]) == pytest.approx(list(expected), abs=1e-6, rel=0)


def test_by_default_each_country_has_a_typology_and_both_real_ones_are_a_continuum(real_warehouse):
    actual = query(real_warehouse, "from typologies where survey = 'pisa2012'")
    assert list(actual.typology) == ["pisa2012-DEU", "pisa2012-TUR"]
    assert list(actual.structure) == ["continuum"] * 2
    assert actual.is_parallel.all()


def test_every_method_recovers_the_simulated_clusters(db):
    [typology] = query(db, "from typologies where typology = 'types'").itertuples()
    assert (typology.k, typology.structure, typology.is_parallel, typology.n_dropped) == (4, "types", False, 1)
    actual = query(
        db,
        "from cluster_assignments join background_made using (student_id) where typology = 'types' and method <> 'benchmark'",
    )
    assert actual.groupby(["method", "k_rule"]).ngroups == 8
    for _, partition in actual.groupby(["method", "k_rule"]):
        assert metrics.adjusted_rand_score(partition.truth, partition.cluster) > 0.95


def test_benchmark_cluster_percentages_equal_the_competency_levels(db):
    clusters = query(
        db,
        "from cluster_profiles where typology = 'germany' and method = 'benchmark' and k_rule = 'free' and domain = 'math'",
    )
    levels = query(db, "from competency_levels where country = 'DEU' and domain = 'math'")
    np.testing.assert_allclose(clusters[["percent", "percent_se"]], levels[["percent", "se"]])


def test_stability_profiles_and_backgrounds_follow_from_classifying_every_value(db, germany):
    centres = pd.DataFrame(get_scores(germany)).groupby(germany.kmeans).mean().to_numpy()
    by_draw = np.array([1 + cdist(get_scores(germany, draw), centres).argmin(axis=1) for draw in range(1, 6)])
    where = "where typology = 'germany' and method = 'kmeans' and k_rule = 'fixed'"
    np.testing.assert_allclose(
        query(db, f"from cluster_assignments {where} order by student_id").stability,
        (by_draw[1:] == by_draw[0]).mean(axis=0),
    )
    np.testing.assert_allclose(query(db, f"from cluster_profiles {where}")["mean"], centres.ravel())

    weights = germany[["weight", *(f"W_FSTR{r}" for r in range(1, 81))]].to_numpy()
    actual = query(db, f"from cluster_backgrounds {where} and cluster = 3").fillna({"value": "mean"}).set_index("value")
    for value, column, x in (
        ("female", "percent", 100.0 * (germany.sex == "female")),
        ("mean", "mean", germany.ANXMAT),
    ):
        members = (by_draw == 3) & x.notna().to_numpy()
        results = (members * x.fillna(0).to_numpy()) @ weights / (members @ weights)
        variance = ((results[:, 1:] - results[:, :1]) ** 2).sum(axis=1).mean() / 20 + 1.2 * results[:, 0].var(ddof=1)
        assert list(actual.loc[value, [column, "se"]]) == pytest.approx([results[:, 0].mean(), np.sqrt(variance)])


def test_multi_country_typology_uses_the_configured_domains_and_draw(db):
    [typology] = query(db, "from typologies where typology = 'both'").itertuples()
    assert (typology.n_students, typology.k, typology.domains) == (9849, 3, "science, math")
    actual = query(
        db,
        """select min(value) as lowest from cluster_assignments join plausible_values using (survey, country, student_id)
        where typology = 'both' and method = 'benchmark' and domain = 'science' and draw = 2 and cluster = 2""",
    )
    assert 334.94 <= actual.lowest[0] < 336


def test_status_reports_why_a_typology_was_not_fitted(db):
    status = run_cli(db, "status").stdout
    assert "it's {{ few }}: it was not fitted: it has 20 students" in status
    assert "constant: it was not fitted: its domain number 2 is the same for all students" in status
    assert "collapsing: lpa has no fixed solution" in status
    assert set(query(db, "from typologies").typology) == {"germany", "girls", "both", "types", "collapsing"}


def test_search_that_reaches_max_k_is_reported(db):
    """`types` has four simulated classes and the default max_k. `girls` has max_k 2, but its k is set."""
    reached_max_k = query(db, "from typologies").set_index("typology").reached_max_k
    assert not reached_max_k[["types", "girls"]].any()
    notes = query(db, "from notes where contains(note, 'reached its limit')").note
    assert notes.str.startswith(
        "girls: the search for the free k of lpa, ward, kmeans, fuzzy reached its limit of 2"
    ).any()
    assert not notes.str.startswith("types:").any()


def test_setting_only_filters_the_students(db, data):
    students = pd.read_csv(data / "pisa2012/students.csv.gz", dtype={"student_id": str})
    students = students.merge(query(db, "select country, student_id, sex from students"))
    expected = students.query("country == 'TUR' and sex == 'female' and GRADE in (-1, 1)").student_id
    assert set(query(db, "from cluster_assignments where typology = 'girls'").student_id) == set(expected)


def test_means_over_cluster_draws_equal_cluster_backgrounds(db):
    where = "where typology = 'germany' and method = 'lpa' and k_rule = 'fixed'"
    actual = query(
        db,
        f"""with input_rows as (from cluster_draws join background_pisa2012 using (survey, country, student_id) {where})
        select estimate, se from means('input_rows', ['ANXMAT'], group_by := ['cluster']) where statistic = 'mean'""",
    )
    expected = query(db, f"select mean, se from cluster_backgrounds {where} and variable = 'ANXMAT' order by cluster")
    np.testing.assert_allclose(actual, expected)


def test_report_states_the_population_of_a_typology_and_labels_benchmark_clusters_by_level(browser, db):
    with open_report(browser, write_report_file(db), "survey=pisa2012&country=TUR") as page:
        assert get_options(page, "typology") == ["girls", "both"]
        assert "Türkiye, only sex: female" in page.inner_text("#summary").replace("Sex: Female", "sex: female")
        select_options(page, typology="both")
        assert "none of its figures is of Türkiye alone" in page.inner_text("#typologies")
        assert "Germany and Türkiye together" in page.inner_text("#figure-profiles-lpa figcaption")
        select_options(page, country="DEU", typology="germany")
        assert "the means and the bands are unweighted" in page.inner_text("#figure-profiles-ward")
        shares = (
            get_figure_values(page, "profiles-benchmark").drop_duplicates("Group").set_index("Group")["Percent of all"]
        )
        levels = query(db, "from competency_levels where country = 'DEU' and domain = 'math'")
        assert shares.to_dict() == dict(zip(levels.label.str.capitalize(), levels.percent.round(1), strict=True))
        assert find_layout_faults(page) == []
        select_options(page, survey="made", country="B")
        assert "has no mean in mathematics" in page.inner_text("#achievement")
        assert "no sampling weights" in page.inner_text("#figure-means")
        assert "Weighted" not in page.inner_text("main")
