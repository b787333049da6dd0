"""Fits one typology with every method, under both the fixed and the free rule for k."""

from dataclasses import dataclass

import numpy as np

from udfs.arrays import FloatArray, IntArray
from udfs.typology.continuum import Structure, classify_structure
from udfs.typology.methods import LatentProfiles, create_methods
from udfs.typology.problem import Candidate, ClusteringError, Problem, Solution, rank_clusters
from udfs.typology.quality import Quality, compute_cluster_quality
from udfs.typology.sample import Sample


@dataclass(frozen=True)
class _MethodResult:
    method: str
    k_rules: list[str]
    converged: bool
    solution: Solution


@dataclass(frozen=True)
class Partition:
    """One method's clusters for one k. `stability` is the share of a student's other draws in the same cluster."""

    method: str
    k_rules: list[str]
    converged: bool
    clusters: IntArray  # (students, draws), from 1; draws other than the fitted one are classified by the solution
    membership: FloatArray
    stability: FloatArray
    quality: Quality


@dataclass(frozen=True)
class Typology:
    """The results of all methods. `candidates` and `free_k` are keyed by method name."""

    k: int
    reached_max_k: bool  # k is the result of a search that max_k ended
    structure: Structure | None  # None with one domain
    is_parallel: bool | None
    candidates: dict[str, list[Candidate]]
    free_k: dict[str, int]
    partitions: list[Partition]
    warnings: list[str]


def analyse_typology(problem: Problem, draws: FloatArray, fitted_draw: int, cuts: FloatArray) -> Typology:
    """Fit every method to `problem`, and classify all draws by each solution.

    Args:
        problem: The sample of the fitted draw, and the options.
        draws: The plausible values in the sample's row order, shape (students, domains, draws).
        fitted_draw: The index of the draw that `problem` holds, from 0.
        cuts: The cut scores of the first domain's competency levels. It may be empty.
    """
    sample, methods, warnings = problem.sample, create_methods(problem), []
    candidates = {name: method.list_candidates() for name, method in methods.items()}
    free_k = {name: method.select_free_k(candidates[name]) for name, method in methods.items()}
    fixed_k = problem.k or free_k["lpa"]
    truncated_methods = [name for name, method in methods.items() if method.has_reached_max_k(free_k[name])]
    if truncated_methods:
        warnings.append(
            f"the search for the free k of {', '.join(truncated_methods)} reached its limit of {problem.max_k} "
            "clusters, so a larger k may fit better. Raise max_k, or set k and use k_rule = 'fixed'"
        )

    results: list[_MethodResult] = []
    for name, method in methods.items():
        rules = {"fixed": fixed_k, "free": free_k[name]}
        for k in dict.fromkeys(rules.values()):
            k_rules = [rule for rule in rules if rules[rule] == k]
            try:
                solution = method.solve(k)
            except ClusteringError as error:
                warnings.append(f"{name} has no {k_rules[0]} solution: {error}")
                continue
            candidates[name] = [
                (solution.candidate or candidate) if candidate.k == k else candidate for candidate in candidates[name]
            ]
            converged = all(candidate.converged for candidate in candidates[name] if candidate.k == k)
            results.append(_MethodResult(name, k_rules, converged, solution))
            if not converged:
                warnings.append(
                    f"{name} did not converge with k = {k}, so those clusters have no standard errors. Try a smaller k"
                )
    if len(cuts):
        levels = Solution(np.digitize(sample.points[:, 0], cuts), lambda points: np.digitize(points[:, 0], cuts))
        results.append(_MethodResult("benchmark", ["fixed", "free"], True, levels))
    qualities = compute_cluster_quality(sample.points, [result.solution.labels for result in results])
    partitions = [
        _build_partition(sample, result, draws, fitted_draw, quality)
        for result, quality in zip(results, qualities, strict=True)
    ]

    lpa_method = methods["lpa"]
    assert isinstance(lpa_method, LatentProfiles)
    if collapsed := [str(k) for k, fit in lpa_method.mixtures.items() if not fit and k != problem.k]:
        warnings.append(
            f"a class's variance collapsed from every start with k = {', '.join(collapsed)}, so lpa passed over those"
        )
    structure = is_parallel = None
    if draws.shape[1] > 1:
        structure = classify_structure(sample, problem.equal_variances, problem.max_k, problem.seed)
        if fixed_k > 1 and (mixture := lpa_method.mixtures.get(fixed_k)):
            orders = mixture.means.argsort(axis=0)
            is_parallel = bool((orders == orders[:, :1]).all())
    reached_max_k = problem.k is None and "lpa" in truncated_methods
    return Typology(fixed_k, reached_max_k, structure, is_parallel, candidates, free_k, partitions, warnings)


def _build_partition(
    sample: Sample, result: _MethodResult, draws: FloatArray, fitted_draw: int, quality: Quality
) -> Partition:
    """Return the partition of `result`, with every draw classified and the clusters numbered by ascending mean."""
    solution = result.solution
    labels = [solution.labels if m == fitted_draw else solution.classify(draws[:, :, m]) for m in range(draws.shape[2])]
    clusters = rank_clusters(sample, solution.labels)[np.column_stack(labels)]
    n_same = (clusters == clusters[:, [fitted_draw]]).sum(axis=1) - 1
    stability = n_same / (len(labels) - 1) if len(labels) > 1 else np.full(len(clusters), np.nan)
    membership = np.broadcast_to(solution.membership, len(clusters))
    return Partition(result.method, result.k_rules, result.converged, clusters, membership, stability, quality)
