"""One run of the local search: its state, and the schedules that repair and optimize it."""

from typing import NamedTuple

import numpy as np

from faircut.constraints.loads import SIZE_COLUMN
from faircut.constraints.model import Constraints
from faircut.partitioning.placement.metropolis import Phase, run_proposals
from faircut.partitioning.placement.state import (
    BEST_COST,
    BEST_UNMET_COUNT,
    COUNTER_COUNT,
    FOCUS_COUNT,
    HARD_VIOLATION_COUNT,
    MAX_PRICE,
    MOVE_COUNT,
    UNLIMITED,
    UNMET_COUNT,
    Instance,
    Members,
    Penalties,
    State,
)
from faircut.runtime.context import RunContext

# The search checks for cancellation between kernel calls. A work unit is about one proposal.
MAX_WORK_PER_CALL = 300_000
# Sizes start cheap, so that two single moves can stand in for a swap in a large cluster.
INITIAL_SIZE_PRICE = 0.3
REPAIR_COST_WEIGHTS = np.geomspace(100, 0.02, 18)
# A larger sample of candidates for each needed move would not make the moves much cheaper.
MAX_PROPOSALS_PER_VIOLATION = 1000
FEASIBILITY_PHASE = Phase(
    temperature=0.1,
    cost_weight=0.0,
    proposals_per_update=30.0,
    price_factor=1.05,
    max_unmet_count=0,
)
# Prices that rose faster than the search can respond would randomize the labels. So an annealing
# step, which has about ten price updates, takes at least this much work per node.
STEP_WORK_PER_NODE, MIN_STEP_COUNT, MAX_STEP_COUNT = 60, 10, 300
ANNEALING_FOCUS, ANNEALING_PRICE_FACTOR, ANNEALING_PRICE_DECAY = 0.3, 1.15, 0.27


class Schedule(NamedTuple):
    start_temperature: float
    end_temperature: float
    min_price: float
    work: float


class LocalSearch:
    """Keeps the best labels seen that violate nothing but choices: fewest unmet, then cheapest."""

    def __init__(
        self,
        constraints: Constraints,
        instance: Instance,
        labels: np.ndarray,
        rng: np.random.Generator,
        context: RunContext,
    ) -> None:
        self._constraints, self._instance, self._context = constraints, instance, context
        self._state = _create_state(constraints, instance, labels, rng)
        self._counters = self._state.penalties.counters
        self.work = 0

    @property
    def labels(self) -> np.ndarray:
        """The current labels, which may violate any rule."""
        return self._state.labels[: self._constraints.node_count].copy()

    @property
    def best_score(self) -> tuple[int, float]:
        """The unmet choices of the best labels, and their cost relative to the first labels."""
        return int(self._counters[BEST_UNMET_COUNT]), float(self._state.costs[BEST_COST])

    @property
    def violation_count(self) -> int:
        return int(self._counters[HARD_VIOLATION_COUNT] + self._counters[UNMET_COUNT])

    def get_best_labels(self) -> np.ndarray | None:
        """Return the best labels, if they meet the constraints when all sums are recomputed."""
        labels, is_found = self._state.best_labels, self._counters[BEST_UNMET_COUNT] < UNLIMITED
        return labels.copy() if is_found and self._constraints.is_satisfied(labels) else None

    def repair(self, max_stalled_work: float) -> None:
        """Remove the violations, cheapest moves first, until none is left or progress stalls."""
        mean_size = self._constraints.node_count / self._constraints.cluster_count
        proposal_count = float(np.clip(mean_size, 50, 20_000))
        for cost_weight in REPAIR_COST_WEIGHTS if len(self._instance.edges.data) else ():
            work = min(
                max(3 * mean_size, 50) * self.violation_count,
                MAX_PROPOSALS_PER_VIOLATION * self._measure_violation(),
            )
            self._run_phase(Phase(1e-3, cost_weight, 1.0, proposal_count, 1.1, 0), work)
        self.find_feasible_state(max_stalled_work)

    def find_feasible_state(self, max_stalled_work: float) -> None:
        """Remove the violations regardless of cost, until none is left or progress stalls."""
        lowest, last_progress = np.inf, self.work
        while self.violation_count and self.work - last_progress < max_stalled_work:
            update_work = FEASIBILITY_PHASE.proposals_per_update * (1 + self.violation_count)
            self._run_phase(FEASIBILITY_PHASE, max(max_stalled_work / 200, 10 * update_work))
            self._scale_prices(0.9, 1.0)
            if (violation := self._measure_violation()) < 0.98 * lowest:
                lowest, last_progress = violation, self.work
        choices = self._constraints.choices
        if len(choices) and not choices.is_required:  # give up choices until the rest is met
            phase = FEASIBILITY_PHASE._replace(price_factor=1.2, max_unmet_count=UNLIMITED)
            self._run_phase(phase, max_stalled_work)

    def anneal(self, schedule: Schedule) -> None:
        """Lower the cost. Prices decay less and less, so the search ends near feasible states."""
        start_temperature, end_temperature, min_price, work = schedule
        step_count = work // (STEP_WORK_PER_NODE * self._constraints.node_count)
        step_count = int(np.clip(step_count, MIN_STEP_COUNT, MAX_STEP_COUNT))
        temperatures = np.geomspace(start_temperature, end_temperature, step_count)
        for step, temperature in enumerate(temperatures, 1):
            proposal_count = work / step_count / 20 / (1 + self._counters[FOCUS_COUNT])
            phase = Phase(temperature, 1.0, ANNEALING_FOCUS, proposal_count, ANNEALING_PRICE_FACTOR)
            self._run_phase(phase, work / step_count)
            self._scale_prices(1 - ANNEALING_PRICE_DECAY * (1 - step / step_count), min_price)
        for cost_weight in np.geomspace(1, 0.1, 40):
            if self.violation_count:
                phase = Phase(cost_weight * end_temperature, cost_weight, 0.9, 200.0, 1.1, 0)
                self._run_phase(phase, work / 80)

    def descend(self, temperature: float, work: float) -> None:
        """Lower the cost by moves that add no violation."""
        self._scale_prices(1.0, MAX_PRICE)
        self._state.penalties.prices[len(self._state.labels) :] = self._instance.max_choice_price
        self._run_phase(Phase(temperature, focus_probability=0.0), work)

    def _measure_violation(self) -> float:
        violations = self._constraints.compute_violations(self._state.cluster_loads)
        return violations.sum() + self.violation_count

    def _scale_prices(self, factor: float, min_price: float) -> None:
        anchors = [self._constraints.node_count, len(self._state.labels)]
        node_prices, _, choice_prices = np.split(self._state.penalties.prices, anchors)
        for prices in (self._state.load_prices, node_prices, choice_prices):
            np.maximum(factor * prices, min_price, out=prices)

    def _run_phase(self, phase: Phase, work: float) -> None:
        while work > 0:
            self._context.raise_if_cancelled()
            max_work = int(min(work, MAX_WORK_PER_CALL)) + 1
            spent = run_proposals(self._instance, self._state, phase, max_work)
            self.work += spent
            work = work - spent if spent >= max_work else 0


