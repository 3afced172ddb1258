"""Time a whole fit on a table against each solver of scikit-learn's SpectralClustering.

    python -m benchmarks.tables [--rows 100000] [--columns 2 10 50] [--timeout 60]

The rows are five overlapping Gaussian blobs, bent so that they are not round. Both sides use every
core. faircut runs with its default objective and with the normalized cut, and also balances an
attribute of two groups that is independent of the blobs. The adjusted Rand index (ARI) compares
the labels with the blobs.
"""

import argparse

import numpy as np
from sklearn.cluster import SpectralClustering
from sklearn.metrics import adjusted_rand_score
from threadpoolctl import threadpool_limits

from benchmarks.measure import measure_call, print_header, print_row
from faircut import FairSpectralClustering

CLUSTER_COUNT = 5
SOLVERS = ("amg", "arpack", "lobpcg")
ARI_TOLERANCE = 0.002


def make_bent_blobs(row_count, column_count):
    rng = np.random.default_rng(0)
    planted = rng.integers(CLUSTER_COUNT, size=row_count)
    angles = 2 * np.pi * np.arange(CLUSTER_COUNT) / CLUSTER_COUNT
    centers = 5 * np.column_stack([np.cos(angles), np.sin(angles)])
    rows = rng.standard_normal((row_count, column_count))
    rows[:, 1] += 0.15 * (rows[:, 0] ** 2 - 1)
    rows[:, :2] += centers[planted]
    rotation = np.linalg.qr(rng.standard_normal((column_count, column_count)))[0]
    return rows @ rotation, rng.integers(2, size=row_count), planted


def run_faircut(rows, groups, objective):
    model = FairSpectralClustering(CLUSTER_COUNT, objective=objective, random_state=0)
    return model.fit_predict(rows, sensitive_features=groups)


def run_scikit_learn(rows, solver):
    model = SpectralClustering(
        CLUSTER_COUNT, affinity="nearest_neighbors", eigen_solver=solver, random_state=0, n_jobs=-1
    )
    with threadpool_limits(1, user_api="blas"):  # more threads slow its solvers down
        return model.fit_predict(rows)


def compare_methods(row_count, column_count, solvers, timeout):
    rows, groups, planted = make_bent_blobs(row_count, column_count)
    reference_seconds = None

    def report_measurement(name, measurement):
        """Print one row, and return the ARI."""
        nonlocal reference_seconds
        if measurement is None:
            print_row([f"{row_count:,}", column_count, name, f"over {timeout:.1f}", "", "", ""])
            return 0
        seconds, score = measurement.seconds, adjusted_rand_score(planted, measurement.result)
        reference_seconds = reference_seconds or seconds
        cells = [f"{seconds:.2f}", f"{seconds / reference_seconds:.1f}", f"{score:.4f}"]
        print_row([f"{row_count:,}", column_count, name, *cells, f"{measurement.megabytes:.0f}"])
        return score

    scores = []
    for objective in ("auto", "normalized_cut"):
        arguments = (rows, groups, objective)
        measurement = measure_call(run_faircut, arguments, arguments, timeout)
        scores.append(report_measurement(f"faircut, {objective}", measurement))
    # ARPACK factorizes the matrix, which fills in beyond two dimensions, so there it runs last.
    for solver in sorted(solvers, key=lambda solver: solver == "arpack" and column_count > 2):
        measurement = measure_call(run_scikit_learn, (rows, solver), (rows[:1000], solver), timeout)
        score = report_measurement(f"scikit-learn, {solver}", measurement)
        # Once a solver is as accurate as faircut, slower ones need not finish.
        if measurement and score > max(scores) - ARI_TOLERANCE:
            timeout = min(timeout, 1.2 * measurement.seconds)


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--rows", type=int, nargs="+", default=[100_000])
    parser.add_argument("--columns", type=int, nargs="+", default=[2, 10, 50])
    parser.add_argument("--solvers", nargs="*", default=SOLVERS, choices=SOLVERS)
    parser.add_argument("--timeout", type=float, default=60, help="seconds for one fit")
    arguments = parser.parse_args(argv)
    print_header(["Rows", "Columns", "Method", "Seconds", "× the first", "ARI", "Peak MB"])
    for row_count in arguments.rows:
        for column_count in arguments.columns:
            compare_methods(row_count, column_count, arguments.solvers, arguments.timeout)


if __name__ == "__main__":
    main()
