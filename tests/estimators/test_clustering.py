"""Properties of every graph fit, for any parameters."""

import threading
from concurrent.futures import ThreadPoolExecutor

import networkx as nx
import numpy as np
import pytest
from scipy import sparse
from support import make_random_graph
from threadpoolctl import threadpool_info

from faircut import (
    CancelledError,
    FaircutWarning,
    FairSpectralClustering,
    InputError,
    RunContext,
    make_fair_sbm,
    metrics,
)


def fit_graph(adjacency, groups=None, n_clusters=4, context=None, **parameters):
    model = FairSpectralClustering(n_clusters, affinity="precomputed", random_state=0, **parameters)
    return model.fit(adjacency, sensitive_features=groups, context=context)


@pytest.fixture(scope="module")
def random_case():
    """A graph without clusters, on which any change in rounding changes the labels."""
    rng = np.random.default_rng(0)
    return make_random_graph(rng, 25_000, 8), rng.integers(3, size=25_000)


@pytest.fixture(scope="module")
def reference_fit(random_case):
    return fit_graph(*random_case, n_jobs=1)


@pytest.mark.parametrize("n_jobs", [2, 5])
def test_result_is_independent_of_thread_count(random_case, reference_fit, n_jobs):
    model = fit_graph(*random_case, n_jobs=n_jobs)
    np.testing.assert_array_equal(model.embedding_, reference_fit.embedding_)
    np.testing.assert_array_equal(model.labels_, reference_fit.labels_)


def test_cancelling_one_fit_does_not_affect_concurrent_fit(random_case, reference_fit):
    barrier, stages = threading.Barrier(2, timeout=60), []

    def cancel_at_first_stage(stage, fraction):
        stages.append(stage)
        barrier.wait()
        cancelled_context.cancel()

    def fit_after_barrier():
        barrier.wait()
        return fit_graph(*random_case)

    cancelled_context = RunContext(on_progress=cancel_at_first_stage)
    libraries = threadpool_info()
    with ThreadPoolExecutor(2) as pool:
        cancelled = pool.submit(fit_graph, *random_case, context=cancelled_context)
        completed = pool.submit(fit_after_barrier)
    assert isinstance(cancelled.exception(), CancelledError)
    assert len(stages) == 1
    np.testing.assert_array_equal(completed.result().labels_, reference_fit.labels_)
    assert threadpool_info() == libraries


@pytest.mark.parametrize("laplacian", ["normalized", "unnormalized", "regularized"])
@pytest.mark.parametrize("node_count", [200, 900])
def test_result_is_independent_of_weight_scale(node_count, laplacian):
    rng = np.random.default_rng(node_count)
    adjacency = make_random_graph(rng, node_count, weighted=True)
    groups = rng.integers(2, size=node_count)
    expected = fit_graph(adjacency, groups, laplacian=laplacian)
    for scale in (1e-30, 1e30):
        model = fit_graph(adjacency * scale, groups, laplacian=laplacian)
        np.testing.assert_array_equal(model.labels_, expected.labels_)
        unit = scale if laplacian == "unnormalized" else 1
        np.testing.assert_allclose(model.eigenvalues_ / unit, expected.eigenvalues_, atol=1e-9)


@pytest.mark.parametrize(
    ("generator", "arguments"),
    [
        (nx.star_graph, [20_000]),
        (nx.path_graph, [20_000]),
        (nx.grid_2d_graph, [100, 100]),
        (nx.complete_graph, [600]),
        (nx.complete_bipartite_graph, [300, 400]),
    ],
)
def test_degenerate_graphs_converge(generator, arguments):
    adjacency = nx.to_scipy_sparse_array(generator(*arguments))
    groups = np.random.default_rng(0).integers(2, size=adjacency.shape[0])
    for laplacian in ("normalized", "unnormalized"):
        model = fit_graph(adjacency, groups, laplacian=laplacian)
        assert model.converged_
        assert set(model.labels_) == {0, 1, 2, 3}


