"""Refinement: simulated annealing over single-node moves, with adaptive prices on the bounds.

A price rises while its bound is violated and falls otherwise. The search can therefore pass through
infeasible states, which is how it exchanges nodes between clusters whose bounds are tight.
"""

from dataclasses import dataclass

import numpy as np

from faircut.constraints.loads import SIZE_COLUMN
from faircut.constraints.violations import LoadBounds
from faircut.graph.structure import ShardedGraph
from faircut.partitioning.coarsening import draw_seed
from faircut.partitioning.kernels.moves import QUANTILES, Sweep, commit_moves, rate_moves
from faircut.partitioning.kernels.neighborhood import get_table_layout
from faircut.partitioning.kernels.penalties import (
    CONFLICT_COUNT,
    CONFLICT_PRICE,
    CUT,
    MASS,
    MAX_PRICE,
    MEMBER_COUNT,
    MIN_SIZE,
    PENALTY,
    STATISTIC_COUNT,
    update_prices,
)
from faircut.partitioning.level import Level
from faircut.partitioning.objectives import Objective
from faircut.partitioning.presets import NODE_WORK

# Temperatures are in units of ``Level.edge_scale``, and prices in that unit per typical node.
REPAIR_TEMPERATURE = 0.05
INITIAL_PRICE, MIN_PRICE, PROHIBITIVE_PRICE = 0.5, 0.03, 1e20
PRICE_INCREASE, PRICE_DECREASE = 1.25, 0.9
REPAIR_PRICE_INCREASE, REPAIR_PRICE_DRIFT = 1.7, 1.05
# Violations up to this many typical nodes do not raise prices, except late in the final annealing.
COARSE_TOLERANCE, FINAL_TOLERANCE, TOLERANT_FRACTION = 0.5, 1.0, 0.7
# Rounding errors must not make nodes cycle.
MIN_GAIN = 1e-6
MAX_REPAIR_SWEEP_COUNT = 60
# The work for repairs with and without the soft rules, in passes over all nodes.
REPAIR_WORK_RATIOS, MIN_REPAIR_PASS_WORK = (5, 20), 300_000
# How many nodes consider a move to a violating cluster that they are not adjacent to.
EXTRA_NODES_PER_VIOLATION, MAX_EXTRA_RATE = 100, 0.25
FROZEN_MOVE_FRACTION = 1e-4
MIN_PARALLEL_ENTRY_COUNT = 1_000_000
# On a sharded level, each sweep is a round trip to every worker.
MAX_SHARDED_SWEEP_COUNT = 10


@dataclass(frozen=True)
class Schedule:
    """Cooling to 0 in ``sweep_count`` sweeps, or in fewer if their work exceeds ``sweep_work``."""

    temperature: float
    sweep_count: int
    sweep_work: float


