"""`faircut graph`, `faircut demo`, and the behavior that all subcommands share."""

import dataclasses
import logging
import re
import subprocess
import sys
import threading
import warnings
from pathlib import Path

import networkx as nx
import pandas as pd
import pytest
from command_support import (
    GRAPH_COMMAND,
    read_labels,
    run_command,
    run_json_command,
    snapshot_directory,
    write_csv_files,
    write_planted_graph,
)
from support import get_data_path

from faircut import cli, metrics
from faircut.cli import invocation
from faircut.pipeline import graph as graph_pipeline

COMMAND = f"{GRAPH_COMMAND} -k 2"


@pytest.fixture(autouse=True)
def planted(_change_to_empty_directory):
    return write_planted_graph()


def test_recovers_planted_clusters(planted):
    adjacency, nodes = planted
    summary, labels = run_json_command(COMMAND), read_labels()
    assert labels.index.tolist() == nodes["id"].tolist()
    assert metrics.misplacement_error(nodes["planted"].tolist(), labels.tolist()) == 0
    assert summary["input"]["edges"] == adjacency.nnz // 2
    assert summary["clusters"]["attributes"][0]["counts"] == [[15, 15], [15, 15]]
    expected_cut = metrics.normalized_cut(adjacency, nodes["planted"].tolist())
    assert summary["clusters"]["cut"]["normalized_cut"] == pytest.approx(expected_cut)

    assert "plain, since no --group" in run_command(COMMAND.replace("--group gender", "")).stdout
    assert metrics.misplacement_error(nodes["gender"].tolist(), read_labels().tolist()) == 0


def test_summary_accounts_for_input():
    with open("edges.csv", "a") as edges, open("nodes.csv", "a") as nodes:
        edges.write("new,p0\np0,new\np1,p1\n")
        nodes.write("isolated,f,0,old,no,50\n")
    result = run_command(COMMAND)
    for phrase in [
        "Read 62 nodes",
        "1 self-loop dropped",
        "1 node found only in the edges",
        "1 node without any edge",
        "'F', 'f'",
        "1 node of unknown group",
        "Wrote labels.csv",
    ]:
        assert phrase in result.stdout
    (warning,) = run_json_command(COMMAND)["warnings"]
    assert "'new'" in warning
    assert f"warning: {warning}\n" in result.stderr


def test_method_options_reach_the_fit():
    method = run_json_command(f"{COMMAND} --laplacian unnormalized --seed 7 --jobs 1")["method"]
    assert (method["laplacian"], method["seed"]) == ("unnormalized", 7)
    method = run_json_command(f"{COMMAND} --objective edge_cut --preset fast")["method"]
    assert (method["objective"], method["preset"]) == ("edge_cut", "fast")


def test_summary_names_objective_and_counts_components():
    graph = nx.ring_of_cliques(6, 5)
    nx.to_pandas_edgelist(graph).to_csv("cliques.csv", index=False)
    assert "objective modularity" in run_command("graph cliques.csv -k auto").stdout
    coarse, fine = (
        run_json_command("graph cliques.csv -k auto --resolution", resolution)["clusters"]
        for resolution in (0.05, 1)
    )
    assert len(coarse["sizes"]) < len(fine["sizes"]) == 6
    assert fine["cut"]["components_by_cluster"] == [1] * 6

    pd.DataFrame({"id": graph, "cluster": [node // 5 % 2 for node in graph]}).to_csv("parity.csv")
    text = run_command("audit parity.csv --edges cliques.csv").stdout
    assert "6 connected components; 2 of 2 have more than one" in text


def test_graphml_output_holds_clusters_and_columns(planted):
    run_command(COMMAND)
    run_command(f"{COMMAND} -o graph.graphml --append-columns")
    graph = nx.read_graphml("graph.graphml")
    assert {node: str(label) for node, label in graph.nodes(data="cluster")} == dict(read_labels())
    assert [gender for _, gender in graph.nodes(data="gender")] == planted[1]["gender"].tolist()


def test_dialect_options_reach_the_reader():
    Path("edges.txt").write_bytes("a|b\nc|d\nfrom|to|weight\nč|x|1,5\nx|y|2\n".encode("cp1250"))
    dialect = "--encoding cp1250 --delimiter | --decimal , --skip-rows 2"
    summary = run_json_command(f"graph edges.txt -k 2 -o labels.csv {dialect}")
    assert read_labels().index.tolist() == ["č", "x", "y"]
    assert summary["input"]["weight_column"] == "weight"


def test_repeated_runs_agree():
    outputs = {
        run_command(f"{GRAPH_COMMAND} -k 9").stdout + Path("labels.csv").read_text()
        for _ in range(2)
    }
    assert len(outputs) == 1


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--group gendre", "'id', 'gender'"),
        ("--group id", "indicates an id"),
        ("--nodes absent.csv", "absent.csv"),
        ("-k 500", "500"),
        ("-o nodes.csv", "one of the input files"),
        ("--solver guess", "guess"),
        ("--objective inertia", "inertia"),
        ("--device tpu", "tpu"),
        ("--source source", "--target"),
        ("--max-moves 3", "--initial-labels"),
        ("--max-mean-difference 0.2", "--balance-mean"),
    ],
)
def test_bad_input_prints_one_line_and_changes_no_file(options, cause):
    Path("labels.csv").write_text("old")
    files = snapshot_directory()
    result = run_command(f"{COMMAND} {options}", status=2)
    assert (result.stdout, result.stderr[:7], result.stderr.count("\n")) == ("", "error: ", 1)
    assert cause in result.stderr
    assert snapshot_directory() == files


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("graph edges.csv", "-k"),
        ("graph -k 2", "--nodes"),
        ("graph -k 2 --nodes nodes.csv", "no edges and no rules"),
        ("graph -k 2 --nodes nodes.csv --group gender --keep-a-neighbour", "need edges"),
        ("graph edges.csv -k 2 --apart ''", "empty"),
        ("graph edges.csv -k 2 -o ''", "empty"),
    ],
)
def test_missing_argument_is_named(command, cause):
    assert cause in run_command(command, status=2).stderr


