"""Every input type gives the same graph."""

import itertools
import tracemalloc

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from support import make_backend, make_graph, make_random_graph

from faircut import InputError
from faircut.graph.adjacency import as_graph, extract_choices
from faircut.graph.edges import MergeCounts, build_graph_from_edges
from faircut.runtime.context import RunContext


def get_matrix(graph):
    return graph.to_scipy().toarray() * graph.weight_unit


def widen_indices(matrix):
    matrix = matrix.copy()
    matrix.indices, matrix.indptr = matrix.indices.astype(np.int64), matrix.indptr.astype(np.int64)
    return matrix


def make_read_only(matrix):
    matrix = matrix.copy()
    for array in (matrix.data, matrix.indices, matrix.indptr):
        array.flags.writeable = False
    return matrix


def reverse_indices(matrix):
    order = np.lexsort((-matrix.indices, matrix.tocoo().row))
    return sparse.csr_array((matrix.data[order], matrix.indices[order], matrix.indptr))


def store_zeros(matrix):
    full = sparse.csr_array(np.ones(matrix.shape))
    full.data = matrix.toarray().ravel()
    return full


CONVERTERS = {
    "coo": sparse.coo_array,
    "csc": sparse.csc_matrix,
    "lil": sparse.lil_array,
    "dense": lambda matrix: matrix.toarray(),
    "lists": lambda matrix: matrix.toarray().tolist(),
    "frame": lambda matrix: pd.DataFrame(matrix.toarray()),
    "int64 indices": widen_indices,
    "read-only": make_read_only,
    "unsorted": lambda matrix: make_read_only(reverse_indices(matrix)),
    "stored zeros": lambda matrix: make_read_only(store_zeros(matrix)),
    "upper triangle": lambda matrix: make_read_only(sparse.triu(matrix, format="csr")),
    "asymmetric": lambda matrix: sparse.triu(matrix) + sparse.tril(matrix) / 2,
    "self-loops": lambda matrix: make_read_only(matrix + 99 * sparse.eye_array(matrix.shape[0])),
    "networkx": nx.from_scipy_sparse_array,
    "networkx, directed": lambda matrix: nx.DiGraph(matrix),
    "networkx, repeated": lambda matrix: nx.MultiGraph(nx.MultiDiGraph(matrix)),
}


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("converter", CONVERTERS)
def test_input_types_give_equal_graphs(converter, weighted):
    adjacency = make_random_graph(np.random.default_rng(0), 40, weighted=weighted)
    graph = make_graph(CONVERTERS[converter](adjacency))
    np.testing.assert_allclose(get_matrix(graph), adjacency.toarray())
    np.testing.assert_allclose(graph.degrees * graph.weight_unit, adjacency.sum(axis=1))
    assert graph.edge_count == adjacency.nnz // 2


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.int64, np.float32])
def test_accepts_numeric_dtypes(dtype):
    adjacency = make_random_graph(np.random.default_rng(0), 40)
    for matrix in (adjacency, sparse.triu(adjacency) + sparse.eye_array(40), adjacency.toarray()):
        np.testing.assert_array_equal(
            get_matrix(make_graph(matrix.astype(dtype))), adjacency.toarray()
        )


def test_detects_every_single_asymmetric_entry():
    for source, target in itertools.permutations(range(12), 2):
        matrix = sparse.csr_array(([1.0], ([source], [target])), shape=(12, 12))
        assert make_graph(matrix).degrees[[source, target]].tolist() == [1, 1]


def test_detects_one_asymmetric_entry_among_many():
    adjacency = make_random_graph(np.random.default_rng(0), 50_000, 20)
    asymmetric = adjacency.copy()
    asymmetric.data[123_456] = 0
    asymmetric.eliminate_zeros()
    assert (make_graph(asymmetric).to_scipy() != adjacency).nnz == 0


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_copies_large_dense_matrix_once(dtype):
    matrix = np.random.default_rng(0).random((2100, 2100)).astype(dtype)
    original = matrix.copy()
    make_graph(matrix)  # compile first
    tracemalloc.start()
    graph = make_graph(matrix)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.15 * matrix.nbytes
    np.testing.assert_array_equal(matrix, original)
    expected = np.maximum(matrix, matrix.T) * (1 - np.eye(2100))
    np.testing.assert_allclose(get_matrix(graph), expected, rtol=1e-6)
    assert make_backend(graph).components.count == 1


@pytest.mark.parametrize("weight", [-1.0, np.nan, np.inf])
@pytest.mark.parametrize("converter", [np.asarray, sparse.csr_array, nx.from_numpy_array])
def test_rejects_invalid_weight(weight, converter):
    matrix = 1 - np.eye(4)
    matrix[1, 3] = matrix[3, 1] = weight
    with pytest.raises(InputError, match=rf"edge \(1, 3\) is {weight}"):
        make_graph(converter(matrix))


@pytest.mark.parametrize("matrix", [np.zeros((3, 3)), np.eye(3), np.eye(2100) + 0.0])
@pytest.mark.parametrize("converter", [np.asarray, sparse.csr_array, nx.from_numpy_array])
def test_rejects_graph_without_edges_unless_allowed(matrix, converter):
    with pytest.raises(InputError, match="no edges"):
        make_graph(converter(matrix))
    graph = as_graph(converter(matrix), RunContext(), allow_empty=True)
    assert (graph.node_count, graph.edge_count) == (len(matrix), 0)


@pytest.mark.parametrize(
    ("matrix", "cause"),
    [(np.ones((3, 2)), "square"), (np.ones(3), "square"), ([["a", "b"]] * 2, "real numbers")],
)
def test_rejects_invalid_matrix(matrix, cause):
    with pytest.raises(InputError, match=cause):
        make_graph(matrix)


