"""Fits for every combination of cluster count, bound and seed."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from statistics import fmean

import numpy as np

from faircut.backends.selection import create_backend
from faircut.core.errors import FaircutWarning, InputError
from faircut.core.parameters import ClusterParameters
from faircut.metrics.dispersion import compute_explained_variance, estimate_silhouette
from faircut.metrics.measures import measure_cut
from faircut.pipeline.result import Clustering
from faircut.runtime.context import RunContext


@dataclass(frozen=True, kw_only=True)
class SweepPoint:
    """The result for one cluster count and bound. Field names are JSON keys.

    Attributes
    ----------
    balance : float or None
        None without protected attributes.
    met : bool
        Whether ``balance`` reaches ``min_balance``.
    quality : float
        The explained variance for a table, or the modularity for a graph.
    silhouette, share_inside : float or None
        For a table, and for a graph.
    stability : float or None
        The mean adjusted Rand index between the labels of different seeds. None for one seed.
    """

    n_clusters: int
    min_balance: float | None
    objective: str
    balance: float | None
    met: bool
    quality: float
    silhouette: float | None
    share_inside: float | None
    stability: float | None
    min_size: int
    max_size: int


@dataclass(frozen=True)
class Sweep:
    """Fits of one data set. ``fit_clusters`` memoizes whatever the parameters do not affect.

    ``coordinates`` are the rows of a table, or None for a graph.
    """

    fit_clusters: Callable[[ClusterParameters], Clustering]
    coordinates: np.ndarray | None
    sample_weight: np.ndarray | None
    context: RunContext

    def evaluate_grid(
        self,
        parameters: ClusterParameters,
        cluster_counts: Sequence[int],
        min_balances: Sequence[float | None],
        seeds: Sequence[int],
    ) -> list[SweepPoint]:
        """Return a point for each count and bound. Skip, with a warning, an infeasible count."""
        points, errors = [], {}
        grid = list(itertools.product(cluster_counts, min_balances))
        for index, (count, bound) in enumerate(grid):
            self.context.report_progress(f"Sweeping k = {count}", index / len(grid))
            try:
                points.append(
                    self._evaluate_point(
                        replace(parameters, n_clusters=count, min_balance=bound), seeds
                    )
                )
            except InputError as error:
                errors[count] = error
        if not points:
            raise errors[cluster_counts[0]]
        for count, cause in errors.items():
            self.context.emit_warning(FaircutWarning(f"Skipped k = {count}: {cause}"))
        return points

    def _evaluate_point(self, parameters: ClusterParameters, seeds: Sequence[int]) -> SweepPoint:
        clustering = self.fit_clusters(replace(parameters, random_state=seeds[0]))
        labels = clustering.labels
        labelings = [labels]
        labelings += [
            self.fit_clusters(replace(parameters, random_state=s)).labels for s in seeds[1:]
        ]
        pairs = itertools.combinations(labelings, 2)
        agreements = list(itertools.starmap(compute_adjusted_rand_index, pairs))
        silhouette = share_inside = None
        if self.coordinates is not None:
            quality = compute_explained_variance(self.coordinates, labels, self.sample_weight)
            silhouette = estimate_silhouette(self.coordinates, labels, self.context)
        else:
            assert clustering.graph is not None
            cut = measure_cut(
                create_backend(clustering.graph, self.context, parameters.device), labels
            )
            quality, share_inside = cut.modularity, cut.share_inside
        sizes = np.bincount(labels)
        return SweepPoint(
            n_clusters=clustering.cluster_count,
            min_balance=parameters.min_balance,
            objective=clustering.objective,
            balance=clustering.balance,
            met=bool(clustering.balance_met),
            quality=quality,
            silhouette=silhouette,
            share_inside=share_inside,
            stability=fmean(agreements) if agreements else None,
            min_size=int(sizes.min()),
            max_size=int(sizes.max()),
        )


def compute_adjusted_rand_index(first: np.ndarray, second: np.ndarray) -> float:
    """Compare two arrays of cluster indices: 1 for equal partitions, about 0 for random ones."""

    def count_pairs(keys: np.ndarray) -> int:
        sizes = np.unique_counts(keys).counts
        return int(sizes @ (sizes - 1)) // 2

    first_count, second_count = count_pairs(first), count_pairs(second)
    shared_count = count_pairs(first.astype(np.int64) * (int(second.max()) + 1) + second)
    if first_count == second_count == shared_count:
        return 1.0
    expected = first_count * second_count / (len(first) * (len(first) - 1) // 2)
    return (shared_count - expected) / ((first_count + second_count) / 2 - expected)
