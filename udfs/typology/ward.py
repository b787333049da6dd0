"""Ward's method, exact and in linear memory.

Ward's criterion is reducible, so all reciprocal nearest neighbours can merge at once (Murtagh 1983).
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from udfs.arrays import FloatArray, IntArray
from udfs.jit import kernel
from udfs.typology.sample import Sample

LEAF_SIZE = 12


@dataclass(frozen=True)
class Dendrogram:
    """The merges of the distinct points, in ascending order of height."""

    pairs: IntArray  # (merges, 2): the index of one point of each cluster
    heights: FloatArray  # as R's ward.D2 gives them
    point_of_row: IntArray

    def cut(self, k: int) -> IntArray:
        """Return each row's cluster index, from 0, in the partition into `k` clusters."""
        n = len(self.pairs) + 1
        merged = self.pairs[: max(n - k, 0)]
        graph = coo_array((np.ones(len(merged)), (merged[:, 0], merged[:, 1])), (n, n))
        return connected_components(graph, directed=False)[1][self.point_of_row]


def compute_ward_linkage(sample: Sample) -> Dendrogram:
    """Return the dendrogram of `sample` under the weighted Ward criterion."""
    centres, point_of_row = np.unique(sample.points, axis=0, return_inverse=True)
    weights, cluster_ids = np.bincount(point_of_row, sample.weights), np.arange(len(centres))
    pairs, costs = [np.empty((0, 2), np.int64)], [np.empty(0)]
    while len(cluster_ids) > 1:
        order = KDTree(centres, LEAF_SIZE // 2, compact_nodes=False).indices
        centres, weights, cluster_ids = centres[order], weights[order], cluster_ids[order]
        neighbour, cost = _find_nearest_neighbours(centres, weights, cluster_ids)
        indices = np.arange(len(cluster_ids))
        a = np.flatnonzero((neighbour[neighbour] == indices) & (indices < neighbour))
        a = a if len(a) else np.array([cost.argmin()])  # rounding can break a tie differently on its two sides
        b = neighbour[a]
        pairs.append(np.column_stack([cluster_ids[a], cluster_ids[b]]))
        costs.append(cost[a])
        weights[a] += weights[b]
        centres[a] += (weights[b] / weights[a])[:, None] * (centres[b] - centres[a])
        centres, weights, cluster_ids = (np.delete(values, b, axis=0) for values in (centres, weights, cluster_ids))
    merge_order = np.argsort(np.concatenate(costs), kind="stable")
    return Dendrogram(np.concatenate(pairs)[merge_order], np.sqrt(2 * np.concatenate(costs)[merge_order]), point_of_row)


@kernel
def _find_nearest_neighbours(
    centres: FloatArray, weights: FloatArray, cluster_ids: IntArray
) -> tuple[IntArray, FloatArray]:
    """Return each cluster's nearest neighbour by the merge cost w·w' / (w + w') · distance², and that cost.

    The clusters are in the order of a k-d tree. Recursive halving of that order gives bounding boxes, which with their
    smallest weight bound the cost from below.
    """
    n, n_domains = centres.shape
    n_leaves = 1
    while n_leaves * LEAF_SIZE < n:
        n_leaves *= 2
    low, high = np.full((2 * n_leaves, n_domains), np.inf), np.full((2 * n_leaves, n_domains), -np.inf)
    min_weights = np.full(2 * n_leaves, np.inf)
    leaf_of_cluster = np.empty(n, np.int64)
    for leaf in range(n_leaves):
        for i in range(leaf * n // n_leaves, (leaf + 1) * n // n_leaves):
            leaf_of_cluster[i] = node = n_leaves + leaf
            while node:
                min_weights[node] = min(min_weights[node], weights[i])
                for d in range(n_domains):
                    low[node, d], high[node, d] = min(low[node, d], centres[i, d]), max(high[node, d], centres[i, d])
                node //= 2

    neighbour, costs, stack = np.zeros(n, np.int64), np.full(n, np.inf), np.empty(128, np.int64)
    for i in range(n):
        # The cluster's leaf is searched first, then its sibling, then its parent's sibling, and so on.
        depth, node = 0, leaf_of_cluster[i]
        while node >> depth > 1:
            depth += 1
        for level in range(depth):
            stack[level] = (node >> (depth - 1 - level)) ^ 1
        stack[depth], size, best_cost, best_hash = node, depth + 1, np.inf, 0
        while size:
            size -= 1
            node, gap = stack[size], 0.0
            for d in range(n_domains):
                gap += max(low[node, d] - centres[i, d], centres[i, d] - high[node, d], 0.0) ** 2
            if gap * weights[i] * min_weights[node] > best_cost * (1 + 1e-12) * (weights[i] + min_weights[node]):
                continue
            if node < n_leaves:
                stack[size], stack[size + 1], size = 2 * node, 2 * node + 1, size + 2
                continue
            for j in range((node - n_leaves) * n // n_leaves, (node - n_leaves + 1) * n // n_leaves):
                square = 0.0
                for d in range(n_domains):
                    square += (centres[i, d] - centres[j, d]) ** 2
                cost = square * (weights[i] * weights[j] / (weights[i] + weights[j]))
                if j != i and cost <= best_cost:
                    # A hash of the pair breaks ties. If the index did, evenly spaced points would merge one at a time.
                    pair_hash = (
                        ((cluster_ids[i] * 2654435761) % 1000003 + 1)
                        * ((cluster_ids[j] * 2654435761) % 1000003 + 1)
                        % 999983
                    )
                    if cost < best_cost or pair_hash > best_hash:
                        best_cost, best_hash, neighbour[i] = cost, pair_hash, j
        costs[i] = best_cost
    return neighbour, costs
