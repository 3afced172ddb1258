"""The --json output keeps the keys, types and counts of 0.1.0. New keys are allowed."""

import pytest
from release.snapshot_support import JSON_COMMANDS, read_snapshot, run_json_command

# The demo's plain clusters have equal sizes, so their order is arbitrary. Forecasts may improve.
TYPE_ONLY_PATHS = ("demo.plain.clusters.attributes[0].counts", "secure_estimate.forecasts")
EXACT_FLOAT_KEYS = ("balance", "selection_rate_ratio", "average_count_ratio")


def assert_subset(expected, actual, path):
    assert type(actual) is type(expected), f"{path}: expected {expected!r}, got {actual!r}"
    key = path.rpartition(".")[2]
    compare_values = not path.startswith(TYPE_ONLY_PATHS)
    if isinstance(expected, dict):
        for name, value in expected.items():
            assert name in actual, f"{path}.{name} is missing"
            assert_subset(value, actual[name], f"{path}.{name}")
    elif isinstance(expected, list):
        assert len(actual) == len(expected), f"{path}: the length changed"
        for index, (expected_item, item) in enumerate(zip(expected, actual, strict=True)):
            assert_subset(expected_item, item, f"{path}[{index}]")
    elif compare_values and (
        isinstance(expected, int) or key.startswith(("limit", "name", "groups"))
    ):
        assert actual == expected, path
    elif compare_values and key.startswith(EXACT_FLOAT_KEYS):
        assert actual == pytest.approx(expected, abs=1e-12), path


@pytest.mark.parametrize("name", JSON_COMMANDS)
def test_json_output_contains_released_output(name, tmp_path):
    expected = read_snapshot(f"output_{name}.json")
    actual = run_json_command(name, tmp_path)
    assert_subset(expected, actual, name)
