"""Each eigensolver, compared with the paper's dense null-space algorithm."""

import networkx as nx
import numpy as np
import pytest
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, eigsh, splu
from sklearn.neighbors import kneighbors_graph
from support import (
    compute_min_cosine,
    compute_reference_embedding,
    load_real_graph,
    load_reference_subgraph,
    make_random_graph,
)

from faircut import ConvergenceWarning, InputError, RunContext, fair_embedding
from faircut.spectral import ordering, solve

parametrize_solvers = pytest.mark.parametrize("solver", ["dense", "chebyshev", "multigrid"])
parametrize_variants = pytest.mark.parametrize("variant", ["normalized", "unnormalized"])


@pytest.fixture(autouse=True, scope="module")
def limit_blas_threads():
    """Keep the dense reference on one thread. BLAS threads busy-wait when cores are shared."""
    with RunContext():
        yield


def assert_matches_reference(adjacency, groups, count, variant, solver):
    values, vectors = compute_reference_embedding(adjacency, groups, variant)
    features = None if groups is None else np.where(np.asarray(groups) == -1, None, groups)
    embedding = fair_embedding(
        adjacency, count, sensitive_features=features, laplacian=variant, eigen_solver=solver,
        random_state=0,
    )  # fmt: skip
    assert embedding.converged
    np.testing.assert_allclose(embedding.eigenvalues, values[:count], rtol=1e-7, atol=1e-10)
    # If the last eigenvalue is multiple, any vectors of its eigenspace are correct.
    space = vectors[:, values <= values[count - 1] + 1e-9]
    assert compute_min_cosine(embedding.vectors, space) > 1 - 1e-5
    degrees = sparse.csr_array(adjacency).sum(axis=1) / adjacency.max()
    mass = degrees if variant == "normalized" else 1
    np.testing.assert_allclose(
        embedding.vectors.T * mass @ embedding.vectors, np.eye(count), atol=1e-7
    )


@parametrize_solvers
@parametrize_variants
@pytest.mark.parametrize(
    ("name", "column"),
    [("friendship", "gender"), ("facebook-school", "gender"), ("drugnet", "ethnicity")],
)
def test_matches_reference_on_real_graphs(name, column, variant, solver):
    assert_matches_reference(*load_reference_subgraph(name, column), 5, variant, solver)


@parametrize_solvers
@parametrize_variants
@pytest.mark.parametrize("seed", range(10))
def test_matches_reference_on_random_graphs(seed, variant, solver):
    rng = np.random.default_rng(seed)
    node_count = int(rng.integers(12, 450))
    adjacency = make_random_graph(rng, node_count, int(rng.integers(3, 12)), weighted=seed % 2)
    groups = rng.permutation(node_count) % (2 + seed % 5)
    if seed % 3 == 0:
        groups[rng.random(node_count) < 0.1] = -1
    assert_matches_reference(adjacency, groups, int(rng.integers(2, 7)), variant, solver)


@parametrize_solvers
def test_supports_linearly_dependent_attributes(solver):
    rng = np.random.default_rng(1)
    first, second = rng.integers(3, size=(2, 350))
    groups = np.column_stack([first, second, first == 0])
    assert_matches_reference(make_random_graph(rng, 350), groups, 4, "normalized", solver)


SYMMETRIC_GRAPHS = {
    "star": lambda: nx.star_graph(349),
    "path": lambda: nx.path_graph(350),
    "cycle": lambda: nx.cycle_graph(350),
    "grid": lambda: nx.grid_2d_graph(19, 19),
    "complete": lambda: nx.complete_graph(60),
    "bipartite": lambda: nx.complete_bipartite_graph(30, 45),
    "cube": lambda: nx.hypercube_graph(8),
    "three cycles": lambda: nx.disjoint_union_all([nx.cycle_graph(110)] * 3),
    "many triangles": lambda: nx.disjoint_union_all([nx.cycle_graph(3)] * 30),
}


@parametrize_solvers
@parametrize_variants
@pytest.mark.parametrize("has_groups", [False, True])
@pytest.mark.parametrize("shape", SYMMETRIC_GRAPHS)
def test_finds_multiple_eigenvalues(shape, has_groups, variant, solver):
    adjacency = nx.to_scipy_sparse_array(SYMMETRIC_GRAPHS[shape](), dtype=float)
    groups = np.random.default_rng(0).integers(2, size=adjacency.shape[0]) if has_groups else None
    assert_matches_reference(adjacency, groups, 5, variant, solver)


@parametrize_solvers
def test_computes_up_to_the_dimension_of_the_constraint(solver):
    adjacency = make_random_graph(np.random.default_rng(0), 6)
    assert_matches_reference(adjacency, np.arange(6) % 2, 5, "normalized", solver)
    with pytest.raises(InputError, match="leaves dimension 5"):
        fair_embedding(adjacency, 6, sensitive_features=np.arange(6) % 2, eigen_solver=solver)


@pytest.mark.parametrize("count", [20, 70])
def test_supports_wide_blocks(count):
    rng = np.random.default_rng(count)
    adjacency, groups = make_random_graph(rng, 400), rng.integers(3, size=400)
    assert_matches_reference(adjacency, groups, count, "normalized", "chebyshev")


