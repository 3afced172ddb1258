"""Every rule that a partition must meet, in a form that node contraction preserves."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from faircut.constraints.alignment import NodeNames
from faircut.constraints.clusters import ClusterNames
from faircut.constraints.loads import NodeLoads
from faircut.constraints.pairs import Choices, Pairs
from faircut.constraints.violations import (
    MAX_LOAD,
    MAX_RATIO,
    MIN_LOAD,
    MIN_RATIO,
    UNBOUNDED,
    LoadBounds,
    fill_violations,
)


@dataclass(frozen=True, eq=False)
class Constraints:
    """The rules for a fixed number of clusters.

    Attributes
    ----------
    loads : NodeLoads
    size_bounds : ndarray of shape (cluster_count, 2)
        In units of ``loads.weight_unit``. No upper bound exceeds the total size.
    min_balance : float or None
        The requested bound. ``group_balances`` is lower where it has been relaxed.
    group_balances : ndarray of shape (group_count,)
        The minimum balance of each group, or 0 for none. Any positive value spreads a group over
        as many clusters as it has members for; for a scarce group, that is its only effect.
    mean_differences : dict of str to float
        The bound of each covariate, in standard deviations.
    pairs : Pairs
    choices : Choices
    pinned_labels : ndarray of shape (node_count,) or None
        -1 for a free node.
    initial_counts : csr_array of shape (node_count, cluster_count) or None
        How many of each node's members have each initial label.
    max_moves : int or None
        None with ``initial_counts`` means that the number of moves is minimized.
    cluster_names : tuple or None
    node_names : sequence or None
    """

    loads: NodeLoads
    size_bounds: np.ndarray
    min_balance: float | None
    group_balances: np.ndarray
    mean_differences: dict[str, float]
    pairs: Pairs
    choices: Choices
    pinned_labels: np.ndarray | None = None
    initial_counts: sparse.csr_array | None = None
    max_moves: int | None = None
    cluster_names: ClusterNames = None
    node_names: NodeNames = None

    @property
    def node_count(self) -> int:
        return len(self.loads.rows)

    @property
    def cluster_count(self) -> int:
        return len(self.size_bounds)

    @cached_property
    def total_size(self) -> float:
        return float(self.loads.sizes.sum())

    @property
    def has_size_bounds(self) -> bool:
        """Whether sizes are bounded by more than that no cluster is empty."""
        lower, upper = self.size_bounds.T
        return bool(lower.max() > (not self.loads.is_weighted) or upper.min() < self.total_size)

    @property
    def has_hard_rules(self) -> bool:
        """Whether there is any rule other than balance."""
        has_labels = self.pinned_labels is not None or self.initial_counts is not None
        has_node_rules = has_labels or len(self.pairs) + len(self.choices) > 0
        return self.has_size_bounds or has_node_rules or bool(self.mean_differences)

    @property
    def has_interchangeable_clusters(self) -> bool:
        """Whether the labels may be permuted, for example to number the clusters by size."""
        identities = (self.cluster_names, self.pinned_labels, self.initial_counts)
        is_uniform = (self.size_bounds == self.size_bounds[0]).all()
        return bool(is_uniform) and all(identity is None for identity in identities)

    @property
    def is_scarce(self) -> np.ndarray:
        """Whether each group has fewer members than there are clusters."""
        return self.loads.groups.member_counts < self.cluster_count

    @cached_property
    def bounds(self) -> LoadBounds:
        loads, groups = self.loads, self.loads.groups
        columns = np.tile([-UNBOUNDED, UNBOUNDED, -UNBOUNDED, UNBOUNDED], (len(loads.bases), 1))
        if loads.is_weighted:
            columns[loads.count_column, MIN_LOAD] = 1
        is_spread = self.group_balances > 0
        has_bound = is_spread & ~self.is_scarce
        columns[groups.columns[is_spread & self.is_scarce], MAX_LOAD] = 1
        columns[groups.columns[has_bound], MIN_LOAD] = groups.min_loads[has_bound]
        shares, balances = groups.shares[has_bound], self.group_balances[has_bound]
        columns[groups.columns[has_bound], MIN_RATIO] = shares * balances
        columns[groups.columns[has_bound], MAX_RATIO] = np.minimum(shares / balances, 1)
        for name, difference in self.mean_differences.items():
            columns[loads.mean_columns[name], [MIN_RATIO, MAX_RATIO]] = -difference, difference
        return LoadBounds(self.size_bounds, columns, loads.bases)

    def get_cluster_name(self, cluster: int) -> str:
        return str(cluster if self.cluster_names is None else self.cluster_names[cluster])

    def compute_cluster_loads(self, labels: np.ndarray) -> np.ndarray:
        """Return the sums of the loads, of shape (cluster_count, column_count)."""
        return self.loads.sum_by_label(labels, self.cluster_count).toarray()

    def compute_violations(self, cluster_loads: np.ndarray) -> np.ndarray:
        """Return the distance of each cluster load from its bounds."""
        violations = np.empty_like(cluster_loads)
        fill_violations(self.bounds, cluster_loads, violations)
        return violations

    def count_moves(self, labels: np.ndarray) -> int:
        """Return the number of nodes whose label differs from their initial label."""
        if self.initial_counts is None:
            return 0
        entries = self.initial_counts.tocoo()
        return int(entries.data[labels[entries.row] != entries.col].sum())

    def is_satisfied(self, labels: np.ndarray) -> bool:
        """Return whether ``labels`` meet every required rule."""
        pins, choices = self.pinned_labels, self.choices
        return not (
            np.not_equal(*labels[self.pairs.must_link.T]).any()
            or np.equal(*labels[self.pairs.cannot_link.T]).any()
            or (pins is not None and ((pins >= 0) & (pins != labels)).any())
            or (choices.is_required and len(choices.find_unmet_owners(labels)))
            or (self.max_moves is not None and self.count_moves(labels) > self.max_moves)
            or self.compute_violations(self.compute_cluster_loads(labels)).any()
        )

    def compute_group_balances(self, labels: np.ndarray) -> np.ndarray:
        """Return each group's lowest balance; for a scarce group, 1 if it is spread, else 0."""
        groups, cluster_loads = self.loads.groups, self.compute_cluster_loads(labels)
        actual = cluster_loads[:, groups.columns]
        expected = cluster_loads[:, self.loads.bases[groups.columns]] * groups.shares
        balances = np.minimum(actual, expected) / np.maximum(actual, expected).clip(1e-300)
        return np.where(self.is_scarce, actual.max(axis=0) <= 1, balances.min(axis=0))

    def remove_balance(self) -> Self:
        return replace(self, group_balances=np.zeros_like(self.group_balances))

    def contract_nodes(self, coarse_ids: np.ndarray) -> Self:
        """Return the same rules for coarse nodes, which are numbered from 0 without gaps.

        No coarse node may contain a cannot-link pair, or nodes pinned to different clusters.
        """
        coarse_count = int(coarse_ids.max()) + 1
        pins, initial_counts = self.pinned_labels, self.initial_counts
        if pins is not None:
            is_pinned, coarse_pins = pins >= 0, np.full(coarse_count, -1, dtype=np.int32)
            coarse_pins[coarse_ids[is_pinned]] = pins[is_pinned]
            pins = coarse_pins
        if initial_counts is not None:
            entries, shape = initial_counts.tocoo(), (coarse_count, self.cluster_count)
            coordinates = (coarse_ids[entries.row], entries.col)
            initial_counts = sparse.csr_array((entries.data, coordinates), shape=shape)
        return replace(
            self,
            loads=self.loads.contract_nodes(coarse_ids, coarse_count),
            pairs=self.pairs.contract_nodes(coarse_ids, coarse_count),
            choices=self.choices.contract_nodes(coarse_ids, coarse_count),
            pinned_labels=pins,
            initial_counts=initial_counts,
            node_names=None,
        )
