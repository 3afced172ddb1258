"""Breadth-first reordering of the nodes, which improves memory locality in the sparse product.

In a graph of high diameter, each level of the search is small enough for the cache.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from numpy import ndarray

from faircut.backends.base import Backend
from faircut.constraints.groups import Attribute
from faircut.graph.structure import Graph, as_rows
from faircut.runtime.chunks import split_rows, split_sparse_rows
from faircut.runtime.compilation import kernel
from faircut.spectral.laplacian import LaplacianVariant
from faircut.spectral.operator import Operator

# A smaller graph fits in the cache in any order, and one of lower depth in none.
MIN_NODE_COUNT, MIN_DEPTH = 10_000, 30


class Ordering:
    """The node order in which the solvers work. It is the input order unless another is faster."""

    def __init__(self, backend: Backend, allow_reordering: bool) -> None:
        self._backend, graph = backend, backend.graph
        # The input node at each index, and the inverse permutation.
        self._permutations: tuple[ndarray, ndarray] | None = None
        is_large = graph.rows[1] is not None and graph.node_count >= MIN_NODE_COUNT
        if allow_reordering and is_large and backend.components.depth >= MIN_DEPTH:
            components = backend.components
            order = components.order
            assert order is not None
            inverse, identity = np.empty_like(order), np.arange(len(order), dtype=order.dtype)
            inverse[order] = identity
            self._permutations = order, inverse
            self._backend = backend.bind(self._permute_graph(order, inverse))
            labels = self._take_rows(components.labels, order)
            self._backend.components = replace(components, labels=labels, order=identity)

    def create_operator(
        self, attributes: Sequence[Attribute], variant: LaplacianVariant
    ) -> Operator:
        """Return the operator in solver order, for arguments in input order."""
        if self._permutations:
            permute = partial(self._take_rows, indices=self._permutations[0])
            attributes = [replace(each, codes=permute(each.codes)) for each in attributes]
            variant = replace(
                variant,
                diagonal=permute(variant.diagonal),
                mass=permute(variant.mass),
                is_regularized=permute(variant.is_regularized),
            )
        return Operator(self._backend, attributes, variant)

    def restore_order(self, vectors: ndarray) -> ndarray:
        """Return the rows of ``vectors`` in input order."""
        return self._take_rows(vectors, self._permutations[1]) if self._permutations else vectors

    def _take_rows(self, array: ndarray, indices: ndarray) -> ndarray:
        out = np.empty(array.shape, array.dtype)

        def take_range(start: int, stop: int) -> None:
            out[start:stop] = array.take(indices[start:stop], axis=0)

        self._backend.context.run_chunks(take_range, split_rows(len(out), 8))
        return out

    def _permute_graph(self, order: ndarray, inverse: ndarray) -> Graph:
        graph = self._backend.graph
        indptr = np.r_[0, np.cumsum(self._take_rows(np.diff(graph.rows[0]), order))]
        indices = np.empty(graph.entry_count, dtype=np.int32)
        weights = None if graph.rows[2] is None else np.empty_like(graph.rows[2])
        task = partial(_permute_rows, *graph.rows, order, inverse, indptr, indices, weights)
        self._backend.context.run_chunks(task, split_sparse_rows(indptr))
        degrees = self._take_rows(graph.degrees, order)
        return Graph(as_rows(indptr, indices, weights), degrees, graph.weight_unit)


@kernel
def _permute_rows(
    indptr: ndarray,
    indices: ndarray,
    weights: ndarray | None,
    order: ndarray,
    inverse: ndarray,
    new_indptr: ndarray,
    new_indices: ndarray,
    new_weights: ndarray,
    start: int,
    stop: int,
) -> None:
    for row in range(start, stop):
        offset = indptr[order[row]] - new_indptr[row]
        for entry in range(new_indptr[row], new_indptr[row + 1]):
            new_indices[entry] = inverse[indices[entry + offset]]
            if weights is not None:
                new_weights[entry] = weights[entry + offset]
