"""Row ranges for :meth:`RunContext.run_chunks`.

Ranges depend on the data alone and partial results are combined in order, so no result depends on
the thread count.
"""

from bisect import bisect_left
from itertools import pairwise

import numpy as np

type Chunks = list[tuple[int, int]]

# A chunk takes at least about 0.1 ms, twice the latency of waking a thread.
MIN_CHUNK_WORK = 100_000
MAX_CHUNK_COUNT = 64
# The overhead of starting a row, in stored entries.
ROW_OVERHEAD = 4


def split_rows(row_count: int, work_per_row: float) -> Chunks:
    """Split rows of equal cost into ranges."""
    chunk_count = _get_chunk_count(row_count * work_per_row)
    return _to_ranges(np.linspace(0, row_count, chunk_count + 1).astype(np.int64).tolist())


def split_sparse_rows(indptr: np.ndarray) -> Chunks:
    """Split the rows of a CSR matrix into ranges of about equal cost."""

    def get_cumulative_cost(row: int) -> int:
        return int(indptr[row]) + ROW_OVERHEAD * row

    rows = range(len(indptr))
    total = get_cumulative_cost(rows[-1])
    targets = np.linspace(0, total, _get_chunk_count(total) + 1).tolist()
    return _to_ranges([bisect_left(rows, target, key=get_cumulative_cost) for target in targets])


def _get_chunk_count(work: float) -> int:
    # A power of two divides evenly among common core counts.
    return min(MAX_CHUNK_COUNT, 1 << max(0, int(work / MIN_CHUNK_WORK).bit_length() - 1))


def _to_ranges(bounds: list[int]) -> Chunks:
    return [(start, stop) for start, stop in pairwise(bounds) if start < stop]
