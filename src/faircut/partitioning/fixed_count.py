"""Partitioning into a given number of clusters: the starts that suit each objective."""

from dataclasses import replace

import numpy as np

from faircut.constraints.model import Constraints
from faircut.partitioning.kmeans import run_kmeans
from faircut.partitioning.merging import create_community_start
from faircut.partitioning.multilevel import Partitioner
from faircut.partitioning.objectives import Objective
from faircut.partitioning.placement import Solution
from faircut.partitioning.problem import Partition, Problem
from faircut.partitioning.relabeling import match_labels
from faircut.partitioning.search import Start, enforce_rules, optimize_partition
from faircut.partitioning.spectral_start import find_spectral_starts, label_directions
from faircut.spectral.regularization import MAX_GEOMETRIC_EIGENVALUE, is_known_to_localize
from faircut.spectral.solve import Embedding

# Sizes are tight if their upper or their lower bounds sum to within this fraction of the total.
TIGHT_SIZE_TOLERANCE = 0.1
# Without size bounds the edge cut is lowest for tiny clusters, so this tolerance applies.
DEFAULT_SIZE_TOLERANCE = 0.03
# The fraction by which the cut may grow for connected clusters: with the edge cut, and otherwise.
MAX_EDGE_CUT_INCREASE, MAX_CUT_INCREASE = 0.02, 0.005
# k-means on an embedding costs about node_count × cluster_count².
MAX_SPECTRAL_CLUSTER_COUNT, MAX_SPECTRAL_WORK = 50, 2e7
# Groups are segregated if edges are this much more likely_target to join members of the same group.
MIN_ASSORTATIVITY = 0.25
MAX_FAIR_START_CLUSTER_COUNT = 32
# The weight of modularity beside the normalized cut. Spectral starts are less even.
SPECTRAL_MODULARITY_WEIGHT, MULTILEVEL_MODULARITY_WEIGHT = 0.55, 0.35
REGULARIZED_MIN_SIZE_FRACTION = 0.5
SINGLE_LEVEL_SWEEP_FACTOR = 2
# On larger graphs, annealing would take several times as long as the embedding.
MAX_ANNEALED_ENTRY_COUNT = 3_000_000


def has_tight_sizes(constraints: Constraints) -> bool:
    lower, upper = constraints.size_bounds.sum(axis=0) / constraints.total_size
    return bool(min(1 - lower, upper - 1) <= TIGHT_SIZE_TOLERANCE + 1e-12)


def add_default_size_bounds(constraints: Constraints) -> Constraints:
    if constraints.has_size_bounds:
        return constraints
    mean_size = constraints.total_size / constraints.cluster_count
    largest_unit = np.bincount(constraints.pairs.unit_ids, constraints.loads.sizes).max()
    radius = max(DEFAULT_SIZE_TOLERANCE * mean_size, largest_unit)
    size_bounds = np.clip(constraints.size_bounds, mean_size - radius, mean_size + radius)
    if not constraints.loads.is_weighted:
        size_bounds = np.column_stack([np.ceil(size_bounds[:, 0]), np.floor(size_bounds[:, 1])])
    return replace(constraints, size_bounds=size_bounds)


def is_published_method(problem: Problem, constraints: Constraints) -> bool:
    parameters = problem.parameters
    is_published_variant = parameters.laplacian in ("normalized", "unnormalized")
    return (
        is_published_variant and parameters.min_balance is None and not constraints.has_hard_rules
    )


def minimize_normalized_cut(problem: Problem, constraints: Constraints) -> Partition:
    parameters, cluster_count, rng = problem.parameters, constraints.cluster_count, problem.rng
    component_count = parameters.n_components or cluster_count
    if is_published_method(problem, constraints):
        _, embedding = problem.create_embedding_source(component_count).compute_embedding(True)
        device = problem.backend.device
        labels = run_kmeans(embedding.vectors, cluster_count, rng, device, parameters.n_init)
        return Partition(Solution(labels, constraints, True), embedding)

    partitioner = problem.create_partitioner("normalized_cut", constraints)
    is_unbounded = parameters.min_balance is None and bool(problem.attributes)
    if not (is_unbounded or requests_embedding(problem)):
        is_social = _is_midsize_social_graph(problem)
        if is_social or not _is_embedding_within_budget(constraints):
            return _solve_without_embedding(problem, partitioner, is_social)

    starts = find_spectral_starts(problem.create_embedding_source(component_count), constraints)
    embedding = starts[0].embedding
    if parameters.min_balance is None and embedding.constrained:
        # Without a bound, refinement would undo the effect of the fairness constraint.
        labels = match_labels(starts[0].labels, constraints)
        return Partition(enforce_rules(partitioner, labels, rng), embedding)
    partitioner = _adapt_to_embedding(problem, partitioner, embedding)
    max_increase = MAX_CUT_INCREASE if embedding.eigenvalues[-1] <= MAX_GEOMETRIC_EIGENVALUE else 0
    labelings = [start.labels for start in starts]
    solution, index = optimize_partition(partitioner, labelings, rng, max_increase)
    return Partition(solution, starts[index].embedding)


