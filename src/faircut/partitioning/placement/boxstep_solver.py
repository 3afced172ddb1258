"""Minimum-cost assignment under the load bounds, in time linear in the number of nodes.

At the optimum of the linear program, all but a few nodes take their cheapest cluster under the dual
prices. Near given prices, only nodes that are almost indifferent can change cluster. So each step
solves a small program over those nodes, with the prices confined to a box (the boxstep method). The
previous call's prices are the start.
"""

import numpy as np

from faircut.constraints.class_program import build_load_program
from faircut.constraints.loads import NodeLoads
from faircut.constraints.model import Constraints
from faircut.partitioning.placement.boxstep import Moves, solve_step
from faircut.partitioning.placement.instance import convert_rows
from faircut.partitioning.placement.pricing import Pricing, price_nodes
from faircut.runtime.chunks import split_rows
from faircut.runtime.context import RunContext

# A step has candidate nodes in proportion to the residual. Beyond the maximum, it takes a sample.
MIN_NODES_PER_CLUSTER, NODES_PER_RESIDUAL, MAX_NODES_PER_CLUSTER = 8, 4, 100
MOVES_PER_NODE = 3
MAX_STEP_COUNT = 40
# Relative to the mean range of a node's costs.
TIE_BREAK, MAX_PRICE = 1e-7, 1e5
SAMPLE_SIZE = 2000


