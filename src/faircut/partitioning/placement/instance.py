"""Convert constraints and edges to the arrays that the local search reads."""

import numpy as np
from scipy import sparse

from faircut.constraints.model import Constraints
from faircut.partitioning.placement.state import (
    MAX_PRICE,
    UNLIMITED,
    Instance,
    Relations,
    SparseRows,
)

# Below MAX_PRICE, so that required rules prevail over optional choices.
MAX_OPTIONAL_CHOICE_PRICE = 30.0


def build_instance(
    constraints: Constraints, edges: sparse.csr_array, volumes: np.ndarray | None = None
) -> Instance:
    """Convert constraints without must-link pairs. ``edges`` may have rows for the anchors."""
    node_count, cluster_count = constraints.node_count, constraints.cluster_count
    choices, pins = constraints.choices, constraints.pinned_labels
    is_pinned = np.ones(node_count + cluster_count, dtype=bool)
    is_pinned[:node_count] = False if pins is None else pins >= 0
    own_choices = sparse.csr_array(
        (np.ones(len(choices)), (choices.owners, np.arange(len(choices)))),
        shape=(node_count, len(choices)),
    )
    relations = Relations(
        convert_rows(constraints.pairs.cannot_link_adjacency),
        convert_rows(own_choices),
        convert_rows(choices.targets.T.tocsr()),
        convert_rows(choices.targets),
        choices.owners.astype(np.int32),
    )
    initial_counts = constraints.initial_counts
    if initial_counts is None:
        initial_counts = sparse.csr_array((node_count, cluster_count))
    return Instance(
        convert_rows(edges, len(is_pinned)),
        np.zeros(node_count) if volumes is None else volumes,
        is_pinned,
        constraints.loads.rows,
        convert_rows(constraints.loads.matrix),
        constraints.bounds,
        relations,
        convert_rows(initial_counts),
        min(UNLIMITED, UNLIMITED if constraints.max_moves is None else int(constraints.max_moves)),
        MAX_PRICE if choices.is_required else MAX_OPTIONAL_CHOICE_PRICE,
    )


def connect_anchors(affinities: sparse.csr_array) -> sparse.csr_array:
    """Return the edges between nodes and anchors, for affinities of shape (node_count, k)."""
    node_count, transposed = affinities.shape[0], affinities.T.tocsr()
    indptr = np.r_[affinities.indptr, np.int64(affinities.nnz) + transposed.indptr[1:]]
    indices = np.r_[node_count + affinities.indices, transposed.indices]
    shape = (sum(affinities.shape),) * 2
    return sparse.csr_array((np.r_[affinities.data, transposed.data], indices, indptr), shape)


def convert_rows(matrix: sparse.csr_array, row_count: int = 0) -> SparseRows:
    """Return the arrays in the types that the kernels are compiled for, padded with empty rows."""
    padding = np.full(max(row_count - matrix.shape[0], 0), matrix.nnz, dtype=np.int64)
    return SparseRows(
        np.concatenate([matrix.indptr, padding]),
        np.require(matrix.indices, np.int32, ["C", "W"]),
        np.require(matrix.data, np.float64, ["C", "W"]),
    )
