"""The multilevel scheme: coarsen, then refine while uncoarsening."""

from dataclasses import dataclass, replace

import numpy as np

from faircut.constraints.model import Constraints
from faircut.partitioning.coarsening import (
    NODES_PER_PART,
    Hierarchy,
    build_hierarchy,
    restrict_labels,
)
from faircut.partitioning.connection import is_spatial, reassign_detached_components
from faircut.partitioning.level import Level
from faircut.partitioning.objectives import EDGE_CUT, Objective
from faircut.partitioning.presets import Preset, compute_sweep_work
from faircut.partitioning.refinement import Refiner, Schedule
from faircut.partitioning.relabeling import match_labels
from faircut.partitioning.splitting import compute_part_bounds, compute_target_sizes, split_parts

FINAL_TEMPERATURE, COARSE_TEMPERATURE = 0.3, 0.25
# The same for connected clusters of a spatial graph, whose fine boundaries roughen easily.
SPATIAL_FINAL_TEMPERATURE, SPATIAL_COARSE_TEMPERATURE = 0.2, 0.32
# The dense coarse levels of a social graph have high barriers between their minima.
SOCIAL_COARSE_TEMPERATURE = 0.4
# Sweeps on a coarse level, and between two rounds of splitting, relative to the finest level.
COARSE_SWEEP_FRACTION, SPLIT_SWEEP_FRACTION = 0.4, 0.12
MAX_DESCENT_SWEEP_COUNT = 30
# The fraction by which the cut on a coarse level may be higher for connected clusters.
MAX_CONNECTIVITY_COST = 0.1
# Annealing alone suffices to improve the labels of a graph with at most this many nodes.
MAX_SINGLE_LEVEL_NODE_COUNT = 1000


