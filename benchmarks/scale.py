"""Time `faircut graph`, from Parquet to labels, at several graph sizes (Linux).

    python -m benchmarks.scale DIRECTORY [--millions 1 10 100] [--workers 2 4]

The graphs, each with 10 planted clusters, are written to DIRECTORY once and reused. With --workers,
each is also clustered on loopback Dask clusters of single-threaded workers.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from pathlib import Path

import numpy as np
import polars as pl
from scipy import sparse

from benchmarks.graphs import make_block_model, make_heavy_tailed
from benchmarks.measure import print_header, print_row
from faircut import metrics

CLUSTER_COUNT = 10
FAMILIES = {"blocks": make_block_model, "heavy": make_heavy_tailed}
COLUMNS = ["graph", "million edges", "workers", "seconds", "peak GB", "λ₁₀", "balance", "error"]
WORKER_COLUMNS = ["worker peak GB", "GB received per worker"]


def write_graph(family, millions, mean_degree, is_weighted, edges_path, nodes_path):
    rng = np.random.default_rng(0)
    case = FAMILIES[family](int(2e6 * millions / mean_degree), CLUSTER_COUNT, rng, mean_degree)
    nodes = {"id": np.arange(len(case.groups)), "group": case.groups, "planted": case.planted}
    pl.DataFrame(nodes).write_parquet(nodes_path)
    upper = sparse.triu(case.adjacency.astype(bool))
    edges = {"source": upper.row, "target": upper.col}
    if is_weighted:
        edges["weight"] = rng.integers(1, 4, upper.nnz, dtype=np.int8)
    pl.DataFrame(edges).write_parquet(edges_path)


def call_in_new_process(function, *arguments):
    """Keep this process small, since a child's peak memory starts from its parent's."""
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        return pool.submit(function, *arguments).result()


def run_command(edges_path, nodes_path, *options):
    """Return the cells of one run, from "seconds" to "error"."""
    labels_path = edges_path.with_name("labels.parquet")
    files = [edges_path, "--nodes", nodes_path, "-o", labels_path]
    command = ["graph", *files, "--group", "group", "-k", str(CLUSTER_COUNT), "--json", *options]
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, "-m", "faircut", *command], stdout=subprocess.PIPE)
    output = process.stdout.read()
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    if status:
        sys.exit(f"faircut failed on {edges_path}")
    summary = json.loads(output)
    planted = pl.read_parquet(nodes_path)["planted"].to_numpy()
    labels = pl.read_parquet(labels_path)["cluster"].to_numpy()
    return [
        f"{seconds:.1f}",
        f"{usage.ru_maxrss * 1024 / 1e9:.2f}",
        f"{summary['method']['eigenvalues'][-1]:.4f}",
        f"{summary['clusters']['balance']:.3f}",
        f"{metrics.misplacement_error(planted, labels):.2%}",
    ]


def run_on_workers(paths, worker_count, memory_limit):
    """Return the cells of :func:`run_command`, followed by those of ``WORKER_COLUMNS``."""
    from distributed import Client, LocalCluster

    def read_counters(dask_worker):
        peak = re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]
        return int(peak) * 1024, sum(each["total"] for each in dask_worker.transfer_incoming_log)

    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with (
        LocalCluster(n_workers=worker_count, memory_limit=memory_limit, **options) as cluster,
        Client(cluster) as client,
    ):
        cells = call_in_new_process(run_command, *paths, "--scheduler", cluster.scheduler_address)
        byte_counts = np.max(list(client.run(read_counters).values()), axis=0)
    return cells + [f"{byte_count / 1e9:.2f}" for byte_count in byte_counts]


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("directory", type=Path)
    parser.add_argument("--millions", nargs="+", type=float, default=[1, 10, 100])
    parser.add_argument("--families", nargs="+", choices=FAMILIES, default=list(FAMILIES))
    parser.add_argument("--degree", type=int, default=40, help="the mean degree")
    parser.add_argument("--weighted", action="store_true")
    parser.add_argument("--workers", nargs="+", type=int, default=[])
    parser.add_argument("--worker-memory", default="auto")
    options = parser.parse_args(argv)
    options.directory.mkdir(parents=True, exist_ok=True)

    print_header(COLUMNS + WORKER_COLUMNS * bool(options.workers))
    for family, millions in product(options.families, options.millions):
        stem = f"{family}-{millions:g}m-{options.degree}{'w' * options.weighted}"
        paths = [options.directory / f"{stem}-{part}.parquet" for part in ("edges", "nodes")]
        if not paths[0].exists():
            shape = (millions, options.degree, options.weighted)
            call_in_new_process(write_graph, family, *shape, *paths)
        print_row([family, f"{millions:g}", 0, *call_in_new_process(run_command, *paths)])
        for worker_count in options.workers:
            cells = run_on_workers(paths, worker_count, options.worker_memory)
            print_row([family, f"{millions:g}", worker_count, *cells])


if __name__ == "__main__":
    main()
