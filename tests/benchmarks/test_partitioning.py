"""The partitioning and quality benchmarks, at a tiny size and without the peers' libraries."""

from functools import partial

import numpy as np
from support import get_data_path

from benchmarks import partitioning, partitioning_peers, quality
from benchmarks.partitioning_graphs import make_streets
from faircut import metrics


def read_last_row(capsys):
    return capsys.readouterr().out.splitlines()[-1].strip("| ").split(" | ")


def test_partitioning_benchmark_reports_connected_fair_clusters(capsys):
    partitioning.main(["--cases", "streets-tiny:4", "--methods", "fast"])
    row = dict(zip(partitioning.COLUMNS, read_last_row(capsys), strict=True))
    assert (row["clusters"], row["components"]) == ("4", "4")
    assert float(row["balance"]) >= 0.8


def test_baseline_repair_meets_bounds():
    adjacency, _ = make_streets(20, np.random.default_rng(0))
    groups = (np.random.default_rng(1).random(400) < np.linspace(0.1, 0.9, 400)).astype(int)
    shares = np.bincount(groups) / 400
    get_violations = partial(partitioning_peers.compute_violation, shares, (97, 103))
    labels = partitioning_peers.repair_labels(
        adjacency, groups, np.arange(400) // 110, get_violations
    )
    assert metrics.balance(labels, groups) >= 0.8
    assert np.abs(np.bincount(labels) - 100).max() <= 3


def test_quality_benchmark_reports_balance(capsys):
    get_data_path("friendship")
    quality.main(["--networks", "friendship", "--seeds", "1"])
    assert float(read_last_row(capsys)[2]) >= 0.8
