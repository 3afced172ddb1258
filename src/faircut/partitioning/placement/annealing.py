"""Lower the cost of feasible labels by independent annealing runs."""

import numpy as np

from faircut.constraints.model import Constraints
from faircut.partitioning.placement.instance import build_instance, connect_anchors
from faircut.partitioning.placement.local_search import LocalSearch, Schedule
from faircut.partitioning.placement.state import Instance
from faircut.runtime.context import RunContext

# The work of a run is the least of these three, so that the time grows slowly with the size.
WORK_PER_NODE, WORK_PER_SQRT_NODE, MAX_RUN_WORK = 15_000, 4e5, 2e7
# Small problems get more runs, up to about this many nodes in all runs together.
MIN_RUN_COUNT, MAX_RUN_COUNT, TOTAL_RUN_NODES = 2, 8, 1000
# In units of the Euclidean norm of a node's edge weights.
START_TEMPERATURE, END_TEMPERATURE, MIN_PRICE = 0.22, 0.04, 0.01
MOVE_WORK_PER_NODE, MAX_MOVE_RUN_WORK, MAX_MOVE_ROUND_COUNT, MIN_MOVE_PRICE = 4000, 1e7, 4, 0.3


def anneal_cost(
    constraints: Constraints,
    instance: Instance,
    labels: np.ndarray,
    effort: float,
    rng: np.random.Generator,
    context: RunContext,
) -> np.ndarray:
    """Return labels that meet ``constraints`` too, and cost no more than ``labels``."""
    node_count, edges = constraints.node_count, instance.edges
    weights = edges.data[: edges.indptr[node_count]]
    scale = float(np.sqrt(weights @ weights / node_count)) or 1.0
    work = effort * min(
        WORK_PER_NODE * node_count, WORK_PER_SQRT_NODE * node_count**0.5, MAX_RUN_WORK
    )
    schedule = Schedule(START_TEMPERATURE * scale, END_TEMPERATURE * scale, MIN_PRICE * scale, work)
    run_count = int(
        np.clip(2 * (effort * TOTAL_RUN_NODES // (2 * node_count)), MIN_RUN_COUNT, MAX_RUN_COUNT)
    )
    return _run_searches(constraints, instance, labels, schedule, rng.spawn(run_count), context)


def anneal_moves(
    constraints: Constraints, labels: np.ndarray, rng: np.random.Generator, context: RunContext
) -> np.ndarray:
    """Return labels that meet ``constraints`` too, and move no more nodes than ``labels``."""
    if constraints.initial_counts is None:
        return labels
    instance = build_instance(constraints, connect_anchors(constraints.initial_counts))
    # At this temperature, there are a few needless moves at any time.
    temperature = 1.5 / np.log(2 + constraints.node_count * constraints.cluster_count)
    work = min(MOVE_WORK_PER_NODE * constraints.node_count, MAX_MOVE_RUN_WORK)
    schedule = Schedule(temperature, temperature / 2, MIN_MOVE_PRICE, work)
    previous_count = np.inf
    for _ in range(MAX_MOVE_ROUND_COUNT):
        if not 0 < (move_count := constraints.count_moves(labels)) < previous_count:
            break
        previous_count, generators = move_count, rng.spawn(MIN_RUN_COUNT)
        labels = _run_searches(constraints, instance, labels, schedule, generators, context)
    return labels


def _run_searches(
    constraints: Constraints,
    instance: Instance,
    labels: np.ndarray,
    schedule: Schedule,
    generators: list[np.random.Generator],
    context: RunContext,
) -> np.ndarray:
    def run_search(rng: np.random.Generator) -> LocalSearch:
        search = LocalSearch(constraints, instance, labels, rng, context)
        search.anneal(schedule)
        search.find_feasible_state(schedule.work / 10)
        search.descend(schedule.end_temperature, schedule.work / 10)
        return search

    searches = context.run_chunks(run_search, [(rng,) for rng in generators])
    best = min(searches, key=lambda search: search.best_score).get_best_labels()
    return labels if best is None else best
