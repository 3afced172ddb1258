"""Three parties on threads with in-memory channels, and inputs for any arithmetic."""

import queue
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from scipy import sparse, stats
from secure.plaintext_arithmetic import PlaintextArithmetic

from faircut.runtime.context import RunContext
from faircut.secure.arithmetic.party import create_shares
from faircut.secure.arithmetic.permutations import Route, get_permutation_schedule, is_in_pair
from faircut.secure.arithmetic.replicated import ReplicatedArithmetic
from faircut.secure.arithmetic.values import Secret
from faircut.secure.linalg.sparse import SharedGraph, compute_route_length, plan_route
from faircut.secure.pipeline.clustering import cluster_shares
from faircut.secure.pipeline.parameters import ProtocolParameters
from faircut.secure.pipeline.population import Population
from faircut.secure.pipeline.table import NUMBER_BITS, SharedTable

DEFAULTS = {"laplacian": "auto", "min_balance": 0.8, "min_size": 10}


class MemoryChannel:
    """Records what its party receives, and counts rounds like the TLS channel."""

    def __init__(self, index, queues):
        self.index, self.queues, self.received, self.round_count = index, queues, [], 0

    def send(self, peer, payload):
        self.queues[self.index, peer].put((self.round_count + 1, payload))

    def receive(self, peer, byte_count):
        round_number, payload = self.queues[peer, self.index].get(timeout=60)
        assert payload.dtype == np.uint8
        assert payload.shape == (byte_count,)
        self.round_count = max(self.round_count, round_number)
        self.received.append((peer, payload.copy()))
        return payload.copy()


def run_on_shares(program):
    """Run `program(arithmetic)` as each party. Return the three results and arithmetics."""
    queues = {(sender, peer): queue.SimpleQueue() for sender in range(3) for peer in range(3)}

    def run_party(index):
        arithmetic = ReplicatedArithmetic(index, MemoryChannel(index, queues))
        try:
            return program(arithmetic), arithmetic
        except BaseException:
            for peer in range(3):
                queues[index, peer].put((0, np.empty(0)))
            raise

    with ThreadPoolExecutor(3) as pool:
        return tuple(zip(*pool.map(run_party, range(3)), strict=True))


def get_frames(arithmetic):
    return [frame for _, frame in arithmetic.party.channel.received]


def get_frame_sizes(parties):
    return [[(peer, len(frame)) for peer, frame in x.party.channel.received] for x in parties]


def share_input(integers, frac_bits=0):
    """Return a function that gives any arithmetic its part of `integers`."""
    integers = np.asarray(integers).astype(np.int64)
    shares = create_shares(integers)

    def get_secret(arithmetic):
        if isinstance(arithmetic, ReplicatedArithmetic):
            return Secret(arithmetic, shares[arithmetic.party.index], frac_bits)
        return Secret(arithmetic, arithmetic.share_public(integers), frac_bits)

    return get_secret


def share_graph(matrix, owners=(0, 1, 2), weight_frac_bits=0, caps=None):
    """Like `share_input`, with edges assigned round-robin to `owners`. Also return their caps."""
    upper, node_count = sparse.triu(matrix, 1).tocoo(), matrix.shape[0]
    slices = [slice(index, None, len(owners)) for index in range(len(owners))]
    caps = caps or tuple(len(upper.row[indexes]) for indexes in slices)
    plans = []
    for owner, indexes, cap in zip(owners, slices, caps, strict=True):
        endpoints = np.array([upper.row[indexes], upper.col[indexes]])
        weights = upper.data[indexes] if weight_frac_bits else None
        permutations = plan_route(endpoints, weights, node_count, cap)
        factors = [
            dict(zip(pairs, permutation.factorize(len(pairs)), strict=True))
            for permutation, pairs in zip(
                permutations, get_permutation_schedule(owner), strict=True
            )
        ]
        plans.append((compute_route_length(node_count, cap), owner, permutations, factors))

    def get_graph(arithmetic):
        routes = []
        for length, owner, permutations, factors in plans:
            known = [[permutation] for permutation in permutations]
            if isinstance(arithmetic, ReplicatedArithmetic):
                index = arithmetic.party.index
                known = [
                    [factor if is_in_pair(index, pair) else None for pair, factor in x.items()]
                    for x in factors
                ]
            routes.append(Route(length, owner, known))
        return SharedGraph(routes, weight_frac_bits)

    return get_graph, caps


