"""Lloyd's algorithm, with cluster sums that are updated only for the points that move."""

from dataclasses import dataclass

import numpy as np

from faircut.backends.device import DeviceArray
from faircut.partitioning.inertia.kernels import move_points
from faircut.partitioning.inertia.point_set import PointSet

MAX_ITERATION_COUNT = 100
# The iteration ends when a step lowers the inertia by less than this fraction.
DEFAULT_TOLERANCE = 1e-4
# A cluster's weight is a running sum, so an empty cluster's is 0 only up to rounding.
MIN_CLUSTER_WEIGHT = 1e-9


@dataclass(frozen=True, eq=False)
class Partition:
    """Labels, the centers from which they were assigned, and the weighted sum of squares."""

    labels: np.ndarray
    centers: np.ndarray
    inertia: float


class ClusterSums:
    """The labels of a point set, and each cluster's weighted sum and weight."""

    def __init__(self, points: PointSet, cluster_count: int) -> None:
        self.points = points
        self.labels = points.device.upload(np.full(len(points), -1, dtype=np.int32))
        self.distances = points.device.allocate(len(points), np.float32)
        self.sums = np.zeros((cluster_count, points.dimension + 1))

    def set_labels(self, labels: DeviceArray) -> float:
        """Move the points, and return the weighted sum of ``distances``."""
        points = self.points
        arguments = (points.columns, points.weights, self.distances, labels, self.labels)
        changes, inertia = points.device.run_kernel(
            move_points,
            arguments,
            len(points),
            1 + points.dimension / 16,
            sums=[self.sums.shape, 1],
        )
        self.sums += changes
        return float(inertia[0])

    def compute_centers(self) -> np.ndarray:
        return self.sums[:, :-1] / np.maximum(self.sums[:, -1:], MIN_CLUSTER_WEIGHT)

    def fill_empty_clusters(self) -> None:
        """Give each empty cluster the most distant point that is not alone in its cluster."""
        if self.sums[:, -1].min() >= MIN_CLUSTER_WEIGHT:
            return
        device = self.points.device
        labels = device.download(self.labels).copy()
        sizes = np.bincount(labels, minlength=len(self.sums))
        empty = np.flatnonzero(sizes == 0).tolist()
        for point in np.argsort(-device.download(self.distances), kind="stable"):
            if not empty:
                break
            if sizes[labels[point]] > 1:
                sizes[labels[point]] -= 1
                labels[point] = empty.pop()
        self.set_labels(device.upload(labels))


def run_lloyd(
    points: PointSet, centers: np.ndarray, tolerance: float = DEFAULT_TOLERANCE
) -> Partition:
    """Iterate from ``centers`` to a local optimum in which no cluster is empty."""
    state = ClusterSums(points, len(centers))
    nearest = points.device.allocate(len(points), np.int32)
    inertia = np.inf
    for iteration in range(MAX_ITERATION_COUNT):
        if iteration:
            centers = state.compute_centers()
        points.find_nearest(centers, nearest, state.distances)
        previous, inertia = inertia, state.set_labels(nearest)
        state.fill_empty_clusters()
        if previous - inertia <= tolerance * inertia:
            break
    return Partition(points.device.download(state.labels), centers, inertia)