def _solve_without_embedding(
    problem: Problem, partitioner: Partitioner, is_social: bool
) -> Partition:
    arguments = (partitioner.constraints.cluster_count, 1.0, problem.preset, problem.rng)
    starts: list[Start] = [create_community_start(partitioner.level, *arguments)]
    if is_social:
        partitioner = _add_modularity(partitioner, MULTILEVEL_MODULARITY_WEIGHT)
        starts.append(None)
    return Partition(optimize_partition(partitioner, starts, problem.rng)[0])


def _adapt_to_embedding(
    problem: Problem, partitioner: Partitioner, embedding: Embedding
) -> Partitioner:
    """Return the partitioner that refines the starts from ``embedding``."""
    is_large, preset = problem.backend.graph.entry_count > MAX_ANNEALED_ENTRY_COUNT, problem.preset
    if is_large and problem.parameters.preset != "strong":
        partitioner = replace(partitioner, anneals_starts=False)
    if embedding.laplacian == "regularized":
        partitioner = _add_modularity(partitioner, SPECTRAL_MODULARITY_WEIGHT)
        return replace(partitioner, min_size_fraction=REGULARIZED_MIN_SIZE_FRACTION)
    if not preset.cycle_count:
        preset = replace(preset, sweep_count=SINGLE_LEVEL_SWEEP_FACTOR * preset.sweep_count)
    # Moves of whole subtrees would lower the pure objective by making the clusters uneven.
    return replace(partitioner, preset=preset, uses_coarse_moves=False)


def minimize_edge_cut(problem: Problem, constraints: Constraints) -> Partition:
    partitioner = problem.create_partitioner("edge_cut", constraints)
    starts = [None, *_find_fair_starts(problem, constraints)]
    return Partition(optimize_partition(partitioner, starts, problem.rng, MAX_EDGE_CUT_INCREASE)[0])


def maximize_modularity(problem: Problem, constraints: Constraints) -> Partition:
    partitioner = problem.create_partitioner("modularity", constraints)
    starts: list[Start] = [None, *_find_fair_starts(problem, constraints)]
    if not has_tight_sizes(constraints):
        arguments = (constraints.cluster_count, problem.parameters.resolution, problem.preset)
        starts.append(create_community_start(partitioner.level, *arguments, problem.rng))
    return Partition(optimize_partition(partitioner, starts, problem.rng, MAX_CUT_INCREASE)[0])


def requests_embedding(problem: Problem) -> bool:
    """Return whether a parameter is set that only affects the embedding."""
    parameters = problem.parameters
    names = (parameters.laplacian, parameters.eigen_solver)
    return names != ("auto", "auto") or parameters.n_components is not None


def _add_modularity(partitioner: Partitioner, weight: float) -> Partitioner:
    """Mix in modularity, since the normalized cut alone would split off dangling trees."""
    modularity = Objective.from_name("modularity", partitioner.level.masses.sum(), 1)
    costs = np.average([modularity, partitioner.objective], axis=0, weights=[weight, 1 - weight])
    return replace(partitioner, objective=Objective(*costs.tolist()))


def _is_midsize_social_graph(problem: Problem) -> bool:
    """Return whether multilevel starts are both faster and better than spectral ones."""
    backend = problem.backend
    is_midsize = backend.graph.entry_count <= MAX_ANNEALED_ENTRY_COUNT
    return is_midsize and is_known_to_localize(backend) and not _has_segregated_groups(problem)


def _is_embedding_within_budget(constraints: Constraints) -> bool:
    cluster_count = constraints.cluster_count
    work = constraints.node_count * cluster_count**2
    return cluster_count <= MAX_SPECTRAL_CLUSTER_COUNT or work <= MAX_SPECTRAL_WORK


def _find_fair_starts(problem: Problem, constraints: Constraints) -> list[np.ndarray]:
    """Return a start from the fair embedding if the edges follow the groups, else no start."""
    parameters, backend, cluster_count = (
        problem.parameters,
        problem.backend,
        constraints.cluster_count,
    )
    is_within_budget = cluster_count <= MAX_FAIR_START_CLUSTER_COUNT and parameters.preset != "fast"
    if not (requests_embedding(problem) or (is_within_budget and _has_segregated_groups(problem))):
        return []
    source = problem.create_embedding_source(parameters.n_components or cluster_count)
    vectors = source.compute_embedding(source.has_fair_embedding)[1].vectors
    return [label_directions(backend, vectors, cluster_count, parameters.n_init, problem.rng)]


def _has_segregated_groups(problem: Problem) -> bool:
    """Return whether the assortativity coefficient of some attribute is high."""
    total_volume = problem.backend.graph.degrees.sum()
    for attribute in problem.attributes if problem.parameters.min_balance else ():
        cuts, volumes = problem.backend.compute_cluster_cuts(attribute.codes + 1, 0)
        expected_cut = total_volume - volumes @ volumes / total_volume
        if cuts.sum() < (1 - MIN_ASSORTATIVITY) * expected_cut:
            return True
    return False
