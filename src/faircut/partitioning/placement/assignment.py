"""Assign nodes to clusters at minimum cost, given a cost for every node and cluster."""

from dataclasses import replace

import numpy as np

from faircut.constraints.model import Constraints
from faircut.partitioning.placement.boxstep_solver import BoxstepSolver
from faircut.partitioning.placement.enforcement import (
    Solution,
    build_indicator,
    enforce_constraints,
)
from faircut.partitioning.placement.rounding import round_assignment
from faircut.runtime.context import RunContext

# The final repair treats all clusters beyond a node's best few as equally costly.
MAX_ALTERNATIVE_COUNT = 8


class AssignmentSolver:
    """Solves a sequence of similar problems, such as the steps of k-means. Not thread-safe."""

    _constraints: Constraints
    _solver: BoxstepSolver

    def __init__(
        self, constraints: Constraints, rng: np.random.Generator, context: RunContext
    ) -> None:
        self._rng, self._context, self._is_proven = rng, context, True
        self._set_constraints(constraints)

    def update_labels(self, costs: np.ndarray) -> np.ndarray:
        """Return the rounded optimum for the load bounds, pins and must-link pairs.

        ``costs`` has the shape (node_count, cluster_count). A bound may be missed by a few nodes.
        """
        return self._expand_labels(self._solver.solve(self._sum_by_unit(costs)))

    def assign_nodes(self, costs: np.ndarray) -> Solution:
        """Return labels of nearly minimal cost that meet every rule, as `enforce_constraints` does.

        Later calls use the constraints of this solution.
        """
        constraints, unit_costs = self._constraints, self._sum_by_unit(costs)
        labels = self._solver.solve(unit_costs)
        if constraints.initial_counts is None and not self._units.is_satisfied(labels):
            labels = round_assignment(
                self._units, labels, unit_costs, self._solver.compute_reduced_costs, self._context
            )
        labels = self._expand_labels(labels)

        def compute_affinities(nodes: np.ndarray, _: np.ndarray) -> np.ndarray:
            if constraints.initial_counts is None:
                reduced_costs = self._solver.compute_reduced_costs(
                    constraints.pairs.unit_ids[nodes].astype(np.int64)
                )
                reduced_costs[np.isinf(reduced_costs)] = 0
            else:  # the prices assume that any node may move
                reduced_costs = costs[nodes]
            count = min(MAX_ALTERNATIVE_COUNT, reduced_costs.shape[1] - 1)
            return (np.partition(reduced_costs, count, axis=1)[:, [count]] - reduced_costs).clip(0)

        solution = enforce_constraints(
            constraints, labels, compute_affinities, self._rng, self._context
        )
        if (solution.constraints.group_balances != constraints.group_balances).any():
            self._set_constraints(solution.constraints)
        self._constraints = solution.constraints
        self._is_proven &= solution.is_proven
        return replace(solution, is_proven=self._is_proven)

    def _set_constraints(self, constraints: Constraints) -> None:
        self._constraints = self._units = constraints
        if len(constraints.pairs.must_link):
            self._units = constraints.contract_nodes(constraints.pairs.unit_ids)
        self._solver = BoxstepSolver(self._units, self._context)

    def _sum_by_unit(self, costs: np.ndarray) -> np.ndarray:
        pairs = self._constraints.pairs
        return build_indicator(pairs.unit_ids).T @ costs if len(pairs.must_link) else costs

    def _expand_labels(self, unit_labels: np.ndarray) -> np.ndarray:
        pairs = self._constraints.pairs
        return unit_labels[pairs.unit_ids] if len(pairs.must_link) else unit_labels
