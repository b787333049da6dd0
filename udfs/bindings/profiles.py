"""Bindings for the profiles of one domain's students. Each takes the arguments of `_DomainData`."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from udfs.arrays import BoolArray, IntArray, compute_offsets
from udfs.bindings.columns import factorize, to_floats, to_integers, to_struct_array
from udfs.bindings.item_lists import read_pool, read_responses
from udfs.parallel import map_in_parallel
from udfs.profile.students import Routes, Students, sum_by_group_and_item

STUDENTS_PER_CHUNK = 10_000  # approximate, since the students of one form are never split


def profile_students(*arguments: Any) -> pa.Array:
    """Return the observed and expected score of each student in each category that the student's form contrasts."""
    domain = _DomainData(*arguments)
    keys, is_member = _read_categories(domain.items, domain.categories)

    def process_chunk(rows: IntArray, students: Students) -> pa.Array:
        profiles = students.compute_profiles(is_member)
        student, category = np.nonzero(profiles.is_defined)
        columns = {
            name: getattr(profiles, name)[profiles.is_defined] for name in ("observed", "expected", "p_plus", "p_value")
        }
        return to_struct_array({"row_key": domain.row_keys[rows[student]], "category_key": keys[category], **columns})

    return pa.concat_arrays(domain.map_chunks(process_chunk))


def count_profile_types(*arguments: Any) -> pa.Array:
    """Return the observed and expected count of each profile type, per categorization and `group_key`.

    Bit c of a type stands for the category with the c-th lowest key.
    """
    domain = _DomainData(*arguments)
    keys, categorization = factorize(domain.categories.field("categorization_key"))
    categorizations = [
        _read_categories(domain.items, domain.categories.filter(categorization == n))[1] for n in range(len(keys))
    ]
    groups, aggregator = _build_group_aggregator(domain.students)

    def process_chunk(rows: IntArray, students: Students) -> list[np.ndarray]:
        return list(students.count_types(categorizations, aggregator[:, rows].tocsr()))

    results = []
    for key, chunk_counts in zip(keys, zip(*domain.map_chunks(process_chunk), strict=True), strict=True):
        (observed, observed_weight), (expected, expected_weight) = np.sum(chunk_counts, axis=0).reshape(2, 2, -1)
        group, profile_type = np.divmod(np.arange(len(observed)), len(observed) // len(groups))
        counts = {
            "observed": observed,
            "observed_weight": observed_weight,
            "expected": expected,
            "expected_weight": expected_weight,
        }
        results.append(
            to_struct_array(
                {"categorization_key": key, "group_key": groups.take(group), "type": profile_type, **counts}
            )
        )
    return pa.concat_arrays(results)


def sum_item_residuals(*arguments: Any) -> pa.Array:
    """Return the count, total weight and weighted residual of the responses, per `group_key` and item."""
    domain = _DomainData(*arguments)
    chunks = domain.map_chunks(
        lambda _, students: (students.responses.lengths, students.scores.indices, students.compute_residuals())
    )
    lengths, item, residuals = map(np.concatenate, zip(*chunks, strict=True))
    keys, group = factorize(domain.students.field("group_key").take(domain.order))
    weights = to_floats(domain.students.field("weight"))[domain.order]
    pairs, sums = sum_by_group_and_item(
        compute_offsets(lengths), item, residuals, weights, group, np.argsort(group, kind="stable")
    )
    return to_struct_array(
        {
            "group_key": keys.take(pairs[:, 0]),
            "item_key": domain.items.field("item_key").take(pairs[:, 1]),
            **dict(zip(("n", "weights", "residuals"), sums.T, strict=True)),
        }
    )


class _DomainData:
    """A domain's items, routes and students. `order` sorts the students as `Students` requires."""

    def __init__(
        self,
        items: pa.StructArray,
        codes: pa.StructArray,
        students: pa.StructArray,
        routes: pa.StructArray,
        categories: pa.StructArray,
    ) -> None:
        self.items, self.codes, self.students, self.categories = items.sort(by="item_id"), codes, students, categories
        self.pool, self.row_keys = read_pool(self.items).items, to_integers(students.field("row_key"))
        paths, self.routes = _read_routes(self.items, routes)
        self.route = to_integers(pc.fill_null(pc.index_in(students.field("path_key"), paths), len(paths)))
        self.form = (
            np.unique(to_integers(students.field("form_key")), return_inverse=True)[1] * (len(paths) + 1) + self.route
        )
        self.total = to_integers(students.field("score"))
        self.mean, self.sd = to_floats(students.field("mean"), 0), to_floats(students.field("sd"), 1)
        self.order = np.lexsort([self.row_keys, self.sd, self.mean, self.total, self.form])

    def map_chunks[Result](self, function: Callable[[IntArray, Students], Result]) -> list[Result]:
        """Return `function(row indices, students)` for each chunk of `order`, computed in parallel."""

        def process_rows(rows: IntArray) -> Result:
            responses = read_responses(
                self.items, self.codes, self.students.field("code_keys"), rows, self.codes.field("score")
            )
            cases = self.form[rows], self.route[rows], self.total[rows], self.mean[rows], self.sd[rows]
            return function(rows, Students(self.pool, self.routes, responses, *cases))

        forms = self.form[self.order]
        return map_in_parallel(
            process_rows, np.split(self.order, np.unique(np.searchsorted(forms, forms[::STUDENTS_PER_CHUNK]))[1:])
        )


def _build_group_aggregator(students: pa.StructArray) -> tuple[pa.Array, sparse.csc_array]:
    """Return the group keys, and a matrix of shape (2 · groups, students) that sums over each group.

    Its first half gives unweighted sums, and its second half weighted sums.
    """
    keys, group = factorize(students.field("group_key"))
    weights = np.column_stack([np.ones(len(group)), to_floats(students.field("weight"))])
    rows = np.column_stack([group, len(keys) + group])
    return keys, sparse.csc_array((weights.ravel(), rows.ravel(), np.arange(0, rows.size + 1, 2)))


def _read_categories(items: pa.StructArray, categories: pa.StructArray) -> tuple[IntArray, BoolArray]:
    """Return the category keys in ascending order, and the membership mask of shape (categories, items)."""
    keys, category = np.unique(to_integers(categories.field("category_key")), return_inverse=True)
    is_member = np.zeros((len(keys), len(items)), bool)
    is_member[category, to_integers(pc.index_in(categories.field("item_id"), items.field("item_id")))] = True
    return keys, is_member


def _read_routes(items: pa.StructArray, steps: pa.StructArray) -> tuple[pa.Array, Routes]:
    """Return the path keys and their routes. An additional last route serves the linear forms."""
    paths, route = factorize(steps.field("path_key"))
    stage, lengths = to_integers(steps.field("stage")), to_integers(steps.field("chances").value_lengths())
    n_stages = stage.max(initial=-1) + 1
    step = to_integers(steps.field("item_ids").value_parent_indices())
    item = pc.index_in(steps.field("item_ids").flatten(), items.field("item_id"))
    stages = np.full((len(paths) + 1, len(items)), n_stages)
    np.minimum.at(stages, (route[step], to_integers(item)), stage[step])
    max_routing_score = ((stages < n_stages) @ to_integers(items.field("max_score"))).max()
    routing_probabilities = np.ones((len(paths) + 1, n_stages, max(lengths.max(initial=0), max_routing_score + 1)))
    step, score = np.nonzero(np.arange(routing_probabilities.shape[2]) < lengths[:, None])
    routing_probabilities[route[step], stage[step], score] = to_floats(steps.field("chances").flatten())
    return paths, Routes(stages, routing_probabilities)
