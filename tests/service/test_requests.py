"""Requests survive JSON and the command line unchanged."""

import dataclasses

import msgspec
import pytest
from command_support import run_command

from faircut import InputError
from faircut.core.parameters import ClusterParameters
from faircut.io import EdgeColumns, GraphSource, NodeColumns, ReadOptions, TableSource
from faircut.service import clustering, sweep
from faircut.service.command_line import format_command
from faircut.service.requests import (
    ConstraintFiles,
    GraphRequest,
    Outputs,
    SweepRequest,
    TableRequest,
)

COLUMNS = NodeColumns(
    id="pupil name", groups=("-k", "b"), pin="pin", covariates=("x", "y"), sample_weight="w"
)
READ_OPTIONS = ReadOptions(encoding="cp1250", delimiter="\t", decimal=",", skip_rows=0)
PARAMETERS = ClusterParameters(
    2,
    objective="modularity",
    resolution=1.5,
    preset="strong",
    laplacian="normalized",
    min_balance=None,
    min_cluster_size=2,
    max_cluster_size=40,
    equal_sizes=True,
    cluster_sizes={'Room 1, "east"': 32, "7B": (28, 30)},
    balance_combinations=True,
    max_mean_difference=0.25,
    keep_a_neighbour=True,
    max_moves=0,
    eigen_solver="dense",
    device="cuda",
    random_state=3,
)
FILES = ConstraintFiles(together="b.xlsx::T", apart="a.csv", pins="p.csv", initial_labels="i.csv")
GRAPH_REQUEST = GraphRequest(
    source=GraphSource(
        edges="my edges.csv",
        nodes="nodes.csv",
        columns=COLUMNS,
        edge_columns=EdgeColumns(source="a", target="b", weight="c", header=True),
        directed=True,
        options=READ_OPTIONS,
    ),
    parameters=PARAMETERS,
    constraint_files=FILES,
    compare=True,
    outputs=Outputs(labels="l.csv", append_columns=True, report="r.html"),
    scheduler="tcp://127.0.0.1:1",
)
TABLE_REQUEST = TableRequest(
    source=TableSource(
        path="table.csv",
        columns=COLUMNS,
        ignore=("c", "d"),
        categorical=("e",),
        missing=("-999",),
        header=False,
    ),
    parameters=ClusterParameters(3, cluster_sizes=[4, (5, 6), 7], random_state=0),
    affinity="rbf",
    n_neighbors=7,
    metric="cosine",
    scale="none",
)
SURVEY_SOURCE = GraphSource(
    edges="s.csv", edge_columns=EdgeColumns(choices=("f 1", "f 2"), unweighted=True)
)
REQUESTS = [
    GRAPH_REQUEST,
    GraphRequest(
        source=GraphSource(nodes="r.csv"), parameters=ClusterParameters("auto", random_state=0)
    ),
    GraphRequest(source=SURVEY_SOURCE, parameters=PARAMETERS),
    dataclasses.replace(TABLE_REQUEST, outputs=Outputs(model="model.faircut")),
]


def parse_command(monkeypatch, module, function_name, arguments):
    """Return the request that the command passes to a service function, without running it."""
    requests = []

    def record_request(request, _):
        requests.append(request)
        raise InputError("recorded")

    monkeypatch.setattr(module, function_name, record_request)
    assert "recorded" in run_command("", *arguments[1:], status=2).stderr
    return requests[0]


@pytest.mark.parametrize("expected", REQUESTS)
def test_request_round_trips_through_json(expected):
    assert msgspec.json.decode(msgspec.json.encode(expected), type=type(expected)) == expected


@pytest.mark.parametrize("expected", REQUESTS)
def test_formatted_command_parses_to_same_request(expected, monkeypatch):
    arguments = format_command(expected)
    assert parse_command(monkeypatch, clustering, "run_clustering", arguments) == expected


def test_formatted_sweep_parses_to_same_request(monkeypatch):
    expected = SweepRequest(
        request=TABLE_REQUEST,
        cluster_counts=(3, 5),
        min_balances=(0.7, None),
        seed_count=2,
        table="sweep.csv",
        plot="sweep.png",
    )
    assert parse_command(monkeypatch, sweep, "run_sweep", format_command(expected)) == expected
    assert (
        msgspec.json.decode(msgspec.json.encode(expected), type=SweepRequest[TableRequest])
        == expected
    )


def test_command_omits_defaults_and_protects_leading_hyphen():
    request = TableRequest(source=TableSource(path="-t.csv"), parameters=ClusterParameters(4))
    assert format_command(request) == ["faircut", "table", "./-t.csv", "-k", "4"]
    with pytest.raises(InputError, match="no option for n_init=3"):
        format_command(dataclasses.replace(request, parameters=ClusterParameters(4, n_init=3)))
