"""The encoding of each kind of column, through TablePreparer and the plan."""

import datetime
import multiprocessing
import pickle
import sys

import msgspec
import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler, scale

from faircut import InputError, TablePreparer
from faircut.estimators.indexed_array import get_row_index
from faircut.preprocessing.plan import Plan, create_plan


def encode_cells(cells, **parameters):
    return TablePreparer(**parameters).fit_transform(pl.DataFrame({"x": cells}))


@pytest.fixture
def people():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "income": rng.lognormal(10, 1, 200),
            "age": rng.integers(18, 90, 200).astype(float),
            "town": rng.choice(["Leeds", "York", "Hull"], 200, p=[0.6, 0.3, 0.1]),
        }
    )
    table.loc[::17, "age"] = np.nan
    return table


def test_matches_scikit_learn_transformers(people):
    oracle = make_column_transformer(
        (make_pipeline(SimpleImputer(strategy="median"), StandardScaler()), ["income", "age"]),
        (OneHotEncoder(categories=[["Leeds", "York", "Hull"]]), ["town"]),
    ).fit(people[:150])
    preparer = TablePreparer().fit(people[:150])
    np.testing.assert_allclose(preparer.transform(people), oracle.transform(people), atol=1e-12)


def test_table_types_give_identical_matrices(people):
    expected = TablePreparer().set_output(transform="pandas").fit_transform(people)
    assert list(expected) == ["income", "age", "town=Leeds", "town=York", "town=Hull"]
    for table in (
        pl.DataFrame(people.to_dict("list")),
        pl.LazyFrame(people.to_dict("list")),
        people.convert_dtypes(),
        people.astype({"town": "category"}),
        people.astype(object).fillna("?"),
    ):
        preparer = TablePreparer().fit(table)
        np.testing.assert_array_equal(preparer.transform(table), expected)
        assert list(preparer.feature_names_in_) == list(people)
    np.testing.assert_array_equal(TablePreparer().fit_transform(people.to_numpy()), expected)


def test_scale_none_keeps_units_and_imputes(people):
    matrix = TablePreparer(scale="none").fit_transform(people)
    numbers = people[["income", "age"]]
    np.testing.assert_array_equal(matrix[:, :2], numbers.fillna(numbers.median()))
    with pytest.raises(InputError, match="scale must be one of"):
        TablePreparer(scale="robust").fit(people)


@pytest.mark.parametrize(
    "cells",
    [
        ["1500", "2.5", "?", "-7"],
        ["1.500", "2,5", "", "-7"],
        ["1 500", "2,5", "nan", "-7"],
        ["1,500.0", " 2.5", "N/A", "−7"],
        ["$1,500", "$2.50", "#DIV/0!", "-$7"],
        ["$1,500.00", "$2.50", "-", "($7.00)"],
        ["1.500,00", "2,50", "", "7,00-"],
        ["1500%", "2.5 %", "--", "-7%"],
        ["1500 kg", "2.5 kg", None, "-7"],
        [1500e300, 2.5e300, float("nan"), -7e300],
    ],
)
def test_parses_number_formats(cells):
    np.testing.assert_allclose(encode_cells(cells)[:, 0], scale([1500, 2.5, 2.5, -7]))


@pytest.mark.parametrize(
    ("fitted", "text", "expected"),
    [
        (["0,5", "2,5"], "1,500", 1.5),
        (["0,5", "2,5"], "1.500", 1500),
        (["0,5", "2,5"], "1.5", 1.5),
        (["0.5", "2,000.5"], "1,500", 1500),
    ],
)
def test_new_rows_use_fitted_decimal_separator(fitted, text, expected):
    preparer = TablePreparer(scale="none").fit(pl.DataFrame({"x": fitted}))
    assert preparer.transform(pl.DataFrame({"x": [text]})) == expected


@pytest.mark.parametrize(("decimal", "expected"), [(",", [1.234, 7]), (".", [1234, 7])])
def test_explicit_decimal_separator_resolves_ambiguity(decimal, expected):
    table = pl.DataFrame({"x": ["1,234", "7"]})
    plan = create_plan(table, {}, scale="none", decimal=decimal)
    assert plan.transform(table)[:, 0].tolist() == expected


def test_encodes_dates_as_days():
    days = [datetime.date(2024, 2, 27), datetime.date(2024, 3, 1), datetime.date(2025, 3, 1)]
    formats = ("%F", "%F 00:00:00", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d %b %Y", "%B %d, %Y")
    for cells in (days, *([day.strftime(pattern) for day in days] for pattern in formats)):
        np.testing.assert_allclose(encode_cells(cells)[:, 0], scale([0, 3, 368]))
    for column in (pd.to_datetime(days), pd.to_datetime(days, utc=True)):
        matrix = TablePreparer().fit_transform(pd.DataFrame({"x": column}))
        np.testing.assert_allclose(matrix[:, 0], scale([0, 3, 368]))


def test_encodes_time_of_day():
    instants = [datetime.datetime(2024, 2, 27, *time) for time in ((0, 30), (12, 0), (17, 45))]
    formats = ("%F %T", "%FT%H:%M+01:00", "%d/%m/%Y %I:%M %p", "%H:%M", "%T", "%I:%M%p")
    formatted = ([instant.strftime(pattern) for instant in instants] for pattern in formats)
    durations = [instant - instants[0] for instant in instants]
    for cells in (instants, [instant.time() for instant in instants], durations, *formatted):
        np.testing.assert_allclose(encode_cells(cells)[:, 0], scale([0.5, 12, 17.75]))
    mixed = ["2024-02-27", "2024-02-27 18:00", "2024-02-28"]
    np.testing.assert_allclose(encode_cells(mixed)[:, 0], scale([0, 18, 24]))


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["1:02:10", "1:15:00", "58:30"], "'58:30' among the times"),
        (["1", "2", "3+", "1"], r"position 2 has '3\+' among the numbers of the column 'x'"),
        (["not asked"] * 20 + list("1357924"), "'not asked' among the numbers"),
        (["1,234", "2,500", "7"], "what its comma means"),
        (["01/02/2024", "03/04/2024", "03/04/2024"], "2024-12-31"),
        (["13/02/24", "23/04/24", "13/04/24"], "2024-12-31"),
        ([1.0, float("inf"), 2.0], "position 1 has an infinite number"),
        ([7, 7, 7], "No column is left.*only one value"),
        ([[1.0, 2.0], None, [0.0, 1.0]], "position 1 has a missing or infinite value"),
    ],
)
def test_rejects_invalid_numeric_column(cells, message):
    with pytest.raises(InputError, match=message):
        encode_cells(cells)


