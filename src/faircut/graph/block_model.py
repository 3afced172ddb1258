"""Random graphs with planted fair clusters."""

from collections.abc import Iterator, Sequence
from numbers import Integral

import numpy as np
from scipy.sparse import csr_array

from faircut.core.errors import InputError

MAX_EDGE_COUNT = 10**9
# Sampling time is quadratic in the number of cells.
MAX_CELL_COUNT = 20_000
_BATCH_SIZE = 1 << 20


def make_fair_sbm(
    n_nodes: int,
    n_clusters: int,
    n_groups: int,
    probabilities: Sequence[float] = (0.4, 0.3, 0.2, 0.1),
    *,
    cluster_shares: Sequence[float] | None = None,
    group_shares: Sequence[float] | None = None,
    mean_degree: float | None = None,
    shuffle: bool = True,
    random_state: int | np.random.Generator | np.random.RandomState | None = None,
) -> tuple[csr_array, np.ndarray, np.ndarray]:
    """Draw a graph from the block model of Kleindessner et al. (ICML 2019).

    Every cluster has the same group proportions, up to rounding. With
    a > b > c > d, plain spectral clustering finds the groups and the fair one finds the
    clusters. Time and memory grow with the number of edges, not of pairs.

    Parameters
    ----------
    n_nodes, n_clusters, n_groups : int
    probabilities : (a, b, c, d)
        The probability of an edge between two nodes that share cluster and group (a), only the
        group (b), only the cluster (c), or neither (d).
    cluster_shares, group_shares : sequence of float, optional
        Relative sizes. Equal by default.
    mean_degree : float, optional
        Scale the four probabilities by one factor, to give this expected mean degree.
    shuffle : bool
        Number the nodes at random. Otherwise they are ordered by cluster, then by group.
    random_state : int, Generator or RandomState, optional

    Returns
    -------
    adjacency : csr_array of shape (n_nodes, n_nodes)
        Symmetric, with entries 0 and 1 and an empty diagonal.
    clusters, groups : ndarray of shape (n_nodes,)
    """
    edges, clusters, groups = draw_block_model(
        *(n_nodes, n_clusters, n_groups, probabilities, cluster_shares, group_shares, mean_degree),
        shuffle=shuffle,
        rng=np.random.default_rng(random_state),
    )
    batches = []
    for first, second in edges:
        batches += [first << 32 | second, second << 32 | first]
    return _build_matrix(batches, n_nodes), clusters, groups


def draw_block_model(
    node_count: int,
    cluster_count: int,
    group_count: int,
    probabilities: Sequence[float],
    cluster_shares: Sequence[float] | None,
    group_shares: Sequence[float] | None,
    mean_degree: float | None,
    *,
    shuffle: bool,
    rng: np.random.Generator,
) -> tuple[Iterator[tuple[np.ndarray, np.ndarray]], np.ndarray, np.ndarray]:
    """Like :func:`make_fair_sbm`, but return batches of edge endpoints instead of the matrix."""
    sizes = _compute_cell_sizes(
        node_count, cluster_count, group_count, cluster_shares, group_shares
    )
    probabilities = _scale_probabilities(sizes, probabilities, mean_degree)
    node_ids = rng.permutation(node_count) if shuffle else np.arange(node_count)
    cells = np.empty(node_count, dtype=np.int64)
    cells[node_ids] = np.repeat(np.arange(sizes.size), sizes.ravel())
    batches = _draw_edges(sizes.ravel(), group_count, probabilities, rng)
    edges = ((node_ids[first], node_ids[second]) for first, second in batches)
    return edges, cells // group_count, cells % group_count


def _compute_cell_sizes(
    node_count: int,
    cluster_count: int,
    group_count: int,
    cluster_shares: Sequence[float] | None,
    group_shares: Sequence[float] | None,
) -> np.ndarray:
    """Return the size of each cell: the intersection of one cluster and one group."""
    counts = (node_count, cluster_count, group_count)
    if not all(isinstance(count, Integral) and 1 <= int(count) < 2**31 for count in counts):
        raise InputError(
            "The numbers of nodes, clusters and groups must be integers from 1 to 2^31 - 1; "
            f"got {counts}."
        )
    if int(cluster_count) * int(group_count) > MAX_CELL_COUNT:
        raise InputError(
            f"The product of the cluster and group counts must be at most {MAX_CELL_COUNT:,}."
        )
    cluster_sizes = _apportion_total(node_count, cluster_count, cluster_shares, "cluster_shares")
    sizes = np.array(
        [_apportion_total(n, group_count, group_shares, "group_shares") for n in cluster_sizes]
    )
    if not sizes.all():
        raise InputError(
            f"{node_count:,} nodes are too few for {cluster_count} clusters and {group_count} "
            "groups of these sizes: each cluster needs a node of each group."
        )
    return sizes


