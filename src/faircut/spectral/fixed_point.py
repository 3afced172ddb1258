"""The eigensolver "fixed-point": rounds the operator to integers, and runs Lanczos modulo N."""

import numpy as np

from faircut.core.errors import InputError
from faircut.fixedpoint import FixedPoint, lowest_eigenpairs
from faircut.fixedpoint.arithmetic import compute_magnitude
from faircut.fixedpoint.matrix import IntegerMatrix
from faircut.spectral.operator import Operator
from faircut.spectral.ritz import Solution

MAX_NODE_COUNT = 10_000
MAX_EDGE_COUNT = 5_000_000
MAX_VECTOR_COUNT = 200
# One run's basis holds at most this many numbers, which take a few hundred megabytes.
MAX_BASIS_ENTRY_COUNT = 20_000_000
# The second precision is used if the first gives the eigenvalues too few significant digits.
DECIMALS = (10, 20)
MIN_DIGIT_COUNT = 5
# A larger ratio of degrees would overflow the modulus.
MAX_DEGREE_RATIO = 1e150


def compute_eigenpairs(
    operator: Operator, target_component_count: int, rng: np.random.Generator
) -> Solution:
    _validate_size(operator, target_component_count)
    for decimals in DECIMALS:
        solution = _solve_at_precision(FixedPoint(decimals), operator, target_component_count, rng)
        resolution = operator.upper_bound * 10.0 ** (MIN_DIGIT_COUNT - decimals)
        if not solution.converged or solution.values[-1] >= resolution:
            break
    return solution


def _solve_at_precision(
    arithmetic: FixedPoint,
    operator: Operator,
    target_component_count: int,
    rng: np.random.Generator,
) -> Solution:
    matrix, mass = _build_integer_problem(operator, arithmetic.one.bit_length() + 10)
    pairs = lowest_eigenpairs(
        matrix,
        min(target_component_count + 1, operator.dimension),  # one more, for the eigengap
        arithmetic,
        mass=mass,
        constraints=_build_integer_constraints(operator),
        most_steps=MAX_BASIS_ENTRY_COUNT // operator.node_count,
        random_state=rng,
        context=operator.backend.context,
    )
    block = np.column_stack([(x / compute_magnitude(x)).astype(float) for x in pairs.vectors.T])
    block /= np.linalg.norm(block * operator.root_mass[:, None], axis=0)
    return Solution(arithmetic.to_real(pairs.values), block, pairs.converged, pairs.step_count)


def _validate_size(operator: Operator, target_component_count: int) -> None:
    for name, size, limit in (
        ("nodes", operator.node_count, MAX_NODE_COUNT),
        ("edges", operator.graph.edge_count, MAX_EDGE_COUNT),
        ("clusters", target_component_count, MAX_VECTOR_COUNT),
    ):
        if size > limit:
            raise InputError(
                f"The fixed-point solver takes at most {limit:,} {name}; got {size:,}. "
                "Use the solver 'auto'."
            )
    if operator.mass.max() > MAX_DEGREE_RATIO * operator.mass.min():
        raise InputError(
            f"The fixed-point solver takes degrees that differ by a factor of at most "
            f"{MAX_DEGREE_RATIO:.0e}. Use the solver 'auto'."
        )


def _build_integer_problem(operator: Operator, mass_bits: int) -> tuple[IntegerMatrix, np.ndarray]:
    """Return diagonal − W and the mass, scaled so that the smallest mass has ``mass_bits`` bits."""
    exponent = mass_bits - int(np.frexp(operator.mass.min())[1])

    def round_scaled(values: np.ndarray) -> np.ndarray:
        scaled = np.rint(np.ldexp(values.astype(np.float64, copy=False), exponent))
        if scaled.max() < 2**62:
            return scaled.astype(np.int64)
        return np.array([int(value) for value in scaled], dtype=object)

    adjacency, context = operator.backend.gather().to_scipy(), operator.backend.context
    weights, starts = round_scaled(adjacency.data), adjacency.indptr[:-1]
    # Degrees are summed after rounding, so that a component's eigenvalue stays exactly 0.
    ones = np.ones(operator.node_count, dtype=np.int64)
    diagonal = IntegerMatrix.from_csr(weights, adjacency.indices, adjacency.indptr, context) @ ones
    diagonal += round_scaled(operator.diagonal - operator.graph.degrees).astype(object)
    if compute_magnitude(diagonal) >= 2**63:
        weights = weights.astype(object)
    nodes = np.arange(operator.node_count + 1)
    matrix = IntegerMatrix.from_csr(
        np.insert(-weights, starts, diagonal),
        np.insert(adjacency.indices, starts, nodes[:-1]),
        adjacency.indptr + nodes,
        context,
    )
    return matrix, round_scaled(operator.mass)


def _build_integer_constraints(operator: Operator) -> np.ndarray:
    """Return F, with each column multiplied by the number of nodes of known group."""
    columns = [np.empty((operator.node_count, 0), dtype=np.int64)]
    for attribute in operator.attributes:
        codes, counts = attribute.codes[:, None], attribute.counts
        members = codes == np.arange(len(counts) - 1)
        columns.append(members * counts.sum() - (codes >= 0) * counts[:-1])
    return np.hstack(columns)
