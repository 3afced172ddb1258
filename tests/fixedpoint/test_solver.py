"""The eigensolver "fixed-point", compared with the dense solver."""

import numpy as np
import pytest
from scipy import sparse
from support import (
    compute_min_cosine,
    compute_reference_embedding,
    load_reference_subgraph,
    make_backend,
    make_random_graph,
)

from faircut import FairSpectralClustering
from faircut.constraints.sensitive_features import as_attributes
from faircut.core.errors import CancelledError, InputError
from faircut.spectral import dense, fixed_point
from faircut.spectral.laplacian import LaplacianVariant
from faircut.spectral.operator import Operator

LAPLACIAN_VARIANTS = ["normalized", "unnormalized", "regularized"]


def make_operator(adjacency, groups, variant):
    backend = make_backend(adjacency)
    attributes = as_attributes(groups, backend.graph.node_count)
    return Operator(backend, attributes, LaplacianVariant.from_name(backend, variant))


def assert_equals_dense(operator, k, seed=0):
    solution = fixed_point.compute_eigenpairs(operator, k, np.random.default_rng(seed))
    expected = dense.compute_eigenpairs(operator, operator.dimension)
    k = min(k + 1, operator.dimension)
    assert solution.converged
    np.testing.assert_allclose(solution.values, expected.values[:k], atol=1e-7)
    root = operator.root_mass[:, None]
    vectors = solution.block * root
    np.testing.assert_allclose(vectors.T @ vectors, np.eye(k), atol=1e-7)
    space = (expected.block * root)[:, expected.values < expected.values[k - 1] + 1e-5]
    assert compute_min_cosine(vectors, space) > 1 - 1e-7


@pytest.mark.parametrize("variant", ["normalized", "unnormalized"])
@pytest.mark.parametrize("name", ["friendship", "facebook-school"])
def test_real_graphs_match_oracle(name, variant):
    adjacency, groups = load_reference_subgraph(name, "gender")
    values, vectors = compute_reference_embedding(adjacency, (groups == "F").astype(int), variant)
    solution = fixed_point.compute_eigenpairs(
        make_operator(adjacency, groups, variant), 10, np.random.default_rng(0)
    )
    assert solution.converged
    np.testing.assert_allclose(solution.values, values[:11], atol=1e-7)
    assert compute_min_cosine(solution.block[:, :10], vectors[:, :10]) > 1 - 1e-9


@pytest.mark.parametrize("variant", LAPLACIAN_VARIANTS)
@pytest.mark.parametrize("seed", range(8))
def test_handles_components_weights_and_overlapping_attributes(variant, seed):
    rng = np.random.default_rng(seed)
    components = [
        make_random_graph(rng, rng.integers(5, 25), weighted=seed % 2) for _ in range(1 + seed % 3)
    ]
    adjacency = sparse.block_diag(
        [*components, components[0], sparse.csr_array((seed % 4,) * 2)]
    ).tocsr()
    size = adjacency.shape[0]
    first = rng.permutation(size) % 3
    second = np.where(rng.random(size) < 0.2, np.nan, np.arange(size) % 2)
    groups = np.column_stack([first, second, first == 0]) if seed > 1 else None
    operator = make_operator(adjacency, groups, variant)
    assert_equals_dense(operator, min(12, operator.dimension), seed)


@pytest.mark.parametrize("variant", LAPLACIAN_VARIANTS)
@pytest.mark.parametrize("shape", ["complete", "star", "cycle", "cube", "pair"])
def test_finds_repeated_eigenvalues(shape, variant):
    nodes = np.arange(32)
    adjacency = {
        "complete": 1 - np.eye(32),
        "star": (nodes[:, None] == 0) ^ (nodes == 0),
        "cycle": np.isin(abs(nodes[:, None] - nodes), (1, 31)),
        "cube": np.bitwise_count(nodes[:, None] ^ nodes) == 1,
        "pair": 1 - np.eye(2),
    }[shape]
    assert_equals_dense(make_operator(adjacency * 1.0, None, variant), min(9, len(adjacency)))


