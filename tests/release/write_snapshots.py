"""Write tests/release/data with faircut 0.1.0 installed.

    PYTHONPATH=tests python -m release.write_snapshots

Never regenerate the snapshots with a later version: they record what the release wrote.
"""

import json
import pickle
import shutil
import tempfile
from pathlib import Path

import networkx as nx
import numpy as np
from release import snapshot_support as support
from release.snapshot_support import DATA_DIRECTORY
from sklearn.pipeline import make_pipeline

import faircut
from faircut import FairSpectralClustering, TablePreparer, secure

MAX_PICKLE_BYTES = 300_000
PUBLIC_CALLABLES = {
    "": "FairSpectralClustering TablePreparer fair_embedding make_fair_sbm sharded_graph",
    "FairSpectralClustering.": "fit fit_predict predict",
    "TablePreparer.": "fit transform get_feature_names_out",
    "metrics.": "balance selection_rate_ratio average_count_ratio normalized_cut ratio_cut "
    "modularity misplacement_error",
    "plots.": "plot_make_up plot_graph plot_embedding plot_spectrum plot_proxies",
    "fixedpoint.": "FixedPoint lanczos repaired_lanczos float_lanczos random_start "
    "lowest_eigenpairs",
    "fixedpoint.FixedPoint.": "multiply inner divide from_real to_real to_residue from_residue",
    "secure.": "run_local create_identity read_card draft_study write_study read_study estimate "
    "check run Card Files Study Result",
}
FITTED_ATTRIBUTES = (
    "labels_", "n_clusters_", "balance_", "balance_met_", "embedding_", "eigenvalues_",
    "laplacian_", "converged_", "n_neighbors_", "n_features_in_", "feature_names_in_",
)  # fmt: skip


def write_json(name, content):
    text = json.dumps(content, indent=1, default=lambda value: value.tolist())
    (DATA_DIRECTORY / name).write_text(text + "\n", encoding="utf-8")


def write_studies(directory):
    """Write the studies and public cards. Private keys stay in the temporary `directory`."""
    support.write_inputs(directory)
    for port, name in enumerate(["bank", "telco", "census"], start=27401):
        secure.create_identity(name, f"127.0.0.1:{port}", directory)
    secure.create_identity("clinic", None, directory)
    command = "secure study --party bank.card --party telco.card --party census.card -k 3"
    arguments = {
        "graph_study.json": "--nodes nodes.csv --edges bank=100 --edges telco=100 "
        "--groups census=2",
        "table_study.json": "--member clinic.card --rows bank=20 --rows clinic=30 "
        "--number age=120 --category job=a,b --group-names F,M",
    }
    for name, options in arguments.items():
        support.run_command(f"{command} {options} -o {name}", directory)
    for path in [*directory.glob("*.card"), *directory.glob("*_study.json")]:
        shutil.copyfile(path, DATA_DIRECTORY / path.name)
    fingerprints = {name: secure.read_study(directory / name).fingerprint for name in arguments}
    write_json("fingerprints.json", fingerprints)


def write_pickle(name, model, columns=None, groups=None):
    content = pickle.dumps(model, protocol=5)
    if len(content) >= MAX_PICKLE_BYTES:
        print(f"Skipped {name}.pickle: {len(content)} bytes, limit {MAX_PICKLE_BYTES}.")
        return
    (DATA_DIRECTORY / f"{name}.pickle").write_bytes(content)
    estimator = model[-1] if hasattr(model, "steps") else model
    expected = {"parameters": estimator.get_params()}
    if columns is not None:
        rows = support.build_frame(columns)
        expected |= {
            "attributes": {
                key: getattr(estimator, key) for key in FITTED_ATTRIBUTES if hasattr(estimator, key)
            },
            "new_rows": columns,
            "new_groups": groups,
            "labels_without_groups": support.predict_labels(model, rows),
            "labels_with_groups": support.predict_labels(model, rows, groups),
        }
        print(name, expected["labels_without_groups"], expected["labels_with_groups"])
        if (choice := estimator.choice_) is not None:
            expected["choice"] = {
                "is_clear": choice.is_clear,
                "eigenvalues": choice.eigenvalues,
                "gap": [candidate.gap for candidate in choice.candidates],
                "crispness": [candidate.crispness for candidate in choice.candidates],
            }
        if estimator is not model:
            expected["preparer"] = {
                "columns": list(model[0].columns_),
                "feature_names": model[0].get_feature_names_out(),
                "matrix": model[0].transform(rows),
            }
    write_json(f"{name}.json", expected)


