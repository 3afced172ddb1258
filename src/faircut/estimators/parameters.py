"""Conversion of the estimator's parameters, including scikit-learn's values for them."""

from dataclasses import fields
from typing import Any

from faircut.affinity.parameters import AffinityParameters
from faircut.constraints.clusters import parse_cluster_sizes
from faircut.core.errors import InputError
from faircut.core.parameters import ClusterParameters
from faircut.core.validation import validate_choice

DEFAULT_CLUSTER_COUNT = 8
LABEL_ASSIGNMENTS = ("kmeans", "discretize", "cluster_qr")
SKLEARN_SOLVERS = (None, "arpack", "lobpcg", "amg")
# Replaces eigen_tol=0, which for ARPACK means machine precision.
MIN_TOLERANCE = 1e-8


def build_cluster_parameters(estimator: Any) -> ClusterParameters:
    values = _get_values(estimator, ClusterParameters)
    validate_choice("assign_labels", estimator.assign_labels, LABEL_ASSIGNMENTS)
    if values["eigen_solver"] in SKLEARN_SOLVERS:
        values["eigen_solver"] = "auto"
    if values["eigen_tol"] in ("auto", 0):
        values["eigen_tol"] = None if values["eigen_tol"] == "auto" else MIN_TOLERANCE
    has_default_count = values["n_clusters"] in (DEFAULT_CLUSTER_COUNT, "auto", None)
    if values["cluster_sizes"] is not None and has_default_count:
        values["n_clusters"] = len(parse_cluster_sizes(values["cluster_sizes"])[1])
    return ClusterParameters(**values)


def build_affinity_parameters(estimator: Any) -> AffinityParameters:
    parameters = AffinityParameters(**_get_values(estimator, AffinityParameters))
    if estimator.directed and parameters.name != "precomputed":
        raise InputError(
            f"directed=True has no effect with affinity={estimator.affinity!r}. Set "
            "affinity='precomputed', or omit directed."
        )
    return parameters


def _get_values(estimator: Any, parameter_class: type) -> dict[str, Any]:
    return {field.name: getattr(estimator, field.name) for field in fields(parameter_class)}
