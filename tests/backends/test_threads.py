"""The parallel stages on the CPU."""

import numpy as np
import pytest
from scipy import sparse
from scipy.sparse.csgraph import shortest_path
from support import fit_clustering, make_backend, make_random_graph

from faircut import InputError
from faircut.graph import scan
from faircut.runtime.context import RunContext


@pytest.fixture(autouse=True)
def use_small_chunks(monkeypatch):
    monkeypatch.setattr("faircut.runtime.chunks.MIN_CHUNK_WORK", 2000)
    monkeypatch.setattr("faircut.backends.local.MIN_BOTTOM_UP_SIZE", 1)
    monkeypatch.setattr("faircut.backends.local.MAX_ENTRIES_PER_CALL", 5000)


@pytest.mark.parametrize("solver", ["chebyshev", "multigrid"])
def test_result_is_independent_of_the_thread_count(solver):
    rng = np.random.default_rng(0)
    adjacency, groups = make_random_graph(rng, 1500), rng.integers(2, size=1500)
    options = {"eigen_solver": solver, "eigen_tol": 0.03, "preset": "fast"}
    first, second = (
        fit_clustering(adjacency, groups, 4, n_jobs=count, **options) for count in (1, 3)
    )
    np.testing.assert_array_equal(first.embedding.vectors, second.embedding.vectors)
    np.testing.assert_array_equal(first.labels, second.labels)


@pytest.mark.parametrize("mean_degree", [2, 3, 10])
def test_component_search_visits_nodes_in_breadth_first_order(mean_degree):
    adjacency = make_random_graph(np.random.default_rng(0), 900, mean_degree)
    components = make_backend(adjacency).components
    distances = shortest_path(adjacency, indices=0, unweighted=True)
    np.testing.assert_array_equal(np.sort(components.order), np.arange(900))
    assert (np.diff(distances[components.order]) >= 0).all()
    assert distances.max() - 1 <= components.depth <= distances.max()


def test_detects_one_unsorted_or_invalid_column():
    rng, context = np.random.default_rng(0), RunContext()
    matrix = sparse.random_array((900, 900), density=0.004, format="csr", rng=rng)
    assert scan.has_canonical_format(matrix, context)
    for row in rng.choice(np.flatnonzero(np.diff(matrix.indptr) > 1), 10):
        corrupted, entry = matrix.copy(), matrix.indptr[row]
        corrupted.indices[entry + 1] = corrupted.indices[entry]
        assert not scan.has_canonical_format(corrupted, context)
    for column in (-1, 900):
        matrix.indices[-1] = column
        with pytest.raises(InputError, match="outside its shape"):
            scan.has_canonical_format(matrix, context)
