"""In-process execution of the command, and small input files for it."""

import json
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse
from typer.testing import CliRunner

from faircut import make_fair_sbm
from faircut.cli import app

GRAPH_COMMAND = "graph edges.csv --nodes nodes.csv --group gender -o labels.csv"


def run_command(command, *arguments, status=0):
    """Run `command` followed by `arguments`, and assert its exit status."""
    arguments = [*shlex.split(command), *map(str, arguments)]
    result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def run_json_command(command, *arguments, status=0):
    result = run_command(command, *arguments, "--json", status=status)

    def reject_constant(name):
        raise AssertionError(f"{name} is not valid JSON")

    return json.loads(result.stdout, parse_constant=reject_constant)


def write_csv_files(**contents):
    """Write NAME.csv for each keyword, with one line for each space-separated word."""
    for name, content in contents.items():
        Path(f"{name}.csv").write_text(content.replace(" ", "\n") + "\n", encoding="utf-8")


def read_labels(path="labels.csv"):
    return pd.read_csv(path, dtype=str, keep_default_na=False).set_index("id")["cluster"]


def snapshot_directory():
    return {path: path.read_bytes() for path in Path().iterdir()}


def write_planted_graph():
    """Write the inputs of GRAPH_COMMAND, and return the adjacency matrix and the node table.

    There are 60 nodes in two planted clusters. Plain clustering separates the genders instead.
    """
    adjacency, clusters, groups = make_fair_sbm(60, 2, 2, (0.9, 0.6, 0.4, 0.02), random_state=0)
    ids = np.array([f"p{node}" for node in range(60)])
    nodes = pd.DataFrame({"id": ids, "gender": np.array(["F", "M"])[groups], "planted": clusters})
    nodes["age"] = ["old", "young"] * 30
    nodes["rare"] = ["yes"] + ["no"] * 59
    nodes["score"] = np.random.default_rng(0).integers(40, 100, 60)
    nodes.to_csv("nodes.csv", index=False)
    sources, targets = sparse.triu(adjacency).nonzero()
    pd.DataFrame({"source": ids[sources], "target": ids[targets]}).to_csv("edges.csv", index=False)
    return adjacency, nodes


def write_customers(path, row_count=120, seed=0):
    """Write and return a table with three segments, which differ in income and in home."""
    rng = np.random.default_rng(seed)
    segment, sex = np.arange(row_count) % 3, rng.integers(2, size=row_count)
    table = pd.DataFrame(
        {
            "id": [f"c{seed}-{index}" for index in range(row_count)],
            "sex": np.array(["F", "M"])[sex],
            "income": (20_000 + 30_000 * segment + rng.normal(0, 2000, row_count)).round(),
            "age": (np.array([30, 60, 45])[segment] + rng.normal(0, 2, row_count)).round(),
            "home": np.array(["flat", "house", "<b>villa"])[segment],
        }
    )
    table.to_csv(path, index=False)
    return table
