"""The additive quantities of the nodes that cluster bounds apply to.

The load columns are, in this order: the size; with sample weights, the node count; for each
attribute, the weight of known group and then each group's weight; for each covariate, the weight of
known value and then the weighted, standardized value. A "known" column is omitted where it would
equal the size. It is the base column that the ratio bounds of the following columns refer to.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from faircut.constraints.groups import Attribute, combine_attributes, find_cells
from faircut.constraints.node_data import NodeData
from faircut.core.parameters import ClusterParameters

SIZE_COLUMN = 0


@dataclass(frozen=True, eq=False)
class GroupColumns:
    """The groups of all balanced attributes. Each array has the shape (group_count,).

    Attributes
    ----------
    columns, attribute_indices : ndarray
    descriptions : list of str
    member_counts : ndarray
        The members of positive weight. A group with fewer members than there are clusters is
        *scarce*, and its column counts members instead of weight.
    shares : ndarray
        Each group's share of the weight of known group.
    min_loads : ndarray
        The load of each group's lightest member.
    """

    columns: np.ndarray
    attribute_indices: np.ndarray
    descriptions: list[str]
    member_counts: np.ndarray
    shares: np.ndarray
    min_loads: np.ndarray


@dataclass(frozen=True, eq=False)
class NodeLoads:
    """Node i has the loads ``matrix[rows[i]]``, so that equivalent nodes share one row.

    Attributes
    ----------
    rows : ndarray of shape (node_count,)
    matrix : csr_array of shape (row_count, column_count)
    bases : ndarray of shape (column_count,)
        The base column of each column.
    groups : GroupColumns
    mean_columns : dict of str to int
    is_weighted : bool
    weight_unit : float
        The sample weight that has a size of 1: a power of two near the mean, so that violations
        are in units of nodes and integer weights stay exact.
    """

    rows: np.ndarray
    matrix: sparse.csr_array
    bases: np.ndarray
    groups: GroupColumns
    mean_columns: dict[str, int]
    is_weighted: bool
    weight_unit: float

    @property
    def count_column(self) -> int:
        """The column that counts nodes."""
        return int(self.is_weighted)

    @cached_property
    def sizes(self) -> np.ndarray:
        """Each node's load in the size column."""
        return (self.matrix @ (np.arange(len(self.bases)) == SIZE_COLUMN))[self.rows]

    def sum_by_label(self, labels: np.ndarray, label_count: int) -> sparse.csr_array:
        """Return the sums of the loads, of shape (label_count, column_count)."""
        shape = (label_count, self.matrix.shape[0])
        if shape[0] * shape[1] <= len(labels):  # counting is faster than sorting
            indices = labels * np.int64(shape[1]) + self.rows
            counts = sparse.csr_array(np.bincount(indices, None, np.prod(shape)).reshape(shape))
        else:
            counts = sparse.csr_array((np.ones(len(labels)), (labels, self.rows)), shape=shape)
        return counts @ self.matrix

    def contract_nodes(self, coarse_ids: np.ndarray, coarse_count: int) -> Self:
        rows = np.arange(coarse_count, dtype=np.int32)
        return replace(self, rows=rows, matrix=self.sum_by_label(coarse_ids, coarse_count))


def select_attributes(nodes: NodeData, parameters: ClusterParameters) -> tuple[Attribute, ...]:
    """Return the attributes to balance, followed by their combination if that is requested."""
    if parameters.balance_combinations and len(nodes.attributes) > 1:
        return (*nodes.attributes, combine_attributes(nodes.attributes))
    return tuple(nodes.attributes)


def compute_moments(values: np.ndarray, weights: np.ndarray | None) -> tuple[float, float]:
    """Return the mean and standard deviation of the known values; the latter is 0 if all agree."""
    weights = np.ones(len(values)) if weights is None else weights
    is_known = ~np.isnan(values) & (weights > 0)
    values, weights = values[is_known], weights[is_known]
    if not len(values) or values.min() == values.max():
        return float(values[0]) if len(values) else np.nan, 0.0
    mean, scale = np.average(values, weights=weights), np.ptp(values)
    variance = np.average(((values - mean) / scale) ** 2, weights=weights)
    return float(mean), float(scale * np.sqrt(variance))


def build_loads(nodes: NodeData, attributes: Sequence[Attribute], cluster_count: int) -> NodeLoads:
    is_weighted = nodes.sample_weight is not None
    if is_weighted or nodes.covariates:
        rows = np.arange(nodes.node_count, dtype=np.int32)
        row_codes = [attribute.codes for attribute in attributes]
        multiplicities = np.ones(nodes.node_count)
    else:
        rows, cell_codes = find_cells(attributes, nodes.node_count)
        row_codes, multiplicities = list(cell_codes.T), np.bincount(rows).astype(np.float64)
    weights, weight_unit = np.ones(len(multiplicities)), 1.0
    if nodes.sample_weight is not None:
        weight_unit = 2.0 ** round(np.log2(nodes.sample_weight.mean()))
        weights = nodes.sample_weight / weight_unit

    blocks: list[sparse.csr_array] = []
    bases: list[int] = []

    def add_columns(values: np.ndarray, base: int, codes: np.ndarray | None = None) -> range:
        """Append one column, or one for each code, and return their indices."""
        codes = np.zeros(len(values), np.int32) if codes is None else codes
        has_entry, width = (codes >= 0) & (values != 0), max(int(codes.max()) + 1, 1)
        entries = (values[has_entry], codes[has_entry], np.r_[0, np.cumsum(has_entry)])
        blocks.append(sparse.csr_array(entries, shape=(len(values), width)))
        bases.extend([base] * width)
        return range(len(bases) - width, len(bases))

    def add_base_column(is_known: np.ndarray) -> int:
        return SIZE_COLUMN if is_known.all() else add_columns(weights * is_known, SIZE_COLUMN)[0]

    add_columns(weights, SIZE_COLUMN)
    if is_weighted:
        add_columns(np.ones(len(weights)), SIZE_COLUMN)
    descriptions, records = [], []
    for index, (attribute, codes) in enumerate(zip(attributes, row_codes, strict=True)):
        # In these arrays, entry 0 is for the unknown group.
        counts = np.bincount(codes + 1, multiplicities * (weights > 0))
        totals = np.bincount(codes + 1, multiplicities * weights)
        values = np.where(counts[codes + 1] < cluster_count, weights > 0, weights)
        min_loads = np.full(len(counts), np.inf)
        np.minimum.at(min_loads, codes + 1, np.where(values > 0, values, np.inf))
        for code, column in enumerate(add_columns(values, add_base_column(codes >= 0), codes), 1):
            share = totals[code] / (totals[1:].sum() or 1)
            records.append((column, index, counts[code], share, min_loads[code]))
            descriptions.append(f"{attribute.values[code - 1]!r} of {attribute.name!r}")
    mean_columns = {}
    for name, values in nodes.covariates.items():
        mean, deviation = compute_moments(values, nodes.sample_weight)
        if deviation > 0:
            base = add_base_column(~np.isnan(values))
            scores = np.nan_to_num((values - mean) / deviation)
            mean_columns[name] = add_columns(weights * scores, base)[0]

    fields = np.reshape(records, (-1, 5)).T
    columns, attribute_indices, counts = fields[:3].astype(np.int64)
    groups = GroupColumns(columns, attribute_indices, descriptions, counts, fields[3], fields[4])
    return NodeLoads(
        rows.astype(np.int32, copy=False),
        sparse.hstack(blocks, format="csr"),
        np.array(bases, dtype=np.int32),
        groups,
        mean_columns,
        is_weighted,
        weight_unit,
    )
