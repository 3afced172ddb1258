"""Check any labels against the rules, with each cluster's figure. Needs no solver or kernel."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from faircut.constraints.clusters import (
    compute_equal_size_range,
    encode_labels,
    parse_cluster_sizes,
    resolve_cluster_names,
)
from faircut.constraints.conflicts import format_nodes
from faircut.constraints.groups import compute_cluster_balances
from faircut.constraints.loads import compute_moments, select_attributes
from faircut.constraints.node_data import NodeData
from faircut.constraints.pairs import Choices
from faircut.core.errors import InputError
from faircut.core.formatting import format_count, format_number, format_ratio
from faircut.core.parameters import ClusterParameters

# For sums of weights and covariates, which depend on the order of summation.
RELATIVE_TOLERANCE = 1e-8


@dataclass(frozen=True, eq=False)
class Check:
    """The verdict on one rule.

    Attributes
    ----------
    limit : str
        "min_balance", "min_size", "max_size", "equal_sizes", "cluster_sizes", "mean", "together",
        "apart", "pin", "choice" or "max_moves".
    met : bool
    rule, found : str
        The requirement and the observation, as text.
    cluster_values : ndarray of shape (cluster_count,)
        Each cluster's balance, size or mean (NaN if undefined), or its number of ``nodes``.
    cluster_met : ndarray of shape (cluster_count,)
    subject : str or None
        The attribute or covariate.
    nodes : ndarray
        The indices of the nodes that violate the rule; for "max_moves", of those that moved.
    """

    limit: str
    met: bool
    rule: str
    found: str
    cluster_values: np.ndarray
    cluster_met: np.ndarray
    subject: str | None = None
    nodes: np.ndarray = field(default_factory=lambda: np.empty(0, dtype=np.int64))


class RuleChecker:
    """Checks labels from 0 to ``cluster_count - 1``. Clusters may be empty.

    Parameters
    ----------
    nodes : NodeData
        ``choices`` is the matrix that ``keep_a_neighbour`` refers to.
    parameters : ClusterParameters
    cluster_count : int
    cluster_names : sequence or None
        The name of each label. Named sizes, pins and initial labels are matched to these names.

    Attributes
    ----------
    initial_labels, pinned_labels : ndarray of shape (node_count,) or None
        Cluster indices, with -1 for no label.
    """

    def __init__(
        self,
        nodes: NodeData,
        parameters: ClusterParameters,
        cluster_count: int,
        cluster_names: Sequence[Hashable] | None = None,
    ) -> None:
        self._nodes, self._parameters, self._cluster_count = nodes, parameters, cluster_count
        if cluster_names is None:
            cluster_names = resolve_cluster_names(nodes, parameters, cluster_count)
        names = None if cluster_names is None else tuple(cluster_names)
        self._names = [str(name) for name in names or range(cluster_count)]
        self.pinned_labels = encode_labels(
            "pinned_labels", nodes.pinned_labels, names, cluster_count
        )
        self.initial_labels = encode_labels(
            "initial_labels", nodes.initial_labels, names, cluster_count
        )
        self._attributes = select_attributes(nodes, parameters)
        self._choices = None if nodes.choices is None else Choices.from_matrix(nodes.choices, False)
        self._size_ranges = self._match_size_ranges()

    def check_labels(self, labels: np.ndarray) -> list[Check]:
        """Return one check for each rule that is set."""
        return [
            *self._check_balance(labels),
            *self._check_sizes(labels),
            *self._check_means(labels),
            *self._check_pairs(labels),
            *self._check_nodes(labels),
        ]

    def find_nodes_without_choice(self, labels: np.ndarray) -> np.ndarray:
        """Return the nodes that have choices, none of which is in their cluster."""
        if self._choices is None:
            return np.empty(0, dtype=np.int64)
        return self._choices.find_unmet_owners(labels)

    def find_moved_nodes(self, labels: np.ndarray) -> np.ndarray:
        return _find_differences(self.initial_labels, labels)

    def _match_size_ranges(self) -> np.ndarray | None:
        cluster_sizes = self._parameters.cluster_sizes
        if cluster_sizes is None:
            return None
        names, ranges = parse_cluster_sizes(cluster_sizes)
        indices = {str(name): index for index, name in enumerate(names or self._names)}
        if len(ranges) != self._cluster_count or indices.keys() != set(self._names):
            listed = list(indices)[:10] if isinstance(cluster_sizes, Mapping) else len(ranges)
            raise InputError(
                f"cluster_sizes lists {listed} clusters, but the labels have "
                f"{self._cluster_count:,}: {self._names[:10]}."
            )
        return ranges[[indices[name] for name in self._names]]

    def _check_balance(self, labels: np.ndarray) -> Iterator[Check]:
        bound, weights = self._parameters.min_balance, self._nodes.sample_weight
        if bound is None:
            return
        for attribute in self._attributes:
            table = attribute.count_members(labels, self._cluster_count, weights)
            if np.count_nonzero(table.any(axis=0)) > 1:
                balances = compute_cluster_balances(table)
                found = f"it is {format_ratio(balances.min())}"
                is_met = is_balance_met(balances, bound, weights is not None)
                rule = f"balance of {attribute.name} at least {bound:g}"
                yield _create_check("min_balance", rule, found, balances, is_met, attribute.name)

    def _check_sizes(self, labels: np.ndarray) -> Iterator[Check]:
        parameters, weights = self._parameters, self._nodes.sample_weight
        sizes = np.bincount(labels, weights, self._cluster_count)
        slack = 0 if weights is None else RELATIVE_TOLERANCE * weights.mean() + 1e-12 * sizes
        smallest, largest = f"{sizes.min():,.10g}", f"{sizes.max():,.10g}"
        size_range = f"{smallest} to {largest}" if smallest != largest else f"{smallest} each"
        if minimum := parameters.min_cluster_size:
            rule, found = f"no cluster smaller than {minimum:,}", f"the smallest has {smallest}"
            yield _create_check("min_size", rule, found, sizes, sizes + slack >= minimum)
        if maximum := parameters.max_cluster_size:
            rule, found = f"no cluster larger than {maximum:,}", f"the largest has {largest}"
            yield _create_check("max_size", rule, found, sizes, sizes - slack <= maximum)
        if parameters.equal_sizes:
            lower, upper = compute_equal_size_range(self._nodes, self._cluster_count)
            is_met = (sizes + slack >= lower) & (sizes - slack <= upper)
            yield _create_check("equal_sizes", "equal sizes", size_range, sizes, is_met)
        if self._size_ranges is not None:
            lower, upper = self._size_ranges.T
            is_met, found = (sizes + slack >= lower) & (sizes - slack <= upper), size_range
            if not is_met.all():
                index = int(np.argmin(is_met))
                expected = " to ".join(
                    f"{end:,.10g}" for end in np.unique(self._size_ranges[index])
                )
                found = f"{self._names[index]} has {sizes[index]:,.10g} instead of {expected}"
            yield _create_check("cluster_sizes", "each cluster's own size", found, sizes, is_met)

    def _check_means(self, labels: np.ndarray) -> Iterator[Check]:
        bound, weights = self._parameters.max_mean_difference, self._nodes.sample_weight
        for name, values in self._nodes.covariates.items():
            mean, deviation = compute_moments(values, weights)
            if deviation == 0:
                continue
            known_weights = ~np.isnan(values) * (1.0 if weights is None else weights)
            totals = np.bincount(labels, known_weights, self._cluster_count)
            offsets = np.bincount(labels, np.nan_to_num(values - mean) * known_weights, len(totals))
            offsets = offsets / np.where(totals > 0, totals, np.nan)
            differences = np.nan_to_num(np.abs(offsets)) / deviation
            rule = (
                f"mean of {name} within {bound:g} standard deviations of "
                f"{format_number(mean, deviation)}"
            )
            found = (
                f"the largest difference is {np.ceil(differences.max() * 1e3 - 1e-4) / 1e3:z.3f}"
            )
            is_met = differences <= bound + RELATIVE_TOLERANCE
            yield _create_check("mean", rule, found, mean + offsets, is_met, name)

    def _check_pairs(self, labels: np.ndarray) -> Iterator[Check]:
        nodes = self._nodes
        for limit, pairs in {"together": nodes.must_link, "apart": nodes.cannot_link}.items():
            if pairs is not None and len(pairs):
                broken = pairs[np.equal(*labels[pairs.T]) == (limit == "apart")]
                found = "none broken"
                if len(broken):
                    first, second = (format_nodes([node], nodes.names) for node in broken[0])
                    found = f"{len(broken):,} broken, such as {first} and {second}"
                rule = f"{format_count(len(pairs), 'pair')} kept {limit}"
                yield self._create_node_check(limit, rule, found, labels, np.unique(broken))

    def _check_nodes(self, labels: np.ndarray) -> Iterator[Check]:
        names, max_moves = self._nodes.names, self._parameters.max_moves

        def describe_nodes(nodes: np.ndarray) -> str:
            return f"not so for {format_nodes(nodes, names)}" if len(nodes) else "none broken"

        if self.pinned_labels is not None:
            nodes = _find_differences(self.pinned_labels, labels)
            rule = f"{format_count(int(np.sum(self.pinned_labels >= 0)), 'pin')} kept"
            yield self._create_node_check("pin", rule, describe_nodes(nodes), labels, nodes)
        if self._parameters.keep_a_neighbour and self._choices:
            nodes = self.find_nodes_without_choice(labels)
            noun = "one of their own choices" if self._parameters.directed else "a neighbour"
            rule = f"everyone with {noun}"
            yield self._create_node_check("choice", rule, describe_nodes(nodes), labels, nodes)
        if max_moves is not None and self.initial_labels is not None:
            nodes = self.find_moved_nodes(labels)
            rule, found = f"at most {format_count(max_moves, 'move')}", f"{len(nodes):,} moved"
            yield self._create_node_check("max_moves", rule, found, labels, nodes, max_moves)

    def _create_node_check(
        self,
        limit: str,
        rule: str,
        found: str,
        labels: np.ndarray,
        nodes: np.ndarray,
        max_count: int = 0,
    ) -> Check:
        counts = np.bincount(labels[nodes], minlength=self._cluster_count)
        is_met = len(nodes) <= max_count
        return Check(limit, is_met, rule, found, counts, (counts == 0) | is_met, None, nodes)


def is_balance_met(balance: np.ndarray | float, bound: float, is_weighted: bool) -> np.ndarray:
    """Compare a balance with its bound: exactly for counts, and up to rounding for weights."""
    return np.greater_equal(balance, bound * (1 - RELATIVE_TOLERANCE * is_weighted))


def _create_check(
    limit: str,
    rule: str,
    found: str,
    values: np.ndarray,
    is_met: np.ndarray,
    subject: str | None = None,
) -> Check:
    return Check(limit, bool(is_met.all()), rule, found, values, is_met, subject)


def _find_differences(expected: np.ndarray | None, labels: np.ndarray) -> np.ndarray:
    if expected is None:
        return np.empty(0, dtype=np.int64)
    return np.flatnonzero((expected >= 0) & (expected != labels))
