"""Fairness and cut measures of a clustering.

Labels may be any sortable values. The fairness measures exclude nodes of unknown group, and for
several attributes return the minimum.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from faircut.backends.base import Backend
from faircut.backends.selection import create_backend, load_graph
from faircut.constraints.alignment import NodeNames, align_column
from faircut.constraints.groups import Attribute, compute_table_balance, factorize
from faircut.constraints.node_data import as_sample_weight
from faircut.constraints.sensitive_features import as_attributes
from faircut.core.errors import InputError
from faircut.runtime.context import RunContext


def balance(labels: Any, sensitive_features: Any, *, sample_weight: Any = None) -> float:
    """Measure how closely every cluster's group shares match the population's, from 0 to 1.

    It is the minimum, over clusters and groups, of q/r and r/q, where the group has the share q of
    the cluster and r of all nodes. A cluster with no member of known group scores 0.

    Parameters
    ----------
    labels : array-like of shape (n_nodes,)
    sensitive_features : array-like of shape (n_nodes,) or (n_nodes, n_attributes)
    sample_weight : array-like of shape (n_nodes,), default=None
    """
    return _compute_minimum(compute_table_balance, labels, sensitive_features, sample_weight)


def average_count_ratio(
    labels: Any, sensitive_features: Any, *, sample_weight: Any = None
) -> float:
    """Divide each cluster's smallest group count by its largest, and average over the clusters.

    Kleindessner et al. plot this under the name "balance". Takes the arguments of `balance`.
    """
    return _compute_minimum(compute_table_count_ratio, labels, sensitive_features, sample_weight)


def selection_rate_ratio(
    labels: Any, sensitive_features: Any, *, sample_weight: Any = None
) -> float:
    """Divide a cluster's lowest group selection rate by its highest, and take the minimum.

    The four-fifths rule requires at least 0.8. Takes the arguments of `balance`.
    """
    return _compute_minimum(
        compute_table_selection_rate_ratio, labels, sensitive_features, sample_weight
    )


def ratio_cut(adjacency: Any, labels: Any) -> float:
    """Sum, over the clusters, the cut weight divided by the number of nodes.

    Parameters
    ----------
    adjacency : sparse matrix, array of shape (n_nodes, n_nodes), or networkx graph
    labels : array-like of shape (n_nodes,)
        For a graph with named nodes, a dict or a pandas Series is matched by name.
    """
    return _measure_input_cut(adjacency, labels).ratio_cut


def normalized_cut(adjacency: Any, labels: Any) -> float:
    """Sum, over the clusters, the cut weight divided by the volume.

    A cluster of isolated nodes contributes 0. Takes the arguments of `ratio_cut`.
    """
    return _measure_input_cut(adjacency, labels).normalized_cut


def modularity(adjacency: Any, labels: Any) -> float:
    """Subtract the expected from the actual fraction of edge weight inside clusters.

    Takes the arguments of `ratio_cut`.
    """
    return _measure_input_cut(adjacency, labels).modularity


def misplacement_error(true_labels: Any, labels: Any) -> float:
    """Compute the fraction of misassigned nodes under the best one-to-one matching of clusters.

    Parameters
    ----------
    true_labels, labels : array-like of shape (n_nodes,)
    """
    from scipy.optimize import linear_sum_assignment  # slow to import

    true_codes, true_names = encode_labels(true_labels)
    codes, names = encode_labels(labels, len(true_codes), get_node_names(true_labels))
    overlap = Attribute("", tuple(names), codes).count_members(true_codes, len(true_names))
    matched_count = overlap[linear_sum_assignment(overlap, maximize=True)].sum()
    return float((len(codes) - matched_count) / len(codes))


class CutMeasures(NamedTuple):
    """The measures that one pass over the edges yields."""

    ratio_cut: float
    normalized_cut: float
    modularity: float
    share_inside: float


def measure_cut(backend: Backend, labels: Any) -> CutMeasures:
    graph = backend.graph
    codes, clusters = encode_labels(labels, graph.node_count, graph.names)
    cuts, volumes = backend.compute_cluster_cuts(codes, len(clusters))
    total_volume = volumes.sum() or 1.0
    share_inside = (volumes.sum() - cuts.sum()) / total_volume
    return CutMeasures(
        ratio_cut=float((cuts / np.bincount(codes)).sum() * graph.weight_unit),
        normalized_cut=float(_divide_or_zero(cuts, volumes).sum()),
        modularity=float(share_inside - ((volumes / total_volume) ** 2).sum()),
        share_inside=float(share_inside),
    )


def compute_table_count_ratio(table: np.ndarray) -> float:
    """Compute `average_count_ratio` from a contingency table."""
    return float(_divide_or_zero(table.min(axis=1), table.max(axis=1)).mean())


def compute_table_selection_rate_ratio(table: np.ndarray) -> float:
    """Compute `selection_rate_ratio` from a contingency table."""
    return float(compute_cluster_selection_rate_ratios(table).min())


def compute_cluster_selection_rate_ratios(table: np.ndarray) -> np.ndarray:
    """Compute each cluster's selection-rate ratio from a contingency table."""
    table = table[:, table.any(axis=0)]
    rates = table / table.sum(axis=0)
    return _divide_or_zero(rates.min(axis=1), rates.max(axis=1))


def get_node_names(labels: Any) -> NodeNames:
    """Return the keys of a dict or the index of a pandas Series, or None for other inputs."""
    return list(labels.keys()) if hasattr(labels, "keys") else None


def encode_labels(
    labels: Any, node_count: int | None = None, names: NodeNames = None
) -> tuple[np.ndarray, Sequence]:
    """Return each node's cluster index, in the order of ``names``, and the distinct labels."""
    if isinstance(labels, Attribute):
        return labels.codes, labels.values
    if names is None and (keys := get_node_names(labels)) is not None:
        # Keys that are a permutation of the node indices identify unnamed nodes.
        is_permutation = node_count is not None and set(keys) == set(range(node_count))
        names = range(len(keys)) if is_permutation else keys
    values = align_column("labels", labels, names)
    if len(values) == 0 or node_count not in (None, len(values)):
        expected = "node" if node_count is None else f"of {node_count:,} nodes"
        raise InputError(f"Expected one label for each {expected}; got {len(values):,}.")
    try:
        distinct, codes = factorize(values)
        if (distinct != distinct).any() or distinct[0] is None:
            raise TypeError
    except TypeError:
        raise InputError("Some labels are missing, or they mix numbers and text.") from None
    return codes, distinct.tolist()


def _measure_input_cut(adjacency: Any, labels: Any) -> CutMeasures:
    context = RunContext()
    return measure_cut(create_backend(load_graph(adjacency, context), context), labels)


def _divide_or_zero(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    return np.divide(numerator, denominator, out=np.zeros(numerator.shape), where=denominator > 0)


def _compute_minimum(
    measure: Callable[[np.ndarray], float], labels: Any, sensitive_features: Any, sample_weight: Any
) -> float:
    codes, clusters = encode_labels(labels)
    names = get_node_names(labels)
    attributes = as_attributes(sensitive_features, len(codes), names)
    if not attributes:
        raise InputError("sensitive_features is required; got None.")
    weights = as_sample_weight(sample_weight, len(codes), names)
    return min(measure(each.count_members(codes, len(clusters), weights)) for each in attributes)
