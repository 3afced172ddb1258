"""The fair embedding of a graph: the leading eigenvectors of P·(I + SWS)/2·P.

S holds the inverse square roots of the degrees, and P projects out the fairness constraints.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from faircut.runtime.context import RunContext
from faircut.secure.arithmetic.values import Product, Secret, concatenate, count_bits
from faircut.secure.linalg.eigensolver import (
    VECTOR_FRAC_BITS,
    Eigenspace,
    compute_eigenspace,
    reshare_blocks,
)
from faircut.secure.linalg.functions import (
    compare_with_thresholds,
    compute_power,
    normalize_length,
    read_table,
)
from faircut.secure.linalg.sparse import SharedGraph
from faircut.secure.pipeline.components import mark_small_components
from faircut.secure.pipeline.degrees import Degrees, get_min_degree
from faircut.secure.pipeline.fairness import compute_constraint_basis
from faircut.secure.pipeline.parameters import ProtocolParameters
from faircut.secure.pipeline.population import Population

# The bits per slot of the sparse product, without those of the weights.
_COARSE_WIDTH, _PRECISE_WIDTH = 24, 32
_FACTOR_FRAC_BITS, _OUTPUT_FRAC_BITS = 18, 23
_SQUARED_NORM_BRACKETS = np.array([2.0, 8, 32, 512])


@dataclass(frozen=True)
class _GraphOperator:
    """x ↦ output_scale∘W(input_scale∘x) + diagonal∘x − (x·rightᵀ)·left.

    The low-rank term applies the projections. W(input_scale∘x) lies within ±1.
    """

    size: int
    graph: SharedGraph
    input_scale: Secret
    output_scale: Secret
    diagonal: Secret
    left: Secret
    right: Secret

    def multiply_block(self, block: Secret, is_precise: bool) -> Product:
        frac_bits = (_PRECISE_WIDTH if is_precise else _COARSE_WIDTH) - 2
        width, scaled = frac_bits + 2 + self.graph.weight_frac_bits, self.input_scale * block
        if self.graph.weight_frac_bits:  # local rounding would not leave `width` correct bits
            operand = scaled.reshare(frac_bits)
        else:
            operand = scaled.drop_bits(frac_bits).reshare_modulo(width)
        sums = self.graph.multiply_modulo(operand, width)
        frac_bits = min(sums.frac_bits, _PRECISE_WIDTH - 2)
        neighbor_sums, coefficients = block.arithmetic.reshare_all(
            (sums, frac_bits, width, frac_bits + _OUTPUT_FRAC_BITS + 3),
            (block @ self.right.T, VECTOR_FRAC_BITS),
        )
        return self.output_scale * neighbor_sums + self.diagonal * block - coefficients @ self.left

    def scale_by(self, factor: Secret) -> Self:
        factor = factor.round_to(min(factor.frac_bits, _FACTOR_FRAC_BITS))
        output_scale, diagonal, left = factor.arithmetic.reshare_all(
            *((factor * x, x.frac_bits) for x in (self.output_scale, self.diagonal, self.left))
        )
        return replace(self, output_scale=output_scale, diagonal=diagonal, left=left)


def embed_graph(
    graph: SharedGraph,
    degrees: Degrees,
    groups: Secret | None,
    population: Population,
    parameters: ProtocolParameters,
    rng: np.random.Generator,
    context: RunContext,
) -> tuple[Eigenspace, Secret]:
    """Return the nodes as columns, and the mask of those that are embedded; the others are 0.

    Each column has norm 1, or, for the normalized Laplacian, the entire block has.
    """
    arithmetic, min_degree = degrees.values.arithmetic, get_min_degree(graph)
    max_scale = min_degree**-0.5
    scale = compute_power(
        degrees.regularize(parameters.laplacian, population),
        -0.5,
        min_degree,
        2 * parameters.max_degree + 1,
        min(VECTOR_FRAC_BITS, 32 - count_bits(max_scale)),
        default=1.0,
    )
    operator = _build_operator(graph, scale, max_scale, parameters)
    if groups is not None:
        basis = compute_constraint_basis(groups, scale, max_scale, parameters)
        (image,) = reshare_blocks(operator.multiply_block(basis, True))
        inner = (image @ basis.T).reshare(VECTOR_FRAC_BITS)
        image = (image - (inner @ basis).ldexp(-1)).reshare(VECTOR_FRAC_BITS)
        left, right = concatenate([basis, image]), concatenate([image, basis])
        operator = replace(operator, left=left, right=right)

    mask, is_normalized = population.mask, parameters.laplacian == "normalized"

    def exclude_small_components(block: Secret) -> tuple[Secret, Secret]:
        nonlocal mask
        is_small, is_trivial = mark_small_components(block, graph, degrees, population, parameters)
        mask = (mask * (1 - is_small)).reshare()
        return mask, is_trivial

    space = compute_eigenspace(
        arithmetic,
        operator,
        parameters.cluster_count,
        parameters.max_products,
        rng,
        context,
        None if is_normalized else exclude_small_components,
    )
    if is_normalized:
        max_norm = 1.01 * max_scale * np.sqrt(len(space.block))
        points = (space.block * population.apply_mask(scale)).reshare(int(30 - np.log2(max_norm)))
        points = normalize_length(points, None, 2.0**-13, max_norm, VECTOR_FRAC_BITS)
    else:
        points = (space.block * mask).reshare()
        points = normalize_length(points, 0, 2.0**-17, 1.01, VECTOR_FRAC_BITS)
    return replace(space, block=points), mask


def _build_operator(
    graph: SharedGraph, scale: Secret, max_scale: float, parameters: ProtocolParameters
) -> _GraphOperator:
    """Return (I + SWS)/2, with a secret gain that makes the sparse product use all of its bits.

    By Cauchy–Schwarz, the squared entries of WSx are at most those of W·s² for a unit vector x.
    The public bound on them is node_count, which would waste most of a narrow integer.
    """
    arithmetic, node_count = scale.arithmetic, parameters.node_count
    coarse_scale = scale.round_to(24) if graph.weight_frac_bits else scale
    squares = (coarse_scale * coarse_scale).reshare(10)
    bound = 1.01 * node_count + parameters.max_degree / 2**9
    squared_norms = graph.multiply_block(squares + 2.0**-10, bound)
    brackets = _SQUARED_NORM_BRACKETS[bound > _SQUARED_NORM_BRACKETS]
    exceeding_counts = compare_with_thresholds(squared_norms, brackets, bound).sum(-1)
    bracket = (-exceeding_counts).is_negative(node_count)
    gains = np.floor(2**16 / (1.05 * np.sqrt(np.r_[brackets, bound]))) / 2**16
    inverse_bits = min(20, 61 - scale.frac_bits - count_bits(max_scale / gains[-1]))
    input_scale, output_scale = arithmetic.reshare_all(
        (scale * read_table(bracket, gains, 16), 33 - count_bits(max_scale)),
        (scale * read_table(bracket, 0.5 / gains, inverse_bits), _OUTPUT_FRAC_BITS),
    )
    diagonal = arithmetic.create_constant(0.5, VECTOR_FRAC_BITS)
    empty = arithmetic.create_constant(np.zeros((0, node_count)), VECTOR_FRAC_BITS)
    return _GraphOperator(node_count, graph, input_scale, output_scale, diagonal, empty, empty)