@parametrize_variants
def test_loose_tolerance_keeps_eigenvalues_within_a_percent(variant):
    adjacency, groups = load_reference_subgraph("lastfm", "country")
    options = {"sensitive_features": groups, "laplacian": variant, "random_state": 0}
    exact = fair_embedding(adjacency, 5, eigen_solver="multigrid", eigen_tol=1e-7, **options)
    loose = fair_embedding(adjacency, 5, eigen_tol=solve.LOOSE_TOLERANCE, **options)
    assert abs(loose.eigenvalues - exact.eigenvalues).max() < 0.01 * exact.eigenvalues[-1]
    assert compute_min_cosine(loose.vectors, exact.vectors) > 0.99


def test_selects_multigrid_for_a_long_path():
    node_count = 100_000
    path = sparse.diags_array([np.ones(node_count - 1)] * 2, offsets=[-1, 1])
    embedding = fair_embedding(path, 4, laplacian="unnormalized", random_state=0)
    exact = 4 * np.sin(np.pi * np.arange(4) / (2 * node_count)) ** 2
    np.testing.assert_allclose(embedding.eigenvalues, exact, rtol=0.01, atol=1e-15)
    assert embedding.solver == "multigrid"
    assert embedding.product_count < 80


@pytest.mark.parametrize("solver", ["chebyshev", "multigrid"])
def test_reordered_graph_returns_eigenvectors_in_input_order(solver):
    rng = np.random.default_rng(0)
    points = rng.random((ordering.MIN_NODE_COUNT, 2)) * [1.3, 1]
    groups = rng.random(len(points)) < 0.3 + 0.3 * points[:, 0]
    adjacency = sparse.csr_array(kneighbors_graph(points, 8, mode="distance"))
    adjacency = adjacency + adjacency.T
    options = {"sensitive_features": groups, "eigen_solver": solver, "random_state": 0}
    embedding = fair_embedding(adjacency, 5, eigen_tol=solve.LOOSE_TOLERANCE, n_jobs=1, **options)

    # The exact eigenpairs, from the inverse of the Laplacian bordered by the constraint.
    degrees, constraint = adjacency.sum(axis=1), sparse.csr_array([groups - groups.mean()])
    shifted = sparse.diags_array(1.0001 * degrees) - adjacency
    factors = splu(sparse.block_array([[shifted, constraint.T], [constraint, None]], format="csc"))
    root = np.sqrt(degrees)
    inverse = LinearOperator(shifted.shape, lambda x: root * factors.solve(np.r_[root * x, 0])[:-1])
    inverse_values, vectors = eigsh(inverse, 8, v0=rng.random(len(points)))
    values = 1 / inverse_values[::-1][:5] - 0.0001
    assert abs(embedding.eigenvalues - values).max() < 0.002 * values[-1]
    # The tolerance bounds the angle to the eigenspace of the block, which has 8 columns.
    cosine = compute_min_cosine(embedding.vectors, vectors / root[:, None])
    assert cosine > np.cos(solve.LOOSE_TOLERANCE)

    repeated = fair_embedding(adjacency, 5, eigen_tol=solve.LOOSE_TOLERANCE, n_jobs=3, **options)
    np.testing.assert_array_equal(repeated.vectors, embedding.vectors)


def test_falls_back_to_multigrid_on_small_eigengaps():
    rng = np.random.default_rng(0)
    path = sparse.diags_array([np.ones(2999)] * 2, offsets=[-1, 1])
    # The low-weight edges reduce the depth without widening the eigengaps.
    adjacency = path + 1e-9 * make_random_graph(rng, 3000)
    embedding = fair_embedding(adjacency, 4, random_state=0)
    exact = fair_embedding(adjacency, 4, eigen_solver="multigrid", random_state=1)
    assert embedding.solver == "multigrid"
    np.testing.assert_allclose(embedding.eigenvalues, exact.eigenvalues, rtol=1e-6, atol=1e-13)


def test_components_give_the_null_space_without_iteration():
    adjacency, nodes = load_real_graph("drugnet")
    embedding = fair_embedding(adjacency, 8, sensitive_features=nodes["ethnicity"], random_state=0)
    laplacian = sparse.diags_array(adjacency.sum(axis=1)) - adjacency
    assert abs(laplacian @ embedding.vectors).max() < 1e-12
    assert np.linalg.matrix_rank(embedding.vectors) == 8
    for members in nodes.groupby("ethnicity").indices.values():
        np.testing.assert_allclose(
            embedding.vectors[members].mean(axis=0), embedding.vectors.mean(axis=0), atol=1e-12
        )


@pytest.mark.parametrize("solver", ["chebyshev", "multigrid"])
def test_warns_at_the_product_limit(solver, monkeypatch):
    monkeypatch.setitem(solve.MAX_PRODUCTS, solver, 4)
    with pytest.warns(ConvergenceWarning, match="had not converged"):
        embedding = fair_embedding(nx.path_graph(900), 4, eigen_solver=solver, random_state=0)
    assert not embedding.converged


def test_falls_back_to_the_dense_solver_on_a_small_graph():
    rng = np.random.default_rng(0)
    upper = sparse.triu(make_random_graph(rng, 700, 4), format="csr")
    upper.data = rng.lognormal(0, 10, upper.nnz)
    embedding = fair_embedding(upper, 5, random_state=0)
    assert (embedding.solver, embedding.converged) == ("dense", True)