def _create_state(
    constraints: Constraints, instance: Instance, labels: np.ndarray, rng: np.random.Generator
) -> State:
    node_count, cluster_count = constraints.node_count, constraints.cluster_count
    cluster_loads = constraints.compute_cluster_loads(labels)
    all_labels = np.r_[labels, :cluster_count].astype(np.int32)
    pairs = constraints.pairs.cannot_link_adjacency.tocoo()
    hard_violations = np.r_[
        np.bincount(pairs.row[labels[pairs.row] == labels[pairs.col]], minlength=node_count),
        constraints.compute_violations(cluster_loads).any(axis=1),
    ]
    choice_violations = 1 - constraints.choices.count_met_targets(labels)
    violations = np.r_[hard_violations, choice_violations]
    is_violated = violations > 0
    counters = np.zeros(COUNTER_COUNT, dtype=np.int64)
    counters[FOCUS_COUNT], counters[HARD_VIOLATION_COUNT] = is_violated.sum(), hard_violations.sum()
    counters[UNMET_COUNT], counters[BEST_UNMET_COUNT] = (choice_violations > 0).sum(), UNLIMITED
    counters[MOVE_COUNT] = constraints.count_moves(labels)
    prices, load_prices = np.ones(len(violations)), np.ones_like(cluster_loads)
    prices[node_count : len(all_labels)] = 0  # anchors use `load_prices`
    load_prices[:, SIZE_COLUMN] = INITIAL_SIZE_PRICE
    return State(
        all_labels,
        all_labels[:node_count].copy(),
        _link_members(all_labels, instance.is_pinned, cluster_count, rng),
        Penalties(
            violations, prices, np.argsort(~is_violated, kind="stable"), is_violated, counters
        ),
        np.bincount(labels, instance.volumes, cluster_count),
        cluster_loads,
        load_prices,
        np.zeros(cluster_count),
        np.zeros(cluster_loads.shape[1]),
        np.zeros(2),
        rng.integers(2**63, size=1, dtype=np.uint64),
    )


def _link_members(
    labels: np.ndarray, is_pinned: np.ndarray, cluster_count: int, rng: np.random.Generator
) -> Members:
    anchors = np.arange(len(labels) - cluster_count, len(labels))
    members = np.r_[anchors, rng.permutation(np.flatnonzero(~is_pinned))]
    keys = labels[members].astype(np.min_scalar_type(cluster_count))  # small keys get a radix sort
    members = members[np.argsort(keys, kind="stable")]
    following, preceding = np.zeros((2, len(labels)), dtype=np.int32)
    successors = np.roll(members, -1)
    following[members] = np.where(is_pinned[successors], anchors[labels[members]], successors)
    preceding[following[members]] = members
    return Members(following, preceding, anchors.astype(np.int32))
