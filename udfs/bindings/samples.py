"""Splits a country's students and design, as the estimate macros pass them, into the samples to analyse."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from udfs.arrays import FloatArray, IntArray
from udfs.bindings.columns import factorize, to_floats, to_integers, to_list_array, to_struct_array
from udfs.estimates.design import Design
from udfs.estimates.sample_sizes import ClusteredSample

type Variable = Mapping[str, Any]  # the fields `place` (its index, from 1), `name`, `is_domain` and `categories`
type Estimand = tuple[int, str, str | None]  # (variable index, statistic, term)


@dataclass(frozen=True)
class Sample:
    """The students of one group who have all the variables of an analysis."""

    variables: Sequence[Variable]
    values: Sequence[FloatArray]  # per variable, shape (students, draws or 1); a category is stored as its index
    design: Design
    clustered: ClusteredSample
    schools: FloatArray  # (students,): the school's index, or NaN if it is unknown

    @property
    def n_draws(self) -> int:
        """The smallest number of draws of any domain, since draws are paired by index across domains."""
        return min((draws.shape[1] for draws in self.values if draws.shape[1] > 1), default=1)

    def get_draw(self, draw_index: int) -> FloatArray:
        """Return the values in the draw `draw_index` (from 0), shape (students, variables)."""
        return np.column_stack([draws[:, min(draw_index, draws.shape[1] - 1)] for draws in self.values])


@dataclass(frozen=True)
class Estimates:
    """The estimates that a statistic returns for one sample."""

    estimands: Sequence[Estimand]
    values: FloatArray  # (draws, estimands, 1 + replicates)
    sizes: FloatArray | None = None  # (estimands, 3), if an estimand depends on only a subset of the sample


type Statistic = Callable[[Sample], Estimates]


class CountryData:
    """One country's students, variables and design.

    A student who is tied at a quantile boundary, or whom a replicate moves across one, has several input rows. They are
    merged into one case per group.
    """

    def __init__(
        self,
        students: pa.StructArray,
        scores: pa.StructArray,
        classes: pa.StructArray,
        variables: pa.StructArray,
        options: Mapping[str, Any],
    ) -> None:
        self.variables, self.options, self._scores = variables.to_pylist(), options, scores
        keys = np.array(
            [to_integers(pc.fill_null(students.field(name), 0)) for name in ("student_key", "draw", "group_key")]
        )
        order = np.lexsort(keys)
        is_new = np.append(True, np.diff(keys[:, order]).any(axis=0))
        case = np.empty(len(order), np.int64)
        case[order] = np.cumsum(is_new) - 1
        self._cases = students.take(order[is_new])
        self._sample_offsets = np.flatnonzero(np.append(True, np.diff(keys[1:, order[is_new]]).any(axis=0)))
        self._shares = np.bincount(case, to_floats(students.field("share"))).astype(float)
        schools = self._cases.field("school_key")
        self._schools = np.where(schools.is_valid(), factorize(schools)[1], np.nan)
        class_index = factorize(self._cases.field("class_key"))[1]
        self._clusters = np.where(np.isnan(self._schools), len(order) + class_index, self._schools).astype(np.int64)
        self._design = _read_design(students, case, classes, options)

    def compute_estimates(self, statistic: Statistic, is_joint: bool, needs_schools: bool = False) -> pa.Array:
        """Apply `statistic` to each group, and return a struct per group, draw and estimand.

        Args:
            statistic: Computes the estimates of one sample.
            is_joint: Whether a sample has all variables, after listwise deletion, or only one.
            needs_schools: Whether to exclude students whose school is unknown.
        """
        analyses = [self.variables] if is_joint else [[variable] for variable in self.variables]
        with np.errstate(all="ignore"):  # an unidentified estimate is NaN, which becomes null
            results = [
                _format_estimates(first_case, sample, statistic(sample))
                for variables in analyses
                for first_case, sample in self._iterate_samples(variables, needs_schools)
            ]
        return pa.concat_arrays(results) if results else pa.nulls(0)

    def _iterate_samples(
        self, variables: Sequence[Variable], needs_schools: bool
    ) -> Iterator[tuple[pa.StructArray, Sample]]:
        """Yield the first case and the complete cases of each group in which those have any weight."""
        values = [self._read_values(variable) for variable in variables]
        is_complete = ~np.isnan([draws[:, 0] for draws in values]).any(axis=0) & ~(
            needs_schools & np.isnan(self._schools)
        )
        for rows in np.split(np.arange(len(is_complete)), self._sample_offsets[1:]):
            rows = rows[is_complete[rows]]
            if self._design.weights[rows].any():
                sample_values = [_select_complete_draws(draws[rows]) for draws in values]
                design = self._design.select_students(rows)
                clusters = np.unique(self._clusters[rows], return_inverse=True)[1]
                clustered = ClusteredSample(self._shares[rows], design.weights, clusters)
                sample = Sample(variables, sample_values, design, clustered, self._schools[rows])
                yield self._cases.slice(rows[0], 1), sample

    def _read_values(self, variable: Variable) -> FloatArray:
        """Return the values of `variable`, shape (cases, draws or 1), with NaN where they are missing."""
        if variable["categories"] is not None:
            texts = pc.list_element(self._cases.field("texts"), variable["place"] - 1)
            return to_floats(pc.index_in(texts, pa.array(variable["categories"], texts.type)))[:, None]
        if not variable["is_domain"]:
            return to_floats(pc.list_element(self._cases.field("numbers"), variable["place"] - 1))[:, None]
        scores = self._scores.filter(pc.equal(self._scores.field("place"), variable["place"]))
        keys, student = factorize(scores.field("student_key"))
        draws = to_floats(scores.field("draws").flatten()).reshape(-1, scores.field("draws").type.list_size)
        draw_indices = to_integers(scores.field("skipped"))[:, None] + np.arange(draws.shape[1])
        # The last row is for students without plausible values.
        table = np.full((len(keys) + 1, draw_indices.max(initial=0) + 1), np.nan)
        table[student[:, None], draw_indices] = draws
        rows = to_integers(pc.fill_null(pc.index_in(self._cases.field("student_key"), keys), -1))
        if self._cases.field("draw").null_count:
            return table[rows]
        return table[rows, np.minimum(to_integers(self._cases.field("draw")), table.shape[1]) - 1][:, None]


def _select_complete_draws(values: FloatArray) -> FloatArray:
    """Return the columns without NaN, since one of a country's files may have fewer plausible values."""
    return values[:, ~np.isnan(values).any(axis=0)]


