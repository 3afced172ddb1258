"""`faircut generate`."""

from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from command_support import run_command, run_json_command, snapshot_directory
from scipy import sparse

from faircut import make_fair_sbm, metrics

COMMAND = "generate edges.csv --nodes nodes.csv -k 2 -n 200"


def read_frame(name):
    if name.endswith("parquet"):
        return pl.read_parquet(name)
    return pl.read_csv(name, separator="\t" if name.endswith("tsv") else ",")


@pytest.mark.parametrize("suffix", ["csv", "tsv", "parquet"])
def test_files_match_make_fair_sbm(suffix):
    summary = run_json_command(
        f"generate e.{suffix} --nodes n.{suffix} -n 300 -k 3 --groups 2 --degree 20 --seed 5 "
        "--cluster-shares 3,2,1 --group-shares 60,40"
    )
    adjacency, clusters, groups = make_fair_sbm(
        300, 3, 2, cluster_shares=(3, 2, 1), group_shares=(60, 40), mean_degree=20, random_state=5
    )
    edges, nodes = read_frame(f"e.{suffix}"), read_frame(f"n.{suffix}")
    directed = sparse.csr_array((np.ones(len(edges)), edges.to_numpy().T), shape=(300, 300))
    assert (directed + directed.T != adjacency).nnz == 0
    assert summary["edges"] == len(edges)
    assert nodes.to_dict(as_series=False) == {
        "id": list(range(300)),
        "group": groups.tolist(),
        "cluster": clusters.tolist(),
    }


@pytest.mark.parametrize("solver", ["auto", "fixed-point"])
def test_suggested_command_recovers_planted_clusters(solver):
    command = "generate 'my edges.csv' --nodes nodes.csv -k 2 -n 200 --probabilities .9,.6,.4,0"
    suggestion = run_command(command).stdout.splitlines()[-1].removeprefix("  faircut ")
    run_command(f"{suggestion} --solver {solver}")
    planted, labels = (pd.read_csv(name)["cluster"] for name in ("nodes.csv", "labels.csv"))
    assert metrics.misplacement_error(planted, labels) == 0


def test_graph_without_edges_has_header():
    run_command(f"{COMMAND} --probabilities 0,0,0,0")
    assert Path("edges.csv").read_text() == "source,target\n"


def test_replaces_different_content_only_with_force():
    run_command(COMMAND)
    files = snapshot_directory()
    run_command(COMMAND)
    assert "--force" in run_command(f"{COMMAND} --seed 1", status=2).stderr
    assert snapshot_directory() == files
    run_command(f"{COMMAND} --seed 1 --force")
    assert all(content != files[path] for path, content in snapshot_directory().items())


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--nodes ./edges.csv", "a file each"),
        ("--nodes nodes.xlsx", "must end in"),
        ("--nodes absent/nodes.csv", "no directory"),
        ("--probabilities 0.4;0.3", "separated by commas"),
        ("--probabilities 0.4,0.3", "four numbers"),
        ("--cluster-shares 1,2,3", "2 positive numbers"),
        ("--degree 500", "degree"),
        ("-n 10000000", "degree"),
    ],
)
def test_invalid_option_changes_no_file(options, cause):
    Path("edges.csv").write_text("old")
    assert cause in run_command(f"{COMMAND} --force {options}", status=2).stderr
    assert list(snapshot_directory().values()) == [b"old"]


def test_failure_on_second_file_preserves_first(monkeypatch):
    def raise_disk_full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(pl.DataFrame, "write_parquet", raise_disk_full)
    Path("edges.csv").write_text("old")
    result = run_command(f"{COMMAND} --force --nodes nodes.parquet", status=1)
    assert "nodes.parquet: No space" in result.stderr
    assert list(snapshot_directory().values()) == [b"old"]
