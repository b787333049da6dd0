"""A survey design: the students' weights in the full sample and in each replicate."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from udfs.arrays import FloatArray, IntArray


@dataclass(frozen=True)
class Design:
    """The weights `units @ factors` of the full sample, and `units @ (factors + shifts)` of the replicates.

    Linearisation has one replicate per school or student, which increases that unit's weight by a small step. A
    statistic is then needed only to first order, and the matrix of all weights is too large to materialize.
    """

    units: sparse.csr_array  # (students, classes)
    factors: FloatArray  # (classes,), in the full sample
    shifts: sparse.csr_array  # (classes, replicates): what each replicate adds to `factors`
    variance_factor: float
    is_linearised: bool

    def select_students(self, students: IntArray) -> Design:
        """Return the design restricted to the row indices `students`, without unused classes and replicates."""
        units = self.units[students]
        classes = np.unique(units.indices)
        shifts = self.shifts[classes]
        replicates = np.unique(np.append(shifts.indices, 0))
        return replace(self, units=units[:, classes], factors=self.factors[classes], shifts=shifts[:, replicates])

    @cached_property
    def weights(self) -> FloatArray:
        """The weights in the full sample, shape (students,)."""
        return self.units @ self.factors

    @cached_property
    def all_weights(self) -> FloatArray:
        """The weights in the full sample and in each replicate, shape (students, 1 + replicates)."""
        return self.units @ (self.factors[:, None] + np.pad(self.shifts.toarray(), ((0, 0), (1, 0))))

    def compute_totals(self, values: FloatArray | sparse.sparray) -> FloatArray:
        """Return the weighted column sums of `values` (students, columns), shape (1 + replicates, columns)."""
        by_class = self._class_aggregator @ values
        by_class = by_class.toarray() if sparse.issparse(by_class) else by_class
        full_sample_totals = self.factors @ by_class
        return np.vstack([full_sample_totals, full_sample_totals + self._replicate_aggregator @ by_class])

    def compute_means(self, values: FloatArray) -> FloatArray:
        """Return the weighted column means of `values` (students, columns), shape (1 + replicates, columns)."""
        return self.compute_totals(values) / self._total_weights

    @cached_property
    def _total_weights(self) -> FloatArray:
        return self.compute_totals(np.ones((len(self.weights), 1)))

    @cached_property
    def _class_aggregator(self) -> sparse.csr_array:
        """The matrix that sums students' values into classes, shape (classes, students)."""
        return self.units.T.tocsr()

    @cached_property
    def _replicate_aggregator(self) -> FloatArray | sparse.csr_array:
        """The matrix that maps class totals to each replicate's change of the total, shape (replicates, classes)."""
        return self.shifts.T.tocsr() if self.is_linearised else self.shifts.T.toarray()
