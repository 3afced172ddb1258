"""Complete clusterings on the plaintext arithmetic, which raises on any overflow."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from secure.simulation import (
    DEFAULTS,
    cluster_plaintext,
    compute_balance,
    compute_modularity,
    make_planted_graph,
)
from sklearn.cluster import KMeans
from sklearn.datasets import make_circles, make_moons
from sklearn.metrics import adjusted_rand_score
from support import (
    compute_reference_embedding,
    get_data_path,
    load_reference_subgraph,
    make_random_graph,
)

from faircut import make_fair_sbm
from faircut.secure.pipeline.degrees import MIN_WEIGHT, WEIGHT_FRAC_BITS

MAX_INTEGER_WEIGHT = 2**WEIGHT_FRAC_BITS - 1
MIN_INTEGER_WEIGHT = int(MIN_WEIGHT * 2**WEIGHT_FRAC_BITS) + 1
TRUNCATED = {**DEFAULTS, "open_unconverged": True}


def make_star(node_count, weight):
    endpoints = [0] * (node_count - 1), range(1, node_count)
    return sparse.csr_array((np.full(node_count - 1, weight), endpoints), (node_count,) * 2)


DEGENERATE_GRAPHS = {
    "star": make_star(90, 1).toarray(),
    "complete": np.ones((90, 90)),
    "bipartite": np.add.outer(np.arange(90), np.arange(90)) % 2,
    "path": np.eye(90, k=1),
    "triangles": np.kron(np.eye(30), np.ones((3, 3))),
    "one edge": np.pad([[0, 1], [1, 0]], (0, 88)),
}


def test_papers_method_gives_the_exact_labels():
    matrix, _, codes = make_fair_sbm(1000, 5, 5, random_state=0)
    embedding = compute_reference_embedding(matrix, codes, "normalized")[1][:, :5]
    expected = KMeans(5, n_init=10, random_state=0).fit_predict(embedding)
    assert adjusted_rand_score(expected, cluster_plaintext(matrix, codes, 5)[1]) >= 0.98


@pytest.mark.parametrize("open_unconverged", [False, True])
def test_withholds_labels_without_convergence(open_unconverged):
    matrix = make_random_graph(np.random.default_rng(0), 2000)
    outcome, labels = cluster_plaintext(
        matrix, np.arange(2000) % 2, 4, max_products=12, open_unconverged=open_unconverged
    )
    assert (outcome.converged, outcome.product_count) == (False, 12)
    assert (labels is not None) == open_unconverged


@pytest.mark.parametrize("open_unmet", [False, True])
def test_withholds_labels_if_the_bounds_fail(open_unmet):
    matrix, codes = make_random_graph(np.random.default_rng(0), 60), np.arange(60) < 2
    outcome, labels = cluster_plaintext(matrix, codes, 3, open_unmet=open_unmet, **DEFAULTS)
    assert outcome.bounds_met is False
    assert (labels is not None) == open_unmet


@pytest.mark.parametrize("weight", [1 / 4000, 1 / 1000, 1 / 100, 1 / 4])
def test_never_reports_convergence_on_unresolved_eigenvalues(weight):
    """Eight cliques in two halves. Light edges connect those of a half, and one the halves."""
    matrix, heads = np.kron(np.eye(8), np.ones((20, 20))), np.arange(0, 160, 20)
    matrix[np.ix_(heads, heads)] += weight * (np.kron(np.eye(2), np.ones((4, 4))) - np.eye(8))
    matrix[0, 80] = 1 / 4000
    matrix = sparse.csr_array(np.where(matrix, (matrix * MAX_INTEGER_WEIGHT).astype(int) | 1, 0))
    codes = np.arange(160) % 2
    outcome, labels = cluster_plaintext(matrix, codes, 2, WEIGHT_FRAC_BITS, max_products=222)
    assert outcome.converged or weight < 1 / 4
    assert not outcome.converged or adjusted_rand_score(np.arange(160) // 80, labels) == 1


@pytest.mark.parametrize(("size", "count"), [(2, 5), (12, 3), (30, 3), (8, 20)])
@pytest.mark.parametrize("has_groups", [False, True])
def test_small_components_do_not_occupy_clusters(size, count, has_groups):
    matrix, communities, _ = make_planted_graph(1200, 4, degree=14)
    matrix = sparse.block_diag([matrix, *[1 - np.eye(size, dtype=int)] * count], format="csr")
    codes = np.arange(matrix.shape[0]) // 4 % 2 if has_groups else None
    options = DEFAULTS | {"min_balance": 0.8 if has_groups else None}
    _, labels = cluster_plaintext(matrix, codes, 4, **options)
    assert adjusted_rand_score(communities, labels[:1200]) > 0.95
    assert np.all(np.ptp(labels[1200:].reshape(count, size), axis=1) == 0)


def test_large_components_are_clusters():
    blocks = [make_planted_graph(size, 2, mixing=0.5, degree=10)[0] for size in (400, 200, 50)]
    _, labels = cluster_plaintext(
        sparse.block_diag(blocks, format="csr"), None, 3, laplacian="auto"
    )
    assert adjusted_rand_score(np.repeat(range(3), (400, 200, 50)), labels) == 1


@pytest.mark.parametrize("weight_frac_bits", [0, WEIGHT_FRAC_BITS])
def test_large_star_does_not_overflow(weight_frac_bits):
    codes, star = np.arange(20_000) % 2, make_star(20_000, 2**weight_frac_bits - 1 | 1)
    _, labels = cluster_plaintext(star, codes, 2, weight_frac_bits, max_products=6, **TRUNCATED)
    assert compute_balance(labels, codes) >= 0.8


@pytest.mark.parametrize("name", DEGENERATE_GRAPHS)
@pytest.mark.parametrize(
    ("weight", "laplacian"),
    [
        (None, "auto"),
        (MAX_INTEGER_WEIGHT, "normalized"),
        (MIN_INTEGER_WEIGHT, "normalized"),
        (MIN_INTEGER_WEIGHT, "regularized"),
    ],
)
def test_meets_bounds_on_degenerate_graphs_and_extreme_weights(name, weight, laplacian):
    matrix, codes = sparse.csr_array(DEGENERATE_GRAPHS[name] * (weight or 1)), np.arange(90) % 2
    options = TRUNCATED | {"laplacian": laplacian, "max_products": 25}
    outcome, labels = cluster_plaintext(
        matrix, codes, 3, WEIGHT_FRAC_BITS * bool(weight), **options
    )
    assert outcome.bounds_met
    assert compute_balance(labels, codes) >= 0.8
    assert np.bincount(labels).min() >= 10


@pytest.mark.parametrize(
    ("name", "column", "min_modularity"),
    [("facebook-school", "gender", 0.48), ("lastfm", "country", 0.45), ("deezer", "gender", 0.53)],
)
def test_real_graphs_are_balanced_with_high_modularity(name, column, min_modularity):
    matrix, groups = load_reference_subgraph(name, column)
    _, labels = cluster_plaintext(matrix, groups, 5, **DEFAULTS)
    assert compute_balance(labels, groups) >= 0.8
    assert compute_modularity(matrix, labels) >= min_modularity


def test_balances_two_attributes_separately():
    matrix, communities, first = make_planted_graph(2000, 4, majority=0.65)
    rng = np.random.default_rng(1)
    second = np.where(rng.random(2000) < 0.2, communities // 2, rng.integers(-1, 3, 2000))
    codes = np.array([first, second])
    assert compute_balance(communities, second) < 0.7
    _, labels = cluster_plaintext(matrix, codes, 4, **DEFAULTS)
    assert compute_balance(labels, codes) >= 0.8
    assert compute_modularity(matrix, labels) > 0.8 * compute_modularity(matrix, communities)


@pytest.mark.parametrize("make", [make_moons, lambda n, **k: make_circles(n, factor=0.4, **k)])
def test_recovers_nonconvex_clusters_with_a_random_attribute(make):
    rows, expected = make(1000, noise=0.05, random_state=0)
    codes = np.random.default_rng(0).integers(2, size=1000)
    assert adjusted_rand_score(expected, cluster_plaintext(rows, codes, 2, **DEFAULTS)[1]) > 0.98


@pytest.mark.parametrize(
    "rows", [np.ones((40, 2)), np.eye(40) * 1000, np.arange(12.0).reshape(6, 2)]
)
def test_meets_min_size_on_degenerate_tables(rows):
    _, labels = cluster_plaintext(rows, None, 2, min_size=3, max_products=25, open_unconverged=True)
    assert np.bincount(labels, minlength=2).min() >= 3


def test_breast_cancer_table_reaches_the_published_accuracy():
    table = pd.read_csv(get_data_path("breast-cancer-wisconsin") / "table.csv", na_values="?")
    _, labels = cluster_plaintext(table.iloc[:, 1:10].to_numpy(float), None, 2, min_size=10)
    agreement = np.mean(labels == (table["class"] == 4))
    assert max(agreement, 1 - agreement) >= 0.9585
