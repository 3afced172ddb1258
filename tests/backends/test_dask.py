"""Building, fitting and failure handling on a loopback Dask cluster."""

import os
import signal
import time

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from scipy import sparse
from typer.testing import CliRunner

from faircut import (
    FaircutError,
    FairSpectralClustering,
    InputError,
    make_fair_sbm,
    metrics,
    sharded_graph,
)
from faircut.backends.dask import backend, shuffle, workers
from faircut.backends.dask.algebra import DaskAlgebra
from faircut.backends.selection import create_backend
from faircut.cli import app
from faircut.graph.structure import ShardedGraph
from faircut.runtime.context import RunContext

pytestmark = pytest.mark.xdist_group("backends")

LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}


@pytest.fixture(scope="module")
def network(tmp_path_factory):
    adjacency, planted, groups = make_fair_sbm(1200, 3, 2, (0.2, 0.1, 0.08, 0.01), random_state=0)
    upper = sparse.triu(adjacency).tocoo()
    directory = tmp_path_factory.mktemp("edges")
    edges = dd.from_pandas(pd.DataFrame({"source": upper.row, "target": upper.col}), npartitions=3)
    edges.to_parquet(directory, compute_kwargs={"scheduler": "sync"})
    return directory, adjacency, planted, groups


def create_estimator(**parameters):
    return FairSpectralClustering(
        3, affinity="precomputed", eigen_tol=0.03, preset="fast", random_state=0, **parameters
    )


@pytest.mark.parametrize("is_weighted", [False, True])
def test_sums_repeated_edges_and_keeps_the_larger_direction(client, monkeypatch, is_weighted):
    monkeypatch.setattr(shuffle, "SHARD_ENTRY_COUNT", 200)
    rng = np.random.default_rng(0)
    sources, targets = rng.integers(60, size=(2, 400))
    weights = rng.integers(4, size=400) * 0.5 if is_weighted else np.ones(400)
    names = np.array([f"n{index:03}" for index in range(65)])
    edges = pd.DataFrame({"source": names[sources], "target": names[targets], "weight": weights})
    graph = sharded_graph(dd.from_pandas(edges, 5), client=client, nodes=names)

    expected = sparse.coo_array((weights, (sources, targets)), (65, 65)).toarray()
    expected = np.maximum(expected, expected.T) * (1 - np.eye(65))
    assert (graph.edge_count, graph.weight_unit) == (np.count_nonzero(expected) / 2, expected.max())
    matrix = create_backend(graph, RunContext()).gather().to_scipy()
    np.testing.assert_allclose(matrix.toarray() * graph.weight_unit, expected)


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        ({"source": [1, 2], "target": [2, 3], "weight": [1, -1]}, r"\(2, 3, -1\) needs a finite"),
        ({"source": ["a", None], "target": ["b", "c"]}, "missing endpoint"),
        ({"source": [1, 2], "target": [1, 2]}, "no edges"),
        ({"from": [1], "to": [2]}, "source and target"),
    ],
)
def test_rejects_invalid_edges(client, columns, cause):
    with pytest.raises(InputError, match=cause):
        sharded_graph(dd.from_pandas(pd.DataFrame(columns), 1), client=client)


