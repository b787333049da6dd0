"""The clustering methods. Each entry of METHODS is fitted in every typology, and shown in every view and report."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from functools import cached_property, partial
from typing import ClassVar

import numpy as np

from udfs.arrays import FloatArray
from udfs.typology import fuzzy, kmeans, lpa
from udfs.typology.problem import Candidate, ClusteringError, Problem, Solution, compute_cluster_means
from udfs.typology.quality import compute_calinski_harabasz
from udfs.typology.ward import Dendrogram, compute_ward_linkage


class Method(ABC):
    """A clustering method, bound to one problem. It may start from the solutions of the other `methods`."""

    title: ClassVar[str]
    lookahead: ClassVar[int] = 1  # how many larger numbers of clusters must fit worse to confirm the free k

    def __init__(self, problem: Problem, methods: Mapping[str, Method]) -> None:
        self.problem, self.sample, self.methods = problem, problem.sample, methods

    @abstractmethod
    def solve(self, k: int) -> Solution:
        """Return the solution with `k` clusters, or raise ClusteringError if there is none."""

    def list_candidates(self) -> list[Candidate]:
        """Return the fit indices of each number of clusters that is compared."""
        return [
            Candidate(k, compute_calinski_harabasz(self.sample.points, self.solve(k).labels))
            for k in self.problem.candidate_ks
        ]

    def compute_cost(self, candidate: Candidate) -> float:
        """Return the value that the free k minimises: by default, the negative Calinski–Harabasz index."""
        return -np.nan_to_num(candidate.calinski_harabasz, nan=np.inf)

    def select_free_k(self, candidates: list[Candidate]) -> int:
        """Return the k of the candidate with the lowest cost, up to `max_k`."""
        return min(
            (candidate for candidate in candidates if candidate.k <= self.problem.max_k), key=self.compute_cost
        ).k

    def has_reached_max_k(self, free_k: int) -> bool:
        """Return True if `max_k` ended the search before it confirmed `free_k`, so that a larger k may fit better."""
        return free_k + self.lookahead > self.problem.max_k


class LatentProfiles(Method):
    """Latent profile analysis, whose free k minimises BIC."""

    title, lookahead = "Latent profiles", lpa.BIC_INCREASES_TO_STOP

    @cached_property
    def mixtures(self) -> dict[int, lpa.Mixture | None]:
        """The best fit for each k, or None where a variance collapsed from every start."""
        problem = self.problem
        return lpa.search_class_counts(
            self.sample, problem.equal_variances, problem.max_k, problem.seed, min_search_k=problem.k or 1
        )

    def solve(self, k: int) -> Solution:
        if not (mixture := self.mixtures.get(k)):
            raise ClusteringError(f"with {k} latent profiles a class's variance collapsed from every start")
        memberships = mixture.compute_memberships(self.sample.points)
        return Solution(
            memberships.argmax(axis=1), lambda x: mixture.compute_memberships(x).argmax(axis=1), memberships.max(axis=1)
        )

    def list_candidates(self) -> list[Candidate]:
        return [self._create_candidate(k, fit) for k, fit in self.mixtures.items() if fit]

    def compute_cost(self, candidate: Candidate) -> float:
        return candidate.bic

    def _create_candidate(self, k: int, fit: lpa.Mixture) -> Candidate:
        """Return the indices of `fit`, with the bootstrap test against k − 1 classes if it is requested."""
        n, null_fit, blrt_p = self.sample.weights.sum(), self.mixtures.get(k - 1), np.nan
        if self.problem.bootstrap and fit.converged and null_fit and null_fit.converged:
            blrt_p = lpa.compute_bootstrap_p_value(
                self.sample, null_fit, fit, self.problem.bootstrap, self.problem.seed
            )
        return Candidate(
            k,
            compute_calinski_harabasz(self.sample.points, fit.compute_memberships(self.sample.points).argmax(axis=1)),
            fit.n_iter,
            fit.converged,
            fit.log_likelihood,
            aic=fit.compute_criterion(2),
            bic=fit.compute_criterion(np.log(n)),
            sabic=fit.compute_criterion(np.log((n + 2) / 24)),
            entropy=fit.compute_entropy(self.sample),
            blrt_p=blrt_p,
        )


class Ward(Method):
    """Ward's hierarchical clustering. Other draws are assigned to the nearest cluster mean."""

    title = "Ward"

    @cached_property
    def tree(self) -> Dendrogram:
        return compute_ward_linkage(self.sample)

    def solve(self, k: int) -> Solution:
        labels = self.tree.cut(k)
        return Solution(labels, partial(kmeans.find_nearest_centre, centres=compute_cluster_means(self.sample, labels)))


