"""Model files of format 1 keep their predictions."""

import pytest
from release.snapshot_support import DATA_DIRECTORY, build_frame, predict_labels, read_snapshot

from faircut import load_model


@pytest.mark.parametrize("name", ["neighbors", "inertia", "mixture", "edges"])
def test_predictions_are_preserved(name):
    model = load_model(DATA_DIRECTORY / f"model_1_{name}.faircut")
    expected = read_snapshot("model_1.json")[name]
    rows = build_frame(expected["new_rows"])
    assert predict_labels(model, rows) == expected["labels_without_groups"]
    assert predict_labels(model, rows, expected["new_groups"]) == expected["labels_with_groups"]
