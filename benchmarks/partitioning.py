"""Compare the presets with METIS, Mt-KaHyPar and Leiden, with and without a repair for fairness.

    FAIRCUT_DATA=DIRECTORY python -m benchmarks.partitioning [--cases deezer:8 ...] [--methods ...]

A case is a graph and a number of clusters, whose sizes must be within 3% of the mean, or "auto" for
modularity. Times are warm wall-clock times in one process, the best of up to three calls.
"""

import argparse
import time
import warnings
from functools import partial

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from benchmarks import partitioning_peers as peers
from benchmarks.measure import print_header, print_row
from benchmarks.partitioning_graphs import GENERATED_GRAPHS, REAL_GRAPHS
from experiments import data
from faircut import FairSpectralClustering, metrics

DEFAULT_CASES = [
    *("deezer:8", "deezer:100", "deezer:1000", "lastfm:4", "plane:64", "streets:12", "streets:200"),
    *("mesh:32", "skewed-mixed:16", "skewed-segregated:100"),
    *(f"{name}:auto" for name in ("deezer", "lastfm", "plane", "streets", "mesh", "skewed-mixed")),
]
COLUMNS = ["case", "method", "inside", "modularity", "balance", "clusters", "components", "seconds"]
MAX_CALL_COUNT, MAX_REPEATED_SECONDS = 3, 1.0


def run_faircut(adjacency, groups, cluster_count, preset="default", uses_groups=True):
    model = FairSpectralClustering("auto", affinity="precomputed", preset=preset, random_state=0)
    if cluster_count:
        minimum, maximum = peers.get_size_range(len(groups), cluster_count)
        model.set_params(
            n_clusters=cluster_count, min_cluster_size=minimum, max_cluster_size=maximum
        )
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*no clear structure")
        return model.fit_predict(adjacency, sensitive_features=groups if uses_groups else None)


PRESET_METHODS = {name: partial(run_faircut, preset=name) for name in ("fast", "default", "strong")}
FIXED_COUNT_METHODS = {
    "metis": peers.run_metis,
    "mt-kahypar": peers.run_mtkahypar,
    "metis-repaired": peers.run_repaired_metis,
    **PRESET_METHODS,
}
FREE_COUNT_METHODS = {
    "leiden": peers.run_leiden,
    "leiden-converged": partial(peers.run_leiden, iteration_count=-1),
    "without-groups": partial(run_faircut, uses_groups=False),
    "leiden-repaired": peers.run_repaired_leiden,
    **PRESET_METHODS,
}


def time_method(clock, method, *arguments):
    """Return the labels and the best time. faircut's first call may load or compile kernels."""
    durations = []
    is_warm = getattr(method, "func", None) is not run_faircut
    while len(durations) < 2 - is_warm or (
        len(durations) < MAX_CALL_COUNT and sum(durations) < MAX_REPEATED_SECONDS
    ):
        start = clock()
        labels = method(*arguments)
        durations.append(clock() - start)
    return labels, min(durations)


def score_labels(adjacency, groups, labels):
    edges = np.array(adjacency.nonzero())
    inside = edges[:, np.equal(*labels[edges])]
    subgraphs = sparse.csr_array((np.ones(inside.shape[1]), inside), adjacency.shape)
    return [
        f"{inside.shape[1] / edges.shape[1]:.4f}",
        f"{metrics.modularity(adjacency, labels):.4f}",
        f"{metrics.balance(labels, groups):.2f}",
        len(np.unique(labels)),
        connected_components(subgraphs)[0],
    ]


def main(argv=None):
    methods = FIXED_COUNT_METHODS | FREE_COUNT_METHODS
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--cases", nargs="+", default=DEFAULT_CASES, metavar="GRAPH:K")
    parser.add_argument("--methods", nargs="+", default=list(methods), choices=methods)
    parser.add_argument("--cpu-time", action="store_true", help="for a machine under load")
    arguments = parser.parse_args(argv)
    clock = time.process_time if arguments.cpu_time else time.perf_counter
    print_header(COLUMNS)
    for case in arguments.cases:
        name, count = case.split(":")
        if name in REAL_GRAPHS and data.get_data_directory() is None:
            print_row([case, "skipped: FAIRCUT_DATA is not set"])
            continue
        adjacency, groups = (REAL_GRAPHS | GENERATED_GRAPHS)[name](np.random.default_rng(0))
        cluster_count = None if count == "auto" else int(count)
        for label, method in (FIXED_COUNT_METHODS if cluster_count else FREE_COUNT_METHODS).items():
            if label in arguments.methods:
                labels, seconds = time_method(clock, method, adjacency, groups, cluster_count)
                print_row([case, label, *score_labels(adjacency, groups, labels), f"{seconds:.2f}"])


if __name__ == "__main__":
    main()
