"""The scikit-learn estimator."""

import sys
from collections.abc import Callable
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils import Tags
from sklearn.utils.metadata_routing import UNUSED
from sklearn.utils.validation import check_is_fitted

from faircut.affinity.parameters import PRECOMPUTED_AFFINITIES
from faircut.affinity.precomputed import build_neighbor_adjacency, select_nearest
from faircut.backends.selection import load_graph
from faircut.constraints.node_data import NodeData, as_sample_weight
from faircut.constraints.sensitive_features import encode_attributes
from faircut.core.errors import FaircutWarning, InputError
from faircut.estimators.indexed_array import get_row_index
from faircut.estimators.inputs import build_node_data, validate_new_edges, validate_table
from faircut.estimators.parameters import build_affinity_parameters, build_cluster_parameters
from faircut.estimators.spectral_attributes import SpectralAttributesMixin, SpectralState
from faircut.graph.adjacency import extract_choices
from faircut.pipeline.graph import cluster_graph
from faircut.pipeline.model import Model, build_model
from faircut.pipeline.prediction import EdgePredictor, NeighborPredictor
from faircut.pipeline.table import cluster_table
from faircut.runtime.context import RunContext

PICKLE_VERSION = 2


class FairSpectralClustering(SpectralAttributesMixin, ClusterMixin, BaseEstimator):
    """Clustering of a table or a graph in which every cluster mirrors the population's groups.

    It accepts the parameters of :class:`sklearn.cluster.SpectralClustering`.

    Parameters
    ----------
    n_clusters : int or "auto", default=8
        With "auto", the data decide, and ``choice_`` holds the evidence. ``cluster_sizes``
        overrides the default.
    objective : {"auto", "normalized_cut", "modularity", "edge_cut", "inertia", "mixture"}
        For a graph, the default "auto" is modularity with ``n_clusters="auto"``, the edge cut under
        tight size limits, and otherwise the normalized cut. For a table, it selects from the data
        among the normalized cut of the affinity graph, inertia (k-means) and a Gaussian mixture.
    resolution : float, default=1.0
        For modularity. Larger values give smaller clusters.
    preset : {"fast", "default", "strong"}, default="default"
        The trade-off between time and quality.
    affinity : str or callable, default="nearest_neighbors"
        How ``X`` becomes a graph.

        - "nearest_neighbors" connects each row of a table to its nearest rows. The search is exact
          up to 6 columns or 10,000 distinct rows, and approximate beyond both.
        - "rbf", scikit-learn's other kernels and a callable connect every pair of rows, of which
          there may be at most 10,000.
        - "precomputed" takes ``X`` as the graph: a sparse or dense matrix, a networkx graph, or a
          data frame of edges with the columns source, target and optionally weight.
        - "precomputed_nearest_neighbors" takes ``X`` as distances.
    metric : {"euclidean", "cosine"}, default="euclidean"
        The distance between rows, in the columns as given. :class:`TablePreparer` scales them.
    n_neighbors : int or None, default=None
        The number of distinct rows that each row is connected to. None selects it from the data.
    gamma : float or None, default=None
        The kernel coefficient. For "rbf", a number gives the weight exp(−gamma·d²), and None gives
        exp(−d²/2st), where s and t are the two rows' median distances to the others.
    degree, coef0 : float, default=3 and 1
        For the polynomial and sigmoid kernels.
    kernel_params : dict or None, default=None
        Keyword arguments of a callable ``affinity``.
    laplacian : {"auto", "normalized", "unnormalized", "regularized"}, default="auto"
        "auto" regularizes where the eigenvectors localize on a few nodes. The published method is
        "normalized" or "unnormalized", with ``min_balance=None`` and no other constraint.
    min_balance : float in (0, 1] or None, default=0.8
        In every cluster, each group's share lies between ``min_balance`` times its share of the
        population and that share divided by ``min_balance``. None sets no bound.
    min_cluster_size, max_cluster_size : int or None, default=None
        Bounds on the size of every cluster.
    equal_sizes : bool, default=False
        Whether the sizes may differ by at most one sample.
    cluster_sizes : list, mapping or None, default=None
        A size or a pair (minimum, maximum) for each cluster. A mapping's keys name the clusters.
    balance_combinations : bool, default=False
        With several attributes, also balance the combinations of their groups.
    max_mean_difference : float, default=0.1
        The bound on the difference between a cluster's mean of each covariate and the overall
        mean, in standard deviations.
    directed : bool, default=False
        Whether the entry (i, j) of a precomputed graph means that node i chose node j.
    keep_a_neighbour : bool, default=False
        Minimize the number of nodes without a neighbor in their cluster. With ``directed``,
        everyone who made a choice shares a cluster with one of their own choices.
    max_moves : int or None, default=None
        The maximum number of samples that differ from ``initial_labels``. None minimizes it.
    eigen_solver : {"auto", "dense", "chebyshev", "multigrid", "fixed-point"}, default="auto"
        "auto" selects by the graph's size and diameter. "fixed-point" uses integers only.
        scikit-learn's "arpack", "lobpcg", "amg" and None mean "auto".
    eigen_tol : float, "auto" or None, default=None
        The maximum residual of an eigenvector, relative to the spectral gap. None and "auto" mean
        1e-5 for graphs of up to 50,000 edges, and 0.03 above.
    assign_labels : {"kmeans", "discretize", "cluster_qr"}, default="kmeans"
        Each runs k-means and then optimizes the objective on the graph, which the other two
        strategies approximate.
    n_init : int, default=10
        The maximum number of k-means restarts.
    n_components : int or None, default=None
        The number of eigenvectors. None means ``n_clusters``.
    device : {"cpu", "cuda"}, default="cpu"
        "cuda" needs an NVIDIA GPU and the ``cuda`` extra.
    random_state : int, Generator, RandomState or None, default=None
        The same integer gives the same labels.
    n_jobs : int or None, default=None
        The number of threads; None means all cores. The labels do not depend on it.
    verbose : bool, default=False
        Whether to print each stage to standard error.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        Clusters are numbered by descending size, unless ``cluster_sizes``, ``pinned_labels`` or
        ``initial_labels`` identify them. If those name the clusters, the labels are the names.
    n_clusters_ : int
    objective_ : str
        The objective that was optimized.
    choice_ : object or None
        The evidence for the number of clusters, if ``n_clusters="auto"``.
    balance_ : float or None
        The minimum balance over the attributes, or None without groups.
    balance_met_ : bool
        False if no clustering was found that meets ``min_balance``. A warning names the cause.
    embedding_ : ndarray of shape (n_samples, n_clusters_)
        If the objective needed no embedding, the unconstrained one is computed on first access.
    eigenvalues_ : ndarray of shape (n_clusters_,)
        Of the Laplacian, ascending.
    laplacian_ : str
        The variant of the Laplacian.
    converged_ : bool
        Whether the eigensolver reached its tolerance.
    affinity_matrix_ : sparse array of shape (n_samples, n_samples)
        The symmetric graph, without self-loops.
    n_neighbors_ : int or None
        The number of neighbors of each row, if a table was clustered through its graph.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The column names, if ``X`` was a pandas or polars table.
    node_names_ : sequence or None
        The nodes of a graph with named nodes, in the order of ``labels_``.

    Examples
    --------
    >>> from sklearn.datasets import make_moons
    >>> X, _ = make_moons(400, noise=0.05, random_state=0)
    >>> model = FairSpectralClustering(2, random_state=0)
    >>> model.fit(X, sensitive_features=["f", "m"] * 200).balance_met_
    True
    """

    __metadata_request__fit: ClassVar = {
        "sensitive_features": True,
        "must_link": True,
        "cannot_link": True,
        "covariates": True,
        "pinned_labels": True,
        "initial_labels": True,
        "context": UNUSED,
    }
    __metadata_request__predict: ClassVar = {"sensitive_features": True, "context": UNUSED}

    def __init__(
        self,
        n_clusters: int | str = 8,
        *,
        objective: str = "auto",
        resolution: float = 1.0,
        preset: str = "default",
        affinity: str | Callable[..., float] = "nearest_neighbors",
        metric: str = "euclidean",
        n_neighbors: int | None = None,
        gamma: float | None = None,
        degree: float = 3,
        coef0: float = 1,
        kernel_params: dict[str, Any] | None = None,
        laplacian: str = "auto",
        min_balance: float | None = 0.8,
        min_cluster_size: int | None = None,
        max_cluster_size: int | None = None,
        equal_sizes: bool = False,
        cluster_sizes: Any = None,
        balance_combinations: bool = False,
        max_mean_difference: float = 0.1,
        directed: bool = False,
        keep_a_neighbour: bool = False,
        max_moves: int | None = None,
        eigen_solver: str | None = "auto",
        eigen_tol: float | str | None = None,
        assign_labels: str = "kmeans",
        n_init: int = 10,
        n_components: int | None = None,
        device: str = "cpu",
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_clusters = n_clusters
        self.objective = objective
        self.resolution = resolution
        self.preset = preset
        self.affinity = affinity
        self.metric = metric
        self.n_neighbors = n_neighbors
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.kernel_params = kernel_params
        self.laplacian = laplacian
        self.min_balance = min_balance
        self.min_cluster_size = min_cluster_size
        self.max_cluster_size = max_cluster_size
        self.equal_sizes = equal_sizes
        self.cluster_sizes = cluster_sizes
        self.balance_combinations = balance_combinations
        self.max_mean_difference = max_mean_difference
        self.directed = directed
        self.keep_a_neighbour = keep_a_neighbour
        self.max_moves = max_moves
        self.eigen_solver = eigen_solver
        self.eigen_tol = eigen_tol
        self.assign_labels = assign_labels
        self.n_init = n_init
        self.n_components = n_components
        self.device = device
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(
        self,
        X: Any,
        y: Any = None,
        *,
        sensitive_features: Any = None,
        must_link: Any = None,
        cannot_link: Any = None,
        sample_weight: Any = None,
        covariates: Any = None,
        pinned_labels: Any = None,
        initial_labels: Any = None,
        context: RunContext | None = None,
    ) -> Self:
        """Cluster ``X``, with balanced groups in every cluster.

        For each per-sample argument, a pandas index or a mapping's keys are matched to the names of
        the nodes, or to the index of ``X``.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_samples, n_features), or a graph
        y : ignored
        sensitive_features : array, series, list of series, data frame or mapping, default=None
            Each sample's group, with one column per attribute. None, NaN and empty text mean an
            unknown group, except beside a single other value, where they form the second group.
        must_link, cannot_link : sequence of pairs, default=None
            Samples that must or must not share a cluster: by name if the nodes have names, by the
            index of a pandas ``X``, and otherwise by position.
        sample_weight : array-like of shape (n_samples,), default=None
            Sizes, balance, means and inertia count these weights instead of samples.
        covariates : array, series or data frame of numbers, default=None
            Columns whose mean in every cluster is bounded by ``max_mean_difference``.
        pinned_labels : array-like of shape (n_samples,), default=None
            The required cluster of each sample. None or -1 leaves a sample free.
        initial_labels : array-like of shape (n_samples,), default=None
            A previous clustering to change as little as possible. None or -1 marks a new sample.
        context : RunContext, default=None
            Receives progress and warnings, and can cancel the fit. It overrides ``n_jobs``.

        Returns
        -------
        self
        """
        affinity, parameters = build_affinity_parameters(self), build_cluster_parameters(self)
        arguments = {
            "sensitive_features": sensitive_features,
            "must_link": must_link,
            "cannot_link": cannot_link,
            "sample_weight": sample_weight,
            "covariates": covariates,
            "pinned_labels": pinned_labels,
            "initial_labels": initial_labels,
        }
        with context or self._create_context() as context:
            if y is not None and sensitive_features is None:
                message = "y is ignored. To balance its values, pass it as sensitive_features."
                context.emit_warning(FaircutWarning(message))
            if affinity.is_precomputed:
                if affinity.name == "precomputed_nearest_neighbors":
                    X = build_neighbor_adjacency(X, self.n_neighbors)
                has_rule = any(value is not None for value in arguments.values())
                allow_empty = has_rule or parameters.has_size_limits
                graph = load_graph(X, context, self.device, allow_empty=allow_empty)
                nodes = build_node_data(graph.node_count, graph.names, **arguments)
                if self.directed:
                    nodes = replace(nodes, choices=extract_choices(X))
                clustering = cluster_graph(graph, nodes, parameters, context)
                matrix, feature_count, names = None, graph.node_count, graph.names
                self.__dict__.pop("feature_names_in_", None)
            else:
                matrix = validate_table(self, X, context, reset=True)
                nodes = build_node_data(matrix.shape[0], get_row_index(X), **arguments)
                clustering = cluster_table(matrix, nodes, parameters, affinity, context)
                feature_count, names = matrix.shape[1], None
        model = build_model(clustering, nodes, parameters, affinity=affinity)
        self._set_model(replace(model, feature_count=feature_count))
        self._spectral_state = SpectralState(
            replace(model.parameters, n_clusters=model.cluster_count),
            affinity,
            matrix if clustering.graph is None else None,
            clustering.graph,
            clustering.embedding,
        )
        self.labels_ = self._name_labels(clustering.labels)
        self.choice_ = clustering.choice
        self.node_names_ = names
        return self

    def fit_predict(self, X: Any, y: Any = None, **fit_params: Any) -> np.ndarray:
        """Cluster ``X`` as :meth:`fit` does, and return the labels."""
        return self.fit(X, y, **fit_params).labels_

    def predict(
        self,
        X: Any,
        *,
        sensitive_features: Any = None,
        sample_weight: Any = None,
        context: RunContext | None = None,
    ) -> np.ndarray:
        """Assign new samples to the fitted clusters. No fitted sample moves.

        Size limits hold for fitted and new samples together while capacity remains.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_new, n_features)
            New rows. For a graph, the weights from the new nodes to the fitted ones, of shape
            (n_new, n_samples).
        sensitive_features : array, series, list of series, data frame or mapping, default=None
            The groups of the new samples. With them, ``min_balance`` holds for fitted and new
            samples together where that is feasible, and a warning says where it is not.
        sample_weight : array-like of shape (n_new,), default=None
            By default, the mean weight in the fit.
        context : RunContext, default=None

        Returns
        -------
        labels : ndarray of shape (n_new,)
        """
        check_is_fitted(self)
        model = replace(self._model, parameters=build_cluster_parameters(self))
        context, names = context or self._create_context(), get_row_index(X)
        if not isinstance(model.predictor, EdgePredictor):
            matrix = validate_table(self, X, context, reset=False)
        else:
            matrix = validate_new_edges(self, X, self.node_names_)
            if self.affinity == "precomputed_nearest_neighbors":
                matrix = select_nearest(matrix, self.n_neighbors)
        nodes = NodeData(
            count := matrix.shape[0],
            attributes=encode_attributes(sensitive_features, names),
            sample_weight=as_sample_weight(sample_weight, count, names),
        )
        return self._name_labels(model.predict_labels(matrix, nodes, context))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        is_precomputed = self.affinity in PRECOMPUTED_AFFINITIES
        tags.input_tags.pairwise = tags.input_tags.positive_only = is_precomputed
        return tags

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_pickle_version": PICKLE_VERSION}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if (version := state.pop("_pickle_version", None)) != PICKLE_VERSION:
            raise InputError(
                f"The pickle has format {version}, but this version of faircut reads format "
                f"{PICKLE_VERSION}. Upgrade faircut."
            )
        super().__setstate__(state)

    def _set_model(self, model: Model) -> None:
        """Store ``model``, and the fitted attributes that it determines."""
        self._model, predictor = model, model.predictor
        self.n_clusters_ = model.cluster_count
        self.objective_ = model.objective
        self.balance_ = model.balance
        self.balance_met_ = model.balance_met
        self.n_features_in_ = model.feature_count
        self.n_neighbors_ = (
            predictor.neighbor_count if isinstance(predictor, NeighborPredictor) else None
        )

    def _name_labels(self, labels: np.ndarray) -> np.ndarray:
        if (names := self._model.cluster_names) is None:
            return labels.astype(np.int64)
        is_numeric = all(isinstance(name, int) for name in names)
        return np.array(names, dtype=np.int64 if is_numeric else object)[labels]

    def _create_context(self) -> RunContext:
        return RunContext(self.n_jobs, on_progress=_print_progress if self.verbose else None)


def _print_progress(stage: str, fraction: float | None) -> None:
    print(stage if fraction is None else f"{stage} ({fraction:.0%})", file=sys.stderr)
