"""Partitioning with ``n_clusters="auto"``."""

from collections.abc import Hashable, Sequence
from dataclasses import replace

import numpy as np

from faircut.constraints.build import build_constraints
from faircut.constraints.model import Constraints
from faircut.core.errors import InputError
from faircut.partitioning.cluster_count import (
    Evidence,
    get_component_count,
    select_cluster_count,
)
from faircut.partitioning.embeddings import truncate_embedding
from faircut.partitioning.fixed_count import MAX_CUT_INCREASE, maximize_modularity
from faircut.partitioning.leiden import MAX_SUMMARY_NODE_COUNT, Communities, detect_communities
from faircut.partitioning.merging import merge_to_count, merge_violating_clusters
from faircut.partitioning.multilevel import FINAL_TEMPERATURE, Partitioner
from faircut.partitioning.placement import Solution
from faircut.partitioning.problem import Partition, Problem
from faircut.partitioning.relabeling import match_labels
from faircut.partitioning.search import optimize_partition
from faircut.partitioning.spectral_start import label_directions
from faircut.partitioning.structure import evaluate_summary, has_structure

# If the bounds leave less than this fraction of the modularity, the fair embedding is tried too.
MIN_RETAINED_MODULARITY = 0.85
FAIR_CLUSTER_COUNTS = (2, 3, 4, 6, 8, 11, 15, 20)


