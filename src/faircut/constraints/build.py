"""Build the constraints of a fit, and reject the conflicts that need no search."""

import itertools

import numpy as np
from scipy import sparse

from faircut.constraints.class_program import MAX_CLUSTER_COUNT
from faircut.constraints.clusters import compute_size_bounds, encode_labels, resolve_cluster_names
from faircut.constraints.conflicts import (
    Rule,
    create_conflict_error,
    create_pair_rule,
    create_pin_rule,
)
from faircut.constraints.loads import build_loads, select_attributes
from faircut.constraints.model import Constraints
from faircut.constraints.node_data import NodeData
from faircut.constraints.pairs import Choices, Pairs, build_pair_adjacency
from faircut.core.errors import InputError
from faircut.core.parameters import ClusterParameters
from faircut.runtime.memory import require_memory

# The searches keep several arrays of shape (cluster_count, column_count).
BYTES_PER_CLUSTER_LOAD = 64


def build_constraints(
    nodes: NodeData, parameters: ClusterParameters, cluster_count: int
) -> Constraints:
    """Combine the per-node inputs and the parameters.

    With ``keep_a_neighbour``, the choices are ``nodes.choices``. They are required if
    ``parameters.directed`` is set. Raise RuleConflictError for a conflict that needs no search.
    """
    node_count = nodes.node_count
    if cluster_count > node_count:
        raise InputError(f"{node_count:,} nodes cannot form {cluster_count:,} clusters.")
    attributes = select_attributes(nodes, parameters) if parameters.min_balance else ()
    loads = build_loads(nodes, attributes, cluster_count)
    require_memory(
        BYTES_PER_CLUSTER_LOAD * cluster_count * len(loads.bases),
        f"Balancing {len(loads.groups.columns):,} groups in {cluster_count:,} clusters",
        "Merge rare groups, or use fewer clusters.",
    )
    size_bounds = compute_size_bounds(nodes, parameters, cluster_count) / loads.weight_unit
    names = resolve_cluster_names(nodes, parameters, cluster_count)
    initial_labels = encode_labels("initial_labels", nodes.initial_labels, names, cluster_count)
    initial_counts = None
    if initial_labels is not None:
        members = np.flatnonzero(initial_labels >= 0)
        entries = (np.ones(len(members)), (members, initial_labels[members]))
        initial_counts = sparse.csr_array(entries, shape=(node_count, cluster_count))
    elif parameters.max_moves is not None:
        raise InputError(f"max_moves={parameters.max_moves} requires initial_labels.")
    choices = nodes.choices
    if choices is None or not parameters.keep_a_neighbour:
        choices = sparse.coo_array((node_count, node_count))
    must_link, cannot_link = (
        np.asarray([] if pairs is None else pairs, dtype=np.int32).reshape(-1, 2)
        for pairs in (nodes.must_link, nodes.cannot_link)
    )
    constraints = Constraints(
        loads,
        size_bounds,
        parameters.min_balance,
        np.full(len(loads.groups.columns), float(parameters.min_balance or 0)),
        dict.fromkeys(loads.mean_columns, float(parameters.max_mean_difference)),
        Pairs(node_count, must_link, cannot_link),
        Choices.from_matrix(choices, parameters.directed),
        encode_labels("pinned_labels", nodes.pinned_labels, names, cluster_count),
        initial_counts,
        parameters.max_moves,
        names,
        nodes.names,
    )
    _validate_sizes(constraints)
    np.minimum(size_bounds, constraints.total_size, out=size_bounds)
    if rules := _find_unit_conflict(constraints) or _find_oversized_unit(constraints):
        raise create_conflict_error(rules, cluster_count, nodes.names)
    return constraints


