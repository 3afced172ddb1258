"""The search for a fixed number of clusters: try the starts, and guarantee the constraints."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import sparse

from faircut.partitioning.coarsening import restrict_labels
from faircut.partitioning.connection import reassign_detached_components
from faircut.partitioning.multilevel import Partitioner
from faircut.partitioning.placement import Solution, enforce_constraints
from faircut.partitioning.refinement import Refiner
from faircut.partitioning.relabeling import match_labels

# A start has converged if greedy refinement changes its cost by less than this fraction.
MIN_RELATIVE_GAIN = 0.01
# It has also converged if no cluster's cut exceeds this fraction of its mass.
NEGLIGIBLE_CUT_FRACTION = 1e-4
# V-cycles that run in parallel from the same labels.
CYCLE_WIDTH = 2
# The size of the detached components that the last step may move, as a fraction of the total.
MAX_REASSIGNED_FRACTION = 0.01
CONNECTION_SWEEP_FRACTION = 0.2

type Start = np.ndarray | None


class Attempt(NamedTuple):
    start_index: int
    refiner: Refiner
    is_converged: bool = False


def optimize_partition(
    partitioner: Partitioner,
    starts: Sequence[Start],
    rng: np.random.Generator,
    max_cut_increase: float = 0.0,
) -> tuple[Solution, int]:
    """Return the best labels found that meet the constraints, and the index of their start.

    Parameters
    ----------
    partitioner : Partitioner
    starts : sequence of ndarray or None
        Labels, or None for recursive bisection.
    rng : Generator
    max_cut_increase : float
        The fraction by which the cut may grow to make the clusters connected.
    """
    level, constraints = partitioner.level, partitioner.constraints
    level.backend.context.report_progress("Refining the clusters")
    unit_ids = constraints.pairs.unit_ids
    unit_count = int(unit_ids.max()) + 1
    if not 1 < constraints.cluster_count <= unit_count:  # one cluster, or a conflict to be named
        return enforce_rules(partitioner, unit_ids % constraints.cluster_count, rng), 0
    units = partitioner
    if unit_count < level.node_count:
        units = replace(partitioner, level=level.contract_nodes(unit_ids, unit_count))
    starts = [
        None
        if start is None
        else match_labels(restrict_labels(start, unit_ids, unit_count), units.constraints)
        for start in starts
    ]
    rank = partial(_rank_attempt, max_cut_increase)
    best = min(_run_attempts(units, starts, rng), key=rank)
    is_proven = True
    if not best.refiner.is_feasible:
        solution = enforce_rules(partitioner, best.refiner.labels[unit_ids], rng)
        units = units.replace_constraints(solution.constraints.contract_nodes(unit_ids))
        repaired = restrict_labels(solution.labels, unit_ids, unit_count)
        attempts = _run_attempts(units, [repaired], rng)
        attempts = [each._replace(start_index=best.start_index) for each in attempts]
        if solution.constraints is not constraints:  # the starts may reach the relaxed balance
            attempts += _run_attempts(units, starts, rng)
        best, constraints, is_proven = (
            min(attempts, key=rank),
            solution.constraints,
            solution.is_proven,
        )
    for _ in range(partitioner.preset.cycle_count):
        tasks = [
            (best.refiner.labels, best.refiner.preserves_connectivity, child)
            for child in rng.spawn(CYCLE_WIDTH)
        ]
        refiners = level.backend.context.run_chunks(units.run_cycle, tasks)
        best = min([best, *(Attempt(best.start_index, each) for each in refiners)], key=rank)
    refiner = best.refiner
    is_within_budget = (
        level.backend.graph.entry_count <= partitioner.preset.max_connection_entry_count
    )
    if max_cut_increase and (is_within_budget or refiner.preserves_connectivity):
        refiner = _connect_clusters(units, refiner, max_cut_increase)
    solution = enforce_rules(
        partitioner.replace_constraints(constraints), refiner.labels[unit_ids], rng
    )
    return replace(solution, is_proven=is_proven and solution.is_proven), best.start_index


def enforce_rules(
    partitioner: Partitioner, labels: np.ndarray, rng: np.random.Generator
) -> Solution:
    """Meet the constraints exactly, by moving few nodes and those that cut few edges."""
    backend, constraints = partitioner.level.backend, partitioner.constraints

    def compute_connectivity(nodes: np.ndarray, labels: np.ndarray) -> sparse.csr_array:
        entries = backend.gather().to_scipy()[nodes].tocoo()
        shape = (len(nodes), constraints.cluster_count)
        return sparse.csr_array((entries.data, (entries.row, labels[entries.col])), shape=shape)

    return enforce_constraints(constraints, labels, compute_connectivity, rng, backend.context)


def _run_attempts(
    partitioner: Partitioner, starts: Sequence[Start], rng: np.random.Generator
) -> list[Attempt]:
    """Refine each start greedily, and then by annealing unless it has converged."""

    def refine_start(index: int, labels: np.ndarray, rng: np.random.Generator) -> Attempt:
        refiner = partitioner.create_refiner(labels, rng)
        initial_cost = refiner.cost
        partitioner.refine_greedily(refiner)
        is_unchanged = abs(refiner.cost - initial_cost) <= MIN_RELATIVE_GAIN * initial_cost
        is_separated = (refiner.cuts <= NEGLIGIBLE_CUT_FRACTION * refiner.masses).all()
        is_final = is_unchanged or is_separated or not partitioner.anneals_starts
        return Attempt(index, refiner, refiner.is_feasible and bool(is_final))

    def anneal_start(index: int, labels: Start, rng: np.random.Generator) -> Attempt:
        if labels is None:
            return Attempt(index, partitioner.run_bisection(rng))
        return Attempt(index, partitioner.run_cycle(labels, False, rng))

    run_chunks, preset = partitioner.level.backend.context.run_chunks, partitioner.preset
    tasks = [(i, start, rng.spawn(1)[0]) for i, start in enumerate(starts) if start is not None]
    attempts = run_chunks(refine_start, tasks)
    skipped = {
        each.start_index for each in attempts if each.is_converged and not preset.cycle_count
    }
    annealing_tasks = [
        (index, start, child)
        for index, start in enumerate(starts)
        if index not in skipped
        for child in rng.spawn(preset.attempt_count)
    ]
    return attempts + run_chunks(anneal_start, annealing_tasks)


def _connect_clusters(
    partitioner: Partitioner, refiner: Refiner, max_cut_increase: float
) -> Refiner:
    """Dissolve small detached components, unless that violates a bound or costs too much."""
    labels = reassign_detached_components(refiner.level, refiner.labels, MAX_REASSIGNED_FRACTION)
    if np.array_equal(labels, refiner.labels):
        return refiner
    trial = partitioner.create_refiner(labels, refiner.rng, preserves_connectivity=True)
    trial.run_final_refinement(partitioner.create_schedule(0.0, CONNECTION_SWEEP_FRACTION))
    max_cost = refiner.cost + max_cut_increase * refiner.cut_weight
    return trial if trial.is_feasible and trial.cost <= max_cost else refiner


def _rank_attempt(max_cut_increase: float, attempt: Attempt) -> tuple[bool, float]:
    refiner = attempt.refiner
    connectivity_bonus = max_cut_increase * refiner.cut_weight * refiner.preserves_connectivity
    return not refiner.is_feasible, refiner.cost - connectivity_bonus
