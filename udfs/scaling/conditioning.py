"""The predictors of the latent regression."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigh

from udfs.arrays import FloatArray, IntArray
from udfs.irt.responses import Responses
from udfs.scaling.design import ScalingError

EXPLAINED_VARIANCE_SHARE = 0.9
STUDENTS_PER_COMPONENT = 20
MAX_CATEGORIES = 50  # a variable with more is taken for an identifier, and is left out of the components
MAX_CELLS = 150_000_000


@dataclass(frozen=True)
class Variable:
    """A background variable to condition on."""

    name: str
    is_continuous: bool
    values: np.ndarray  # (students,): a number or NaN if continuous, else the category's index

    @property
    def n_columns(self) -> int:
        """The number of columns in the variable's encoding."""
        return 2 if self.is_continuous else int(self.values.max()) + 1


def build_default_blocks(
    variables: Iterable[Variable], schoolmates: FloatArray, weights: FloatArray
) -> tuple[list[FloatArray], list[str]]:
    """Encode the default predictors: sex, the schoolmates' score, and principal components of all other variables.

    Args:
        variables: The background variables.
        schoolmates: The result of `compute_schoolmate_scores`, shape (students,).
        weights: Shape (students,).

    Returns:
        Blocks of shape (students, columns), and the names of the variables that entered them.
    """
    blocks = _encode_variables(
        (variable for variable in variables if variable.is_continuous or variable.n_columns <= MAX_CATEGORIES), np.inf
    )
    direct = [block for name, block in blocks.items() if name == "sex"]
    components = compute_principal_components([block for name, block in blocks.items() if name != "sex"], weights)
    return [*direct, encode_continuous(schoolmates), components], list(blocks)


def build_direct_blocks(variables: Iterable[Variable]) -> tuple[list[FloatArray], list[str]]:
    """Return a block of shape (students, columns) for each of `variables`, without reduction, and their names."""
    blocks = _encode_variables(variables, max_columns_per_student=0.5)
    return list(blocks.values()), list(blocks)


def _encode_variables(variables: Iterable[Variable], max_columns_per_student: float) -> dict[str, FloatArray]:
    """Return each variable's encoded columns by name. Raise ScalingError if there are too many columns."""
    blocks, n_columns = {}, 0
    for variable in variables:
        n_students, n_columns = len(variable.values), n_columns + variable.n_columns
        if n_columns * n_students > MAX_CELLS or n_columns > max_columns_per_student * n_students:
            raise ScalingError(
                "its conditioning variables give too many predictors; name fewer in the setting conditioning"
            )
        blocks[variable.name] = (encode_continuous if variable.is_continuous else encode_one_hot)(variable.values)
    return blocks


def encode_one_hot(codes: IntArray) -> FloatArray:
    """Return an indicator column for each value of `codes`. Missing values have a code of their own."""
    return (codes[:, None] == np.arange(codes.max() + 1)).astype(np.float32)


def encode_continuous(values: FloatArray) -> FloatArray:
    """Return two columns: the centred `values` with 0 where they are missing, and an indicator of missingness."""
    is_missing = ~np.isfinite(values)
    centre = values[~is_missing].mean() if not is_missing.all() else 0
    return np.column_stack([np.where(is_missing, 0, values - centre), is_missing]).astype(np.float32)


def compute_schoolmate_scores(responses: Responses, n_items: int, school: IntArray) -> FloatArray:
    """Return the leave-one-out mean score of each student's school, shape (students,); NaN without a schoolmate.

    A student's score is the mean of the item scores minus the items' means, which adjusts for booklet difficulty.

    Args:
        responses: The students' responses.
        n_items: The number of items.
        school: Each student's school index, or -1 if it is unknown.
    """
    frequencies, scores = responses.count_scores(n_items), np.arange(responses.n_scores)
    centred = scores - (frequencies @ scores / np.maximum(frequencies.sum(axis=1), 1))[:, None]
    totals = np.diff(np.append(0, np.cumsum(centred.ravel()[responses.cells]))[responses.offsets])
    is_counted = (responses.lengths > 0) & (school >= 0)
    score, school = totals / np.maximum(responses.lengths, 1) * is_counted, school + 1
    n_schoolmates = np.bincount(school, is_counted)[school] - is_counted
    return np.where(
        n_schoolmates > 0, (np.bincount(school, score)[school] - score) / np.maximum(n_schoolmates, 1), np.nan
    )


def compute_principal_components(blocks: Sequence[FloatArray], weights: FloatArray) -> FloatArray:
    """Return the weighted principal components of the standardised `blocks`, shape (students, components).

    They explain EXPLAINED_VARIANCE_SHARE of the variance, but are at most one per STUDENTS_PER_COMPONENT students.
    scikit-learn's PCA takes no sampling weights.
    """
    columns, shares = _standardise_columns(blocks, weights, np.zeros(len(weights), np.int64))
    axes, variances = _compute_principal_axes(columns, shares, len(weights) // STUDENTS_PER_COMPONENT)
    n_components = np.searchsorted(np.cumsum(variances), EXPLAINED_VARIANCE_SHARE * columns.any(axis=0).sum()) + 1
    return columns @ axes[:, :n_components]


def whiten_predictors(blocks: Sequence[FloatArray], weights: FloatArray, country: IntArray) -> FloatArray:
    """Return uncorrelated columns of variance 1 that span `blocks` within countries, shape (students, rank).

    Args:
        blocks: Arrays of shape (students, columns), which may be linearly dependent.
        weights: Shape (students,).
        country: Each student's country index, from 0.
    """
    columns, shares = _standardise_columns(blocks, weights, country)
    axes, variances = _compute_principal_axes(columns, shares, len(weights))
    return columns @ (axes / np.sqrt(variances))


def _standardise_columns(
    blocks: Sequence[FloatArray], weights: FloatArray, group: IntArray
) -> tuple[FloatArray, FloatArray]:
    """Return the columns centred within `group` and scaled to variance 1, and the weights scaled to sum to 1.

    A constant column becomes 0.
    """
    columns = np.hstack([np.empty((len(weights), 0)), *blocks], dtype=float)
    shares, magnitude = weights / weights.sum(), np.abs(columns).max(axis=0, initial=0)
    for group_index in range(group.max() + 1):
        rows = np.flatnonzero(group == group_index) if group.any() else slice(None)
        columns[rows] -= shares[rows] @ columns[rows] / (shares[rows].sum() or 1)
    sd = np.sqrt(np.einsum("i,ij,ij->j", shares, columns, columns))
    columns /= np.where(sd > 1e-9 * magnitude, sd, np.inf)
    return columns, shares


def _compute_principal_axes(
    columns: FloatArray, shares: FloatArray, max_components: int
) -> tuple[FloatArray, FloatArray]:
    """Return the leading principal axes, shape (columns, components), and their variances in descending order."""
    weighted_columns, size = columns * np.sqrt(shares)[:, None], min(columns.shape)
    if not size:
        return np.empty((0, 0)), np.empty(0)
    is_wide = columns.shape[1] > size  # then the Gram matrix of the students is the smaller one
    products = weighted_columns @ weighted_columns.T if is_wide else weighted_columns.T @ weighted_columns
    variances, vectors = eigh(products, subset_by_index=(max(size - max_components, 0), size - 1), overwrite_a=True)
    retained = np.flatnonzero(variances > 1e-8)[::-1]
    return weighted_columns.T @ vectors[:, retained] / np.sqrt(variances[retained]) if is_wide else vectors[
        :, retained
    ], variances[retained]
