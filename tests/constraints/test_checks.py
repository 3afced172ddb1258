"""The checker and the constraint model against the definitions of the rules."""

import numpy as np
import pytest
from constraints.rule_oracle import RULE_KINDS, make_problem

from faircut import InputError, RuleConflictError
from faircut.constraints.build import build_constraints
from faircut.constraints.checks import RuleChecker
from faircut.constraints.node_data import NodeData
from faircut.constraints.sensitive_features import as_attributes
from faircut.core.parameters import ClusterParameters


def sample_verdicts(seed):
    """Return a problem, and labelings with the expected verdict on each kind of rule."""
    rng = np.random.default_rng(seed)
    problem = make_problem(rng, {kind for kind in RULE_KINDS if rng.random() < 0.5})
    verdicts = {
        "cluster_sizes" if kind == "sizes" else kind: problem.find_feasible(
            [key for key in problem.rules if key[0] == kind]
        )
        for kind, _ in problem.rules
    }
    if problem.balances is not None:
        verdicts["min_balance"] = problem.balances >= problem.parameters.min_balance - 1e-12
    indices = np.r_[
        rng.integers(len(problem.labelings), size=5), np.flatnonzero(problem.find_feasible())[:5]
    ]
    return problem, [
        (problem.labelings[index], {kind: mask[index] for kind, mask in verdicts.items()})
        for index in indices
    ]


@pytest.mark.parametrize("seed", range(30))
def test_verdicts_match_the_definitions(seed):
    problem, samples = sample_verdicts(seed)
    checker = RuleChecker(problem.nodes, problem.parameters, problem.parameters.n_clusters)
    for labels, expected in samples:
        checks = checker.check_labels(labels)
        limits = {check.limit for check in checks}
        actual = {
            limit: all(each.met for each in checks if each.limit == limit) for limit in limits
        }
        assert actual == expected
        assert all(check.met == check.cluster_met.all() for check in checks)


@pytest.mark.parametrize("seed", range(30))
def test_contraction_preserves_feasibility(seed):
    problem, samples = sample_verdicts(seed)
    try:
        constraints = build_constraints(
            problem.nodes, problem.parameters, problem.parameters.n_clusters
        )
    except RuleConflictError:
        assert not problem.find_feasible().any()
        return
    constraints, unit_ids = constraints.remove_balance(), constraints.pairs.unit_ids
    units, representatives = constraints.contract_nodes(unit_ids), np.unique(unit_ids, True)[1]
    for labels, _ in samples:
        labels = labels[representatives]
        if len(set(labels)) == constraints.cluster_count:
            expected = problem.find_feasible()[problem.find_index(labels[unit_ids])]
            assert (
                units.is_satisfied(labels) == constraints.is_satisfied(labels[unit_ids]) == expected
            )


def test_bound_that_constrains_nothing_gets_no_verdict():
    nodes = NodeData(4, None, as_attributes(["a"] * 4, 4), covariates={"score": np.full(4, 7.0)})
    assert RuleChecker(nodes, ClusterParameters(2), 2).check_labels(np.arange(4) % 2) == []


def test_figures_are_matched_to_cluster_names():
    scores, initial = np.array([1.0, 3.0, 8.0, np.nan]), ["A", "B", "B", None]
    nodes = NodeData(4, covariates={"score": scores}, initial_labels=initial)
    parameters = ClusterParameters(3, cluster_sizes={"A": 1, "B": (2, 3), "C": 1})
    checker, labels = RuleChecker(nodes, parameters, 3, ["B", "A", "C"]), np.array([0, 0, 1, 0])
    sizes, means = checker.check_labels(labels)
    assert sizes.cluster_met.tolist() == [True, True, False]
    assert sizes.found == "C has 0 instead of 1"
    np.testing.assert_allclose(means.cluster_values, [2, 8, np.nan])
    assert checker.find_moved_nodes(labels).tolist() == [0, 2]


@pytest.mark.parametrize(
    ("inputs", "expected_names", "expected_pins"),
    [
        ({"pinned_labels": [None, "2", -1, 0]}, None, [-1, 2, -1, 0]),
        ({"pinned_labels": [1, 2, 3, 3]}, (1, 2, 3), [0, 1, 2, 2]),
        ({"pinned_labels": ["7B", None, "7A", None]}, ("7A", "7B", "2"), [1, -1, 0, -1]),
        (
            {"pinned_labels": [None, 20] * 2, "initial_labels": [9, 20, 10, 9]},
            (9, 10, 20),
            [-1, 2] * 2,
        ),
    ],
)
def test_labels_are_indices_or_names(inputs, expected_names, expected_pins):
    constraints = build_constraints(NodeData(4, **inputs), ClusterParameters(3), 3)
    assert constraints.cluster_names == expected_names
    assert constraints.pinned_labels.tolist() == expected_pins


@pytest.mark.parametrize(
    ("inputs", "options", "message"),
    [
        ({}, {"min_cluster_size": 2}, "minimum sizes sum to 6, but the node count is 4"),
        ({}, {"max_cluster_size": 1}, "maximum sizes sum to 3, but the node count is 4"),
        ({}, {"cluster_sizes": [2, 2]}, "lists 2 clusters, but n_clusters=3"),
        ({}, {"cluster_sizes": {"A": (3, 1)}}, r"got \(3, 1\) for cluster A"),
        ({}, {"cluster_sizes": ["12", 1, 1]}, "got '12' for cluster 0"),
        ({}, {"max_moves": 1}, "requires initial_labels"),
        ({"pinned_labels": [0, 1, 7, None]}, {}, "label 7, but the clusters are numbered 0 to 2"),
        (
            {"pinned_labels": ["D"] * 4},
            {"cluster_sizes": dict.fromkeys("ABC", (1, 2))},
            "label 'D'",
        ),
        ({"cannot_link": [(3, 3)]}, {}, "'d' and 'd' must stay apart"),
        (
            {"must_link": [(0, 1), (1, 2), (2, 3)], "cannot_link": [(0, 2)]},
            {},
            "3 rules .* 'a' and 'c' must stay apart; 'c' and 'b' must stay together; 'b' and 'a'",
        ),
    ],
)
def test_rejects_invalid_rules(inputs, options, message):
    with pytest.raises(InputError, match=message):
        build_constraints(NodeData(4, list("abcd"), **inputs), ClusterParameters(3, **options), 3)


def test_rejects_oversized_unit_among_many_clusters():
    nodes = NodeData(1000, must_link=np.array([(node, node + 1) for node in range(8)]))
    with pytest.raises(RuleConflictError, match="no cluster may be larger than 5") as caught:
        build_constraints(nodes, ClusterParameters(200, equal_sizes=True), 200)
    assert [rule.nodes for rule in caught.value.rules[1:]] == [(i, i + 1) for i in range(5)]
