"""The fair embedding of a table through landmarks, in time linear in the rows.

Each row is connected to the landmark rows near it. The leading singular vectors of that bipartite
graph, normalized by its degrees, are the embedding (Dhillon, KDD 2001; Chen and Cai, AAAI 2011).
So the eigenproblem has the size of the landmark count. Arrays have one column per table row.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from faircut.runtime.context import RunContext
from faircut.secure.arithmetic.values import Product, Secret, concatenate, count_bits
from faircut.secure.linalg.eigensolver import VECTOR_FRAC_BITS, Eigenspace, compute_eigenspace
from faircut.secure.linalg.functions import (
    clip_negative,
    compare_with_thresholds,
    compute_power,
    normalize_length,
    read_table,
    reduce_minimum,
)
from faircut.secure.pipeline.fairness import compute_constraint_basis
from faircut.secure.pipeline.parameters import ProtocolParameters
from faircut.secure.pipeline.population import Population

# A number is supplied as an integer multiple of 2^-NUMBER_BITS of its column's public limit.
NUMBER_BITS = 40
# The kernel's support, as a multiple of the mean squared distance to the nearest landmark.
_BANDWIDTH_FACTOR = 4
_AFFINITY_FRAC_BITS = 20
# Landmark degrees are clipped to this, or an outlier that is a landmark would become a cluster.
_MIN_LANDMARK_DEGREE = 4


@dataclass(frozen=True)
class SharedTable:
    """Integer `numbers`, which are 0 where `present` is 0, and 0/1 `indicators` of categories."""

    numbers: Secret
    present: Secret
    indicators: Secret


@dataclass(frozen=True)
class _DenseOperator:
    size: int
    matrix: Secret

    def multiply_block(self, block: Secret, is_precise: bool) -> Product:
        return block @ self.matrix

    def scale_by(self, factor: Secret) -> Self:
        return replace(self, matrix=(factor * self.matrix).reshare(VECTOR_FRAC_BITS))


def standardize_numbers(numbers: Secret, present: Secret, population: Population) -> Secret:
    """Scale each row to mean 0 and variance 1. Missing values and constant rows become 0."""
    node_count = numbers.shape[1]
    centered = numbers * present.sum(1) - numbers.sum(1) * present
    deviations = centered.ldexp(-count_bits(node_count)).reshare(0)
    # The squares would overflow, so first divide by the L1 norm, to within a factor of two.
    is_negative = deviations.is_negative(2.0 ** (NUMBER_BITS + 1))
    l1_norms = (deviations - (is_negative * deviations).scale(2)).sum(1).reshare()
    powers = 2.0 ** np.arange(60)
    magnitudes = compare_with_thresholds(l1_norms, powers, 2.0**60)
    scaled = (deviations * read_table(magnitudes, np.r_[0, 0.5 / powers], 60)).reshare(30)
    unit = normalize_length(scaled, 1, 2.0**-11, 1.0, VECTOR_FRAC_BITS)
    return (unit * population.compute_root_size()).reshare(12)


def embed_table(
    table: SharedTable,
    groups: Secret | None,
    population: Population,
    parameters: ProtocolParameters,
    rng: np.random.Generator,
    context: RunContext,
) -> Eigenspace:
    """Return the table's rows as columns of norm 1, or 0 for unused indexes."""
    context.report_progress("Connecting rows to landmarks")
    row_count, cluster_count = parameters.node_count, parameters.cluster_count
    # The population size from which each landmark is used. With more, the kernel gets too narrow.
    min_sizes = _MIN_LANDMARK_DEGREE * np.arange(1, max(128, 8 * cluster_count) + 1)
    min_sizes[: 2 * cluster_count + 2] = 0
    size = min(int(np.count_nonzero(min_sizes <= row_count)), row_count)
    is_unused = population.is_smaller_than(min_sizes[:size, None])
    affinity = _compute_affinity(table, is_unused, population, rng)
    row_scale = compute_power(affinity.sum(0), -0.5, 0.9, 1.1 * size, VECTOR_FRAC_BITS)
    min_degree = min(_MIN_LANDMARK_DEGREE, 0.75 * row_count / size)
    scale = compute_power(
        affinity.sum(1), -0.5, min_degree, 1.1 * row_count, VECTOR_FRAC_BITS, min_degree**-0.5
    )
    affinity = (affinity * row_scale).reshare(_AFFINITY_FRAC_BITS)

    gram = (affinity @ affinity.T).reshare(_AFFINITY_FRAC_BITS)
    gram = ((gram * scale).reshare(VECTOR_FRAC_BITS) * scale.T).reshare(VECTOR_FRAC_BITS)
    if groups is not None:
        basis = compute_constraint_basis(groups, row_scale, 1.1, parameters)
        overlap = ((affinity @ basis.T).reshare(VECTOR_FRAC_BITS) * scale).reshare(VECTOR_FRAC_BITS)
        gram = (gram - overlap @ overlap.T).reshare(VECTOR_FRAC_BITS)
    # Adding the 16th power keeps the eigenvectors and their order, and widens the gaps near 1.
    power = gram
    for _ in range(4):
        power = (power @ power.T).reshare(VECTOR_FRAC_BITS)
    matrix = gram + power
    matrix = (matrix + matrix.T + 4 * np.eye(size)).ldexp(-3).round_to(VECTOR_FRAC_BITS)
    operator = _DenseOperator(size, matrix)
    space = compute_eigenspace(
        gram.arithmetic, operator, cluster_count, parameters.max_products, rng, context
    )

    points = (space.block * scale.T).reshare(VECTOR_FRAC_BITS) @ affinity
    if groups is not None:
        points -= (space.block @ overlap).reshare(VECTOR_FRAC_BITS) @ basis
    block = normalize_length(points.reshare(VECTOR_FRAC_BITS), 0, 2.0**-20, 1.01, VECTOR_FRAC_BITS)
    return replace(space, block=block)


def _compute_affinity(
    table: SharedTable, is_unused: Secret, population: Population, rng: np.random.Generator
) -> Secret:
    """Return weights of shape (landmarks, rows): 1 at the nearest landmark, decaying to 0."""
    features = table.indicators
    if len(table.numbers):
        numbers = standardize_numbers(table.numbers, table.present, population)
        features = concatenate([numbers, features])
    landmarks = population.sample_columns(features, len(is_unused), rng).T
    bound = 2.1 * features.shape[1] * len(table.numbers) + len(table.indicators) + 1
    squared_norms = (landmarks * landmarks).sum(1) + (features * features).sum(0)
    distances = (squared_norms - (landmarks @ features).scale(2)).reshare(16)
    nearest = reduce_minimum(distances + is_unused.scale(np.ceil(bound)), 2 * bound + 1)
    mean = population.apply_mask(nearest).sum(1) * population.inverse_size.round_to(26)
    bandwidth = mean.scale(_BANDWIDTH_FACTOR).reshare(16) + 2.0**-11
    bound = _BANDWIDTH_FACTOR * bound + 1
    kernel = bandwidth + nearest - distances - is_unused.scale(np.ceil(2 * bound))
    kernel = clip_negative(kernel, 3 * bound)
    inverse = population.apply_mask(compute_power(bandwidth, -1, 2.0**-11, bound, 27))
    kernel = (kernel * inverse).reshare(_AFFINITY_FRAC_BITS)
    return (kernel * kernel).reshare(_AFFINITY_FRAC_BITS)
