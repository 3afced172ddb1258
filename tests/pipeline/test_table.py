"""Fits of tables: the selection of the objective, the cut, metrics and degenerate inputs."""

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs, make_circles, make_moons
from sklearn.metrics import adjusted_rand_score
from support import get_data_path

from benchmarks.tables_inertia import compute_explained_variance
from benchmarks.tables_shapes import generate_points
from faircut import FaircutWarning, FairSpectralClustering, InputError, TablePreparer, metrics
from faircut.affinity import neighbors
from faircut.affinity.parameters import AffinityParameters
from faircut.constraints.node_data import NodeData
from faircut.core.parameters import ClusterParameters
from faircut.pipeline.feature_rows import FeatureRows
from faircut.pipeline.table import cluster_table
from faircut.runtime.context import RunContext

with_each_objective = pytest.mark.parametrize("objective", ["auto", "normalized_cut"])


def fit_model(X, cluster_count, groups=None, **parameters):
    model = FairSpectralClustering(cluster_count, random_state=0, **parameters)
    return model.fit(X, sensitive_features=groups)


def score_fit(rows, planted, groups=None, **parameters):
    labels = fit_model(rows, len(set(planted)), groups, **parameters).labels_
    return adjusted_rand_score(planted, labels)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("row_count", [300, 1500])
def test_recovers_rings_and_moons(row_count, seed):
    independent_groups = np.random.default_rng(seed).integers(2, size=row_count)
    for rows, planted in (
        make_circles(row_count, noise=0.05, factor=0.5, random_state=seed),
        make_moons(row_count, noise=0.06, random_state=seed),
    ):
        for groups in (None, independent_groups):
            assert score_fit(rows, planted, groups) > 0.98


@pytest.mark.parametrize(
    ("shape", "objective", "min_score"),
    [
        ("touching_blobs", "inertia", 0.85),
        ("parallel_blobs", "mixture", 0.85),
        ("crossing_lines", "mixture", 0.75),
        ("linked_rings", "normalized_cut", 0.99),
        ("noisy_rings", "normalized_cut", 0.9),
        ("blobs_and_outlier_groups", "normalized_cut", 0.99),
    ],
)
def test_selects_objective_that_suits_shape(shape, objective, min_score):
    scores, objectives = [], []
    for points, planted in (generate_points(shape, seed) for seed in range(3)):
        model = fit_model(points, planted.max() + 1)
        scores.append(adjusted_rand_score(planted[planted >= 0], model.labels_[planted >= 0]))
        objectives.append(model.objective_)
    assert objectives.count(objective) >= 2
    assert np.median(scores) > min_score


def test_selects_inertia_for_tables_without_gaps():
    rng = np.random.default_rng(0)
    answers = rng.integers(1, 6, (900, 8))
    mixed = np.c_[rng.lognormal(size=(900, 3)), np.eye(4)[rng.integers(4, size=900)]]
    for table in (answers, mixed, rng.normal(size=(900, 6)), rng.normal(size=(900, 60))):
        assert fit_model(table, 4).objective_ == "inertia"
    assert fit_model(rng.random((900, 2)), 4, equal_sizes=True).objective_ == "inertia"


@pytest.mark.parametrize("parameters", [{"n_neighbors": 8}, {"laplacian": "normalized"}])
def test_graph_parameter_selects_cut_and_conflicts_with_inertia(parameters):
    rows = make_blobs(90, random_state=0)[0]
    assert fit_model(rows, 3, **parameters).objective_ == "normalized_cut"
    with pytest.raises(InputError, match=f"{next(iter(parameters))}=.*objective='inertia'"):
        fit_model(rows, 3, objective="inertia", **parameters)


def test_free_cluster_count_is_chosen_before_objective():
    model = fit_model(make_blobs(400, centers=20 * np.eye(4), random_state=0)[0], "auto")
    assert (model.n_clusters_, model.objective_, model.choice_.is_clear) == (4, "inertia", True)


def test_shared_rows_search_once_and_give_same_labels(monkeypatch):
    rows, affinity, context = make_moons(300, random_state=0)[0], AffinityParameters(), RunContext()
    fits = [ClusterParameters(count, "normalized_cut", random_state=0) for count in (2, 3)]
    expected = [cluster_table(rows, NodeData(300), each, affinity, context) for each in fits]
    calls, search = [], neighbors.find_neighbors
    monkeypatch.setattr(neighbors, "find_neighbors", lambda *args: calls.append(1) or search(*args))
    shared = FeatureRows(rows, affinity, context)
    for parameters, clustering in zip(fits, expected, strict=True):
        labels = cluster_table(shared, NodeData(300), parameters, affinity, context).labels
        np.testing.assert_array_equal(labels, clustering.labels)
    assert len(calls) == 1


