"""Whole fits on the GPU, the neighbor search, and the errors of device="cuda"."""

import pickle
import sys

import fake_cupy
import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.datasets import make_blobs
from support import make_graph, make_random_graph

from faircut import FairSpectralClustering, InputError, make_fair_sbm, metrics
from faircut.backends.cuda import neighbors
from faircut.backends.selection import load_graph
from faircut.graph.structure import Graph

pytestmark = pytest.mark.xdist_group("backends")


def fit_graph(adjacency, groups=None, **parameters):
    model = FairSpectralClustering(3, affinity="precomputed", random_state=0, **parameters)
    return model.fit(adjacency, sensitive_features=groups)


@pytest.mark.parametrize("solver", ["chebyshev", "multigrid"])
def test_papers_method_matches_the_cpu(gpu, solver):
    adjacency, _, groups = make_fair_sbm(600, 3, 2, (0.4, 0.2, 0.15, 0.02), random_state=0)
    options = {"laplacian": "normalized", "min_balance": None, "eigen_tol": 1e-3}
    model, expected = (
        fit_graph(adjacency, groups, device=device, eigen_solver=solver, **options)
        for device in ("cuda", "cpu")
    )
    np.testing.assert_allclose(model.eigenvalues_, expected.eigenvalues_, atol=1e-5)
    assert metrics.misplacement_error(expected.labels_, model.labels_) == 0


def test_multilevel_fit_matches_the_cpu(gpu, monkeypatch):
    monkeypatch.setattr("faircut.partitioning.refinement.MIN_PARALLEL_ENTRY_COUNT", 0)
    adjacency, groups = make_random_graph(np.random.default_rng(0), 3000), np.arange(3000) % 2
    labels, expected = (
        fit_graph(adjacency, groups, device=device, objective="edge_cut", preset="fast").labels_
        for device in ("cuda", "cpu")
    )
    assert metrics.balance(labels, groups) >= 0.8
    expected_cut = metrics.normalized_cut(adjacency, expected)
    assert metrics.normalized_cut(adjacency, labels) == pytest.approx(expected_cut, rel=0.01)


@pytest.mark.parametrize("objective", ["inertia", "normalized_cut"])
def test_table_fit_finds_the_blobs(gpu, objective):
    matrix, planted = make_blobs(600, 40, centers=3, random_state=0)
    model = FairSpectralClustering(3, objective=objective, device="cuda", random_state=0)
    labels = model.fit_predict(matrix, sensitive_features=np.arange(600) % 2)
    assert metrics.misplacement_error(planted, labels) == 0


def test_neighbor_search_is_exact_across_tiles(gpu, monkeypatch):
    monkeypatch.setattr(neighbors, "QUERY_TILE_SIZE", 32)
    monkeypatch.setattr(neighbors, "POINT_TILE_SIZE", 64)
    points, queries = np.split(np.random.default_rng(0).normal(size=(270, 9)), [200])
    distances, indices = neighbors.find_nearest(points, queries, 5, gpu)
    expected = cdist(queries, points, "sqeuclidean")
    np.testing.assert_array_equal(indices, expected.argsort()[:, :5])
    np.testing.assert_allclose(distances, np.sort(expected)[:, :5], rtol=1e-6)


@pytest.mark.parametrize("defect", ["none", "asymmetry", "self-loop"])
def test_graph_checks_match_the_cpu(gpu, defect):
    adjacency = sparse.lil_array(make_random_graph(np.random.default_rng(0), 200, weighted=True))
    if defect != "none":
        adjacency[3, 3 if defect == "self-loop" else 150] = 0.5
    graph, expected = load_graph(adjacency, gpu.context, "cuda"), make_graph(adjacency)
    np.testing.assert_allclose(graph.degrees, expected.degrees)
    np.testing.assert_array_equal(gpu.download(graph.device_rows[2]), expected.rows[2])
    assert type(pickle.loads(pickle.dumps(graph))) is Graph


def test_reports_missing_cupy(monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", None)
    with pytest.raises(InputError, match=r"requires CuPy.*\[cuda\]"):
        fit_graph(np.ones((9, 9)), device="cuda")


def test_reports_missing_gpu(fake_gpu, monkeypatch):
    def raise_no_device():
        raise RuntimeError("cudaErrorNoDevice")

    monkeypatch.setattr(fake_cupy.cuda.runtime, "getDeviceCount", raise_no_device)
    with pytest.raises(InputError, match=r"requires an NVIDIA GPU.*cudaErrorNoDevice"):
        fit_graph(np.ones((9, 9)), device="cuda")


@pytest.mark.parametrize(
    ("memory_limit", "cause"), [(10_000, "A matrix of"), (50_000, "Computing 3 eigenvectors")]
)
def test_reports_insufficient_gpu_memory(fake_gpu, monkeypatch, memory_limit, cause):
    monkeypatch.setattr(fake_cupy, "memory_limit", memory_limit)
    with pytest.raises(InputError, match=f"{cause}.*more GPU memory"):
        fit_graph(make_random_graph(np.random.default_rng(0), 1000), device="cuda")


def test_reports_a_failed_allocation(gpu):
    with pytest.raises(InputError, match="too little memory"):
        gpu.allocate(2**40, np.uint8)
