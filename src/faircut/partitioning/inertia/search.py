"""Lloyd's algorithm under constraints: every assignment step solves a transportation problem.

The best unconstrained optimum is often not the best start, so several compete by successive
halving: each round runs a few steps of every remaining start, and drops the worse half.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from faircut.constraints.model import Constraints
from faircut.partitioning.inertia.centroids import Centroids
from faircut.partitioning.inertia.matching import match_clusters
from faircut.partitioning.inertia.objectives import CentroidObjective
from faircut.partitioning.placement import AssignmentSolver, Solution
from faircut.runtime.context import RunContext
from faircut.runtime.memory import require_memory

BYTES_PER_COST = 16
# The budget, in entries of the cost matrix, from which the numbers of starts and steps follow.
COST_ENTRY_BUDGET = 1e8
SOLVER_OVERHEAD = 20_000  # of one step, in rows
STEPS_PER_START, STEPS_PER_ROUND = 20, 4
MIN_FINAL_STEP_COUNT, MAX_FINAL_STEP_COUNT = 8, 60
MAX_EXACT_STEP_COUNT = 5
# The iterations end when a step changes the cost by less than these fractions.
TOLERANCE, EXACT_TOLERANCE = 2e-5, 3e-4
# If the constraints raise the cost by this factor, unconstrained optima are poor starts.
MIN_DISTORTION, MAX_START_COUNT = 1.25, 8
# With so few rows, relaxed steps are too far from integral to rank the starts.
MAX_ALL_EXACT_ROW_COUNT = 40


class CentroidFit(NamedTuple):
    """Labels that meet the constraints, their centroids, and each row's cheapest cluster."""

    solution: Solution
    centroids: Centroids
    cheapest: np.ndarray
    cost: float = np.nan


@dataclass
class _Start:
    objective: CentroidObjective
    solver: AssignmentSolver
    centroids: Centroids
    cost: float = np.inf
    has_converged: bool = False

    def run_steps(self, step_count: int) -> None:
        """Alternate the relaxed assignment, which may miss a bound by a row, with refitting."""
        for _ in range(step_count):
            if self.has_converged:
                return
            costs = self.objective.compute_costs(self.centroids)
            labels = self.solver.update_labels(costs)
            previous, self.cost = self.cost, _sum_costs(costs, labels)
            self.has_converged = previous - self.cost <= TOLERANCE * self.cost
            self.centroids = self.objective.fit_centroids(labels)


def minimize_cost(
    objective: CentroidObjective,
    constraints: Constraints,
    rng: np.random.Generator,
    context: RunContext,
) -> CentroidFit:
    labels, optima = objective.find_optima(rng)
    order = match_clusters(labels, constraints)
    labels, centroids = np.argsort(order)[labels], optima[0].permute_clusters(order)
    if constraints.initial_counts is not None:
        # Few rows may move, so the initial clusters determine the centroids.
        entries = constraints.initial_counts.tocoo()
        labels[entries.row] = entries.col
        centroids = objective.fit_centroids(labels)
    elif constraints.is_satisfied(labels):
        return CentroidFit(Solution(labels, constraints, True), centroids, labels)
    context.report_progress("Assigning the rows under the constraints")
    require_memory(
        BYTES_PER_COST * constraints.node_count * constraints.cluster_count,
        f"Assigning {constraints.node_count:,} rows to {constraints.cluster_count:,} clusters",
        "Use objective='auto', whose memory does not grow with the cluster count.",
    )
    if constraints.initial_counts is not None:
        return _assign_exactly(
            _Start(objective, AssignmentSolver(constraints, rng, context), centroids)
        )
    return _search_starts(objective, optima, constraints, rng, context)


def _search_starts(
    objective: CentroidObjective,
    optima: list[Centroids],
    constraints: Constraints,
    rng: np.random.Generator,
    context: RunContext,
) -> CentroidFit:
    step_work = (constraints.node_count + SOLVER_OVERHEAD) * constraints.cluster_count
    step_budget = int(COST_ENTRY_BUDGET / step_work)
    start_count = min(max(1, step_budget // STEPS_PER_START), MAX_START_COUNT)

    def create_start(centroids: Centroids) -> _Start:
        if not constraints.has_interchangeable_clusters:
            cheapest = objective.compute_costs(centroids).argmin(axis=1)
            centroids = centroids.permute_clusters(match_clusters(cheapest, constraints))
        return _Start(objective, AssignmentSolver(constraints, rng, context), centroids)

    def compute_unconstrained_cost(centroids: Centroids) -> float:
        return float(objective.compute_costs(centroids).min(axis=1).sum(dtype=np.float64))

    starts = [create_start(optima[0])]
    if start_count > 1:
        starts[0].run_steps(STEPS_PER_ROUND)
        # Constraints only raise the cost near an optimum, so a costlier one cannot win.
        cost = starts[0].cost
        others = [each for each in optima[1:start_count] if compute_unconstrained_cost(each) < cost]
        if cost > MIN_DISTORTION * compute_unconstrained_cost(optima[0]):
            others += objective.draw_centroids(start_count - 1 - len(others), rng)
        starts += map(create_start, others)
    if constraints.node_count <= MAX_ALL_EXACT_ROW_COUNT:
        best = _assign_exactly(starts[0])
        if np.array_equal(best.solution.constraints.group_balances, constraints.group_balances):
            best = min([best, *map(_assign_exactly, starts[1:])], key=lambda result: result.cost)
        return best
    while len(starts) > 1:
        for start in starts:
            start.run_steps(STEPS_PER_ROUND)
        starts = sorted(starts, key=lambda start: start.cost)[: (len(starts) + 1) // 2]
    starts[0].run_steps(min(max(step_budget, MIN_FINAL_STEP_COUNT), MAX_FINAL_STEP_COUNT))
    return _assign_exactly(starts[0])


def _assign_exactly(start: _Start) -> CentroidFit:
    """Take exact steps until one gains little, and return the best."""
    objective, centroids, previous = start.objective, start.centroids, start.cost
    results = []
    for _ in range(MAX_EXACT_STEP_COUNT):
        costs = objective.compute_costs(centroids)
        solution = start.solver.assign_nodes(costs)
        cost = _sum_costs(costs, solution.labels)
        results.append(CentroidFit(solution, centroids, costs.argmin(axis=1), cost))
        # The first step is compared with the relaxed cost, which is lower if rounding matters.
        gain = previous - cost if len(results) > 1 else abs(previous - cost)
        if gain <= EXACT_TOLERANCE * cost:
            break
        centroids, previous = objective.fit_centroids(solution.labels), cost
    return min(results, key=lambda result: result.cost)


def _sum_costs(costs: np.ndarray, labels: np.ndarray) -> float:
    return float(np.take_along_axis(costs, labels[:, None], axis=1).sum(dtype=np.float64))
