import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from faircut.pipeline.sweep import compute_adjusted_rand_index


@pytest.mark.parametrize("seed", range(10))
def test_adjusted_rand_index_matches_sklearn(seed):
    rng = np.random.default_rng(seed)
    first = rng.integers(1 + seed, size=1 + 20 * seed)
    for second in (first, np.where(rng.random(len(first)) < 0.3, 0, first), np.arange(len(first))):
        expected = adjusted_rand_score(first, second)
        assert compute_adjusted_rand_index(first, second) == pytest.approx(expected)