def test_categorical_and_missing_parameters_override_inference():
    assert encode_cells(["1", "2", "3+", "1"], categorical="x").shape == (4, 3)
    assert encode_cells(["007", "7", "7"], categorical="x").shape == (3, 2)
    assert encode_cells([2**60, 2**60 + 1, None], categorical="x").shape == (3, 3)
    for cells, marker in ((["1", "Refused", "3"], "refused"), ([1, -999, 3], -999)):
        np.testing.assert_allclose(encode_cells(cells, missing=marker)[:, 0], scale([1, 2, 3]))


def test_merges_spellings_and_ignores_unseen_categories():
    preparer = TablePreparer().fit(pl.DataFrame({"x": ["York", "york ", "NA", None, "York"]}))
    assert list(preparer.get_feature_names_out()) == ["x=York", "x=NA", "x="]
    assert preparer.columns_["x"] == "2 categories; one more for 1 missing value; 'York' = 'york'"
    matrix = preparer.transform(pl.DataFrame({"x": ["YORK", "NA", "", "Hull"]}))
    np.testing.assert_array_equal(matrix, np.eye(4, 3))


def test_rare_categories_have_no_indicator():
    matrix = encode_cells([f"shop{index}" for index in range(80)] * 3 + ["shop79"])
    assert matrix.shape == (241, 50)
    assert matrix[-1].argmax() == 0


def test_vector_column_is_scaled_as_a_whole():
    vectors = np.random.default_rng(0).normal(3, [1, 10, 100], (50, 3))
    expected = vectors / np.sqrt(vectors.var(axis=0).sum())
    for cells in (vectors, vectors.tolist()):
        np.testing.assert_allclose(encode_cells(cells), expected)
    preparer = TablePreparer(scale="none").fit(pd.DataFrame({"x": list(vectors)}))
    np.testing.assert_array_equal(preparer.transform(pl.DataFrame({"x": vectors})), vectors)
    with pytest.raises(InputError, match="vectors of 3 numbers"):
        preparer.transform(pl.DataFrame({"x": vectors[:, :2]}))


def test_uninformative_columns_are_unused_and_optional(people):
    table = people.assign(
        sex="f",
        constant=3.5,
        blank=None,
        name=[f"Person no{index}" for index in range(200)],
        customer_id=np.arange(200)[::-1] * 7,
        number=np.arange(1, 201),
    )
    preparer = TablePreparer(ignore="sex").fit(table)
    assert [name for name, text in preparer.columns_.items() if "not used" not in text] == [*people]
    expected = TablePreparer().fit_transform(people)
    np.testing.assert_array_equal(preparer.transform(people[["town", "age", "income"]]), expected)


def test_unknown_column_error_lists_columns(people):
    with pytest.raises(InputError, match=r"no column 'twon'.*'town'"):
        TablePreparer(ignore=["twon"]).fit(people)


def test_plan_round_trips_through_json_without_excluded_values(people):
    table = people.assign(sex=["female", "male"] * 100, vector=list(np.eye(200, 2)))
    plan = create_plan(table, {"sex": "a protected attribute"})
    encoded = msgspec.json.encode(plan)
    assert msgspec.json.decode(encoded, type=Plan) == plan
    assert b"male" not in encoded


def test_matrix_keeps_pandas_index_until_rows_may_change(people):
    table = people.sample(frac=1, random_state=0)
    matrix = TablePreparer().fit_transform(table)
    assert get_row_index(pickle.loads(pickle.dumps(matrix))).equals(table.index)
    assert get_row_index(matrix[::-1]) is None
    assert type(matrix + 1) is np.ndarray
    assert type(matrix.sum()) is np.float64


@pytest.mark.skipif(sys.platform != "linux", reason="fork is safe only on Linux")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_fits_in_forked_child_after_polars_has_run(people):
    table = people.assign(date=["1 May 2024", "2 May 2024"] * 100, price=["1,5 €", "2 €"] * 100)
    pl.DataFrame(table.to_dict("list")).group_by("town").len()
    fork = multiprocessing.get_context("fork")
    child = fork.Process(target=TablePreparer().fit_transform, args=(table,), daemon=True)
    child.start()
    child.join(60)
    child.kill()
    assert child.exitcode == 0
