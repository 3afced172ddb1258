"""Compare fair and size-constrained k-means with peers, and time it on large tables.

    python -m benchmarks.tables_inertia [census] [sizes] [scale] [--fraction 1] [--timeout 900]

census: the Adult table (needs FAIRCUT_DATA) at k = 6, with sex and race balanced to 0.8. The
baseline is scikit-learn's KMeans followed by Lloyd steps with an exact fair assignment by HiGHS. It
takes minutes per step, so expect it to reach the timeout.
sizes: equal sizes on 20,000 × 50, against k-means-constrained (pip install k-means-constrained).
scale: 1,000,000 × 20 with a proxy attribute, and 100,000 × 384 under the cosine metric.
"""

import argparse

import numpy as np
import pandas as pd
from joblib import parallel_config
from scipy import sparse
from scipy.optimize import LinearConstraint, milp
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans

from benchmarks.measure import measure_call, print_header, print_row
from experiments.data import get_data_directory
from faircut import FairSpectralClustering, TablePreparer, metrics

MIN_BALANCE = 0.8
BASELINE_TOLERANCE, MAX_BASELINE_STEP_COUNT = 1e-4, 30
WARM_UP_ROW_COUNT = 600


def run_faircut(rows, groups, cluster_count, parameters):
    model = FairSpectralClustering(cluster_count, random_state=0, **parameters)
    return model.fit_predict(rows, sensitive_features=groups)


def run_iterated_assignment(rows, groups, cluster_count, _):
    """Only the counts of each combination of groups are integer: the rest is a network flow."""
    indicators = pd.get_dummies(groups).to_numpy(dtype=float)
    shares = indicators.mean(axis=0)
    cells, row_cells = np.unique(indicators, axis=0, return_inverse=True)
    excess = np.hstack([MIN_BALANCE * shares - cells, cells - shares / MIN_BALANCE])
    identity, count_total = sparse.eye_array(cluster_count), len(cells) * cluster_count
    membership = sparse.csr_array(row_cells == np.arange(len(cells))[:, None], dtype=float)
    blocks = [
        [sparse.kron(sparse.eye_array(len(rows)), np.ones((1, cluster_count))), None],
        [sparse.kron(membership, identity), -sparse.eye_array(count_total)],
        [None, sparse.kron(excess.T, identity)],
    ]
    heights = [len(rows), count_total, excess.shape[1] * cluster_count]
    lower, upper = np.repeat([1, 0, -np.inf], heights), np.repeat([1, 0, 0], heights)
    constraint = LinearConstraint(sparse.block_array(blocks), lower, upper)
    is_integer = np.repeat([0, 1], [len(rows) * cluster_count, count_total])
    centers = KMeans(cluster_count, n_init=10, random_state=0).fit(rows).cluster_centers_
    previous_cost = np.inf
    for _ in range(MAX_BASELINE_STEP_COUNT):
        costs = np.r_[cdist(rows, centers, "sqeuclidean").ravel(), np.zeros(count_total)]
        result = milp(costs, constraints=constraint, integrality=is_integer)
        assignment = result.x[:-count_total].reshape(-1, cluster_count)
        sizes = assignment.sum(axis=0)[:, None]
        centers = np.where(sizes > 0.5, assignment.T @ rows / sizes.clip(0.5), centers)
        if previous_cost - result.fun <= BASELINE_TOLERANCE * result.fun:
            break
        previous_cost = result.fun
    return assignment.argmax(axis=1)


def run_k_means_constrained(rows, _, cluster_count, __):
    from k_means_constrained import KMeansConstrained

    size, remainder = divmod(len(rows), cluster_count)
    model = KMeansConstrained(
        cluster_count, size, size + (remainder > 0), random_state=0, n_jobs=-1
    )
    with parallel_config(max_nbytes=None):  # its workers reject read-only memory maps
        return model.fit_predict(rows)


def make_blobs(row_count, column_count, cluster_count, separation):
    """Return overlapping blobs of unequal size, and an attribute that is a proxy for them."""
    rng = np.random.default_rng(0)
    planted = rng.choice(cluster_count, row_count, p=rng.dirichlet(np.full(cluster_count, 4)))
    centers = rng.normal(0, separation / np.sqrt(2 * column_count), (cluster_count, column_count))
    rows = rng.standard_normal((row_count, column_count), dtype=np.float32)
    rows += centers.astype(np.float32)[planted]
    groups = rng.random(row_count) < np.linspace(0.25, 0.75, cluster_count)[planted]
    return rows, pd.DataFrame({"group": groups})


def compute_explained_variance(rows, labels):
    clusters = (rows[labels == label] for label in np.unique(labels))
    inertia = sum(len(each) * each.var(axis=0, dtype=float).sum() for each in clusters)
    return 1 - inertia / (len(rows) * rows.var(axis=0, dtype=float).sum())


def compare_methods(name, rows, groups, cluster_count, parameters, peers, timeout):
    head = slice(WARM_UP_ROW_COUNT)
    warm_up = (rows[head], None if groups is None else groups[head], 2, parameters)
    reference_seconds = None
    for method in (run_faircut, *peers):
        measurement = measure_call(
            method, (rows, groups, cluster_count, parameters), warm_up, timeout
        )
        cells = [f"over {timeout:g}", "", "", ""]
        if measurement:
            labels, seconds = measurement.result, measurement.seconds
            reference_seconds = reference_seconds or seconds
            explained = compute_explained_variance(rows, labels)
            balance = "" if groups is None else f"{metrics.balance(labels, groups):.3f}"
            cells = [
                f"{seconds:.2f}",
                f"{seconds / reference_seconds:.1f}",
                f"{explained:.4f}",
                balance,
            ]
        print_row(
            [name, "{:,} × {}".format(*rows.shape), method.__name__.removeprefix("run_"), *cells]
        )


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("cases", nargs="*", choices=["census", "sizes", "scale"])
    parser.add_argument("--fraction", type=float, default=1, help="of each table's rows")
    parser.add_argument("--timeout", type=float, default=900, help="seconds for one fit")
    parser.add_argument("--no-peers", action="store_true")
    arguments = parser.parse_args(argv)
    cases, fraction = arguments.cases or ["census", "sizes", "scale"], arguments.fraction

    def compare_on_table(name, rows, groups, cluster_count, peers=(), **parameters):
        peers = () if arguments.no_peers else peers
        compare_methods(name, rows, groups, cluster_count, parameters, peers, arguments.timeout)

    print_header(
        ["Case", "Table", "Method", "Seconds", "× faircut's", "Explained variance", "Balance"]
    )
    if "census" in cases:
        table = pd.read_csv(get_data_directory() / "adult" / "table.csv")
        table = table[: int(len(table) * fraction)]
        rows = np.asarray(TablePreparer(ignore=["sex", "race"]).fit_transform(table))
        compare_on_table("census", rows, table[["sex", "race"]], 6, [run_iterated_assignment])
    if "sizes" in cases:
        rows = make_blobs(int(20_000 * fraction), 50, 10, separation=6)[0].astype(float)
        compare_on_table("equal sizes", rows, None, 10, [run_k_means_constrained], equal_sizes=True)
    if "scale" in cases:
        rows, groups = make_blobs(int(1_000_000 * fraction), 20, 10, separation=6)
        compare_on_table("inertia", rows, groups, 10, objective="inertia")
        rows, groups = make_blobs(int(100_000 * fraction), 384, 20, separation=12)
        compare_on_table("cosine", rows, groups, 20, metric="cosine")


if __name__ == "__main__":
    main()
