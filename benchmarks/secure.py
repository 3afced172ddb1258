"""Secure clustering: against MPyC and SPU, at scale, with privacy and matching, and on real data.

    python -m benchmarks.secure peers --mpyc PYTHON --spu PYTHON
    python -m benchmarks.secure scale|privacy|matching|real

Each PYTHON belongs to a separate environment: one with mpyc==0.11, numpy and gmpy2, and one with
spu==0.9.5. MPyC listens on every interface, so it runs in a new network namespace (Linux).
Times exclude the start of the processes.
"""

import argparse
import json
import statistics
import subprocess
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.metrics import adjusted_rand_score

from benchmarks.measure import print_header, print_row
from experiments.data import get_data_directory, load_largest_component
from faircut import FairSpectralClustering, make_fair_sbm, metrics, secure

PAPER_PARAMETERS = {"min_balance": None, "min_size": 1, "laplacian": "normalized"}
COST_COLUMNS = ["Products", "Traffic", "Rounds", "Seconds"]


def make_block_model(node_count):
    """Return a graph with four clusters and ten edges per node, and its two groups."""
    probabilities = np.array([14, 2, 8, 0.5]) * 5.425 / node_count
    matrix, _, groups = make_fair_sbm(node_count, 4, 2, probabilities, random_state=0)
    return matrix, groups


def write_graph(directory, matrix, groups):
    """Split the edges among three files, and return the arguments for `run_local`."""
    sources, targets = sparse.triu(matrix, 1).nonzero()
    edges = pd.DataFrame({"source": sources, "target": targets})
    paths = [directory / f"edges{index}.csv" for index in range(3)]
    for index, path in enumerate(paths):
        edges[index::3].to_csv(path, index=False)
    pd.DataFrame({"group": groups}).to_csv(directory / "nodes.csv", index_label="id")
    return {"edges": paths, "nodes": directory / "nodes.csv", "group": "group"}


def write_tables(directory, frames):
    for index, frame in enumerate(frames):
        frame.to_csv(directory / f"part{index}.csv", index_label="id")
    return [directory / f"part{index}.csv" for index in range(len(frames))]


def cluster_cleartext(matrix, groups, k, min_size=None, **parameters):
    model = FairSpectralClustering(k, affinity="precomputed", random_state=0, **parameters)
    return model.fit_predict(matrix, sensitive_features=groups)


def format_costs(result):
    facts = result.facts
    traffic = f"{facts.bytes_sent / 1e6:,.0f} MB"
    return [facts.n_products, traffic, f"{facts.rounds:,}", f"{facts.seconds:.1f}"]


def format_quality(matrix, labels, groups):
    if labels is None:
        return "no labels"
    balance, modularity = metrics.balance(labels, groups), metrics.modularity(matrix, labels)
    return f"balance {balance:.3f}, modularity {modularity:.3f}"


def compare_peers(directory, arguments):
    matrix, groups = make_block_model(700)
    files = write_graph(directory, matrix, groups)
    expected = cluster_cleartext(matrix, groups, 4, **PAPER_PARAMETERS)
    matrices = np.zeros((3, 700, 700), dtype=np.int8)
    for part, path in zip(matrices, files["edges"], strict=True):
        sources, targets = pd.read_csv(path).to_numpy().T
        part[sources, targets] = part[targets, sources] = 1
    start, input_path = np.random.default_rng(0).normal(size=(700, 4)), directory / "input.npz"
    np.savez(input_path, matrices=matrices, groups=(groups - groups.mean())[:, None], start=start)

    def run_faircut():
        result = secure.run_local(4, **files, **PAPER_PARAMETERS)
        return result.facts.seconds, result.labels

    def run_peer(*command):
        output = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout
        reply = json.loads(output.splitlines()[-1])
        return reply["seconds"], reply["labels"]

    script = Path(__file__).with_name("secure_peers.py")
    unshare = ["unshare", "--net", "--map-root-user", "sh", "-c", 'ip link set lo up && "$@"', "-"]
    runs = {"faircut": [run_faircut() for _ in range(3)]}
    if arguments.spu:
        runs["SPU"] = [run_peer(arguments.spu, script, "spu", input_path) for _ in range(3)]
    if arguments.mpyc:
        command = [*unshare, arguments.mpyc, script, "mpyc", input_path, "-M3", "--no-log"]
        runs["MPyC"] = [run_peer(*command)]
    print_header(["Program", "Seconds", "Ratio", "Agreement with cleartext"])
    medians = {name: statistics.median(run[0] for run in each) for name, each in runs.items()}
    for name, each in runs.items():
        agreement = min(adjusted_rand_score(expected, labels) for _, labels in each)
        ratio = medians[name] / medians["faircut"]
        print_row([name, f"{medians[name]:.2f}", f"{ratio:.1f}", f"{agreement:.3f}"])


