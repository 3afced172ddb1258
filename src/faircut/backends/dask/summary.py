"""The first pass over a Dask frame of edges, which validates it and counts its node ids."""

from dataclasses import dataclass
from itertools import batched

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
from distributed import Client

from faircut.backends.dask import workers
from faircut.core.errors import InputError
from faircut.graph.edges import NO_EDGES
from faircut.runtime.context import RunContext

MERGE_FAN_IN = 4


@dataclass(frozen=True)
class EdgeSummary:
    """``id_counts`` holds the number of occurrences of each id, in order of first occurrence."""

    id_counts: pd.Series
    row_count: int
    self_loop_count: int
    zero_weight_count: int
    min_weight: float
    max_weight: float

    @property
    def edge_row_count(self) -> int:
        return self.row_count - self.self_loop_count - self.zero_weight_count


def summarize_edges(client: Client, frame: dd.DataFrame, context: RunContext) -> EdgeSummary:
    """Validate a frame whose columns are the source, the target and optionally the weight."""
    tasks = [dask.delayed(_summarize_partition)(partition) for partition in frame.to_delayed()]
    while len(tasks) > 1:
        batches = batched(tasks, MERGE_FAN_IN, strict=False)
        tasks = [dask.delayed(_merge_summaries)(list(batch)) for batch in batches]
    (summary,) = workers.gather_results(client, client.compute(tasks), context)
    if summary.edge_row_count == 0:
        raise InputError(NO_EDGES)
    return summary


def read_weights(partition: pd.DataFrame) -> np.ndarray:
    """Return the third column as float64, with NaN for invalid values, or ones if it is absent."""
    if partition.shape[1] < 3:
        return np.ones(len(partition))
    weights = pd.to_numeric(partition.iloc[:, 2], errors="coerce")
    return weights.to_numpy(np.float64, na_value=np.nan)


def _summarize_partition(partition: pd.DataFrame) -> EdgeSummary:
    sources, targets = partition.iloc[:, 0], partition.iloc[:, 1]
    weights = read_weights(partition)
    for is_invalid, cause in (
        ((sources.isna() | targets.isna()).to_numpy(), "has a missing endpoint"),
        (~(np.isfinite(weights) & (weights >= 0)), "needs a finite, non-negative weight"),
    ):
        if is_invalid.any():
            edge = tuple(partition[is_invalid].astype(object).iloc[0])
            raise InputError(f"The edge {edge} {cause}.")
    if pd.api.types.is_numeric_dtype(sources) != pd.api.types.is_numeric_dtype(targets):
        raise InputError("One endpoint column has numeric ids, and the other has text ids.")
    interleaved = np.arange(2 * len(partition)).reshape(2, -1).T.ravel()
    codes, ids = (
        pd.concat([sources, targets], ignore_index=True).array.take(interleaved).factorize()
    )
    is_loop = codes[::2] == codes[1::2]
    is_edge = ~is_loop & (weights > 0)
    return EdgeSummary(
        id_counts=pd.Series(np.bincount(codes), pd.Index(np.asarray(ids))),
        row_count=len(partition),
        self_loop_count=int(is_loop.sum()),
        zero_weight_count=int((~is_loop & ~is_edge).sum()),
        min_weight=weights.min(where=is_edge, initial=np.inf),
        max_weight=weights.max(where=is_edge, initial=0),
    )


def _merge_summaries(summaries: list[EdgeSummary]) -> EdgeSummary:
    id_counts = [each.id_counts for each in summaries if each.row_count] or [summaries[0].id_counts]
    return EdgeSummary(
        id_counts=pd.concat(id_counts).groupby(level=0, sort=False).sum(),
        row_count=sum(each.row_count for each in summaries),
        self_loop_count=sum(each.self_loop_count for each in summaries),
        zero_weight_count=sum(each.zero_weight_count for each in summaries),
        min_weight=min(each.min_weight for each in summaries),
        max_weight=max(each.max_weight for each in summaries),
    )
