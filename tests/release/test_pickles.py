"""Estimators pickled by 0.1.0 keep their parameters, fitted attributes and predictions."""

import pickle

import numpy as np
import pytest
from release.snapshot_support import (
    CLUSTER_BY_NODE,
    DATA_DIRECTORY,
    build_frame,
    build_nodes,
    predict_labels,
    read_snapshot,
)

from faircut import load_model, migrate_pickle, save_model

FITTED_MODELS = ["table", "rbf", "graph", "pipeline"]


def load_case(name):
    return migrate_pickle(DATA_DIRECTORY / f"{name}.pickle"), read_snapshot(f"{name}.json")


def get_estimator(model):
    return model[-1] if hasattr(model, "steps") else model


@pytest.mark.parametrize("name", [*FITTED_MODELS, "unfitted"])
def test_parameters_are_preserved(name):
    model, expected = load_case(name)
    assert expected["parameters"].items() <= get_estimator(model).get_params().items()


@pytest.mark.parametrize("name", FITTED_MODELS)
def test_fitted_attributes_are_preserved(name):
    model, expected = load_case(name)
    for attribute, value in expected["attributes"].items():
        actual = getattr(get_estimator(model), attribute)
        np.testing.assert_array_equal(actual, value, err_msg=attribute)


@pytest.mark.parametrize("name", FITTED_MODELS)
def test_predictions_are_preserved(name):
    model, expected = load_case(name)
    rows = build_frame(expected["new_rows"])
    assert predict_labels(model, rows) == expected["labels_without_groups"]
    assert predict_labels(model, rows, expected["new_groups"]) == expected["labels_with_groups"]


def test_cluster_count_choice_is_preserved():
    model, expected = load_case("graph")
    choice = model.choice_
    assert expected["choice"] == {
        "is_clear": choice.is_clear,
        "eigenvalues": list(choice.eigenvalues),
        "gap": [candidate.gap for candidate in choice.candidates],
        "crispness": [candidate.crispness for candidate in choice.candidates],
    }


def test_table_preparer_is_preserved():
    model, expected = load_case("pipeline")
    preparer, rows = model[0], build_frame(expected["new_rows"])
    assert list(preparer.columns_) == expected["preparer"]["columns"]
    assert list(preparer.get_feature_names_out()) == expected["preparer"]["feature_names"]
    np.testing.assert_allclose(preparer.transform(rows), expected["preparer"]["matrix"], atol=1e-6)


def test_unfitted_estimator_can_be_fitted():
    model, _ = load_case("unfitted")
    assert not hasattr(model, "labels_")
    nodes = build_nodes()
    labels = model.fit_predict(nodes[["x", "y"]], sensitive_features=nodes["gender"])
    assert labels.tolist() == CLUSTER_BY_NODE


@pytest.mark.parametrize("name", FITTED_MODELS)
def test_migrated_model_can_be_pickled_and_saved(name, tmp_path):
    model, expected = load_case(name)
    rows = build_frame(expected["new_rows"])
    assert (
        predict_labels(pickle.loads(pickle.dumps(model)), rows) == expected["labels_without_groups"]
    )
    save_model(model, tmp_path / "model.faircut")
    if name == "graph":  # a saved model holds no node names
        rows = rows[[str(node) for node in model.node_names_]].to_numpy()
    loaded = load_model(tmp_path / "model.faircut")
    assert predict_labels(loaded, rows, expected["new_groups"]) == expected["labels_with_groups"]
