"""The partitioners that faircut is compared with, without fairness and with a greedy repair.

Each takes an unweighted adjacency matrix, integer groups and a cluster count, and returns labels.
"""

import ctypes
import os
import random
from functools import cache, partial

import numpy as np
from scipy import sparse

MIN_BALANCE, SIZE_TOLERANCE = 0.8, 0.03
MAX_REPAIR_ROUNDS = 200
# In edges per node of violation.
MERGE_PRICE = 0.25


def get_size_range(node_count, cluster_count):
    mean = node_count / cluster_count
    minimum, maximum = np.ceil(mean * (1 - SIZE_TOLERANCE)), mean * (1 + SIZE_TOLERANCE)
    return int(min(minimum, mean)), int(max(maximum, np.ceil(mean)))


def run_metis(adjacency, groups, cluster_count, weigh_groups=False):
    """Call the METIS library inside pymetis, whose own wrapper passes only one node weight."""
    import pymetis

    node_count = adjacency.shape[0]
    weights = groups[:, None] == np.unique(groups) if weigh_groups else np.ones((node_count, 1))
    labels = np.empty(node_count, dtype=pymetis.zero_copy_dtype())
    inputs = [[node_count], [weights.shape[1]], adjacency.indptr, adjacency.indices, weights]
    arrays = [np.ascontiguousarray(each, labels.dtype) for each in [*inputs, [cluster_count], [0]]]
    *graph, part_count, cut, output = [ctypes.c_void_p(a.ctypes.data) for a in [*arrays, labels]]
    library = ctypes.CDLL(pymetis._internal.__file__)
    library.METIS_PartGraphKway(*graph, None, None, part_count, None, None, None, cut, output)
    return labels


def run_repaired_metis(adjacency, groups, cluster_count):
    """Repair the results with one weight and with a weight per group, and keep the better."""
    shares = np.bincount(groups) / len(groups)
    get_violations = partial(compute_violation, shares, get_size_range(len(groups), cluster_count))

    def score_labels(labels):
        inside = (labels[adjacency.tocoo().row] == labels[adjacency.indices]).sum()
        return -get_violations(count_members(labels, groups)).sum(), inside

    starts = [run_metis(adjacency, groups, cluster_count, flag) for flag in (False, True)]
    repaired = [repair_labels(adjacency, groups, labels, get_violations) for labels in starts]
    return max(repaired, key=score_labels)


@cache
def initialize_mtkahypar():
    import mtkahypar

    return mtkahypar.initialize(os.process_cpu_count(), False)


def run_mtkahypar(adjacency, groups, cluster_count):
    import mtkahypar

    library, edges = initialize_mtkahypar(), np.transpose(sparse.triu(adjacency).nonzero())
    context = library.context_from_preset(mtkahypar.PresetType.DEFAULT)
    context.set_partitioning_parameters(cluster_count, SIZE_TOLERANCE, mtkahypar.Objective.CUT)
    context.logging = False
    mtkahypar.set_seed(0)
    graph = library.create_graph(context, len(groups), len(edges), edges.tolist())
    return np.array(graph.partition(context).get_partition())


def run_leiden(adjacency, groups, cluster_count, iteration_count=2):
    """Run igraph's default of two iterations, or with -1 iterate until no node moves."""
    import igraph

    igraph.set_random_number_generator(random.Random(0))
    graph = igraph.Graph(len(groups), np.transpose(sparse.triu(adjacency).nonzero()))
    return np.array(graph.community_leiden("modularity", n_iterations=iteration_count).membership)


def run_repaired_leiden(adjacency, groups, cluster_count):
    """Merge and repair. While the repair fails, merge the smallest violating cluster as well."""
    shares = np.bincount(groups) / len(groups)
    get_violations = partial(compute_violation, shares, (0, len(groups)))
    labels, forced = run_leiden(adjacency, groups, None), None
    while True:
        labels = merge_communities(adjacency, groups, labels, get_violations, forced)
        labels = repair_labels(adjacency, groups, labels, get_violations, resolution=1)
        is_violating = get_violations(count_members(labels, groups)) > 1e-9
        if not is_violating.any() or len(is_violating) <= 2:
            return labels
        forced = np.where(is_violating, np.bincount(labels), np.inf).argmin()


def count_members(labels, groups):
    return sparse.coo_array((np.ones(len(labels)), (labels, groups))).toarray()


