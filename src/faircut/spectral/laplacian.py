"""The variants of the Laplacian.

Each variant is the eigenproblem (diagonal − W) h = λ M h. With τ the mean degree:

============  ============  ============
variant       diagonal      mass M
============  ============  ============
unnormalized  D             I
normalized    D             D
regularized   D + τI        D + τI
============  ============  ============

In a weighted graph, τ follows each node's maximum edge weight. It is larger at an edge far above
the mean weight, whose endpoints would otherwise have their own eigenvector, and smaller where all
edges are below the mean weight, so that it does not dominate a community of low weights.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from faircut.backends.base import Backend

HEAVY_EDGE_FACTOR = 4
MIN_MASS = 1e-280


@dataclass(frozen=True, eq=False)
class LaplacianVariant:
    """The two diagonal matrices of a variant, and a mask of the nodes that are regularized."""

    name: str
    diagonal: np.ndarray
    mass: np.ndarray
    is_regularized: np.ndarray

    @classmethod
    def from_name(
        cls, backend: Backend, name: str, is_regularized: np.ndarray | None = None
    ) -> Self:
        graph = backend.graph
        degrees = graph.degrees
        if is_regularized is None:
            is_regularized = np.full(graph.node_count, name == "regularized")
        if name == "unnormalized":
            return cls(name, degrees, np.ones(graph.node_count), is_regularized)
        mass = diagonal = degrees
        if is_regularized.any():
            mass = diagonal = degrees + _compute_regularizers(backend) * is_regularized
        if diagonal.min() < MIN_MASS:
            # An isolated node is an ordinary component, with the mass of one average edge.
            mass = np.where(diagonal < MIN_MASS, _compute_mean_weight(backend), diagonal)
        return cls(name, diagonal, mass, is_regularized)

    @property
    def is_shifted(self) -> bool:
        """Whether every node is regularized, which bounds the spectrum away from 0."""
        return bool(self.is_regularized.all())


def compute_relative_weights(backend: Backend) -> np.ndarray:
    """Return each node's maximum edge weight over the mean edge weight; 1 for an isolated node."""
    maxima = backend.compute_max_edge_weights()
    return np.where(maxima > 0, maxima / _compute_mean_weight(backend), 1.0)


def _compute_mean_weight(backend: Backend) -> float:
    return backend.graph.degrees.sum() / (2 * backend.graph.edge_count)


def _compute_regularizers(backend: Backend) -> np.ndarray:
    """Return each node's τ."""
    relative_weights = compute_relative_weights(backend)
    return np.maximum(
        backend.graph.degrees.mean() * np.minimum(relative_weights, 1),
        HEAVY_EDGE_FACTOR * _compute_mean_weight(backend) * (relative_weights - 1),
    )
