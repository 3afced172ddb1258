"""Community detection without bounds: the Leiden algorithm (Traag, Waltman and van Eck, 2019)."""

from dataclasses import dataclass, replace
from functools import partial
from operator import attrgetter

import numpy as np

from faircut.partitioning.coarsening import Hierarchy, draw_seed, merge_nodes, restrict_labels
from faircut.partitioning.kernels.merges import MergeRule
from faircut.partitioning.level import Level
from faircut.partitioning.objectives import Objective
from faircut.partitioning.presets import Preset, compute_sweep_work
from faircut.partitioning.refinement import Refiner, Schedule
from faircut.partitioning.relabeling import compact_labels, intersect_labels

# Annealing before each contraction varies the subcommunities, which escapes local minima.
TEMPERATURE = 0.25
ENSEMBLE_SWEEP_FRACTION, CORE_SWEEP_FRACTION, FINAL_SWEEP_FRACTION = 0.05, 0.3, 0.2
MIN_SWEEP_COUNT = 3
MAX_DESCENT_SWEEP_COUNT = 3
# In mean masses. Subcommunities merge by modularity gain, with a preference for small ones.
DAMPING = 1.0
# If subcommunities make less than this fraction of the possible merges, communities are contracted.
MIN_MERGED_FRACTION = 0.05
# Coarse levels up to this size are kept as a summary of the graph.
MAX_SUMMARY_NODE_COUNT = 400


@dataclass(frozen=True)
class Communities:
    """Connected communities.

    Attributes
    ----------
    labels : ndarray of shape (node_count,)
    count : int
    cost : float
        The value of the objective.
    summary : Level
        A small level of subcommunities, or else the level of the communities.
    """

    labels: np.ndarray
    count: int
    cost: float
    summary: Level


def detect_communities(
    level: Level, objective: Objective, preset: Preset, rng: np.random.Generator
) -> Communities:
    """Combine an ensemble of short runs, and iterate from the result.

    Nodes on which all runs agree are contracted and clustered anew (Ovelgönne and Geyer-Schulz,
    2013). ``level`` must have no constraints.
    """
    context, sweep_work = level.backend.context, compute_sweep_work(level.backend.graph)
    context.report_progress("Detecting communities")

    def run_iterations(
        level: Level, labels: np.ndarray, count: int, fraction: float, rng: np.random.Generator
    ) -> Communities:
        sweep_count = max(MIN_SWEEP_COUNT, round(fraction * preset.sweep_count))
        schedule = Schedule(TEMPERATURE, sweep_count, sweep_work)
        best = _run_iteration(level, objective, labels, schedule, rng)
        for _ in range(count - 1):
            result = _run_iteration(level, objective, best.labels, schedule, rng)
            best = min(result, best, key=attrgetter("cost"))
        return best

    task = partial(run_iterations, level, np.arange(level.node_count), 1, ENSEMBLE_SWEEP_FRACTION)
    ensemble = context.run_chunks(task, [(child,) for child in rng.spawn(preset.ensemble_size)])
    if len(ensemble) > 1:
        core_ids, core_count = intersect_labels([member.labels for member in ensemble])
        cores = level.contract_nodes(core_ids, core_count)
        count = preset.leiden_iteration_count
        combined = run_iterations(cores, np.arange(core_count), count + 1, CORE_SWEEP_FRACTION, rng)
        ensemble.append(
            run_iterations(level, combined.labels[core_ids], count, FINAL_SWEEP_FRACTION, rng)
        )
    best = min(ensemble, key=attrgetter("cost"))
    components = level.backend.find_cluster_components(best.labels)
    return replace(best, labels=components.labels, count=components.count)


def _run_iteration(
    level: Level,
    objective: Objective,
    labels: np.ndarray,
    schedule: Schedule,
    rng: np.random.Generator,
) -> Communities:
    """Alternate local moves with the contraction of subcommunities, then refine each level."""
    hierarchy, summary = Hierarchy([], []), level
    while True:
        summary = level if summary.node_count > MAX_SUMMARY_NODE_COUNT else summary
        capacity = min(level.node_count, 2 * int(labels.max()) + 2)  # empty clusters allow splits
        refiner = Refiner(level, objective, labels, capacity, rng, allows_empty=True)
        refiner.anneal(schedule, is_final=False)
        refiner.run_descent(MAX_DESCENT_SWEEP_COUNT)
        labels, count = compact_labels(refiner.labels)
        if count == level.node_count:
            break
        damping = DAMPING * float(level.masses.mean())
        rule = MergeRule(np.inf, 2 * objective.mass_cost, damping, draw_seed(rng))
        coarse_ids, coarse_count = merge_nodes(level, labels, rule)
        if level.node_count - coarse_count < MIN_MERGED_FRACTION * (level.node_count - count):
            coarse_ids, coarse_count = labels, count
        hierarchy.levels.append(level)
        hierarchy.coarse_ids.append(coarse_ids)
        level = level.contract_nodes(coarse_ids, coarse_count)
        labels = restrict_labels(labels, coarse_ids, coarse_count)
    while hierarchy.levels:
        refiner.project_labels(hierarchy.levels.pop(), hierarchy.coarse_ids.pop())
        if not hierarchy.levels:
            refiner.anneal(replace(schedule, temperature=TEMPERATURE / 2), is_final=False)
        refiner.run_descent(MAX_DESCENT_SWEEP_COUNT)
    return Communities(*compact_labels(refiner.labels), refiner.cost, summary)
