"""Conformance to scikit-learn's estimator API, and to SpectralClustering's parameters."""

import inspect
from dataclasses import fields
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.base import clone
from sklearn.cluster import SpectralClustering
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score, pairwise_distances
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from faircut import FairSpectralClustering, InputError, TablePreparer
from faircut.core.parameters import ClusterParameters


def get_expected_failures(estimator):
    """As for scikit-learn's KMeans, weights and repeated rows give different random starts."""
    reason = "the initialization depends on the rows, not only on their weights"
    return {
        f"check_sample_weight_equivalence_on_{kind}_data": reason for kind in ("dense", "sparse")
    }


# The checks pass a y to every fit.
@pytest.mark.filterwarnings("ignore:y is ignored")
@parametrize_with_checks(
    [FairSpectralClustering(), FairSpectralClustering(3, affinity="rbf"), TablePreparer()],
    expected_failed_checks=get_expected_failures,
)
def test_check_estimator(estimator, check):
    check(estimator)


# For each check that does not apply to graphs: the reason, and the expected error message.
INAPPLICABLE_CHECKS = {
    "check_clustering": ("ignores the pairwise tag", "must be square"),
    "check_estimators_nan_inf": ("passes a non-square matrix", "must be square"),
    "check_complex_data": ("passes a non-square matrix", "must be square"),
    "check_estimators_empty_data_messages": ("expects the word feature", "must be square"),
    "check_fit2d_1sample": ("expects the word sample", "has no edges"),
    "check_positive_only_tag_during_fit": ("expects a fixed message", "weight of edge"),
    "check_dtype_object": ("expects a TypeError", "must be numbers"),
}


@pytest.mark.filterwarnings("ignore:y is ignored")
@parametrize_with_checks([FairSpectralClustering(3, affinity="precomputed")])
def test_check_estimator_on_graphs(estimator, check):
    if check.func.__name__ not in INAPPLICABLE_CHECKS:
        check(estimator)
        return
    with pytest.raises((AssertionError, InputError)) as failure:
        check(estimator)
    error = failure.value.__cause__ or failure.value
    assert isinstance(error, InputError)
    assert INAPPLICABLE_CHECKS[check.func.__name__][1] in str(error)


def test_docstring_and_defaults_cover_every_parameter():
    parameters = FairSpectralClustering().get_params()
    assert all(parameters[field.name] == field.default for field in fields(ClusterParameters)[1:])
    headings = {
        line.partition(" : ")[0] for line in inspect.getdoc(FairSpectralClustering).split("\n")
    }
    assert set(parameters) <= {name for heading in headings for name in heading.split(", ")}


def test_reference_page_lists_every_parameter_and_attribute():
    page = (Path(__file__).parents[2] / "docs" / "api.md").read_text(encoding="utf-8")
    for name, default in FairSpectralClustering().get_params().items():
        assert f"| `{name}` | `{default!r}`".replace("'", '"') in page
    model = FairSpectralClustering(2).fit(np.arange(20.0).reshape(10, 2))
    assert all(f"`{name}`" in page for name in vars(model) if name.endswith("_"))


@pytest.fixture
def people():
    rows, planted = make_blobs(300, centers=[[0, 0], [6, 0], [0, 6]], random_state=0)
    is_female = np.random.default_rng(0).random(300) < 0.3 + 0.2 * planted
    return pd.DataFrame(rows * [1, 1000], columns=["a", "b"]).assign(
        sex=np.where(is_female, "f", "m")
    )


@pytest.fixture
def pipeline():
    with sklearn.config_context(enable_metadata_routing=True):
        yield make_pipeline(TablePreparer(ignore="sex"), FairSpectralClustering(3, random_state=0))


def test_pipeline_routes_groups_by_default(people, pipeline):
    rows = TablePreparer(ignore="sex").fit_transform(people)
    expected = clone(pipeline[-1]).fit(rows, sensitive_features=people["sex"])
    labels = pipeline.fit_predict(people, sensitive_features=people["sex"])
    np.testing.assert_array_equal(labels, expected.labels_)
    assert pipeline[-1].balance_ >= 0.8
    with pytest.raises(ValueError, match="in the fit, and not"):
        pipeline.predict(people[:1], sensitive_features=["x"])


def test_grid_search_routes_groups_by_default(people, pipeline):
    search = GridSearchCV(
        pipeline,
        {"fairspectralclustering__min_balance": [0.5, 0.9]},
        scoring=lambda fitted, X, y=None: fitted[-1].balance_,
        cv=2,
        error_score="raise",
    ).fit(people, sensitive_features=people["sex"])
    assert search.best_estimator_[-1].balance_ >= 0.9


@pytest.mark.parametrize("columns", ["sex", ["sex"]])
def test_pipeline_excludes_groups_from_features(people, pipeline, columns):
    pipeline.set_params(tablepreparer__ignore=()).fit(people, sensitive_features=people[columns])
    assert pipeline[0].get_feature_names_out().tolist() == ["a", "b"]
    assert len(pipeline.predict(people[:4], sensitive_features=people[columns][:4])) == 4


@pytest.mark.filterwarnings("ignore:Graph is not fully connected", "ignore:Exited")
@pytest.mark.parametrize(
    "parameters",
    [
        {},
        {"eigen_solver": "arpack", "eigen_tol": 0.0, "assign_labels": "discretize"},
        {"eigen_solver": "lobpcg", "assign_labels": "cluster_qr", "gamma": 0.5},
        {"affinity": "laplacian", "n_init": 2, "n_components": 3},
        {"affinity": "nearest_neighbors", "n_neighbors": 15},
        {"affinity": "precomputed_nearest_neighbors"},
        {
            "affinity": lambda a, b, scale: np.exp(-scale * abs(a - b).sum()),
            "kernel_params": {"scale": 1},
        },
    ],
)
def test_spectral_clustering_parameters_give_same_result(parameters):
    X, _ = make_blobs(90, centers=[[0, 0], [6, 0], [0, 6]], cluster_std=0.8, random_state=0)
    if parameters.get("affinity") == "precomputed_nearest_neighbors":
        X = pairwise_distances(X)
    expected = SpectralClustering(3, random_state=0, **parameters).fit(X)
    model = FairSpectralClustering(**expected.get_params()).fit(X)
    assert adjusted_rand_score(expected.labels_, model.labels_) == 1
    assert model.affinity_matrix_.shape == (90, 90)
    if isinstance(expected.affinity_matrix_, np.ndarray):
        off_diagonal = expected.affinity_matrix_ - np.eye(90)
        np.testing.assert_allclose(model.affinity_matrix_.toarray(), off_diagonal, atol=1e-5)
