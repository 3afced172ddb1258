"""Differential privacy for the groups: the sampler, the argument's premises, and an attack."""

import itertools
import math
import sys
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest
from scipy import stats
from secure.plaintext_arithmetic import PlaintextArithmetic
from secure.simulation import (
    DEFAULTS,
    cluster_plaintext,
    compute_balance,
    compute_modularity,
    encode_groups,
    make_planted_graph,
    run_on_shares,
    share_graph,
)
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score

from faircut import make_fair_sbm
from faircut.runtime.context import RunContext
from faircut.secure.arithmetic.values import Secret
from faircut.secure.pipeline import noise, private_groups
from faircut.secure.pipeline.clustering import cluster_shares
from faircut.secure.pipeline.exchange import plan_exchange
from faircut.secure.pipeline.noise import PrivacyBudget, sample_discrete_laplace
from faircut.secure.pipeline.parameters import ProtocolParameters
from faircut.secure.pipeline.population import Population
from faircut.secure.pipeline.private_groups import PrivateGroups

PRIVATE = {**DEFAULTS, "privacy": PrivacyBudget()}


def compute_min_slack(labels, codes, balance):
    """Return the gate's statistic in rational arithmetic, for two clusters and two groups."""
    slacks = []
    for row in codes:
        known = [(label, code) for label, code in zip(labels, row, strict=True) if code >= 0]
        for cluster, group in itertools.product(range(2), repeat=2):
            size, total = sum(x == cluster for x, _ in known), sum(x == group for _, x in known)
            count, expected = known.count((cluster, group)), Fraction(size * total, len(known) or 1)
            slacks += [count - balance * expected, expected - balance * count, size - 1]
    return min(slacks)


def create_private_groups(codes, arithmetic):
    indicators = np.vstack([np.arange(2)[:, None] == row for row in codes])
    parameters = ProtocolParameters(codes.shape[1], 2, group_counts=(2,) * len(codes), **PRIVATE)
    return PrivateGroups(arithmetic.create_constant(indicators), parameters)


@pytest.mark.parametrize("decay", ["0.6", "0.05"])
def test_sampler_on_shares_has_the_exact_distribution(decay):
    def run_program(arithmetic):
        samples = sample_discrete_laplace(arithmetic, (12_000,), Decimal(decay))
        return arithmetic.open_to_all(samples, "test")

    samples, exact = run_on_shares(run_program)[0][0], stats.dlaplace(float(decay))
    edges = np.unique(exact.ppf(np.r_[0.002, np.linspace(0.02, 0.98, 49), 0.998]))
    observed = np.bincount(np.searchsorted(edges, samples), minlength=len(edges) + 1)
    expected = np.diff(np.r_[0, exact.cdf(edges), 1]) * len(samples)
    assert stats.chisquare(observed, expected).pvalue > 1e-7
    assert abs(np.corrcoef(samples[1:], samples[:-1])[0, 1]) < 0.06


@pytest.mark.parametrize("decay", ["0.6", "0.05", "6"])
def test_sampler_thresholds_give_the_exact_distribution_in_the_tails(decay, monkeypatch):
    """Read the digits' probabilities from the comparison, and convolve them."""
    arithmetic, compared = PlaintextArithmetic(), []
    monkeypatch.setattr(
        arithmetic, "draw_uniform", lambda x: arithmetic.create_constant(np.zeros(x))
    )
    extract_sign = arithmetic.extract_sign
    monkeypatch.setattr(
        arithmetic, "extract_sign", lambda *x: compared.append(x) or extract_sign(*x)
    )
    sample_discrete_laplace(arithmetic, (1,), Decimal(decay))
    geometric = np.ones(1)
    for probability in -compared[0][0][0].view(np.int64)[0, 0] / 2**60:
        geometric = np.r_[geometric * (1 - probability), geometric * probability]
    values = np.arange(1 - len(geometric), len(geometric))
    exact = stats.dlaplace(float(decay))
    assert np.convolve(geometric, geometric[::-1]) == pytest.approx(exact.pmf(values), 1e-9, 1e-17)
    assert exact.cdf(values[0]) < 1e-19


