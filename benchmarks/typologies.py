"""Times the clustering and MDS kernels against mclust, StepMix, scikit-learn and fastcluster, and whole typologies."""

import subprocess
import sys
import warnings
from itertools import combinations

import fastcluster
import numpy as np
import pandas as pd
from scipy.spatial.distance import pdist, squareform
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.manifold import smacof
from sklearn.metrics import adjusted_rand_score, silhouette_score
from sklearn.mixture import GaussianMixture
from stepmix import StepMix

from benchmarks.timing import (
    DATA_DIRECTORY,
    create_empty_directory,
    get_model_seconds,
    measure_fastest,
    print_result,
    run_ilsa,
    run_r_script,
    time_call,
)
from udfs.parallel import limit_library_threads
from udfs.profile import country_map
from udfs.typology import kmeans, lpa
from udfs.typology.agreement import compute_agreement
from udfs.typology.problem import create_canonical_sample
from udfs.typology.quality import compute_calinski_harabasz, compute_cluster_quality, compute_within_ss
from udfs.typology.ward import compute_ward_linkage
from warehouse.load_pipeline import Load, load
from warehouse.simulation.design import Design, create_countries
from warehouse.simulation.tables import write_tables


def simulate_correlated_sample(n):
    """Return `n` unweighted students in three domains that correlate at 0.85."""
    points = np.random.default_rng(1).multivariate_normal(np.full(3, 500), 1e4 * (0.85 + 0.15 * np.eye(3)), n)
    return create_canonical_sample(points, np.ones(n))[0]


def time_kernel(function):
    """Return the shortest time of `function` in seconds and its result, with BLAS on one thread as in a build."""
    with limit_library_threads():
        return measure_fastest(lambda: time_call(function))


def benchmark_mixtures_and_kmeans():
    students = pd.read_csv(DATA_DIRECTORY / "pisa2012/students.csv.gz").query("country == 'DEU'")
    sample, _ = create_canonical_sample(students[["PV1MATH", "PV1READ", "PV1SCIE"]].to_numpy(), np.ones(len(students)))
    points = sample.points
    seconds, fits = time_kernel(lambda: lpa.search_class_counts(sample, True, 20, 1, min_search_k=20))
    actual = np.array([fit.log_likelihood for fit in fits.values()])
    peer_seconds, *expected = measure_fastest(
        lambda: run_r_script("mclust.R", DATA_DIRECTORY / "pisa2012/students.csv.gz")
    )
    assert (actual >= np.array(expected) - 0.01).all()
    print_result(
        "LPA, k = 1 to 20, equal variances, 5,001 × 3",
        seconds,
        "mclust at 1e-10",
        peer_seconds,
        "Log-likelihood at least as high at every k",
    )

    # Neither of these has equal diagonal variances. The tolerance is per student.
    seconds, fits = time_kernel(lambda: lpa.search_class_counts(sample, False, 12, 1, min_search_k=12))
    actual = np.array([fit.log_likelihood for fit in fits.values()])
    peers = {
        "scikit-learn": lambda k: GaussianMixture(k, covariance_type="diag", tol=1e-8, max_iter=20_000, random_state=1),
        "StepMix": lambda k: StepMix(
            k, measurement="gaussian_diag", abs_tol=1e-8, max_iter=20_000, random_state=1, progress_bar=0
        ),
    }
    for name, model in peers.items():
        with warnings.catch_warnings(action="ignore"):
            peer_seconds, scores = time_call(
                lambda model=model: [model(k).fit(points).score(points) for k in range(1, 13)]
            )
        n_better = np.sum(actual >= np.array(scores) * len(points) - 0.01)
        print_result(
            "LPA, k = 1 to 12, free variances, 5,001 × 3",
            seconds,
            name,
            peer_seconds,
            f"At least as high at {n_better} of 12",
        )

    seconds, fit = time_kernel(lambda: kmeans.fit_multistart(sample, 7, 400, 1))
    peer_seconds, peer = measure_fastest(
        lambda: time_call(lambda: KMeans(7, n_init=400, tol=0, random_state=1).fit(points))
    )
    print_result(
        "k-means, k = 7, 400 starts, 5,001 × 3",
        seconds,
        "scikit-learn",
        peer_seconds,
        f"Ratio of the criteria: {fit.criterion / peer.inertia_:.6f}",
    )


def time_import(module):
    """Return the seconds to import `module` in a new process that has imported what a build needs in any case."""
    script = (
        "import time, numba, pandas, scipy.optimize, scipy.sparse.csgraph, scipy.spatial; "
        f"start = time.perf_counter(); import {module}; print(time.perf_counter() - start)"
    )
    return min(float(subprocess.check_output([sys.executable, "-c", script])) for _ in range(3))


