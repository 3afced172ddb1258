"""Inputs and serializers that the snapshot tests share with write_snapshots.py.

Only documented names of faircut may be used in this directory.
"""

import contextlib
import inspect
import itertools
import json
from functools import reduce
from pathlib import Path

import numpy as np
import pandas as pd
from typer.main import get_command
from typer.testing import CliRunner

import faircut
from faircut.cli import app

DATA_DIRECTORY = Path(__file__).parent / "data"
GRAPH_COMMAND = "graph edges.csv --nodes nodes.csv --group gender"
JSON_COMMANDS = {
    "graph_compare": f"{GRAPH_COMMAND} -k 3 --compare -o output.csv",
    "graph_auto": f"{GRAPH_COMMAND} -k auto",
    "table": "table table.csv --group gender -k 3 --neighbors 5 -o output.csv",
    "audit": "audit labels.csv --nodes nodes.csv --group gender --edges edges.csv "
    "--min-balance 0.9",
    # Probabilities of 0 and 1 make the edge count independent of the random generator.
    "generate": "generate new_edges.csv --nodes new_nodes.csv -n 24 -k 3 --probabilities 1,0,1,0",
    "demo": "demo",
    "secure_estimate": "secure estimate study.json",
}
CLUSTER_BY_NODE = [0] * 12 + [1] * 10 + [2] * 8


def read_snapshot(name):
    return json.loads((DATA_DIRECTORY / name).read_text(encoding="utf-8"))


def build_edges():
    """Return three cliques of distinct sizes, connected by two edges."""
    pairs = itertools.combinations(range(len(CLUSTER_BY_NODE)), 2)
    edges = [(i, j) for i, j in pairs if CLUSTER_BY_NODE[i] == CLUSTER_BY_NODE[j]]
    return [(f"n{i}", f"n{j}") for i, j in [*edges, (0, 12), (13, 22)]]


def build_nodes():
    """Return one row per node. Every cluster has balance 1 and is well separated in x and y."""
    cluster = np.array(CLUSTER_BY_NODE)
    index = np.arange(len(cluster))
    return pd.DataFrame(
        {
            "id": [f"n{i}" for i in index],
            "gender": ["FM"[i % 2] for i in index],
            "x": (10 * (cluster == 1) + np.sin(index) / 2).round(3),
            "y": (10 * (cluster == 2) + np.cos(index) / 2).round(3),
            "cluster": cluster,
        }
    )


def write_inputs(directory):
    nodes = build_nodes()
    frames = {
        "edges.csv": pd.DataFrame(build_edges(), columns=["source", "target"]),
        "nodes.csv": nodes[["id", "gender"]],
        "labels.csv": nodes[["id", "cluster"]],
        "table.csv": nodes.drop(columns="cluster"),
    }
    for name, frame in frames.items():
        frame.to_csv(directory / name, index=False)


def run_command(command, directory):
    """Run `command` in-process with `directory` as working directory, and return stdout."""
    with contextlib.chdir(directory):
        result = CliRunner().invoke(app, command.split(), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def run_json_command(name, directory):
    write_inputs(directory)
    (directory / "study.json").write_bytes((DATA_DIRECTORY / "graph_study.json").read_bytes())
    return json.loads(run_command(f"{JSON_COMMANDS[name]} --json", directory))


def resolve_name(dotted_name, root=faircut):
    return reduce(getattr, dotted_name.split("."), root)


def describe_parameters(function):
    """Return "name KIND" or "name KIND default" for each parameter, in order."""
    return [
        f"{parameter.name} {parameter.kind.name}"
        + ("" if parameter.default is parameter.empty else f" {parameter.default!r}")
        for parameter in inspect.signature(function).parameters.values()
    ]


def collect_options(command=None, prefix="faircut"):
    """Return the option names of `command` and its subcommands, keyed by command line."""
    command = command or get_command(app)
    names = [name for option in command.params for name in (*option.opts, *option.secondary_opts)]
    options = {prefix: sorted(name for name in names if name.startswith("-"))}
    for name, subcommand in getattr(command, "commands", {}).items():
        options |= collect_options(subcommand, f"{prefix} {name}")
    return options


def build_frame(columns):
    """Convert JSON columns to a frame, parsing the column "date" if there is one."""
    frame = pd.DataFrame(columns)
    return frame.assign(date=pd.to_datetime(frame["date"])) if "date" in frame else frame


def predict_labels(model, rows, groups=None):
    """Predict with an estimator or a pipeline, independently of metadata routing."""
    if hasattr(model, "steps"):
        if groups is None:
            return model.predict(rows).tolist()
        model, rows = model[-1], model[:-1].transform(rows)
    return model.predict(rows, sensitive_features=groups).tolist()