def encode_groups(codes):
    """Return the indicator rows and group counts for one row of codes per attribute."""
    if codes is None:
        return None, ()
    blocks = [np.unique(row[row != -1])[:, None] == row for row in np.atleast_2d(codes)]
    return np.vstack(blocks), tuple(map(len, blocks))


def cluster_plaintext(data, codes, cluster_count, weight_frac_bits=0, rng_seed=0, **options):
    """Cluster a sparse graph or a dense table. Return the outcome and the labels or None."""
    arithmetic, node_count = PlaintextArithmetic(rng_seed), data.shape[0]
    if sparse.issparse(data):
        get_graph, caps = share_graph(data, weight_frac_bits=weight_frac_bits)
        shared = get_graph(arithmetic)
    else:
        numbers = np.rint(np.nan_to_num(data.T) / 1000 * 2**NUMBER_BITS)
        matrices, caps = (numbers, ~np.isnan(data.T), np.zeros((0, node_count))), ()
        shared = SharedTable(*(share_input(matrix)(arithmetic) for matrix in matrices))
    indicators, group_counts = encode_groups(codes)
    groups = None if codes is None else arithmetic.create_constant(indicators)
    parameters = ProtocolParameters(node_count, cluster_count, caps, group_counts, **options)
    population = Population(arithmetic, node_count)
    outcome = cluster_shares(shared, groups, population, parameters, RunContext())
    labels = outcome.labels
    return outcome, None if labels is None else arithmetic.open_to_all(labels, "labels")


def open_numbers(x):
    return np.ldexp(x.arithmetic.open_to_all(x, "test").astype(float), -x.frac_bits)


def compute_balance(labels, codes):
    """Return the minimum ratio, either way, of a count to its proportional count."""
    ratios = []
    for row in np.atleast_2d(codes):
        table = encode_groups(row)[0] @ np.eye(labels.max() + 1, dtype=int)[labels]
        actual, expected = table * table.sum(), np.outer(table.sum(axis=1), table.sum(axis=0))
        ratios.append((np.minimum(actual, expected) / np.maximum(actual, expected).clip(1)).min())
    return min(ratios)


def compute_modularity(matrix, labels):
    indicators = np.eye(labels.max() + 1)[labels]
    mixing = indicators.T @ (matrix @ indicators) / matrix.sum()
    return np.trace(mixing) - (mixing.sum(axis=1) ** 2).sum()


def make_planted_graph(node_count, community_count, majority=0.5, mixing=0.15, degree=20, seed=0):
    """Return a graph, its communities, and two groups whose majority alternates by community."""
    rng, communities = np.random.default_rng(seed), np.arange(node_count) % community_count
    sources, targets = rng.integers(node_count, size=(2, node_count * degree // 2))
    internal = targets - communities[targets] + communities[sources]
    is_internal = rng.random(len(sources)) > mixing * community_count / (community_count - 1)
    targets = np.where(is_internal, internal, targets) % node_count
    matrix = sparse.csr_array((sources != targets, (sources, targets)), shape=(node_count,) * 2)
    codes = (communities + (rng.random(node_count) > majority)) % 2
    return (matrix + matrix.T > 0).astype(np.int64), communities, codes


def is_uniform(frames):
    """Test the bytes of each frame, and the bytes at each offset in a word over all frames."""
    by_frame = [np.bincount(frame >> 4, minlength=16) for frame in frames if len(frame) >= 256]
    words = np.concatenate([frame[: len(frame) // 8 * 8] for frame in frames]).reshape(-1, 8)
    by_offset = [np.bincount(column, minlength=256) for column in words.T]
    return min(stats.chisquare(x, axis=1).pvalue.min() for x in (by_frame, by_offset)) > 1e-13