def test_large_coarse_graph_stays_on_the_workers(client, network, monkeypatch):
    monkeypatch.setattr(backend, "MAX_GATHERED_ENTRY_COUNT", 0)
    fine = create_backend(sharded_graph(network[0], client=client), RunContext())
    coarse = fine.contract_graph(np.arange(1200) // 400, 3)
    assert isinstance(coarse, ShardedGraph)
    indicators = np.eye(3)[np.arange(1200) // 400]
    expected = indicators.T @ network[1] @ indicators * (1 - np.eye(3))
    np.testing.assert_array_equal(fine.bind(coarse).gather().to_scipy().toarray(), expected)


def test_fit_of_a_dask_frame_meets_the_constraints(client, network):
    directory, adjacency, planted, _ = network
    groups = np.random.default_rng(0).random(1200) < 0.3 + 0.15 * planted
    model = create_estimator(max_cluster_size=410)
    arguments = {"sensitive_features": groups, "must_link": [(0, 1199)], "cannot_link": [(1, 2)]}
    with client.as_current():
        labels = model.fit_predict(dd.read_parquet(directory), **arguments)
    assert metrics.balance(labels, groups) >= 0.8
    assert np.bincount(labels).max() <= 410
    assert labels[0] == labels[1199]
    assert labels[1] != labels[2]
    local_cut = metrics.normalized_cut(adjacency, model.fit_predict(adjacency, **arguments))
    assert metrics.normalized_cut(adjacency, labels) < 1.03 * local_cut


def test_command_returns_the_labels_of_a_local_run(client, network, tmp_path, monkeypatch):
    directory, _, _, groups = network
    monkeypatch.chdir(tmp_path)
    edges = pd.read_parquet(directory).map("n{}".format).set_axis(["From", "To"], axis=1)
    edges.to_parquet("edges.parquet", index=False)
    nodes = pd.DataFrame({"id": [f"n{index}" for index in range(1200)], "sex": groups})
    nodes[:-3].to_csv("nodes.csv", index=False)
    command = ["graph", "edges.parquet", "--nodes", "nodes.csv", "--group", "sex", "-k", "3"]
    remote_options = ["-o", "remote.csv", "--scheduler", client.scheduler.address]
    for options in (["-o", "local.csv"], remote_options):
        result = CliRunner().invoke(app, [*command, "--preset", "fast", *options])
        assert result.exit_code == 0, result.stderr
    local, remote = pd.read_csv("local.csv"), pd.read_csv("remote.csv")
    assert remote["id"].equals(local["id"])
    assert metrics.misplacement_error(local["cluster"], remote["cluster"]) == 0


@pytest.mark.parametrize(
    ("owner", "method_name", "call_index"),
    [(DaskAlgebra, "apply_laplacian", 4), (backend.DaskBackend, "run_sequentially", 0)],
    ids=["eigensolver", "refinement"],
)
def test_recovers_from_a_killed_worker(
    client, network, monkeypatch, owner, method_name, call_index
):
    directory, _, planted, groups = network
    client.wait_for_workers(2)
    graph, method, calls = sharded_graph(directory, client=client), getattr(owner, method_name), []

    def kill_worker_during_call(*arguments):
        if len(calls) == call_index:
            os.kill(min(client.run(os.getpid).values()), signal.SIGKILL)
        calls.append(method_name)
        return method(*arguments)

    monkeypatch.setattr(owner, method_name, kill_worker_during_call)
    labels = create_estimator().fit_predict(graph, sensitive_features=groups)
    assert len(calls) > call_index
    assert metrics.misplacement_error(planted, labels) == 0


def test_reports_a_cluster_without_workers(network, monkeypatch):
    monkeypatch.setattr(workers, "NO_WORKER_TIMEOUT", 0.05)
    monkeypatch.setattr(workers, "POLL_INTERVAL", 0.05)
    with (
        LocalCluster(n_workers=0, **LOOPBACK) as cluster,
        Client(cluster, set_as_default=False) as client,
        pytest.raises(FaircutError, match="no worker"),
    ):
        sharded_graph(network[0], client=client)


def test_reports_workers_that_stay_paused(network, monkeypatch):
    monkeypatch.setattr(workers, "PAUSE_TIMEOUT", 0.05)
    monkeypatch.setattr(workers, "POLL_INTERVAL", 0.05)
    options = {"processes": False, "protocol": "tcp", "memory_limit": "1MB", **LOOPBACK}
    with (
        LocalCluster(n_workers=1, **options) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        while cluster.scheduler.running:
            time.sleep(0.05)
        with pytest.raises(FaircutError, match="paused"):
            sharded_graph(network[0], client=client)
