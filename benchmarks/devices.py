"""Time a fit on one thread, on all threads and on a GPU, from arrays in memory.

    python -m benchmarks.devices [--millions 100] [--graph plane]

The first table splits the one-thread default fit into stages, with the time that more threads
cannot shorten. The second compares the devices. With a GPU, it includes s-FairSC on CuPy.
"""

import argparse
import time
from collections import defaultdict
from functools import partial

import numpy as np

from benchmarks.cupy_baseline import run_s_fairsc_on_gpu
from benchmarks.graphs import make_block_model, make_heavy_tailed, make_neighbor_graph
from benchmarks.measure import print_header, print_row
from faircut import FairSpectralClustering, InputError, RunContext, metrics
from faircut.backends.selection import create_device

CLUSTER_COUNT = 10
# Each takes the edge count and a generator.
GRAPHS = {
    "blocks": lambda edge_count, rng: make_block_model(edge_count // 20, CLUSTER_COUNT, rng),
    "heavy": lambda edge_count, rng: make_heavy_tailed(edge_count // 8, CLUSTER_COUNT, rng),
    "plane": lambda edge_count, rng: make_neighbor_graph(edge_count * 7 // 40, 2, None, rng),
}
METHODS = {"default": {}, "paper": {"laplacian": "normalized", "min_balance": None}}
MAX_WARM_UP_EDGE_COUNT = 2_000_000
# A call is repeated up to this many times, until this many seconds have passed.
MAX_REPEAT_COUNT, REPEAT_DURATION = 4, 8


class StageTimer(RunContext):
    """A one-thread context that records each stage's total time and parallel time.

    The parallel time of a `run_chunks` call is the sum of its chunks' times, less the longest.
    """

    def __init__(self):
        super().__init__(1, on_progress=lambda stage, _: self.start_stage(stage))
        self.total_seconds, self.parallel_seconds = defaultdict(float), defaultdict(float)
        self._stage, self._stage_start = "Validating the input", time.perf_counter()
        self._nested_seconds = 0.0

    def start_stage(self, stage):
        now = time.perf_counter()
        self.total_seconds[self._stage] += now - self._stage_start
        self._stage, self._stage_start = stage, now

    def run_chunks(self, task, chunks):
        outer_seconds, serial_seconds = self._nested_seconds, []

        def time_chunk(*chunk):
            self._nested_seconds, start = 0.0, time.perf_counter()
            result = task(*chunk)
            serial_seconds.append(time.perf_counter() - start - self._nested_seconds)
            nested_totals.append(self._nested_seconds)
            return result

        nested_totals = []
        results = super().run_chunks(time_chunk, chunks)
        parallel = sum(serial_seconds) - max(serial_seconds, default=0)
        self.parallel_seconds[self._stage] += parallel
        self._nested_seconds = outer_seconds + sum(nested_totals) + parallel
        return results


def run_faircut(adjacency, groups, context=None, **parameters):
    model = FairSpectralClustering(
        CLUSTER_COUNT, affinity="precomputed", random_state=0, **parameters
    )
    model.fit(adjacency, sensitive_features=groups, context=context)
    return model.labels_, model.eigenvalues_


def print_stage_table(case):
    timer = StageTimer()
    run_faircut(case.adjacency, case.groups, timer)
    timer.start_stage(None)
    rows = [(s, total, timer.parallel_seconds[s]) for s, total in timer.total_seconds.items()]
    rows.append(("Whole fit", sum(row[1] for row in rows), sum(row[2] for row in rows)))
    print_header(["stage", "seconds", "serial seconds", "serial share of the fit"])
    for stage, total, parallel in rows:
        serial = total - parallel
        print_row([stage, f"{total:.2f}", f"{serial:.3f}", f"{serial / rows[-1][1]:.1%}"])
    print()


def print_timing(method, device, function, case):
    durations = []
    while len(durations) < MAX_REPEAT_COUNT and sum(durations) < REPEAT_DURATION:
        start = time.perf_counter()
        labels, eigenvalues = function(case.adjacency, case.groups)
        durations.append(time.perf_counter() - start)
    balance = metrics.balance(labels, case.groups)
    cut = metrics.normalized_cut(case.adjacency, labels)
    figures = [f"{min(durations):.2f}", f"{eigenvalues[-1]:.4f}", f"{balance:.3f}", f"{cut:.4f}"]
    print_row([method, device, *figures])


def get_runs():
    """Return the method, the device and the function of each row."""
    devices = {f"{count} threads": {"n_jobs": count} for count in (1, RunContext().thread_count)}
    baselines = []
    try:
        create_device("cuda", RunContext())
    except InputError as error:
        print(f"No GPU rows: {error}\n")
    else:
        devices["GPU"] = {"device": "cuda"}
        for dtype, tolerance in (("float64", 1e-6), ("float32", 1e-2)):
            function = partial(
                run_s_fairsc_on_gpu, cluster_count=CLUSTER_COUNT, dtype=dtype, tolerance=tolerance
            )
            baselines.append((f"s-FairSC, {dtype}, tol {tolerance:g}", "GPU", function))
    return [
        (method, device, partial(run_faircut, **parameters, **device_parameters))
        for method, parameters in METHODS.items()
        for device, device_parameters in devices.items()
    ] + baselines


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--millions", type=float, default=10, help="the number of edges")
    parser.add_argument("--graph", choices=GRAPHS, default="blocks")
    options = parser.parse_args(argv)
    make_case, edge_count = GRAPHS[options.graph], int(options.millions * 1e6)

    runs = get_runs()
    warm_up = make_case(min(edge_count, MAX_WARM_UP_EDGE_COUNT), np.random.default_rng(1))
    for _, _, function in runs:
        function(warm_up.adjacency, warm_up.groups)
    case = make_case(edge_count, np.random.default_rng(0))
    print(f"{len(case.groups):,} nodes, {case.adjacency.nnz // 2:,} edges\n")
    print_stage_table(case)
    print_header(["method", "device", "seconds", "last eigenvalue", "balance", "normalized cut"])
    for run in runs:
        print_timing(*run, case)


if __name__ == "__main__":
    main()
