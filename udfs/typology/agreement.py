"""The agreement of two partitions, from their contingency table."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.special import entr

from udfs.arrays import FloatArray


@dataclass(frozen=True)
class Agreement:
    """Indices of the agreement of two partitions."""

    classification_error: float  # the share of students outside the best one-to-one matching of clusters
    majority_error: float  # mclust's classError, in which several clusters may match the same one
    rand: float
    adjusted_rand: float  # Hubert & Arabie 1985
    variation_of_information: float  # Meilă 2007, in nats


def compute_agreement(table: FloatArray) -> Agreement:
    """Return the indices for the contingency `table` of counts, shape (first's clusters, second's clusters).

    SQL aggregates the table, whereas scikit-learn's Rand indices need a pair of labels per student.
    """
    n, rows, columns = table.sum(), table.sum(axis=1), table.sum(axis=0)
    joint_pair_share, row_pair_share, column_pair_share = (
        np.sum(counts * (counts - 1)) / max(n * (n - 1), 1) for counts in (table, rows, columns)
    )
    expected_index, max_index = row_pair_share * column_pair_share, (row_pair_share + column_pair_share) / 2
    return Agreement(
        1 - table[linear_sum_assignment(table, maximize=True)].sum() / n,
        1 - min(table.max(axis=0).sum(), table.max(axis=1).sum()) / n,
        1 + 2 * joint_pair_share - row_pair_share - column_pair_share,
        (joint_pair_share - expected_index) / (max_index - expected_index) if max_index > expected_index else 1.0,
        max(2 * entr(table / n).sum() - entr(rows / n).sum() - entr(columns / n).sum(), 0),
    )
