"""`faircut audit`."""

import numpy as np
import pandas as pd
import pytest
from command_support import run_command, run_json_command, write_csv_files, write_planted_graph
from fairlearn.metrics import demographic_parity_ratio

COMMAND = "audit labels.csv --nodes nodes.csv --group gender"


@pytest.fixture
def nodes():
    nodes = write_planted_graph()[1]
    nodes["team"] = np.random.default_rng(0).choice(["east", "north", "west"], 60)
    nodes[["id", "team"]][::-1].to_csv("labels.csv", index=False)
    return nodes


def test_statistics_match_pandas_and_fairlearn(nodes):
    summary, teams = run_json_command(COMMAND), nodes["team"]
    (gender,) = summary["clusters"]["attributes"]
    assert (summary["clusters"]["names"], summary["checks"]) == (["east", "north", "west"], [])
    assert gender["counts"] == pd.crosstab(teams, nodes["gender"]).to_numpy().tolist()
    expected = [
        demographic_parity_ratio(teams == name, teams == name, sensitive_features=nodes["gender"])
        for name in summary["clusters"]["names"]
    ]
    assert gender["selection_rate_ratio_by_cluster"] == pytest.approx(expected)
    assert min(gender["balance_by_cluster"]) == gender["balance"]


@pytest.mark.parametrize(
    "options",
    [
        "--min-balance 1",
        "--min-size 21",
        "--max-size 19",
        "--equal-sizes",
        "--sizes west=1,east=1-60,north=1-60",
        "--balance-mean score --max-mean-difference 0.001",
        "--together different.csv",
        "--apart same.csv",
        "--pin-file changed.csv",
        "--initial-labels changed.csv --max-moves 0",
    ],
)
def test_violated_constraint_gives_status_3(nodes, options):
    east, west = (nodes["id"][nodes["team"] == name].tolist() for name in ("east", "west"))
    write_csv_files(
        different=f"{east[0]},{west[0]}",
        same=f"{east[0]},{east[1]}",
        changed=f"id,cluster {east[0]},west {east[1]},east",
    )
    checks = run_json_command(f"{COMMAND} {options}", status=3)["checks"]
    assert [check["met"] for check in checks] == [False]


def test_direction_decides_who_lacks_a_neighbour():
    write_csv_files(
        nodes="id,gender a,F b,M c,F d,M",
        edges="source,target a,b b,c",
        labels="id,cluster a,0 b,0 c,1 d,1",
    )
    undirected = run_json_command(f"{COMMAND} --edges edges.csv")
    cut = undirected["clusters"]["cut"]
    assert (cut["without_neighbour"], cut["share_inside"], undirected["choices"]) == (1, 0.5, None)
    command = f"{COMMAND} --edges edges.csv --directed --keep-a-neighbour"
    choices = run_json_command(command, status=3)["choices"]
    assert choices == {"total": 2, "met": 1, "unmatched": ["b"]}
    assert "With none of their choices: b." in run_command(command, status=3).stdout


@pytest.mark.parametrize(
    ("node_rows", "label_rows", "options"),
    [
        ("id,gender a,F b,M c,F", "c,1 b,0 a,0", ""),
        ("id,gender a,F b,M c,F", "id,cluster c,1 b,0 a,0 a,0", ""),
        ("id,gender a,F b,M c,F", "id,x,y a,5,0 b,5,0 c,5,1", "--cluster y"),
        ("id,gender =1+1,F b,M c,F", "id,cluster '=1+1,0 b,0 c,1", ""),
        ("id,gender é,F b,M c,F", "id,cluster e\u0301,0 b,0 c,1 Total,7", ""),
        ("id,gender a,F a,M c,F", "id,cluster a,0 a,0 c,1", ""),
        ("age,gender 3,F 3,M 1,F", "id,cluster 3,1 1,0 2,0", ""),
        ("pupil,gender 3,F 2,M 1,F", "id,cluster 1,1 2,0 3,0", ""),
    ],
)
def test_matches_labels_to_nodes(node_rows, label_rows, options):
    write_csv_files(nodes=node_rows, labels=label_rows)
    (gender,) = run_json_command(f"{COMMAND} {options}")["clusters"]["attributes"]
    assert gender["counts"] == [[1, 1], [1, 0]]


def test_reads_labels_and_groups_from_one_file(nodes):
    summary = run_json_command("audit nodes.csv --cluster planted --group gender")
    assert summary["clusters"]["balance"] == 1


@pytest.mark.parametrize(
    ("label_rows", "options", "cause"),
    [
        ("id,cluster a,0", "", "no label for 1 of the 2 nodes: 'b'"),
        ("id,cluster a,0 b,", "", "'b'"),
        ("id,cluster a,0 b,NaN", "", "'b'"),
        ("id,cluster a,0 b,1 a,1", "", "'a'"),
        ("cluster 0 1", "", "id"),
        ("id,cluster a,0 b,1", "--keep-a-neighbour", "--edges"),
    ],
)
def test_rejects_invalid_input(label_rows, options, cause):
    write_csv_files(nodes="id,gender a,F b,M", labels=label_rows)
    assert cause in run_command(f"{COMMAND} {options}", status=2).stderr


def test_summary_and_report_are_bounded_for_20000_clusters():
    index = np.arange(60_000)
    genders = np.where((index // 20_000 == 0) & (index != 12_345), "F", "M")
    table = pd.DataFrame({"id": index, "cluster": index % 20_000, "gender": genders})
    table.to_csv("labels.csv", index=False)
    pd.DataFrame({"source": index[:-1], "target": index[1:]}).to_csv("edges.csv", index=False)
    text = run_command("audit labels.csv --group gender --edges edges.csv --report r.html").stdout
    assert text.count("\n") < 40
    assert "\n  12345 " in text  # the only unbalanced cluster
    with open("r.html", encoding="utf-8") as report:
        assert len(report.read()) < 500_000