@with_each_objective
def test_small_distant_cluster_is_kept(objective):
    centers = [[0, 0], [7, 0], [100, 100]]
    rows, planted = make_blobs([600, 600, 5], centers=centers, random_state=0)
    labels = fit_model(rows, 3, objective=objective).labels_
    np.testing.assert_array_equal(labels == 2, planted == 2)


@with_each_objective
def test_overflow_goes_to_nearest_cluster_with_capacity(objective):
    centers = [[0, 0], [12, 0], [100, 0], [0, 100]]
    rows, planted = make_blobs([200, 60, 110, 110], centers=centers, random_state=0)
    labels = fit_model(rows, 4, objective=objective, max_cluster_size=160).labels_
    assert np.bincount(labels).tolist() == [160, 110, 110, 100]
    is_moved = (planted == 0) & (labels != 0)
    assert set(labels[is_moved]) == set(labels[planted == 1])
    assert rows[is_moved, 0].mean() > 1


@with_each_objective
def test_balance_exchanges_rows_between_adjacent_clusters(objective):
    centers = [[0, 0], [12, 0], [200, 0], [212, 0]]
    rows, planted = make_blobs([100] * 4, centers=centers, random_state=0)
    groups = np.random.default_rng(0).random(400) < np.where(planted % 2, 0.25, 0.75)
    labels = fit_model(rows, 4, groups, objective=objective).labels_
    assert metrics.balance(labels, groups) >= 0.8
    assert not set(labels[planted < 2]) & set(labels[planted >= 2])


@with_each_objective
def test_cosine_metric_recovers_directions(objective):
    rows, planted = make_blobs(400, n_features=32, centers=4, cluster_std=5, random_state=0)
    rows *= 10 ** np.random.default_rng(0).uniform(-2, 2, (400, 1))
    assert score_fit(rows, planted, metric="cosine", objective=objective) > 0.95


@with_each_objective
def test_sparse_documents_are_clustered_and_predicted(objective):
    rng, planted = np.random.default_rng(0), np.arange(600) % 4
    documents = np.arange(600).repeat(40)
    topical = planted[documents] * 60 + rng.integers(60, size=len(documents))
    terms = np.where(
        rng.random(len(documents)) < 0.7, topical, rng.integers(3000, size=len(topical))
    )
    counts = sparse.csr_array((np.ones(len(terms)), (documents, terms)), shape=(600, 2**20))
    model = fit_model(counts[:500], 4, metric="cosine", objective=objective)
    assert adjusted_rand_score(planted, np.r_[model.labels_, model.predict(counts[500:])]) > 0.95


@pytest.mark.parametrize(
    "parameters", [{}, {"objective": "normalized_cut"}, {"affinity": "rbf"}], ids=str
)
def test_breast_cancer_clusters_match_diagnosis(parameters):
    table = pd.read_csv(get_data_path("breast-cancer-wisconsin") / "table.csv")
    rows = TablePreparer(ignore=["sample_code", "class"]).fit_transform(table)
    labels = fit_model(rows, 2, **parameters).labels_
    assert metrics.misplacement_error(table["class"], labels) <= 0.05


def test_census_segments_are_balanced_and_compact():
    table = pd.read_csv(get_data_path("adult") / "table.csv", nrows=6000)
    rows = TablePreparer(ignore=["sex", "race"]).fit_transform(table)
    model = fit_model(rows, 6, table[["sex", "race"]])
    assert (model.objective_, model.balance_met_) == ("inertia", True)
    plain = KMeans(6, n_init=3, random_state=0).fit_predict(rows)
    explained = compute_explained_variance(rows, model.labels_)
    # Among 6,000 rows, the rarest races force the smallest cluster to several times its size.
    assert explained > 0.8 * compute_explained_variance(rows, plain)


@with_each_objective
@pytest.mark.parametrize("sizes", [[100] * 3, [2000, 700, 300]], ids=str)
def test_recovers_blobs_in_single_column(sizes, objective):
    rows, planted = make_blobs(sizes, centers=[[0], [6], [12]], random_state=7)
    for table in (rows, np.c_[np.ones(len(rows)), rows]):
        assert score_fit(table, planted, objective=objective) > 0.96


@with_each_objective
@pytest.mark.parametrize(
    ("column_count", "category_count", "is_rounded"),
    [(1, 3, False), (2, 7, False), (4, 3, False), (1, 7, True)],
)
def test_irrelevant_category_does_not_hide_blobs(
    column_count, category_count, is_rounded, objective
):
    centers = np.outer([0, 8, 16], np.ones(column_count)) / np.sqrt(column_count)
    rows, planted = make_blobs(6000, centers=centers, random_state=7)
    indicators = np.eye(category_count)[
        np.random.default_rng(7).integers(category_count, size=6000)
    ]
    table = np.c_[(rows.round() if is_rounded else rows) / rows.std(axis=0), indicators]
    assert score_fit(table, planted, objective=objective) > 0.98


