"""Whether detected communities are structure, since modularity finds some in any graph.

Random graphs owe their modularity to fluctuations, and lattices and neighbor graphs to locality.
"""

import numpy as np
from scipy import sparse

from faircut.backends.base import Backend
from faircut.graph.adjacency import as_graph
from faircut.partitioning.cluster_count import (
    Choice,
    evaluate_embedding,
    get_component_count,
)
from faircut.partitioning.leiden import detect_communities
from faircut.partitioning.level import Level
from faircut.partitioning.objectives import Objective
from faircut.partitioning.presets import PRESETS
from faircut.spectral.laplacian import LaplacianVariant
from faircut.spectral.regularization import has_uniform_degrees
from faircut.spectral.solve import Embedder

SUMMARY_RESTART_COUNT = 2
# The low eigenvalues of a geometric graph grow with their index. Those of communities do not.
MIN_GEOMETRIC_EIGENVALUE_RATIO = 1.5
MAX_NULL_NODE_COUNT, MAX_NULL_ENTRY_COUNT, MIN_NULL_NODE_COUNT = 1000, 50_000, 50
MIN_MODULARITY_RATIO = 1.15


def evaluate_summary(summary: Level, rng: np.random.Generator) -> Choice:
    """Return the spectral evidence from the normalized Laplacian, restricted to a coarse level."""
    backend, counts = summary.backend, range(2, max(3, summary.node_count))
    is_regularized = np.zeros(summary.node_count, dtype=bool)
    variant = LaplacianVariant("normalized", backend.graph.degrees, summary.masses, is_regularized)
    embedder = Embedder(backend, get_component_count(counts, summary.node_count), "auto", None, rng)
    embedding = embedder((), variant)
    return evaluate_embedding(backend, embedding, counts, SUMMARY_RESTART_COUNT, rng).choice


def has_structure(
    backend: Backend, choice: Choice, modularity: float, resolution: float, rng: np.random.Generator
) -> bool:
    """Return whether the eigengap is clear, or a non-geometric graph exceeds random modularity."""
    if choice.is_clear:
        return True
    degrees, eigenvalues = backend.graph.degrees, choice.eigenvalues
    # In a neighbor graph of high dimension, degrees vary but have a high minimum.
    is_regular = has_uniform_degrees(degrees) or degrees.min() >= degrees.mean() / 2
    if is_regular and eigenvalues[-1] > MIN_GEOMETRIC_EIGENVALUE_RATIO * eigenvalues[1]:
        return False
    return modularity > MIN_MODULARITY_RATIO * _estimate_random_modularity(backend, resolution, rng)


def _estimate_random_modularity(
    backend: Backend, resolution: float, rng: np.random.Generator
) -> float:
    """Return the modularity found in a configuration model of a sample of the degrees."""
    graph = backend.graph
    counts = backend.count_internal_neighbors(np.zeros(graph.node_count, dtype=np.int32))
    if graph.is_weighted:  # unequal weights act like fewer neighbors
        maxima = backend.compute_max_edge_weights().clip(1e-300)
        counts = np.rint(np.sqrt(counts * graph.degrees / maxima)).astype(np.int32)
    counts = counts[counts > 0]
    sample_size = np.clip(
        MAX_NULL_ENTRY_COUNT / counts.mean(), MIN_NULL_NODE_COUNT, MAX_NULL_NODE_COUNT
    )
    counts = rng.permutation(counts)[: int(sample_size)]
    stubs = rng.permutation(np.repeat(np.arange(len(counts)), counts))
    edges = stubs[: len(stubs) // 2 * 2].reshape(2, -1)
    edges = edges[:, edges[0] != edges[1]]
    if not edges.size:
        return 0.0
    matrix = sparse.csr_array((np.ones(edges.shape[1]), edges), shape=(len(counts),) * 2)
    null = as_graph(matrix + matrix.T, backend.context)
    level = Level.from_backend(backend.bind(null), null.degrees, None)
    objective = Objective.from_name("modularity", null.degrees.sum(), 1, resolution)
    return (
        1 - 2 * detect_communities(level, objective, PRESETS["fast"], rng).cost / null.degrees.sum()
    )
