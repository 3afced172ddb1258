"""Conversion of sensitive_features to attributes."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

from faircut import InputError
from faircut.constraints.group_encoding import recode_groups
from faircut.constraints.groups import combine_attributes, compute_table_balance
from faircut.constraints.sensitive_features import as_attributes, encode_attributes
from faircut.preprocessing.groups import encode_text_column

VALUES = ["b", None, "a", "b", None, "a"]


def encode_python_column(values):
    return as_attributes(pd.Series(values, name="group"), len(values))[0]


def encode_file_column(values):
    return encode_text_column("group", pl.Series(values, dtype=pl.String), is_complete=True)


each_encoder = pytest.mark.parametrize("encode", [encode_python_column, encode_file_column])


@pytest.mark.parametrize(
    "features",
    [
        VALUES,
        ["b", np.nan, "a", "b", "", "a"],
        ["b", "#N/A", "a", "b", "#DIV/0!", "a"],
        np.array(["b", "", "a", "b", " ", "a"]),
        np.array([2, np.nan, 1, 2, np.nan, 1]),
        np.ma.masked_equal([1, 9, 0, 1, 9, 0], 9),
        pd.Series(VALUES),
        pd.Series(VALUES, dtype="category"),
        pd.Series(VALUES, dtype="string"),
        pd.Series([7, None, 3, 7, None, 3], dtype="Int64"),
        pd.Series([True, None, False, True, pd.NA, False], dtype=object),
        pl.Series(VALUES),
        pl.DataFrame({"x": VALUES}),
        dict(enumerate(VALUES)),
        {"x": VALUES},
    ],
)
def test_missing_values_have_unknown_group(features):
    (attribute,) = as_attributes(features, 6)
    assert attribute.codes.tolist() == [1, -1, 0, 1, -1, 0]
    assert attribute.unknown_count == 2
    assert attribute.counts.tolist() == [2, 2]


@each_encoder
def test_spellings_merge_into_most_frequent(encode):
    attribute = encode(["f", "F", "F ", "F", "Ｆ", "f.", "M", "NA"])
    assert attribute.values == ("F", "M", "NA")
    assert attribute.codes.tolist() == [0, 0, 0, 0, 0, 0, 1, 2]
    assert attribute.spellings == {"F": ["F", "F ", "f", "f.", "Ｆ"]}


@each_encoder
def test_numeric_text_sorts_by_value(encode):
    assert encode(["10", "9", "x", "1.5"]).values == ("1.5", "9", "10", "x")


@each_encoder
def test_single_value_and_blanks_form_two_groups(encode):
    attribute = encode(["Y", None, "y", "", "#N/A"])
    assert attribute.values == ("Y", "(blank)")
    assert attribute.codes.tolist() == [0, 1, 0, 1, -1]


def test_recoding_matches_spellings_numbers_and_blanks():
    (partial,) = encode_attributes(["y", None, "n"])
    recoded, unmatched = recode_groups(partial, ("Y", "(blank)"))
    assert (recoded.codes.tolist(), unmatched) == ([0, 1, -1], ["n"])
    (numbers,) = encode_attributes(np.array([2.0, np.nan, 1.0]))
    assert recode_groups(numbers, ("1", "2"))[0].codes.tolist() == [1, -1, 0]


@pytest.mark.parametrize("library", [pd, pl])
def test_frame_and_series_list_give_named_attributes(library):
    frame = library.DataFrame({"sex": VALUES, "age": [1, 1, 1, 2, 2, 2]})
    for features in (frame, [frame["sex"], frame["age"]]):
        actual = [(attribute.name, attribute.values) for attribute in as_attributes(features, 6)]
        assert actual == [("sex", ("a", "b")), ("age", (1, 2))]


def test_partial_combination_is_unknown():
    combined = combine_attributes(as_attributes({"x": VALUES, "y": [1, 1, 1, 2, 2, 1]}, 6))
    assert combined.values == ("a & 1", "b & 1", "b & 2")
    assert combined.codes.tolist() == [1, -1, 0, 2, -1, 0]


def test_named_nodes_are_matched_by_name():
    series = pd.Series({"z": "F", "x": "M", "y": "M", "absent": "F"})
    for features in (series, series.to_frame(), series.to_dict(), [series]):
        assert as_attributes(features, 3, ["x", "y", "z"])[0].codes.tolist() == [1, 1, 0]


def test_named_nodes_are_never_matched_by_position():
    with pytest.raises(InputError, match=r"by name.*\['x', 'y'\].*\[0, 1\]"):
        as_attributes(pd.Series(["F", "M"]), 2, ["x", "y"])
    with pytest.raises(InputError, match="'x' twice"):
        as_attributes(pd.Series(["F", "M", "M"], index=["x", "x", "y"]), 2, ["x", "y"])


def test_shuffled_index_is_rejected_for_unnamed_nodes():
    with pytest.raises(InputError, match=r"index of 'group' starts with \[2, 0, 1\]"):
        as_attributes(pd.Series(["F", "M", "M"], index=[2, 0, 1]), 3)
    (filtered,) = as_attributes(pd.Series(["F", "M", "M"], index=[2, 5, 6]), 3)
    assert filtered.codes.tolist() == [0, 1, 1]


@pytest.mark.parametrize("values", [np.arange(300), np.arange(300) % 120 / 7])
def test_ids_and_measurements_are_rejected(values):
    with pytest.raises(InputError, match=rf"'income' has {len(set(values))} different values"):
        as_attributes(pd.Series(values, name="income"), 300)


@pytest.mark.parametrize(
    ("features", "message"),
    [
        (["a", "b"], "2 values, but there are 3"),
        ([None] * 3, "empty"),
        ("sex", "one value for"),
        (pd.DataFrame(index=range(3)), "at least one column"),
        (pd.DataFrame(np.eye(3), columns=list("aab")), "distinct column names"),
    ],
)
def test_invalid_features_are_rejected(features, message):
    with pytest.raises(InputError, match=message):
        as_attributes(features, 3)


@pytest.mark.parametrize("scale", [1, 0.125])
def test_balance_at_bound_is_exact(scale):
    assert compute_table_balance(scale * np.array([[2, 3], [3, 2]])) == 0.8