def _read_design(
    students: pa.StructArray, case: IntArray, classes: pa.StructArray, options: Mapping[str, Any]
) -> Design:
    """Return the design of the cases. `case` holds the case index of each row of `students`."""
    keys, class_of_row = factorize(classes.field("class_key"))
    factors = np.zeros(len(keys))
    factors[class_of_row] = to_floats(classes.field("factor"))
    class_index = to_integers(pc.index_in(students.field("class_key"), keys))
    units = sparse.csr_array((to_floats(students.field("unit"), 0), (case, class_index)), (case.max() + 1, len(keys)))
    blocks = to_floats(classes.field("shifts").flatten(), 0).reshape(len(classes), -1)
    rows, slots = np.nonzero(blocks)
    _, block = factorize(classes.field("block_key"))
    coordinates = class_of_row[rows], block[rows] * blocks.shape[1] + slots
    shifts = sparse.csr_array((blocks[rows, slots], coordinates), (len(keys), (block.max() + 1) * blocks.shape[1]))
    return Design(units, factors, shifts, options["variance_factor"], options["is_linearised"])


def _format_estimates(first_case: pa.StructArray, sample: Sample, estimates: Estimates) -> pa.Array:
    """Return a struct per draw and estimand, with null in place of non-finite estimates."""
    estimands, values, shares = estimates.estimands, estimates.values, sample.clustered.shares
    sizes = (
        np.tile(sample.clustered.compute_size(), (len(estimands), 1)) if estimates.sizes is None else estimates.sizes
    )
    estimand_index = np.tile(np.arange(len(estimands)), len(values))
    variable_indices, statistics, terms = zip(*estimands, strict=True)
    values = np.where(np.isfinite(values), values, np.nan).reshape(len(estimand_index), -1)
    schools = sample.schools[(shares > 0) & ~np.isnan(sample.schools)]
    return to_struct_array(
        {
            "group_key": first_case.field("group_key")[0],
            "place": np.array(variable_indices)[estimand_index],
            "statistic": pa.array(statistics).take(estimand_index),
            "term": pa.array(terms, pa.string()).take(estimand_index),
            "position": estimand_index,
            "draw": np.arange(len(estimand_index)) // len(estimands) + (first_case.field("draw")[0].as_py() or 1),
            "n": round(shares.sum()),
            "n_schools": pa.scalar(len(np.unique(schools)) or None, pa.int64()),
            "estimate": values[:, 0],
            "replicates": to_list_array(values[:, 1:]),
            "smallest_student_count": sizes[estimand_index, 0],
            "smallest_cluster_count": sizes[estimand_index, 1],
            "effective_cluster_count": sizes[estimand_index, 2],
        }
    )
