"""Scored responses of a rotated design, stored by student."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from udfs.arrays import BoolArray, FloatArray, IntArray
from udfs.jit import kernel


@dataclass(frozen=True)
class Responses:
    """Student i has the cells `cells[offsets[i]:offsets[i + 1]]`; a cell is item · n_scores + score."""

    offsets: IntArray
    cells: IntArray
    n_scores: int

    @classmethod
    def from_codes(
        cls, offsets: IntArray, codes: IntArray, cell_of_code: IntArray, students: IntArray, n_scores: int
    ) -> Responses:
        """Return the responses of the selected students, from lists of response codes.

        Args:
            offsets: The offset of each student's list in `codes`, shape (all students + 1,).
            codes: All lists of code keys, concatenated.
            cell_of_code: The cell of each code key. A code with a negative cell, or beyond this array, is skipped.
            students: The indices of the lists to read, in the order of the result.
            n_scores: The highest score of any item, plus 1.
        """
        return cls(
            *_translate_codes(offsets.astype(np.int64), codes, cell_of_code, students.astype(np.int64)), n_scores
        )

    @property
    def lengths(self) -> IntArray:
        """The number of responses of each student, shape (students,)."""
        return np.diff(self.offsets)

    def to_score_matrix(self, n_items: int) -> sparse.csr_array:
        """Return the scores, shape (students, n_items). A score of 0 is stored explicitly."""
        item, score = np.divmod(self.cells, np.int32(self.n_scores))
        return sparse.csr_array((score, item, self.offsets), (len(self.offsets) - 1, n_items))

    def to_indicator_matrix(self, n_items: int) -> sparse.csr_array:
        """Return a matrix with 1 where a student has a response, shape (students, n_items)."""
        ones, item = np.ones(len(self.cells), np.float32), self.cells // self.n_scores
        return sparse.csr_array((ones, item, self.offsets), (len(self.offsets) - 1, n_items))

    def find_items_by_group(self, group: IntArray, n_items: int) -> BoolArray:
        """Return whether a group has any response to an item, shape (groups, n_items), from each student's `group`."""
        members = sparse.csr_array((np.ones(len(group), np.float32), (group, np.arange(len(group)))))
        return (members @ self.to_indicator_matrix(n_items)).toarray() > 0

    def count_scores(self, n_items: int) -> FloatArray:
        """Return the unweighted frequency of each score, shape (n_items, scores)."""
        return _count_cells(self.cells, n_items * self.n_scores).reshape(n_items, self.n_scores)


@kernel
def _translate_codes(
    offsets: IntArray, codes: IntArray, cell_of_code: IntArray, students: IntArray
) -> tuple[IntArray, IntArray]:
    """Return the offsets and cells for `Responses.from_codes`."""
    cell_offsets = np.zeros(len(students) + 1, np.int64)
    cells = np.empty(len(codes), np.int32)
    n = 0
    for row, student in enumerate(students):
        for code in codes[offsets[student] : offsets[student + 1]]:
            if code < len(cell_of_code) and cell_of_code[code] >= 0:
                cells[n] = cell_of_code[code]
                n += 1
        cell_offsets[row + 1] = n
    return cell_offsets, cells[:n]


@kernel
def _count_cells(cells: IntArray, n_cells: int) -> FloatArray:
    """Return the number of occurrences of each cell, shape (n_cells,)."""
    counts = np.zeros(n_cells)
    for cell in cells:
        counts[cell] += 1
    return counts
