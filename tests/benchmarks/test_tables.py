"""The table benchmarks run, and report what their methods compute."""

import time

import pytest

from benchmarks import tables, tables_inertia, tables_quality
from benchmarks.measure import Measurement


def measure_in_process(function, arguments, warm_up_arguments, timeout):
    start = time.perf_counter()
    result = function(*arguments)
    return Measurement(time.perf_counter() - start, 0, result)


def read_rows(capsys):
    return [line.strip("| ").split(" | ") for line in capsys.readouterr().out.splitlines()[2:]]


@pytest.mark.filterwarnings("ignore::UserWarning:sklearn")
def test_speed_benchmark_methods_recover_blobs(monkeypatch, capsys):
    monkeypatch.setattr(tables, "measure_call", measure_in_process)
    tables.main(["--rows", "500", "--columns", "2", "--solvers", "arpack"])
    assert [float(row[5]) > 0.9 for row in read_rows(capsys)] == [True] * 3


def test_inertia_benchmark_meets_balance(monkeypatch, capsys):
    monkeypatch.setattr(tables_inertia, "measure_call", measure_in_process)
    tables_inertia.main(["scale", "--fraction", "0.004"])
    assert [float(row[6]) >= 0.8 for row in read_rows(capsys)] == [True] * 2


def test_quality_benchmark_separates_methods(capsys):
    tables_quality.main(["--shapes", "rings", "--seeds", "0", "--methods", "faircut", "KMeans"])
    _, faircut_score, kmeans_score, objectives = read_rows(capsys)[0]
    assert float(faircut_score) > 0.99 > 0.1 > float(kmeans_score)
    assert objectives == "normalized_cut 1"
