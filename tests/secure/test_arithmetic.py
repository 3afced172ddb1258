"""Each operation on shares and in plaintext, against plain integers."""

import subprocess
import sys
from importlib.util import find_spec

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from secure.plaintext_arithmetic import PlaintextArithmetic
from secure.simulation import get_frames, open_numbers, run_on_shares, share_graph, share_input

from faircut.secure.arithmetic.counting import CountingArithmetic
from faircut.secure.arithmetic.permutations import Permutation
from faircut.secure.arithmetic.randomness import RandomStream

quick = settings(max_examples=25, deadline=None, derandomize=True, database=None)
seeds = st.integers(0, 2**32)


def evaluate_everywhere(run_program):
    """Return the result on shares and in plaintext, and check the counted traffic."""

    def open_result(arithmetic):
        return arithmetic.open_to_all(run_program(arithmetic), "test")

    results, parties = run_on_shares(open_result)
    assert all(np.array_equal(results[0], result) for result in results)
    open_result(counting := CountingArithmetic())
    assert counting.byte_count == sum(len(frame) for x in parties for frame in get_frames(x)[1:])
    return results[0], open_result(PlaintextArithmetic())


def draw_integers(width, seed, count=50):
    """Return signed `width`-bit integers of every magnitude, including both extremes."""
    rng, limit = np.random.default_rng(seed), 2 ** (width - 1)
    values = rng.integers(-limit, limit, count) >> rng.integers(width, size=count)
    return np.r_[values, -limit, limit - 1, 0, -1, 1 - limit]


def share_product(values, frac_bits):
    get_secret = share_input(values, frac_bits)
    return lambda arithmetic: get_secret(arithmetic) * arithmetic.create_constant(1)


@quick
@given(st.integers(1, 32), seeds)
def test_products_and_linear_maps_are_exact(width, seed):
    a, b = draw_integers(width, seed).reshape(5, 11), draw_integers(28, seed + 1).reshape(5, 11)
    get_x, get_y = share_input(a), share_input(b)

    def run_program(arithmetic):
        x, y = get_x(arithmetic), get_y(arithmetic)
        return (x @ y.T + (x * (3 - y))[:, :5] - x.sum(1)).reshare()

    for result in evaluate_everywhere(run_program):
        assert np.array_equal(result, a @ b.T + (a * (3 - b))[:, :5] - a.sum(1, keepdims=True))


@quick
@given(st.sampled_from([8, 16, 23, 32, 40, 41, 50, 56, 64]), st.integers(0, 62), seeds)
def test_truncation_is_exact_to_one_unit(width, shift, seed):
    shift = min(shift, width - 2)
    values = draw_integers(width - 1, seed, 500)
    get_product = share_product(values, shift)
    for result in evaluate_everywhere(lambda x: get_product(x).reshare(0, width)):
        assert np.all((result == values >> shift) | (result == -(-values >> shift)))


@quick
@given(st.integers(4, 30), st.integers(1, 33), seeds)
def test_narrow_operations_are_correct_modulo_their_width(width, extra_width, seed):
    values = draw_integers(width - 1, seed, 200)
    get_product = share_product(values, 0)

    def extend_twice(arithmetic):
        one, output_width = arithmetic.create_constant(1), width + extra_width
        narrow = get_product(arithmetic).reshare_modulo(width) * one
        (wider,) = arithmetic.reshare_all((narrow, 0, width, output_width))
        return (wider * one).reshare(0, output_width)

    for result in evaluate_everywhere(extend_twice):
        assert np.array_equal(result, values)


@pytest.mark.parametrize("is_local", [False, True])
def test_rounding_is_unbiased_and_bounded(is_local):
    get_product = share_product(np.full(40_000, -13 * 2**16), 20)

    def run_program(arithmetic):
        product = get_product(arithmetic)
        return product.drop_bits(0).reshare(0, 44) if is_local else product.reshare(0)

    for result in evaluate_everywhere(run_program):
        assert result.mean() == pytest.approx(-13 / 16, abs=0.015)
        assert np.abs(result + 13 / 16).max() < (1.5 if is_local else 1)


@quick
@given(st.integers(2, 64), seeds)
def test_comparison_is_exact(width, seed):
    values = draw_integers(width, seed)
    get_x = share_input(values)
    for result in evaluate_everywhere(lambda x: get_x(x).is_negative(0.75 * 2 ** (width - 1))):
        assert np.array_equal(result, values < 0)


@quick
@given(st.integers(1, 9), st.sampled_from([1, 2, 20, 61]), seeds)
def test_marks_the_first_minimum(count, width, seed):
    values = np.random.default_rng(seed).integers(2**width, size=(count, 3, 7))
    get_x = share_input(values)
    for result in evaluate_everywhere(lambda x: get_x(x).mark_minimum(2**width - 1)):
        assert np.array_equal(result, np.arange(count)[:, None, None] == values.argmin(axis=0))


