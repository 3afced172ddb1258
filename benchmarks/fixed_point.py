"""Time Lanczos modulo N against the same steps in plain Python integers."""

import argparse
import timeit
from functools import partial

from experiments import data
from faircut.fixedpoint import FixedPoint, lanczos, random_start
from tests.lanczos_oracle import run_reference_lanczos

# The table, its kernel bandwidth, and the number of Lanczos steps.
CASES = [
    ("breast-cancer-wisconsin", 20, 6),
    ("yeast5", None, 20),
    *(("yeast10", None, step_count) for step_count in (10, 20, 40)),
]


def measure_best_time(function, repeat_count):
    """Return the result of a warm-up call, and the minimum time of further calls."""
    return function(), min(timeit.repeat(function, number=1, repeat=repeat_count))


def compare_implementations(name, matrix, step_count):
    arithmetic = FixedPoint()
    start = random_start(len(matrix), arithmetic, 0)
    # The reference's time excludes the conversion to lists. faircut's includes its validation.
    arguments = matrix.tolist(), start.tolist(), step_count, arithmetic.decimals, arithmetic.modulus
    expected, reference_seconds = measure_best_time(partial(run_reference_lanczos, *arguments), 2)
    result, seconds = measure_best_time(partial(lanczos, matrix, start, step_count, arithmetic), 5)
    if (result.tridiagonal.diagonal, result.tridiagonal.above, result.basis.T.tolist()) != expected:
        raise SystemExit(f"{name}: the two results differ.")
    times = f"{reference_seconds:.3f} s | {seconds:.3f} s | {reference_seconds / seconds:.1f}×"
    print(f"| {name} | {step_count} | {times} |", flush=True)


def main(argv=None):
    argparse.ArgumentParser("python -m benchmarks.fixed_point", description=__doc__).parse_args(
        argv
    )
    if data.get_data_directory() is None:
        raise SystemExit("Set FAIRCUT_DATA to the directory of the data sets.")
    print("| Table | m | Plain Python | faircut | Ratio |\n| --- | --- | --- | --- | --- |")
    for name, bandwidth, step_count in CASES:
        compare_implementations(name, data.load_table(name, bandwidth).laplacian, step_count)


if __name__ == "__main__":
    main()
