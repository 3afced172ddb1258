"""The kernel of the assignment solver. A price is the dual value of one load of one cluster."""

from typing import NamedTuple

import numpy as np
from numpy import ndarray

from faircut.partitioning.placement.state import SparseRows
from faircut.runtime.compilation import kernel


class Pricing(NamedTuple):
    """Each node's cheapest cluster, the extra cost of its next, and the resulting loads."""

    labels: ndarray
    margins: ndarray
    cluster_loads: ndarray


@kernel
def price_nodes(
    costs: ndarray,
    prices: ndarray,
    load_rows: ndarray,
    loads: SparseRows,
    pins: ndarray,
    tie_break: float,
    nodes: ndarray,
    pricing: Pricing,
    reduced_costs: ndarray,
) -> float:
    """Fill ``pricing`` for ``nodes``, at ``prices`` of shape (column_count, cluster_count).

    ``reduced_costs`` receives how much more than the cheapest each cluster costs, which is
    infinite if the node is pinned elsewhere. It has a row for each of ``nodes``, or one row as
    scratch space. Return the sum of the cheapest costs.
    """
    cluster_count, total = costs.shape[1], 0.0
    for index in range(len(nodes)):
        node, row = nodes[index], min(index, len(reduced_costs) - 1)
        first, last = loads.indptr[load_rows[node]], loads.indptr[load_rows[node] + 1]
        for cluster in range(cluster_count):
            # Identical nodes get slightly different costs, so that prices can separate them.
            noise = (node * 40503 + 1) * (cluster * 2654435761 + 97) >> 7 & 0xFFFFF
            reduced_costs[row, cluster] = costs[node, cluster] + tie_break * 2.0**-20 * noise
        for entry in range(first, last):
            load, column = loads.data[entry], loads.indices[entry]
            for cluster in range(cluster_count):
                reduced_costs[row, cluster] += load * prices[column, cluster]
        if pins[node] >= 0:
            for cluster in range(cluster_count):
                reduced_costs[row, cluster] += 0 if cluster == pins[node] else np.inf
        best, lowest, second = 0, np.inf, np.inf
        for cluster in range(cluster_count):
            cost = reduced_costs[row, cluster]
            best = cluster if cost < lowest else best
            second = min(second, max(cost, lowest))
            lowest = min(lowest, cost)
        for cluster in range(cluster_count if len(reduced_costs) == len(nodes) else 0):
            reduced_costs[row, cluster] -= lowest
        total += lowest
        pricing.labels[index], pricing.margins[index] = best, second - lowest
        for entry in range(first, last):
            pricing.cluster_loads[best, loads.indices[entry]] += loads.data[entry]
    return total
