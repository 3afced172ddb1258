"""Rules between nodes: pairs that stay together or apart, and choices of which one must be met."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse

from faircut.core.errors import InputError


@dataclass(frozen=True, eq=False)
class Pairs:
    """Must-link and cannot-link pairs of node indices, each of shape (pair_count, 2)."""

    node_count: int
    must_link: np.ndarray
    cannot_link: np.ndarray

    def __len__(self) -> int:
        return len(self.must_link) + len(self.cannot_link)

    @cached_property
    def unit_ids(self) -> np.ndarray:
        """Each node's *unit*: its connected component under the must-link pairs."""
        if not len(self.must_link):
            return np.arange(self.node_count, dtype=np.int32)
        from scipy.sparse.csgraph import connected_components  # slow to import

        return connected_components(build_pair_adjacency(self.must_link, self.node_count))[1]

    @cached_property
    def cannot_link_adjacency(self) -> sparse.csr_array:
        return build_pair_adjacency(self.cannot_link, self.node_count)

    def contract_nodes(self, coarse_ids: np.ndarray, coarse_count: int) -> Self:
        must_link = coarse_ids[self.must_link]
        must_link = must_link[must_link[:, 0] != must_link[:, 1]]
        return type(self)(coarse_count, must_link, coarse_ids[self.cannot_link])


@dataclass(frozen=True, eq=False)
class Choices:
    """Each node ``owners[i]`` needs one of the nodes of ``targets[i]`` in its cluster.

    Attributes
    ----------
    owners : ndarray of shape (choice_count,)
    targets : csr_array of shape (choice_count, node_count)
    is_required : bool
        Otherwise, the number of unmet choices is only minimized.
    """

    owners: np.ndarray
    targets: sparse.csr_array
    is_required: bool

    @classmethod
    def from_matrix(cls, matrix: sparse.csr_array, is_required: bool) -> Self:
        """Take the choices of each node from its row. Ignore the diagonal and zeros."""
        entries = matrix.tocoo()
        is_choice = (entries.row != entries.col) & (entries.data != 0)
        owners, rows = np.unique(entries.row[is_choice], return_inverse=True)
        targets = _build_pattern(rows, entries.col[is_choice], (len(owners), matrix.shape[1]))
        return cls(owners.astype(np.int32), targets, is_required)

    def __len__(self) -> int:
        return len(self.owners)

    def count_met_targets(self, labels: np.ndarray) -> np.ndarray:
        """Return the number of each choice's targets that share its owner's cluster."""
        rows = np.repeat(np.arange(len(self)), np.diff(self.targets.indptr))
        is_met = labels[self.targets.indices] == labels[self.owners][rows]
        return np.bincount(rows[is_met], minlength=len(self))

    def find_unmet_owners(self, labels: np.ndarray) -> np.ndarray:
        return self.owners[self.count_met_targets(labels) == 0]

    def select(self, indices: np.ndarray) -> Self:
        return type(self)(self.owners[indices], self.targets[indices], self.is_required)

    def contract_nodes(self, coarse_ids: np.ndarray, coarse_count: int) -> Self:
        """Drop the choices that are met inside a coarse node."""
        if not len(self):
            return type(self)(self.owners, sparse.csr_array((0, coarse_count)), self.is_required)
        remaining = self.select(np.flatnonzero(self.count_met_targets(coarse_ids) == 0))
        entries = remaining.targets.tocoo()
        shape = (len(remaining), coarse_count)
        targets = _build_pattern(entries.row, coarse_ids[entries.col], shape)
        return type(self)(coarse_ids[remaining.owners], targets, self.is_required)


def build_pair_adjacency(pairs: np.ndarray, node_count: int) -> sparse.csr_array:
    return _build_pattern(pairs.ravel(), pairs[:, ::-1].ravel(), (node_count, node_count))


def _build_pattern(
    rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]
) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(rows), dtype=bool), (rows, columns)), shape=shape)


def resolve_pairs(
    parameter: str, pairs: Any, node_count: int, names: Sequence[Hashable] | None
) -> np.ndarray:
    """Convert pairs of node names, or of indices if there are no names, to an index array."""
    if pairs is None:
        return np.empty((0, 2), dtype=np.int32)
    try:
        rows = np.asarray(pairs).tolist() if hasattr(pairs, "shape") else pairs
        endpoints = [endpoint for first, second in rows for endpoint in (first, second)]
        distinct = set(endpoints)
    except TypeError, ValueError:
        raise InputError(f"{parameter} must be a list of pairs of nodes.") from None
    if names is None:
        indices: dict[Any, Any] = {
            endpoint: endpoint
            for endpoint in distinct
            if isinstance(endpoint, int | np.integer) and 0 <= endpoint < node_count
        }
    else:
        indices = {name: index for index, name in enumerate(names) if name in distinct}
    for endpoint in endpoints:
        if endpoint not in indices:
            expected = f"an index below {node_count:,}" if names is None else "the name of a node"
            raise InputError(f"{parameter} has {endpoint!r}, which is not {expected}.")
    return np.array([indices[endpoint] for endpoint in endpoints], dtype=np.int32).reshape(-1, 2)
