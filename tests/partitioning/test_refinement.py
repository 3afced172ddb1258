"""The refiner's incremental state and the kernels, against direct computation."""

import networkx as nx
import numpy as np
import pytest
from partitioning_support import count_components, make_grid
from support import make_backend, make_random_graph

from faircut.constraints.build import build_constraints
from faircut.constraints.node_data import NodeData
from faircut.constraints.sensitive_features import as_attributes
from faircut.core.parameters import ClusterParameters
from faircut.partitioning import refinement
from faircut.partitioning.coarsening import build_hierarchy
from faircut.partitioning.kernels.penalties import CONFLICT_COUNT
from faircut.partitioning.level import Level
from faircut.partitioning.objectives import EDGE_CUT, Objective
from faircut.partitioning.refinement import Refiner, Schedule

OBJECTIVE_NAMES = ["edge_cut", "modularity", "normalized_cut"]


def make_level(adjacency, cluster_count, groups=None, cannot_link=None, **parameters):
    backend, node_count = make_backend(adjacency), adjacency.shape[0]
    nodes = NodeData(node_count, None, as_attributes(groups, node_count), None, cannot_link)
    constraints = build_constraints(
        nodes, ClusterParameters(cluster_count, **parameters), cluster_count
    )
    return Level.from_backend(backend, backend.graph.degrees, constraints)


def compute_reference_cost(name, adjacency, labels):
    network = nx.from_scipy_sparse_array(adjacency / adjacency.max())
    clusters = [np.flatnonzero(labels == label).tolist() for label in np.unique(labels)]
    cuts = np.array([nx.cut_size(network, each, weight="weight") for each in clusters])
    volumes = np.array([nx.volume(network, each, "weight") for each in clusters])
    return {
        "edge_cut": cuts.sum() / 2,
        "modularity": volumes.sum() / 2 * (1 - nx.community.modularity(network, clusters)),
        "normalized_cut": volumes.sum() / 2 * (cuts / volumes).mean(),
    }[name]


@pytest.mark.parametrize("name", OBJECTIVE_NAMES)
@pytest.mark.parametrize("min_parallel_entry_count", [0, np.inf])
def test_incremental_sums_equal_recomputation(name, min_parallel_entry_count, monkeypatch):
    monkeypatch.setattr(refinement, "MIN_PARALLEL_ENTRY_COUNT", min_parallel_entry_count)
    rng = np.random.default_rng(0)
    adjacency = make_random_graph(rng, 120, weighted=True)
    pairs = np.c_[np.arange(80), np.arange(80) + 40]
    level = make_level(adjacency, 4, rng.integers(3, size=(120, 2)), pairs, max_cluster_size=35)
    objective, start = Objective.from_name(name, level.masses.sum(), 4), np.arange(120) % 4
    refiner = Refiner(level, objective, start, 4, rng)
    refiner.anneal(Schedule(0.5, 10, 1e9), is_final=False)

    labels = refiner.labels
    assert (labels != start).any()
    assert refiner.cost == pytest.approx(compute_reference_cost(name, adjacency, labels))
    np.testing.assert_allclose(refiner.loads, level.constraints.compute_cluster_loads(labels))
    assert refiner.statistics[:, CONFLICT_COUNT].sum() == np.equal(*labels[pairs.T]).sum()
    assert refiner.is_feasible == level.constraints.is_satisfied(labels)


@pytest.mark.parametrize("min_parallel_entry_count", [0, np.inf])
def test_lazy_bounds_miss_no_improving_move(min_parallel_entry_count, monkeypatch):
    monkeypatch.setattr(refinement, "MIN_PARALLEL_ENTRY_COUNT", min_parallel_entry_count)
    rng = np.random.default_rng(1)
    adjacency = make_random_graph(rng, 300, weighted=True)
    refiner = Refiner(make_level(adjacency, 6), EDGE_CUT, np.arange(300) % 6, 6, rng)
    refiner.run_descent(1000)
    connectivity = adjacency @ np.eye(6)[refiner.labels]
    internal = connectivity[np.arange(300), refiner.labels]
    assert (internal >= connectivity.max(axis=1) - 1e-4).all()


def test_articulation_test_keeps_clusters_connected():
    adjacency, start = make_grid(20, 20), np.arange(400) // 100
    level, rng = make_level(adjacency, 4, equal_sizes=True), np.random.default_rng(0)
    counts = []
    for tests_connectivity in (True, False):
        refiner = Refiner(level, EDGE_CUT, start, 4, rng, preserves_connectivity=tests_connectivity)
        for _ in range(20):
            refiner.run_sweep(1.5)
        assert (refiner.labels != start).sum() > 20
        counts.append(count_components(adjacency, refiner.labels))
    assert counts[0] == 4 < counts[1]


@pytest.mark.parametrize("seed", range(3))
def test_hierarchy_preserves_edges_loads_and_labels(seed):
    rng = np.random.default_rng(seed)
    adjacency, labels = (
        make_random_graph(rng, 600, weighted=True),
        np.arange(600, dtype="i4") // 300,
    )
    pairs = np.c_[np.arange(30), np.arange(30) + 1]
    level = make_level(adjacency, 2, rng.integers(2, size=600), pairs)
    hierarchy = build_hierarchy(level, labels, 2, 6, rng)
    assert hierarchy.levels[-1].node_count < 100
    ids = np.arange(600)
    for coarse_ids, coarse in zip(hierarchy.coarse_ids, hierarchy.levels[1:], strict=True):
        ids = coarse_ids[ids]
        members = np.eye(coarse.node_count)[ids]
        expected = members.T @ adjacency @ members / adjacency.max()
        np.testing.assert_allclose(coarse.masses, expected.sum(axis=1))
        np.fill_diagonal(expected, 0)
        np.testing.assert_allclose(coarse.backend.graph.to_scipy().toarray(), expected)
        np.testing.assert_array_equal(coarse.sizes, np.bincount(ids))
        assert len(set(zip(ids, labels, strict=True))) == coarse.node_count
        assert not np.equal(*ids[pairs.T]).any()
