"""Bindings for typologies, and for clustering any numeric columns."""

from dataclasses import asdict
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from udfs.arrays import FloatArray, IntArray
from udfs.bindings.columns import (
    factorize,
    split_into_lists,
    to_floats,
    to_integers,
    to_list_array,
    to_matrix,
    to_struct_array,
    transpose_records,
    wrap_in_list,
)
from udfs.typology.agreement import compute_agreement
from udfs.typology.analysis import Typology, analyse_typology
from udfs.typology.methods import METHODS, create_methods
from udfs.typology.problem import MAX_STUDENTS, ClusteringError, Problem, create_canonical_sample, rank_clusters
from udfs.typology.quality import compute_cluster_quality
from udfs.typology.sample import Sample

MAX_LABELS = 2000


def fit_typology(students: pa.StructArray, options: dict[str, Any]) -> pa.Array:
    """Return one struct with every method's partitions, or with only the reason for no fit in `remarks`."""
    try:
        draws = _read_draws(students.field("draws"), options["draw"])
        weights = to_floats(students.field("weight")) if options["weighted"] else np.ones(len(students))
        sample, order = create_canonical_sample(draws[:, :, options["draw"] - 1], weights)
        problem = _create_problem(sample, options)
    except ClusteringError as error:
        return to_struct_array({"remarks": [[f"it was not fitted: {error}"]]})
    typology = analyse_typology(problem, draws[order], options["draw"] - 1, np.array(options["cuts"] or []))
    structure = typology.structure
    return to_struct_array(
        {
            "remarks": pa.array([typology.warnings], pa.list_(pa.string())),
            "k": typology.k,
            "reached_max_k": typology.reached_max_k,
            "continuum_bic_gain": np.array([structure.bic_gain if structure else np.nan]),
            "structure": pa.array([structure and ("continuum" if structure.is_continuum else "types")], pa.string()),
            "is_parallel": pa.array([typology.is_parallel], pa.bool_()),
            "candidates": wrap_in_list(_format_candidates(typology)),
            "student_keys": to_list_array(to_integers(students.field("student_key"))[order][None]),
            "partitions": wrap_in_list(_format_partitions(typology)),
        }
    )


def cluster_points(points: pa.StructArray, method: str, options: dict[str, Any]) -> pa.Array:
    """Cluster `points` by `method`, and return a struct for each point without missing coordinates."""
    if method not in METHODS:
        raise ValueError(f"`method` must be one of {', '.join(METHODS)}; got {method!r}.")
    values, rows = _read_complete_points(points)
    try:
        sample, order = create_canonical_sample(values, to_floats(points.field("weight"))[rows])
        clusterer = create_methods(_create_problem(sample, options))[method]
        k = options["k"] or clusterer.select_free_k(clusterer.list_candidates())
        solution = clusterer.solve(k)
    except ClusteringError as error:
        raise ValueError(f"The table cannot be clustered: {error}.") from None
    clusters = rank_clusters(sample, solution.labels)[solution.labels]
    return to_struct_array(
        {
            "key": points.field("key").take(rows[order]),
            "cluster": clusters,
            "membership": solution.membership,
            "reached_max_k": options["k"] is None and clusterer.has_reached_max_k(k),
        }
    )


def compute_labelling_quality(points: pa.StructArray) -> pa.Array:
    """Return one struct with the quality indices of the points that have a label and all coordinates."""
    points = points.filter(points.field("label").is_valid())
    values, rows = _read_complete_points(points)
    names, labels = factorize(points.field("label").take(rows))
    if not 0 < len(names) <= MAX_LABELS or len(rows) > MAX_STUDENTS:
        raise ValueError(
            f"Rating a labelling needs from 1 to {MAX_STUDENTS:,} complete rows and at most {MAX_LABELS:,} distinct "
            f"labels; got {len(rows):,} rows and {len(names):,} labels."
        )
    return to_struct_array(transpose_records([asdict(compute_cluster_quality(values, [labels])[0])]))


def compute_labelling_agreement(cells: pa.StructArray) -> pa.Array:
    """Return one struct with the agreement indices of two labellings, from the `cells` of their contingency table."""
    (first_names, first), (second_names, second) = factorize(cells.field("first")), factorize(cells.field("second"))
    if max(len(first_names), len(second_names)) > MAX_LABELS:
        raise ValueError(
            f"A labelling may have at most {MAX_LABELS:,} distinct labels; "
            f"got {len(first_names):,} and {len(second_names):,}."
        )
    table = np.zeros((len(first_names), len(second_names)))
    np.add.at(table, (first, second), to_floats(cells.field("n")))
    return to_struct_array(asdict(compute_agreement(table)))


def _create_problem(sample: Sample, options: dict[str, Any]) -> Problem:
    """Return the clustering problem for `sample` and the SQL struct `options`."""
    if options["variances"] not in ("equal", "free"):
        raise ClusteringError("variances must be equal or free")
    return Problem(
        sample,
        options["k"],
        options["max_k"],
        options["variances"] == "equal",
        options.get("bootstrap", 0),
        options["seed"],
    )


def _read_complete_points(points: pa.StructArray) -> tuple[FloatArray, IntArray]:
    """Return the coordinates and row indices of the points without missing coordinates."""
    values = to_matrix(points.field("coordinates"))
    rows = np.flatnonzero(~np.isnan(values).any(axis=1))
    return values[rows], rows


def _read_draws(students: pa.Array, draw_number: int) -> FloatArray:
    """Return the draws that all domains have, shape (students, domains, draws). `draw_number` must be among them."""
    if not len(students):
        raise ClusteringError("no student has plausible values in all its domains")
    domains = students.flatten()
    n_draws = int(to_integers(domains.value_lengths()).min())
    if draw_number > n_draws:
        raise ClusteringError(f"draw is {draw_number}, but there are {n_draws} plausible values")
    return to_matrix(pc.list_slice(domains, 0, n_draws)).reshape(len(students), -1, n_draws)


def _format_candidates(typology: Typology) -> pa.Array:
    """Return a struct for each method and number of clusters that was compared."""
    return to_struct_array(
        transpose_records(
            [
                {"method": method, **asdict(candidate), "is_chosen": candidate.k == typology.free_k[method]}
                for method, candidates in typology.candidates.items()
                for candidate in candidates
            ]
        )
    )


def _format_partitions(typology: Typology) -> pa.Array:
    """Return a struct for each partition, with its quality indices and its students' clusters."""
    partitions = typology.partitions
    clusters = to_list_array(np.concatenate([partition.clusters for partition in partitions]).astype(np.int8))
    offsets = np.arange(len(partitions) + 1) * len(partitions[0].clusters)
    return to_struct_array(
        {
            "method": [partition.method for partition in partitions],
            "k_rules": [partition.k_rules for partition in partitions],
            "converged": [partition.converged for partition in partitions],
            **transpose_records([asdict(partition.quality) for partition in partitions]),
            "clusters": split_into_lists(offsets, clusters),
            "memberships": to_list_array(np.array([partition.membership for partition in partitions])),
            "stabilities": to_list_array(np.array([partition.stability for partition in partitions])),
        }
    )