def _validate_sizes(constraints: Constraints) -> None:
    unit = constraints.loads.weight_unit
    lower, upper = constraints.size_bounds.T * unit
    total = constraints.total_size * unit
    actual = "the sample weights sum to" if constraints.loads.is_weighted else "the node count is"
    if lower.sum() > total * (1 + 1e-12):
        text = f"the minimum sizes sum to {lower.sum():,.10g}, but {actual} {total:,.10g}"
    elif upper.sum() < total * (1 - 1e-12):
        text = f"the maximum sizes sum to {upper.sum():,.10g}, but {actual} {total:,.10g}"
    elif (lower > upper).any():
        cluster = int(np.argmax(lower > upper))
        text = (
            f"cluster {constraints.get_cluster_name(cluster)} has a minimum size of "
            f"{lower[cluster]:,.10g} and a maximum size of {upper[cluster]:,.10g}"
        )
    else:
        return
    raise create_conflict_error([Rule("sizes", text)], constraints.cluster_count, None)


def _find_unit_conflict(constraints: Constraints) -> list[Rule]:
    """Return the rules by which two nodes of one unit must be in different clusters, if any."""
    pairs, pins, names = constraints.pairs, constraints.pinned_labels, constraints.node_names
    if not len(pairs):
        return []
    for pair in pairs.cannot_link[np.equal(*pairs.unit_ids[pairs.cannot_link.T])]:
        path = _find_path(constraints, pair[0], pair[1:])
        return [create_pair_rule("apart", pair, names), *_create_path_rules(constraints, path)]
    if pins is not None:
        pinned = np.flatnonzero(pins >= 0)
        unit_pins = np.full(constraints.node_count, -1)
        unit_pins[pairs.unit_ids[pinned]] = pins[pinned]
        for node in pinned[unit_pins[pairs.unit_ids[pinned]] != pins[pinned]]:
            path = _find_path(constraints, node, pinned[pins[pinned] != pins[node]])
            path = _find_path(constraints, path[0], pinned[pins[pinned] != pins[path[0]]])
            rules = [
                create_pin_rule(end, constraints.get_cluster_name(pins[end]), names)
                for end in (path[0], path[-1])
            ]
            return rules + _create_path_rules(constraints, path)
    return []


def _find_oversized_unit(constraints: Constraints) -> list[Rule]:
    """Return must-link pairs that join more than a cluster holds, if no program would find them."""
    pairs, sizes = constraints.pairs, constraints.loads.sizes
    if not len(pairs.must_link) or constraints.cluster_count <= MAX_CLUSTER_COUNT:
        return []
    unit_sizes, max_size = np.bincount(pairs.unit_ids, sizes), constraints.size_bounds[:, 1].max()
    if unit_sizes.max() <= max_size:
        return []
    order, predecessors = _traverse_unit(constraints, int(unit_sizes[pairs.unit_ids].argmax()))
    members = order[1 : np.searchsorted(np.cumsum(sizes[order]), max_size, side="right") + 1]
    text = f"no cluster may be larger than {max_size * constraints.loads.weight_unit:,.10g}"
    links = zip(predecessors[members], members, strict=True)
    names = constraints.node_names
    return [Rule("sizes", text), *(create_pair_rule("together", link, names) for link in links)]


def _traverse_unit(constraints: Constraints, source: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the nodes of a unit in breadth-first order, and every node's predecessor."""
    from scipy.sparse.csgraph import breadth_first_order  # slow to import

    adjacency = build_pair_adjacency(constraints.pairs.must_link, constraints.node_count)
    return breadth_first_order(adjacency, source)


def _find_path(constraints: Constraints, source: int, targets: np.ndarray) -> list[int]:
    """Return a shortest must-link path, from the nearest target back to ``source``."""
    order, predecessors = _traverse_unit(constraints, source)
    path = [order[np.isin(order, targets)][0]]
    while path[-1] != source:
        path.append(predecessors[path[-1]])
    return path


def _create_path_rules(constraints: Constraints, path: list[int]) -> list[Rule]:
    names = constraints.node_names
    return [create_pair_rule("together", pair, names) for pair in itertools.pairwise(path)]
