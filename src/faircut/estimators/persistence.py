"""Saving and loading of fitted estimators and pipelines."""

import os
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.utils.validation import check_is_fitted

from faircut.core.errors import InputError
from faircut.estimators.clustering import FairSpectralClustering
from faircut.estimators.parameters import build_cluster_parameters
from faircut.estimators.table_preparer import TablePreparer
from faircut.io.model_file import read_model, write_model
from faircut.pipeline.model import to_plain_parameters
from faircut.pipeline.prediction import EdgePredictor
from faircut.preprocessing.plan import Plan


def save_model(model: FairSpectralClustering | Pipeline, path: str | os.PathLike[str]) -> None:
    """Save what ``predict`` needs, in a versioned format that runs no code when loaded.

    The file holds no sample's id or group. For a table that was clustered through its affinity
    graph, it holds the fitted rows' features; for inertia, only the cluster centers.

    Parameters
    ----------
    model : FairSpectralClustering, or a Pipeline of a TablePreparer and one
        Must be fitted.
    path : str or path-like
    """
    steps = [step for _, step in model.steps] if isinstance(model, Pipeline) else [model]
    match steps:
        case [FairSpectralClustering() as estimator]:
            check_is_fitted(estimator)
            plan = None
        case [TablePreparer() as preparer, FairSpectralClustering() as estimator]:
            check_is_fitted(estimator)
            plan = preparer._plan
        case _:
            raise InputError(
                "model must be a FairSpectralClustering, optionally in a Pipeline after a "
                f"TablePreparer; got {[type(step).__name__ for step in steps]}."
            )
    names = getattr(estimator, "feature_names_in_", None)
    fitted = replace(
        estimator._model,
        parameters=to_plain_parameters(build_cluster_parameters(estimator)),
        feature_names=None if names is None or plan else tuple(names),
        plan=plan,
    )
    write_model(fitted, Path(path))


def load_model(path: str | os.PathLike[str]) -> FairSpectralClustering | Pipeline:
    """Load a file of :func:`save_model` or ``--save-model``, ready for ``predict``.

    Returns a Pipeline if the file includes a table's preparation. Per-sample attributes of the fit,
    such as ``labels_``, are not restored.
    """
    model = read_model(Path(path))
    values: dict[str, Any] = {
        field.name: getattr(model.parameters, field.name) for field in fields(model.parameters)
    }
    if isinstance(model.predictor, EdgePredictor):
        values["affinity"] = "precomputed"
    estimator = FairSpectralClustering().set_params(**values | model.affinity_parameters)
    estimator._set_model(replace(model, plan=None))
    estimator.node_names_ = None
    if model.feature_names:
        estimator.feature_names_in_ = np.array(model.feature_names, dtype=object)
    return make_pipeline(_restore_preparer(model.plan), estimator) if model.plan else estimator


def _restore_preparer(plan: Plan) -> TablePreparer:
    names = [column.name for column in plan.columns]
    used = {feature.name for feature in plan.features}
    preparer = TablePreparer(ignore=[name for name in names if name not in used])
    preparer._plan, preparer._names, preparer.columns_ = plan, names, plan.describe()
    preparer.n_features_in_ = len(names)
    if names != list(map(str, range(len(names)))):  # the names of an array's columns
        preparer.feature_names_in_ = np.array(names, dtype=object)
    return preparer
