"""Run faircut beside s-FairSC and scikit-learn, and print time, peak memory and accuracy.

    python -m benchmarks.run [--graphs deezer plane-100k] [-k 5] [--methods baseline paper]

The methods are faircut with the paper's parameters ("paper"), its defaults ("default"), no groups
("plain"); s-FairSC ("baseline"); and scikit-learn with its fastest solver ("sklearn").
"""

import argparse
import os
import statistics
from collections import defaultdict

import numpy as np
from sklearn.metrics import adjusted_rand_score

from benchmarks.graphs import GRAPHS, SMALL_GRAPHS, make_block_model
from benchmarks.measure import measure_call, print_header, print_row
from benchmarks.methods import METHODS, SKLEARN_SOLVERS, run_scikit_learn
from faircut import metrics

PEERS = {"paper": "baseline", "default": "baseline", "plain": "sklearn"}
COLUMNS = [
    "graph",
    "k",
    "method",
    "seconds",
    "speed-up",
    "MB",
    "eigenvalue-error",
    "Ncut",
    "balance",
    "ARI",
]


def measure_method(method, case, k, timeout):
    """Return the method's row label, and its measurement or None."""
    arguments = (case.adjacency, case.groups, k)
    small_case = make_block_model(400, 2, np.random.default_rng(0))
    small_arguments = (small_case.adjacency, small_case.groups, 2)
    if method != "sklearn":
        # faircut compiles a kernel for each block width, so it warms up on the case itself.
        warm_up = arguments if method in PEERS else small_arguments
        return method, measure_call(METHODS[method], arguments, warm_up, timeout)
    label, best = method, None
    for solver in SKLEARN_SOLVERS:
        solver_timeout = timeout if best is None else best.seconds
        trial = measure_call(
            run_scikit_learn, (*arguments, solver), (*small_arguments, solver), solver_timeout
        )
        if trial is not None and (best is None or trial.seconds < best.seconds):
            label, best = f"sklearn {solver}", trial
    return label, best


def format_accuracy(case, measurement, exact_values):
    labels, values = measurement.result
    error = "" if exact_values is None else f"{abs(values - exact_values).max() / values[-1]:.3%}"
    return [
        error,
        f"{metrics.normalized_cut(case.adjacency, labels):.4g}",
        f"{metrics.balance(labels, case.groups):.3f}",
        "" if case.planted is None else f"{adjusted_rand_score(case.planted, labels):.3f}",
    ]


def compare_methods(name, case, k, options, speed_ups):
    measurements, timeouts = {}, {}
    for method in options.methods:
        timeout = options.sklearn_timeout if method == "sklearn" else options.timeout
        label, measurement = measure_method(method, case, k, timeout)
        timeouts[method] = timeout
        measurements[method] = measurement
        if measurement is None:
            print_row([name, k, label, f"over {timeout:g}", *[""] * 6])
            continue
        speed_up, exact_values = "", None
        if PEERS.get(method) in measurements:
            peer = measurements[PEERS[method]]
            ratio = (peer.seconds if peer else timeouts[PEERS[method]]) / measurement.seconds
            speed_ups[method].append(ratio)
            speed_up = f"{'' if peer else 'over '}{ratio:.1f}×"
            exact_values = peer.result[1] if peer and method == "paper" else None
        costs = [f"{measurement.seconds:.3f}", speed_up, f"{measurement.megabytes:.0f}"]
        print_row([name, k, label, *costs, *format_accuracy(case, measurement, exact_values)])


def main(argv=None):
    graphs = GRAPHS | SMALL_GRAPHS
    methods = ["baseline", "paper", "default", "sklearn", "plain"]
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--graphs", nargs="+", choices=[*graphs, "all"], default=list(GRAPHS))
    parser.add_argument("-k", nargs="+", type=int, default=[5, 20])
    parser.add_argument("--methods", nargs="+", choices=methods, default=methods)
    parser.add_argument("--timeout", type=float, default=300, help="seconds for one fit")
    parser.add_argument("--sklearn-timeout", type=float, default=40, help="for each of its solvers")
    options = parser.parse_args(argv)
    options.methods = sorted(options.methods, key=methods.index)  # peers first

    speed_ups = defaultdict(list)
    print_header(COLUMNS)
    for name in graphs if "all" in options.graphs else options.graphs:
        if name == "deezer" and "FAIRCUT_DATA" not in os.environ:
            print_row([name, "", "skipped: FAIRCUT_DATA is not set", *[""] * 7])
            continue
        for k in options.k:
            compare_methods(name, graphs[name](k, np.random.default_rng(0)), k, options, speed_ups)
    for method, ratios in speed_ups.items():
        mean = statistics.geometric_mean(ratios)
        print(f"\n{method} over {PEERS[method]}: geometric mean {mean:.1f}×", end=", ")
        print(f"minimum {min(ratios):.1f}×")


if __name__ == "__main__":
    main()
