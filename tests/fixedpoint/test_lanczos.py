"""The arithmetic, the exact products and the three variants of Lanczos."""

import pickle
import random

import numpy as np
import pytest
from lanczos_oracle import WraparoundError, run_reference_lanczos
from scipy import linalg, sparse
from support import compute_min_cosine

from faircut.core.errors import InputError
from faircut.fixedpoint import (
    FixedPoint,
    ModulusOverflowError,
    float_lanczos,
    lanczos,
    lowest_eigenpairs,
    random_start,
    repaired_lanczos,
)
from faircut.fixedpoint.matrix import IntegerMatrix
from faircut.runtime.context import RunContext


def draw_integers(rng, bits, *shape):
    """Return signed integers, many of them at the boundaries of their range."""
    boundaries = [0, -(2**bits), 2**bits, 2**bits - 1]
    values = [
        rng.choice(boundaries) if rng.random() < 0.2 else rng.randint(-(2**bits), 2**bits)
        for _ in range(np.prod(shape))
    ]
    return np.array(values, dtype=object).reshape(shape)


def make_symmetric(seed, size, largest=1000):
    half = np.random.default_rng(seed).integers(-largest, largest, (size, size))
    return half + half.T


def test_operations_round_down():
    arithmetic = FixedPoint(2, 1_000_003)
    assert [arithmetic.multiply(a, 33) for a in (150, -150)] == [49, -50]
    assert [arithmetic.divide(100, b) for b in (300, -300)] == [33, -34]
    assert arithmetic.inner([150, -1], [33, 5000]) == -1
    assert arithmetic.from_real([0.125, -1.006]).tolist() == [12, -101]
    assert arithmetic.to_real([12, -101]).tolist() == [0.12, -1.01]


def test_numpy_integers_do_not_wrap():
    large = np.array([2**62])
    assert FixedPoint(0).multiply(large, np.int64(2**62)).tolist() == [2**124]


def test_residues_represent_every_number_in_range():
    arithmetic = FixedPoint(1, 101)
    numbers = np.arange(-50, 51)
    residues = arithmetic.to_residue(numbers)
    assert sorted(residues) == list(range(101))
    assert arithmetic.from_residue(residues).tolist() == numbers.tolist()
    for number in (51, -51):
        with pytest.raises(ModulusOverflowError, match="at least 7 bits") as error:
            arithmetic.to_residue(number)
    assert str(pickle.loads(pickle.dumps(error.value))) == str(error.value)


def test_products_are_exact():
    rng = random.Random(0)
    widths = [0, 1, 22, 23, 24, 47, 48, 62, 63, 64, 71, 72, 300]
    for left in widths:
        for right in widths:
            matrix, vector = draw_integers(rng, left, 4, 9), draw_integers(rng, right, 9)
            product = IntegerMatrix.from_dense(matrix, RunContext(1)) @ vector
            assert product.tolist() == (matrix @ vector).tolist()


@pytest.mark.parametrize("sign", [1, -1])
def test_long_row_of_maximal_limbs_does_not_overflow(sign):
    size, entry = 200_000, 2**47 - 1
    row = np.full(size, entry)
    compressed = IntegerMatrix.from_csr(row, np.arange(size), np.array([0, 0, size]), RunContext(1))
    dense = IntegerMatrix.from_dense(row[None], RunContext(1))
    assert (dense @ (sign * row)).tolist() == [sign * size * entry**2]
    assert (compressed @ (sign * row)).tolist() == [0, sign * size * entry**2]


def test_unnormalized_lanczos_equals_oracle_exactly():
    rng, outcomes = random.Random(0), []
    for _ in range(1500):
        size, step_count, decimals = rng.randint(1, 9), rng.randint(1, 10), rng.randint(0, 8)
        bits = rng.choice([1, 3, 10, 30, 70])
        half = draw_integers(rng, bits, size, size) * (draw_integers(rng, 1, size, size) > -1)
        matrix = half + half.T
        start = draw_integers(rng, rng.choice([2, 4 * decimals]), size)
        start[0] = -(10**decimals)
        modulus = 2 * 10**decimals + rng.getrandbits(rng.choice([8, 24, 64, 128, 2048])) | 1
        arithmetic = FixedPoint(decimals, max(3, modulus))
        argument = matrix
        if bits < 60:
            argument = rng.choice([np.array, sparse.csr_array])(matrix.astype(np.int64))
        try:
            expected = run_reference_lanczos(
                matrix.tolist(), start, step_count, decimals, arithmetic.modulus
            )
        except WraparoundError as error:
            step, bit_count = error.args
            with pytest.raises(
                ModulusOverflowError, match=f"step {step},.* least {bit_count} bits"
            ):
                lanczos(argument, start, step_count, arithmetic)
            outcomes.append("overflow")
            continue
        result = lanczos(argument, start, step_count, arithmetic)
        tridiagonal = result.tridiagonal
        assert (tridiagonal.diagonal, tridiagonal.above, result.basis.T.tolist()) == expected
        assert tridiagonal.below == [10**decimals] * len(tridiagonal.above)
        outcomes.append("full" if len(tridiagonal) == step_count else "breakdown")
    assert min(map(outcomes.count, ("overflow", "full", "breakdown"))) > 50