def compute_violation(shares, size_range, counts):
    """Return by how many nodes each row of group ``counts`` misses the bounds."""
    sizes = counts.sum(axis=-1)
    expected = sizes[..., None] * shares
    misses = np.maximum(MIN_BALANCE * expected - counts, counts - expected / MIN_BALANCE)
    size_misses = np.maximum(size_range[0] - sizes, sizes - size_range[1])
    return np.maximum(misses, 0).sum(axis=-1) + np.maximum(size_misses, 0)


def merge_communities(adjacency, groups, labels, get_violations, forced):
    """Merge pairs while the violation removed outweighs the modularity lost."""
    members = sparse.csr_array((np.ones(len(labels)), (np.arange(len(labels)), labels)))
    edges, counts = (members.T @ adjacency @ members).toarray(), count_members(labels, groups)
    while len(counts) > 2:
        volumes, violations = edges.sum(axis=1), get_violations(counts)
        removed = violations[:, None] + violations - get_violations(counts[:, None] + counts)
        gains = MERGE_PRICE * removed + edges - np.outer(volumes, volumes) / volumes.sum()
        np.fill_diagonal(gains, -np.inf)
        if forced is not None:
            gains[forced] += volumes.sum()
        kept, merged = sorted(np.unravel_index(gains.argmax(), gains.shape))
        if gains.max() <= 0:
            break
        forced = None
        counts[kept] += counts[merged]
        edges[kept] += edges[merged]
        edges[:, kept] += edges[:, merged]
        counts, edges = (
            np.delete(counts, merged, 0),
            np.delete(np.delete(edges, merged, 0), merged, 1),
        )
        labels = np.where(labels == merged, kept, labels - (labels > merged))
    return labels


def list_moves(adjacency, groups, labels, extra_targets, resolution):
    """Return the nodes, targets and losses of moves to adjacent clusters and ``extra_targets``."""
    nodes, shape = np.arange(len(labels)), (len(labels), labels.max() + 1)
    connectivity = adjacency @ sparse.csr_array((np.ones(len(nodes)), (nodes, labels)), shape)
    extra = sparse.csr_array((np.full(len(nodes), 1e-9), (nodes, extra_targets[groups])), shape)
    moves, degrees = (connectivity + extra).tocoo(), adjacency.sum(axis=1)
    is_external = moves.col != labels[moves.row]
    internal = np.bincount(moves.row, moves.data * ~is_external, len(nodes))
    nodes, targets = moves.row[is_external], moves.col[is_external]
    volumes = np.bincount(labels, degrees)
    growth = volumes[targets] - volumes[labels[nodes]] + degrees[nodes]
    losses = internal[nodes] - moves.data[is_external]
    return nodes, targets, losses + resolution * degrees[nodes] * growth / degrees.sum()


def repair_labels(adjacency, groups, labels, get_violations, resolution=0):
    """Move nodes by loss per unit of violation removed, then make the moves that lose nothing."""
    labels, counts = labels.copy(), count_members(labels, groups)
    unit = np.eye(counts.shape[1])
    polish_rounds = 3
    for _ in range(MAX_REPAIR_ROUNDS):
        violations = get_violations(counts)
        leaving, joining = (
            get_violations(counts[:, None] + s * unit) - violations[:, None] for s in (-1, 1)
        )
        extra_targets = joining.argmin(axis=0)
        nodes, targets, losses = list_moves(adjacency, groups, labels, extra_targets, resolution)
        removed = -leaving[labels[nodes], groups[nodes]] - joining[targets, groups[nodes]]
        is_repair = bool((removed > 1e-9).any())
        selected = np.flatnonzero(
            removed > 1e-9 if is_repair else (removed > -1e-9) & (losses < 1e-6)
        )
        keys = losses[selected] / (removed[selected] if is_repair else 1)
        selected = selected[np.argsort(keys, kind="stable")]
        if is_repair:  # costly moves wait for the next round, in which cheaper ones may appear
            selected = selected[: 100 + int(2 * violations.sum())]
        elif (polish_rounds := polish_rounds - (not violations.any())) < 0:
            break
        is_stale = np.zeros(len(labels), dtype=bool)
        for node, target in zip(nodes[selected].tolist(), targets[selected].tolist(), strict=True):
            if is_stale[node]:
                continue
            pair = [labels[node], target]
            new_counts = counts[pair] + [[-1], [1]] * unit[groups[node]]
            new_violations = get_violations(new_counts)
            change = new_violations.sum() - violations[pair].sum()
            if change < (-1e-9 if is_repair else 1e-9) and new_counts[0].any():
                counts[pair], violations[pair], labels[node] = new_counts, new_violations, target
                is_stale[node] = True
                if not is_repair:
                    is_stale[
                        adjacency.indices[adjacency.indptr[node] : adjacency.indptr[node + 1]]
                    ] = True
    return labels
