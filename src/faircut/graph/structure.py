"""The data of a validated, undirected graph. Operations on it belong to a backend."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import DTypeLike
from scipy import sparse

from faircut.core.errors import InputError

type Rows = tuple[np.ndarray, np.ndarray | None, np.ndarray | None]


def as_rows(indptr: np.ndarray, indices: np.ndarray | None, weights: np.ndarray | None) -> Rows:
    """Return read-only views of CSR arrays, with the types that the kernels are compiled for."""

    def make_read_only(array: np.ndarray) -> np.ndarray:
        view = np.ascontiguousarray(array).view()
        view.flags.writeable = False
        return view

    if indices is not None:
        indices = make_read_only(indices.astype(np.int32, copy=False).view(np.uint32))
    if weights is not None:
        weights = make_read_only(weights)
    return make_read_only(indptr.astype(np.int64, copy=False)), indices, weights


@dataclass(frozen=True, eq=False)
class Graph:
    """A symmetric, non-negative adjacency matrix without self-loops.

    Attributes
    ----------
    rows : tuple
        ``indptr, indices, weights``, as described in :mod:`faircut.graph.kernels`.
    degrees : ndarray of shape (node_count,)
    weight_unit : float
        The maximum weight of the input. Weights and degrees are stored divided by it.
    names : sequence or None
        The node names, if the input had any.
    """

    rows: Rows
    degrees: np.ndarray
    weight_unit: float = 1.0
    names: Sequence[Hashable] | None = None

    @property
    def node_count(self) -> int:
        return len(self.degrees)

    @property
    def entry_count(self) -> int:
        """The number of stored entries, which is the cost of one pass over the graph."""
        return int(self.rows[0][-1])

    @property
    def is_weighted(self) -> bool:
        return self.rows[2] is not None

    @cached_property
    def edge_count(self) -> int:
        _, indices, weights = self.rows
        if indices is None and weights is not None:  # only a dense matrix stores zeros
            return int(np.count_nonzero(weights)) // 2
        return self.entry_count // 2

    def to_scipy(self, dtype: DTypeLike = np.float64) -> sparse.csr_array:
        """Return the matrix with its weights as stored. It may share the read-only arrays."""
        indptr, indices, weights = self.rows
        shape = (self.node_count, self.node_count)
        if weights is None:
            weights = np.ones(self.entry_count, dtype)
        if indices is None:
            return sparse.csr_array(weights.reshape(shape), dtype=dtype)
        weights = weights.astype(dtype, copy=False)
        if self.entry_count < 2**31:  # otherwise SciPy converts the indices to int64
            indptr = indptr.astype(np.int32)
        return sparse.csr_array((weights, indices.view(np.int32), indptr), shape=shape)


@dataclass(frozen=True, eq=False, kw_only=True)
class ShardedGraph(Graph):
    """A graph whose rows are on Dask workers. ``rows`` has no entries.

    Attributes
    ----------
    client : distributed.Client
    shards_by_worker : dict
        For each worker address, the futures of consecutive :class:`~faircut.graph.edges.Shard`s.
    row_bounds : ndarray of shape (len(shards_by_worker) + 1,)
        The row range of each worker.
    remote_entry_count : int
    has_remote_weights : bool
    """

    client: Any
    shards_by_worker: dict[str, list[Any]]
    row_bounds: np.ndarray
    remote_entry_count: int
    has_remote_weights: bool

    @property
    def entry_count(self) -> int:
        return self.remote_entry_count

    @property
    def is_weighted(self) -> bool:
        return self.has_remote_weights

    def to_scipy(self, dtype: DTypeLike = np.float64) -> sparse.csr_array:
        raise InputError("This needs the whole graph in one process, but it is on Dask workers.")
