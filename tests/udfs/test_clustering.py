from itertools import permutations

import duckdb
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import cdist, pdist
from sklearn import metrics
from sklearn.decomposition import FactorAnalysis

from tests.udfs.brute_force import compute_reference_calinski_harabasz
from udfs.registry import register_functions, register_macros
from udfs.typology import fuzzy, kmeans, lpa
from udfs.typology.agreement import compute_agreement
from udfs.typology.continuum import classify_structure, compute_best_normal_bic
from udfs.typology.methods import METHODS, create_methods
from udfs.typology.problem import Problem, create_canonical_sample
from udfs.typology.quality import compute_calinski_harabasz, compute_cluster_quality
from udfs.typology.sample import Sample
from udfs.typology.ward import compute_ward_linkage

seeds = st.integers(0, 10_000)
MCLUST_COLUMN_NAMES = {"classification_error": "majority_error"}  # mclust's matching is not one to one
TRUE_CENTRES = np.array([[400, 600, 500], [600, 400, 450], [500, 500, 650], [350, 350, 380]])


def simulate_clusters(n, seed, sd=25):
    random = np.random.default_rng(seed)
    true_labels = random.choice(len(TRUE_CENTRES), n, p=[0.4, 0.3, 0.2, 0.1])
    return random.normal(TRUE_CENTRES[true_labels], sd), true_labels


def create_unweighted_sample(points):
    return create_canonical_sample(points, np.ones(len(points)))


@pytest.fixture(scope="module")
def german_sample(data):
    students = pd.read_csv(data / "pisa2012/students.csv.gz").query("country == 'DEU'")
    students = students.merge(pd.read_csv(data / "reference/pisa2012_deu_clusters_by_r.csv"))
    sample, order = create_unweighted_sample(students[["PV1MATH", "PV1READ", "PV1SCIE"]].to_numpy())
    return sample, students.iloc[order]


@pytest.mark.parametrize("variances", ["equal", "free"])
def test_lpa_log_likelihood_is_at_least_that_of_mclust(german_sample, data, variances):
    expected = pd.read_csv(data / "reference/pisa2012_deu_lpa_loglik_by_mclust.csv", index_col="k")[
        f"{variances}_variances"
    ].dropna()
    sample, _ = german_sample
    for k, fit in lpa.search_class_counts(
        sample, variances == "equal", len(expected), 1, min_search_k=len(expected)
    ).items():
        densities = stats.norm.pdf(sample.points[:, None], fit.means, np.sqrt(fit.variances)).prod(axis=2)
        assert fit.log_likelihood == pytest.approx(np.log(densities @ fit.shares).sum(), abs=1e-6)
        assert fit.log_likelihood >= expected[k] - 0.01
        assert fit.converged


def test_indices_match_fpc_on_reference_partitions(german_sample, data):
    sample, students = german_sample
    expected = pd.read_csv(data / "reference/pisa2012_deu_cluster_stats_by_fpc.csv", index_col="method").rename(
        columns=MCLUST_COLUMN_NAMES
    )
    for method, quality in zip(
        expected.index,
        compute_cluster_quality(sample.points, [students[m].to_numpy() for m in expected.index]),
        strict=True,
    ):
        actual = vars(quality) | vars(
            compute_agreement(pd.crosstab(students[method], students.math_level).to_numpy(float))
        )
        assert [actual[name] for name in expected] == pytest.approx(list(expected.loc[method]), abs=1e-6, rel=0)


@given(seeds, st.integers(2, 400), st.integers(1, 5))
def test_ward_linkage_matches_scipy(seed, n, n_domains):
    points = np.random.default_rng(seed).standard_t(3, (n, n_domains))
    expected, actual = linkage(points, "ward"), compute_ward_linkage(Sample(points, np.ones(n)))
    np.testing.assert_allclose(actual.heights, expected[:, 2])
    assert metrics.rand_score(actual.cut(5), fcluster(expected, 5, "maxclust")) == 1


def test_ward_merge_costs_sum_to_the_total_sum_of_squares_with_tied_distances():
    points = np.random.default_rng(1).integers(0, 40, (20_000, 2)).astype(float)
    assert np.sum(compute_ward_linkage(Sample(points, np.ones(len(points)))).heights ** 2) / 2 == pytest.approx(
        points.var(axis=0).sum() * len(points)
    )