def benchmark_country_map():
    """Time the maps in three and two dimensions, from the same starts and to the same tolerance."""
    points = (
        pd.read_csv(DATA_DIRECTORY / "papers/pisa2003_published_ep.csv", index_col="country")
        .drop(columns="Ps")
        .to_numpy()
    )

    def fit_with_scikit_learn():
        axes, dissimilarities = PCA(4).fit_transform(points), squareform(pdist(points))
        starts = [axes[:, :3], *(axes[:, pair] for pair in combinations(range(4), 2))]
        return [smacof(dissimilarities, init=start, max_iter=country_map.MAX_ITER, eps=1e-12)[0] for start in starts]

    seconds, fits = time_kernel(lambda: (country_map.fit_3d_map(points), country_map.fit_2d_map(points)))
    peer_seconds, peer_fits = time_kernel(fit_with_scikit_learn)
    np.testing.assert_allclose(pdist(fits[0].coordinates), pdist(peer_fits[0]), atol=1e-6)
    import_seconds = time_import("sklearn.manifold")
    print_result(
        "Country map, PCA and SMACOF, 41 × 14",
        seconds,
        "scikit-learn",
        peer_seconds + import_seconds,
        f"Equal distances. The peer's import takes {import_seconds:.2f} s of its time",
    )


def benchmark_cluster_indices():
    """Time the indices of a default typology of 36 countries against scikit-learn, its import included."""
    points, import_seconds = simulate_correlated_sample(180_000).points, time_import("sklearn.metrics")
    import_note = f"The peer's import takes {import_seconds:.2f} s of its time"
    labellings = [
        np.searchsorted(np.quantile(points[:, method % 3], np.arange(1, k) / k), points[:, method % 3])
        for method in range(4)
        for k in range(2, 21)
    ]

    def compute_with_numpy(labels):
        n, k, within = len(labels), labels.max() + 1, compute_within_ss(points, labels)
        return (n * points.var(axis=0).sum() - within) / (k - 1) / (within / (n - k))

    seconds, actual = time_kernel(lambda: [compute_with_numpy(labels) for labels in labellings])
    peer_seconds, expected = time_kernel(lambda: [compute_calinski_harabasz(points, labels) for labels in labellings])
    np.testing.assert_allclose(actual, expected, rtol=1e-9)
    print_result(
        "Calinski–Harabasz in NumPy, 76 partitions of 180,000 × 3",
        seconds,
        "scikit-learn, which the package uses",
        peer_seconds + import_seconds,
        f"Equal indices. {import_note}",
    )

    first, second = labellings[5], labellings[24]
    seconds, agreement = time_kernel(
        lambda: compute_agreement(np.bincount(7 * first + second, minlength=49).reshape(7, 7) * 1.0)
    )
    peer_seconds, expected = time_kernel(lambda: adjusted_rand_score(first, second))
    assert abs(agreement.adjusted_rand - expected) < 1e-9
    print_result(
        "Five agreement indices, 180,000 students",
        seconds,
        "scikit-learn, adjusted Rand alone",
        peer_seconds + import_seconds,
        f"Equal index. {import_note}",
    )


def main():
    benchmark_mixtures_and_kmeans()
    benchmark_country_map()
    benchmark_cluster_indices()
    sample = simulate_correlated_sample(50_000)
    seconds, tree = time_kernel(lambda: compute_ward_linkage(sample))
    peer_seconds, linkage = measure_fastest(
        lambda: time_call(lambda: fastcluster.linkage_vector(sample.points, "ward"))
    )
    np.testing.assert_allclose(tree.heights, linkage[:, 2])
    print_result("Ward, 50,000 × 3", seconds, "fastcluster", peer_seconds, "Equal heights")

    sample = simulate_correlated_sample(30_000)
    labels = compute_ward_linkage(sample).cut(7)
    seconds, [quality] = time_kernel(lambda: compute_cluster_quality(sample.points, [labels]))
    peer_seconds, silhouette = measure_fastest(lambda: time_call(lambda: silhouette_score(sample.points, labels)))
    assert abs(quality.silhouette - silhouette) < 1e-9
    print_result(
        "Silhouette and gamma, 30,000 × 3", seconds, "scikit-learn, silhouette alone", peer_seconds, "Equal silhouette"
    )

    for n_countries in (1, 36):
        directory = create_empty_directory("typologies")
        (directory / "settings.yml").write_text("typologies: {pooled: {survey: simulated}}")
        design = Design(create_countries(n_countries), 5000, ("math", "reading", "science"), item_count=7)
        load(
            directory / "ilsa.duckdb", write_tables(design, directory, "simulated"), Load([directory / "settings.yml"])
        )
        build = run_ilsa(directory / "ilsa.duckdb", "build", "--select", "typologies")
        print_result(
            f"A default typology of {5000 * n_countries:,} students, to `cluster_profiles`",
            get_model_seconds(directory / "ilsa.duckdb", "cluster_profiles"),
            note=f"The whole `ilsa build --select typologies`: {build.seconds:.0f} s, {build.gigabytes:.1f} GB",
        )