def write_pickles():
    nodes = support.build_nodes().set_index("id")
    table, gender = nodes[["x", "y"]], nodes["gender"]
    # Five rows of one group near cluster 2 violate min_balance, so the groups change the labels.
    rows = {
        "x": [0.1, 9.9, 0.2, 0.1, -0.2, 0.3, 0.0, 0.1],
        "y": [0.2, 0.1, 10.1, 9.8, 10.3, 9.6, 9.9, -0.1],
    }
    groups = list("MMFFFFFM")
    for name, parameters in {
        "table": {"n_neighbors": 5},
        "rbf": {"affinity": "rbf", "gamma": 0.05},
    }.items():
        model = FairSpectralClustering(3, random_state=0, **parameters)
        write_pickle(name, model.fit(table, sensitive_features=gender), rows, groups)

    model = FairSpectralClustering("auto", affinity="precomputed", random_state=0)
    model.fit(nx.Graph(support.build_edges()), sensitive_features=gender.to_dict())
    # The columns are reversed, so that predict must match them by node name.
    weights = {
        node: [int(cluster == target) for target in (0, 1, 2, 2, 2, 2, 2, 0)]
        for node, cluster in nodes["cluster"][::-1].items()
    }
    write_pickle("graph", model, weights, groups)

    model = FairSpectralClustering(
        3, n_neighbors=5, min_balance=0.9, min_cluster_size=4, keep_a_neighbour=True, random_state=7
    )
    write_pickle("unfitted", model)

    columns = table.to_dict("list")
    columns["town"] = [("Leeds", "York", "Hull")[i] for i in nodes["cluster"]]
    columns["date"] = [f"{2020 + c}-01-{1 + i % 9:02}" for i, c in enumerate(nodes["cluster"])]
    columns["x"][3] = columns["town"][4] = columns["date"][15] = None
    model = make_pipeline(TablePreparer(), FairSpectralClustering(3, n_neighbors=5, random_state=0))
    model.fit(support.build_frame(columns), fairspectralclustering__sensitive_features=list(gender))
    rows = {
        "x": [None, *rows["x"][1:]],
        "y": rows["y"],
        "town": ["Leeds", "York", "Hull", "Hull", "Bath", "Hull", "Hull", None],
        "date": ["2020-01-03", None, *["2022-01-05"] * 5, "2020-01-07"],
    }
    write_pickle("pipeline", model, rows, groups)

    # The approximate search needs more than 6 columns and more than 10,000 distinct rows.
    points = np.random.default_rng(0).normal(size=(10_001, 7)).astype(np.float32)
    points[:4000, 0] += 20
    model = FairSpectralClustering(2, random_state=0).fit(points)
    size = len(pickle.dumps(model, protocol=5))
    print(f"No snapshot for the approximate search: {size} bytes, limit {MAX_PICKLE_BYTES}.")


def write_snapshots():
    if faircut.__version__ != "0.1.0":
        raise SystemExit(f"Expected faircut 0.1.0, found {faircut.__version__}.")
    with tempfile.TemporaryDirectory() as directory:
        write_studies(Path(directory))
    for name in support.JSON_COMMANDS:
        with tempfile.TemporaryDirectory() as directory:
            write_json(f"output_{name}.json", support.run_json_command(name, Path(directory)))
    signatures = {
        prefix + name: support.describe_parameters(support.resolve_name(prefix + name))
        for prefix, names in PUBLIC_CALLABLES.items()
        for name in names.split()
    }
    write_json("signatures.json", signatures)
    write_json("options.json", support.collect_options())
    write_pickles()


if __name__ == "__main__":
    write_snapshots()