class BoxstepSolver:
    """For constraints without must-link pairs. It heeds only the load bounds and the pins."""

    def __init__(self, constraints: Constraints, context: RunContext) -> None:
        self._constraints, self._context = constraints, context
        loads, pins = constraints.loads, constraints.pinned_labels
        pins = np.full(constraints.node_count, -1, dtype=np.int32) if pins is None else pins
        self._node_arrays = (loads.rows, convert_rows(loads.matrix), pins)
        self._nodes, self._sizes = np.arange(constraints.node_count), loads.sizes.clip(1e-6)
        self._strata = _find_strata(loads)
        self._load_program = build_load_program(constraints)
        # Finite bounds keep a step bounded despite rounding errors in the prices.
        max_load = 2 * max(constraints.total_size, constraints.node_count)
        self._load_program.bounds.clip(-max_load, max_load, out=self._load_program.bounds)
        self._prices = np.zeros((constraints.cluster_count, len(loads.bases)))
        self._cluster_loads = np.zeros_like(self._prices)
        self._costs, self._scale = np.empty((0, 0)), 1.0

    def solve(self, costs: np.ndarray) -> np.ndarray:
        """Return the optimum, with each split node in the cluster that has most of it."""
        stride = 1 + len(costs) // SAMPLE_SIZE
        self._costs = np.ascontiguousarray(costs)
        self._scale = (
            float(np.ptp(costs[::stride], axis=1).sum() / self._sizes[::stride].sum()) or 1
        )
        pricing, dual_value = self._price_all_nodes()
        residuals = self._constraints.compute_violations(pricing.cluster_loads)
        if not (residuals.any() or self._prices.any()) or costs.shape[1] == 1:
            return pricing.labels
        # A load that leaves a priced bound must return to it too.
        drift = np.abs(pricing.cluster_loads - self._cluster_loads) * (self._prices != 0)
        min_count = MIN_NODES_PER_CLUSTER * costs.shape[1]
        counts = min_count + NODES_PER_RESIDUAL * self._sum_by_stratum(np.maximum(residuals, drift))
        box_factor = 1.0
        for step_index in range(MAX_STEP_COUNT):
            growth = 1.2**step_index
            moves, radii = self._select_moves(pricing, counts, growth)
            max_changes = np.full(self._prices.shape[1], box_factor * radii.min() / 2)
            max_changes[list(self._strata)] = box_factor * radii / 2
            arguments = (self._load_program, self._constraints.loads, pricing.cluster_loads)
            step = solve_step(*arguments, self._prices, moves, max_changes, self._context)
            if step is None or np.abs(step.prices).max() > MAX_PRICE * self._scale:
                self._prices[:] = 0  # no assignment meets the bounds
                break
            previous = (self._prices, self._cluster_loads, pricing, dual_value)
            self._prices, self._cluster_loads = step.prices, step.cluster_loads
            proposed, is_made = pricing.labels.copy(), step.fractions > 0.5
            proposed[moves.nodes[is_made]] = moves.targets[is_made]
            pricing, dual_value = self._price_all_nodes()
            is_confined = self._sum_by_stratum(step.slacks) > 1e-6
            if not is_confined.any() and (moves.multiplicities == 1).all():
                # The step is optimal unless a node has a cheaper cluster at the new prices.
                is_changed = pricing.labels != proposed
                is_changed[moves.nodes[(step.fractions > 1e-6) & ~is_made]] = False
                changed = np.flatnonzero(is_changed)
                losses = self.compute_reduced_costs(changed)[
                    np.arange(len(changed)), proposed[changed]
                ]
                if (losses <= 1e-5 * radii.max()).all():
                    return proposed
            if dual_value < previous[-1] - 1e-11 * abs(dual_value):  # the moves were a poor model
                self._prices, self._cluster_loads, pricing, dual_value = previous
                box_factor /= 4
                continue
            residuals = self._sum_by_stratum(np.abs(pricing.cluster_loads - step.cluster_loads))
            needed = growth * min_count + NODES_PER_RESIDUAL * residuals
            counts = np.maximum(needed, counts * is_confined * min(2 * box_factor, 2))
            box_factor = min(2 * box_factor, 1.0) if is_confined.any() else 1.0
        return pricing.labels

    def compute_reduced_costs(self, nodes: np.ndarray) -> np.ndarray:
        """Return the reduced costs of ``nodes`` in the last call, whose row minima are 0."""
        reduced_costs = np.empty((len(nodes), self._constraints.cluster_count))
        self._price_nodes(
            nodes, np.empty(len(nodes), np.int32), np.empty(len(nodes)), reduced_costs
        )
        return reduced_costs

    def _price_all_nodes(self) -> tuple[Pricing, float]:
        """Return the pricing and the value of the dual program, which each step must raise."""
        node_count, cluster_count = self._costs.shape
        labels, margins = np.empty(node_count, np.int32), np.empty(node_count)

        def price_chunk(start: int, stop: int) -> tuple[np.ndarray, float]:
            rows, scratch = slice(start, stop), np.empty((1, cluster_count))
            return self._price_nodes(self._nodes[rows], labels[rows], margins[rows], scratch)

        results = self._context.run_chunks(price_chunk, split_rows(node_count, cluster_count))
        cluster_loads, total = (np.sum(parts, axis=0) for parts in zip(*results, strict=True))
        pricing = Pricing(labels, np.divide(margins, self._sizes, out=margins), cluster_loads)
        return pricing, float(total - np.vdot(self._prices, self._cluster_loads))

    def _price_nodes(
        self, nodes: np.ndarray, labels: np.ndarray, margins: np.ndarray, reduced_costs: np.ndarray
    ) -> tuple[np.ndarray, float]:
        pricing = Pricing(labels, margins, np.zeros_like(self._prices))
        inputs = (self._costs, self._prices.T.copy(), *self._node_arrays, TIE_BREAK * self._scale)
        return pricing.cluster_loads, price_nodes(*inputs, nodes, pricing, reduced_costs)

    def _sum_by_stratum(self, values: np.ndarray) -> np.ndarray:
        """Sum each stratum's column over the clusters, and add its share of the other columns."""
        totals = values.sum(axis=0)
        own = totals[list(self._strata)]
        shares = np.array([len(nodes) for nodes in self._strata.values()]) / len(self._sizes)
        return own + shares * max(totals.sum() - own.sum(), 0) / max(len(totals) - len(own), 1)

    def _select_moves(
        self, pricing: Pricing, counts: np.ndarray, growth: float
    ) -> tuple[Moves, np.ndarray]:
        """Return the moves of the ``counts`` nodes of smallest margin in each stratum.

        The second result is each stratum's radius: a move's largest reduced cost per unit of size.
        """
        cluster_count, selections, radii = self._constraints.cluster_count, [], []
        max_count = growth * MAX_NODES_PER_CLUSTER * cluster_count / np.sqrt(len(self._strata))
        for nodes, count in zip(self._strata.values(), counts, strict=True):
            stride = max(1, int(min(count, len(nodes))) // 100)
            sample = pricing.margins[nodes[::stride]]
            sample, rank = sample[np.isfinite(sample)], int(count) // stride
            if rank < len(sample):
                radius = max(np.partition(sample, rank)[rank], 1e-3 * TIE_BREAK * self._scale)
            else:  # every node is a candidate, and the box keeps growing
                radius = (
                    max(sample.max(initial=0), self._scale / 8) * (rank + 1) / (len(sample) + 1)
                )
            stride = max(1, int(min(count, len(nodes)) / max_count) // 10)
            nodes = nodes[::stride]
            nodes = nodes[pricing.margins[nodes] <= radius]
            reduced_costs, labels = self.compute_reduced_costs(nodes), pricing.labels[nodes]
            reduced_costs[np.arange(len(nodes)), labels] = np.inf
            # A systematic sample in this order represents each boundary between two clusters.
            keys = (
                labels * cluster_count
                + reduced_costs.argmin(axis=1)
                + pricing.margins[nodes] / radius / 2
            )
            step = max(1, round(len(nodes) / max_count))
            sampled = np.argsort(keys)[step // 2 :: step]
            nodes, reduced_costs = nodes[sampled], reduced_costs[sampled]
            is_near = reduced_costs <= radius * self._sizes[nodes, None]
            rows, targets = np.nonzero(is_near & _is_among_smallest(reduced_costs))
            multiplicities = np.full(len(rows), stride * step)
            nodes = nodes[rows]
            selections.append(
                (
                    nodes,
                    pricing.labels[nodes],
                    targets,
                    reduced_costs[rows, targets],
                    multiplicities,
                )
            )
            radii.append(radius)
        return Moves(*map(np.concatenate, zip(*selections, strict=True))), np.array(radii)


def _is_among_smallest(reduced_costs: np.ndarray) -> np.ndarray:
    """Mark each node's best clusters, and each cluster's best nodes."""
    node_count, cluster_count = reduced_costs.shape
    if cluster_count <= MOVES_PER_NODE + 1 or not node_count:
        return np.ones(reduced_costs.shape, dtype=bool)
    rank = 2 * node_count // cluster_count
    node_limits = np.partition(reduced_costs, MOVES_PER_NODE - 1, axis=1)[:, [MOVES_PER_NODE - 1]]
    return (reduced_costs <= node_limits) | (
        reduced_costs <= np.partition(reduced_costs, rank, axis=0)[rank]
    )


def _find_strata(loads: NodeLoads) -> dict[int, np.ndarray]:
    """Group the nodes by the rarest column in which they have a load.

    The price of a rare group changes in far larger steps, so it gets candidates of its own.
    """
    matrix = loads.matrix
    row_counts = np.bincount(loads.rows, minlength=matrix.shape[0])
    node_counts = np.bincount(matrix.indices, row_counts.repeat(np.diff(matrix.indptr)))
    rarest_first = np.argsort(node_counts, kind="stable")
    ranks = np.minimum.reduceat(rarest_first.argsort()[matrix.indices], matrix.indptr[:-1])
    columns = rarest_first[ranks][loads.rows]
    return {
        column: np.flatnonzero(columns == column)
        for column in np.flatnonzero(np.bincount(columns)).tolist()
    }