@pytest.mark.parametrize(("epsilon", "delta"), [(1, 1e-6), (0.05, 1e-9), (10, 1e-3)])
def test_gate_satisfies_its_share_of_the_budget(epsilon, delta):
    budget = PrivacyBudget(epsilon, delta)
    decay = float(budget.compute_decay(noise.GATE_FRACTION, 1))
    assert noise.CELL_FRACTION + noise.CLUSTER_FRACTION + noise.GATE_FRACTION == 1
    assert decay == pytest.approx(0.6 * epsilon)
    slacks = np.arange(-3, 2 * budget.gate_offset + 50)
    passes = stats.dlaplace(decay).cdf(slacks - budget.gate_offset) * (slacks >= 0)
    for probabilities in (passes, 1 - passes):
        for first, second in itertools.permutations([probabilities[1:], probabilities[:-1]]):
            assert np.max(first - math.exp(decay) * second) <= 0.9 * delta


def test_minimum_slack_has_sensitivity_one():
    """Enumerate all groups of six people, and sample two attributes for 40."""
    labels, balance = [0, 0, 0, 1, 1, 0], Fraction(4, 5)
    inputs = itertools.product((-1, 0, 1), repeat=6)
    slacks = {codes: compute_min_slack(labels, [codes], balance) for codes in inputs}
    for codes, index, code in itertools.product(slacks, range(6), (-1, 0, 1)):
        assert abs(slacks[codes] - slacks[(*codes[:index], code, *codes[index + 1 :])]) <= 1
    rng = np.random.default_rng(0)
    for _ in range(200):
        labels, codes = rng.integers(2, size=40).tolist(), rng.integers(-1, 2, (2, 40))
        before = compute_min_slack(labels, codes.tolist(), balance)
        codes[:, 0] = rng.integers(-1, 2, 2)
        assert abs(before - compute_min_slack(labels, codes.tolist(), balance)) <= 1


@pytest.mark.parametrize("seed", range(12))
def test_gate_compares_the_minimum_slack_with_one_threshold(seed, monkeypatch):
    rng, arithmetic = np.random.default_rng(seed), PlaintextArithmetic()
    node_count = rng.choice([40, 1500])
    labels, codes = np.arange(node_count) % 2, rng.integers(-1, 2, (2, node_count))
    slack = compute_min_slack(labels.tolist(), codes.tolist(), Fraction(4, 5))
    assignment = arithmetic.create_constant(np.arange(2)[:, None] == labels)
    for threshold in (-20, math.floor(slack), math.floor(slack) + 1):
        sample = arithmetic.create_constant(np.array([[threshold - PrivacyBudget().gate_offset]]))
        monkeypatch.setattr(private_groups, "sample_discrete_laplace", lambda *_, x=sample: x)
        bit = create_private_groups(codes, arithmetic).evaluate_gate(assignment)
        assert arithmetic.open_bit(bit, "test") == (slack >= max(threshold, 0))


@pytest.mark.parametrize("attribute_count", [1, 3])
def test_table_noise_grows_with_the_attributes_and_the_budget_is_enforced(attribute_count):
    arithmetic, codes = PlaintextArithmetic(), np.tile(np.arange(1000) % 2, (attribute_count, 1))
    groups, fraction = create_private_groups(codes, arithmetic), Decimal("0.6")
    rows = arithmetic.create_constant(np.ones((1500, 1000)))
    errors = arithmetic.open_to_all(groups.count_with_noise(rows, fraction), "test") - 500
    assert errors.std() == pytest.approx(stats.dlaplace(0.6 / (2 * attribute_count)).std(), rel=0.1)
    with pytest.raises(RuntimeError, match="epsilon"):
        groups.count_with_noise(rows, fraction)