@dataclass(frozen=True)
class Partitioner:
    """Minimizes an objective on one graph. Each method returns a refiner on the finest level.

    Attributes
    ----------
    level : Level
    objective : Objective
    preset : Preset
    min_size_fraction : float
        A lower cost never justifies shrinking a cluster below this fraction of the mean size.
    coarse_temperature : float
    uses_coarse_moves : bool
        Otherwise a cycle anneals only the finest level.
    anneals_starts : bool
        Otherwise a start that greedy refinement makes feasible is final.
    """

    level: Level
    objective: Objective
    preset: Preset
    min_size_fraction: float = 0.25
    coarse_temperature: float = COARSE_TEMPERATURE
    uses_coarse_moves: bool = True
    anneals_starts: bool = True

    @property
    def constraints(self) -> Constraints:
        assert self.level.constraints is not None
        return self.level.constraints

    def replace_constraints(self, constraints: Constraints) -> Partitioner:
        return replace(self, level=replace(self.level, constraints=constraints))

    def create_schedule(self, temperature: float, sweep_fraction: float = 1.0) -> Schedule:
        sweep_count = max(2, round(sweep_fraction * self.preset.sweep_count))
        return Schedule(temperature, sweep_count, compute_sweep_work(self.level.backend.graph))

    def create_refiner(
        self, labels: np.ndarray, rng: np.random.Generator, preserves_connectivity: bool = False
    ) -> Refiner:
        arguments = (self.objective, labels, self.constraints.cluster_count, rng)
        refiner = Refiner(self.level, *arguments, preserves_connectivity=preserves_connectivity)
        refiner.limit_shrinking(self.min_size_fraction)
        return refiner

    def refine_greedily(self, refiner: Refiner) -> Refiner:
        """Refine at temperature 0, which preserves cuts in graphs of high diameter."""
        refiner.run_final_refinement(
            replace(self.create_schedule(0.0), sweep_count=MAX_DESCENT_SWEEP_COUNT)
        )
        return refiner

    def run_cycle(
        self, labels: np.ndarray, is_connected: bool, rng: np.random.Generator
    ) -> Refiner:
        """Improve ``labels`` by a V-cycle, which merges nodes only within their clusters."""
        cluster_count, hierarchy = self.constraints.cluster_count, Hierarchy([self.level], [])
        if self.uses_coarse_moves and self.level.node_count > MAX_SINGLE_LEVEL_NODE_COUNT:
            factor = self.preset.coarsening_factor
            hierarchy = build_hierarchy(self.level, labels, cluster_count, factor, rng)
        for coarse_ids, level in zip(hierarchy.coarse_ids, hierarchy.levels[1:], strict=True):
            labels = restrict_labels(labels, coarse_ids, level.node_count)
        coarsest = replace(self, level=hierarchy.levels.pop())
        return self._uncoarsen(coarsest.create_refiner(labels, rng, is_connected), hierarchy)

    def run_bisection(self, rng: np.random.Generator) -> Refiner:
        """Start from one part, and double the number of parts whenever a level has enough nodes."""
        labels, factor = np.zeros(self.level.node_count, np.int32), self.preset.coarsening_factor
        hierarchy = build_hierarchy(self.level, labels, self.constraints.cluster_count, factor, rng)
        if not is_spatial(hierarchy):
            social = replace(self, coarse_temperature=SOCIAL_COARSE_TEMPERATURE)
            return social._uncoarsen(social._split_coarse_levels(hierarchy, False, rng), hierarchy)
        alternative = Hierarchy(hierarchy.levels.copy(), hierarchy.coarse_ids.copy())
        schedule = self.create_schedule(self.coarse_temperature, COARSE_SWEEP_FRACTION)
        connected = self._split_coarse_levels(hierarchy, True, rng)
        connected.anneal(schedule, is_final=False)
        if connected.has_binding_composition_bounds:
            # Where groups are segregated, a balanced and connected cluster can be very elongated.
            free = self._split_coarse_levels(alternative, False, rng)
            free.anneal(schedule, is_final=False)
            max_cost = free.penalized_cost + MAX_CONNECTIVITY_COST * free.cut_weight
            if connected.penalized_cost > max_cost:
                return self._uncoarsen(free, alternative)
        return self._uncoarsen(connected, hierarchy)

    def _split_coarse_levels(
        self, hierarchy: Hierarchy, is_connected: bool, rng: np.random.Generator
    ) -> Refiner:
        """Remove levels from ``hierarchy`` until the parts are the clusters."""
        cluster_count, bounds = self.constraints.cluster_count, self.constraints.bounds
        target_sizes = compute_target_sizes(bounds.sizes, self.constraints.total_size)
        level, boundaries = hierarchy.levels.pop(), np.array([0, cluster_count])
        labels, trial_count = np.zeros(level.node_count, np.int32), self.preset.trial_count
        schedule = self.create_schedule(self.coarse_temperature, SPLIT_SWEEP_FRACTION)
        while True:
            labels, boundaries = split_parts(
                level, labels, boundaries, target_sizes, trial_count, rng
            )
            labels = reassign_detached_components(level, labels) if is_connected else labels
            part_count = len(boundaries) - 1
            if part_count == cluster_count:
                current = replace(self, level=level)
                return current.create_refiner(
                    match_labels(labels, current.constraints), rng, is_connected
                )
            part_bounds = compute_part_bounds(bounds, target_sizes, boundaries)
            refiner = Refiner(
                level, EDGE_CUT, labels, part_count, rng, part_bounds, False, is_connected
            )
            refiner.anneal(schedule, is_final=False)
            min_node_count = NODES_PER_PART * min(2 * part_count, cluster_count)
            while hierarchy.levels and refiner.level.node_count < min_node_count:
                refiner.project_labels(hierarchy.levels.pop(), hierarchy.coarse_ids.pop())
                refiner.anneal(schedule, is_final=False)
            level, labels = refiner.level, refiner.labels

    def _uncoarsen(self, refiner: Refiner, hierarchy: Hierarchy) -> Refiner:
        """Refine on each level. ``hierarchy`` holds the finer levels, and is consumed."""
        is_connected = refiner.preserves_connectivity
        temperature = SPATIAL_COARSE_TEMPERATURE if is_connected else self.coarse_temperature
        while hierarchy.levels:
            refiner.anneal(self.create_schedule(temperature, COARSE_SWEEP_FRACTION), is_final=False)
            refiner.project_labels(hierarchy.levels.pop(), hierarchy.coarse_ids.pop())
        temperature = SPATIAL_FINAL_TEMPERATURE if is_connected else FINAL_TEMPERATURE
        refiner.run_final_refinement(self.create_schedule(temperature))
        return refiner