@pytest.mark.parametrize("variant", LAPLACIAN_VARIANTS)
@pytest.mark.parametrize("min_weight", [1e-8, 1e-40, 1e-145])
def test_handles_nodes_of_tiny_degree(min_weight, variant):
    adjacency = make_random_graph(np.random.default_rng(0), 30, weighted=True).toarray()
    for node, factor in ((0, min_weight), (16, min_weight**0.5)):
        adjacency[node] *= factor
        adjacency[:, node] *= factor
    groups = np.arange(30) % 3
    operator = make_operator(adjacency, groups, variant)
    solution = fixed_point.compute_eigenpairs(operator, 4, np.random.default_rng(0))
    assert solution.converged
    sums = np.array([solution.block[groups == group].sum(axis=0) for group in range(3)])
    assert np.ptp(sums, axis=0).max() < 1e-7 * np.abs(solution.block).max()
    if variant != "regularized":
        assert solution.values[0] == pytest.approx(0, abs=1e-8)
    if min_weight > 1e-10:
        np.testing.assert_allclose(
            solution.values, dense.compute_eigenpairs(operator, 5).values[:5], atol=1e-7
        )


def test_one_large_weight_keeps_small_eigenvalues_accurate():
    adjacency = make_random_graph(np.random.default_rng(0), 40).toarray()
    adjacency[0, 1] = adjacency[1, 0] = 1e10
    operator = make_operator(adjacency, np.arange(40) % 2, "unnormalized")
    solution = fixed_point.compute_eigenpairs(operator, 4, np.random.default_rng(0))
    expected = dense.compute_eigenpairs(operator, 5)
    assert solution.converged
    np.testing.assert_allclose(solution.values[1:], expected.values[1:5], rtol=1e-4)
    assert compute_min_cosine(solution.block, expected.block[:, :5]) > 0.9999


def test_reports_non_convergence_at_step_limit(monkeypatch):
    monkeypatch.setattr(fixed_point, "MAX_BASIS_ENTRY_COUNT", 200 * 20)
    path = sparse.diags_array([np.ones(199)] * 2, offsets=(1, -1))
    solution = fixed_point.compute_eigenpairs(
        make_operator(path, None, "normalized"), 3, np.random.default_rng(0)
    )
    assert not solution.converged
    assert solution.block.shape == (200, 4)


def test_can_be_cancelled():
    operator = make_operator(1 - np.eye(9), None, "normalized")
    operator.backend.context.cancel()
    with pytest.raises(CancelledError):
        fixed_point.compute_eigenpairs(operator, 3, np.random.default_rng(0))


def test_rejects_large_graph():
    path = sparse.diags_array([np.ones(10_000)] * 2, offsets=(1, -1))
    with pytest.raises(InputError, match="at most 10,000 nodes"):
        fixed_point.compute_eigenpairs(
            make_operator(path, None, "normalized"), 3, np.random.default_rng(0)
        )


def test_rejects_extreme_degree_ratio():
    path = sparse.diags_array([[1, 1e-160]] * 2, offsets=(1, -1))
    with pytest.raises(InputError, match="degrees that differ"):
        fixed_point.compute_eigenpairs(
            make_operator(path, None, "normalized"), 2, np.random.default_rng(0)
        )


@pytest.mark.parametrize("name", ["friendship", "facebook-school"])
def test_estimator_selects_the_solver(name, monkeypatch):
    adjacency, groups = load_reference_subgraph(name, "gender")
    values, _ = compute_reference_embedding(adjacency, (groups == "F").astype(int), "normalized")
    monkeypatch.delattr(dense, "compute_eigenpairs")
    model = FairSpectralClustering(
        10,
        affinity="precomputed",
        laplacian="normalized",
        min_balance=None,
        eigen_solver="fixed-point",
        random_state=0,
    ).fit(adjacency, sensitive_features=groups)
    np.testing.assert_allclose(model.eigenvalues_, values[:10], atol=1e-7)
