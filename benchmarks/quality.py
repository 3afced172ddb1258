"""Compare the default fit with the published method on real networks, at k = 5.

    FAIRCUT_DATA=DIRECTORY python -m benchmarks.quality

Each figure is the worst over the seeds.
"""

import argparse

import numpy as np

from benchmarks.measure import print_header, print_row
from experiments import data
from faircut import FairSpectralClustering, metrics

NETWORKS = {
    "facebook-school": "gender",
    "friendship": "gender",
    "lastfm": "country",
    "deezer": "gender",
}
METHODS = {
    "paper": {"laplacian": "normalized", "min_balance": None},
    "default": {},
    "normalized": {"laplacian": "normalized"},
}
COLUMNS = ["network", "method", "balance", "Ncut", "modularity", "smallest cluster"]


def compute_worst_scores(adjacency, groups, parameters, seed_count):
    scores = []
    for seed in range(seed_count):
        model = FairSpectralClustering(5, affinity="precomputed", random_state=seed, **parameters)
        labels = model.fit_predict(adjacency, sensitive_features=groups)
        cuts = metrics.normalized_cut(adjacency, labels), metrics.modularity(adjacency, labels)
        scores.append((model.balance_, *cuts, np.bincount(labels).min()))
    balance, ncut, modularity, min_size = zip(*scores, strict=True)
    return [f"{min(balance):.3f}", f"{max(ncut):.3f}", f"{min(modularity):.3f}", min(min_size)]


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--networks", nargs="+", default=list(NETWORKS), choices=NETWORKS)
    parser.add_argument("--seeds", type=int, default=10, help="the number of seeds")
    arguments = parser.parse_args(argv)
    if data.get_data_directory() is None:
        print("Skipped: FAIRCUT_DATA is not set.")
        return
    print_header(COLUMNS)
    for name in arguments.networks:
        adjacency, groups = data.load_largest_component(name, NETWORKS[name])
        for method, parameters in METHODS.items():
            scores = compute_worst_scores(adjacency, groups, parameters, arguments.seeds)
            print_row([name, method, *scores])


if __name__ == "__main__":
    main()