@given(seeds, st.integers(10, 700), st.integers(2, 6))
def test_indices_equal_their_definitions(seed, n, k):
    random = np.random.default_rng(seed)
    points, (first, second) = random.normal(size=(n, 3)), (np.arange(n) % k, random.permutation(np.arange(n) ** 2 % 7))
    for labels, quality in zip((first, second), compute_cluster_quality(points, [first, second]), strict=True):
        assert quality.silhouette == pytest.approx(metrics.silhouette_score(points, labels))
        assert quality.calinski_harabasz == pytest.approx(compute_reference_calinski_harabasz(points, labels))
        assert quality.pearson_gamma == pytest.approx(np.corrcoef(pdist(points), pdist(labels[:, None]) > 0)[0, 1])
    actual = compute_agreement(metrics.cluster.contingency_matrix(first, second).astype(float))
    assert (actual.rand, actual.adjusted_rand) == pytest.approx(
        (metrics.rand_score(first, second), metrics.adjusted_rand_score(first, second))
    )


@pytest.mark.parametrize(
    ("values", "labels"),
    [
        ([1, 2, 3], [0, 0, 0]),
        ([1, 2, 3], [0, 1, 2]),
        ([1, 1, 2, 2], [0, 0, 2, 2]),
        ([0.1, 0.1, 0.1, 0.7], [0, 0, 0, 1]),
    ],
)
def test_calinski_harabasz_is_nan_for_one_cluster_or_without_variance_within_clusters(values, labels):
    assert np.isnan(compute_calinski_harabasz(np.array(values, float)[:, None], np.array(labels)))


@given(seeds)
def test_integer_weights_are_equivalent_to_repeated_rows(seed):
    points, _ = simulate_clusters(150, seed, sd=60)
    weights = np.random.default_rng(seed).integers(1, 4, len(points))
    weighted, repeated = (
        Sample(points, weights.astype(float)),
        Sample(points.repeat(weights, axis=0), np.ones(weights.sum())),
    )
    for method in (kmeans, fuzzy):
        np.testing.assert_allclose(
            method.fit_from_start(weighted, TRUE_CENTRES * 1.0).centres,
            method.fit_from_start(repeated, TRUE_CENTRES * 1.0).centres,
            atol=1e-2,
        )
    for equal_variances in (True, False):
        start = lpa.Mixture(np.full(4, 0.25), TRUE_CENTRES * 1.0, np.full((4, 3), 3000.0), equal_variances)
        first, second = lpa.fit_from_start(weighted, start), lpa.fit_from_start(repeated, start)
        np.testing.assert_allclose(first.means, second.means, atol=1e-2)
        np.testing.assert_array_equal(
            first.compute_memberships(points).argmax(axis=1), second.compute_memberships(points).argmax(axis=1)
        )
    assert (
        metrics.rand_score(compute_ward_linkage(weighted).cut(4).repeat(weights), compute_ward_linkage(repeated).cut(4))
        == 1
    )


def test_fuzzy_centres_satisfy_bezdeks_equations():
    points, _ = simulate_clusters(500, 1, sd=70)
    fit = fuzzy.fit_from_start(Sample(points, np.ones(500)), TRUE_CENTRES * 1.0)
    inverse_distances = cdist(points, fit.centres) ** -2
    squares = (inverse_distances / inverse_distances.sum(axis=1, keepdims=True)) ** 2
    np.testing.assert_allclose(fit.centres, squares.T @ points / squares.sum(axis=0)[:, None], atol=1e-2)
    assert fit.criterion == pytest.approx((squares / inverse_distances).sum())


@given(seeds)
def test_classification_error_is_that_of_the_best_permutation(seed):
    table = np.random.default_rng(seed).integers(1, 30, (4, 5)).astype(float)
    max_matches = max(table[range(4), columns].sum() for columns in permutations(range(5), 4))
    assert compute_agreement(table).classification_error == pytest.approx(1 - max_matches / table.sum())


def test_a_skewed_distribution_without_types_is_a_continuum():
    for correlation in (0.0, 0.5, 0.85):
        normal = np.random.default_rng(2).multivariate_normal(
            np.zeros(3), correlation + (1 - correlation) * np.eye(3), 4000
        )
        assert classify_structure(
            create_unweighted_sample(400 + 100 * np.exp(0.5 * normal))[0], True, 20, 1
        ).is_continuum


def test_at_most_5_percent_of_normal_samples_are_classified_as_types():
    random, classifications = np.random.default_rng(5), []
    random_designs = zip(
        random.integers(2, 9, 36),
        0.9 * random.random(36) ** 2,
        random.choice([500, 500, 2000, 2000, 10_000], 36),
        strict=True,
    )
    for d, correlation, n in [*[(8, 0.15, 2000)] * 4, *random_designs]:
        points = random.multivariate_normal(np.zeros(d), correlation + (1 - correlation) * np.eye(d), n)
        sample, _ = create_canonical_sample(points, random.lognormal(0, random.choice([0, 0.8]), n))
        classifications.append(classify_structure(sample, True, 8, 1).is_continuum)
    assert all(classifications[:4])
    assert np.mean(classifications) >= 0.95