def _scale_probabilities(
    sizes: np.ndarray, probabilities: Sequence[float], mean_degree: float | None
) -> list[float]:
    """Validate the probabilities, and scale them to ``mean_degree`` if it is given."""
    if len(probabilities) != 4 or not all(0 <= p <= 1 for p in probabilities):
        raise InputError(f"probabilities must be four numbers from 0 to 1; got {probabilities}.")
    cell, group, cluster, total = (
        float((sums * (sums - 1) / 2).sum())
        for sums in (sizes, sizes.sum(axis=0), sizes.sum(axis=1), sizes.sum())
    )
    pairs = (cell, group - cell, cluster - cell, total - group - cluster + cell)
    edge_count, factor = float(np.dot(pairs, probabilities)), 1.0
    if mean_degree is not None:
        degree = 2 * edge_count / sizes.sum()
        max_degree = degree / (max(probabilities) or 1)
        if not 0 < mean_degree <= max_degree:
            raise InputError(
                f"With these sizes and probabilities the mean degree must be above 0 and at most "
                f"{max_degree:,.6g}; got {mean_degree:g}."
            )
        factor = mean_degree / degree
    if edge_count * factor > MAX_EDGE_COUNT:
        raise InputError(
            f"This graph would have about {edge_count * factor:,.0f} edges, and the limit is "
            f"{MAX_EDGE_COUNT:,}. Use a lower mean degree."
        )
    return [min(1.0, p * factor) for p in probabilities]


def _apportion_total(
    total: int, part_count: int, shares: Sequence[float] | None, name: str
) -> np.ndarray:
    """Return integers that sum to ``total``, each within 1 of its share."""
    weights = np.ones(part_count) if shares is None else np.asarray(shares, dtype=float)
    if weights.shape != (part_count,) or not np.all(np.isfinite(weights) & (weights > 0)):
        raise InputError(f"{name} must be {part_count} positive numbers; got {shares}.")
    ends = np.floor(total * np.cumsum(weights) / weights.sum() + 0.5).astype(np.int64)
    return np.diff(ends, prepend=0)


def _draw_edges(
    sizes: np.ndarray, group_count: int, probabilities: Sequence[float], rng: np.random.Generator
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield each edge once, in batches, with the nodes numbered cell by cell."""
    starts = np.cumsum(sizes) - sizes
    cluster, group = np.divmod(np.arange(len(sizes)), group_count)
    for cell, size in enumerate(sizes):
        relation = (cluster != cluster[cell]) + 2 * (group != group[cell])
        for case, probability in enumerate(probabilities):
            # Concatenate the cells that are joined to this one with this probability.
            others = cell + np.flatnonzero(relation[cell:] == case)
            ends = np.cumsum(sizes[others])
            shifts = starts[others] + sizes[others] - ends
            for successes in _sample_successes(int(size * sizes[others].sum()), probability, rng):
                column, row = np.divmod(successes, size)
                first = starts[cell] + row
                second = column + shifts[np.searchsorted(ends, column, side="right")]
                # Within a cell each pair is sampled twice, so only one order is kept.
                keep = first < second if case == 0 else slice(None)
                yield first[keep], second[keep]


def _sample_successes(
    trial_count: int, probability: float, rng: np.random.Generator
) -> Iterator[np.ndarray]:
    """Yield the indices of successful Bernoulli trials, by sampling geometric increments."""
    last = -1
    while probability > 0 and last < trial_count - 1:
        expected = (trial_count - 1 - last) * probability
        increments = rng.geometric(
            probability, min(int(expected + 4 * expected**0.5) + 1, _BATCH_SIZE)
        )
        # A tiny probability gives increments whose sum would overflow.
        successes = last + np.cumsum(np.minimum(increments, trial_count + 1))
        last = int(successes[-1])
        yield successes[: np.searchsorted(successes, trial_count)]


def _build_matrix(batches: list[np.ndarray], node_count: int) -> csr_array:
    """Build a matrix from keys `row << 32 | column`, freeing the batches as they are copied."""
    keys = np.empty(sum(map(len, batches)), dtype=np.int64)
    offset = 0
    while batches:
        batch = batches.pop()
        keys[offset : offset + len(batch)] = batch
        offset += len(batch)
    keys.sort()
    index_type = np.int32 if len(keys) < 2**31 else np.int64
    indptr = np.searchsorted(keys, np.arange(node_count + 1) << 32).astype(index_type)
    keys &= 0xFFFFFFFF
    indices = keys.astype(index_type)
    del keys
    return csr_array((np.ones(len(indices)), indices, indptr), shape=(node_count, node_count))
