"""Generated schools and rosters, through the estimator."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse

from benchmarks.placement import form_teams, place_pupils
from benchmarks.placement_data import (
    change_enrollment,
    compute_balance,
    count_kept_choices,
    make_roster,
    make_school,
    meets_rules,
)
from faircut import FairSpectralClustering, RuleConflictError


@pytest.fixture(scope="module")
def school():
    return make_school(120, seed=0)


@pytest.fixture(scope="module")
def labels(school):
    return place_pupils(school, preset="fast", n_jobs=1)


def test_classes_meet_every_rule_and_keep_most_choices(school, labels):
    assert meets_rules(school, labels)
    assert count_kept_choices(school, labels) > 0.6 * school.choices.size


def test_labels_do_not_depend_on_the_thread_count(school, labels):
    np.testing.assert_array_equal(place_pupils(school, preset="fast", n_jobs=2), labels)


def test_replanning_without_changes_moves_nobody(school, labels):
    np.testing.assert_array_equal(place_pupils(school, labels, preset="fast"), labels)


def test_replanning_moves_few_pupils_and_keeps_max_moves(school, labels):
    changed, initial = change_enrollment(school, labels, seed=0)
    fewest, limited = (
        place_pupils(changed, initial, preset="fast", max_moves=limit) for limit in (None, 12)
    )
    assert meets_rules(changed, fewest)
    assert meets_rules(changed, limited)
    assert (fewest != initial)[initial >= 0].sum() <= 4
    assert (limited != initial)[initial >= 0].sum() <= 12
    assert count_kept_choices(changed, limited) >= count_kept_choices(changed, fewest)


def test_conflict_names_only_the_rules_involved(school):
    choices, pins = school.choices.copy(), school.pins.copy()
    choices[:2], pins[[0, 2]] = [[1, -1, -1], [2, -1, -1]], [0, 1]
    with pytest.raises(RuleConflictError, match="0 must share a cluster with 1") as caught:
        place_pupils(replace(school, choices=choices, pins=pins))
    rules = [(rule.kind, rule.nodes) for rule in caught.value.rules]
    assert rules == [("pin", (0,)), ("pin", (2,)), ("choice", (0, 1)), ("choice", (1, 2))]


def test_roster_without_edges_forms_balanced_teams():
    groups, network = make_roster(200, seed=0)
    labels = form_teams(groups, sparse.csr_array(network.shape), 200)
    assert set(np.bincount(labels)) == {5}
    assert min(compute_balance(labels, codes) for codes in groups.values()) == pytest.approx(1)


def test_undirected_neighbors_are_kept_as_far_as_possible():
    # The leaves of a star have only its center, whose cluster has room for 9 of the 19.
    star = sparse.csr_array((np.ones(19), (np.zeros(19, int), np.arange(1, 20))), shape=(20, 20))
    pairs = sparse.kron(sparse.eye_array(10), [[0, 1], [1, 0]])
    adjacency = sparse.block_diag([star + star.T, pairs], format="csr")
    model = FairSpectralClustering(
        4,
        affinity="precomputed",
        equal_sizes=True,
        keep_a_neighbour=True,
        preset="fast",
        random_state=0,
    )
    labels = model.fit_predict(adjacency)
    assert set(np.bincount(labels)) == {10}
    assert ((adjacency.toarray() * (labels[:, None] == labels)).sum(axis=1) == 0).sum() == 10
