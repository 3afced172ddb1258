"""The methods that are compared. Each returns labels, and eigenvalues where it has them."""

from functools import partial

import numpy as np
from scipy.sparse.linalg import LinearOperator, eigsh
from sklearn.cluster import KMeans, spectral_clustering
from threadpoolctl import threadpool_limits

from faircut import FairSpectralClustering


def run_faircut(adjacency, groups, cluster_count, **parameters):
    model = FairSpectralClustering(
        cluster_count, affinity="precomputed", random_state=0, **parameters
    )
    model.fit(adjacency, sensitive_features=groups)
    return model.labels_, model.eigenvalues_


def run_faircut_without_groups(adjacency, groups, cluster_count):
    return run_faircut(adjacency, None, cluster_count)


def run_s_fairsc(adjacency, groups, cluster_count):
    """Run ARPACK on the projected normalized adjacency (Wang, Lu, Davidson and Bai, 2023)."""
    node_count = adjacency.shape[0]
    scale = 1 / np.sqrt(adjacency.sum(axis=1))
    members = groups[:, None] == np.unique(groups)[:-1]
    constraint_basis = np.linalg.qr((members - members.mean(axis=0)) * scale[:, None])[0]

    def project(vector):
        return vector - constraint_basis @ (constraint_basis.T @ vector)

    def apply_operator(vector):  # scaling the vector avoids a scaled copy of the matrix
        return project(scale * (adjacency @ (scale * project(vector))))

    operator = LinearOperator(adjacency.shape, apply_operator, dtype=np.float64)
    start = np.random.default_rng(0).standard_normal(node_count)
    with threadpool_limits(1, user_api="blas"):  # more threads slow ARPACK down
        values, vectors = eigsh(operator, cluster_count, which="LA", tol=1e-6, v0=start)
    labels = KMeans(cluster_count, n_init=10, random_state=0).fit_predict(vectors * scale[:, None])
    return labels, np.sort(1 - values)


def run_scikit_learn(adjacency, groups, cluster_count, solver):
    """Run unconstrained spectral clustering."""
    with threadpool_limits(1, user_api="blas"):
        labels = spectral_clustering(
            adjacency, n_clusters=cluster_count, eigen_solver=solver, random_state=0
        )
    return labels, None


SKLEARN_SOLVERS = ("lobpcg", "amg", "arpack")
METHODS = {
    "baseline": run_s_fairsc,
    "paper": partial(run_faircut, laplacian="normalized", min_balance=None),
    "default": run_faircut,
    "plain": run_faircut_without_groups,
}