@pytest.mark.parametrize("method", [lanczos, repaired_lanczos])
@pytest.mark.parametrize("seed", range(5))
def test_ritz_pairs_match_floating_point(method, seed):
    matrix, arithmetic = make_symmetric(seed, 60), FixedPoint(12)
    start = random_start(60, arithmetic, seed)
    values, vectors = method(matrix, start, 12, arithmetic).ritz_pairs(12)
    expected_values, expected_vectors = float_lanczos(matrix, start, 12).ritz_pairs(12)
    assert {type(entry) for entry in (*values, *vectors.ravel())} == {int}
    np.testing.assert_allclose(arithmetic.to_real(values), expected_values, atol=1e-6)
    for vector, expected in zip(arithmetic.to_real(vectors).T, expected_vectors.T, strict=True):
        assert abs(vector @ expected) / np.linalg.norm(vector) > 1 - 1e-12


@pytest.mark.parametrize("method", [lanczos, repaired_lanczos, float_lanczos])
def test_stops_when_start_is_an_eigenvector(method):
    values, _ = method([[3, 0], [0, 5]], [10**6, 0], 4).ritz_pairs(1)
    assert values.tolist() == [3.0 if method is float_lanczos else 3 * 10**6]


def test_only_reorthogonalization_bounds_orthogonality_loss_and_bit_length():
    matrix = np.diag(np.r_[0, 50_000, 100_000 + np.arange(98)])
    start = random_start(100, FixedPoint(), 0)
    losses, bits = [], []
    for method in (lanczos, repaired_lanczos):
        result = method(matrix, start, 40)
        basis = result.basis.astype(float)
        basis /= np.linalg.norm(basis, axis=0)
        losses.append(np.abs(basis.T @ basis - np.eye(40)).max())
        bits.append(result.bits[1])
    assert losses[0] > 0.1
    assert losses[1] < 1e-6
    assert bits[0] > 200
    assert bits[1] < 34


@pytest.mark.parametrize("seed", range(5))
def test_solves_indefinite_matrix_with_mass_and_dependent_constraints(seed):
    rng = np.random.default_rng(seed)
    matrix, mass = make_symmetric(seed, 30), rng.integers(1, 50, 30)
    constraints = rng.integers(-3, 4, (30, 3)) @ rng.integers(-3, 4, (3, 5))
    null_space = linalg.null_space(constraints.T)
    values, vectors = linalg.eigh(
        null_space.T @ matrix @ null_space, null_space.T * mass @ null_space
    )
    arithmetic = FixedPoint(9)
    pairs = lowest_eigenpairs(
        matrix, 6, arithmetic, mass=mass, constraints=constraints, random_state=seed
    )
    assert pairs.converged
    np.testing.assert_allclose(arithmetic.to_real(pairs.values), values[:6], atol=1e-6)
    assert compute_min_cosine(pairs.vectors, null_space @ vectors[:, :6]) > 1 - 1e-10


def test_smaller_modulus_gives_same_result_or_overflows():
    matrix, steps = make_symmetric(0, 12), set()
    expected = lowest_eigenpairs(matrix, 3, random_state=0)
    for bits in range(30, 400, 10):
        try:
            pairs = lowest_eigenpairs(matrix, 3, FixedPoint(6, 2**bits - 1), random_state=0)
        except ModulusOverflowError as error:
            assert error.bits_needed > bits  # noqa: PT017
            steps.add(error.step)
        else:
            assert pairs.vectors.tolist() == expected.vectors.tolist()
            steps.add("none")
    assert steps >= {"Lanczos step 1", "inverse iteration", "none"}


def test_random_start_ranges_from_one_to_the_scale():
    assert set(random_start(200, FixedPoint(1), 0)) == set(range(1, 11))
    assert set(random_start(3, FixedPoint(0), 0)) == {1}
    start = random_start(200, FixedPoint(6), 0)
    assert start @ start % 10**6 < 2000
    assert start[:-1].tolist() == random_start(200, FixedPoint(6), 0, n_tries=1)[:-1].tolist()
    assert 10**29 < random_start(200, FixedPoint(30), 0).max() <= 10**30


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: FixedPoint(2, 1000), "odd"),
        (lambda: FixedPoint(3, 1001), "too small"),
        (lambda: FixedPoint(-1), "decimals"),
        (lambda: FixedPoint().from_real(np.nan), "finite"),
        (lambda: lanczos(np.eye(2), [1, 1], 1), "integers"),
        (lambda: lanczos([[1, 2], [3, 4]], [1, 1], 1), "symmetric"),
        (lambda: lanczos([[1, 2]], [1, 1], 1), "square"),
        (lambda: lanczos([[1]], [1, 1], 1), "start must hold 1"),
        (lambda: lanczos([[1]], [1], 1), "too small"),
        (lambda: lanczos([[1]], [10**6], 0), "n_steps"),
        (lambda: lanczos([[1]], [10**6], 1).ritz_pairs(2), "at most the 1 Lanczos steps"),
        (lambda: repaired_lanczos([[1]], [0], 1), "non-zero"),
        (lambda: lowest_eigenpairs([[1]], 2), "at most the dimension, 1"),
        (lambda: lowest_eigenpairs([[1]], 1, mass=[0]), "positive"),
        (lambda: lowest_eigenpairs([[1]], 1, constraints=[1]), "a column for each"),
    ],
)
def test_rejects_invalid_input(call, cause):
    with pytest.raises(InputError, match=cause):
        call()
