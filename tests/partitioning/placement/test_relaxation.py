"""The nearest feasible balance, its explanation, and the limits of the search."""

import threading

import numpy as np
import pytest
from support import load_real_graph

from faircut import CancelledError, InputError, RuleConflictError, metrics
from faircut.constraints.build import build_constraints
from faircut.constraints.class_program import ClassProgram
from faircut.constraints.node_data import NodeData
from faircut.constraints.sensitive_features import as_attributes
from faircut.core.parameters import ClusterParameters
from faircut.partitioning.placement import enforce_constraints, report_balance
from faircut.runtime.context import RunContext


def enforce_balance(groups, cluster_count, **options):
    """Return the labels from a random start, the balance, and the text of the warnings."""
    rng, warnings, node_count = np.random.default_rng(0), [], len(groups)
    nodes = NodeData(node_count, None, as_attributes(groups, node_count))
    parameters = ClusterParameters(cluster_count, **options)
    context, affinities = (
        RunContext(1, on_warning=warnings.append),
        rng.random((node_count, cluster_count)),
    )
    constraints = build_constraints(nodes, parameters, cluster_count)
    start = affinities.argmax(axis=1)
    solution = enforce_constraints(
        constraints, start, lambda nodes, _: affinities[nodes], rng, context
    )
    balance, is_met = report_balance(solution, nodes, parameters, context)
    assert is_met == (not warnings)
    return solution.labels, balance, " ".join(map(str, warnings))


def test_scarce_group_is_spread_and_the_others_keep_the_bound():
    groups = np.r_[[2] * 3, np.arange(397) % 2]
    labels, balance, warning = enforce_balance(groups, 5)
    assert (balance, len(set(labels[:3]))) == (0, 3)
    shares = np.bincount(labels, groups == 0) / np.bincount(labels) / np.mean(groups == 0)
    assert 0.8 <= shares.min() <= shares.max() <= 1.25
    assert "fewer members than clusters in 2 of" in warning
    assert "With k = 3 " in warning


def test_perfect_balance_is_met_or_approached():
    assert enforce_balance(np.arange(1001) % 7 < 3, 4, min_balance=1)[1:] == (1, "")
    _, balance, warning = enforce_balance(np.arange(1001) < 400, 4, min_balance=1)
    assert balance > 0.998
    assert "Integer counts prevent it" in warning


def test_warning_names_the_sizes_if_they_are_the_cause():
    labels, _, warning = enforce_balance(np.arange(10) % 2, 2, min_balance=0.9, equal_sizes=True)
    assert np.bincount(labels).tolist() == [5, 5]
    assert "The cluster sizes prevent it" in warning


def test_small_teams_reach_the_balance_of_the_tightest_attribute():
    # Teams of 11 have 3 or 4 of a group of 30%; 3 of 11 is 0.909 of that share, and 4 is 1 / 0.825.
    rng = np.random.default_rng(0)
    groups = np.c_[rng.permutation(660) < 198, rng.permutation(660) % 2]
    _, balance, warning = enforce_balance(groups, 60, min_balance=0.95, equal_sizes=True)
    assert balance == pytest.approx(0.825)
    assert "cannot be met" in warning


def test_real_school_gets_a_cluster_count_that_works():
    classes = load_real_graph("facebook-school")[1]["school_class"].to_numpy()
    _, balance, warning = enforce_balance(classes, 8)
    assert f"The best balance possible is {balance:.4g}. With k = 5 " in warning
    assert metrics.balance(enforce_balance(classes, 5)[0], classes) >= 0.8


def test_real_graph_with_rare_groups_is_balanced():
    countries = load_real_graph("lastfm")[1]["country"].to_numpy()
    assert metrics.balance(enforce_balance(countries, 12)[0], countries) >= 0.8


def make_coloring_problem():
    pairs = np.random.default_rng(0).integers(60, size=(900, 2))
    nodes = NodeData(60, cannot_link=pairs[pairs[:, 0] != pairs[:, 1]])
    return build_constraints(nodes, ClusterParameters(8), 8)


def test_exhausted_budget_is_not_reported_as_impossible(monkeypatch):
    monkeypatch.setattr("faircut.partitioning.placement.feasibility.MAX_FAILED_WORK", 1)
    monkeypatch.setattr("faircut.constraints.class_program.MAX_VARIABLE_COUNT", 0)
    arguments = (np.zeros(60, int), lambda nodes, _: np.ones((60, 8)), np.random.default_rng(0))
    with pytest.raises(InputError, match=r"work budget .* some may exist") as caught:
        enforce_constraints(make_coloring_problem(), *arguments, RunContext(1))
    assert not isinstance(caught.value, RuleConflictError)


def test_cancellation_stops_the_solver():
    context = RunContext(1)
    program = ClassProgram(make_coloring_problem(), context)
    threading.Timer(0.1, context.cancel).start()
    with pytest.raises(CancelledError):
        program.find_table(max_work=np.inf)
    for thread in threading.enumerate():
        if thread.name == "faircut-solver":
            thread.join(30)
            assert not thread.is_alive()
