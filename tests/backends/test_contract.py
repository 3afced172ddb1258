"""The contract of every backend, checked against NumPy and SciPy."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from support import compute_reference_embedding, make_graph, make_random_graph

from faircut.backends.algebra import Laplacian
from faircut.backends.cuda.translation import translate_kernel
from faircut.backends.selection import create_backend, load_graph
from faircut.constraints.sensitive_features import as_attributes
from faircut.runtime.context import RunContext
from faircut.spectral.laplacian import LaplacianVariant
from faircut.spectral.solve import Embedder

pytestmark = pytest.mark.xdist_group("backends")

NODE_COUNT = 700


@pytest.fixture(params=["cpu", "dask", "fake_gpu", "real_gpu"])
def load_backend(request, monkeypatch):
    """Return a function that creates the backend under test from a symmetric matrix."""

    def load_dask_backend(adjacency):
        import dask.dataframe as dd

        from faircut import sharded_graph

        monkeypatch.setattr("faircut.backends.dask.shuffle.SHARD_ENTRY_COUNT", adjacency.nnz // 3)
        upper = sparse.triu(adjacency).tocoo()
        edges = pd.DataFrame({"source": upper.row, "target": upper.col, "weight": upper.data})
        options = {"client": request.getfixturevalue("client"), "nodes": range(adjacency.shape[0])}
        return create_backend(sharded_graph(dd.from_pandas(edges, 2), **options), RunContext())

    def load_local_backend(adjacency):
        device, context = "cpu", RunContext()
        if request.param != "cpu":
            request.getfixturevalue(request.param)
            device = "cuda"
        return create_backend(load_graph(adjacency, context, device), context, device)

    return load_dask_backend if request.param == "dask" else load_local_backend


def make_adjacency(rng, is_weighted, mean_degree=6):
    adjacency = make_random_graph(rng, NODE_COUNT, mean_degree, is_weighted)
    return adjacency / adjacency.max()


def load_block(algebra, values):
    block = algebra.create_block(*values.shape, values.dtype)
    algebra.write_columns(block, values)
    return block


@pytest.mark.parametrize(
    ("width", "dtype", "is_weighted"), [(8, np.float32, False), (8, np.float64, True)]
)
def test_block_algebra_matches_numpy(load_backend, width, dtype, is_weighted):
    rng = np.random.default_rng(0)
    # In a banded matrix, only a few rows of each worker are adjacent to another worker's.
    adjacency = make_adjacency(rng, is_weighted)
    if is_weighted:
        adjacency = sparse.csr_array(sparse.tril(sparse.triu(adjacency, -60), 60))
        adjacency /= adjacency.max()
    backend = load_backend(adjacency)
    algebra = backend.algebra
    first, second = rng.normal(size=(2, NODE_COUNT, width)).astype(dtype)
    diagonal, scales = rng.uniform(1, 2, size=(2, NODE_COUNT))
    cell_indices = rng.choice(4, NODE_COUNT, p=[0.9, 0, 0.09, 0.01]).astype(np.int32)
    indicators = cell_indices == np.arange(4)[:, None]
    block, out = load_block(algebra, first), load_block(algebra, second)
    cells, loaded_scales = algebra.load_cells(cell_indices, 4), algebra.load_vector(scales)

    def assert_close(actual, expected):
        tolerance = 50 * np.finfo(dtype).eps * abs(expected).max()
        np.testing.assert_allclose(actual, expected, atol=tolerance, rtol=0)

    laplacian = Laplacian(backend.adjacency, algebra.load_vector(diagonal), loaded_scales)
    sums = algebra.apply_laplacian(laplacian, block, out, (0.5, -2, 3), cells)
    product = scales[:, None] * (diagonal[:, None] * first - adjacency @ first)
    expected = 0.5 * product - 2 * first + 3 * second
    assert_close(algebra.read_columns(out, width), expected)
    assert_close(sums, indicators @ expected)

    corrections = rng.normal(size=(4, width))
    algebra.subtract_by_cell(out, cells, corrections, loaded_scales)
    expected -= scales[:, None] * corrections[cell_indices]
    assert_close(algebra.sum_by_cell(out, cells), indicators @ expected)

    both = np.hstack([first, expected])
    gram = both.T * scales**2 @ both
    assert_close(algebra.compute_gram_matrix([block], [block, out], loaded_scales), gram[:width])
    assert_close(algebra.compute_gram_matrix([out], [block], loaded_scales), gram[width:, :width])
    assert_close(algebra.compute_squared_norms(out, loaded_scales), np.diag(gram)[width:])

    coefficients = rng.normal(size=(2 * width, 2 * width))
    algebra.combine_blocks([block, out], coefficients, [block, out])
    assert_close(algebra.read_columns(block, 3), both @ coefficients[:, :3])
    converted = algebra.convert_block(out, np.float64)
    assert (converted.shape, converted.dtype) == ((NODE_COUNT, width), np.float64)
    assert_close(algebra.read_columns(converted, width), both @ coefficients[:, width:])


def test_random_columns_are_uniform_and_equal_the_cpu_backends(load_backend):
    adjacency = make_adjacency(np.random.default_rng(0), False)

    def generate_values(backend):
        algebra = backend.algebra
        block = algebra.create_block(NODE_COUNT, 8, np.float32)
        algebra.fill_random(block, algebra.load_vector(np.full(NODE_COUNT, 2.0)), 1, 2**31 - 1)
        return algebra.read_columns(block, 8)

    values = generate_values(load_backend(adjacency))
    assert not values[:, 0].any()
    np.testing.assert_allclose(np.cov(values[:, 1:].T), np.eye(7) / 12, atol=0.015)
    expected = generate_values(create_backend(make_graph(adjacency), RunContext()))
    np.testing.assert_array_equal(values, expected)


def test_edge_passes_match_scipy(load_backend):
    rng = np.random.default_rng(1)
    adjacency = make_adjacency(rng, True)
    backend, dense = load_backend(adjacency), adjacency.toarray()
    labels, nodes = rng.integers(3, size=NODE_COUNT), rng.permutation(NODE_COUNT)[:40]
    internal = dense * (labels == labels[:, None])

    np.testing.assert_allclose(backend.graph.degrees, dense.sum(axis=1))
    np.testing.assert_allclose(backend.gather().to_scipy().toarray(), dense)
    np.testing.assert_allclose(backend.compute_max_edge_weights(), dense.max(axis=1))
    external = backend.compute_external_weights(labels)
    np.testing.assert_allclose(external, (dense - internal).sum(axis=1))
    np.testing.assert_array_equal(backend.count_internal_neighbors(labels), (internal > 0).sum(1))
    connectivity = backend.compute_cluster_connectivity(nodes, labels, 3)
    np.testing.assert_allclose(connectivity, dense[nodes] @ np.eye(3)[labels])

    components = connected_components(internal)[1]
    np.testing.assert_array_equal(backend.find_cluster_components(labels).labels, components)
    expected_counts = [len(set(components[labels == cluster])) for cluster in range(4)]
    assert backend.count_cluster_components(labels, 4).tolist() == expected_counts

    clipped = backend.clip_weights(0.1).gather()
    np.testing.assert_allclose(
        clipped.to_scipy().toarray() * clipped.weight_unit, dense.clip(0, 0.1)
    )
    np.testing.assert_allclose(clipped.degrees * clipped.weight_unit, dense.clip(0, 0.1).sum(1))


@pytest.mark.parametrize("is_weighted", [False, True])
def test_contraction_matches_the_matrix_product(load_backend, is_weighted):
    rng = np.random.default_rng(2)
    adjacency = make_adjacency(rng, is_weighted)
    coarse_ids = rng.permutation(NODE_COUNT) % 90
    backend = load_backend(adjacency)
    coarse = backend.bind(backend.contract_graph(coarse_ids, 90)).gather()
    indicators = np.eye(90)[coarse_ids]
    expected = indicators.T @ adjacency @ indicators * (1 - np.eye(90))
    np.testing.assert_allclose(coarse.to_scipy().toarray(), expected)
    np.testing.assert_allclose(coarse.degrees, expected.sum(axis=1))
    assert coarse.edge_count == np.count_nonzero(expected) // 2


def test_components_match_scipy(load_backend, monkeypatch):
    monkeypatch.setattr("faircut.backends.local.MIN_BOTTOM_UP_SIZE", 1)
    rng = np.random.default_rng(3)
    parts = [make_random_graph(rng, size) for size in (500, 12, 100)]
    adjacency = sparse.block_diag([*parts, sparse.csr_array((5, 5))], format="csr")
    order = rng.permutation(adjacency.shape[0])
    adjacency = adjacency[order][:, order]
    components = load_backend(adjacency).components
    assert components.count == 8
    np.testing.assert_array_equal(components.labels, connected_components(adjacency)[1])


def test_eigenvalues_match_the_dense_reference(load_backend):
    rng = np.random.default_rng(4)
    clusters, groups = np.arange(300) % 3, rng.integers(2, size=300)
    upper = np.triu(rng.random((300, 300)) < np.where(clusters == clusters[:, None], 0.3, 0.02), 1)
    adjacency = sparse.csr_array(upper + upper.T, dtype=float)
    backend = load_backend(adjacency)
    embedder = Embedder(backend, 3, "chebyshev", 1e-3, rng)
    variant = LaplacianVariant.from_name(backend, "normalized")
    embedding = embedder(as_attributes(groups, 300), variant)
    assert embedding.converged
    expected = compute_reference_embedding(adjacency, groups, "normalized")[0][:3]
    np.testing.assert_allclose(embedding.eigenvalues, expected, atol=1e-5)


@pytest.mark.parametrize("load_backend", ["fake_gpu"], indirect=True)
def test_contract_detects_an_indexing_fault_in_a_kernel(load_backend, monkeypatch):
    def translate_with_fault(*arguments):
        """Skip the first entry of each row in the sparse product."""
        return translate_kernel(*arguments).replace("= v_first_entry,", "= v_first_entry + 1,")

    monkeypatch.setattr("faircut.backends.cuda.device.translate_kernel", translate_with_fault)
    with pytest.raises(AssertionError, match="Not equal to tolerance"):
        test_block_algebra_matches_numpy(load_backend, 8, np.float32, False)
