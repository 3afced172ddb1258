"""Affinity graphs against brute-force distances and scikit-learn's kernels."""

import tracemalloc

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.cluster import SpectralClustering
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.neighbors import kneighbors_graph

from faircut import FaircutWarning, InputError
from faircut.affinity.construction import AffinityBuilder
from faircut.affinity.parameters import AffinityParameters
from faircut.affinity.precomputed import build_neighbor_adjacency
from faircut.affinity.search import MAX_EXACT_POINT_COUNT, InvertedFileIndex
from faircut.affinity.space import FeatureSpace
from faircut.affinity.univariate import sample_neighbors
from faircut.runtime.context import RunContext


def build_graph(matrix, n_jobs=None, is_density_weighted=False, **parameters):
    builder = AffinityBuilder(matrix, AffinityParameters(**parameters), RunContext(n_jobs))
    return builder.build_graph("auto", is_density_weighted)


def build_dense_weights(matrix, **parameters):
    graph = build_graph(matrix, **parameters)[0]
    return graph.to_scipy().toarray() * graph.weight_unit


def compute_reference_weights(rows, count):
    distances = cdist(rows, rows)
    ranks = distances.argsort().argsort()
    is_neighbor = (ranks > 0) & (ranks <= count)
    scales = distances.mean(axis=1, where=is_neighbor)
    directed = is_neighbor * np.exp(-2 * distances**2 / np.outer(scales, scales)).clip(1e-3)
    return directed + directed.T


@pytest.mark.parametrize("column_count", [1, 3, 7, 40])
@pytest.mark.parametrize(("shift", "scale"), [(0, 1), (1e9, 1), (0, 1e-200), (0, 1e200)])
def test_small_table_has_exact_neighbors(column_count, shift, scale):
    rows = np.random.default_rng(column_count).normal(size=(300, column_count)) + shift
    weights = build_dense_weights(rows * scale, n_neighbors=10)
    np.testing.assert_allclose(weights, compute_reference_weights(rows, 10), rtol=1e-5)


def test_density_weighting_scales_edges_by_sparser_endpoint():
    rows = np.random.default_rng(0).normal(size=(200, 2))
    distances = cdist(rows, rows)
    ranks = distances.argsort().argsort()
    is_neighbor = (ranks > 0) & (ranks <= 10)
    scales = distances.mean(axis=1, where=is_neighbor)
    densities = (scales**-2 / np.median(scales**-2)).clip(1 / 30, 30)
    directed = is_neighbor * np.exp(-2 * distances**2 / np.outer(scales, scales)).clip(1e-6)
    expected = (directed + directed.T) * np.minimum.outer(densities, densities) ** 2
    weights = build_dense_weights(rows, is_density_weighted=True)
    np.testing.assert_allclose(weights, expected, rtol=1e-4)


def test_repeated_values_in_first_column_do_not_change_graph():
    rows = np.random.default_rng(0).normal(size=(200, 3))
    rows[:, 0] = rows[:, 0].round(1)
    weights = build_dense_weights(rows, n_neighbors=4)
    np.testing.assert_allclose(weights, compute_reference_weights(rows, 4), rtol=1e-5)


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_cosine_metric_ignores_row_lengths(container):
    rng = np.random.default_rng(0)
    directions = rng.normal(size=(200, 5))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    rows = container(directions * 10 ** rng.uniform(-200, 200, (200, 1)))
    weights = build_dense_weights(rows, n_neighbors=6, metric="cosine")
    np.testing.assert_allclose(weights, compute_reference_weights(directions, 6), rtol=1e-4)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_projection_preserves_low_rank_distances_without_densifying(metric):
    rng = np.random.default_rng(0)
    topics = sparse.random_array((20, 1_000_000), density=5e-5, rng=rng, format="csr")
    matrix = sparse.csr_array(rng.random((300, 20)) ** 4) @ topics
    tracemalloc.start()
    space = FeatureSpace.from_matrix(matrix, metric, RunContext())
    rows = space.transform(matrix) * space.unit
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < 8 * np.prod(matrix.shape) / 20
    dense = matrix[:, np.unique(matrix.indices)].toarray()
    expected = 2 * cdist(dense, dense, metric) if metric == "cosine" else cdist(dense, dense) ** 2
    np.testing.assert_allclose(cdist(rows, rows) ** 2, expected, atol=1e-8)


@pytest.fixture(scope="module")
def large_table():
    return np.random.default_rng(0).normal(size=(MAX_EXACT_POINT_COUNT + 1000, 8))


def test_approximate_search_has_high_recall_at_any_thread_count(large_table):
    graph, state = build_graph(large_table, n_jobs=3)
    assert state.search_method == "approximate"
    nearest = np.argsort(cdist(large_table[:300], large_table))[:, 1:11]
    weights = np.take_along_axis(graph.to_scipy()[:300].toarray(), nearest, axis=1)
    assert np.mean(weights > 0) > 0.97
    np.testing.assert_array_equal(build_graph(large_table, n_jobs=1)[0].rows[1:], graph.rows[1:])


def test_inverted_file_probes_more_cells_for_large_counts(large_table):
    context = RunContext()
    index = InvertedFileIndex(large_table[:2000], context)
    indices = index.find_nearest(large_table[:5], 1500, context)[1]
    assert indices.min() >= 0
    assert all(len(set(row)) == 1500 for row in indices)


def test_extreme_outlier_does_not_change_other_edges():
    rows = np.random.default_rng(0).normal(size=(200, 9))
    weights = build_dense_weights(np.vstack([rows, np.full(9, 1e100)]))
    np.testing.assert_allclose(weights[:-1, :-1], compute_reference_weights(rows, 10), rtol=1e-5)


