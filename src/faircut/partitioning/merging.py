"""Merging of communities: to a given number, or until they nearly meet the bounds."""

from dataclasses import replace

import numpy as np

from faircut.partitioning.leiden import detect_communities
from faircut.partitioning.level import Level
from faircut.partitioning.objectives import Objective
from faircut.partitioning.presets import Preset
from faircut.partitioning.refinement import Refiner
from faircut.partitioning.relabeling import compact_labels, fill_empty_clusters

MAX_RESOLUTION_STEP_COUNT = 4
# What it costs to remove one unit of violation by moving single nodes, in ``Level.edge_scale``.
REPAIR_PRICE = 1.0
MERGE_SWEEP_COUNT = 12


def create_community_start(
    level: Level, cluster_count: int, resolution: float, preset: Preset, rng: np.random.Generator
) -> np.ndarray:
    """Detect at least ``cluster_count`` communities, and merge them to that number."""
    level = replace(level, constraints=None)
    preset = replace(preset, ensemble_size=1)
    objective = Objective.from_name("modularity", level.masses.sum(), 1, resolution)
    resolution = max(resolution, cluster_count / np.sqrt(level.backend.graph.edge_count))
    for _ in range(MAX_RESOLUTION_STEP_COUNT):
        finer = Objective.from_name("modularity", level.masses.sum(), 1, resolution)
        communities = detect_communities(level, finer, preset, rng)
        if communities.count >= cluster_count:
            return merge_to_count(level, objective, communities.labels, cluster_count)
        resolution *= 2 * cluster_count / communities.count
    return fill_empty_clusters(communities.labels, cluster_count)


def merge_to_count(
    level: Level, objective: Objective, labels: np.ndarray, cluster_count: int
) -> np.ndarray:
    """Merge the pairs of clusters that lose the least modularity until ``cluster_count`` remain."""
    ids, count = labels, int(labels.max()) + 1
    while count > cluster_count:
        level = level.contract_nodes(ids, count)
        edges, masses = level.backend.gather().to_scipy().tocoo(), level.masses
        # Besides adjacent pairs, clusters of similar mass are candidates.
        by_mass = np.argsort(masses, kind="stable")
        pairs = np.c_[[edges.row, edges.col], [by_mass[:-1], by_mass[1:]]]
        losses = 2 * objective.mass_cost * masses[pairs].prod(axis=0)
        losses[: edges.nnz] -= edges.data
        merge_count = -(-(count - cluster_count) // 4)
        ids, is_merged = np.arange(count), np.zeros(count, dtype=bool)
        for first, second in pairs.T[np.argsort(losses, kind="stable")[: 8 * merge_count]].tolist():
            if merge_count and not (is_merged[first] or is_merged[second]):
                ids[second], is_merged[[first, second]] = first, True
                merge_count -= 1
        ids, count = compact_labels(ids)
        labels = ids[labels]
    return labels


def merge_violating_clusters(
    level: Level, objective: Objective, labels: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Merge clusters wherever that removes violations more cheaply than moving single nodes."""
    price, bounds = REPAIR_PRICE * level.edge_scale / level.typical_size, level.rules.bounds
    ids, count = labels, int(labels.max()) + 1
    labels = np.arange(level.node_count)
    while count < level.node_count:
        level, labels = level.contract_nodes(ids, count), ids[labels]
        uniform_bounds = bounds._replace(sizes=np.tile(bounds.sizes[0], (count, 1)))
        refiner = Refiner(
            level, objective, np.arange(count), count, rng, uniform_bounds, True, True
        )
        refiner.price_unit = price
        for _ in range(MERGE_SWEEP_COUNT):
            refiner.set_prices(price)
            if not refiner.run_sweep(0.0) and refiner.is_feasible:
                break
        ids, count = compact_labels(refiner.labels)
    return ids[labels]
