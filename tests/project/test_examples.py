"""The examples run, and their results meet the stated constraints."""

import runpy
from pathlib import Path

import sklearn

from faircut import metrics

EXAMPLES_DIRECTORY = Path(__file__).parents[2] / "examples"


def run_example(name):
    with sklearn.config_context():
        return runpy.run_path(str(EXAMPLES_DIRECTORY / name))


def test_class_placement_meets_rules():
    variables = run_example("class_placement.py")
    pupils = variables["pupils"]
    classes = pupils["class"]
    assert classes.value_counts().tolist() == [30] * 4
    assert metrics.balance(classes, pupils[["gender", "support"]]) >= 0.8
    assert classes["pupil 1"] == classes["pupil 2"]
    assert classes["pupil 3"] != classes["pupil 4"]
    assert not variables["unmatched"]


def test_customer_segments_are_balanced():
    variables = run_example("customer_segments.py")
    assert metrics.balance(variables["plain_segments"], variables["ages"]) < 0.8
    assert metrics.balance(variables["segments"], variables["ages"]) >= 0.8
    assert variables["balance"] >= 0.8