@pytest.mark.parametrize(("exception", "status"), [(KeyboardInterrupt, 130), (MemoryError, 1)])
def test_aborted_run_preserves_output(monkeypatch, exception, status):
    def abort_fit(*_, **__):
        raise exception

    monkeypatch.setattr(graph_pipeline, "cluster_graph", abort_fit)
    Path("labels.csv").write_text("old")
    assert run_command(COMMAND, status=status).stderr.count("\n") == 1
    assert Path("labels.csv").read_text() == "old"


def test_slow_unconverged_run_reports_progress_and_status(monkeypatch):
    cluster_graph, print_stderr = graph_pipeline.cluster_graph, invocation.print_stderr
    printed = threading.Event()

    def record_progress(message):
        print_stderr(message)
        if "Still solving" in message:
            printed.set()

    def fit_slowly(graph, nodes, parameters, context, **arguments):
        result = cluster_graph(graph, nodes, parameters, context, **arguments)
        context.report_progress("Still solving", 0.5)
        assert printed.wait(10)
        embedding = dataclasses.replace(result.embedding, converged=False)
        return dataclasses.replace(result, embedding=embedding)

    monkeypatch.setattr(graph_pipeline, "cluster_graph", fit_slowly)
    monkeypatch.setattr(invocation, "print_stderr", record_progress)
    monkeypatch.setattr(invocation, "PROGRESS_INTERVAL_SECONDS", 0.01)
    result = run_command(COMMAND, status=4)
    assert "Still solving (50%)" in result.stderr
    assert "did not converge" in result.stdout
    assert len(read_labels()) == 60


def test_run_leaves_warning_and_logging_state_unchanged(monkeypatch):
    def get_state():
        logger = logging.getLogger("faircut")
        return list(warnings.filters), warnings.showwarning, logger.level, list(logger.handlers)

    def record_state(*arguments, **keywords):
        states.append(get_state())
        return cluster_graph(*arguments, **keywords)

    run_command(COMMAND)  # importing a library may add filters
    cluster_graph, states = graph_pipeline.cluster_graph, [get_state()]
    monkeypatch.setattr(graph_pipeline, "cluster_graph", record_state)
    run_command(COMMAND)
    assert states == [get_state()] * 2


def test_control_characters_do_not_reach_the_terminal():
    name, group = "\x1b]0;title\x07", "\x1b[2J\u202e"
    write_csv_files(
        nodes=f"id,g{name} {name},{group} b,M c,{group} d,M",
        edges=f"source,target {name},b b,c c,d d,new{name}",
    )
    result = run_command("graph edges.csv --nodes nodes.csv --directed -k 2 --group", f"g{name}")
    assert "\\x1b[2J\\u202e" in result.stdout
    assert not {"\x1b", "\x07", "\u202e"} & set(result.stdout + result.stderr)
    assert "\x1b" not in run_command("graph -k 2", f"{name}.csv", status=2).stderr


@pytest.mark.parametrize(
    ("name", "group"),
    [("friendship", "gender"), ("facebook-school", "gender"), ("drugnet", "ethnicity")],
)
def test_labels_every_node_of_real_graph(name, group):
    edges, nodes = get_data_path(name) / "edges.csv", get_data_path(name) / "nodes.csv"
    run_command(f"graph -k 5 -o labels.csv --group {group}", edges, "--nodes", nodes)
    assert read_labels().index.tolist() == pd.read_csv(nodes, dtype=str)["id"].tolist()
    assert set(read_labels()) == set("01234")


def test_demo_contrasts_plain_and_fair_clusters():
    match = re.search(r"outside their community +(.+)% +(.+)%", run_command("demo").stdout)
    plain_percentage, fair_percentage = map(float, match.groups())
    assert fair_percentage < 2 < 50 < plain_percentage


def test_help_lists_every_subcommand():
    text = run_command("--help").stdout
    assert all(f"\n  {name} " in text for name in cli.SUBCOMMANDS)
    assert "graph" in run_command("grahp", status=2).stderr


def test_help_imports_no_heavy_library():
    script = (
        "import sys, faircut.cli as cli\n"
        "for name in cli.SUBCOMMANDS: cli.app([name, '--help'], standalone_mode=False)\n"
        "print(*sys.modules, file=sys.stderr)"
    )
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.stdout.count("Usage:") == len(cli.SUBCOMMANDS)
    assert not set(result.stderr.split()) & {"numpy", "polars", "rich"}