def test_duplicates_do_not_form_components():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(150, 2))[rng.zipf(1.3, size=5000) % 150]
    graph = build_graph(rows)[0]
    assert sparse.csgraph.connected_components(graph.to_scipy())[0] == 1
    assert graph.edge_count <= 20 * len(rows)


def test_duplicates_connect_to_each_other_and_to_nearest_rows_only():
    values = np.array([0.0, -0.0, 1, 10, 11])[np.arange(100) % 5]
    sources, targets = build_dense_weights(values[:, None], n_neighbors=1).nonzero()
    assert set(abs(values[sources] - values[targets])) == {0, 1}


@pytest.mark.parametrize(
    ("row_count", "n_neighbors", "expected"),
    [(2, None, 1), (6, None, 2), (500, None, 10), (6, 50, 5)],
)
def test_neighbor_count_adapts_to_row_count(row_count, n_neighbors, expected):
    rows = np.random.default_rng(0).normal(size=(row_count, 2))
    assert build_graph(rows, n_neighbors=n_neighbors)[1].neighbor_count == expected


def test_default_gaussian_kernel_has_local_bandwidths():
    rows = np.random.default_rng(0).normal(50, 3, size=(120, 4))
    squared_distances = cdist(rows, rows, "sqeuclidean")
    bandwidths = np.sqrt(np.median(squared_distances, axis=1))
    expected = np.exp(-0.5 * squared_distances / np.outer(bandwidths, bandwidths)) - np.eye(120)
    np.testing.assert_allclose(build_dense_weights(rows, affinity="rbf"), expected, atol=1e-6)


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(
    ("kernel", "parameters"),
    [
        ("rbf", {"gamma": 0.3}),
        ("laplacian", {"gamma": 0.3}),
        ("chi2", {"gamma": 0.3}),
        ("cosine", {}),
        ("linear", {}),
        ("poly", {"gamma": 0.3, "degree": 2, "coef0": 0.5}),
        ("sigmoid", {"gamma": 0.3, "coef0": 0.5}),
    ],
)
def test_kernel_matches_scikit_learn(kernel, parameters, container):
    rows = np.random.default_rng(0).random((70, 4)).round(1)
    expected = pairwise_kernels(rows, metric=kernel, **parameters) * (1 - np.eye(70))
    weights = build_dense_weights(container(rows), affinity=kernel, **parameters)
    np.testing.assert_allclose(weights, expected, rtol=1e-5)


def test_callable_receives_kernel_params_and_negative_values_count_as_zero():
    rows = np.random.default_rng(0).normal(size=(30, 3))
    with pytest.warns(FaircutWarning, match="negative"):
        weights = build_dense_weights(
            rows, affinity=lambda x, y, shift: x @ y + shift, kernel_params={"shift": 2}
        )
    np.testing.assert_allclose(weights, (rows @ rows.T + 2).clip(0) * (1 - np.eye(30)), rtol=1e-5)


@pytest.mark.filterwarnings("ignore::UserWarning:sklearn")
def test_precomputed_neighbors_match_scikit_learn():
    rows = np.random.default_rng(0).normal(size=(60, 2))
    peer = SpectralClustering(2, affinity="precomputed_nearest_neighbors", n_neighbors=7)
    stored = kneighbors_graph(rows, 12, mode="distance", include_self=True)
    for distances in (cdist(rows, rows), stored):
        expected = peer.fit(distances).affinity_matrix_.toarray()
        np.testing.assert_array_equal(build_neighbor_adjacency(distances, 7).toarray(), expected)


def test_univariate_neighbors_are_distinct_and_within_neighborhood():
    values = np.random.default_rng(0).lognormal(size=600)
    indices, weights = sample_neighbors(values, 10, 3)
    distances = abs(values[:, None] - values)
    ranks = np.take_along_axis(distances.argsort().argsort(), indices, axis=1)
    assert (ranks.min(), ranks.max()) == (1, 100)
    assert np.diff(np.sort(ranks)).all()
    scales = np.take_along_axis(distances, indices, axis=1).mean(axis=1)
    kernel = np.exp(-2 * (distances / np.minimum.outer(scales, scales)) ** 2)
    expected = np.take_along_axis(kernel, indices, axis=1).clip(1e-4)
    np.testing.assert_allclose(weights, expected, rtol=1e-5)


@pytest.mark.parametrize(
    ("rows", "parameters", "message"),
    [
        (np.ones((9, 2)), {}, "All rows are the same"),
        (np.eye(9), {"n_neighbors": 0}, "n_neighbors"),
        (np.eye(9), {"affinity": "rbf", "gamma": -1}, "gamma"),
        (np.eye(9), {"gamma": 1.0}, "gamma=1.0 has no effect.*'rbf'"),
        (np.eye(9), {"affinity": "rbf", "degree": 2}, "degree=2 has no effect.*'poly'"),
        (np.eye(9), {"affinity": "rbf", "kernel_params": {"a": 1}}, "a callable"),
        (np.eye(9), {"affinity": "precomputed", "metric": "cosine"}, "omit metric"),
        (-np.eye(9), {"affinity": "chi2"}, "non-negative"),
        (np.broadcast_to(1.0, (10**9, 2)), {"affinity": "rbf"}, "10,000 rows.*nearest_neighbors"),
    ],
)
def test_rejects_invalid_input(rows, parameters, message):
    with pytest.raises(InputError, match=message):
        build_graph(rows, **parameters)


@pytest.mark.parametrize("affinity", ["nearest_neighbors", "precomputed", "linear"])
def test_accepts_scikit_learn_default_parameters(affinity):
    defaults = SpectralClustering(affinity=affinity).get_params()
    names = ("affinity", "n_neighbors", "gamma", "degree", "coef0", "kernel_params")
    assert AffinityParameters(**{name: defaults[name] for name in names}).name == affinity
