"""Weighted points in device memory, and the passes of k-means over all of them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from faircut.affinity.distances import compute_squared_distances, compute_squared_norms
from faircut.backends.device import Device, DeviceArray
from faircut.backends.selection import create_device
from faircut.partitioning.inertia import kernels

# From this dimension, a matrix product is faster than differences.
MIN_PRODUCT_DIMENSION = 32
PRECISION_SAMPLE_SIZE = 128
# Squared distances that are smaller, relative to the squared norms, lose their float32 digits.
MIN_FLOAT32_DISTANCE = 1e-3


@dataclass(frozen=True, eq=False)
class PointSet:
    """Float32 points.

    Attributes
    ----------
    device : Device
    columns : device array of shape (dimension, point_count)
    weights, squared_norms : device arrays of shape (point_count,)
    """

    device: Device
    columns: DeviceArray
    weights: DeviceArray
    squared_norms: DeviceArray

    @classmethod
    def from_rows(
        cls,
        rows: DeviceArray,
        device: Device,
        weights: np.ndarray | None = None,
        center: np.ndarray | float = 0.0,
        scale: float = 1.0,
    ) -> Self:
        """Store ``(rows - center) * scale``, for C-contiguous ``rows`` in device memory."""
        point_count, dimension = rows.shape
        remedy = "Use fewer rows or columns."
        device.require_memory(4 * rows.size, f"k-means on {point_count:,} rows", remedy)
        columns = device.allocate((dimension, point_count), np.float32)
        squared_norms = device.allocate(point_count, np.float32)
        center = device.upload(np.full(dimension, center, dtype=np.float64))
        arguments = (rows, center, float(scale), columns, squared_norms)
        device.run_kernel(kernels.transpose_rows, arguments, point_count, dimension)
        weights = np.ones(point_count, np.float32) if weights is None else weights
        return cls(device, columns, device.upload(weights.astype(np.float32)), squared_norms)

    def __len__(self) -> int:
        return len(self.weights)

    @property
    def dimension(self) -> int:
        return len(self.columns)

    @cached_property
    def product_dtype(self) -> type[np.floating]:
        """The narrowest type in which inner products resolve the distances of nearby points."""
        sample = self.columns[:, :: 1 + len(self) // PRECISION_SAMPLE_SIZE]
        rows = self.device.download(sample).T.astype(np.float64)
        nearest = np.sort(compute_squared_distances(rows, rows))[:, min(1, len(rows) - 1)]
        is_resolved = nearest >= MIN_FLOAT32_DISTANCE * compute_squared_norms(rows)
        return np.float32 if is_resolved.all() else np.float64

    def read_columns(self, start: int, stop: int) -> tuple[DeviceArray, DeviceArray]:
        """Return a range of the points and their squared norms, as ``product_dtype``."""
        if self.product_dtype is np.float32:
            return self.columns[:, start:stop], self.squared_norms[start:stop]
        columns = self.columns[:, start:stop].astype(np.float64)
        return columns, (columns * columns).sum(axis=0)

    def sample_coreset(self, size: int, rng: np.random.Generator) -> Self:
        """Return a lightweight coreset (Bachem, Lucic and Krause, 2018) in host memory.

        Half of the draws are proportional to the squared norm. A uniform sample would miss a few
        distant points, and those determine the optimum.
        """
        weights, norms = (
            self.device.download(array) for array in (self.weights, self.squared_norms)
        )
        if len(self) <= 2 * size:
            if self.device.name == "cpu":
                return self
            chosen = np.arange(len(self))
        else:
            importance = weights * norms.astype(np.float64)
            importance += weights * ((importance.sum() / weights.sum(dtype=np.float64)) or 1)
            cumulative = np.cumsum(importance)
            draws = (np.arange(size) + rng.random(size)) * cumulative[-1] / size
            chosen, repeats = np.unique(cumulative[:-1].searchsorted(draws), return_counts=True)
            weights = weights[chosen] * repeats * importance.mean() / importance[chosen]
        columns = self.device.download(self.columns[:, self.device.upload(chosen)])
        host = create_device("cpu", self.device.context)
        return type(self)(host, np.ascontiguousarray(columns), np.float32(weights), norms[chosen])

    def find_nearest(
        self, centers: np.ndarray, nearest: DeviceArray, distances: DeviceArray
    ) -> None:
        """Store each point's nearest center in ``nearest``, and its squared distance."""
        work = len(centers) * (self.dimension + 4) / 32
        if self.dimension < MIN_PRODUCT_DIMENSION:
            device_centers = self.device.upload(np.ascontiguousarray(centers, dtype=np.float32))
            arguments = (self.columns, device_centers, nearest, distances)
            tile = [(kernels.TILE_SIZE, np.float32)]
            self.device.run_kernel(kernels.find_nearest_centers, arguments, len(self), work, tile)
            return

        def search_range(start: int, stop: int) -> None:
            block = self._compute_distances(centers, start, stop)
            nearest[start:stop], distances[start:stop] = block.argmin(axis=0), block.min(axis=0)

        self.device.run_ranges(search_range, len(self), work)

    def compute_costs(self, centers: np.ndarray) -> np.ndarray:
        """Return the weighted squared distances, of shape (point_count, cluster_count)."""
        costs = np.empty((len(self), len(centers)), dtype=np.float32)

        def fill_range(start: int, stop: int) -> None:
            block = self._compute_distances(centers, start, stop)
            block *= self.weights[start:stop]
            costs[start:stop] = self.device.download(block).T

        self.device.run_ranges(fill_range, len(self), len(centers) * (2 + self.dimension / 16))
        return costs

    def _compute_distances(self, centers: np.ndarray, start: int, stop: int) -> DeviceArray:
        """Return squared distances of shape (cluster_count, stop - start)."""
        columns, squared_norms = self.read_columns(start, stop)
        centers = centers.astype(columns.dtype)
        block = self.device.upload(-2 * centers) @ columns
        block += self.device.upload((centers * centers).sum(axis=1, keepdims=True))
        block += squared_norms
        return self.device.xp.maximum(block, 0, out=block)
