"""Coarsening: merge strongly connected nodes, level by level."""

from dataclasses import dataclass

import numpy as np

from faircut.partitioning.kernels.merges import (
    BATCH_COUNT,
    RESTRICTED_COUNT,
    SIZE,
    MergeRule,
    commit_merges,
    propose_merges,
)
from faircut.partitioning.kernels.neighborhood import get_table_layout
from faircut.partitioning.level import Level
from faircut.partitioning.relabeling import compact_labels
from faircut.spectral.regularization import has_uniform_degrees

# A level has at least this many nodes for each part that it is divided into.
NODES_PER_PART = 15
# Even where the parts are small, a coarse node may be this multiple of the mean node.
MIN_SIZE_GROWTH = 2.0
# Two-hop merging starts if more than this fraction of the nodes remain, and coarsening stalls if
# more than the second remain.
MAX_DIRECT_FRACTION, MAX_REMAINING_FRACTION = 0.7, 0.9
# In a social graph, merging neighbors keeps most entries, so each level would cost as much as the
# first. On a large one, label propagation forms much larger coarse nodes instead.
MAX_LOCAL_ENTRY_FRACTION, MIN_PROPAGATION_ENTRY_COUNT = 0.5, 2_000_000
PROPAGATION_FACTOR, PROPAGATION_ROUND_COUNT = 40, 3
# In mean masses: coarse nodes are rated by edge weight, with a slight preference for small ones.
PROPAGATION_DAMPING = 100.0
# On a smaller one, it finds communities at this resolution, and the first merges stay inside them.
COMMUNITY_RESOLUTION = 4.0


@dataclass(frozen=True)
class Hierarchy:
    """Levels from fine to coarse. ``coarse_ids[i]`` maps the nodes of level i to level i + 1."""

    levels: list[Level]
    coarse_ids: list[np.ndarray]


def build_hierarchy(
    level: Level, labels: np.ndarray, cluster_count: int, factor: float, rng: np.random.Generator
) -> Hierarchy:
    """Coarsen within ``labels``, keeping enough nodes to divide into ``cluster_count`` clusters."""
    hierarchy, graph, communities = Hierarchy([level], []), level.backend.graph, None
    is_social = not has_uniform_degrees(graph.degrees)
    if is_social and graph.entry_count < MIN_PROPAGATION_ENTRY_COUNT:
        mass_cost = float(COMMUNITY_RESOLUTION / level.masses.sum())
        rule = MergeRule(np.inf, mass_cost, float(level.masses.sum()), draw_seed(rng), True)
        communities = merge_nodes(level, labels, rule)[0]
    while level.node_count > 2 * NODES_PER_PART:
        entry_count = level.backend.graph.entry_count
        propagates = is_social and entry_count >= MIN_PROPAGATION_ENTRY_COUNT
        rule = _create_merge_rule(level, cluster_count, factor, propagates, rng)
        if communities is not None and level.node_count <= 3 * communities.max():
            communities = None
        scopes = labels if communities is None else communities
        coarse_ids, coarse_count = merge_nodes(level, scopes, rule, allows_two_hop=True)
        if coarse_count > MAX_REMAINING_FRACTION * level.node_count:
            if communities is None:
                break
            communities = None
            continue
        level = level.contract_nodes(coarse_ids, coarse_count)
        is_social = level.backend.graph.entry_count > MAX_LOCAL_ENTRY_FRACTION * entry_count
        labels = restrict_labels(labels, coarse_ids, coarse_count)
        if communities is not None:
            communities = restrict_labels(communities, coarse_ids, coarse_count)
        hierarchy.levels.append(level)
        hierarchy.coarse_ids.append(coarse_ids)
    return hierarchy


def _create_merge_rule(
    level: Level, cluster_count: int, factor: float, propagates: bool, rng: np.random.Generator
) -> MergeRule:
    """Limit the coarse nodes by the growth ``factor``, and by the parts that they must fill."""
    damping, min_reduction = 0.0, MIN_SIZE_GROWTH
    if propagates:
        damping, factor, min_reduction = (
            PROPAGATION_DAMPING,
            PROPAGATION_FACTOR,
            PROPAGATION_FACTOR / 4,
        )
    min_count = np.clip(
        level.node_count / min_reduction, 2 * NODES_PER_PART, cluster_count * NODES_PER_PART
    )
    max_size = float(min(level.sizes.sum() / min_count, factor * level.typical_size))
    return MergeRule(
        max_size, 0.0, damping * float(level.masses.mean()), draw_seed(rng), propagates
    )


def restrict_labels(labels: np.ndarray, coarse_ids: np.ndarray, coarse_count: int) -> np.ndarray:
    """Give each coarse node the label of its last member."""
    coarse_labels = np.empty(coarse_count, dtype=np.int32)
    coarse_labels[coarse_ids] = labels
    return coarse_labels


def draw_seed(rng: np.random.Generator) -> int:
    return int(rng.random() * 2**31)


def merge_nodes(
    level: Level, labels: np.ndarray, rule: MergeRule, allows_two_hop: bool = False
) -> tuple[np.ndarray, int]:
    """Merge nodes of equal label. Return each node's coarse id, and the number of coarse nodes."""
    backend, node_count = level.backend, level.node_count
    coarse_ids = np.arange(node_count, dtype=np.int32)
    proposals, is_merged = coarse_ids.copy(), np.zeros(node_count, dtype=bool)
    # A coarse node holds at most one node that is pinned or has a cannot-link partner.
    is_restricted = level.is_pinned
    if len(level.rules.conflict_indices):
        is_restricted = is_restricted | (np.diff(level.rules.conflict_indptr) > 0)
    node_totals = np.column_stack([level.sizes, level.masses, is_restricted, np.ones(node_count)])
    state = (coarse_ids, is_merged, node_totals, totals := node_totals.copy())
    layout = get_table_layout(backend.graph, node_count)
    for _ in range(PROPAGATION_ROUND_COUNT if rule.allows_reassignment else 1):
        for batch in range(BATCH_COUNT):
            backend.fill_rows(propose_merges, (*state, labels, rule, batch), (proposals,), layout)
            commit_merges(*state, proposals, rule, batch)
    compact_ids, coarse_count = compact_labels(coarse_ids)
    if not allows_two_hop or coarse_count <= MAX_DIRECT_FRACTION * node_count:
        return compact_ids, coarse_count
    # The leaves of a star share their proposal. Isolated nodes share only their label.
    is_small = totals[:, SIZE] <= rule.max_size / 2
    nodes = np.flatnonzero(~is_merged & is_small & (totals[:, RESTRICTED_COUNT] == 0))
    is_isolated = backend.graph.degrees[nodes] == 0
    keys = np.where(is_isolated, -1 - labels[nodes], coarse_ids[proposals[nodes]])
    order = np.argsort(keys, kind="stable")
    nodes, keys = nodes[order], keys[order]
    firsts = np.flatnonzero(keys[:-1:2] == keys[1::2]) * 2
    coarse_ids[nodes[firsts + 1]] = nodes[firsts]
    return compact_labels(coarse_ids)
