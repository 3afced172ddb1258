"""Migration of pickles written by faircut 0.1. No other module knows that version's names."""

import os
import pickle
from dataclasses import replace
from types import SimpleNamespace
from typing import Any, BinaryIO

from faircut.affinity.points import Points
from faircut.affinity.space import FeatureSpace
from faircut.constraints.groups import Attribute
from faircut.constraints.node_data import NodeData
from faircut.core.errors import InputError
from faircut.estimators.clustering import FairSpectralClustering
from faircut.estimators.parameters import build_affinity_parameters, build_cluster_parameters
from faircut.estimators.spectral_attributes import SpectralState
from faircut.estimators.table_preparer import TablePreparer
from faircut.partitioning.cluster_count import Candidate, Choice
from faircut.pipeline.membership import Membership
from faircut.pipeline.model import Model, to_plain_parameters
from faircut.pipeline.prediction import EdgePredictor, NeighborPredictor
from faircut.preprocessing.features import CategoricalFeature, NumericFeature, UnusedColumn
from faircut.preprocessing.notation import Notation
from faircut.preprocessing.plan import Plan
from faircut.spectral.solve import Embedding

# The current class of each old dataclass whose fields are unchanged in order and meaning.
_CLASSES_BY_OLD_NAME = {
    "faircut.groups.Attribute": Attribute,
    "faircut.assignment.choice.Candidate": Candidate,
    "faircut.assignment.choice.Choice": Choice,
    "faircut.preparation.cells.Notation": Notation,
    "faircut.preparation.columns.Categories": CategoricalFeature,
    "faircut.preparation.columns.Numbers": NumericFeature,
    "faircut.preparation.columns.Unused": UnusedColumn,
    "faircut.preparation.plan.Plan": Plan,
}
_MOVED_ATTRIBUTES = {
    "embedding_",
    "eigenvalues_",
    "laplacian_",
    "converged_",
    "_attributes",
    "_names",
    "_row_costs",
}
_OLD_MODULES = (
    "faircut.assignment.",
    "faircut.graph.points",
    "faircut.graph.search",
    "faircut.groups",
    "faircut.prediction",
    "faircut.preparation.",
)


def migrate_pickle(file: str | os.PathLike[str] | BinaryIO) -> Any:
    """Load a pickle of faircut 0.1: an estimator, or any object that contains some.

    Like :func:`pickle.load`, it can run arbitrary code, so use it on trusted files only.

    Parameters
    ----------
    file : str, path-like or binary file
    """
    if isinstance(file, str | os.PathLike):
        with open(file, "rb") as stream:
            return migrate_pickle(stream)
    try:
        return _MigratingUnpickler(file).load()
    except (pickle.UnpicklingError, EOFError) as error:
        raise InputError(f"The file is not a complete pickle: {error}.") from None


class _MigratingUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if module == "faircut.estimator":
            return _OldEstimator
        if module == "faircut.transformer":
            return _OldPreparer
        if module.startswith(_OLD_MODULES):
            return type(name, (_OldObject,), {"qualified_name": f"{module}.{name}"})
        return super().find_class(module, name)


class _OldObject(SimpleNamespace):
    """The attributes of an instance of a class that no longer exists."""

    qualified_name: str


class _OldPreparer(TablePreparer):
    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__class__ = TablePreparer
        self.__setstate__(vars(TablePreparer()) | {name: _convert(state[name]) for name in state})


class _OldEstimator(FairSpectralClustering):
    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__class__ = FairSpectralClustering
        old = SimpleNamespace(**state)
        # 0.1 always minimized the normalized cut, and ignored parameters that did not apply.
        current = FairSpectralClustering(objective="normalized_cut").__getstate__()
        state["gamma"] = old.gamma if old.affinity == "rbf" else None
        state["n_neighbors"] = None if old.affinity == "precomputed" else old.n_neighbors
        kept = {name: _convert(state[name]) for name in state.keys() - _MOVED_ATTRIBUTES}
        self.__setstate__(current | kept)
        if "labels_" in state:
            _restore_fit(self, old)


def _restore_fit(estimator: FairSpectralClustering, old: SimpleNamespace) -> None:
    parameters = to_plain_parameters(build_cluster_parameters(estimator))
    predictor: EdgePredictor | NeighborPredictor = EdgePredictor(old.labels_)
    if old._row_costs is not None:
        points = old._row_costs.points
        points = Points(FeatureSpace(points.centre, points.unit), points.coordinates, points.of_row)
        predictor = NeighborPredictor(points, int(old._row_costs.n_neighbours), old.labels_)
    nodes = NodeData(len(old.labels_), attributes=_convert(old._attributes))
    model = Model(
        parameters=parameters,
        affinity_parameters={"affinity": old.affinity},
        cluster_count=int(old.n_clusters_),
        cluster_names=None,
        objective="normalized_cut",
        balance=old.balance_,
        balance_met=bool(old.balance_met_),
        membership=Membership.from_labels(old.labels_, nodes),
        predictor=predictor,
        feature_count=int(old.n_features_in_),
    )
    estimator._set_model(model)
    estimator.node_names_ = old._names if old._row_costs is None else None
    embedding = Embedding(
        old.embedding_, old.eigenvalues_, float("nan"), old.converged_, False, "", old.laplacian_, 0
    )
    parameters = replace(parameters, n_clusters=model.cluster_count)
    affinity = build_affinity_parameters(estimator)
    estimator._spectral_state = SpectralState(parameters, affinity, None, None, embedding)


def _convert(value: Any) -> Any:
    """Replace old dataclass instances, also inside tuples."""
    if isinstance(value, _OldObject):
        current_class = _CLASSES_BY_OLD_NAME[value.qualified_name]
        fields = (item for name, item in vars(value).items() if name != "counts")  # a cache
        return current_class(*map(_convert, fields))
    return tuple(map(_convert, value)) if type(value) is tuple else value