class Refiner:
    """A partition of one level, with the sums that price a move in O(degree).

    Parameters
    ----------
    level : Level
    objective : Objective
    labels : ndarray of shape (node_count,)
    cluster_count : int
    rng : Generator
    bounds : LoadBounds or None
        Replace the level's bounds, pins and pairs, for another number of clusters than theirs.
    allows_empty : bool
        Whether clusters may vanish.
    preserves_connectivity : bool
        Whether moves that disconnect a cluster are excluded, for as long as the bounds allow.
    """

    def __init__(
        self,
        level: Level,
        objective: Objective,
        labels: np.ndarray,
        cluster_count: int,
        rng: np.random.Generator,
        bounds: LoadBounds | None = None,
        allows_empty: bool = False,
        preserves_connectivity: bool = False,
    ) -> None:
        self.preserves_connectivity = preserves_connectivity
        self.objective, self.rng, self.allows_empty = objective, rng, allows_empty
        self._bounds, self.work = bounds, 0
        self.statistics = statistics = np.zeros((cluster_count, STATISTIC_COUNT))
        self._set_level(level, labels.astype(np.int32))
        external_weights = level.backend.compute_external_weights(self.labels)
        statistics[:, CUT] = np.bincount(labels, external_weights, cluster_count)
        statistics[:, MASS] = np.bincount(labels, level.masses, cluster_count)
        self.loads = np.zeros((cluster_count, 0))
        if level.constraints is not None:
            self.loads = level.constraints.loads.sum_by_label(labels, cluster_count).toarray()
        if len(self.rules.conflict_indices):
            first_labels = np.repeat(labels, np.diff(self.rules.conflict_indptr))
            conflicts = first_labels[first_labels == labels[self.rules.conflict_indices]]
            statistics[:, CONFLICT_COUNT] = np.bincount(conflicts, minlength=cluster_count) / 2
        self.prices, self._violations = np.zeros((2, *self.loads.shape))
        self._violators = np.empty(cluster_count, dtype=np.int32)
        self.set_prices(INITIAL_PRICE * self.price_unit)

    def _set_level(self, level: Level, labels: np.ndarray) -> None:
        self.level, self.labels, self.rules = level, labels, level.rules
        if self._bounds is not None:
            no_conflicts = self.rules.conflict_indices[:0]
            self.rules = self.rules._replace(bounds=self._bounds, conflict_indices=no_conflicts)
        self.price_unit = level.edge_scale / level.typical_size
        self.statistics[:, MEMBER_COUNT] = np.bincount(labels, minlength=len(self.statistics))
        self._targets = labels.copy()
        self._layout = get_table_layout(level.backend.graph, len(self.statistics))
        self._table: list[np.ndarray] = [np.zeros(shape, dtype) for shape, dtype in self._layout]
        self._search_arrays = np.zeros(len(labels), np.int8), np.zeros(len(labels), np.int32)
        self._invalidate_losses()

    def project_labels(self, finer_level: Level, coarse_ids: np.ndarray) -> None:
        """Continue on the next finer level, where all cluster sums are the same."""
        self._set_level(finer_level, self.labels[coarse_ids])
        self._update_prices(0, 1, 1)

    def _invalidate_losses(self) -> None:
        is_fixed = self.level.is_pinned & (self._bounds is None)
        self._losses = np.where(is_fixed, np.float32(np.inf), np.float32(-np.inf))

    @property
    def is_feasible(self) -> bool:
        return self._violating_count == 0

    @property
    def cuts(self) -> np.ndarray:
        return self.statistics[:, CUT]

    @property
    def masses(self) -> np.ndarray:
        return self.statistics[:, MASS]

    @property
    def cut_weight(self) -> float:
        return float(self.cuts.sum() / 2)

    @property
    def cost(self) -> float:
        return self.objective.compute_cost(self.cuts, self.masses)

    @property
    def penalized_cost(self) -> float:
        return self.cost + float(self.statistics[:, PENALTY].sum())

    @property
    def has_binding_composition_bounds(self) -> bool:
        """Whether a bound other than a size has kept its price above the initial one."""
        return bool((self.prices[:, 1:] > INITIAL_PRICE * self.price_unit).any())

    def limit_shrinking(self, mean_size_fraction: float) -> None:
        """Keep clusters from shrinking below a fraction of the mean size, unless bounds need it."""
        sizes = self.loads[:, SIZE_COLUMN]
        min_sizes = np.minimum(mean_size_fraction * sizes.mean(), self.rules.bounds.sizes[:, 1] / 2)
        self.statistics[:, MIN_SIZE] = np.minimum(sizes, min_sizes)

    def set_prices(self, price: float) -> None:
        self.prices[:] = self.statistics[:, CONFLICT_PRICE] = price
        self._update_prices(0, 1, 1)

    def _update_prices(self, tolerance: float, increase: float, decrease: float) -> None:
        rules, factors = self.rules, (float(tolerance), float(increase), float(decrease))
        arrays = (self.loads, self.prices, self.statistics, self._violations, self._violators)
        self._violating_count = update_prices(
            rules.bounds, rules.curvature, *arrays, *factors, MIN_PRICE * self.price_unit
        )

    def _create_sweep(self, temperature: float, is_repair_only: bool) -> Sweep:
        level, statistics = self.level, self.statistics
        extra_targets = self._violators[: self._violating_count]
        violation = (self._violations.sum() + self._violating_count) * self.loads.shape[1]
        extra_rate = min(MAX_EXTRA_RATE, EXTRA_NODES_PER_VIOLATION * violation / level.node_count)
        if level.constraints is None:
            extra_targets = np.flatnonzero(statistics[:, MEMBER_COUNT] == 0).astype(np.int32)
            extra_rate = 1.0
        max_penalty_reduction = 2 * statistics[:, MAX_PRICE].max()
        if len(self.rules.conflict_indices):
            max_penalty_reduction += statistics[:, CONFLICT_PRICE].max() * level.node_count
        return Sweep(
            self.objective,
            level.backend.graph.degrees,
            level.masses,
            QUANTILES,
            extra_targets,
            float(extra_rate if len(extra_targets) else 0),
            temperature * level.edge_scale,
            MIN_GAIN * level.edge_scale,
            0.0 if self.is_feasible and not temperature else max_penalty_reduction,
            is_repair_only,
            self.allows_empty,
            draw_seed(self.rng),
        )

    def run_sweep(self, temperature: float, is_repair_only: bool = False) -> int:
        """Offer every node one move, and return the number of moves."""
        level, backend = self.level, self.level.backend
        sweep = self._create_sweep(temperature, is_repair_only)
        ratings = (self._losses, self._targets)
        if backend.graph.entry_count >= MIN_PARALLEL_ENTRY_COUNT and not is_repair_only:
            inputs = (self.labels, self.statistics, sweep)
            backend.fill_rows(rate_moves, inputs, ratings, self._layout)
        # The test for articulation nodes cannot read the rows of other shards.
        tests_connectivity = self.preserves_connectivity and not isinstance(
            backend.graph, ShardedGraph
        )
        search_arrays = (
            each[: level.node_count * tests_connectivity] for each in self._search_arrays
        )
        scratch = (*self._table, np.zeros(self.loads.shape[1]), *search_arrays)
        state = (self.labels, *ratings, self.statistics, self.loads, *scratch)
        results = backend.run_sequentially(commit_moves, state, (self.prices, self.rules, sweep))
        self.work += level.node_count // 4 + sum(work for _, work in results)
        return sum(move_count for move_count, _ in results)

    def anneal(self, schedule: Schedule, is_final: bool) -> None:
        """Cool to temperature 0. Violations of about one node are tolerated unless ``is_final``."""
        progress, sweep_count, tolerance = 0.0, schedule.sweep_count, COARSE_TOLERANCE
        if isinstance(self.level.backend.graph, ShardedGraph):
            sweep_count = min(sweep_count, MAX_SHARDED_SWEEP_COUNT)
        while progress < 1:
            work_before = self.work
            move_count = self.run_sweep(schedule.temperature * (1 - progress))
            progress += max(1, (self.work - work_before) / schedule.sweep_work) / sweep_count
            if is_final:
                tolerance = FINAL_TOLERANCE * max(0, 1 - progress / TOLERANT_FRACTION)
            self._update_prices(tolerance * self.level.typical_size, PRICE_INCREASE, PRICE_DECREASE)
            if not move_count and self.is_feasible:
                break

    def repair_violations(self) -> None:
        """Raise the prices until every bound holds, first with and then without the soft rules."""
        self._update_prices(0, 1, 1)
        graph = self.level.backend.graph
        pass_work = max(graph.entry_count + NODE_WORK * graph.node_count, MIN_REPAIR_PASS_WORK)
        is_large = graph.entry_count >= MIN_PARALLEL_ENTRY_COUNT
        for ratio in REPAIR_WORK_RATIOS:
            max_work = self.work + ratio * pass_work
            for _ in range(MAX_REPAIR_SWEEP_COUNT):
                if self.is_feasible:
                    return
                # Moves elsewhere can unblock a repair, but dominate its cost on a large level.
                self.run_sweep(REPAIR_TEMPERATURE, is_large and not self.preserves_connectivity)
                self._update_prices(0, REPAIR_PRICE_INCREASE, REPAIR_PRICE_DRIFT)
                if self.work > max_work:
                    break
            self.preserves_connectivity, self.statistics[:, MIN_SIZE] = False, 0
            self._invalidate_losses()

    def run_final_refinement(self, schedule: Schedule) -> None:
        """Anneal, restore the bounds, and descend to a local minimum."""
        if schedule.temperature or not self.is_feasible:
            self.anneal(schedule, is_final=True)
            self.repair_violations()
        if self.is_feasible:
            self.run_descent(2 if schedule.temperature else schedule.sweep_count)

    def run_descent(self, max_sweep_count: int) -> None:
        """Make only moves that lower the cost and violate no bound."""
        self.set_prices(PROHIBITIVE_PRICE * self.price_unit)
        for _ in range(max_sweep_count):
            if self.run_sweep(0.0) <= FROZEN_MOVE_FRACTION * self.level.node_count:
                break