def test_irrelevant_category_does_not_hide_rings():
    rows, planted = make_circles(2000, noise=0.04, factor=0.5, random_state=0)
    indicators = np.eye(3)[np.random.default_rng(0).integers(3, size=2000)]
    assert score_fit(np.c_[rows / rows.std(axis=0), indicators], planted) > 0.98


@pytest.mark.parametrize("column_count", [1, 4])
def test_cut_follows_category_if_numbers_are_noise(column_count):
    rng = np.random.default_rng(7)
    categories = rng.integers(3, size=6000)
    table = np.c_[rng.normal(size=(6000, column_count)), np.eye(3)[categories]]
    assert score_fit(table, categories, objective="normalized_cut") > 0.98


@pytest.mark.parametrize(
    "parameters", [{}, {"objective": "normalized_cut"}, {"affinity": "rbf"}], ids=str
)
def test_clusters_tiny_tables(parameters):
    rows = np.array([[0, 0], [0, 1], [1, 0], [9, 9], [9, 8], [8, 9]])
    assert fit_model(rows, 2, **parameters).labels_.tolist() == [0, 0, 0, 1, 1, 1]
    assert sorted(fit_model(rows, 6, **parameters).labels_) == list(range(6))
    for count in (1, 2, 3):
        assert fit_model(rows[:count], 1, **parameters).labels_.tolist() == [0] * count


@with_each_objective
def test_rejects_identical_rows(objective):
    with pytest.raises(InputError, match="All rows are the same"):
        fit_model(np.ones((9, 2)), 2, objective=objective)


@with_each_objective
@pytest.mark.parametrize("value_count", [2, 5])
def test_few_repeated_values_are_the_clusters(value_count, objective):
    values = np.random.default_rng(0).integers(value_count, size=1000)
    assert score_fit(values[:, None] ** 2, values, objective=objective) == 1


@with_each_objective
def test_rounding_does_not_change_clusters(objective):
    rows, planted = make_blobs(3000, centers=[[0, 0], [7, 0], [0, 7]], random_state=0)
    assert score_fit(rows.round(), planted, objective=objective) > 0.98


@with_each_objective
@pytest.mark.parametrize("fraction", [0.2, 0.9])
def test_frequent_row_forms_its_own_cluster(fraction, objective):
    rows, planted = make_blobs(2000, centers=4, n_features=12, random_state=0)
    is_zero = np.random.default_rng(0).random(2000) < fraction
    rows[is_zero], planted[is_zero] = 0, 4
    assert score_fit(rows, planted, objective=objective) == 1


@with_each_objective
def test_surplus_components_merge_with_nearest(objective):
    centers = [[0, 0], [20, 0], [0, 20], [200, 0], [220, 0]]
    rows, planted = make_blobs([300, 250, 60, 100, 80], centers=centers, random_state=0)
    assert score_fit(rows, planted > 2, objective=objective) == 1


def test_frames_and_sparse_tables_give_same_labels_as_arrays():
    rows, planted = make_blobs(300, centers=[[0, 0], [5, 0], [0, 5]], random_state=0)
    groups = np.random.default_rng(0).random(300) < 0.3 + 0.2 * planted
    expected, columns = fit_model(rows, 3, groups).labels_, {"a": rows[:, 0], "b": rows[:, 1]}
    for table in (sparse.csr_array(rows), pd.DataFrame(columns), pl.DataFrame(columns)):
        np.testing.assert_array_equal(fit_model(table, 3, groups).labels_, expected)


def test_prepared_matrix_is_matched_to_groups_by_index():
    rng = np.random.default_rng(0)
    groups = pd.Series(rng.random(300) < 0.5, index=rng.permutation(300))
    table = pd.DataFrame({"x": rng.normal(3 * groups), "y": rng.normal(size=300)}, groups.index)
    labels = fit_model(TablePreparer().fit_transform(table), 3, groups.sort_index()).labels_
    assert metrics.balance(labels, groups.to_numpy()) >= 0.8


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (nx.path_graph(5), "affinity='precomputed'"),
        ([[1, 2], [np.nan, 3], [4, 5]], "TablePreparer"),
        (pd.DataFrame({"town": ["York", "Hull", "York"]}), "TablePreparer"),
    ],
)
def test_non_numeric_input_error_names_remedy(X, message):
    with pytest.raises(InputError, match=message):
        fit_model(X, 2)


def test_warns_about_adjacency_matrix_given_as_table():
    with pytest.warns(FaircutWarning, match="precomputed"):
        fit_model(nx.to_numpy_array(nx.karate_club_graph()), 2)
