import numpy as np
import pandas as pd
import pytest
from scipy.stats.contingency import association

from faircut.constraints.sensitive_features import encode_attributes
from faircut.metrics.features import compute_proxy_strengths, encode_columns, find_traits


def test_proxy_strengths_match_scipy_and_correct_for_chance():
    rng = np.random.default_rng(0)
    groups = rng.integers(3, size=5000)
    table = {
        "noise": rng.random(5000),
        "correlated": (groups + rng.integers(3, size=5000)).astype(str),
        "incomplete": np.where(groups == 0, np.nan, 1),
        "constant": np.ones(5000),
    }
    strengths = compute_proxy_strengths(encode_columns(table), *encode_attributes(groups))
    expected = association(pd.crosstab(table["correlated"], groups))
    assert strengths["correlated"] == pytest.approx(expected, abs=0.005)
    assert strengths["incomplete"] > 0.99
    assert max(strengths["noise"], strengths["constant"]) < 0.04


def test_traits_are_largest_differences():
    table = {"age": [20, 30, 60, 70], "town": list("abab"), "job": list("xxyz"), "n": [0.1] * 4}
    young, empty, _ = find_traits(encode_columns(table), np.array([0, 0, 2, 2]), 3)
    assert [(trait.column, trait.text) for trait in young] == [
        ("job", "100% x (50% overall)"),
        ("age", "25 on average (45 overall)"),
    ]
    assert empty == []


def test_integer_weights_equal_repeated_rows():
    rng, labels = np.random.default_rng(0), np.arange(60) % 3
    table = pd.DataFrame({"x": labels + rng.random(60), "c": (labels * rng.random(60) > 0.5)})
    table.loc[::7, "x"] = np.nan
    weights = rng.integers(4, size=60)
    weighted = find_traits(encode_columns(table), labels, 3, weights.astype(float))
    repeated = find_traits(
        encode_columns(table.loc[table.index.repeat(weights)]), labels.repeat(weights), 3
    )
    actual, expected = ([t.effect_size for ts in each for t in ts] for each in (weighted, repeated))
    assert actual == pytest.approx(expected)
    assert len(actual) >= 3