@pytest.mark.parametrize(("d", "k", "n"), [(2, 3, 500), (3, 4, 500), (5, 2, 2000), (8, 3, 500), (8, 5, 2000)])
def test_planted_types_are_not_a_continuum(d, k, n):
    random = np.random.default_rng(d)
    centres = 4 * np.eye(max(d, k))[:k, :d] + 2 * random.random((k, d))
    assert not classify_structure(
        create_unweighted_sample(random.normal(centres[random.integers(k, size=n)]))[0], True, 8, 1
    ).is_continuum


def test_factor_model_bic_matches_scikit_learn():
    points = np.random.default_rng(1).multivariate_normal(np.zeros(8), 0.3 + 0.7 * np.eye(8), 1000)
    expected = -2000 * FactorAnalysis(1, tol=1e-8, svd_method="lapack").fit(points).score(points) + 24 * np.log(1000)
    assert compute_best_normal_bic(np.cov(points.T, ddof=0), 1000) == pytest.approx(expected, abs=1e-3)


def test_the_bootstrap_test_rejects_up_to_the_planted_k_and_not_beyond():
    methods = create_methods(Problem(create_unweighted_sample(simulate_clusters(400, 3)[0])[0], max_k=5, bootstrap=39))
    p = {candidate.k: candidate.blrt_p for candidate in methods["lpa"].list_candidates()}
    assert p[2] == p[3] == p[4] == 1 / 40
    assert p[5] > 0.05


@pytest.mark.parametrize("method", METHODS)
def test_clusters_in_sql_depend_on_neither_row_order_nor_threads(method, monkeypatch):
    connection = duckdb.connect()
    register_functions(connection)
    register_macros(connection)
    table = pd.DataFrame(simulate_clusters(1500, 4, sd=90)[0], columns=["a", "B", "c"]).assign(
        id=range(1500), w=lambda t: 1 + t.id % 3
    )
    table.loc[0, "a"] = None
    results = []
    for threads, rows in (("1", table), ("4", table.sample(frac=1, random_state=1))):
        monkeypatch.setenv("ILSA_THREADS", threads)
        connection.register("t", rows)
        query = f"from clustered('t', ['a', 'b', 'c'], method := '{method}', k := 6, weights := 'w') order by id"
        results.append(connection.execute(query).df())
    pd.testing.assert_frame_equal(*results, check_exact=True)
    assert results[0].cluster.isna().tolist() == [True] + [False] * 1499


@pytest.mark.parametrize(
    ("rows", "arguments", "cause"),
    [
        (20, "['x', 'y']", "20 students"),
        (90, "['x', 'one']", "the same for all students"),
        (90, "['x', 'z']", "lacks one of the columns"),
        (90, "['y'], k := 4", "at most 3 clusters"),
        (90, "['y'], k := 3", "collapsed"),
        (90, "['x'], method := 'dbscan'", "must be one of"),
    ],
)
def test_invalid_clustering_input_raises_an_error_with_its_cause(run_sql, rows, arguments, cause):
    with pytest.raises(duckdb.Error, match=cause):
        run_sql(
            f"with t as (select range as x, range % 3 as y, 1 as one from range({rows})) from clustered('t', {arguments})"
        )


@pytest.mark.parametrize(
    ("arguments", "expected_k", "expected_flag"),
    [
        ("max_k := 3", 3, True),
        ("max_k := 6", 4, True),  # only two larger numbers of classes were tried
        ("max_k := 7", 4, False),
        ("max_k := 3, k := 3", 3, False),
        ("max_k := 4, method := 'ward'", 4, True),
        ("max_k := 5, method := 'ward'", 4, False),
    ],
)
def test_clustered_reports_whether_max_k_ended_the_search_for_four_planted_types(
    run_sql, arguments, expected_k, expected_flag
):
    result = run_sql(
        f"""with points as (select point[1] as a, point[2] as b, point[3] as c from unnest($1) as input_rows(point))
        from clustered('points', ['a', 'b', 'c'], {arguments})""",
        simulate_clusters(400, 3)[0].tolist(),
    )
    assert result.cluster.nunique() == expected_k
    assert set(result.reached_max_k) == {expected_flag}


@pytest.mark.parametrize(("k", "expected_flag"), [(None, True), (3, False)])
def test_a_typology_reports_whether_its_k_comes_from_a_search_that_max_k_ended(run_sql, k, expected_flag):
    result = run_sql(
        """select unnest(fit_typology(
            list({'student_key': student_key, 'weight': 1, 'draws': [[value] for value in point]}),
            {'k': $2::integer, 'max_k': 3, 'variances': 'equal', 'seed': 1, 'bootstrap': 0, 'draw': 1, 'weighted': false, 'cuts': []}
        ), max_depth := 2) from unnest($1) with ordinality as input_rows(point, student_key)""",
        simulate_clusters(100, 3)[0].tolist(),
        k,
    )
    assert (result.k.item(), result.reached_max_k.item()) == (3, expected_flag)