@pytest.mark.parametrize("batch_row_count", [7, 1000])
@pytest.mark.parametrize("dtype", [float, int, bool])
def test_sums_repeats_and_keeps_larger_direction(monkeypatch, dtype, batch_row_count):
    monkeypatch.setattr("faircut.graph.edges.BATCH_ROW_COUNT", batch_row_count)
    rng = np.random.default_rng(batch_row_count)
    sources, targets = rng.integers(12, size=(2, 90), dtype=np.uint32)
    weights = rng.integers(4, size=90).astype(dtype)
    expected = np.zeros((13, 13))
    for source, target, weight in zip(sources, targets, weights, strict=True):
        expected[source, target] += weight * (source != target)
    expected = np.maximum(expected, expected.T)
    graph, counts = build_graph_from_edges(sources, targets, weights, 13, RunContext())
    np.testing.assert_allclose(get_matrix(graph), expected)
    np.testing.assert_allclose(graph.degrees * graph.weight_unit, expected.sum(axis=1))
    loops, zeros = np.sum(sources == targets), np.sum((sources != targets) & (weights == 0))
    assert counts == MergeCounts(90, loops, zeros, 90 - loops - zeros - np.sum(expected > 0) // 2)


def test_components_match_scipy():
    adjacency = sparse.random_array((500, 500), density=0.001, rng=0)
    count, labels = sparse.csgraph.connected_components(adjacency, directed=False)
    components = make_backend(adjacency).components
    assert components.count == count
    np.testing.assert_array_equal(components.labels, labels)


def test_reads_frame_names_from_either_axis():
    matrix = 1 - np.eye(3)
    assert make_graph(pd.DataFrame(matrix, [7, 5, 6], ["7", "5", "6"])).names == [7, 5, 6]
    assert make_graph(pd.DataFrame(matrix, columns=list("xyz"))).names == list("xyz")
    assert make_graph(pd.DataFrame(matrix, index=list("xyz"))).names == list("xyz")
    assert make_graph(pl.DataFrame(matrix, schema=list("xyz"))).names == list("xyz")
    with pytest.raises(InputError, match="different orders"):
        make_graph(pd.DataFrame(matrix, [7, 5, 6], ["5", "6", "7"]))
    with pytest.raises(InputError, match="different nodes"):
        make_graph(pd.DataFrame(matrix, list("abc"), list("xyz")))


EDGE_ROWS = [("c", "a", 1), ("a", "b", 2), ("a", "b", 3), ("b", "a", 4), ("b", "c", 0)]
EDGE_COLUMNS = dict(zip(["Source", "Target", "weight"], zip(*EDGE_ROWS, strict=True), strict=True))


def make_multigraph(graph_type):
    network = nx.empty_graph("abc", graph_type)
    network.add_weighted_edges_from(EDGE_ROWS)
    return network


@pytest.mark.parametrize(
    "edges",
    [pd.DataFrame(EDGE_COLUMNS), pl.DataFrame(EDGE_COLUMNS), make_multigraph(nx.MultiDiGraph)],
    ids=["pandas", "polars", "networkx"],
)
def test_accepts_directed_edge_lists(edges):
    graph = make_graph(edges)
    assert graph.names == ["a", "b", "c"]
    np.testing.assert_allclose(get_matrix(graph), [[0, 5, 1], [5, 0, 0], [1, 0, 0]])
    assert extract_choices(edges).toarray().tolist() == [[0, 1, 0], [1, 0, 0], [1, 0, 0]]


def test_sums_all_parallel_edges_of_undirected_multigraph():
    network = make_multigraph(nx.MultiGraph)
    np.testing.assert_allclose(get_matrix(make_graph(network))[0], [0, 9, 1])
    assert extract_choices(network).toarray().tolist() == [[0, 1, 1], [1, 0, 0], [1, 0, 0]]


@pytest.mark.parametrize("converter", [np.asarray, sparse.csr_array, pd.DataFrame])
def test_extracts_choices_from_matrix(converter):
    assert extract_choices(converter([[5, 2], [0, 0]])).toarray().tolist() == [[0, 1], [0, 0]]


@pytest.mark.parametrize("frame_type", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize(
    ("overrides", "cause"),
    [
        ({"target": [1, None]}, "index 1 has no 'target'"),
        ({"target": ["a", "b"]}, "all numbers or all text"),
        ({"weight": [1, -1]}, r"edge \(2, 3\) is -1"),
    ],
)
def test_rejects_invalid_edge_frame(frame_type, overrides, cause):
    with pytest.raises(InputError, match=cause):
        make_graph(frame_type({"source": [1, 2], "target": [2, 3]} | overrides))


@pytest.mark.parametrize("metric", ["euclidean", "sqeuclidean", "cityblock", "cosine"])
@pytest.mark.parametrize("shape", [(20, 2), (150, 2), (400, 50)])
def test_rejects_distances_and_accepts_affinities(metric, shape):
    rng = np.random.default_rng(0)
    points = rng.normal(size=shape) + 3 * rng.normal(size=(3, shape[1]))[np.arange(shape[0]) % 3]
    distances = cdist(points, points, metric)
    with pytest.raises(InputError, match="distance matrix"):
        make_graph(distances)
    noise = rng.uniform(1, 2, distances.shape)
    kernels = [np.exp(-distances / (scale * distances.mean())) for scale in (0.1, 1, 100)]
    for affinities in (*kernels, noise + noise.T, np.outer(noise[0], noise[0])):
        np.fill_diagonal(affinities, 0)
        assert make_graph(affinities).node_count == shape[0]
