"""Comparison of ids, and their numbering in order of first occurrence."""

import secrets

import numpy as np
import polars as pl

# Integers below this limit index the slot array directly, without hashing.
_MAX_DIRECT_ID = 1 << 25
_CODE_MASK = np.uint64(2**32 - 1)


class IdIndex:
    """A growing map from ids to 0, 1, 2, ... Ids are text: "007" is not "7", but 7 is."""

    def __init__(self) -> None:
        self._ids = [pl.Series("id", [], pl.String)]
        self._size = 0
        # An id's slot holds its index plus 1. Small integers have even slots, and text odd ones.
        self._slots = np.zeros(0, dtype=np.int32)
        self._hash_table = _TextHashTable()

    def __len__(self) -> int:
        return self._size

    def get_ids(self) -> pl.Series:
        return pl.concat(self._ids, rechunk=True)

    def add_ids(self, *columns: pl.Series) -> np.ndarray:
        """Return the indices, of shape (row_count, column_count), adding new ids row by row."""
        slots = np.column_stack([self._find_slots(column) for column in columns]).ravel()
        if (shortage := slots.max(initial=0) + 1 - len(self._slots)) > 0:
            self._slots = np.pad(self._slots, (0, max(shortage, len(self._slots))))
        indices = self._slots.take(slots)
        if len(new := np.flatnonzero(indices == 0)):
            first = new[pl.Series(slots[new]).is_first_distinct().to_numpy()]
            self._slots[slots[first]] = np.arange(len(first)) + self._size + 1
            self._size += len(first)
            indices[new] = self._slots[slots[new]]
            row, side = np.divmod(first, len(columns))
            ids = pl.concat([column.gather(row).cast(pl.String) for column in columns])
            # Appending "" copies the strings, which would otherwise keep their batch in memory.
            self._ids.append((ids.gather(side * len(row) + np.arange(len(row))) + "").alias("id"))
        indices -= 1
        return indices.reshape(-1, len(columns))

    def _find_slots(self, column: pl.Series) -> np.ndarray:
        if column.dtype.is_integer():
            values = column.to_numpy()
            if values.min(initial=0) >= 0 and values.max(initial=0) < _MAX_DIRECT_ID:
                return 2 * values.astype(np.int32)
        integers = column.cast(pl.Int32, strict=False)
        is_direct = integers.is_between(0, _MAX_DIRECT_ID - 1).fill_null(False)
        if column.dtype == pl.String and is_direct.any():
            # Signs and leading zeros sort before "1".
            is_direct &= (column >= "1") | (column == "0")
        slots = 2 * integers.fill_null(0).to_numpy()
        if not is_direct.all():
            slots = slots.astype(np.int64)
            texts = normalize_ids(column.filter(~is_direct).cast(pl.String))
            slots[(~is_direct).to_numpy()] = 2 * self._hash_table.encode(texts) + 1
        return slots


class _TextHashTable:
    """Vectorized linear probing, which is several times as fast as polars' Categorical.

    A text is identified by 96 hash bits, and is neither stored nor compared. Among 10^9 texts,
    the probability of any collision is below 1e-11.
    """

    def __init__(self) -> None:
        self._seeds = secrets.randbits(64), secrets.randbits(64)
        # A bucket holds one hash, then the upper half of another with the code. Code 0 is empty.
        self._buckets = np.zeros((16, 2), dtype=np.uint64)
        self._size = 0

    def encode(self, texts: pl.Series) -> np.ndarray:
        """Return a positive code for each text."""
        first, second = (texts.hash(seed).to_numpy() for seed in self._seeds)
        capacity = max(2 * self._size, (self._size + len(texts)) * 5 // 4)
        if capacity >= len(self._buckets):
            used = self._buckets[self._buckets[:, 1] != 0]
            self._buckets = np.zeros((1 << capacity.bit_length(), 2), dtype=np.uint64)
            self._insert(used[:, 0], used[:, 1], assigns_codes=False)
        return self._insert(first, second & ~_CODE_MASK, assigns_codes=True)

    def _insert(self, first: np.ndarray, second: np.ndarray, assigns_codes: bool) -> np.ndarray:
        buckets, mask = self._buckets, len(self._buckets) - 1
        codes, pending = np.empty(len(first), dtype=np.int64), np.arange(len(first))
        probes = first.view(np.int64) & mask
        while len(pending):
            found = buckets.take(probes, axis=0)
            if len(free := np.flatnonzero(found[:, 1] == 0)):
                # Of the keys that probe one empty bucket, the last to write its index is inserted.
                buckets[probes[free], 0] = free
                inserted = free[buckets[probes[free], 0] == free]
                tags = second[inserted]
                if assigns_codes:
                    tags |= np.arange(1, len(tags) + 1, dtype=np.uint64) + np.uint64(self._size)
                    self._size += len(tags)
                buckets[probes[inserted]] = np.column_stack([first[inserted], tags])
                found[free] = buckets.take(probes[free], axis=0)
            codes[pending] = found[:, 1] & _CODE_MASK
            missed = np.flatnonzero((found[:, 0] != first) | (found[:, 1] ^ second > _CODE_MASK))
            pending, first, second = pending[missed], first[missed], second[missed]
            probes = (probes[missed] + 1) & mask
        return codes


def normalize_ids(ids: pl.Series) -> pl.Series:
    """Return the keys by which ids are compared: NFC, with a no-break space as a space."""
    if ids.str.len_bytes().sum() == ids.str.len_chars().sum():
        return ids
    return ids.str.normalize("NFC").str.replace_all("\u00a0", " ", literal=True)


def is_among(queries: pl.Series, ids: pl.Series) -> pl.Series:
    return normalize_ids(queries).is_in(normalize_ids(ids).implode())


def find_indices(queries: pl.Series, ids: pl.Series) -> pl.Series:
    """Return each query's index in ``ids``, or null unless it occurs there exactly once."""
    known = normalize_ids(ids).to_frame("id").with_row_index().filter(pl.col("id").is_unique())
    found = normalize_ids(queries).to_frame("id").join(known, "id", "left", maintain_order="left")
    return found["index"].cast(pl.Int64)


def find_similar_ids(queries: pl.Series, ids: pl.Series) -> list[tuple[str, str]]:
    """Pair queries with the ids from which they differ at most in case, spaces or punctuation."""
    key = (
        pl.first()
        .str.normalize("NFKC")
        .str.to_lowercase()
        .str.replace_all(r"[\s'’–-]|\.$", "")
        .alias("key")
    )
    left, right = (normalize_ids(each).to_frame("id").with_columns(key) for each in (queries, ids))
    return (
        left.join(right.unique("key", keep="first"), "key", maintain_order="left")
        .drop("key")
        .rows()
    )


def strip_float_suffix(ids: pl.Series, known: pl.Series) -> pl.Series:
    """Read 3.0 as 3 in a column that pandas wrote as floats, unless ``known`` has that form too."""
    pattern = r"^-?\d+\.0$"
    is_float = ids.head(100).str.contains(pattern).all() and ids.str.contains(pattern).all()
    return ids.str.strip_suffix(".0") if is_float and not known.str.contains(pattern).all() else ids