def test_shuffle_permutes_and_is_invertible():
    values = np.arange(200).reshape(2, 100)
    get_x = share_input(values)
    for result in evaluate_everywhere(lambda x: get_x(x).shuffle(x.draw_order(100))):
        assert not np.array_equal(result, values)
        assert np.array_equal(result[:, np.argsort(result[0])], values)

    def shuffle_and_invert(arithmetic):
        order = arithmetic.draw_order(100)
        return get_x(arithmetic).shuffle(order).shuffle(order, inverse=True)

    for result in evaluate_everywhere(shuffle_and_invert):
        assert np.array_equal(result, values)


@quick
@given(st.lists(st.integers(0, 2), unique=True), st.integers(0, 2), st.sampled_from([0, 18]), seeds)
def test_sparse_product_is_correct_for_any_owners(parties, outsider_count, weight_bits, seed):
    rng, owners = np.random.default_rng(seed), parties + [None] * outsider_count or [None]
    upper = np.triu(rng.random((12, 12)) < rng.random(), 1)
    upper = upper * (rng.integers(2**weight_bits, size=(12, 12)) | 1)
    get_graph, _ = share_graph(sparse.csr_array(upper), owners, weight_bits, (70,) * len(owners))
    block = rng.integers(-(2**20), 2**20, size=(3, 12))
    get_block = share_input(block, 20)
    for result in evaluate_everywhere(lambda x: get_graph(x).multiply_block(get_block(x), 12)):
        assert np.abs(result - block @ (upper + upper.T) / 2**weight_bits).max() < 1


def test_any_two_of_three_factors_are_uniform():
    permutation = Permutation(np.arange(3), np.ones(3, dtype=np.uint64))
    draws = [permutation.factorize(3) for _ in range(1800)]
    for pair in [(0, 1), (1, 2), (0, 2)]:
        orders = [[*draw[pair[0]].order, *draw[pair[1]].order] for draw in draws]
        counts = np.unique(orders, axis=0, return_counts=True)[1]
        assert len(counts) == 36
        assert counts.max() < 100
        weights = np.array([draw[index].weights for draw in draws for index in pair])
        bits = np.unpackbits(weights.reshape(-1, 1).view(np.uint8), axis=1, bitorder="little")
        assert np.abs(bits[:, 1:].mean(axis=0) - 0.5).max() < 0.04


def test_streams_agree_on_one_key_and_never_repeat():
    stream = RandomStream()
    words = np.r_[stream.draw_words((3,)), stream.draw_words((30_000,))]
    assert np.array_equal(RandomStream(stream.key).draw_words((30_003,)), words)
    assert len(np.unique(np.r_[words, RandomStream().draw_words((100,))])) == 30_103


@pytest.mark.parametrize(
    "run_program",
    [
        lambda x: (x * x).reshare(),
        lambda x: x.scale(2**22).ldexp(-1).round_to(0),
        lambda x: x.is_negative(2**39),
        lambda x: x.mark_minimum(2**39),
        lambda x: (x * x.is_negative(2**41)).reshare_modulo(8).is_negative(2**41),
    ],
)
def test_plaintext_arithmetic_detects_overflow_and_undefined_bits(run_program):
    with pytest.raises(OverflowError):
        run_program(PlaintextArithmetic().create_constant(np.array([2**40, 0])))


def test_rejects_branching_on_a_secret():
    with pytest.raises(TypeError, match="branch"):
        bool(PlaintextArithmetic().create_constant(1))


# One MPyC party, which opens no socket. It runs in a subprocess because it rewrites sys.argv.
MPYC_SCRIPT = """
import sys, numpy as np
from mpyc.runtime import mpc
a, b = np.loadtxt(sys.stdin).reshape(2, 6, 6)
x, y = (mpc.SecFxp(64, 24).array(m, integral=False) for m in (a, b))
np.savetxt(sys.stdout, np.vstack([mpc.run(mpc.output(z)) for z in (x * y, x @ y, x < y)]))
"""


@pytest.mark.skipif(find_spec("mpyc") is None, reason="MPyC is not installed")
def test_agrees_with_mpyc():
    a, b = np.random.default_rng(0).integers(-(2**28), 2**28, size=(2, 6, 6))
    text = " ".join(map(str, np.r_[a.ravel(), b.ravel()] / 2**24))
    command = [sys.executable, "-c", MPYC_SCRIPT, "--no-log"]
    output = subprocess.run(command, input=text, text=True, capture_output=True, check=True).stdout
    get_x, get_y = share_input(a, 24), share_input(b, 24)

    def run_program(arithmetic):
        x, y = get_x(arithmetic), get_y(arithmetic)
        results = [*arithmetic.reshare_all((x * y, 24), (x @ y, 24)), (x - y).is_negative(32)]
        return np.vstack(list(map(open_numbers, results)))

    assert (
        np.abs(run_on_shares(run_program)[0][0] - np.loadtxt(output.splitlines())).max() <= 2.0**-23
    )