def test_large_dense_matrix_recovers_planted_clusters():
    adjacency, planted, groups = make_fair_sbm(2100, 3, 2, (0.5, 0.3, 0.2, 0.1), random_state=0)
    labels = fit_graph(adjacency.toarray(), groups, 3).labels_
    assert metrics.misplacement_error(planted, labels) == 0


def test_single_group_equals_unconstrained_clustering():
    network = nx.karate_club_graph()
    with pytest.warns(FaircutWarning, match="only one group"):
        model = fit_graph(network, ["x"] * 34)
    unconstrained = fit_graph(network)
    np.testing.assert_array_equal(model.labels_, unconstrained.labels_)
    assert (model.balance_, unconstrained.balance_) == (1, None)


def test_groups_passed_as_y_emit_warning():
    with pytest.warns(FaircutWarning, match="sensitive_features"):
        FairSpectralClustering(2, affinity="precomputed").fit_predict(1 - np.eye(6), [0, 1] * 3)


@pytest.mark.parametrize("objective", ["normalized_cut", "edge_cut", "modularity"])
def test_spectral_attributes_are_available_for_every_objective(objective):
    network = nx.karate_club_graph()
    model = fit_graph(network, n_clusters=3, objective=objective, laplacian="normalized")
    expected = nx.normalized_laplacian_spectrum(network)[:3]
    assert (model.objective_, model.embedding_.shape) == (objective, (34, 3))
    np.testing.assert_allclose(model.eigenvalues_, expected, atol=1e-6)
    np.testing.assert_allclose(model.affinity_matrix_.toarray(), nx.to_numpy_array(network))


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"n_clusters": 0}, "n_clusters"),
        ({"n_clusters": 2.5}, "n_clusters"),
        ({"n_clusters": 35}, "34 nodes cannot form 35"),
        ({"laplacian": "signless"}, "laplacian must be one of"),
        ({"eigen_solver": "jacobi"}, "eigen_solver must be one of"),
        ({"eigen_tol": -1}, "eigen_tol"),
        ({"assign_labels": "random"}, "assign_labels"),
        ({"objective": "inertia"}, "inertia"),
        ({"objective": "edge_cut", "resolution": 2}, "resolution=2 has no effect"),
        ({"gamma": 5}, "gamma=5 has no effect"),
        ({"max_moves": 3}, "initial_labels"),
        ({"min_balance": 1.5}, "min_balance"),
        ({"n_jobs": 0}, "n_jobs"),
    ],
)
def test_invalid_parameters_are_rejected(parameters, message):
    with pytest.raises(InputError, match=message):
        fit_graph(nx.karate_club_graph(), **parameters)


@pytest.mark.filterwarnings("ignore::faircut.FaircutWarning", "error::RuntimeWarning")
@pytest.mark.parametrize("seed", range(40))
def test_ill_conditioned_graphs_get_requested_cluster_count(seed):
    """The graphs have few nodes, many components, and weights of very different magnitudes."""
    rng = np.random.default_rng(seed)
    node_count = int(rng.choice([3, 5, 9, 30, 120]))
    edge_count = int(node_count * rng.choice([0.3, 1, 3]))
    endpoints = np.c_[[0, 1], rng.integers(node_count, size=(2, edge_count))]
    weights = rng.lognormal(0, rng.choice([0, 1, 60]), endpoints.shape[1])
    adjacency = sparse.coo_array((weights, endpoints), shape=(node_count, node_count))
    cluster_count = int(rng.integers(1, min(node_count, 40) + 1))
    laplacian = str(rng.choice(["auto", "normalized", "unnormalized", "regularized"]))
    groups = rng.integers(2, size=node_count)
    model = fit_graph(adjacency, groups, cluster_count, laplacian=laplacian)
    assert set(model.labels_) == set(range(cluster_count))
    assert np.isfinite(model.embedding_).all()
