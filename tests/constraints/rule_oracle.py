"""Small random problems with every kind of rule, and a brute-force oracle from the definitions."""

import itertools
from dataclasses import dataclass, field

import numpy as np
from scipy import sparse

from faircut.constraints.groups import Attribute
from faircut.constraints.node_data import NodeData
from faircut.core.parameters import ClusterParameters

RULE_KINDS = ("balance", "sizes", "together", "apart", "pin", "mean", "choice", "moves", "weights")


@dataclass
class Problem:
    """``rules`` maps (kind, nodes) to whether each row of ``labelings`` meets that rule."""

    nodes: NodeData
    parameters: ClusterParameters
    labelings: np.ndarray
    balances: np.ndarray | None
    move_counts: np.ndarray | None
    rules: dict = field(default_factory=dict)

    def find_feasible(self, keys=None):
        masks = [self.rules[key] for key in (self.rules if keys is None else keys)]
        return np.all([np.ones(len(self.labelings), bool), *masks], axis=0)

    def find_index(self, labels):
        (index,) = np.flatnonzero((self.labelings == labels).all(axis=1))
        return index


def make_problem(rng, kinds):
    cluster_count = int(rng.integers(2, 4))
    node_count = int(rng.integers(6, 12 if cluster_count == 2 else 9))
    labelings = np.array(list(itertools.product(range(cluster_count), repeat=node_count)))
    members = labelings[:, None, :] == np.arange(cluster_count)[:, None]
    is_nonempty = members.any(axis=2).all(axis=1)
    labelings, members = labelings[is_nonempty], members[is_nonempty]
    weights = rng.integers(1, 4, node_count) * 1.0 if "weights" in kinds else np.ones(node_count)
    inputs = {"sample_weight": weights if "weights" in kinds else None}
    options, rules, balances, move_counts = {}, {}, None, None

    if "balance" in kinds:
        options["min_balance"] = float(rng.choice([0.5, 0.7, 0.8, 1.0]))
        inputs["attributes"] = [
            make_attribute(rng, node_count, name) for name in "ab"[: rng.integers(1, 3)]
        ]
        balances = np.min(
            [compute_balances(members, each, weights) for each in inputs["attributes"]], 0
        )
    if "sizes" in kinds:
        sizes = members @ weights
        planted = sizes[rng.integers(len(sizes))].astype(int)
        ranges = np.c_[planted - rng.integers(2, size=cluster_count), planted + rng.integers(2)]
        options["cluster_sizes"] = [tuple(row) for row in ranges.tolist()]
        rules["sizes", ()] = ((sizes >= ranges[:, 0]) & (sizes <= ranges[:, 1])).all(axis=1)
    for kind, name in [("together", "must_link"), ("apart", "cannot_link")]:
        if kind in kinds:
            pairs = np.sort([rng.choice(node_count, 2, False) for _ in range(rng.integers(1, 6))])
            inputs[name] = pairs = np.unique(pairs, axis=0)
            for first, second in pairs.tolist():
                is_together = labelings[:, first] == labelings[:, second]
                rules[kind, (first, second)] = is_together == (kind == "together")
    if "pin" in kinds:
        pins = np.where(
            rng.random(node_count) < 0.4, rng.integers(cluster_count, size=node_count), -1
        )
        inputs["pinned_labels"] = pins.tolist()
        for node in np.flatnonzero(pins >= 0).tolist():
            rules["pin", (node,)] = labelings[:, node] == pins[node]
    if "mean" in kinds:
        values = np.r_[rng.normal(size=node_count - 1), rng.choice([np.nan, 0.0])]
        inputs["covariates"] = {"score": values}
        options["max_mean_difference"] = bound = float(rng.choice([0.1, 0.3, 0.6]))
        known = weights * ~np.isnan(values)
        offsets = np.nan_to_num(values - np.average(np.nan_to_num(values), weights=known))
        deviation = np.sqrt(np.average(offsets**2, weights=known))
        is_near = np.abs(members @ (known * offsets)) <= bound * deviation * (members @ known)
        rules["mean", ()] = is_near.all(axis=1)
    if "choice" in kinds:
        matrix = (rng.random((node_count, node_count)) < 0.25) & ~np.eye(node_count, dtype=bool)
        inputs["choices"] = sparse.csr_array(matrix * 1.0)
        options |= {"directed": True, "keep_a_neighbour": True}
        for node in np.flatnonzero(matrix.any(axis=1)).tolist():
            is_shared = labelings[:, matrix[node]] == labelings[:, [node]]
            rules["choice", (node,)] = is_shared.any(axis=1)
    if "moves" in kinds:
        initial = np.r_[0, rng.integers(-1, cluster_count, size=node_count - 1)]
        inputs["initial_labels"] = initial.tolist()
        move_counts = ((labelings != initial) & (initial >= 0)).sum(axis=1)
        if rng.random() < 0.5:
            options["max_moves"] = int(rng.integers(4))
            rules["max_moves", ()] = move_counts <= options["max_moves"]
    parameters = ClusterParameters(cluster_count, **options)
    return Problem(
        NodeData(node_count, **inputs), parameters, labelings, balances, move_counts, rules
    )


def make_attribute(rng, node_count, name):
    group_count = int(rng.integers(2, 4))
    codes = np.r_[np.arange(node_count - 1) % group_count, rng.integers(-1, 1)]
    return Attribute(name, tuple(range(group_count)), rng.permutation(codes).astype(np.int32))


def compute_balances(members, attribute, weights):
    groups = (attribute.codes[:, None] == np.arange(len(attribute.values))) * weights[:, None]
    counts = members @ groups
    ratios = counts / counts.sum(axis=2, keepdims=True).clip(1) / (groups.sum(0) / groups.sum())
    return np.minimum(ratios, 1 / ratios.clip(1e-9)).min(axis=(1, 2))
