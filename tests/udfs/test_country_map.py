import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist, squareform
from sklearn.decomposition import PCA
from sklearn.manifold import smacof

from udfs.profile.country_map import fit_2d_map, fit_3d_map


def test_map_of_published_table_8_reaches_the_published_stress(data):
    table = pd.read_csv(data / "papers/pisa2003_published_ep.csv", index_col="country").drop(columns="Ps")
    actual = fit_3d_map(table.to_numpy())
    assert 0.12 < actual.stress <= 0.127
    assert actual.r_squared >= 0.908
    distances = pd.DataFrame(squareform(pdist(actual.coordinates)), table.index, table.index)
    assert distances["CZE"].drop("CZE").idxmin() == "SVK"


def test_points_in_three_dimensions_keep_their_distances_on_principal_axes():
    random = np.random.default_rng(0)
    points = random.normal(size=(12, 3)) @ random.normal(size=(3, 8))
    actual = fit_3d_map(points)
    np.testing.assert_allclose(pdist(actual.coordinates), pdist(points), atol=1e-6)
    covariance = np.cov(actual.coordinates.T)
    np.testing.assert_allclose(covariance, np.diag(np.sort(np.diag(covariance))[::-1]), atol=1e-8)


def test_3d_map_distances_match_scikit_learn():
    points = np.random.default_rng(1).normal(size=(30, 8))
    start = PCA(3).fit_transform(points)
    expected, _ = smacof(squareform(pdist(points)), n_components=3, init=start, n_init=1, max_iter=10_000, eps=1e-12)
    np.testing.assert_allclose(pdist(fit_3d_map(points).coordinates), pdist(expected), atol=1e-3)


def test_2d_map_stress_matches_scikit_learn_and_is_below_that_of_the_projected_3d_map(data):
    table = pd.read_csv(data / "papers/pisa2003_published_ep.csv", index_col="country").drop(columns="Ps")
    dissimilarities, actual = pdist(table), fit_2d_map(table.to_numpy())

    def compute_stress(points):
        return np.sqrt(
            1
            - (pdist(points) @ dissimilarities) ** 2
            / (pdist(points) @ pdist(points))
            / (dissimilarities @ dissimilarities)
        )

    reference, _ = smacof(squareform(dissimilarities), n_components=2, n_init=4, random_state=0, eps=1e-9)
    assert actual.stress == pytest.approx(compute_stress(actual.coordinates))
    assert actual.r_squared == pytest.approx(np.corrcoef(pdist(actual.coordinates), dissimilarities)[0, 1] ** 2)
    assert (
        actual.stress
        <= compute_stress(reference) + 1e-3
        < compute_stress(fit_3d_map(table.to_numpy()).coordinates[:, :2])
    )
