"""Every rule, alone and mixed, against an enumeration of all labelings."""

import functools
import itertools
import operator

import numpy as np
import pytest
from constraints.rule_oracle import RULE_KINDS, make_problem
from scipy import sparse

from faircut.constraints.build import build_constraints
from faircut.constraints.conflicts import RuleConflictError
from faircut.partitioning.placement import (
    AssignmentSolver,
    enforce_constraints,
    place_nodes,
    report_balance,
)
from faircut.runtime.context import RunContext


def solve_problem(problem, rng, context):
    """Use one of the three entry points."""
    node_count, cluster_count = problem.nodes.node_count, problem.parameters.n_clusters
    constraints = build_constraints(problem.nodes, problem.parameters, cluster_count)
    costs = rng.random((node_count, cluster_count))
    match rng.integers(3):
        case 0:
            adjacency = sparse.csr_array(
                np.triu(rng.random((node_count, node_count)) < 0.3, 1) * 1.0
            )
            return place_nodes(constraints, adjacency + adjacency.T, rng, context, effort=0.01)
        case 1:
            return AssignmentSolver(constraints, rng, context).assign_nodes(costs)
    labels = costs.argmin(axis=1)
    return enforce_constraints(constraints, labels, lambda nodes, _: 1 - costs[nodes], rng, context)


def get_rule_key(rule):
    return rule.kind, rule.nodes[:1] if rule.kind == "choice" else tuple(sorted(rule.nodes))


def assert_conflict_is_smallest(problem, error):
    keys = [get_rule_key(rule) for rule in error.rules]
    assert not problem.find_feasible(keys).any()
    # Contradictory pairs and pins are rejected before any search, with just the rules involved.
    is_contradiction = {kind for kind, _ in keys} <= {"together", "apart", "pin"}
    masks = [
        int.from_bytes(np.packbits(problem.rules[key]))
        for key in (keys if is_contradiction else problem.rules)
    ]
    for subset in itertools.combinations(masks, len(keys) - 1):
        assert functools.reduce(operator.and_, subset, -1)


def assert_matches_brute_force(problem, rng):
    warnings, is_feasible = [], problem.find_feasible()
    context = RunContext(1, on_warning=warnings.append)
    if not is_feasible.any():
        with pytest.raises(RuleConflictError) as caught:
            solve_problem(problem, rng, context)
        assert_conflict_is_smallest(problem, caught.value)
        return
    solution = solve_problem(problem, rng, context)
    index = problem.find_index(solution.labels)
    assert is_feasible[index]
    balance, is_met = report_balance(solution, problem.nodes, problem.parameters, context)
    if problem.balances is not None:
        best, bound = problem.balances[is_feasible].max(), problem.parameters.min_balance
        assert balance == pytest.approx(problem.balances[index])
        assert is_met == (best >= bound - 1e-12) == (not warnings)
        if not is_met:
            assert balance == pytest.approx(best, abs=1e-4)
            assert "cannot be met" in str(warnings[0])
        is_feasible &= problem.balances >= bound - 1e-12
    if is_met and problem.move_counts is not None and problem.parameters.max_moves is None:
        assert problem.move_counts[index] == problem.move_counts[is_feasible].min()


@pytest.mark.parametrize("kind", RULE_KINDS)
@pytest.mark.parametrize("seed", range(3))
def test_single_rule_matches_brute_force(kind, seed):
    rng = np.random.default_rng([seed, RULE_KINDS.index(kind)])
    assert_matches_brute_force(make_problem(rng, {kind}), rng)


@pytest.mark.parametrize("seed", range(80))
def test_mixed_rules_match_brute_force(seed):
    rng = np.random.default_rng(seed)
    kinds = {kind for kind in RULE_KINDS if rng.random() < (0.7 if kind == "balance" else 0.4)}
    assert_matches_brute_force(make_problem(rng, kinds), rng)