def get_cluster_counts(problem: Problem) -> range:
    """Return the numbers of clusters, from 2 upward, that the sizes and pins allow."""
    nodes, parameters = problem.nodes, problem.parameters
    total = nodes.node_count if nodes.sample_weight is None else nodes.sample_weight.sum()
    minimum = max(
        2,
        int(-(-total // (parameters.max_cluster_size or total))),
        count_labels(nodes.pinned_labels),
    )
    maximum = max(2, nodes.node_count // 2) if nodes.node_count > 1 else 1
    if parameters.min_cluster_size:
        maximum = min(nodes.node_count, int(total // parameters.min_cluster_size))
    if minimum > maximum:
        raise InputError(
            f"n_clusters='auto' finds no number of clusters from 2 upward for a total size of "
            f"{total:,.10g}, min_cluster_size={parameters.min_cluster_size} and "
            f"max_cluster_size={parameters.max_cluster_size}."
        )
    return range(minimum, maximum + 1)


def count_labels(labels: Sequence[Hashable] | None) -> int:
    """Return the lowest number of clusters that has all of the given names or numbers."""
    texts = {str(label) for label in dict.fromkeys(() if labels is None else labels)} - {
        "None",
        "-1",
    }
    if texts and all(text.isdecimal() for text in texts) and "0" in texts:
        return max(map(int, texts)) + 1
    return len(texts)


def evaluate_spectrum(problem: Problem, counts: range) -> Evidence:
    group_count = sum(len(attribute.values) for attribute in problem.attributes)
    component_count = get_component_count(counts, problem.nodes.node_count - group_count)
    return select_cluster_count(problem.create_embedding_source(component_count), counts)


def find_communities(problem: Problem) -> Partition:
    """Maximize modularity over the number of clusters and the labels, within the constraints."""
    counts, rng = get_cluster_counts(problem), problem.rng
    free = problem.create_partitioner("modularity", None)
    communities = detect_communities(free.level, free.objective, problem.preset, rng)
    solution = _constrain_communities(problem, free, communities, counts)
    modularity = _compute_modularity(free, solution.labels)
    max_modularity = 1 - 2 * communities.cost / free.level.masses.sum()
    is_segregated = modularity < MIN_RETAINED_MODULARITY * max_modularity and bool(
        len(solution.constraints.group_balances)
    )
    evidence = None
    if is_segregated or free.level.node_count <= MAX_SUMMARY_NODE_COUNT:
        evidence = evaluate_spectrum(problem, counts)
    if evidence and is_segregated:
        fair = _search_fair_embedding(problem, free, evidence, counts)
        if (fair_modularity := _compute_modularity(free, fair.labels)) > modularity:
            solution, modularity = fair, fair_modularity
    cluster_count, embedding = solution.constraints.cluster_count, None
    if evidence and cluster_count <= len(evidence.embedding.eigenvalues):
        embedding = truncate_embedding(evidence.embedding, cluster_count)
    choice = evidence.choice if evidence else evaluate_summary(communities.summary, rng)
    is_clear = has_structure(
        problem.backend, choice, modularity, problem.parameters.resolution, rng
    )
    choice = replace(choice, n_clusters=cluster_count, is_clear=is_clear)
    return Partition(solution, embedding, choice)


def _constrain_communities(
    problem: Problem, free: Partitioner, communities: Communities, counts: range
) -> Solution:
    """Merge the communities that violate a bound, then refine them under the constraints."""
    parameters, labels = problem.parameters, communities.labels
    constraints = build_constraints(problem.nodes, parameters, counts[0])
    if (
        not (constraints.has_hard_rules or len(constraints.group_balances))
        and communities.count > 1
    ):
        return Solution(labels, _build_constraints(problem, communities.count), True)
    max_count = _get_max_balanced_count(constraints, counts)
    if not parameters.equal_sizes:
        level = replace(free.level, constraints=constraints)
        labels = merge_violating_clusters(level, free.objective, labels, problem.rng)
    sizes = np.bincount(labels, constraints.loads.sizes) * constraints.loads.weight_unit
    split_count = int(np.ceil(sizes / (parameters.max_cluster_size or sizes.max())).clip(1).sum())
    constraints = _build_constraints(problem, min(max(split_count, counts[0]), max_count))
    if split_count > len(sizes) or len(sizes) < counts[0] or parameters.equal_sizes:
        return maximize_modularity(problem, constraints).solution
    labels = merge_to_count(free.level, free.objective, labels, constraints.cluster_count)
    partitioner = free.replace_constraints(constraints)
    return optimize_partition(partitioner, [labels], problem.rng, MAX_CUT_INCREASE)[0]


def _search_fair_embedding(
    problem: Problem, free: Partitioner, evidence: Evidence, counts: range
) -> Solution:
    """Refine k-means on the leading eigenvectors greedily for each count, and the best fully."""
    vectors, rng = evidence.embedding.vectors, problem.rng
    max_count = _get_max_balanced_count(_build_constraints(problem, counts[0]), counts)
    limits = (counts[0], min(max_count, vectors.shape[1]))
    candidates = np.unique(np.clip([*FAIR_CLUSTER_COUNTS, evidence.choice.n_clusters], *limits))

    def try_count(
        count: int, rng: np.random.Generator
    ) -> tuple[bool, float, Partitioner, np.ndarray]:
        partitioner = free.replace_constraints(_build_constraints(problem, count))
        labels = label_directions(problem.backend, vectors[:, :count], count, 2, rng)
        labels = match_labels(labels, partitioner.constraints)
        refiner = partitioner.create_refiner(labels, rng)
        refiner.run_final_refinement(partitioner.create_schedule(FINAL_TEMPERATURE, 0.5))
        return not refiner.is_feasible, refiner.cost, partitioner, refiner.labels

    tasks = list(zip(candidates.tolist(), rng.spawn(len(candidates)), strict=True))
    trials = problem.backend.context.run_chunks(try_count, tasks)
    *_, partitioner, labels = min(trials, key=lambda trial: trial[:2])
    return optimize_partition(partitioner, [labels, None], rng, MAX_CUT_INCREASE)[0]


def _build_constraints(problem: Problem, cluster_count: int) -> Constraints:
    return build_constraints(problem.nodes, problem.parameters, cluster_count)


def _get_max_balanced_count(constraints: Constraints, counts: range) -> int:
    """Return the largest count at which each group that can be balanced is in every cluster."""
    member_counts = constraints.loads.groups.member_counts
    unit_count = int(constraints.pairs.unit_ids.max()) + 1
    return int(
        member_counts[member_counts >= counts[0]].min(
            initial=max(counts[0], min(counts[-1], unit_count))
        )
    )


def _compute_modularity(free: Partitioner, labels: np.ndarray) -> float:
    cost = free.objective.compute_cost(*free.level.backend.compute_cluster_cuts(labels, 0))
    return float(1 - 2 * cost / free.level.masses.sum())