def measure_scale(directory, arguments):
    print_header(["Nodes", "Edges", "Parameters", *COST_COLUMNS, "Agreement"])
    matrix, groups = make_block_model(arguments.nodes)
    files, sizes = write_graph(directory, matrix, groups), [len(groups), matrix.nnz // 2]
    for name, parameters in (("paper", PAPER_PARAMETERS), ("default", {})):
        result = secure.run_local(4, **files, **parameters)
        expected = cluster_cleartext(matrix, groups, 4, **parameters)
        agreement = f"{adjusted_rand_score(expected, result.labels):.3f}"
        print_row([*(f"{size:,}" for size in sizes), name, *format_costs(result), agreement])


def measure_privacy(directory, arguments):
    """Communities that are 65% of one group. The attack predicts that group for moved nodes."""
    probabilities = np.array([17, 1, 17, 1]) * 4 / arguments.nodes
    matrix, communities, _ = make_fair_sbm(arguments.nodes, 4, 2, probabilities, random_state=0)
    is_majority = np.random.default_rng(0).random(arguments.nodes) < 0.65
    groups = (communities + is_majority) % 2
    files = write_graph(directory, matrix, groups)
    print_header(["Privacy", *COST_COLUMNS, "Result", "Attack accuracy"])
    for privacy in ("none", "auto"):
        result = secure.run_local(4, **files, labels_to=["member1"], group_privacy=privacy)
        attack = "no labels"
        if result.labels is not None:
            origins = pd.crosstab(result.labels, communities).to_numpy().argmax(axis=1)
            accuracy = is_majority[origins[result.labels] != communities].mean()
            attack = f"{accuracy:.1%} (baseline {is_majority.mean():.1%})"
        quality = format_quality(matrix, result.labels, groups)
        print_row([privacy, *format_costs(result), quality, attack])


def count_matching(directory, arguments):
    """Subtract two estimates. Their traffic is exact, and their rounds up to a tenth too low."""
    cards = [secure.create_identity(name, f"{name}.example:7000", directory) for name in "abc"]
    terms = {"edges": {"a": 1}, "most_products": 2, "laplacian": "normalized", "min_size": 1}
    matched = secure.draft_study(cards, 2, ids=dict.fromkeys("abc", arguments.nodes), **terms)
    listed = secure.draft_study(cards, 2, roster=range(3 * arguments.nodes), **terms)
    first, second = (secure.estimate(study)[0] for study in (matched, listed))
    print_header(["Ids", "Additional traffic", "Additional rounds"])
    traffic = f"{(first.traffic - second.traffic) / 1e6:,.0f} MB"
    print_row([f"3 × {arguments.nodes:,}", traffic, first.rounds - second.rounds])


def measure_real_data(directory, arguments):
    if (data := get_data_directory()) is None:
        print("Skipped: FAIRCUT_DATA is not set.")
        return
    print_header(["Data", "k", *COST_COLUMNS, "Result"])
    for name, column, labels_to in (
        ("facebook-school", "gender", []),
        ("lastfm", "country", []),
        ("deezer", "gender", []),
        ("deezer", "gender", ["member1"]),
    ):
        matrix, groups = load_largest_component(name, column)
        result = secure.run_local(5, **write_graph(directory, matrix, groups), labels_to=labels_to)
        quality = format_quality(matrix, result.labels, groups)
        print_row([name + ", private" * bool(labels_to), 5, *format_costs(result), quality])

    table = pd.read_csv(data / "breast-cancer-wisconsin" / "table.csv", dtype=str)
    features = table.iloc[:, 1:10]
    for split, frames in (
        ("rows", [features[start : start + 233] for start in (0, 233, 466)]),
        ("columns", [features.iloc[:, start : start + 3] for start in (0, 3, 6)]),
    ):
        result = secure.run_local(2, tables=write_tables(directory, frames), labels_to=["member1"])
        agreement = np.mean(result.labels == (table["class"] == "4"))
        quality = f"accuracy {max(agreement, 1 - agreement):.2%}"
        print_row([f"breast cancer, by {split}", 2, *format_costs(result), quality])

    table = pd.read_csv(data / "adult" / "table.csv", dtype=str, nrows=10_000)
    frames = [table[start : start + 2000] for start in range(0, 10_000, 2000)]
    paths = write_tables(directory, frames)
    result = secure.run_local(5, tables=paths, group="sex", ignore=["income"])
    quality = f"balance {metrics.balance(result.labels, table['sex'].to_numpy()):.3f}"
    print_row(["adult, 10,000 rows, five holders", 5, *format_costs(result), quality])


SUITES = {
    "peers": compare_peers,
    "scale": measure_scale,
    "privacy": measure_privacy,
    "matching": count_matching,
    "real": measure_real_data,
}


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("suite", choices=SUITES)
    parser.add_argument("--nodes", type=int, default=10_000, help="for matching: ids per member")
    parser.add_argument("--mpyc", metavar="PYTHON")
    parser.add_argument("--spu", metavar="PYTHON")
    arguments = parser.parse_args(argv)
    with tempfile.TemporaryDirectory() as directory, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "This is a trial")
        SUITES[arguments.suite](Path(directory), arguments)


if __name__ == "__main__":
    main()