@pytest.mark.parametrize("majority", [0.5, 1])
def test_true_groups_reach_only_the_noisy_tables_and_the_gate(majority):
    readers = []

    class TaintedSecret(Secret):
        """Records which function of the pipeline reads its shares."""

        def __getattribute__(self, name):
            frame = sys._getframe(1)
            while name == "parts" and "pipeline" not in frame.f_globals["__name__"]:
                frame = frame.f_back
            if name == "parts":
                readers.append(frame.f_code.co_qualname)
            return super().__getattribute__(name)

        def apply_linear(self, function):
            return Secret(self.arithmetic, self.parts, 0).apply_linear(function)

    matrix, _, codes = make_planted_graph(1000, 2, majority, degree=10)
    arithmetic, (get_graph, caps) = PlaintextArithmetic(), share_graph(matrix)
    groups = TaintedSecret(arithmetic, arithmetic.share_public(encode_groups(codes)[0]), 0)
    parameters = ProtocolParameters(
        1000, 2, caps, (2,), open_unconverged=True, max_products=25, **PRIVATE
    )
    population = Population(arithmetic, 1000)
    cluster_shares(get_graph(arithmetic), groups, population, parameters, RunContext())
    assert readers == [*["PrivateGroups.count_with_noise"] * 2, "PrivateGroups.evaluate_gate"]
    assert arithmetic.opened.count(("converged", 1)) == (2 if majority == 1 else 1)


def guess_groups_of_moved_nodes(communities, codes, labels):
    """Return a recipient's accuracy on the moved nodes, and its accuracy without the labels.

    It knows the communities and their majority groups. It predicts either group for all moved
    nodes of a community, whichever rule turns out better.
    """
    origins = np.array([np.bincount(communities[labels == x]).argmax() for x in np.unique(labels)])
    is_moved, is_majority = origins[labels] != communities, codes == communities % 2
    assert is_moved.sum() > 100
    accuracy = is_majority[is_moved].mean()
    return max(accuracy, 1 - accuracy), is_majority.mean()


def test_recipient_cannot_infer_the_groups_of_moved_nodes():
    matrix, communities, codes = make_planted_graph(10_000, 4, majority=0.65)
    outcome, labels = cluster_plaintext(matrix, codes, 4, **PRIVATE)
    accuracy, baseline = guess_groups_of_moved_nodes(communities, codes, labels)
    assert abs(accuracy - baseline) < 0.03
    assert outcome.bounds_met
    assert compute_balance(labels, codes) >= 0.8
    assert compute_modularity(matrix, labels) >= 0.34


def test_recipient_infers_the_groups_of_moved_nodes_without_privacy():
    matrix, communities, codes = make_planted_graph(3000, 2, majority=0.65)
    _, labels = cluster_plaintext(matrix, codes, 2, **DEFAULTS)
    assert guess_groups_of_moved_nodes(communities, codes, labels)[0] > 0.95


def test_recovers_fair_clusters_that_the_groups_dominate():
    probabilities = np.array([14, 9, 6, 0.5]) * 5.4 / 2000
    matrix, expected, codes = make_fair_sbm(2000, 2, 2, probabilities, random_state=0)
    assert compute_balance(cluster_plaintext(matrix, None, 2)[1], codes) < 0.1
    assert adjusted_rand_score(expected, cluster_plaintext(matrix, codes, 2, **PRIVATE)[1]) > 0.9


def test_balances_a_table_with_two_attributes_and_unknown_groups():
    rows, blobs = make_blobs(4000, 2, centers=[[0, 0], [6, 6]], random_state=0)
    rng = np.random.default_rng(0)
    codes = np.array([(blobs + (rng.random(4000) > 0.62)) % 2, rng.integers(2, size=4000)])
    codes[rng.random(codes.shape) < 0.1] = -1
    outcome, labels = cluster_plaintext(rows, codes, 2, **PRIVATE)
    assert outcome.bounds_met
    assert compute_balance(blobs, codes) < 0.8 <= compute_balance(labels, codes)
    assert adjusted_rand_score(blobs, labels) > 0.2


@pytest.mark.parametrize(
    ("table", "expected_pair_count"),
    [
        ([[5000, 5000]] * 4, 0),
        ([[6500, 3500], [3500, 6500]] * 2, 2),
        ([[10_000, 0], [0, 10_000]] * 2, 0),
    ],
)
def test_exchange_pairs_opposite_clusters_and_moves_at_most_a_third(table, expected_pair_count):
    table = PlaintextArithmetic().create_constant(np.array(table))
    parameters = ProtocolParameters(40_000, 4, group_counts=(2,), **PRIVATE)
    amounts = table.arithmetic.open_to_all(plan_exchange(table, table.sum(1), parameters), "test")
    assert np.array_equal(amounts, amounts.T)
    assert np.count_nonzero(np.triu(amounts) > 200) == expected_pair_count
    assert amounts.sum() < 10_000 * bool(expected_pair_count) + 1
