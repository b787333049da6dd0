"""Ratio multidimensional scaling of the distances between countries."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy.spatial.distance import pdist, squareform

from udfs.arrays import FloatArray

MAX_ITER = 10_000


@dataclass(frozen=True)
class MapFit:
    """An MDS solution. `r_squared` is the squared correlation of its distances with the input distances."""

    coordinates: FloatArray  # (points, axes), on principal axes
    stress: float  # Kruskal's stress-1, against the best multiple of the input distances
    r_squared: float


def fit_3d_map(points: FloatArray) -> MapFit:
    """Return the three-dimensional map of `points` (points, variables), by SMACOF from the classical solution."""
    return _fit_map(pdist(points), _project_on_principal_axes(points, 3))


def fit_2d_map(points: FloatArray) -> MapFit:
    """Return the two-dimensional map of `points` (points, variables).

    In two dimensions SMACOF has many local minima, so it starts from each pair of the first four principal axes.
    """
    axes = _project_on_principal_axes(points, 4)
    starts = [axes[:, pair] for pair in combinations(range(4), 2)]
    return min((_fit_map(pdist(points), start) for start in starts), key=lambda fit: round(fit.stress, 9))


def _fit_map(dissimilarities: FloatArray, start: FloatArray) -> MapFit:
    """Return the map of the condensed `dissimilarities`, fitted from the coordinates `start`."""
    if not dissimilarities.any():
        return MapFit(start, 0.0, 1.0)
    if not start.any():
        return MapFit(start, 1.0, 0.0)
    coordinates = _run_smacof(dissimilarities, start)
    distances = pdist(coordinates)
    stress = np.sqrt(
        max(1 - (distances @ dissimilarities) ** 2 / (distances @ distances) / (dissimilarities @ dissimilarities), 0)
    )
    return MapFit(
        _project_on_principal_axes(coordinates, start.shape[1]),
        float(stress),
        float(np.corrcoef(distances, dissimilarities)[0, 1] ** 2),
    )


def _run_smacof(dissimilarities: FloatArray, points: FloatArray) -> FloatArray:
    """Return `points` after Guttman transforms, each of which lowers the stress (de Leeuw 1977).

    scikit-learn's `smacof` gives the same coordinates, in over twice the time (benchmarks/typologies.py).
    """
    stress = np.inf
    for _ in range(MAX_ITER):
        distances = pdist(points)
        stress, previous_stress = np.sum((distances - dissimilarities) ** 2), stress
        if previous_stress - stress < 1e-12 * (distances @ distances):
            break
        ratios = squareform(
            np.divide(dissimilarities, distances, out=np.zeros(len(dissimilarities)), where=distances > 0)
        )
        points = (ratios.sum(axis=1, keepdims=True) * points - ratios @ points) / len(points)
    return points


def _project_on_principal_axes(points: FloatArray, n_axes: int) -> FloatArray:
    """Return the scores on the first `n_axes` principal axes, each signed so that its extreme score is positive."""
    centred = np.pad(points - points.mean(axis=0), ((0, 0), (0, n_axes)))
    left, values, _ = np.linalg.svd(centred, full_matrices=False)
    axes = (left * values)[:, :n_axes]
    return axes * np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(n_axes)])
