"""The binding that estimates an adaptive test's routing from its students' paths."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from udfs.arrays import compute_offsets
from udfs.bindings.columns import factorize, split_into_lists, to_integers, to_list_array, to_struct_array
from udfs.bindings.item_lists import read_responses
from udfs.profile.routing import fit_routing_steps


def fit_routing(
    items: pa.StructArray, codes: pa.StructArray, students: pa.StructArray, paths: pa.StructArray
) -> pa.Array:
    """Return a struct for each path and each of its stages but the last.

    It holds the routing items up to that stage, and the probability of the path's next testlet for each score on them.
    """
    items, paths = items.sort(by="item_id"), paths.sort(by="path_key")
    all_rows, code_lists = np.arange(len(students)), students.field("code_keys")
    scores = read_responses(items, codes, code_lists, all_rows, codes.field("score")).to_score_matrix(len(items))
    administered = read_responses(items, codes, code_lists, all_rows, pa.array(np.ones(len(codes)))).to_score_matrix(
        len(items)
    )
    can_route, max_scores = (
        items.field("can_route").to_numpy(zero_copy_only=False),
        to_integers(items.field("max_score")),
    )
    path = to_integers(pc.index_in(students.field("path_key"), paths.field("path_key")))
    _, country = factorize(students.field("country"))
    lengths, results = to_integers(paths.field("testlets").value_lengths()), [pa.nulls(0)]
    for stage in range(lengths.max() - 1):
        continuing_paths = np.flatnonzero(lengths > stage + 1)
        history, step = (
            _factorize_prefixes(paths.field("testlets").take(continuing_paths), n) for n in (stage + 1, stage + 2)
        )
        rows = np.flatnonzero(lengths[path] > stage + 1)
        path_index = np.searchsorted(continuing_paths, path[rows])
        fitted = fit_routing_steps(
            administered[rows],
            scores[rows],
            country[rows],
            history[path_index],
            step[path_index],
            can_route,
            max_scores,
        )
        is_routing = fitted.is_routing[step]
        item_ids = split_into_lists(
            compute_offsets(is_routing.sum(axis=1)), items.field("item_id").take(np.nonzero(is_routing)[1])
        )
        steps = {"stage": stage, "item_ids": item_ids, "chances": to_list_array(fitted.routing_probabilities[step])}
        results.append(to_struct_array({"path_key": paths.field("path_key").take(continuing_paths), **steps}))
    return pa.concat_arrays(results[1:] or results)


def _factorize_prefixes(testlets: pa.Array, length: int) -> np.ndarray:
    """Return an index for each path, equal for paths whose first `length` testlets are equal."""
    return factorize(pc.binary_join(pc.list_slice(testlets, 0, length), "\0"))[1]
