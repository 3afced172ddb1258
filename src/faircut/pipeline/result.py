"""The result of a fit."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np

from faircut.affinity.construction import AffinityState
from faircut.affinity.space import FeatureSpace
from faircut.constraints.groups import Attribute
from faircut.graph.structure import Graph
from faircut.partitioning.cluster_count import Choice
from faircut.partitioning.inertia.centroids import Centroids
from faircut.spectral.solve import Embedding


@dataclass(frozen=True, kw_only=True)
class Clustering:
    """Labels, and how they were computed.

    Attributes
    ----------
    labels : ndarray of shape (node_count,)
        From 0 to ``cluster_count - 1``; by descending size unless the constraints tell clusters
        apart.
    cluster_names : tuple or None
        The user's name for each label, if clusters are named.
    objective : str
        The objective that was optimized; never "auto".
    graph : Graph or None
        None for a table for which no affinity graph was built.
    embedding : Embedding or None
        None if the fit computed no embedding of the whole graph.
    attributes : tuple of Attribute
        The balanced attributes, including their combination if that was requested.
    balance : float or None
        The minimum over the attributes.
    choice : Choice or None
        The evidence for an automatically selected number of clusters.
    affinity_state : AffinityState or None
        For a table that was clustered through its affinity graph.
    centroids : Centroids or None
        For the inertia and mixture objectives, in the coordinates of ``feature_space``.
    objective_reason : str or None
        Why objective="auto" selected ``objective``.
    """

    labels: np.ndarray
    cluster_count: int
    cluster_names: tuple[Hashable, ...] | None = None
    objective: str
    graph: Graph | None
    embedding: Embedding | None
    attributes: tuple[Attribute, ...]
    balance: float | None
    balance_met: bool
    choice: Choice | None = None
    affinity_state: AffinityState | None = None
    centroids: Centroids | None = None
    feature_space: FeatureSpace | None = None
    objective_reason: str | None = None
