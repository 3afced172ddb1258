"""The assignment solver against a linear program over all nodes, and the placement of new nodes."""

import itertools

import numpy as np
import pytest
from constraints.rule_oracle import compute_balances
from scipy import optimize, sparse

from faircut.constraints.build import build_constraints
from faircut.constraints.node_data import NodeData
from faircut.constraints.sensitive_features import as_attributes
from faircut.core.errors import BalanceWarning
from faircut.core.parameters import ClusterParameters
from faircut.partitioning.placement import AssignmentSolver, assign_new_nodes
from faircut.runtime.context import RunContext


def solve_directly(costs, groups, weights, size_range, is_integer=False):
    """Return the minimum cost at a balance of 0.8, with one variable for each node and cluster."""
    node_count, cluster_count = costs.shape
    rows, lower, upper = [weights], [size_range[0]], [size_range[1]]
    for codes in groups.values():
        for group in np.unique(codes):
            members = weights * (codes == group)
            share = members.sum() / weights.sum()
            rows += [members - 0.8 * share * weights, share / 0.8 * weights - members]
            lower, upper = [*lower, 0, 0], [*upper, np.inf, np.inf]
    bounds = optimize.LinearConstraint(
        sparse.kron(np.array(rows), sparse.eye_array(cluster_count)),
        *(np.repeat(ends, cluster_count) for ends in (lower, upper)),
    )
    sums = sparse.kron(sparse.eye_array(node_count), np.ones((1, cluster_count)))
    constraints = [bounds, optimize.LinearConstraint(sums, 1, 1)]
    return optimize.milp(costs.ravel(), integrality=int(is_integer), constraints=constraints).fun


def create_solver(nodes, cluster_count, **options):
    constraints = build_constraints(
        nodes, ClusterParameters(cluster_count, **options), cluster_count
    )
    return AssignmentSolver(constraints, np.random.default_rng(0), RunContext(1))


def compute_squared_distances(points, centers):
    return ((points[:, None] - centers) ** 2).sum(axis=2)


def sum_costs(costs, labels):
    return costs[np.arange(len(labels)), labels].sum()


@pytest.mark.parametrize("cluster_count", [2, 12])
def test_equal_sizes_reach_the_optimum_in_every_step(cluster_count):
    rng = np.random.default_rng(cluster_count)
    points = rng.normal(size=(600, 3))
    solver, centers = (
        create_solver(NodeData(600), cluster_count, equal_sizes=True),
        points[:cluster_count],
    )
    for _ in range(3):
        costs = compute_squared_distances(points, centers)
        labels, slots = solver.update_labels(costs), costs.repeat(600 // cluster_count, axis=1)
        assert (np.bincount(labels) == 600 // cluster_count).all()
        optimum = sum_costs(slots, optimize.linear_sum_assignment(slots)[1])
        assert sum_costs(costs, labels) == pytest.approx(optimum, rel=1e-6)
        centers = np.array([points[labels == label].mean(axis=0) for label in range(cluster_count)])


@pytest.mark.parametrize("is_weighted", [False, True])
def test_balance_costs_little_more_than_the_linear_program(is_weighted):
    rng = np.random.default_rng(0)
    points = rng.normal(size=(1500, 2))
    groups = {"a": points[:, 0] > 0.3, "b": np.digitize(points.sum(axis=1), [0, 2.2])}
    weights = rng.uniform(0.5, 2, 1500) if is_weighted else np.ones(1500)
    nodes = NodeData(
        1500, None, as_attributes(groups, 1500), sample_weight=weights if is_weighted else None
    )
    costs = weights[:, None] * compute_squared_distances(points, points[:4])
    labels = create_solver(nodes, 4, min_cluster_size=200).assign_nodes(costs).labels
    members = (labels == np.arange(4)[:, None])[None]
    assert (
        min(compute_balances(members, each, weights)[0] for each in nodes.attributes) >= 0.8 - 1e-9
    )
    assert np.bincount(labels, weights).min() >= 200
    assert sum_costs(costs, labels) <= 1.01 * solve_directly(costs, groups, weights, (200, np.inf))


def test_small_cluster_grows_to_fit_one_member_of_a_rare_group():
    rng = np.random.default_rng(0)
    points = rng.normal(size=(200, 2)) + 6 * (np.arange(200) < 25)[:, None]
    groups = {"a": np.arange(200) % 40 == 39}
    costs = compute_squared_distances(points, np.array([[0, 0], [6, 6]]))
    labels = (
        create_solver(NodeData(200, None, as_attributes(groups, 200)), 2).assign_nodes(costs).labels
    )
    optimum = solve_directly(costs, groups, np.ones(200), (1, np.inf), is_integer=True)
    assert sum_costs(costs, labels) == pytest.approx(optimum, rel=0.01)


def test_identical_rows_are_split_evenly():
    costs = np.tile([0.0, 1.0, 2.0], (9000, 1))
    labels = create_solver(NodeData(9000), 3, equal_sizes=True).update_labels(costs)
    assert np.bincount(labels).tolist() == [3000] * 3


@pytest.mark.parametrize("minimize_moves", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_new_nodes_get_the_best_balance_at_the_lowest_cost(seed, minimize_moves):
    rng, warnings = np.random.default_rng(seed), []
    old_labels, costs = np.arange(12) % 3, rng.random((7, 3))
    nodes = NodeData(19, None, as_attributes(rng.permutation(19) % 2, 19))
    arguments = (old_labels, np.ones(12, int), ClusterParameters(3))
    context = RunContext(1, on_warning=warnings.append)
    labels = assign_new_nodes(costs, nodes, *arguments, context, minimize_moves)
    options = np.array(list(itertools.product(range(3), repeat=7)))
    members = (
        np.c_[np.tile(old_labels, (len(options), 1)), options][:, None] == np.arange(3)[:, None]
    )
    balances = compute_balances(members, nodes.attributes[0], np.ones(19))
    is_feasible = balances >= min(balances.max(), 0.8) - 1e-12
    (index,) = np.flatnonzero((options == labels).all(axis=1))
    assert is_feasible[index]
    assert [type(warning) for warning in warnings] == [BalanceWarning] * int(balances.max() < 0.8)
    if not warnings:
        move_counts = (options != costs.argmin(axis=1)).sum(axis=1)
        values = move_counts if minimize_moves else costs[np.arange(7), options].sum(axis=1)
        assert values[index] == pytest.approx(values[is_feasible].min(), rel=0.01)


@pytest.mark.parametrize(
    ("options", "expected_counts", "is_warned"),
    [
        ({"max_cluster_size": 14}, [4, 2, 0], False),
        ({"equal_sizes": True}, [2, 2, 2], False),
        ({"cluster_sizes": [(5, 11), (5, 12), (5, 20)]}, [1, 2, 3], False),
        ({"max_cluster_size": 10}, [2, 2, 2], True),
    ],
)
def test_new_nodes_keep_the_sizes(options, expected_counts, is_warned):
    warnings, costs = [], np.tile([0.0, 1.0, 2.0], (6, 1))
    arguments = (np.arange(3), np.full(3, 10), ClusterParameters(3, **options))
    labels = assign_new_nodes(
        costs, NodeData(9), *arguments, RunContext(1, on_warning=warnings.append)
    )
    assert np.bincount(labels, minlength=3).tolist() == expected_counts
    assert ["no capacity" in str(warning) for warning in warnings] == [True] * is_warned
