"""Elementwise functions, whitening and embeddings in plaintext, against NumPy and SciPy."""

import numpy as np
import pytest
from scipy import sparse
from secure.plaintext_arithmetic import PlaintextArithmetic
from secure.simulation import encode_groups, open_numbers, share_graph
from support import (
    compute_min_cosine,
    compute_reference_embedding,
    load_reference_subgraph,
    make_random_graph,
)

from faircut import fair_embedding
from faircut.runtime.context import RunContext
from faircut.secure.linalg.functions import compute_floor, compute_power
from faircut.secure.linalg.polar import compute_projectors, compute_whitening
from faircut.secure.pipeline.degrees import WEIGHT_FRAC_BITS, Degrees
from faircut.secure.pipeline.parameters import ProtocolParameters
from faircut.secure.pipeline.population import Population
from faircut.secure.pipeline.stages import SpectralStages
from faircut.secure.pipeline.table import NUMBER_BITS, standardize_numbers


def create_secret(numbers, frac_bits=0):
    return PlaintextArithmetic().create_constant(numbers, frac_bits)


def compute_secure_embedding(matrix, codes, dimension, weight_frac_bits=0):
    arithmetic, node_count = PlaintextArithmetic(), matrix.shape[0]
    get_graph, caps = share_graph(matrix, weight_frac_bits=weight_frac_bits)
    indicators, group_counts = encode_groups(codes)
    parameters = ProtocolParameters(node_count, dimension, caps, group_counts)
    population = Population(arithmetic, node_count)
    stages = SpectralStages(get_graph(arithmetic), population, parameters, RunContext())
    space = stages.compute_embedding(arithmetic.create_constant(indicators)).space
    assert space.converged
    _, singular_values, vectors = np.linalg.svd(open_numbers(space.block), full_matrices=False)
    assert singular_values[dimension] < 0.05 * singular_values[dimension - 1]
    return vectors[:dimension].T


@pytest.mark.parametrize(
    ("count", "exponent", "is_approximate", "max_error"),
    [
        (500, -0.5, True, 4e-5),
        (500, -1, False, 4e-5),
        (900, -0.5, False, 1e-4),
        (900, -0.5, True, 3e-3),
    ],
)
def test_power_has_its_documented_error(count, exponent, is_approximate, max_error):
    values = np.r_[0, np.rint(np.geomspace(16, 2**24, count - 1)) / 16]
    power = compute_power(create_secret(values, 4), exponent, 1, 2**20, 38, 0.5, is_approximate)
    result = open_numbers(power)
    assert result[0] == 0.5
    assert np.abs(result[1:] / values[1:] ** exponent - 1).max() < max_error


def test_floor_is_exact():
    values = np.arange(-300, 300) / 16
    assert np.array_equal(open_numbers(compute_floor(create_secret(values, 4))), np.floor(values))


@pytest.mark.parametrize("rank", [0, 1, 5, 6])
def test_whitens_a_rank_deficient_block(rank):
    rng = np.random.default_rng(rank)
    left, right = (np.linalg.qr(rng.normal(size=(size, 6)))[0] for size in (6, 500))
    values = np.geomspace(1, 2.0**-10, 6) * (np.arange(6) < rank)
    block = create_secret(left * values @ right.T, 29)
    result = open_numbers((compute_whitening(block, 2.0**-10) @ block).reshare(29))
    assert np.linalg.svd(result, compute_uv=False) == pytest.approx(np.sign(values), abs=0.02)


def test_projectors_match_an_eigendecomposition():
    basis = np.linalg.qr(np.random.default_rng(0).normal(size=(5, 5)))[0]
    values, shifts = np.array([0, 0.3, 0.301, 0.301, 1]), np.array([0.001, 0.3005, 0.999])
    matrix = create_secret(basis * values @ basis.T, 28)
    projectors = compute_projectors(matrix, matrix.arithmetic.create_constant(shifts, 28), 2.0**-12)
    for shift, projector in zip(shifts, open_numbers(projectors), strict=True):
        assert projector == pytest.approx(basis * (values < shift) @ basis.T, abs=2e-3)


@pytest.mark.parametrize(("name", "column"), [("facebook-school", "gender"), ("lastfm", "country")])
def test_real_embedding_matches_cleartext(name, column):
    matrix, groups = load_reference_subgraph(name, column)
    expected = fair_embedding(matrix, 5, sensitive_features=groups, eigen_tol=1e-6).vectors
    assert compute_min_cosine(compute_secure_embedding(matrix, groups, 5), expected) >= 0.99


@pytest.mark.parametrize("attribute_count", [1, 2])
def test_embedding_with_weights_and_unknown_groups_matches_the_oracle(attribute_count):
    rng = np.random.default_rng(1)
    matrix = make_random_graph(rng, 120, weighted=True)
    codes = rng.integers(-1, 3, (attribute_count, 120))
    matrix.data = np.rint(matrix.data / matrix.data.max() * (2**WEIGHT_FRAC_BITS - 1)) // 2 * 2 + 1
    expected = compute_reference_embedding(matrix, codes.T, "normalized")[1][:, :3]
    actual = compute_secure_embedding(matrix, codes, 3, WEIGHT_FRAC_BITS)
    assert compute_min_cosine(actual, expected) >= 0.999


@pytest.mark.parametrize(("node_count", "weight"), [(2, 65), (700, 2**WEIGHT_FRAC_BITS - 1)])
def test_degrees_are_accurate_over_the_weight_range(node_count, weight):
    arithmetic, complete = PlaintextArithmetic(), np.full((node_count, node_count), weight)
    get_graph, caps = share_graph(sparse.csr_array(complete), [0], WEIGHT_FRAC_BITS)
    population, parameters = (
        Population(arithmetic, node_count),
        ProtocolParameters(node_count, 2, caps),
    )
    degrees = Degrees.from_graph(get_graph(arithmetic), population, parameters)
    assert open_numbers(degrees.fractions) == pytest.approx(1 / node_count, rel=1e-3)
    expected_mean = (node_count - 1) * weight / 2**WEIGHT_FRAC_BITS
    assert open_numbers(degrees.mean) == pytest.approx(expected_mean, rel=1e-3)


def test_standardization_matches_z_scores():
    rng, limit, arithmetic = np.random.default_rng(0), 2**NUMBER_BITS, PlaintextArithmetic()
    noise = rng.normal(size=300)
    rows = np.rint([noise * 1e3, limit - 1e4 + noise * 1e3, np.sign(noise) * limit, 0 * noise + 7])
    present = rng.random(rows.shape) < 0.9
    inputs = map(arithmetic.create_constant, (rows * present, present))
    actual = open_numbers(standardize_numbers(*inputs, Population(arithmetic, 300)))
    centered = (rows - rows.mean(axis=1, where=present, keepdims=True)) * present
    assert actual == pytest.approx(centered / centered.std(axis=1)[:, None].clip(1e-9), abs=5e-3)
