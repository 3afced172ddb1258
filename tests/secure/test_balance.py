"""Exact assignment by secret quotas, on the plaintext arithmetic."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from secure.plaintext_arithmetic import PlaintextArithmetic

from faircut.constraints.groups import compute_table_balance
from faircut.secure.pipeline.balance import Balancer
from faircut.secure.pipeline.parameters import ProtocolParameters
from faircut.secure.pipeline.selection import Costs


def assign_nodes(costs, blocks, min_balance=None, min_size=1, seed=0):
    """Return the 0/1 assignment and the bit "bounds met", for one indicator block per attribute."""
    arithmetic, (cluster_count, node_count) = PlaintextArithmetic(seed), costs.shape
    parameters = ProtocolParameters(
        node_count, cluster_count, group_counts=tuple(map(len, blocks)), min_balance=min_balance
    )
    create = arithmetic.create_constant
    groups = create(np.vstack(blocks)) if blocks else None
    balancer = Balancer(create(np.ones((1, node_count))), groups, create(min_size), parameters)
    assignment = balancer.assign_nodes(Costs(create(costs, 12), 4, create(1)))
    bounds_met = arithmetic.open_bit(balancer.check_bounds(assignment), "bounds met")
    assignment = arithmetic.open_to_all(assignment, "test")
    assert np.array_equal(
        assignment, np.arange(cluster_count)[:, None] == assignment.argmax(axis=0)
    )
    return assignment, bounds_met


@settings(max_examples=120, deadline=None, derandomize=True, database=None)
@given(
    st.lists(st.integers(0, 150), min_size=1, max_size=4),
    st.integers(0, 60),
    st.integers(2, 6),
    st.sampled_from([None, 0.001, 0.5, 0.8, 0.9, 1]),
    st.integers(1, 30),
    st.integers(0, 2**32),
)
def test_bit_is_exact_and_set_under_the_documented_condition(
    sizes, unknown_count, k, min_balance, min_size, seed
):
    rng, sizes = np.random.default_rng(seed), np.array(sizes)
    codes = rng.permutation(np.repeat(np.arange(-1, len(sizes)), [unknown_count + k, *sizes]))
    node_count, indicators = len(codes), np.arange(len(sizes))[:, None] == codes
    # Costs that depend on the groups, favor one cluster, or are all equal.
    costs = rng.random((k, node_count)) * rng.choice([0, 1])
    costs += rng.random((k, 5))[:, codes] * rng.random()
    min_size = min(min_size, node_count // k)
    assignment, bounds_met = assign_nodes(costs, [indicators], min_balance, min_size, seed)

    expected = assignment.sum(axis=1).min() >= min_size
    is_guaranteed = node_count // k - len(sizes) >= min_size
    if min_balance is not None:
        expected &= compute_table_balance(assignment @ indicators.T) >= min_balance
        sizes = sizes[sizes > 0]
        rounding = k / sizes.min() + k * len(sizes) / sizes.sum() if len(sizes) else np.inf
        is_guaranteed &= rounding <= 1 - min_balance
    assert bounds_met == expected
    assert bounds_met or not is_guaranteed


@settings(max_examples=30, deadline=None, derandomize=True, database=None)
@given(st.lists(st.integers(2, 3), min_size=2, max_size=3), st.booleans(), st.integers(0, 2**32))
def test_bit_is_exact_for_several_attributes(group_counts, is_large, seed):
    rng, node_count = np.random.default_rng(seed), 1500 if is_large else 60
    codes = [rng.integers(-1, count, node_count) for count in group_counts]
    codes[1] = np.where(rng.random(node_count) < rng.random(), codes[0] % 2, codes[1])
    blocks = [np.arange(count)[:, None] == x for count, x in zip(group_counts, codes, strict=True)]
    costs = rng.random((3, node_count)) + sum(rng.random((3, 4))[:, x] for x in codes) / 2
    assignment, bounds_met = assign_nodes(costs, blocks, 0.8, seed=seed)
    assert bounds_met == all(compute_table_balance(assignment @ x.T) >= 0.8 for x in blocks)
    assert bounds_met or not is_large


def test_keeps_an_assignment_that_meets_the_bounds():
    costs = np.random.default_rng(0).integers(40, size=(4, 2000)) / 16
    assignment, _ = assign_nodes(costs, [np.arange(2)[:, None] == np.arange(2000) % 2], 0.8)
    assert np.array_equal(assignment.argmax(axis=0), costs.argmin(axis=0))


def test_does_not_break_ties_by_index():
    assignment, _ = assign_nodes(np.zeros((2, 1000)), [], min_size=500)
    assert 200 < assignment[0, :500].sum() < 300
