"""The fitted state that prediction needs. Its field names are part of the saved model format."""

from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from faircut.affinity.parameters import AffinityParameters
from faircut.constraints.clusters import parse_cluster_sizes
from faircut.constraints.node_data import NodeData
from faircut.core.parameters import ClusterParameters
from faircut.core.validation import is_integer
from faircut.pipeline.membership import Membership, PlainValue, to_plain_value
from faircut.pipeline.prediction import CentroidPredictor, EdgePredictor, NeighborPredictor
from faircut.pipeline.result import Clustering
from faircut.preprocessing.plan import Plan
from faircut.runtime.context import RunContext
from faircut.runtime.memory import require_memory

type Predictor = CentroidPredictor | NeighborPredictor | EdgePredictor

# The costs, and two temporaries of the same shape.
BYTES_PER_COST = 24


@dataclass(frozen=True, eq=False, kw_only=True)
class Model:
    """Arrays and plain values only. It holds no node's id or group.

    Attributes
    ----------
    affinity_parameters : dict
        The scalar fields of the fit's AffinityParameters.
    feature_count, feature_names
        Of the matrix that :meth:`predict_labels` takes; the names only if it had any.
    plan : Plan or None
        The preprocessing that turns a table into that matrix.
    """

    parameters: ClusterParameters
    affinity_parameters: dict[str, PlainValue]
    cluster_count: int
    cluster_names: tuple[PlainValue, ...] | None
    objective: str
    balance: float | None
    balance_met: bool
    membership: Membership
    predictor: Predictor
    feature_count: int
    feature_names: tuple[str, ...] | None = None
    plan: Plan | None = None

    @property
    def attribute_names(self) -> list[str]:
        return list(self.membership.groups)

    def predict_labels(self, matrix: Any, nodes: NodeData, context: RunContext) -> np.ndarray:
        """Return cluster indices that keep the size limits and, given groups, ``min_balance``."""
        require_memory(
            BYTES_PER_COST * nodes.node_count * self.cluster_count,
            f"Assigning {nodes.node_count:,} samples to {self.cluster_count:,} clusters",
            "Predict them in smaller batches.",
        )
        parameters, membership = self.parameters, self.membership
        if parameters.min_balance is None:
            nodes = replace(nodes, attributes=())
        with context:
            costs = self.predictor.compute_costs(matrix, self.cluster_count, context)
            if not (nodes.attributes or parameters.has_size_limits):
                return costs.argmin(axis=1)
            from faircut.partitioning.placement import assign_new_nodes

            population = membership.append_nodes(nodes)
            return assign_new_nodes(
                costs,
                population,
                membership.labels,
                membership.counts,
                parameters,
                context,
                minimize_moves=not isinstance(self.predictor, CentroidPredictor),
            )


def build_model(
    clustering: Clustering,
    nodes: NodeData,
    parameters: ClusterParameters,
    plan: Plan | None = None,
    affinity: AffinityParameters | None = None,
) -> Model:
    predictor, feature_count = _build_predictor(clustering)
    names = clustering.cluster_names
    return Model(
        parameters=to_plain_parameters(parameters),
        affinity_parameters=_get_scalar_fields(affinity) if affinity else {},
        cluster_count=int(clustering.cluster_count),
        cluster_names=None if names is None else tuple(map(to_plain_value, names)),
        objective=clustering.objective,
        balance=None if clustering.balance is None else float(clustering.balance),
        balance_met=bool(clustering.balance_met),
        membership=Membership.from_labels(clustering.labels, nodes),
        predictor=predictor,
        feature_count=feature_count,
        plan=plan,
    )


def to_plain_parameters(parameters: ClusterParameters) -> ClusterParameters:
    """Replace NumPy scalars, generators and arbitrary containers with serializable values."""
    values: dict[str, Any] = _get_scalar_fields(parameters)
    if not is_integer(parameters.random_state):
        values["random_state"] = None
    if parameters.cluster_sizes is not None:
        names, ranges = parse_cluster_sizes(parameters.cluster_sizes)
        pairs = list(map(tuple, ranges.tolist()))
        values["cluster_sizes"] = dict(zip(map(str, names), pairs, strict=True)) if names else pairs
    return replace(parameters, **values)


def _get_scalar_fields(instance: Any) -> dict[str, PlainValue]:
    values = {field.name: getattr(instance, field.name) for field in fields(instance)}
    return {name: to_plain_value(value) for name, value in values.items() if np.isscalar(value)}


def _build_predictor(clustering: Clustering) -> tuple[Predictor, int]:
    """Return the predictor, and the number of columns that it expects."""
    labels, state = clustering.labels.astype(np.int32), clustering.affinity_state
    if clustering.centroids and (space := clustering.feature_space):
        return CentroidPredictor(space, clustering.centroids), len(space.center)
    if state:
        predictor = NeighborPredictor(state.points, int(state.neighbor_count), labels)
        return predictor, len(state.points.space.center)
    return EdgePredictor(labels), len(labels)
