"""Validation of the estimator's ``X`` and per-sample arguments."""

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_non_negative, validate_data

from faircut.constraints.alignment import NodeNames
from faircut.constraints.node_data import (
    NodeData,
    as_covariates,
    as_partial_labels,
    as_sample_weight,
)
from faircut.constraints.pairs import resolve_pairs
from faircut.constraints.sensitive_features import as_attributes
from faircut.core.errors import FaircutWarning, InputError
from faircut.runtime.context import RunContext

_GRAPH_HINT = "If X is a graph, set affinity='precomputed'."


def validate_table(estimator: BaseEstimator, X: Any, context: RunContext, *, reset: bool) -> Any:
    """Return ``X`` as a finite dense or CSR matrix."""
    if _is_networkx_graph(X):
        raise InputError(f"affinity={estimator.affinity!r} needs a table. {_GRAPH_HINT}")
    try:
        matrix = validate_data(
            estimator,
            X,
            reset=reset,
            accept_sparse="csr",
            dtype=[np.float64, np.float32],
            ensure_min_samples=2 if reset and estimator.n_clusters != 1 else 1,
        )
    except ValueError as error:
        cause, _, detail = str(error).partition("\n")
        if "NaN" in cause or "could not convert" in cause:
            detail = "Put a faircut.TablePreparer first: it encodes text and fills missing values."
        raise InputError(f"{cause}\n{detail}".strip()) from None
    matrix = sparse.csr_array(matrix) if sparse.issparse(matrix) else np.asarray(matrix)
    if reset and matrix.shape[0] == matrix.shape[1] > 2 and not (matrix != matrix.T).sum():
        message = f"X is square and symmetric, but is treated as a table. {_GRAPH_HINT}"
        context.emit_warning(FaircutWarning(message))
    return matrix


def validate_new_edges(estimator: BaseEstimator, X: Any, names: NodeNames) -> Any:
    """Return the weights from new nodes to the fitted nodes, in the order of the fit."""
    if _is_networkx_graph(X):
        raise InputError(
            "predict takes the weights from the new nodes to the fitted ones, in the order of the "
            "fit. networkx.bipartite.biadjacency_matrix(graph, new, old) computes them."
        )
    if hasattr(X, "columns"):
        X = X.to_numpy()[:, slice(None) if names is None else _find_columns(names, X.columns)]
    try:
        weights = validate_data(estimator, X, reset=False, accept_sparse="csr", dtype=np.float64)
        check_non_negative(weights, "predict")
    except ValueError as error:
        raise InputError(f"X must hold the weights from new to fitted nodes. {error}") from None
    return weights


def build_node_data(
    node_count: int,
    names: Any,
    *,
    sensitive_features: Any,
    sample_weight: Any,
    covariates: Any,
    must_link: Any,
    cannot_link: Any,
    pinned_labels: Any,
    initial_labels: Any,
) -> NodeData:
    """Align the arguments of ``fit`` to the samples. ``names`` may be a pandas index."""
    has_links = must_link is not None or cannot_link is not None
    if has_links and not getattr(names, "is_unique", True):
        duplicate = names[names.duplicated()].tolist()[0]
        raise InputError(
            f"Links name rows by the index of X, which has {duplicate!r} twice. To link by "
            "position, pass X.reset_index(drop=True)."
        )
    return NodeData(
        node_count,
        names,
        attributes=as_attributes(sensitive_features, node_count, names),
        must_link=resolve_pairs("must_link", must_link, node_count, names),
        cannot_link=resolve_pairs("cannot_link", cannot_link, node_count, names),
        sample_weight=as_sample_weight(sample_weight, node_count, names),
        covariates=as_covariates(covariates, node_count, names),
        pinned_labels=as_partial_labels("pinned_labels", pinned_labels, node_count, names),
        initial_labels=as_partial_labels("initial_labels", initial_labels, node_count, names),
    )


def _find_columns(names: Sequence[Any], columns: Any) -> list[int]:
    """Return each name's column index. A file's header has numeric names as text."""
    for convert in (lambda name: name, str):
        indices = {convert(column): index for index, column in enumerate(columns)}
        if len(columns) == len(names) and indices.keys() == set(map(convert, names)):
            return [indices[convert(name)] for name in names]
    raise InputError("The columns of X must be the names of the fitted nodes.")


def _is_networkx_graph(X: Any) -> bool:
    return "networkx" in sys.modules and isinstance(X, sys.modules["networkx"].Graph)
