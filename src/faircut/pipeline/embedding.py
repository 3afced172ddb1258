"""The fair spectral embedding as a public function."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from faircut.backends.selection import create_backend, load_graph
from faircut.constraints.groups import Attribute
from faircut.constraints.sensitive_features import as_attributes
from faircut.core.parameters import LAPLACIAN_VARIANTS, ClusterParameters
from faircut.core.validation import validate_choice, validate_positive_integer
from faircut.graph.structure import Graph
from faircut.pipeline.diagnostics import (
    validate_cluster_count,
    warn_about_single_groups,
    warn_if_not_converged,
)
from faircut.runtime.context import RunContext
from faircut.spectral.regularization import compute_embedding
from faircut.spectral.solve import Embedder, Embedding


def fair_embedding(
    adjacency: Any,
    n_components: int = 8,
    *,
    sensitive_features: Any = None,
    laplacian: str = "normalized",
    eigen_solver: str = "auto",
    eigen_tol: float | None = None,
    random_state: Any = None,
    n_jobs: int | None = None,
    device: str = "cpu",
) -> Embedding:
    """Compute the lowest eigenpairs of a graph's Laplacian, subject to the fairness constraint.

    Parameters
    ----------
    adjacency : sparse matrix, array of shape (n_nodes, n_nodes), or networkx graph
    n_components : int
        The number of eigenpairs.
    laplacian : {"normalized", "unnormalized", "regularized"}
    sensitive_features, eigen_solver, eigen_tol, random_state, n_jobs, device
        As for :class:`FairSpectralClustering`.

    Returns
    -------
    Embedding
        With ``vectors``, ``eigenvalues`` and ``converged``.
    """
    validate_positive_integer("n_components", n_components)
    validate_choice("laplacian", laplacian, LAPLACIAN_VARIANTS)
    parameters = ClusterParameters(
        n_clusters=n_components,
        laplacian=laplacian,
        eigen_solver=eigen_solver,
        eigen_tol=eigen_tol,
        device=device,
        random_state=random_state,
    )
    with RunContext(n_jobs) as context:
        graph = load_graph(adjacency, context, device)
        attributes = as_attributes(sensitive_features, graph.node_count, graph.names)
        warn_about_single_groups(attributes, context)
        validate_cluster_count(graph.node_count, n_components)
        return embed_graph(graph, attributes, parameters, context)


def embed_graph(
    graph: Graph,
    attributes: Sequence[Attribute],
    parameters: ClusterParameters,
    context: RunContext,
) -> Embedding:
    """Compute ``n_components`` eigenpairs, or by default ``n_clusters``."""
    component_count = parameters.n_components or int(parameters.n_clusters)
    backend, rng = create_backend(graph, context, parameters.device), parameters.create_generator()
    embedder = Embedder(
        backend, component_count, parameters.eigen_solver, parameters.eigen_tol, rng
    )
    embed = partial(embedder, attributes)
    with context:
        _, embedding = compute_embedding(backend, embed, parameters.laplacian)
    warn_if_not_converged(embedding, context)
    return embedding
