"""s-FairSC (Wang, Lu, Davidson and Bai, 2023) on a GPU, with CuPy's Lanczos solver."""

import numpy as np

# The defaults of scikit-learn's SpectralClustering and KMeans.
RESTART_COUNT, MAX_ITERATION_COUNT, CENTER_TOLERANCE = 10, 300, 1e-4


def run_s_fairsc_on_gpu(adjacency, groups, cluster_count, dtype, tolerance):
    """Return the labels and the eigenvalues, for host arrays."""
    vectors, eigenvalues = compute_embedding(adjacency, groups, cluster_count, dtype, tolerance)
    rng = np.random.default_rng(0)
    restarts = [run_kmeans(vectors, cluster_count, rng) for _ in range(RESTART_COUNT)]
    return min(restarts, key=lambda restart: restart[0])[1].get(), eigenvalues


def compute_embedding(adjacency, groups, cluster_count, dtype, tolerance):
    import cupy as cp
    from cupyx.scipy.sparse import csr_matrix
    from cupyx.scipy.sparse.linalg import LinearOperator, eigsh

    def upload(array):
        result = cp.empty(array.shape, array.dtype)
        result.set(array)
        return result

    arrays = (
        upload(adjacency.data).astype(dtype),
        *map(upload, (adjacency.indices, adjacency.indptr)),
    )
    matrix = csr_matrix(arrays, shape=adjacency.shape)
    matrix.has_canonical_format = True
    scale = 1 / cp.sqrt(matrix @ cp.ones(len(groups), dtype))
    groups = upload(groups)
    members = (groups[:, None] == cp.unique(groups)[:-1]).astype(dtype)
    normals = cp.linalg.qr((members - members.mean(axis=0)) * scale[:, None])[0]

    def project(vector):
        return vector - normals @ (normals.T @ vector)

    def multiply(vector):
        return project(scale * (matrix @ (scale * project(vector))))

    operator = LinearOperator(matrix.shape, multiply, dtype=dtype)
    values, vectors = eigsh(operator, cluster_count, which="LA", tol=tolerance)
    return vectors * scale[:, None], np.sort(1 - values.get())


def run_kmeans(points, cluster_count, rng):
    """Run greedy k-means++ and Lloyd's algorithm in float32. Return the inertia and the labels."""
    import cupy as cp

    columns = cp.ascontiguousarray(points.T, dtype=cp.float32)
    norms = (columns * columns).sum(axis=0)

    def compute_distances(centers):
        return (-2 * centers) @ columns + norms + (centers * centers).sum(axis=1, keepdims=True)

    centers = columns[:, [int(rng.integers(len(norms)))]].T
    nearest = compute_distances(centers)[0].clip(0)
    while len(centers) < cluster_count:
        cumulative = cp.cumsum(nearest, dtype=cp.float64)
        draws = cp.asarray(rng.random(2 + int(np.log(cluster_count)))) * cumulative[-1]
        candidates = columns[:, cp.searchsorted(cumulative[:-1], draws)].T
        distances = cp.minimum(compute_distances(candidates).clip(0), nearest)
        best = int((distances @ cp.ones_like(nearest)).argmin())
        centers, nearest = cp.vstack([centers, candidates[best]]), distances[best]

    min_shift = CENTER_TOLERANCE * float(norms.mean()) / len(columns)
    for _ in range(MAX_ITERATION_COUNT):
        distances = compute_distances(centers)
        labels = distances.argmin(axis=0)
        members = (labels == cp.arange(cluster_count)[:, None]).astype(cp.float32)
        sizes = (members @ cp.ones_like(nearest)).clip(1)
        previous, centers = centers, members @ columns.T / sizes[:, None]
        if float(((centers - previous) ** 2).sum()) <= min_shift:
            break
    return float(distances.min(axis=0).sum()), labels
