"""Constraints, as `faircut graph` meets them."""

from pathlib import Path

import pandas as pd
import pytest
from command_support import (
    GRAPH_COMMAND,
    read_labels,
    run_command,
    run_json_command,
    write_csv_files,
    write_planted_graph,
)


@pytest.fixture(autouse=True)
def nodes(_change_to_empty_directory):
    return write_planted_graph()[1].set_index("id")


def test_labels_meet_constraints_and_audit_agrees(nodes):
    write_csv_files(together="a,b p0,p59", apart="p1,p2 p2,p3")
    options = (
        "--min-balance 0.9 --equal-sizes --together together.csv --apart apart.csv "
        "--keep-a-neighbour --balance-mean score"
    )
    fit, labels = run_json_command(f"{GRAPH_COMMAND} -k 3 {options}"), read_labels()
    assert labels.value_counts().tolist() == [20, 20, 20]
    assert labels["p0"] == labels["p59"]
    assert labels["p1"] != labels["p2"] != labels["p3"]
    assert pd.crosstab(labels, nodes["gender"]).isin([9, 10, 11]).all(axis=None)
    means = nodes["score"].groupby(labels).mean()
    assert (means - nodes["score"].mean()).abs().max() <= 0.1 * nodes["score"].std()
    assert fit["clusters"]["means"][0]["mean_by_cluster"] == pytest.approx(means.tolist())

    audit = run_json_command(
        f"audit labels.csv --nodes nodes.csv --group gender --edges edges.csv {options}"
    )
    assert (audit["clusters"], audit["checks"]) == (fit["clusters"], fit["checks"])
    assert len(fit["checks"]) == 6


def test_size_range_and_combinations():
    options = "-k 3 --group age --combine-groups --min-size 16 --max-size 24"
    clusters = run_json_command(f"{GRAPH_COMMAND} {options}")["clusters"]
    assert 16 <= min(clusters["sizes"]) <= max(clusters["sizes"]) <= 24
    assert clusters["attributes"][-1]["name"] == "gender & age"


def test_sample_weights_count_in_sizes_and_balance(nodes):
    options = "-k 3 --sample-weight score --max-size 1500"
    clusters = run_json_command(f"{GRAPH_COMMAND} {options}")["clusters"]
    table = pd.crosstab(read_labels(), nodes["gender"], nodes["score"], aggfunc="sum")
    assert clusters["attributes"][0]["counts"] == table.to_numpy().tolist()
    assert clusters["weights"] == table.sum(axis=1).tolist()
    assert max(clusters["weights"]) <= 1500


def test_roster_needs_no_edges(nodes):
    command = "graph --nodes nodes.csv --group gender --sizes 20,40 -o labels.csv --report r.html"
    summary = run_json_command(command)
    assert (summary["clusters"]["cut"], summary["plain"]) == (None, None)
    assert read_labels().value_counts().to_dict() == {"0": 20, "1": 40}


def test_pin_file_overrides_pin_column(nodes):
    nodes.assign(team=["A", "A"] + [None] * 58).to_csv("nodes.csv")
    write_csv_files(pins="id,cluster p1,B p2,B", unknown="id,cluster p1,B p99,A")
    command = f"{GRAPH_COMMAND} --sizes A=30,B=30 --pin team --pin-file"
    run_command(command, "pins.csv")
    assert read_labels()[["p0", "p1", "p2"]].tolist() == ["A", "B", "B"]
    assert "'p99'" in run_command(command, "unknown.csv", status=2).stderr


def test_unmet_bound_writes_labels_and_exits_with_status_3():
    command = f"{GRAPH_COMMAND} -k 2 --group rare"
    result = run_command(command, status=3)
    assert len(read_labels()) == 60
    assert "Met: balance of gender" in result.stdout
    assert "NOT MET: balance of rare" in result.stdout
    assert "'yes'" in result.stderr
    assert run_json_command(f"{command} --min-balance none")["checks"] == []


def test_undirected_keep_a_neighbour_does_not_change_exit_status():
    write_csv_files(star="source,target a,b a,c a,d")
    text = run_command("graph star.csv -k 2 --equal-sizes --keep-a-neighbour").stdout
    assert "NOT MET: everyone with a neighbour" in text


def test_compares_with_unconstrained_clusters():
    command = f"{GRAPH_COMMAND} -k auto --objective normalized_cut --compare"
    summary, text = run_json_command(command), run_command(command).stdout
    assert summary["method"]["choice"]["n_clusters"] == 2
    assert (summary["plain"]["balance"], summary["clusters"]["balance"]) == (0, 1)
    assert "2 (chosen)" in text
    assert f"{summary['plain']['cut']['share_inside']:.1%}" in text


@pytest.mark.parametrize(
    ("options", "pairs", "cause"),
    [
        ("--together pairs.csv", "a,b p1,p99", "'p99'"),
        ("--together pairs.csv", "p99,p1", "'p99'"),
        ("--apart pairs.csv", "anne,bob", "'anne'"),
        ("--apart pairs.csv", "p1,p2,p3", "third id"),
        ("--apart pairs.csv", "p1,p2 p3", "lacks one"),
        ("--apart pairs.csv", "p1 p2", "two columns"),
        ("--together pairs.csv --apart pairs.csv", "p1,p2", "'p1'"),
        ("--apart pairs.csv -o pairs.csv", "p1,p2", "one of the input files"),
        ("--min-size 31", "", "sum to 62"),
        ("--sizes A=20,B=20,C=20", "", "3 clusters"),
        ("--min-balance 80", "", "at most 1"),
        ("-k some", "", "'auto'"),
        ("--report page.txt", "", ".html"),
    ],
)
def test_rejects_invalid_constraints(options, pairs, cause):
    write_csv_files(pairs=pairs)
    assert cause in run_command(f"{GRAPH_COMMAND} -k 2 {options}", status=2).stderr
    assert not Path("labels.csv").exists()


def test_rejects_covariate_without_numbers(nodes):
    nodes.assign(score=None).to_csv("nodes.csv")
    assert "'score'" in run_command(f"{GRAPH_COMMAND} -k 2 --balance-mean score", status=2).stderr


def test_pairs_in_table_with_repeated_ids():
    write_csv_files(table="id,x a,1 a,2 b,3 c,11 d,12 e,13", pairs="b,c", ambiguous="a,c")
    command = "table table.csv -k 2 --together"
    assert run_json_command(command, "pairs.csv")["checks"][0]["met"]
    assert "several rows" in run_command(command, "ambiguous.csv", status=2).stderr
