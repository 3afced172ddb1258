"""Calls and command lines written for 0.1.0 stay valid. New optional parameters are allowed."""

import dataclasses
import inspect
import typing

import numpy as np
import pytest
from release.snapshot_support import (
    collect_options,
    describe_parameters,
    read_snapshot,
    resolve_name,
)

import faircut
from faircut import fixedpoint, secure

SIGNATURES = read_snapshot("signatures.json")
OPTIONS = read_snapshot("options.json")


@pytest.mark.parametrize("name", SIGNATURES)
def test_signature_is_compatible(name):
    function, expected = resolve_name(name), SIGNATURES[name]
    actual = describe_parameters(function)
    assert [entry for entry in actual if entry in expected] == expected
    positional = [entry for entry in expected if entry.split()[1].startswith("POSITIONAL")]
    assert actual[: len(positional)] == positional
    parameters = inspect.signature(function).parameters.values()
    for entry, parameter in zip(actual, parameters, strict=True):
        if entry not in expected and not parameter.kind.name.startswith("VAR_"):
            assert parameter.default is not parameter.empty, f"{parameter.name} needs a default"


@pytest.mark.parametrize("command", OPTIONS)
def test_command_keeps_options(command):
    assert set(OPTIONS[command]) <= set(collect_options()[command])


@pytest.mark.parametrize(
    ("name", "base"),
    [
        ("FaircutError", Exception),
        ("InputError", faircut.FaircutError),
        ("InputError", ValueError),
        ("secure.MemberError", faircut.FaircutError),
        ("fixedpoint.ModulusOverflowError", faircut.FaircutError),
        ("FaircutWarning", Warning),
        ("BalanceWarning", faircut.FaircutWarning),
        ("ConvergenceWarning", faircut.FaircutWarning),
    ],
)
def test_exception_keeps_base_class(name, base):
    assert issubclass(resolve_name(name), base)


def assert_attributes(result, names):
    assert [name for name in names if not hasattr(result, name)] == []


def test_embedding_keeps_attributes():
    embedding = faircut.fair_embedding(1 - np.eye(6), 2)
    assert_attributes(embedding, ["vectors", "eigenvalues", "converged"])


def test_fixed_point_results_keep_attributes():
    laplacian = 1000 * (
        2 * np.eye(8, dtype=int) - np.eye(8, k=1, dtype=int) - np.eye(8, k=-1, dtype=int)
    )
    arithmetic = fixedpoint.FixedPoint(decimals=6)
    start = fixedpoint.random_start(8, arithmetic, random_state=0)
    for solver in (fixedpoint.lanczos, fixedpoint.repaired_lanczos):
        krylov = solver(laplacian, start, 3, arithmetic)
        assert_attributes(krylov, ["basis", "tridiagonal", "bits", "ritz_pairs"])
    pairs = fixedpoint.lowest_eigenpairs(laplacian, 2, arithmetic, random_state=0)
    assert_attributes(pairs, ["values", "vectors", "bits", "converged"])


def test_secure_result_keeps_attributes():
    field_types = typing.get_type_hints(secure.Result)
    assert {"ids", "labels", "facts"} <= field_types.keys()
    facts = field_types["facts"]
    names = {field.name for field in dataclasses.fields(facts)} | set(dir(facts))
    assert {"converged", "bounds_met"} <= names
