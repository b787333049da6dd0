"""Reads and validates the identifiers, weights and plausible values of a batch."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate, pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from loaders import cells
from loaders.errors import Refusal
from loaders.layout import Layout
from loaders.sentinels import find_score_sentinels
from loaders.sex import MALE_CODES
from loaders.source import Variable, format_code
from loaders.value_labels import is_missing_label

# The studies' codes for a missing plausible value are 9997 and up; their scales end near 1,000.
LOWEST_MISSING_SCORE = 9990

QUALIFIED_ID = "#student_id"  # a column that a reader adds where the file's own ids are not unique


class DesignReader:
    """Reads the design columns of one batch, and raises Refusal for the first invalid value.

    Args:
        layout: The file's layout.
        batch: Rows with the columns `layout.columns`.
        row_numbers: The number of each row, for messages and as the student id if the file has none.
        file_name: The file that error messages name.
    """

    def __init__(self, layout: Layout, batch: pa.Table, row_numbers: np.ndarray, file_name: str) -> None:
        self.layout, self.batch, self.row_numbers, self.file_name = layout, batch, row_numbers, file_name
        self.sentinels: dict[str, set[str]] = {}  # found by `read_columns`, by the first draw of their domain

    def read_columns(self) -> dict[str, cells.Column]:
        """Return the design columns by their names in raw.records."""
        design = self.layout.design
        columns = {
            role: self._read_optional_id(role)
            for role in ("school_id", "booklet", "mode", "science_form")
            if role in design
        }
        id_role = "school_id" if self.layout.kind == "school" else "student_id"
        if QUALIFIED_ID in self.batch.schema.names:
            columns[id_role] = self.batch[QUALIFIED_ID]
        else:
            columns[id_role] = (
                self.read_required_id(id_role) if id_role in design else pa.array(self.row_numbers).cast(pa.string())
            )
        if "sex" in design:
            columns["sex"] = self.read_labels(design["sex"])
        if "male" in design:
            sex_from_male = cells.apply_value_labels(
                self._read_optional_id("male"), Variable("", True, value_labels=MALE_CODES)
            )
            columns["sex"] = pc.coalesce(columns["sex"], sex_from_male) if "sex" in columns else sex_from_male
        if "weight" in design:
            columns["weight"] = self._read_weights(design["weight"])
        if "jk_zone" in design and "jk_rep" in design:
            columns["jk_zone"], columns["jk_rep"] = (
                self.read_numbers(design["jk_zone"]),
                self.read_numbers(design["jk_rep"]),
            )
            replicate_flags = columns["jk_rep"]
            self._raise_if_any(
                design["jk_rep"],
                pc.not_equal(pc.multiply(replicate_flags, replicate_flags), replicate_flags),
                "must be 0 or 1",
            )
        if self.layout.fay_weights:
            columns["fay_weights"] = self._read_replicate_weights(self.layout.fay_weights)
        if self.layout.scales:
            columns["plausible_values"] = self._read_plausible_values()
        return columns

    def _read_optional_id(self, role: str) -> cells.Column:
        variable = self.layout.design[role]
        return cells.to_identifier(cells.mask_missing(self.batch[variable.name], variable))

    def read_required_id(self, role: str) -> cells.Column:
        """Return the column of `role` as identifiers, which must not be empty."""
        variable = self.layout.design[role]
        return self._require_non_null(variable, cells.to_identifier(self.batch[variable.name], ("",)))

    def read_labels(self, variable: Variable) -> cells.Column:
        """Return the value labels or the text of `variable`, with null for missing answers."""
        labels = {**variable.value_labels, **dict.fromkeys(variable.missing_codes, "")}
        values = cells.mask_missing(self.batch[variable.name], variable)
        words = cells.to_text(cells.apply_value_labels(values, replace(variable, value_labels=labels)))
        missing_words = [word for word in words.unique().drop_null().to_pylist() if is_missing_label(word)]
        return pc.if_else(pc.is_in(words, pa.array(missing_words, pa.string())), None, words)

    def read_numbers(self, variable: Variable) -> cells.Column:
        """Return `variable` as finite doubles, with null for its missing codes."""
        values = cells.mask_missing(self.batch[variable.name], variable).cast(pa.float64())
        self._raise_if_any(variable, pc.is_inf(values), "must be finite")
        return values

    def _read_weights(self, variable: Variable) -> cells.Column:
        values = self._require_non_null(variable, self.read_numbers(variable))
        self._raise_if_any(variable, pc.less(values, 0), "a weight cannot be negative")
        return values

    def _read_replicate_weights(self, variables: Sequence[Variable]) -> pa.Array:
        weights = self._read_matrix(variables)
        for index in np.flatnonzero((weights < 0).any(axis=0))[:1]:
            self._raise_if_any(variables[index], pa.array(weights[:, index] < 0), "a weight cannot be negative")
        return self._convert_to_lists(weights, np.isnan(weights), [variables])

    def _read_plausible_values(self) -> pa.Array:
        scores = self._read_matrix(self.layout.draws)
        groups = [scale.draws for scale in self.layout.scales]
        is_missing = ~(scores < LOWEST_MISSING_SCORE)
        spans = pairwise(accumulate(map(len, groups), initial=0))
        for scale, (start, end) in zip(self.layout.scales, spans, strict=True):
            if scale.domain in self.layout.undecided_domains:
                draws = scores[:, start:end]
                is_sentinel = find_score_sentinels(draws) & ~is_missing[:, start:end]
                self.sentinels[scale.draws[0].name] = set(map(format_code, np.unique(draws[is_sentinel]).tolist()))
                is_missing[:, start:end] |= is_sentinel
        return self._convert_to_lists(scores, is_missing, groups)

    def _read_matrix(self, variables: Sequence[Variable]) -> np.ndarray:
        """Return an array of shape (row_count, variable_count), with NaN for missing values."""
        return np.stack([np.asarray(self.read_numbers(variable)) for variable in variables], axis=1)

    def _convert_to_lists(
        self, matrix: np.ndarray, is_missing: np.ndarray, groups: Sequence[Sequence[Variable]]
    ) -> pa.Array:
        """Return each row of `matrix` as a list, with null where `is_missing`.

        `groups` partitions the columns, and a row must have all values of a group or none.
        """
        ends = np.cumsum([len(group) for group in groups])
        for group, is_missing_in_group in zip(groups, np.split(is_missing, ends[:-1], axis=1), strict=True):
            is_partly_missing = is_missing_in_group & ~is_missing_in_group.all(axis=1, keepdims=True)
            for index in np.flatnonzero(is_partly_missing.any(axis=0))[:1]:
                reason = f"{group[0].name} to {group[-1].name} must be all given or all missing"
                self._raise_if_any(group[index], pa.array(is_partly_missing[:, index]), reason)
        offsets = np.arange(len(matrix) + 1, dtype=np.int32) * matrix.shape[1]
        return pa.ListArray.from_arrays(offsets, pa.array(matrix.ravel(), mask=is_missing.ravel()))

    def _require_non_null(self, variable: Variable, values: cells.Column) -> cells.Column:
        self._raise_if_any(variable, values.is_null(), "every row needs one")
        return values

    def _raise_if_any(self, variable: Variable, is_invalid: cells.Column, reason: str) -> None:
        index = pc.index(is_invalid, True).as_py()
        if index >= 0:
            value = cells.to_text(self.batch[variable.name].slice(index, 1), ("",))[0].as_py() or "empty"
            raise Refusal(
                f"{self.file_name}: {variable.name} is {value} in row {self.row_numbers[index]}, but {reason}. "
                "Correct or remove the row."
            )
