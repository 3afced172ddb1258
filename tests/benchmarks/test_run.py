"""The speed benchmark compares methods that solve the same problem."""

import sys

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from benchmarks.graphs import make_block_model
from benchmarks.measure import measure_call
from benchmarks.methods import METHODS


def test_baseline_matches_paper_method():
    case = make_block_model(2000, 2, np.random.default_rng(0))
    results = {
        name: METHODS[name](case.adjacency, case.groups, 2)
        for name in ("baseline", "paper", "default")
    }
    np.testing.assert_allclose(results["paper"][1], results["baseline"][1], atol=1e-3)
    assert min(adjusted_rand_score(case.planted, labels) for labels, _ in results.values()) > 0.9


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_measurement_reports_peak_memory():
    measurement = measure_call(sorted, (range(500_000),), (range(1),), timeout=60)
    assert len(measurement.result) == 500_000
    assert 10 < measurement.megabytes < 60