class CentroidMethod(Method):
    """A method that fits centres from several starts: few to compare the values of k, and more for a selected k."""

    n_search_starts: ClassVar[int]
    n_final_starts: ClassVar[int]

    def __init__(self, problem: Problem, methods: Mapping[str, Method]) -> None:
        super().__init__(problem, methods)
        self._best_fits: dict[int, kmeans.CentroidFit] = {}

    @abstractmethod
    def fit(self, k: int, n_starts: int) -> kmeans.CentroidFit:
        """Return the best fit of `k` centres from `n_starts` starts."""

    def compute_max_membership(self, centres: FloatArray) -> FloatArray | float:
        """Return each student's membership in the assigned cluster, shape (students,), or 1 for a hard clustering."""
        return 1.0

    def get_best_fit(self, k: int) -> kmeans.CentroidFit:
        """Return the best fit of `k` centres so far, after running the search starts if there is none."""
        if k not in self._best_fits:
            self._best_fits[k] = self.fit(k, self.n_search_starts)
        return self._best_fits[k]

    def solve(self, k: int) -> Solution:
        fit = self.fit(k, self.n_final_starts)
        fit = self._best_fits[k] = min(self._best_fits.get(k, fit), fit, key=lambda centres: centres.criterion)
        classify = partial(kmeans.find_nearest_centre, centres=fit.centres)
        return Solution(
            classify(self.sample.points),
            classify,
            self.compute_max_membership(fit.centres),
            self._create_candidate(fit),
        )

    def list_candidates(self) -> list[Candidate]:
        return [self._create_candidate(self.get_best_fit(k)) for k in self.problem.candidate_ks]

    def _create_candidate(self, fit: kmeans.CentroidFit) -> Candidate:
        labels = kmeans.find_nearest_centre(self.sample.points, fit.centres)
        return Candidate(
            len(fit.centres), compute_calinski_harabasz(self.sample.points, labels), fit.n_iter, fit.converged
        )


class KMeans(CentroidMethod):
    """Weighted k-means."""

    title, n_search_starts, n_final_starts = "k-means", 6, 400

    def fit(self, k: int, n_starts: int) -> kmeans.CentroidFit:
        return kmeans.fit_multistart(self.sample, k, n_starts, self.problem.seed)


class FuzzyCMeans(CentroidMethod):
    """Fuzzy c-means, whose first start is the k-means solution."""

    title, n_search_starts, n_final_starts = "Fuzzy c-means", 1, 10

    def fit(self, k: int, n_starts: int) -> kmeans.CentroidFit:
        kmeans_method = self.methods["kmeans"]
        assert isinstance(kmeans_method, KMeans)
        return fuzzy.fit_multistart(self.sample, kmeans_method.get_best_fit(k).centres, n_starts, self.problem.seed)

    def compute_max_membership(self, centres: FloatArray) -> FloatArray:
        return fuzzy.compute_memberships(self.sample.points, centres).max(axis=1)


METHODS: dict[str, type[Method]] = {"lpa": LatentProfiles, "ward": Ward, "kmeans": KMeans, "fuzzy": FuzzyCMeans}
# The competency levels are compared with the methods, though nothing is fitted for them.
METHOD_TITLES = {name: method.title for name, method in METHODS.items()} | {"benchmark": "Competency levels"}


def create_methods(problem: Problem) -> dict[str, Method]:
    """Return an instance of each of METHODS for `problem`, by name. They fit lazily."""
    methods: dict[str, Method] = {}
    methods.update({name: method(problem, methods) for name, method in METHODS.items()})
    return methods
