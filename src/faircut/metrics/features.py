"""Statistics of a table's columns in their own units, by cluster and by protected attribute."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from faircut.constraints.groups import Attribute
from faircut.constraints.sensitive_features import encode_attributes
from faircut.core.formatting import format_number

# In standard deviations of the column.
MIN_EFFECT_SIZE = 0.25
MAX_TRAIT_COUNT = 4
_QUANTILE_COUNT = 10
_MAX_CATEGORY_COUNT = 50

type Columns = dict[str, np.ndarray | Attribute]


@dataclass(frozen=True)
class Trait:
    """A column in which one cluster differs from the whole table.

    ``value`` and ``overall`` are means, or shares of ``category`` if the column is categorical.
    ``effect_size`` is their difference in standard deviations, and ``text`` states both.
    """

    column: str
    category: str | None
    value: float
    overall: float
    effect_size: float
    text: str


@dataclass(frozen=True)
class _ColumnProfile:
    """One column's means by cluster. For a categorical column, each array is indexed by cluster."""

    name: str
    values: np.ndarray
    overall: np.ndarray
    deviations: np.ndarray
    categories: np.ndarray | None = None

    def compute_effect_sizes(self) -> np.ndarray:
        with np.errstate(divide="ignore", invalid="ignore"):
            effect_sizes = (self.values - self.overall) / self.deviations
        return np.where(np.isfinite(effect_sizes), effect_sizes, 0)

    def create_trait(self, cluster: int) -> Trait:
        value, overall = float(self.values[cluster]), float(self.overall[cluster])
        deviation = float(self.deviations[cluster])
        if self.categories is None:
            category = None
            mean, overall_mean = (format_number(each, deviation) for each in (value, overall))
            text = f"{mean} on average ({overall_mean} overall)"
        else:
            category = str(self.categories[cluster])
            text = f"{value:.0%} {category} ({overall:.0%} overall)"
        return Trait(self.name, category, value, overall, (value - overall) / deviation, text)


def encode_columns(table: Any) -> Columns:
    """Convert the columns of a data frame or a dict to float arrays and categorical attributes."""
    columns: Columns = {}
    for name in getattr(table, "columns", table):
        values = np.asarray(table[name])
        is_numeric = values.dtype.kind in "fiu"
        columns[str(name)] = (
            values.astype(float, copy=False) if is_numeric else encode_attributes(values)[0]
        )
    return columns


def find_traits(
    columns: Columns, labels: np.ndarray, cluster_count: int, weights: np.ndarray | None = None
) -> list[list[Trait]]:
    """Return for each cluster the columns with the largest effect sizes, in descending order."""
    weights = np.ones(len(labels)) if weights is None else weights
    with np.errstate(divide="ignore", invalid="ignore"):  # a cluster without values gets NaN
        profiles = [
            _profile_categories(name, column, labels, cluster_count, weights)
            if isinstance(column, Attribute)
            else _profile_numbers(name, column, labels, cluster_count, weights)
            for name, column in columns.items()
            if not isinstance(column, Attribute) or len(column.values) > 1
        ]
    magnitudes = np.abs([profile.compute_effect_sizes() for profile in profiles])
    magnitudes = magnitudes.reshape(len(profiles), cluster_count).T
    ranking = np.argsort(-magnitudes, axis=1, kind="stable")[:, :MAX_TRAIT_COUNT]
    return [
        [
            profiles[index].create_trait(cluster)
            for index in indices
            if magnitudes[cluster, index] >= MIN_EFFECT_SIZE
        ]
        for cluster, indices in enumerate(ranking.tolist())
    ]


def _profile_numbers(
    name: str, values: np.ndarray, labels: np.ndarray, cluster_count: int, weights: np.ndarray
) -> _ColumnProfile:
    if not (is_known := np.isfinite(values)).all():
        values, labels, weights = values[is_known], labels[is_known], weights[is_known]
    sums = np.bincount(labels, weights * values, cluster_count)
    means = sums / np.bincount(labels, weights, cluster_count)
    overall = sums.sum() / weights.sum()
    is_constant = not len(values) or values.min() == values.max()
    deviation = 0 if is_constant else np.sqrt(weights @ (values - overall) ** 2 / weights.sum())
    return _ColumnProfile(
        name, means, np.full(cluster_count, overall), np.full(cluster_count, deviation)
    )


def _profile_categories(
    name: str, column: Attribute, labels: np.ndarray, cluster_count: int, weights: np.ndarray
) -> _ColumnProfile:
    totals = column.count_members(labels, cluster_count, weights)
    shares, overall = totals / totals.sum(axis=1, keepdims=True), totals.sum(axis=0) / totals.sum()
    # The largest excess share selects a common category; the largest effect size would be rare.
    selected = np.argmax(shares - overall, axis=1)
    overall = overall[selected]
    return _ColumnProfile(
        name,
        shares[np.arange(cluster_count), selected],
        overall,
        np.sqrt(overall * (1 - overall)),
        np.array(column.values, dtype=object)[selected],
    )


def compute_proxy_strengths(columns: Columns, attribute: Attribute) -> dict[str, float]:
    """Return the bias-corrected Cramér's V of each column with ``attribute``, in descending order.

    Numeric columns are binned into deciles.
    """
    strengths = {}
    for name, column in columns.items():
        bins = _assign_bins(column)
        strengths[name] = _compute_cramers_v(attribute.count_members(bins, int(bins.max()) + 1))
    return dict(sorted(strengths.items(), key=lambda item: -item[1]))


def _assign_bins(column: np.ndarray | Attribute) -> np.ndarray:
    """Return a bin for each row. Missing values get bin 0, since they can also reveal a group."""
    if isinstance(column, Attribute):
        ranks = np.argsort(np.argsort(-column.counts)).clip(max=_MAX_CATEGORY_COUNT)
        return np.r_[0, ranks + 1][column.codes + 1]
    is_known = np.isfinite(column)
    if not is_known.any():
        return is_known.astype(int)
    edges = np.unique(np.quantile(column[is_known], np.linspace(0, 1, _QUANTILE_COUNT + 1)))
    return np.where(is_known, np.searchsorted(edges, column) + 1, 0)


def _compute_cramers_v(table: np.ndarray) -> float:
    table = table[table.any(axis=1)][:, table.any(axis=0)]
    total, (row_count, column_count) = table.sum(), table.shape
    if min(table.shape) < 2:
        return 0.0
    expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / total
    excess = ((table - expected) ** 2 / expected).sum() - (row_count - 1) * (column_count - 1)
    return float(np.sqrt(max(excess, 0) / (total * (min(table.shape) - 1))))
